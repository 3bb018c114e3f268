//! Gives a function one return, at its end, so that it can be inlined.
//!
//! Where the code after each early return is simply the other arm of a selection, the selections are made to merge
//! at the end. Otherwise the body becomes a switch with one case, and a return breaks out of it, by way of a flag
//! where loops or other switches are in between.

use std::collections::BTreeMap;

use spirv::Op;

use super::repair::{Repairer, has_narrow_value_across_blocks};
use crate::analysis::NONE;
use crate::module::Id;
use crate::opt::ir::{Cfg, Construct, Shader, flag};

/// The most selections that are nested inside each other to spare the switch.
const MAX_NESTED: usize = 16;

fn is_return(s: &Shader, label: Id) -> bool {
    matches!(s.op(s.terminator(label)), Op::Return | Op::ReturnValue)
}

/// Whether the function has no return but in its last block, outside every construct.
pub(in crate::opt) fn is_merged(s: &Shader, function: u32) -> bool {
    let order = &s.functions[function].order;
    let Some((&last, rest)) = order.split_last() else {
        return true;
    };
    !(rest.iter().any(|&label| is_return(s, label))
        || is_return(s, last) && s.block(last).depth > 0)
}

/// Whether `merge` can do its work. A value that cannot be put in a variable might have to be.
pub(in crate::opt) fn can_merge(s: &mut Shader, function: u32, legalize: bool) -> bool {
    let ty = s.ty(s.functions[function].id);
    s.features.structured
        && (legalize || s.is_plain_data(ty))
        && !has_narrow_value_across_blocks(s, function)
}

/// Merges the returns. It leaves variables for SSA construction to remove.
pub(in crate::opt) fn merge(s: &mut Shader, cfg: &mut Cfg, repairer: &mut Repairer, function: u32) {
    let returns: Vec<u32> = (0..cfg.count())
        .filter(|&block| is_return(s, cfg.label(block)))
        .collect();
    let (ty, entry) = (s.ty(s.functions[function].id), s.functions[function].entry);
    let exit = s.make_block(Op::Return, &[]);
    if !matches!(s.op(ty), Op::TypeVoid) {
        let result = s.make_local(function, ty);
        for &block in &returns {
            let label = cfg.label(block);
            s.make_after(
                s.last_node(label),
                Op::Store,
                0,
                &[result, s.arg(s.terminator(label), 0)],
            );
        }
        let value = s.make_after(exit, Op::Load, ty, &[result]);
        s.rewrite(s.terminator(exit), Op::ReturnValue, &[value]);
    }
    s.functions[function].is_stale = true;
    if let Some(headers) = returning_selections(s, cfg, &returns) {
        return nest(s, cfg, &returns, &headers, exit);
    }
    let start = s.make_block(Op::Unreachable, &[]);
    s.set_breakable(start, entry, exit);
    s.functions[function].entry = start;
    move_definition(s, entry, start);
    if break_out(s, cfg, &returns, exit) {
        cfg.refresh(s, function);
        let cfg = &*cfg;
        repairer.run(s, cfg, function, &|s, value, block| {
            !cfg.dominates(s.nodes[value].block, block)
        });
    }
}

/// A DebugFunctionDefinition belongs in the first block.
fn move_definition(s: &mut Shader, from: Id, to: Id) {
    let mut id = s.next(from);
    while id != 0 {
        if s.debug_op(id) == Some(crate::opt::ir::debug::FUNCTION_DEFINITION) {
            let copy = s.copy_node(id);
            s.link_after(to, copy);
            s.remove(id);
        }
        id = s.next(id);
    }
}

/// The constructs around the returns, in order, if they are all selections whose arms never meet again.
fn returning_selections(s: &Shader, cfg: &Cfg, returns: &[u32]) -> Option<Vec<u32>> {
    let mut headers = Vec::new();
    for &block in returns {
        let mut header = cfg.places[block].parent;
        while header != NONE && !headers.contains(&header) {
            let is_plain = |from: u32| {
                from == header || matches!(s.op(s.terminator(cfg.label(from))), Op::Branch)
            };
            let edges = cfg.predecessors(cfg.places[header].merge);
            if cfg.places[header].kind != Construct::Selection
                || edges.len() > 1
                || !edges.iter().all(|&from| is_plain(from))
                || headers.len() == MAX_NESTED
            {
                return None;
            }
            headers.push(header);
            header = cfg.places[header].parent;
        }
    }
    headers.sort_unstable();
    Some(headers)
}

