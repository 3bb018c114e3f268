//! Unrolls loops whose trips are known: any that goes round at most once, and with `Pass::UnrollMarked`, those marked
//! Unroll.
//!
//! The copies run first and the original blocks last, so that what follows the loop still sees the right values. A
//! `break` or `continue` needs a construct to leave, which a switch with one case provides.

mod trips;

use spirv::LoopControl;

use super::repair::has_stranded_value;
use super::{Context, FunctionPass, Outcome, Pass, mem2reg};
use crate::opt::analysis::Cfg;
use crate::opt::ir::views::{Branch, Conditional, Phi};
use crate::opt::ir::{
    Block, Cloner, Construct, Func, Position, Shader, Span, Table, Terminator, Value,
};
use trips::Trips;

/// The most trips of a loop that is unrolled.
const MAX_TRIPS: u32 = 1024;
/// The most instructions, besides phis, that are copied to remove a loop of one trip that nobody marked.
const MAX_UNASKED_COPY: u32 = 8;
/// How many levels of nested loops are unrolled before the first round.
const MAX_EARLY_LEVELS: u32 = 4;

#[derive(Clone, Copy, Debug)]
struct Unrolling {
    header: Position,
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

/// A phi of the header.
struct Carried {
    phi: Value,
    /// What comes round the loop to it.
    step: Value,
    /// Its value in the copy at hand.
    value: Value,
}

/// A phi of the merge block.
struct Leaving {
    phi: Phi,
    /// Its operands that come from breaks, and their copies.
    originals: Vec<(Value, Block)>,
    copies: Vec<(Value, Block)>,
}

#[derive(Debug, Default)]
pub(super) struct Unroll {
    cloner: Cloner,
    chosen: Vec<Unrolling>,
    blocks: Vec<Block>,
    /// For each of `blocks`, whether its copy joins that of the block before. The first follows the last trip.
    joins: Vec<bool>,
}

impl FunctionPass for Unroll {
    /// Unrolls the innermost of the loops that can be.
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        self.chosen.clear();
        let mut headers = cx.cfg.positions();
        while let Some(header) = headers.next_back() {
            if cx.cfg[header].kind.is_loop()
                && self
                    .chosen
                    .last()
                    .is_none_or(|inner| inner.header >= cx.cfg[header].merge)
            {
                self.chosen.extend(choose(cx, header));
            }
        }
        let Context { s, cfg, repair, .. } = cx;
        if self.chosen.iter().any(Unrolling::needs_repair) && has_stranded_value(s, cfg) {
            self.chosen.retain(|found| !found.needs_repair());
        }
        if self.chosen.iter().any(Unrolling::needs_repair) {
            let mut owners = Table::<Position, Position>::default();
            owners.reset(cfg.len(), Position::NONE);
            for found in self.chosen.iter().filter(|found| found.needs_repair()) {
                cfg.construct(found.header)
                    .for_each(|position| owners[position] = found.header);
            }
            repair.run(s, cfg, function, &|s, value, position| {
                let owner = owners[s[value].position];
                owner.is_some() && owner != owners[position]
            });
        }
        for at in 0..self.chosen.len() {
            self.unroll(s, cfg, function, self.chosen[at]);
        }
        if self.chosen.is_empty() {
            Outcome::Unchanged
        } else {
            Outcome::Restart
        }
    }
}

/// Unrolls the small loops whose trips are plain from the start, which spares most functions a second round.
#[derive(Debug, Default)]
pub(super) struct EarlyUnroll(Unroll);

impl FunctionPass for EarlyUnroll {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        // A loop may yet prove dead, so little of the budget is risked.
        let share = (cx.unrolling_budget / 8).min(cx.s[function].size);
        let rest = std::mem::replace(&mut cx.unrolling_budget, share) - share;
        let mut levels = 0;
        while levels < MAX_EARLY_LEVELS && self.0.run(cx, function) != Outcome::Unchanged {
            cx.cfg.refresh(&mut cx.s, function);
            if cx.s[function].has_spills {
                cx.variables.forget();
                mem2reg::promote(cx, function);
            }
            levels += 1;
        }
        cx.unrolling_budget += rest;
        if levels == 0 {
            Outcome::Unchanged
        } else {
            Outcome::Changed
        }
    }
}

