//! WGSL from other languages does what its source does, or is refused, where naga alone would get it wrong.

use shaderpipe_testkit::tools::require;

use crate::project::{Project, assert_has, fragment, parse_wgsl, plugin};

const WGSL: &str = "emit = 'wgsl'\n";
const ADVICE: &str = "verify = \"off\"";

fn glsl(settings: &str, files: &[(&str, &str)]) -> Option<Project> {
    require(&["glslc"])
        .then(|| Project::with_compiler("glslc", &format!("{WGSL}{settings}"), files))
}

fn compute(head: &str, body: &str) -> String {
    format!(
        "#version 450\n{head}\nlayout(local_size_x = 4) in; layout(binding = 0) buffer B {{ uint a[]; }};\n\
         void main() {{ uint at = gl_LocalInvocationIndex;\n{body}\n}}\n"
    )
}

/// Builds the project, in which the round trip of each shader must be the same.
#[track_caller]
fn assert_same(project: &Project) {
    let build = project.build().ok();
    let count = project
        .read("report.json")
        .matches("through WGSL: same")
        .count();
    assert_eq!(count, build.outputs().len(), "{}", build.stderr);
}

/// The outputs of the WGSL that was written for a fragment shader.
#[track_caller]
fn outputs(project: &Project, name: &str, inputs: &[&str]) -> String {
    let mut command = plugin();
    command
        .args(["run", "--no-cache", "--json"])
        .arg(project.path(&format!("out/{name}.wgsl")));
    inputs
        .iter()
        .for_each(|input| _ = command.args(["--input", input]));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    printed["outputs"].to_string()
}

#[test]
fn a_signed_modulo_stays_in_integers() {
    let rest = "#version 450\nlayout(location = 0) flat in ivec4 a; layout(location = 1) flat in ivec4 b;\n\
                layout(location = 0) out ivec4 rest; void main() { rest = a % b; }";
    let hash = fragment(
        "",
        "float((int(gl_FragCoord.x) * 374761393 & 0x7fffffff) % 256)",
    );
    let Some(project) = glsl("", &[("rest.frag", rest), ("hash.frag", &hash)]) else {
        return;
    };
    assert_same(&project);
    let found = outputs(
        &project,
        "rest.frag",
        &["0=[2000000003,-9,9,-14]", "1=[7,7,-7,7]"],
    );
    assert_has(&found, &["[1,5,-5,0]"]);
}

/// A fragment shader that gives out `code`, which may read an input and a constant of each type.
fn of_instruction(ty: &str, code: &str) -> String {
    let each = |text: &str| -> String {
        let types = ["int", "uint", "float"].iter().zip(0..);
        types
            .map(|(ty, at)| text.replace("TYPE", ty).replace("AT", &at.to_string()))
            .collect()
    };
    let (held, code) = match ty {
        "bool" => (
            "int",
            format!(
                "%nan = OpBitcast %float %a_uint %test = {code} %value = OpSelect %int %test %three_int %minus"
            ),
        ),
        _ => (ty, format!("%value = {code}")),
    };
    format!(
        "OpCapability Shader %glsl = OpExtInstImport \"GLSL.std.450\" OpMemoryModel Logical GLSL450
         OpEntryPoint Fragment %main \"main\" %out {} OpExecutionMode %main OriginUpperLeft OpDecorate %out Location 0 {}
         %void = OpTypeVoid %procedure = OpTypeFunction %void %bool = OpTypeBool
         %int = OpTypeInt 32 1 %uint = OpTypeInt 32 0 %float = OpTypeFloat 32 %minus = OpConstant %int -1 {}
         %output = OpTypePointer Output %{held} %out = OpVariable %output Output
         %main = OpFunction %void None %procedure %start = OpLabel {} {code} OpStore %out %value OpReturn OpFunctionEnd",
        each("%in_TYPE "),
        each("OpDecorate %in_TYPE Location AT OpDecorate %in_TYPE Flat "),
        each("%three_TYPE = OpConstant %TYPE 3 %to_TYPE = OpTypePointer Input %TYPE %in_TYPE = OpVariable %to_TYPE Input "),
        each("%a_TYPE = OpLoad %TYPE %in_TYPE "),
    )
}

