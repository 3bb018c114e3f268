//! Each lint warns at the right line of a shader that has its fault, and not of one that only looks like it.
//!
//! In each shader, a line that ends in a comment must get the lints that the comment names, and no other line any.

use shaderpipe_spirv::lint::lint;
use shaderpipe_spirv::module::Module;

use crate::support::compile_with;

const COMPUTE: &str = "#extension GL_EXT_nonuniform_qualifier : enable
    #extension GL_KHR_shader_subgroup_ballot : enable
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer D { float d[]; };
    layout(binding = 1) buffer U { uint u[]; };
    layout(binding = 2) uniform M { float row; } all[64];
    layout(push_constant) uniform P { uint n; uint mode; };
    shared float tile[64];
    void sync() { BARRIER }
    void main() { uint i = gl_GlobalInvocationID.x, l = gl_LocalInvocationIndex;
    BODY
    }";

const FRAGMENT: &str = "#extension GL_EXT_nonuniform_qualifier : enable
    layout(location = 0) in vec2 uv;
    layout(location = 1) flat in int id;
    layout(location = 0) out vec4 color;
    layout(binding = 0) uniform sampler2D tex;
    layout(binding = 1) uniform sampler2D all[];
    layout(binding = 2) uniform U { vec4 lights[4]; int count; int mode; };
    void paint() { color = vec4(1); }
    void main() {
    BODY
    }";

