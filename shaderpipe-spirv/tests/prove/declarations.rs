//! Differences that lie in how things are declared, or in control flow that no front end writes.

use crate::support::{COMPUTE, FUNCTION, check, check_assembly};

#[test]
fn invocations_meet_only_at_merge_blocks() {
    const SUM: &str = "%s = OpGroupNonUniformIAdd %int %three Reduce %x";
    let line = |expected: &str, before: &str, after: &str| {
        format!(
            "{expected} | OpCapability GroupNonUniformArithmetic @@@ OpSelectionMerge %m None; OpBranchConditional %c %t %e
            %t = OpLabel; OpBranch %j; %e = OpLabel; OpBranch %j; %j = OpLabel; {before}; OpBranch %m
            %m = OpLabel; {after}; OpReturnValue %s"
        )
    };
    check_assembly(
        FUNCTION,
        &[
            &line(
                "unproved",
                &format!("<< ~ {SUM}>>"),
                &format!("<<{SUM} ~ >>"),
            ),
            &line(
                "unproved",
                &format!("<<{SUM} ~ >>"),
                &format!("<< ~ {SUM}>>"),
            ),
            &line("proved", "<< ~ %unused = OpIAdd %int %x %y>>", SUM),
        ],
    );
}

#[test]
fn memory_and_constants_keep_their_precision() {
    check(
        "comp",
        COMPUTE,
        &[
            "refuted: spread | struct S { mediump float v; }; shared S s; @ s.v = x; S t = s; f[0] = <<x ~ t.v>>;",
        ],
    );
    check_assembly(
        FUNCTION,
        &[
            "refuted: spread | @ OpDecorate %v RelaxedPrecision @ %shared = OpTypePointer Workgroup %int; %v = OpVariable %shared Workgroup @ OpStore %v %x; %r = <<OpCopyObject %int %x ~ OpLoad %int %v>>; OpReturnValue %r",
            "refuted: spread | @ << ~ OpMemberDecorate %box 0 RelaxedPrecision>> @ %box = OpTypeStruct %int; %wide = OpConstant %int 70000; %k = OpConstantComposite %box %wide @ %r = OpCompositeExtract %int %k 0; OpReturnValue %r",
            "refuted: spread | @ OpDecorate %k SpecId 0; << ~ OpDecorate %k RelaxedPrecision>> @ %k = OpSpecConstant %int 1 @ OpReturnValue %k",
            r#"refuted: spread | OpCapability CooperativeMatrixNV; OpExtension "SPV_NV_cooperative_matrix" @ << ~ OpDecorate %s RelaxedPrecision>> @ %matrix = OpTypeCooperativeMatrixNV %int %three %three %three @ %m = OpCompositeConstruct %matrix %x; %s = OpIAdd %matrix %m %m; %r = OpCompositeExtract %int %s 0; OpReturnValue %r"#,
        ],
    );
}

#[test]
fn an_untyped_pointer_takes_its_layout_from_the_access() {
    let line = |body: &str| {
        format!(
            r#"unproved | OpCapability UntypedPointersKHR; OpExtension "SPV_KHR_untyped_pointers"
            @ OpDecorate %block Block; OpMemberDecorate %block 0 Offset 0; OpMemberDecorate %block 1 Offset 4
            OpMemberDecorate %pair 0 Offset 0; OpMemberDecorate %pair 1 Offset <<4 ~ 8>>
            OpDecorate %v DescriptorSet 0; OpDecorate %v Binding 0
            @ %block = OpTypeStruct %int %int; %pair = OpTypeStruct %int %int
            %pointer = OpTypeUntypedPointerKHR StorageBuffer; %v = OpUntypedVariableKHR %pointer StorageBuffer %block
            @ {body}; OpReturnValue %r"#
        )
    };
    let store = "%w = OpCompositeConstruct %pair %x %y; %r = OpCopyObject %int %x";
    check_assembly(
        FUNCTION,
        &[
            &line("%w = OpLoad %pair %v; %r = OpCompositeExtract %int %w 1"),
            &line(&format!("{store}; OpStore %v %w")),
            &line(&format!(
                "{store}; %p = OpUntypedAccessChainKHR %pointer %block %v %one; OpStore %p %w"
            )),
        ],
    );
}

#[test]
fn the_least_of_two_zeros_is_not_folded() {
    check_assembly(
        FUNCTION,
        &[
            r#"unproved | %glsl = OpExtInstImport "GLSL.std.450" @@ %plus = OpConstant %float 0; %minus = OpConstant %float -0.0 @ %m = <<OpCopyObject %float %plus ~ OpExtInst %float %glsl FMin %plus %minus>>; %r = OpBitcast %int %m; OpReturnValue %r"#,
        ],
    );
}

#[test]
fn a_function_keeps_its_float_mode() {
    check_assembly(
        FUNCTION,
        &[
            r#"unproved | OpCapability FunctionFloatControlINTEL; OpExtension "SPV_INTEL_float_controls2" @ << ~ OpDecorate %g FunctionRoundingModeINTEL 32 RTZ>> @ %unary = OpTypeFunction %float %int; %g = OpFunction %float None %unary; %n = OpFunctionParameter %int; %l = OpLabel; %v = OpConvertUToF %float %n; OpReturnValue %v; OpFunctionEnd @ %w = OpFunctionCall %float %g %x; %r = OpBitcast %int %w; OpReturnValue %r"#,
        ],
    );
}

/// A frame for a compute shader with an array of buffers. Its parts are the capabilities, the interface and the body.
const BUFFERS: &str = r#"
    OpCapability Shader; @; OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index %all @; OpExecutionMode %main LocalSize 64 1 1
    OpDecorate %block Block; OpMemberDecorate %block 0 Offset 0; OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %all DescriptorSet 0; OpDecorate %all Binding 0; OpDecorate %spare DescriptorSet 0; OpDecorate %spare Binding 1
    OpDecorate %p NonUniform
    %void = OpTypeVoid; %signature = OpTypeFunction %void; %int = OpTypeInt 32 0
    %zero = OpConstant %int 0; %count = OpConstant %int 64; %block = OpTypeStruct %int; %array = OpTypeArray %block %count
    %input = OpTypePointer Input %int; %to_int = OpTypePointer StorageBuffer %int
    %to_block = OpTypePointer StorageBuffer %block; %to_array = OpTypePointer StorageBuffer %array
    %index = OpVariable %input Input; %all = OpVariable %to_array StorageBuffer; %spare = OpVariable %to_block StorageBuffer
    %main = OpFunction %void None %signature; %start = OpLabel; @
    %i = OpLoad %int %index; %p = OpAccessChain %to_int %all %i %zero; OpStore %p %i; OpReturn; OpFunctionEnd"#;

#[test]
fn a_pipeline_that_suits_the_old_module_suits_the_new() {
    check_assembly(
        BUFFERS,
        &[
            "unproved: different interface | OpCapability ShaderNonUniform; <<OpCapability StorageBufferArrayNonUniformIndexing ~ >> @@",
            "proved | OpCapability ShaderNonUniform; <<OpCapability Float64 ~ >> @@",
            "unproved: different interface | OpCapability ShaderNonUniform @ << ~ %spare>> @ << ~ %unused = OpLoad %block %spare>>",
            "proved | OpCapability ShaderNonUniform @ <<%spare ~ >> @ <<%unused = OpLoad %block %spare ~ >>",
        ],
    );
}
