//! The core instructions that work on one component at a time.
//!
//! Floats are computed as `f64` and rounded once, which for `+`, `-`, `*`, `/` and square roots is the correctly
//! rounded result in every narrower format.

use spirv::{FPRoundingMode, Op};

use super::number::Num;

/// The kinds of an operation's first operand and of its result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nums {
    pub from: Num,
    pub to: Num,
}

/// An operation on up to three scalars. It gives `None` where the result is undefined, and need not clear the bits
/// above the result's width.
pub(crate) type ScalarFn = fn(Nums, u64, u64, u64) -> Option<u64>;

/// A `ScalarFn` from an expression in floats, which may say where it is defined.
macro_rules! float {
    (|$x:ident $(, $y:ident $(, $z:ident)?)?| $value:expr $(, if $defined:expr)?) => {
        |n, a, _b, _c| {
            let $x = n.from.decode(a);
            $(let $y = n.from.decode(_b); $(let $z = n.from.decode(_c);)?)?
            $(let defined: bool = $defined; if !defined { return None; })?
            Some(n.to.encode($value))
        }
    };
}
pub(super) use float;

/// A `ScalarFn` that compares floats.
macro_rules! compare {
    (|$x:ident, $y:ident| $holds:expr) => {
        |n, a, b, _| {
            let ($x, $y) = (n.from.decode(a), n.from.decode(b));
            Some($holds as u64)
        }
    };
}

pub(super) const IDENTITY: ScalarFn = |_, a, _, _| Some(a);
pub(super) const SIGN_EXTEND: ScalarFn = |n, a, _, _| Some(n.from.signed(a) as u64);
pub(super) const I_ADD: ScalarFn = |_, a, b, _| Some(a.wrapping_add(b));
pub(super) const I_MUL: ScalarFn = |_, a, b, _| Some(a.wrapping_mul(b));
pub(super) const AND: ScalarFn = |_, a, b, _| Some(a & b);
pub(super) const OR: ScalarFn = |_, a, b, _| Some(a | b);
pub(super) const XOR: ScalarFn = |_, a, b, _| Some(a ^ b);
pub(super) const U_MIN: ScalarFn = |_, a, b, _| Some(a.min(b));
pub(super) const U_MAX: ScalarFn = |_, a, b, _| Some(a.max(b));
pub(super) const S_MIN: ScalarFn = |n, a, b, _| Some(n.from.signed(a).min(n.from.signed(b)) as u64);
pub(super) const S_MAX: ScalarFn = |n, a, b, _| Some(n.from.signed(a).max(n.from.signed(b)) as u64);
pub(super) const F_CONVERT: ScalarFn = float!(|x| x);
pub(super) const F_ADD: ScalarFn = float!(|x, y| x + y);
pub(super) const F_SUB: ScalarFn = float!(|x, y| x - y);
pub(super) const F_MUL: ScalarFn = float!(|x, y| x * y);
pub(super) const F_DIV: ScalarFn = float!(|x, y| x / y);
pub(super) const F_NEGATE: ScalarFn = |n, a, _, _| Some(a ^ n.from.sign_bit());
pub(super) const F_LESS: ScalarFn = compare!(|x, y| x < y);
/// The minimum and maximum that prefer a number to a NaN.
pub(super) const N_MIN: ScalarFn = float!(|x, y| if y < x || x.is_nan() { y } else { x });
pub(super) const N_MAX: ScalarFn = float!(|x, y| if x < y || x.is_nan() { y } else { x });
pub(super) const FMA: ScalarFn = |n, a, b, c| {
    let (x, y, z) = (n.from.decode(a), n.from.decode(b), n.from.decode(c));
    Some(match n.from {
        Num::F32 => (x as f32).mul_add(y as f32, z as f32).to_bits() as u64,
        Num::F64 => x.mul_add(y, z).to_bits(),
        _ => n.to.encode(x * y + z),
    })
};
/// A float's bits. A device need not keep a NaN's sign or payload.
pub(super) const FLOAT_BITS: ScalarFn = |n, a, _, _| {
    if n.from.decode(a).is_nan() {
        None
    } else {
        Some(a)
    }
};