#[track_caller]
fn check(name: &str, template: &str, bodies: &[&str]) {
    let sources: Vec<_> = bodies
        .iter()
        .map(|body| template.replace("BODY", body))
        .collect();
    let mut faults = Vec::new();
    for (source, words) in sources
        .iter()
        .zip(compile_with(name, &sources, &["-g"]).unwrap_or_default())
    {
        let marked = (1..)
            .zip(source.lines())
            .filter_map(|(line, text)| Some((line, text.split_once("// ")?.1)));
        let findings = lint(&Module::parse(words).unwrap());
        let found = findings
            .iter()
            .map(|it| (it.location.as_ref().unwrap().line, it.kind.code()));
        if !marked.eq(found) {
            faults.push(format!(
                "{}\n  {findings:?}",
                &source[source.find("void main").unwrap()..]
            ));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn kernels(bodies: &[&str]) {
    check("x.comp", &COMPUTE.replace("BARRIER", "barrier();"), bodies);
}

#[test]
fn races() {
    kernels(&[
        "tile[l] = d[i];\n d[i] = tile[63 - l]; // race",
        "tile[l] = d[i]; barrier(); d[i] = tile[63 - l];",
        "if (i < n)\n d[i] = d[i + 1]; // race",
        "if (l == 0)\n d[0] += d[i + 1]; // race",
        "atomicAdd(u[0], 1);",
        "if (mode == 1) u[i] = 1; if (mode == 2) u[i] = 2;\n d[0] = l; // race",
        // The application's data may keep these apart.
        "d[u[i]] = l;",
        "d[i * n] += l;",
        "if (u[i] == mode) d[0] = l;",
    ]);
}

#[test]
fn spec_constants_are_the_applications_to_choose() {
    let chosen = FRAGMENT.replace(
        "void paint",
        "layout(constant_id = 1) const int MODE = 0; void paint",
    );
    check(
        "x.frag",
        &chosen,
        &["switch (MODE) { case 0: color = vec4(1); break; case 1: paint(); }"],
    );
    let sized = COMPUTE.replace(
        "local_size_x = 64) in;",
        "local_size_x_id = 0) in; layout(constant_id = 1) const uint STEP = 2;",
    );
    let bodies = [
        "tile[l / STEP] = d[i];",
        "tile[l] = 1;\n d[i] = tile[l ^ 1]; // race",
    ];
    check("x.comp", &sized.replace("BARRIER", ""), &bodies);
}

#[test]
fn accesses_out_of_bounds() {
    kernels(&[
        "if (i >= n) return;\n tile[l + 1] = 1; // out-of-bounds",
        "float w[3] = {1, 2, 3}; if (mode == 90210) for (int k = 0; k <= 3; k++)\n d[i] += w[k]; // out-of-bounds",
        "float w[3] = {1, 2, 3}; d[i] = w[mode];",
        "float w[3] = {1, 2, 3}; if (l < n) d[i] = w[l];",
    ]);
    check(
        "x.frag",
        FRAGMENT,
        &["color = vec4(0); for (int k = 0; k < count; k++) color += lights[k];"],
    );
}

#[test]
fn uninitialized_reads() {
    check(
        "x.frag",
        FRAGMENT,
        &[
            "vec2 sum; for (int k = 0; k < 4; k++)\n sum += uv; // uninitialized\n color = sum.xyxy;",
            "float x; if (uv.x > 0.5) x = 1;\n color = vec4(x); // uninitialized",
            "float x; if (uv.x > 0.5) x = 1; color = vec4(0); if (uv.x > 0.75) color.x = x;",
            "float x; switch (mode) { case 1: x = 1; break; case 2: x = 2; } color = vec4(x);",
            "vec4 c; c.rgb = uv.xyx; color = c;",
            "float alpha;\n color = vec4(uv, 0, alpha); // uninitialized",
            "float x; if (mode == 1) x = 1; else if (mode == 2) x = 2; color = vec4(x);",
        ],
    );
    kernels(&["if (l < 32) tile[l] = 1; barrier();\n d[i] = tile[l]; // uninitialized"]);
}

#[test]
fn divergent_barriers() {
    kernels(&[
        "if (i >= n) return;\n barrier(); // divergent-barrier\n d[i] = 1;",
        "for (uint k = 0; k < l; k++)\n barrier(); // divergent-barrier\n d[i] = 1;",
        "if (l < 8) d[i] = 1; sync(); for (uint k = 0; k < n; k++) sync();",
        "if (i / 64 >= n) return; barrier(); d[i] = 1;",
    ]);
    check(
        "x.comp",
        &COMPUTE.replace("BARRIER", "barrier(); // divergent-barrier\n"),
        &["if (l < 8) sync(); d[i] = 1;"],
    );
}

#[test]
fn divergent_derivatives() {
    check(
        "x.frag",
        FRAGMENT,
        &[
            "color = vec4(0); if (uv.x > 0.5)\n color = texture(tex, uv); // divergent-derivative",
            "color = vec4(0); if (uv.x > 0.5) return;\n color.x = dFdx(uv.y); // divergent-derivative",
            "color = vec4(0); bool is_near = false; if (uv.x > 0.5) is_near = true; if (is_near)\n color.x = fwidth(uv.y); // divergent-derivative",
            "color = vec4(0); if (uv.x > 0.5) color = textureLod(tex, uv, 0); color += texture(tex, uv);",
            "color = vec4(0); if (id > 2 || mode == 1) color = texture(tex, uv);",
            "if (uv.x > 0.5) discard; color = texture(tex, uv);",
        ],
    );
}

#[test]
fn divergent_indices() {
    check(
        "x.frag",
        FRAGMENT,
        &[
            "color = texture(all[id], uv); // divergent-index",
            "color = texture(all[nonuniformEXT(id)], uv) + texture(all[mode], uv);",
            "color = vec4(0); if (id > 2) { int k = mode; color = texture(all[k], uv); }",
        ],
    );
    let waterfall = "uint first; for (;;) { first = subgroupBroadcastFirst(l); if (first == l) { d[i] = all[first].row; break; } }";
    kernels(&[
        waterfall,
        &format!("{waterfall}\n d[i] += all[first].row; // divergent-index"),
    ]);
}

#[test]
fn unwritten_outputs() {
    check(
        "x.frag",
        FRAGMENT,
        &[
            "if (uv.x > 0.5) return;\n color = vec4(1); // unwritten-output",
            "color = vec4(1); if (mode == 3)\n gl_FragDepth = 0; // unwritten-output",
            "if (uv.x > 0.5) paint(); else discard;",
            "if (uv.x > 0.5) color = vec4(1); if (uv.x <= 0.5) color = vec4(0);",
            "if (mode == 0) color = vec4(1); if (mode == 1) paint();",
            "switch (mode) { case 1: color = vec4(1); break; case 2: paint(); }",
        ],
    );
}
