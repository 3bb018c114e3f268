//! The identities of integers. Sums and products become polynomials, modulo the width.

use spirv::Op;

use super::{FALSE, Kind, NONE, Node, PARTIAL, TRUE, Term, Terms, UNDEFINED};

/// The most monomials of a polynomial, and the most factors of a monomial. Past these an instruction stays as it is.
const MAX_MONOMIALS: usize = 24;
const MAX_DEGREE: usize = 8;

/// All the bits up to the highest that is set.
fn up_to(limit: u64) -> u64 {
    u64::MAX.checked_shr(limit.leading_zeros()).unwrap_or(0)
}

impl Terms {
    /// The bits that may be set in an integer.
    #[inline(always)]
    pub(super) fn possible_bits(&self, term: Term) -> u64 {
        if self.ty(term).is_integer() {
            self.facts[term.0 as usize]
        } else {
            u64::MAX
        }
    }

    pub(super) fn bits_of(&self, node: &Node) -> u64 {
        let of = |at: usize| self.possible_bits(self.operand(node, at));
        let bits = match node.kind {
            Kind::Constant => node.tag as u64 | (node.start as u64) << 32,
            Kind::Gate => of(1) | of(2),
            Kind::Sum => self.bits_of_sum(node),
            Kind::Op if node.len == 1 && node.tag == Op::UConvert as u32 => of(0),
            Kind::Op if node.len == 2 => {
                match (Op::from_u32(node.tag), self.bits(self.operand(node, 1))) {
                    (Some(Op::BitwiseAnd), _) => of(0) & of(1),
                    (Some(Op::BitwiseOr | Op::BitwiseXor), _) => of(0) | of(1),
                    (Some(Op::ShiftRightLogical), Some(count))
                        if count < node.ty.width() as u64 =>
                    {
                        of(0) >> count
                    }
                    (Some(Op::UMod), Some(divisor @ 1..)) => up_to(divisor - 1),
                    _ => u64::MAX,
                }
            }
            _ => u64::MAX,
        };
        bits & node.ty.ones()
    }

    fn bits_of_sum(&self, node: &Node) -> u64 {
        let of = |at: usize| self.possible_bits(self.operand(node, at));
        if node.len == 3 && of(0) == 0 && of(1).is_power_of_two() {
            return of(2) << of(1).trailing_zeros();
        }
        let (mut most, mut zeros, mut at) = (of(0), of(0).trailing_zeros(), 1);
        while at < node.len as usize {
            most = most.saturating_add(of(at).saturating_mul(of(at + 1)));
            zeros = zeros.min(of(at).trailing_zeros() + of(at + 1).trailing_zeros());
            at += 2;
        }
        up_to(most) & u64::MAX.checked_shl(zeros).unwrap_or(0)
    }

    /// The normal form of an instruction on integers, unless it is the instruction itself. One operand is given twice.
    pub(super) fn integer_rules(&mut self, op: Op, ty: Term, a: Term, b: Term) -> Option<Term> {
        use Op::*;
        let is_bitwise = matches!(op, BitwiseAnd | BitwiseOr | BitwiseXor);
        let [a, b] = if is_bitwise || matches!(op, IAdd | IMul) {
            self.ordered(a, b)
        } else {
            [a, b]
        };
        let gate = match (self.kind(a), self.kind(b)) {
            (Kind::Gate, Kind::Constant) => self.through_gate(op, ty, [a, b], 0),
            (Kind::Constant, Kind::Gate) => self.through_gate(op, ty, [a, b], 1),
            _ => None,
        };
        if gate.is_some() {
            return gate;
        }
        let (left, right) = (self.bits(a), self.bits(b));
        let found = match (op, right) {
            (IAdd, _) => return Some(self.add(ty, a, b, 1)),
            (ISub, _) => return Some(self.add(ty, a, b, u64::MAX)),
            (IMul, _) => return Some(self.multiply(ty, a, b)),
            (UConvert | SConvert, _) => return self.conversion(ty, a),
            (BitwiseAnd | BitwiseOr, _) if a == b => Some(a),
            (BitwiseXor | ULessThan | SLessThan, _) if a == b => Some(self.constant(ty, 0)),
            (IEqual, _) if a == b => Some(TRUE),
            (_, Some(constant)) => self.with_constant(op, ty, a, constant),
            (ULessThan | SLessThan, None) if let Some(limit) = left => {
                Some(self.above(op, limit, b))
            }
            (
                ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | UDiv | SDiv | UMod,
                _,
            ) if left == Some(0) && self.may_refine => Some(a),
            _ => None,
        };
        match found {
            None if is_bitwise => Some(self.make(Kind::Op, op as u32, ty, &[a, b])),
            _ => found,
        }
    }

