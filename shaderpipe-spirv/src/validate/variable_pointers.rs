//! What a logical pointer may point to once it is chosen at run time.

use spirv::{Capability, Op};

use super::checker::Checker;
use super::fault::Check;
use super::types::{Type, holds, kind};
use crate::module::{Id, Inst};

/// What is known of a logical pointer.
#[derive(Clone, Copy, Default)]
struct Pointer {
    varies: bool,
    /// Whether it may point to a column of a matrix, or into one.
    in_matrix: bool,
    /// The variable that it points into, or zero if that is not known.
    variable: Id,
}

impl Checker<'_> {
    pub(super) fn variable_pointers(&mut self) -> Check {
        let (module, mut pointers) = (self.module, vec![Pointer::default(); self.slots.len()]);
        // The second round sees the values that phis take from later blocks.
        for _ in 0..2 {
            for (at, inst) in module.insts.iter().enumerate() {
                self.at = at;
                self.through_pointer(inst, &pointers)?;
                let ty = self.info.ty(inst.ty);
                if ty.is(kind::POINTER)
                    && ty.holds(self.logical_pointers)
                    && inst.op != Op::Function
                {
                    pointers[inst.id as usize] = self.logical_pointer(inst, ty, &pointers)?;
                }
            }
        }
        Ok(())
    }

    fn logical_pointer(&self, inst: &Inst, ty: &Type, pointers: &[Pointer]) -> Check<Pointer> {
        let ops = self.module.operands(inst);
        let known = |at: usize| pointers[ops[at] as usize];
        let part = |base: usize, whole: &Type, indices: usize, steps: bool| {
            let (mut pointer, mut whole) = (known(base), whole);
            for &index in &ops[indices..] {
                pointer.in_matrix |= whole.is(kind::MATRIX);
                whole = self
                    .info
                    .part(whole, self.integer(index).unwrap_or(0) as u32);
            }
            Pointer {
                varies: pointer.varies || steps,
                ..pointer
            }
        };
        let pointer = match inst.op {
            Op::Variable | Op::UntypedVariableKHR => Pointer {
                variable: inst.id,
                ..Pointer::default()
            },
            Op::CopyObject => known(0),
            Op::AccessChain | Op::InBoundsAccessChain => {
                part(0, self.element(self.of(ops[0])), 1, false)
            }
            Op::PtrAccessChain => part(0, self.element(self.of(ops[0])), 2, true),
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                part(1, self.info.ty(ops[0]), 2, false)
            }
            Op::UntypedPtrAccessChainKHR => part(1, self.info.ty(ops[0]), 3, true),
            Op::Select => self.one_of((1..3).map(known))?,
            Op::Phi => self.one_of((0..ops.len()).step_by(2).map(known))?,
            op => Pointer {
                varies: matches!(op, Op::Load | Op::FunctionCall | Op::ConstantNull),
                ..Pointer::default()
            },
        };
        if pointer.varies {
            let pointee = self.element(ty);
            let is_blocks = pointee.is(kind::ARRAYS)
                && self.element(pointee).is(kind::STRUCT)
                && pointee.holds(holds::BLOCK);
            ensure!(
                self,
                !is_blocks,
                "a variable pointer cannot point to an array of blocks"
            );
            ensure!(
                self,
                !pointer.in_matrix && !pointee.holds(holds::MATRIX),
                "a variable pointer cannot point to a matrix, into one, or to what holds one"
            );
        }
        Ok(pointer)
    }

    fn one_of(&self, choices: impl Iterator<Item = Pointer>) -> Check<Pointer> {
        let mut chosen = Pointer {
            varies: true,
            ..Pointer::default()
        };
        for choice in choices {
            let differs =
                chosen.variable != 0 && choice.variable != 0 && chosen.variable != choice.variable;
            ensure!(
                self,
                !differs || self.has(Capability::VariablePointers),
                "a choice between pointers into two buffers needs the capability VariablePointers"
            );
            chosen.in_matrix |= choice.in_matrix;
            chosen.variable = chosen.variable.max(choice.variable);
        }
        Ok(chosen)
    }

    fn through_pointer(&self, inst: &Inst, pointers: &[Pointer]) -> Check {
        let varies = |id: Id| pointers[id as usize].varies;
        match (inst.op, self.module.operands(inst)) {
            (Op::ArrayLength, &[pointer, _]) | (Op::UntypedArrayLengthKHR, &[_, pointer, _]) => {
                ensure!(
                    self,
                    !varies(pointer),
                    "a length cannot be asked for through a variable pointer"
                );
            }
            (Op::Load | Op::Store, &[pointer, ref rest @ ..]) if varies(pointer) => {
                let value = if inst.op == Op::Load {
                    inst.id
                } else {
                    rest[0]
                };
                ensure!(
                    self,
                    !self.of(value).holds(holds::MATRIX),
                    "a matrix cannot move through a variable pointer"
                );
            }
            _ => {}
        }
        Ok(())
    }
}
