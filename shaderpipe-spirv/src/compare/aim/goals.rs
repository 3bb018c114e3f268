//! What a trace suggests trying next: the other way at a branch, and each side of a changed comparison.

use std::collections::HashSet;

use spirv::{GlslStd450Op as Glsl, Op};

use super::solver::Margin;
use crate::compare::coverage::Coverage;
use crate::compare::influence::{extended_op, picks_an_operand};
use crate::interp::{Kind, Num, Term, TermId, Trace, tag};
use crate::module::Module;

/// The longest changed table whose every entry is read.
const MAX_SWEEP: u64 = 4096;
/// How many of an instruction's scalars get goals.
const MAX_PARTS: u16 = 256;
/// Where rounding, and functions with a limited domain, change their ways.
const TIES: [f32; 6] = [0.5, 1.5, 2.5, -0.5, -1.5, -1.0];

/// What a term is to be near.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    Operand(u8),
    Bits(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Aim {
    /// A value for the term itself.
    Is(u64),
    /// A value for one of its operands.
    Near {
        operand: u8,
        mark: Mark,
        margin: Margin,
    },
}

/// The same in every trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub side: usize,
    pub origin: u32,
    /// Which of the instruction's scalars it is.
    part: u16,
    pub aim: Aim,
}

/// The most urgent is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// Leads to changed code that has not run.
    Reach,
    /// Probes a changed comparison.
    Probe,
    /// Reads an entry of a changed table.
    Sweep,
    /// Goes a way that has not been gone, which may lead on or let a value through.
    Explore,
    /// Probes a comparison of values that a change went into.
    Follow,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Goal {
    pub site: Site,
    pub term: TermId,
    pub purpose: Purpose,
    /// The block that it leads to, if that is all that it is for.
    pub block: Option<u32>,
}

/// Appends the goals of one side's trace, in the order of their terms. `twins` are the other side's hashes.
pub(super) fn list(
    side: usize,
    module: &Module,
    trace: &Trace,
    twins: &HashSet<u64>,
    coverage: &Coverage,
    goals: &mut Vec<Goal>,
) {
    let goal = |term: TermId, part: u16, aim, purpose| {
        let site = Site {
            side,
            origin: trace.term(term).origin,
            part,
            aim,
        };
        Goal {
            site,
            term,
            purpose,
            block: None,
        }
    };
    for guard in trace
        .guards
        .iter()
        .filter(|guard| coverage.ran.get(guard.other as usize) == Some(&false))
    {
        let condition = trace.term(guard.condition);
        if let Some(holds) = condition.value.filter(|_| condition.has(tag::VARIABLE)) {
            let purpose = if coverage.lacks(guard.other) {
                Purpose::Reach
            } else {
                Purpose::Explore
            };
            let part = MAX_PARTS + guard.other as u16 % MAX_PARTS;
            goals.push(Goal {
                block: Some(guard.other),
                ..goal(guard.condition, part, Aim::Is(holds ^ 1), purpose)
            });
        }
    }
    let mut add = |term, part, aim, purpose| goals.push(goal(term, part, aim, purpose));
    let mut tables = Vec::new();
    let (mut last, mut part) = (0, 0);
    for (at, term) in (0..)
        .zip(&trace.terms)
        .filter(|(_, term)| term.has(tag::VARIABLE))
    {
        part = if term.origin == last {
            (part + 1).min(MAX_PARTS - 1)
        } else {
            0
        };
        last = term.origin;
        if let Some((index, length)) = changed_table(trace, term)
            && !tables.contains(&trace.term(index).origin)
        {
            tables.push(trace.term(index).origin);
            for entry in 0..length.min(MAX_SWEEP) {
                add(
                    index,
                    0,
                    Aim::Near {
                        operand: 0,
                        mark: Mark::Bits(entry),
                        margin: Margin::None,
                    },
                    Purpose::Sweep,
                );
            }
        }
        let is_unmatched = || !twins.contains(&term.hash);
        let purpose = match term.tags {
            tags if tags & tag::EDITED != 0 && is_unmatched() => Purpose::Probe,
            tags if tags & tag::AFFECTED != 0 && is_unmatched() => Purpose::Follow,
            _ if coverage.has_seen_both_ways(term.origin) => continue,
            _ => Purpose::Explore,
        };
        let condition = match term.kind {
            Kind::Select => {
                Some(term.args[0]).filter(|&condition| trace.term(condition).has(tag::VARIABLE))
            }
            Kind::Apply(..) if term.num == Num::Bool => Some(at),
            Kind::Apply(..) => None,
            _ => continue,
        };
        if let Some((condition, Some(holds))) = condition.map(|id| (id, trace.term(id).value)) {
            add(condition, part, Aim::Is(holds ^ 1), purpose);
        }
        let margins: &[Margin] = match purpose {
            Purpose::Explore if condition.is_some() => continue,
            Purpose::Explore => &[Margin::Below, Margin::Above],
            _ => &Margin::ALL,
        };
        for (operand, mark) in boundaries(module, term, purpose) {
            let margins = if matches!(mark, Mark::Bits(1..)) {
                &[Margin::None]
            } else {
                margins
            };
            margins.iter().for_each(|&margin| {
                add(
                    at,
                    part,
                    Aim::Near {
                        operand,
                        mark,
                        margin,
                    },
                    purpose,
                )
            });
        }
    }
}

