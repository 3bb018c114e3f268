//! The rewrites that each capability and execution mode rules out.

use super::Rewrites as R;
use crate::grammar::{OperandKind as Kind, newer_enumerant};

/// Those that the `spirv` crate has no name for.
#[rustfmt::skip]
const NEWER_CAPABILITIES: &[(u32, R)] = &[
    (newer_enumerant(Kind::Capability, "PoisonFreezeKHR"), R::CODE),
    (newer_enumerant(Kind::Capability, "IntrinsicSAMSUNG"), R::CODE),
    (newer_enumerant(Kind::Capability, "RoundedDivideSqrtINTEL"), R::FLOATS),
    (newer_enumerant(Kind::Capability, "WeakLinkageAMD"), R::NONE),
    (newer_enumerant(Kind::Capability, "Float6EXT"), R::NONE),
    (newer_enumerant(Kind::Capability, "Float4EXT"), R::NONE),
    (newer_enumerant(Kind::Capability, "Float8UnsignedE8M0EXT"), R::NONE),
    (newer_enumerant(Kind::Capability, "MXInt8EXT"), R::NONE),
    (newer_enumerant(Kind::Capability, "ConstantDataKHR"), R::NONE),
    (newer_enumerant(Kind::Capability, "CooperativeMatrixConversionsEXT"), R::NONE),
    (newer_enumerant(Kind::Capability, "CooperativeMatrixGetCoordinateEXT"), R::NONE),
    (newer_enumerant(Kind::Capability, "CooperativeMatrixDecodeVectorNV"), R::NONE),
    (newer_enumerant(Kind::Capability, "ImageGatherLinearQCOM"), R::NONE),
    (newer_enumerant(Kind::Capability, "ImageGatherExtendedModesQCOM"), R::NONE),
    (newer_enumerant(Kind::Capability, "BitcastExtractEXT"), R::NONE),
    (newer_enumerant(Kind::Capability, "MultipleWaitQueuesQCOM"), R::NONE),
    (newer_enumerant(Kind::Capability, "AbortKHR"), R::NONE),
    (newer_enumerant(Kind::Capability, "RayTracingOpacityMicromapExecutionModeKHR"), R::NONE),
    (newer_enumerant(Kind::Capability, "PredicatedIOINTEL"), R::NONE),
    (newer_enumerant(Kind::Capability, "DotProductFloat16AccFloat32VALVE"), R::NONE),
    (newer_enumerant(Kind::Capability, "DotProductFloat16AccFloat16VALVE"), R::NONE),
    (newer_enumerant(Kind::Capability, "DotProductBFloat16AccVALVE"), R::NONE),
    (newer_enumerant(Kind::Capability, "DotProductFloat8AccFloat32VALVE"), R::NONE),
];

