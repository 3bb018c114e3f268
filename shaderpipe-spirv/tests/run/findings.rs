//! The faults that a run reports, and the sound shaders that resemble them.

use shaderpipe_spirv::run::{FindingKind, Format, Image, Shader};

use crate::glsl;

/// Line 1 of each compute shader.
const COMPUTE: &str = "layout(local_size_x = 128) in; layout(binding = 0) buffer B { uint d[]; }; shared uint tile[128]; shared uint one;";
const EXTENSIONS: &str = "#extension GL_KHR_shader_subgroup_basic : enable\n#extension GL_EXT_nonuniform_qualifier : enable\n#line 1";

fn allowing_all(shader: Shader) -> Shader {
    FindingKind::ALL.iter().copied().fold(shader, Shader::allow)
}

/// Each finding as `CODE LINE` or `CODE LINE RELATED`.
fn brief(results: &shaderpipe_spirv::run::Results) -> Vec<String> {
    let shown = results.findings().iter().map(|finding| {
        let lines = [&finding.location, &finding.related].into_iter().flatten();
        lines.fold(finding.kind.to_string(), |text, at| {
            format!("{text} {}", at.line)
        })
    });
    shown.collect()
}

/// The body starts on line 2.
#[track_caller]
fn compute(body: &str, expected: &[&str]) {
    let source = format!(
        "{EXTENSIONS}\n{COMPUTE} void main() {{ uint i = gl_LocalInvocationIndex;\n{body} }}"
    );
    if let Some(shader) = glsl("x.comp", &source) {
        let results = allowing_all(shader)
            .buffer("B", Vec::from_iter(0..128u32))
            .dispatch([1, 1, 1])
            .unwrap();
        assert_eq!(
            brief(&results),
            expected,
            "{body}\n{:#?}",
            results.findings()
        );
    }
}

#[track_caller]
fn fragment(body: &str, expected: &[&str]) {
    let source = format!(
        "{EXTENSIONS}\nlayout(binding = 0) uniform sampler2D maps[2]; layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color; void main() {{ int x = int(gl_FragCoord.x);\n{body} }}"
    );
    if let Some(shader) = glsl("x.frag", &source) {
        let map = Image::blank(Format::Rgba8, 4, 4).unwrap().with_mipmaps();
        let results = allowing_all(shader)
            .image("maps[0]", map.clone())
            .image("maps[1]", map)
            .draw(7, 5)
            .unwrap();
        assert_eq!(
            brief(&results),
            expected,
            "{body}\n{:#?}",
            results.findings()
        );
    }
}

#[test]
fn races_come_with_both_accesses() {
    compute("tile[i] = d[i];\nd[i] = tile[127 - i];", &["race 2 3"]);
    compute("tile[i] = d[i];\nd[i] = tile[i ^ 1];", &["race 3 2"]);
    compute(
        "tile[i] = i; barrier(); uint x = tile[i ^ 1];\ntile[i] = x + 200;",
        &["race 3 2"],
    );
    compute(
        "tile[i] = i; memoryBarrierShared();\nd[i] = tile[i ^ 1];",
        &["race 3 2"],
    );
    compute("one = i;", &["race 2 2"]);
    compute("uint x = d[i ^ 1];\nd[i] = x;", &["race 3 2"]);
    compute("if (i == 0) one = 0;\natomicAdd(one, 1);", &["race 3 2"]);
    compute(
        "tile[i] = i; subgroupBarrier();\nd[i] = tile[i & 31];",
        &["race 3 2"],
    );
}

#[test]
fn ordered_accesses_are_no_race() {
    compute("tile[i] = d[i]; barrier(); d[i] = tile[127 - i];", &[]);
    compute("tile[i] = d[i]; d[i] = tile[i] + d[i];", &[]);
    compute("one = 7; d[i] = one;", &[]);
    compute(
        "if (i == 0) one = 0; barrier(); atomicAdd(one, 1); barrier(); d[i] = one;",
        &[],
    );
    compute("tile[i] = i; subgroupBarrier(); d[i] = tile[i ^ 31];", &[]);
    compute(
        "tile[i] = 1; for (uint s = 64; s > 0; s /= 2) { barrier(); if (i < s) tile[i] += tile[i + s]; }",
        &[],
    );
}

