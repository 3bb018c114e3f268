//! One rule of the model at a time: a change that it allows, next to one that it does not.

use shaderpipe_spirv::assemble;
use shaderpipe_spirv::prove::{Options, Outcome};
use shaderpipe_testkit::tools::require;

use crate::support::{COMPUTE, FRAGMENT, PROVED, check, pairs, prove, prove_with, side, summary};

#[test]
fn control_flow_has_one_form() {
    check(
        "comp",
        COMPUTE,
        &[
            "proved | <<if (n > 3) a[0] = 1; else a[1] = 2; ~ if (n <= 3) { a[1] = 2; return; } a[0] = 1;>>",
            "proved | uint g(uint v) { if (v > m) return 1; if (v == 0) return n; return 7; } @ a[0] = <<g(n) ~ n > m ? 1 : n != 0 ? 7 : n>>;",
            "proved | <<switch (n) { case 1: a[0] = 1; case 2: a[1] = 2; } ~ if (n == 1) a[0] = 1; if (n == 1 || n == 2) a[1] = 2;>>",
            "unproved | switch (n) { case 1: a[0] = 1; << ~ break;>> case 2: a[1] = 2; }",
            "unproved | if (n > 3 <<&& ~ ||>> m > 3) a[0] = 1;",
        ],
    );
}

#[test]
fn loops_match_trip_for_trip() {
    check(
        "comp",
        COMPUTE,
        &[
            "proved | uint <<p = 0, q = 0 ~ q = 0, p = 0>>; for (uint i = 0; i < n; i++) { uint s = <<p * q ~ q * p>>; p += s + 1; q ^= p; } a[0] = p - q;",
            "unproved | uint p = 0, q = 0; for (uint i = 0; i < n; i++) { p += 1; q += p; } a[0] = <<p ~ q>>;",
            "proved | <<[[unroll]] for (uint i = 0; i < 2; i++) { if (b[i] == 0) break; a[i] = i; } ~ if (b[0] != 0) { a[0] = 0; if (b[1] != 0) a[1] = 1; }>>",
            "proved | <<for (uint i = 0; i < 3; i++) a[i] = n; ~ a[0] = n; a[1] = n; a[2] = n;>>",
            "proved | <<for (uint i = 0; i < n; i++) if (b[i] == m) return; ~ bool r = false; for (uint i = 0; i < n; i++) if (b[i] == m) { r = true; break; } if (r) return;>> a[0] = 1;",
            "unproved: different loops | for (uint i = 0; i <<< ~ <=>> n; i++) a[i] = 1;",
            // The value after a loop is not the value on each trip of an equal loop.
            "unproved | uint k = 0; for (; k < n; k++) {} for (uint i = 0; i < n; i++) a[i] = <<i ~ k>>;",
            // A loop that does nothing may go, but may not come.
            "proved | <<for (uint i = 0; i != n; i += 2) {} ~ >> a[0] = 1;",
            "unproved: different loops | << ~ for (uint i = 0; i != n; i += 2) {}>> a[0] = 1;",
            // That the second loop ends says nothing of the first one's earlier trips.
            "unproved | uint i = 0, s = 0; for (;;) { <<if (i == 0) s += 100; else ~ >> s += 1; if (i >= n) break; i++; } while (i == 0) {} a[0] = s;",
        ],
    );
}

#[test]
fn memory_may_alias_and_effects_keep_their_order() {
    check(
        "comp",
        COMPUTE,
        &[
            "proved | a[n] = m; b[0] = <<a[n] ~ m>>;",
            "unproved | a[n] = m; b[1] = 0; b[0] = <<a[n] ~ m>>;",
            "unproved | <<a[n] = 1; b[m] = 2; ~ b[m] = 2; a[n] = 1;>>",
            "proved | shared uint s[64]; @ uint v = a[0]; s[I] = 1; b[0] = <<a[0] ~ v>>; barrier(); b[1] = s[n];",
            "proved | shared uint s[64]; @ <<s[I] = 1; ~ >> s[I] = 2; barrier(); b[1] = s[n];",
            "unproved | shared uint s[64]; @ <<s[I] = 1; ~ >> barrier(); b[0] = s[m]; barrier(); s[I] = 2;",
            "proved | <<shared uint s[64]; ~ >> @ <<s[I] = m; b[I] = s[I]; ~ b[I] = m;>> barrier();",
            "unproved | <<shared uint s[64]; ~ >> @ <<s[I] = m; ~ >> barrier(); b[I] = <<s[I] ~ m>>;",
            "unproved | shared uint s[64]; @ s[I] = m; barrier(); b[I] = <<s[I] ~ m>>;",
            "unproved | uint v = a[0]; atomicAdd(b[n], 1); b[0] = <<a[0] ~ v>>;",
            "unproved | layout(binding = 3) volatile buffer V { uint v; }; @ uint w = v; a[0] = w + <<v ~ w>>;",
            // Another invocation may own that word.
            "unproved | <<if (I == 0) a[0] = 1; ~ a[0] = I == 0 ? 1 : a[0];>>",
        ],
    );
}

