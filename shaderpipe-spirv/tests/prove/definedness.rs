//! Undefined values, undefined behaviour, and promises to the driver that the new module may not make alone.

use crate::support::{COMPUTE, FUNCTION, check, check_assembly};

#[test]
fn the_new_module_may_be_more_defined_and_never_less() {
    check(
        "comp",
        COMPUTE,
        &[
            "proved | uint v <<  ~ = 5>>; if (n > 0) v = m; a[0] = v;",
            "unproved | uint v << = 5 ~ >>; if (n > 0) v = m; a[0] = v;",
            "unproved: less defined | uint v << = n ~ >>, w; if (v > 3) w = 1; a[0] = m;",
            "unproved | uint u, v; a[0] = <<0 ~ u - v>>;",
            "proved | <<uint v = b[n]; a[0] = n < 4 ? v : 0; ~ uint v = 0; if (n < 4) v = b[n]; a[0] = v;>>",
            "unproved: less defined | <<uint v = 0; if (n < 4) v = b[n]; a[0] = v; ~ uint v = b[n]; a[0] = n < 4 ? v : 0;>>",
            "unproved: less defined | <<uint v = 0; if (n != 0) v = m / n; a[0] = v; ~ uint v = m / n; a[0] = n != 0 ? v : 0;>>",
        ],
    );
}

#[test]
fn undefined_conditions_do_not_cancel() {
    check(
        "comp",
        COMPUTE,
        &[
            "unproved | bool p, q; a[0] = <<0 ~ uint(p != q)>>;",
            "unproved | bool p, q; a[0] = <<0 ~ uint(all(bvec2(p, !q)))>>;",
            "unproved | bool p, q; a[0] = <<0 ~ uint(mix(false, !q, p))>>;",
            "unproved | uint u, v; a[0] = <<0 ~ uint((u < n) != (v < n))>>;",
        ],
    );
}

#[test]
fn partly_undefined_values_do_not_cancel() {
    check(
        "comp",
        COMPUTE,
        &[
            "unproved | uint u, v; if (n > 0) { u = m; v = m; } a[0] = <<0 ~ u - v>>;",
            "unproved | uint u[4], v[4]; u[m] = 1; v[m] = 1; a[0] = <<u[n] & 0 ~ u[n] - v[n]>>;",
            "unproved | uint u, v; if (n > 0) { u = m; v = m; } a[0] = <<m ~ u == v ? m : 0>>;",
            "unproved | uint u, v; a[0] = <<uvec2(u, n)[m] & 0 ~ uvec2(u, n)[m] - uvec2(v, n)[m]>>;",
            "unproved | uint u, v = b[0], w = b[1]; if (n > 0) u = v = w = m; bool p = u == 1, q = u == 2; a[0] = <<0 ~ uint(all(bvec2(v == 1, w == 2)))>>;",
            "proved | uint u, v; if (n > 0) { u = m; v = n; } a[0] = <<u - v + n ~ n + u - v>>;",
        ],
    );
}

#[test]
fn each_use_of_an_undefined_constant_may_differ() {
    let body = "%p = OpSelect %pair %c %k %z; %q = OpSelect %pair %c %k %z; %d = OpISub %pair %p %q
        %r = OpCompositeExtract %int %d 1; OpReturnValue <<%zero ~ %r>>";
    let line = |k: &str| {
        format!(
            "unproved | @@ %pair = OpTypeVector %int 2; %z = OpConstantNull %pair; %u = OpUndef %int; %k = {k} @ {body}"
        )
    };
    check_assembly(
        FUNCTION,
        &[
            &line("OpUndef %pair"),
            &line("OpConstantComposite %pair %one %u"),
        ],
    );
}

#[test]
fn one_use_of_an_undefined_value_has_one_value() {
    check(
        "comp",
        COMPUTE,
        &[
            "unproved | uint u, v = b[0], w = b[1]; a[0] = <<u * (n + m) ~ v * n + w * m>>;",
            "unproved | uint u, v = b[0], w = b[1]; if (x > 0) u = v = w = n; a[0] = <<u * (n + m) ~ v * n + w * m>>;",
            "proved | uint u, v = b[0]; a[0] = <<u ~ v>> * n;",
        ],
    );
}

#[test]
fn a_branch_on_an_undefined_value_stays_under_its_guard() {
    check(
        "comp",
        COMPUTE,
        &[
            "unproved: less defined | bool p; if (n > 0) p = m > 0; <<if (n > 0) if (p) ~ if (p) if (n > 0)>> a[0] = 1;",
            "unproved: less defined | bool p, q; uint w; if (n > 0) if (p) w = 1; << ~ if (q) w = 2;>> a[0] = 1;",
            "proved | bool p; if (n > 0) p = m > 0; if (n > 0) if (p) a[0] = <<n + m ~ m + n>>;",
        ],
    );
}

