//! Gives pointers and handles the types of what they turned out to come from.
//!
//! In raw HLSL a pointer parameter claims to be in Function storage, and an image in a variable claims the format
//! that its type implies, whatever is passed or stored.

use spirv::Op;

use crate::opt::ir::views::{Access, Chain, Imaging, Unary};
use crate::opt::ir::{Func, Shader, Type, Value, flag};
use crate::opt::passes::{Context, FunctionPass, Outcome};

#[derive(Debug, Default)]
pub(in crate::opt::passes) struct FixStorageClasses;

impl FunctionPass for FixStorageClasses {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let mut outcome = Outcome::Unchanged;
        cx.s.for_each_inst(function, |s, inst| {
            if let Some(ty) = implied_type(s, inst).filter(|&ty| ty != s.ty(inst)) {
                s[inst].ty = ty;
                outcome = Outcome::Changed;
            }
        });
        outcome
    }
}

fn implied_type(s: &mut Shader, inst: Value) -> Option<Type> {
    let is_handle = s.has(s.ty(inst), flag::OPAQUE);
    match s.op(inst) {
        Op::AccessChain | Op::InBoundsAccessChain => {
            let base = Some(Chain(inst).base(s)).filter(|&base| s.is_typed_pointer(base))?;
            let (class, pointee) = (s.class_of(base), s.chain_pointee(Chain(inst)));
            (class != s.class_of(inst) || (is_handle && pointee != s.pointee(inst)))
                .then(|| s.pointer_type(class, pointee))
        }
        _ if !is_handle && !s.is_logical_pointer(s.ty(inst)) => None,
        Op::CopyObject => Some(s.ty(Unary(inst).operand(s))),
        Op::Load => Some(Access(inst).pointer(s))
            .filter(|&pointer| s.is_typed_pointer(pointer))
            .map(|pointer| s.pointee(pointer)),
        Op::SampledImage => {
            let image = s.ty(Imaging(inst).image(s));
            (s.op(image) == Op::TypeImage && s.member_type(s.ty(inst), 0) != image)
                .then(|| s.sampled_image_type(image))
        }
        // Where all the choices agree.
        Op::Phi | Op::Select => {
            let kind = s.op(s.ty(inst));
            let mut types = s
                .operands(inst)
                .filter(|&value| value != inst && s.is(s.ty(value), kind))
                .map(|value| s.ty(value));
            types.next().filter(|&first| types.all(|ty| ty == first))
        }
        _ => None,
    }
}
