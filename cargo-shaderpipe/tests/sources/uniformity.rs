//! WGSL's uniformity rules, on the target `webgpu`. The verdicts are model-labelled, from the specification.

use shaderpipe_testkit::tools::require;

use crate::project::{Project, assert_has};

const DECLARATIONS: &str = "
@group(0) @binding(0) var<uniform> u: u32;
@group(0) @binding(1) var<storage> ro: array<u32>;
@group(0) @binding(2) var<storage, read_write> rw: array<u32>;
@group(0) @binding(3) var t: texture_2d<f32>;
@group(0) @binding(4) var s: sampler;
@group(0) @binding(5) var image: texture_storage_2d<r32uint, read_write>;
var<private> own: u32;
var<workgroup> tile: array<u32, 4>;
var<workgroup> counter: atomic<u32>;
fn sync() { workgroupBarrier(); }
fn sync_if(x: u32) { if x > 0 { sync(); } }
fn sync_if_at(p: ptr<function, u32>) { sync_if(*p); }
fn first(x: u32, y: u32) -> u32 { return x; }
fn sign_of(x: u32) -> u32 { if x > 0 { return 1; } return 0; }
fn put(p: ptr<function, u32>, x: u32) { *p = x; }
fn put_if(p: ptr<function, u32>, x: u32) { if x > 0 { return; } *p = 1; }
fn get_own() -> u32 { return own; }
fn synced() -> bool { sync(); return true; }
@diagnostic(off, derivative_uniformity) fn lax(x: f32) -> f32 { return dpdx(x); }
";