/// The operation of `op`, if it is one that applies to each component of its operands.
pub(super) const fn componentwise(op: Op) -> Option<ScalarFn> {
    Some(match op {
        Op::IAdd => I_ADD,
        Op::ISub => |_, a, b, _| Some(a.wrapping_sub(b)),
        Op::IMul => I_MUL,
        Op::SNegate => |_, a, _, _| Some(a.wrapping_neg()),
        Op::UDiv => |_, a, b, _| a.checked_div(b),
        Op::UMod => |_, a, b, _| a.checked_rem(b),
        Op::SDiv => |n, a, b, _| signed_division(n, a, b).map(|(x, y)| (x / y) as u64),
        Op::SRem => |n, a, b, _| signed_division(n, a, b).map(|(x, y)| (x % y) as u64),
        Op::SMod => |n, a, b, _| {
            let (x, y) = signed_division(n, a, b)?;
            Some(if x % y != 0 && (x < 0) != (y < 0) {
                x % y + y
            } else {
                x % y
            } as u64)
        },
        Op::ShiftLeftLogical => |n, a, b, _| {
            if b < n.from.bits() as u64 {
                Some(a << b)
            } else {
                None
            }
        },
        Op::ShiftRightLogical => |n, a, b, _| {
            if b < n.from.bits() as u64 {
                Some(a >> b)
            } else {
                None
            }
        },
        Op::ShiftRightArithmetic => {
            |n, a, b, _| (b < n.from.bits() as u64).then(|| (n.from.signed(a) >> b) as u64)
        }
        Op::BitwiseAnd => AND,
        Op::BitwiseOr => OR,
        Op::BitwiseXor | Op::LogicalNotEqual => XOR,
        Op::Not | Op::LogicalNot => |_, a, _, _| Some(!a),
        Op::BitCount => |_, a, _, _| Some(a.count_ones() as u64),
        Op::BitReverse => |n, a, _, _| Some(a.reverse_bits() >> (64 - n.from.bits())),
        Op::BitFieldUExtract => {
            |n, a, offset, count| Some((a & field(n.from, offset, count)?) >> (offset & 63))
        }
        Op::BitFieldSExtract => |n, a, offset, count| {
            let bits = a & field(n.from, offset, count)?;
            Some(if count == 0 {
                0
            } else {
                ((bits << (64 - offset - count)) as i64 >> (64 - count)) as u64
            })
        },

        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => |_, a, b, _| Some((a == b) as u64),
        Op::INotEqual | Op::PtrNotEqual => |_, a, b, _| Some((a != b) as u64),
        Op::ULessThan => |_, a, b, _| Some((a < b) as u64),
        Op::ULessThanEqual => |_, a, b, _| Some((a <= b) as u64),
        Op::UGreaterThan => |_, a, b, _| Some((a > b) as u64),
        Op::UGreaterThanEqual => |_, a, b, _| Some((a >= b) as u64),
        Op::SLessThan => |n, a, b, _| Some((n.from.signed(a) < n.from.signed(b)) as u64),
        Op::SLessThanEqual => |n, a, b, _| Some((n.from.signed(a) <= n.from.signed(b)) as u64),
        Op::SGreaterThan => |n, a, b, _| Some((n.from.signed(a) > n.from.signed(b)) as u64),
        Op::SGreaterThanEqual => |n, a, b, _| Some((n.from.signed(a) >= n.from.signed(b)) as u64),

        Op::FAdd => F_ADD,
        Op::FSub => F_SUB,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => F_MUL,
        Op::FDiv => F_DIV,
        Op::FNegate => F_NEGATE,
        Op::FmaKHR => FMA,
        Op::FRem => float!(|x, y| x % y, if y != 0.0),
        Op::FMod => {
            float!(|x, y| if x % y != 0.0 && (x < 0.0) != (y < 0.0) { x % y + y } else { x % y }, if y != 0.0)
        }
        Op::IsNan => |n, a, _, _| Some(n.from.decode(a).is_nan() as u64),
        Op::IsInf => |n, a, _, _| Some(n.from.decode(a).is_infinite() as u64),
        Op::FOrdEqual => compare!(|x, y| x == y),
        Op::FOrdNotEqual => compare!(|x, y| x != y && !unordered(x, y)),
        Op::FOrdLessThan => F_LESS,
        Op::FOrdLessThanEqual => compare!(|x, y| x <= y),
        Op::FOrdGreaterThan => compare!(|x, y| x > y),
        Op::FOrdGreaterThanEqual => compare!(|x, y| x >= y),
        Op::FUnordEqual => compare!(|x, y| x == y || unordered(x, y)),
        Op::FUnordNotEqual => compare!(|x, y| x != y),
        Op::FUnordLessThan => compare!(|x, y| x < y || unordered(x, y)),
        Op::FUnordLessThanEqual => compare!(|x, y| x <= y || unordered(x, y)),
        Op::FUnordGreaterThan => compare!(|x, y| x > y || unordered(x, y)),
        Op::FUnordGreaterThanEqual => compare!(|x, y| x >= y || unordered(x, y)),

        Op::UConvert | Op::ConvertPtrToU | Op::ConvertUToPtr => IDENTITY,
        Op::SConvert => SIGN_EXTEND,
        Op::FConvert => F_CONVERT,
        Op::ConvertUToF => |n, a, _, _| {
            Some(n.to.encode(if matches!(n.to, Num::F32) {
                a as f32 as f64
            } else {
                a as f64
            }))
        },
        Op::ConvertSToF => |n, a, _, _| {
            let x = n.from.signed(a);
            Some(n.to.encode(if matches!(n.to, Num::F32) {
                x as f32 as f64
            } else {
                x as f64
            }))
        },
        Op::ConvertFToU => |n, a, _, _| {
            let x = n.from.decode(a);
            (x > -1.0 && x < 2.0 * n.to.sign_bit() as f64).then_some(x as u64)
        },
        Op::ConvertFToS => |n, a, _, _| {
            let (x, limit) = (n.from.decode(a).trunc(), n.to.sign_bit() as f64);
            (x >= -limit && x < limit).then_some(x as i64 as u64)
        },
        Op::QuantizeToF16 => |n, a, _, _| {
            let x = Num::F16.decode(Num::F16.encode(n.from.decode(a)));
            Some(n.to.encode(if x.abs() < Num::F16.decode(0x400) {
                0f64.copysign(x)
            } else {
                x
            }))
        },
        _ => return None,
    })
}

