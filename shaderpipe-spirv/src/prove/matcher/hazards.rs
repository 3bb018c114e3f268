//! Shows that the new module is no less defined than the old: it indexes, divides, picks descriptors and
//! makes promises only where and as the old one does.

use super::chains::LAST;
use super::{Failure, Matcher, Promise};
use crate::prove::eval::{Hazard, TOP, Uniformity};
use crate::prove::terms::{FALSE, Term};

impl Matcher<'_> {
    pub(super) fn check_hazards(&mut self) -> Result<(), Failure> {
        let (before, now) = (&self.behaviours[0].hazards, &self.behaviours[1].hazards);
        if now.is_empty() {
            return Ok(());
        }
        let subject_at = |at| before[at].subject;
        self.scratch.chains.link(before.len(), subject_at);
        let mut last = 0;
        for place in now.keys() {
            match self.find_cover(&now[place], last) {
                LAST => return Err(Failure::Hazard(place)),
                found => last = found,
            }
        }
        Ok(())
    }

    /// The hazard of the old module with which all of `new` is covered, or `LAST`. The one before was at `last`.
    fn find_cover(&mut self, new: &Hazard, last: u32) -> u32 {
        let (before, mut covered) = (&self.behaviours[0].hazards, FALSE);
        let subject = if new.subject.0 < self.first_new {
            new.subject
        } else {
            self.partner(new.subject)
        };
        let mut at = self.scratch.chains.first(subject);
        while at != LAST {
            if self.covers(&before[at], new, &mut covered) || self.terms.has_failed() {
                self.scratch.chains.resume_at(subject, at);
                return at;
            }
            at = self.scratch.chains.next(at);
        }
        // The two modules mostly keep one order, so the search goes on from the last match.
        for step in before.keys() {
            let at = (last + step) % before.len();
            if self.covers(&before[at], new, &mut covered) || self.terms.has_failed() {
                return at;
            }
        }
        LAST
    }

    /// Adds to `covered` where `old` stands for `new`. Says whether that is now everywhere that `new` happens.
    fn covers(&mut self, old: &Hazard, new: &Hazard, covered: &mut Term) -> bool {
        self.terms.spend(1);
        let scope = self.old_scope(new.scope);
        if self.has_left(scope, old.scope, old.time) {
            return false;
        }
        let same_limit = self.solve(old.limit, new.limit);
        if same_limit == FALSE {
            return false;
        }
        let same = self.solve(old.subject, new.subject);
        if same == FALSE {
            return false;
        }
        if old.scope == scope {
            self.solve(old.guard, new.guard);
        }
        let same = self.terms.and(same, same_limit);
        let here = self.terms.and(old.guard, same);
        if matches!(new.uniformity, Uniformity::Free) {
            *covered = self.terms.or(*covered, here);
            return self.implies(new.guard, *covered, scope);
        }
        // An index that is uniform in each of two branches, or on each trip, need not be where they meet.
        let pair = [old.subject, new.subject];
        let is_within = old.scope == TOP || self.encloses(old.scope, scope);
        let is_covered = self.implies(new.guard, here, scope);
        is_covered
            && (is_within || self.may_break(Promise::UniformIndex, pair))
            && (old.uniformity <= new.uniformity || self.may_break(Promise::NonUniform, pair))
    }
}
