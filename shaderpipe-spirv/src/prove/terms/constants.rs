//! Constants, and what instructions make of them. A result that is undefined or up to the device is not computed.

use spirv::{GlslStd450Op as Glsl, Op};

use super::{F16, F32, Floats, I32, Kind, NONE, Operator, Term, Terms, tag};

/// The number that a float's bits stand for, if it is zero or normal.
pub fn decode(ty: Term, bits: u64) -> Option<f64> {
    let is_zero = bits & ty.ones() >> 1 == 0;
    let (is_normal, number) = if ty == F16 {
        let exponent = (bits >> 10 & 31) as i32;
        let size = (1024 + (bits & 1023)) as f64 * power_of_two(exponent - 25);
        let sign = if bits >> 15 == 0 { 1.0 } else { -1.0 };
        let size = if is_zero { 0.0 } else { size };
        (exponent != 0 && exponent != 31, sign * size)
    } else if ty == F32 {
        let number = f32::from_bits(bits as u32);
        (number.is_normal(), number as f64)
    } else {
        (f64::from_bits(bits).is_normal(), f64::from_bits(bits))
    };
    (is_zero || is_normal).then_some(number)
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The bits of the float nearest to `number`, unless that overflows or underflows.
pub fn encode(ty: Term, number: f64) -> Option<u64> {
    let sign = (number.is_sign_negative() as u64) << (ty.width() - 1);
    if number == 0.0 {
        Some(sign)
    } else if ty == F16 {
        let exponent = (number.to_bits() >> 52 & 2047) as i32 - 1023;
        if !(-15..=15).contains(&exponent) {
            return None;
        }
        let steps = (number.abs() * power_of_two(10 - exponent)).round_ties_even() as u64;
        let bits = (((exponent + 15) as u64) << 10) + steps - 1024;
        (0x400..0x7C00).contains(&bits).then_some(sign | bits)
    } else if ty == F32 {
        let narrow = number as f32;
        narrow.is_normal().then_some(narrow.to_bits() as u64)
    } else {
        number.is_normal().then_some(number.to_bits())
    }
}

pub(super) fn encode_exactly(ty: Term, number: f64) -> Option<u64> {
    encode(ty, number).filter(|&bits| decode(ty, bits) == Some(number))
}

pub fn signed(ty: Term, bits: u64) -> i64 {
    let spare = 64 - ty.width();
    (bits << spare) as i64 >> spare
}

impl Terms {
    #[inline(always)]
    pub fn constant(&mut self, ty: Term, bits: u64) -> Term {
        if ty.0 == I32.0 {
            self.integer(bits as u32)
        } else {
            let bits = bits & ty.ones();
            self.leaf(Kind::Constant, bits as u32, (bits >> 32) as u32, ty)
        }
    }

    /// A 32-bit integer.
    #[inline(always)]
    pub fn integer(&mut self, value: u32) -> Term {
        let is_small = value < self.small_integers.len();
        if is_small && self.small_integers[value] != 0 {
            return Term(self.small_integers[value]);
        }
        let term = self.leaf(Kind::Constant, value, 0, I32);
        if is_small {
            self.small_integers[value] = term.0;
        }
        term
    }

    pub fn literal(&mut self, word: u32) -> Term {
        self.leaf(Kind::Constant, word, 0, NONE)
    }

    /// The bits of a constant.
    #[inline(always)]
    pub fn bits(&self, term: Term) -> Option<u64> {
        if self.is(term, Kind::Constant) {
            let node = self.node(term);
            Some(node.tag as u64 | (node.word() as u64) << 32)
        } else {
            None
        }
    }

    /// The value of a float constant that is zero or normal.
    #[inline(always)]
    pub(super) fn number(&self, term: Term) -> Option<f64> {
        match self.bits(term) {
            Some(bits) => decode(self.ty(term), bits),
            None => None,
        }
    }

    /// The constant of type `ty` that `function` gives on the constants `args`.
    pub(super) fn fold(&mut self, function: Operator, ty: Term, args: &[Term]) -> Option<Term> {
        let (from, mut bits, mut at, mut is_mixed) = (self.ty(args[0]), [0; 3], 0, false);
        while at < args.len() {
            match self.bits(args[at]) {
                Some(found) if at < 3 => bits[at] = found,
                _ => return None,
            }
            is_mixed |= self.ty(args[at]) != from;
            at += 1;
        }
        let (Operator { op, name }, has_floats) = (function, from.is_float() || ty.is_float());
        let result = if !from.is_number() || !(ty.is_number() || ty == super::BOOL) {
            return None;
        } else if matches!(op, Op::Bitcast) {
            bits[0]
        } else if has_floats && matches!(self.floats, Floats::Opaque) {
            return None;
        } else if from.is_integer() {
            match op {
                Op::ExtInst => integer_function(tag::as_glsl(name)?, from, bits)?,
                _ => integer(op, from, ty, bits)?,
            }
        } else if !is_mixed {
            let numbers = [
                decode(from, bits[0])?,
                decode(from, bits[1])?,
                decode(from, bits[2])?,
            ];
            match op {
                Op::ExtInst => {
                    let function = tag::as_glsl(name)?;
                    let is_loose = self.floats == Floats::Inexact && name & tag::PRECISE == 0;
                    let loose = || approximate(function, numbers).filter(|_| is_loose);
                    encode(ty, float_function(function, numbers).or_else(loose)?)?
                }
                _ => float(op, ty, numbers)?,
            }
        } else {
            return None;
        };
        Some(self.constant(ty, result))
    }
}

fn integer(op: Op, from: Term, to: Term, [a, b, c]: [u64; 3]) -> Option<u64> {
    let (x, y, width) = (signed(from, a), signed(from, b), from.width() as u64);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => x.checked_div(y).filter(|&q| signed(from, q as u64) == q)? as u64,
        Op::SRem | Op::SMod if x >= 0 && y > 0 => a % b,
        Op::BitwiseAnd => a & b,
        Op::BitwiseOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::ShiftLeftLogical if b < width => a << b,
        Op::ShiftRightLogical if b < width => a >> b,
        Op::ShiftRightArithmetic if b < width => (x >> b) as u64,
        Op::IEqual => (a == b) as u64,
        Op::ULessThan => (a < b) as u64,
        Op::SLessThan => (x < y) as u64,
        Op::UConvert => a,
        Op::SConvert => x as u64,
        Op::BitCount => a.count_ones() as u64,
        Op::BitReverse => a.reverse_bits() >> (64 - width),
        Op::BitFieldUExtract | Op::BitFieldSExtract if b.checked_add(c)? <= width => {
            let field = (a as u128 >> b) & ((1 << c) - 1);
            let is_negative = op == Op::BitFieldSExtract && c != 0 && field >> (c - 1) != 0;
            field.wrapping_sub((is_negative as u128) << c) as u64
        }
        Op::ConvertUToF if a as f64 as u128 == a as u128 => encode_exactly(to, a as f64)?,
        Op::ConvertSToF if x as f64 as i128 == x as i128 => encode_exactly(to, x as f64)?,
        _ => return None,
    })
}

