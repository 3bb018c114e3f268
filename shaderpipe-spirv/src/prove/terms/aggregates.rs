//! Aggregates and gated values: the terms that move values about without computing.

use spirv::Op;

use super::{BOOL, FALSE, I32, Kind, NONE, PARTIAL, TRUE, Term, Terms, UNDEFINED, VAGUE};
use crate::table::Span;

/// How many updates at other constant indices a read looks past.
const MAX_SKIPPED: u32 = 1024;

impl Terms {
    pub fn undef(&mut self, ty: Term) -> Term {
        self.undefined(self.is_new as u32, ty)
    }

    /// The undefined value of `ty` that the old module shares, if `tag` is zero, and otherwise one like no other.
    fn undefined(&mut self, tag: u32, ty: Term) -> Term {
        let atom = self.leaf(Kind::Undef, tag, tag * self.count(), ty);
        self.as_value(atom)
    }

    /// The constant `value` as one more use finds it: with other undefined parts.
    pub fn renewed(&mut self, value: Term) -> Term {
        let node = self.node(value);
        match node.kind {
            Kind::Tuple => self.tabulate(node.ty, |terms, at| {
                terms.renewed(terms.arg(value, at as usize))
            }),
            _ if node.flags & (UNDEFINED | PARTIAL | VAGUE) != 0 => self.undef(node.ty),
            _ => value,
        }
    }

    pub fn null(&mut self, ty: Term) -> Term {
        if ty == BOOL || ty.is_number() {
            self.constant(ty, 0)
        } else if self.is_small(ty) {
            self.tabulate(ty, |terms, at| {
                let index = terms.integer(at);
                terms.null(terms.part_type(ty, index))
            })
        } else {
            self.make(Kind::Null, 0, ty, &[])
        }
    }

    /// The aggregate of type `ty` whose parts `part` gives.
    #[inline(always)]
    pub fn tabulate(&mut self, ty: Term, mut part: impl FnMut(&mut Self, u32) -> Term) -> Term {
        if !self.enter() {
            return NONE;
        }
        let (mark, count, mut at) = (self.mark(), self.part_count(ty), 0);
        while at < count {
            let term = part(self, at);
            self.push(term);
            at += 1;
        }
        self.leave();
        self.tuple(ty, mark)
    }

    /// The aggregate whose parts are the list that began at `mark`.
    pub fn tuple(&mut self, ty: Term, mark: u32) -> Term {
        let count = self.mark() - mark;
        let simpler = if count != self.part_count(ty) || count == 0 {
            self.give_up("malformed module")
        } else {
            match self.whole_of(ty, mark, count) {
                Some(whole) => whole,
                None => return self.finish(Kind::Tuple, 0, ty, mark),
            }
        };
        self.abandon(mark);
        simpler
    }

