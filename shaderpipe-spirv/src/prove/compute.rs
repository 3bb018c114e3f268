//! The instructions that are plain functions of their operands, whether in a function or in a constant.

use spirv::Op;

use super::declarations::{Declarations, computed, held, mark};
use super::terms::{BOOL, FALSE, Kind, NONE, PARTIAL, POINTER, TRUE, Term, Terms, tag};
use crate::module::Id;

/// Whether `op` works on each component of its operands apart, and reads nothing else.
#[rustfmt::skip]
pub fn is_lanewise(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert | QuantizeToF16
        | SNegate | FNegate | IAdd | FAdd | ISub | FSub | IMul | FMul | UDiv | SDiv | FDiv | UMod | SRem | SMod | FRem
        | FMod | IsNan | IsInf | IsFinite | IsNormal | SignBitSet | LessOrGreater | Ordered | Unordered | LogicalEqual
        | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot | IEqual | INotEqual | UGreaterThan | SGreaterThan
        | UGreaterThanEqual | SGreaterThanEqual | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual | FOrdEqual
        | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan | FUnordLessThan | FOrdGreaterThan
        | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual | FOrdGreaterThanEqual | FUnordGreaterThanEqual
        | ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical | BitwiseOr | BitwiseXor | BitwiseAnd | Not
        | BitFieldInsert | BitFieldSExtract | BitFieldUExtract | BitReverse | BitCount | SatConvertSToU
        | SatConvertUToS | FmaKHR
    )
}

impl Declarations {
    /// The value of `id` where `guard` holds.
    #[inline(always)]
    pub fn value(&self, terms: &mut Terms, guard: Term, id: Id) -> Term {
        let term = self.term(id);
        if term == NONE {
            terms.give_up("unsupported operand")
        } else if terms.is_new && self.entry(id).marks & mark::UNDEFINED != 0 {
            terms.renewed(term)
        } else if terms.has(term, PARTIAL) {
            terms.peel_undefined(term, guard)
        } else {
            term
        }
    }

    /// The result, of type `ty`, of an instruction with these marks. `None` if the instruction is of another kind.
    pub fn compute(
        &self,
        terms: &mut Terms,
        guard: Term,
        op: Op,
        ty: Term,
        operands: &[u32],
        marks: u32,
    ) -> Option<Term> {
        let value = |terms: &mut Terms, at: usize| self.value(terms, guard, operands[at]);
        let moved = match op {
            Op::CompositeExtract => {
                let (mut part, mut at) = (value(terms, 0), 1);
                while at < operands.len() {
                    part = terms.part(part, operands[at]);
                    at += 1;
                }
                part
            }
            Op::CompositeInsert => {
                let (part, whole) = (value(terms, 0), value(terms, 1));
                if let &[_, _, at] = operands {
                    let index = terms.integer(at);
                    terms.insert(whole, &[index], part)
                } else {
                    let path: Vec<Term> =
                        operands[2..].iter().map(|&at| terms.integer(at)).collect();
                    terms.insert(whole, &path, part)
                }
            }
            Op::CompositeConstruct if terms.part_count(ty) != 0 => {
                self.construct(terms, guard, ty, operands)
            }
            Op::CompositeConstructReplicateEXT if terms.is_small(ty) => {
                let part = value(terms, 0);
                terms.tabulate(ty, |_, _| part)
            }
            Op::VectorShuffle => {
                let (first, second) = (value(terms, 0), value(terms, 1));
                let split = terms.part_count(terms.ty(first));
                if split == 0 || terms.part_count(ty) as usize + 2 != operands.len() {
                    return None;
                }
                terms.tabulate(ty, |terms, at| match operands[2 + at as usize] {
                    u32::MAX => terms.undef(terms.part_type(ty, NONE)),
                    pick if pick < split => terms.part(first, pick),
                    pick => terms.part(second, pick - split),
                })
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (value(terms, 0), value(terms, 1));
                let index = terms.as_index(index);
                terms.index(vector, index)
            }
            Op::VectorInsertDynamic => {
                let (vector, part, index) = (value(terms, 0), value(terms, 1), value(terms, 2));
                let index = terms.as_index(index);
                terms.insert(vector, &[index], part)
            }
            Op::CopyObject | Op::CopyLogical => value(terms, 0),
            Op::Select => {
                let (condition, yes, no) = (value(terms, 0), value(terms, 1), value(terms, 2));
                if terms.ty(condition) == BOOL {
                    terms.select(guard, condition, yes, no)
                } else if terms.is_small(ty) {
                    terms.tabulate(ty, |terms, at| {
                        let [condition, yes, no] =
                            [condition, yes, no].map(|vector| terms.part(vector, at));
                        terms.select(guard, condition, yes, no)
                    })
                } else {
                    return None;
                }
            }
            _ => return self.arithmetic(terms, guard, op, ty, operands, marks),
        };
        Some(if marks & mark::RELAXED != 0 {
            terms.relax(moved, held(marks))
        } else {
            moved
        })
    }

