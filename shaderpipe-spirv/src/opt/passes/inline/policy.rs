//! Which functions are inlined.

use spirv::FunctionControl;

use crate::opt::analysis::Calls;
use crate::opt::ir::{Block, Func, Shader, flag};
use crate::opt::passes::{Context, Pass, legalize};

/// What is known of whether a function is to be inlined, before it is optimized.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::opt) enum Decision {
    Never,
    /// If `shrinks_inlined` holds once it is optimized.
    IfSmall,
    Always,
    /// It has one caller, and is gone once it is inlined there.
    Move,
}

/// The pass that does the inlining, if any does.
pub(in crate::opt) fn pass(cx: &Context) -> Option<Pass> {
    [Pass::Inline, Pass::InlineShrinking, Pass::InlineOpaque]
        .into_iter()
        .find(|&pass| cx.runs(pass))
}

pub(in crate::opt) fn decide(cx: &Context, function: Func, calls: Calls) -> Decision {
    let (s, legalizes) = (&cx.s, cx.runs(Pass::Legalize));
    if calls.count == 0 || calls.is_recursive || s.has(s[function].definition, flag::NO_INLINE) {
        return Decision::Never;
    }
    let is_needed = (legalizes || cx.runs(Pass::InlineOpaque)) && has_opaque_signature(s, function);
    if s.function_control(function)
        .contains(FunctionControl::DONT_INLINE)
        && !(legalizes && (is_needed || legalize::calls::needs_its_caller(s, function)))
    {
        return Decision::Never;
    }
    let is_alone = calls.count == 1 && !s[function].is_root && cx.runs(Pass::DeadFunctions);
    match (
        is_needed || cx.runs(Pass::Inline),
        cx.runs(Pass::InlineShrinking),
    ) {
        (false, false) => Decision::Never,
        _ if is_alone => Decision::Move,
        (true, _) => Decision::Always,
        (false, true) => Decision::IfSmall,
    }
}

/// Whether a function is copied so seldom that simplifying it first would only be done over again in its callers.
pub(in crate::opt) fn may_defer(cx: &Context, function: Func, calls: Calls) -> bool {
    calls.count == 2
        && !cx.s[function].is_root
        && cx.runs(Pass::Simplify)
        && cx.runs(Pass::DeadFunctions)
        && !cx.runs(Pass::Legalize)
}

fn has_opaque_signature(s: &Shader, function: Func) -> bool {
    s[function]
        .parameters
        .iter()
        .chain([s[function].definition])
        .any(|value| s.has(s.ty(value), flag::OPAQUE))
}

/// Whether a copy at each call takes fewer words than the calls and the function.
pub(in crate::opt) fn shrinks_inlined(s: &Shader, function: Func, calls: Calls) -> bool {
    const FRAME_WORDS: u64 = 10;
    let found = &s[function];
    let block_words = |block: Block| {
        5 + s
            .insts(block)
            .filter(|&inst| !s[inst].is_debug())
            .map(|inst| s.word_count(inst) as u64)
            .sum::<u64>()
    };
    let body = found.order.iter().map(block_words).sum::<u64>() + 4 * found.locals.len() as u64 - 5;
    let (parameters, calls) = (found.parameters.len() as u64, calls.count as u64);
    let saved = if found.is_root {
        0
    } else {
        body + FRAME_WORDS + 3 * parameters
    };
    calls * body <= saved + calls * (4 + parameters)
}
