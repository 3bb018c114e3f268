//! Loops. One with few known trips is run out. Any other is evaluated once, on symbols for what it carries.
//!
//! As in SSA form, such a symbol stands for the current trip's value inside its loop, and for the last trip's after it.

use spirv::Op;

use super::masks::{changed, masked, union};
use super::{Edge, Evaluator, MAX_NESTING};
use crate::module::{Id, Inst};
use crate::prove::terms::{FALSE, Kind, NONE, Term};

/// The most trips of a marked loop that are run out.
const MAX_TRIPS: u32 = 1024;
/// And of any loop, under `Unrolling::Short`.
const SHORT_TRIPS: u32 = 64;
/// How often a loop is evaluated again because it turned out to carry less than was guessed.
const MAX_NARROWINGS: u32 = 2;

/// Which loops with known trips are run out. Those that go round at most once always are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrolling {
    None,
    /// Those marked `Unroll` that hold no loop which stays.
    Innermost,
    /// All those marked `Unroll`.
    Marked,
    /// Those too that are not marked, but are short.
    Short,
}

/// A loop that is not run out.
#[derive(Clone, Debug)]
pub struct Loop {
    pub parent: u32,
    pub label: Id,
    /// False if it was evaluated again, so that no term in use speaks of it.
    pub is_kept: bool,
    /// What it asserts of its trips, or `NONE`.
    pub assertions: Term,
    /// When it is entered.
    pub entry: Term,
    /// When it goes round again. This implies `entry`.
    pub stays: Term,
    /// Each slot that it carries, in order, with its first value and its next.
    pub carried: Vec<(u32, Term, Term)>,
}

/// Running a loop out in the hope that its trips are known.
#[derive(Clone, Copy, Default)]
pub(super) struct Trial {
    /// The loop's merge block, or zero.
    merge: Id,
    /// Whether the trip at hand has passed an exit whose condition was known.
    is_counted: bool,
    pub has_failed: bool,
}

/// What to go back to when a loop must be evaluated another way.
#[derive(Clone, Copy)]
struct Checkpoint {
    loops: usize,
    hazards: usize,
    branches: usize,
}