#[test]
fn the_opcode_says_what_is_signed_and_what_nan_gives() {
    let cases = [
        ("uint", "OpSDiv %uint %a_uint %three_uint", "4294967294"),
        ("uint", "OpSRem %uint %a_uint %three_int", "4294967294"),
        ("uint", "OpSMod %uint %a_uint %three_uint", "1"),
        ("uint", "OpSNegate %uint %a_uint", "8"),
        (
            "uint",
            "OpShiftRightArithmetic %uint %a_uint %three_uint",
            "4294967295",
        ),
        (
            "int",
            "OpShiftRightLogical %int %a_int %three_int",
            "536870911",
        ),
        (
            "uint",
            "OpShiftLeftLogical %uint %a_int %three_int",
            "4294967232",
        ),
        (
            "uint",
            "OpBitFieldSExtract %uint %a_uint %three_int %three_int",
            "4294967295",
        ),
        (
            "int",
            "OpBitFieldUExtract %int %a_int %three_int %three_int",
            "7",
        ),
        ("int", "OpBitCount %int %a_uint", "29"),
        ("float", "OpConvertSToF %float %a_uint", "-8.0"),
        ("float", "OpConvertUToF %float %a_int", "4294967300.0"),
        ("uint", "OpExtInst %uint %glsl SAbs %a_uint", "8"),
        (
            "uint",
            "OpExtInst %uint %glsl SMax %a_uint %three_uint",
            "3",
        ),
        ("int", "OpExtInst %int %glsl UMin %a_int %three_int", "3"),
        ("int", "OpExtInst %int %glsl FindUMsb %a_int", "31"),
        ("uint", "OpExtInst %uint %glsl FindSMsb %a_uint", "2"),
        ("int", "OpExtInst %int %glsl FindILsb %a_uint", "3"),
        ("bool", "OpFUnordLessThan %bool %nan %a_float", "3"),
        ("bool", "OpFUnordGreaterThanEqual %bool %nan %a_float", "3"),
        ("bool", "OpFUnordEqual %bool %nan %a_float", "3"),
        ("bool", "OpFUnordNotEqual %bool %nan %a_float", "3"),
        ("bool", "OpFOrdNotEqual %bool %nan %a_float", "-1"),
    ];
    let project = Project::new("emit = 'wgsl'\npreset = 'none'", &[]);
    for (at, (ty, code, _)) in cases.iter().enumerate() {
        project.write(&format!("shaders/{at}.spvasm"), of_instruction(ty, code));
    }
    let written = project.build().ok().outputs();
    for (at, (_, code, expected)) in cases.iter().enumerate() {
        let name = written
            .iter()
            .find(|it| it.starts_with(&format!("{at}.")))
            .unwrap();
        let found = outputs(
            &project,
            name.strip_suffix(".wgsl").unwrap(),
            &["0=-8", "1=4294967288", "2=0"],
        );
        assert!(found.contains(&format!(":{expected}}}")), "{code}: {found}");
    }
}

