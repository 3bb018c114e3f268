//! Computes instructions whose operands are all constants.
//!
//! Nothing is folded whose result is undefined or up to the device: a division by zero, an over-wide shift, a
//! conversion out of range, or a float operation that takes or gives a NaN, an infinity or a denormal.

mod float;
mod linear;
mod scalar;

use spirv::{GlslStd450Op as Glsl, Op};

pub(super) use float::{from_f64, to_f64};
pub(super) use scalar::evaluate;

use super::ir::{Class, Scalar, Shader};
use crate::module::Id;

/// The most components of a vector that is folded.
pub(super) const MAX_LANES: usize = 4;
/// The most parts of a null constant that an insertion spells out.
const MAX_SPELLED_PARTS: u32 = 64;

/// The constant that `op` gives, where each id among `args` is a constant.
pub(super) fn constant(s: &mut Shader, op: Op, ty: Id, args: &[u32]) -> Option<Id> {
    if !s.is_plain_data(ty) {
        return None;
    }
    match (op, args) {
        (Op::CompositeExtract, [composite, path @ ..]) => path
            .iter()
            .try_fold(*composite, |at, &index| part(s, at, index)),
        (Op::CompositeInsert, [object, composite, path @ ..]) => {
            insert(s, *object, *composite, path)
        }
        (Op::VectorShuffle, &[first, second, ref picks @ ..]) => {
            let split = s.lanes(s.ty(first));
            let mut pick = |&at: &u32| {
                if at < split {
                    part(s, first, at)
                } else {
                    part(s, second, at - split)
                }
            };
            let parts = picks.iter().map(&mut pick).collect::<Option<Vec<_>>>()?;
            Some(s.intern(Op::ConstantComposite, ty, &parts))
        }
        (Op::Select, &[condition, yes, no]) => match s.splat_bits(condition) {
            Some(bit) => Some(if bit == 0 { no } else { yes }),
            None => by_lane(s, ty, args, |_, _, [bit, yes, no]| {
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
        (Op::VectorTimesScalar, _) => constant(s, Op::FMul, ty, args),
        (Op::Bitcast, &[value]) if s.lanes(s.ty(value)) != s.lanes(ty) => None,
        (Op::ExtInst, &[set, number, ref rest @ ..])
            if s.ext_set(set) == Some(crate::grammar::ExtSet::Glsl) =>
        {
            let op = Glsl::from_u32(number)?;
            by_lane(s, ty, rest, |from, _, lanes| {
                scalar::evaluate_glsl(op, from, lanes)
            })
        }
        _ => by_lane(s, ty, args, |from, to, lanes| evaluate(op, from, to, lanes)),
    }
}

/// Like `constant`, for the GLSL.std.450 instruction `id`, where the device's own result could differ in its last bits.
pub(super) fn approximate(s: &mut Shader, id: Id) -> Option<Id> {
    let (op, args) = (s.glsl_op(id)?, s.args(id)[2..].to_vec());
    by_lane(s, s.ty(id), &args, |from, _, [x, y, _]| {
        let width = Some(from.width).filter(|_| from.class == Class::Float)?;
        from_f64(
            scalar::transcendental(op, to_f64(x, width)?, to_f64(y, width)?)?,
            width,
        )
    })
}

/// A member, element or component of a constant.
pub(super) fn part(s: &mut Shader, composite: Id, index: u32) -> Option<Id> {
    let ty = s.ty(composite);
    if index >= s.member_count(ty)? {
        return None;
    }
    let member = s.member_type(ty, index);
    match s.op(composite) {
        Op::ConstantComposite => Some(s.arg(composite, index)),
        Op::ConstantNull if s.scalar(member).is_some() && !s.is_vector(member) => {
            Some(s.scalar_constant(member, 0))
        }
        Op::ConstantNull => Some(s.intern(Op::ConstantNull, member, &[])),
        _ => None,
    }
}

fn insert(s: &mut Shader, object: Id, composite: Id, path: &[u32]) -> Option<Id> {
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
    Some(s.intern(Op::ConstantComposite, s.ty(composite), &parts))
}

/// Applies `each` to the components of up to three operands, given the first operand's type and the result's.
fn by_lane(
    s: &mut Shader,
    ty: Id,
    args: &[Id],
    each: impl Fn(Scalar, Scalar, [u64; 3]) -> Option<u64>,
) -> Option<Id> {
    let (from, to, count) = (
        s.scalar(s.ty(*args.first()?))?,
        s.scalar(ty)?,
        s.lanes(ty) as usize,
    );
    let has_floats = from.class == Class::Float || to.class == Class::Float;
    if args.len() > 3 || count > MAX_LANES || (has_floats && s.features.float_modes) {
        return None;
    }
    let mut results = [0; MAX_LANES];
    for (lane, result) in results[..count].iter_mut().enumerate() {
        let mut operands = [0; 3];
        for (operand, &arg) in operands.iter_mut().zip(args) {
            if s.lanes(s.ty(arg)) as usize != count && s.is_vector(s.ty(arg)) {
                return None;
            }
            *operand = s.constant_bits(arg, lane as u32)?;
        }
        *result = each(from, to, operands)?;
    }
    let mut parts = [0; MAX_LANES];
    for lane in 0..count {
        parts[lane] = s.scalar_constant(s.lane_type(ty), results[lane]);
    }
    Some(if s.is_vector(ty) {
        s.intern(Op::ConstantComposite, ty, &parts[..count])
    } else {
        parts[0]
    })
}
