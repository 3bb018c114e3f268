//! Guesses the operand that makes an operation give a wanted result. The operation is a black box: the inverses of the
//! usual ones are all tried, and the guess that comes closest wins.

use crate::interp::{Num, Nums, ScalarFn};

/// How far `a` is above `b`. Integers wrap.
pub(super) fn difference(num: Num, a: u64, b: u64) -> f64 {
    match num.is_float() {
        true if a == b => 0.0,
        true => num.decode(a) - num.decode(b),
        false => num.signed(a.wrapping_sub(b)) as f64,
    }
}

/// The value of `args[index]` that brings `function` closest to `wanted`, if any is closer than the present one.
pub(super) fn invert(
    function: ScalarFn,
    nums: Nums,
    args: [u64; 3],
    index: usize,
    wanted: u64,
) -> Option<u64> {
    let apply = |operand: u64| {
        let mut args = args;
        args[index] = operand;
        function(nums, args[0], args[1], args[2]).map(|bits| bits & nums.to.mask())
    };
    let miss = |operand: u64| {
        let distance =
            apply(operand).map_or(f64::NAN, |result| difference(nums.to, result, wanted).abs());
        if distance.is_nan() {
            f64::INFINITY
        } else {
            distance
        }
    };
    let (now, others) = (args[index], [args[(index + 1) % 3], args[(index + 2) % 3]]);
    let guesses = match nums.from.is_float() {
        true => float_guesses(nums, now, others, wanted, &apply),
        false => integer_guesses(nums, now, others, wanted, apply(now).unwrap_or(0)),
    };
    let best = guesses
        .into_iter()
        .map(|guess| guess & nums.from.mask())
        .min_by(|a, b| miss(*a).total_cmp(&miss(*b)))?;
    (miss(best) < miss(now)).then_some(best)
}

fn float_guesses(
    nums: Nums,
    now: u64,
    others: [u64; 2],
    wanted: u64,
    apply: &dyn Fn(u64) -> Option<u64>,
) -> Vec<u64> {
    let at = |x: f64| apply(nums.from.encode(x)).map_or(f64::NAN, |bits| nums.to.decode(bits));
    let (x, w) = (nums.from.decode(now), nums.to.decode(wanted));
    let (r, step) = (at(x), x.abs() / 64.0 + 1e-3);
    let mut guesses = vec![
        w,
        -w,
        w + 0.5,
        x + (w - r),
        x - (w - r),
        x * w / r,
        x * r / w,
        w * w,
        w.sqrt(),
        1.0 / (w * w),
    ];
    guesses.extend([
        w.ln(),
        w.log2(),
        w.exp(),
        w.exp2(),
        w.asin(),
        w.acos(),
        x + (w - r) * step / (at(x + step) - r),
    ]);
    let [first, second] = others.map(|other| nums.from.decode(other));
    for other in [first, second] {
        guesses.extend([
            w - other,
            w + other,
            other - w,
            w / other,
            w * other,
            other / w,
            w.powf(1.0 / other),
            other,
        ]);
    }
    // Between two edges, and past either.
    guesses.extend([
        first + (second - first) * w,
        first - 0.5,
        first + 0.5,
        second - 0.5,
        second + 0.5,
    ]);
    let finite = guesses
        .into_iter()
        .filter(|guess| guess.is_finite() || !w.is_finite());
    // A bit cast wants the bits themselves.
    finite
        .map(|guess| nums.from.encode(guess))
        .chain((!nums.to.is_float()).then_some(wanted))
        .collect()
}

/// Those that keep most of the present bits come first.
fn integer_guesses(nums: Nums, now: u64, others: [u64; 2], wanted: u64, result: u64) -> Vec<u64> {
    if nums.to.is_float() {
        let w = nums.to.decode(wanted);
        return [w.round(), w * 255.0, w * 65535.0, w * 127.0]
            .map(|guess| guess as i64 as u64)
            .to_vec();
    }
    let (w, gap) = (wanted, wanted.wrapping_sub(result));
    let mut guesses = vec![
        now ^ w ^ result,
        now.wrapping_add(gap),
        now.wrapping_sub(gap),
        w,
        nums.to.signed(w) as u64,
    ];
    for other in others
        .map(|other| other as u32 as u64)
        .into_iter()
        .filter(|&other| other != 0)
    {
        let (shift, zeros) = (other as u32 % 64, other.trailing_zeros());
        guesses.extend([
            now ^ (w ^ result) << shift,
            now.wrapping_add(gap.wrapping_mul(other)),
            now.wrapping_add((nums.to.signed(gap) / other as i64) as u64),
            w / other,
            w >> shift,
            (w >> zeros).wrapping_mul(reciprocal(other >> zeros)),
            other.checked_div(w).unwrap_or(0),
            w.checked_div(other)
                .and_then(u64::checked_ilog2)
                .unwrap_or(0) as u64,
        ]);
    }
    guesses.extend([
        1 << (w % 64),
        (1 << (w % 64)) - 1,
        w.reverse_bits() >> (64 - nums.from.bits()),
    ]);
    guesses
}

/// The number that an odd one times it is 1, modulo 2^64.
fn reciprocal(odd: u64) -> u64 {
    // Each step of Newton's method doubles the bits that are right.
    (0..5).fold(odd, |guess, _| {
        guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess)))
    })
}
