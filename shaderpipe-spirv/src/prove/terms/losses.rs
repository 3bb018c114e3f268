//! The operands that identities take out of a result, as `x - x` does. Such an identity is wrong of an undefined
//! operand. That may only make the old module more defined, so the matcher checks the losses of the new one.

use super::{FALSE, Kind, NONE, TRUE, Term, Terms};
use crate::table::Span;

#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub operand: Term,
    /// When it is lost, or `NONE` if that is not known; and in which loop.
    pub guard: Term,
    pub scope: u32,
    /// Names the instructions that are like the one which lost it.
    pub site: u32,
    pub what: Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    Operand,
    /// Only the `RelaxedPrecision` of a constant, which matters although it is defined.
    Rounding,
    /// Nothing yet. It is a condition that is joined to the `other`, and matching may find an atom to be in both.
    Twins {
        other: Term,
        is_monotone: bool,
    },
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
            self.note_loss(operand, Lost::Operand);
        }
    }

    pub(super) fn note_loss(&mut self, operand: Term, what: Lost) {
        self.losses.push(Loss {
            operand,
            guard: NONE,
            scope: 0,
            site: ELSEWHERE,
            what,
        });
    }

    /// Notes what an instruction loses that joins the conditions `f` and `g`.
    pub(super) fn note_junction(&mut self, f: Term, g: Term, is_monotone: bool) {
        if f.0 > TRUE.0 && g.0 > TRUE.0 {
            self.lose_shared_atoms(f, g, is_monotone);
            self.note_loss(
                f,
                Lost::Twins {
                    other: g,
                    is_monotone,
                },
            );
        }
    }

    /// Whether an identity that has lost something, since there were `count` losses, must be taken back.
    #[inline(always)]
    pub(super) fn takes_back(&mut self, count: u32) -> bool {
        let is_taken_back = self.keeps_operands
            && (self.losses.iter_run(count, self.losses.len())).any(|it| it.what == Lost::Operand);
        if is_taken_back {
            self.losses.truncate(count);
        }
        is_taken_back
    }

    /// Loses each atom that both diagrams test on one path, since combining them takes it to be the same in both.
    /// If they are joined by and or or, which `is_monotone` says, an atom that pulls both the same way is no loss: the
    /// result has its extremes where the two uses agree.
    fn lose_shared_atoms(&mut self, f: Term, g: Term, is_monotone: bool) {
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
        if first == second && !(is_monotone && self.pull_alike([f1, f0], [g1, g0])) {
            self.lose(first);
        }
        self.lose_shared_atoms(f1, g1, is_monotone);
        self.lose_shared_atoms(f0, g0, is_monotone);
        self.leave();
        if self.losses.len() == count {
            self.remember(slot, key, TRUE);
        }
    }

    /// Notes what an `OpSelect` loses.
    pub(super) fn note_choice(&mut self, test: Term, yes: Term, no: Term) {
        // `p ? p : q` is `p || q`, and the like.
        if self.is(yes, Kind::Branch) && self.is(no, Kind::Branch) {
            let cases = [test, self.not(test)];
            if cases.contains(&yes) != cases.contains(&no) {
                return self.note_junction(yes, no, true);
            }
        }
        self.lose_tested_atoms(test, yes);
        self.lose_tested_atoms(test, no);
    }

    /// Loses the atoms that an `OpSelect` has both in its `condition` and in the booleans of `arm`.
    fn lose_tested_atoms(&mut self, condition: Term, arm: Term) {
        match self.kind(arm) {
            Kind::Branch => self.note_junction(condition, arm, false),
            Kind::Tuple if self.enter() => {
                for at in Span::new(0, self.len(arm)) {
                    self.lose_tested_atoms(condition, self.arg(arm, at as usize));
                }
                self.leave();
            }
            _ => {}
        }
    }

    /// Whether an atom can only make both diagrams hold, or only make both fail. They are given by their cofactors.
    pub fn pull_alike(&mut self, f: [Term; 2], g: [Term; 2]) -> bool {
        (0..2).any(|at| {
            self.without(f[at], f[1 - at]) == FALSE && self.without(g[at], g[1 - at]) == FALSE
        })
    }
}
