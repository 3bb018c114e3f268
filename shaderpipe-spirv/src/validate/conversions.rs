//! Conversions between types.

use spirv::{AddressingModel, Capability, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::Checker;
use super::fault::Check;
use super::types::{Type, Want, any, kind};
use crate::module::{Id, Inst};

/// These scalars, and vectors and cooperative matrices of them.
const fn all_of(scalars: u32) -> Want {
    any(scalars | kind::vector(scalars) | kind::cooperative(scalars))
}

impl Checker<'_> {
    /// Gives the operand's type.
    #[inline(always)]
    fn convert(&self, inst: &Inst, result: &Type, operand: Id, from: u32, to: u32) -> Check<&Type> {
        self.gives(result, all_of(to))?;
        if !result.is(kind::COOPERATIVE) {
            return self.is(operand, any(from | kind::vector(from)).lanes(result.lanes));
        }
        let source = self.is(operand, any(kind::cooperative(from)))?;
        if self.marks(inst.id) & mark::TRANSPOSE == 0 {
            self.same_matrix_shape(result, source, true)?;
        } else {
            self.transposed(result, source)?;
        }
        Ok(source)
    }

    pub(super) fn change_kind(
        &self,
        inst: &Inst,
        result: &Type,
        operand: Id,
        from: u32,
        to: u32,
    ) -> Check {
        self.convert(inst, result, operand, from, to)?;
        self.computable(result)
    }

    pub(super) fn change_width(
        &self,
        inst: &Inst,
        result: &Type,
        operand: Id,
        from: u32,
        to: u32,
    ) -> Check {
        let source = self.convert(inst, result, operand, from, to)?;
        let changes = if from == kind::FLOAT {
            source.scalar != result.scalar
        } else {
            source.bits != result.bits
        };
        ensure!(self, changes, "the conversion must change the width");
        Ok(())
    }

    pub(super) fn bitcast(&self, result: &Type, operand: Id) -> Check {
        let castable = any(kind::NUMBERS | kind::POINTER | kind::COOPERATIVE);
        self.gives(result, castable)?;
        let source = self.is(operand, castable)?;
        self.computable(result)?;
        let both = result.kind | source.kind;
        if both & kind::POINTER != 0 {
            let logical = (result.holds | source.holds) & self.logical_pointers != 0;
            ensure!(self, !logical, "a logical pointer cannot be cast");
            let other = if result.is(kind::POINTER) {
                source
            } else {
                result
            };
            let in_halves = other.fits(any(kind::vector(kind::INT)).bits(32))
                && (self.version >= 5 || self.has_extension("SPV_KHR_physical_storage_buffer"));
            ensure!(
                self,
                in_halves || other.is(kind::POINTER | kind::INT),
                "a pointer is cast to or from integers only"
            );
        } else if both & kind::COOPERATIVE != 0 {
            self.is(operand, any(kind::COOPERATIVE))?;
            self.gives(result, any(kind::COOPERATIVE).bits(source.bits))?;
            self.same_matrix_shape(result, source, false)?;
        } else {
            let (to, from) = (
                result.bits as u64 * result.lanes as u64,
                source.bits as u64 * source.lanes as u64,
            );
            ensure!(
                self,
                to == from || to == 0 || from == 0,
                "{from} bits cannot be cast to {to} bits"
            );
        }
        Ok(())
    }

    /// The opcodes from `OpConvertPtrToU` to `OpGenericCastToPtrExplicit`.
    pub(super) fn address_conversion(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        const SPECIFIC: [Class; 4] = [
            Class::Workgroup,
            Class::CrossWorkgroup,
            Class::Function,
            Class::CodeSectionINTEL,
        ];
        let pointer = any(kind::POINTER);
        match op {
            Op::SatConvertSToU | Op::SatConvertUToS => self.signature(
                result,
                any(kind::INTS),
                ops,
                &[any(kind::INTS).lanes(result.lanes)],
            ),
            Op::ConvertPtrToU | Op::ConvertUToPtr
                if self.has(Capability::MaskedGatherScatterINTEL) =>
            {
                let lanes = |ty: &Type| ty.lanes.max(1);
                ensure!(
                    self,
                    lanes(result) == lanes(self.of(ops[0])),
                    "there must be as many addresses as pointers"
                );
                Ok(())
            }
            Op::ConvertPtrToU => {
                self.gives(result, Want::UINT)?;
                self.address(self.is(ops[0], pointer)?, result)
            }
            Op::ConvertUToPtr => {
                self.gives(result, pointer)?;
                self.address(result, self.is(ops[0], Want::INT)?)
            }
            _ => {
                self.signature(result, pointer, ops, &[pointer])?;
                let source = self.of(ops[0]);
                let (generic, specific) = if matches!(op, Op::PtrCastToGeneric) {
                    (result, source)
                } else {
                    (source, result)
                };
                let fits = generic.points_into(Class::Generic)
                    && SPECIFIC.iter().any(|&class| specific.points_into(class))
                    && ops.get(1).is_none_or(|&class| class == result.count);
                ensure!(
                    self,
                    fits,
                    "this casts between Generic and one of Workgroup, CrossWorkgroup and Function"
                );
                ensure!(
                    self,
                    result.element == source.element,
                    "the cast must keep the pointee's type"
                );
                Ok(())
            }
        }
    }

    fn address(&self, pointer: &Type, number: &Type) -> Check {
        let has_address = match self.features.addressing {
            AddressingModel::Logical => false,
            AddressingModel::PhysicalStorageBuffer64 => {
                pointer.points_into(Class::PhysicalStorageBuffer)
            }
            _ => true,
        };
        ensure!(self, has_address, "a logical pointer has no address");
        vulkan!(self, number.bits == 64, "an address must have 64 bits");
        Ok(())
    }

    /// A value of this type may be made by something other than a load, a copy or a change of width.
    #[inline(always)]
    pub(super) fn computable(&self, ty: &Type) -> Check {
        ensure!(
            self,
            !ty.holds(self.storage_only),
            "without Int8, Int16 or Float16, a value of {} can only be loaded, stored or converted in width",
            self.describe(ty)
        );
        Ok(())
    }
}