impl Unroll {
    fn unroll(&mut self, s: &mut Shader, cfg: &Cfg, function: Func, found: Unrolling) {
        let info = cfg[found.header];
        let (header, merge) = (info.block, cfg.block(info.merge));
        let body = s.split_loop_header(header);
        cfg.successors(found.header)
            .for_each(|to| s.rename_parent(cfg.block(to), header, body));
        let block = |position: Position| {
            if position == found.header {
                body
            } else {
                cfg.block(position)
            }
        };
        let (exit, latch) = (
            block(found.trips.exit),
            block(cfg.predecessors(found.header).as_slice()[1]),
        );
        let branch = Conditional(s.terminator(exit));
        let (mut start, mut onward) = (
            body,
            if branch.yes(s) == merge {
                branch.no(s)
            } else {
                branch.yes(s)
            },
        );
        self.blocks.clear();
        self.blocks.extend(cfg.construct(found.header).map(block));
        if found.has_continues {
            let wrapper = s.make_block(function, Terminator::UNREACHABLE);
            let is_before_body = found.trips.exit < info.continue_target;
            let inside = std::mem::replace(
                if is_before_body {
                    &mut onward
                } else {
                    &mut start
                },
                wrapper,
            );
            s.set_breakable(wrapper, inside, block(info.continue_target));
            s.rename_parent(inside, exit, wrapper);
            self.blocks.push(wrapper);
        }
        let mut carried = carried_values(s, header, latch);
        let mut leaving = if found.has_breaks {
            break_operands(s, merge, exit, &self.blocks)
        } else {
            Vec::new()
        };

        s.set_branch(exit, onward);
        s.set_branch(header, header);
        self.find_joins(s, cfg, found, start == body && s.branches_to(latch, header));
        let mut previous = header;
        for _ in 0..found.trips.count {
            self.cloner.begin(s);
            carried
                .iter()
                .for_each(|carried| self.cloner.map(carried.phi, carried.value));
            // The old header has to stay as it is, for `wrap`.
            let (mut copy, is_first) = (previous, previous == header);
            for (&block, &joins) in self.blocks.iter().zip(&self.joins) {
                if joins && copy != header {
                    self.cloner.append(s, block, copy);
                } else {
                    copy = self.cloner.block(s, block, function);
                }
            }
            self.cloner.finish(s);
            if is_first || !self.joins[0] {
                s.retarget(previous, header, self.cloner.copy_of(s, start));
            }
            previous = self.cloner.copy_of(s, latch);
            carried
                .iter_mut()
                .for_each(|carried| carried.value = self.cloner.copy_of(s, carried.step));
            for Leaving {
                originals, copies, ..
            } in &mut leaving
            {
                copies.extend(originals.iter().map(|&(value, parent)| {
                    (
                        self.cloner.copy_of(s, value),
                        self.cloner.copy_of(s, parent),
                    )
                }));
            }
        }
        s.retarget(previous, header, start);
        s.set_branch(exit, merge);
        carried
            .iter()
            .for_each(|carried| s.replace(carried.phi, carried.value));
        for Leaving { phi, copies, .. } in leaving {
            copies
                .into_iter()
                .for_each(|(value, parent)| phi.push(s, value, parent));
        }
        wrap(s, cfg, function, found);
    }

    /// Blocks that only follow each other are copied as one, which spares every later pass most blocks of a loop.
    fn find_joins(&mut self, s: &Shader, cfg: &Cfg, found: Unrolling, joins_trips: bool) {
        self.joins.clear();
        self.joins.push(joins_trips);
        for (position, &before) in cfg.construct(found.header).skip(1).zip(&self.blocks) {
            let is_named = found.has_continues && position == cfg[found.header].continue_target;
            self.joins.push(
                !is_named
                    && s.branches_to(before, cfg.block(position))
                    && is_sequel(s, cfg, position, found.header),
            );
        }
        self.joins.resize(self.blocks.len(), false);
    }
}

/// Whether the block at `position`, inside the loop at `header`, needs no label of its own once the loop is gone, if
/// the block before it branches there.
fn is_sequel(s: &Shader, cfg: &Cfg, position: Position, header: Position) -> bool {
    let (info, predecessors) = (&cfg[position], cfg.predecessors(position).as_slice());
    matches!(*predecessors, [from] if from == header || cfg[from].parent == info.parent)
        && !info.kind.is_loop()
        && (info.parent == header || cfg[info.parent].continue_target != position)
        && !s.has_phis(info.block)
}

