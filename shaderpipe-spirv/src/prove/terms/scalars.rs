//! One instruction on scalars. Instructions that say the same are first respelled as one of them.

use spirv::{GlslStd450Op as Glsl, Op};

use super::{BOOL, Floats, Kind, TRUE, Term, Terms, UNDEFINED, VAGUE};

/// The names of functions. A core instruction's is its opcode.
pub mod tag {
    use spirv::GlslStd450Op as Glsl;

    /// Added to the number of an instruction of GLSL.std.450.
    pub const GLSL: u32 = 0x1_0000;
    /// Added to the number of one of AMD's minima and maxima.
    pub const TRINARY: u32 = 0x2_0000;
    /// What a variable holds, after the effects among the operands.
    pub const CONTENTS: u32 = 0x3_0000;
    /// A result of an effect.
    pub const RESULT: u32 = 0x3_0001;
    /// All that an invocation leaves behind.
    pub const END: u32 = 0x3_0002;
    /// A value with decorations that we do not know.
    pub const DECORATED: u32 = 0x3_0003;
    /// The selector of a switch that an instruction is in, and those of the switches around it.
    pub const SELECTORS: u32 = 0x3_0004;
    /// A promise to the driver, and what it is made of.
    pub const PROMISE: u32 = 0x3_0005;
    /// Set under `NoContraction`.
    pub const PRECISE: u32 = 1 << 31;

    pub const fn glsl(function: Glsl) -> u32 {
        GLSL + function as u32
    }

    pub fn as_glsl(name: u32) -> Option<Glsl> {
        Glsl::from_u32((name & !PRECISE).checked_sub(GLSL)?)
    }
}

/// A function of scalars.
#[derive(Clone, Copy)]
pub struct Operator {
    /// `ExtInst` for one of an extended set.
    pub op: Op,
    /// Its tag, with `tag::PRECISE` if it has that.
    pub name: u32,
}

impl Operator {
    #[inline(always)]
    pub fn core(op: Op) -> Self {
        Self {
            op,
            name: op as u32,
        }
    }

    pub fn named(name: u32) -> Self {
        let op = Op::from_u32(name & !tag::PRECISE).unwrap_or(Op::ExtInst);
        Self { op, name }
    }
}

impl Terms {
    /// Whether the function `name` takes its two operands in either order.
    pub fn commutes(name: u32) -> bool {
        use Op::*;
        const COMMUTING: [u64; 4] = {
            let ops = [
                IAdd,
                IMul,
                BitwiseAnd,
                BitwiseOr,
                BitwiseXor,
                IEqual,
                FAdd,
                FMul,
                Dot,
                FOrdEqual,
                FOrdNotEqual,
            ];
            let (mut bits, mut at) = ([0; 4], 0);
            while at < ops.len() {
                bits[ops[at] as usize / 64] |= 1 << (ops[at] as u32 % 64);
                at += 1;
            }
            bits
        };
        let opcode = name & !tag::PRECISE;
        opcode < 256 && COMMUTING[opcode as usize / 64] >> (opcode % 64) & 1 != 0
    }

    /// The two operands of a commutative function in their one order: by age, but with a constant last.
    #[inline(always)]
    pub(super) fn ordered(&self, a: Term, b: Term) -> [Term; 2] {
        if !self.is(b, Kind::Constant) && (a.0 > b.0 || self.is(a, Kind::Constant)) {
            [b, a]
        } else {
            [a, b]
        }
    }

    /// The result, of type `ty`, of a function on scalars.
    pub fn scalar(&mut self, Operator { op, name }: Operator, ty: Term, args: &[Term]) -> Term {
        use Op::*;
        if matches!(op, ExtInst) {
            return self.extended(name, ty, args);
        }
        let (a, b, precise) = (args[0], args[args.len() - 1], name & tag::PRECISE);
        let from = self.ty(a);
        if from == BOOL {
            return self.boolean(op, a, b);
        } else if !from.is_number() {
            return self.value(Kind::Op, name, ty, args);
        }
        // Each comparison is one of seven, perhaps with its operands swapped, and perhaps negated.
        let (atom, [a, b], is_negated) = match op {
            IEqual | FOrdEqual | FOrdNotEqual => (op, self.ordered(a, b), false),
            INotEqual => (IEqual, self.ordered(a, b), true),
            FUnordNotEqual => (FOrdEqual, self.ordered(a, b), true),
            FUnordEqual => (FOrdNotEqual, self.ordered(a, b), true),
            ULessThan | SLessThan | FOrdLessThan | FOrdLessThanEqual => (op, [a, b], false),
            UGreaterThan => (ULessThan, [b, a], false),
            UGreaterThanEqual => (ULessThan, [a, b], true),
            ULessThanEqual => (ULessThan, [b, a], true),
            SGreaterThan => (SLessThan, [b, a], false),
            SGreaterThanEqual => (SLessThan, [a, b], true),
            SLessThanEqual => (SLessThan, [b, a], true),
            FOrdGreaterThan => (FOrdLessThan, [b, a], false),
            FOrdGreaterThanEqual => (FOrdLessThanEqual, [b, a], false),
            FUnordLessThan => (FOrdLessThanEqual, [b, a], true),
            FUnordLessThanEqual => (FOrdLessThan, [b, a], true),
            FUnordGreaterThan => (FOrdLessThanEqual, [a, b], true),
            FUnordGreaterThanEqual => (FOrdLessThan, [a, b], true),
            SNegate => {
                let zero = self.constant(ty, 0);
                return self.normal(ISub, 0, ty, &[zero, a]);
            }
            Not => {
                let ones = self.constant(ty, u64::MAX);
                return self.normal(BitwiseXor, 0, ty, &[a, ones]);
            }
            FNegate if !matches!(self.floats, Floats::Opaque) => return self.negate(a),
            FSub if !matches!(self.floats, Floats::Opaque) => {
                let negated = self.negate(b);
                return self.normal(FAdd, precise, ty, &[a, negated]);
            }
            _ => return self.normal(op, if ty.is_float() { precise } else { 0 }, ty, args),
        };
        let result = self.normal(atom, 0, ty, &[a, b]);
        if is_negated { self.not(result) } else { result }
    }

