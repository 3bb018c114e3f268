//! Sums and products of integers, as polynomials modulo the width. Monomials are in the order of their age.

use spirv::Op;

use super::{Kind, NONE, PARTIAL, Term, Terms, UNDEFINED};
use crate::table::Span;

/// The most monomials of a polynomial, and the most factors of a monomial. Past these an instruction stays as it is.
const MAX_MONOMIALS: u32 = 24;
const MAX_DEGREE: u32 = 8;

/// Sorts after every monomial.
const END: Term = Term(u32::MAX);

impl Terms {
    /// The constant part of `term`, and how many other monomials it has.
    #[inline(always)]
    fn outline(&self, term: Term) -> (u64, u32) {
        match self.kind(term) {
            Kind::Constant => (self.fact(term), 0),
            Kind::Sum => (self.fact(self.arg(term, 0)), self.node(term).len as u32 / 2),
            _ => (0, 1),
        }
    }

    /// The monomial `at` of the `size` that `term` has, and its factor. Past the last comes `END`.
    #[inline(always)]
    fn monomial(&self, term: Term, size: u32, at: u32) -> (Term, u64) {
        if at == size {
            (END, 0)
        } else if self.is(term, Kind::Sum) {
            let (node, at) = (self.node(term), 2 * at as usize);
            (
                self.operand(&node, at + 2),
                self.fact(self.operand(&node, at + 1)),
            )
        } else {
            (term, 1)
        }
    }

    /// Starts the list of a sum's operands.
    #[inline(always)]
    fn begin_sum(&mut self, ty: Term, constant: u64) -> u32 {
        let (mark, constant) = (self.mark(), self.constant(ty, constant));
        self.push(constant);
        mark
    }

    #[inline(always)]
    fn push_monomial(&mut self, ty: Term, monomial: Term, factor: u64) {
        let factor = self.constant(ty, factor);
        if self.fact(factor) != 0 {
            self.push(factor);
            self.push(monomial);
        } else {
            self.lose(monomial);
        }
    }

    fn finish_sum(&mut self, ty: Term, mark: u32) -> Term {
        let (constant, len) = (self.pushed(mark), self.mark() - mark);
        let only = match len {
            1 => constant,
            3 if self.fact(constant) == 0 && self.fact(self.pushed(mark + 1)) == 1 => {
                self.pushed(mark + 2)
            }
            _ => return self.finish(Kind::Sum, 0, ty, mark),
        };
        self.abandon(mark);
        only
    }

    /// `a + scale * b`, where `scale` is 1 or -1.
    pub(super) fn add(&mut self, ty: Term, a: Term, b: Term, scale: u64) -> Term {
        let ((first, left), (second, right)) = (self.outline(a), self.outline(b));
        if left + right > MAX_MONOMIALS && left != 0 && right != 0 {
            let op = if scale == 1 { Op::IAdd } else { Op::ISub };
            return self.pair(Kind::Op, op as u32, ty, a, b);
        }
        let mark = self.begin_sum(ty, first.wrapping_add(second.wrapping_mul(scale)));
        let (mut i, mut j) = (0, 0);
        let (mut x, mut y) = (self.monomial(a, left, 0), self.monomial(b, right, 0));
        while i < left || j < right {
            let (monomial, mut factor) = (if x.0.0 < y.0.0 { x.0 } else { y.0 }, 0);
            if x.0.0 == monomial.0 {
                (factor, i) = (x.1, i + 1);
                x = self.monomial(a, left, i);
            }
            if y.0.0 == monomial.0 {
                (factor, j) = (factor.wrapping_add(y.1.wrapping_mul(scale)), j + 1);
                y = self.monomial(b, right, j);
            }
            self.push_monomial(ty, monomial, factor);
        }
        self.finish_sum(ty, mark)
    }

    fn scale(&mut self, ty: Term, term: Term, scale: u64) -> Term {
        let (constant, size) = self.outline(term);
        let mark = self.begin_sum(ty, constant.wrapping_mul(scale));
        for at in Span::new(0, size) {
            let (monomial, factor) = self.monomial(term, size, at);
            self.push_monomial(ty, monomial, factor.wrapping_mul(scale));
        }
        self.finish_sum(ty, mark)
    }

