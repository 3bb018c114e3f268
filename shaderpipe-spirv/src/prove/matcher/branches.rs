//! Shows that the new module branches on what may be undefined only where the old one does. Such a branch is undefined
//! behaviour, even if nothing depends on the way that it takes.

use super::chains::LAST;
use super::{Failure, Matcher};
use crate::prove::eval::Decision;
use crate::prove::terms::{FALSE, TRUE, Term};

impl Matcher<'_> {
    pub(super) fn check_branches(&mut self) -> Result<(), Failure> {
        let (before, now) = (&self.behaviours[0].branches, &self.behaviours[1].branches);
        if now.is_empty() {
            return Ok(());
        }
        let atom_at = |at| self.terms.top(before[at].condition);
        self.scratch.chains.link(before.len(), atom_at);
        for at in now.keys() {
            let branch = &now[at];
            if self.is_kept(branch)
                || self.is_defined(branch.condition)
                || self.is_respelled(branch)
            {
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

    /// Whether the old module plainly has the branch `new` too, as it mostly does.
    fn is_kept(&mut self, new: &Decision) -> bool {
        let (condition, guard) = (self.translate(new.condition), self.translate(new.guard));
        let (atom, scope) = (self.terms.top(condition), self.old_scope(new.scope));
        let mut at = self.scratch.chains.first(atom);
        while at != LAST && !self.terms.has_failed() {
            let old = &self.behaviours[0].branches[at];
            self.terms.spend(1);
            if old.scope == scope
                && old.guard == guard
                && (old.condition == condition || self.terms.not(old.condition) == condition)
            {
                self.scratch.chains.resume_at(atom, at);
                return true;
            }
            at = self.scratch.chains.next(at);
        }
        false
    }

    /// Whether the old module has a branch that runs when `new` does and goes the same ways, though its condition may
    /// differ elsewhere. That of `a || b` does, once it no longer takes a branch to compute.
    fn is_respelled(&mut self, new: &Decision) -> bool {
        let (condition, guard) = (self.translate(new.condition), self.translate(new.guard));
        let (before, scope) = (&self.behaviours[0].branches, self.old_scope(new.scope));
        let ways = [
            self.terms.and(guard, condition),
            self.terms.without(guard, condition),
        ];
        self.terms.spend(before.len() as usize / 16);
        for old in before.iter() {
            if old.scope == scope
                && old.guard == guard
                && ways.contains(&self.terms.and(guard, old.condition))
            {
                return true;
            }
        }
        false
    }

    /// Where the old module branches on a case of `selector`, which is then defined, as seen from its loop `scope`.
    pub(super) fn where_selected(&mut self, selector: Term, scope: u32) -> Term {
        let (before, mut guard) = (&self.behaviours[0].branches, FALSE);
        self.terms.spend(before.len() as usize / 16);
        for old in before.iter() {
            let [atom, yes, no] = self.terms.first_args(old.condition);
            let is_case =
                yes.0 <= TRUE.0 && no.0 <= TRUE.0 && self.selector(atom) == Some(selector);
            if is_case && !self.has_left(scope, old.scope, old.time) {
                guard = self.terms.or(guard, old.guard);
            }
        }
        guard
    }

    /// Where the way that `branch` takes depends on `atom`.
    pub(super) fn hinges(&mut self, branch: &Decision, atom: Term) -> Term {
        let [yes, no] = self.cases(branch.condition, atom);
        let same = self.terms.iff(yes, no);
        self.terms.without(branch.guard, same)
    }

    /// Whether a branch of the old module hinges on a match of `atom` wherever the branch `new` hinges on it.
    fn is_decided_alike(&mut self, new: &Decision, atom: Term) -> bool {
        let (scope, needed) = (self.old_scope(new.scope), self.hinges(new, atom));
        let (before, mut covered) = (&self.behaviours[0].branches, FALSE);
        self.terms.spend(before.len() as usize / 16);
        for old in before.iter() {
            if self.has_left(scope, old.scope, old.time) {
                continue;
            }
            let atoms = self.atoms(old.condition);
            for other in atoms.iter() {
                let same = self.solve(other, atom);
                if same != FALSE {
                    self.solve(old.guard, new.guard);
                    self.solve(old.condition, new.condition);
                    let here = self.hinges(&old, other);
                    let here = self.terms.and(here, same);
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
}
