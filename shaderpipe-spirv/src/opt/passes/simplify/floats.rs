//! Identities of floats. Those in `exact` hold for every input, signed zeros, infinities and NaNs too.

use spirv::{GlslStd450Op as Glsl, Op};

use super::{Rule, Walk};
use crate::opt::fold;
use crate::opt::ir::views::{Binary, Composite, ExtInst, Unary};
use crate::opt::ir::{Form, Value, flag};
use crate::opt::semantics::Rewrites;

impl Walk<'_> {
    pub(super) fn floats(&mut self, inst: Value) -> Rule {
        let op = self.s.op(inst);
        if matches!(op, Op::FAdd | Op::FMul | Op::Dot) && self.s.allows(Rewrites::CONTEXT) {
            self.order_operands(inst);
        }
        if !self.s.allows(Rewrites::FLOATS) {
            return Rule::Keep;
        }
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::VectorTimesScalar
                if self.s.scalar(self.s.ty(inst)).is_some() =>
            {
                match self.exact(inst) {
                    Rule::Keep if self.is_loose(inst) => self.inexact(inst),
                    found => found,
                }
            }
            Op::FNegate => self.negation(inst),
            Op::FConvert => self.conversion(inst),
            Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix => {
                self.matrix_product(inst)
            }
            Op::ExtInst
                if self.is_loose(inst)
                    && let Some(value) = fold::approximate(self.s, inst) =>
            {
                Rule::Same(value)
            }
            Op::ExtInst => self.function(ExtInst(inst)),
            _ => Rule::Keep,
        }
    }

    fn is_loose(&self, inst: Value) -> bool {
        self.inexact_floats && !self.s.has(inst, flag::NO_CONTRACTION)
    }

    /// The value of a constant that is the same in every component.
    #[inline(always)]
    fn number_of(&self, value: Value) -> Option<f64> {
        let bits = self.s.splat_bits(value)?;
        fold::to_f64(bits, self.s.scalar(self.s.ty(value))?.width)
    }

    /// The constant `number` in the type of `like`.
    fn make_number(&mut self, like: Value, number: f64) -> Option<Value> {
        let ty = self.s.ty(like);
        let bits = fold::from_f64(number, self.s.scalar(ty)?.width)?;
        Some(self.s.splat_constant(ty, bits))
    }

    fn negated_constant(&mut self, value: Value) -> Option<Value> {
        if self.s.has(value, flag::CONSTANT) {
            fold::apply(self.s, Op::FNegate, self.s.ty(value), &[value])
        } else {
            None
        }
    }

    fn exact(&mut self, inst: Value) -> Rule {
        let (op, (a, b)) = (self.s.op(inst), Binary(inst).operands(self.s));
        let is_sum = matches!(op, Op::FAdd | Op::FSub);
        // Even `x * 1` keeps the instructions on its two sides from being fused.
        let is_fence =
            self.s.has(inst, flag::NO_CONTRACTION) && !self.s.has(a, flag::NO_CONTRACTION);
        match if is_fence { None } else { self.number_of(b) } {
            Some(zero) if is_sum && zero == 0.0 && zero.is_sign_negative() == (op == Op::FAdd) => {
                return Rule::Same(a);
            }
            Some(1.0) if !is_sum => return Rule::Same(a),
            Some(-1.0) if !is_sum => return self.rewrite(inst, Form::Unary(Op::FNegate, a)),
            Some(power) if op == Op::FDiv && power.to_bits() << 12 == 0 => {
                if let Some(reciprocal) = self.make_number(b, 1.0 / power) {
                    return self.rewrite(inst, Form::Binary(Op::FMul, a, reciprocal));
                }
            }
            _ => {}
        }
        let (op, left, right) = match (
            op,
            self.operand_of(a, Op::FNegate, inst),
            self.operand_of(b, Op::FNegate, inst),
        ) {
            (Op::FAdd, _, Some(y)) => (Op::FSub, a, y),
            (Op::FAdd, Some(x), _) => (Op::FSub, b, x),
            (Op::FSub, _, Some(y)) => (Op::FAdd, a, y),
            (Op::FSub, ..) => return Rule::Keep,
            (_, Some(x), Some(y)) => (op, x, y),
            (_, Some(x), None) if let Some(constant) = self.negated_constant(b) => {
                (op, x, constant)
            }
            (Op::FMul, ..) if let Some(scalar) = self.repeated_scalar(b) => {
                (Op::VectorTimesScalar, a, scalar)
            }
            (Op::FMul, ..) if let Some(scalar) = self.repeated_scalar(a) => {
                (Op::VectorTimesScalar, b, scalar)
            }
            _ => return Rule::Keep,
        };
        self.rewrite(inst, Form::Binary(op, left, right))
    }

    /// The scalar that a vector is made of, if it is one scalar in every component.
    fn repeated_scalar(&self, vector: Value) -> Option<Value> {
        let s = &*self.s;
        if !s.is(vector, Op::CompositeConstruct) || s.has(vector, flag::SEALED) {
            return None;
        }
        let first = Composite(vector).part(s, 0);
        (!s.is_vector(s.ty(first)) && s.operands(vector).all(|part| part == first)).then_some(first)
    }

    /// Rules that assume no NaNs, infinities or signed zeros, or that round differently.
    fn inexact(&mut self, inst: Value) -> Rule {
        let (op, (a, b)) = (self.s.op(inst), Binary(inst).operands(self.s));
        let inner = self
            .operands_of(a, op, inst)
            .and_then(|(x, constant)| Some((x, self.number_of(constant)?)));
        let (op, x, number) = match (op, self.number_of(a), self.number_of(b), inner) {
            (Op::FAdd | Op::FSub, _, Some(0.0), _) => return Rule::Same(a),
            (Op::FSub, Some(0.0), ..) => return self.rewrite(inst, Form::Unary(Op::FNegate, b)),
            (Op::FSub, ..) if a == b => return self.constant(inst, 0),
            (Op::FMul | Op::VectorTimesScalar, _, Some(0.0), _) => return self.constant(inst, 0),
            (Op::FDiv | Op::VectorTimesScalar, Some(0.0), ..) => return self.constant(inst, 0),
            (Op::FDiv, _, Some(divisor), _) => (Op::FMul, a, 1.0 / divisor),
            (Op::FAdd | Op::FSub, _, Some(outer), Some((x, inner))) => (op, x, inner + outer),
            (Op::FMul | Op::VectorTimesScalar, _, Some(outer), Some((x, inner))) => {
                (op, x, inner * outer)
            }
            _ => return Rule::Keep,
        };
        self.make_number(b, number).map_or(Rule::Keep, |constant| {
            self.rewrite(inst, Form::Binary(op, x, constant))
        })
    }

    fn negation(&mut self, inst: Value) -> Rule {
        let a = Unary(inst).operand(self.s);
        if let Some(x) = self.operand_of(a, Op::FNegate, inst) {
            return Rule::Same(x);
        }
        if let inner_op @ (Op::FMul | Op::VectorTimesScalar) = self.s.op(a)
            && let Some((x, factor)) = self.operands_of(a, inner_op, inst)
            && let Some(factor) = self.negated_constant(factor)
        {
            return self.rewrite(inst, Form::Binary(inner_op, x, factor));
        }
        Rule::Keep
    }

    /// Widening a float loses nothing, so narrowing it again gives it back.
    fn conversion(&mut self, inst: Value) -> Rule {
        let (s, wide) = (&*self.s, Unary(inst).operand(self.s));
        match (
            self.operand_of(wide, Op::FConvert, inst),
            s.scalar(s.ty(inst)),
            s.scalar(s.ty(wide)),
        ) {
            (Some(x), Some(to), Some(from)) if s.ty(x) == s.ty(inst) && from.width > to.width => {
                Rule::Same(x)
            }
            _ => Rule::Keep,
        }
    }

    fn function(&mut self, call: ExtInst) -> Rule {
        use Glsl::*;
        let s = &*self.s;
        let Some(op @ (FAbs | Floor | Ceil | Trunc | FMin | FMax | UMin | UMax | SMin | SMax)) =
            call.glsl(s)
        else {
            return Rule::Keep;
        };
        let a = call.argument(s);
        match op {
            FAbs | Floor | Ceil | Trunc if ExtInst(a).glsl(s) == Some(op) => Rule::Same(a),
            FMin | FMax | UMin | UMax | SMin | SMax
                if call.arguments(s).values(s).all(|b| b == a) && s.ty(a) == s.ty(call.0) =>
            {
                Rule::Same(a)
            }
            FAbs if let Some(x) = self.operand_of(a, Op::FNegate, call.0) => {
                call.set_argument(self.s, x);
                Rule::Changed
            }
            _ => Rule::Keep,
        }
    }
}