    /// Lists the monomials of `term`, and gives the highest degree. The constant one is `NONE`.
    fn spread(&mut self, term: Term) -> u32 {
        let ((constant, size), mut highest) = (self.outline(term), 0);
        if constant != 0 {
            self.monomials.push((NONE, constant));
        }
        for at in Span::new(0, size) {
            let monomial = self.monomial(term, size, at);
            self.monomials.push(monomial);
            if self.degree(monomial.0) > highest {
                highest = self.degree(monomial.0);
            }
        }
        highest
    }

    /// `a * b`, where `a` is a constant only if `b` is.
    pub(super) fn multiply(&mut self, ty: Term, a: Term, b: Term) -> Term {
        if let Some(scale) = self.bits(b) {
            return self.scale(ty, a, scale);
        }
        self.monomials.clear();
        let (first_degree, middle) = (self.spread(a), self.monomials.len());
        let (second_degree, end) = (self.spread(b), self.monomials.len());
        // Multiplying out would make two uses of an undefined value, which could then be chosen apart.
        let is_copied = (self.has(a, UNDEFINED | PARTIAL) && end - middle > 1)
            || (self.has(b, UNDEFINED | PARTIAL) && middle > 1);
        if is_copied
            || middle * (end - middle) > MAX_MONOMIALS
            || first_degree + second_degree > MAX_DEGREE
        {
            return self.pair(Kind::Op, Op::IMul as u32, ty, a, b);
        }
        for left in Span::new(0, middle) {
            for right in Span::new(middle, end) {
                let ((x, p), (y, q)) = (self.monomials[left], self.monomials[right]);
                let product = (self.product(ty, x, y), p.wrapping_mul(q));
                let mut to = self.monomials.push(product);
                while to > end && self.monomials[to - 1].0.0 > product.0.0 {
                    self.monomials[to] = self.monomials[to - 1];
                    to -= 1;
                }
                self.monomials[to] = product;
            }
        }
        self.collect(ty, end)
    }

    /// The sum of the listed monomials from `at` on, which are in order.
    fn collect(&mut self, ty: Term, mut at: u32) -> Term {
        let (end, mut constant) = (self.monomials.len(), 0);
        if at < end && self.monomials[at].0 == NONE {
            (constant, at) = (self.monomials[at].1, at + 1);
        }
        let mark = self.begin_sum(ty, constant);
        while at < end {
            let (monomial, mut factor) = (self.monomials[at].0, 0u64);
            while at < end && self.monomials[at].0 == monomial {
                factor = factor.wrapping_add(self.monomials[at].1);
                at += 1;
            }
            self.push_monomial(ty, monomial, factor);
        }
        self.finish_sum(ty, mark)
    }

    #[inline(always)]
    fn degree(&self, monomial: Term) -> u32 {
        if self.is(monomial, Kind::Product) {
            self.node(monomial).len as u32
        } else {
            1
        }
    }

    /// The factor `at` of a monomial. Past the last comes `END`.
    #[inline(always)]
    fn factor(&self, monomial: Term, at: u32) -> Term {
        if at == self.degree(monomial) {
            END
        } else if self.is(monomial, Kind::Product) {
            self.arg(monomial, at as usize)
        } else {
            monomial
        }
    }

    fn product(&mut self, ty: Term, x: Term, y: Term) -> Term {
        if x == NONE || y == NONE {
            return Term(x.0 | y.0);
        }
        let (mark, mut i, mut j) = (self.mark(), 0, 0);
        loop {
            let (left, right) = (self.factor(x, i), self.factor(y, j));
            if left.0 < right.0 {
                self.push(left);
                i += 1;
            } else if right != END {
                self.push(right);
                j += 1;
            } else {
                return self.finish(Kind::Product, 0, ty, mark);
            }
        }
    }
}
