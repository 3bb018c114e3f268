//! Bit casts, bit fields and integer products, as sequences of componentwise steps.

use spirv::Op;

use super::Lowering;
use crate::interp::code::{Halt, Outcome, Val};
use crate::interp::number::Num;
use crate::interp::row_forms::row_fn;
use crate::interp::scalar::{self, FLOAT_BITS, I_MUL, IDENTITY, OR, SIGN_EXTEND, ScalarFn};
use crate::module::Id;

impl Lowering<'_> {
    /// The same bits as scalars of kind `to`. Lower components hold lower bits.
    pub(super) fn bitcast(&mut self, mut value: Val, to: Num) -> Outcome<Val> {
        let (from_bits, to_bits) = (value.num.bits(), to.bits());
        if value.num.is_float() && value.num != to {
            value = self.map(FLOAT_BITS, &[value])?;
            self.quicken_floats(row_fn!(FLOAT_BITS, Num::F32, Num::F32));
        }
        if from_bits == to_bits {
            return Ok(value.read_as(to));
        }
        let total = value.count * from_bits;
        if !total.is_multiple_of(to_bits) || from_bits.min(to_bits) < 8 {
            return Err(Halt::Invalid);
        }
        let result = self.fresh(to, total / to_bits)?;
        for bit in (0..total).step_by(from_bits.min(to_bits) as usize) {
            let (source, target) = (value.at(bit / from_bits)?, result.at(bit / to_bits)?);
            let shift = self.constant(Num::U32, (bit % from_bits.max(to_bits)) as u64);
            if from_bits > to_bits {
                self.map_into(
                    target,
                    |_, bits, shift, _| Some(bits >> shift),
                    &[source, shift],
                )?;
            } else if bit % to_bits == 0 {
                self.copy(target, source)?;
            } else {
                self.map_into(
                    target,
                    |_, bits, shift, lower| Some(lower | bits << shift),
                    &[source, shift, target],
                )?;
            }
        }
        Ok(result)
    }

    /// Lowers `op` if it is an integer instruction that takes several steps.
    pub(super) fn integer(&mut self, op: Op, num: Num, operands: &[Id]) -> Outcome<Option<Val>> {
        let arg = |own: &Self, index| own.operand(operands, index);
        if let Some(functions) = scalar::halves(op) {
            let args = [arg(self, 0)?, arg(self, 1)?];
            let halves = [
                self.map(functions[0], &args)?,
                self.map(functions[1], &args)?,
            ];
            return self.join(&halves).map(Some);
        }
        match op {
            Op::BitFieldInsert => {
                let (base, insert, offset, count) =
                    (arg(self, 0)?, arg(self, 1)?, arg(self, 2)?, arg(self, 3)?);
                let mask = self.map_to(
                    num,
                    |n, offset, count, _| scalar::field(n.to, offset, count),
                    &[offset, count],
                )?;
                let kept = self.map(|_, base, mask, _| Some(base & !mask), &[base, mask])?;
                let added = self.map(
                    |_, bits, mask, offset| Some(bits << (offset & 63) & mask),
                    &[insert, mask, offset],
                )?;
                self.map(OR, &[kept, added])
            }
            Op::SDot => self.integer_dot(operands, [true, true], num),
            Op::UDot => self.integer_dot(operands, [false, false], num),
            Op::SUDot => self.integer_dot(operands, [true, false], num),
            Op::SDotAccSat | Op::SUDotAccSat => {
                let dot = self.integer_dot(operands, [true, op == Op::SDotAccSat], Num::I64)?;
                let add: ScalarFn = |n, sum, dot, _| {
                    let (low, high) = (n.to.signed(n.to.sign_bit()), (n.to.sign_bit() - 1) as i64);
                    (low..=high).contains(&(dot as i64)).then(|| {
                        n.to.signed(sum).saturating_add(dot as i64).clamp(low, high) as u64
                    })
                };
                self.map(add, &[arg(self, 2)?, dot])
            }
            Op::UDotAccSat => {
                let dot = self.integer_dot(operands, [false, false], Num::U64)?;
                let add: ScalarFn = |n, sum, dot, _| {
                    (dot <= n.to.mask()).then(|| sum.saturating_add(dot).min(n.to.mask()))
                };
                self.map(add, &[arg(self, 2)?, dot])
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// The dot product of the first two operands, each a vector or four packed bytes, in the width of `num`.
    fn integer_dot(&mut self, operands: &[Id], signed: [bool; 2], num: Num) -> Outcome<Val> {
        let mut widened = |index: usize| {
            let value = self.operand(operands, index)?;
            let value = if value.count == 1 {
                self.bitcast(value, Num::U8)?
            } else {
                value
            };
            self.map_to(
                num,
                if signed[index] { SIGN_EXTEND } else { IDENTITY },
                &[value],
            )
        };
        let factors = [widened(0)?, widened(1)?];
        let products = self.map(I_MUL, &factors)?;
        self.quicken(Op::IMul);
        self.sum(products)
    }
}