/// `n` differs between invocations. Each row has a body that a browser takes, and a like one that it refuses.
#[rustfmt::skip]
const KERNELS: &[(&str, &str)] = &[
    ("if u > 0 { sync(); }", "if n > 0 { sync(); }"),
    ("if group.x > 0 { storageBarrier(); }", "if n > 0 {} else { storageBarrier(); }"),
    ("sync_if(ro[u] + arrayLength(&rw));", "sync_if(ro[n]);"),
    ("sync_if(textureDimensions(image).x);", "sync_if(textureLoad(image, vec2u()).x);"),
    ("sync_if(workgroupUniformLoad(&tile[u]));", "sync_if(tile[u]);"),
    ("_ = workgroupUniformLoad(&tile)[n];", "_ = workgroupUniformLoad(&tile[n]);"),
    ("rw[0] = n; sync();", "sync_if(rw[0]);"),
    ("atomicAdd(&counter, n); sync();", "sync_if(atomicAdd(&counter, 1));"),
    ("sync_if(first(u, n));", "sync_if(first(n, u));"),
    ("sync_if(sign_of(u));", "sync_if(sign_of(n));"),
    ("_ = get_own(); sync();", "sync_if(get_own());"),
    ("if n > 0 { rw[0] = 1; } sync();", "if n > 0 { return; } sync();"),
    ("_ = synced() && n > 0;", "_ = n > 0 && synced();"),
    ("_ = (n > 0) | synced();", "_ = n > 0 || synced();"),
    ("var x = n; x = 1; sync_if(x);", "var x = 1u; x += n; sync_if(x);"),
    ("var x = vec2(n); x = vec2(); sync_if(x.x);", "var x = vec2(n); x.x = 0; sync_if(x.x);"),
    ("var x = vec2u(); x[u] = 1; sync_if(x.x);", "var x = vec2u(); x[n] = 1; sync_if(x.x);"),
    ("var x = 0u; if u > 0 { x = 1; } sync_if(x);", "var x = 0u; if n > 0 { x = 1; } sync_if(x);"),
    ("var x = n; if u > 0 { x = 1; } else { return; } sync_if(x);", "var x = n; if u > 0 { x = 1; } sync_if(x);"),
    ("var x = 0u; if u > 0 { x = n; } else { sync_if(x); }", "var x = 0u; let p = &x; *p = n; sync_if(x);"),
    ("var x = n; put(&x, 1); sync_if(x);", "var x = 0u; put(&x, n); sync_if(x);"),
    ("var x = 0u; put_if(&x, u); sync_if_at(&x);", "var x = n; put_if(&x, u); sync_if_at(&x);"),
    ("var x = array(u, u); put(&x[0], 1); sync_if(x[1]);", "var x = array(n, n); put(&x[0], 1); sync_if(x[1]);"),
    ("var x = 0u; if u > 0 { put(&x, 1); } sync_if(x);", "var x = 0u; if n > 0 { put(&x, 1); } sync_if(x);"),
    ("for (var i = 0u; i < u; i++) { sync(); }", "for (var i = n; i < u; i++) { sync(); }"),
    ("for (var i = 0u; i < n; i++) {} sync();", "var i = 0u; while i < n { i++; } sync_if(i);"),
    ("loop { sync(); if u > 0 { break; } }", "loop { sync(); if n > 0 { break; } }"),
    ("loop { sync(); if n > 0 { break; } break; }", "loop { if n > 0 { return; } break; } sync();"),
    ("loop { continuing { sync(); break if u > 0; } }", "loop { continuing { sync(); break if n > 0; } }"),
    ("while u > 0 { if u > 1 { continue; } sync(); }", "while u > 0 { sync(); if n > 1 { continue; } }"),
    ("while u > 0 { var x: u32; sync_if(x); x = n; }", "var x: u32; while u > 0 { sync_if(x); x = n; }"),
    ("var x = 0u; while u > 0 { sync_if(x); if u > 1 { x = n; break; } }", "var x = 0u; while u > 0 { sync_if(x); if u > 1 { x = n; continue; } }"),
    ("var x = n; loop { x = 0; if u > 1 { break; } x = n; } sync_if(x);", "var x = 0u; loop { if u > 1 { break; } x = n; } sync_if(x);"),
    ("switch n { case 0: { break; } default: {} } sync();", "switch n { case 0: { return; } default: {} } sync();"),
    ("switch u { case 0, 1: { sync(); } default: {} }", "switch n { case 0, 1: { sync(); } default: {} }"),
    ("var x = n; switch u { case 0, 1: { x = 0; break; } default: { x = 1; } } sync_if(x);", "var x = 0u; switch u { case 0: { x = n; break; } default: {} } sync_if(x);"),
    ("if u > 0 { _ = subgroupAdd(n); }", "if n > 0 { _ = subgroupAdd(n); }"),
    ("if subgroupAny(n > 0) { _ = subgroupAdd(n); }", "if subgroupAny(n > 0) { sync(); }"),
    ("_ = subgroupShuffleXor(n, u);", "_ = subgroupShuffleXor(u, n);"),
];

#[rustfmt::skip]
const PIXELS: &[(&str, &str)] = &[
    ("if u > 0 { _ = textureSample(t, s, uv); }", "if uv.x > 0 { _ = textureSample(t, s, uv); }"),
    ("if uv.x > 0 { _ = textureSampleLevel(t, s, uv, 0); }", "if uv.x > 0 { _ = textureSampleBias(t, s, uv, 0); }"),
    ("if uv.x > 0 { _ = textureGather(0, t, s, uv); }", "if uv.x > 0 { _ = fwidth(uv); }"),
    ("if uv.x > 0 { discard; } _ = dpdx(uv);", "if uv.x > 0 { return; } _ = dpdx(uv);"),
    ("if textureSampleLevel(t, s, vec2f(), 0).x > 0 { _ = dpdy(uv); }", "if textureSample(t, s, vec2f()).x > 0 { _ = dpdy(uv); }"),
    ("if uv.x > 0 { _ = lax(uv.x); }", "if lax(1) > 0 { _ = dpdx(uv); }"),
];

