//! Which terms are sure to have a defined value.

use std::ops::RangeInclusive;

use spirv::{GlslStd450Op as Glsl, Op, StorageClass};

use super::Matcher;
use crate::prove::terms::{Kind, Node, STATE, Term, tag};
use crate::table::Span;

/// What a search takes to be undefined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    /// Only a node that says so. One such node of the old module stands for many values.
    Undef,
    /// Also what an instruction or a read of memory may leave undefined.
    Any,
}

/// Whether the function `name` has a result for all operands that are defined.
#[rustfmt::skip]
fn is_total(name: u32) -> bool {
    use Glsl::*;
    use Op::*;
    let Some(op) = Op::from_u32(name) else {
        return matches!(
            tag::as_glsl(name),
            Some(
                Round | RoundEven | Trunc | FAbs | SAbs | FSign | SSign | Floor | Ceil | Fract | Radians | Degrees
                | Sin | Cos | Exp | Exp2 | UMin | SMin | NMin | UMax | SMax | NMax | FMix | Step | Fma | Length
                | Distance | Cross | Reflect | FindILsb | FindSMsb | FindUMsb | UnpackSnorm2x16 | UnpackUnorm2x16
                | UnpackHalf2x16 | UnpackSnorm4x8 | UnpackUnorm4x8
            )
        );
    };
    (IsNan as u32..=FUnordGreaterThanEqual as u32).contains(&name)
        || matches!(
            op,
            IAdd | ISub | IMul | IAddCarry | ISubBorrow | UMulExtended | SMulExtended | BitwiseOr | BitwiseXor
            | BitwiseAnd | BitReverse | BitCount | FNegate | FAdd | FSub | FMul | Dot | MatrixTimesVector
            | VectorTimesMatrix | MatrixTimesMatrix | OuterProduct | ConvertSToF | ConvertUToF | UConvert | SConvert
            | FConvert | Bitcast | ArrayLength | ConvertPtrToU | ConvertUToPtr
        )
}

impl Matcher<'_> {
    /// Whether `term` has a defined value, given that the inputs do.
    pub(super) fn is_defined(&mut self, term: Term) -> bool {
        self.is_beyond(Doubt::Any, term)
    }

    /// Whether an `OpUndef` or an unwritten variable goes into `term`.
    pub(super) fn has_undef(&mut self, term: Term) -> bool {
        !self.is_beyond(Doubt::Undef, term)
    }

    fn is_beyond(&mut self, doubt: Doubt, term: Term) -> bool {
        // What has been met stays listed, since it is defined only if all the rest is.
        let mut at = 0;
        self.scratch.pending.clear();
        self.meet(doubt, term);
        while at < self.scratch.pending.len() && !self.terms.has_failed() {
            let term = self.scratch.pending[at];
            let node = self.terms.node(term);
            self.terms.spend(1);
            match node.kind {
                Kind::Words | Kind::Type => {}
                _ if self.is_source(doubt, &node) => {
                    for met in self.scratch.pending.iter() {
                        self.scratch.defined[doubt as usize].set(met, 0);
                    }
                    return false;
                }
                _ if let Some([first, next]) = self.course_if_any(term) => {
                    self.meet(doubt, first);
                    self.meet(doubt, next);
                }
                _ => {
                    for at in Span::new(0, node.len as u32) {
                        self.meet(doubt, self.terms.operand(&node, at as usize));
                    }
                }
            }
            at += 1;
        }
        true
    }

    #[inline(always)]
    fn meet(&mut self, doubt: Doubt, term: Term) {
        let defined = &mut self.scratch.defined[doubt as usize];
        if defined.get_or(term, 0) == 0
            && (matches!(doubt, Doubt::Any) || self.terms.ty(term) != STATE)
        {
            defined.set(term, 1);
            self.scratch.pending.push(term);
        }
    }

    /// Whether `node` may be undefined although its operands are not.
    pub(super) fn may_be_undefined(&self, node: &Node) -> bool {
        self.is_source(Doubt::Any, node)
    }

    #[inline(always)]
    fn is_source(&self, doubt: Doubt, node: &Node) -> bool {
        match node.kind {
            Kind::Undef => true,
            _ if matches!(doubt, Doubt::Undef) => false,
            // These take values from other invocations, as does any read of memory after an effect.
            Kind::Placed => true,
            Kind::Op => !self.has_result(node),
            _ => false,
        }
    }

    fn has_result(&self, node: &Node) -> bool {
        use StorageClass::*;
        const DIVISIONS: [u32; 3] = [Op::UDiv as u32, Op::SDiv as u32, Op::UMod as u32];
        const SHIFTS: RangeInclusive<u32> =
            Op::ShiftRightLogical as u32..=Op::ShiftLeftLogical as u32;
        match node.tag & !tag::PRECISE {
            tag::CONTENTS => {
                let root = self.terms.node(self.terms.operand(node, 0));
                !matches!(root.kind, Kind::Variable)
                    || matches!(
                        self.globals[root.tag as usize].class,
                        Some(Input | PushConstant | ShaderRecordBufferKHR)
                            | Some(Uniform | UniformConstant | StorageBuffer)
                    )
            }
            name if node.ty.is_integer() && SHIFTS.contains(&name) => {
                self.terms.possible_bits(self.terms.operand(node, 1)) < node.ty.width() as u64
            }
            name if node.ty.is_integer() && DIVISIONS.contains(&name) => {
                let divisor = self.terms.bits(self.terms.operand(node, 1));
                divisor.is_some_and(|bits| bits != 0 && bits != node.ty.ones())
            }
            // Those of GLSL.std.450 that work across components. No other pure set has numbers as high.
            name if name == Op::ExtInst as u32 => {
                let number = self.terms.tag(self.terms.operand(node, 1));
                (Glsl::UnpackSnorm2x16 as u32..1 << 16).contains(&number)
                    && is_total(tag::GLSL + number)
            }
            name => is_total(name),
        }
    }
}
