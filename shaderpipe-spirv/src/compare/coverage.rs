//! What the tests have shown of the changed code, and what they have left open.

use std::collections::HashSet;

use spirv::Op;

use super::influence::{extended_op, picks_an_operand};
use super::subject::Subject;
use crate::interp::{Kind, Lines, Num, Term, Trace, tag};
use crate::module::Module;

/// How many places of one kind to name.
const MOST_PLACES: usize = 3;

/// What traces have shown of an instruction.
mod seen {
    /// The two values of a condition. For a minimum or a clamp, that it gave its first operand or another.
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 1 << 1;
    /// It is a condition that depends on an input.
    pub const OPEN: u8 = 1 << 2;
    pub const TRACED: u8 = 1 << 3;
    pub const LIVE: u8 = 1 << 4;
}

/// The coverage of one module, over all the seeds that were compared.
pub(super) struct Coverage<'a> {
    subject: &'a Subject<'a>,
    /// The blocks that an entry point can reach, apart from those that end in `OpUnreachable`.
    pub reachable: Vec<bool>,
    /// Those of them that hold changed code.
    changed: Vec<bool>,
    pub ran: Vec<bool>,
    seen: Vec<u8>,
}

impl<'a> Coverage<'a> {
    /// Unless the change `is_edit`, all code counts as changed.
    pub fn new(subject: &'a Subject, entries: &[u32], is_edit: bool) -> Self {
        let module = subject.survey.module;
        let reachable = reachable_blocks(module, entries);
        let is_changed = |block: &crate::module::Block| {
            !is_edit
                || (block.first..=block.last).any(|at| {
                    subject.tags[at as usize] & tag::EDITED != 0
                        && !is_structure(module.insts[at as usize].op)
                })
        };
        let changed = module
            .blocks
            .iter()
            .zip(&reachable)
            .map(|(block, &can_run)| can_run && is_changed(block))
            .collect();
        Self {
            subject,
            reachable,
            changed,
            ran: vec![false; module.blocks.len()],
            seen: vec![0; module.insts.len()],
        }
    }

    /// Whether `block` holds changed code and has not run.
    pub fn lacks(&self, block: u32) -> bool {
        self.changed
            .get(block as usize)
            .is_some_and(|&changed| changed && !self.ran[block as usize])
    }

    pub fn has_seen_both_ways(&self, origin: u32) -> bool {
        self.seen
            .get(origin as usize)
            .is_some_and(|&seen| seen & seen::FALSE != 0 && seen & seen::TRUE != 0)
    }

    /// Adds the blocks of a run, and says whether any is new.
    pub fn add_blocks(&mut self, covered: &[bool]) -> bool {
        let mut gains = false;
        for (before, &now) in self.ran.iter_mut().zip(covered) {
            gains |= now && !*before;
            *before |= now;
        }
        gains
    }

    /// Adds a trace whose `live` terms reached an output, and says whether it showed anything new.
    pub fn add_trace(&mut self, trace: &Trace, live: &[bool]) -> bool {
        let mut gains = false;
        for (at, term) in trace
            .terms
            .iter()
            .enumerate()
            .filter(|(_, term)| term.tags != 0)
        {
            let mut now = self.outcome(trace, term);
            if term.has(tag::EDITED) {
                now |= seen::TRACED
                    | if live.get(at) == Some(&true) {
                        seen::LIVE
                    } else {
                        0
                    };
            }
            if let Some(before) = self.seen.get_mut(term.origin as usize) {
                gains |= now & !*before != 0;
                *before |= now;
            }
        }
        gains
    }

    fn outcome(&self, trace: &Trace, term: &Term) -> u8 {
        let condition = match term.kind {
            Kind::Select => trace.term(term.args[0]),
            Kind::Apply(..) if term.num == Num::Bool => term,
            Kind::Apply(..)
                if extended_op(self.subject.survey.module, term.origin)
                    .is_some_and(picks_an_operand) =>
            {
                return if term.value == trace.term(term.args[0]).value {
                    seen::TRUE
                } else {
                    seen::FALSE
                };
            }
            _ => return 0,
        };
        let open = if condition.has(tag::VARIABLE) {
            seen::OPEN
        } else {
            0
        };
        condition.value.map_or(0, |holds| {
            open | if holds != 0 { seen::TRUE } else { seen::FALSE }
        })
    }

    /// For each block whose changes were traced and reached no output, the first of them.
    pub fn masked(&self) -> Vec<u32> {
        let mut masked = Vec::new();
        for block in &self.subject.survey.module.blocks {
            let traced = |wanted: u16| {
                let has = move |&at: &u32| {
                    self.subject.tags[at as usize] & wanted != 0
                        && self.seen[at as usize] & seen::TRACED != 0
                };
                (block.first..=block.last).filter(has)
            };
            // What merely uses a change reaches an output whether or not the change does.
            let wanted = if traced(tag::CHANGED).next().is_some() {
                tag::CHANGED
            } else {
                tag::REWIRED
            };
            if traced(wanted).all(|at| self.seen[at as usize] & seen::LIVE == 0) {
                masked.extend(traced(wanted).next());
            }
        }
        masked
    }

