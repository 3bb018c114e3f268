//! The names that rspirv does not have as assembly spells them: those of mask bits and of debug information.

use rspirv::grammar::{
    debuginfo::ExtOperandKind as Plain, opencl_debuginfo_100::ExtOperandKind as OpenCl,
};

use crate::grammar::OperandKind as Kind;

/// Whether several of this kind's names can be joined with `|`.
pub(super) fn is_mask(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Debuginfo(Plain::DebugInfoFlags) | Kind::OpenclDebuginfo100(OpenCl::DebugInfoFlags)
    ) || crate::grammar::enumerants(kind).is_some_and(|table| table.is_mask)
}

/// The values of `kind` with their names. A value's first name is its usual one.
#[rustfmt::skip]
pub(super) fn names(kind: Kind) -> &'static [(u32, &'static str)] {
    match kind {
        Kind::ImageOperands => &[
            (0, "None"), (1, "Bias"), (2, "Lod"), (4, "Grad"), (8, "ConstOffset"), (0x10, "Offset"),
            (0x20, "ConstOffsets"), (0x40, "Sample"), (0x80, "MinLod"), (0x100, "MakeTexelAvailable"),
            (0x100, "MakeTexelAvailableKHR"), (0x200, "MakeTexelVisible"), (0x200, "MakeTexelVisibleKHR"),
            (0x400, "NonPrivateTexel"), (0x400, "NonPrivateTexelKHR"), (0x800, "VolatileTexel"),
            (0x800, "VolatileTexelKHR"), (0x1000, "SignExtend"), (0x2000, "ZeroExtend"), (0x4000, "Nontemporal"),
            (0x10000, "Offsets"),
        ],
        Kind::FPFastMathMode => &[
            (0, "None"), (1, "NotNaN"), (2, "NotInf"), (4, "NSZ"), (8, "AllowRecip"), (0x10, "Fast"),
            (0x10000, "AllowContract"), (0x10000, "AllowContractFastINTEL"), (0x20000, "AllowReassoc"),
            (0x20000, "AllowReassocINTEL"), (0x40000, "AllowTransform"),
        ],
        Kind::SelectionControl => &[
            (0, "None"), (1, "Flatten"), (2, "DontFlatten"),
        ],
        Kind::LoopControl => &[
            (0, "None"), (1, "Unroll"), (2, "DontUnroll"), (4, "DependencyInfinite"), (8, "DependencyLength"),
            (0x10, "MinIterations"), (0x20, "MaxIterations"), (0x40, "IterationMultiple"), (0x80, "PeelCount"),
            (0x100, "PartialCount"), (0x10000, "InitiationIntervalALTERA"), (0x20000, "MaxConcurrencyALTERA"),
            (0x40000, "DependencyArrayALTERA"), (0x80000, "PipelineEnableALTERA"), (0x100000, "LoopCoalesceALTERA"),
            (0x200000, "MaxInterleavingALTERA"), (0x400000, "SpeculatedIterationsALTERA"), (0x800000, "NoFusionALTERA"),
            (0x1000000, "LoopCountALTERA"), (0x2000000, "MaxReinvocationDelayALTERA"),
        ],
        Kind::FunctionControl => &[
            (0, "None"), (1, "Inline"), (2, "DontInline"), (4, "Pure"), (8, "Const"), (0x10000, "OptNoneEXT"),
            (0x10000, "OptNoneINTEL"),
        ],
        Kind::MemoryAccess => &[
            (0, "None"), (1, "Volatile"), (2, "Aligned"), (4, "Nontemporal"), (8, "MakePointerAvailable"),
            (8, "MakePointerAvailableKHR"), (0x10, "MakePointerVisible"), (0x10, "MakePointerVisibleKHR"),
            (0x20, "NonPrivatePointer"), (0x20, "NonPrivatePointerKHR"), (0x10000, "AliasScopeINTELMask"),
            (0x20000, "NoAliasINTELMask"),
        ],
        Kind::RawAccessChainOperands => &[
            (0, "None"), (1, "RobustnessPerComponentNV"), (2, "RobustnessPerElementNV"),
        ],
        Kind::CooperativeMatrixOperands => &[
            (0, "NoneKHR"), (1, "MatrixASignedComponentsKHR"), (2, "MatrixBSignedComponentsKHR"),
            (4, "MatrixCSignedComponentsKHR"), (8, "MatrixResultSignedComponentsKHR"),
            (0x10, "SaturatingAccumulationKHR"),
        ],
        Kind::CooperativeMatrixReduce => &[
            (1, "Row"), (2, "Column"), (4, "2x2"),
        ],
        Kind::TensorAddressingOperands => &[
            (0, "None"), (1, "TensorView"), (2, "DecodeFunc"),
        ],
        Kind::MatrixMultiplyAccumulateOperands => &[
            (0, "None"), (1, "MatrixASignedComponentsINTEL"), (2, "MatrixBSignedComponentsINTEL"),
            (4, "MatrixCBFloat16INTEL"), (8, "MatrixResultBFloat16INTEL"), (0x10, "MatrixAPackedInt8INTEL"),
            (0x20, "MatrixBPackedInt8INTEL"), (0x40, "MatrixAPackedInt4INTEL"), (0x80, "MatrixBPackedInt4INTEL"),
            (0x100, "MatrixATF32INTEL"), (0x200, "MatrixBTF32INTEL"), (0x400, "MatrixAPackedFloat16INTEL"),
            (0x800, "MatrixBPackedFloat16INTEL"), (0x1000, "MatrixAPackedBFloat16INTEL"),
            (0x2000, "MatrixBPackedBFloat16INTEL"),
        ],
        Kind::TensorOperands => &[
            (0, "NoneARM"), (1, "NontemporalARM"), (2, "OutOfBoundsValueARM"), (4, "MakeElementAvailableARM"),
            (8, "MakeElementVisibleARM"), (0x10, "NonPrivateElementARM"),
        ],
        Kind::OpenclDebuginfo100(OpenCl::DebugInfoFlags) | Kind::Debuginfo(Plain::DebugInfoFlags) => &[
            (0, "None"), (1, "FlagIsProtected"), (2, "FlagIsPrivate"), (3, "FlagIsPublic"), (4, "FlagIsLocal"),
            (8, "FlagIsDefinition"), (0x10, "FlagFwdDecl"), (0x20, "FlagArtificial"), (0x40, "FlagExplicit"),
            (0x80, "FlagPrototyped"), (0x100, "FlagObjectPointer"), (0x200, "FlagStaticMember"),
            (0x400, "FlagIndirectVariable"), (0x800, "FlagLValueReference"), (0x1000, "FlagRValueReference"),
            (0x2000, "FlagIsOptimized"), (0x4000, "FlagIsEnumClass"), (0x8000, "FlagTypePassByValue"),
            (0x10000, "FlagTypePassByReference"),
        ],
        Kind::OpenclDebuginfo100(OpenCl::DebugBaseTypeAttributeEncoding) => &[
            (0, "Unspecified"), (1, "Address"), (2, "Boolean"), (3, "Float"), (4, "Signed"), (5, "SignedChar"),
            (6, "Unsigned"), (7, "UnsignedChar"),
        ],
        Kind::OpenclDebuginfo100(OpenCl::DebugCompositeType) | Kind::Debuginfo(Plain::DebugCompositeType) => &[
            (0, "Class"), (1, "Structure"), (2, "Union"),
        ],
        Kind::OpenclDebuginfo100(OpenCl::DebugTypeQualifier) | Kind::Debuginfo(Plain::DebugTypeQualifier) => &[
            (0, "ConstType"), (1, "VolatileType"), (2, "RestrictType"), (3, "AtomicType"),
        ],
        Kind::OpenclDebuginfo100(OpenCl::DebugOperation) | Kind::Debuginfo(Plain::DebugOperation) => &[
            (0, "Deref"), (1, "Plus"), (2, "Minus"), (3, "PlusUconst"), (4, "BitPiece"), (5, "Swap"), (6, "Xderef"),
            (7, "StackValue"), (8, "Constu"), (9, "Fragment"),
        ],
        Kind::OpenclDebuginfo100(OpenCl::DebugImportedEntity) => &[
            (0, "ImportedModule"), (1, "ImportedDeclaration"),
        ],
        Kind::Debuginfo(Plain::DebugBaseTypeAttributeEncoding) => &[
            (0, "Unspecified"), (1, "Address"), (2, "Boolean"), (4, "Float"), (5, "Signed"), (6, "SignedChar"),
            (7, "Unsigned"), (8, "UnsignedChar"),
        ],
        _ => &[],
    }
}
