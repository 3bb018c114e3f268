//! Shows that the new module is no less defined than the old: it branches, indexes, divides and picks descriptors only where and
//! as the old one does.

use super::{Failure, Matcher, Promise};
use crate::prove::eval::{Decision, Hazard, TOP, Uniformity};
use crate::prove::terms::{FALSE, Kind, STATE, TRUE, Term};

impl Matcher<'_> {
    pub(super) fn check_hazards(&mut self) -> Result<(), Failure> {
        let (before, now) = (&self.behaviours[0].hazards, &self.behaviours[1].hazards);
        if now.is_empty() {
            return Ok(());
        }
        // Each subject's hazards as a list, the earliest first. A link is one more than a place.
        let mut heads = vec![0u32; self.first_new as usize];
        let mut links = vec![0u32; before.len()];
        for at in (0..before.len()).rev() {
            links[at] = std::mem::replace(&mut heads[before[at].subject.0 as usize], at as u32 + 1);
        }
        let mut last = 0;
        for (place, new) in now.iter().enumerate() {
            let subject = if new.subject.0 < self.first_new {
                new.subject
            } else {
                self.partner(new.subject)
            };
            let head = heads.get_mut(subject.0 as usize);
            let first = head.as_ref().map_or(0, |head| **head);
            let listed = std::iter::successors(first.checked_sub(1), |&at| {
                links[at as usize].checked_sub(1)
            });
            // The two modules mostly keep one order, so the search goes on from the last match.
            let others = (last..before.len()).chain(0..last);
            let mut covered = FALSE;
            let mut candidates = listed.map(|at| at as usize).chain(others);
            last = candidates
                .find(|&at| self.covers(&before[at], new, &mut covered) || self.terms.has_failed())
                .ok_or(Failure::Hazard(place))?;
            if let Some(head) = head
                && before[last].subject == subject
            {
                *head = last as u32 + 1;
            }
        }
        Ok(())
    }

    /// A branch on an undefined value is undefined behaviour, even if nothing depends on the way that it takes.
    pub(super) fn check_branches(&mut self) -> Result<(), Failure> {
        for branch in &self.behaviours[1].branches {
            if self.is_defined(branch.condition) {
                continue;
            }
            let condition = self.terms.restrict(branch.condition, branch.guard);
            for atom in self.atoms(condition) {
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
        self.terms.spend(before.len() / 16);
        for old in before.iter().filter(|old| old.scope == scope) {
            for other in self.atoms(old.condition) {
                if self.solve(other, atom) == TRUE {
                    self.solve(old.guard, new.guard);
                    self.solve(old.condition, new.condition);
                    let here = self.hinges(old, other);
                    covered = self.terms.or(covered, here);
                    if self.implies(needed, covered, scope) {
                        return true;
                    }
                }
            }
            if self.terms.has_failed() {
                break;
            }
        }
        false
    }

    /// Whether nothing undefined goes into `term`.
    pub(super) fn is_defined(&mut self, term: Term) -> bool {
        let (mut pending, mut met) = (vec![term], Vec::new());
        while let Some(term) = pending.pop() {
            if self.terms.ty(term) == STATE || self.scratch.defined.get_or(term, 0) != 0 {
                continue;
            }
            self.scratch.defined.set(term, 1);
            met.push(term);
            self.terms.spend(1);
            match self.terms.kind(term) {
                Kind::Undef => {
                    met.iter().for_each(|&it| self.scratch.defined.set(it, 0));
                    return false;
                }
                _ if self.terms.has_failed() => break,
                Kind::Carried if self.is_of_kept_loop(term) => pending.extend(self.course(term)),
                _ => pending.extend_from_slice(self.terms.args(term)),
            }
        }
        true
    }

    /// Adds to `covered` where `old` stands for `new`. Says whether that is now everywhere that `new` happens.
    fn covers(&mut self, old: &Hazard, new: &Hazard, covered: &mut Term) -> bool {
        self.terms.spend(1);
        let scope = self.old_scope(new.scope);
        // In a loop that the old hazard comes after, its terms would speak of the last trip and not of the current.
        let mut inner = scope;
        while !self.encloses(inner, old.scope) {
            if inner < old.time {
                return false;
            }
            inner = self.loops[inner as usize].parent;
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
        if new.uniformity == Uniformity::Free {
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
