//! Where a value is defined because the old module uses it as a branch's condition, an index or a divisor, or to compute
//! one. It would otherwise have undefined behaviour.

use super::{Failure, Matcher};
use crate::prove::terms::{FALSE, Kind, Loss, Lost, NONE, Node, TRUE, Term};
use crate::table::Span;

/// How far below a value a search looks for operands that the old module uses.
const MAX_DEPTH: u32 = 64;

impl Matcher<'_> {
    /// Checks that no identity has hidden an undefined or a rounded value of the new module.
    pub(super) fn check_losses(&mut self) -> Result<(), Failure> {
        let (mut seen_from, mut result) = (None, Ok(()));
        self.sites.clear();
        self.find_twins();
        for loss in self.behaviours[1].losses.iter() {
            let is_harmless = match loss.what {
                _ if self.sites.contains(&loss.site) => continue,
                Lost::Operand => self.is_defined_at(loss.operand, &loss, &mut seen_from),
                Lost::Rounding => false,
                Lost::Twins { other, is_monotone } => {
                    (self.twins(loss.operand, other, is_monotone).into_iter())
                        .all(|atom| self.is_defined_at(atom, &loss, &mut seen_from))
                }
            };
            if !is_harmless {
                self.terms.spend(self.sites.len());
                self.sites.push(loss.site);
                result = result.and(Err(Failure::Loss(loss)));
            }
        }
        result
    }

    /// Whether `term` is defined where `loss` happens. `seen_from` is the loop for which the uses were last found.
    fn is_defined_at(&mut self, term: Term, loss: &Loss, seen_from: &mut Option<u32>) -> bool {
        if self.is_defined(term) {
            return true;
        } else if loss.guard == NONE {
            return false;
        }
        let scope = self.old_scope(loss.scope);
        if seen_from.replace(scope) != Some(scope) {
            self.find_uses(scope);
        }
        let is_defined = self.where_defined(term, MAX_DEPTH);
        self.implies(loss.guard, is_defined, scope) && !self.terms.has_failed()
    }

    /// Finds where the old module uses each of its terms, as seen from its loop `scope`.
    fn find_uses(&mut self, scope: u32) {
        let old = &self.behaviours[0];
        self.scratch.used.clear();
        self.scratch.defined_where.clear();
        (self.terms).spend((self.first_new + old.branches.len() + old.hazards.len()) as usize / 8);
        for branch in old.branches.iter() {
            if !self.has_left(scope, branch.scope, branch.time) {
                let atoms = self.atoms(branch.condition);
                for atom in atoms.iter() {
                    if !self.is_defined(atom) {
                        let guard = self.hinges(&branch, atom);
                        self.note_use(atom, guard);
                    }
                }
                self.recycle(atoms);
            }
        }
        for hazard in old.hazards.iter() {
            let is_bounded = hazard.limit != NONE && self.terms.ty(hazard.subject).is_integer();
            if is_bounded && !self.has_left(scope, hazard.scope, hazard.time) {
                self.note_use(hazard.subject, hazard.guard);
            }
        }
        for term in Span::new(Term(TRUE.0 + 1), Term(self.first_new)).rev() {
            let (guard, node) = (self.scratch.used.get_or(term, FALSE), self.terms.node(term));
            if guard != FALSE && self.needs_operands(&node) {
                for at in Span::new(0, node.len as u32) {
                    self.note_use(self.terms.operand(&node, at as usize), guard);
                }
            }
        }
    }

    /// Whether `node` is undefined if any of its operands is. Arithmetic on scalars is, and a choice is not.
    fn needs_operands(&self, node: &Node) -> bool {
        let is_number = |at: u32| {
            self.terms
                .ty(self.terms.operand(node, at as usize))
                .is_number()
        };
        matches!(
            node.kind,
            Kind::Op | Kind::Sum | Kind::Product | Kind::Relaxed
        ) && Span::new(0, node.len as u32).all(is_number)
    }

    fn note_use(&mut self, term: Term, guard: Term) {
        if !self.terms.is(term, Kind::Constant) {
            let guard = self.terms.or(self.scratch.used.get_or(term, FALSE), guard);
            self.scratch.used.set(term, guard);
        }
    }

    /// A condition under which `term` is defined, given the uses that were last found.
    fn where_defined(&mut self, term: Term, depth: u32) -> Term {
        if let Some(known) = self.scratch.defined_where.get(term) {
            return known;
        }
        let node = self.terms.node(term);
        let old = if term.0 < self.first_new {
            term
        } else {
            self.partner(term)
        };
        let used = self.scratch.used.get_or(old, FALSE);
        self.terms.spend(1);
        let by_operands = if used == TRUE || matches!(node.kind, Kind::Words | Kind::Type) {
            TRUE
        } else if self.may_be_undefined(&node) {
            FALSE
        } else if depth == 0 || matches!(node.kind, Kind::Carried) {
            if self.is_defined(term) { TRUE } else { FALSE }
        } else {
            let (mut all, mut at) = (TRUE, 0);
            while at < node.len as usize && all != FALSE {
                let here = self.where_defined(self.terms.operand(&node, at), depth - 1);
                (all, at) = (self.terms.and(all, here), at + 1);
            }
            all
        };
        let result = self.terms.or(used, by_operands);
        self.scratch.defined_where.set(term, result);
        result
    }
}
