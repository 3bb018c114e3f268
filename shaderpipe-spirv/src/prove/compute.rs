//! The instructions that are plain functions of their operands, whether in a function or in a constant.

use spirv::Op;

use super::declarations::{Declarations, Entry, computed, held, mark};
use super::terms::{BOOL, FALSE, Kind, NONE, Operator, PARTIAL, POINTER, TRUE, Term, Terms, tag};
use crate::module::Id;
use crate::table::Span;

/// Whether `op` works on each component of its operands apart, and reads nothing else.
#[inline(always)]
pub fn is_lanewise(op: Op) -> bool {
    use Op::*;
    let opcode = op as u32;
    (opcode >= SNegate as u32 && opcode <= FMod as u32)
        || (opcode >= IsNan as u32
            && opcode <= FUnordGreaterThanEqual as u32
            && opcode != Select as u32)
        || (opcode >= ShiftRightLogical as u32 && opcode <= BitCount as u32)
        || (opcode >= ConvertFToU as u32 && opcode <= QuantizeToF16 as u32)
        || matches!(op, SatConvertSToU | SatConvertUToS | FmaKHR)
}

/// An instruction to compute.
pub struct Operation<'a> {
    pub op: Op,
    /// The type of its result.
    pub ty: Term,
    pub operands: &'a [Id],
    pub marks: u32,
    /// When it runs.
    pub guard: Term,
}

impl Declarations {
    /// The value of `id` where `guard` holds.
    #[inline(always)]
    pub fn value(&self, terms: &mut Terms, guard: Term, id: Id) -> Term {
        let Entry { term, marks, .. } = *self.entry(id);
        if term.0 != NONE.0 && marks & mark::UNDEFINED == 0 && !terms.has(term, PARTIAL) {
            term
        } else {
            unsettled(terms, guard, term, marks)
        }
    }

    /// The result of `it`, or `None` if it is an instruction of another kind.
    #[inline(always)]
    pub fn compute(&self, terms: &mut Terms, it: &Operation) -> Option<Term> {
        if is_lanewise(it.op) {
            return self.lanewise(terms, it, Operator::core(it.op));
        }
        match self.moved(terms, it) {
            Some(value) if it.marks & mark::RELAXED != 0 => {
                Some(terms.relax(value, held(it.marks)))
            }
            Some(value) => Some(value),
            None => self.across_lanes(terms, it),
        }
    }

    /// An instruction that only takes values apart, puts them together or chooses between them.
    fn moved(&self, terms: &mut Terms, it: &Operation) -> Option<Term> {
        let Operation {
            op,
            ty,
            operands,
            guard,
            ..
        } = *it;
        let value = |terms: &mut Terms, at: usize| self.value(terms, guard, operands[at]);
        Some(match op {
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
            Op::Transpose => {
                let matrix = value(terms, 0);
                terms.transpose(matrix)
            }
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
            _ => return None,
        })
    }

    fn construct(&self, terms: &mut Terms, guard: Term, ty: Term, operands: &[Id]) -> Term {
        let (mark, is_vector) = (terms.mark(), terms.is_type(ty, Op::TypeVector));
        for at in Span::new(0, operands.len() as u32) {
            let part = self.value(terms, guard, operands[at as usize]);
            let lanes = if is_vector {
                terms.part_count(terms.ty(part))
            } else {
                0
            };
            for at in Span::new(0, lanes) {
                let lane = terms.part(part, at);
                terms.push(lane);
            }
            if lanes == 0 {
                terms.push(part);
            }
        }
        terms.tuple(ty, mark)
    }

    /// An instruction whose operands may have another shape than its result.
    fn across_lanes(&self, terms: &mut Terms, it: &Operation) -> Option<Term> {
        use Op::*;
        let Operation {
            op,
            ty,
            operands,
            marks,
            guard,
        } = *it;
        match op {
            VectorTimesScalar | MatrixTimesScalar => self.lanewise(terms, it, Operator::core(FMul)),
            Bitcast => {
                let source = self.value(terms, guard, operands[0]);
                let from = terms.ty(source);
                if from == POINTER || ty == POINTER {
                    None
                } else if from == ty && marks == 0 && (ty.is_number() || terms.is_small(ty)) {
                    Some(source)
                } else if terms.part_count(from) != terms.part_count(ty) {
                    (marks & mark::RELAXED == 0).then(|| terms.bitcast(ty, source))
                } else {
                    self.lanewise(terms, it, Operator::core(op))
                }
            }
            Any | All => {
                let vector = self.value(terms, guard, operands[0]);
                let (join, mut result) = if op == All {
                    (LogicalAnd, TRUE)
                } else {
                    (LogicalOr, FALSE)
                };
                let count = terms.part_count(terms.ty(vector));
                for at in 0..count {
                    let lane = terms.part(vector, at);
                    result = terms.boolean(join, result, lane);
                }
                (count != 0).then_some(result)
            }
            Dot | MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix => {
                let a = self.value(terms, guard, operands[0]);
                let b = self.value(terms, guard, operands[1]);
                let product = terms.linear(op, precision(marks), ty, a, b);
                Some(if marks & mark::RELAXED != 0 {
                    relax_product(terms, product, computed(marks))
                } else {
                    product
                })
            }
            _ => None,
        }
    }

