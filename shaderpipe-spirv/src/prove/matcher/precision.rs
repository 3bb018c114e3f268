//! Values that are `RelaxedPrecision` in the new module alone.

use super::{Matcher, Promise};
use crate::prove::terms::{FALSE, Kind, Lost, Term, relaxed};
use crate::table::Span;

impl Matcher<'_> {
    /// When `new`, which is relaxed, refines `old`, which is not relaxed in that way.
    pub(super) fn newly_relaxed(&mut self, old: Term, new: Term) -> Term {
        let (how, inner) = (self.terms.tag(new), self.terms.arg(new, 0));
        if how & relaxed::COMPUTED == 0 && self.is_held(old, how) {
            let condition = self.refines(old, inner);
            if condition != FALSE {
                return condition;
            }
        }
        let full = match self.terms.kind(old) {
            Kind::Relaxed => self.terms.arg(old, 0),
            _ => old,
        };
        let condition = self.refines(full, inner);
        if condition != FALSE && self.may_break(Promise::Precision, [old, new]) {
            condition
        } else {
            FALSE
        }
    }

    /// Says whether the old module was taken at a higher precision than it need have. If no other `sites` are to blame,
    /// lists those at which it was.
    pub(super) fn list_roundings(&mut self, sites: &mut Vec<u32>) -> bool {
        let losses = self.behaviours[0].losses.iter();
        let mut roundings = losses.filter(|it| it.what == Lost::Rounding).peekable();
        let is_unrounded = roundings.peek().is_some();
        if sites.is_empty() && !self.terms.has_failed() {
            sites.extend(roundings.map(|it| it.site));
            sites.sort_unstable();
            sites.dedup();
        }
        is_unrounded
    }

    /// `value`, which holds a gate, as a gate of held arms. `hold_arms` leaves those that lie too deep.
    pub(super) fn open_gate(&mut self, value: Term) -> Option<Term> {
        let (node, gate) = (self.terms.node(value), self.terms.arg(value, 0));
        let is_held = node.kind == Kind::Relaxed && node.tag & relaxed::COMPUTED == 0;
        (is_held && node.ty.is_number() && self.terms.is(gate, Kind::Gate))
            .then(|| self.terms.relax(gate, node.tag))
            .filter(|&opened| opened != value)
    }

    /// Whether each value that `term` may be was already held as `how` says, so that holding it again changes nothing.
    fn is_held(&mut self, term: Term, how: u32) -> bool {
        self.begin_walk();
        self.scratch.pending.clear();
        self.reach(term);
        while let Some(term) = self.scratch.pending.pop() {
            let node = self.terms.node(term);
            let [first, second, third] = self.terms.first_args(term);
            self.terms.spend(1);
            match node.kind {
                _ if self.terms.has_failed() => return false,
                Kind::Undef | Kind::Null => {}
                Kind::Constant if !self.terms.is_wide_constant(term, how) => {}
                Kind::Relaxed if node.tag & !relaxed::COMPUTED == how => {}
                Kind::Op if self.terms.magnitude(term) != term => self.reach(first),
                Kind::Index => self.reach(first),
                Kind::Gate => [second, third].into_iter().for_each(|it| self.reach(it)),
                Kind::Update => [first, third].into_iter().for_each(|it| self.reach(it)),
                Kind::Tuple => {
                    for at in Span::new(0, node.len as u32) {
                        self.reach(self.terms.operand(&node, at as usize));
                    }
                }
                _ if let Some(course) = self.course_if_any(term) => {
                    course.into_iter().for_each(|it| self.reach(it))
                }
                _ => return false,
            }
        }
        true
    }
}