#[test]
fn a_signed_division_may_overflow() {
    check(
        "comp",
        COMPUTE,
        &[
            "unproved: less defined | int d = int(n), r = 1 / d; <<if (d > 0) r = int(m) / d; ~ int q = int(m) / d; if (d > 0) r = q;>> a[0] = r;",
            "proved | uint r = 1 / n; <<if (n > 1) r = m / n; ~ uint q = m / n; if (n > 1) r = q;>> a[0] = r;",
        ],
    );
}

#[test]
fn loops_gain_no_assertions() {
    check(
        "comp",
        &format!("#extension GL_EXT_control_flow_attributes2 : enable\n{COMPUTE}"),
        &[
            "unproved | << ~ [[dependency_infinite]]>> for (uint i = 0; i < n; i++) a[i + 1] = a[i];",
            "unproved | << ~ [[max_iterations(4)]]>> for (uint i = 0; i < n; i++) a[i] = 1;",
            "unproved | [[min_iterations(<<1 ~ 4>>)]] for (uint i = 0; i < n; i++) a[i] = 1;",
            "unproved | << ~ [[min_iterations(4)]]>> for (uint i = 0; i < 1; i++) a[i] = 1;",
            "unproved | <<[[max_iterations(4)]] ~ >> for (uint i = 0; i < n; i++) a[i] = 1; << ~ [[max_iterations(4)]]>> for (uint i = 0; i < m; i++) b[i] = 1;",
            "unproved | [[unroll, min_iterations(4)]] for (uint i = 0; i < 8; i++) a[i] = 1; << ~ [[min_iterations(4)]]>> for (uint i = 0; i < 1; i++) b[i] = 1;",
            "proved | [[unroll, min_iterations(4)]] for (uint i = 0; i < 8; i++) a[i] = <<i + m ~ m + i>>;",
            "unproved | << ~ [[min_iterations(4)]]>> for (uint i = 0; i < n; i++) { a[i] = 1; break; }",
            "proved | [[max_iterations(4)]] for (uint i = 0; i < 1; i++) a[i] = <<n + m ~ m + n>>;",
            "proved | <<[[max_iterations(4)]] ~ [[dont_unroll]]>> for (uint i = 0; i < n; i++) a[i] = 1;",
            "proved | [[max_iterations(4)]] for (uint i = 0; i < n; i++) a[i] = <<i + m ~ m + i>>;",
        ],
    );
}

#[test]
fn an_index_into_push_constants_stays_uniform() {
    check(
        "comp",
        "layout(local_size_x = 4) in; layout(binding = 0) buffer A { uint a[]; };
        layout(push_constant) uniform P { uint n, m, table[4]; };
        #define I gl_LocalInvocationIndex",
        &[
            "unproved: less defined | uint copy[4] = table; a[I] = <<copy ~ table>>[I & 3];",
            "unproved: less defined | uint i = n, j = m, v; <<if (I == 0) v = table[i]; else v = table[j]; ~ v = table[I == 0 ? i : j];>> a[I] = v;",
            "proved | uint copy[4] = table; a[I] = <<table ~ copy>>[n & 3];",
            "proved | a[I] = table[<<n + m ~ m + n>>];",
        ],
    );
}

/// A frame for a function that has loaded the fourth of some textures as `%handle`. Its part is the body.
const SAMPLING: &str = r#"
    OpCapability Shader; OpCapability Linkage; OpCapability VulkanMemoryModel; OpMemoryModel Logical Vulkan
    OpDecorate %f LinkageAttributes "f" Export; OpDecorate %all DescriptorSet 0; OpDecorate %all Binding 0
    %bool = OpTypeBool; %int = OpTypeInt 32 0; %float = OpTypeFloat 32; %color = OpTypeVector %float 4
    %three = OpConstant %int 3; %four = OpConstant %int 4; %black = OpConstantNull %color
    %image = OpTypeImage %float 2D 0 0 0 1 Unknown; %texture = OpTypeSampledImage %image
    %textures = OpTypeArray %texture %four; %to_textures = OpTypePointer UniformConstant %textures
    %to_texture = OpTypePointer UniformConstant %texture; %all = OpVariable %to_textures UniformConstant
    %signature = OpTypeFunction %color %color %float %bool
    %f = OpFunction %color None %signature
    %uv = OpFunctionParameter %color; %lod = OpFunctionParameter %float; %c = OpFunctionParameter %bool
    %start = OpLabel; %p = OpAccessChain %to_texture %all %three; %handle = OpLoad %texture %p
    @; OpReturnValue %r; OpFunctionEnd"#;

