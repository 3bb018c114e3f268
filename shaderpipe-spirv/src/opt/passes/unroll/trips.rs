//! Finds how often a loop goes round, by running the part of it that decides.

use spirv::Op;

use crate::opt::analysis::Cfg;
use crate::opt::fold;
use crate::opt::ir::views::{Binary, Conditional, Phi, Unary};
use crate::opt::ir::{Position, Shader, Value, flag};
use crate::opt::semantics::{Effect, Rewrites};

/// The most phis that are followed round the loop.
const MAX_COUNTERS: usize = 8;
/// The most instructions that one value may be computed from.
const MAX_STEPS: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Trips {
    /// The block whose branch ends the loop, unless another one has before.
    pub exit: Position,
    /// How often that branch stays in the loop.
    pub count: u32,
}

/// A phi of the header that starts as a constant.
#[derive(Clone, Copy, Default)]
struct Counter {
    phi: Value,
    step: Value,
    value: Option<u64>,
}

/// The trips of the loop at `header`, if they are known and at most `limit`.
pub(super) fn find(s: &Shader, cfg: &Cfg, header: Position, limit: u32) -> Option<Trips> {
    let &[entry, latch] = cfg.predecessors(header).as_slice() else {
        return None;
    };
    let merge = cfg[header].merge;
    if latch < header
        || !cfg
            .predecessors(merge)
            .any(|exit| may_be_counted(s, cfg, exit))
    {
        return None;
    }
    let (mut counters, mut count) = ([Counter::default(); MAX_COUNTERS], 0);
    for phi in s.phis(cfg.block(header)) {
        if s.has(phi, flag::NON_UNIFORM) {
            return None;
        }
        let (start, step) = (
            Phi(phi).value_from(s, cfg.block(entry))?,
            Phi(phi).value_from(s, cfg.block(latch))?,
        );
        if count < MAX_COUNTERS
            && s.has(start, flag::CONSTANT)
            && is_number(s, phi)
            && feeds_itself(s, phi, step)
        {
            counters[count] = Counter {
                phi,
                step,
                value: s.constant_bits(start, 0),
            };
            count += 1;
        }
    }
    cfg.predecessors(merge).find_map(|exit| {
        let branch = Conditional(s.terminator(cfg.block(exit)));
        let is_on_spine =
            exit == header || (cfg[exit].parent == header && cfg[exit].kind.is_none());
        if !is_on_spine || !s.is(branch.0, Op::BranchConditional) || !cfg.dominates(exit, latch) {
            return None;
        }
        let (leaves_on, mut counters) = ((branch.yes(s) == cfg.block(merge)) as u64, counters);
        for trips in 0..=limit {
            if evaluate(s, branch.condition(s), &counters[..count], &mut {
                MAX_STEPS
            })? == leaves_on
            {
                return Some(Trips { exit, count: trips });
            }
            let before = counters;
            for counter in &mut counters[..count] {
                counter.value = evaluate(s, counter.step, &before[..count], &mut { MAX_STEPS });
            }
        }
        None
    })
}

/// A quick way to pass over the many loops that are bounded by a specialization constant or a loaded value.
fn may_be_counted(s: &Shader, cfg: &Cfg, exit: Position) -> bool {
    let branch = Conditional(s.terminator(cfg.block(exit)));
    if !s.is(branch.0, Op::BranchConditional) {
        return false;
    }
    let condition = branch.condition(s);
    let is_unknown = |value: Value| {
        s.is(value, Op::Load) || s[value].flags & (flag::GLOBAL | flag::CONSTANT) == flag::GLOBAL
    };
    s.is(condition, Op::Phi) || !s.operands(condition).any(is_unknown)
}

/// Whether the loop at `inner` ends by a counter of the loop at `outer`, and otherwise by constants and counters alone.
/// Its trips are then known once `outer` is unrolled.
pub(super) fn follow_from(s: &Shader, cfg: &Cfg, inner: Position, outer: Position) -> bool {
    let is_counter =
        |value: Value, header: Position| s.phis(cfg.block(header)).any(|phi| phi == value);
    let headers = || {
        std::iter::successors(Some(inner), |&at| {
            cfg[at].parent.expand().filter(|&parent| parent >= outer)
        })
    };
    cfg.predecessors(cfg[inner].merge).any(|exit| {
        let branch = Conditional(s.terminator(cfg.block(exit)));
        let mut values = Vec::from_iter(
            s.is(branch.0, Op::BranchConditional)
                .then(|| branch.condition(s)),
        );
        let mut done = 0;
        while let Some(&value) = values.get(done) {
            let is_known = match s[value].effect {
                _ if s.has(value, flag::GLOBAL) => s.has(value, flag::CONSTANT),
                Effect::Phi => {
                    headers().any(|header| cfg[header].is_cycle && is_counter(value, header))
                }
                effect => matches!(effect, Effect::Cheap | Effect::Pure),
            };
            if !is_known || done == MAX_STEPS as usize {
                return false;
            }
            for operand in s.operands(value).filter(|&operand| s.ty(operand).is_some()) {
                if !values.contains(&operand) {
                    values.push(operand);
                }
            }
            done += 1;
        }
        values.iter().any(|&value| is_counter(value, outer))
    })
}

fn is_number(s: &Shader, value: Value) -> bool {
    !s.is_vector(s.ty(value)) && s.scalar(s.ty(value)).is_some()
}

/// A cheap way to leave the room among the counters to those that may be one, rather than to sums of loaded values.
fn feeds_itself(s: &Shader, phi: Value, step: Value) -> bool {
    evaluate(
        s,
        step,
        &[Counter {
            phi,
            step,
            value: Some(1),
        }],
        &mut { MAX_STEPS },
    )
    .is_some()
}

fn evaluate(s: &Shader, value: Value, counters: &[Counter], fuel: &mut u32) -> Option<u64> {
    let node = &s[value];
    *fuel = fuel.checked_sub(1)?;
    if !is_number(s, value) || node.has(flag::SEALED) {
        return None;
    }
    match node.op {
        _ if node.has(flag::GLOBAL) => s.constant_bits(value, 0),
        Op::Phi => counters.iter().find(|counter| counter.phi == value)?.value,
        op if s.has_arity(value, 1) || s.has_arity(value, 2) => {
            let left = Unary(value).operand(s);
            let (from, to) = (s.scalar(s.ty(left))?, s.scalar(node.ty)?);
            let first = evaluate(s, left, counters, fuel)?;
            let second = if s.has_arity(value, 2) {
                evaluate(s, Binary(value).right(s), counters, fuel)?
            } else {
                0
            };
            fold::evaluate(op, from, to, [first, second, 0])
                .filter(|_| s.allows(Rewrites::FLOATS) || !from.is_float())
        }
        _ => None,
    }
}