impl Evaluator<'_> {
    pub(super) fn run_loop(&mut self, header: u32, entry: Edge) {
        let place = self.scratch.order.place(header);
        if self.nesting == MAX_NESTING {
            self.terms.give_up("nested too deeply");
            return;
        }
        self.nesting += 1;
        // The ways out are gathered apart from those of the code around.
        let merge = place.merge as usize;
        let outer = [
            self.scratch.pending[merge].take(),
            self.returned.take(),
            self.ended.take(),
        ];
        let trial = std::mem::take(&mut self.trial);
        let checkpoint = Checkpoint {
            loops: self.loops.len(),
            hazards: self.out.hazards.len(),
            branches: self.out.branches.len(),
        };
        let is_marked = place.is_marked && self.unrolling != Unrolling::None;
        let limit = match self.unrolling {
            _ if is_marked => MAX_TRIPS,
            Unrolling::Short => SHORT_TRIPS,
            _ => 1,
        };
        if !(is_marked && self.run_out(header, &entry, limit, true)) {
            self.roll_back(header, checkpoint);
            self.run_once(header, &entry);
            let limit = if self.is_held_back(checkpoint.loops, 1) {
                1
            } else {
                limit
            };
            if !self.terms.has_failed() && self.count_trips(checkpoint.loops, limit).is_some() {
                self.roll_back(header, checkpoint);
                if !self.run_out(header, &entry, limit, false) {
                    self.roll_back(header, checkpoint);
                    self.run_once(header, &entry);
                }
            }
        }
        self.recycle(entry.values);
        (self.nesting, self.trial) = (self.nesting - 1, trial);
        let inner = [
            self.scratch.pending[merge].take(),
            self.returned.take(),
            self.ended.take(),
        ];
        let mut pairs = outer.into_iter().zip(inner);
        let mut joined = || match pairs.next()? {
            (outer, Some(inner)) => Some(self.join(outer, inner)),
            (outer, None) => outer,
        };
        (self.scratch.pending[merge], self.returned, self.ended) = (joined(), joined(), joined());
    }

    /// Whether a loop must stay because, of the loops from `first` on, more than its `own` do.
    fn is_held_back(&self, first: usize, own: usize) -> bool {
        let mut kept = self.loops[first..].iter().filter(|it| it.is_kept);
        self.unrolling == Unrolling::Innermost && kept.nth(own).is_some()
    }

    fn roll_back(&mut self, header: u32, checkpoint: Checkpoint) {
        for at in header..=self.scratch.order.place(header).merge {
            if let Some(edge) = self.scratch.pending[at as usize].take() {
                self.recycle(edge.values);
            }
        }
        (self.returned, self.ended, self.trial) = (None, None, Trial::default());
        self.out.hazards.truncate(checkpoint.hazards);
        self.out.branches.truncate(checkpoint.branches);
        for abandoned in &mut self.loops[checkpoint.loops..] {
            abandoned.is_kept = false;
        }
    }

    fn copy(&mut self, edge: &Edge) -> Edge {
        let mut values = self.scratch.spare.pop().unwrap_or_default();
        values.extend_from_slice(&edge.values);
        self.terms.spend(values.len() / 8);
        Edge {
            guard: edge.guard,
            values,
        }
    }

    /// Runs one trip, and gives the edge that goes round again.
    fn run_trip(&mut self, header: u32, edge: Edge) -> Option<Edge> {
        let place = self.scratch.order.place(header);
        self.enter(place.block, edge);
        self.run_places(header + 1..place.merge);
        self.scratch.pending[header as usize].take()
    }

    /// Tells a trial of a branch to `targets`, and whether its condition was known.
    #[inline(always)]
    pub(super) fn note_test(&mut self, targets: &[Id], is_known: bool) {
        if targets[0] == self.trial.merge || targets[1] == self.trial.merge {
            self.trial.is_counted |= is_known;
            self.trial.has_failed = !self.trial.is_counted;
        }
    }

    /// Runs trip after trip. Says whether the loop ended within `limit`. A trial stops when the trips seem unknown.
    fn run_out(&mut self, header: u32, entry: &Edge, limit: u32, is_trial: bool) -> bool {
        let merge = self.scratch.order.place(header).merge;
        let (mut edge, mut left, first) = (self.copy(entry), None, self.loops.len());
        // The values that the code after the loop uses, if more than one trip can leave.
        let mut used_after: Option<Vec<Id>> = None;
        for _ in 0..=limit {
            if is_trial {
                self.trial.merge = self.scratch.order.place(merge).block.label;
                self.trial.is_counted = false;
            }
            let next = self.run_trip(header, edge);
            let is_uncounted = is_trial
                && next.is_some()
                && (!self.trial.is_counted || self.is_held_back(first, 0));
            if self.terms.has_failed() || self.trial.has_failed || is_uncounted {
                return false;
            }
            if let Some(mut exit) = self.scratch.pending[merge as usize].take() {
                if next.is_some() && used_after.is_none() {
                    used_after = Some(self.used_after(header, merge));
                }
                for &id in used_after.iter().flatten() {
                    let value = match self.declared.term(id) {
                        // This trip left before it, so that nothing can use it.
                        NONE => self
                            .terms
                            .undef(self.declared.term(self.module.type_of(id))),
                        value => value,
                    };
                    exit.values.push(value);
                }
                left = Some(self.join(left, exit));
            }
            match next {
                Some(next) => edge = next,
                None => {
                    if let (Some(left), Some(ids)) = (&mut left, used_after) {
                        for &id in ids.iter().rev() {
                            self.declared.set(id, left.values.pop().unwrap_or(NONE));
                        }
                    }
                    self.scratch.pending[merge as usize] = left;
                    return true;
                }
            }
        }
        false
    }

    fn instructions_at(&self, place: u32) -> &[Inst] {
        let block = self.scratch.order.place(place).block;
        &self.module.insts[block.first as usize + 1..=block.last as usize]
    }

    /// The results of the loop at `header` that the rest of its function uses.
    fn used_after(&mut self, header: u32, merge: u32) -> Vec<Id> {
        let mut defined: Vec<Id> = (header..merge)
            .flat_map(|at| self.instructions_at(at))
            .filter(|inst| {
                inst.ty != 0
                    && !self
                        .terms
                        .is_type(self.declared.term(inst.ty), Op::TypeVoid)
            })
            .map(|inst| inst.id)
            .collect();
        defined.sort_unstable();
        let (mut used, mut steps) = (Vec::new(), 0);
        for place in merge..self.scratch.order.around(merge).end {
            for inst in self.instructions_at(place) {
                let operands = self.module.operands(inst);
                // A phi's operand is read as its edge is taken.
                let is_read_inside = |at: usize| {
                    inst.op == Op::Phi
                        && at.is_multiple_of(2)
                        && (header..merge).contains(&self.scratch.order.position(operands[at + 1]))
                };
                let ids = (0..operands.len()).filter(|&at| inst.ids.has(at) && !is_read_inside(at));
                used.extend(
                    ids.map(|at| operands[at])
                        .filter(|id| defined.binary_search(id).is_ok()),
                );
                steps += 1;
            }
        }
        // The phis of an outer header may take them too, but from a block that comes after this loop.
        let outer_phis = (self.scratch.order.around(merge).start..header)
            .flat_map(|at| self.phis(&self.scratch.order.place(at).block))
            .flat_map(|phi| self.module.operands(phi));
        used.extend(outer_phis.filter(|id| defined.binary_search(id).is_ok()));
        self.terms.spend(steps / 4);
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Evaluates the body on symbols, until it is known which slots need them.
    fn run_once(&mut self, header: u32, entry: &Edge) {
        let place = self.scratch.order.place(header);
        let parent = self.scope;
        let mut masks = self.guess_masks(header, entry);
        let mut narrowings = 0;
        let assertions = self.assertions(&self.module.insts[place.block.last as usize - 1]);
        loop {
            let checkpoint = Checkpoint {
                loops: self.loops.len(),
                hazards: self.out.hazards.len(),
                branches: self.out.branches.len(),
            };
            let number = self.loops.len() as u32;
            let (mut edge, mut carried) = (self.copy(entry), Vec::new());
            for (slot, &mask) in masks.iter().enumerate().filter(|it| *it.1 != FALSE) {
                let first = self.terms.peel(entry.values[slot], entry.guard);
                let symbol =
                    (self.terms).leaf(Kind::Carried, number, slot as u32, self.terms.ty(first));
                let symbol = self.terms.as_value(symbol);
                edge.values[slot] = masked(self.terms, mask, symbol, first);
                carried.push((slot as u32, first, edge.values[slot]));
            }
            self.out
                .origins
                .push((Term(self.terms.count()), place.block.label));
            self.loops.push(Loop {
                parent,
                label: place.block.label,
                is_kept: true,
                assertions,
                entry: entry.guard,
                stays: FALSE,
                carried: Vec::new(),
            });
            self.scope = number;
            let back = self.run_trip(header, edge);
            self.scope = parent;
            let Some(back) = back.filter(|_| !self.terms.has_failed()) else {
                break;
            };
            let (mut is_short, mut is_wide, mut needed) = (false, false, masks.clone());
            let mut symbols = carried.iter_mut();
            for slot in 0..masks.len() {
                if masks[slot] == FALSE && back.values[slot] == entry.values[slot] {
                    continue;
                }
                let next = self.terms.peel(back.values[slot], back.guard);
                let first = self.terms.peel(entry.values[slot], entry.guard);
                let current = match masks[slot] {
                    FALSE => first,
                    _ => symbols
                        .next()
                        .map_or(NONE, |it| std::mem::replace(&mut it.2, next)),
                };
                needed[slot] = changed(self.terms, current, first, next);
                let both = union(self.terms, masks[slot], needed[slot]);
                is_short |= both != masks[slot];
                is_wide |= both != needed[slot];
                masks[slot] = both;
            }
            let stays = back.guard;
            self.recycle(back.values);
            if !is_short && (!is_wide || narrowings == MAX_NARROWINGS) {
                let found = &mut self.loops[number as usize];
                (found.stays, found.carried) = (stays, carried);
                self.leave(place.merge, entry.guard, stays);
                break;
            } else if !is_short {
                (masks, narrowings) = (needed, narrowings + 1);
            }
            self.roll_back(header, checkpoint);
        }
        self.scratch.guesses.masks[header as usize] = masks;
    }

    /// Shares out `entry` among the ways out of a loop. Their guards left out the trips that stay, but the last does not.
    fn leave(&mut self, merge: u32, entry: Term, stays: Term) {
        let mut exits: Vec<&mut Edge> = [
            &mut self.ended,
            &mut self.returned,
            &mut self.scratch.pending[merge as usize],
        ]
        .into_iter()
        .flatten()
        .collect();
        let Some(last) = exits.pop() else {
            self.terms.give_up("endless loop");
            return;
        };
        let (mut rest, mut leaving) = (entry, self.terms.without(entry, stays));
        for exit in exits {
            let condition = self.terms.restrict(exit.guard, leaving);
            leaving = self.terms.without(leaving, exit.guard);
            exit.guard = self.terms.and(rest, condition);
            rest = self.terms.without(rest, condition);
        }
        last.guard = rest;
    }
}
