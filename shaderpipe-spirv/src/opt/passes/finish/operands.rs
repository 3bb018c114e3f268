//! Hides a constant operand behind a copy, where validators refuse its value. Inlining and unrolling leave such constants
//! in code that never runs: too many mesh outputs, a ray flag that the module has no capability for, a copy of no
//! bytes, a step over a block, a negative index, or an access through an undefined pointer.

use spirv::{Capability, Decoration, ExecutionMode, Op, RayFlags};

use crate::opt::ir::views::UntypedChain;
use crate::opt::ir::{Cursor, Form, Shader, Type, Use, Value};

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
            // A size that is no multiple of four is refused without the capabilities for narrow types.
            Op::CopyMemorySized => {
                let is_negative = s.is_negative(s.get(s.uses(inst).at(2)));
                hide_if(s, inst, 2, |size| is_negative || size == 0 || size % 4 != 0)
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let base = s.get(s.uses(inst).at(0));
                hide_step(s, inst, 1, s.pointee(base));
                hide_negative_indices(s, inst, 2);
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                hide_step(s, inst, 2, UntypedChain(inst).base_type(s));
                hide_negative_indices(s, inst, 3);
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                hide_negative_indices(s, inst, 2)
            }
            Op::Phi | Op::Select | Op::CopyObject | Op::FunctionCall => {}
            _ if s[inst].is_debug() || s[inst].is_chain() => {}
            _ => hide_undefined_pointers(s, inst),
        });
    }
}

fn hide_step(s: &mut Shader, chain: Value, at: u32, over: Type) {
    let marks = [Decoration::Block, Decoration::BufferBlock];
    let is_block = marks.iter().any(|&mark| s.decoration(over, mark).is_some());
    hide_if(s, chain, at, |steps| is_block && steps != 0);
}

fn hide_negative_indices(s: &mut Shader, chain: Value, first: u32) {
    for at in first..s.uses(chain).len() {
        let index = s.uses(chain).at(at);
        if s.is_logical_pointer(s.ty(chain)) && s.is_negative(s.get(index)) {
            copy_operand(s, chain, index);
        }
    }
}

fn hide_undefined_pointers(s: &mut Shader, inst: Value) {
    for operand in s.uses(inst) {
        let value = s.get(operand);
        if s.is(value, Op::Undef) && s.is_logical_pointer(s.ty(value)) {
            copy_operand(s, inst, operand);
        }
    }
}

fn hide_if(s: &mut Shader, inst: Value, at: u32, is_refused: impl Fn(u64) -> bool) {
    let operand = s.uses(inst).at(at);
    if s.constant_bits(s.get(operand), 0).is_some_and(is_refused) {
        copy_operand(s, inst, operand);
    }
}

fn copy_operand(s: &mut Shader, inst: Value, operand: Use) {
    let value = s.get(operand);
    let copy = Cursor::before(inst).insert(s, s.ty(value), Form::Unary(Op::CopyObject, value));
    s.set(operand, copy);
}
