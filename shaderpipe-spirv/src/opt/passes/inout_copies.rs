//! Passes an `inout` aggregate itself, where a front end copies it to a temporary before a call and back after it.
//!
//! An array with dynamic indices stays in memory, so no later pass could remove these copies.

use spirv::Op;

use super::Context;
use crate::error::Result;
use crate::opt::analysis::alias;
use crate::opt::ir::views::{Access, Call, Store};
use crate::opt::ir::{Func, Marks, Shader, Use, Value, flag};
use crate::opt::semantics::Effect;

/// How many instructions before and after a call its copies are looked for.
const MAX_DISTANCE: usize = 128;

pub(super) fn run(cx: &mut Context) -> Result<()> {
    let (s, mut uses) = (&mut cx.s, Marks::default());
    // A kernel can reach a variable through pointers of other storage classes.
    if s.features.structured && s.features.has_aggregate_loads {
        s.functions()
            .for_each(|function| visit(s, function, &mut uses));
    }
    Ok(())
}

fn visit(s: &mut Shader, function: Func, uses: &mut Marks<Value>) {
    let holds_aggregate =
        |local: Value| s.is(local, Op::Variable) && s.is_aggregate(s.pointee(local));
    if s[function].callees.is_empty() || !s[function].locals.iter().any(holds_aggregate) {
        return;
    }
    let is_aggregate =
        |argument: Value| s.is_local_pointer(argument) && s.is_aggregate(s.pointee(argument));
    let takes_aggregate = |callee: Func| s[callee].parameters.iter().any(is_aggregate);
    if !s[function].callees.iter().any(takes_aggregate) {
        return;
    }
    uses.clear();
    s.for_each_inst(function, |s, inst| {
        for operand in s.operands(inst) {
            if s.is(operand, Op::Variable) && !s[inst].is_debug() {
                uses.set(operand, uses.get_or(operand, 0) + 1);
            }
        }
    });
    for at in s[function].order.keys() {
        let insts: Vec<Value> = s.insts(s[function].order[at]).collect();
        for (at, &call) in insts.iter().enumerate() {
            if s.is(call, Op::FunctionCall) {
                // Its three uses must be the copy in, the call and the copy out.
                for argument in Call(call).arguments(s) {
                    if uses.get(s.get(argument)) == Some(3) {
                        pass_directly(s, &insts, at, argument);
                    }
                }
            }
        }
    }
}

fn pass_directly(s: &mut Shader, insts: &[Value], at: usize, argument: Use) -> Option<()> {
    let (call, temporary) = (insts[at], s.get(argument));
    if !s.is_local_pointer(temporary) || !s.is_aggregate(s.pointee(temporary)) {
        return None;
    }
    let (before, after) = (
        at.saturating_sub(MAX_DISTANCE)..at,
        at + 1..insts.len().min(at + MAX_DISTANCE),
    );
    let is_access = |at: usize, effect: Effect, pointer: Value| {
        s[insts[at]].effect == effect && Access(insts[at]).pointer(s) == pointer
    };
    let copy_in = insts[before
        .clone()
        .rfind(|&at| is_access(at, Effect::Store, temporary))?];
    let first = before.clone().rfind(|&at| {
        insts[at] == Store(copy_in).object(s) && s[insts[at]].effect == Effect::Load
    })?;
    let source = Access(insts[first]).pointer(s);
    let read_back = insts[after
        .clone()
        .find(|&at| is_access(at, Effect::Load, temporary))?];
    let last = after.clone().find(|&at| {
        is_access(at, Effect::Store, source) && Store(insts[at]).object(s) == read_back
    })?;

    let is_apart =
        |value: Value| !s.is_logical_pointer(s.ty(value)) || !alias::may_alias(s, value, source);
    let leaves_source_alone = |&inst: &Value| match s[inst].effect {
        Effect::Load | Effect::Store => is_apart(Access(inst).pointer(s)),
        _ if inst == call => Call(call).arguments(s).values(s).all(is_apart),
        effect => !matches!(effect, Effect::Opaque | Effect::Reports),
    };
    if s.ty(source) == s.ty(temporary)
        && matches!(s.op(source), Op::Variable | Op::FunctionParameter)
        && !s.has(source, flag::DECORATIONS | flag::VOLATILE)
        && !s.has(temporary, flag::DECORATIONS)
        && insts[first + 1..last].iter().all(leaves_source_alone)
    {
        s.remove(copy_in);
        s.remove(insts[last]);
        s.set(argument, source);
        Access(read_back).set_pointer(s, source);
    }
    Some(())
}
