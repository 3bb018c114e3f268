//! Atoms that are different terms, but that matching has taken to be equal. If a logical instruction joins two such
//! twins, they cancel out just as one atom that is used twice does.

use super::Matcher;
use crate::prove::terms::{NONE, Term};

impl Matcher<'_> {
    /// Sorts the atoms into classes, by the lemmas that link them.
    pub(super) fn find_twins(&mut self) {
        self.scratch.leaders.clear();
        self.terms.spend(self.lemmas.len());
        for at in 0..self.lemmas.len() {
            let [old, new] = self.lemmas[at].0.map(|atom| self.leader(atom));
            if old != new {
                self.scratch.leaders.set(old.max(new), old.min(new));
            }
        }
    }

    /// The atom that stands for the class of `atom`.
    fn leader(&mut self, mut atom: Term) -> Term {
        if atom.0 >= self.first_new && self.partner(atom) != NONE {
            atom = self.partner(atom);
        }
        while let Some(next) = self.scratch.leaders.get(atom) {
            self.terms.spend(1);
            atom = next;
        }
        atom
    }

    /// The atoms of `f` that have a twin in `g`, with those twins. If the junction `is_monotone`, a pair that pulls
    /// both the same way is left out.
    pub(super) fn twins(&mut self, f: Term, g: Term, is_monotone: bool) -> Vec<Term> {
        let mut twins = Vec::new();
        if self.paired_atoms == 0 && self.lemmas.is_empty() {
            return twins;
        }
        let (left, right) = (self.atoms(f), self.atoms(g));
        for y in right.iter() {
            let leader = self.leader(y);
            self.terms.spend(left.len() as usize / 8);
            for x in left.iter() {
                if x == y || self.leader(x) != leader {
                    continue;
                }
                let cases = [self.cases(f, x), self.cases(g, y)];
                if !is_monotone || !self.terms.pull_alike(cases[0], cases[1]) {
                    twins.extend([x, y]);
                }
            }
        }
        self.recycle(left);
        self.recycle(right);
        twins
    }
}