#[test]
fn a_helper_invocation_does_not_load_what_it_stored_to_a_buffer() {
    check(
        "frag",
        &format!("{FRAGMENT} layout(binding = 1) buffer B {{ float b[]; }};"),
        &[
            "unproved | b[which] = uv.x; color = vec4(dFdx(<<b[which] ~ uv.x>>));",
            "unproved | b[which] = uv.x; color = vec4(dFdx(<<uv.x ~ b[which]>>));",
            "proved | b[which] = uv.x; float v = b[which]; color = vec4(v + <<b[which] ~ v>>);",
        ],
    );
}

#[test]
fn a_move_that_no_other_invocation_can_show_is_not_refuted() {
    let head = format!(
        "#extension GL_KHR_shader_subgroup_ballot : enable\n#extension GL_KHR_shader_subgroup_shuffle : enable\n{COMPUTE}"
    );
    check(
        "comp",
        &head,
        &[
            "unproved | <<if (I < 4) a[I] = subgroupBallotBitCount(uvec4(n)); ~ uint s = subgroupBallotBitCount(uvec4(n)); if (I < 4) a[I] = s;>>",
            "unproved | <<if (I < 4) a[I] = subgroupShuffle(I, 0); ~ uint s = subgroupShuffle(I, 0); if (I < 4) a[I] = s;>>",
            "refuted: moved | <<uint s = subgroupShuffle(I, 5); if (I < 4) a[I] = s; ~ if (I < 4) a[I] = subgroupShuffle(I, 5);>>",
        ],
    );
}

#[test]
fn a_transpose_only_moves_elements() {
    check(
        "comp",
        &format!(
            "{COMPUTE}\nlayout(binding = 3) buffer M {{ mat3x2 k; mat3 l; vec2 u; vec3 v; }};"
        ),
        &[
            "proved | v = <<transpose(k) * u ~ u * k>>;",
            "proved | u = <<v * mat2x3(k[0].x, k[1].x, k[2].x, k[0].y, k[1].y, k[2].y) ~ k * v>>;",
            "proved | u.x = <<transpose(k)[1][2] ~ k[2][1]>>;",
            "unproved | u.x = <<transpose(l)[1][2] ~ l[1][2]>>;",
            "unproved | v = <<v * l ~ l * v>>;",
            "unproved | l = <<transpose(l) * l ~ l * transpose(l)>>;",
        ],
    );
}

#[test]
fn specialization_constants_are_symbols() {
    check(
        "comp",
        COMPUTE,
        &[
            "proved | layout(constant_id = 0) const uint K = 1; @ a[0] = <<K * n + n ~ (K + 1) * n>>;",
            "unproved | layout(constant_id = 0) const uint K = 1; @ a[0] = K + <<K * n ~ n>>;",
            "unproved | layout(constant_id = 0) const uint K = 1; layout(constant_id = 1) const uint L = 1; @ a[0] = <<K - L ~ L - K>>;",
            "unproved: different interface | layout(constant_id = 0) const uint K = <<1 ~ 2>>; @ a[0] = K;",
        ],
    );
}