#[test]
fn samples_are_neither_added_nor_shared_where_that_shows() {
    let sample = "OpImageSampleExplicitLod %color %handle %uv Lod";
    let twice = |operands: &str| {
        format!(
            "%a = {sample}{operands} %lod; %b = <<{sample}{operands} %lod ~ OpCopyObject %color %a>>; %r = OpFSub %color %a %b"
        )
    };
    let guarded = format!(
        "OpSelectionMerge %end None; OpBranchConditional %c %then %end; %then = OpLabel; %a = {sample} %lod
        OpBranch %end; %end = OpLabel; %r = OpPhi %color %a %then %black %start"
    );
    let always = format!("%a = {sample} %lod; %r = OpSelect %color %c %a %black");
    check_assembly(
        SAMPLING,
        &[
            &format!("proved | {}", twice("")),
            &format!("unproved | {}", twice("|VolatileTexel")),
            // The array may be only partly bound.
            &format!("unproved: less defined | <<{guarded} ~ {always}>>"),
            &format!("proved | <<{always} ~ {guarded}>>"),
        ],
    );
}

#[test]
fn what_follows_the_end_of_a_ray_excuses_nothing() {
    let data = "layout(binding = 0) buffer A { uint i, r, a[4]; };";
    let moved = |ending: &str| {
        format!(
            "unproved: less defined | uint k = i, t[4] = a; << ~ uint v = t[k];>> if (k > 3) {ending}; r = <<t[k] ~ v>>;"
        )
    };
    check(
        "rahit",
        &format!("#extension GL_NV_ray_tracing : require\n{data}"),
        &[
            &moved("ignoreIntersectionNV()"),
            &moved("terminateRayNV()"),
            "proved | if (i > 3) terminateRayNV(); r = <<i + r ~ r + i>>;",
        ],
    );
    check(
        "rint",
        &format!("#extension GL_EXT_ray_tracing : require\n{data}"),
        &[
            &moved("reportIntersectionEXT(1, 0)"),
            "proved | for (uint k = 0; k < i; k++) if (reportIntersectionEXT(1, k)) r = <<k + r ~ r + k>>;",
        ],
    );
}

#[test]
fn pointers_gain_no_restrict() {
    check(
        "comp",
        &format!("#extension GL_EXT_buffer_reference : enable\n{COMPUTE}\n{REFERENCES}"),
        &[
            "unproved | restrict R r = third; r.v = 1; << ~ restrict>> R p = first, q = second; p.v = 1; q.v = 2; a[0] = p.v;",
            "proved | restrict R r = third; r.v = 1; <<restrict ~ >> R p = first, q = second; p.v = 1; q.v = 2; a[0] = p.v;",
        ],
    );
}

const REFERENCES: &str = "
    layout(buffer_reference) buffer R { uint v; };
    layout(binding = 3) uniform U { R first, second, third; };";

/// A frame for a function of the address `%p` of a pair. Its parts are the decorations and the body.
const PHYSICAL: &str = r#"
    OpCapability Shader; OpCapability Linkage; OpCapability PhysicalStorageBufferAddresses
    OpCapability VariablePointers; OpMemoryModel PhysicalStorageBuffer64 GLSL450
    OpDecorate %f LinkageAttributes "f" Export; OpDecorate %p Aliased; OpDecorate %pair Block
    OpMemberDecorate %pair 0 Offset 0; OpMemberDecorate %pair 1 Offset 4; @
    %bool = OpTypeBool; %int = OpTypeInt 32 0; %zero = OpConstant %int 0; %one = OpConstant %int 1
    %pair = OpTypeStruct %int %int
    %to_pair = OpTypePointer PhysicalStorageBuffer %pair; %to_int = OpTypePointer PhysicalStorageBuffer %int
    %signature = OpTypeFunction %int %to_pair %int %bool
    %f = OpFunction %int None %signature
    %p = OpFunctionParameter %to_pair; %x = OpFunctionParameter %int; %c = OpFunctionParameter %bool
    %start = OpLabel; %first = OpAccessChain %to_int %p %zero; %second = OpAccessChain %to_int %p %one
    @; OpReturnValue %r; OpFunctionEnd"#;

