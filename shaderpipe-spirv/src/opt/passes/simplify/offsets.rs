//! Moves constant offsets outwards, so that the copies of an unrolled body share the rest of each index.

use spirv::Op;

use super::{Rule, Walk};
use crate::opt::fold;
use crate::opt::ir::views::Binary;
use crate::opt::ir::{Form, Value, flag};

impl Walk<'_> {
    /// Rewrites `(x + c) + y` as `(x + y) + c`, and `(x + c) * k` as `x * k + c * k`, if the part without the offset
    /// is computed already.
    #[inline(always)]
    pub(super) fn lift_offset(&mut self, inst: Value, a: Value, b: Value) -> Rule {
        if !self.s.is(a, Op::IAdd) && !self.s.is(b, Op::IAdd) {
            return Rule::Keep;
        }
        match self.lift_offset_of(inst, a, b) {
            Rule::Keep => self.lift_offset_of(inst, b, a),
            found => found,
        }
    }

    #[inline]
    fn lift_offset_of(&mut self, inst: Value, sum: Value, other: Value) -> Rule {
        let is_product = self.s.is(inst, Op::IMul);
        let Some((x, mut offset)) = self.operands_of(sum, Op::IAdd, inst) else {
            return Rule::Keep;
        };
        if !self.s.has(offset, flag::CONSTANT) || self.s.has(other, flag::CONSTANT) != is_product {
            return Rule::Keep;
        }
        let Some(rest) = self.computed(inst, x, other) else {
            return Rule::Keep;
        };
        if is_product {
            let Some(scaled) = fold::apply(self.s, Op::IMul, self.s.ty(inst), &[offset, other])
            else {
                return Rule::Keep;
            };
            offset = scaled;
        }
        self.rewrite(inst, Form::Binary(Op::IAdd, rest, offset))
    }

    /// The value, usable here, of the commutative instruction `inst` on other operands.
    fn computed(&mut self, inst: Value, left: Value, right: Value) -> Option<Value> {
        let (binary, original) = (Binary(inst), Binary(inst).operands(self.s));
        binary.set_operands(self.s, left, right);
        self.order_operands(inst);
        let found = self.find_equal(inst, 0).0;
        binary.set_operands(self.s, original.0, original.1);
        (found.is_some() && (self.is_available(found) || self.hoist(found))).then_some(found)
    }
}