/// What a capability rules out, or `None` if nobody has said.
#[rustfmt::skip]
pub(in crate::opt) fn of_capability(value: u32) -> Option<R> {
    use spirv::Capability::{self, *};
    let Some(known) = Capability::from_u32(value) else {
        return NEWER_CAPABILITIES.iter().find(|row| row.0 == value).map(|row| row.1);
    };
    Some(match known {
        // They change what an undefined value means, split or guard instructions, hold code
        // outside functions, or bind instructions to their place.
        GraphARM | FunctionPointersINTEL | IndirectReferencesINTEL | AsmINTEL
        | VectorComputeINTEL | VectorAnyINTEL | VariableLengthArrayINTEL
        | FunctionFloatControlINTEL | FPGAMemoryAttributesALTERA
        | ArbitraryPrecisionIntegersALTERA | ArbitraryPrecisionFloatingPointALTERA
        | UnstructuredLoopControlsINTEL | FPGALoopControlsALTERA | FPGAKernelAttributesINTEL
        | FPGAMemoryAccessesALTERA | FPGAClusterAttributesALTERA | LoopFuseALTERA
        | FPGADSPControlALTERA | MemoryAccessAliasingINTEL
        | FPGAInvocationPipeliningAttributesALTERA | FPGABufferLocationALTERA
        | ArbitraryPrecisionFixedPointALTERA | USMStorageClassesALTERA
        | RuntimeAlignedAttributeALTERA | IOPipesALTERA | BlockingPipesALTERA | FPGARegALTERA
        | LongCompositesINTEL | OptNoneEXT | ArithmeticFenceEXT | FPGAClusterAttributesV2ALTERA
        | FPGAKernelAttributesv2INTEL | TaskSequenceALTERA | FPGALatencyControlALTERA
        | FPGAArgumentInterfacesALTERA | GlobalVariableFPGADecorationsALTERA
        | UntypedVariableLengthArrayINTEL | SpecConditionalINTEL | FunctionVariantsINTEL
        | CacheControlsINTEL => R::CODE,
        // They let float arithmetic differ from IEEE 754 with rounding to nearest.
        FloatingPointModeINTEL => R::FLOATS,
        // Kinds of module, memory models and kinds of pointer. The reader notes those that passes
        // must know of, and a pointer of unknown origin may alias anything.
        Matrix | Shader | Addresses | Linkage | Kernel | GenericPointer
        | WorkgroupMemoryExplicitLayoutKHR | WorkgroupMemoryExplicitLayout8BitAccessKHR
        | WorkgroupMemoryExplicitLayout16BitAccessKHR | VariablePointersStorageBuffer
        | VariablePointers | UntypedPointersKHR | DescriptorHeapEXT | VulkanMemoryModel
        | VulkanMemoryModelDeviceScope | PhysicalStorageBufferAddresses | RawAccessChainsNV
        | PushConstantBanksNV | Shader64BitIndexingEXT => R::NONE,
        // Types and constants. `Shader::type_flags` says what may be done with each type, and only
        // IEEE floats and integers of 8 to 64 bits are folded.
        Vector16 | Float16Buffer | Float16 | Float64 | Int64 | Pipes | LiteralSampler | Int16 | Int8
        | NamedBarrier | PipeStorage | TensorsARM | CooperativeMatrixLayoutsARM | Float8EXT
        | Float8CooperativeMatrixEXT | StorageBuffer16BitAccess
        | UniformAndStorageBuffer16BitAccess | StoragePushConstant16 | StorageInputOutput16
        | StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8
        | CooperativeMatrixConversionQCOM | Float16ImageAMD | Int4TypeINTEL
        | Int4CooperativeMatrixINTEL | BFloat16TypeKHR | BFloat16DotProductKHR
        | BFloat16CooperativeMatrixKHR | CooperativeMatrixNV | CooperativeVectorNV
        | LongVectorEXT | CooperativeMatrixReductionsNV | CooperativeMatrixConversionsNV
        | CooperativeMatrixPerElementOperationsNV | CooperativeMatrixTensorAddressingNV
        | CooperativeMatrixBlockLoadsNV | CooperativeVectorTrainingNV | TensorAddressingNV
        | CooperativeMatrixKHR | ReplicatedCompositesEXT | BFloat16ConversionINTEL
        | TensorFloat32RoundingINTEL => R::NONE,
        // Decorations and execution modes, which have rows of their own.
        TransformFeedback | UniformDecoration | DenormPreserve | DenormFlushToZero
        | SignedZeroInfNanPreserve | RoundingModeRTE | RoundingModeRTZ | QuadControlKHR
        | ComputeDerivativeGroupQuadsKHR | ShaderNonUniform | ComputeDerivativeGroupLinearKHR
        | RoundToInfinityINTEL | FPFastMathModeINTEL | KernelAttributesINTEL | FloatControls2
        | DebugInfoModuleINTEL | FPMaxErrorINTEL | GlobalVariableHostAccessINTEL
        | RegisterLimitsINTEL => R::NONE,
        // Images, and arrays of descriptors. No pass moves an access to one.
        ImageBasic | ImageReadWrite | ImageMipmap | ImageGatherExtended
        | StorageImageMultisample | UniformBufferArrayDynamicIndexing
        | SampledImageArrayDynamicIndexing | StorageBufferArrayDynamicIndexing
        | StorageImageArrayDynamicIndexing | ImageCubeArray | ImageRect | SampledRect
        | InputAttachment | SparseResidency | MinLod | Sampled1D | Image1D | SampledCubeArray
        | SampledBuffer | ImageBuffer | ImageMSArray | StorageImageExtendedFormats | ImageQuery
        | StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat
        | TileImageColorReadAccessEXT | TileImageDepthReadAccessEXT
        | TileImageStencilReadAccessEXT | StorageTensorArrayDynamicIndexingARM
        | StorageTensorArrayNonUniformIndexingARM | TextureSampleWeightedQCOM
        | TextureBoxFilterQCOM | TextureBlockMatchQCOM | TileShadingQCOM
        | TextureBlockMatch2QCOM | ImageGatherBiasLodAMD | FragmentMaskAMD
        | ImageReadWriteLodAMD | Int64ImageEXT | ImageFootprintNV | RuntimeDescriptorArray
        | InputAttachmentArrayDynamicIndexing | UniformTexelBufferArrayDynamicIndexing
        | StorageTexelBufferArrayDynamicIndexing | UniformBufferArrayNonUniformIndexing
        | SampledImageArrayNonUniformIndexing | StorageBufferArrayNonUniformIndexing
        | StorageImageArrayNonUniformIndexing | InputAttachmentArrayNonUniformIndexing
        | UniformTexelBufferArrayNonUniformIndexing
        | StorageTexelBufferArrayNonUniformIndexing | BindlessTextureNV
        | SubgroupImageBlockIOINTEL | SubgroupImageMediaBlockIOINTEL
        | BindlessImagesINTEL => R::NONE,
        // Instructions, each of which has its `Effect` or may do anything.
        Int64Atomics | Groups | DeviceEnqueue | AtomicStorage | DerivativeControl
        | InterpolationFunction | SubgroupDispatch | GroupNonUniform | GroupNonUniformVote
        | GroupNonUniformArithmetic | GroupNonUniformBallot | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative | GroupNonUniformClustered | GroupNonUniformQuad
        | SubgroupBallotKHR | SubgroupVoteKHR | AtomicStorageOps | RayQueryProvisionalKHR
        | RayQueryKHR | RayTraversalPrimitiveCullingKHR | RayTracingKHR | ShaderClockKHR
        | ShaderEnqueueAMDX | GroupNonUniformPartitionedEXT | RayTracingPositionFetchKHR
        | RayTracingNV | RayTracingMotionBlurNV | RayTracingProvisionalKHR
        | FragmentShaderSampleInterlockEXT | FragmentShaderShadingRateInterlockEXT
        | FragmentShaderPixelInterlockEXT | DemoteToHelperInvocation | DisplacementMicromapNV
        | RayTracingOpacityMicromapEXT | ShaderInvocationReorderNV | ShaderInvocationReorderEXT
        | RayQueryPositionFetchKHR | AtomicFloat16VectorNV | RayTracingDisplacementMicromapNV
        | RayTracingSpheresGeometryNV | RayTracingLinearSweptSpheresGeometryNV
        | RayTracingClusterAccelerationStructureNV | SubgroupShuffleINTEL
        | SubgroupBufferBlockIOINTEL | IntegerFunctions2INTEL | AtomicFloat32MinMaxEXT
        | AtomicFloat64MinMaxEXT | AtomicFloat16MinMaxEXT | ExpectAssumeKHR
        | SubgroupAvcMotionEstimationINTEL | SubgroupAvcMotionEstimationIntraINTEL
        | SubgroupAvcMotionEstimationChromaINTEL | DotProductInputAll | DotProductInput4x8Bit
        | DotProductInput4x8BitPacked | DotProduct | RayCullMaskKHR | BitInstructions
        | GroupNonUniformRotateKHR | FMAKHR | AtomicFloat32AddEXT | AtomicFloat64AddEXT
        | AtomicFloat16AddEXT | SplitBarrierINTEL | SubgroupBufferPrefetchINTEL
        | Subgroup2DBlockIOINTEL | Subgroup2DBlockTransformINTEL
        | Subgroup2DBlockTransposeINTEL | SubgroupMatrixMultiplyAccumulateINTEL
        | TernaryBitwiseFunctionINTEL | GroupUniformArithmeticKHR
        | MaskedGatherScatterINTEL => R::NONE,
        // Stages and built-ins.
        Geometry | Tessellation | TessellationPointSize | GeometryPointSize | ClipDistance
        | CullDistance | SampleRateShading | GeometryStreams | MultiViewport | ShaderLayer
        | ShaderViewportIndex | CoreBuiltinsARM | FragmentShadingRateKHR | DrawParameters
        | DeviceGroup | MultiView | SampleMaskPostDepthCoverage | StencilExportEXT
        | SampleMaskOverrideCoverageNV | GeometryShaderPassthroughNV
        | ShaderViewportIndexLayerEXT | ShaderViewportMaskNV | ShaderStereoViewNV
        | PerViewAttributesNV | FragmentFullyCoveredEXT | MeshShadingNV | MeshShadingEXT
        | FragmentBarycentricKHR | FragmentDensityEXT | ShaderSMBuiltinsNV => R::NONE,
    })
}

