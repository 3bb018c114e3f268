//! The instructions within a block, sorted by what their results depend on.

use spirv::{GlslStd450Op as Glsl, ImageOperands, Op};

use super::memory::{EPOCH, Home, WORLD};
use super::{Evaluator, Uniformity};
use crate::grammar::ExtSet;
use crate::module::{Id, Inst};
use crate::prove::compute::{Operation, is_lanewise, precision};
use crate::prove::declarations::{computed, held, mark};
use crate::prove::terms::{Kind, LOCAL, NONE, Operator, POINTER, Term, tag};
use crate::table::Span;

/// What an instruction's result depends on besides its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Pure,
    /// The contents of images.
    Reads,
    /// Which invocations are active.
    Convergent,
    ConvergentReads,
    /// Which invocations are active, and which of them have become helpers.
    Subgroup,
    /// Anything, and it may change anything.
    Effect,
}

#[rustfmt::skip]
fn classify(op: Op) -> Class {
    use Op::*;
    match op {
        CompositeConstruct | CompositeConstructReplicateEXT | VectorShuffle | Select | Any | All | Bitcast
        | VectorTimesScalar | MatrixTimesScalar | Dot | MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix
        | Transpose | OuterProduct | IAddCarry | ISubBorrow | UMulExtended | SMulExtended | SDot | UDot | SUDot
        | SDotAccSat | UDotAccSat | SUDotAccSat | ConvertPtrToU | ConvertUToPtr | PtrAccessChain
        | InBoundsPtrAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR | PtrEqual | PtrNotEqual | PtrDiff | ArrayLength | UntypedArrayLengthKHR
        | ImageTexelPointer | SampledImage | Image | ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels
        | ImageQuerySamples | ImageQueryFormat | ImageQueryOrder | ImageSparseTexelsResident
        | CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV | ConvertUToAccelerationStructureKHR
        | GroupNonUniformBallotBitExtract => Class::Pure,
        _ if is_lanewise(op) => Class::Pure,

        ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjExplicitLod
        | ImageSampleProjDrefExplicitLod | ImageSparseSampleExplicitLod | ImageSparseSampleDrefExplicitLod
        | ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead => Class::Reads,

        DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse
        | ImageQueryLod | CooperativeMatrixMulAddKHR | CooperativeMatrixMulAddNV => Class::Convergent,

        // With a bias, a gather takes derivatives too.
        ImageSampleImplicitLod | ImageSampleDrefImplicitLod | ImageSampleProjImplicitLod
        | ImageSampleProjDrefImplicitLod | ImageSparseSampleImplicitLod | ImageSparseSampleDrefImplicitLod
        | ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather => Class::ConvergentReads,

        IsHelperInvocationEXT | GroupNonUniformRotateKHR => Class::Subgroup,
        _ if (GroupNonUniformElect as u32..=GroupNonUniformQuadSwap as u32).contains(&(op as u32)) => Class::Subgroup,
        _ => Class::Effect,
    }
}

/// The class of an instruction of GLSL.std.450, or `None` if it works on each component apart.
#[rustfmt::skip]
fn classify_glsl(number: u32) -> Option<Class> {
    use Glsl::*;
    Some(match Glsl::from_u32(number) {
        Some(Modf | Frexp) | None => Class::Effect,
        Some(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) => Class::Convergent,
        Some(
            Determinant | MatrixInverse | ModfStruct | FrexpStruct | PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16
            | PackUnorm2x16 | PackHalf2x16 | PackDouble2x32 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16
            | UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackDouble2x32 | Length | Distance | Cross | Normalize
            | FaceForward | Reflect | Refract,
        ) => Class::Pure,
        Some(_) => return None,
    })
}

