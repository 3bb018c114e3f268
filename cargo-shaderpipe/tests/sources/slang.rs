use shaderpipe_testkit::tools::require;

use crate::project::Project;

const SCENE: &str = "import lib.light_math;\n#include HEADER\n\
    [shader(\"vertex\")] float4 place() : SV_Position { return OFFSET; }\n\
    [shader(\"fragment\")] float4 shade(float4 at : SV_Position) : SV_Target { return glow(at.x); }\n";

fn project(settings: &str) -> Project {
    let settings =
        format!("include-dirs = ['modules']\ndefines.HEADER = '\"offset.h\"'\n{settings}");
    let project = Project::new(
        &settings,
        &[("scene.slang", SCENE), ("offset.h", "#define OFFSET 1.5\n")],
    );
    project.write(
        "modules/lib/light-math.slang",
        "public float glow(float x) { return x * 2.5; }\n",
    );
    project
}

#[test]
fn imports_and_includes_are_tracked() {
    if !require(&["slangc"]) {
        return;
    }
    let project = project("");
    project.build().ok();
    project.assert_holds("scene.slang.spv", &["\"place\"", "\"shade\"", "1.5", "2.5"]);
    assert!(project.build().ok().rebuilt().is_empty());

    project.write("shaders/offset.h", "#define OFFSET 4.5\n");
    project.build().ok();
    project.assert_holds("scene.slang.spv", &["4.5"]);
    project.write(
        "modules/lib/light-math.slang",
        "\npublic float glow(float x) { return nothing; }\n",
    );
    project.build().fails_with(&[
        "modules/lib/light-math.slang:2:37",
        "^^^^^^^",
        "included from shaders/scene.slang:1",
    ]);
}

#[test]
fn settings_choose_entry_points_and_the_target() {
    if !require(&["slangc"]) {
        return;
    }
    let project = project(
        "target-env = 'vulkan1.3'\noverrides = [{ glob = 'scene.*', entry-points = ['shade'] }]",
    );
    project.write(
        "shaders/plain.frag.slang",
        "float4 main() : SV_Target { return 1; }\n",
    );
    project.build().ok();
    assert_eq!(
        project
            .listing("scene.slang.spv")
            .matches("OpEntryPoint")
            .count(),
        1
    );
    assert_eq!(project.words("scene.slang.spv")[1], 0x1_0600);
    project.assert_holds("plain.frag.slang.spv", &["OpEntryPoint Fragment"]);
}

#[test]
fn debug_information_is_the_same_in_every_checkout() {
    if !require(&["slangc"]) {
        return;
    }
    let checkouts = [(); 2].map(|()| project("debug-info = true"));
    checkouts
        .iter()
        .for_each(|project| drop(project.build().ok()));
    checkouts[0].assert_holds("scene.slang.spv", &["OpString \"scene.slang\""]);
    assert_eq!(
        checkouts[0].words("scene.slang.spv"),
        checkouts[1].words("scene.slang.spv")
    );
}

#[test]
fn hlsl_goes_to_slangc_when_that_is_asked_for() {
    if !require(&["slangc"]) {
        return;
    }
    let source = "#ifndef __SLANG__\n#error another compiler\n#endif\n\
        Texture2D albedo : register(t1); SamplerState nearest : register(s1);\n\
        float4 VSMain(float4 at : POSITION) : SV_Position { return at; }\n\
        float4 PSMain(float2 uv : TEXCOORD0) : SV_Target { return albedo.Sample(nearest, uv); }\n";
    let shifts = "register-shifts = { t = 16, s = 32 }";
    let project = Project::with_compiler("slangc", shifts, &[("x.hlsl", source)]);
    project.build().ok();
    project.assert_holds("x.hlsl.VSMain.spv", &["OpEntryPoint Vertex", "\"VSMain\""]);
    project.assert_holds(
        "x.hlsl.PSMain.spv",
        &["%albedo Binding 17", "%nearest Binding 33"],
    );
}
