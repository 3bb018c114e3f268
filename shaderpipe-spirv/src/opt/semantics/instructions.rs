//! What an optimizer may assume of each instruction. Whatever is not listed may do anything.

use std::sync::LazyLock;

use spirv::{GlslStd450Op as Glsl, Op};

use crate::grammar::{self, ExtSet, NEWER_OP, newer_opcode};

/// What running an instruction does, from the most freedom to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opt) enum Effect {
    /// A function of its operands that is cheap and safe to run when it is not needed.
    Cheap,
    /// A function of its operands.
    Pure,
    /// A function of its operands and of image memory.
    Samples,
    /// Like `Samples`, but it stays in its block: it depends on neighbouring lanes, or the rules pin it.
    Pinned,
    /// Changes nothing, but may give another result each time.
    Observes,
    Phi,
    Variable,
    Load,
    Store,
    /// Tells a debugger about a variable or function, and keeps nothing alive.
    Debug,
    /// Must run, but touches no memory that the shader can see.
    Reports,
    /// May read and write anything.
    Opaque,
}

/// What `effect` gives for each core opcode. A look-up is quicker than its jump.
pub(in crate::opt) static CORE_EFFECTS: LazyLock<[Effect; 512]> = LazyLock::new(|| {
    let of = |opcode: u16| {
        grammar::ops()
            .get(opcode)
            .map_or(Effect::Opaque, |info| effect(info.op, opcode))
    };
    std::array::from_fn(|opcode| of(opcode as u16))
});

/// Whether validators refuse some constants where `op` takes any value that is computed. See `finish::operands`.
#[inline(always)]
#[rustfmt::skip]
pub(in crate::opt) fn has_limited_operands(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        SetMeshOutputsEXT | TraceRayKHR | RayQueryInitializeKHR | CopyMemorySized | PtrAccessChain
        | InBoundsPtrAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR
    )
}

/// The effect of any instruction but `OpExtInst`.
#[rustfmt::skip]
pub(in crate::opt) fn effect(op: Op, opcode: u16) -> Effect {
    use Op::*;
    match op {
        Load => Effect::Load,
        Store => Effect::Store,
        Phi => Effect::Phi,
        Variable => Effect::Variable,

        VectorShuffle | CompositeConstruct | CompositeExtract | CompositeInsert | CopyObject | ConvertSToF
        | ConvertUToF | UConvert | SConvert | FConvert | Bitcast | SNegate | FNegate | IAdd | FAdd | ISub | FSub
        | IMul | FMul | FDiv | VectorTimesScalar | Dot | Any | All | IsNan | IsInf | LogicalEqual | LogicalNotEqual
        | LogicalOr | LogicalAnd | LogicalNot | Select | IEqual | INotEqual | UGreaterThan | SGreaterThan
        | UGreaterThanEqual | SGreaterThanEqual | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual
        | FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan | FUnordLessThan | FOrdGreaterThan
        | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual | ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical | BitwiseOr
        | BitwiseXor | BitwiseAnd | Not | BitReverse | BitCount => Effect::Cheap,

        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR | ArrayLength
        | UntypedArrayLengthKHR | ImageTexelPointer | VectorExtractDynamic | VectorInsertDynamic | CopyLogical
        | Transpose | ConvertFToU | ConvertFToS | QuantizeToF16 | ConvertPtrToU | ConvertUToPtr | SatConvertSToU
        | SatConvertUToS | UDiv | SDiv | UMod | SRem | SMod | FRem | FMod | MatrixTimesScalar | VectorTimesMatrix
        | MatrixTimesVector | MatrixTimesMatrix | OuterProduct | IAddCarry | ISubBorrow | UMulExtended
        | SMulExtended | IsFinite | IsNormal | SignBitSet | LessOrGreater | Ordered | Unordered | BitFieldInsert
        | BitFieldSExtract | BitFieldUExtract | SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat
        | PtrEqual | PtrNotEqual | PtrDiff | Image | ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels
        | ImageQuerySamples | ImageQueryFormat | ImageQueryOrder | ImageSparseTexelsResident
        | CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV | CompositeConstructReplicateEXT | FmaKHR
        | ConvertUToAccelerationStructureKHR | GroupNonUniformBallotBitExtract => Effect::Pure,

        ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjExplicitLod
        | ImageSampleProjDrefExplicitLod | ImageFetch | ImageSparseSampleExplicitLod
        | ImageSparseSampleDrefExplicitLod | ImageSparseFetch => Effect::Samples,

        // A gather can take a bias, and with it derivatives.
        SampledImage | ImageSampleImplicitLod | ImageSampleDrefImplicitLod | ImageSampleProjImplicitLod
        | ImageSampleProjDrefImplicitLod | ImageSparseSampleImplicitLod | ImageSparseSampleDrefImplicitLod
        | ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather | ImageQueryLod | DPdx | DPdy
        | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse => Effect::Pinned,

        ImageRead | ImageSparseRead | IsHelperInvocationEXT | GroupNonUniformElect | GroupNonUniformAll
        | GroupNonUniformAny | GroupNonUniformAllEqual | GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst
        | GroupNonUniformBallot | GroupNonUniformInverseBallot | GroupNonUniformBallotBitCount
        | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown | GroupNonUniformIAdd
        | GroupNonUniformFAdd | GroupNonUniformIMul | GroupNonUniformFMul | GroupNonUniformSMin
        | GroupNonUniformUMin | GroupNonUniformFMin | GroupNonUniformSMax | GroupNonUniformUMax
        | GroupNonUniformFMax | GroupNonUniformBitwiseAnd | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor
        | GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor
        | GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap | GroupNonUniformRotateKHR
        | CooperativeMatrixMulAddKHR | CooperativeMatrixMulAddNV => Effect::Observes,

        NEWER_OP => match opcode {
            newer_opcode::F_DOT2_MIX_ACC32..=newer_opcode::F_DOT4_MIX_ACC32 => Effect::Pure,
            _ => Effect::Opaque,
        },
        _ => Effect::Opaque,
    }
}

/// The effect of instruction `number` of `set`.
#[rustfmt::skip]
pub(in crate::opt) fn ext_effect(set: ExtSet, number: u32) -> Effect {
    use Glsl::*;
    match set {
        ExtSet::Glsl => match Glsl::from_u32(number) {
            Some(Modf | Frexp) | None => Effect::Opaque,
            Some(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) => Effect::Pinned,
            Some(
                FAbs | SAbs | FSign | SSign | Floor | Ceil | Fract | Trunc | Round | RoundEven | FMin | UMin | SMin
                | FMax | UMax | SMax | FClamp | UClamp | SClamp | NMin | NMax | NClamp | FMix | Step | Fma,
            ) => Effect::Cheap,
            Some(_) => Effect::Pure,
        },
        ExtSet::AmdTrinaryMinMax => Effect::Cheap,
        ExtSet::AmdExplicitVertex => Effect::Pinned,
        ExtSet::ShaderDebugInfo | ExtSet::PlainDebugInfo | ExtSet::OpenClDebugInfo => Effect::Debug,
        ExtSet::DebugPrintf | ExtSet::NonSemantic => Effect::Reports,
        _ => Effect::Opaque,
    }
}
