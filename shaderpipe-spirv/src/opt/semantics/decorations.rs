//! The rewrites that each decoration rules out.

use spirv::{Decoration, FunctionParameterAttribute};

use super::Rewrites as R;
use crate::grammar::{OperandKind as Kind, newer_enumerant};

/// The least that a decoration asks: no rule touches the instruction that has it.
const KEPT: R = R::FOLDING;

/// Those that the `spirv` crate has no name for.
#[rustfmt::skip]
const NEWER: &[(u32, R)] = &[
    (newer_enumerant(Kind::Decoration, "UTFEncodedKHR"), KEPT),
    (newer_enumerant(Kind::Decoration, "CooperativeMatrixTransposeEXT"), KEPT),
    (newer_enumerant(Kind::Decoration, "IntrinsicSAMSUNG"), R::CODE),
];

/// What a decoration rules out, given its first parameter, or `None` if nobody has said.
#[rustfmt::skip]
pub(in crate::opt) fn of_decoration(value: u32, parameter: u32) -> Option<R> {
    use Decoration::*;
    let Some(decoration) = Decoration::from_u32(value) else {
        return NEWER.iter().find(|row| row.0 == value).map(|row| row.1);
    };
    Some(match decoration {
        // The callee works on a copy, which inlining would not make.
        FuncParamAttr if parameter == FunctionParameterAttribute::ByVal as u32 => KEPT.and(R::INLINING),
        // Flags on the node. Values that differ in them are never merged, and each rule says what
        // becomes of them.
        RelaxedPrecision | NoContraction | NonUniform => R::NONE,
        // The layout of a type, or the place and interpolation of a variable in the interface.
        // They stay with their targets.
        SpecId | Block | BufferBlock | RowMajor | ColMajor | ArrayStride | MatrixStride
        | GLSLShared | GLSLPacked | CPacked | BuiltIn | NoPerspective | Flat | Patch | Centroid
        | Sample | Stream | Location | Component | Index | Binding | DescriptorSet | Offset
        | XfbBuffer | XfbStride | InputAttachmentIndex | ExplicitInterpAMD
        | NodeSharesPayloadLimitsWithAMDX | NodeMaxPayloadsAMDX | TrackFinishWritingAMDX
        | PayloadNodeNameAMDX | PayloadNodeBaseIndexAMDX | PayloadNodeSparseArrayAMDX
        | PayloadNodeArraySizeAMDX | PayloadDispatchIndirectAMDX | ArrayStrideIdEXT
        | OffsetIdEXT | OverrideCoverageNV | PassthroughNV | ViewportRelativeNV
        | SecondaryViewportRelativeNV | PerPrimitiveEXT | PerViewNV | PerTaskNV | PerVertexKHR
        | MemberOffsetNV | HitObjectShaderRecordBufferNV | HitObjectShaderRecordBufferEXT
        | BankNV | BindlessSamplerNV | BindlessImageNV | BoundSamplerNV | BoundImageNV => KEPT,
        // What a texture is used for, and what reflection is told.
        WeightTextureQCOM | BlockMatchTextureQCOM | BlockMatchSamplerQCOM | CounterBuffer
        | UserSemantic | UserTypeGOOGLE => KEPT,
        // Promises to the driver. One may be lost with its target, but never spreads to another.
        Restrict | Constant | NonWritable | NonReadable | Uniform | UniformId | Alignment
        | MaxByteOffset | AlignmentId | MaxByteOffsetId | NoSignedWrap | NoUnsignedWrap
        | RestrictPointer | AliasedPointer => KEPT,
        // They change what the instruction computes.
        SaturatedConversion | FPFastMathMode | SaturatedToLargestFloat8NormalConversionEXT
        | FPMaxErrorDecorationINTEL => KEPT,
        // A shader may only store a conversion that has this.
        FPRoundingMode => KEPT.and(R::FORWARDING),
        // Others may see or change the memory at any time.
        Volatile | Coherent => KEPT.and(R::ACCESSES),
        // Even a uniform buffer then changes with a store to another.
        Aliased => KEPT.and(R::READ_ONLY),
        // Another shader must get the same bits from the same expression, whatever else either
        // holds.
        Invariant => KEPT.and(R::FLOATS).and(R::INEXACT).and(R::CONTEXT),
        // Another module may use it.
        LinkageAttributes => KEPT.and(R::REMOVAL),
        // The other attributes are promises, or concern how a real call passes its bits.
        FuncParamAttr => KEPT,
        // Calling conventions, float modes of single functions, alias scopes, cache controls and
        // hardware synthesis, none of which the passes keep up.
        SIMTCallINTEL | ReferencedIndirectlyINTEL | ClobberINTEL | SideEffectsINTEL
        | VectorComputeVariableINTEL | FuncParamIOKindINTEL | VectorComputeFunctionINTEL
        | StackCallINTEL | GlobalVariableOffsetINTEL | FunctionRoundingModeINTEL
        | FunctionDenormModeINTEL | RegisterALTERA | MemoryALTERA | NumbanksALTERA
        | BankwidthALTERA | MaxPrivateCopiesALTERA | SinglepumpALTERA | DoublepumpALTERA
        | MaxReplicatesALTERA | SimpleDualPortALTERA | MergeALTERA | BankBitsALTERA
        | ForcePow2DepthALTERA | StridesizeALTERA | WordsizeALTERA | TrueDualPortALTERA
        | BurstCoalesceALTERA | CacheSizeALTERA | DontStaticallyCoalesceALTERA | PrefetchALTERA
        | StallEnableALTERA | FuseLoopsInFunctionALTERA | MathOpDSPModeALTERA | AliasScopeINTEL
        | NoAliasINTEL | InitiationIntervalALTERA | MaxConcurrencyALTERA | PipelineEnableALTERA
        | BufferLocationALTERA | IOPipeStorageALTERA | FunctionFloatingPointModeINTEL
        | SingleElementVectorINTEL | VectorComputeCallableFunctionINTEL | MediaBlockIOINTEL
        | StallFreeALTERA | LatencyControlLabelALTERA | LatencyControlConstraintALTERA
        | ConduitKernelArgumentALTERA | RegisterMapKernelArgumentALTERA
        | MMHostInterfaceAddressWidthALTERA | MMHostInterfaceDataWidthALTERA
        | MMHostInterfaceLatencyALTERA | MMHostInterfaceReadWriteModeALTERA
        | MMHostInterfaceMaxBurstALTERA | MMHostInterfaceWaitRequestALTERA
        | StableKernelArgumentALTERA | HostAccessINTEL | InitModeALTERA
        | ImplementInRegisterMapALTERA | ConditionalINTEL | CacheControlLoadINTEL
        | CacheControlStoreINTEL => R::CODE,
    })
}
