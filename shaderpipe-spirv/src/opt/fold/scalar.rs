//! One operation on one component. Values are bits, with zeros above their width.

use spirv::{GlslStd450Op as Glsl, Op};

use super::{from_f64, to_f64};
use crate::opt::ir::{Class, Scalar};

/// The result of `op`, where `from` is the first operand's type and `to` the result's.
pub(in crate::opt) fn evaluate(
    op: Op,
    from: Scalar,
    to: Scalar,
    operands: [u64; 3],
) -> Option<u64> {
    let bits = match from.class {
        _ if matches!(op, Op::Bitcast) && to.class == Class::Float => {
            to_f64(operands[0], to.width).map(|_| operands[0])
        }
        _ if matches!(op, Op::Bitcast) => Some(operands[0]),
        Class::Float => float(op, from, to, operands),
        Class::Int | Class::Bool => integer(op, from, to, operands),
    };
    bits.map(|bits| bits & to.ones())
}

fn integer(op: Op, from: Scalar, to: Scalar, [a, b, c]: [u64; 3]) -> Option<u64> {
    let (x, y, width) = (from.extend(a), from.extend(b), from.width as u64);
    let divides = y != 0 && !(y == -1 && a == 1 << (width - 1));
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::SNegate => a.wrapping_neg(),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv if divides => (x / y) as u64,
        // Vulkan leaves the remainder of negative operands undefined.
        Op::SRem | Op::SMod if x >= 0 && y > 0 => (x % y) as u64,
        Op::Not | Op::LogicalNot => !a,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::ShiftLeftLogical if b < width => a << b,
        Op::ShiftRightLogical if b < width => a >> b,
        Op::ShiftRightArithmetic if b < width => (x >> b) as u64,
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => a.reverse_bits() >> (64 - width),
        Op::BitFieldUExtract | Op::BitFieldSExtract if b > width || c > width - b => return None,
        Op::BitFieldUExtract | Op::BitFieldSExtract if c == 0 => 0,
        Op::BitFieldUExtract => a << (64 - b - c) >> (64 - c),
        Op::BitFieldSExtract => ((a << (64 - b - c)) as i64 >> (64 - c)) as u64,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (x < y).into(),
        Op::SLessThanEqual => (x <= y).into(),
        Op::SGreaterThan => (x > y).into(),
        Op::SGreaterThanEqual => (x >= y).into(),
        Op::UConvert => a,
        Op::SConvert => x as u64,
        Op::ConvertUToF if a < 1 << 53 => exactly(a as f64, to.width)?,
        Op::ConvertSToF if x.unsigned_abs() < 1 << 53 => exactly(x as f64, to.width)?,
        _ => return None,
    })
}

/// Devices choose how a conversion rounds, so only one that needs no rounding is folded.
fn exactly(value: f64, width: u32) -> Option<u64> {
    from_f64(value, width).filter(|&bits| to_f64(bits, width) == Some(value))
}

fn float(op: Op, from: Scalar, to: Scalar, [a, b, _]: [u64; 3]) -> Option<u64> {
    let (x, y) = (to_f64(a, from.width)?, to_f64(b, from.width)?);
    // Neither is a NaN, so the ordered and unordered comparisons agree.
    Some(match op {
        Op::FAdd => from_f64(x + y, to.width)?,
        Op::FSub => from_f64(x - y, to.width)?,
        Op::FMul => from_f64(x * y, to.width)?,
        Op::FDiv => from_f64(x / y, to.width)?,
        Op::FNegate => from_f64(-x, to.width)?,
        Op::FConvert => exactly(x, to.width)?,
        Op::QuantizeToF16 => exactly(x, 16).map(|_| a)?,
        Op::ConvertFToU if x > -1.0 && x < 2f64.powi(to.width as i32) => x as u64,
        Op::ConvertFToS if x.abs() < 2f64.powi(to.width as i32 - 1) => x as i64 as u64,
        Op::IsNan | Op::IsInf => 0,
        Op::FOrdEqual | Op::FUnordEqual => (x == y).into(),
        Op::FOrdNotEqual | Op::FUnordNotEqual => (x != y).into(),
        Op::FOrdLessThan | Op::FUnordLessThan => (x < y).into(),
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => (x <= y).into(),
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => (x > y).into(),
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => (x >= y).into(),
        _ => return None,
    })
}

