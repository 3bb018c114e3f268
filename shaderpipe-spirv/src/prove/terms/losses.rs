//! The operands that identities take out of a result, as `x - x` does. Such an identity is wrong of an undefined
//! operand. That may only make the old module more defined, so the matcher checks the losses of the new one.

use super::{FALSE, Kind, NONE, TRUE, Term, Terms};

#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub operand: Term,
    /// When it is lost, or `NONE` if that is not known; and in which loop.
    pub guard: Term,
    pub scope: u32,
    /// Names the instructions that are like the one which lost it.
    pub site: u32,
    /// Whether only its `RelaxedPrecision` is lost, which matters even if it is defined.
    pub is_rounding: bool,
}

/// The site of what is not an instruction of a function, such as a specialization constant.
pub const ELSEWHERE: u32 = 0;

impl Terms {
    /// Says at which site the next terms are made.
    pub fn move_to(&mut self, site: u32) {
        self.keeps_operands = self.kept_sites.as_slice().contains(&site);
    }

    /// Notes that a result no longer depends on `operand` as its instruction does.
    #[inline(always)]
    pub(super) fn lose(&mut self, operand: Term) {
        if !self.is(operand, Kind::Constant) {
            self.losses.push(Loss {
                operand,
                guard: NONE,
                scope: 0,
                site: ELSEWHERE,
                is_rounding: false,
            });
        }
    }

    /// Notes that the relaxed constant `operand` is taken at full precision.
    pub(super) fn lose_rounding(&mut self, operand: Term) {
        let at = self.losses.len();
        self.lose(operand);
        self.losses[at].is_rounding = true;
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
    /// If they are joined by and or or, which `is_monotone` says, an atom that pulls both the same way is no loss: the
    /// result has its extremes where the two uses agree.
    pub(super) fn lose_shared_atoms(&mut self, f: Term, g: Term, is_monotone: bool) {
        if f.0 <= TRUE.0 || g.0 <= TRUE.0 {
            return;
        }
        // The last word is too large for a term, which other keys have there.
        let key = &[f.0, g.0, is_monotone as u32 | 1 << 31];
        let (known, slot) = self.recall(key);
        if known != NONE || !self.enter() {
            return;
        }
        let (count, first, second) = (self.losses.len(), self.top(f), self.top(g));
        let atom = if first.0 > second.0 { first } else { second };
        let ((f1, f0), (g1, g0)) = (self.cofactors(f, atom), self.cofactors(g, atom));
        if first == second
            && !(is_monotone
                && (self.both_rise([f0, f1], [g0, g1]) || self.both_rise([f1, f0], [g1, g0])))
        {
            self.lose(first);
        }
        self.lose_shared_atoms(f1, g1, is_monotone);
        self.lose_shared_atoms(f0, g0, is_monotone);
        self.leave();
        if self.losses.len() == count {
            self.remember(slot, key, TRUE);
        }
    }

    /// Whether, in each pair, the first diagram implies the second.
    fn both_rise(&mut self, f: [Term; 2], g: [Term; 2]) -> bool {
        self.without(f[0], f[1]) == FALSE && self.without(g[0], g[1]) == FALSE
    }
}
