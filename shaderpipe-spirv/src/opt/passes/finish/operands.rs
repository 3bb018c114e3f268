//! Hides a constant operand behind a copy, where validators refuse its value. Inlining and unrolling leave such constants
//! in code that never runs: too many mesh outputs, or a ray flag that the module has no capability for.

use spirv::{Capability, ExecutionMode, Op, RayFlags};

use crate::opt::ir::{Cursor, Form, Shader, Value};

pub(in crate::opt) fn hide(s: &mut Shader) {
    let most_outputs = [
        ExecutionMode::OutputVertices,
        ExecutionMode::OutputPrimitivesEXT,
    ]
    .map(|mode| s.largest_mode(mode).map_or(u64::MAX, u64::from));
    let refused_flags = match s.declares(Capability::RayTracingOpacityMicromapEXT) {
        true => 0,
        false => RayFlags::FORCE_OPACITY_MICROMAP2_STATE_EXT.bits() as u64,
    };
    for function in s.functions() {
        s.for_each_inst(function, |s, inst| match s.op(inst) {
            Op::SetMeshOutputsEXT => {
                for (at, most) in (0..).zip(most_outputs) {
                    hide_if(s, inst, at, |count| count > most);
                }
            }
            Op::TraceRayKHR => hide_if(s, inst, 1, |flags| flags & refused_flags != 0),
            Op::RayQueryInitializeKHR => hide_if(s, inst, 2, |flags| flags & refused_flags != 0),
            _ => {}
        });
    }
}

fn hide_if(s: &mut Shader, inst: Value, at: u32, is_refused: impl Fn(u64) -> bool) {
    let operand = s.uses(inst).at(at);
    let value = s.get(operand);
    if s.constant_bits(value, 0).is_some_and(is_refused) {
        let copy = Cursor::before(inst).insert(s, s.ty(value), Form::Unary(Op::CopyObject, value));
        s.set(operand, copy);
    }
}
