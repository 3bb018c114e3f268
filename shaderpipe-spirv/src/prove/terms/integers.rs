//! The identities of integers, and the bits that they can have.

use spirv::Op;

use super::{FALSE, Kind, Node, TRUE, Term, Terms};

/// All the bits up to the highest that is set.
#[inline(always)]
fn up_to(limit: u64) -> u64 {
    if limit == 0 {
        0
    } else {
        u64::MAX >> limit.leading_zeros()
    }
}

impl Terms {
    /// The bits that may be set in an integer.
    #[inline(always)]
    pub fn possible_bits(&self, term: Term) -> u64 {
        if self.ty(term).is_integer() {
            self.fact(term)
        } else {
            u64::MAX
        }
    }

    pub(super) fn bits_of(&self, term: Term) -> u64 {
        const AND: u32 = Op::BitwiseAnd as u32;
        const OR: u32 = Op::BitwiseOr as u32;
        const XOR: u32 = Op::BitwiseXor as u32;
        const SHIFT: u32 = Op::ShiftRightLogical as u32;
        const MODULO: u32 = Op::UMod as u32;
        let node = &self.node(term);
        let (a, b) = (self.operand(node, 0), self.operand(node, 1));
        let bits = match node.kind {
            Kind::Constant => node.tag as u64 | (node.word() as u64) << 32,
            Kind::Gate => self.fact(b) | self.fact(self.operand(node, 2)),
            Kind::Sum => self.bits_of_sum(node),
            Kind::Op if node.len == 1 && node.tag == Op::UConvert as u32 => self.possible_bits(a),
            Kind::Op if node.len == 2 => match (node.tag, self.bits(b)) {
                (AND, _) => self.possible_bits(a) & self.possible_bits(b),
                (OR | XOR, _) => self.possible_bits(a) | self.possible_bits(b),
                (SHIFT, Some(count)) if count < node.ty.width() as u64 => {
                    self.possible_bits(a) >> count
                }
                (MODULO, Some(divisor @ 1..)) => up_to(divisor - 1),
                _ => u64::MAX,
            },
            _ => u64::MAX,
        };
        bits & node.ty.ones()
    }

    fn bits_of_sum(&self, node: &Node) -> u64 {
        let (constant, mut at) = (self.fact(self.operand(node, 0)), 1);
        let (mut most, mut zeros) = (constant, constant.trailing_zeros());
        while at < node.len as usize {
            let (factor, bits) = (
                self.fact(self.operand(node, at)),
                self.fact(self.operand(node, at + 1)),
            );
            let shift = factor.trailing_zeros();
            if node.len == 3 && constant == 0 && factor == 1 << (shift & 63) {
                return bits << shift;
            }
            let sum = most as u128 + factor as u128 * bits as u128;
            most = if sum >> 64 == 0 { sum as u64 } else { u64::MAX };
            if shift + bits.trailing_zeros() < zeros {
                zeros = shift + bits.trailing_zeros();
            }
            at += 2;
        }
        if zeros < 64 {
            up_to(most) & u64::MAX << zeros
        } else {
            0
        }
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
        if let Some(gate) = gate {
            return Some(gate);
        }
        match op {
            IAdd => return Some(self.add(ty, a, b, 1)),
            ISub => return Some(self.add(ty, a, b, u64::MAX)),
            IMul => return Some(self.multiply(ty, a, b)),
            UConvert | SConvert => return self.conversion(ty, a),
            _ => {}
        }
        let (left, right) = (self.bits(a), self.bits(b));
        let found = match (op, right) {
            (BitwiseAnd | BitwiseOr, _) if a == b => Some(a),
            (BitwiseXor | ULessThan | SLessThan, _) if a == b => Some(self.constant(ty, 0)),
            (IEqual, _) if a == b => Some(TRUE),
            (_, Some(constant)) => self.with_constant(op, ty, a, constant),
            (ULessThan | SLessThan, None) if let Some(limit) = left => {
                Some(self.above(op, limit, b))
            }
            (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, _)
                if left == Some(0) && self.may_refine =>
            {
                // The count may be too long, so all of the shift is lost.
                let shift = self.pair(Kind::Op, op as u32, ty, a, b);
                self.lose(shift);
                Some(a)
            }
            (UDiv | SDiv | UMod, _) if left == Some(0) && self.may_refine => Some(a),
            _ => None,
        };
        match found {
            None if is_bitwise => Some(self.pair(Kind::Op, op as u32, ty, a, b)),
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
        let node = self.node(a);
        let inner = if node.len == 2
            && self.is_op(a, op as u32)
            && let Some(bits) = self.bits(self.operand(&node, 1))
        {
            Some((self.operand(&node, 0), bits))
        } else {
            None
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
}
