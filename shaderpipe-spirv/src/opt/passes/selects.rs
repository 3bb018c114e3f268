//! Turns a small branch into selections: both arms run, and the condition picks between their values.

use spirv::{Op, SelectionControl};

use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Cfg, Construct, Shader, flag};

/// The most instructions, over both arms, that may run without being needed. Moving components about is free.
const MAX_COST: u32 = 6;
/// And where the source asks for the branch to be flattened.
const MAX_HINTED_COST: u32 = 32;
/// The first version in which one condition can select whole vectors.
const SCALAR_CONDITIONS: u32 = 0x0001_0400;

/// Converts the selection that `header` heads, if it is one and is small. The header then branches to its merge.
pub(in crate::opt) fn convert(s: &mut Shader, cfg: &Cfg, header: u32) -> bool {
    let place = &cfg.places[header];
    if !matches!(place.kind, Construct::Selection) || !is_convertible(s, cfg, header) {
        return false;
    }
    let (label, merge) = (place.label, cfg.label(place.merge));
    let (branch, mut last) = (s.terminator(label), s.last_node(label));
    let condition = s.value(branch, 0);
    let parents = [1, 2].map(|at| {
        if s.arg(branch, at) == merge {
            label
        } else {
            s.arg(branch, at)
        }
    });
    for arm in parents.into_iter().filter(|&arm| arm != label) {
        let mut id = s.next(arm);
        while id != 0 {
            // What the debugger is told in one arm is not true of both.
            if !matches!(s.nodes[id].effect, Effect::Debug) {
                (s.nodes[last].next, last) = (id, id);
            }
            id = s.next(id);
        }
    }
    s.nodes[last].next = 0;
    let mut phi = s.next_phi(merge);
    while phi != 0 {
        let [yes, no] = parents.map(|parent| s.phi_value(phi, parent).unwrap_or(0));
        let (lanes, next, mut mask) = (s.lanes(s.ty(phi)), s.next_phi(phi), condition);
        if lanes > 1 && s.features.version < SCALAR_CONDITIONS {
            let ty = s.bool_type(lanes);
            mask = s.make_after(
                last,
                Op::CompositeConstruct,
                ty,
                &vec![condition; lanes as usize],
            );
            last = mask;
        }
        s.rewrite(phi, Op::Select, &[mask, yes, no]);
        phi = next;
    }
    s.set_branch(label, merge);
    s.set_construct(label, Construct::None, 0);
    true
}

fn is_convertible(s: &Shader, cfg: &Cfg, header: u32) -> bool {
    let place = &cfg.places[header];
    let (block, merge, arms) = (
        s.block(place.label),
        cfg.label(place.merge),
        cfg.successors(header),
    );
    let hints = SelectionControl::from_bits_retain(if block.hints == 0 {
        0
    } else {
        s.arg(block.hints, 1)
    });
    let inside = arms.iter().filter(|&&arm| arm != place.merge);
    if arms.len() != 2
        || place.merge != header + 1 + inside.clone().count() as u32
        || cfg.predecessors(place.merge).len() != 2
        || hints.contains(SelectionControl::DONT_FLATTEN)
    {
        return false;
    }
    let mut cost = 0;
    for &arm in inside {
        if cfg.successors(arm) != [place.merge] || cfg.predecessors(arm) != [header] {
            return false;
        }
        let mut id = s.next(cfg.label(arm));
        while id != 0 {
            let Some(more) = speculation_cost(s, id) else {
                return false;
            };
            (cost, id) = (cost + more, s.next(id));
        }
    }
    let mut phi = s.next_phi(merge);
    while phi != 0 {
        if s.scalar(s.ty(phi)).is_none() || s.has(phi, flag::DECORATED) {
            return false;
        }
        phi = s.next_phi(phi);
    }
    cost <= if hints.contains(SelectionControl::FLATTEN) {
        MAX_HINTED_COST
    } else {
        MAX_COST
    }
}

/// What it costs to run an instruction that is not needed, or `None` if that is not safe.
fn speculation_cost(s: &Shader, id: Id) -> Option<u32> {
    let node = &s.nodes[id];
    match (node.effect, node.op) {
        _ if node.is_removed() => Some(0),
        (Effect::Debug, _)
        | (_, Op::CompositeExtract | Op::CompositeConstruct | Op::VectorShuffle | Op::Bitcast) => {
            Some(0)
        }
        _ => s.can_speculate(id).then_some(!node.is_chain() as u32),
    }
}
