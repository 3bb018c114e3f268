//! Cooperative matrices.

use spirv::{Capability as Cap, CooperativeMatrixUse as Role, Op, Scope, StorageClass as Class};

use super::checker::{Checker, home};
use super::fault::Check;
use super::memory::Access;
use super::types::{Type, Want, any, holds, kind};
use crate::grammar::{OperandKind, newer_enumerant};
use crate::module::Id;

const MATRIX: Want = any(kind::COOPERATIVE);

const CONVERSIONS: u32 =
    newer_enumerant(OperandKind::Capability, "CooperativeMatrixConversionsEXT");

// The operands of the type.
const SCOPE: usize = 1;
const ROWS: usize = 2;
const COLUMNS: usize = 3;
const ROLE: usize = 4;

/// Two values that are equal unless specialization makes them differ.
fn agree(a: Option<i64>, b: Option<i64>) -> bool {
    a == b || a.is_none() || b.is_none()
}

/// Whether Qualcomm's conversions take `scalar`, where they take integers of `int_bits`.
fn is_fragment(scalar: &Type, int_bits: u32) -> bool {
    scalar.fits(Want::INT.bits(int_bits))
        || scalar.is(kind::FLOAT) && matches!(scalar.bits, 16 | 32)
}

impl Checker<'_> {
    pub(super) fn cooperative_matrix_type(&self, operands: &[Id]) -> Check {
        let component = self.declares(operands[0], any(kind::NUMBER))?;
        if component.holds(holds::ENCODED_FLOAT) {
            let capability = if component.bits == 16 {
                Cap::BFloat16CooperativeMatrixKHR
            } else {
                Cap::Float8CooperativeMatrixEXT
            };
            self.needs(capability, "a cooperative matrix of this type")?;
        }
        for &id in &operands[1..] {
            self.is(id, Want::INT)?;
            self.must_be_constant(id)?;
        }
        let shared = [Scope::Workgroup, Scope::Subgroup].map(|scope| Some(scope as i64));
        let scope = self.integer(operands[SCOPE]);
        ensure!(
            self,
            shared.iter().any(|&one| agree(one, scope)),
            "a cooperative matrix's scope is Workgroup or Subgroup"
        );
        if scope == shared[0] && operands.len() > ROLE {
            self.workgroup_size_is_known()?;
        }
        Ok(())
    }

    fn property(&self, matrix: &Type, operand: usize) -> Option<i64> {
        self.integer(*self.operands_of(matrix.id).get(operand)?)
    }

    pub(super) fn same_matrix_shape(&self, a: &Type, b: &Type, converts: bool) -> Check {
        let same = |operand: usize| agree(self.property(a, operand), self.property(b, operand));
        let may_change_role = converts
            && (self.has(Cap::CooperativeMatrixConversionsNV) || self.features.has(CONVERSIONS));
        let alike = same(SCOPE) && same(ROWS) && same(COLUMNS) && (may_change_role || same(ROLE));
        ensure!(
            self,
            alike,
            "%{} and %{} must have the same scope, rows, columns and use",
            a.id,
            b.id
        );
        Ok(())
    }

    pub(super) fn cooperative(&self, op: Op, result: &Type, ops: &[u32]) -> Check {
        match op {
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => {
                self.gives(result, MATRIX)?;
                self.matrix_in_memory(op, ops[0], &ops[1..], Access::Read)
            }
            Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV => {
                self.is(ops[1], MATRIX)?;
                self.matrix_in_memory(op, ops[0], &ops[2..], Access::Write)
            }
            Op::CooperativeMatrixMulAddKHR | Op::CooperativeMatrixMulAddNV => {
                self.multiply_add(result, ops)
            }
            Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV => {
                self.declares(ops[0], MATRIX)?;
                self.gives(result, Want::UINT32)
            }
            Op::CooperativeMatrixPerElementOpNV | Op::CooperativeMatrixReduceNV => {
                let function = ops[if matches!(op, Op::CooperativeMatrixReduceNV) {
                    2
                } else {
                    1
                }];
                ensure!(
                    self,
                    self.home(function) == home::FUNCTION,
                    "%{function} is not a function"
                );
                self.signature(result, MATRIX, ops, &[MATRIX])
            }
            Op::CooperativeMatrixConvertNV => self.signature(result, MATRIX, ops, &[MATRIX]),
            Op::CooperativeMatrixTransposeNV => {
                self.signature(result, MATRIX, ops, &[MATRIX])?;
                self.transposed(result, self.of(ops[0]))
            }
            Op::CooperativeMatrixLoadTensorNV => {
                self.accessed(ops[0])?;
                self.uniformly(result, &ops[1..2], kind::COOPERATIVE)
            }
            Op::CooperativeMatrixStoreTensorNV => {
                self.accessed(ops[0])?;
                self.are(&ops[1..], &[MATRIX, any(kind::OTHER)])
            }
            _ => Ok(()),
        }
    }

    /// `rest` holds the layout, the stride and the memory operands.
    fn matrix_in_memory(&self, op: Op, id: Id, rest: &[u32], access: Access) -> Check {
        let pointer = self.accessed(id)?;
        let shared = [
            Class::Workgroup,
            Class::StorageBuffer,
            Class::PhysicalStorageBuffer,
        ];
        let in_shared = shared.iter().any(|&class| pointer.points_into(class));
        vulkan!(
            self,
            in_shared,
            "a cooperative matrix moves to and from workgroup memory and storage buffers only"
        );
        let numbers = pointer.is(kind::UNTYPED_POINTER) || self.element(pointer).is(kind::NUMBERS);
        ensure!(
            self,
            numbers,
            "%{id} must point to a number or a vector of numbers"
        );
        if matches!(
            op,
            Op::CooperativeMatrixLoadNV | Op::CooperativeMatrixStoreNV
        ) {
            self.are(rest, &[Want::INT, Want::BOOL])?;
            self.must_be_constant(rest[1])?;
        } else {
            self.are(rest, &[Want::INT; 2])?;
            self.must_be_constant(rest[0])?;
            ensure!(
                self,
                rest.len() > 1 || !matches!(self.integer(rest[0]), Some(0 | 1)),
                "this layout needs a stride"
            );
        }
        if rest.len() > 2 {
            self.memory_access(pointer, &rest[2..], access).map(drop)
        } else {
            Ok(())
        }
    }

    fn multiply_add(&self, result: &Type, ops: &[Id]) -> Check {
        self.signature(result, MATRIX, ops, &[MATRIX; 3])?;
        let [a, b, sum] = [0, 1, 2].map(|at| self.of(ops[at]));
        for (matrix, role) in [
            (a, Role::MatrixAKHR),
            (b, Role::MatrixBKHR),
            (sum, Role::MatrixAccumulatorKHR),
        ] {
            ensure!(
                self,
                agree(self.property(matrix, ROLE), Some(role as i64)),
                "%{} must have the use {role:?}",
                matrix.id
            );
        }
        let same = |x: &Type, of_x: usize, y: &Type, of_y: usize| {
            agree(self.property(x, of_x), self.property(y, of_y))
        };
        let fits = same(a, COLUMNS, b, ROWS)
            && [sum, result]
                .iter()
                .all(|out| same(a, ROWS, out, ROWS) && same(b, COLUMNS, out, COLUMNS))
            && [b, sum, result]
                .iter()
                .all(|other| same(a, SCOPE, other, SCOPE));
        ensure!(
            self,
            fits,
            "the scopes, rows and columns of the matrices do not fit together"
        );
        Ok(())
    }

    pub(super) fn transposed(&self, a: &Type, b: &Type) -> Check {
        let swapped = agree(self.property(a, ROWS), self.property(b, COLUMNS))
            && agree(self.property(a, COLUMNS), self.property(b, ROWS));
        ensure!(
            self,
            swapped,
            "the rows of %{} must be the columns of %{}, and its columns the rows",
            a.id,
            b.id
        );
        Ok(())
    }

    /// Qualcomm's conversions between a matrix and the array that holds one invocation's row or column of it.
    pub(super) fn matrix_as_array(&self, matrix: &Type, array: &Type) -> Check {
        ensure!(
            self,
            matrix.is(kind::COOPERATIVE) && array.is(kind::ARRAY),
            "this converts between a cooperative matrix and an array"
        );
        ensure!(
            self,
            agree(self.property(matrix, SCOPE), Some(Scope::Subgroup as i64)),
            "the matrix's scope must be Subgroup"
        );
        let (component, element) = (self.element(matrix), self.element(array));
        let is_packed = element.place != component.place;
        ensure!(
            self,
            !is_packed || element.fits(Want::UINT32),
            "the array must hold the matrix's components, or unsigned 32-bit words"
        );
        let Some(role) = self.property(matrix, ROLE) else {
            return Ok(());
        };
        let is_sum = role == Role::MatrixAccumulatorKHR as i64;
        ensure!(
            self,
            is_fragment(component, if is_sum { 32 } else { 8 }),
            "a matrix of this use cannot have these components"
        );
        let along = self.property(
            matrix,
            if role == Role::MatrixBKHR as i64 {
                ROWS
            } else {
                COLUMNS
            },
        );
        let bits = along.map(|count| count.saturating_mul(component.bits as i64));
        ensure!(
            self,
            is_sum || agree(bits, Some(256)),
            "each invocation's part of a factor must have 256 bits"
        );
        let held = (array.count != 0).then(|| array.count as i64 * element.bits as i64);
        ensure!(
            self,
            agree(bits, held),
            "the array must be as long as each invocation's part of the matrix"
        );
        Ok(())
    }

    /// `OpBitCastArrayQCOM` or `OpExtractSubArrayQCOM`.
    pub(super) fn array_of_fragments(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        self.signature(
            result,
            any(kind::ARRAY),
            ops,
            &[any(kind::ARRAY), Want::INT32],
        )?;
        let arrays = [result, self.of(ops[0])];
        ensure!(
            self,
            arrays
                .iter()
                .all(|array| is_fragment(self.element(array), 32)),
            "both arrays must hold 32-bit integers, or floats of 16 or 32 bits"
        );
        let [to, from] =
            arrays.map(|array| (array.count != 0).then(|| array.count as i64 * array.bits as i64));
        match op {
            Op::BitCastArrayQCOM => {
                ensure!(self, agree(to, from), "both arrays must have one size")
            }
            _ => ensure!(
                self,
                result.element == arrays[1].element,
                "both arrays must have one element type"
            ),
        }
        Ok(())
    }
}
