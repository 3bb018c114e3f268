use std::fs;
use std::path::Path;

use shaderpipe_testkit::tools::{glslang, require, spirv_val};

use crate::project::{Project, assert_has};

const VULKAN: &[&str] = &["--target-env", "vulkan1.2"];

fn compilers() -> impl Iterator<Item = &'static str> {
    ["glslc", "glslangValidator"]
        .into_iter()
        .filter(|program| require(&[program, "spirv-val"]))
}

#[test]
fn entry_points_are_found_or_named() {
    let pixel = "Texture2D t : register(t3, space1); SamplerState s : register(s4);\n\
                 float4 main(float2 uv : UV) : SV_Target { return t.Sample(s, uv); }\n";
    let pair =
        "float4 VSMain() : SV_Position { return 1; }\nfloat4 PSMain() : SV_Target { return 2; }\n";
    let files = [
        ("sky_ps.hlsl", pixel),
        ("sky.frag", pixel),
        ("profiled.hlsl", pixel),
        ("pair.hlsl", pair),
        (
            "named.hlsl",
            &pair.replace("VSMain", "place").replace("PSMain", "shade"),
        ),
        ("kernel.hlsl", "[numthreads(8, 1, 1)] void work() {}\n"),
    ];
    let settings = "overrides = [{ glob = 'profiled.*', profile = 'ps_6_0' },\n\
                    { glob = 'named.*', entry-points = ['place:vertex', 'shade:ps_6_0'] }]";
    for compiler in compilers() {
        let project = Project::with_compiler(compiler, settings, &files);
        assert_eq!(project.build().ok().outputs().len(), 8);
        for output in ["sky_ps.hlsl.spv", "sky.frag.spv", "profiled.hlsl.spv"] {
            project.assert_holds(
                output,
                &[
                    "OpEntryPoint Fragment",
                    "%t DescriptorSet 1",
                    "%t Binding 3",
                    "%s Binding 4",
                ],
            );
        }
        project.assert_holds("pair.hlsl.VSMain.spv", &["OpEntryPoint Vertex"]);
        project.assert_holds(
            "named.hlsl.shade.spv",
            &["OpEntryPoint Fragment", "\"shade\""],
        );
        project.assert_holds("kernel.hlsl.spv", &["LocalSize 8 1 1"]);
    }
}

#[test]
fn errors_show_the_users_text_through_includes() {
    let files = [
        (
            "a.frag.hlsl",
            "#include \"b.hlsli\"\nfloat4 main() : SV_Target { return f(); }\n",
        ),
        ("b.hlsli", "\nfloat f() { return nothing; }\n"),
    ];
    for compiler in compilers() {
        Project::with_compiler(compiler, "", &files)
            .build()
            .fails_with(&[
                "shaders/b.hlsli:2:20",
                "included from shaders/a.frag.hlsl:1",
            ]);
    }
}

#[test]
fn what_only_dxc_reads_is_pointed_out() {
    let source = "struct Push { [[vk::offset(16)]] float a; };\n[[vk::push_constant]] Push push;\n\
                  float4 main() : SV_Target { return push.a; }\n";
    for compiler in compilers() {
        let build = Project::with_compiler(compiler, "", &[("a.frag.hlsl", source)])
            .build()
            .ok();
        assert_has(
            &build.stderr,
            &["a.frag.hlsl:1", "as if this were not there; dxc"],
        );
    }
}

/// Each case keeps textures, samplers or buffers where Vulkan allows none.
#[test]
fn raw_output_is_legalized_under_every_preset() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    let cases =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sources/hlsl")).unwrap();
    let cases: Vec<_> = cases
        .map(|case| case.unwrap())
        .map(|case| {
            (
                case.file_name().into_string().unwrap(),
                fs::read_to_string(case.path()).unwrap(),
            )
        })
        .collect();
    for (name, source) in &cases {
        let raw = glslang(
            name,
            source,
            &["-D", "-e", "main", "--hlsl-iomap", "--auto-map-bindings"],
        )
        .unwrap();
        assert!(
            spirv_val(&raw, VULKAN).is_err(),
            "{name} is legal as it is, so it tests nothing"
        );
    }
    let files: Vec<_> = cases
        .iter()
        .map(|(name, source)| (name.as_str(), source.as_str()))
        .collect();
    for compiler in compilers() {
        let project = Project::with_compiler(compiler, "", &files);
        for preset in ["none", "light", "performance", "size"] {
            let outputs = project
                .build_with(|command| command.args(["--preset", preset]))
                .ok()
                .outputs();
            assert_eq!(outputs.len(), cases.len());
            assert_eq!(
                project
                    .listing("buffer_parameter.comp.hlsl.spv")
                    .matches(" Binding ")
                    .count(),
                2
            );
            for output in outputs {
                assert_eq!(
                    spirv_val(&project.words(&output), VULKAN),
                    Ok(()),
                    "{compiler} {preset} {output}"
                );
            }
        }
    }
}

#[test]
fn registers_that_collide_are_named_and_can_be_shifted() {
    let source = "Texture2D albedo : register(t0); SamplerState smp : register(s0);\n\
                  cbuffer Tint : register(b0) { float4 tint; };\n\
                  RWStructuredBuffer<float4> sums : register(u1); StructuredBuffer<float4> parts : register(t1);\n\
                  [[vk::binding(7)]] Texture2D fixed; [[vk::binding(8)]] RWTexture2D<float4> marks;\n\
                  Texture2D pair : register(t5); SamplerState mate : register(s5);\n\
                  float4 main(float2 uv : UV) : SV_Target {\n\
                  marks[uv] = sums[0] + parts[0];\n\
                  return albedo.Sample(smp, uv) * tint + fixed[uv] + pair.Sample(mate, uv); }\n";
    for compiler in compilers() {
        let project = Project::with_compiler(compiler, "", &[("a.frag.hlsl", source)]);
        // The second build reads the warnings from the cache.
        for build in [project.build().ok(), project.build().ok()] {
            let parts = [
                "`albedo`, `smp` and `Tint` collide on binding 0",
                "a.frag.hlsl:2:9",
                "`sums` and `parts`",
            ];
            assert_has(&build.stderr, &parts);
            assert!(!build.stderr.contains("`pair`"), "{}", build.stderr);
        }
        let shifts = "register-shifts = { b = 2, t = 16, s = 32, u = 48 }";
        project.write(
            "settings.toml",
            format!("compiler = '{compiler}'\n{shifts}"),
        );
        assert!(!project.build().ok().stderr.contains("collide"));
        let bindings = [
            "%albedo Binding 16",
            "%smp Binding 32",
            "Binding 2\n",
            "Binding 49",
            "Binding 17",
        ];
        project.assert_holds("a.frag.hlsl.spv", &bindings);
        project.assert_holds("a.frag.hlsl.spv", &["%fixed Binding 7", "%marks Binding 8"]);
    }
}
