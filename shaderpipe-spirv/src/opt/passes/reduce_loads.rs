//! Loads only the members that are used, where a whole struct or array was loaded for a few of them.

use std::collections::BTreeMap;

use spirv::{Op, StorageClass};

use super::{Context, FunctionPass, Outcome};
use crate::opt::ir::views::{Access, Extract};
use crate::opt::ir::{Cursor, Form, Func, Shader, Value, flag};
use crate::opt::semantics::{Effect, Rewrites};

/// A load is split if fewer than this many tenths of its members are used.
const USED_TENTHS: u64 = 9;

#[derive(Debug, Default)]
pub(super) struct ReduceLoads;

impl FunctionPass for ReduceLoads {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let may_have_work = cx.s.features.has_wide_loads || cx.repairs_pointers();
        let s = &mut cx.s;
        if !may_have_work || !s.allows(Rewrites::CONTEXT) {
            return Outcome::Unchanged;
        }
        // Each load's users, for as long as they are all extractions or debug instructions.
        let mut loads: BTreeMap<Value, Vec<Value>> = BTreeMap::new();
        for block in s[function].order.iter() {
            for inst in s.insts(block) {
                if is_wide_load(s, inst) {
                    loads.insert(inst, Vec::new());
                }
            }
        }
        if loads.is_empty() {
            return Outcome::Unchanged;
        }
        s.for_each_inst(function, |s, inst| {
            s.for_each_operand(inst, |load| {
                if !s.is(load, Op::Load) || !s.is_aggregate(s.ty(load)) {
                    return;
                }
                match loads.get_mut(&load) {
                    Some(users)
                        if s[inst].is_debug()
                            || (s.is(inst, Op::CompositeExtract) && Extract(inst).depth(s) > 0) =>
                    {
                        users.push(inst)
                    }
                    _ => _ = loads.remove(&load),
                }
            });
        });
        let mut changed = false;
        for (load, users) in loads {
            let (debug, mut extracts): (Vec<_>, Vec<_>) =
                users.into_iter().partition(|&user| s[user].is_debug());
            extracts.sort_by_key(|&extract| Extract(extract).index(s));
            let members: Vec<_> = extracts
                .chunk_by(|&a, &b| Extract(a).index(s) == Extract(b).index(s))
                .collect();
            let is_sparse = |count: u32| members.len() as u64 * 10 < count as u64 * USED_TENTHS;
            if !members.is_empty() && s.member_count(s.ty(load)).is_none_or(is_sparse) {
                members
                    .into_iter()
                    .for_each(|extracts| load_member(s, load, extracts));
                debug
                    .into_iter()
                    .chain([load])
                    .for_each(|inst| s.remove(inst));
                changed = true;
            }
        }
        Outcome::again_if(changed)
    }
}

#[inline(always)]
fn is_wide_load(s: &Shader, inst: Value) -> bool {
    matches!(s[inst].effect, Effect::Load)
        && s.is_aggregate(s.ty(inst))
        && !Access(inst).has_memory_operands(s)
        && !s.has(inst, flag::SEALED | flag::NON_UNIFORM)
        && s.is_typed_pointer(Access(inst).pointer(s))
        && !s.points_into(Access(inst).pointer(s), StorageClass::Function)
}

/// The new load goes where the old one is, since memory may change before an extraction.
fn load_member(s: &mut Shader, load: Value, extracts: &[Value]) {
    let (base, index, at) = (
        Access(load).pointer(s),
        Extract(extracts[0]).index(s),
        Cursor::before(load),
    );
    let ty = s.member_type(s.ty(load), index);
    let (pointer_type, number) = (
        s.pointer_type(s.class_of(base), ty),
        s.index_constant(index),
    );
    let pointer = at.insert(
        s,
        pointer_type,
        Form::Chain {
            base,
            indices: &[number],
        },
    );
    s.inherit(pointer, base, flag::NON_UNIFORM);
    let member = at.insert(s, ty, Form::Load { pointer });
    (s[pointer].location, s[member].location) = (s[load].location, s[load].location);
    for &extract in extracts {
        match &Extract(extract).path(s)[1..].to_vec()[..] {
            [] => _ = s.forward(extract, member),
            path => s.rewrite(
                extract,
                Form::Extract {
                    composite: member,
                    path,
                },
            ),
        }
    }
}
