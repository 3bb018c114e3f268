//! `targets`, and WGSL from other languages.

use shaderpipe_testkit::tools::require;

use crate::project::{Project, assert_has, fragment, kernel, parse_wgsl};

const ALL: [&str; 5] = ["webgpu", "webgl2", "metal", "dx12", "vulkan"];

fn pixel(head: &str, value: &str) -> String {
    format!(
        "{head}\n@fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {{\n    return {value};\n}}\n"
    )
}

#[test]
fn an_error_names_the_target_the_feature_and_the_line() {
    let buffers: String = (1..9)
        .map(|at| format!("@group(0) @binding({at}) var<storage> b{at}: f32;\n"))
        .collect();
    let two_samplers = "@group(0) @binding(0) var t: texture_2d<f32>;\n\
                        @group(0) @binding(1) var a: sampler; @group(0) @binding(2) var b: sampler;";
    let cases: [(&str, String, &[&str], &[&str]); 13] = [
        (
            "plain",
            pixel("fn unused(x: i64) {}", "vec4f(uv, uv)"),
            &[],
            &[],
        ),
        (
            "compute",
            kernel("", "1.0"),
            &["webgl2"],
            &["compute.wgsl:3:", "no compute stage"],
        ),
        (
            "storage",
            pixel("\n@group(0) @binding(0) var<storage> s: vec4f;", "s"),
            &["webgl2"],
            &["storage.wgsl:2:", "storage buffers"],
        ),
        (
            "small",
            pixel(
                "@group(0) @binding(0) var<uniform> u: vec2f;",
                "vec4f(u, u)",
            ),
            &["webgl2"],
            &["small.wgsl:1:", "8 bytes"],
        ),
        (
            "mask",
            pixel("", "vec4f(f32(m))").replace("main(", "main(@builtin(sample_mask) m: u32, "),
            &["webgl2"],
            &["mask.wgsl:2:", "sample_mask"],
        ),
        (
            "half",
            pixel("enable f16;", "vec4f(vec4h(f16(uv.x)))"),
            &["webgl2"],
            &["half.wgsl:", "SHADER_F16"],
        ),
        (
            "long",
            pixel("", "vec4f(f32(i64(uv.x) << 40))"),
            &["webgpu", "webgl2"],
            &["long.wgsl:3:", "SHADER_INT64"],
        ),
        (
            "push",
            pixel("var<immediate> p: vec4f;", "p"),
            &["webgpu", "webgl2"],
            &["push.wgsl:1:", "max_immediate_size"],
        ),
        (
            "two",
            pixel(
                two_samplers,
                "textureSample(t, a, uv) + textureSample(t, b, uv)",
            ),
            &["webgl2"],
            &["two.wgsl:3:", "multiple samplers"],
        ),
        (
            "group",
            pixel("@group(4) @binding(0) var<uniform> u: vec4f;", "u"),
            &ALL,
            &["group.wgsl:1:", "max_bind_groups"],
        ),
        (
            "many",
            kernel(&buffers, "b1 + b2 + b3 + b4 + b5 + b6 + b7 + b8"),
            &ALL,
            &["many.wgsl:8:", ": 9, and the limit is 8"],
        ),
        (
            "shared",
            kernel("\nvar<workgroup> w: array<vec3f, 1025>;", "w[0].x"),
            &ALL,
            &["shared.wgsl:2:", "16400"],
        ),
        (
            "wide",
            kernel("", "1.0").replace("size(1)", "size(32, 16)"),
            &ALL,
            &["wide.wgsl:3:", "512"],
        ),
    ];
    let project = Project::new("emit = 'wgsl'", &[]);
    cases
        .iter()
        .for_each(|case| project.write(&format!("shaders/{}.wgsl", case.0), &case.1));
    let mut printed = String::new();
    for target in ALL {
        let build = project.build_with(|command| command.args(["--targets", target]));
        let failing = cases.iter().filter(|case| case.2.contains(&target));
        let mut expected: Vec<String> = failing
            .map(|case| format!("{}.wgsl.wgsl", case.0))
            .collect();
        expected.sort();
        assert_eq!(build.failed(), expected, "{}", build.stderr);
        printed += &build
            .fails_with(&[&format!("on the target {target},")])
            .stderr;
    }
    cases.iter().for_each(|case| assert_has(&printed, case.3));
    project
        .build_with(|command| command.args(["--targets", "metl"]))
        .fails_with(&["did you mean `metal`"]);
}