#[test]
fn an_access_through_an_address_keeps_its_alignment_and_its_qualifiers() {
    check_assembly(
        PHYSICAL,
        &[
            "unproved | @ <<%w = OpLoad %pair %p Aligned 16; %r = OpCompositeExtract %int %w 1 ~ %r = OpLoad %int %second Aligned 16>>",
            "proved | @ %v = OpLoad %int %second Aligned 4; %r = <<OpLoad %int %second Aligned 4 ~ OpCopyObject %int %v>>",
            "unproved | OpMemberDecorate %pair 1 Volatile @ %a = OpBitcast %to_pair %second; %q = OpBitcast %to_int %a; %v = OpLoad %int %q Aligned 4; %w = <<OpLoad %int %q Aligned 4 ~ OpCopyObject %int %v>>; %r = OpIAdd %int %v %w",
            "unproved | OpDecorate %to_pair ArrayStride 8; OpMemberDecorate %pair 1 Volatile @ %q = OpPtrAccessChain %to_int %p %x %one; %v = OpLoad %int %q Aligned 4; %w = <<OpLoad %int %q Aligned 4 ~ OpCopyObject %int %v>>; %r = OpIAdd %int %v %w",
            "unproved | OpMemberDecorate %pair 1 Volatile @ %q = OpSelect %to_int %c %first %second; %v = OpLoad %int %q Aligned 4; <<%w = OpLoad %int %q Aligned 4 ~ %w = OpCopyObject %int %v>>; %r = OpIAdd %int %v %w",
        ],
    );
}

/// A frame for a compute shader, which unlike a library reads back what it stores. It stores `%x` through `%second`, and
/// then has a part that gives `%r`. The part before that is the decorations.
const STORED: &str = "
    OpCapability Shader; OpCapability PhysicalStorageBufferAddresses; OpMemoryModel PhysicalStorageBuffer64 GLSL450
    OpEntryPoint GLCompute %main \"main\" %given; OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %pair Block; OpMemberDecorate %pair 0 Offset 0; OpMemberDecorate %pair 1 Offset 4
    OpDecorate %block Block; OpMemberDecorate %block 0 Offset 0; OpMemberDecorate %block 1 Offset 8; @
    %void = OpTypeVoid; %int = OpTypeInt 32 0; %zero = OpConstant %int 0; %one = OpConstant %int 1
    %pair = OpTypeStruct %int %int
    %to_pair = OpTypePointer PhysicalStorageBuffer %pair; %to_int = OpTypePointer PhysicalStorageBuffer %int
    %block = OpTypeStruct %to_pair %int; %to_block = OpTypePointer PushConstant %block
    %given = OpVariable %to_block PushConstant; %signature = OpTypeFunction %void
    %main = OpFunction %void None %signature; %start = OpLabel; %both = OpLoad %block %given
    %p = OpCompositeExtract %to_pair %both 0; %x = OpCompositeExtract %int %both 1
    %first = OpAccessChain %to_int %p %zero; %second = OpAccessChain %to_int %p %one
    OpStore %second %x Aligned 4; @; OpStore %first %r Aligned 4; OpReturn; OpFunctionEnd";

#[test]
fn a_load_that_is_known_from_a_store_keeps_its_alignment_and_its_precision() {
    let reload = |alignment: u32| {
        format!("%r = <<OpCopyObject %int %x ~ OpLoad %int %second Aligned {alignment}>>")
    };
    check_assembly(
        STORED,
        &[
            &format!("proved | @ {}", reload(4)),
            &format!("unproved: less defined | @ {}", reload(16)),
            &format!(
                "unproved: different values | OpMemberDecorate %pair 1 RelaxedPrecision @ {}",
                reload(4)
            ),
        ],
    );
}

#[test]
fn instructions_and_functions_make_no_new_promises() {
    check_assembly(
        FUNCTION,
        &[
            "unproved: less defined | @ OpDecorate %s NoSignedWrap @@ << ~ %s = OpIAdd %int %x %y>>; OpSelectionMerge %m None; OpBranchConditional %c %t %m; %t = OpLabel; <<%s = OpIAdd %int %x %y ~ >>; OpReturnValue %s; %m = OpLabel; OpReturnValue %x",
            "unproved | @@ %private = OpTypePointer Private %int; %v = OpVariable %private Private; %nullary = OpTypeFunction %int; %g = OpFunction %int <<None ~ Const>> %nullary; %l = OpLabel; OpStore %v %one; OpReturnValue %one; OpFunctionEnd @ %r = OpFunctionCall %int %g; OpReturnValue %r",
            "proved | @@ %nullary = OpTypeFunction %int; %g = OpFunction %int Const %nullary; %l = OpLabel; OpReturnValue %one; OpFunctionEnd @ %r = OpFunctionCall %int %g; %s = OpIAdd %int <<%r %x ~ %x %r>>; OpReturnValue %s",
        ],
    );
}
