//! Sources on their way through the pipeline.

use shaderpipe_testkit::tools::require;

use crate::support::{Project, module};

const WGSL: &str = "@fragment fn main() -> @location(0) vec4<f32> { return vec4(0.25); }";
const GLSL: &str = "#version 450
#include \"color.glsl\"
layout(location = 0) out vec4 color;
void main() { color = vec4(LEVEL); }
";

#[test]
fn a_source_wins_over_the_binary_beside_it() {
    let project = Project::new();
    project
        .write("in/x.wgsl", WGSL)
        .write("in/x.wgsl.spv", module(1));
    let run = project.build(&[]).succeeds();
    assert_eq!(run.each("path"), ["x.wgsl"]);
    assert!(
        run.shader("x.wgsl")["notes"][0]
            .as_str()
            .unwrap()
            .contains("x.wgsl.spv")
    );
    assert!(project.listing("out/x.wgsl.spv").contains("Fragment"));
}

#[test]
fn a_change_invalidates_only_the_stages_after_it() {
    let project = Project::new();
    project.write("in/x.wgsl", WGSL).build(&[]).succeeds();
    let why = |flags: &[&str]| {
        project
            .build(&[flags, &["--explain"]].concat())
            .each("rebuilt_because")
            .concat()
    };
    assert_eq!(
        why(&["--preset", "size"]),
        "the preset changed from `performance` to `size`"
    );
    project.write("in/x.wgsl", WGSL.replace("0.25", "0.5"));
    assert_eq!(why(&["--preset", "size"]), "the source changed");
}

#[test]
fn a_source_that_stops_compiling_shows_its_line_and_keeps_its_output() {
    let project = Project::new();
    project.write("in/x.wgsl", WGSL).build(&[]).succeeds();
    let before = project.tree("out");
    project
        .write("in/x.wgsl", format!("\n{}", WGSL.replace("0.25", "oops")))
        .build(&[])
        .ends(1, &["x.wgsl:2:", "vec4(oops)"]);
    assert_eq!(project.tree("out"), before);
}

#[test]
fn a_missing_compiler_is_one_error() {
    let project = Project::new();
    project
        .write("in/a.slang", "[shader(\"compute\")] void main() {}")
        .write("in/b.slang", project.read("in/a.slang"));
    let mut command = project.plugin(&["build", "in", "--report", "report.json"]);
    let run = project
        .finish(
            command
                .env("PATH", project.path("nothing"))
                .env_remove("VULKAN_SDK"),
        )
        .ends(1, &["slangc"]);
    assert_eq!(
        (run.stderr.matches("error").count(), run.each("status")),
        (1, vec!["failed"; 2]),
        "{}",
        run.stderr
    );
}

#[test]
fn two_files_with_one_rust_name_are_both_named() {
    let project = Project::new();
    project
        .write("in/a-b.spv", module(1))
        .write("in/a_b.spv", module(2));
    project.build(&[]).succeeds();
    project
        .build(&["--code", "shaders.rs"])
        .ends(1, &["a-b.spv", "a_b.spv"]);
}

#[test]
fn includes_defines_and_variants_reach_the_compiler() {
    if !require(&["glslc"]) {
        return;
    }
    let project = Project::new();
    project
        .write("in/x.frag", GLSL)
        .write("in/y.wgsl", WGSL)
        .write("lib/color.glsl", "#define LEVEL (BASE * 2.0)\n");
    let settings = "include-dirs = 'lib'
        [[overrides]]
        glob = '*.frag'
        variants.defines = { BASE = [1, 4], UNUSED = [false, true] }";
    let build = || {
        project
            .write("settings.toml", settings)
            .build(&["--config", "settings.toml", "--code", "shaders.rs"])
            .succeeds()
    };
    assert_eq!(build().each("cache"), ["miss"; 5]);
    assert!(
        project
            .listing("out/x.frag.BASE-4.UNUSED-true.spv")
            .contains("OpConstant %float 8")
    );
    let code = String::from_utf8(project.read("shaders.rs")).unwrap();
    assert_eq!(
        code.matches(".spv\")").count(),
        3,
        "identical variants are embedded once:\n{code}"
    );

    project.write("in/color.glsl", "#define LEVEL (BASE * 3.0)\n");
    let run = build();
    assert_eq!(run.each("cache"), ["miss", "miss", "miss", "miss", "hit"]);
    assert!(
        project
            .listing("out/x.frag.BASE-4.UNUSED-true.spv")
            .contains("OpConstant %float 12")
    );

    project
        .run(&["build", "in/x.frag", "--out-dir", "one", "-D", "BASE=5"])
        .succeeds();
    assert!(
        project
            .listing("one/x.frag.spv")
            .contains("OpConstant %float 15")
    );
}

#[test]
fn hlsl_is_legalized_even_with_no_preset() {
    if !require(&["glslc", "spirv-val"]) {
        return;
    }
    let project = Project::new();
    let source = "Texture2D image : register(t0); SamplerState filtered : register(s1);
        struct Pair { Texture2D image; SamplerState filtered; };
        float4 read(Pair pair, float2 uv) { return pair.image.Sample(pair.filtered, uv); }
        float4 main(float2 uv : TEXCOORD0) : SV_Target {
            Pair pair; pair.image = image; pair.filtered = filtered;
            return read(pair, uv);
        }";
    project
        .write("in/x.frag.hlsl", source)
        .build_with("preset = 'none'\nspirv-val = true")
        .succeeds();
    assert!(
        !project
            .listing("out/x.frag.hlsl.spv")
            .contains("OpVariable %_ptr_Function")
    );
}

#[test]
fn an_error_in_a_shared_include_is_given_once_with_a_count() {
    if !require(&["glslc"]) {
        return;
    }
    let project = Project::new();
    project.write("in/common.glsl", "float gain() { return missing; }\n");
    for (name, way) in [("a", ""), ("b", ""), ("deep/c", "../")] {
        let source = format!("#version 450\n#include \"{way}common.glsl\"\nvoid main() {{}}\n");
        project.write(&format!("in/{name}.comp"), source);
    }
    for format in ["human", "short", "github"] {
        let run = project.build(&["--message-format", format, "--report", "r.md"]);
        let run = run.ends(1, &["while building 3 shaders: a.comp and 2 more"]);
        for text in [
            &run.stderr,
            &String::from_utf8(project.read("r.md")).unwrap(),
        ] {
            assert_eq!(text.matches("undeclared identifier").count(), 1, "{text}");
        }
        assert!(run.shader("b.comp")["diagnostics"][0].is_object());
    }
}