    fn construct(&self, terms: &mut Terms, guard: Term, ty: Term, operands: &[Id]) -> Term {
        let (mark, is_vector) = (terms.mark(), terms.is_type(ty, Op::TypeVector));
        for &id in operands {
            let part = self.value(terms, guard, id);
            let lanes = if is_vector {
                terms.part_count(terms.ty(part))
            } else {
                0
            };
            for at in 0..lanes {
                let lane = terms.part(part, at);
                terms.push(lane);
            }
            if lanes == 0 {
                terms.push(part);
            }
        }
        terms.gathered(mark, |terms, parts| terms.tuple(ty, parts))
    }

    fn arithmetic(
        &self,
        terms: &mut Terms,
        guard: Term,
        op: Op,
        ty: Term,
        operands: &[u32],
        marks: u32,
    ) -> Option<Term> {
        use Op::*;
        let value = |terms: &mut Terms, at: usize| self.value(terms, guard, operands[at]);
        let name = match op {
            VectorTimesScalar | MatrixTimesScalar => FMul,
            Bitcast => {
                let source = value(terms, 0);
                let from = terms.ty(source);
                if from == POINTER || ty == POINTER {
                    return None;
                } else if from == ty && marks == 0 && terms.is_small(ty) {
                    return Some(source);
                } else if terms.part_count(from) != terms.part_count(ty) {
                    return (marks & mark::RELAXED == 0).then(|| terms.bitcast(ty, source));
                }
                op
            }
            Any | All => {
                let (vector, mut result) = (value(terms, 0), if op == All { TRUE } else { FALSE });
                let count = terms.part_count(terms.ty(vector));
                for at in 0..count {
                    let lane = terms.part(vector, at);
                    result =
                        terms.boolean(if op == All { LogicalAnd } else { LogicalOr }, result, lane);
                }
                return (count != 0).then_some(result);
            }
            Dot | MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix | Transpose => {
                let (a, b) = (value(terms, 0), value(terms, operands.len() - 1));
                let product = terms.linear(op, precision(marks), ty, a, b);
                return Some(if marks & mark::RELAXED != 0 {
                    terms.relax(product, computed(marks))
                } else {
                    product
                });
            }
            _ if is_lanewise(op) => op,
            _ => return None,
        };
        self.lanewise(terms, guard, name as u32, ty, operands, marks)
    }

    /// Applies the function `name` to each component. A scalar operand goes to all of them.
    pub fn lanewise(
        &self,
        terms: &mut Terms,
        guard: Term,
        name: u32,
        ty: Term,
        operands: &[Id],
        marks: u32,
    ) -> Option<Term> {
        let (mut args, count) = ([NONE; 4], operands.len());
        if count == 0 || count > args.len() || !has_lanes(terms, ty) {
            return None;
        }
        let mut at = 0;
        while at < count {
            args[at] = self.value(terms, guard, operands[at]);
            at += 1;
        }
        let name = name | precision(marks);
        Some(apply(terms, name, ty, args, count, marks))
    }
}

#[inline(always)]
pub fn precision(marks: u32) -> u32 {
    if marks & mark::PRECISE != 0 {
        tag::PRECISE
    } else {
        0
    }
}

/// Whether `ty` is a scalar, or is made of a known number of them.
#[inline(always)]
fn has_lanes(terms: &Terms, ty: Term) -> bool {
    ty.0 < POINTER.0
        || terms.is_type(ty, Op::TypeVector)
        || terms.is_type(ty, Op::TypeMatrix)
        || terms.is_type(ty, Op::TypeFloat)
}

fn apply(
    terms: &mut Terms,
    name: u32,
    ty: Term,
    args: [Term; 4],
    count: usize,
    marks: u32,
) -> Term {
    if terms.part_count(ty) != 0 {
        let part_type = terms.part_type(ty, NONE);
        return terms.tabulate(ty, |terms, lane| {
            let (mut parts, mut at) = (args, 0);
            while at < count {
                if terms.part_count(terms.ty(args[at])) != 0 {
                    parts[at] = terms.part(args[at], lane);
                }
                at += 1;
            }
            apply(terms, name, part_type, parts, count, marks)
        });
    } else if marks & mark::RELAXED == 0 {
        return terms.scalar(name, ty, &args[..count]);
    } else if ty == BOOL {
        let args = args.map(|arg| terms.relax(arg, held(marks)));
        return terms.scalar(name, ty, &args[..count]);
    }
    let args = args.map(|arg| terms.unheld(arg, held(marks)));
    let result = terms.scalar(name, ty, &args[..count]);
    let is_constant = terms.kind(result) == Kind::Constant;
    if is_constant
        && args
            .iter()
            .any(|&arg| terms.is_wide_constant(arg, held(marks)))
    {
        // The result may fit, but it comes from an operand that does not.
        terms.make(Kind::Relaxed, computed(marks), ty, &[result])
    } else if is_constant || !args[..count].contains(&result) {
        terms.relax(result, computed(marks))
    } else {
        // An identity left nothing to compute.
        terms.relax(result, held(marks))
    }
}