#[test]
fn idioms_that_naga_misreads_make_the_round_trip() {
    let flat = "layout(location = 0) flat in uint k;";
    let switch = "float pick() { switch (k) { case 1: default: return 4.0; case 2: return 5.0; } }";
    let triangle = "#version 450\nlayout(location = 0) centroid out vec2 uv; layout(location = 1) out B { int id; };\n\
        void main() { uv = vec2((gl_VertexIndex << 1) & 2, gl_VertexIndex & 2); id = gl_InstanceIndex;\n\
        gl_Position = vec4(uv * 2.0 - 1.0, 0, 1); }";
    let interpolated =
        "layout(location = 0) centroid in float a; layout(location = 1) sample in float b;";
    let either = fragment(
        &format!("{flat} layout(location = 1) in float x;"),
        "1.0; bool odd = isnan(x), even = k == 0; if (odd || even) discard",
    );
    let coherent = "struct S { uint n; }; layout(binding = 1) buffer C { coherent S s; uint m; };";
    let files = [
        ("bit.frag", &*fragment(flat, "float(findMSB(k))")),
        (
            "switch.frag",
            &fragment(&format!("{flat}\n{switch}"), "pick()"),
        ),
        ("either.frag", &either),
        ("triangle.vert", triangle),
        ("sampled.frag", &fragment(interpolated, "a + b")),
        (
            "whole.comp",
            &compute("", "a[at] += 1;").replace("buffer", "coherent buffer"),
        ),
        ("member.comp", &compute(coherent, "a[at] = s.n + m;")),
    ];
    let Some(project) = glsl("", &files) else {
        return;
    };
    for settings in ["preset = 'none'", "target-env = 'vulkan1.0'\nverify = 32"] {
        project.write("settings.toml", format!("{WGSL}{settings}"));
        assert_same(&project);
    }
    let (centroid, sample) = (
        "@interpolate(perspective, centroid)",
        "@interpolate(perspective, sample)",
    );
    assert_has(&project.read("out/sampled.frag.wgsl"), &[centroid, sample]);
    assert_has(&project.read("out/triangle.vert.wgsl"), &[centroid]);
    assert_has(&project.read("out/member.comp.wgsl"), &["@coherent"]);
    assert_has(&outputs(&project, "bit.frag", &["0=0"]), &["-1.0"]);
    assert_has(&outputs(&project, "switch.frag", &["0=1"]), &["4.0"]);
}

/// The round trip starts after these two are spelled out.
#[test]
fn a_fetch_keeps_its_offset_and_a_sample_its_layer() {
    let head =
        "layout(binding = 0) uniform sampler2DArray t; layout(location = 0) flat in ivec3 p;";
    let sources = [
        ("offset", "texelFetchOffset(t, p, 1, ivec2(2, -3)).r"),
        ("sum", "texelFetch(t, p + ivec3(2, -3, 0), 1).r"),
        ("fraction", "textureLod(t, vec3(p.xy, 0.75), 0).r"),
        ("whole", "textureLod(t, vec3(p.xy, 1), 0).r"),
    ];
    let Some(project) = glsl("", &[]) else {
        return;
    };
    for (name, value) in sources {
        project.write(&format!("shaders/{name}.frag"), fragment(head, value));
    }
    project.build().ok();
    for pair in [["offset", "sum"], ["fraction", "whole"]] {
        let files = pair.map(|name| project.path(&format!("out/{name}.frag.wgsl")));
        let output = plugin().arg("diff").args(files).output().unwrap();
        assert_has(
            &String::from_utf8_lossy(&output.stdout),
            &["behaves the same"],
        );
    }
}

#[test]
fn an_exchange_is_tried_until_it_succeeds_or_sees_another_value() {
    let source = compute("", "a[at + 1] = atomicCompSwap(a[0], at, at + 1);");
    let Some(project) = glsl("", &[("a.comp", &source)]) else {
        return;
    };
    for settings in ["", "strip-debug = true"] {
        project.write("settings.toml", format!("{WGSL}{settings}"));
        project.build().ok();
        let text = project.read("out/a.comp.wgsl");
        assert_has(&text, &["while !", ".exchanged && "]);
        assert_eq!(text.matches("atomicCompareExchangeWeak").count(), 2);
        let targets = "emit = 'wgsl'\ntargets = ['webgpu', 'metal', 'dx12', 'vulkan']";
        Project::new(targets, &[("a.wgsl", &text)]).build().ok();
    }
}

#[test]
fn a_fence_that_would_become_a_divergent_barrier_is_refused() {
    let subgroups = "#extension GL_KHR_shader_subgroup_basic : require";
    let files = [
        (
            "fence.comp",
            &*compute(
                "",
                "if (at == 0) { a[0] = 1;\nmemoryBarrierBuffer();\na[1] = 2; }",
            ),
        ),
        (
            "subgroup.comp",
            &compute(subgroups, "if (at < 2) { a[at] = 1; subgroupBarrier(); }"),
        ),
        (
            "uniform.comp",
            &compute(
                "",
                "if (gl_WorkGroupID.x == 0) { a[at] = 1; memoryBarrierBuffer(); }",
            ),
        ),
        (
            "paired.comp",
            &compute(
                "",
                "if (a[9] == 0) { a[at] = 1; memoryBarrierBuffer(); barrier(); } memoryBarrierBuffer();",
            ),
        ),
    ];
    let Some(project) = glsl("debug-info = true\ntarget-env = 'vulkan1.1'", &files) else {
        return;
    };
    let build = project
        .build()
        .fails_with(&["`memoryBarrierBuffer()`", "fence.comp:6"]);
    assert_eq!(build.failed(), ["fence.comp.wgsl", "subgroup.comp.wgsl"]);
}