/// Those that the `spirv` crate has no name for.
#[rustfmt::skip]
const NEWER_MODES: &[(u32, R)] = &[
    (newer_enumerant(Kind::ExecutionMode, "ArithmeticPoisonKHR"), R::CODE),
    (newer_enumerant(Kind::ExecutionMode, "OpacityMicromapIdKHR"), R::NONE),
];

/// What an execution mode rules out, or `None` if nobody has said.
#[rustfmt::skip]
pub(in crate::opt) fn of_execution_mode(value: u32) -> Option<R> {
    use spirv::ExecutionMode::{self, *};
    let Some(known) = ExecutionMode::from_u32(value) else {
        return NEWER_MODES.iter().find(|row| row.0 == value).map(|row| row.1);
    };
    Some(match known {
        // Float arithmetic then differs from the host's, and under a mode that flushes even `x *
        // 1` has an effect.
        DenormFlushToZero | RoundingModeRTZ | RoundingModeRTPINTEL | RoundingModeRTNINTEL
        | FloatingPointModeALTINTEL => R::FLOATS,
        // Signed zeros, infinities and NaNs are to be kept, or each operation says what it allows.
        SignedZeroInfNanPreserve | FPFastMathDefault => R::INEXACT,
        // What the passes keep to anyway. The reader notes maximal reconvergence, under which
        // fewer blocks merge.
        ContractionOff | NonCoherentColorAttachmentReadEXT | NonCoherentDepthAttachmentReadEXT
        | NonCoherentStencilAttachmentReadEXT | SubgroupUniformControlFlowKHR | DenormPreserve
        | RoundingModeRTE | NonCoherentTileAttachmentReadQCOM | QuadDerivativesKHR
        | RequireFullQuadsKHR | DerivativeGroupQuadsKHR | DerivativeGroupLinearKHR
        | PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT | SampleInterlockOrderedEXT
        | SampleInterlockUnorderedEXT | ShadingRateInterlockOrderedEXT
        | ShadingRateInterlockUnorderedEXT | Shader64BitIndexingEXT
        | FloatingPointModeIEEEINTEL | MaximallyReconvergesKHR => R::NONE,
        // How the stage is launched, and what is done with its outputs.
        Invocations | SpacingEqual | SpacingFractionalEven | SpacingFractionalOdd
        | VertexOrderCw | VertexOrderCcw | PixelCenterInteger | OriginUpperLeft | OriginLowerLeft
        | EarlyFragmentTests | PointMode | Xfb | DepthReplacing | DepthGreater | DepthLess
        | DepthUnchanged | LocalSize | LocalSizeHint | InputPoints | InputLines
        | InputLinesAdjacency | Triangles | InputTrianglesAdjacency | Quads | Isolines
        | OutputVertices | OutputPoints | OutputLineStrip | OutputTriangleStrip | VecTypeHint
        | Initializer | Finalizer | SubgroupSize | SubgroupsPerWorkgroup
        | SubgroupsPerWorkgroupId | LocalSizeId | LocalSizeHintId | PostDepthCoverage
        | TileShadingRateQCOM | EarlyAndLateFragmentTestsAMD | StencilRefReplacingEXT
        | CoalescingAMDX | IsApiEntryAMDX | MaxNodeRecursionAMDX | StaticNumWorkgroupsAMDX
        | ShaderIndexAMDX | MaxNumWorkgroupsAMDX | StencilRefUnchangedFrontAMD
        | StencilRefGreaterFrontAMD | StencilRefLessFrontAMD | StencilRefUnchangedBackAMD
        | StencilRefGreaterBackAMD | StencilRefLessBackAMD | SharesInputWithAMDX
        | OutputLinesEXT | OutputPrimitivesEXT | OutputTrianglesEXT | SharedLocalMemorySizeINTEL
        | MaxWorkgroupSizeINTEL | MaxWorkDimINTEL | NoGlobalOffsetINTEL | NumSIMDWorkitemsINTEL
        | SchedulerTargetFmaxMhzINTEL | StreamingInterfaceINTEL | RegisterMapInterfaceINTEL
        | NamedBarrierCountINTEL | MaximumRegistersINTEL | MaximumRegistersIdINTEL
        | NamedMaximumRegistersINTEL => R::NONE,
    })
}