#[test]
fn the_web_has_no_native_only_bindings() {
    let vertex = "\n@group(0) @binding(0) var<storage, read_write> u: vec4f;\n\
                  @vertex fn main() -> @builtin(position) vec4f { return u; }";
    let image = |format: &str| {
        let head =
            format!("\n@group(0) @binding(1) var t: texture_storage_2d<{format}, read_write>;");
        kernel(&head, "textureLoad(t, vec2i(0)).x")
    };
    let project = Project::new(
        "emit = 'wgsl'",
        &[
            ("vertex.wgsl", vertex),
            ("reads.wgsl", &vertex.replace("read_write", "read")),
            ("rgba.wgsl", &image("rgba8unorm")),
            ("red.wgsl", &image("r32float")),
        ],
    );
    let build = |target: &str| project.build_with(|command| command.args(["--targets", target]));
    assert_eq!(
        build("webgpu").failed(),
        ["rgba.wgsl.wgsl", "vertex.wgsl.wgsl"]
    );
    for target in ["webgpu", "webgl2"] {
        let lack = format!("on the target {target}, there is no feature");
        build(target).fails_with(&[
            &format!("{lack} VERTEX_WRITABLE_STORAGE, which `u` needs"),
            "vertex.wgsl:2:",
            &format!("{lack} TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES, which `t` needs"),
            "rgba.wgsl:2:",
        ]);
    }
    build("vulkan").ok();
}

#[test]
fn webgl2_has_nothing_from_es_310() {
    let head = "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler; \
                @group(0) @binding(2) var d: texture_depth_2d; @group(0) @binding(3) var c: sampler_comparison; \
                @group(0) @binding(4) var m: texture_multisampled_2d<f32>;";
    let calls = [
        ("textureGather", "(0, t, s, uv).x"),
        ("textureGatherCompare", "(d, c, uv, 0.5).x"),
        ("countOneBits", "(u32(uv.x))"),
        ("countTrailingZeros", "(u32(uv.x))"),
        ("reverseBits", "(u32(uv.x))"),
        ("extractBits", "(u32(uv.x), 1, 2)"),
        ("insertBits", "(u32(uv.x), 1u, 1, 2)"),
        ("firstLeadingBit", "(u32(uv.x))"),
        ("firstTrailingBit", "(u32(uv.x))"),
        ("dot4I8Packed", "(u32(uv.x), 1u)"),
        ("dot4U8Packed", "(u32(uv.x), 1u)"),
        ("unpack4xI8", "(u32(uv.x)).x"),
        ("unpack4xU8", "(u32(uv.x)).x"),
        ("ldexp", "(uv.x, 2)"),
    ];
    let project = Project::new("emit = 'wgsl'", &[]);
    let write = |name: &str, value: &str| {
        let text = pixel(head, &format!("vec4f(f32({value}))"));
        project.write(&format!("shaders/{name}.wgsl"), text)
    };
    let build = |target: &str| project.build_with(|command| command.args(["--targets", target]));
    write("fallback", "countLeadingZeros(u32(uv.x))");
    build("webgl2").ok();

    write("multi", "textureLoad(m, vec2i(0), 0).x");
    for (name, rest) in calls {
        write(name, &format!("{name}{rest}"));
    }
    build("webgpu").ok();
    let refused = build("webgl2");
    assert_has(
        &refused.stderr,
        &[
            "multi.wgsl:1:",
            "no multisampled texture binding, which `m` needs",
        ],
    );
    for (name, _) in calls {
        assert_has(
            &refused.stderr,
            &[
                &format!("on the target webgl2, there is no `{name}`"),
                &format!("{name}.wgsl:3:"),
            ],
        );
    }
}

