//! Identities of booleans and selections.

use spirv::Op;

use super::{Rule, Walk};
use crate::opt::ir::views::{Binary, Select, Unary};
use crate::opt::ir::{Form, Value};

/// The comparison that is true when `op` is false.
pub(super) fn negated(op: Op) -> Option<Op> {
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
    pub(super) fn logic(&mut self, inst: Value) -> Rule {
        self.order_operands(inst);
        let (op, (a, b)) = (self.s.op(inst), Binary(inst).operands(self.s));
        let (other, known) = match (self.truth(a), self.truth(b)) {
            (_, Some(known)) => (a, known),
            (Some(known), _) => (b, known),
            _ if a != b => return Rule::Keep,
            _ if matches!(op, Op::LogicalAnd | Op::LogicalOr) => return Rule::Same(a),
            _ => return self.constant(inst, (op == Op::LogicalEqual) as u64),
        };
        match (op, known) {
            (Op::LogicalAnd, false) | (Op::LogicalOr, true) => self.constant(inst, known as u64),
            (Op::LogicalEqual, false) | (Op::LogicalNotEqual, true) => {
                self.rewrite(inst, Form::Unary(Op::LogicalNot, other))
            }
            _ => Rule::Same(other),
        }
    }

    pub(super) fn select(&mut self, inst: Value) -> Rule {
        let (s, select) = (&*self.s, Select(inst));
        let (condition, yes, no) = (select.condition(s), select.yes(s), select.no(s));
        if let Some(truth) = self.truth(condition) {
            return Rule::Same(if truth { yes } else { no });
        }
        if yes == no || s.is(no, Op::Undef) {
            return Rule::Same(yes);
        }
        if s.is(yes, Op::Undef) {
            return Rule::Same(no);
        }
        if s.is(condition, Op::LogicalNot) {
            return self.rewrite(
                inst,
                Form::Select {
                    condition: Unary(condition).operand(s),
                    yes: no,
                    no: yes,
                },
            );
        }
        if s.ty(condition) != s.ty(inst) {
            return Rule::Keep;
        }
        let is_opposite = |value: Value| {
            negated(s.op(condition)) == Some(s.op(value)) && s.have_same_operands(value, condition)
        };
        if is_opposite(yes) || is_opposite(no) {
            return self.rewrite(
                inst,
                Form::Binary(
                    if is_opposite(no) {
                        Op::LogicalOr
                    } else {
                        Op::LogicalAnd
                    },
                    yes,
                    no,
                ),
            );
        }
        let arm = |value: Value, if_condition: u64| {
            if value == condition {
                Some(if_condition)
            } else {
                s.splat_bits(value)
            }
        };
        match (arm(yes, 1), arm(no, 0)) {
            (Some(1), Some(0)) => Rule::Same(condition),
            (Some(0), Some(1)) => self.rewrite(inst, Form::Unary(Op::LogicalNot, condition)),
            (Some(1), None) => self.rewrite(inst, Form::Binary(Op::LogicalOr, condition, no)),
            (None, Some(0)) => self.rewrite(inst, Form::Binary(Op::LogicalAnd, condition, yes)),
            _ => Rule::Keep,
        }
    }
}
