//! Unrolls loops whose trips are known: those marked Unroll, and any that goes round at most once.
//!
//! The copies run first and the original blocks last, so that what follows the loop still sees the right values. A
//! `break` or `continue` needs a construct to leave, which a switch with one case provides.

use spirv::{LoopControl, Op};

use super::repair::{Repairer, has_narrow_value_across_blocks};
use super::trips::{self, Trips};
use crate::analysis::NONE;
use crate::module::Id;
use crate::opt::ir::{Cfg, Cloner, Construct, Shader};

/// The most trips of a loop that is unrolled.
const MAX_TRIPS: u32 = 1024;

#[derive(Clone, Copy, Debug)]
struct Unrolling {
    header: u32,
    trips: Trips,
    /// Whether anything but the counted exit leaves the loop.
    has_breaks: bool,
    /// Whether the continue target is reached other than by running off the end of the body.
    has_continues: bool,
}

impl Unrolling {
    /// Any copy may be the one that leaves, so values get out through variables.
    fn needs_repair(&self) -> bool {
        self.has_breaks && self.trips.count > 0
    }
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Unroller {
    cloner: Cloner,
    chosen: Vec<Unrolling>,
    labels: Vec<Id>,
}

impl Unroller {
    /// Unrolls the innermost of the loops that can be, marked ones only if `hinted` and while `budget` lasts. Says
    /// whether there were any.
    pub fn run(
        &mut self,
        s: &mut Shader,
        cfg: &Cfg,
        repairer: &mut Repairer,
        function: u32,
        hinted: bool,
        budget: &mut u32,
    ) -> bool {
        self.chosen.clear();
        for header in (0..cfg.count()).rev() {
            let place = &cfg.places[header];
            if matches!(place.kind, Construct::Loop)
                && self
                    .chosen
                    .last()
                    .is_none_or(|inner| inner.header >= place.merge)
            {
                self.chosen.extend(choose(s, cfg, header, hinted, budget));
            }
        }
        if self.chosen.iter().any(Unrolling::needs_repair)
            && has_narrow_value_across_blocks(s, function)
        {
            self.chosen.retain(|found| !found.needs_repair());
        }
        if self.chosen.iter().any(Unrolling::needs_repair) {
            let mut owners = vec![NONE; cfg.count() as usize];
            for found in self.chosen.iter().filter(|found| found.needs_repair()) {
                owners[found.header as usize..cfg.places[found.header].merge as usize]
                    .fill(found.header);
            }
            repairer.run(s, cfg, function, &|s, value, block| {
                let owner = owners[s.nodes[value].block as usize];
                owner != NONE && owner != owners[block as usize]
            });
        }
        for at in 0..self.chosen.len() {
            self.unroll(s, cfg, self.chosen[at]);
            s.functions[function].is_stale = true;
        }
        !self.chosen.is_empty()
    }