#[test]
fn what_no_run_shows_is_refuted() {
    check(
        "comp",
        COMPUTE,
        &[
            "refuted: moved | <<if (I < 8) a[I] = subgroupAdd(m); ~ uint s = subgroupAdd(m); if (I < 8) a[I] = s;>>",
            // Other invocations add their values too, so what this one knows of its own is no help.
            "unproved | uint s = subgroupAdd(I < 8 ? m : <<n ~ 0>>); if (I < 8) a[I] = s;",
            "refuted: lost | <<precise ~ >> float v = x * y + z; f[0] = v;",
            "proved | << ~ precise>> float v = x * y + z; f[0] = v;",
            "refuted: lost | layout(binding = 3) <<coherent ~ >> buffer V { uint v; }; @ v = n;",
        ],
    );
    check(
        "frag",
        FRAGMENT,
        &[
            "refuted: moved | color = vec4(0); <<float d = dFdx(uv.x); if (uv.y > t) color.x = d; ~ if (uv.y > t) color.x = dFdx(uv.x);>>",
            // These moves may do no harm.
            "unproved | color = vec4(0); <<float d = dFdx(uv.x); if (t > 0) color.x = d; ~ if (t > 0) color.x = dFdx(uv.x);>>",
            "unproved | <<color = texture(tex[0], uv); if (uv.x > t) discard; ~ if (uv.x > t) discard; color = texture(tex[0], uv);>>",
            "proved | color = vec4(0); <<vec4 c = textureLod(tex[0], uv, 0); if (uv.y > t) color = c; ~ if (uv.y > t) color = textureLod(tex[0], uv, 0);>>",
            "refuted: lost | color = texture(tex[<<nonuniformEXT ~ >>(which)], uv);",
            "refuted: spread | <<highp ~ mediump>> float v = uv.x; color = vec4(v * v);",
            "proved | <<mediump ~ highp>> float v = uv.x; color = vec4(v * v);",
        ],
    );
    let head = "layout(location = 0) in vec4 p; layout(location = 0) out vec4 q; layout(push_constant) uniform P { vec4 u, v; };";
    check(
        "vert",
        head,
        &[
            "refuted: changed | invariant gl_Position; @ gl_Position = <<p * u + p * v ~ p * v + p * u>>; q = p;",
            "proved | invariant gl_Position; @ gl_Position = p * u; q = <<p * u + p * v ~ p * v + p * u>>;",
            // A driver may fuse a product by one, and may sum a transposed product in another order.
            "unproved | invariant gl_Position; @ gl_Position = <<p * u ~ p * u * 1.0>> + v; q = p;",
            "unproved | invariant gl_Position; @ mat4 m = mat4(u, v, p, u); gl_Position = <<transpose(m) * p ~ p * m>>; q = p;",
            "unproved | invariant gl_Position; @ float s = 0; while (<<s * u.x + s * v.x ~ s * v.x + s * u.x>> < p.x) s++; gl_Position = vec4(s); q = p;",
            "refuted: lost | <<invariant gl_Position; ~ >> @ gl_Position = p * u; q = p;",
        ],
    );
}

#[test]
fn invocations_need_not_meet_in_a_case() {
    check(
        "comp",
        COMPUTE,
        &[
            "unproved | uint v = n; <<if (I == 0) v = m; if (I == 0 || I == 1) ~ switch (I) { case 0: v = m; case 1:>> a[I] = subgroupAdd(v); << ~ }>>",
            "unproved | <<if (I == 0 || I == 1) { ~ switch (I) { case 0: case 1:>> a[I] = subgroupAdd(n); }",
            "proved | switch (I) { case 0: case 1: a[I] = subgroupAdd(<<n + m ~ m + n>>); }",
            "proved | <<if (I == 0) a[0] = 1; ~ switch (I) { case 0: a[0] = 1; }>> b[I] = subgroupAdd(n);",
            "proved | <<switch (I) { case 0: ~ if (I == 0) {>> atomicAdd(a[0], 1); }",
            "unproved | <<if (I < 2) { ~ switch (uint(I < 2)) { case 1:>> barrier(); }",
        ],
    );
    check(
        "frag",
        FRAGMENT,
        &[
            "unproved | float v = uv.x; <<if (which == 0) v = t; { ~ switch (which) { case 0: v = t; default:>> color = vec4(dFdx(v)); }",
        ],
    );
}

