//! Loads only the members that are used, where a whole struct or array was loaded for a few of them.

use std::collections::BTreeMap;

use spirv::{Op, StorageClass};

use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Shader, flag};

/// A load is split if fewer than this many tenths of its members are used.
const USED_TENTHS: u32 = 9;

/// Says whether it split any load.
pub(in crate::opt) fn reduce(s: &mut Shader, function: u32) -> bool {
    // Each load's extractions, for as long as it has no other use.
    let mut loads: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
    s.each_node(function, |s, id| {
        if is_wide_load(s, id) {
            loads.insert(id, Vec::new());
        }
    });
    if loads.is_empty() {
        return false;
    }
    s.each_node(function, |s, id| {
        let node = &s.nodes[id];
        for operand in (0..node.len as u32)
            .filter(|&at| node.ids.has(at as usize))
            .map(|at| s.value(id, at))
        {
            match node.op {
                _ if !matches!(s.op(operand), Op::Load) || matches!(node.effect, Effect::Debug) => {
                }
                Op::CompositeExtract if node.len > 1 => loads
                    .get_mut(&operand)
                    .into_iter()
                    .for_each(|uses| uses.push(id)),
                _ => _ = loads.remove(&operand),
            }
        }
    });
    let mut changed = false;
    for (load, mut uses) in loads {
        uses.sort_by_key(|&extract| s.arg(extract, 1));
        let used = uses.chunk_by(|&a, &b| s.arg(a, 1) == s.arg(b, 1)).count() as u64;
        if used > 0
            && s.member_count(s.ty(load))
                .is_none_or(|count| used * 10 < count as u64 * USED_TENTHS as u64)
        {
            split(s, load, &uses);
            changed = true;
        }
    }
    changed
}

fn is_wide_load(s: &Shader, id: Id) -> bool {
    matches!(s.nodes[id].effect, Effect::Load)
        && s.is_aggregate(s.ty(id))
        && s.arg_count(id) == 1
        && !s.has(id, flag::DECORATED | flag::NON_UNIFORM)
        && matches!(s.op(s.ty(s.value(id, 0))), Op::TypePointer)
        && s.class_of(s.value(id, 0)) != StorageClass::Function as u32
}

/// The new loads go where the old one is, since memory may change before an extraction.
fn split(s: &mut Shader, load: Id, uses: &[Id]) {
    let (pointer, mut before, mut last_index) = (s.value(load, 0), load, None);
    for &extract in uses {
        let index = s.arg(extract, 1);
        if last_index.replace(index) != Some(index) {
            let ty = s.member_type(s.ty(load), index);
            let (pointer_type, number) = (
                s.pointer_type(s.class_of(pointer), ty),
                s.index_constant(index),
            );
            let chain = s.make_after(before, Op::AccessChain, pointer_type, &[pointer, number]);
            s.nodes[chain].flags |= s.nodes[pointer].flags & flag::NON_UNIFORM;
            before = s.make_after(chain, Op::Load, ty, &[chain]);
        }
        match &s.args(extract)[2..] {
            [] => _ = s.forward(extract, before),
            rest => s.set_args(extract, &[&[before], rest].concat()),
        }
    }
}
