//! Moves each discard that a continue construct can reach into a function of its own, so that the function around
//! it can be inlined there.

use spirv::Op;

use crate::module::Id;
use crate::opt::ir::{Cfg, Function, Shader};

fn is_kill(op: Op) -> bool {
    matches!(op, Op::Kill | Op::TerminateInvocation)
}

/// Whether a function does nothing but discard.
pub(in crate::opt) fn is_wrapper(s: &Shader, function: u32) -> bool {
    matches!(s.functions[function].order[..], [only] if is_kill(s.op(s.terminator(only))) && s.block_size(only) == 2)
}

pub(in crate::opt) fn wrap(s: &mut Shader, cfg: &mut Cfg) {
    let has_kill = |found: &Function| {
        found
            .order
            .iter()
            .any(|&label| is_kill(s.op(s.terminator(label))))
    };
    if !s
        .functions
        .iter()
        .any(|found| !found.is_entry_point && has_kill(found))
    {
        return;
    }
    let (mut pending, mut seen) = (Vec::new(), vec![false; s.functions.len()]);
    for function in 0..s.functions.count() {
        if s.functions[function].entry != 0 && s.features.structured {
            cfg.refresh(s, function);
            for &label in s.functions[function]
                .order
                .iter()
                .filter(|&&label| s.block(label).in_continue)
            {
                pending.extend(
                    s.block_nodes(label)
                        .filter(|&id| s.op(id) == Op::FunctionCall)
                        .map(|call| s.callee(call)),
                );
            }
        }
    }
    let mut wrappers: Vec<(Op, u32)> = Vec::new();
    while let Some(function) = pending.pop() {
        if std::mem::replace(&mut seen[function as usize], true) {
            continue;
        }
        pending.extend(&s.functions[function].callees);
        let is_wrapper = is_wrapper(s, function);
        for label in s.functions[function].order.clone() {
            let op = s.op(s.terminator(label));
            if is_kill(op) && !is_wrapper {
                if !wrappers.iter().any(|wrapper| wrapper.0 == op) {
                    wrappers.push((op, make_wrapper(s, op)));
                }
                wrappers
                    .iter()
                    .filter(|wrapper| wrapper.0 == op)
                    .for_each(|wrapper| call_instead(s, function, label, wrapper.1));
            }
        }
    }
}

fn make_wrapper(s: &mut Shader, op: Op) -> u32 {
    let void = s.intern(Op::TypeVoid, 0, &[]);
    let ty = s.intern(Op::TypeFunction, 0, &[void]);
    let (signature, entry) = (s.make(Op::Function, void, &[0, ty]), s.make_block(op, &[]));
    let id = s.make(Op::Function, void, &[]);
    s.nodes[id].start = s.functions.add(Function {
        id,
        signature,
        entry,
        order: vec![entry],
        size: 2,
        ..Function::default()
    });
    s.nodes[id].start
}

fn call_instead(s: &mut Shader, function: u32, label: Id, wrapper: u32) {
    let (callee, ty, terminator) = (
        s.functions[wrapper].id,
        s.ty(s.functions[function].id),
        s.terminator(label),
    );
    let call = s.make_after(
        s.last_node(label),
        Op::FunctionCall,
        s.ty(callee),
        &[callee],
    );
    s.nodes[call].location = s.nodes[terminator].location;
    s.functions[function].callees.push(wrapper);
    match s.op(ty) {
        Op::TypeVoid => s.rewrite(terminator, Op::Return, &[]),
        _ => {
            let undef = s.undef(ty);
            s.rewrite(terminator, Op::ReturnValue, &[undef]);
        }
    }
}