/// The values of its operands at which a term changes its ways.
fn boundaries(module: &Module, term: &Term, purpose: Purpose) -> Vec<(u8, Mark)> {
    use Glsl::*;
    let Kind::Apply(_, nums) = term.kind else {
        return Vec::new();
    };
    let op = module.insts.get(term.origin as usize).map(|inst| inst.op);
    let ties = || {
        TIES.iter()
            .map(|&tie| (0, Mark::Bits(nums.from.encode(tie as f64))))
    };
    match extended_op(module, term.origin) {
        _ if nums.from == Num::Bool || matches!(op, Some(Op::IsNan | Op::IsInf)) => Vec::new(),
        _ if nums.to == Num::Bool => vec![(0, Mark::Operand(1))],
        Some(FClamp | UClamp | SClamp | NClamp) => {
            vec![(0, Mark::Operand(1)), (0, Mark::Operand(2))]
        }
        Some(SmoothStep) => vec![(2, Mark::Operand(0)), (2, Mark::Operand(1))],
        Some(op) if op == Step || picks_an_operand(op) => vec![(0, Mark::Operand(1))],
        _ if purpose != Purpose::Probe => Vec::new(),
        Some(FAbs | SAbs | FSign | SSign | Sqrt | InverseSqrt | Log | Log2 | Pow | Atan2) => {
            vec![(0, Mark::Bits(0))]
        }
        Some(Round | RoundEven | Trunc | Floor | Ceil | Fract) => ties().collect(),
        _ => match op {
            Some(Op::ConvertFToS | Op::ConvertFToU) => ties().collect(),
            Some(Op::FDiv | Op::UDiv | Op::SDiv | Op::UMod) => vec![(1, Mark::Bits(0))],
            Some(
                Op::FMod
                | Op::FRem
                | Op::SMod
                | Op::SRem
                | Op::ShiftRightArithmetic
                | Op::ConvertSToF,
            ) => vec![(0, Mark::Bits(0))],
            _ => Vec::new(),
        },
    }
}

/// If `term` reads a changed constant out of an array, the term that indexes the array, and its length.
fn changed_table(trace: &Trace, term: &Term) -> Option<(TermId, u64)> {
    let (entry, mut pointer) = (trace.term(term.args[0]), term.args[1]);
    let is_changed = entry.has(tag::AFFECTED) || trace.term(pointer).has(tag::CHANGED);
    (matches!(term.kind, Kind::Copy) && is_changed && !entry.has(tag::VARIABLE)).then_some(())?;
    loop {
        let step = trace.term(pointer);
        let Kind::Apply(_, nums) = step.kind else {
            return None;
        };
        if nums.from != Num::Address && trace.term(step.args[0]).has(tag::VARIABLE) {
            // An index's third operand has the array's length above its stride.
            return Some((pointer, trace.term(step.args[2]).value? >> 32));
        }
        pointer = step.args[(nums.from != Num::Address) as usize];
    }
}
