//! Compares conditions. Each atom of the new module that matches one of the old is replaced by that one.

use spirv::Op;

use super::Matcher;
use crate::prove::eval::TOP;
use crate::prove::terms::{BOOL, FALSE, Kind, NONE, TRUE, Term, tag};
use crate::table::{List, Span};

/// How far down the shape of an atom looks.
const SHAPE_DEPTH: u32 = 4;

impl Matcher<'_> {
    #[inline(always)]
    pub(super) fn partner(&self, term: Term) -> Term {
        self.scratch.partners.get_or(term, NONE)
    }

    #[inline(always)]
    pub(super) fn set_partner(&mut self, term: Term, partner: Term) {
        self.scratch.partners.set(term, partner);
    }

    /// Starts a walk, in which `visit` is true of each term once.
    #[inline(always)]
    pub(super) fn begin_walk(&mut self) {
        self.scratch.visits.clear();
    }

    #[inline(always)]
    pub(super) fn visit(&mut self, term: Term) -> bool {
        let is_first = !self.scratch.visits.has(term);
        self.scratch.visits.set(term, 0);
        is_first
    }

    /// The atoms of `f`, the newest first. Until the next walk, they are the atoms that have been visited.
    pub(super) fn atoms(&mut self, f: Term) -> List<Term> {
        self.begin_walk();
        self.scratch.atoms.clear();
        self.scratch.pending.clear();
        self.scratch.pending.push(f);
        while let Some(f) = self.scratch.pending.pop() {
            if self.terms.is(f, Kind::Branch) && self.visit(f) {
                let [atom, yes, no] = self.terms.first_args(f);
                if self.visit(atom) {
                    self.scratch.atoms.push(!atom.0 as u64);
                }
                self.scratch.pending.push(yes);
                self.scratch.pending.push(no);
                self.terms.spend(1);
            }
        }
        self.scratch.atoms.sort();
        let mut atoms = self.scratch.spare.pop().unwrap_or_default();
        for key in self.scratch.atoms.iter() {
            atoms.push(Term(!(key as u32)));
        }
        atoms
    }

    /// What `f` is when `atom` holds, and when it does not.
    pub(super) fn cases(&mut self, f: Term, atom: Term) -> [Term; 2] {
        let test = self.terms.as_value(atom);
        [test, self.terms.not(test)].map(|case| self.terms.restrict(f, case))
    }

    pub(super) fn recycle(&mut self, mut list: List<Term>) {
        list.clear();
        self.scratch.spare.push(list);
    }

    /// `f` with each atom of the new module that has a partner replaced by it.
    pub(super) fn translate(&mut self, f: Term) -> Term {
        let atom = self.terms.top(f);
        if atom.0 < self.first_new {
            return f;
        }
        let known = self.scratch.translations.get_or(f, NONE);
        if known != NONE
            && (self.terms.top(known).0 < self.first_new
                || self.scratch.translated_at.get_or(f, 0) == self.paired_atoms)
        {
            return known;
        }
        if !self.terms.enter() {
            return FALSE;
        }
        let (yes, no) = self.terms.cofactors(f, atom);
        let (yes, no) = (self.translate(yes), self.translate(no));
        self.terms.leave();
        let partner = self.partner(atom);
        let test = self
            .terms
            .as_value(if partner == NONE { atom } else { partner });
        let result = self.terms.decide(test, yes, no);
        self.scratch.translations.set(f, result);
        self.scratch.translated_at.set(f, self.paired_atoms);
        result
    }

    /// When two conditions agree.
    pub(super) fn same_conditions(&mut self, old: Term, new: Term) -> Term {
        let mut translated = self.translate(new);
        // Mostly only the newest atom lacks its partner, which is then the newest too.
        let (top, new_top) = (self.terms.top(old), self.terms.top(translated));
        if top != NONE
            && new_top.0 >= self.first_new
            && self.shape(top, 2) == self.shape(new_top, 2)
        {
            self.try_atoms(top, new_top);
            translated = self.translate(new);
        }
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
        if self.is_postponing() {
            return;
        }
        let (mut atoms, mut candidates) = (self.atoms(new), self.atoms(old));
        atoms.retain(|atom| atom.0 >= self.first_new && !self.scratch.visits.has(atom));
        let all = self.atoms(new);
        candidates.retain(|atom| !self.scratch.visits.has(atom));
        for atom in atoms.iter() {
            // A wrong candidate may be compared all the way down, so those of the atom's shape come first.
            let shape = self.shape(atom, 2);
            for is_alike in [true, false] {
                for candidate in candidates.iter() {
                    if self.partner(atom) == NONE && (self.shape(candidate, 2) == shape) == is_alike
                    {
                        self.try_atoms(candidate, atom);
                    }
                }
            }
            if self.partner(atom) == NONE {
                for at in self.alike(atom) {
                    if self.partner(atom) != NONE || self.is_postponing() {
                        break;
                    }
                    self.try_atoms(Term(self.scratch.shapes[at] as u32), atom);
                }
            }
        }
        self.recycle(atoms);
        self.recycle(candidates);
        self.recycle(all);
    }

    fn try_atoms(&mut self, old: Term, new: Term) {
        self.terms.spend(1);
        // An old atom that is partly undefined may match two that differ from each other, so it gets one partner.
        let is_free = |matcher: &Self| matcher.partner(old) == NONE && matcher.partner(new) == NONE;
        if !is_free(self) || self.terms.is(old, Kind::Undef) != self.terms.is(new, Kind::Undef) {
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
        if is_taken && self.has_undef(old) {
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

    /// The places in `shapes` of the old atoms that have the shape of `atom`, from the first that has no partner.
    fn alike(&mut self, atom: Term) -> Span<u32> {
        if self.scratch.shapes.is_empty() {
            self.terms.spend(self.first_new as usize / 8);
            for term in Span::new(Term(TRUE.0 + 1), Term(self.first_new)) {
                if self.terms.ty(term).0 == BOOL.0 && !self.terms.is(term, Kind::Branch) {
                    let shape = self.shape(term, SHAPE_DEPTH);
                    self.scratch.shapes.push(shape << 32 | term.0 as u64);
                }
            }
            self.scratch.shapes.push(u64::MAX << 32);
            self.scratch.shapes.sort();
        }
        let (shape, shapes) = (
            self.shape(atom, SHAPE_DEPTH) << 32,
            self.scratch.shapes.as_slice(),
        );
        let first = shapes.partition_point(|&it| it < shape);
        let end = shapes.partition_point(|&it| it >> 32 <= shape >> 32);
        let (first, end) = (first as u32, end as u32);
        let mut free = self.scratch.first_free.get_or(first, first);
        while free < end && self.partner(Term(self.scratch.shapes[free] as u32)) != NONE {
            free += 1;
        }
        self.scratch.first_free.set(first, free);
        Span::new(free, end)
    }

    /// A hash that terms which match are likely to share.
    fn shape(&self, term: Term, depth: u32) -> u64 {
        let node = self.terms.node(term);
        let own = match node.kind {
            Kind::Relaxed => return self.shape(self.terms.operand(&node, 0), depth),
            // What these choose between may be undefined on one side.
            Kind::Gate | Kind::Branch | Kind::Placed | Kind::Undef => return 0,
            Kind::Carried if node.tag >= self.behaviours[1].first_loop => {
                self.old_scope(node.tag) as u64
            }
            Kind::Carried => node.tag as u64,
            Kind::Words | Kind::Type => term.0 as u64,
            _ if node.len == 0 => term.0 as u64,
            _ if depth == 0 => return 0,
            _ => {
                let (mut sum, mut at) = ((node.tag & !tag::PRECISE) as u64, 0);
                while at < node.len as usize && at < 8 {
                    sum = sum.wrapping_add(self.shape(self.terms.operand(&node, at), depth - 1));
                    at += 1;
                }
                sum
            }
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
            let count = used.len();
            for fact in self.facts_about(doubt, scope) {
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

    /// What is known of the atoms of `f` in the old module's loop `scope`.
    fn facts_about(&mut self, f: Term, scope: u32) -> Vec<Term> {
        let (atoms, mut facts) = (self.atoms(f), Vec::new());
        for &([_, atom], lemma) in &self.lemmas {
            if self.scratch.visits.has(atom) {
                facts.push(lemma);
            }
        }
        self.push_exclusions(&atoms, scope, &mut facts);
        self.recycle(atoms);
        // Outside a loop its atoms speak of the last trip, which did not stay.
        for number in self.behaviours[0].loops.iter() {
            let stays = self.loops[number].stays;
            if self.scratch.visits.has(self.terms.top(stays))
                && !self.encloses(number, scope)
                && !self.has_left(scope, self.loops[number].parent, number)
            {
                facts.push(self.terms.not(stays));
            }
        }
        self.terms
            .spend((self.lemmas.len() + self.behaviours[0].loops.len() as usize) / 4);
        facts
    }

    /// Adds that a value equals at most one constant, as the cases of a switch rely on.
    fn push_exclusions(&mut self, atoms: &List<Term>, scope: u32, facts: &mut Vec<Term>) {
        let mut cases = Vec::new();
        for atom in atoms.iter().rev() {
            if let Some(selector) = self.selector(atom) {
                cases.push((selector, atom));
            }
        }
        if cases.len() < 2 {
            return;
        }
        cases.sort_unstable();
        for switch in cases.chunk_by(|a, b| a.0 == b.0).filter(|it| it.len() > 1) {
            // What is undefined may be another value in each test.
            let selector = switch[0].0;
            let is_defined = if self.is_defined(selector) {
                TRUE
            } else if self.has_undef(selector) {
                continue;
            } else {
                self.where_selected(selector, scope)
            };
            let (mut none, mut at_most_one) = (TRUE, TRUE);
            for &(_, atom) in switch {
                let test = self.terms.as_value(atom);
                at_most_one = self.terms.decide(test, none, at_most_one);
                none = self.terms.without(none, test);
            }
            facts.push(self.terms.decide(is_defined, at_most_one, TRUE));
        }
    }

    /// What `atom` says to equal a constant, if it is such a test.
    pub(super) fn selector(&self, atom: Term) -> Option<Term> {
        let [selector, literal, _] = self.terms.first_args(atom);
        let is_case = self.terms.is_op(atom, Op::IEqual as u32)
            && self.terms.len(atom) == 2
            && self.terms.is(literal, Kind::Constant);
        is_case.then_some(selector)
    }

    /// Whether code in the loop `place`, where `time` loops have begun, comes after `scope` or a loop around that. Its
    /// terms then speak of that loop's last trip, and not of the current one.
    pub(super) fn has_left(&self, mut scope: u32, place: u32, time: u32) -> bool {
        while !self.encloses(scope, place) {
            if scope < time {
                return true;
            }
            scope = self.loops[scope].parent;
        }
        false
    }

    /// Whether the loop `outer` is `scope` or lies around it.
    pub(super) fn encloses(&self, outer: u32, mut scope: u32) -> bool {
        while scope != outer && scope != TOP {
            scope = self.loops[scope].parent;
        }
        scope == outer
    }
}
