//! Mends what an HLSL front end could not know until its functions were inlined and its variables were values.
//!
//! Other passes ask whether this one runs. If it does, they inline every function that passes a handle, and promote
//! variables that hold handles and pointers.

pub(super) mod calls;
mod handles;
pub(super) mod interlocks;
pub(super) mod interpolants;
pub(super) mod storage_classes;
pub(super) mod volatile;

use spirv::Op;

use super::{Context, FunctionPass, Outcome};
use crate::opt::ir::views::{Extract, Imaging};
use crate::opt::ir::{Func, flag};

#[derive(Debug, Default)]
pub(super) struct Legalize;

impl FunctionPass for Legalize {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let mut outcome = Outcome::Changed;
        cx.s.for_each_inst(function, |s, inst| {
            // Only a gather may have an offset that is not a constant, and a front end writes them all that way.
            if Imaging(inst)
                .offset(s)
                .is_some_and(|offset| s.has(offset, flag::CONSTANT))
            {
                Imaging(inst).make_offset_constant(s);
            }
            // A struct that is returned from a loop is undefined on the way that does not return. Once its handle is
            // undefined too, a phi has only the other to choose.
            if s.is(inst, Op::CompositeExtract)
                && s.has(s.ty(inst), flag::OPAQUE)
                && s.is(Extract(inst).composite(s), Op::Undef)
            {
                let undefined = s.undef(s.ty(inst));
                s.replace(inst, undefined);
                outcome = Outcome::Again;
            }
        });
        for position in cx.cfg.positions() {
            let block = cx.cfg.block(position);
            let chooses_handle = |&inst: &_| {
                matches!(cx.s.op(inst), Op::Phi | Op::Select)
                    && cx.s.has(cx.s.ty(inst), flag::OPAQUE)
            };
            for choice in cx.s.insts(block).filter(chooses_handle).collect::<Vec<_>>() {
                if handles::resolve_choice(&mut cx.s, block, choice) {
                    outcome = Outcome::Again;
                }
            }
        }
        outcome
    }
}
