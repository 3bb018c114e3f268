//! Edits that seeds alone do not show, and refactors that aimed tests must not be fooled by. The truths are
//! model-labelled. In each line `[[old | new]]` marks what changes, and what comes before `@` lies outside `main`.

use shaderpipe_spirv::Verdict::{self, Different, Inconclusive, Same};
use shaderpipe_spirv::{CompareOptions, Comparison};

use crate::support::{assert_verdict, compare_with, compile};

const COMPUTE: &str = "
    #extension GL_EXT_nonuniform_qualifier : enable
    #extension GL_KHR_shader_subgroup_ballot : enable
    #extension GL_KHR_shader_subgroup_arithmetic : enable
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer A { float a[]; };
    layout(binding = 1) buffer B { float b[]; };
    layout(binding = 2) readonly buffer U { uint u[]; };
    layout(binding = 3) buffer V { uint v[]; };
    layout(push_constant) uniform P { uint n; uint mode; float k; int d; };
    HEAD
    void main() { uint i = gl_GlobalInvocationID.x, l = gl_LocalInvocationID.x; BODY }";

const FRAGMENT: &str = "
    #extension GL_EXT_nonuniform_qualifier : enable
    layout(location = 0) in vec2 uv;
    layout(location = 1) in vec3 normal;
    layout(location = 0) out vec4 color;
    layout(binding = 0) uniform sampler2D tex;
    layout(binding = 1) uniform U { vec4 tint; vec3 light; float t; int count; };
    HEAD
    void main() { BODY }";

const VERTEX: &str = "
    layout(location = 0) in vec3 p;
    layout(binding = 0) uniform U { mat4 m; float s; };
    HEAD
    void main() { BODY }";

/// One side of a line.
fn source(template: &str, line: &str, side: usize) -> String {
    let mut parts = line.split("[[");
    let start = parts.next().unwrap().to_owned();
    let text = parts.fold(start, |text, part| {
        let (mark, rest) = part.split_once("]]").unwrap();
        text + mark.split(" | ").nth(side).unwrap() + rest
    });
    let (head, body) = text.split_once('@').unwrap_or(("", &text));
    template.replace("HEAD", head).replace("BODY", body)
}

fn modules(name: &str, template: &str, lines: &[&str]) -> Vec<[Vec<u32>; 2]> {
    let sources: Vec<_> = lines
        .iter()
        .flat_map(|line| [0, 1].map(|side| source(template, line, side)))
        .collect();
    compile(name, &sources)
        .unwrap_or_default()
        .as_chunks()
        .0
        .to_vec()
}