fn choose(cx: &mut Context, header: Position) -> Option<Unrolling> {
    let (s, cfg, info) = (&cx.s, &cx.cfg, cx.cfg[header]);
    let limit = match s.loop_control(info.block) {
        hints if hints.contains(LoopControl::DONT_UNROLL) => 0,
        hints if hints.contains(LoopControl::UNROLL) && cx.runs(Pass::UnrollMarked) => MAX_TRIPS,
        _ => 1,
    };
    let trips = trips::find(s, cfg, header, limit)?;
    // Copies of a loop that stays only make the module larger: drivers emit the same code without them.
    let stays = |inner: Position| {
        cfg[inner].is_cycle
            && !(s
                .loop_control(cfg.block(inner))
                .contains(LoopControl::UNROLL)
                && trips::follow_from(s, cfg, inner, header))
    };
    if trips.count > 1 && !cx.runs(Pass::Legalize) && cfg.construct(header).skip(1).any(stays) {
        return None;
    }
    let continuing = if info.continue_target == header {
        &[]
    } else {
        cfg.predecessors(info.continue_target).as_slice()
    };
    let runs_off_the_end = |from: Position| {
        let is_on_spine =
            from == header || (cfg[from].parent == header && cfg[from].kind.is_none());
        is_on_spine
            && cfg
                .successors(from)
                .all(|to| to == info.continue_target || to == info.merge)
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
        .predecessors(info.merge)
        .any(|from| from != trips.exit && from < info.merge);
    let size_of = |end: Position| {
        Span::new(header, end)
            .map(|position| s.block_size(cfg.block(position)))
            .sum::<u32>()
    };
    if limit == 1
        && trips.count == 1
        && size_of(trips.exit.plus(1)) > MAX_UNASKED_COPY + s.phis(info.block).count() as u32
    {
        return None;
    }
    let size = size_of(info.merge) + s.debug_size(cfg.construct(header).map(|it| cfg.block(it)));
    cx.unrolling_budget = cx
        .unrolling_budget
        .checked_sub(size.checked_mul(trips.count)?)?;
    Some(Unrolling {
        header,
        trips,
        has_breaks,
        has_continues,
    })
}

fn is_in_switch(cfg: &Cfg, position: Position, header: Position) -> bool {
    position != header
        && (cfg[position].kind == Construct::Switch
            || cfg.enclosing(position, |kind| kind != Construct::Selection) != header)
}

fn carried_values(s: &Shader, header: Block, latch: Block) -> Vec<Carried> {
    let describe = |phi: Value| {
        let value_where = |is_latch: bool| {
            Phi(phi)
                .pairs(s)
                .find(|pair| (pair.1 == latch) == is_latch)
                .unwrap_or_default()
                .0
        };
        Carried {
            phi,
            step: value_where(true),
            value: value_where(false),
        }
    };
    s.phis(header).map(describe).collect()
}

fn break_operands(s: &Shader, merge: Block, exit: Block, blocks: &[Block]) -> Vec<Leaving> {
    let mut inside = blocks.to_vec();
    inside.sort_unstable();
    let is_break =
        |&(_, parent): &(Value, Block)| parent != exit && inside.binary_search(&parent).is_ok();
    s.phis(merge)
        .map(|phi| Leaving {
            phi: Phi(phi),
            originals: Phi(phi).pairs(s).filter(is_break).collect(),
            copies: Vec::new(),
        })
        .collect()
}

/// Makes the old header the head of whatever the breaks need.
fn wrap(s: &mut Shader, cfg: &Cfg, function: Func, found: Unrolling) {
    let info = &cfg[found.header];
    let (header, merge) = (info.block, cfg.block(info.merge));
    let mut breaks = cfg
        .predecessors(info.merge)
        .filter(|&from| from < info.merge);
    if !found.has_breaks {
        s.clear_construct(header);
    } else if found.has_continues || breaks.any(|from| is_in_switch(cfg, from, found.header)) {
        // A loop can be left from inside a switch. This one never goes round.
        s.set_construct(header, Construct::Loop, merge);
        let stub = s.make_block(function, Terminator::UNREACHABLE);
        s.set_continue_target(header, stub);
    } else {
        s.set_breakable(header, Branch(s.terminator(header)).target(s), merge);
    }
}