#[test]
fn a_result_with_no_name_is_placed_at_its_entry_point() {
    let text = "\n@fragment fn paint() -> @location(9) vec4f { return vec4f(1); }";
    Project::new("emit = 'wgsl'\ntargets = 'webgpu'", &[("a.wgsl", text)])
        .build()
        .fails_with(&["`paint` needs color attachments", "a.wgsl:2:"]);
}

#[test]
fn glsl_and_hlsl_become_wgsl_with_their_samplers_split() {
    if !require(&["glslc"]) {
        return;
    }
    let head = "layout(binding = 2) uniform sampler2D albedo;\nlayout(location = 0) in vec2 uv;\n\
                layout(constant_id = 3) const float GAIN = 2.0;\n\
                float red(sampler2D image) { return texture(image, uv).r + float(textureSize(image, 0).x); }";
    let hlsl = "Texture2D t : register(t1); SamplerState s : register(s1);\n\
                float4 pass2(float2 uv : UV) : SV_Target { return t.Sample(s, uv); }";
    let files = [
        (
            "a.frag",
            &*fragment(head, "gl_FrontFacing ? red(albedo) * GAIN : 0.0"),
        ),
        ("b.hlsl", hlsl),
    ];
    let settings = "emit = ['spirv', 'wgsl']\ntargets = ['webgpu', 'webgl2']\ncode = 'shaders.rs'\n\
                    overrides = [{ glob = 'b.hlsl', entry-points = ['pass2:pixel'] }]";
    let project = Project::with_compiler("glslc", settings, &files);
    for preset in ["none", "performance"] {
        project
            .build_with(|command| command.args(["--preset", preset]))
            .ok();
        let text = project.read("out/a.frag.wgsl");
        assert_has(
            &text,
            &[
                "@binding(102)",
                "var albedo_sampler: sampler",
                "@id(3) override GAIN",
            ],
        );
        assert_eq!(
            parse_wgsl(&project.read("out/b.hlsl.wgsl")).entry_points[0].name,
            "pass2"
        );
        project.assert_holds("a.frag.spv", &["%albedo_sampler Binding 102"]);
        project.assert_holds("b.hlsl.spv", &["%s Binding 101"]);
        assert_has(&project.read("shaders.rs"), &["ALBEDO_SAMPLER", "WGSL"]);
    }
    assert!(project.build().ok().rebuilt().is_empty());
    assert_eq!(
        project
            .read("report.json")
            .matches("through WGSL: same")
            .count(),
        2
    );
}

#[test]
fn other_languages_are_held_to_their_targets() {
    if !require(&["glslc"]) {
        return;
    }
    let geometry = "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;\nvoid main() { EmitVertex(); }";
    let buffer = fragment(
        "\nlayout(binding = 0) readonly buffer Data { float x; } data;",
        "data.x",
    );
    let project = Project::with_compiler(
        "glslc",
        "targets = 'vulkan'",
        &[("a.geom", geometry), ("b.frag", &buffer)],
    );
    project.build().ok();
    project.write("settings.toml", "targets = 'webgl2'");
    project.build().fails_with(&[
        "a.geom",
        "for the target webgl2",
        "Geometry",
        "b.frag:3:",
        "storage buffers",
    ]);
}