#[track_caller]
fn check(name: &str, template: &str, verdict: Verdict, lines: &[&str]) {
    let mut faults = Vec::new();
    for (line, [old, new]) in lines.iter().zip(modules(name, template, lines)) {
        let run = |replay| {
            compare_with(&old, &new, |options| {
                (options.fast_math, options.replay) = (verdict == Same, replay)
            })
        };
        let found = run(None);
        if found.verdict != verdict {
            faults.push(format!(
                "{line}\n  {} {:?} {:?}",
                found.verdict, found.untested, found.counterexample
            ));
        } else if let Some(example) = found.counterexample {
            assert_eq!(
                run(Some(example.seed)).counterexample,
                Some(example),
                "{line}"
            );
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn rare_integers_and_large_ids() {
    let table = |odd: u32| {
        (0..300)
            .map(|at| if at == 217 { odd } else { at * 3 }.to_string())
            .collect::<Vec<_>>()
            .join(",")
    };
    let table = format!(
        "const uint T[300] = uint[]([[{} | {}]]); @ v[i] = T[u[i] % 300];",
        table(1),
        table(2)
    );
    #[rustfmt::skip]
    check("x.comp", COMPUTE, Different, &[
        "if (i >= n) return; b[i] = a[ [[i | i & 0xFFFFF]] ];",
        "if (i >= n) return; b[i] = float([[i | i % 70000]]);",
        "b[i] = a[i]; if (gl_WorkGroupID.y == 613 && gl_WorkGroupID.z == 9) b[i] = [[0 | 1]];",
        "b[i] = a[ [[gl_NumWorkGroups.x | min(gl_NumWorkGroups.x, 40000)]] ];",
        "v[i] = 1; if (u[i] * 40503 + 17 == n * 3) v[i] = [[2 | 3]];",
        "v[i] = 1; if ((u[i] ^ mode) >> 20 == 0xABC && (n & 0xF0) == 0x90) v[i] = [[2 | 3]];",
        "v[i] = 1; if (n / 1000 == 77 && n % 1000 == 123) v[i] = [[2 | 3]];",
        "v[i] = 1; if (bitfieldExtract(u[i], 9, 13) == 7001) v[i] = [[2 | 3]];",
        "v[i] = 1; if (l == 41 && u[i] == 90210) v[i] = [[2 | 3]];",
        "switch (mode - 7000) { case 13: v[i] = 1; break; case 950: v[i] = [[2 | 3]]; break; default: v[i] = 0; }",
        "uint s = 0; for (uint j = 0; j < min(n, [[3000 | 2999]]); j++) s += u[j] + 1; v[i] = s;",
        "uint s = 0; for (uint j = 0; j < n; j++) s += j == 700 ? [[1 | 2]] : 3; v[i] = s;",
        "v[i] = [[(u[i] + n) / 2 | u[i] / 2 + n / 2 + (u[i] & n & 1)]];",
        "v[i] = [[d / 4 | d >> 2]];",
        "v[i] = min(a.length(), [[100000 | 100001]]);",
        "v[i] = [[uint(a[i] * 1000) | uint(a[i] * 1000) & 0xFFFFF]];",
        &table,
    ]);
}

#[test]
fn edges_of_floats() {
    #[rustfmt::skip]
    check("x.comp", COMPUTE, Different, &[
        "b[i] = a[i] * 3 + k [[> | >=]] 0.731 ? 1 : 0;",
        "b[i] = a[i] / [[max(k * k, 1e-7) | (k * k)]];",
        "b[i] = [[min(a[i], 65504) | a[i] ]];",
        "b[i] = a[i] * [[1e-8 | 3e-8]];",
        "b[i] = abs(a[i] - k) < [[1e-4 | 1e-3]] ? 1 : 0;",
        "b[i] = [[isinf(a[i] + k) ? 0 : a[i] + k | a[i] + k]];",
        "b[i] = exp(-(a[i] - 40) * (a[i] - 40) * [[8 | 9]]);",
        "b[i] = [[floor | trunc]](a[i] + 300);",
    ]);
}

#[test]
fn textures_and_fragments() {
    #[rustfmt::skip]
    check("x.frag", FRAGMENT, Different, &[
        "color = min(texture(tex, uv), [[64.0 | 65.0]]);",
        "color = [[max(texture(tex, uv), -30.0) | texture(tex, uv)]];",
        "vec4 c = texture(tex, uv); color = c.r == 0.25 && c.g > 0.9 ? [[tint | tint.bgra]] : c;",
        "vec4 c = texture(tex, uv); color = [[c.a != c.a ? tint : c | c]];",
        "color = vec4(textureSize(tex, 0).x > [[4096 | 8192]]);",
        "color = texelFetch(tex, ivec2(gl_FragCoord.xy) [[ | & 8191]], 0);",
        "color = vec4(textureQueryLevels(tex) > [[11 | 12]]);",
        "color = tint; if (ivec2(gl_FragCoord.xy) == ivec2(1917, 1079)) color.a = [[0 | 1]];",
        "color = vec4(pow(max(dot(normalize(normal), normalize(light)), 0), [[2000 | 3000]]));",
        "color = tint * smoothstep(0.998, [[0.999 | 0.9995]], dot(normalize(normal), light));",
        "float fog = clamp((length(normal - light) - 500) / 100, 0, 1); color = mix(tint, vec4([[0.5 | 0.6]]), fog);",
        "color = tint; if (texture(tex, uv).a [[< | <=]] 0.333) discard;",
        "layout(binding = 2) uniform usampler2D ids; @ color = texture(ids, uv).r == 0xFFFFFFFEu ? [[tint | -tint]] : vec4(1);",
    ]);
}

#[test]
fn orders_of_invocations() {
    #[rustfmt::skip]
    check("x.comp", COMPUTE, Different, &[
        "shared float s[64]; @ s[l] = a[i]; barrier(); float x = s[63 - l]; [[barrier(); | ]] s[l] = k; barrier(); b[i] = x + s[0];",
        "shared uint s; @ if (l == 0) s = 0; [[barrier(); | ]] atomicMax(s, u[i]); barrier(); v[i] = s;",
        "shared float s[64]; @ s[l] = a[i]; barrier(); for (uint w = 32; w > 0; w /= 2) { if (l < w) s[l] += s[l + w]; [[barrier(); | if (w > 4) barrier();]] } if (l == 0) b[i] = s[0];",
        "if (l == 0) [[atomicAdd(v[0], n) | v[0] += n]];",
        "[[atomicOr(v[u[i] ], 1) | v[u[i] ] |= 1]];",
        "v[i] = subgroupAdd(u[i]) + i / [[gl_SubgroupSize | 32]];",
    ]);
}

#[test]
fn modes_and_qualifiers() {
    #[rustfmt::skip]
    check("x.frag", FRAGMENT, Different, &[
        "[[layout(early_fragment_tests) in; | ]] @ color = tint;",
        "layout(location = 3) [[centroid | ]] in float w; @ color = vec4(w);",
        "layout(binding = 2) uniform [[ | mediump]] sampler2D other; @ color = texture(other, uv);",
        "[[ | mediump]] float x = t * uv.x; color = vec4(x);",
        "layout(binding = 2) uniform sampler2D all[]; layout(location = 3) flat in int id; @
         color = texture(all[nonuniformEXT(id)], uv) + texture(all[ [[nonuniformEXT | ]](id + 1)], uv);",
    ]);
    #[rustfmt::skip]
    check("x.vert", VERTEX, Different, &[
        "[[invariant gl_Position; | ]] @ gl_Position = m * vec4(p, 1);",
        "[[precise | ]] float x = p.x * s + p.y; gl_Position = vec4(x);",
        "gl_Position = vec4(p, [[gl_VertexIndex | gl_VertexIndex & 0xFFFFFF]]);",
    ]);
    #[rustfmt::skip]
    check("x.comp", COMPUTE, Different, &[
        "layout(binding = 4) [[volatile | ]] buffer W { uint w; }; @ v[i] = w;",
        "layout(binding = 4, [[r32f | r16f]]) uniform image2D image; @ imageStore(image, ivec2(i), vec4(k));",
        // A read of a descriptor array moves out of the loop that made its index uniform.
        "layout(binding = 4) uniform M { uint row; } all[64]; @ uint x, first;
         for (;;) { first = subgroupBroadcastFirst(l); if (first == l) { [[x = all[first].row; | ]] break; } } v[i] = [[x | all[first].row]];",
    ]);
    let aliased = "#extension GL_EXT_spirv_intrinsics : require\n spirv_decorate(20) layout(binding = 0) buffer B { uint d[]; } b;
                   spirv_decorate(20) layout(binding = 1) uniform M { uvec4 row; } m; HEAD void main() { BODY }";
    check(
        "x.comp",
        aliased,
        Different,
        &["uvec4 x = m.row; b.d[256] = 7; b.d[0] = [[x | m.row]].z;"],
    );
}

#[test]
fn what_tests_cannot_show_is_left_open() {
    #[rustfmt::skip]
    check("x.comp", COMPUTE, Inconclusive, &[
        "v[i] = 1; if (u[i] * u[i] == 2) v[i] = [[2 | 3]];",
        "v[i] = u[i] * 2 == 1 ? [[2 | 3]] : 4;",
        "b[i] = k + min(abs(k), 0) * (a[i] + [[1 | 2]]);",
        "v[i] = n; [[memoryBarrierBuffer(); | ]] atomicAdd(v[4096], 1);",
    ]);
}

#[test]
fn refactors_are_the_same() {
    #[rustfmt::skip]
    check("x.comp", COMPUTE, Same, &[
        "b[i] = [[a[i] / 3 | a[i] * (1.0 / 3)]] > k ? 1 : 0;",
        "b[i] = [[(a[i] + k) * (a[i] - k) | a[i] * a[i] - k * k]];",
        "b[i] = [[mix(a[i], k, 0.3) | a[i] + (k - a[i]) * 0.3]];",
        "b[i] = [[a[i] < k ? a[i] : k | min(a[i], k)]];",
        "[[if (i < n) b[i] = a[i]; | if (i >= n) return; b[i] = a[i];]]",
        "v[i] = [[u[i] % 256 + u[i] / 16 | (u[i] & 255) + (u[i] >> 4)]];",
        "layout(binding = 4) buffer W { [[float | uint]] w[]; }; @ b[i] = [[w[i] | uintBitsToFloat(w[i])]] * 2;",
        "layout(binding = 4) buffer W { [[uvec2 | uint]] w[]; }; @ v[i] = [[w[i].y | w[2 * i + 1] ]];",
        "shared float s[64]; @ s[l] = a[i]; [[memoryBarrierShared(); | ]] barrier(); b[i] = s[63 - l];",
    ]);
    #[rustfmt::skip]
    check("x.frag", FRAGMENT, Same, &[
        "color = vec4([[distance(normal, light) | sqrt(dot(normal - light, normal - light))]]);",
        "float x = clamp(t, 0, 1); color = vec4([[smoothstep(0, 1, t) | x * x * (3 - 2 * x)]]);",
        "color = texture(tex, [[uv * 0.5 + 0.5 | (uv + 1) / 2]]);",
    ]);
}

fn in_build(old: &[u32], new: &[u32], inexact_floats: bool) -> Comparison {
    let mut options = CompareOptions::for_build(3, inexact_floats);
    options.prove = false;
    shaderpipe_spirv::compare(old, new, &options).unwrap()
}

#[test]
fn allowed_rounding_is_no_fault_however_it_is_magnified() {
    let bits = |new| format!("v[i] = floatBitsToUint(float(u[i] & 255) [[/ 255 | {new}]]);");
    let hash = |new| {
        format!(
            "b[i] = fract(sin(dot(vec2(a[i], k) [[/ 3 | {new}]], vec2(17.3, 61.7))) * 39451.7); v[i] = [[n | n]];"
        )
    };
    let plain = "b[i] = a[i] [[/ 3 | * 0.334]];";
    let lines = [
        &bits("* (1.0 / 255)"),
        &hash("* (1.0 / 3)"),
        &hash("* (1.0 / 3)").replace("| n]]", "| d]]"),
        plain,
        &bits("* (1.0 / 256)"),
    ];
    for (at, [old, new]) in modules("x.comp", COMPUTE, &lines).iter().enumerate() {
        assert_verdict(&in_build(old, new, false), Different);
        let found = in_build(old, new, true);
        assert_eq!(
            found.verdict == Different,
            at >= 2,
            "{}: {found:?}",
            lines[at]
        );
    }
}

#[test]
fn a_difference_that_a_build_solved_for_replays_in_diff() {
    for [old, new] in modules(
        "x.comp",
        COMPUTE,
        &["v[i] = 1; if (u[i] * 40503 + 17 == n * 3) v[i] = [[2 | 3]];"],
    ) {
        let example = in_build(&old, &new, false).counterexample.unwrap();
        let again = compare_with(&old, &new, |options| {
            (options.replay, options.tolerance) = (Some(example.seed), 0.0)
        });
        assert_eq!(again.counterexample, Some(example));
    }
}

#[test]
fn long_vectors_and_parameters_by_value_are_run() {
    let long = "OpCapability Shader OpCapability LongVectorEXT OpExtension \"SPV_EXT_long_vector\" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %buffer OpExecutionMode %main LocalSize 1 1 1 OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0 OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
        %void = OpTypeVoid %fn = OpTypeFunction %void %u = OpTypeInt 32 0 %0u = OpConstant %u 0 %8u = OpConstant %u 8
        %long = OpTypeVectorIdEXT %u %8u %Block = OpTypeStruct %long %pBlock = OpTypePointer StorageBuffer %Block
        %plong = OpTypePointer StorageBuffer %long %buffer = OpVariable %pBlock StorageBuffer
        %main = OpFunction %void None %fn %start = OpLabel %p = OpAccessChain %plong %buffer %0u %v = OpLoad %long %p
        %w = OpVectorShuffle %long %v %v 7 6 5 4 3 2 1 [[0 | 1]] OpStore %p %w OpReturn OpFunctionEnd";
    let kernel = "OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %main \"main\"
        [[OpDecorate %copy FuncParamAttr ByVal | ]] %void = OpTypeVoid %u = OpTypeInt 32 0 %1u = OpConstant %u 1 %9u = OpConstant %u 9
        %local = OpTypePointer Function %u %global = OpTypePointer CrossWorkgroup %u
        %kernel = OpTypeFunction %void %global %helper = OpTypeFunction %void %local
        %scribble = OpFunction %void None %helper %copy = OpFunctionParameter %local %top = OpLabel OpStore %copy %9u OpReturn OpFunctionEnd
        %main = OpFunction %void None %kernel %out = OpFunctionParameter %global %start = OpLabel %x = OpVariable %local Function %1u
        %call = OpFunctionCall %void %scribble %x %y = OpLoad %u %x OpStore %out %y OpReturn OpFunctionEnd";
    for text in [long, kernel] {
        let [old, new] =
            [0, 1].map(|side| shaderpipe_spirv::assemble(&source("HEADBODY", text, side)).unwrap());
        assert_verdict(&in_build(&old, &old, false), Same);
        assert_verdict(&in_build(&old, &new, false), Different);
    }
}
