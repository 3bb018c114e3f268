//! Identities of integers. All are exact.

use spirv::Op;

use super::casts::without_sign_cast;
use super::{Rule, Walk};
use crate::opt::fold;
use crate::opt::ir::views::{Binary, Select, Unary};
use crate::opt::ir::{Form, Value, flag};
use crate::opt::semantics::Rewrites;

/// How many instructions back the bits that a value can have are looked for.
pub(super) const BITS_DEPTH: u32 = 3;

impl Walk<'_> {
    #[inline(always)]
    pub(super) fn integers(&mut self, inst: Value) -> Rule {
        use Op::*;
        let (op, binary, s) = (self.s.op(inst), Binary(inst), &mut *self.s);
        let (mut a, mut b) = binary.operands(s);
        if s[a].flags & s[b].flags & flag::CONSTANT != 0
            && let Some(constant) = fold::instruction(s, inst)
        {
            return Rule::Same(constant);
        }
        // Most integer instructions take either signedness. Conversions do too, but naga goes by their operand's type.
        // At relaxed precision, an operand's type says which values fit.
        if (s.is(a, Bitcast) || s.is(b, Bitcast))
            && !matches!(op, UDiv | SDiv | UMod)
            && !s.has(inst, flag::RELAXED)
        {
            b = without_sign_cast(s, b);
            if !matches!(
                op,
                ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic
            ) {
                a = without_sign_cast(s, a);
            }
            binary.set_operands(s, a, b);
        }
        if matches!(
            op,
            IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor | IEqual | INotEqual
        ) && self.are_out_of_order(a, b)
        {
            (a, b) = (b, a);
            binary.set_operands(self.s, a, b);
        }
        match self.identities(inst, op, a, b) {
            Rule::Keep if matches!(op, IAdd | IMul) && self.s.allows(Rewrites::CONTEXT) => {
                self.lift_offset(inst, a, b)
            }
            found => found,
        }
    }

    /// `inst` has the bits of `value`, whose signedness may differ.
    pub(super) fn same_bits(&mut self, inst: Value, value: Value) -> Rule {
        if self.s.ty(inst) == self.s.ty(value) {
            Rule::Same(value)
        } else {
            self.rewrite(inst, Form::Unary(Op::Bitcast, value))
        }
    }

    #[inline(always)]
    fn identities(&mut self, inst: Value, op: Op, a: Value, b: Value) -> Rule {
        use Op::*;
        let (left, right) = (self.s.splat_bits(a), self.s.splat_bits(b));
        let is_plain = matches!((left, right), (None, None)) && a != b;
        if (is_plain && !matches!(op, IAdd | ISub)) || self.s.scalar(self.s.ty(a)).is_none() {
            return Rule::Keep;
        }
        match (op, left, right) {
            (_, _, Some(constant)) => self.with_constant(inst, a, constant),
            (BitwiseAnd | BitwiseOr, ..) if a == b => self.same_bits(inst, a),
            (
                ISub | BitwiseXor | INotEqual | ULessThan | UGreaterThan | SLessThan | SGreaterThan,
                ..,
            ) if a == b => self.constant(inst, 0),
            (
                IEqual | ULessThanEqual | UGreaterThanEqual | SLessThanEqual | SGreaterThanEqual,
                ..,
            ) if a == b => self.constant(inst, 1),
            (
                ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | UDiv | SDiv | UMod
                | UGreaterThan,
                Some(0),
                _,
            ) => self.constant(inst, 0),
            (ULessThanEqual, Some(0), _) => self.constant(inst, 1),
            (IAdd, ..) => self.sum(inst, a, b),
            (ISub, ..) => self.difference(inst, a, b),
            _ => Rule::Keep,
        }
    }

    /// Sums in which a term cancels, is negated, or shares a factor with the other.
    fn sum(&mut self, inst: Value, a: Value, b: Value) -> Rule {
        let (mut first, mut second) = (a, b);
        let may_match = |op: Op| matches!(op, Op::ISub | Op::SNegate);
        if !may_match(self.s.op(a)) && !may_match(self.s.op(b)) {
            return if self.s.is(a, Op::IMul) && self.s.is(b, Op::IMul) {
                self.factor(inst, a, b)
            } else {
                Rule::Keep
            };
        }
        loop {
            if let Some((x, y)) = self.operands_of(first, Op::ISub, inst)
                && y == second
            {
                return self.same_bits(inst, x);
            } else if let Some(x) = self.operand_of(second, Op::SNegate, inst) {
                return self.rewrite(inst, Form::Binary(Op::ISub, first, x));
            } else if first == b {
                return self.factor(inst, a, b);
            }
            (first, second) = (b, a);
        }
    }

    fn difference(&mut self, inst: Value, a: Value, b: Value) -> Rule {
        match (
            self.operands_of(a, Op::IAdd, inst),
            self.operands_of(b, Op::ISub, inst),
        ) {
            (Some((x, y)), _) if y == b => self.same_bits(inst, x),
            (Some((x, y)), _) if x == b => self.same_bits(inst, y),
            (_, Some((x, y))) if x == a => self.same_bits(inst, y),
            _ => Rule::Keep,
        }
    }

    /// `k * x + k * y` as `k * (x + y)`. A constant factor stays spread out, where it can become an address's offset.
    fn factor(&mut self, inst: Value, a: Value, b: Value) -> Rule {
        let (Some((p, q)), Some((r, t))) = (
            self.operands_of(a, Op::IMul, inst),
            self.operands_of(b, Op::IMul, inst),
        ) else {
            return Rule::Keep;
        };
        match [[p, q, r, t], [p, q, t, r], [q, p, r, t], [q, p, t, r]]
            .into_iter()
            .find(|[k, _, other, _]| k == other)
        {
            Some([k, x, _, y])
                if a != b
                    && !self.s.has(inst, flag::DECORATIONS)
                    && ![k, x, y].iter().any(|&it| self.s.has(it, flag::CONSTANT)) =>
            {
                let sum = self.emit(inst, self.s.ty(inst), Form::Binary(Op::IAdd, x, y));
                self.rewrite(inst, Form::Binary(Op::IMul, k, sum))
            }
            _ => Rule::Keep,
        }
    }

    /// An integer instruction whose second operand is the constant `c` in every component.
    fn with_constant(&mut self, inst: Value, a: Value, c: u64) -> Rule {
        use Op::*;
        let (op, ty) = (self.s.op(inst), self.s.ty(inst));
        let Some(scalar) = self.s.scalar(self.s.ty(a)) else {
            return Rule::Keep;
        };
        let (ones, width) = (scalar.ones(), scalar.width as u64);
        let bits = match op {
            BitwiseAnd | UDiv | UMod | ShiftRightLogical | ULessThan | UGreaterThanEqual => {
                self.possible_bits(a, BITS_DEPTH) & ones
            }
            _ => ones,
        };
        match op {
            IAdd | ISub | BitwiseOr | BitwiseXor | ShiftLeftLogical | ShiftRightLogical
            | ShiftRightArithmetic
                if c == 0 =>
            {
                self.same_bits(inst, a)
            }
            IMul | UDiv | SDiv if c == 1 => self.same_bits(inst, a),
            IMul if c == 0 => self.constant(inst, 0),
            BitwiseAnd if bits & c == 0 => self.constant(inst, 0),
            BitwiseAnd if bits & !c == 0 => self.same_bits(inst, a),
            BitwiseOr if c == ones => self.constant(inst, ones),
            ShiftRightLogical if c < width && bits >> c == 0 => self.constant(inst, 0),
            UDiv if bits < c => self.constant(inst, 0),
            UMod if bits < c => Rule::Same(a),
            ULessThan | UGreaterThanEqual if bits < c || c == 0 => {
                self.constant(inst, ((c == 0) == (op != ULessThan)) as u64)
            }
            UDiv if c.is_power_of_two() => {
                self.with_new_constant(inst, ShiftRightLogical, a, c.trailing_zeros().into())
            }
            UMod if c.is_power_of_two() => self.with_new_constant(inst, BitwiseAnd, a, c - 1),
            IMul if self.reduces_strength && c.is_power_of_two() && self.s.ty(a) == ty => {
                self.with_new_constant(inst, ShiftLeftLogical, a, c.trailing_zeros().into())
            }
            _ if self.s.is(a, Select) => self.through_select(inst, self::Select(a)),
            _ => self.combine_constants(inst, a, c, width),
        }
    }

    fn with_new_constant(&mut self, inst: Value, op: Op, a: Value, bits: u64) -> Rule {
        let constant = self.s.splat_constant(self.s.ty(inst), bits);
        self.rewrite(inst, Form::Binary(op, a, constant))
    }

    /// Two instructions in a row, each with a constant, as one.
    fn combine_constants(&mut self, inst: Value, a: Value, c: u64, width: u64) -> Rule {
        use Op::*;
        let (op, inner_op) = (self.s.op(inst), self.s.op(a));
        if !self.s.is(a, op) && !matches!((op, inner_op), (IAdd, ISub) | (ISub, IAdd)) {
            return Rule::Keep;
        }
        let Some((x, inner)) = self.operands_of(a, inner_op, inst) else {
            return Rule::Keep;
        };
        let Some(inner) = self.s.splat_bits(inner) else {
            return Rule::Keep;
        };
        let signed = |op: Op, bits: u64| {
            if matches!(op, ISub) {
                bits.wrapping_neg()
            } else {
                bits
            }
        };
        match op {
            IAdd | ISub => self.with_new_constant(
                inst,
                IAdd,
                x,
                signed(op, c).wrapping_add(signed(inner_op, inner)),
            ),
            IMul => self.with_new_constant(inst, op, x, c.wrapping_mul(inner)),
            BitwiseAnd => self.with_new_constant(inst, op, x, c & inner),
            BitwiseOr => self.with_new_constant(inst, op, x, c | inner),
            BitwiseXor => self.with_new_constant(inst, op, x, c ^ inner),
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic
                if c.saturating_add(inner) < width && self.s.ty(x) == self.s.ty(inst) =>
            {
                self.with_new_constant(inst, op, x, c + inner)
            }
            _ => Rule::Keep,
        }
    }

    /// The bits that may be set in a scalar integer.
    pub(super) fn possible_bits(&self, value: Value, depth: u32) -> u64 {
        let (s, binary) = (&*self.s, Binary(value));
        if let Some(bits) = s.splat_bits(value) {
            return bits;
        }
        let Some(scalar) = s.scalar(s.ty(value)) else {
            return u64::MAX;
        };
        if depth == 0 || s.has(value, flag::DECORATIONS) {
            return scalar.ones();
        }
        let of = |operand: Value| self.possible_bits(operand, depth - 1);
        let shift = || {
            s.splat_bits(binary.right(s))
                .filter(|&count| count < scalar.width as u64)
        };
        let below = |limit: u64| u64::MAX.checked_shr(limit.leading_zeros()).unwrap_or(0);
        let bits = match s.op(value) {
            Op::BitwiseAnd => of(binary.left(s)) & of(binary.right(s)),
            Op::BitwiseOr | Op::BitwiseXor => of(binary.left(s)) | of(binary.right(s)),
            Op::ShiftRightLogical => shift().map_or(u64::MAX, |count| of(binary.left(s)) >> count),
            Op::ShiftLeftLogical => shift().map_or(u64::MAX, |count| of(binary.left(s)) << count),
            Op::UMod => s
                .splat_bits(binary.right(s))
                .map_or(u64::MAX, |divisor| below(divisor.wrapping_sub(1))),
            Op::UConvert => {
                u64::MAX >> (64 - s.bit_width(s.ty(Unary(value).operand(s))).clamp(1, 64))
            }
            Op::Select => of(Select(value).yes(s)) | of(Select(value).no(s)),
            _ => u64::MAX,
        };
        bits & scalar.ones()
    }

    /// An instruction on a choice between constants is a choice between its results.
    fn through_select(&mut self, inst: Value, select: Select) -> Rule {
        let s = &mut *self.s;
        let (condition, arms) = (select.condition(s), [select.yes(s), select.no(s)]);
        if !arms.iter().all(|&arm| s.has(arm, flag::CONSTANT)) {
            return Rule::Keep;
        }
        let (op, ty, constant) = (s.op(inst), s.ty(inst), Binary(inst).right(s));
        match arms.map(|arm| fold::apply(s, op, ty, &[arm, constant])) {
            [Some(yes), Some(no)] => self.rewrite(inst, Form::Select { condition, yes, no }),
            _ => Rule::Keep,
        }
    }
}
