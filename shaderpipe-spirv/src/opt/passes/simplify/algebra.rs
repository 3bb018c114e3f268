//! Identities of integers, booleans and selections. All are exact.

use spirv::Op;

use super::{Rule, Walk};
use crate::module::Id;
use crate::opt::fold;
use crate::opt::ir::{Class, flag};

/// How many instructions back the bits that a value can have are looked for.
const BITS_DEPTH: u32 = 3;

/// The comparison that is true when `op` is false.
fn negated(op: Op) -> Option<Op> {
    const PAIRS: [(Op, Op); 7] = [
        (Op::IEqual, Op::INotEqual),
        (Op::LogicalEqual, Op::LogicalNotEqual),
        (Op::FOrdEqual, Op::FUnordNotEqual),
        (Op::ULessThan, Op::UGreaterThanEqual),
        (Op::UGreaterThan, Op::ULessThanEqual),
        (Op::SLessThan, Op::SGreaterThanEqual),
        (Op::SGreaterThan, Op::SLessThanEqual),
    ];
    PAIRS.iter().find_map(|&(a, b)| {
        if op == a {
            Some(b)
        } else {
            (op == b).then_some(a)
        }
    })
}

impl Walk<'_> {
    pub(super) fn algebra(&mut self, id: Id) -> Rule {
        use Op::*;
        match self.s.op(id) {
            IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor | IEqual | INotEqual => {
                self.drop_sign_casts(id, 0);
                self.order_operands(id);
                match self.integer(id) {
                    Rule::Keep if matches!(self.s.op(id), IAdd | IMul) => self.lift_offset(id),
                    found => found,
                }
            }
            ISub | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual | SLessThan
            | SLessThanEqual | SGreaterThan | SGreaterThanEqual => {
                self.drop_sign_casts(id, 0);
                self.integer(id)
            }
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                self.drop_sign_casts(id, 1);
                self.integer(id)
            }
            UDiv | SDiv | UMod => self.integer(id),
            LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual => {
                self.order_operands(id);
                self.logic(id)
            }
            LogicalNot | Not | SNegate | Transpose | Bitcast | UConvert | SConvert | Image
            | ConvertUToF | ConvertSToF => self.unary(id),
            Select => self.select(id),
            VectorExtractDynamic | VectorInsertDynamic => self.dynamic_component(id),
            _ => self.floats(id),
        }
    }

    /// Most integer instructions take either signedness. Conversions do too, but naga goes by their operand's type.
    #[inline(always)]
    fn drop_sign_casts(&mut self, id: Id, first: u32) {
        for at in first..2 {
            self.s
                .set_arg(id, at, self.s.without_sign_cast(self.s.arg(id, at)));
        }
    }

    /// Gives a commutative instruction's operands one order, with a constant last.
    #[inline(always)]
    pub(super) fn order_operands(&mut self, id: Id) {
        let (a, b) = (self.s.arg(id, 0), self.s.arg(id, 1));
        let (a_is_constant, b_is_constant) =
            (self.s.has(a, flag::CONSTANT), self.s.has(b, flag::CONSTANT));
        if if a_is_constant == b_is_constant {
            a > b
        } else {
            a_is_constant
        } {
            self.s.set_arg(id, 0, b);
            self.s.set_arg(id, 1, a);
        }
    }

    /// `id` has the bits of `value`, whose signedness may differ.
    fn same_bits(&mut self, id: Id, value: Id) -> Rule {
        if self.s.ty(id) == self.s.ty(value) {
            Rule::Same(value)
        } else {
            self.rewrite(id, Op::Bitcast, &[value])
        }
    }

    pub(super) fn constant(&mut self, id: Id, bits: u64) -> Rule {
        Rule::Same(self.s.splat_constant(self.s.ty(id), bits))
    }

    /// The operands of `inner`, if it is `op` and `outer` may be computed from them instead.
    #[inline(always)]
    pub(super) fn operands_of(&self, inner: Id, op: Op, outer: Id) -> Option<(Id, Id)> {
        let (node, differing) = (
            &self.s.nodes[inner],
            self.s.nodes[inner].flags ^ self.s.nodes[outer].flags,
        );
        if node.opcode != op as u16 || differing & flag::DECORATIONS != 0 {
            return None;
        }
        Some((self.s.arg(inner, 0), self.s.arg(inner, node.len as u32 - 1)))
    }

    fn integer(&mut self, id: Id) -> Rule {
        use Op::*;
        let (op, a, b) = (self.s.op(id), self.s.arg(id, 0), self.s.arg(id, 1));
        let (left, right) = (self.s.splat_bits(a), self.s.splat_bits(b));
        let is_plain = left.is_none() && right.is_none() && a != b;
        if (is_plain && !matches!(op, IAdd | ISub)) || self.s.scalar(self.s.ty(a)).is_none() {
            return Rule::Keep;
        }
        match (op, left, right) {
            (_, _, Some(constant)) => self.with_constant(id, a, constant),
            (BitwiseAnd | BitwiseOr, ..) if a == b => self.same_bits(id, a),
            (
                ISub | BitwiseXor | INotEqual | ULessThan | UGreaterThan | SLessThan | SGreaterThan,
                ..,
            ) if a == b => self.constant(id, 0),
            (
                IEqual | ULessThanEqual | UGreaterThanEqual | SLessThanEqual | SGreaterThanEqual,
                ..,
            ) if a == b => self.constant(id, 1),
            (
                ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | UDiv | SDiv | UMod
                | UGreaterThan,
                Some(0),
                _,
            ) => self.constant(id, 0),
            (ULessThanEqual, Some(0), _) => self.constant(id, 1),
            (IAdd | ISub, ..) => self.cancel(id, a, b),
            _ => Rule::Keep,
        }
    }

    /// Sums and differences in which a term cancels.
    fn cancel(&mut self, id: Id, a: Id, b: Id) -> Rule {
        if matches!(self.s.op(id), Op::IAdd) {
            for (a, b) in [(a, b), (b, a)] {
                if let Some((x, _)) = self.operands_of(a, Op::ISub, id).filter(|pair| pair.1 == b) {
                    return self.same_bits(id, x);
                } else if let Some((x, _)) = self.operands_of(b, Op::SNegate, id) {
                    return self.rewrite(id, Op::ISub, &[a, x]);
                }
            }
            return self.factor(id, a, b);
        }
        match (
            self.operands_of(a, Op::IAdd, id),
            self.operands_of(b, Op::ISub, id),
        ) {
            (Some((x, y)), _) if y == b => self.same_bits(id, x),
            (Some((x, y)), _) if x == b => self.same_bits(id, y),
            (_, Some((x, y))) if x == a => self.same_bits(id, y),
            _ => Rule::Keep,
        }
    }

    /// `k * x + k * y` as `k * (x + y)`. A constant factor stays spread out, where it can become an address's offset.
    fn factor(&mut self, id: Id, a: Id, b: Id) -> Rule {
        let (Some((p, q)), Some((r, t))) = (
            self.operands_of(a, Op::IMul, id),
            self.operands_of(b, Op::IMul, id),
        ) else {
            return Rule::Keep;
        };
        match [[p, q, r, t], [p, q, t, r], [q, p, r, t], [q, p, t, r]]
            .into_iter()
            .find(|[k, _, other, _]| k == other)
        {
            Some([k, x, _, y])
                if a != b
                    && !self.s.has(id, flag::DECORATIONS)
                    && ![k, x, y].iter().any(|&it| self.s.has(it, flag::CONSTANT)) =>
            {
                let sum = self.emit(id, Op::IAdd, self.s.ty(id), &[x, y]);
                self.rewrite(id, Op::IMul, &[k, sum])
            }
            _ => Rule::Keep,
        }
    }

    /// An integer instruction whose second operand is the constant `c` in every component.
    fn with_constant(&mut self, id: Id, a: Id, c: u64) -> Rule {
        use Op::*;
        let (op, ty) = (self.s.op(id), self.s.ty(id));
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
                self.same_bits(id, a)
            }
            IMul | UDiv | SDiv if c == 1 => self.same_bits(id, a),
            IMul if c == 0 => self.constant(id, 0),
            BitwiseAnd if bits & c == 0 => self.constant(id, 0),
            BitwiseAnd if bits & !c == 0 => self.same_bits(id, a),
            BitwiseOr if c == ones => self.constant(id, ones),
            ShiftRightLogical if c < width && bits >> c == 0 => self.constant(id, 0),
            UDiv if bits < c => self.constant(id, 0),
            UMod if bits < c => Rule::Same(a),
            ULessThan | UGreaterThanEqual if bits < c || c == 0 => {
                self.constant(id, ((c == 0) == (op != ULessThan)) as u64)
            }
            UDiv if c.is_power_of_two() => {
                self.with_new_constant(id, ShiftRightLogical, a, c.trailing_zeros().into())
            }
            UMod if c.is_power_of_two() => self.with_new_constant(id, BitwiseAnd, a, c - 1),
            IMul if c.is_power_of_two() && self.extras.reduce_strength && self.s.ty(a) == ty => {
                self.with_new_constant(id, ShiftLeftLogical, a, c.trailing_zeros().into())
            }
            _ if matches!(self.s.op(a), Select) => self.through_select(id, a),
            _ => self.combine_constants(id, a, c, width),
        }
    }

    fn with_new_constant(&mut self, id: Id, op: Op, a: Id, bits: u64) -> Rule {
        let constant = self.s.splat_constant(self.s.ty(id), bits);
        self.rewrite(id, op, &[a, constant])
    }

    /// Two instructions in a row, each with a constant, as one.
    fn combine_constants(&mut self, id: Id, a: Id, c: u64, width: u64) -> Rule {
        use Op::*;
        let (op, inner_op) = (self.s.op(id), self.s.op(a));
        if inner_op != op && !matches!((op, inner_op), (IAdd, ISub) | (ISub, IAdd)) {
            return Rule::Keep;
        }
        let Some((x, inner)) = self.operands_of(a, inner_op, id) else {
            return Rule::Keep;
        };
        let Some(inner) = self.s.splat_bits(inner) else {
            return Rule::Keep;
        };
        let signed = |op: Op, bits: u64| {
            if op == ISub {
                bits.wrapping_neg()
            } else {
                bits
            }
        };
        match op {
            IAdd | ISub => self.with_new_constant(
                id,
                IAdd,
                x,
                signed(op, c).wrapping_add(signed(inner_op, inner)),
            ),
            IMul => self.with_new_constant(id, op, x, c.wrapping_mul(inner)),
            BitwiseAnd => self.with_new_constant(id, op, x, c & inner),
            BitwiseOr => self.with_new_constant(id, op, x, c | inner),
            BitwiseXor => self.with_new_constant(id, op, x, c ^ inner),
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic
                if c.saturating_add(inner) < width && self.s.ty(x) == self.s.ty(id) =>
            {
                self.with_new_constant(id, op, x, c + inner)
            }
            _ => Rule::Keep,
        }
    }

    /// The bits that may be set in a scalar integer.
    fn possible_bits(&self, id: Id, depth: u32) -> u64 {
        let s = &*self.s;
        if let Some(bits) = s.splat_bits(id) {
            return bits;
        }
        let Some(scalar) = s.scalar(s.ty(id)) else {
            return u64::MAX;
        };
        if depth == 0 || s.has(id, flag::DECORATIONS) {
            return scalar.ones();
        }
        let of = |at: u32| self.possible_bits(s.arg(id, at), depth - 1);
        let shift = || {
            s.splat_bits(s.arg(id, 1))
                .filter(|&count| count < scalar.width as u64)
        };
        let below = |limit: u64| u64::MAX.checked_shr(limit.leading_zeros()).unwrap_or(0);
        let bits = match s.op(id) {
            Op::BitwiseAnd => of(0) & of(1),
            Op::BitwiseOr | Op::BitwiseXor => of(0) | of(1),
            Op::ShiftRightLogical => shift().map_or(u64::MAX, |count| of(0) >> count),
            Op::ShiftLeftLogical => shift().map_or(u64::MAX, |count| of(0) << count),
            Op::UMod => s
                .splat_bits(s.arg(id, 1))
                .map_or(u64::MAX, |divisor| below(divisor.wrapping_sub(1))),
            Op::UConvert => {
                u64::MAX >> (64 - s.arg(s.lane_type(s.ty(s.arg(id, 0))), 0).clamp(1, 64))
            }
            Op::Select => of(1) | of(2),
            _ => u64::MAX,
        };
        bits & scalar.ones()
    }

    /// An instruction on a choice between constants is a choice between its results.
    fn through_select(&mut self, id: Id, select: Id) -> Rule {
        let s = &mut *self.s;
        let &[condition, yes, no] = s.args(select) else {
            return Rule::Keep;
        };
        if !s.has(yes, flag::CONSTANT) || !s.has(no, flag::CONSTANT) {
            return Rule::Keep;
        }
        let (op, ty, constant) = (s.op(id), s.ty(id), s.arg(id, 1));
        match [yes, no].map(|arm| fold::constant(s, op, ty, &[arm, constant])) {
            [Some(yes), Some(no)] => self.rewrite(id, Op::Select, &[condition, yes, no]),
            _ => Rule::Keep,
        }
    }

    fn logic(&mut self, id: Id) -> Rule {
        let (op, a, b) = (self.s.op(id), self.s.arg(id, 0), self.s.arg(id, 1));
        let (other, known) = match (self.truth(a), self.truth(b)) {
            (_, Some(known)) => (a, known),
            (Some(known), _) => (b, known),
            _ if a != b => return Rule::Keep,
            _ if matches!(op, Op::LogicalAnd | Op::LogicalOr) => return Rule::Same(a),
            _ => return self.constant(id, (op == Op::LogicalEqual) as u64),
        };
        match (op, known) {
            (Op::LogicalAnd, false) | (Op::LogicalOr, true) => self.constant(id, known as u64),
            (Op::LogicalEqual, false) | (Op::LogicalNotEqual, true) => {
                self.rewrite(id, Op::LogicalNot, &[other])
            }
            _ => Rule::Same(other),
        }
    }

    fn unary(&mut self, id: Id) -> Rule {
        let s = &*self.s;
        let (op, ty, a) = (s.op(id), s.ty(id), s.arg(id, 0));
        if op == Op::Bitcast && s.ty(a) == ty {
            return Rule::Same(a);
        }
        if s.has(a, flag::DECORATED | flag::GLOBAL) || s.arg_count(a) == 0 {
            return Rule::Keep;
        }
        let (inner_op, x) = (s.op(a), s.arg(a, 0));
        let width = |ty: Id| {
            s.scalar(ty)
                .filter(|scalar| scalar.class == Class::Int)
                .map_or(0, |scalar| scalar.width)
        };
        match (op, inner_op) {
            (Op::LogicalNot, Op::LogicalNot) | (Op::Transpose, Op::Transpose) if s.ty(x) == ty => {
                Rule::Same(x)
            }
            (Op::Image, Op::SampledImage) if s.ty(x) == ty => Rule::Same(x),
            (Op::Not, Op::Not) | (Op::SNegate, Op::SNegate) if s.scalar(ty).is_some() => {
                self.same_bits(id, x)
            }
            (Op::LogicalNot, _) if let Some(opposite) = negated(inner_op) => {
                let (y, flags) = (s.arg(a, 1), s.nodes[a].flags);
                self.s.nodes[id].flags |= flags & flag::NO_CONTRACTION;
                self.rewrite(id, opposite, &[x, y])
            }
            (Op::Bitcast, Op::Bitcast) if s.scalar(s.ty(x)).is_some() && s.scalar(ty).is_some() => {
                self.same_bits(id, x)
            }
            // These give either signedness.
            (
                Op::Bitcast,
                Op::IAdd | Op::ISub | Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor,
            ) if s.without_sign_cast(id) == a && !s.has(a, flag::DECORATIONS) => {
                self.rewrite(id, inner_op, &[x, s.arg(a, 1)])
            }
            (Op::Bitcast, Op::SConvert)
                if s.without_sign_cast(id) == a && !s.has(a, flag::DECORATIONS) =>
            {
                self.rewrite(id, inner_op, &[x])
            }
            // naga goes by the operand's type, so the cast can only go where the sign bit is clear.
            (Op::ConvertUToF | Op::ConvertSToF, Op::Bitcast)
                if s.without_sign_cast(a) == x
                    && self.possible_bits(x, BITS_DEPTH) >> (width(s.ty(x)) - 1) == 0 =>
            {
                self.rewrite(id, op, &[x])
            }
            // Widening and then narrowing again.
            (Op::UConvert | Op::SConvert, Op::UConvert | Op::SConvert)
                if width(ty) != 0 && width(s.ty(x)) == width(ty) && width(s.ty(a)) > width(ty) =>
            {
                self.same_bits(id, x)
            }
            _ => Rule::Keep,
        }
    }

    fn select(&mut self, id: Id) -> Rule {
        let s = &*self.s;
        let &[condition, yes, no] = s.args(id) else {
            return Rule::Keep;
        };
        if let Some(truth) = self.truth(condition) {
            return Rule::Same(if truth { yes } else { no });
        }
        if yes == no || matches!(s.op(no), Op::Undef) {
            return Rule::Same(yes);
        }
        if matches!(s.op(yes), Op::Undef) {
            return Rule::Same(no);
        }
        if matches!(s.op(condition), Op::LogicalNot) {
            return self.rewrite(id, Op::Select, &[s.arg(condition, 0), no, yes]);
        }
        if s.ty(condition) != s.ty(id) {
            return Rule::Keep;
        }
        let is_opposite = |value: Id| {
            negated(s.op(condition)) == Some(s.op(value)) && s.args(value) == s.args(condition)
        };
        if is_opposite(yes) || is_opposite(no) {
            return self.rewrite(
                id,
                if is_opposite(no) {
                    Op::LogicalOr
                } else {
                    Op::LogicalAnd
                },
                &[yes, no],
            );
        }
        let arm = |value: Id, if_condition: u64| {
            if value == condition {
                Some(if_condition)
            } else {
                s.splat_bits(value)
            }
        };
        match (arm(yes, 1), arm(no, 0)) {
            (Some(1), Some(0)) => Rule::Same(condition),
            (Some(0), Some(1)) => self.rewrite(id, Op::LogicalNot, &[condition]),
            (Some(1), None) => self.rewrite(id, Op::LogicalOr, &[condition, no]),
            (None, Some(0)) => self.rewrite(id, Op::LogicalAnd, &[condition, yes]),
            _ => Rule::Keep,
        }
    }

    fn dynamic_component(&mut self, id: Id) -> Rule {
        let s = &*self.s;
        let (vector, last) = (s.arg(id, 0), s.arg(id, s.arg_count(id) - 1));
        match s
            .index_value(last)
            .filter(|&index| s.is_vector(s.ty(vector)) && index < s.lanes(s.ty(vector)))
        {
            Some(index) if s.arg_count(id) == 2 => {
                self.rewrite(id, Op::CompositeExtract, &[vector, index])
            }
            Some(index) => self.rewrite(id, Op::CompositeInsert, &[s.arg(id, 1), vector, index]),
            None => Rule::Keep,
        }
    }
}
