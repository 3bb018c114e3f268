//! Booleans, as reduced and ordered decision diagrams. Newer atoms come first, so that adding a branch's condition to
//! a guard takes one step.

use super::{BOOL, FALSE, Kind, NONE, OVER_BUDGET, TRUE, Term, Terms, mix};

/// The most atoms on one path of a diagram, which bounds the recursion.
const MAX_DEPTH: u32 = 1500;

impl Terms {
    #[inline(always)]
    pub fn branch(&mut self, atom: Term, yes: Term, no: Term) -> Term {
        if yes == no {
            yes
        } else {
            self.make(Kind::Branch, 0, BOOL, &[atom, yes, no])
        }
    }

    /// The newest atom of a diagram, or `NONE` for a constant.
    #[inline(always)]
    pub fn top(&self, f: Term) -> Term {
        let node = self.node(f);
        if matches!(node.kind, Kind::Branch) {
            self.operand(&node, 0)
        } else {
            NONE
        }
    }

    /// What `f` is when `atom` holds, and when it does not. No atom of `f` is newer.
    #[inline(always)]
    pub fn cofactors(&self, f: Term, atom: Term) -> (Term, Term) {
        let node = self.node(f);
        if matches!(node.kind, Kind::Branch) && self.operand(&node, 0) == atom {
            (self.operand(&node, 1), self.operand(&node, 2))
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

    #[inline(always)]
    fn cache_slot(&self, key: [Term; 3]) -> usize {
        let hash = mix(mix(mix(0, key[0].0), key[1].0), key[2].0);
        (hash >> 32) as usize & (self.computed.len() - 1)
    }

    #[inline(always)]
    fn recall(&self, slot: usize, key: [Term; 3]) -> Term {
        let computed: &[[u32; 4]] = &self.computed;
        let entry = &computed[slot];
        if entry[0] == key[0].0 && entry[1] == key[1].0 && entry[2] == key[2].0 {
            Term(entry[3])
        } else {
            NONE
        }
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
            if g == f { TRUE } else { g },
            if h == f { FALSE } else { h },
        );
        if f == TRUE || g == h {
            return g;
        } else if f == FALSE {
            return h;
        } else if g == TRUE && h == FALSE {
            return f;
        }
        let slot = self.cache_slot([f, g, h]);
        let known = self.recall(slot, [f, g, h]);
        if known != NONE {
            return known;
        }
        let atom = Term(self.top(f).0.max(self.top(g).0).max(self.top(h).0));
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
        self.computed[slot] = [f.0, g.0, h.0, result.0];
        result
    }

    /// A diagram that equals `f` wherever `care` holds, and has no atom that `f` lacks.
    pub fn restrict(&mut self, f: Term, care: Term) -> Term {
        if f.0 <= TRUE.0 || care.0 <= TRUE.0 {
            return f;
        } else if f == care {
            return TRUE;
        }
        let slot = self.cache_slot([f, care, NONE]);
        let known = self.recall(slot, [f, care, NONE]);
        if known != NONE {
            return known;
        }
        if !self.enter() {
            return FALSE;
        }
        let atom = Term(self.top(f).0.max(self.top(care).0));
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
        self.computed[slot] = [f.0, care.0, NONE.0, result.0];
        result
    }

    /// Whether `f` holds when none of its atoms does. Of a condition and its negation, exactly one does.
    pub fn is_negative(&self, mut f: Term) -> bool {
        while matches!(self.kind(f), Kind::Branch) {
            f = self.arg(f, 2);
        }
        f == TRUE
    }
}