    /// `limit < value` as the negation of `value < limit + 1`.
    fn above(&mut self, op: Op, limit: u64, value: Term) -> Term {
        let ty = self.ty(value);
        if limit == ty.ones() >> (op == Op::SLessThan) as u32 {
            return FALSE;
        }
        let next = self.constant(ty, limit.wrapping_add(1));
        let below = self.normal(op, 0, super::BOOL, &[value, next]);
        self.not(below)
    }

    /// Widening and then narrowing to where it began changes nothing.
    fn conversion(&self, ty: Term, value: Term) -> Option<Term> {
        let is_conversion =
            self.is_op(value, Op::UConvert as u32) || self.is_op(value, Op::SConvert as u32);
        match *self.args(value) {
            [source] if is_conversion && self.ty(source) == ty => {
                (self.ty(value).width() > ty.width()).then_some(source)
            }
            _ => None,
        }
    }

    fn with_constant(&mut self, op: Op, ty: Term, a: Term, c: u64) -> Option<Term> {
        use Op::*;
        let from = self.ty(a);
        let (bits, width) = (self.possible_bits(a), from.width() as u64);
        // The operands of `a`, if it is the same instruction with a constant.
        let inner = match *self.args(a) {
            [x, constant] if self.is_op(a, op as u32) => self.bits(constant).map(|bits| (x, bits)),
            _ => None,
        };
        let (op, x, c) = match (op, inner) {
            (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, _) if c >= width => {
                return None;
            }
            (BitwiseOr | BitwiseXor | ShiftRightLogical | ShiftRightArithmetic, _) if c == 0 => {
                return Some(a);
            }
            (UDiv | SDiv, _) if c == 1 => return Some(a),
            (BitwiseAnd, _) if bits & !c == 0 => return Some(a),
            (UMod, _) if bits < c => return Some(a),
            (BitwiseAnd, _) if bits & c == 0 => return Some(self.constant(ty, 0)),
            (ShiftRightLogical, _) if bits >> c == 0 => return Some(self.constant(ty, 0)),
            (UDiv, _) if bits < c => return Some(self.constant(ty, 0)),
            (BitwiseOr, _) if c == from.ones() => return Some(self.constant(ty, c)),
            (ULessThan, _) if c == 0 => return Some(FALSE),
            (ULessThan, _) if bits < c => return Some(TRUE),
            (SLessThan, _) if c == 1 << (width - 1) => return Some(FALSE),
            (ShiftLeftLogical, _) => (IMul, a, 1 << c),
            (UDiv, _) if c.is_power_of_two() => (ShiftRightLogical, a, c.trailing_zeros() as u64),
            (UMod, _) if c.is_power_of_two() => (BitwiseAnd, a, c - 1),
            (BitwiseAnd, Some((x, first))) => (op, x, first & c),
            (BitwiseAnd, None) if c & !bits != 0 => (op, a, c & bits),
            (BitwiseOr, Some((x, first))) => (op, x, first | c),
            (BitwiseXor, Some((x, first))) => (op, x, first ^ c),
            (ShiftRightLogical | ShiftRightArithmetic, Some((x, first))) if first < width - c => {
                (op, x, first + c)
            }
            (ShiftRightLogical | ShiftRightArithmetic, _) => {
                // The count may have any width.
                let count = self.constant(ty, c);
                return Some(self.make(Kind::Op, op as u32, ty, &[a, count]));
            }
            _ => return None,
        };
        let constant = self.constant(from, c);
        Some(self.normal(op, 0, ty, &[x, constant]))
    }

    /// How many monomials other than the constant `term` has.
    #[inline(always)]
    fn size(&self, term: Term) -> usize {
        let node = self.node(term);
        match node.kind {
            Kind::Constant => 0,
            Kind::Sum => node.len as usize / 2,
            _ => 1,
        }
    }

    /// Appends the monomials of `term` times `scale`. The constant one is `NONE`.
    fn spread(&self, term: Term, scale: u64, out: &mut Vec<(Term, u64)>) {
        let node = self.node(term);
        let scaled = |constant: Term| self.possible_bits(constant).wrapping_mul(scale);
        match node.kind {
            Kind::Constant => out.push((NONE, scaled(term))),
            Kind::Sum => {
                let (constant, mut at) = (scaled(self.operand(&node, 0)), 1);
                if constant != 0 {
                    out.push((NONE, constant));
                }
                while at < node.len as usize {
                    out.push((self.operand(&node, at + 1), scaled(self.operand(&node, at))));
                    at += 2;
                }
            }
            _ => out.push((term, scale)),
        }
    }