/// naga alone would pack the members anew, cut the layer's fraction off, and refuse the integer.
#[test]
fn translation_keeps_offsets_layers_and_interpolation() {
    if !require(&["glslc"]) {
        return;
    }
    let head = "layout(binding = 0) uniform sampler2DArray layers;\nlayout(location = 0) in vec3 at;\n\
                struct Pair { float a; }; layout(std140, binding = 1) readonly buffer B { Pair pairs[2]; };\n\
                layout(push_constant) uniform P { layout(offset = 12) float x; layout(offset = 32) float y; };";
    let value = "texture(layers, vec3(at.xy, 0.75)).r + x * y + pairs[1].a";
    let vertex = "#version 450\nlayout(location = 0) out int index;\nvoid main() { index = 1; gl_Position = vec4(0); }";
    let project = Project::with_compiler(
        "glslc",
        "emit = 'wgsl'",
        &[("a.frag", &fragment(head, value)), ("a.vert", vertex)],
    );
    project.build().ok();
    assert_eq!(
        project
            .read("report.json")
            .matches("through WGSL: same")
            .count(),
        2
    );
    assert_has(
        &project.read("out/a.frag.wgsl"),
        &["@size(12) _padding", "@size(20) x", "@size(16) a"],
    );

    let floats = "layout(std140, binding = 0) readonly buffer B { float weights[4]; };";
    project.write("shaders/a.frag", fragment(floats, "weights[1]"));
    project.write("settings.toml", "emit = 'wgsl'\nverify = 'off'");
    project
        .build()
        .fails_with(&["a.frag", "`weights` has a stride of 16, and in WGSL of 4"]);
}

#[test]
fn idioms_of_glsl_that_wgsl_lacks_are_respelled() {
    if !require(&["glslc"]) {
        return;
    }
    let vertex = "#version 450\nlayout(location = 0) in vec3 at; layout(location = 1) in mat4 model;\n\
        layout(location = 0) out B { mat3 frame; flat int ids[2]; layout(location = 7) float last; } b;\n\
        void main() { gl_Position = model * vec4(at, 1); b.frame = mat3(model); b.ids = int[](3, 4); b.last = 1;\n\
        if (at.x > 0) return; b.frame[1].y = model[3][2]; }";
    let pixel = "#version 450\nlayout(location = 0) in B { mat3 frame; flat int ids[2]; };\n\
        layout(location = 0) out vec4 colors[2];\n\
        void main() { colors[0] = vec4(frame[ids[1] & 1], isnan(frame[2].x));\n\
        colors[1] = vec4(isinf(frame[2] * 2), isnan(frame[2].y * 2)); }";
    let kernel = "#version 450\nlayout(local_size_x = 2) in; shared uint tile[2];\n\
        layout(binding = 0) writeonly buffer B { uint sums[]; };\n\
        void main() { if (gl_WorkGroupID.x + 1 == gl_NumWorkGroups.y) return;\n\
        tile[gl_LocalInvocationIndex] = gl_WorkGroupID.x; barrier(); sums[gl_GlobalInvocationID.x] = tile[0] + tile[1]; }";
    let files = [("x.vert", vertex), ("x.frag", pixel), ("x.comp", kernel)];
    let project = Project::new("emit = ['wgsl']\ntargets = ['webgpu']", &files);
    project.build().ok();

    let vertex = project.read("out/x.vert.wgsl");
    assert_has(
        &vertex,
        &["@location(4) @interpolate(flat)", "@location(7)"],
    );

    // The round trip starts after `isnan` and `isinf` are spelled out, so these hold the WGSL to the source.
    let run = |file: &str, inputs: &[&str]| {
        let mut command = crate::project::plugin();
        command
            .args(["run", "--no-cache", "--json"])
            .arg(project.path(file));
        inputs
            .iter()
            .for_each(|input| _ = command.args(["--input", input]));
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let printed: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        printed["outputs"].to_string()
    };
    let columns = [
        "1=[1,2,3,4]",
        "2=[5,6,7,8]",
        "3=[9,10,11,12]",
        "4=[13,14,15,16]",
    ];
    for (at, middle) in [
        ("0=[1,0,0]", "[5.0,6.0,7.0]"),
        ("0=[0,0,0]", "[5.0,15.0,7.0]"),
    ] {
        let outputs = run("out/x.vert.wgsl", &[&columns[..], &[at]].concat());
        assert_has(&outputs, &["[1.0,2.0,3.0]", middle, "[9.0,10.0,11.0]"]);
    }
    let outputs = run(
        "out/x.frag.wgsl",
        &["0=[1,2,3]", "1=[4,5,6]", "2=[1,-3e38,1e38]", "3=0", "4=1"],
    );
    assert_has(&outputs, &["[4.0,5.0,6.0,0.0]", "[0.0,1.0,0.0,0.0]"]);
}

