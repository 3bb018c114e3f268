//! A variable that is written once, whole, and then indexed is only a copy. If it copies a constant it becomes an
//! initialized table, shared with its equals. If it copies read-only memory, that memory is indexed instead.

use std::collections::BTreeMap;

use spirv::{Op, StorageClass};

use super::survey::{Local, Survey};
use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Cfg, Shader, flag};

/// Says whether any variable now reads other memory.
pub(super) fn propagate(s: &mut Shader, cfg: &Cfg, survey: &Survey, legalize: bool) -> bool {
    let (mut tables, mut redirected, mut shared) = (BTreeMap::new(), false, false);
    for local in survey.locals.iter() {
        if s.nodes[local.id].is_removed() || local.escapes || local.has_partial_store {
            continue;
        }
        if local.stores == 1 && s.arg_count(local.id) == 1 {
            let value = s.value(local.store, 1);
            if s.has(value, flag::CONSTANT) {
                s.push_args(local.id, &[value]);
            } else if let Some(pointer) = copied_memory(s, local, value, legalize) {
                s.replace(local.id, pointer);
                redirected = true;
            } else {
                continue;
            }
            s.remove(local.store);
        } else if local.stores != 0 {
            continue;
        }
        if s.arg_count(local.id) == 2 {
            let first = *tables
                .entry((s.value(local.id, 1), s.has(local.id, flag::RELAXED)))
                .or_insert(local.id);
            if first != local.id {
                s.replace(local.id, first);
                shared = true;
            }
        }
    }
    if redirected {
        retype_chains(s, cfg);
    }
    redirected || shared
}

/// The read-only pointer that `value` was loaded from, if `local` can be replaced by it.
fn copied_memory(s: &Shader, local: &Local, value: Id, legalize: bool) -> Option<Id> {
    let load = before_conversion(s, value, 0)?;
    if local.has_early_use || !matches!(s.nodes[load].effect, Effect::Load) {
        return None;
    }
    let pointer = s.value(load, 0);
    let is_indexable = s.is_read_only(s.root(pointer))
        // Push constants and descriptors take only indices that are uniform, which a variable does not ask for.
        && s.class_of(pointer) != StorageClass::PushConstant as u32
        && (legalize || !s.has(local.ty, flag::OPAQUE))
        && (s.root(pointer) != pointer || !matches!(s.op(s.ty(load)), Op::TypeArray) || s.class_of(pointer) != StorageClass::Uniform as u32);
    (is_indexable && (s.ty(load) == local.ty || !local.has_aggregate_load)).then_some(pointer)
}

/// The value that `value` copies into a type with another layout, or else `value`.
fn before_conversion(s: &Shader, value: Id, depth: u32) -> Option<Id> {
    match s.op(value) {
        Op::CopyLogical => Some(s.value(value, 0)),
        Op::CompositeConstruct if s.is_aggregate(s.ty(value)) && depth < 8 => {
            let mut whole = None;
            for index in 0..s.arg_count(value) {
                let part = before_conversion(s, s.value(value, index), depth + 1)?;
                let (Op::CompositeExtract, &[from, at]) = (s.op(part), s.args(part)) else {
                    return None;
                };
                if at != index || *whole.get_or_insert(s.resolve(from)) != s.resolve(from) {
                    return None;
                }
            }
            whole.filter(|&whole| {
                s.op(s.ty(whole)) == s.op(s.ty(value))
                    && s.member_count(s.ty(whole)) == Some(s.arg_count(value))
            })
        }
        _ => Some(value),
    }
}

fn retype_chains(s: &mut Shader, cfg: &Cfg) {
    for block in 0..cfg.count() {
        let mut id = s.next(cfg.label(block));
        while id != 0 {
            if s.nodes[id].is_chain() {
                s.retype_chain(id);
            }
            id = s.next(id);
        }
    }
}
