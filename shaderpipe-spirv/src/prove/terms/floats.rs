//! The identities of floats. A difference is a sum with a negation, and signs move out of products and quotients.

use spirv::Op;

use super::constants::encode;
use super::{Floats, Kind, NONE, Operator, Term, Terms, tag};

impl Terms {
    pub(super) fn negate(&mut self, value: Term) -> Term {
        let ty = self.ty(value);
        match self.bits(value) {
            Some(bits) => self.constant(ty, bits ^ 1 << (ty.width() - 1)),
            None if self.is_negation(value) => self.arg(value, 0),
            None => self.make(Kind::Op, Op::FNegate as u32, ty, &[value]),
        }
    }

    #[inline(always)]
    pub(super) fn is_negation(&self, value: Term) -> bool {
        self.is_op(value, Op::FNegate as u32) && self.node(value).len == 1
    }

    /// `value` without an `OpFNegate` on top.
    #[inline(always)]
    pub fn magnitude(&self, value: Term) -> Term {
        if self.is_negation(value) {
            self.arg(value, 0)
        } else {
            value
        }
    }

    /// `value` without its negation, and whether it had one.
    #[inline(always)]
    fn unsigned(&mut self, value: Term) -> (Term, bool) {
        let is_negative = match self.bits(value) {
            Some(bits) => bits >> (self.ty(value).width() - 1) != 0,
            None => self.is_negation(value),
        };
        if is_negative {
            (self.negate(value), true)
        } else {
            (value, false)
        }
    }

    fn make_number(&mut self, ty: Term, number: f64) -> Option<Term> {
        Some(self.constant(ty, encode(ty, number)?))
    }

    /// The normal form of an instruction on floats, unless it is the instruction itself. One operand is given twice.
    pub(super) fn float_rules(
        &mut self,
        op: Op,
        precise: u32,
        ty: Term,
        a: Term,
        b: Term,
    ) -> Option<Term> {
        let keeps_order = match op {
            Op::FAdd => self.keeps_order && self.kind(a) != Kind::Constant,
            _ => !matches!(op, Op::FMul),
        };
        let [a, b] = if keeps_order {
            [a, b]
        } else {
            self.ordered(a, b)
        };
        let found = match op {
            Op::FAdd | Op::FMul if matches!(self.floats, Floats::Opaque) => None,
            _ if matches!(self.floats, Floats::Opaque) => return None,
            Op::FAdd => self.float_sum(precise, ty, a, b),
            Op::FMul | Op::FDiv => self.float_product(op, precise, ty, a, b),
            // Widening loses nothing, so narrowing again gives the value back.
            Op::FConvert => {
                let &[source] = self.args(a) else { return None };
                let is_widened =
                    self.is_op(a, Op::FConvert as u32) && self.ty(a).width() > ty.width();
                return (is_widened && ty.is_float() && self.ty(source) == ty).then_some(source);
            }
            _ => return None,
        };
        Some(match found {
            Some(term) => term,
            None => self.pair(Kind::Op, op as u32 | precise, ty, a, b),
        })
    }

    #[inline(always)]
    fn is_loose(&self, precise: u32) -> bool {
        matches!(self.floats, Floats::Inexact) && precise == 0
    }

    /// Whether an instruction that changes nothing can go. A precise one keeps its two sides from being fused.
    fn is_removable(&self, precise: u32, operand: Term) -> bool {
        let node = self.node(operand);
        precise == 0 || (node.kind == Kind::Op && node.tag & tag::PRECISE != 0)
    }

    /// The operands of `value`, if it is `op` with a constant, and neither it nor its user is precise.
    fn with_number(&self, op: Op, value: Term, is_loose: bool) -> Option<(Term, f64)> {
        let node = self.node(value);
        if is_loose && matches!(node.kind, Kind::Op) && node.tag == op as u32 && node.len == 2 {
            Some((self.operand(&node, 0), self.number(self.operand(&node, 1))?))
        } else {
            None
        }
    }

    fn float_sum(&mut self, precise: u32, ty: Term, a: Term, b: Term) -> Option<Term> {
        let is_loose = self.is_loose(precise);
        let Some(number) = self.number(b) else {
            if !is_loose {
                return None;
            }
            let cancels = |x: Term, y: Term| self.is_negation(x) && self.arg(x, 0) == y;
            return (cancels(a, b) || cancels(b, a)).then(|| self.constant(ty, 0));
        };
        if number == 0.0 && (is_loose || number.is_sign_negative()) {
            return self.is_removable(precise, a).then_some(a);
        }
        let (x, first) = self.with_number(Op::FAdd, a, is_loose)?;
        let both = self.make_number(ty, first + number)?;
        Some(self.normal(Op::FAdd, 0, ty, &[x, both]))
    }

