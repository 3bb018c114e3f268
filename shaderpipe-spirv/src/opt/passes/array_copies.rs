//! A variable that is written once, whole, and then indexed is only a copy. If it copies a constant it becomes an
//! initialized table, shared with its equals. If it copies read-only memory, that memory is indexed instead.

use std::collections::BTreeMap;

use spirv::{Op, StorageClass};

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::{Local, alias};
use crate::opt::ir::views::{Access, Chain, Composite, Extract, Store, Unary, Variable};
use crate::opt::ir::{Func, Shader, Value, flag};
use crate::opt::semantics::Effect;

/// How deeply nested an aggregate may be whose copy into another layout is seen through.
const MAX_DEPTH: u32 = 8;

#[derive(Debug, Default)]
pub(super) struct ArrayCopies;

impl FunctionPass for ArrayCopies {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        cx.variables.refresh(&mut cx.s, &cx.cfg, function);
        let (legalizes, s) = (cx.runs(Pass::Legalize), &mut cx.s);
        let (mut tables, mut redirected, mut outcome) =
            (BTreeMap::new(), false, Outcome::Unchanged);
        for local in cx.variables.locals.iter() {
            let variable = Variable(local.variable);
            if s[variable.0].is_removed()
                || local.escapes
                || local.has_mistyped_store
                || local.has_partial_store
            {
                continue;
            }
            if local.stores == 1 && variable.initializer(s).is_none() {
                let value = Store(local.store).object(s);
                if s.has(value, flag::CONSTANT) {
                    variable.set_initializer(s, Some(value));
                } else if let Some(pointer) = copied_memory(s, &local, value, legalizes) {
                    s.replace(variable.0, pointer);
                    s.features.has_wide_loads |= local.has_aggregate_load;
                    (redirected, outcome) = (true, Outcome::Again);
                } else {
                    continue;
                }
                s.remove(local.store);
                outcome = outcome.max(Outcome::Changed);
            } else if local.stores != 0 {
                continue;
            }
            if let Some(table) = variable.initializer(s) {
                let first = *tables
                    .entry((table, s.has(variable.0, flag::RELAXED)))
                    .or_insert(variable.0);
                if first != variable.0 {
                    s.replace(variable.0, first);
                    outcome = Outcome::Again;
                }
            }
        }
        if redirected {
            s.for_each_inst(function, |s, inst| {
                if s[inst].is_chain() {
                    s.retype_chain(Chain(inst));
                }
            });
        }
        outcome
    }
}

/// The read-only pointer that `value` was loaded from, if `local` can be replaced by it.
fn copied_memory(s: &Shader, local: &Local, value: Value, legalizes: bool) -> Option<Value> {
    let load = before_conversion(s, value, 0)?;
    if local.has_early_use || !matches!(s[load].effect, Effect::Load) {
        return None;
    }
    let pointer = Access(load).pointer(s);
    // Push constants and descriptors take only indices that are uniform, which a variable does not ask for.
    let needs_uniform_indices = s.points_into(pointer, StorageClass::PushConstant)
        || (!legalizes && s.has(local.ty, flag::OPAQUE))
        || (s.points_into(pointer, StorageClass::Uniform) && holds_blocks(s, pointer));
    let is_indexable = alias::is_read_only(s, pointer)
        && !needs_uniform_indices
        && !alias::picks_descriptor(s, pointer);
    (is_indexable && (s.ty(load) == local.ty || !local.has_aggregate_load)).then_some(pointer)
}

/// Whether a pointer to a buffer leads to an array of descriptors, rather than into one.
fn holds_blocks(s: &Shader, pointer: Value) -> bool {
    s.is_array(s.pointee(pointer))
        && s.element_type(s.pointee(pointer)) == s.element_type(s.pointee(alias::root(s, pointer)))
}

/// The value that `value` copies into a type with another layout, or else `value`.
fn before_conversion(s: &Shader, value: Value, depth: u32) -> Option<Value> {
    match s.op(value) {
        Op::CopyLogical => Some(Unary(value).operand(s)),
        Op::CompositeConstruct if s.is_aggregate(s.ty(value)) && depth < MAX_DEPTH => {
            let (parts, mut whole) = (Composite(value).parts(s), None);
            for (part, index) in parts.clone().values(s).zip(0..) {
                let part = Extract(before_conversion(s, part, depth + 1)?);
                if !s.is(part.0, Op::CompositeExtract)
                    || part.path(s) != [index]
                    || *whole.get_or_insert(part.composite(s)) != part.composite(s)
                {
                    return None;
                }
            }
            whole.filter(|&whole| {
                s.op(s.ty(whole)) == s.op(s.ty(value))
                    && s.member_count(s.ty(whole)) == Some(parts.len())
            })
        }
        _ => Some(value),
    }
}
