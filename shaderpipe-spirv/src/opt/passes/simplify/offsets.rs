//! Moves constant offsets outwards, so that the copies of an unrolled body share the rest of each index.

use spirv::Op;

use super::{Rule, Walk};
use crate::module::Id;
use crate::opt::fold;
use crate::opt::ir::flag;

impl Walk<'_> {
    /// Rewrites `(x + c) + y` as `(x + y) + c`, and `(x + c) * k` as `x * k + c * k`, if the part without the offset
    /// is computed already.
    pub(super) fn lift_offset(&mut self, id: Id) -> Rule {
        let (op, ty, a, b) = (
            self.s.op(id),
            self.s.ty(id),
            self.s.arg(id, 0),
            self.s.arg(id, 1),
        );
        for (sum, other) in [(a, b), (b, a)] {
            let Some((x, mut offset)) = self.operands_of(sum, Op::IAdd, id) else {
                continue;
            };
            if !self.s.has(offset, flag::CONSTANT)
                || self.s.has(other, flag::CONSTANT) != matches!(op, Op::IMul)
            {
                continue;
            }
            let Some(rest) = self.computed(id, [x, other]) else {
                continue;
            };
            if matches!(op, Op::IMul) {
                let Some(scaled) = fold::constant(self.s, op, ty, &[offset, other]) else {
                    continue;
                };
                offset = scaled;
            }
            return self.rewrite(id, Op::IAdd, &[rest, offset]);
        }
        Rule::Keep
    }

    /// The value, usable here, of the commutative instruction `id` on other operands.
    fn computed(&mut self, id: Id, operands: [Id; 2]) -> Option<Id> {
        let original = [self.s.arg(id, 0), self.s.arg(id, 1)];
        self.s.set_args(id, &operands);
        self.order_operands(id);
        let found = self.find_equal(id, 0).0;
        self.s.set_args(id, &original);
        (found != 0 && (self.is_available(found) || self.hoist(found))).then_some(found)
    }
}
