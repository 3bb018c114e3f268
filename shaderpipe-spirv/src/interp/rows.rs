//! The commonest scalar operations, compiled for one kind of number and a whole row of lanes. They hold no arithmetic
//! of their own, and give just what their `ScalarFn` gives lane by lane.

use std::cell::Cell;

use spirv::Op;

use super::number::Num::{self, Bool, F16, F32, I32, U32};
use super::scalar::{FMA, componentwise};

/// One scalar in each lane of a wave. An operation's result may be the row of one of its operands.
pub(crate) type Row = [Cell<u64>];
/// Fills the first row from the others, and gives the lanes in which the result is undefined.
pub(crate) type RowFn = fn(&Row, [&Row; 3]) -> u64;

/// A `RowFn` from a constant `ScalarFn` and its kinds.
macro_rules! row_fn {
    ($function:expr, $from:expr, $to:expr) => {{
        let row_fn: $crate::interp::rows::RowFn = |result, [a, b, c]| {
            const FUNCTION: $crate::interp::scalar::ScalarFn = $function;
            let (nums, width) = (
                $crate::interp::scalar::Nums {
                    from: $from,
                    to: $to,
                },
                result.len(),
            );
            let (a, b, c, mask) = (&a[..width], &b[..width], &c[..width], nums.to.mask());
            let (mut lane, mut undefined) = (0, 0);
            while lane < width {
                match FUNCTION(nums, a[lane].get(), b[lane].get(), c[lane].get()) {
                    Some(value) => result[lane].set(value & mask),
                    None => undefined |= 1 << lane,
                }
                lane += 1;
            }
            undefined
        };
        row_fn
    }};
}
pub(super) use row_fn;

/// The row form of `op`, if it has one for these kinds of operand and result.
pub(super) fn row_form(op: Op, from: Num, to: Num) -> Option<RowFn> {
    // An instruction, not its types, says whether its integers are signed.
    let unsigned = |num| if matches!(num, I32) { U32 } else { num };
    macro_rules! table {
        ($($from:ident to $to:ident: $($op:ident)*;)*) => {
            match (op, unsigned(from), unsigned(to)) {
                $($((Op::$op, $from, $to) => row_fn!(componentwise(Op::$op).unwrap(), $from, $to),)*)*
                (Op::FmaKHR, F32, F32) => row_fn!(FMA, F32, F32),
                (Op::FmaKHR, F16, F16) => row_fn!(FMA, F16, F16),
                _ => return None,
            }
        };
    }
    Some(table! {
        U32 to U32: IAdd ISub IMul UDiv UMod BitwiseAnd BitwiseOr ShiftLeftLogical ShiftRightLogical;
        U32 to Bool: IEqual INotEqual ULessThan UGreaterThanEqual SLessThan;
        F32 to F32: FAdd FSub FMul VectorTimesScalar;
        F16 to F16: FAdd FMul;
        F16 to F32: FConvert;
        F32 to F16: FConvert;
    })
}
