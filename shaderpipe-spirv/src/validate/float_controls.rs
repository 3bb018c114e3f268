//! Fast-math flags, rounding modes, and the floats that are only for storage and matrices.

use spirv::{
    Capability as Cap, Decoration as Dec, ExecutionMode as Mode, FPFastMathMode as Flags, Op,
};

use super::checker::Checker;
use super::fault::Check;
use super::stages::stage;
use super::types::{Type, Want, any, holds, kind};
use crate::grammar::{ExtSet, OperandKind, newer_enumerant};
use crate::module::{Id, Inst};

impl Checker<'_> {
    pub(super) fn fast_math_flags(&self, bits: u32) -> Check {
        let flags = Flags::from_bits_retain(bits);
        let is_whole = !flags.contains(Flags::ALLOW_TRANSFORM)
            || flags.contains(Flags::ALLOW_CONTRACT | Flags::ALLOW_REASSOC);
        ensure!(
            self,
            is_whole,
            "AllowTransform needs both AllowContract and AllowReassoc"
        );
        Ok(())
    }

    /// The parameters of the execution mode `FPFastMathDefault`.
    pub(super) fn fast_math_default(&self, function: Id, ty: Id, flags: Id) -> Check {
        self.declares(ty, any(kind::FLOAT))?;
        self.is(flags, Want::INT32)?;
        let Some(bits) = self.integer(flags).map(|bits| bits as u32) else {
            return Err(self.fault(format_args!(
                "the flags %{flags} must be a constant that cannot be specialized"
            )));
        };
        ensure!(
            self,
            bits >> 19 == 0,
            "{bits:#x} is no set of fast-math flags"
        );
        ensure!(
            self,
            bits & Flags::FAST.bits() == 0,
            "the default flags cannot have Fast"
        );
        for older in [Mode::ContractionOff, Mode::SignedZeroInfNanPreserve] {
            ensure!(
                self,
                self.mode_of(function, older).is_none(),
                "FPFastMathDefault replaces {older:?}, so an entry point cannot have both"
            );
        }
        self.fast_math_flags(bits)
    }

    /// An entry point with default flags cannot reach the older ways of saying the same.
    pub(super) fn under_fast_math_default(&self, inst: &Inst) -> Check {
        let is_older = |id: Id| {
            let flags = self.info.decoration(id, Dec::FPFastMathMode).unwrap_or(0);
            flags & Flags::FAST.bits() != 0 || self.info.has(id, Dec::NoContraction)
        };
        // A spec constant is computed on behalf of whoever uses it.
        let mut used = self.module.operands(inst).iter().enumerate();
        if is_older(inst.id)
            || used.any(|(at, &id)| inst.ids.has(at) && self.is_constant(id) && is_older(id))
        {
            self.not_in(stage::FAST_MATH_DEFAULT)?;
        }
        Ok(())
    }

    /// Whether a kernel may give `target` a rounding mode.
    pub(super) fn rounds_in_kernel(&self, target: &Inst) -> bool {
        const CAPABILITY: u32 = newer_enumerant(OperandKind::Capability, "RoundedDivideSqrtINTEL");
        let divides = match (target.op, self.module.operands(target)) {
            (
                Op::FConvert
                | Op::ConvertFToU
                | Op::ConvertFToS
                | Op::ConvertSToF
                | Op::ConvertUToF,
                _,
            ) => return true,
            (Op::ExtInst, &[set, number, ..]) => {
                self.module.ext_set(set) == Some(ExtSet::OpenCl)
                    && number == spirv::OpenclStd100Op::sqrt as u32
            }
            (op, _) => op == Op::FDiv,
        };
        !self.has(Cap::Kernel) || divides && self.features.has(CAPABILITY)
    }

    /// Comparisons, derivatives, products and atomics have no form for a float with an encoding.
    pub(super) fn on_encoded_floats(&self, inst: &Inst) -> Check {
        let among = |first: Op, last: Op| (first as u16..=last as u16).contains(&inst.opcode);
        let ops = self.module.operands(inst);
        let value = match inst.op {
            _ if among(Op::IsNan, Op::Unordered)
                || among(Op::FOrdEqual, Op::FUnordGreaterThanEqual) =>
            {
                ops[0]
            }
            _ if among(Op::VectorTimesScalar, Op::OuterProduct)
                || among(Op::DPdx, Op::FwidthCoarse) =>
            {
                inst.id
            }
            _ if among(
                Op::GroupNonUniformBroadcast,
                Op::GroupNonUniformBroadcastFirst,
            ) || among(Op::GroupNonUniformShuffle, Op::GroupNonUniformShuffleDown) =>
            {
                inst.id
            }
            Op::GroupNonUniformFAdd | Op::GroupNonUniformFMul | Op::GroupNonUniformFMin => inst.id,
            Op::GroupNonUniformQuadBroadcast
            | Op::GroupNonUniformQuadSwap
            | Op::GroupNonUniformRotateKHR => inst.id,
            Op::AtomicFAddEXT
            | Op::AtomicFMinEXT
            | Op::AtomicFMaxEXT
            | Op::AtomicLoad
            | Op::AtomicExchange => inst.id,
            Op::GroupNonUniformAllEqual => ops[1],
            _ => return Ok(()),
        };
        self.has_arithmetic(self.of(value))
    }

    /// The capability that a mixed dot product of `vector`s needs.
    pub(super) fn mixed_dot_enabled(&self, vector: &Type, result: &Type) -> Check {
        let name = match (vector.bits, vector.holds(holds::ENCODED_FLOAT), result.bits) {
            (16, true, _) => {
                const { newer_enumerant(OperandKind::Capability, "DotProductBFloat16AccVALVE") }
            }
            (16, false, 16) => {
                const { newer_enumerant(OperandKind::Capability, "DotProductFloat16AccFloat16VALVE") }
            }
            (16, false, _) => {
                const { newer_enumerant(OperandKind::Capability, "DotProductFloat16AccFloat32VALVE") }
            }
            _ => return Ok(()),
        };
        ensure!(
            self,
            self.features.has(name),
            "a dot product of these types needs the capability {}",
            super::features::name(OperandKind::Capability, name)
        );
        Ok(())
    }
}