    /// What is left open, in sentences. `side` is "old" or "new".
    pub fn gaps(&self, side: &str, demands: Demands) -> Vec<String> {
        let module = self.subject.survey.module;
        let first_change = |block: &crate::module::Block| {
            let is_work = |&at: &u32| !is_structure(module.insts[at as usize].op);
            let mut work = (block.first..=block.last).filter(is_work);
            work.clone()
                .find(|&at| self.subject.tags[at as usize] & tag::EDITED != 0)
                .or(work.next())
                .unwrap_or(block.last)
        };
        let unrun: Vec<u32> = (0..self.ran.len())
            .filter(|&at| self.lacks(at as u32))
            .map(|at| first_change(&module.blocks[at]))
            .collect();
        let is_one_sided = |&at: &u32| {
            let is_finiteness = matches!(module.insts[at as usize].op, Op::IsNan | Op::IsInf);
            self.subject.tags[at as usize] & tag::CHANGED != 0
                && self.seen[at as usize] & seen::OPEN != 0
                && !self.has_seen_both_ways(at)
                && !(demands.is_finite && is_finiteness)
        };
        let kinds = [
            ("never ran", unrun),
            (
                "never reached an output",
                if demands.outputs {
                    self.masked()
                } else {
                    Vec::new()
                },
            ),
            (
                "has a condition that only went one way",
                (0..self.seen.len() as u32)
                    .filter(|_| demands.conditions)
                    .filter(is_one_sided)
                    .collect(),
            ),
        ];
        let open = kinds.into_iter().filter(|kind| !kind.1.is_empty());
        open.map(|(what, places)| {
            format!(
                "changed code {what}: {} in the {side} module",
                listed(module, &places)
            )
        })
        .collect()
    }
}

/// What changed code must have done, besides run.
#[derive(Clone, Copy)]
pub(super) struct Demands {
    pub outputs: bool,
    pub conditions: bool,
    /// Whether floats are taken to be finite.
    pub is_finite: bool,
}

fn is_structure(op: Op) -> bool {
    matches!(
        op,
        Op::Label | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge | Op::Variable
    )
}

/// The first few instructions at `places`, by their lines where the module has them.
pub(super) fn listed(module: &Module, places: &[u32]) -> String {
    let (lines, mut known) = (Lines::new(module), HashSet::new());
    let named = places.iter().map(|&at| match lines.near(module, at) {
        Some(location) => location.to_string().replace(char::is_control, "?"),
        None => without_line(module, at),
    });
    let mut names: Vec<String> = named.filter(|name| known.insert(name.clone())).collect();
    if names.len() > MOST_PLACES {
        let rest = names.drain(MOST_PLACES..).count();
        return format!("{} and {rest} more", names.join(", "));
    }
    names.join(", ")
}

fn without_line(module: &Module, at: u32) -> String {
    let Some(inst) = module.insts.get(at as usize) else {
        return "an initializer".into();
    };
    let block = module.blocks.partition_point(|block| block.last < at);
    match (inst.id, module.blocks.get(block)) {
        (0, Some(block)) => format!("the Op{} in block %{}", inst.info().name, block.label),
        (id, _) => format!("%{id} (Op{})", inst.info().name),
    }
}

/// The blocks that the functions `entries` can reach, past branches on constants.
fn reachable_blocks(module: &Module, entries: &[u32]) -> Vec<bool> {
    let (info, mut reached) = (module.info(), vec![false; module.blocks.len()]);
    let start = |id| {
        Some(&module.functions[info.function(id)?].blocks)
            .filter(|blocks| !blocks.is_empty())
            .map(|blocks| blocks.start)
    };
    let mut work: Vec<usize> = entries.iter().filter_map(|&id| start(id)).collect();
    while let Some(at) = work.pop() {
        let block = &module.blocks[at];
        let last = &module.insts[block.last as usize];
        if last.op == Op::Unreachable || std::mem::replace(&mut reached[at], true) {
            continue;
        }
        for inst in &module.insts[block.first as usize..block.last as usize] {
            if matches!(inst.op, Op::FunctionCall) {
                work.extend(start(module.operands(inst)[0]));
            }
        }
        let operands = module.operands(last);
        match (last.op, operands.first().and_then(|&id| info.constant(id))) {
            (Op::BranchConditional, Some(holds)) => {
                work.extend(info.block(operands[2 - (holds != 0) as usize]))
            }
            (Op::Switch, Some(value)) if !module.context(last).wide_selector => {
                let case = operands[2..]
                    .as_chunks()
                    .0
                    .iter()
                    .find(|[case, _]| *case as u64 == value);
                work.extend(info.block(case.map_or(operands[1], |case| case[1])));
            }
            (Op::Branch | Op::BranchConditional | Op::Switch, _) => {
                work.extend(
                    (0..operands.len())
                        .filter(|&at| last.ids.has(at))
                        .filter_map(|at| info.block(operands[at])),
                );
            }
            _ => {}
        }
    }
    reached
}