#[test]
fn a_fence_is_refused_only_if_invocations_are_known_to_part() {
    let fenced = |condition: &str| {
        compute(
            "",
            &format!("if ({condition}) {{ a[at] = 1;\nmemoryBarrierBuffer(); a[8] = 2; }}"),
        )
    };
    let files = [
        (
            "atomic.comp",
            &*fenced("atomicAdd(a[9], 1) == 0").replace("a[at] = 1", "atomicAdd(a[at], 1)"),
        ),
        ("column.comp", &fenced("gl_GlobalInvocationID.x < 9")),
        ("own.comp", &fenced("a[at] > 0")),
        (
            "alone.comp",
            &fenced("gl_GlobalInvocationID.x < 9").replace("x = 4", "x = 1"),
        ),
        ("row.comp", &fenced("gl_GlobalInvocationID.y < 9")),
        ("shared.comp", &fenced("a[9] > 0")),
    ];
    for preset in ["none", "performance"] {
        let Some(project) = glsl(&format!("preset = '{preset}'\nverify = 'off'"), &files) else {
            return;
        };
        let build = project.build().fails_with(&["`memoryBarrierBuffer()`"]);
        assert_eq!(
            build.failed(),
            ["atomic.comp.wgsl", "column.comp.wgsl", "own.comp.wgsl"]
        );
    }

    let project = glsl("deny-warnings = true", &[files[3], files[5]]).unwrap();
    let build = |arguments: &[&str]| project.build_with(|it| it.args(arguments));
    build(&[]).ok();
    let linted = build(&["--lint", "--allow", "race"])
        .fails_with(&["divergent-barrier: in WGSL", "shared.comp:6"]);
    assert!(!linted.stderr.contains("alone.comp:"), "{}", linted.stderr);
    build(&["--lint", "--allow", "race", "--allow", "divergent-barrier"]).ok();
    build(&["--targets", "webgpu"]).fails_with(&["must be in uniform control flow"]);
}

#[test]
fn a_coherent_member_needs_a_feature_only_in_wgsl() {
    for qualifier in ["coherent", "volatile"] {
        let source =
            compute("", "a[at] += 1;").replace("uint a[]", &format!("{qualifier} uint a[]"));
        let Some(project) = glsl("targets = 'webgpu'", &[("a.comp", &source)]) else {
            return;
        };
        project
            .build()
            .fails_with(&["no feature MEMORY_DECORATION", "'B'", "a.comp:3:"]);
        project.write("settings.toml", "targets = ['webgpu', 'metal']");
        project.build().ok();
    }
}

#[test]
fn floats_of_every_width_are_classified() {
    let source = |ty: &str, scale: &str| {
        let head = "#extension GL_EXT_shader_explicit_arithmetic_types : require\nlayout(location = 0) flat in uint k;";
        let tests =
            "color = float(isnan(x)) + 2.0 * float(isinf(x)) + 4.0 * float(isinf(VEC(x, 1)).x)";
        fragment(
            head,
            &format!("0.0; {ty} x = {ty}(uintBitsToFloat(k)) * {scale}; {tests}"),
        )
    };
    let files = [
        (
            "half.frag",
            &*source("float16_t", "2.0hf").replace("VEC", "f16vec2"),
        ),
        (
            "double.frag",
            &source("double", "1e300lf").replace("VEC", "dvec2"),
        ),
    ];
    let Some(project) = glsl("", &files) else {
        return;
    };
    project.build().ok();
    for (name, _) in files {
        // `run` gives no bits to a NaN that is computed, so it cannot try one.
        for (value, class) in [(3.0, ":0.0"), (f32::NEG_INFINITY, ":6.0")] {
            assert_has(
                &outputs(&project, name, &[&format!("0={}", value.to_bits())]),
                &[class],
            );
        }
    }
}

