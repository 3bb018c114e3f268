//! Products of constant vectors and matrices. Each sum runs in the order of its components, rounding at every step.

use spirv::Op;

use super::{evaluate, part};
use crate::opt::ir::{Shader, Type, Value};
use crate::opt::semantics::Rewrites;

pub(super) fn product(s: &mut Shader, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
    let results: Vec<Value> = match op {
        Op::Dot => {
            let (a, b) = (parts(s, a)?, parts(s, b)?);
            return dot(s, ty, &a, &b);
        }
        Op::VectorTimesMatrix => {
            let columns = parts(s, b)?.into_iter();
            columns
                .map(|column| product(s, Op::Dot, s.lane_type(ty), a, column))
                .collect::<Option<_>>()?
        }
        Op::MatrixTimesVector => {
            let (columns, vector, rows) = (parts(s, a)?, parts(s, b)?, s.lanes(ty));
            let lane = |row: u32| {
                let row: Vec<Value> = columns
                    .iter()
                    .map(|&column| part(s, column, row))
                    .collect::<Option<_>>()?;
                dot(s, s.lane_type(ty), &row, &vector)
            };
            (0..rows).map(lane).collect::<Option<_>>()?
        }
        _ => {
            let columns = parts(s, b)?.into_iter();
            columns
                .map(|column| product(s, Op::MatrixTimesVector, s.member_type(ty, 0), a, column))
                .collect::<Option<_>>()?
        }
    };
    Some(s.composite_constant(ty, &results))
}

fn parts(s: &mut Shader, composite: Value) -> Option<Vec<Value>> {
    (0..s.member_count(s.ty(composite))?)
        .map(|index| part(s, composite, index))
        .collect()
}

fn dot(s: &mut Shader, ty: Type, a: &[Value], b: &[Value]) -> Option<Value> {
    let scalar = s
        .scalar(ty)
        .filter(|_| s.allows(Rewrites::FLOATS) && s.ty(a[0]) == ty)?;
    let term = |at: usize| {
        evaluate(
            Op::FMul,
            scalar,
            scalar,
            [s.constant_bits(a[at], 0)?, s.constant_bits(b[at], 0)?, 0],
        )
    };
    let sum = (1..a.len()).try_fold(term(0)?, |sum, at| {
        evaluate(Op::FAdd, scalar, scalar, [sum, term(at)?, 0])
    })?;
    Some(s.scalar_constant(ty, sum))
}