impl Evaluator<'_> {
    /// Whether `inst` may be an effect that orders accesses. It is a guess, made without evaluating.
    #[inline(always)]
    pub(super) fn may_order(inst: &Inst) -> bool {
        (inst.opcode >= Op::ControlBarrier as u16 && inst.opcode <= Op::AtomicXor as u16)
            || matches!(inst.op, Op::ImageWrite)
            || (inst.opcode >= 4096 && classify(inst.op) == Class::Effect)
    }

    #[inline(always)]
    pub(super) fn instruction(&mut self, inst: &Inst, label: Id) {
        let before = self.terms.count();
        let value = match inst.op {
            Op::Load => {
                let value = self.load(inst);
                self.decorated(inst, value)
            }
            Op::Store => {
                self.store(inst, label);
                return self.note_origin(label, before);
            }
            Op::AccessChain | Op::InBoundsAccessChain => {
                let pointer = self.access_chain(inst);
                self.decorated(inst, pointer)
            }
            Op::Phi | Op::Line | Op::NoLine | Op::SelectionMerge => return,
            Op::LoopMerge => return self.note_assertions(inst, label),
            Op::Variable => self.local_variable(inst),
            Op::FunctionCall => {
                let result = self.call(inst);
                let result = self.decorated(inst, result);
                return self.declared.set(inst.id, result);
            }
            Op::CompositeConstruct
            | Op::CompositeConstructReplicateEXT
            | Op::CompositeInsert
            | Op::CopyLogical
                if self.declared.all_marks & mark::RELAXED_MEMBER != 0 =>
            {
                let value = self.operation(inst, label);
                (self.declared).relax_members(self.terms, self.module, inst.ty, value)
            }
            _ => self.operation(inst, label),
        };
        if inst.id != 0 {
            self.define(inst.id, value, before);
        } else {
            self.note_origin(label, before);
        }
    }

    /// Applies the decorations of an instruction that only moves `value`.
    #[inline(always)]
    pub(super) fn decorated(&mut self, inst: &Inst, value: Term) -> Term {
        let marks = self.declared.entry(inst.id).marks;
        if marks & (mark::RELAXED | mark::OTHER) == 0 {
            value
        } else if marks & mark::OTHER == 0 {
            self.terms.relax(value, held(marks))
        } else if self.terms.ty(value) == POINTER {
            self.terms.give_up("unsupported decoration")
        } else {
            let decorations = (self.declared).decoration_term(self.terms, self.module, inst.id);
            let ty = self.terms.ty(value);
            let value = (self.terms).value(Kind::Op, tag::DECORATED, ty, &[value, decorations]);
            if marks & mark::PROMISE != 0 {
                self.note_hazard(value, NONE, Uniformity::Free, inst.id);
            }
            value
        }
    }

    fn operation(&mut self, inst: &Inst, label: Id) -> Term {
        use Op::*;
        let it = &Operation {
            op: inst.op,
            ty: self.declared.term(inst.ty),
            operands: self.operands(inst),
            marks: self.declared.entry(inst.id).marks,
            guard: self.guard,
        };
        let Operation {
            ty,
            operands,
            marks,
            ..
        } = *it;
        match inst.op {
            UDiv | SDiv | UMod | SRem | SMod => self.note_divisor(inst),
            VectorExtractDynamic | VectorInsertDynamic => {
                let (vector, index) = (self.value(operands[0]), operands[operands.len() - 1]);
                let (ty, index) = (self.terms.ty(vector), self.value(index));
                let index = self.terms.as_index(index);
                if !self.terms.is_in_bounds(ty, index) {
                    self.note_hazard(index, self.terms.length(ty), Uniformity::Free, inst.id);
                }
            }
            Undef => {
                self.declared.mark(inst.id, mark::UNDEFINED);
                return self.terms.undef(ty);
            }
            Nop if inst.opcode == 0 => return NONE,
            IgnoreIntersectionNV | TerminateRayNV | ReportIntersectionKHR => {
                return self.ending_effect(inst);
            }
            CopyMemory => {
                self.copy_memory(inst, label);
                return NONE;
            }
            ExtInst | ExtInstWithForwardRefsKHR => return self.extended(inst, it),
            Image => {
                let sampled = self.value(operands[0]);
                if self.terms.is_op(sampled, SampledImage as u32) {
                    return self.decorated(inst, self.terms.arg(sampled, 0));
                }
            }
            _ => {}
        }
        // A decoration that we do not know may change what is computed, so then no identity applies.
        if (marks & mark::OTHER == 0 || classify(inst.op) == Class::Effect)
            && let Some(value) = self.compute(inst, it)
        {
            return if marks & mark::OTHER == 0 {
                value
            } else {
                self.decorated(inst, value)
            };
        }
        self.opaque(inst, classify(inst.op))
    }

    #[inline(always)]
    fn compute(&mut self, inst: &Inst, it: &Operation) -> Option<Term> {
        let first = self.begin_losses(inst);
        let value = self.declared.compute(self.terms, it);
        self.end_losses(inst, first);
        value
    }

    fn extended(&mut self, inst: &Inst, it: &Operation) -> Term {
        let &[set, number, ref operands @ ..] = it.operands else {
            return self.terms.give_up("malformed module");
        };
        let (name, class) = match self.module.ext_set(set) {
            Some(ExtSet::Glsl) => (tag::GLSL, classify_glsl(number)),
            Some(ExtSet::AmdTrinaryMinMax) => (tag::TRINARY, None),
            Some(ExtSet::AmdExplicitVertex) => (0, Some(Class::Convergent)),
            Some(ExtSet::DebugPrintf) => return self.print(inst),
            // Removing these changes nothing, by their definition.
            Some(set) if set.is_debug_info() || set.is_non_semantic() => return NONE,
            _ => (0, Some(Class::Effect)),
        };
        if class.is_none() && it.marks & mark::OTHER == 0 && number < 1 << 16 {
            let function = Operator {
                op: Op::ExtInst,
                name: name + number,
            };
            let first = self.begin_losses(inst);
            let value =
                (self.declared).lanewise(self.terms, &Operation { operands, ..*it }, function);
            self.end_losses(inst, first);
            if let Some(value) = value {
                return value;
            }
        }
        self.opaque(inst, class.unwrap_or(Class::Pure))
    }

    /// Notes the second operand of a division, unless it is a constant that is safe.
    fn note_divisor(&mut self, inst: &Inst) {
        let divisor = self.value(self.word(inst, 1));
        match self.terms.part_count(self.terms.ty(divisor)) {
            0 => self.note_divisor_lane(inst, divisor, None),
            count => {
                for at in Span::new(0, count) {
                    let lane = self.terms.part(divisor, at);
                    self.note_divisor_lane(inst, lane, Some(at));
                }
            }
        }
    }

    fn note_divisor_lane(&mut self, inst: &Inst, divisor: Term, lane: Option<u32>) {
        if let Some(bits) = self.terms.bits(divisor)
            && bits != 0
            && bits != self.terms.ty(divisor).ones()
        {
            return;
        }
        let mut limit = self.terms.literal(inst.opcode as u32);
        // The least number has no quotient by -1.
        if matches!(inst.op, Op::SDiv | Op::SRem | Op::SMod) {
            let dividend = self.value(self.word(inst, 0));
            let dividend = lane.map_or(dividend, |at| self.terms.part(dividend, at));
            limit = self
                .terms
                .pair(Kind::Op, tag::PROMISE, NONE, limit, dividend);
        }
        self.note_hazard(divisor, limit, Uniformity::Free, inst.id);
    }

    /// Whether reading through the handle `image` may see what others write.
    fn is_ordered(&self, mut image: Term) -> bool {
        while matches!(self.terms.kind(image), Kind::Index | Kind::Op) {
            let Some(&source) = self.terms.args(image).first() else {
                break;
            };
            image = source;
        }
        let node = self.terms.node(image);
        let marks = match node.kind {
            Kind::Variable => self.globals[node.tag as usize].marks,
            _ => self.declared.all_marks,
        };
        marks & mark::ORDERED != 0
    }

    /// An instruction that is equal only to itself, on equal operands and whatever else its class depends on.
    fn opaque(&mut self, inst: &Inst, class: Class) -> Term {
        use Op::*;
        const ORDERING: u32 =
            ImageOperands::MAKE_TEXEL_VISIBLE.bits() | ImageOperands::VOLATILE_TEXEL.bits();
        let operands = self.operands(inst);
        let is_read = matches!(
            inst.op,
            ImageRead | ImageSparseRead | ImageFetch | ImageSparseFetch
        );
        let has_ordering_operands = matches!(class, Class::Reads | Class::ConvergentReads)
            && (0..operands.len())
                .find(|&at| !inst.ids.has(at))
                .is_some_and(|mask| operands[mask] & ORDERING != 0);
        if matches!(class, Class::Effect)
            || has_ordering_operands
            || is_read && self.is_ordered(self.declared.term(operands[0]))
        {
            return self.effect(inst);
        }
        let mark = self.terms.mark();
        let is_placed = !matches!(class, Class::Pure | Class::Reads);
        if is_placed {
            self.push_place(inst.op);
        }
        for at in Span::new(0, inst.len as u32) {
            let (operand, word) = (self.operand(inst, at), self.word(inst, at));
            if self.terms.ty(operand) == POINTER || self.terms.has(operand, LOCAL) {
                self.check_pointer(operand);
            }
            if inst.ids.has(at as usize) && !matches!(inst.op, SampledImage | Image) {
                self.note_resource(operand, word, inst.id);
            }
            self.terms.push(operand);
        }
        self.push_signature(inst);
        let history: &[u32] = match class {
            Class::Reads | Class::ConvergentReads => &[WORLD, EPOCH],
            Class::Subgroup => &[EPOCH],
            _ => &[],
        };
        for &slot in history {
            let history = self.terms.peel(self.state[slot], self.guard);
            self.terms.push(history);
        }
        let (ty, marks) = (
            self.declared.term(inst.ty),
            self.declared.entry(inst.id).marks,
        );
        let kind = if is_placed { Kind::Placed } else { Kind::Op };
        let name = inst.opcode as u32 | precision(marks);
        let value = self.terms.finish(kind, name, ty, mark);
        let mut value = self.terms.as_value(value);
        if is_read {
            self.note_hazard(value, NONE, Uniformity::Free, inst.id);
        }
        if marks & mark::OTHER != 0 {
            value = self.decorated(inst, value);
        }
        if marks & mark::RELAXED != 0 {
            value = self.terms.relax(value, computed(marks));
        }
        value
    }

    /// Gives up if an instruction that cannot follow it takes a pointer to a slot.
    fn check_pointer(&mut self, mut pointer: Term) {
        self.check_escape(pointer);
        while self.terms.kind(pointer) == Kind::At {
            pointer = self.terms.arg(pointer, 0);
        }
        if matches!(self.home(pointer), Home::Own(_)) {
            self.terms.give_up("variable pointer");
        }
    }
}