/// Gives each of `headers` a new merge block, past all the code that it dominates.
fn nest(s: &mut Shader, cfg: &Cfg, returns: &[u32], headers: &[u32], exit: Id) {
    let mut merges: Vec<(u32, Id)> = Vec::new();
    let nearest = |merges: &[(u32, Id)], block: u32| {
        merges
            .iter()
            .rfind(|(header, _)| cfg.dominates(*header, block))
            .map_or(exit, |found| found.1)
    };
    for &header in headers {
        let merge = s.make_block(Op::Branch, &[nearest(&merges, header)]);
        s.block_mut(cfg.label(header)).merge = merge;
        merges.push((header, merge));
    }
    for &block in returns {
        s.set_branch(cfg.label(block), nearest(&merges, block));
    }
}

/// The construct that a block can break out of in one step, and that gets it furthest.
fn breakable(cfg: &Cfg, block: u32) -> u32 {
    match cfg.enclosing(block, |kind| kind == Construct::Loop) {
        NONE => cfg.enclosing(block, |kind| kind == Construct::Switch),
        header => header,
    }
}

/// Turns each return into breaks. Says whether it added edges that go round definitions.
fn break_out(s: &mut Shader, cfg: &Cfg, returns: &[u32], exit: Id) -> bool {
    // For each construct that is left: its new merge block, and the blocks that go there to return.
    let mut left: BTreeMap<u32, (Id, Vec<Id>)> = BTreeMap::new();
    let leave = |s: &mut Shader, left: &mut BTreeMap<u32, (Id, Vec<Id>)>, header: u32, from: Id| {
        if header == NONE {
            return exit;
        }
        let (merge, returning) = left
            .entry(header)
            .or_insert_with(|| (s.make_block(Op::Unreachable, &[]), Vec::new()));
        returning.push(from);
        *merge
    };
    for &block in returns {
        let target = leave(s, &mut left, breakable(cfg, block), cfg.label(block));
        s.set_branch(cfg.label(block), target);
    }
    let is_flagged = !left.is_empty();
    while let Some((header, (merge, returning))) = left.pop_last() {
        let onward = leave(s, &mut left, breakable(cfg, header), merge);
        interpose(s, cfg, header, merge, &returning, onward);
    }
    is_flagged
}

/// Makes `merge` the merge block of `header`. It sends those that come from `returning` on to `onward`, and the
/// rest to the old merge block.
fn interpose(s: &mut Shader, cfg: &Cfg, header: u32, merge: Id, returning: &[Id], onward: Id) {
    let position = cfg.places[header].merge;
    let old = cfg.label(position);
    let breaking: Vec<Id> = cfg
        .predecessors(position)
        .iter()
        .filter(|&&from| from < position)
        .map(|&from| cfg.label(from))
        .collect();
    s.block_mut(cfg.label(header)).merge = merge;
    if breaking.is_empty() {
        return s.set_branch(merge, onward);
    }
    breaking
        .iter()
        .for_each(|&from| s.retarget(from, old, merge));

    let mut phi = s.next_phi(old);
    while phi != 0 {
        let pairs = s
            .args(phi)
            .as_chunks::<2>()
            .0
            .iter()
            .map(|pair| pair.map(|id| s.resolve(id)));
        let (mut inner, mut outer): (Vec<[Id; 2]>, Vec<[Id; 2]>) =
            pairs.partition(|pair| s.block(pair[1]).position < position);
        let undef = s.undef(s.ty(phi));
        inner.extend(returning.iter().map(|&from| [undef, from]));
        let joined = s.make_after(merge, Op::Phi, s.ty(phi), inner.as_flattened());
        s.nodes[joined].flags |= s.nodes[phi].flags & (flag::RELAXED | flag::NON_UNIFORM);
        outer.push([joined, merge]);
        s.set_args(phi, outer.as_flattened());
        phi = s.next_phi(phi);
    }
    let (yes, no) = (s.bool_constant(true), s.bool_constant(false));
    let pairs: Vec<[Id; 2]> = returning
        .iter()
        .map(|&from| [yes, from])
        .chain(breaking.iter().map(|&from| [no, from]))
        .collect();
    let has_returned = s.make_after(merge, Op::Phi, s.ty(yes), pairs.as_flattened());
    s.rewrite(
        s.terminator(merge),
        Op::BranchConditional,
        &[has_returned, onward, old],
    );
}
