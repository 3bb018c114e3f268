//! Constant folding: computes instructions whose operands are all constants.
//!
//! Nothing is folded whose result is undefined or up to the device: a division by zero, an over-wide shift, a
//! conversion out of range, or a float operation that takes or gives a NaN, an infinity or a denormal.

mod float;
mod linear;
mod scalar;

use spirv::Op;

pub(super) use float::{from_f64, to_f64};
pub(super) use scalar::evaluate;

use super::ir::views::{Composite, ExtInst, Extract, Insert, Shuffle};
use super::ir::{Scalar, Shader, Type, Value, flag};
use super::semantics::Rewrites;

/// The most components of a vector that is folded.
pub(super) const MAX_LANES: usize = 4;
/// The most parts of a null constant that an insertion spells out.
const MAX_SPELLED_PARTS: u32 = 64;

/// The constant that `inst` gives, if its operands are all constants and it can be folded.
#[inline(always)]
pub(super) fn if_constant(s: &mut Shader, inst: Value) -> Option<Value> {
    for operand in s.operands(inst) {
        if !s.has(operand, flag::CONSTANT) && !s.is(operand, Op::ExtInstImport) {
            return None;
        }
    }
    instruction(s, inst)
}

/// The constant that `inst` gives. Its operands must all be constants.
pub(super) fn instruction(s: &mut Shader, inst: Value) -> Option<Value> {
    let ty = s.ty(inst);
    match s.op(inst) {
        _ if !s.is_plain_data(ty) => None,
        Op::CompositeExtract => {
            let path = Extract(inst).path(s).to_vec();
            path.into_iter()
                .try_fold(Extract(inst).composite(s), |at, index| part(s, at, index))
        }
        Op::CompositeInsert => {
            let path = Insert(inst).path(s).to_vec();
            insert(s, Insert(inst).object(s), Insert(inst).composite(s), &path)
        }
        Op::VectorShuffle => {
            let (first, second, picks) = (
                Shuffle(inst).first(s),
                Shuffle(inst).second(s),
                Shuffle(inst).picks(s).to_vec(),
            );
            let split = s.lanes(s.ty(first));
            let pick = |at: u32| {
                if at < split {
                    part(s, first, at)
                } else {
                    part(s, second, at - split)
                }
            };
            let parts = picks.into_iter().map(pick).collect::<Option<Vec<_>>>()?;
            Some(s.composite_constant(ty, &parts))
        }
        Op::ExtInst => {
            let (op, operands) = (ExtInst(inst).glsl(s)?, arguments(s, inst));
            by_lane(s, ty, &operands, |from, _, lanes| {
                scalar::evaluate_glsl(op, from, lanes)
            })
        }
        op => {
            let count = (1..=3).find(|&count| s.has_arity(inst, count))?;
            let mut operands = [Value::NONE; 3];
            operands
                .iter_mut()
                .zip(s.operands(inst))
                .for_each(|(slot, operand)| *slot = operand);
            apply(s, op, ty, &operands[..count as usize])
        }
    }
}

/// The constant that `op` gives on constants, where it has no literal operands.
pub(super) fn apply(s: &mut Shader, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    match (op, operands) {
        (Op::Select, &[condition, yes, no]) => match s.splat_bits(condition) {
            Some(bit) => Some(if bit == 0 { no } else { yes }),
            None => by_lane(s, ty, operands, |_, _, [bit, yes, no]| {
                Some(if bit == 0 { no } else { yes })
            }),
        },
        (Op::Any | Op::All, &[vector]) => {
            let bits = (0..s.lanes(s.ty(vector)))
                .map(|lane| s.constant_bits(vector, lane))
                .collect::<Option<Vec<_>>>()?;
            Some(s.bool_constant(if op == Op::Any {
                bits.contains(&1)
            } else {
                !bits.contains(&0)
            }))
        }
        (
            Op::Dot | Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix,
            &[a, b],
        ) => linear::product(s, op, ty, a, b),
        (Op::VectorTimesScalar, _) => apply(s, Op::FMul, ty, operands),
        (Op::Bitcast, &[value]) if s.lanes(s.ty(value)) != s.lanes(ty) => None,
        _ => by_lane(s, ty, operands, |from, to, lanes| {
            evaluate(op, from, to, lanes)
        }),
    }
}

/// Folds a GLSL.std.450 instruction where the device's own result could differ in its last bits.
pub(super) fn approximate(s: &mut Shader, inst: Value) -> Option<Value> {
    let (op, operands) = (ExtInst(inst).glsl(s)?, arguments(s, inst));
    by_lane(s, s.ty(inst), &operands, |from, _, [x, y, _]| {
        let width = Some(from.width).filter(|_| from.is_float())?;
        from_f64(
            scalar::transcendental(op, to_f64(x, width)?, to_f64(y, width)?)?,
            width,
        )
    })
}

fn arguments(s: &Shader, inst: Value) -> Vec<Value> {
    ExtInst(inst).arguments(s).values(s).collect()
}

/// A member, element or component of a constant.
pub(super) fn part(s: &mut Shader, composite: Value, index: u32) -> Option<Value> {
    let ty = s.ty(composite);
    if index >= s.member_count(ty)? {
        return None;
    }
    let member = s.member_type(ty, index);
    match s.op(composite) {
        Op::ConstantComposite => Some(Composite(composite).part(s, index)),
        Op::ConstantNull if s.scalar(member).is_some() && !s.is_vector(member) => {
            Some(s.scalar_constant(member, 0))
        }
        Op::ConstantNull => Some(s.null_constant(member)),
        _ => None,
    }
}

fn insert(s: &mut Shader, object: Value, composite: Value, path: &[u32]) -> Option<Value> {
    let [index, rest @ ..] = path else {
        return Some(object);
    };
    let count = s
        .member_count(s.ty(composite))
        .filter(|&count| count <= MAX_SPELLED_PARTS)?;
    let mut parts = (0..count)
        .map(|at| part(s, composite, at))
        .collect::<Option<Vec<_>>>()?;
    parts[*index as usize] = insert(s, object, *parts.get(*index as usize)?, rest)?;
    Some(s.composite_constant(s.ty(composite), &parts))
}

/// Applies `each` to the components of up to three operands, given the first operand's type and the result's.
fn by_lane(
    s: &mut Shader,
    ty: Type,
    operands: &[Value],
    each: impl Fn(Scalar, Scalar, [u64; 3]) -> Option<u64>,
) -> Option<Value> {
    let (from, to, count) = (
        s.scalar(s.ty(*operands.first()?))?,
        s.scalar(ty)?,
        s.lanes(ty) as usize,
    );
    let has_floats = from.is_float() || to.is_float();
    if operands.len() > 3 || count > MAX_LANES || (has_floats && !s.allows(Rewrites::FLOATS)) {
        return None;
    }
    let mut results = [0; MAX_LANES];
    for (lane, result) in results[..count].iter_mut().enumerate() {
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(operands) {
            if s.lanes(s.ty(operand)) as usize != count && s.is_vector(s.ty(operand)) {
                return None;
            }
            *bits = s.constant_bits(operand, lane as u32)?;
        }
        *result = each(from, to, bits)?;
    }
    let mut parts = [Value::NONE; MAX_LANES];
    for lane in 0..count {
        parts[lane] = s.scalar_constant(s.lane_type(ty), results[lane]);
    }
    Some(if s.is_vector(ty) {
        s.composite_constant(ty, &parts[..count])
    } else {
        parts[0]
    })
}