    /// Applies `function` to each component of the operands of `it`. A scalar operand goes to all of them.
    pub fn lanewise(
        &self,
        terms: &mut Terms,
        it: &Operation,
        mut function: Operator,
    ) -> Option<Term> {
        let (mut args, count) = ([NONE; 4], it.operands.len());
        if count == 0 || count > 4 || !has_lanes(terms, it.ty) {
            return None;
        }
        let mut at = 0;
        while at < count {
            args[at] = self.value(terms, it.guard, it.operands[at]);
            at += 1;
        }
        function.name |= precision(it.marks);
        let (ty, args) = (it.ty, first(&args, count));
        if count > 2 || it.marks & mark::RELAXED != 0 || ty.0 >= 1 << 10 {
            return Some(apply(terms, function, ty, args, it.marks));
        }
        // The new module mostly repeats the old. The last word is too large for a term, which other keys have there.
        let key = &[
            args[0].0,
            args[count - 1].0,
            function.name | ty.0 << 20 | 1 << 30,
        ];
        let (mut result, slot) = terms.recall(key);
        if result.0 == NONE.0 {
            let losses = terms.losses.len();
            result = apply(terms, function, ty, args, 0);
            // A loss must be noted each time.
            if terms.losses.len() == losses {
                terms.remember(slot, key, result);
            }
        }
        Some(result)
    }
}

/// The value of an operand that has no term, or may be undefined.
#[cold]
fn unsettled(terms: &mut Terms, guard: Term, term: Term, marks: u32) -> Term {
    if term == NONE {
        terms.give_up("unsupported operand")
    } else if terms.is_new && marks & mark::UNDEFINED != 0 {
        terms.renewed(term)
    } else {
        terms.peel_undefined(term, guard)
    }
}

/// `&args[..count]`, which is a call at opt-level 0.
#[inline(always)]
fn first(args: &[Term; 4], count: usize) -> &[Term] {
    match (count, args) {
        (2, [two @ .., _, _]) => two,
        (1, [one @ .., _, _, _]) => one,
        (3, [three @ .., _]) => three,
        _ => args,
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

#[inline(always)]
fn apply(terms: &mut Terms, function: Operator, ty: Term, args: &[Term], marks: u32) -> Term {
    if ty.0 > POINTER.0 && terms.part_count(ty) != 0 {
        apply_to_parts(terms, function, ty, args, marks)
    } else if marks & mark::RELAXED == 0
        && !terms.is(args[0], Kind::Relaxed)
        && !terms.is(args[args.len() - 1], Kind::Relaxed)
    {
        terms.scalar(function, ty, args)
    } else {
        apply_unrounded(terms, function, ty, args, marks)
    }
}

fn apply_unrounded(
    terms: &mut Terms,
    function: Operator,
    ty: Term,
    args: &[Term],
    marks: u32,
) -> Term {
    let (mut exact, is_relaxed) = ([NONE; 4], marks & mark::RELAXED != 0);
    let exact = &mut exact[..args.len()];
    exact.copy_from_slice(args);
    terms.unround(ty, exact, is_relaxed.then_some(held(marks)));
    if is_relaxed {
        apply_relaxed(terms, function, ty, exact, marks)
    } else {
        terms.scalar(function, ty, exact)
    }
}

fn apply_to_parts(
    terms: &mut Terms,
    function: Operator,
    ty: Term,
    args: &[Term],
    marks: u32,
) -> Term {
    let (part_type, mark) = (terms.part_type(ty, NONE), terms.mark());
    for lane in Span::new(0, terms.part_count(ty)) {
        let (mut parts, mut at) = ([NONE; 4], 0);
        while at < args.len() {
            parts[at] = match terms.part_count(terms.ty(args[at])) {
                0 => args[at],
                _ => terms.part(args[at], lane),
            };
            at += 1;
        }
        let part = apply(terms, function, part_type, first(&parts, at), marks);
        terms.push(part);
        if terms.has_failed() {
            break;
        }
    }
    terms.tuple(ty, mark)
}

/// Marks even a constant that fits 16 bits, since the terms that it was summed from may not.
fn relax_product(terms: &mut Terms, product: Term, how: u32) -> Term {
    let ty = terms.ty(product);
    match terms.kind(product) {
        Kind::Constant => terms.make(Kind::Relaxed, how, ty, &[product]),
        Kind::Tuple => terms.tabulate(ty, |terms, at| {
            let part = terms.part(product, at);
            relax_product(terms, part, how)
        }),
        _ => terms.relax(product, how),
    }
}

fn apply_relaxed(
    terms: &mut Terms,
    function: Operator,
    ty: Term,
    args: &[Term],
    marks: u32,
) -> Term {
    use Op::*;
    // The low bits of these results need only those of the operands, so it does not matter where a chain is truncated.
    let truncates = matches!(
        function.op,
        IAdd | ISub | IMul | SNegate | BitwiseAnd | BitwiseOr | BitwiseXor | Not
    );
    let mut narrow = [NONE; 4];
    for (to, &arg) in narrow.iter_mut().zip(args) {
        *to = if truncates {
            terms.unheld(arg, held(marks))
        } else if ty != BOOL && terms.is(arg, Kind::Constant) {
            arg
        } else {
            // This also keeps identities from drawing what computed the operand into the relaxed instruction.
            terms.relax(arg, held(marks))
        };
    }
    let args = first(&narrow, args.len());
    let result = terms.scalar(function, ty, args);
    let is_constant = terms.is(result, Kind::Constant);
    if ty == BOOL {
        result
    } else if is_constant
        && args
            .iter()
            .any(|&arg| terms.is_wide_constant(arg, held(marks)))
    {
        // The result may fit, but it comes from an operand that does not.
        terms.make(Kind::Relaxed, computed(marks), ty, &[result])
    } else if truncates
        || !is_constant && (args.iter()).any(|&arg| terms.magnitude(arg) == terms.magnitude(result))
    {
        // In the second case, an identity left nothing to compute but a sign.
        terms.relax(result, held(marks))
    } else {
        terms.relax(result, computed(marks))
    }
}