#[test]
fn accesses_out_of_bounds_are_found() {
    compute(
        "tile[i] = i; barrier();\nd[i] = tile[i + 1];",
        &["out-of-bounds 3"],
    );
    compute("tile[i + 1] = i;", &["out-of-bounds 2"]);
    compute(
        "uint own[4] = uint[](0, 0, 0, 0);\nown[i % 5] = 1;",
        &["out-of-bounds 3"],
    );
    compute("d[i + 1] = 0;", &["out-of-bounds 2"]);
    compute("d[i - 1] = 0;", &["out-of-bounds 2"]);
    compute("d[i] = uvec4(1)[i % 5];", &["out-of-bounds 2"]);
    compute("if (i < 127) tile[i + 1] = i;", &[]);
}

#[test]
fn an_uninitialized_value_is_found_where_it_matters() {
    compute("uint sum;\nsum += i;\nd[i] = sum;", &["uninitialized 3 4"]);
    compute(
        "uint x; if (i != 9) x = 1;\nuint y = x * 2;\nd[i] = y;",
        &["uninitialized 3 4"],
    );
    compute(
        "if (i < 100) tile[i] = i; barrier();\nuint x = tile[i];\nd[i] = x;",
        &["uninitialized 3 4"],
    );
    compute(
        "uint x;\ntile[i] = x; barrier();\nd[i] = tile[0];",
        &["uninitialized 3 4"],
    );
    compute("uint x;\nuint y = x;\nd[y] = 1;", &["uninitialized 3 4"]);
    compute("uvec2 v; v.x = i; uvec2 w = v; d[i] = w.x;", &[]);
    compute("uint x; if (i > 3) x = i; if (i > 3) d[i] = x;", &[]);
    fragment(
        "vec3 sum;\nsum += uv.xyx;\ncolor = vec4(sum, 1);",
        &["uninitialized 3"],
    );
    fragment("if (x != 2) color = vec4(1);", &["unwritten-output 2"]);
}

#[test]
fn divergence_is_found_where_it_is_not_allowed() {
    compute("if (i < 64)\nbarrier();", &["divergent-barrier 3"]);
    compute("if (i == 5) return;\nbarrier();", &["divergent-barrier 3"]);
    compute("if (d[0] == 0) barrier();", &[]);
    fragment(
        "color = vec4(0); if (x == 2)\ncolor = vec4(dFdx(uv.x));",
        &["divergent-derivative 3"],
    );
    fragment(
        "color = vec4(0); if (x == 2)\ncolor = texture(maps[0], uv);",
        &["divergent-derivative 3"],
    );
    fragment(
        "if (x == 2) discard;\ncolor = texture(maps[0], uv);",
        &["divergent-derivative 3"],
    );
    fragment(
        "color = vec4(0); if (x == 2) color = textureLod(maps[0], uv, 0);",
        &[],
    );
    fragment("color = texture(maps[0], uv); if (x == 2) discard;", &[]);
    fragment(
        "color = textureLod(maps[x & 1], uv, 0);",
        &["divergent-index 2"],
    );
    fragment(
        "color = textureLod(maps[nonuniformEXT(x & 1)], uv, 0);",
        &[],
    );
}

#[test]
fn a_fragment_that_branches_on_an_undefined_value_loses_only_its_pixel() {
    let shader = crate::shader!(
        "x.frag",
        "layout(location = 0) out vec4 color;
        void main() { color = vec4(1); if (sqrt(gl_FragCoord.x - 1.0) > 9.0) color = vec4(0); }"
    );
    crate::fails(
        shader.draw(3, 1),
        &[
            "x.frag:2: undefined: in pixel (0, 0), `sqrt`",
            "decides a branch",
        ],
    );
    let results = allowing_all(shader).draw(3, 1).unwrap();
    let picture = results.picture(0).unwrap();
    assert_eq!(
        [picture.texel(0, 0), picture.texel(1, 0)],
        [None, Some([1.0; 4])]
    );
    assert_eq!(
        Image::from_png(&picture.to_png().unwrap()).unwrap().bytes()[..4],
        [255, 0, 255, 255]
    );
}
