//! Vector and matrix products, as sequences of componentwise steps. Every product is rounded, and sums run from left
//! to right.

use spirv::Op;

use super::Lowering;
use crate::interp::code::{Halt, Outcome, Val};
use crate::interp::number::Num;
use crate::interp::row_forms::row_fn;
use crate::interp::scalar::{F_ADD, F_DIV, F_MUL, F_SUB, I_ADD, ScalarFn};
use crate::interp::types::Shape;
use crate::module::Id;

/// A matrix, column by column.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    val: Val,
    columns: u32,
    rows: u32,
}

impl Matrix {
    fn column(self, index: u32) -> Outcome<Val> {
        self.val.part(index * self.rows, self.rows)
    }

    fn at(self, column: u32, row: u32) -> Outcome<Val> {
        self.val.at(column * self.rows + row)
    }
}

impl Lowering<'_> {
    /// Lowers `op` if it is an instruction of linear algebra.
    pub(super) fn linear(&mut self, op: Op, operands: &[Id]) -> Outcome<Option<Val>> {
        let arg = |own: &Self, index| own.operand(operands, index);
        let mut parts = Vec::new();
        match op {
            Op::Dot => parts.push(self.dot(arg(self, 0)?, arg(self, 1)?)?),
            Op::MatrixTimesVector => {
                parts.push(self.transform(self.matrix(arg(self, 0)?)?, arg(self, 1)?)?)
            }
            Op::VectorTimesMatrix => {
                let (vector, matrix) = (arg(self, 0)?, self.matrix(arg(self, 1)?)?);
                for column in 0..matrix.columns {
                    parts.push(self.dot(vector, matrix.column(column)?)?);
                }
            }
            Op::MatrixTimesMatrix => {
                let (left, right) = (self.matrix(arg(self, 0)?)?, self.matrix(arg(self, 1)?)?);
                for column in 0..right.columns {
                    parts.push(self.transform(left, right.column(column)?)?);
                }
            }
            Op::OuterProduct => {
                let (left, right) = (arg(self, 0)?, arg(self, 1)?);
                for column in 0..right.count {
                    parts.push(self.map_op(Op::FMul, &[left, right.at(column)?])?);
                }
            }
            Op::Transpose => {
                let matrix = self.matrix(arg(self, 0)?)?;
                for index in 0..matrix.val.count {
                    parts.push(matrix.at(index % matrix.columns, index / matrix.columns)?);
                }
            }
            _ => return Ok(None),
        }
        self.join(&parts).map(Some)
    }

    pub(super) fn matrix(&self, val: Val) -> Outcome<Matrix> {
        let ty = self.ty(val.ty)?;
        let rows = self.ty(ty.element)?.slots;
        if ty.shape != Shape::Matrix || ty.count > 4 || rows > 4 {
            return Err(Halt::Invalid);
        }
        Ok(Matrix {
            val,
            columns: ty.count,
            rows,
        })
    }

    /// Adds up the components of `terms`, which must be scratch: the first is overwritten.
    pub(super) fn sum(&mut self, terms: Val) -> Outcome<Val> {
        let (total, (op, add)) = (
            terms.at(0)?,
            if terms.num.is_float() {
                (Op::FAdd, F_ADD)
            } else {
                (Op::IAdd, I_ADD)
            },
        );
        for index in 1..terms.count {
            self.map_into(total, add, &[total, terms.at(index)?])?;
            self.quicken(op);
        }
        Ok(total)
    }

    pub(super) fn dot(&mut self, a: Val, b: Val) -> Outcome<Val> {
        let products = self.map_op(Op::FMul, &[a, b])?;
        self.sum(products)
    }

    fn transform(&mut self, matrix: Matrix, vector: Val) -> Outcome<Val> {
        const ADD_PRODUCT: ScalarFn = |n, a, b, total| F_ADD(n, total, F_MUL(n, a, b, 0)?, 0);
        let total = self.map_op(Op::FMul, &[matrix.column(0)?, vector.at(0)?])?;
        for column in 1..matrix.columns {
            self.map_into(
                total,
                ADD_PRODUCT,
                &[matrix.column(column)?, vector.at(column)?, total],
            )?;
            self.quicken_floats(row_fn!(ADD_PRODUCT, Num::F32, Num::F32));
        }
        Ok(total)
    }

    /// The dot product of two narrow vectors, plus an accumulator of kind `num`.
    pub(super) fn mixed_dot(&mut self, num: Num, operands: &[Id]) -> Outcome<Val> {
        let products = self.map_to(
            num,
            F_MUL,
            &[self.operand(operands, 0)?, self.operand(operands, 1)?],
        )?;
        let total = self.sum(products)?;
        self.map_op(Op::FAdd, &[total, self.operand(operands, 2)?])
    }

    /// `a * b - c * d`.
    fn cross_term(&mut self, [a, b, c, d]: [Val; 4]) -> Outcome<Val> {
        let first = self.map_op(Op::FMul, &[a, b])?;
        const TAKE_PRODUCT: ScalarFn = |n, c, d, first| F_SUB(n, first, F_MUL(n, c, d, 0)?, 0);
        self.map_into(first, TAKE_PRODUCT, &[c, d, first])?;
        self.quicken_floats(row_fn!(TAKE_PRODUCT, Num::F32, Num::F32));
        Ok(first)
    }

    pub(super) fn cross(&mut self, a: Val, b: Val) -> Outcome<Val> {
        let mut term = |i, j| self.cross_term([a.at(i)?, b.at(j)?, b.at(i)?, a.at(j)?]);
        let parts = [term(1, 2)?, term(2, 0)?, term(0, 1)?];
        self.join(&parts)
    }

    pub(super) fn determinant(&mut self, matrix: Matrix) -> Outcome<Val> {
        let all = (1 << matrix.columns) - 1;
        self.minor(matrix, all, all)
    }

    /// The determinant of the columns and rows whose bits are set.
    fn minor(&mut self, matrix: Matrix, columns: u32, rows: u32) -> Outcome<Val> {
        let column = columns.trailing_zeros();
        if columns.count_ones() <= 1 {
            return matrix.at(column.min(4), rows.trailing_zeros().min(4));
        }
        let mut total = None;
        for (order, row) in (0..matrix.columns)
            .filter(|row| rows >> row & 1 != 0)
            .enumerate()
        {
            let rest = self.minor(matrix, columns ^ 1 << column, rows ^ 1 << row)?;
            let term = self.map_op(Op::FMul, &[matrix.at(column, row)?, rest])?;
            total = Some(match total {
                Some(total) => {
                    self.map(if order % 2 == 0 { F_ADD } else { F_SUB }, &[total, term])?
                }
                None => term,
            });
        }
        total.ok_or(Halt::Invalid)
    }

    pub(super) fn inverse(&mut self, matrix: Matrix) -> Outcome<Val> {
        let (size, all) = (matrix.columns, (1 << matrix.columns) - 1);
        let mut cofactors = Vec::new();
        for index in 0..size * size {
            let (column, row) = (index / size, index % size);
            let minor = self.minor(matrix, all ^ 1 << row, all ^ 1 << column)?;
            cofactors.push(if (column + row) % 2 == 0 {
                minor
            } else {
                self.map_op(Op::FNegate, &[minor])?
            });
        }
        let (adjugate, determinant) = (self.join(&cofactors)?, self.determinant(matrix)?);
        let divide: ScalarFn = |n, a, determinant, _| {
            F_DIV(n, a, determinant, 0).filter(|_| n.from.decode(determinant) != 0.0)
        };
        self.map(divide, &[adjugate, determinant])
    }
}