    fn float_product(&mut self, op: Op, precise: u32, ty: Term, a: Term, b: Term) -> Option<Term> {
        let is_loose = self.is_loose(precise);
        if is_loose && self.number(if op == Op::FMul { b } else { a }) == Some(0.0) {
            return Some(self.constant(ty, 0));
        }
        let ((x, is_first_negative), (y, is_second_negative)) =
            (self.unsigned(a), self.unsigned(b));
        if is_first_negative || is_second_negative {
            let product = self.normal(op, precise, ty, &[x, y]);
            return Some(if is_first_negative == is_second_negative {
                product
            } else {
                self.negate(product)
            });
        }
        let number = self.number(b)?;
        if op == Op::FDiv {
            let is_power_of_two = number.to_bits() & ((1 << 52) - 1) == 0;
            let reciprocal = self.make_number(ty, 1.0 / number)?;
            return (is_power_of_two || is_loose)
                .then(|| self.normal(Op::FMul, precise, ty, &[a, reciprocal]));
        } else if number == 1.0 {
            return self.is_removable(precise, a).then_some(a);
        }
        let (x, first) = self.with_number(Op::FMul, a, is_loose)?;
        let both = self.make_number(ty, first * number)?;
        Some(self.normal(Op::FMul, 0, ty, &[x, both]))
    }

    /// A product of vectors and matrices.
    pub fn linear(&mut self, op: Op, precise: u32, ty: Term, a: Term, b: Term) -> Term {
        let (op, args) = match op {
            // A driver may sum the two forms in different orders.
            Op::VectorTimesMatrix if self.keeps_order => {
                return self.pair(Kind::Op, op as u32 | precise, ty, a, b);
            }
            Op::VectorTimesMatrix => (Op::MatrixTimesVector, [self.transpose(b), a]),
            Op::Dot => (op, self.ordered(a, b)),
            _ => (op, [a, b]),
        };
        if self.is_constant(args[0])
            && self.is_constant(args[1])
            && let Some(constant) = self.constant_product(op, ty, args[0], args[1])
        {
            return constant;
        }
        self.make(Kind::Op, op as u32 | precise, ty, &args)
    }

    pub fn transpose(&mut self, matrix: Term) -> Term {
        // The last word is too large for a term, which other keys have there.
        let key = &[matrix.0, 0, Op::Transpose as u32 | 1 << 30];
        let (known, slot) = self.recall(key);
        if known != NONE {
            return known;
        }
        let [column, width, _] = self.first_args(self.ty(matrix));
        let [element, height, _] = self.first_args(column);
        let row = self.make_type(Op::TypeVector, &[element, width]);
        let ty = self.make_type(Op::TypeMatrix, &[row, height]);
        let transposed = self.tabulate(ty, |terms, y| {
            terms.tabulate(row, |terms, x| {
                let column = terms.part(matrix, x);
                terms.part(column, y)
            })
        });
        self.remember(slot, key, transposed);
        transposed
    }

    fn is_constant(&self, value: Term) -> bool {
        match self.kind(value) {
            Kind::Tuple => {
                self.is_constant(self.arg(value, 0))
                    && self.args(value)[1..]
                        .iter()
                        .all(|&part| self.is_constant(part))
            }
            kind => matches!(kind, Kind::Constant),
        }
    }

    fn constant_product(&mut self, op: Op, ty: Term, a: Term, b: Term) -> Option<Term> {
        let (left, right) = (self.args(a).to_vec(), self.args(b).to_vec());
        if op == Op::Dot {
            return self.constant_dot(ty, &left, &right);
        }
        let (part_type, count) = (self.part_type(ty, NONE), self.part_count(ty) as usize);
        let part = |at: usize| match op {
            Op::MatrixTimesVector => {
                let row: Vec<Term> = left.iter().map(|&column| self.arg(column, at)).collect();
                self.constant_dot(part_type, &row, &right)
            }
            _ => self.constant_product(Op::MatrixTimesVector, part_type, a, right[at]),
        };
        let parts: Vec<Term> = (0..count).map(part).collect::<Option<_>>()?;
        Some(self.tabulate(ty, |_, at| parts[at as usize]))
    }

    /// Sums in the order of the components, and rounds at every step.
    fn constant_dot(&mut self, ty: Term, left: &[Term], right: &[Term]) -> Option<Term> {
        let mut sum = None;
        for (&x, &y) in left.iter().zip(right) {
            if self.ty(x) != ty {
                return None;
            }
            let product = self.fold(Operator::core(Op::FMul), ty, &[x, y])?;
            sum = Some(match sum {
                Some(sum) => self.fold(Operator::core(Op::FAdd), ty, &[sum, product])?,
                None => product,
            });
        }
        sum
    }
}
