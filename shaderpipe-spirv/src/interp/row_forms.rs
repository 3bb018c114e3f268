//! The common scalar operations, compiled for one kind of number and many lanes at once. They hold no arithmetic of
//! their own, and give just what their `ScalarFn` gives lane by lane.

use spirv::{GlslStd450Op as Glsl, Op};

use super::extended::glsl;
use super::number::Num::{self, Bool, F16, F32, I32, U8, U16, U32};
use super::scalar::componentwise;

/// Fills low words from those of three operands, and gives the lanes in which the result is undefined, from the last
/// slice, which has a bit for each. Only an operation that gives an address looks at the operands' high words.
pub(crate) type RowFn = fn(&mut [u32], &[&[u32]; 3], &[u32; 3], &[u32]) -> u32;

/// A `RowFn` from a constant `ScalarFn` and its kinds.
macro_rules! row_fn {
    ($function:expr, $from:expr, $to:expr) => {{
        let row_fn: $crate::interp::row_forms::RowFn = |result, &[a, b, c], high, bits| {
            const FUNCTION: $crate::interp::scalar::ScalarFn = $function;
            const NUMS: $crate::interp::scalar::Nums = $crate::interp::scalar::Nums {
                from: $from,
                to: $to,
            };
            let high = $crate::interp::row_forms::high_bits(NUMS.to, high);
            let (width, mask) = (result.len(), NUMS.to.mask() as u32);
            assert!(
                a.len() == width && b.len() == width && c.len() == width && bits.len() == width
            );
            let (mut lane, mut undefined) = (0, 0);
            while lane < width {
                let (x, y, z) = (
                    a[lane] as u64 | high[0],
                    b[lane] as u64 | high[1],
                    c[lane] as u64 | high[2],
                );
                let (value, lost) = match FUNCTION(NUMS, x, y, z) {
                    Some(value) => (value as u32 & mask, 0),
                    None => (0, !0),
                };
                result[lane] = value;
                undefined |= bits[lane] & lost;
                lane += 1;
            }
            undefined
        };
        row_fn
    }};
}
pub(super) use row_fn;

#[inline(always)]
pub(super) fn high_bits(result: Num, &[a, b, c]: &[u32; 3]) -> [u64; 3] {
    match result {
        Num::Address => [(a as u64) << 32, (b as u64) << 32, (c as u64) << 32],
        _ => [0; 3],
    }
}

macro_rules! table {
    ($op:ident of $set:ident by $find:ident, $from:ident, $to:ident; $($operand:ident to $result:ident: $($name:ident)*;)*) => {{
        // An instruction, not its types, says whether its integers are signed.
        let from = if matches!($from, I32) { U32 } else { $from };
        let to = if matches!($to, I32) { U32 } else { $to };
        match ($op, from, to) {
            $($(($set::$name, $operand, $result) => Some(row_fn!($find($set::$name).unwrap(), $operand, $result)),)*)*
            _ => None,
        }
    }};
}

/// The row form of `op`, if it has one for these kinds of operand and result.
pub(super) fn row_form(op: Op, from: Num, to: Num) -> Option<RowFn> {
    let op = match op {
        Op::VectorTimesScalar | Op::MatrixTimesScalar => Op::FMul,
        Op::LogicalEqual => Op::IEqual,
        _ => op,
    };
    table! { op of Op by componentwise, from, to;
        U32 to U32: IAdd ISub IMul SNegate UDiv UMod SDiv SMod BitwiseAnd BitwiseOr BitwiseXor Not
            ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic;
        U32 to Bool: IEqual INotEqual ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual
            SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual;
        Bool to Bool: LogicalNot;
        F32 to F32: FAdd FSub FMul FDiv FNegate FmaKHR;
        F32 to Bool: FOrdEqual FUnordNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FOrdGreaterThanEqual;
        U32 to F32: ConvertUToF ConvertSToF;
        F32 to U32: ConvertFToU ConvertFToS;
        U8 to U32: UConvert;
        U16 to U32: UConvert;
        F16 to F16: FAdd FMul FmaKHR;
        F16 to F32: FConvert;
        F32 to F16: FConvert;
    }
}

/// The same for an instruction of GLSL.std.450.
pub(super) fn glsl_row_form(op: Glsl, from: Num, to: Num) -> Option<RowFn> {
    if op == Glsl::Fma {
        return row_form(Op::FmaKHR, from, to);
    }
    table! { op of Glsl by glsl, from, to;
        F32 to F32: FAbs FMin FMax FClamp FMix Step SmoothStep Sqrt InverseSqrt Floor Fract;
        U32 to U32: SAbs UMin UMax SMin SMax;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interp::rows::LANE_BITS;
    use crate::interp::scalar::{Nums, ScalarFn};

    #[test]
    fn row_forms_agree_with_their_functions() {
        let floats = [0.0, -0.0, 0.5, -1.5, 3e9, f32::INFINITY, f32::NAN].map(f32::to_bits);
        let samples = [&floats[..], &[1, 31, 32, 0x3C00, 0x7FFF_FFFF, !0]].concat();
        let kinds = Num::ALL
            .into_iter()
            .flat_map(|from| Num::ALL.map(|to| Nums { from, to }));
        let mut forms: Vec<(Nums, Option<ScalarFn>, RowFn)> = Vec::new();
        for (nums, number) in kinds.flat_map(|nums| (0..256).map(move |number| (nums, number))) {
            let Nums { from, to } = nums;
            forms.extend(
                Op::from_u32(number)
                    .and_then(|op| Some((nums, componentwise(op), row_form(op, from, to)?))),
            );
            forms.extend(
                Glsl::from_u32(number)
                    .and_then(|op| Some((nums, glsl(op), glsl_row_form(op, from, to)?))),
            );
        }
        assert!(forms.len() > 100);
        for (nums, function, form) in forms {
            let values: Vec<u32> = samples
                .iter()
                .map(|&bits| bits & nums.from.mask() as u32)
                .collect();
            for (&b, &c) in values
                .iter()
                .flat_map(|b| values.iter().map(move |c| (b, c)))
            {
                let (count, mut result) = (values.len(), vec![0; values.len()]);
                let operands: [&[u32]; 3] = [&values, &vec![b; count], &vec![c; count]];
                let undefined = form(&mut result, &operands, &[0; 3], &LANE_BITS[..count]);
                for (lane, &a) in values.iter().enumerate() {
                    let canonical = |bits: u64| (!nums.to.decode(bits).is_nan()).then_some(bits);
                    let expected = function.unwrap()(nums, a.into(), b.into(), c.into());
                    let found =
                        (undefined >> lane & 1 == 0).then(|| canonical(result[lane].into()));
                    assert_eq!(
                        found,
                        expected.map(|bits| canonical(bits & nums.to.mask())),
                        "{nums:?} {a} {b} {c}"
                    );
                }
            }
        }
    }
}
