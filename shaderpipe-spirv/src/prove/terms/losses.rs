//! The operands that identities take out of a result, as `x - x` does. Such an identity is wrong of an undefined
//! operand. That may only make the old module more defined, so the matcher checks the losses of the new one.

use spirv::Op;

use super::{Kind, NONE, TRUE, Term, Terms};

impl Terms {
    /// Notes that a result no longer depends on `operand` as its instruction does.
    #[inline(always)]
    pub(super) fn lose(&mut self, operand: Term) {
        if !self.is(operand, Kind::Constant) {
            self.losses.push(operand);
        }
    }

    /// Whether an identity that has lost something, since there were `count` losses, must be taken back.
    #[inline(always)]
    pub(super) fn takes_back(&mut self, count: u32) -> bool {
        let is_taken_back = self.keeps_operands && self.losses.len() != count;
        if is_taken_back {
            self.losses.truncate(count);
        }
        is_taken_back
    }

    /// Loses each atom that both diagrams test on one path, since combining them takes it to be the same in both.
    pub(super) fn lose_shared_atoms(&mut self, f: Term, g: Term) {
        if f.0 <= TRUE.0 || g.0 <= TRUE.0 {
            return;
        }
        // The last word is too large for a term, which other keys have there.
        let key = &[f.0, g.0, Op::LogicalAnd as u32 | 1 << 31];
        let (known, slot) = self.recall(key);
        if known != NONE || !self.enter() {
            return;
        }
        let (count, first, second) = (self.losses.len(), self.top(f), self.top(g));
        if first == second {
            self.lose(first);
        }
        let atom = if first.0 > second.0 { first } else { second };
        let ((f1, f0), (g1, g0)) = (self.cofactors(f, atom), self.cofactors(g, atom));
        self.lose_shared_atoms(f1, g1);
        self.lose_shared_atoms(f0, g0);
        self.leave();
        if self.losses.len() == count {
            self.remember(slot, key, TRUE);
        }
    }
}
