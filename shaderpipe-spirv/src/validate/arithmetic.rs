//! Arithmetic, bits, logic and comparisons.

use spirv::{Capability as Cap, Op};

use super::checker::Checker;
use super::fault::Check;
use super::stages::stage;
use super::types::{Type, Want, any, holds, kind};
use crate::grammar::newer_opcode;
use crate::module::Id;

const FLOAT_VECTOR: Want = any(kind::vector(kind::FLOAT));
const MATRIX: Want = any(kind::MATRIX);

impl Checker<'_> {
    /// The result is one of `kinds`, and each operand has its type.
    #[inline(always)]
    pub(super) fn uniformly(&self, result: &Type, ops: &[Id], kinds: u32) -> Check {
        self.gives(result, any(kinds))?;
        for &id in ops {
            if self.slots[id as usize].ty != result.place {
                self.has_same_shape(id, result)?;
            }
        }
        Ok(())
    }

    /// Types that constants give their size may differ in name alone.
    #[cold]
    fn has_same_shape(&self, id: Id, expected: &Type) -> Check {
        let found = self.of(id);
        if found.kind == expected.kind && found.is(kind::COOPERATIVE) {
            return self.same_matrix_shape(expected, found, false);
        }
        let by_id =
            found.kind == expected.kind && found.holds & expected.holds & holds::VECTOR_BY_ID != 0;
        if by_id && found.fits(any(kind::VECTOR).lanes(expected.lanes)) {
            Ok(())
        } else {
            self.has_type(id, expected)
        }
    }

    #[inline(always)]
    pub(super) fn has_arithmetic(&self, ty: &Type) -> Check {
        ensure!(
            self,
            !ty.holds(holds::ENCODED_FLOAT),
            "a float with an encoding, such as bfloat16, has no arithmetic"
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn float_arithmetic(&self, result: &Type, ops: &[Id]) -> Check {
        self.has_arithmetic(result)?;
        self.uniformly(result, ops, kind::FLOATS | kind::cooperative(kind::FLOAT))
    }

    /// Like `uniformly`, but signedness may differ.
    #[inline(always)]
    pub(super) fn int_arithmetic(&self, result: &Type, ops: &[Id], kinds: u32) -> Check {
        self.gives(result, any(kinds))?;
        for &id in ops {
            if self.slots[id as usize].ty != result.place {
                self.is_int_like(id, result)?;
            }
        }
        Ok(())
    }

    /// The same, for the instructions that take cooperative matrices too.
    #[inline(always)]
    pub(super) fn signless_arithmetic(&self, result: &Type, ops: &[Id]) -> Check {
        self.int_arithmetic(result, ops, kind::INTS | kind::cooperative(kind::INT))
    }

    fn is_int_like(&self, id: Id, result: &Type) -> Check {
        if result.is(kind::COOPERATIVE) {
            let found = self.is(id, any(kind::cooperative(kind::INT)).bits(result.bits))?;
            return self.same_matrix_shape(result, found, false);
        }
        self.is(id, any(kind::INTS).bits(result.bits).lanes(result.lanes))
            .map(drop)
    }

    pub(super) fn shift(&self, result: &Type, ops: &[Id]) -> Check {
        self.int_arithmetic(result, &ops[..1], kind::INTS)?;
        self.is(ops[1], any(kind::INTS).lanes(result.lanes))
            .map(drop)
    }

    pub(super) fn bit_field(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        self.gives(result, any(kind::INTS))?;
        let base = self.is(ops[0], any(kind::INTS).lanes(result.lanes))?;
        vulkan!(
            self,
            base.bits == 32 || self.options.allow_vulkan_32_bit_bitwise,
            "the base of a bit operation must have 32 bits"
        );
        let values = match op {
            Op::BitCount => return Ok(()),
            Op::BitFieldInsert => 2,
            _ => 1,
        };
        self.have_type(&ops[..values], result)?;
        self.are(&ops[values..], &[Want::INT; 2])
    }

    pub(super) fn with_carry(&self, result: &Type, ops: &[Id], kinds: u32) -> Check {
        let (low, high) = self.pair(result)?;
        ensure!(
            self,
            low.place == high.place,
            "both members of the result must have one type"
        );
        self.uniformly(low, ops, kinds)
    }

    pub(super) fn scaled(&self, result: &Type, ops: &[Id], kinds: u32) -> Check {
        self.gives(result, any(kinds))?;
        self.has_arithmetic(result)?;
        self.has_type(ops[0], result)?;
        self.has_type(ops[1], self.scalar(result))
    }

    pub(super) fn dot(&self, result: &Type, ops: &[Id]) -> Check {
        let left = self.is(ops[0], FLOAT_VECTOR)?;
        if result.holds(holds::ENCODED_FLOAT) {
            self.needs(Cap::BFloat16DotProductKHR, "a dot product of this type")?;
        }
        self.gives_type(result, self.scalar(left))?;
        self.uniformly(left, &ops[1..], kind::VECTOR)
    }

    pub(super) fn product(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        let (wants, gives) = match op {
            Op::VectorTimesMatrix => ([FLOAT_VECTOR, MATRIX], FLOAT_VECTOR),
            Op::MatrixTimesVector => ([MATRIX, FLOAT_VECTOR], FLOAT_VECTOR),
            Op::MatrixTimesMatrix => ([MATRIX, MATRIX], MATRIX),
            _ => ([FLOAT_VECTOR, FLOAT_VECTOR], MATRIX),
        };
        self.gives(result, gives)?;
        self.has_arithmetic(result)?;
        let (left, right) = (self.is(ops[0], wants[0])?, self.is(ops[1], wants[1])?);
        let same = left.scalar == result.scalar && right.scalar == result.scalar;
        ensure!(
            self,
            same,
            "the factors and the result must have one component type"
        );
        // `lanes` is a matrix's rows, and `count` its columns.
        let fits = match op {
            Op::VectorTimesMatrix => left.lanes == right.lanes && result.lanes == right.count,
            Op::MatrixTimesVector => left.count == right.lanes && result.lanes == left.lanes,
            Op::MatrixTimesMatrix => {
                left.count == right.lanes
                    && (result.lanes, result.count) == (left.lanes, right.count)
            }
            _ => (result.lanes, result.count) == (left.lanes, right.lanes),
        };
        ensure!(
            self,
            fits,
            "the rows and columns of the factors and the result do not fit together"
        );
        Ok(())
    }

    pub(super) fn transpose(&self, result: &Type, operand: Id) -> Check {
        self.gives(result, MATRIX)?;
        let matrix = self.is(operand, MATRIX)?;
        let swapped = (result.scalar, result.lanes, result.count)
            == (matrix.scalar, matrix.count, matrix.lanes);
        ensure!(
            self,
            swapped,
            "the result must be the operand's type with rows and columns swapped"
        );
        Ok(())
    }

    pub(super) fn integer_dot(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        let (left_kind, right_kind) = match op {
            Op::UDot | Op::UDotAccSat => (kind::UINT, kind::UINT),
            Op::SUDot | Op::SUDotAccSat => (kind::INT, kind::UINT),
            _ => (kind::INT, kind::INT),
        };
        self.gives(result, any(left_kind))?;
        let accumulates = matches!(op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat);
        if accumulates {
            self.has_type(ops[2], result)?;
        }
        if self.of(ops[0]).is(kind::INT) {
            self.are(ops, &[Want::INT32; 2])?;
            ensure!(
                self,
                ops.len() == 3 + accumulates as usize,
                "scalar operands need a packed vector format"
            );
            return self.needs(
                Cap::DotProductInput4x8BitPacked,
                "a dot product of packed vectors",
            );
        }
        let left = self.is(ops[0], any(kind::vector(left_kind)))?;
        self.is(
            ops[1],
            any(kind::vector(right_kind))
                .bits(left.bits)
                .lanes(left.lanes),
        )?;
        ensure!(
            self,
            result.bits >= left.bits,
            "the result must be at least as wide as a component"
        );
        let four_bytes = (left.lanes, left.bits) == (4, 8) && self.has(Cap::DotProductInput4x8Bit);
        if four_bytes {
            Ok(())
        } else {
            self.needs(Cap::DotProductInputAll, "a dot product of these vectors")
        }
    }

    pub(super) fn mixed_dot(&self, opcode: u16, result: &Type, ops: &[Id]) -> Check {
        let (lanes, bits, sum_bits) = match opcode {
            newer_opcode::F_DOT2_MIX_ACC32 => (2, 16, 32),
            newer_opcode::F_DOT2_MIX_ACC16 => (2, 16, 16),
            _ => (4, 8, 32),
        };
        self.signature(
            result,
            any(kind::FLOAT).bits(sum_bits),
            ops,
            &[FLOAT_VECTOR.bits(bits); 2],
        )?;
        let sized = [ops[0], ops[1]]
            .iter()
            .any(|&id| self.of(id).fits(FLOAT_VECTOR.lanes(lanes)));
        ensure!(self, sized, "the vectors must have {lanes} components");
        self.mixed_dot_enabled(self.of(ops[0]), result)?;
        self.has_type(ops[2], result)
    }

    pub(super) fn int_comparison(&self, result: &Type, ops: &[Id]) -> Check {
        self.gives(result, any(kind::BOOLS))?;
        let want = any(kind::INTS).lanes(result.lanes);
        let left = self.is(ops[0], want)?;
        self.is(ops[1], want.bits(left.bits)).map(drop)
    }

    /// A comparison of two floats, or a test of one.
    pub(super) fn float_comparison(&self, result: &Type, ops: &[Id]) -> Check {
        self.gives(result, any(kind::BOOLS))?;
        let left = self.is(ops[0], any(kind::FLOATS).lanes(result.lanes))?;
        self.has_arithmetic(left)?;
        self.have_type(&ops[1..], left)
    }

    pub(super) fn select(&self, result: &Type, ops: &[Id]) -> Check {
        let plain = kind::SCALAR | kind::VECTOR | kind::POINTER;
        if !result.is(plain) {
            let composites = if self.version >= 4 {
                kind::MATRIX | kind::ARRAY | kind::STRUCT
            } else {
                0
            };
            let textures = if self.has(Cap::BindlessTextureNV) {
                kind::TEXTURE
            } else {
                0
            };
            let version = self.version;
            ensure!(
                self,
                result.is(composites | textures),
                "SPIR-V 1.{version} cannot select {}",
                self.describe(result)
            );
        }
        self.may_vary(result)?;
        let lanes = if result.is(kind::VECTOR) {
            result.lanes
        } else {
            1
        };
        if !(self.version >= 4 && self.of(ops[0]).is(kind::BOOL)) {
            self.is(ops[0], any(kind::BOOLS).lanes(lanes))?;
        }
        self.have_type(&ops[1..], result)
    }

    pub(super) fn derivative(&self, result: &Type, operand: Id) -> Check {
        let half = result.bits == 16 && self.has_extension("SPV_AMD_gpu_shader_half_float");
        self.gives(result, any(kind::FLOATS).bits(if half { 16 } else { 32 }))?;
        self.has_type(operand, result)?;
        if self.has_extension("SPV_KHR_compute_shader_derivatives") {
            self.not_in(stage::WITHOUT_QUADS)?;
        }
        self.only_in(stage::WITH_DERIVATIVES)
    }
}
