//! `emit = ["wgsl"]` for WGSL sources.

use std::fs;
use std::path::Path;

use crate::project::{Project, assert_has, kernel, parse_wgsl};

const WGSL: &str = "emit = ['wgsl']\n";

fn hard_cases(settings: &str) -> Project {
    let project = Project::new(settings, &[]);
    for case in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sources/wgsl/hard")).unwrap()
    {
        let path = case.unwrap().path();
        project.write(
            &format!("shaders/{}", path.file_name().unwrap().display()),
            fs::read(&path).unwrap(),
        );
    }
    project
}

#[test]
fn what_is_hard_through_spirv_ships_as_it_is_written() {
    let project = hard_cases(WGSL);
    let outputs = project.build().ok().outputs();
    assert_eq!(outputs.len(), 9);
    for output in outputs {
        let source = project.read(&format!(
            "shaders/{}",
            output.strip_suffix(".wgsl").unwrap()
        ));
        assert_eq!(
            project.read(&format!("out/{output}")),
            source.replace('\r', "")
        );
    }
    assert!(!project.path("out/half.wgsl.spv").exists());
    assert!(project.build().ok().rebuilt().is_empty());

    project.write("settings.toml", "target-env = 'vulkan1.0'");
    assert_eq!(project.build().ok().outputs().len(), 9);
    assert!(!project.path("out/half.wgsl.wgsl").exists());
    assert!(
        !project.listing("pack.wgsl.spv").contains("Int8")
            && !project.listing("pack.wgsl.spv").contains("Dot")
    );
}

#[test]
fn a_pointer_to_a_member_is_passed_in_spirv_too() {
    let head = "struct S { a: f32, b: array<f32, 2> }\nvar<private> kept: S;\n\
                fn add(p: ptr<function, f32>) { *p += 1.5; }\nfn put(p: ptr<private, f32>) { *p = 4.0; }\n\
                fn f() -> f32 { var s: S; s.b[1] = 2.0; add(&s.b[1]); add(&s.b[1]); put(&kept.a); return s.b[1] * kept.a; }";
    let project = Project::new(
        "",
        &[
            ("a.wgsl", &kernel(head, "f()")),
            ("b.wgsl", &kernel("", "20.0")),
        ],
    );
    project.build().ok();
    let compared = shaderpipe::compare(
        &project.words("a.wgsl.spv"),
        &project.words("b.wgsl.spv"),
        &Default::default(),
    );
    assert_eq!(compared.unwrap().verdict, shaderpipe::Verdict::Same);
}

const SCENE: &str = "// Unused.\nfn idle() -> f32 { return helper(); } // Also.\nfn helper() -> f32 { return 1.0; }\n\
    struct Light { power: f32 }\n@group(0) @binding(1) var<uniform> spare: Light;\n\
    override gain: f32 = 2.0;\n@id(7) override taps = 4u;\noverride needed: f32;\n\
    // Kept.\nfn shade(idle: f32) -> f32 { let doubled = idle * gain; return doubled + f32(taps) + needed; }";

#[test]
fn unused_declarations_go_and_the_interface_stays() {
    let project = Project::new(WGSL, &[("a.wgsl", &kernel(SCENE, "shade(1.0)"))]);
    project.build().ok();
    let plain = project.read("out/a.wgsl.wgsl");
    assert!(
        plain.starts_with("struct Light") && plain.contains("// Kept.\nfn shade("),
        "{plain}"
    );

    project.write("settings.toml", format!("{WGSL}strip-debug = true"));
    project.build().ok();
    let small = project.read("out/a.wgsl.wgsl");
    assert_has(
        &small,
        &[
            "spare:",
            "override gain:f32=2.0;@id(7)override taps=4u;",
            "fn main()",
            "power",
        ],
    );
    assert!(
        small.lines().count() == 1 && !small.contains("doubled"),
        "{small}"
    );
    assert_eq!(parse_wgsl(&small).overrides.len(), 3);

    project.write(
        "settings.toml",
        format!("{WGSL}drop-unused-bindings = true"),
    );
    project.build().ok();
    assert!(!project.read("out/a.wgsl.wgsl").contains("Light"));
}

