//! Mends what an HLSL front end could not know until its functions were inlined and its variables were values.

use spirv::{GlslStd450Op as Glsl, Op};

use crate::module::Id;
use crate::opt::ir::Shader;

pub(in crate::opt) fn mend(s: &mut Shader, function: u32) {
    s.each_node(function, |s, id| match s.op(id) {
        // A pointer parameter claims to be in Function storage, whatever is passed to it.
        Op::AccessChain | Op::InBoundsAccessChain => s.retype_chain(id),
        Op::CopyObject if s.is_logical_pointer(s.ty(id)) => s.nodes[id].ty = s.ty(s.value(id, 0)),
        Op::ExtInst => {
            if let Some(
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset,
            ) = s.glsl_op(id)
                && let Some(pointer) = origin(s, s.value(id, 2))
            {
                s.set_arg(id, 2, pointer);
            }
        }
        _ => {}
    });
}

/// HLSL interpolates a value, and SPIR-V the input that it came from. Gives a pointer to that input.
fn origin(s: &mut Shader, value: Id) -> Option<Id> {
    match s.op(value) {
        Op::Load => Some(s.value(value, 0)).filter(|&pointer| s.is_read_only(s.root(pointer))),
        Op::CompositeExtract if matches!(s.op(s.value(value, 0)), Op::Load) => {
            let mut args = vec![origin(s, s.value(value, 0))?];
            for at in 1..s.arg_count(value) {
                args.push(s.index_constant(s.arg(value, at)));
            }
            let ty = s.pointer_type(s.class_of(args[0]), s.ty(value));
            Some(s.make_after(value, Op::AccessChain, ty, &args))
        }
        _ => None,
    }
}
