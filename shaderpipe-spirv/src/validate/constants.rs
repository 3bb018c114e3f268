//! Constants and spec constants.

use spirv::{Capability, Op};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::fault::Check;
use super::types::{Type, Want, any, holds, kind};
use crate::grammar::newer_opcode;
use crate::module::{Id, Inst};

impl Checker<'_> {
    /// An `OpConstant` or an `OpSpecConstant`.
    #[inline(always)]
    pub(super) fn number(&mut self, inst: &Inst, words: &[u32], home: u32) -> Check {
        let result = self.ty(inst.ty)?;
        self.gives(result, any(kind::NUMBER))?;
        if result.bits != 32 || words.len() != 1 {
            self.literal(result, words)?;
            self.computable(result)?;
        }
        self.constant_decorations(inst.id, result)?;
        self.define(inst.id, home, result.place, words[0]);
        Ok(())
    }

    #[inline(always)]
    fn constant_decorations(&self, id: Id, result: &Type) -> Check {
        if self.marks(id) & mark::BUILT_IN != 0 {
            vulkan!(
                self,
                result.fits(Want::ivec(3)),
                "WorkgroupSize must be a vector of 3 32-bit integers"
            );
        }
        Ok(())
    }

    /// `words` are a literal of the scalar type `ty`.
    pub(super) fn literal(&self, ty: &Type, words: &[u32]) -> Check {
        let bits = ty.bits;
        ensure!(
            self,
            words.len() == bits.div_ceil(32) as usize,
            "the literal is not as wide as its {bits}-bit type"
        );
        let (last, spare) = (words[words.len() - 1], bits.wrapping_neg() % 32);
        let extended = if ty.is(kind::SINT) {
            ((last << spare) as i32 >> spare) as u32
        } else {
            last << spare >> spare
        };
        ensure!(
            self,
            extended == last,
            "the literal does not fit in {bits} bits"
        );
        Ok(())
    }

    pub(super) fn constant(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        if inst.ty == 0 {
            // The target of inline assembly, which is no value.
            self.define(inst.id, home::OTHER, 0, 0);
            return self.op_enabled(inst);
        }
        let result = self.ty(inst.ty)?;
        let home = match inst.op {
            Op::SpecConstant => return self.number(inst, operands, home::SPEC_CONSTANT),
            Op::ConstantTrue | Op::ConstantFalse => {
                self.gives(result, Want::BOOL).map(|()| home::CONSTANT)
            }
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.gives(result, Want::BOOL).map(|()| home::SPEC_CONSTANT)
            }
            Op::ConstantComposite => self.constant_composite(result, operands, home::CONSTANT),
            Op::SpecConstantComposite => {
                self.constant_composite(result, operands, home::SPEC_CONSTANT)
            }
            Op::ConstantNull => {
                ensure!(
                    self,
                    !result.holds(holds::NO_NULL),
                    "{} has no null value",
                    self.describe(result)
                );
                self.may_vary(result).map(|()| home::CONSTANT)
            }
            Op::SpecConstantOp => self
                .spec_operation(inst, result, operands)
                .map(|()| home::SPEC_CONSTANT),
            _ => self.rare_constant(inst, result, operands),
        }?;
        self.computable(result)?;
        self.constant_decorations(inst.id, result)?;
        if matches!(inst.op, Op::ConstantComposite) && self.marks(inst.id) & mark::BUILT_IN != 0 {
            ensure!(
                self,
                operands.iter().all(|&size| self.integer(size) != Some(0)),
                "a workgroup cannot be empty"
            );
        }
        self.define(inst.id, home, result.place, 0);
        Ok(())
    }

    #[inline(always)]
    fn constituents(&self, parts: &[Id], home: u32) -> Check {
        for &part in parts {
            let found = self.home(part);
            if found != home::CONSTANT {
                self.defined_before(part)?;
                let known = self.is_constant(part) || found == home::GLOBAL;
                ensure!(self, known, "%{part} must be a constant or OpUndef");
                let fixed = found != home::SPEC_CONSTANT || home == home::SPEC_CONSTANT;
                ensure!(
                    self,
                    fixed,
                    "%{part} is a spec constant, so what holds it must be one too"
                );
            }
        }
        Ok(())
    }

    fn constant_composite(&self, result: &Type, parts: &[Id], home: u32) -> Check<u32> {
        self.constituents(parts, home)?;
        self.made_of(result, parts).map(|()| home)
    }

    fn spec_operation(&self, inst: &Inst, result: &Type, operands: &[u32]) -> Check {
        let op = Op::from_u32(operands[0]).unwrap_or(Op::Nop);
        for (at, &id) in operands.iter().enumerate().skip(1) {
            if inst.ids.has(at) && !self.is_constant(id) {
                self.defined_before(id)?;
            }
        }
        let for_kernels = match op {
            Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV => {
                return self.declares(operands[1], any(kind::COOPERATIVE)).map(drop);
            }
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR => {
                return self.needs(Capability::Kernel, "this spec operation");
            }
            Op::UConvert => self.version < 4 && !self.has_extension("SPV_AMD_gpu_shader_int16"),
            Op::SConvert
            | Op::FConvert
            | Op::QuantizeToF16
            | Op::Select
            | Op::Not
            | Op::SNegate => false,
            Op::IAdd
            | Op::ISub
            | Op::IMul
            | Op::UDiv
            | Op::SDiv
            | Op::UMod
            | Op::SRem
            | Op::SMod => false,
            Op::ShiftRightLogical | Op::ShiftRightArithmetic | Op::ShiftLeftLogical => false,
            Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd => false,
            Op::VectorShuffle | Op::CompositeExtract | Op::CompositeInsert => false,
            Op::LogicalOr
            | Op::LogicalAnd
            | Op::LogicalNot
            | Op::LogicalEqual
            | Op::LogicalNotEqual => false,
            _ if (Op::IEqual as u32..=Op::SLessThanEqual as u32).contains(&operands[0]) => false,
            Op::ConvertFToS | Op::ConvertSToF | Op::ConvertFToU | Op::ConvertUToF | Op::Bitcast => {
                true
            }
            Op::ConvertPtrToU | Op::ConvertUToPtr | Op::GenericCastToPtr | Op::PtrCastToGeneric => {
                true
            }
            Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod => true,
            _ => return Err(self.fault(format_args!("Op{op:?} cannot make a spec constant"))),
        };
        if for_kernels {
            self.needs(Capability::Kernel, "this spec operation")?;
        }
        self.operation(&Inst { op, ..*inst }, result, &operands[1..])
    }

    fn rare_constant(&self, inst: &Inst, result: &Type, operands: &[u32]) -> Check<u32> {
        self.all_enabled(inst)?;
        match inst.op {
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                let fixed = matches!(inst.op, Op::ConstantCompositeReplicateEXT);
                let home = if fixed {
                    home::CONSTANT
                } else {
                    home::SPEC_CONSTANT
                };
                self.constituents(operands, home)?;
                self.replicated(result, operands[0])?;
                return Ok(home);
            }
            Op::ConstantSampler => self.gives(result, any(kind::SAMPLER))?,
            Op::ConstantSizeOfEXT => {
                self.gives(result, Want::INT)?;
                let descriptors =
                    kind::IMAGE | kind::SAMPLER | kind::ACCELERATION_STRUCTURE | kind::OTHER;
                self.declares(operands[0], any(descriptors))?;
            }
            _ if matches!(
                inst.opcode,
                newer_opcode::CONSTANT_DATA | newer_opcode::SPEC_CONSTANT_DATA
            ) =>
            {
                self.constant_data(result, operands.len() as u64)?
            }
            _ => {}
        }
        for (at, &id) in operands.iter().enumerate() {
            if inst.ids.has(at) {
                self.defined_anywhere(id)?;
            }
        }
        Ok(home::OPAQUE_CONSTANT)
    }

    fn constant_data(&self, result: &Type, words: u64) -> Check {
        let element = self.element(result);
        ensure!(
            self,
            result.is(kind::ARRAY) && element.is(kind::INT),
            "constant data is an array of integers"
        );
        let needed = (result.count as u64 * element.bits as u64).div_ceil(32);
        ensure!(
            self,
            words > 0 && (words == needed || result.count == 0),
            "{words} words of data do not fill %{}",
            result.id
        );
        Ok(())
    }
}