#[test]
fn specializing_reaches_overrides_in_both_forms() {
    let project = Project::new(
        "emit = ['spirv', 'wgsl']",
        &[("a.wgsl", &kernel(SCENE, "shade(1.0)"))],
    );
    project.build().fails_with(&["needed", "spec-defaults"]);
    project.write(
        "settings.toml",
        "emit = ['spirv', 'wgsl']\nspec-defaults = { needed = 0.25, gain = 3 }",
    );
    project
        .build_with(|command| command.args(["--specialize", "7=8"]))
        .ok();
    project.assert_holds("a.wgsl.spv", &["11.25"]);
    let parts = ["override gain: f32 = 3.0;\nconst taps: u32 = 8;\noverride needed: f32 = 0.25;"];
    assert_has(&project.read("out/a.wgsl.wgsl"), &parts);
    for (settings, error) in [
        ("spec-defaults.gian = 1", "`gian`"),
        ("spec-defaults.taps = -1", "does not fit"),
        ("freeze = true", "it has no default"),
        ("remap = ['0=1']", "cannot reach the linked text"),
    ] {
        project.write("settings.toml", format!("{WGSL}{settings}"));
        project.build().fails_with(&[error]);
    }
}

#[test]
fn it_is_locked_and_compared_with_its_overrides_open() {
    let source = kernel("override gain: f32 = 2.0;", "gain");
    let project = Project::new(WGSL, &[("a.wgsl", &source)]);
    let run = |arguments: &[&str]| {
        let mut command = crate::project::plugin();
        command
            .current_dir(project.path(""))
            .env("SHADERPIPE_CACHE_DIR", project.path("cache"));
        let output = command
            .args(arguments)
            .args(["--emit", "wgsl"])
            .output()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    assert!(run(&["check", "shaders", "--lock", "a.lock", "--bless"]).0);
    assert_has(&project.read("a.lock"), &["shader a.wgsl.wgsl", "gain"]);
    project.write("old/a.wgsl", &source);
    assert!(run(&["diff", "--build", "old", "shaders"]).0);

    project.write(
        "shaders/a.wgsl",
        source.replace("= gain", "= 2.0 + (gain - 2.0) * 3.0"),
    );
    let (is_same, printed) = run(&["diff", "--build", "old", "shaders"]);
    assert!(!is_same && printed.contains("different"), "{printed}");
    project.write("shaders/a.wgsl", source.replace("gain", "bias"));
    let (fits, printed) = run(&["check", "shaders", "--lock", "a.lock"]);
    assert!(!fits && printed.contains("gain"), "{printed}");
}

#[test]
fn settings_for_raw_vulkan() {
    let source = "@group(0) @binding(0) var<storage> points: array<vec4f>;\n\
                  @vertex fn main(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f { return points[at]; }";
    let project = Project::new("", &[("a.wgsl", source)]);
    let marks = [
        "OpFNegate",
        "BuiltIn PointSize",
        "UMin",
        "OpBranchConditional",
    ];
    for (settings, expected) in [
        ("", None),
        ("flip-y = true", Some(0)),
        ("point-size = true", Some(1)),
        ("bounds-checks = true", Some(2)),
        ("bounds-checks = 'zero'", Some(3)),
    ] {
        project.write("settings.toml", settings);
        project.build().ok();
        let listing = project.listing("a.wgsl.spv");
        let found: Vec<usize> = (0..marks.len())
            .filter(|&at| listing.contains(marks[at]))
            .collect();
        assert_eq!(found, Vec::from_iter(expected), "{settings}\n{listing}");
    }
}

#[test]
fn the_directive_for_subgroups_is_left_to_the_web() {
    let project = Project::new(
        "emit = ['wgsl']\napi = 'wgpu'",
        &[("lib.wgsl", "enable subgroups;\nfn f() {}")],
    );
    let heads = [
        "#import lib",
        "enable subgroups,;",
        "enable f16, subgroups;",
        "enable subgroups, f16;",
    ];
    for (number, head) in heads.iter().enumerate() {
        project.write(
            &format!("shaders/{number}.wgsl"),
            kernel(head, "subgroupAdd(1.0)"),
        );
    }
    project
        .build_with(|command| command.args(["--code", "shaders.rs"]))
        .ok();
    for (number, head) in heads.iter().enumerate() {
        let linked = project.read(&format!("out/{number}.wgsl.wgsl"));
        parse_wgsl(&linked);
        assert_eq!(linked.contains("f16"), head.contains("f16"));
    }
    assert_eq!(
        project
            .read("shaders.rs")
            .matches("_s::with_subgroups(")
            .count(),
        heads.len()
    );
}

#[test]
fn the_features_cover_the_layout_of_each_storage_texture() {
    let adapter = r#""TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES""#;
    for (texture, features) in [
        ("rg32float, read", ""),
        ("r32float, read_write", ""),
        ("rgba16float, write", ""),
        ("rgba16float, read_write", adapter),
        ("r16float, write", adapter),
        ("rgb10a2unorm, write", adapter),
        ("rg16unorm, write", r#""TEXTURE_FORMAT_16BIT_NORM""#),
        ("r32uint, atomic", r#""TEXTURE_ATOMIC""#),
        (
            "r64uint, atomic",
            r#""TEXTURE_ATOMIC", "TEXTURE_INT64_ATOMIC""#,
        ),
    ] {
        let head = format!("@group(1) @binding(0) var t: texture_storage_2d<{texture}>;");
        let project = Project::new("emit = ['wgsl']", &[("x.wgsl", &kernel(&head, "1.0"))]);
        project
            .build_with(|command| command.args(["--code", "shaders.rs"]))
            .ok();
        let code = project.read("shaders.rs");
        let line = code
            .lines()
            .find(|line| line.contains("const WGPU_FEATURES"));
        assert_has(line.unwrap_or("= &[];"), &[&format!("= &[{features}];")]);
    }
}

const STRICT: &str = "emit = 'wgsl'\napi = 'wgpu'\ncode = 'shaders.rs'\ndeny-warnings = true\n";

#[test]
fn any_expression_of_overrides_can_size_an_array() {
    let sized = |head: &str, size: &str| {
        kernel(
            &format!("{head}\nvar<workgroup> tile: array<f32, {size}>;"),
            "tile[0]",
        )
    };
    let files = [
        ("double.wgsl", &*sized("override N = 4u;", "N * 2")),
        ("half.wgsl", &sized("override N: u32;", "N / 2")),
        (
            "rest.wgsl",
            &sized("override N: i32; override M: i32;", "N - M"),
        ),
    ];
    let project = Project::new(STRICT, &files);
    project.build().ok();
    assert!(!project.read("shaders.rs").contains("(\"\", "));

    project.write("shaders/half.wgsl", sized("override N: u32;", "N / 5000"));
    let build = project
        .build()
        .fails_with(&["half.wgsl", "`spec-defaults`"]);
    assert!(!build.stderr.contains("emit ="), "{}", build.stderr);
}

#[test]
fn an_external_texture_ships_as_wgsl_and_is_refused_as_spirv() {
    let source = "@group(0) @binding(0) var video: texture_external; @group(0) @binding(1) var s: sampler;\n\
        fn corner(t: texture_external) -> vec4f { return textureLoad(t, textureDimensions(t) - vec2(1, 1),); }\n\
        @fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {\n\
        return textureSampleBaseClampToEdge(video, s, uv) + corner(video) + textureLoad(video, vec2(0, 0)); }\n";
    let project = Project::new(STRICT, &[("a.wgsl", source)]);
    project.build().ok();
    assert_eq!(project.read("out/a.wgsl.wgsl"), source);
    assert_has(
        &project.read("shaders.rs"),
        &["pub video: &'a ::wgpu::ExternalTexture"],
    );

    project.write("settings.toml", "");
    let build = project
        .build()
        .fails_with(&["a.wgsl", "`video` is a `texture_external`"]);
    assert!(!build.stderr.contains("panicked"), "{}", build.stderr);
}