#[test]
fn the_rules_are_the_specifications() {
    let project = Project::new("emit = ['wgsl']\ntargets = ['webgpu']", &[]);
    let kernel = "@compute @workgroup_size(4) \
                  fn main(@builtin(local_invocation_index) n: u32, @builtin(workgroup_id) group: vec3u)";
    let pixel = "@fragment fn main(@location(0) uv: vec2f)";
    let mut cases = Vec::new();
    for (head, rows) in [(kernel, KERNELS), (pixel, PIXELS)] {
        for (body, is_refused) in rows.iter().flat_map(|row| [(row.0, false), (row.1, true)]) {
            let name = format!("case{}.wgsl", cases.len());
            project.write(
                &format!("shaders/{name}"),
                format!("{DECLARATIONS}{head} {{ {body} }}"),
            );
            cases.push((name, body, is_refused));
        }
    }
    let build = project.build();
    let failed = build.failed();
    for (name, body, is_refused) in cases {
        let was_refused = failed.iter().any(|it| it.starts_with(&name));
        assert_eq!(was_refused, is_refused, "{body}\n{}", build.stderr);
    }
    for line in build.stderr.lines().filter(|it| it.starts_with("error: ")) {
        assert_has(line, &["on the target webgpu", " uniform"]);
    }
}

const LIBRARY: &str = "@group(0) @binding(0) var t: texture_2d<f32>;\n\
                       @group(0) @binding(1) var s: sampler;\n\
                       fn fetch(uv: vec2f) -> vec4f { return textureSample(t, s, uv); }\n";
const SHADER: &str = "#import library\n\
                      @fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {\n\
                      if uv.x > 0.5 { return vec4f(); }\n\
                      return fetch(uv);\n}\n";

#[test]
fn an_error_leads_from_the_operation_to_the_cause() {
    let files = [("library.wgsl", LIBRARY), ("x.wgsl", SHADER)];
    let project = Project::new("targets = ['webgpu']", &files);
    project.build().fails_with(&[
        "`textureSample` must be in uniform control flow",
        "shaders/library.wgsl:3:39",
        "x.wgsl:4: it is reached through this call",
        "x.wgsl:3: invocations may part at this branch",
        "x.wgsl:2: an input may differ",
        "diagnostic(off, derivative_uniformity)",
    ]);
    for severity in ["off", "warning"] {
        let filter = format!("diagnostic({severity}, derivative_uniformity);");
        project.write("shaders/x.wgsl", format!("{filter}\n{SHADER}"));
        project.build().ok();
    }
    // Only a browser's compiler has the rule.
    Project::new("targets = ['webgl2', 'metal', 'dx12', 'vulkan']", &files)
        .build()
        .ok();
}

#[test]
fn wgsl_from_glsl_is_as_lax_as_glsl_where_it_can_be() {
    if !require(&["glslc"]) {
        return;
    }
    let pixel = |condition: &str| {
        format!(
            "#version 450\nlayout(location = 0) in float x; layout(location = 0) out float color;\n\
             layout(binding = 0) uniform U {{ float u; }};\n\
             void main() {{ color = 0.0; if ({condition} > 0.0) color = dFdx(x); }}\n"
        )
    };
    let project = Project::new(
        "emit = ['wgsl']\ntargets = ['webgpu']\nverify = 'off'",
        &[("parts.frag", &pixel("x")), ("whole.frag", &pixel("u"))],
    );
    project.build().ok();
    assert_has(
        &project.read("out/parts.frag.wgsl"),
        &["diagnostic(off, derivative_uniformity);"],
    );
    assert!(!project.read("out/whole.frag.wgsl").contains("diagnostic"));
    project.write(
        "shaders/x.comp",
        "#version 450\nlayout(local_size_x = 4) in;\nvoid main() { if (gl_LocalInvocationIndex > 1) barrier(); }\n",
    );
    project
        .build()
        .fails_with(&["x.comp", "must be in uniform control flow"]);
}