/// The result of a GLSL.std.450 instruction whose operands and result all have the type `ty`.
pub(super) fn evaluate_glsl(op: Glsl, ty: Scalar, [a, b, c]: [u64; 3]) -> Option<u64> {
    if ty.class == Class::Float {
        let [x, y, z] = [
            to_f64(a, ty.width)?,
            to_f64(b, ty.width)?,
            to_f64(c, ty.width)?,
        ];
        return from_f64(glsl_float(op, x, y, z)?, ty.width);
    }
    let [x, y, z] = [a, b, c].map(|bits| ty.extend(bits));
    Some(match op {
        Glsl::SAbs => x.unsigned_abs(),
        Glsl::SSign => x.signum() as u64,
        Glsl::UMin => a.min(b),
        Glsl::UMax => a.max(b),
        Glsl::SMin => x.min(y) as u64,
        Glsl::SMax => x.max(y) as u64,
        Glsl::UClamp if b <= c => a.clamp(b, c),
        Glsl::SClamp if y <= z => x.clamp(y, z) as u64,
        Glsl::FindILsb if a != 0 => a.trailing_zeros().into(),
        Glsl::FindUMsb => a.checked_ilog2()?.into(),
        _ => return None,
    })
}

/// A function where it is defined. Elsewhere the result is `None`, or a NaN or an infinity, which is not folded.
pub(super) fn transcendental(op: Glsl, x: f64, y: f64) -> Option<f64> {
    Some(match op {
        Glsl::Sin => x.sin(),
        Glsl::Cos => x.cos(),
        Glsl::Tan => x.tan(),
        Glsl::Asin => x.asin(),
        Glsl::Acos => x.acos(),
        Glsl::Atan => x.atan(),
        Glsl::Atan2 if x != 0.0 || y != 0.0 => x.atan2(y),
        Glsl::Exp => x.exp(),
        Glsl::Exp2 => x.exp2(),
        Glsl::Log => x.ln(),
        Glsl::Log2 => x.log2(),
        Glsl::Pow if x > 0.0 => x.powf(y),
        Glsl::Sqrt => x.sqrt(),
        Glsl::InverseSqrt => x.sqrt().recip(),
        Glsl::Radians => x.to_radians(),
        Glsl::Degrees => x.to_degrees(),
        _ => return None,
    })
}

/// By default, functions such as `sin` are left to the device: its answer may differ from ours, and then the same call would
/// give one value for a constant and another for a variable.
fn glsl_float(op: Glsl, x: f64, y: f64, z: f64) -> Option<f64> {
    let min = |x: f64, y: f64| if y < x { y } else { x };
    let max = |x: f64, y: f64| if x < y { y } else { x };
    Some(match op {
        Glsl::FAbs => x.abs(),
        Glsl::FSign if x != 0.0 => x.signum(),
        Glsl::Floor => x.floor(),
        Glsl::Ceil => x.ceil(),
        Glsl::Trunc => x.trunc(),
        Glsl::RoundEven => x.round_ties_even(),
        Glsl::Fract if x >= 0.0 => x - x.floor(),
        Glsl::Sqrt if x.sqrt().fract() == 0.0 => x.sqrt(),
        Glsl::FMin | Glsl::NMin => min(x, y),
        Glsl::FMax | Glsl::NMax => max(x, y),
        Glsl::FClamp | Glsl::NClamp if y <= z => min(max(x, y), z),
        Glsl::Step => f64::from(u8::from(y >= x)),
        _ => return None,
    })
}