    fn unroll(&mut self, s: &mut Shader, cfg: &Cfg, found: Unrolling) {
        let place = cfg.places[found.header];
        let (header, merge) = (place.label, cfg.label(place.merge));
        let body = s.split_loop_header(header);
        cfg.successors(found.header)
            .iter()
            .for_each(|&to| s.rename_parent(cfg.label(to), header, body));
        let label = |block: u32| {
            if block == found.header {
                body
            } else {
                cfg.label(block)
            }
        };
        let (exit, latch) = (
            label(found.trips.exit),
            label(cfg.predecessors(found.header)[1]),
        );
        let branch = s.terminator(exit);
        let mut onward = s.arg(branch, if s.arg(branch, 1) == merge { 2 } else { 1 });
        let mut start = body;
        self.labels.clear();
        self.labels.extend((found.header..place.merge).map(label));
        if found.has_continues {
            let wrapper = s.make_block(Op::Unreachable, &[]);
            let is_before_body = found.trips.exit < place.continue_target;
            let inside = std::mem::replace(
                if is_before_body {
                    &mut onward
                } else {
                    &mut start
                },
                wrapper,
            );
            s.set_breakable(wrapper, inside, label(place.continue_target));
            s.rename_parent(inside, exit, wrapper);
            self.labels.push(wrapper);
        }

        // Each phi of the header, what comes round the loop to it, and its value in the copy at hand.
        let mut carried: Vec<[Id; 3]> = Vec::new();
        while let phi @ 1.. = s.next_phi(carried.last().map_or(header, |last| last[0])) {
            let (step, first) = if s.value(phi, 1) == latch {
                (0, 2)
            } else {
                (2, 0)
            };
            carried.push([phi, s.value(phi, step), s.value(phi, first)]);
        }
        let mut leaving = if found.has_breaks {
            break_operands(s, merge, exit, &self.labels)
        } else {
            Vec::new()
        };

        s.set_branch(exit, onward);
        s.set_branch(header, header);
        let mut previous = header;
        for _ in 0..found.trips.count {
            self.cloner.begin(s);
            carried
                .iter()
                .for_each(|&[phi, _, value]| self.cloner.map(phi, value));
            self.labels
                .iter()
                .for_each(|&label| _ = self.cloner.block(s, label));
            self.cloner.finish(s);
            s.retarget(previous, header, self.cloner.copy_of(s, start));
            previous = self.cloner.copy_of(s, latch);
            carried
                .iter_mut()
                .for_each(|[_, step, value]| *value = self.cloner.copy_of(s, *step));
            for (_, originals, copies) in &mut leaving {
                copies.extend(originals.iter().map(|&id| self.cloner.copy_of(s, id)));
            }
        }
        s.retarget(previous, header, start);
        s.set_branch(exit, merge);
        carried
            .iter()
            .for_each(|&[phi, _, value]| s.replace(phi, value));
        leaving
            .iter()
            .for_each(|(phi, _, copies)| s.push_args(*phi, copies));
        wrap(s, cfg, found);
    }
}

fn choose(s: &Shader, cfg: &Cfg, header: u32, hinted: bool, budget: &mut u32) -> Option<Unrolling> {
    let place = &cfg.places[header];
    let hints = s.block(place.label).hints;
    let limit = match LoopControl::from_bits_retain(if hints == 0 { 0 } else { s.arg(hints, 2) }) {
        hints if hints.contains(LoopControl::DONT_UNROLL) => 0,
        hints if hints.contains(LoopControl::UNROLL) && hinted => MAX_TRIPS,
        _ => 1,
    };
    let trips = trips::find(s, cfg, header, limit)?;
    let continuing = if place.continue_target == header {
        &[]
    } else {
        cfg.predecessors(place.continue_target)
    };
    let runs_off_the_end = |from: u32| {
        let is_on_spine = from == header
            || (cfg.places[from].parent == header && cfg.places[from].kind == Construct::None);
        is_on_spine
            && cfg
                .successors(from)
                .iter()
                .all(|&to| to == place.continue_target || to == place.merge)
    };
    let has_continues =
        continuing.len() > 1 || !continuing.iter().all(|&from| runs_off_the_end(from));
    // From inside a switch, a break reaches no further than that switch.
    if has_continues
        && continuing
            .iter()
            .any(|&from| is_in_switch(cfg, from, header))
    {
        return None;
    }
    let has_breaks = cfg
        .predecessors(place.merge)
        .iter()
        .any(|&from| from != trips.exit && from < place.merge);
    let size_of = |blocks: std::ops::Range<u32>| {
        blocks
            .map(|block| s.block_size(cfg.label(block)))
            .sum::<u32>()
    };
    let is_unasked_copy = limit == 1 && trips.count == 1;
    let phis = || {
        s.block_nodes(place.label)
            .filter(|&id| matches!(s.op(id), Op::Phi))
            .count() as u32
    };
    if is_unasked_copy && size_of(header..trips.exit + 1) > 8 + phis() {
        return None;
    }
    *budget = budget.checked_sub(size_of(header..place.merge).checked_mul(trips.count)?)?;
    Some(Unrolling {
        header,
        trips,
        has_breaks,
        has_continues,
    })
}

fn is_in_switch(cfg: &Cfg, block: u32, header: u32) -> bool {
    block != header
        && (cfg.places[block].kind == Construct::Switch
            || cfg.enclosing(block, |kind| kind != Construct::Selection) != header)
}

/// For each phi of `merge`: the operands that come from breaks among `labels`, and room for their copies.
fn break_operands(s: &Shader, merge: Id, exit: Id, labels: &[Id]) -> Vec<(Id, Vec<Id>, Vec<Id>)> {
    let mut inside = labels.to_vec();
    inside.sort_unstable();
    let mut leaving: Vec<(Id, Vec<Id>, Vec<Id>)> = Vec::new();
    while let phi @ 1.. = s.next_phi(leaving.last().map_or(merge, |last| last.0)) {
        let pairs = s
            .args(phi)
            .as_chunks::<2>()
            .0
            .iter()
            .map(|pair| pair.map(|id| s.resolve(id)));
        let breaks =
            pairs.filter(|&[_, parent]| parent != exit && inside.binary_search(&parent).is_ok());
        leaving.push((phi, breaks.flatten().collect(), Vec::new()));
    }
    leaving
}

/// Makes the old header the head of whatever the breaks need.
fn wrap(s: &mut Shader, cfg: &Cfg, found: Unrolling) {
    let place = &cfg.places[found.header];
    let (header, merge) = (place.label, cfg.label(place.merge));
    let mut breaks = cfg
        .predecessors(place.merge)
        .iter()
        .filter(|&&from| from < place.merge);
    if !found.has_breaks {
        s.set_construct(header, Construct::None, 0);
    } else if found.has_continues || breaks.any(|&from| is_in_switch(cfg, from, found.header)) {
        // A loop can be left from inside a switch. This one never goes round.
        s.set_construct(header, Construct::Loop, merge);
        s.block_mut(header).continue_target = s.make_block(Op::Unreachable, &[]);
    } else {
        s.set_breakable(header, s.arg(s.terminator(header), 0), merge);
    }
}