    pub fn boolean(&mut self, op: Op, a: Term, b: Term) -> Term {
        if matches!(op, Op::LogicalNot) {
            return self.not(a);
        }
        // Two undefined conditions need not be equal, though they are one atom.
        let (is_vague, losses) = (self.has(a, VAGUE) && self.has(b, VAGUE), self.losses.len());
        if !is_vague {
            self.note_junction(a, b, matches!(op, Op::LogicalAnd | Op::LogicalOr));
        }
        match op {
            _ if is_vague || self.takes_back(losses) => {
                self.value(Kind::Op, op as u32, BOOL, &[a, b])
            }
            Op::LogicalAnd => self.and(a, b),
            Op::LogicalOr => self.or(a, b),
            Op::LogicalEqual => self.iff(a, b),
            Op::LogicalNotEqual => {
                let opposite = self.not(b);
                self.iff(a, opposite)
            }
            _ => self.give_up("malformed module"),
        }
    }

    /// The normal form of an instruction that is spelled the one way.
    pub(super) fn normal(&mut self, op: Op, precise: u32, ty: Term, args: &[Term]) -> Term {
        let (a, b, name) = (args[0], args[args.len() - 1], op as u32 | precise);
        let (left, right) = (self.node(a), self.node(b));
        if matches!((left.kind, right.kind), (Kind::Constant, Kind::Constant))
            && let Some(constant) = self.fold(Operator { op, name }, ty, args)
        {
            return constant;
        }
        let losses = self.losses.len();
        let found = match op {
            Op::Bitcast => return self.bitcast(ty, a),
            // Two undefined values need not be equal, though they are one term.
            _ if args.len() == 2 && left.flags & right.flags & UNDEFINED != 0 => None,
            _ if left.ty.is_integer() && args.len() <= 2 => self.integer_rules(op, ty, a, b),
            _ if left.ty.is_float() => self.float_rules(op, precise, ty, a, b),
            _ => None,
        };
        if let Some(term) = found {
            if self.is(term, Kind::Constant) {
                self.lose(a);
                self.lose(b);
            }
            if !self.takes_back(losses) {
                return term;
            }
        }
        self.value(Kind::Op, name, ty, args)
    }

    /// The bits of `value` as another type of the same size.
    pub fn bitcast(&mut self, ty: Term, value: Term) -> Term {
        let is_cast = self.is_op(value, Op::Bitcast as u32) && self.node(value).len == 1;
        let source = if is_cast { self.arg(value, 0) } else { value };
        if self.ty(source) == ty {
            source
        } else {
            self.value(Kind::Op, Op::Bitcast as u32, ty, &[source])
        }
    }

    /// An instruction of an extended set.
    fn extended(&mut self, name: u32, ty: Term, args: &[Term]) -> Term {
        use Glsl::*;
        let a = args[0];
        if matches!(self.kind(a), Kind::Constant)
            && let Some(constant) = self.fold(
                Operator {
                    op: Op::ExtInst,
                    name,
                },
                ty,
                args,
            )
        {
            return constant;
        }
        let is_known = ty.is_integer() || (ty.is_float() && !matches!(self.floats, Floats::Opaque));
        // Rounding keeps a sign, and keeps a whole number whole.
        let inner = if self.is(a, Kind::Relaxed) {
            self.arg(a, 0)
        } else {
            a
        };
        match tag::as_glsl(name) {
            _ if !is_known => {}
            Some(FAbs) if self.is_op(a, Op::FNegate as u32) => {
                return self.extended(name, ty, &[self.arg(a, 0)]);
            }
            Some(function @ (FAbs | Floor | Ceil | Trunc))
                if self.is_op(inner, tag::glsl(function)) && self.node(inner).len == 1 =>
            {
                return a;
            }
            Some(FMin | FMax | UMin | UMax | SMin | SMax) if args == [a, a] => return a,
            _ => {}
        }
        self.value(Kind::Op, name, ty, args)
    }

    /// A function of a choice between constants is a choice between its results.
    pub(super) fn through_gate(
        &mut self,
        op: Op,
        ty: Term,
        args: [Term; 2],
        at: usize,
    ) -> Option<Term> {
        let gate = args[at];
        let mut arm = |which: usize| {
            let mut args = args;
            args[at] = self.arg(gate, which);
            self.fold(Operator::core(op), ty, &args)
        };
        let (yes, no) = (arm(1)?, arm(2)?);
        Some(self.gate(self.arg(gate, 0), [TRUE, TRUE], yes, no))
    }
}