/// Ten storage buffers, and a kernel for each five of them.
fn ten_buffers() -> (String, [String; 2]) {
    let buffer = |at| format!("@group(0) @binding({at}) var<storage, read_write> b{at}: u32;\n");
    let kernel = |name, sum| format!("@compute @workgroup_size(1) fn {name}() {{ {sum}; }}\n");
    let kernels = [
        kernel("low", "b0 = b1 + b2 + b3 + b4"),
        kernel("high", "b5 = b6 + b7 + b8 + b9"),
    ];
    ((0..10).map(buffer).collect(), kernels)
}

#[test]
fn a_binding_counts_where_it_is_only_mentioned() {
    let source = "struct List { items: array<u32> }\n@group(0) @binding(0) var<storage> list: List;\n\
                  @fragment fn main() { _ = &list; }";
    let project = Project::new("emit = 'wgsl'\ntargets = 'webgl2'", &[("a.wgsl", source)]);
    project
        .build()
        .fails_with(&["`main` needs storage buffers: 1", "a.wgsl:2:"]);
}

const FOR_WGPU: &str = "emit = 'wgsl'\napi = 'wgpu'\ncode = 'shaders.rs'\n";

#[test]
fn kernels_that_together_pass_a_limit_get_a_layout_each() {
    let (buffers, kernels) = ten_buffers();
    let project = Project::new(FOR_WGPU, &[("a.wgsl", &(buffers + &kernels.concat()))]);
    project.build().ok();
    assert!(!project.read("shaders.rs").contains("pub mod low"));
    project
        .build_with(|command| command.args(["--targets", "webgpu"]))
        .ok();
    assert_has(
        &project.read("shaders.rs"),
        &["pub mod low", "pub mod high"],
    );
}

#[test]
fn shaders_that_share_a_group_are_held_to_the_limits_together() {
    let (buffers, kernels) = ten_buffers();
    let [low, high] = kernels.map(|it| format!("#import all\n{it}"));
    let files = [
        ("all.wgsl", &*buffers),
        ("low.wgsl", &low),
        ("high.wgsl", &high),
    ];
    let project = Project::new(&format!("{FOR_WGPU}targets = 'webgpu'"), &files);
    project.build().fails_with(&[
        "low.wgsl: its layout shows 10 storage buffers",
        "drop-unused-bindings",
    ]);
    project
        .build_with(|command| command.args(["--set", "drop-unused-bindings=true"]))
        .ok();
}

#[test]
fn an_unused_binding_that_a_target_cannot_have_is_left_out_of_the_layout() {
    let head = "@group(0) @binding(0) var<uniform> tint: vec4f; @group(0) @binding(1) var<uniform> spare: vec4f;\n\
                @group(0) @binding(2) var<storage, read_write> parts: array<vec4f>;\n\
                @group(5) @binding(0) var<uniform> far: vec4f;";
    let project = Project::new(FOR_WGPU, &[("a.wgsl", &pixel(head, "tint"))]);
    for (target, has_storage) in [("webgl2", false), ("webgpu", true)] {
        project
            .build_with(|command| command.args(["--targets", target]))
            .ok();
        let code = project.read("shaders.rs");
        assert!(
            code.contains("pub spare: ::wgpu") && !code.contains("Group5"),
            "{code}"
        );
        assert_eq!(code.contains("pub parts: ::wgpu"), has_storage);
    }
}

const ARRAY: &str = "enable wgpu_binding_array;\n@group(0) @binding(0) var<uniform> chosen: vec4u;\n\
                     @group(0) @binding(1) var atlas: binding_array<texture_2d<f32>, 4>;";

