//! An image or a sampler may be used only in the block that loads or combines it. Passes share and move handles like
//! any other value, which lets them see that two samples are the same. This loads each again where it is used.

use spirv::Op;

use crate::opt::ir::views::Unary;
use crate::opt::ir::{Cursor, Func, Position, Shader, Value};
use crate::opt::passes::Context;
use crate::opt::passes::repair::reads_descriptor;
use crate::opt::semantics::Effect;

pub(super) fn localize(cx: &mut Context, function: Func) {
    let Context { s, cfg, repair, .. } = cx;
    let mut has_stray = false;
    for position in cfg.positions() {
        let mut cursor = Cursor::over(cfg.block(position));
        while let Some(inst) = cursor.next(s) {
            s[inst].position = position;
            if s[inst].may_take_pointers() && !matches!(s[inst].effect, Effect::Load | Effect::Phi)
            {
                for operand in s.operands(inst) {
                    has_stray |= is_stray(s, operand, position);
                }
            }
        }
    }
    if has_stray {
        repair.run(s, cfg, function, &is_stray);
    }
}

#[inline(always)]
fn is_stray(s: &Shader, value: Value, position: Position) -> bool {
    s.is_image_or_sampler(s.ty(value)) && s[value].position != position && can_repeat(s, value)
}

fn can_repeat(s: &Shader, mut handle: Value) -> bool {
    while matches!(s.op(handle), Op::CopyObject | Op::Image) {
        handle = Unary(handle).operand(s);
    }
    s.is(handle, Op::SampledImage) || reads_descriptor(s, handle)
}
