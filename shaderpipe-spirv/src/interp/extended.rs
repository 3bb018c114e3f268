//! The extended instructions that work on one component at a time.

use spirv::{GlslStd450Op as Glsl, SpvAmdShaderTrinaryMinmaxOp as Trinary};

use super::scalar::{
    FMA, N_MAX, N_MIN, Nums, S_MAX, S_MIN, ScalarFn, U_MAX, U_MIN, float, unordered,
};

pub(super) const SQRT: ScalarFn = float!(|x| x.sqrt(), if x >= 0.0 || x.is_nan());
const F_MIN: ScalarFn = float!(|x, y| if y < x { y } else { x }, if !unordered(x, y));
const F_MAX: ScalarFn = float!(|x, y| if x < y { y } else { x }, if !unordered(x, y));

/// The operation of a GLSL.std.450 instruction, if it applies to each component of its operands.
pub(super) const fn glsl(op: Glsl) -> Option<ScalarFn> {
    Some(match op {
        // Which way a half goes is the device's choice.
        Glsl::Round => float!(|x| x.round(), if x.fract().abs() != 0.5),
        Glsl::RoundEven => float!(|x| x.round_ties_even()),
        Glsl::Trunc => float!(|x| x.trunc()),
        Glsl::Floor => float!(|x| x.floor()),
        Glsl::Ceil => float!(|x| x.ceil()),
        Glsl::Fract => float!(|x| x - x.floor()),
        Glsl::FAbs => |n, a, _, _| Some(a & !n.from.sign_bit()),
        Glsl::SAbs => |n, a, _, _| Some(n.from.signed(a).unsigned_abs()),
        Glsl::FSign => float!(|x| if x == 0.0 { 0.0 } else { x.signum() }, if !x.is_nan()),
        Glsl::SSign => |n, a, _, _| Some(n.from.signed(a).signum() as u64),
        Glsl::Radians => float!(|x| x.to_radians()),
        Glsl::Degrees => float!(|x| x.to_degrees()),
        Glsl::Sin => float!(|x| x.sin()),
        Glsl::Cos => float!(|x| x.cos()),
        Glsl::Tan => float!(|x| x.tan()),
        Glsl::Asin => float!(|x| x.asin(), if x.abs() <= 1.0),
        Glsl::Acos => float!(|x| x.acos(), if x.abs() <= 1.0),
        Glsl::Atan => float!(|x| x.atan()),
        Glsl::Sinh => float!(|x| x.sinh()),
        Glsl::Cosh => float!(|x| x.cosh()),
        Glsl::Tanh => float!(|x| x.tanh()),
        Glsl::Asinh => float!(|x| x.asinh()),
        Glsl::Acosh => float!(|x| x.acosh(), if x >= 1.0),
        Glsl::Atanh => float!(|x| x.atanh(), if x.abs() < 1.0),
        Glsl::Atan2 => float!(|y, x| y.atan2(x), if x != 0.0 || y != 0.0),
        Glsl::Pow => float!(|x, y| x.powf(y), if x > 0.0 || (x == 0.0 && y > 0.0)),
        Glsl::Exp => float!(|x| x.exp()),
        Glsl::Exp2 => float!(|x| x.exp2()),
        Glsl::Log => float!(|x| x.ln(), if x > 0.0),
        Glsl::Log2 => float!(|x| x.log2(), if x > 0.0),
        Glsl::Sqrt => SQRT,
        Glsl::InverseSqrt => float!(|x| 1.0 / x.sqrt(), if x > 0.0),
        Glsl::FMin => F_MIN,
        Glsl::FMax => F_MAX,
        Glsl::NMin => N_MIN,
        Glsl::NMax => N_MAX,
        Glsl::UMin => U_MIN,
        Glsl::UMax => U_MAX,
        Glsl::SMin => S_MIN,
        Glsl::SMax => S_MAX,
        Glsl::FClamp => float!(|x, low, high| x.clamp(low, high), if low <= high && !x.is_nan()),
        Glsl::NClamp => |n, x, low, high| {
            let crossed = n.from.decode(low) > n.from.decode(high);
            if crossed {
                None
            } else {
                N_MIN(n, N_MAX(n, x, low, 0)?, high, 0)
            }
        },
        Glsl::UClamp => |_, x, low, high| (low <= high).then(|| x.clamp(low, high)),
        Glsl::SClamp => |n, x, low, high| {
            let (low, high) = (n.from.signed(low), n.from.signed(high));
            (low <= high).then(|| n.from.signed(x).clamp(low, high) as u64)
        },
        Glsl::FMix => |n, x, y, a| {
            let (x, y, a) = (n.from.decode(x), n.from.decode(y), n.from.decode(a));
            Some(n.to.encode(round(n, x * round(n, 1.0 - a)) + round(n, y * a)))
        },
        Glsl::Step => float!(|edge, x| if x < edge { 0.0 } else { 1.0 }),
        // Crossed edges are undefined on paper, but shaders rely on every device using the formula.
        Glsl::SmoothStep => |n, low, high, x| {
            let (low, high, x) = (n.from.decode(low), n.from.decode(high), n.from.decode(x));
            let t = round(n, round(n, x - low) / round(n, high - low)).clamp(0.0, 1.0);
            (low != high && !t.is_nan())
                .then(|| n.to.encode(round(n, t * t) * round(n, 3.0 - 2.0 * t)))
        },
        Glsl::Fma => FMA,
        Glsl::FindILsb => |_, a, _, _| {
            Some(if a == 0 {
                !0
            } else {
                a.trailing_zeros() as u64
            })
        },
        Glsl::FindUMsb => |_, a, _, _| Some(highest_bit(a)),
        Glsl::FindSMsb => |n, a, _, _| {
            Some(highest_bit(
                (n.from.signed(a) ^ n.from.signed(a) >> 63) as u64,
            ))
        },
        _ => return None,
    })
}