    /// The sum of the monomials from `first` on.
    fn collect(&mut self, ty: Term, mut list: Vec<(Term, u64)>, first: usize) -> Term {
        let monomials = &mut list[first..];
        // They come as a few sorted runs, and are few.
        let mut at = 1;
        while at < monomials.len() {
            let (moved, mut to) = (monomials[at], at);
            while to > 0 && monomials[to - 1].0.0 > moved.0.0 {
                monomials[to] = monomials[to - 1];
                to -= 1;
            }
            monomials[to] = moved;
            at += 1;
        }
        let (mark, zero) = (self.mark(), self.constant(ty, 0));
        self.push(zero);
        at = 0;
        while at < monomials.len() {
            let (term, mut factor) = (monomials[at].0, 0u64);
            while at < monomials.len() && monomials[at].0 == term {
                factor = factor.wrapping_add(monomials[at].1);
                at += 1;
            }
            let factor = self.constant(ty, factor);
            if term == NONE {
                self.stack[mark] = factor;
            } else if factor != zero {
                self.push(factor);
                self.push(term);
            }
        }
        list.clear();
        self.monomials = list;
        self.gathered(mark, |terms, args| match *args {
            [constant] => constant,
            [constant, one, term] if constant == zero && terms.bits(one) == Some(1) => term,
            _ => terms.make(Kind::Sum, 0, ty, args),
        })
    }

    /// `a + scale * b`, where `scale` is 1 or -1.
    fn add(&mut self, ty: Term, a: Term, b: Term, scale: u64) -> Term {
        let sizes = (self.size(a), self.size(b));
        if sizes.0 + sizes.1 > MAX_MONOMIALS && sizes.0 != 0 && sizes.1 != 0 {
            let op = if scale == 1 { Op::IAdd } else { Op::ISub };
            return self.make(Kind::Op, op as u32, ty, &[a, b]);
        }
        let mut list = std::mem::take(&mut self.monomials);
        self.spread(a, 1, &mut list);
        self.spread(b, scale, &mut list);
        self.collect(ty, list, 0)
    }

    fn multiply(&mut self, ty: Term, a: Term, b: Term) -> Term {
        let mut list = std::mem::take(&mut self.monomials);
        if let Some(scale) = self.bits(b) {
            self.spread(a, scale, &mut list);
            return self.collect(ty, list, 0);
        }
        self.spread(a, 1, &mut list);
        let middle = list.len();
        self.spread(b, 1, &mut list);
        let end = list.len();
        let degree = |monomials: &[(Term, u64)]| {
            let degrees = monomials.iter().map(|(term, _)| self.factors(term).len());
            degrees.max().unwrap_or(0)
        };
        // Multiplying out would make two uses of an undefined value, which could then be chosen apart.
        let is_copied = (self.has(a, UNDEFINED | PARTIAL) && end - middle > 1)
            || (self.has(b, UNDEFINED | PARTIAL) && middle > 1);
        if is_copied
            || middle * (end - middle) > MAX_MONOMIALS
            || degree(&list[..middle]) + degree(&list[middle..]) > MAX_DEGREE
        {
            list.clear();
            self.monomials = list;
            return self.make(Kind::Op, Op::IMul as u32, ty, &[a, b]);
        }
        for left in 0..middle {
            for right in middle..end {
                let ((x, p), (y, q)) = (list[left], list[right]);
                list.push((self.product(ty, x, y), p.wrapping_mul(q)));
            }
        }
        self.collect(ty, list, end)
    }

    fn factors<'a>(&'a self, monomial: &'a Term) -> &'a [Term] {
        match self.kind(*monomial) {
            Kind::Product => self.args(*monomial),
            _ => std::slice::from_ref(monomial),
        }
    }

    fn product(&mut self, ty: Term, x: Term, y: Term) -> Term {
        if x == NONE || y == NONE {
            return Term(x.0 | y.0);
        }
        let (left, right, mut factors) = (self.factors(&x), self.factors(&y), [NONE; MAX_DEGREE]);
        let factors = &mut factors[..left.len() + right.len()];
        factors[..left.len()].copy_from_slice(left);
        factors[left.len()..].copy_from_slice(right);
        factors.sort_unstable();
        self.make(Kind::Product, 0, ty, factors)
    }
}
