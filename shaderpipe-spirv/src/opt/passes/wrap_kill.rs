//! Moves each discard that a continue construct can reach into a function of its own, so that the function around
//! it can be inlined there.

use std::collections::{BTreeMap, BTreeSet};

use spirv::Op;

use super::Context;
use crate::error::Result;
use crate::opt::ir::views::Call;
use crate::opt::ir::{Block, Cursor, Form, Func, Shader, Terminator};

fn ends_in_kill(s: &Shader, block: Block) -> bool {
    matches!(
        s.op(s.terminator(block)),
        Op::Kill | Op::TerminateInvocation
    )
}

/// Whether a function does nothing but discard.
pub(super) fn is_wrapper(s: &Shader, function: Func) -> bool {
    matches!(*s[function].order.as_slice(), [only] if ends_in_kill(s, only) && s.block_size(only) == 2)
}

pub(super) fn run(cx: &mut Context) -> Result<()> {
    let Context { s, cfg, .. } = cx;
    let has_kill = |function: Func| {
        !s[function].is_entry_point && s[function].order.iter().any(|block| ends_in_kill(s, block))
    };
    if !s.features.structured || !s.functions().any(has_kill) {
        return Ok(());
    }
    let mut pending = Vec::new();
    for function in s.functions() {
        if s[function].entry.is_some() {
            cfg.refresh(s, function);
            let insts = s[function]
                .order
                .iter()
                .filter(|&block| s.block(block).in_continue)
                .flat_map(|block| s.insts(block));
            pending.extend(
                insts
                    .filter(|&inst| s.is(inst, Op::FunctionCall))
                    .map(|call| Call(call).callee(s)),
            );
        }
    }
    let (mut seen, mut wrappers) = (BTreeSet::new(), BTreeMap::new());
    while let Some(function) = pending.pop() {
        if !seen.insert(function) || is_wrapper(s, function) {
            continue;
        }
        pending.extend(s[function].callees.iter());
        for block in s[function].order.clone().iter() {
            if ends_in_kill(s, block) {
                let op = s.op(s.terminator(block));
                let wrapper = *wrappers.entry(op).or_insert_with(|| make_wrapper(s, op));
                call_instead(s, function, block, wrapper);
            }
        }
    }
    Ok(())
}

fn make_wrapper(s: &mut Shader, op: Op) -> Func {
    let wrapper = s.make_function();
    let entry = s.make_block(wrapper, Terminator::Bare(op));
    (s[wrapper].entry, s[wrapper].size) = (entry, 2);
    s[wrapper].order.push(entry);
    wrapper
}

fn call_instead(s: &mut Shader, function: Func, block: Block, wrapper: Func) {
    let call = Cursor::bottom(block).insert(
        s,
        s.return_type(wrapper),
        Form::Call {
            callee: wrapper,
            arguments: &[],
        },
    );
    s[call].location = s[s.terminator(block)].location;
    s[function].callees.push(wrapper);
    let ty = s.return_type(function);
    let ending = if s.is(ty, Op::TypeVoid) {
        Terminator::Bare(Op::Return)
    } else {
        Terminator::ReturnValue(s.undef(ty))
    };
    s.set_terminator(block, ending);
}
