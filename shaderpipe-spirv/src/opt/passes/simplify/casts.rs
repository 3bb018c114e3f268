//! Casts, conversions and negations that undo or absorb the instruction before them.

use spirv::Op;

use super::integers::BITS_DEPTH;
use super::logic::negated;
use super::{Rule, Walk};
use crate::opt::ir::views::{Binary, Unary};
use crate::opt::ir::{Form, Shader, Type, Value, flag};

/// The operand of a cast that only changes an integer's signedness, or else `value`.
#[inline(always)]
pub(super) fn without_sign_cast(s: &Shader, value: Value) -> Value {
    if !s.is(value, Op::Bitcast) || s.has(value, flag::DECORATIONS) {
        return value;
    }
    let inner = Unary(value).operand(s);
    match (s.scalar(s.ty(value)), s.scalar(s.ty(inner))) {
        (Some(to), Some(from)) if to.is_int() && from.is_int() && to.width == from.width => inner,
        _ => value,
    }
}

impl Walk<'_> {
    pub(super) fn unary(&mut self, inst: Value) -> Rule {
        use Op::*;
        let s = &*self.s;
        let (op, ty, a) = (s.op(inst), s.ty(inst), Unary(inst).operand(s));
        if matches!(op, Bitcast) && s.ty(a) == ty {
            return Rule::Same(a);
        }
        let (false, Some(x)) = (s.has(a, flag::SEALED | flag::GLOBAL), s.operands(a).next()) else {
            return Rule::Keep;
        };
        let inner_op = s.op(a);
        let width = |ty: Type| {
            s.scalar(ty)
                .filter(|scalar| scalar.is_int())
                .map_or(0, |scalar| scalar.width)
        };
        let only_changes_sign = || without_sign_cast(s, inst) == a && !s.has(a, flag::DECORATIONS);
        match (op, inner_op) {
            (LogicalNot, LogicalNot) | (Transpose, Transpose) | (Image, SampledImage)
                if s.ty(x) == ty =>
            {
                Rule::Same(x)
            }
            (Not, Not) | (SNegate, SNegate) if s.scalar(ty).is_some() => self.same_bits(inst, x),
            (LogicalNot, _) if let Some(opposite) = negated(inner_op) => {
                let y = Binary(a).right(s);
                // Precision means nothing on a negation, but would on the comparison.
                self.s[inst].flags &= !flag::RELAXED;
                self.s
                    .inherit(inst, a, flag::NO_CONTRACTION | flag::RELAXED);
                self.rewrite(inst, Form::Binary(opposite, x, y))
            }
            (Bitcast, Bitcast) if s.scalar(s.ty(x)).is_some() && s.scalar(ty).is_some() => {
                self.same_bits(inst, x)
            }
            // These give either signedness.
            (Bitcast, IAdd | ISub | IMul | BitwiseAnd | BitwiseOr | BitwiseXor)
                if only_changes_sign() =>
            {
                self.rewrite(inst, Form::Binary(inner_op, x, Binary(a).right(s)))
            }
            (Bitcast, SConvert) if only_changes_sign() => {
                self.rewrite(inst, Form::Unary(inner_op, x))
            }
            // naga goes by the operand's type, so the cast can only go where the sign bit is clear.
            (ConvertUToF | ConvertSToF, Bitcast)
                if without_sign_cast(s, a) == x
                    && !s.has(inst, flag::RELAXED)
                    && self.possible_bits(x, BITS_DEPTH) >> (width(s.ty(x)) - 1) == 0 =>
            {
                self.rewrite(inst, Form::Unary(op, x))
            }
            // Widening and then narrowing again.
            (UConvert | SConvert, UConvert | SConvert)
                if width(ty) != 0 && width(s.ty(x)) == width(ty) && width(s.ty(a)) > width(ty) =>
            {
                self.same_bits(inst, x)
            }
            _ => Rule::Keep,
        }
    }
}
