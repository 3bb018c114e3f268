//! Gives a function one return, at its end, so that it can be inlined.
//!
//! Where the code after each early return is simply the other arm of a selection, the selections are made to merge
//! at the end. Otherwise the body becomes a switch with one case, and a return breaks out of it, by way of a flag
//! where loops or other switches are in between.

use std::collections::BTreeMap;

use spirv::Op;

use super::repair::has_stranded_value;
use super::{Context, Outcome, Pass, mem2reg};
use crate::opt::analysis::Cfg;
use crate::opt::ir::debug::Debug;
use crate::opt::ir::views::{Phi, Unary};
use crate::opt::ir::{
    Block, Construct, Cursor, Form, Func, Position, Shader, Terminator, Value, flag,
};

/// The most selections that are nested inside each other to spare the switch.
const MAX_NESTED: usize = 16;

fn is_return(s: &Shader, block: Block) -> bool {
    matches!(s.op(s.terminator(block)), Op::Return | Op::ReturnValue)
}

/// Whether the function has no return but in its last block, outside every construct.
pub(in crate::opt) fn is_merged(s: &Shader, function: Func) -> bool {
    let Some((&last, rest)) = s[function].order.as_slice().split_last() else {
        return true;
    };
    !(rest.iter().any(|&block| is_return(s, block))
        || is_return(s, last) && s.block(last).depth > 0)
}

pub(in crate::opt) fn run(cx: &mut Context, function: Func) -> Outcome {
    // A value that cannot be put in a variable might have to be.
    let can_spill = cx.runs(Pass::Legalize) || cx.s.is_plain_data(cx.s.return_type(function));
    if is_merged(&cx.s, function)
        || !cx.s.features.structured
        || !can_spill
        || has_stranded_value(&mut cx.s, &cx.cfg)
    {
        return Outcome::Unchanged;
    }
    merge(cx, function);
    cx.cfg.refresh(&mut cx.s, function);
    cx.variables.forget();
    mem2reg::promote(cx, function);
    Outcome::Changed
}

fn merge(cx: &mut Context, function: Func) {
    let Context { s, cfg, repair, .. } = cx;
    let returns: Vec<Position> = cfg
        .positions()
        .filter(|&position| is_return(s, cfg.block(position)))
        .collect();
    let (ty, entry) = (s.return_type(function), s[function].entry);
    let exit = s.make_block(function, Terminator::Bare(Op::Return));
    if !s.is(ty, Op::TypeVoid) {
        let result = s.make_local(function, ty);
        for block in returns.iter().map(|&position| cfg.block(position)) {
            Cursor::bottom(block).store(s, result, Unary(s.terminator(block)).operand(s));
        }
        let value = Cursor::bottom(exit).insert(s, ty, Form::Load { pointer: result });
        s.set_terminator(exit, Terminator::ReturnValue(value));
    }
    if let Some(headers) = returning_selections(s, cfg, &returns) {
        return nest(s, cfg, &returns, &headers, exit);
    }
    let start = s.make_block(function, Terminator::UNREACHABLE);
    s.set_breakable(start, entry, exit);
    s[function].entry = start;
    // A DebugFunctionDefinition belongs in the first block.
    let definition = s
        .insts(entry)
        .find(|&inst| Debug(inst).is_function_definition(s));
    definition
        .into_iter()
        .for_each(|inst| Cursor::bottom(start).place(s, inst));
    if break_out(s, cfg, &returns, exit) {
        cfg.refresh(s, function);
        let cfg = &*cfg;
        repair.run(s, cfg, function, &|s, value, position| {
            !cfg.dominates(s[value].position, position)
        });
    }
}

/// The constructs around the returns, in order, if they are all selections whose arms never meet again.
fn returning_selections(s: &Shader, cfg: &Cfg, returns: &[Position]) -> Option<Vec<Position>> {
    let mut headers = Vec::new();
    for &position in returns {
        let mut header = cfg[position].parent;
        while header.is_some() && !headers.contains(&header) {
            let is_plain =
                |from: Position| from == header || s.is(s.terminator(cfg.block(from)), Op::Branch);
            let mut edges = cfg.predecessors(cfg[header].merge);
            if cfg[header].kind != Construct::Selection
                || edges.len() > 1
                || !edges.all(is_plain)
                || headers.len() == MAX_NESTED
                || !dominates_all_that_follows(cfg, header)
            {
                return None;
            }
            headers.push(header);
            header = cfg[header].parent;
        }
    }
    headers.sort_unstable();
    Some(headers)
}