/// The low and the high member of an instruction that gives both halves of a result.
pub(super) fn halves(op: Op) -> Option<[ScalarFn; 2]> {
    Some(match op {
        Op::IAddCarry => [I_ADD, |n, a, b, _| {
            Some(((a as u128 + b as u128) >> n.from.bits()) as u64)
        }],
        Op::ISubBorrow => [
            |_, a, b, _| Some(a.wrapping_sub(b)),
            |_, a, b, _| Some((a < b) as u64),
        ],
        Op::UMulExtended => [I_MUL, |n, a, b, _| {
            Some(((a as u128 * b as u128) >> n.from.bits()) as u64)
        }],
        Op::SMulExtended => [I_MUL, |n, a, b, _| {
            Some(((n.from.signed(a) as i128 * n.from.signed(b) as i128) >> n.from.bits()) as u64)
        }],
        _ => return None,
    })
}

/// `OpFConvert` with an explicit rounding mode.
pub(super) fn rounding_conversion(mode: FPRoundingMode) -> ScalarFn {
    match mode {
        FPRoundingMode::RTE => F_CONVERT,
        FPRoundingMode::RTZ => |n, a, _, _| Some(directed(n, a, false)),
        FPRoundingMode::RTP => |n, a, _, _| Some(directed(n, a, n.from.decode(a) > 0.0)),
        FPRoundingMode::RTN => |n, a, _, _| Some(directed(n, a, n.from.decode(a) < 0.0)),
    }
}

/// Converts a float, rounding away from zero or toward it.
fn directed(n: Nums, a: u64, away: bool) -> u64 {
    let exact = n.from.decode(a);
    let nearest = n.to.encode(exact);
    match n.to.decode(nearest).abs().partial_cmp(&exact.abs()) {
        Some(std::cmp::Ordering::Less) if away => nearest + 1,
        Some(std::cmp::Ordering::Greater) if !away => nearest - 1,
        _ => nearest,
    }
}

/// The mask of a bit field, if the field fits.
pub(super) fn field(num: Num, offset: u64, count: u64) -> Option<u64> {
    (offset.checked_add(count)? <= num.bits() as u64)
        .then(|| (((1u128 << count) - 1) << offset) as u64)
}

/// The operands of a signed division, unless it divides by zero or overflows.
fn signed_division(n: Nums, a: u64, b: u64) -> Option<(i64, i64)> {
    let (x, y) = (n.from.signed(a), n.from.signed(b));
    (y != 0 && (y != -1 || x != n.from.signed(n.from.sign_bit()))).then_some((x, y))
}

#[inline(always)]
pub(super) fn unordered(x: f64, y: f64) -> bool {
    x.is_nan() || y.is_nan()
}
