//! Finds how often a loop goes round, by running the part of it that decides.

use spirv::Op;

use crate::module::Id;
use crate::opt::fold;
use crate::opt::ir::{Cfg, Construct, Shader, flag};

/// The most phis that are followed round the loop.
const MAX_COUNTERS: usize = 8;
/// The most instructions that one value may be computed from.
const MAX_STEPS: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Trips {
    /// The block whose branch ends the loop, unless another one has before.
    pub exit: u32,
    /// How often that branch stays in the loop.
    pub count: u32,
}

/// A phi of the header that starts as a constant.
#[derive(Clone, Copy, Default)]
struct Counter {
    phi: Id,
    step: Id,
    value: Option<u64>,
}

/// The trips of the loop at `header`, if they are known and at most `limit`.
pub(in crate::opt) fn find(s: &Shader, cfg: &Cfg, header: u32, limit: u32) -> Option<Trips> {
    let place = &cfg.places[header];
    let &[entry, latch] = cfg.predecessors(header) else {
        return None;
    };
    if latch < header {
        return None;
    }
    let (mut counters, mut count) = ([Counter::default(); MAX_COUNTERS], 0);
    let mut phi = s.next_phi(place.label);
    while phi != 0 {
        if s.has(phi, flag::NON_UNIFORM) {
            return None;
        }
        let start = s.phi_value(phi, cfg.label(entry))?;
        if count < MAX_COUNTERS
            && s.has(start, flag::CONSTANT)
            && is_number(s, phi)
            && feeds_itself(s, phi, cfg.label(latch))
        {
            counters[count] = Counter {
                phi,
                step: s.phi_value(phi, cfg.label(latch))?,
                value: s.constant_bits(start, 0),
            };
            count += 1;
        }
        phi = s.next_phi(phi);
    }
    cfg.predecessors(place.merge).iter().find_map(|&exit| {
        let (branch, around) = (s.terminator(cfg.label(exit)), &cfg.places[exit]);
        let is_on_spine =
            exit == header || (around.parent == header && matches!(around.kind, Construct::None));
        if !is_on_spine
            || !matches!(s.op(branch), Op::BranchConditional)
            || !cfg.dominates(exit, latch)
        {
            return None;
        }
        let leaves_on = (s.arg(branch, 1) == cfg.label(place.merge)) as u64;
        let mut counters = counters;
        for trips in 0..=limit {
            if evaluate(s, s.value(branch, 0), &counters[..count], &mut {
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

fn is_number(s: &Shader, id: Id) -> bool {
    !s.is_vector(s.ty(id)) && s.scalar(s.ty(id)).is_some()
}

/// A cheap way to leave the room among the counters to those that may be one, rather than to sums of loaded values.
fn feeds_itself(s: &Shader, phi: Id, latch: Id) -> bool {
    let counter = [Counter {
        phi,
        step: 0,
        value: Some(1),
    }];
    s.phi_value(phi, latch)
        .is_some_and(|step| evaluate(s, step, &counter, &mut { MAX_STEPS }).is_some())
}

fn evaluate(s: &Shader, id: Id, counters: &[Counter], fuel: &mut u32) -> Option<u64> {
    let node = &s.nodes[id];
    *fuel = fuel.checked_sub(1)?;
    if !is_number(s, id) || node.has(flag::DECORATED) {
        return None;
    }
    match node.op {
        _ if node.has(flag::GLOBAL) => s.constant_bits(id, 0),
        Op::Phi => counters.iter().find(|counter| counter.phi == id)?.value,
        _ if !(1..=2).contains(&node.len)
            || node.ids.0 & 1 == 0
            || !node.ids.has(node.len as usize - 1) =>
        {
            None
        }
        op => {
            let (from, to) = (s.scalar(s.ty(s.value(id, 0)))?, s.scalar(node.ty)?);
            let first = evaluate(s, s.value(id, 0), counters, fuel)?;
            let second = if node.len == 2 {
                evaluate(s, s.value(id, 1), counters, fuel)?
            } else {
                0
            };
            let is_exact = !s.features.float_modes || from.class != crate::opt::ir::Class::Float;
            fold::evaluate(op, from, to, [first, second, 0]).filter(|_| is_exact)
        }
    }
}
