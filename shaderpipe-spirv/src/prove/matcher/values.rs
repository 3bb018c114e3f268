//! Compares two terms by their structure.

use spirv::Op;

use super::{Matcher, Promise};
use crate::prove::terms::{BOOL, FALSE, Kind, NONE, Node, TRUE, Term, Terms, relaxed, tag};
use crate::table::Span;

/// How deep the recursion goes before a pair is postponed.
const MAX_DEPTH: u32 = 96;

impl Matcher<'_> {
    /// A condition under which `new` is a value that `old` may have.
    #[inline(always)]
    pub(super) fn refines(&mut self, old: Term, new: Term) -> Term {
        if old.0 == new.0 {
            TRUE
        } else {
            self.compare_terms(old, new)
        }
    }

    fn compare_terms(&mut self, old: Term, new: Term) -> Term {
        if self.terms.ty(old) != self.terms.ty(new) || self.is_postponing() {
            return FALSE;
        }
        let known = self.scratch.memo.get(old, new);
        if known != NONE {
            return known;
        }
        self.terms.spend(2);
        if self.terms.has_failed() {
            return FALSE;
        } else if self.depth == MAX_DEPTH {
            self.postponed = Some((old, new));
            return FALSE;
        }
        self.depth += 1;
        let condition = self.by_structure(old, new);
        self.depth -= 1;
        if self.is_postponing() {
            return FALSE;
        }
        self.scratch.memo.set(old, new, condition);
        if condition == TRUE && new.0 >= self.first_new && self.terms.ty(new) != BOOL {
            self.set_partner(new, old);
        }
        condition
    }

    fn by_structure(&mut self, old: Term, new: Term) -> Term {
        use Kind::*;
        let (a, b) = (self.terms.node(old), self.terms.node(new));
        match (a.kind, b.kind) {
            (Branch, _) | (_, Branch) => self.same_conditions(old, new),
            (Undef, _) => TRUE,
            (Relaxed, Relaxed) if b.tag == a.tag || b.tag | relaxed::COMPUTED == a.tag => {
                self.refines(self.terms.operand(&a, 0), self.terms.operand(&b, 0))
            }
            (Relaxed, _)
                if b.kind != Gate
                    && (b.kind != Relaxed
                        || self.terms.kind(self.terms.operand(&a, 0)) == Relaxed) =>
            {
                self.refines(self.terms.operand(&a, 0), new)
            }
            (Relaxed, Gate) if let Some(old) = self.open_gate(old) => self.refines(old, new),
            (Gate, Relaxed) if let Some(new) = self.open_gate(new) => self.refines(old, new),
            (Gate, _) | (_, Gate) => self.by_cases(old, new),
            (_, Relaxed) => self.newly_relaxed(old, new),
            (Tuple, _) | (_, Tuple) => {
                let (mut all, mut at) = (TRUE, 0);
                while at < self.terms.part_count(a.ty) && all != FALSE {
                    let (x, y) = (self.terms.part(old, at), self.terms.part(new, at));
                    all = self.and_refines(all, x, y);
                    at += 1;
                }
                all
            }
            (Carried, _) | (_, Carried) => self.carried(old, new),
            (Words | Type, _) => FALSE,
            _ if a.kind as u8 != b.kind as u8 || a.len != b.len || a.len == 0 => FALSE,
            _ if (a.tag ^ b.tag) & !tag::PRECISE != 0 => FALSE,
            _ => {
                let condition = match a.kind {
                    Placed => self.placed(old, new),
                    Sum | Product => self.in_any_order(&a, &b),
                    Op if a.len == 2 && Terms::commutes(a.tag) => self.commuted(old, new),
                    // Earlier writes come last, since they are the most work.
                    Write | Index | Update => self.operands(&a, &b, 1, 0),
                    _ => self.operands(&a, &b, 0, 0),
                };
                let is_loosened = a.tag & !b.tag & tag::PRECISE != 0 && condition != FALSE;
                if is_loosened && !self.may_break(Promise::NoContraction, [old, new]) {
                    return FALSE;
                }
                condition
            }
        }
    }

    #[inline(always)]
    fn and_refines(&mut self, all: Term, old: Term, new: Term) -> Term {
        if old == new || all == FALSE {
            return all;
        }
        let condition = self.compare_terms(old, new);
        if all.0 == TRUE.0 {
            condition
        } else {
            self.terms.and(all, condition)
        }
    }

    /// Compares the operands from `first` on, and then those from `least` up to `first`.
    pub(super) fn operands(&mut self, a: &Node, b: &Node, first: usize, least: usize) -> Term {
        let (mut all, mut at, len) = (TRUE, first, a.len as usize);
        while at < len + first - least && all != FALSE {
            let place = if at < len { at } else { at - len + least };
            let (x, y) = (self.terms.operand(a, place), self.terms.operand(b, place));
            all = self.and_refines(all, x, y);
            at += 1;
        }
        all
    }

    fn commuted(&mut self, old: Term, new: Term) -> Term {
        let (a, b) = (self.terms.node(old), self.terms.node(new));
        let straight = self.operands(&a, &b, 0, 0);
        if straight == TRUE {
            return TRUE;
        }
        let first = self.refines(self.terms.operand(&a, 0), self.terms.operand(&b, 1));
        let crossed = self.and_refines(first, self.terms.operand(&a, 1), self.terms.operand(&b, 0));
        if crossed != FALSE && self.is_ordered && self.terms.is_op(old, Op::FAdd as u32) {
            self.may_break(Promise::Invariance, [old, new]);
            return straight;
        }
        self.terms.or(straight, crossed)
    }

    /// Pairs the monomials of two sums, or the factors of two products.
    fn in_any_order(&mut self, a: &Node, b: &Node) -> Term {
        let (is_sum, len) = (matches!(a.kind, Kind::Sum), a.len as usize);
        if is_sum && self.terms.operand(a, 0) != self.terms.operand(b, 0) {
            return FALSE;
        }
        // The places of the operands that have no partner yet.
        let (step, mut all) = (1 + is_sum as usize, TRUE);
        let places = if is_sum {
            0x5555_5555_5555_5554
        } else {
            u64::MAX
        } & ((1 << len) - 1);
        let (mut left, mut right) = (places, places);
        // First the same nodes, then those that always match, then those that may.
        let mut shared = 0;
        for at in Span::new(0, len as u32) {
            shared |= ((self.terms.operand(b, at as usize).0 < self.first_new) as u64) << at;
        }
        for pass in Span::new(0, 3) {
            let candidates = if pass == 0 { shared } else { u64::MAX };
            let mut x = if is_sum { 2 } else { 0 };
            while x < len && left != 0 {
                let mut others = if left >> x & 1 != 0 {
                    right & candidates
                } else {
                    0
                };
                while others != 0 {
                    let y = others.trailing_zeros() as usize;
                    others &= others - 1;
                    if is_sum && self.terms.operand(a, x - 1) != self.terms.operand(b, y - 1) {
                        continue;
                    }
                    let (old, new) = (self.terms.operand(a, x), self.terms.operand(b, y));
                    let condition = match pass {
                        0 if old != new => FALSE,
                        _ => self.refines(old, new),
                    };
                    if condition == TRUE || (pass == 2 && condition != FALSE) {
                        (left, right) = (left & !(1 << x), right & !(1 << y));
                        if condition != TRUE {
                            all = self.terms.and(all, condition);
                        }
                        break;
                    }
                }
                if pass == 2 && left >> x & 1 != 0 {
                    return FALSE;
                }
                x += step;
            }
        }
        all
    }

    /// Splits on the condition of a gate. At least one of the two is a gate.
    fn by_cases(&mut self, old: Term, new: Term) -> Term {
        let gate = |term: Term| match self.terms.kind(term) {
            Kind::Gate => self.terms.first_args(term),
            _ => [NONE; 3],
        };
        let ([c, a, b], [d, x, y]) = (gate(old), gate(new));
        if c != NONE && d != NONE {
            let same = self.refines(c, d);
            if same == TRUE || same == FALSE && self.are_opposite(c, d) {
                let (x, y) = if same == TRUE { (x, y) } else { (y, x) };
                let (yes, no) = (self.refines(a, x), self.refines(b, y));
                return self.terms.decide(c, yes, no);
            }
        }
        let mut d = self.translate(d);
        if c == NONE && self.terms.top(d).0 >= self.first_new {
            self.pair_atoms(TRUE, d);
            d = self.translate(d);
        }
        // The newer condition is more likely the one that the other side lacks.
        let splits_old = d == NONE || (c != NONE && self.terms.top(c).0 >= self.terms.top(d).0);
        let condition = if splits_old { c } else { d };
        let cases = [condition, self.terms.not(condition)];
        let [yes, no] = [0, 1].map(|case| {
            let (old, new) = if splits_old {
                ([a, b][case], self.peel_new(new, cases[case]))
            } else {
                (self.terms.peel(old, cases[case]), [x, y][case])
            };
            self.refines(old, new)
        });
        self.terms.decide(condition, yes, no)
    }

    fn are_opposite(&mut self, old: Term, new: Term) -> bool {
        let translated = self.translate(new);
        self.terms.not(old) == translated
    }

    /// Takes off the gates of the new module that `care` decides.
    fn peel_new(&mut self, mut value: Term, care: Term) -> Term {
        while self.terms.is(value, Kind::Gate) {
            let condition = self.translate(self.terms.arg(value, 0));
            value = match self.terms.restrict(condition, care) {
                known if known == TRUE => self.terms.arg(value, 1),
                known if known == FALSE => self.terms.arg(value, 2),
                _ => break,
            };
        }
        value
    }
}
