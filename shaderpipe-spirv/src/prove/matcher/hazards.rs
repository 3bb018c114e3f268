//! Shows that the new module is no less defined than the old: it branches, indexes, divides, picks descriptors and
//! makes promises only where and as the old one does.

use super::{Failure, Matcher, Promise};
use crate::prove::eval::{Decision, Hazard, TOP, Uniformity};
use crate::prove::terms::{FALSE, Kind, STATE, TRUE, Term};
use crate::table::Span;

/// Ends a list of hazards.
const LAST: u32 = u32::MAX;

impl Matcher<'_> {
    pub(super) fn check_hazards(&mut self) -> Result<(), Failure> {
        let (before, now) = (&self.behaviours[0].hazards, &self.behaviours[1].hazards);
        if now.is_empty() {
            return Ok(());
        }
        self.scratch.first_hazards.clear();
        self.scratch.next_hazards.grow_to(before.len(), LAST);
        for at in before.keys().rev() {
            self.scratch.next_hazards[at] =
                self.scratch.first_hazards.get_or(before[at].subject, LAST);
            self.scratch.first_hazards.set(before[at].subject, at);
        }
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
        let mut at = self.scratch.first_hazards.get_or(subject, LAST);
        while at != LAST {
            if self.covers(&before[at], new, &mut covered) || self.terms.has_failed() {
                self.scratch.first_hazards.set(subject, at);
                return at;
            }
            at = self.scratch.next_hazards[at];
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

    /// A branch on an undefined value is undefined behaviour, even if nothing depends on the way that it takes.
    pub(super) fn check_branches(&mut self) -> Result<(), Failure> {
        let branches = &self.behaviours[1].branches;
        for at in branches.keys() {
            let branch = &branches[at];
            if self.is_defined(branch.condition) {
                continue;
            }
            let condition = self.terms.restrict(branch.condition, branch.guard);
            for atom in self.atoms(condition).iter() {
                if !self.is_defined(atom) && !self.is_decided_alike(branch, atom) {
                    return Err(Failure::Branch(branch.label, atom));
                }
            }
        }
        Ok(())
    }

    /// Where the way that `branch` takes depends on `atom`.
    fn hinges(&mut self, branch: &Decision, atom: Term) -> Term {
        let test = self.terms.as_value(atom);
        let cases = [test, self.terms.not(test)];
        let [yes, no] = cases.map(|case| self.terms.restrict(branch.condition, case));
        let same = self.terms.iff(yes, no);
        self.terms.without(branch.guard, same)
    }

    /// Whether a branch of the old module hinges on a match of `atom` wherever the branch `new` hinges on it.
    fn is_decided_alike(&mut self, new: &Decision, atom: Term) -> bool {
        let (scope, needed) = (self.old_scope(new.scope), self.hinges(new, atom));
        let (before, mut covered) = (&self.behaviours[0].branches, FALSE);
        self.terms.spend(before.len() as usize / 16);
        for old in before.iter().filter(|old| old.scope == scope) {
            let atoms = self.atoms(old.condition);
            for other in atoms.iter() {
                if self.solve(other, atom) == TRUE {
                    self.solve(old.guard, new.guard);
                    self.solve(old.condition, new.condition);
                    let here = self.hinges(&old, other);
                    covered = self.terms.or(covered, here);
                    if self.implies(needed, covered, scope) {
                        return true;
                    }
                }
            }
            self.recycle(atoms);
            if self.terms.has_failed() {
                break;
            }
        }
        false
    }

    /// Whether nothing undefined goes into `term`.
    pub(super) fn is_defined(&mut self, term: Term) -> bool {
        // What has been met stays listed, since it is defined only if all the rest is.
        let mut at = 0;
        self.scratch.pending.clear();
        self.meet(term);
        while at < self.scratch.pending.len() && !self.terms.has_failed() {
            let term = self.scratch.pending[at];
            let node = self.terms.node(term);
            self.terms.spend(1);
            match node.kind {
                Kind::Undef => {
                    for met in self.scratch.pending.iter() {
                        self.scratch.defined.set(met, 0);
                    }
                    return false;
                }
                Kind::Words | Kind::Type => {}
                _ if let Some([first, next]) = self.course_if_any(term) => {
                    self.meet(first);
                    self.meet(next);
                }
                _ => {
                    for at in Span::new(0, node.len as u32) {
                        self.meet(self.terms.operand(&node, at as usize));
                    }
                }
            }
            at += 1;
        }
        true
    }

    #[inline(always)]
    fn meet(&mut self, term: Term) {
        if self.scratch.defined.get_or(term, 0) == 0 && self.terms.ty(term) != STATE {
            self.scratch.defined.set(term, 1);
            self.scratch.pending.push(term);
        }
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
