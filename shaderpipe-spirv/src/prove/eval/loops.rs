//! Loops. One with few known trips is run out. Any other is evaluated once, on symbols for what it carries.
//!
//! As in SSA form, such a symbol stands for the current trip's value inside its loop, and for the last trip's after it.

use std::ops::Index;

use spirv::Op;

use super::masks::{Mask, changed, masked, union};
use super::order::Place;
use super::{Edge, Evaluator, MAX_NESTING};
use crate::module::{Id, Inst};
use crate::prove::declarations::{held, mark};
use crate::prove::terms::{FALSE, Kind, NONE, Term};
use crate::table::{Items, List, Span};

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
#[derive(Clone, Copy, Debug)]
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
    /// Where its part of `Loops::carried` starts and ends.
    carried: (u32, u32),
}

/// A slot that a loop carries, with its first value and its next.
#[derive(Clone, Copy)]
pub struct Carried {
    pub slot: u32,
    pub first: Term,
    pub next: Term,
}

/// The loops of both modules, by their numbers.
#[derive(Default)]
pub struct Loops {
    all: List<Loop>,
    carried: List<Carried>,
}

impl Loops {
    pub fn clear(&mut self) {
        self.all.clear();
        self.carried.clear();
    }

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.all.len()
    }

    /// What the loop `number` carries, in the order of the slots.
    #[inline(always)]
    pub fn carried(&self, number: u32) -> Items<'_, Carried> {
        let (start, end) = self.all[number].carried;
        self.carried.iter_run(start, end)
    }

    /// What it carries in `slot`.
    pub fn find(&self, number: u32, slot: u32) -> Option<Carried> {
        let (mut start, mut end) = self.all[number].carried;
        while start < end {
            let middle = (start + end) / 2;
            match self.carried[middle].slot {
                found if found < slot => start = middle + 1,
                found if found > slot => end = middle,
                _ => return Some(self.carried[middle]),
            }
        }
        None
    }
}

impl Index<u32> for Loops {
    type Output = Loop;

    #[inline(always)]
    fn index(&self, number: u32) -> &Loop {
        &self.all[number]
    }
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
    loops: u32,
    hazards: u32,
    branches: u32,
    losses: u32,
}

