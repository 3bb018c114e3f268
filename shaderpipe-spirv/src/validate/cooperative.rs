//! Cooperative matrices.

use spirv::{Capability as Cap, CooperativeMatrixUse as Role, Op, Scope, StorageClass as Class};

use super::checker::{Checker, home};
use super::fault::Check;
use super::memory::Access;
use super::types::{Type, Want, any, holds, kind};
use crate::module::Id;

const MATRIX: Want = any(kind::COOPERATIVE);

// The operands of the type.
const SCOPE: usize = 1;
const ROWS: usize = 2;
const COLUMNS: usize = 3;
const ROLE: usize = 4;

/// Two values that are equal unless specialization makes them differ.
fn agree(a: Option<i64>, b: Option<i64>) -> bool {
    a == b || a.is_none() || b.is_none()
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
        Ok(())
    }

    fn property(&self, matrix: &Type, operand: usize) -> Option<i64> {
        self.integer(*self.operands_of(matrix.id).get(operand)?)
    }

    pub(super) fn same_matrix_shape(&self, a: &Type, b: &Type, converts: bool) -> Check {
        let same = |operand: usize| agree(self.property(a, operand), self.property(b, operand));
        let may_change_role = converts && self.has(Cap::CooperativeMatrixConversionsNV);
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
            Op::CooperativeMatrixConvertNV | Op::CooperativeMatrixTransposeNV => {
                self.signature(result, MATRIX, ops, &[MATRIX])
            }
            Op::CooperativeMatrixLoadTensorNV => {
                self.uniformly(result, &ops[1..2], kind::COOPERATIVE)
            }
            Op::CooperativeMatrixStoreTensorNV => {
                self.are(ops, &[any(kind::POINTER), MATRIX, any(kind::OTHER)])
            }
            _ => Ok(()),
        }
    }

    /// `rest` holds the layout, the stride and the memory operands.
    fn matrix_in_memory(&self, op: Op, id: Id, rest: &[u32], access: Access) -> Check {
        let pointer = self.is(id, any(kind::POINTER))?;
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
}
