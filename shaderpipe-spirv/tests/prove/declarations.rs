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
fn precision_does_not_spread_to_what_computed_an_operand() {
    const INNER: &str = "OpDecorate %r RelaxedPrecision; << ~ OpDecorate %p RelaxedPrecision>>";
    const FLOATS: &str = "%a = OpBitcast %float %x; %b = OpBitcast %float %y";
    const MATRIX: &str = "%pair = OpTypeVector %float 2; %matrix = OpTypeMatrix %pair 2";
    let lines = [
        format!("refuted: spread | @ {INNER} @@ %p = OpShiftRightLogical %int %x %y; %r = OpIAdd %int %p %one; OpReturnValue %r"),
        format!("refuted: spread | @ {INNER} @@ %p = OpUDiv %int %x %y; %r = OpIAdd %int %p %one; OpReturnValue %r"),
        format!("proved | @ {INNER} @@ %p = OpIMul %int %x %y; %r = OpIAdd %int %p %one; OpReturnValue %r"),
        "unproved | @ OpDecorate %r RelaxedPrecision @ %four = OpConstant %int 4 @ %p = OpShiftRightLogical %int %x %three; %r = OpShiftRightLogical %int <<%p %one ~ %x %four>>; OpReturnValue %r".into(),
        format!("refuted: spread | @ OpDecorate %r RelaxedPrecision @@ {FLOATS}; <<%p = OpFMul %float %a %b; %r = OpFNegate %float %p ~ %p = OpFNegate %float %a; %r = OpFMul %float %p %b>>; %s = OpBitcast %int %r; OpReturnValue %s"),
        format!("refuted: spread | @ OpDecorate <<%t ~ %p>> RelaxedPrecision @ {MATRIX} @ {FLOATS}; %v = OpCompositeConstruct %pair %a %b; %m = OpCompositeConstruct %matrix %v %v; %p = OpMatrixTimesMatrix %matrix %m %m; %t = OpTranspose %matrix %p; %e = OpCompositeExtract %float %t 0 1; %s = OpBitcast %int %e; OpReturnValue %s"),
        format!("unproved | @ << ~ OpDecorate %d RelaxedPrecision>> @ {MATRIX}; %big = OpConstant %float 100001; %less = OpConstant %float -100000; %unit = OpConstant %float 1; %v = OpConstantComposite %pair %big %less; %w = OpConstantComposite %pair %unit %unit @ %d = OpDot %float %v %w; %s = OpBitcast %int %d; OpReturnValue %s"),
        r#"refuted: spread | OpCapability ReplicatedCompositesEXT; OpExtension "SPV_EXT_replicated_composites" @ << ~ OpMemberDecorate %box 0 RelaxedPrecision>> @ %box = OpTypeStruct %int %int @ %b = OpCompositeConstructReplicateEXT %box %x; %r = OpCompositeExtract %int %b 0; OpReturnValue %r"#.into(),
        "refuted: spread | @ %group = OpDecorationGroup; OpGroupDecorate %group %r; << ~ OpDecorate %group RelaxedPrecision>> @@ %r = OpIAdd %int %x %y; OpReturnValue %r".into(),
    ];
    check_assembly(FUNCTION, &lines.each_ref().map(String::as_str));
}

#[test]
fn a_relaxed_variable_is_proved_through_nested_loops() {
    if !shaderpipe_testkit::tools::require(&["glslc"]) {
        return;
    }
    let body = "<<mediump ~ highp>> float sum = 0.0;
        for (mediump int i = 0; i < n; i++) for (mediump int j = 0; j < m; j++) sum += f[i + j];
        f[0] = sum;";
    let [relaxed, full] = crate::support::pairs("comp", COMPUTE, &[body]).remove(0);
    let optimized = shaderpipe_spirv::optimize(&relaxed, &["-O", "--preserve-bindings"]).unwrap();
    assert_eq!(
        crate::support::prove(&relaxed, &optimized),
        crate::support::PROVED
    );
    assert_ne!(
        crate::support::prove(&full, &optimized),
        crate::support::PROVED
    );
}

#[test]
fn holding_a_choice_is_choosing_between_held_values() {
    let line = "proved | @ OpDecorate %r RelaxedPrecision; << ~ OpDecorate %p RelaxedPrecision>> @@
        %d = OpULessThan %bool %x %y; %p = OpSelect %int %c %x %y; %r = OpSelect %int %d %three %p; OpReturnValue %r";
    check_assembly(FUNCTION, &[line]);
}

#[test]
fn a_nested_member_is_invariant_too() {
    let frame = r#"OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint Vertex %main "main" %in %out
        OpDecorate %in Location 0; OpDecorate %out Location 0; OpDecorate %Outer Block
        OpMemberDecorate %Outer 0 Invariant; OpMemberDecorate %Inner 0 Invariant
        %void = OpTypeVoid; %fn = OpTypeFunction %void; %float = OpTypeFloat 32; %pair = OpTypeVector %float 2
        %Inner = OpTypeStruct %float; %Outer = OpTypeStruct %float %Inner
        %to = OpTypePointer Output %Outer; %from = OpTypePointer Input %pair
        %in = OpVariable %from Input; %out = OpVariable %to Output
        %main = OpFunction %void None %fn; %start = OpLabel; %v = OpLoad %pair %in
        %a = OpCompositeExtract %float %v 0; %b = OpCompositeExtract %float %v 1
        %p = OpFMul %float %a %b; %q = OpFMul %float %b %b; %sum = OpFAdd %float @
        %inner = OpCompositeConstruct %Inner %sum; %outer = OpCompositeConstruct %Outer %a %inner
        OpStore %out %outer; OpReturn; OpFunctionEnd"#;
    check_assembly(frame, &["refuted: changed invariant | <<%p %q ~ %q %p>>"]);
}

#[test]
fn a_workgroup_block_that_clears_its_aliases_stays() {
    let text = r#"OpCapability Shader OpCapability WorkgroupMemoryExplicitLayoutKHR
        OpExtension "SPV_KHR_workgroup_memory_explicit_layout" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %out %read <<%cleared ~ >> OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %Word Block OpMemberDecorate %Word 0 Offset 0 OpDecorate %out DescriptorSet 0 OpDecorate %out Binding 0
        OpDecorate %read Aliased <<OpDecorate %cleared Aliased ~ >>
        %void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 0 %Word = OpTypeStruct %int
        %shared = OpTypePointer Workgroup %Word %buffer = OpTypePointer StorageBuffer %Word %null = OpConstantNull %Word
        %out = OpVariable %buffer StorageBuffer %read = OpVariable %shared Workgroup
        <<%cleared = OpVariable %shared Workgroup %null ~ >>
        %main = OpFunction %void None %fn %start = OpLabel %word = OpLoad %Word %read OpStore %out %word
        OpReturn OpFunctionEnd"#;
    check_assembly("@", &[&format!("unproved: different interface | {text}")]);
    let module = shaderpipe_spirv::assemble(&crate::support::side(text, 0)).unwrap();
    let optimized = shaderpipe_spirv::optimize(&module, &["-O"]).unwrap();
    assert!(
        shaderpipe_spirv::disassemble(&optimized)
            .unwrap()
            .contains("OpConstantNull")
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