impl Evaluator<'_> {
    pub(super) fn run_loop(&mut self, header: u32, entry: Edge) {
        let place = *self.scratch.order.place(header);
        if self.nesting == MAX_NESTING {
            self.terms.give_up("nested too deeply");
            return;
        }
        self.nesting += 1;
        // The ways out are gathered apart from those of the code around.
        let (left, returned, ended) = (
            self.take_pending(place.merge),
            self.returned.take(),
            self.ended.take(),
        );
        let (trial, checkpoint) = (std::mem::take(&mut self.trial), self.checkpoint());
        let is_marked = place.is_marked && !matches!(self.unrolling, Unrolling::None);
        let limit = match self.unrolling {
            _ if is_marked => MAX_TRIPS,
            Unrolling::Short => SHORT_TRIPS,
            _ => 1,
        };
        // The new module's assertions hold only of a loop that is paired with one that makes them.
        let may_pin = self.side == 1 || matches!(self.unrolling, Unrolling::None);
        let is_pinned =
            may_pin && self.assertions(&self.insts[place.block.last as usize - 1]) != NONE;
        let has_trial = is_marked && !is_pinned && !*self.scratch.guesses.is_tried(header);
        if !(has_trial && self.run_out(header, &entry, limit, true)) {
            if has_trial {
                *self.scratch.guesses.is_tried(header) = true;
                self.roll_back(header, checkpoint);
            }
            self.run_once(header, &entry);
            let limit = if self.is_held_back(checkpoint.loops, 1) {
                1
            } else {
                limit
            };
            if !is_pinned
                && !self.terms.has_failed()
                && self.count_trips(checkpoint.loops, limit).is_some()
            {
                self.roll_back(header, checkpoint);
                if !self.run_out(header, &entry, limit, false) {
                    self.roll_back(header, checkpoint);
                    self.run_once(header, &entry);
                }
            }
        }
        self.recycle(entry.values);
        (self.nesting, self.trial) = (self.nesting - 1, trial);
        let inner = (
            self.take_pending(place.merge),
            self.returned.take(),
            self.ended.take(),
        );
        self.scratch.pending[place.merge as usize] = self.join_any(left, inner.0);
        self.returned = self.join_any(returned, inner.1);
        self.ended = self.join_any(ended, inner.2);
    }

    /// Whether a loop must stay because, of the loops from `first` on, more than its `own` do.
    fn is_held_back(&self, first: u32, own: usize) -> bool {
        let mut kept = Span::new(first, self.loops.len()).filter(|&it| self.loops[it].is_kept);
        matches!(self.unrolling, Unrolling::Innermost) && kept.nth(own).is_some()
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            loops: self.loops.len(),
            hazards: self.out.hazards.len(),
            branches: self.out.branches.len(),
            losses: self.terms.losses.len(),
        }
    }

    fn roll_back(&mut self, header: u32, checkpoint: Checkpoint) {
        for at in Span::new(header, self.scratch.order.place(header).merge + 1) {
            if let Some(edge) = self.take_pending(at) {
                self.recycle(edge.values);
            }
        }
        (self.returned, self.ended, self.trial) = (None, None, Trial::default());
        self.out.hazards.truncate(checkpoint.hazards);
        self.out.branches.truncate(checkpoint.branches);
        self.terms.losses.truncate(checkpoint.losses);
        for abandoned in Span::new(checkpoint.loops, self.loops.len()) {
            self.loops.all[abandoned].is_kept = false;
        }
    }

    fn copy_edge(&mut self, edge: &Edge) -> Edge {
        self.terms.spend(edge.values.len() as usize / 8);
        Edge {
            guard: edge.guard,
            values: Self::copy(&mut self.scratch.spare, &edge.values),
        }
    }

    /// Runs one trip, and gives the edge that goes round again.
    fn run_trip(&mut self, header: u32, edge: Edge) -> Option<Edge> {
        let place = *self.scratch.order.place(header);
        self.enter(&place, edge);
        self.run_places(header + 1, place.merge);
        self.take_pending(header)
    }

    /// Tells a trial of a branch to `targets`, and whether its condition was known.
    #[inline(always)]
    pub(super) fn note_test(&mut self, targets: [Id; 2], is_known: bool) {
        if targets[0] == self.trial.merge || targets[1] == self.trial.merge {
            self.trial.is_counted |= is_known;
            self.trial.has_failed = !self.trial.is_counted;
        }
    }

    /// Runs trip after trip. Says whether the loop ended within `limit`. A trial stops when the trips seem unknown.
    fn run_out(&mut self, header: u32, entry: &Edge, limit: u32, is_trial: bool) -> bool {
        let merge = self.scratch.order.place(header).merge;
        let (mut edge, mut left, first) = (self.copy_edge(entry), None, self.loops.len());
        // The values that the code after the loop uses, if more than one trip can leave.
        let mut used_after: Option<Vec<Id>> = None;
        for _ in Span::new(0, limit + 1) {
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
            if let Some(mut exit) = self.take_pending(merge) {
                if next.is_some() && used_after.is_none() {
                    used_after = Some(self.used_after(header, merge));
                }
                for &id in used_after.iter().flatten() {
                    let value = match self.declared.term(id) {
                        // This trip left before it, so that nothing can use it.
                        value if value == NONE => self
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
        for place in merge..self.scratch.order.around(merge).1 {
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
        let outer_phis = (self.scratch.order.around(merge).0..header)
            .flat_map(|at| self.instructions_at(at))
            .filter(|inst| inst.op == Op::Phi)
            .flat_map(|phi| self.module.operands(phi));
        used.extend(outer_phis.filter(|id| defined.binary_search(id).is_ok()));
        self.terms.spend(steps / 4);
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Evaluates the body on symbols, until it is known which slots need them.
    fn run_once(&mut self, header: u32, entry: &Edge) {
        let place = *self.scratch.order.place(header);
        let (parent, mut narrowings) = (self.scope, 0);
        let mut masks = self.guess_masks(header, entry);
        let mut needed = self.scratch.spare.pop().unwrap_or_default();
        let assertions = self.assertions(&self.insts[place.block.last as usize - 1]);
        loop {
            let (checkpoint, start) = (self.checkpoint(), self.loops.carried.len());
            let variables = self.scratch.relaxed_slots.len();
            self.list_relaxed_phis(&place, entry);
            let edge = self.symbolic_edge(entry, &masks);
            self.scratch.relaxed_slots.truncate(variables);
            self.out
                .origins
                .push((Term(self.terms.count()), place.block.label));
            let number = self.loops.all.push(Loop {
                parent,
                label: place.block.label,
                is_kept: true,
                assertions,
                entry: entry.guard,
                stays: FALSE,
                carried: (0, 0),
            });
            let carried = (start, self.loops.carried.len());
            self.scope = number;
            let back = self.run_trip(header, edge);
            self.scope = parent;
            let Some(back) = back.filter(|_| !self.terms.has_failed()) else {
                break;
            };
            let (is_short, is_wide) = self.widen(entry, &back, start, &mut masks, &mut needed);
            let stays = back.guard;
            self.recycle(back.values);
            if !is_short && (!is_wide || narrowings == MAX_NARROWINGS) {
                let found = &mut self.loops.all[number];
                (found.stays, found.carried) = (stays, carried);
                self.leave(place.merge, entry.guard, stays);
                break;
            } else if !is_short {
                (masks, needed, narrowings) = (needed, masks, narrowings + 1);
            }
            self.roll_back(header, checkpoint);
        }
        self.scratch.guesses.learn(header, self.pointers, &masks);
        self.recycle(masks);
        self.recycle(needed);
    }

    /// Adds the `RelaxedPrecision` phis of the header `place` to the relaxed slots. They end the values of `entry`.
    fn list_relaxed_phis(&mut self, place: &Place, entry: &Edge) {
        if self.declared.all_marks & mark::RELAXED == 0 {
            return;
        }
        let insts = &self.insts[place.block.first as usize + 1..place.phis_end as usize];
        let phis = insts.iter().filter(|inst| inst.op == Op::Phi);
        let first = entry.values.len() - phis.clone().count() as u32;
        for (slot, phi) in (first..).zip(phis) {
            let marks = self.declared.entry(phi.id).marks;
            if marks & (mark::RELAXED | mark::OTHER) == mark::RELAXED {
                self.scratch.relaxed_slots.push((slot, held(marks)));
            }
        }
    }

    /// `entry` with symbols of the next loop in the parts that `masks` have. It lists those slots as carried, for now
    /// with the current value as the next.
    fn symbolic_edge(&mut self, entry: &Edge, masks: &List<Mask>) -> Edge {
        let (mut edge, number) = (self.copy_edge(entry), self.loops.len());
        for slot in masks.keys() {
            if masks[slot].0 != FALSE.0 {
                let first = self.terms.peel(entry.values[slot], entry.guard);
                let symbol = self
                    .terms
                    .leaf(Kind::Carried, number, slot, self.terms.ty(first));
                let mut symbol = self.terms.as_value(symbol);
                // Any load would relax it. Doing so here matches the phi that the variable may have become.
                if !self.scratch.relaxed_slots.is_empty() {
                    let relaxed = self.scratch.relaxed_slots.as_slice();
                    if let Ok(at) = relaxed.binary_search_by_key(&slot, |it| it.0) {
                        symbol = self.terms.relax(symbol, relaxed[at].1);
                    }
                }
                let next = masked(self.terms, masks[slot], symbol, first);
                edge.values[slot] = next;
                self.loops.carried.push(Carried { slot, first, next });
            }
        }
        edge
    }

    /// Gives the carried slots from `at` on their next values, finds the masks that the trip `back` has `needed`, and
    /// adds those to `masks`. Says whether `masks` lacked a part, and whether they had one too many.
    fn widen(
        &mut self,
        entry: &Edge,
        back: &Edge,
        mut at: u32,
        masks: &mut List<Mask>,
        needed: &mut List<Mask>,
    ) -> (bool, bool) {
        let (mut is_short, mut is_wide) = (false, false);
        needed.reset(masks.len(), FALSE);
        if back.values.len() != masks.len() {
            self.terms.give_up("malformed module");
            return (false, false);
        }
        for slot in masks.keys() {
            if masks[slot].0 == FALSE.0 && back.values[slot].0 == entry.values[slot].0 {
                continue;
            }
            let next = self.terms.peel(back.values[slot], back.guard);
            let first = self.terms.peel(entry.values[slot], entry.guard);
            let mut current = first;
            if masks[slot] != FALSE {
                current = std::mem::replace(&mut self.loops.carried[at].next, next);
                at += 1;
            }
            needed[slot] = changed(self.terms, current, first, next);
            let both = union(self.terms, masks[slot], needed[slot]);
            is_short |= both != masks[slot];
            is_wide |= both != needed[slot];
            masks[slot] = both;
        }
        (is_short, is_wide)
    }

    /// Shares out `entry` among the ways out of a loop. Their guards left out the trips that stay, but the last does not.
    fn leave(&mut self, merge: u32, entry: Term, stays: Term) {
        if let (None, None, Some(only)) = (
            &self.ended,
            &self.returned,
            &mut self.scratch.pending[merge as usize],
        ) {
            only.guard = entry;
            return;
        }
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