#[test]
fn a_binding_array_cannot_share_a_group_with_a_uniform_buffer() {
    let together = pixel(ARRAY, "textureLoad(atlas[chosen.x], vec2u(), 0)");
    let apart = pixel(ARRAY, "textureLoad(atlas[1], vec2u(), 0)")
        + "@vertex fn place() -> @builtin(position) vec4f { return vec4f(chosen); }";
    for source in [together, apart] {
        let project = Project::new(
            &format!("{FOR_WGPU}deny-warnings = true"),
            &[("a.wgsl", &source)],
        );
        let clash = "binding array, `atlas`, and a uniform buffer, `chosen`";
        project.build().ok();
        project.build_with(|it| it.arg("--lint")).fails_with(&[
            "array-beside-uniform: ",
            "a.wgsl:3:",
            clash,
        ]);
        project
            .build_with(|it| it.args(["--lint", "--allow", "array-beside-uniform"]))
            .ok();
        let build = || project.build_with(|it| it.args(["--targets", "vulkan"]));
        build().fails_with(&["cannot describe the pipeline of a.wgsl", clash]);
        project.write(
            "shaders/a.wgsl",
            source.replace("(0) @binding(1)", "(1) @binding(1)"),
        );
        project
            .build_with(|it| it.args(["--targets", "vulkan", "--lint"]))
            .ok();
    }
}

#[test]
fn an_unused_uniform_buffer_may_be_beside_an_array_unless_it_is_dynamic() {
    let source = pixel(ARRAY, "textureLoad(atlas[1], vec2u(), 0)");
    let settings = format!("{FOR_WGPU}targets = 'vulkan'\nlint = true\ndeny-warnings = true\n");
    let project = Project::new(&settings, &[]);
    for rest in ["@compute @workgroup_size(1) fn idle() {}", ""] {
        project.write("shaders/a.wgsl", format!("{source}{rest}"));
        project.build().ok();
        assert!(!project.read("shaders.rs").contains("pub mod render"));
    }
    project.write(
        "settings.toml",
        settings + "bindings.chosen.dynamic-offset = true",
    );
    project
        .build()
        .fails_with(&["and a dynamic offset, `chosen`"]);
}

/// A fragment shader that adds up `count` bindings. `#` stands for the number of each.
fn sum_of(count: usize, declaration: &str, value: &str) -> String {
    let each = |text: &str| Vec::from_iter((0..count).map(|at| text.replace('#', &at.to_string())));
    pixel(
        &each(&format!("@group(0) @binding(#) {declaration};")).join("\n"),
        &each(value).join(" + "),
    )
}

#[test]
fn an_external_texture_counts_as_four() {
    let videos = |count| {
        sum_of(
            count,
            "var t#: texture_external",
            "textureLoad(t#, vec2i())",
        )
    };
    let project = Project::new(
        &format!("{FOR_WGPU}targets = 'webgpu'"),
        &[("a.wgsl", &videos(4))],
    );
    project.build().ok();
    project.write("shaders/a.wgsl", videos(5));
    project
        .build()
        .fails_with(&["needs sampled textures: 20", "a.wgsl:5:"]);

    let fifth = "@group(1) @binding(0) var last: texture_external;\n\
                 @fragment fn other() -> @location(0) vec4f { return textureLoad(last, vec2i()); }";
    project.write("shaders/a.wgsl", videos(4) + fifth);
    project
        .build()
        .fails_with(&["its layout shows 20 sampled textures"]);
}

#[test]
fn dynamic_offsets_have_limits_of_their_own() {
    for (space, most) in [("uniform", 8), ("storage", 4)] {
        let source = sum_of(most + 1, &format!("var<{space}> b#: vec4f"), "b#");
        let build = |count: usize| {
            let mut settings = format!("{FOR_WGPU}targets = 'webgpu'\n");
            settings.extend((0..count).map(|at| format!("bindings.b{at}.dynamic-offset = true\n")));
            Project::new(&settings, &[("a.wgsl", &source)]).build()
        };
        build(most).ok();
        build(most + 1).fails_with(&[&format!(
            "{} {space} buffers with a `dynamic-offset`",
            most + 1
        )]);
    }
}

