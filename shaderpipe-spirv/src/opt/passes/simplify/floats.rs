//! Identities of floats. Those in `exact` hold for every input, signed zeros, infinities and NaNs too.

use spirv::{GlslStd450Op as Glsl, Op};

use super::{Rule, Walk};
use crate::module::Id;
use crate::opt::fold;
use crate::opt::ir::flag;

impl Walk<'_> {
    pub(super) fn floats(&mut self, id: Id) -> Rule {
        let op = self.s.op(id);
        if matches!(op, Op::FAdd | Op::FMul | Op::Dot) {
            self.order_operands(id);
        }
        // Under a mode that flushes denormals even x * 1 has an effect.
        if self.s.features.float_modes {
            return Rule::Keep;
        }
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::VectorTimesScalar
                if self.s.scalar(self.s.ty(id)).is_some() =>
            {
                match self.exact(id) {
                    Rule::Keep if self.is_loose(id) => self.inexact(id),
                    found => found,
                }
            }
            Op::FNegate => self.negation(id),
            Op::FConvert => self.conversion(id),
            Op::MatrixTimesVector | Op::VectorTimesMatrix => self.transposed_product(id),
            Op::ExtInst
                if self.is_loose(id)
                    && let Some(value) = fold::approximate(self.s, id) =>
            {
                Rule::Same(value)
            }
            Op::ExtInst => self.function(id),
            _ => Rule::Keep,
        }
    }

    fn is_loose(&self, id: Id) -> bool {
        self.extras.inexact_floats
            && !self.s.features.strict_floats
            && !self.s.has(id, flag::NO_CONTRACTION)
    }

    /// The value of a constant that is the same in every component.
    #[inline(always)]
    fn number_of(&self, id: Id) -> Option<f64> {
        fold::to_f64(self.s.splat_bits(id)?, self.s.scalar(self.s.ty(id))?.width)
    }

    /// The constant `value` in the type of `like`.
    fn make_number(&mut self, like: Id, value: f64) -> Option<Id> {
        let ty = self.s.ty(like);
        let bits = fold::from_f64(value, self.s.scalar(ty)?.width)?;
        Some(self.s.splat_constant(ty, bits))
    }

    fn negated_operand(&self, id: Id, user: Id) -> Option<Id> {
        self.operands_of(id, Op::FNegate, user).map(|pair| pair.0)
    }

    fn negated_constant(&mut self, id: Id) -> Option<Id> {
        if self.s.has(id, flag::CONSTANT) {
            fold::constant(self.s, Op::FNegate, self.s.ty(id), &[id])
        } else {
            None
        }
    }

    fn exact(&mut self, id: Id) -> Rule {
        let (op, a, b) = (self.s.op(id), self.s.arg(id, 0), self.s.arg(id, 1));
        let is_sum = matches!(op, Op::FAdd | Op::FSub);
        // Even `x * 1` keeps the instructions on its two sides from being fused.
        let is_fence = self.s.has(id, flag::NO_CONTRACTION) && !self.s.has(a, flag::NO_CONTRACTION);
        match self.number_of(b).filter(|_| !is_fence) {
            Some(zero) if is_sum && zero == 0.0 && zero.is_sign_negative() == (op == Op::FAdd) => {
                return Rule::Same(a);
            }
            Some(1.0) if !is_sum => return Rule::Same(a),
            Some(-1.0) if !is_sum => return self.rewrite(id, Op::FNegate, &[a]),
            Some(power) if op == Op::FDiv && power.to_bits() << 12 == 0 => {
                if let Some(reciprocal) = self.make_number(b, 1.0 / power) {
                    return self.rewrite(id, Op::FMul, &[a, reciprocal]);
                }
            }
            _ => {}
        }
        match (op, self.negated_operand(a, id), self.negated_operand(b, id)) {
            (Op::FAdd, _, Some(y)) => self.rewrite(id, Op::FSub, &[a, y]),
            (Op::FAdd, Some(x), _) => self.rewrite(id, Op::FSub, &[b, x]),
            (Op::FSub, _, Some(y)) => self.rewrite(id, Op::FAdd, &[a, y]),
            (Op::FSub, ..) => Rule::Keep,
            (_, Some(x), Some(y)) => self.rewrite(id, op, &[x, y]),
            (_, Some(x), None) if let Some(constant) = self.negated_constant(b) => {
                self.rewrite(id, op, &[x, constant])
            }
            (Op::FMul, ..) if let Some(scalar) = self.repeated_scalar(b) => {
                self.rewrite(id, Op::VectorTimesScalar, &[a, scalar])
            }
            (Op::FMul, ..) if let Some(scalar) = self.repeated_scalar(a) => {
                self.rewrite(id, Op::VectorTimesScalar, &[b, scalar])
            }
            _ => Rule::Keep,
        }
    }

    /// The scalar that a vector is made of, if it is one scalar in every component.
    fn repeated_scalar(&self, id: Id) -> Option<Id> {
        let (s, parts) = (&*self.s, self.s.args(id));
        let is_repeat = matches!(s.op(id), Op::CompositeConstruct)
            && parts.iter().all(|&part| part == parts[0]);
        is_repeat
            .then(|| parts[0])
            .filter(|&part| !s.is_vector(s.ty(part)))
    }

    /// Rules that assume no NaNs, infinities or signed zeros, or that round differently.
    fn inexact(&mut self, id: Id) -> Rule {
        let (op, a, b) = (self.s.op(id), self.s.arg(id, 0), self.s.arg(id, 1));
        let inner = self
            .operands_of(a, op, id)
            .and_then(|(x, constant)| Some((x, self.number_of(constant)?)));
        let (op, x, value) = match (op, self.number_of(a), self.number_of(b), inner) {
            (Op::FAdd | Op::FSub, _, Some(0.0), _) => return Rule::Same(a),
            (Op::FSub, Some(0.0), ..) => return self.rewrite(id, Op::FNegate, &[b]),
            (Op::FSub, ..) if a == b => return self.constant(id, 0),
            (Op::FMul | Op::VectorTimesScalar, _, Some(0.0), _) => return self.constant(id, 0),
            (Op::FDiv | Op::VectorTimesScalar, Some(0.0), ..) => return self.constant(id, 0),
            (Op::FDiv, _, Some(divisor), _) => (Op::FMul, a, 1.0 / divisor),
            (Op::FAdd | Op::FSub, _, Some(outer), Some((x, inner))) => (op, x, inner + outer),
            (Op::FMul | Op::VectorTimesScalar, _, Some(outer), Some((x, inner))) => {
                (op, x, inner * outer)
            }
            _ => return Rule::Keep,
        };
        self.make_number(b, value)
            .map_or(Rule::Keep, |constant| self.rewrite(id, op, &[x, constant]))
    }

    fn negation(&mut self, id: Id) -> Rule {
        let (a, inner_op) = (self.s.arg(id, 0), self.s.op(self.s.arg(id, 0)));
        if let Some(x) = self.negated_operand(a, id) {
            return Rule::Same(x);
        }
        if matches!(inner_op, Op::FMul | Op::VectorTimesScalar)
            && let Some((x, factor)) = self.operands_of(a, inner_op, id)
            && let Some(factor) = self.negated_constant(factor)
        {
            return self.rewrite(id, inner_op, &[x, factor]);
        }
        Rule::Keep
    }

    /// Widening a float loses nothing, so narrowing it again gives it back.
    fn conversion(&mut self, id: Id) -> Rule {
        let (s, wide) = (&*self.s, self.s.arg(id, 0));
        match (
            self.operands_of(wide, Op::FConvert, id),
            s.scalar(s.ty(id)),
            s.scalar(s.ty(wide)),
        ) {
            (Some((x, _)), Some(to), Some(from))
                if s.ty(x) == s.ty(id) && from.width > to.width =>
            {
                Rule::Same(x)
            }
            _ => Rule::Keep,
        }
    }

    /// Multiplying by a transpose is multiplying from the other side: the same products, summed in the same order.
    fn transposed_product(&mut self, id: Id) -> Rule {
        let (a, b) = (self.s.arg(id, 0), self.s.arg(id, 1));
        match (
            self.operands_of(a, Op::Transpose, id),
            self.operands_of(b, Op::Transpose, id),
        ) {
            (Some((matrix, _)), _) => self.rewrite(id, Op::VectorTimesMatrix, &[b, matrix]),
            (_, Some((matrix, _))) => self.rewrite(id, Op::MatrixTimesVector, &[matrix, a]),
            _ => Rule::Keep,
        }
    }

    fn function(&mut self, id: Id) -> Rule {
        use Glsl::*;
        let s = &*self.s;
        let (Some(op), &[_, _, a, ref rest @ ..]) = (s.glsl_op(id), s.args(id)) else {
            return Rule::Keep;
        };
        match op {
            FAbs | Floor | Ceil | Trunc if s.glsl_op(a) == Some(op) => Rule::Same(a),
            FMin | FMax | UMin | UMax | SMin | SMax if rest == [a] && s.ty(a) == s.ty(id) => {
                Rule::Same(a)
            }
            FAbs if let Some(x) = self.negated_operand(a, id) => {
                self.s.set_arg(id, 2, x);
                Rule::Changed
            }
            _ => Rule::Keep,
        }
    }
}