/// It does not where the arms of a selection around it meet before their merge block.
fn dominates_all_that_follows(cfg: &Cfg, header: Position) -> bool {
    let is_inside = |position: Position| cfg.dominates(header, position);
    cfg.positions()
        .filter(|&from| is_inside(from))
        .all(|from| cfg.successors(from).all(is_inside))
}

/// Gives each of `headers` a new merge block, past all the code that it dominates.
fn nest(s: &mut Shader, cfg: &Cfg, returns: &[Position], headers: &[Position], exit: Block) {
    let mut merges: Vec<(Position, Block)> = Vec::new();
    let nearest = |merges: &[(Position, Block)], position: Position| {
        merges
            .iter()
            .rfind(|(header, _)| cfg.dominates(*header, position))
            .map_or(exit, |found| found.1)
    };
    for &header in headers {
        let merge = s.make_block(
            s.block(exit).function,
            Terminator::Branch(nearest(&merges, header)),
        );
        s.set_merge(cfg.block(header), merge);
        merges.push((header, merge));
    }
    for &position in returns {
        s.set_branch(cfg.block(position), nearest(&merges, position));
    }
}

/// The construct that a block can break out of in one step, and that gets it furthest.
fn breakable(cfg: &Cfg, position: Position) -> Option<Position> {
    let innermost = |wanted: Construct| cfg.enclosing(position, |kind| kind == wanted).expand();
    innermost(Construct::Loop).or_else(|| innermost(Construct::Switch))
}

/// For each construct that is left: its new merge block, and the blocks that go there to return.
type Left = BTreeMap<Position, (Block, Vec<Block>)>;

/// Turns each return into breaks. Says whether it added edges that go round definitions.
fn break_out(s: &mut Shader, cfg: &Cfg, returns: &[Position], exit: Block) -> bool {
    let (mut left, function) = (Left::new(), s.block(exit).function);
    let leave = |s: &mut Shader, left: &mut Left, position: Position, from: Block| {
        let Some(header) = breakable(cfg, position) else {
            return exit;
        };
        let (merge, returning) = left
            .entry(header)
            .or_insert_with(|| (s.make_block(function, Terminator::UNREACHABLE), Vec::new()));
        returning.push(from);
        *merge
    };
    for &position in returns {
        let target = leave(s, &mut left, position, cfg.block(position));
        s.set_branch(cfg.block(position), target);
    }
    let is_flagged = !left.is_empty();
    while let Some((header, (merge, returning))) = left.pop_last() {
        let onward = leave(s, &mut left, header, merge);
        interpose(s, cfg, header, merge, &returning, onward);
    }
    is_flagged
}

/// Makes `merge` the merge block of `header`. It sends those that come from `returning` on to `onward`, and the
/// rest to the old merge block.
fn interpose(
    s: &mut Shader,
    cfg: &Cfg,
    header: Position,
    merge: Block,
    returning: &[Block],
    onward: Block,
) {
    let position = cfg[header].merge;
    let old = cfg.block(position);
    let breaking: Vec<Block> = cfg
        .predecessors(position)
        .filter(|&from| from < position)
        .map(|from| cfg.block(from))
        .collect();
    s.set_merge(cfg.block(header), merge);
    if breaking.is_empty() {
        return s.set_branch(merge, onward);
    }
    breaking
        .iter()
        .for_each(|&from| s.retarget(from, old, merge));

    let mut phis = Cursor::over(old);
    while let Some(phi) = phis.next_phi(s) {
        let (mut inner, mut outer): (Vec<(Value, Block)>, Vec<_>) = Phi(phi)
            .pairs(s)
            .partition(|pair| s.position(pair.1) < position);
        let undef = s.undef(s.ty(phi));
        inner.extend(returning.iter().map(|&from| (undef, from)));
        let joined = Cursor::top(s, merge).insert(s, s.ty(phi), Form::Phi(&inner));
        s.inherit(joined, phi, flag::RELAXED | flag::NON_UNIFORM);
        outer.push((joined, merge));
        s.rewrite(phi, Form::Phi(&outer));
    }
    let (yes, no) = (s.bool_constant(true), s.bool_constant(false));
    let pairs: Vec<_> = returning
        .iter()
        .map(|&from| (yes, from))
        .chain(breaking.iter().map(|&from| (no, from)))
        .collect();
    let condition = Cursor::top(s, merge).insert(s, s.ty(yes), Form::Phi(&pairs));
    s.set_terminator(
        merge,
        Terminator::Conditional {
            condition,
            yes: onward,
            no: old,
        },
    );
}
