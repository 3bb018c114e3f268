//! Compares conditions. Each atom of the new module that matches one of the old is replaced by that one.

use spirv::Op;

use super::Matcher;
use crate::prove::eval::TOP;
use crate::prove::terms::{BOOL, FALSE, Kind, NONE, TRUE, Term, UNDEFINED, tag};

/// How far down the shape of an atom looks.
const SHAPE_DEPTH: u32 = 4;

impl Matcher<'_> {
    #[inline(always)]
    pub(super) fn partner(&self, term: Term) -> Term {
        let (partners, at): (&[Term], usize) = (&self.scratch.partners, term.0 as usize);
        if at < partners.len() {
            partners[at]
        } else {
            NONE
        }
    }

    #[inline(always)]
    pub(super) fn set_partner(&mut self, term: Term, partner: Term) {
        if self.scratch.partners.len() <= term.0 as usize {
            (self.scratch.partners).resize(self.terms.count() as usize, NONE);
        }
        self.scratch.partners[term.0 as usize] = partner;
    }

    /// Starts a walk, in which `visit` is true of each term once.
    pub(super) fn begin_walk(&mut self) {
        self.walk += 1;
        self.scratch.visits.resize(self.terms.count() as usize, 0);
    }

    pub(super) fn visit(&mut self, term: Term) -> bool {
        if self.scratch.visits.len() <= term.0 as usize {
            self.scratch.visits.resize(self.terms.count() as usize, 0);
        }
        std::mem::replace(&mut self.scratch.visits[term.0 as usize], self.walk) != self.walk
    }

    /// The atoms of `f`, the newest first.
    pub(super) fn atoms(&mut self, f: Term) -> Vec<Term> {
        self.begin_walk();
        let (mut atoms, mut pending) = (Vec::new(), vec![f]);
        while let Some(f) = pending.pop() {
            let node = self.terms.node(f);
            if matches!(node.kind, Kind::Branch) && self.visit(f) {
                let atom = self.terms.operand(&node, 0);
                if self.visit(atom) {
                    atoms.push(atom);
                }
                pending.extend([1, 2].map(|at| self.terms.operand(&node, at)));
                self.terms.spend(1);
            }
        }
        atoms.sort_unstable_by(|a, b| b.cmp(a));
        atoms
    }

    /// `f` with each atom of the new module that has a partner replaced by it.
    pub(super) fn translate(&mut self, f: Term) -> Term {
        let atom = self.terms.top(f);
        if atom.0 < self.first_new {
            return f;
        }
        if let Some(&(known, paired)) = self.scratch.translations.get(f.0 as usize)
            && known != NONE
            && (paired == self.paired_atoms || self.terms.top(known).0 < self.first_new)
        {
            return known;
        }
        if !self.terms.enter() {
            return FALSE;
        }
        let (yes, no) = self.terms.cofactors(f, atom);
        let (yes, no) = (self.translate(yes), self.translate(no));
        self.terms.leave();
        let test = match self.partner(atom) {
            NONE => self.terms.as_value(atom),
            partner => self.terms.as_value(partner),
        };
        let result = self.terms.decide(test, yes, no);
        if self.scratch.translations.len() <= f.0 as usize {
            (self.scratch.translations).resize(self.terms.count() as usize, (NONE, 0));
        }
        self.scratch.translations[f.0 as usize] = (result, self.paired_atoms);
        result
    }

    /// When two conditions agree.
    pub(super) fn same_conditions(&mut self, old: Term, new: Term) -> Term {
        let mut translated = self.translate(new);
        if translated != old && self.terms.top(translated).0 >= self.first_new {
            self.pair_atoms(old, translated);
            translated = self.translate(new);
        }
        if translated == old {
            return TRUE;
        }
        // Where the old condition is undefined, either value will do.
        let undefined = self.terms.undef(BOOL);
        let mut agree = FALSE;
        for care in [undefined, self.terms.not(undefined)] {
            let chosen = self.terms.restrict(old, care);
            let same = self.terms.iff(chosen, translated);
            agree = self.terms.or(agree, same);
        }
        agree
    }

    /// Looks for a partner for each atom of `new` that has none: first among those of `old`, then among all.
    pub(super) fn pair_atoms(&mut self, old: Term, new: Term) {
        let (mut candidates, mut atoms) = (self.atoms(old), self.atoms(new));
        let all = atoms.clone();
        let has = |list: &[Term], atom: &Term| list.binary_search_by(|it| atom.cmp(it)).is_ok();
        atoms.retain(|atom| atom.0 >= self.first_new && !has(&candidates, atom));
        candidates.retain(|atom| !has(&all, atom));
        for &atom in &atoms {
            for &candidate in &candidates {
                self.try_atoms(candidate, atom);
            }
            if self.partner(atom) == NONE {
                for candidate in self.alike(atom) {
                    self.try_atoms(candidate, atom);
                }
            }
        }
    }

    fn try_atoms(&mut self, old: Term, new: Term) {
        self.terms.spend(1);
        // An old atom that is partly undefined may match two that differ from each other, so it gets one partner.
        let is_free = |matcher: &Self| matcher.partner(old) == NONE && matcher.partner(new) == NONE;
        let is_undefined = |atom: Term| self.terms.kind(atom) == Kind::Undef;
        if !is_free(self) || is_undefined(old) != is_undefined(new) {
            return;
        }
        let is_first = self.scratch.memo.get(old, new) == NONE;
        let condition = self.refines(old, new);
        if condition == FALSE {
            return;
        }
        self.terms.spend(self.lemmas.len() / 16);
        let is_taken = self.partner(old) != NONE
            || self
                .lemmas
                .iter()
                .any(|it| it.0[0] == old && it.0[1] != new);
        if is_taken && !self.is_defined(old) {
            return;
        }
        if condition == TRUE && is_free(self) && old.0 < self.first_new {
            self.set_partner(new, old);
            self.set_partner(old, new);
            self.paired_atoms += 1;
        } else if is_first {
            let [a, b] = [old, new].map(|it| self.terms.as_value(it));
            let same = self.terms.iff(a, b);
            let lemma = self.terms.decide(condition, same, TRUE);
            self.lemmas.push(([old, new], lemma));
        }
    }

    /// The old atoms that have the shape of `atom`.
    fn alike(&mut self, atom: Term) -> Vec<Term> {
        if self.shapes.is_empty() {
            self.terms.spend(self.first_new as usize / 8);
            for term in (TRUE.0 + 1..self.first_new).map(Term) {
                if self.terms.ty(term) == BOOL && self.terms.kind(term) != Kind::Branch {
                    self.shapes.push((self.shape(term, SHAPE_DEPTH), term));
                }
            }
            self.shapes.push((u64::MAX, NONE));
            self.shapes.sort_unstable();
        }
        let shape = self.shape(atom, SHAPE_DEPTH);
        let first = self.shapes.partition_point(|it| it.0 < shape);
        let same = self.shapes[first..].iter().take_while(|it| it.0 == shape);
        same.map(|it| it.1).collect()
    }

    /// A hash that terms which match are likely to share.
    fn shape(&self, term: Term, depth: u32) -> u64 {
        let (node, args) = (self.terms.node(term), self.terms.args(term));
        let own = match node.kind {
            Kind::Relaxed => return self.shape(args[0], depth),
            // What these choose between may be undefined on one side.
            Kind::Gate | Kind::Branch | Kind::Placed => return 0,
            Kind::Carried if self.behaviours[1].loops.contains(&(node.tag as usize)) => {
                self.old_scope(node.tag) as u64
            }
            Kind::Carried => node.tag as u64,
            Kind::Undef => 0,
            _ if args.is_empty() => term.0 as u64,
            _ if depth == 0 => return 0,
            _ => args
                .iter()
                .take(8)
                .fold((node.tag & !tag::PRECISE) as u64, |sum, &arg| {
                    sum.wrapping_add(self.shape(arg, depth - 1))
                }),
        };
        let mixed = (own ^ (node.kind as u64) << 40).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mixed ^ mixed >> 32
    }

    /// Whether `condition` holds wherever `guard` does, in the old module's loop `scope`.
    pub(super) fn implies(&mut self, guard: Term, condition: Term, scope: u32) -> bool {
        if condition == TRUE || guard == condition {
            return true;
        }
        let (guard, condition) = (self.translate(guard), self.translate(condition));
        let mut doubt = self.terms.without(guard, condition);
        let mut used = Vec::new();
        while doubt != FALSE && doubt != TRUE && !self.terms.has_failed() {
            let (atoms, count) = (self.atoms(doubt), used.len());
            let is_there = |atom: Term| atoms.binary_search_by(|it| atom.cmp(it)).is_ok();
            let mut facts = Vec::new();
            facts.extend(
                self.lemmas
                    .iter()
                    .filter(|it| is_there(it.0[1]))
                    .map(|it| it.1),
            );
            self.push_exclusions(&atoms, &mut facts);
            // Outside a loop its atoms speak of the last trip, which did not stay.
            for number in self.behaviours[0].loops.clone() {
                let found = &self.loops[number];
                if found.is_kept
                    && is_there(self.terms.top(found.stays))
                    && !self.encloses(number as u32, scope)
                {
                    facts.push(self.terms.not(found.stays));
                }
            }
            self.terms.spend((self.lemmas.len() + self.loops.len()) / 4);
            for fact in facts {
                if !used.contains(&fact) {
                    used.push(fact);
                    let fact = self.translate(fact);
                    doubt = self.terms.and(doubt, fact);
                }
            }
            if used.len() == count {
                break;
            }
        }
        doubt == FALSE
    }

    /// Adds that a value equals at most one constant, as the cases of a switch rely on.
    fn push_exclusions(&mut self, atoms: &[Term], facts: &mut Vec<Term>) {
        let mut cases = Vec::new();
        for &atom in atoms.iter().rev() {
            if let [selector, literal] = *self.terms.args(atom)
                && self.terms.is_op(atom, Op::IEqual as u32)
                && self.terms.bits(literal).is_some()
                && !self.terms.has(selector, UNDEFINED)
            {
                cases.push((selector, atom));
            }
        }
        cases.sort_unstable();
        for switch in cases.chunk_by(|a, b| a.0 == b.0).filter(|it| it.len() > 1) {
            let (mut none, mut at_most_one) = (TRUE, TRUE);
            for &(_, atom) in switch {
                let test = self.terms.as_value(atom);
                at_most_one = self.terms.decide(test, none, at_most_one);
                none = self.terms.without(none, test);
            }
            facts.push(at_most_one);
        }
    }

    /// Whether the loop `outer` is `scope` or lies around it.
    pub(super) fn encloses(&self, outer: u32, mut scope: u32) -> bool {
        while scope != outer && scope != TOP {
            scope = self.loops[scope as usize].parent;
        }
        scope == outer
    }
}