    /// All the parts of one value, in their order, are that value.
    #[inline(always)]
    fn whole_of(&mut self, ty: Term, mark: u32, count: u32) -> Option<Term> {
        let first = self.node(self.pushed(mark));
        let whole = self.operand(&first, 0);
        match first.kind {
            Kind::Index | Kind::Carried if first.len == 2 && self.ty(whole) == ty => {
                for at in Span::new(0, count) {
                    let part = self.node(self.pushed(mark + at));
                    let is_in_place = part.kind as u8 == first.kind as u8
                        && part.len == 2
                        && self.operand(&part, 0) == whole
                        && self.is_fixed(self.operand(&part, 1))
                        && self.tag(self.operand(&part, 1)) == at;
                    if !is_in_place {
                        return None;
                    }
                }
                Some(whole)
            }
            Kind::Undef if (mark..mark + count).all(|at| self.is(self.pushed(at), Kind::Undef)) => {
                Some(self.undefined(first.tag, ty))
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn part(&mut self, whole: Term, at: u32) -> Term {
        if self.is(whole, Kind::Tuple) && at < self.len(whole) {
            self.arg(whole, at as usize)
        } else {
            self.unknown_part(whole, at)
        }
    }

    fn unknown_part(&mut self, whole: Term, at: u32) -> Term {
        let index = self.integer(at);
        self.index(whole, index)
    }

    /// Spells a constant index one way, whatever its width. Indices are signed.
    #[inline(always)]
    pub fn as_index(&mut self, index: Term) -> Term {
        let ty = self.ty(index);
        if ty.0 == I32.0 {
            return index;
        }
        match self.bits(index) {
            Some(bits) if bits <= ty.ones() >> 1 && bits < 1 << 31 => self.integer(bits as u32),
            _ => index,
        }
    }

    /// Whether `index` is a constant within the known bounds of `ty`. Its tag is then its value.
    #[inline(always)]
    pub fn is_in_bounds(&self, ty: Term, index: Term) -> bool {
        self.is_fixed(index) && self.tag(index) < self.part_count(ty)
    }

    pub fn index(&mut self, mut whole: Term, index: Term) -> Term {
        let (outer, mut skipped) = (self.ty(whole), 0);
        while self.is(whole, Kind::Update) {
            let [earlier, written, part] = self.first_args(whole);
            if written == index {
                return part;
            } else if !self.is_fixed(index) || !self.is_fixed(written) || skipped == MAX_SKIPPED {
                break;
            }
            (whole, skipped) = (earlier, skipped + 1);
        }
        self.spend(skipped as usize / 4);
        let (kind, ty) = (self.kind(whole), self.part_type(outer, index));
        let part = match kind {
            Kind::Tuple if self.is_in_bounds(outer, index) => {
                return self.arg(whole, self.tag(index) as usize);
            }
            Kind::Undef => return self.undefined(self.tag(whole), ty),
            Kind::Null => return self.null(ty),
            Kind::Carried if self.is_in_bounds(outer, index) => {
                self.pair(kind, self.tag(whole), ty, whole, index)
            }
            _ => self.pair(Kind::Index, 0, ty, whole, index),
        };
        if ty.0 == BOOL.0 {
            self.as_value(part)
        } else {
            part
        }
    }

    #[inline(always)]
    fn is_fixed(&self, index: Term) -> bool {
        self.is(index, Kind::Constant) && self.ty(index).0 == I32.0
    }

    /// `whole` with `value` at the end of `path`.
    pub fn insert(&mut self, whole: Term, path: &[Term], value: Term) -> Term {
        let &[index, ref rest @ ..] = path else {
            return value;
        };
        let (ty, mut base) = (self.ty(whole), whole);
        let part = if path.len() == 1 {
            value
        } else {
            let inner = self.index(whole, index);
            self.insert(inner, rest, value)
        };
        if self.is_in_bounds(ty, index) && self.is_small(ty) {
            let position = self.tag(index);
            return self.tabulate(ty, |terms, at| {
                if at == position {
                    part
                } else {
                    terms.part(whole, at)
                }
            });
        }
        if matches!(self.kind(base), Kind::Update) && self.arg(base, 1) == index {
            base = self.arg(base, 0);
        }
        if self.is(part, Kind::Index) && self.arg(part, 0) == base && self.arg(part, 1) == index {
            return base;
        }
        self.make(Kind::Update, 0, ty, &[base, index, part])
    }

    /// Takes off the gates that `care` decides.
    #[inline(always)]
    pub fn peel(&mut self, mut value: Term, care: Term) -> Term {
        while matches!(self.kind(value), Kind::Gate) {
            let condition = self.restrict(self.arg(value, 0), care);
            if condition.0 > TRUE.0 {
                break;
            }
            value = self.arg(value, if condition == TRUE { 1 } else { 2 });
        }
        value
    }

    /// Takes off the gates that only keep an undefined value from where `care` holds.
    pub fn peel_undefined(&mut self, value: Term, care: Term) -> Term {
        match self.kind(value) {
            _ if !self.has(value, PARTIAL) => value,
            Kind::Tuple => self.tabulate(self.ty(value), |terms, at| {
                terms.peel_undefined(terms.arg(value, at as usize), care)
            }),
            _ => self.peel(value, care),
        }
    }

    /// The value that is `yes` where `guards[0]` holds and `no` where `guards[1]` does. Within those, `condition` is
    /// true of the first and false of the second.
    pub fn gate(&mut self, condition: Term, guards: [Term; 2], yes: Term, no: Term) -> Term {
        if yes == no || condition == TRUE {
            return yes;
        } else if condition == FALSE {
            return no;
        }
        let (yes, no) = (self.peel(yes, guards[0]), self.peel(no, guards[1]));
        let ty = self.ty(yes);
        if ty != self.ty(no) {
            return self.give_up("malformed module");
        }
        // An array that is written at unknown indices stays whole, since its elements would say nothing.
        let is_whole = |value: Term| matches!(self.kind(value), Kind::Update | Kind::Gate);
        if yes == no {
            yes
        } else if matches!((self.kind(yes), self.kind(no)), (Kind::Undef, Kind::Undef)) {
            self.undefined(self.tag(yes), ty)
        } else if ty == BOOL {
            self.decide(condition, yes, no)
        } else if self.is_small(ty)
            && !(self.is_type(ty, Op::TypeArray) && (is_whole(yes) || is_whole(no)))
        {
            self.tabulate(ty, |terms, at| {
                let (yes, no) = (terms.part(yes, at), terms.part(no, at));
                terms.gate(condition, guards, yes, no)
            })
        } else if self.is_negative(condition) {
            let opposite = self.not(condition);
            self.make(Kind::Gate, 0, ty, &[opposite, no, yes])
        } else {
            self.make(Kind::Gate, 0, ty, &[condition, yes, no])
        }
    }

    /// `OpSelect` on one condition, where `guard` holds.
    pub fn select(&mut self, guard: Term, test: Term, yes: Term, no: Term) -> Term {
        let condition = self.restrict(test, guard);
        let is_vague = self.has(condition, VAGUE) && (self.has(yes, VAGUE) || self.has(no, VAGUE));
        let losses = self.losses.len();
        if !is_vague && condition.0 > TRUE.0 {
            self.note_choice(test, yes, no);
        }
        if is_vague || self.takes_back(losses) {
            return self.value(
                Kind::Op,
                Op::Select as u32,
                self.ty(yes),
                &[condition, yes, no],
            );
        }
        let guards = [self.and(guard, condition), self.without(guard, condition)];
        self.gate(condition, guards, yes, no)
    }
}