#[test]
fn a_struct_with_a_row_major_matrix_may_only_be_copied() {
    let storing = |code: &str| {
        format!(
            "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\" %buffer
             OpExecutionMode %main LocalSize 1 1 1 OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
             OpMemberDecorate %Pose 0 Offset 0 OpMemberDecorate %Pose 0 RowMajor OpMemberDecorate %Pose 0 MatrixStride 16
             OpDecorate %All Block OpMemberDecorate %All 0 Offset 0 OpMemberDecorate %All 1 Offset 64
             %void = OpTypeVoid %procedure = OpTypeFunction %void %float = OpTypeFloat 32 %int = OpTypeInt 32 1
             %vec = OpTypeVector %float 4 %mat = OpTypeMatrix %vec 4 %Pose = OpTypeStruct %mat %All = OpTypeStruct %Pose %Pose
             %to_all = OpTypePointer StorageBuffer %All %to_pose = OpTypePointer StorageBuffer %Pose
             %to_mat = OpTypePointer StorageBuffer %mat %buffer = OpVariable %to_all StorageBuffer
             %zero = OpConstant %int 0 %one = OpConstant %int 1
             %main = OpFunction %void None %procedure %start = OpLabel
             %from = OpAccessChain %to_pose %buffer %zero %to = OpAccessChain %to_pose %buffer %one
             {code} OpReturn OpFunctionEnd"
        )
    };
    let made = "%inside = OpAccessChain %to_mat %buffer %zero %zero %m = OpLoad %mat %inside %pose = OpCompositeConstruct %Pose %m";
    let copied = "%old = OpLoad %Pose %from %m = OpCompositeExtract %mat %old 0 %pose = OpCompositeConstruct %Pose %m";
    for code in ["%pose = OpLoad %Pose %from", copied] {
        let source = storing(&format!("{code} OpStore %to %pose"));
        Project::new("emit = 'wgsl'\npreset = 'none'", &[("a.spvasm", &source)])
            .build()
            .ok();
    }
    for store in [
        "OpStore %to %pose",
        "%all = OpCompositeConstruct %All %pose %pose OpStore %buffer %all",
    ] {
        let source = storing(&format!("{made} {store}"));
        let project = Project::new(
            "emit = 'wgsl'\npreset = 'none'\nverify = 'off'",
            &[("a.spvasm", &source)],
        );
        project
            .build()
            .fails_with(&["store into a `row_major` matrix"]);
    }
    let source = storing(&format!(
        "{copied} %square = OpMatrixTimesMatrix %mat %m %m"
    ));
    let project = Project::new(
        "emit = 'wgsl'\npreset = 'none'\nverify = 'off'",
        &[("a.spvasm", &source)],
    );
    project
        .build()
        .fails_with(&["load of a `row_major` matrix"]);
}

#[test]
fn what_naga_would_leave_out_is_refused_without_a_comparison() {
    let head = "layout(binding = 0) uniform sampler2D t; layout(binding = 1) uniform sampler2DShadow s;\n\
                layout(location = 0) in vec3 p;";
    let matrix = "layout(binding = 1, row_major) buffer M { mat4 m[2]; };";
    let cases = [
        (
            "a.frag",
            fragment(head, "textureLod(s, p, 2)"),
            "depth comparison with",
        ),
        (
            "b.frag",
            fragment(head, "textureGrad(s, p, p.xy, p.yz)"),
            "depth comparison with",
        ),
        (
            "c.frag",
            fragment("layout(location = 0, component = 2) in float z;", "z"),
            "`component`",
        ),
        ("d.comp", compute(matrix, "m[1][2].x = at;"), "`row_major`"),
        (
            "e.comp",
            compute("layout(local_size_y_id = 0) in;", "a[at] = 1;"),
            "e.comp:2:",
        ),
    ];
    for (name, source, cause) in &cases {
        let Some(project) = glsl("verify = 'off'", &[(name, source)]) else {
            return;
        };
        project
            .build()
            .fails_with(&["naga cannot translate", cause]);
    }
    let files = [
        ("a.frag", &*fragment(head, "textureLod(s, p, 0)")),
        ("e.comp", &cases[4].1),
    ];
    for target in ["vulkan1.0", "vulkan1.3"] {
        let settings =
            format!("target-env = '{target}'\nfreeze = true\nspec-defaults = {{ 0 = 8 }}");
        let project = glsl(&settings, &files).unwrap();
        project.build().ok();
        let module = parse_wgsl(&project.read("out/e.comp.wgsl"));
        assert_eq!(module.entry_points[0].workgroup_size, [4, 8, 1]);
    }
}

