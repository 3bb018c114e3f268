use shaderpipe_testkit::tools;

use crate::project::Project;

const SCENE: &str = "@id(7) override scale: f32 = 1.0;\noverride count: u32 = 1;\n\
    @vertex fn place() -> @builtin(position) vec4f { return vec4f(scale); }\n\
    @compute @workgroup_size(count) fn work() {}\n";

#[test]
fn it_needs_no_program() {
    let project = Project::new(
        "defines = { FOR_GLSL = 1 }",
        &[(
            "A.WGSL",
            &format!("\u{feff}{}", SCENE.replace('\n', "\r\n")),
        )],
    );
    project.build_with(|command| command.env("PATH", "")).ok();
    project.assert_holds(
        "A.WGSL.spv",
        &["OpEntryPoint Vertex", "\"place\"", "OpEntryPoint GLCompute"],
    );
}

#[test]
fn settings_choose_entry_points() {
    let project = Project::new("entry-points = ['work']", &[("a.wgsl", SCENE)]);
    project.build().ok();
    assert_eq!(
        project
            .listing("a.wgsl.spv")
            .matches("OpEntryPoint")
            .count(),
        1
    );
    project.write("settings.toml", "entry-points = ['wrok']");
    project.build().fails_with(&["did you mean `work`"]);
}

#[test]
fn variants_fix_overrides_by_name_or_id() {
    let project = Project::new(
        "variants.constants = { 7 = [2.5], count = [4, 8] }",
        &[("a.wgsl", SCENE)],
    );
    project.build().ok();
    project.assert_holds("a.wgsl.7-2.5.count-8.spv", &["2.5", "LocalSize 8 1 1"]);
    for (settings, error) in [
        ("variants.constants.cuont = [1]", "did you mean `count`"),
        ("variants.constants.count = [1.5]", "does not fit"),
        ("variants.defines.A = [1]", "WGSL has no defines"),
    ] {
        project.write("settings.toml", settings);
        project.build().fails_with(&["a.wgsl", error]);
    }
}

#[test]
fn errors_show_the_users_text() {
    let files = [
        (
            "name.wgsl",
            "// é\n@compute @workgroup_size(1) fn main() {\n    let é = nothing;\n}\n",
        ),
        (
            "rule.wgsl",
            "@group(0) @binding(0) var<uniform> u: f32;\n@compute @workgroup_size(1) fn main() {\n    u = 1.0;\n}\n",
        ),
        ("typo.wgsl", "@framgent fn main() {}\n"),
    ];
    let parts = [
        "--> shaders/name.wgsl:3:13",
        "3 |     let é = nothing;\n  |             ^^^^^^^",
        "shaders/rule.wgsl:3",
        "shaders/typo.wgsl:1:2",
    ];
    Project::new("", &files).build().fails_with(&parts);
}

#[test]
fn a_long_expression_does_not_overflow_the_stack() {
    let source = format!(
        "@fragment fn main(@location(0) x: f32) -> @location(0) f32 {{ return x{}; }}",
        " + x".repeat(5000)
    );
    Project::new("preset = 'none'", &[("a.wgsl", &source)])
        .build()
        .ok();
}

#[test]
fn nagas_output_is_made_valid_for_vulkan() {
    let files = [
        ("a.wgsl", include_str!("wgsl/layouts.wgsl")),
        ("b.wgsl", include_str!("wgsl/bindless.wgsl")),
    ];
    let has_peer = tools::require(&["spirv-val"]);
    for target in ["vulkan1.0", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.4"] {
        for preset in ["none", "performance"] {
            let settings =
                format!("target-env = '{target}'\npreset = '{preset}'\nspirv-val = {has_peer}");
            let project = Project::new(&settings, &files);
            project.build().ok();
            project.assert_holds(
                "a.wgsl.spv",
                &["OpMemberDecorate %List 1 Offset 16", "ArrayStride 112"],
            );
            project.assert_holds(
                "b.wgsl.spv",
                &["BuiltIn SampleMask", "OpCapability RuntimeDescriptorArray"],
            );
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn it_runs_in_two_gigabytes_of_address_space() {
    let files: Vec<String> = (0..8).map(|at| format!("{at}.wgsl")).collect();
    let project = Project::new(
        "jobs = 4",
        &Vec::from_iter(files.iter().map(|name| (&**name, SCENE))),
    );
    let build = project.command("build");
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -v 2097152 && exec \"$@\"", "sh"])
        .current_dir(project.path(""));
    let output = limited
        .arg(build.get_program())
        .args(build.get_args())
        .arg("--no-cache")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
