//! Turns a small branch into selections: both arms run, and the condition picks between their values.

use spirv::{Op, SelectionControl};

use super::{Context, FunctionPass, Outcome};
use crate::opt::analysis::{Cfg, alias};
use crate::opt::ir::views::{Conditional, Phi};
use crate::opt::ir::{Construct, Cursor, Form, Func, Position, Shader, Value, flag};
use crate::opt::semantics::{Effect, Rewrites};

/// The most scalar operations, over both arms, that may run without being needed. A GPU computes a vector one
/// component at a time, and each result holds a register until it is selected. Moving components about is free.
const MAX_COST: u32 = 12;
/// And where the source asks for the branch to be flattened.
const MAX_HINTED_COST: u32 = 64;
/// The first version in which one condition can select whole vectors.
const SCALAR_CONDITIONS: u32 = 0x0001_0400;

#[derive(Debug, Default)]
pub(super) struct IfConversion;

impl FunctionPass for IfConversion {
    fn run(&mut self, cx: &mut Context, _: Func) -> Outcome {
        let Context { s, cfg, .. } = cx;
        let (mut headers, mut changed) = (cfg.positions(), false);
        while s.allows(Rewrites::CONTEXT)
            && let Some(header) = headers.next_back()
        {
            if is_convertible(s, cfg, header) {
                convert(s, cfg, header);
                changed = true;
            }
        }
        Outcome::again_if(changed)
    }
}

/// Converts what qualifies as it stands, so that the first round simplifies its selections too. That spares most
/// functions a second round.
#[derive(Debug, Default)]
pub(super) struct EarlyIfConversion;

impl FunctionPass for EarlyIfConversion {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        IfConversion.run(cx, function).min(Outcome::Changed)
    }
}

/// Whether the pass would change the function that `cfg` is of.
pub(super) fn has_work(s: &Shader, cfg: &Cfg) -> bool {
    s.allows(Rewrites::CONTEXT) && cfg.positions().any(|header| is_convertible(s, cfg, header))
}

/// The header then branches to its merge block, where the phis have become selections.
fn convert(s: &mut Shader, cfg: &mut Cfg, header: Position) {
    let (block, merge) = (cfg.block(header), cfg.block(cfg[header].merge));
    let (branch, bottom) = (Conditional(s.terminator(block)), Cursor::bottom(block));
    let parents = [branch.yes(s), branch.no(s)].map(|arm| if arm == merge { block } else { arm });
    for arm in parents.into_iter().filter(|&arm| arm != block) {
        let mut cursor = Cursor::over(arm);
        while let Some(inst) = cursor.next(s) {
            // What the debugger is told in one arm is not true of both.
            if s[inst].is_debug() {
                s.remove(inst);
            }
        }
        bottom.splice(s, arm, Cursor::top(s, arm));
    }
    let mut phis = Cursor::over(merge);
    while let Some(phi) = phis.next_phi(s) {
        let [yes, no] = parents.map(|parent| Phi(phi).value_from(s, parent).unwrap_or_default());
        let (lanes, mut condition) = (s.lanes(s.ty(phi)), branch.condition(s));
        if lanes > 1 && s.features.version < SCALAR_CONDITIONS {
            let ty = s.bool_type(lanes);
            condition = bottom.insert(s, ty, Form::Construct(&[condition; 4][..lanes as usize]));
        }
        s.rewrite(phi, Form::Select { condition, yes, no });
    }
    cfg.bypass(s, header);
}

#[inline(always)]
fn is_convertible(s: &Shader, cfg: &Cfg, header: Position) -> bool {
    matches!(cfg[header].kind, Construct::Selection)
        && cfg[header].merge <= header.plus(3)
        && is_small_diamond(s, cfg, header)
}

fn is_small_diamond(s: &Shader, cfg: &Cfg, header: Position) -> bool {
    let merge = cfg[header].merge;
    if cfg.successors(header).len() != 2 || cfg.predecessors(merge).len() != 2 {
        return false;
    }
    let hints = s.selection_control(cfg.block(header));
    let arms = cfg.successors(header).filter(|&arm| arm != merge);
    if merge != header.plus(1 + arms.clone().count() as u32)
        || hints.contains(SelectionControl::DONT_FLATTEN)
    {
        return false;
    }
    let mut cost = 0;
    for arm in arms {
        if cfg.successors(arm).as_slice() != [merge] || cfg.predecessors(arm).as_slice() != [header]
        {
            return false;
        }
        for inst in s.insts(cfg.block(arm)) {
            let Some(more) = speculation_cost(s, inst) else {
                return false;
            };
            cost += more;
        }
    }
    s.phis(cfg.block(merge))
        .all(|phi| s.scalar(s.ty(phi)).is_some() && !s.has(phi, flag::SEALED))
        && cost
            <= if hints.contains(SelectionControl::FLATTEN) {
                MAX_HINTED_COST
            } else {
                MAX_COST
            }
}

/// What it costs to run an instruction that is not needed, or `None` if that is not safe.
fn speculation_cost(s: &Shader, inst: Value) -> Option<u32> {
    match (s[inst].effect, s.op(inst)) {
        (Effect::Debug, _)
        | (_, Op::CompositeExtract | Op::CompositeConstruct | Op::VectorShuffle | Op::Bitcast) => {
            Some(0)
        }
        _ => alias::can_speculate(s, inst).then(|| match s[inst].effect {
            Effect::Cheap => s.lanes(s.ty(inst)).max(2),
            _ => 2 * !s[inst].is_chain() as u32,
        }),
    }
}
