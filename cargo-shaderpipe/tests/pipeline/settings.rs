//! Reading settings, and which of them wins.

use crate::support::{Project, SCALE, module};

fn three_shaders() -> Project {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("in/raw/b.spv", module(2))
        .write("in/raw/deep/c.spvasm", SCALE);
    project
}

#[test]
fn a_wrong_setting_is_named_with_its_line_and_a_way_out() {
    let project = three_shaders();
    let cases = [
        (
            "\n\npresett = 'size'",
            "line 3: unknown setting `presett`; did you mean `preset`?",
        ),
        ("Target_Env = 'vulkan1.2'", "did you mean `target-env`?"),
        ("preset = 'ligth'", "did you mean `light`?"),
        (
            "strip-debug = 'yes'",
            "`strip-debug` must be true or false, not \"yes\"",
        ),
        ("jobs = 0", "1 or more"),
        ("verify = -1", "a number of seeds"),
        ("vulkan-rules = 'allow'", "\"deny\" or \"warn\""),
        ("include = ['a/**b']", "not a valid glob"),
        ("preset = 'size'\npasses = ['-O']", "one of the two"),
        ("passes = ['--ccq']", "--ccp"),
        ("report = 'x.pdf'", ".json"),
        ("[[overrides]]\npreset = 'size'", "lacks `glob`"),
        (
            "[[overrides]]\nglob = '*'\nverfy = 2",
            "line 3: unknown setting `verfy`; did you mean `verify`?",
        ),
        (
            "[[overrides]]\nglob = '*'\njobs = 2",
            "holds for the whole build",
        ),
        ("[overrides.'raw/**']\npreset = 'size'", "with a `glob` key"),
        (
            "wrappers = { tabel = 'x', mode = 'drop' }",
            "did you mean `table`?",
        ),
        ("pairs = [['a.vert']]", "list of pairs"),
        ("preset = size", "line 1"),
        ("jobs = 1\npreset\u{a0}= 'size'", "U+00A0"),
        ("preset = \u{201c}size\u{201d}", "U+201C"),
    ];
    for (settings, phrase) in cases {
        let run = project
            .build_with(settings)
            .ends(1, &["settings.toml", phrase]);
        assert!(
            run.report["diagnostics"][0]["message"]
                .as_str()
                .unwrap()
                .contains(phrase)
        );
    }
}

#[test]
fn settings_read_the_same_however_they_were_saved() {
    let project = three_shaders();
    let plain = "preset = \"none\"\n\n[[overrides]]\nglob = \"raw/deep\"\npreset = \"size\"\n";
    let windows = plain.replace('\n', "  \r\n").replace("raw/", "raw\\\\");
    let utf16 = format!("\u{feff}{windows}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        plain.trim().into(),
        format!("jobs = '2'\n{}", plain.replace("size", "SIZE")).into_bytes(),
        format!("\u{feff}{windows}").into_bytes(),
        utf16,
    ] {
        let run = project
            .write("settings.toml", bytes)
            .build(&["--config", "settings.toml"])
            .succeeds();
        assert_eq!(run.each("status"), ["unchanged", "unchanged", "optimized"]);
    }
    project
        .write("settings.toml", b"# caf\xe9")
        .build(&["--config", "settings.toml"])
        .ends(1, &["not UTF-8"]);
}

#[test]
fn later_overrides_then_the_environment_then_flags_win() {
    let project = three_shaders();
    let settings = "[[overrides]]\nglob = 'raw'\npreset = 'none'\n[[overrides]]\nglob = '*.spvasm'\npasses = '-Os'";
    assert_eq!(
        project.build_with(settings).succeeds().each("status"),
        ["optimized", "unchanged", "optimized"]
    );
    let with = |preset: &str, flags: &[&str]| {
        let args = [
            "build",
            "in",
            "--config",
            "settings.toml",
            "--report",
            "report.json",
        ];
        project.finish(
            project
                .plugin(&args)
                .args(flags)
                .env("SHADERPIPE_OPT", preset),
        )
    };
    assert_eq!(
        with("none", &[]).succeeds().each("status"),
        ["unchanged"; 3]
    );
    assert_eq!(
        with("full", &[]).succeeds().each("status"),
        ["optimized"; 3]
    );
    assert_eq!(
        with("full", &["--preset", "none"])
            .succeeds()
            .each("status"),
        ["unchanged"; 3]
    );
    assert_eq!(
        with("", &[]).succeeds().each("status"),
        ["optimized", "unchanged", "optimized"]
    );
    with("fast", &[]).ends(2, &["SHADERPIPE_OPT", "unknown preset `fast`"]);
}

#[test]
fn globs_choose_the_files() {
    let project = three_shaders();
    let cases: [(&str, &[&str]); 6] = [
        ("include = '*.spv'", &["a.spv", "raw/b.spv"]),
        ("include = '/*.spv'", &["a.spv"]),
        ("include = 'raw/*.{SPV,spvasm}'", &["raw/b.spv"]),
        ("include = 'raw/**'\nexclude = 'deep/'", &["raw/b.spv"]),
        ("exclude = ['a.spv', 'raw/b.*']", &["raw/deep/c.spvasm"]),
        ("exclude = '**/deep/**'", &["a.spv", "raw/b.spv"]),
    ];
    for (settings, paths) in cases {
        assert_eq!(
            project.build_with(settings).succeeds().each("path"),
            paths,
            "{settings}"
        );
        assert_eq!(project.files("out").len(), paths.len(), "{settings}");
    }
    project
        .build_with("[[overrides]]\nglob = 'in/raw/*'\nverify = 1")
        .ends(0, &["no shader matches `in/raw/*`"]);
}

#[test]
fn each_flag_in_passes_does_its_job_or_warns() {
    let project = three_shaders();
    let with = |flags: &str| project.build(&["--passes", flags]).succeeds();
    let advice = [
        ("--skip-validation", "`vulkan-rules"),
        ("--validate-after-all", "`spirv-val"),
        ("--print-all", "`report`"),
        ("--time-report", "`report`"),
    ];
    for (flag, setting) in advice {
        let run = with(&format!("-O {flag}")).ends(0, &[flag, setting]);
        assert_eq!(run.stderr.matches("warning").count(), 1);
    }
    let source =
        "@fragment fn main(@location(0) x: f32) -> @location(0) f32 { return x * 3.0 * 5.0; }";
    project.write("in/x.wgsl", source);
    let built = |flags: &[&str]| {
        assert_eq!(project.build(flags).succeeds().stderr, "");
        project.read("out/x.wgsl.spv")
    };
    let plain = built(&["--passes", "-O"]);
    for flag in ["--inexact-floats", "--target-env=vulkan1.3"] {
        let in_passes = built(&["--passes", &format!("-O {flag}")]);
        assert!(
            in_passes != plain && in_passes == built(&["--passes", "-O", flag]),
            "{flag}"
        );
    }
}