#[test]
fn each_descriptor_keeps_its_non_uniform() {
    check(
        "frag",
        &format!("#extension GL_EXT_ray_query : enable\n{FRAGMENT}"),
        &[
            "refuted: lost | layout(binding = 1) uniform texture2D i[4]; layout(binding = 2) uniform sampler s[4]; @ color = texture(sampler2D(i[nonuniformEXT(which)], s[<<nonuniformEXT ~ >>(which)]), uv);",
            "refuted: lost | layout(binding = 1) uniform accelerationStructureEXT s[4]; @ rayQueryEXT q; rayQueryInitializeEXT(q, s[<<nonuniformEXT ~ >>(which)], 0, 255, uv.xxy, 0, uv.xyy, t);",
        ],
    );
}

#[test]
fn precision_falls_nowhere() {
    check(
        "frag",
        FRAGMENT,
        &[
            "refuted: spread | <<highp ~ mediump>> float v = 4097.0; color = vec4(v);",
            "proved | <<highp ~ mediump>> float v = 0.5; color = vec4(v);",
            "refuted: spread | float p[2] = float[2](uv.x, t); <<highp ~ mediump>> float q[2] = p; float r[2] = q; color = vec4(r[0]);",
            "refuted: spread | struct S { <<highp ~ mediump>> float v; }; @ S s; s.v = t; S r = s; color = vec4(r.v);",
            "proved | struct S { <<mediump ~ highp>> float v; }; @ S s; s.v = t; S r = s; color = vec4(r.v);",
            "refuted: spread | struct S { <<highp ~ mediump>> float v; }; S g() { return S(4097.0); } @ color = vec4(g().v);",
            "refuted: spread | uint u = which; <<mediump uint v = u; uint r = v; ~ int s = int(u); mediump int v = s; int w = v; uint r = w;>> color = vec4(r);",
        ],
    );
}

#[test]
fn comparisons_and_members_keep_their_precision() {
    for target in [
        "OpDecorate %less",
        "OpMemberDecorate %box 0",
        "OpDecorate %square",
    ] {
        let text = format!(
            r#"OpCapability Shader
            OpCapability Linkage
            OpMemoryModel Logical GLSL450
            OpDecorate %f LinkageAttributes "f" Export
            OpDecorate %k SpecId 0
            << ~ {target} RelaxedPrecision>>
            %bool = OpTypeBool
            %int = OpTypeInt 32 1
            %box = OpTypeStruct %int
            %k = OpSpecConstant %int 1
            %square = OpSpecConstantOp %int IMul %k %k
            %test = OpTypeFunction %bool %int
            %f = OpFunction %bool None %test
            %x = OpFunctionParameter %int
            %start = OpLabel
            %boxed = OpCompositeConstruct %box %x
            %y = OpCompositeExtract %int %boxed 0
            %less = OpSLessThan %bool %y %square
            OpReturnValue %less
            OpFunctionEnd"#
        );
        let [old, new] = [0, 1].map(|which| assemble(&side(&text, which)).unwrap());
        assert_ne!(prove(&old, &new), PROVED, "{target}");
    }
}

#[test]
fn an_unread_input_that_has_an_effect_stays() {
    if !require(&["glslc"]) {
        return;
    }
    let mut options = Options::default();
    options.may_drop_unused = true;
    let lines = [
        "<<int s = gl_SampleID; ~ >> color = vec4(t);",
        "<<vec2 s = gl_SamplePosition; ~ >> color = vec4(t);",
        "<<layout(location = 2) sample in float s; ~ >> @ color = vec4(t);",
    ];
    let head = "#extension GL_NV_geometry_shader_passthrough : enable
        layout(triangles) in; layout(passthrough, location = 0) in vec4 kept[];";
    let passed = ["<<layout(passthrough, location = 1) in vec4 lost[]; ~ >> @ gl_Layer = 1;"];
    for [old, new] in [
        pairs("frag", FRAGMENT, &lines),
        pairs("geom", head, &passed),
    ]
    .concat()
    {
        assert_eq!(
            summary(&prove_with(&old, &new, options)),
            "unproved: different interface"
        );
    }
}