#[test]
fn only_a_difference_of_floats_is_put_down_to_rounding() {
    let early = fragment("layout(early_fragment_tests) in;", "1.0");
    let Some(project) = glsl("", &[("a.frag", &early)]) else {
        return;
    };
    let build = project
        .build()
        .fails_with(&["behaves differently", "EarlyFragmentTests"]);
    assert!(!build.stderr.contains(ADVICE), "{}", build.stderr);

    // WGSL has no `mod`, and the formula for it rounds differently.
    let magnified = fragment(
        "layout(location = 0) in float x;",
        "fract(mod(x * 1000.0, 0.7) * 10000.0)",
    );
    project.write("shaders/a.frag", magnified);
    project
        .build()
        .fails_with(&[ADVICE, "or a wrong translation"]);
}

/// Whether `check` passes, and what it prints.
fn check(project: &Project, arguments: &[&str]) -> (bool, String) {
    let mut check = plugin();
    check.current_dir(project.path("")).args([
        "check",
        "shaders",
        "--config",
        "settings.toml",
        "--no-cache",
    ]);
    let checked = check.args(arguments).output().unwrap();
    (
        checked.status.success(),
        String::from_utf8_lossy(&checked.stderr).into(),
    )
}

#[test]
fn centroid_parts_a_pair_only_in_wgsl() {
    let vertex = "#version 450\nlayout(location = 0) out float v; void main() { v = 1; gl_Position = vec4(0); }";
    let pixel = fragment("layout(location = 0) centroid in float v;", "v");
    let settings = "api = 'wgpu'\npair-by-name = true\nlint = true\ndeny-warnings = true";
    let Some(project) = glsl(settings, &[("a.vert", vertex), ("a.frag", &pixel)]) else {
        return;
    };
    assert_has(
        &check(&project, &[]).1,
        &["error", "unlike-varying: ", "`centroid f32`"],
    );
    assert!(check(&project, &["--allow", "unlike-varying"]).0);
    project.write("settings.toml", settings);
    let (passes, printed) = check(&project, &[]);
    assert!(passes, "{printed}");
}

#[test]
fn a_pair_that_only_vulkan_takes_is_reported() {
    let vertex = "#version 450\nlayout(location = 0) out vec3 v; layout(location = 1) out int id;\n\
                  void main() { v = vec3(1); id = 2; gl_Position = vec4(0); }";
    let Some(project) = glsl(
        "api = 'wgpu'\ncode = 'shaders.rs'\npair-by-name = true",
        &[("a.vert", vertex)],
    ) else {
        return;
    };
    for (input, read) in [
        ("in vec3", None),
        ("flat in vec3", Some("flat vec3")),
        ("in vec2", Some("vec2")),
    ] {
        let head = format!("layout(location = 0) {input} v; layout(location = 1) flat in int id;");
        project.write("shaders/a.frag", fragment(&head, "v.x + id"));
        let misfit =
            read.map(|it| format!("location 0 is written as `vec3<f32>` and read as `{it}<f32>`"));
        let (passes, printed) = check(&project, &["--lint"]);
        assert!(
            passes && check(&project, &["--deny-warnings"]).0,
            "{printed}"
        );
        assert_eq!(
            check(&project, &["--lint", "--deny-warnings"]).0,
            misfit.is_none()
        );
        let build = project.build_with(|command| command.args(["--targets", "webgpu"]));
        match misfit {
            Some(misfit) => {
                assert_has(&printed, &["warning", &misfit]);
                build.fails_with(&["a.frag", "a.vert", &misfit]);
            }
            None => assert!(
                build.succeeded && !printed.contains("warning"),
                "{printed}{}",
                build.stderr
            ),
        }
    }
}