#[test]
fn no_limit_holds_a_size_that_only_a_pipeline_settles() {
    let sized = |size: &str, length: &str| {
        format!(
            "override W: u32; override H: u32; override L: u32; override PART = 1024 / W;\n\
             var<workgroup> tile: array<f32, {length}>;\n\
             @compute @workgroup_size({size}) fn main() {{ tile[0] = 1; }}"
        )
    };
    let files = [
        ("tile.wgsl", &*sized("W, H", "L / 32")),
        ("cube.wgsl", &sized("L, L, L", "L / 8")),
        ("part.wgsl", &sized("PART", "8192 / L")),
        ("wide.wgsl", &sized("W, 300", "L / 32")),
        ("long.wgsl", &sized("W", "8192")),
    ];
    let project = Project::new("emit = 'wgsl'\ntargets = 'webgpu'", &files);
    let build = project.build().fails_with(&["in y: 300", "memory: 32768"]);
    assert_eq!(build.failed(), ["long.wgsl.wgsl", "wide.wgsl.wgsl"]);

    // `W` and `H` are not raised along with `L`.
    let project = Project::new("emit = 'wgsl'\ncode = 'shaders.rs'", &files[..1]);
    project.build().ok();
    assert_has(&project.read("shaders.rs"), &["[1, 1, 1]"]);
}

#[test]
fn a_nested_alignment_is_refused_only_where_a_browser_would_move_something() {
    // The members, the buffer's type, whether a browser's layout differs, and whether anything moves in it.
    let cases = [
        ("offset", "n: u32, inner: Inner", "Outer", true, true),
        (
            "array",
            "n: u32, inner: array<Inner, 2>",
            "Outer",
            true,
            true,
        ),
        ("size", "inner: Inner, n: u32", "Outer", true, false),
        ("stride", "inner: Inner, n: u32", "array<Outer>", true, true),
        ("pushed", "inner: Inner, n: u32", "Tight", true, true),
        ("roomy", "inner: Inner, n: u32", "Roomy", false, false),
        (
            "repeated",
            "n: u32, @align(16) inner: Inner",
            "Outer",
            false,
            false,
        ),
        ("natural", "n: vec4u, inner: Inner", "Outer", false, false),
    ];
    let project = Project::new("emit = 'wgsl'", &[]);
    for (name, members, ty, ..) in cases {
        let head = format!(
            "const HALF = 8; struct Inner {{ @align(HALF * 2) x: f32 }}\nstruct Outer {{ {members} }}\n\
             struct Tight {{ o: Outer, last: f32 }} struct Roomy {{ o: Outer, last: vec4f }}\n\
             @group(1) @binding(0) var<storage> outer: {ty}; fn one() -> f32 {{ _ = &outer; return 1; }}"
        );
        project.write(&format!("shaders/{name}.wgsl"), kernel(&head, "one()"));
    }
    let offset = project.read("shaders/offset.wgsl");
    project.write("shaders/unused.wgsl", offset.replace("_ = &outer;", ""));
    let hiding =
        offset.replace("n: u32", "n: f32").replace("one()", "u32()") + "const probe0_0 = 1;";
    project.write("shaders/hiding.wgsl", hiding);
    let others = [
        ("unused", "", "", false, false),
        ("hiding", "", "", true, true),
    ];

    let build = |arguments: &[&str]| project.build_with(|it| it.args(arguments));
    build(&["--deny-warnings"]).ok();
    build(&["--deny-warnings", "--lint", "--targets", "metal"]).ok();
    build(&["--deny-warnings", "--lint", "--allow", "nested-align"]).ok();
    let warned = build(&["--lint"]).ok().stderr;
    let refused = build(&["--targets", "webgpu"]).fails_with(&["give `inner` an `@align(16)`"]);
    for (name, _, _, differs, moves) in cases.into_iter().chain(others) {
        assert_eq!(
            warned.contains(&format!("{name}.wgsl:2:")),
            differs,
            "{name}: {warned}"
        );
        assert_eq!(
            refused.failed().contains(&format!("{name}.wgsl.wgsl")),
            moves,
            "{name}"
        );
    }
}