#[test]
fn inexact_identities_apply_only_where_allowed() {
    if !require(&["glslc"]) {
        return;
    }
    let mut options = Options::default();
    options.inexact_floats = true;
    let lines = [
        "f[0] = <<x / 3.0 + 0.0 ~ x * (1.0 / 3.0)>>;",
        "f[0] = <<x / 4.0 ~ x * 0.25>>;",
        "precise float v = <<x / 3.0 ~ x * (1.0 / 3.0)>>; f[0] = v;",
    ];
    let [inexact, exact, precise] = &pairs("comp", COMPUTE, &lines)[..] else {
        unreachable!()
    };
    let allowed = |[old, new]: &[Vec<u32>; 2]| prove_with(old, new, options);
    assert_eq!(
        summary(&prove(&inexact[0], &inexact[1])),
        "unproved: different values"
    );
    assert_eq!(allowed(inexact), Outcome::Proved { is_inexact: true });
    assert_eq!(allowed(exact), PROVED);
    assert_eq!(summary(&allowed(precise)), "unproved: different values");
}

#[test]
fn unused_resources_may_go_only_where_allowed() {
    if !require(&["glslc"]) {
        return;
    }
    let [old, new] = &pairs(
        "comp",
        COMPUTE,
        &["<<layout(binding = 3) buffer V { uint v; }; ~ >> @ a[0] = n;"],
    )[0];
    let mut options = Options::default();
    assert_eq!(
        summary(&prove_with(old, new, options)),
        "unproved: different interface"
    );
    options.may_drop_unused = true;
    assert_eq!(prove_with(old, new, options), PROVED);
}

/// Two exported functions. `body` is the second's, which has the pointers `%p` and `%q`.
fn library(body: &str) -> Outcome {
    let text = format!(
        r#"OpCapability Shader
        OpCapability Linkage
        OpMemoryModel Logical GLSL450
        OpDecorate %twice LinkageAttributes "twice" Export
        OpDecorate %swap LinkageAttributes "swap" Export
        OpDecorate %outside LinkageAttributes "outside" Import
        %int = OpTypeInt 32 0
        %two = OpConstant %int 2
        %local = OpTypePointer Function %int
        %private = OpTypePointer Private %int
        %kept = OpVariable %private Private
        %unary = OpTypeFunction %int %int
        %binary = OpTypeFunction %int %local %local
        %outside = OpFunction %int None %unary
        %unused = OpFunctionParameter %int
        OpFunctionEnd
        %twice = OpFunction %int None %unary
        %x = OpFunctionParameter %int
        %first = OpLabel
        %sum = <<OpIAdd %int %x %x ~ OpIMul %int %x %two>>
        OpReturnValue %sum
        OpFunctionEnd
        %swap = OpFunction %int None %binary
        %p = OpFunctionParameter %local
        %q = OpFunctionParameter %local
        %second = OpLabel
        {}
        OpFunctionEnd"#,
        body.replace(';', "\n")
    );
    let [old, new] = [0, 1].map(|which| assemble(&side(&text, which)).unwrap());
    prove(&old, &new)
}

#[test]
fn a_library_is_proved_function_by_function() {
    assert_eq!(
        library("OpStore %p %two; %v = OpLoad %int %p; OpReturnValue <<%v ~ %two>>"),
        PROVED
    );
    for body in [
        "%v = OpLoad %int %p; OpStore %q %two; %w = OpLoad %int %p; OpReturnValue <<%w ~ %v>>",
        "<<OpStore %kept %two ~ >>; OpReturnValue %two",
        "OpStore %kept %two; %r = OpFunctionCall %int %outside %two; %v = OpLoad %int %kept; OpReturnValue <<%v ~ %two>>",
    ] {
        let Outcome::Unproved(gap) = library(body) else {
            panic!("{body} is decided");
        };
        assert_eq!(gap.entry.as_deref(), Some("swap"), "{body}");
    }
}

#[test]
fn a_gap_names_the_instructions_that_differ() {
    if !require(&["glslc"]) {
        return;
    }
    let [old, new] = &pairs(
        "frag",
        FRAGMENT,
        &["color = vec4(sqrt(<<sin ~ cos>>(uv.x)) * t);"],
    )[0];
    let Outcome::Unproved(gap) = prove(old, new) else {
        panic!("a sine is a cosine");
    };
    assert_eq!(
        gap.detail,
        "a value that goes into the output `color` is computed differently"
    );
    for (words, ids, function) in [
        (old, gap.old, spirv::GlslStd450Op::Sin),
        (new, gap.new, spirv::GlslStd450Op::Cos),
    ] {
        let module = shaderpipe_spirv::module::Module::parse(words.clone()).unwrap();
        assert_eq!(
            module.operands(module.def(ids[0]).unwrap())[1],
            function as u32
        );
    }
}
