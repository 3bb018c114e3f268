//! Booleans, as reduced and ordered decision diagrams. Newer atoms come first, so that adding a branch's condition to
//! a guard takes one step.

use super::{FALSE, Kind, NONE, OVER_BUDGET, TRUE, Term, Terms};

/// The most atoms on one path of a diagram, which bounds the recursion.
const MAX_DEPTH: u32 = 1500;

#[inline(always)]
fn newer(a: Term, b: Term) -> Term {
    if a.0 > b.0 { a } else { b }
}

impl Terms {
    /// The newest atom of a diagram, or `NONE` for a constant.
    #[inline(always)]
    pub fn top(&self, f: Term) -> Term {
        if self.is(f, Kind::Branch) {
            self.arg(f, 0)
        } else {
            NONE
        }
    }

    /// What `f` is when `atom` holds, and when it does not. No atom of `f` is newer.
    #[inline(always)]
    pub fn cofactors(&self, f: Term, atom: Term) -> (Term, Term) {
        let [top, yes, no] = self.first_args(f);
        if top.0 == atom.0 && self.is(f, Kind::Branch) {
            (yes, no)
        } else {
            (f, f)
        }
    }

    #[inline(always)]
    pub fn not(&mut self, f: Term) -> Term {
        self.decide(f, FALSE, TRUE)
    }

    #[inline(always)]
    pub fn and(&mut self, f: Term, g: Term) -> Term {
        self.decide(f, g, FALSE)
    }

    /// `f` and not `g`.
    #[inline(always)]
    pub fn without(&mut self, f: Term, g: Term) -> Term {
        self.decide(g, FALSE, f)
    }

    #[inline(always)]
    pub fn or(&mut self, f: Term, g: Term) -> Term {
        self.decide(f, TRUE, g)
    }

    pub fn iff(&mut self, f: Term, g: Term) -> Term {
        let opposite = self.not(g);
        self.decide(f, g, opposite)
    }

    /// Goes one level down a recursion. If it says so, the caller must come back up with `leave`.
    #[inline(always)]
    pub fn enter(&mut self) -> bool {
        self.fuel -= 1;
        if self.depth == MAX_DEPTH {
            self.give_up(OVER_BUDGET);
        }
        self.depth += (self.fuel >= 0) as u32;
        self.fuel >= 0
    }

    #[inline(always)]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// `g` where `f` holds, and `h` elsewhere.
    pub fn decide(&mut self, f: Term, g: Term, h: Term) -> Term {
        let (g, h) = (
            if g.0 == f.0 { TRUE } else { g },
            if h.0 == f.0 { FALSE } else { h },
        );
        if f.0 == TRUE.0 || g.0 == h.0 {
            return g;
        } else if f.0 == FALSE.0 {
            return h;
        } else if g.0 == TRUE.0 && h.0 == FALSE.0 {
            return f;
        }
        let key = &[f.0, g.0, h.0];
        let (known, slot) = self.recall(key);
        if known != NONE {
            return known;
        }
        let atom = newer(newer(self.top(f), self.top(g)), self.top(h));
        if atom == NONE {
            self.give_up("malformed module");
        }
        if !self.enter() {
            return FALSE;
        }
        let ((f1, f0), (g1, g0), (h1, h0)) = (
            self.cofactors(f, atom),
            self.cofactors(g, atom),
            self.cofactors(h, atom),
        );
        let (yes, no) = (self.decide(f1, g1, h1), self.decide(f0, g0, h0));
        let result = self.branch(atom, yes, no);
        self.leave();
        self.remember(slot, key, result);
        result
    }

    /// A diagram that equals `f` wherever `care` holds, and has no atom that `f` lacks.
    pub fn restrict(&mut self, f: Term, care: Term) -> Term {
        if f.0 <= TRUE.0 || care.0 <= TRUE.0 {
            return f;
        } else if f == care {
            return TRUE;
        }
        let key = &[f.0, care.0, NONE.0];
        let (known, slot) = self.recall(key);
        if known != NONE {
            return known;
        }
        if !self.enter() {
            return FALSE;
        }
        let atom = newer(self.top(f), self.top(care));
        let ((f1, f0), (care1, care0)) = (self.cofactors(f, atom), self.cofactors(care, atom));
        let result = if care1 == FALSE {
            self.restrict(f0, care0)
        } else if care0 == FALSE {
            self.restrict(f1, care1)
        } else if f1 == f0 {
            let either = self.or(care1, care0);
            self.restrict(f, either)
        } else {
            let (yes, no) = (self.restrict(f1, care1), self.restrict(f0, care0));
            self.branch(atom, yes, no)
        };
        self.leave();
        self.remember(slot, key, result);
        result
    }

    /// Whether `f` holds when none of its atoms does. Of a condition and its negation, exactly one does.
    #[inline(always)]
    pub fn is_negative(&self, f: Term) -> bool {
        self.tag(f) != 0
    }
}
