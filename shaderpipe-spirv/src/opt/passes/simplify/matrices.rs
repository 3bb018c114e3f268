//! Products with a transposed matrix. Slang unpacks each column-major matrix of a buffer element by element, into its
//! transpose, which takes twenty instructions.

use spirv::Op;

use super::{Rule, Walk};
use crate::opt::fold::MAX_LANES;
use crate::opt::ir::views::{Binary, Composite};
use crate::opt::ir::{Form, Span, Value, flag};
use crate::opt::semantics::Rewrites;

impl Walk<'_> {
    pub(super) fn matrix_product(&mut self, inst: Value) -> Rule {
        // A driver may sum the two forms in different orders.
        if !self.s.allows(Rewrites::CONTEXT) || self.s.has(inst, flag::NO_CONTRACTION) {
            return Rule::Keep;
        }
        let (a, b) = Binary(inst).operands(self.s);
        match self.s.op(inst) {
            // Multiplying by a transpose is multiplying from the other side.
            Op::MatrixTimesVector if let Some(matrix) = self.untransposed(a, inst) => {
                self.rewrite(inst, Form::Binary(Op::VectorTimesMatrix, b, matrix))
            }
            Op::VectorTimesMatrix if let Some(matrix) = self.untransposed(b, inst) => {
                self.rewrite(inst, Form::Binary(Op::MatrixTimesVector, matrix, a))
            }
            Op::MatrixTimesMatrix => {
                for operand in self.s.uses(inst) {
                    let matrix = self.s.get(operand);
                    if let Some(rows) = self.gather_rows(matrix, inst) {
                        let same =
                            self.emit(inst, self.s.ty(matrix), Form::Unary(Op::Transpose, rows));
                        self.s.set(operand, same);
                    }
                }
                Rule::Keep
            }
            _ => Rule::Keep,
        }
    }

    /// The matrix whose transpose is `matrix`, if that is shorter to compute.
    fn untransposed(&mut self, matrix: Value, user: Value) -> Option<Value> {
        self.operand_of(matrix, Op::Transpose, user)
            .or_else(|| self.gather_rows(matrix, user))
    }

    /// If `matrix` is constructed so that each row is the start of one vector, the matrix that has those as columns.
    fn gather_rows(&mut self, matrix: Value, user: Value) -> Option<Value> {
        if !self.s.is(matrix, Op::CompositeConstruct)
            || self.s.has(matrix, flag::DECORATIONS)
            || self.s.has(user, flag::DECORATIONS)
        {
            return None;
        }
        let column_type = self.s.member_type(self.s.ty(matrix), 0);
        let (width, height) = (
            Composite(matrix).parts(self.s).len(),
            self.s.lanes(column_type),
        );
        let mut rows = [Value::NONE; MAX_LANES];
        for at in Span::new(0, width) {
            let column = Composite(matrix).part(self.s, at);
            for row in Span::new(0, height) {
                let (lane, source) = (self.lane(column, row), &mut rows[row as usize]);
                if lane.vector.is_none() || lane.index != at || (at > 0 && lane.vector != *source) {
                    return None;
                }
                *source = lane.vector;
            }
        }
        let (rows, picks) = (
            &mut rows[..height as usize],
            &[0, 1, 2, 3][..width as usize],
        );
        let row_type = self.s.vector_type(self.s.lane_type(column_type), width);
        for row in rows.iter_mut() {
            if self.s.ty(*row) != row_type {
                *row = self.emit(
                    user,
                    row_type,
                    Form::Shuffle {
                        first: *row,
                        second: *row,
                        picks,
                    },
                );
            }
        }
        let ty = self.s.matrix_type(row_type, height);
        Some(self.emit(user, ty, Form::Construct(rows)))
    }
}