/// Takes its exponent sign-extended to 64 bits.
pub(super) const LDEXP: ScalarFn = |n, a, exponent, _| {
    let (x, exponent) = (n.from.decode(a), exponent as i64);
    let most = split(n.from.decode(n.from.encode(f64::INFINITY) - 1)).1;
    let result = n.to.encode(scale(x, exponent.clamp(-2100, 2100)));
    (exponent <= most && n.to.decode(result).is_finite()).then_some(result)
};

/// The fraction and the whole part.
pub(super) const MODF: [ScalarFn; 2] = [
    float!(|x| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x)),
    float!(|x| x.trunc()),
];

/// The significand and the exponent.
pub(super) const FREXP: [ScalarFn; 2] = [float!(|x| split(x).0, if x.is_finite()), |n, a, _, _| {
    let x = n.from.decode(a);
    x.is_finite().then(|| split(x).1 as u64)
}];

pub(super) const PACK_UNORM: ScalarFn = |n, a, _, _| pack(n, a, 0.0, n.to.mask());
pub(super) const PACK_SNORM: ScalarFn = |n, a, _, _| pack(n, a, -1.0, n.to.mask() >> 1);
pub(super) const UNPACK_UNORM: ScalarFn =
    |n, a, _, _| Some(n.to.encode(a as f64 / n.from.mask() as f64));
pub(super) const UNPACK_SNORM: ScalarFn = |n, a, _, _| {
    Some(n.to.encode((n.from.signed(a) as f64 / (n.from.mask() >> 1) as f64).max(-1.0)))
};

/// The operation of an instruction of SPV_AMD_shader_trinary_minmax.
pub(super) fn trinary(op: Trinary) -> ScalarFn {
    match op {
        Trinary::FMin3AMD => |n, a, b, c| F_MIN(n, F_MIN(n, a, b, 0)?, c, 0),
        Trinary::UMin3AMD => |_, a, b, c| Some(a.min(b).min(c)),
        Trinary::SMin3AMD => |n, a, b, c| S_MIN(n, S_MIN(n, a, b, 0)?, c, 0),
        Trinary::FMax3AMD => |n, a, b, c| F_MAX(n, F_MAX(n, a, b, 0)?, c, 0),
        Trinary::UMax3AMD => |_, a, b, c| Some(a.max(b).max(c)),
        Trinary::SMax3AMD => |n, a, b, c| S_MAX(n, S_MAX(n, a, b, 0)?, c, 0),
        Trinary::FMid3AMD => |n, a, b, c| median(n, [a, b, c], F_MIN, F_MAX),
        Trinary::UMid3AMD => |n, a, b, c| median(n, [a, b, c], U_MIN, U_MAX),
        Trinary::SMid3AMD => |n, a, b, c| median(n, [a, b, c], S_MIN, S_MAX),
    }
}

/// The face of a cube map that a direction points at, and the two coordinates on that face.
pub(super) const CUBE: [ScalarFn; 3] = [
    float!(|x, y, z| cube(x, y, z)[0]),
    float!(|x, y, z| cube(x, y, z)[1]),
    float!(|x, y, z| cube(x, y, z)[2]),
];

fn cube(x: f64, y: f64, z: f64) -> [f64; 3] {
    let (face, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4.0, z, if z < 0.0 { -x } else { x }, -y)
    } else if y.abs() >= x.abs() {
        (2.0, y, x, if y < 0.0 { -z } else { z })
    } else {
        (0.0, x, if x < 0.0 { z } else { -z }, -y)
    };
    [
        if major < 0.0 { face + 1.0 } else { face },
        s / (2.0 * major.abs()) + 0.5,
        t / (2.0 * major.abs()) + 0.5,
    ]
}

fn median(n: Nums, [a, b, c]: [u64; 3], min: ScalarFn, max: ScalarFn) -> Option<u64> {
    max(n, min(n, a, b, 0)?, min(n, max(n, a, b, 0)?, c, 0)?, 0)
}

fn pack(n: Nums, a: u64, low: f64, steps: u64) -> Option<u64> {
    let x = n.from.decode(a);
    (!x.is_nan())
        .then(|| round(n, x.clamp(low, 1.0) * steps as f64).round_ties_even() as i64 as u64)
}

#[inline(always)]
fn round(n: Nums, x: f64) -> f64 {
    n.from.decode(n.from.encode(x))
}

fn highest_bit(a: u64) -> u64 {
    a.checked_ilog2().map_or(!0, u64::from)
}

/// `x` times two to the `exponent`, in steps that each fit a float.
fn scale(x: f64, exponent: i64) -> f64 {
    let third = (exponent / 3) as i32;
    x * 2f64.powi(third) * 2f64.powi(third) * 2f64.powi(exponent as i32 - 2 * third)
}

/// A significand from a half up to one, and its exponent.
fn split(x: f64) -> (f64, i64) {
    if x == 0.0 {
        return (x, 0);
    }
    let lift = if x.is_subnormal() { 64 } else { 0 };
    let exponent = (scale(x, lift).to_bits() >> 52 & 0x7FF) as i64 - 1022 - lift;
    (scale(x, -exponent), exponent)
}
