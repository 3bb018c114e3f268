//! Values at relaxed precision.

use spirv::Op;

use super::constants::{encode_exactly, signed};
use super::{BOOL, F16, Floats, Kind, Lost, NONE, TRUE, Term, Terms};

/// The bits of the tag of a value at relaxed precision.
pub mod relaxed {
    /// It is computed at that precision, and not only held.
    pub const COMPUTED: u32 = 1;
    /// It is an integer that is widened again by its sign.
    pub const SIGNED: u32 = 2;
}

/// Through how many nested gates `RelaxedPrecision` is moved.
const MAX_HELD_DEPTH: u32 = 64;

impl Terms {
    /// Whether `value` is a constant that 16 bits cannot hold.
    pub fn is_wide_constant(&self, value: Term, how: u32) -> bool {
        let ty = self.ty(value);
        match self.bits(value) {
            Some(_) if ty.is_float() => (self.number(value))
                .and_then(|it| encode_exactly(F16, it))
                .is_none(),
            Some(bits) if how & relaxed::SIGNED != 0 => i16::try_from(signed(ty, bits)).is_err(),
            Some(bits) => u16::try_from(bits).is_err(),
            None => false,
        }
    }

    /// `value` as `RelaxedPrecision` lets it be. `how` has the bits of `relaxed`.
    pub fn relax(&mut self, value: Term, how: u32) -> Term {
        let node = self.node(value);
        match node.kind {
            Kind::Undef | Kind::Null => value,
            Kind::Constant if !self.is_wide_constant(value, how) => value,
            Kind::Relaxed if node.tag == how | relaxed::COMPUTED => value,
            Kind::Relaxed if node.tag == how & !relaxed::COMPUTED => {
                self.make(Kind::Relaxed, how, node.ty, &[self.operand(&node, 0)])
            }
            // Rounding treats both signs alike.
            Kind::Op if self.is_negation(value) && !matches!(self.floats, Floats::Opaque) => {
                let magnitude = self.relax(self.operand(&node, 0), how);
                self.negate(magnitude)
            }
            Kind::Gate if how & relaxed::COMPUTED == 0 && node.ty.is_number() => {
                self.hold_arms(value, how, MAX_HELD_DEPTH)
            }
            _ if self.is_small(node.ty) => self.tabulate(node.ty, |terms, at| {
                let part = terms.part(value, at);
                terms.relax(part, how)
            }),
            _ if node.ty.is_number() || self.is_large(node.ty) => {
                self.make(Kind::Relaxed, how, node.ty, &[value])
            }
            _ => value,
        }
    }

    /// Relaxes each value that nested gates choose from, so that it does not matter after which choice that happens.
    fn hold_arms(&mut self, value: Term, how: u32, depth: u32) -> Term {
        if !self.is(value, Kind::Gate) {
            return self.relax(value, how);
        } else if depth == 0 || self.has_failed() {
            return self.make(Kind::Relaxed, how, self.ty(value), &[value]);
        }
        // The last word is too large for a term, which other keys have there.
        let key = &[value.0, how, Op::Select as u32 | 1 << 30];
        let (known, slot) = self.recall(key);
        if known != NONE {
            return known;
        }
        let [condition, yes, no] = self.first_args(value);
        let [yes, no] = [yes, no].map(|arm| self.hold_arms(arm, how, depth - 1));
        let held = self.gate(condition, [TRUE, TRUE], yes, no);
        self.remember(slot, key, held);
        held
    }

    /// The constant that `value` stands for at relaxed precision, or else `value`.
    #[inline(always)]
    pub fn unrounded(&self, value: Term) -> Term {
        if self.is(value, Kind::Relaxed) && self.is(self.arg(value, 0), Kind::Constant) {
            self.arg(value, 0)
        } else {
            value
        }
    }

    /// Takes the relaxed constants among the operands of an instruction at full precision, so that identities apply.
    /// That is one of the ways in which the old module may run, but a loss in the new one, unless the instruction
    /// itself holds its operands so, as `how` then says.
    pub fn unround(&mut self, ty: Term, args: &mut [Term], how: Option<u32>) {
        let is_constant = |&arg: &Term| self.is(self.unrounded(arg), Kind::Constant);
        if (ty == BOOL || args.len() > 2) && !args.iter().all(is_constant) {
            return;
        }
        for arg in args {
            let constant = self.unrounded(*arg);
            if constant != *arg && !self.keeps_operands {
                // The old module's is noted in any case, since a choice between constants keeps them relaxed.
                if !self.is_new || how != Some(self.tag(*arg)) {
                    self.note_loss(*arg, Lost::Rounding);
                }
                *arg = constant;
            }
        }
    }

    /// An integer without the truncation that `how` describes, if it has that and was computed exactly.
    #[inline(always)]
    pub fn unheld(&self, value: Term, how: u32) -> Term {
        let node = self.node(value);
        if matches!(node.kind, Kind::Relaxed) && node.tag == how {
            self.operand(&node, 0)
        } else {
            value
        }
    }
}