fn integer_function(function: Glsl, ty: Term, [a, b, c]: [u64; 3]) -> Option<u64> {
    let (x, y, z) = (signed(ty, a), signed(ty, b), signed(ty, c));
    Some(match function {
        Glsl::SAbs => x.wrapping_abs() as u64,
        Glsl::SSign => x.signum() as u64,
        Glsl::UMin => a.min(b),
        Glsl::UMax => a.max(b),
        Glsl::SMin => x.min(y) as u64,
        Glsl::SMax => x.max(y) as u64,
        Glsl::UClamp if b <= c => a.max(b).min(c),
        Glsl::SClamp if y <= z => x.max(y).min(z) as u64,
        Glsl::FindILsb if a != 0 => a.trailing_zeros() as u64,
        Glsl::FindUMsb if a != 0 => 63 - a.leading_zeros() as u64,
        _ => return None,
    })
}

/// An `f64` has more than twice the digits of the narrower floats, so rounding by way of it is rounding once.
fn float(op: Op, to: Term, [x, y, _]: [f64; 3]) -> Option<u64> {
    let whole = x.trunc();
    let half_range = power_of_two(to.width() as i32 - 1);
    match op {
        Op::FAdd => encode(to, x + y),
        Op::FMul => encode(to, x * y),
        Op::FDiv => encode(to, x / y),
        Op::FConvert => encode_exactly(to, x),
        Op::QuantizeToF16 => encode_exactly(F16, x).and(encode(to, x)),
        Op::ConvertFToU if whole >= 0.0 && whole < 2.0 * half_range => Some(whole as u64),
        Op::ConvertFToS if whole.abs() < half_range => Some(whole as i64 as u64),
        Op::IsNan | Op::IsInf => Some(0),
        Op::FOrdEqual => Some((x == y) as u64),
        Op::FOrdNotEqual => Some((x != y) as u64),
        Op::FOrdLessThan => Some((x < y) as u64),
        Op::FOrdLessThanEqual => Some((x <= y) as u64),
        _ => None,
    }
}

fn float_function(function: Glsl, [x, y, z]: [f64; 3]) -> Option<f64> {
    let raised = if x < y { y } else { x };
    let is_tie = |a: f64, b: f64| a == b && a.to_bits() != b.to_bits();
    Some(match function {
        // Which of two zeros is the lesser depends on the device.
        Glsl::FMin | Glsl::NMin | Glsl::FMax | Glsl::NMax if is_tie(x, y) => return None,
        Glsl::FClamp | Glsl::NClamp if is_tie(x, y) || is_tie(raised, z) => return None,
        Glsl::FAbs => x.abs(),
        Glsl::FSign if x != 0.0 => 1f64.copysign(x),
        Glsl::Floor => x.floor(),
        Glsl::Ceil => x.ceil(),
        Glsl::Trunc => x.trunc(),
        Glsl::RoundEven => x.round_ties_even(),
        Glsl::Fract if x >= 0.0 => x - x.floor(),
        Glsl::Sqrt if x.sqrt() == x.sqrt().trunc() => x.sqrt(),
        Glsl::FMin | Glsl::NMin if y < x => y,
        Glsl::FMin | Glsl::NMin => x,
        Glsl::FMax | Glsl::NMax => raised,
        Glsl::FClamp | Glsl::NClamp if y <= z && z < raised => z,
        Glsl::FClamp | Glsl::NClamp if y <= z => raised,
        Glsl::Step if y < x => 0.0,
        Glsl::Step => 1.0,
        _ => return None,
    })
}

/// The functions whose last bits are up to the device.
fn approximate(function: Glsl, [x, y, _]: [f64; 3]) -> Option<f64> {
    Some(match function {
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
        Glsl::InverseSqrt => 1.0 / x.sqrt(),
        Glsl::Radians => x.to_radians(),
        Glsl::Degrees => x.to_degrees(),
        _ => return None,
    })
}
