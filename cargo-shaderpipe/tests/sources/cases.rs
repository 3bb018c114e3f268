//! Shaders that were once miscompiled, reverted or refused, through a whole build. The engine's file tests hold the
//! assembly, and the code that each must become.

use std::fs;
use std::path::Path;

use shaderpipe_testkit::tools::{require, spirv_val};

use crate::project::{Project, assert_has};

const FILE_TESTS: &str = "../shaderpipe-spirv/tests/filetests";

/// A project of the files in `folder` that `is_wanted` picks by name.
fn project_of(folder: &str, settings: &str, is_wanted: impl Fn(&str) -> bool) -> Project {
    let project = Project::new(settings, &[]);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap() {
        let entry = entry.unwrap();
        let (name, text) = (
            entry.file_name().into_string().unwrap(),
            fs::read_to_string(entry.path()).unwrap(),
        );
        if is_wanted(&name) {
            // The assembler takes the version from a leading comment.
            project.write(
                &format!("shaders/{name}"),
                &text[text.find("; Version").unwrap_or(0)..],
            );
        }
    }
    project
}

/// Builds under each preset. Nothing may fail or be reverted, and spirv-val must accept every output.
#[track_caller]
fn assert_builds(project: &Project, target: &str, count: usize) {
    for preset in ["light", "size", "performance"] {
        let build = project
            .build_with(|command| command.args(["--preset", preset]))
            .ok();
        assert!(
            !build.stderr.contains("a bug in shaderpipe"),
            "{}",
            build.stderr
        );
        assert_eq!(build.outputs().len(), count);
        for output in build.outputs() {
            let verdict = spirv_val(&project.words(&output), &["--target-env", target]);
            assert_eq!(verdict, Ok(()), "{preset} {output}");
        }
    }
}

#[test]
fn shaders_that_were_miscompiled_build_and_none_is_reverted() {
    if require(&["spirv-val"]) {
        let folder = format!("{FILE_TESTS}/miscompiles");
        let is_kernel = |name: &str| name.contains("kernel");
        assert_builds(
            &project_of(&folder, "", |name| !is_kernel(name)),
            "vulkan1.2",
            11,
        );
        assert_builds(&project_of(&folder, "", is_kernel), "spv1.5", 1);
    }
}

#[test]
fn a_rewrite_that_was_allowed_is_no_fault_however_it_is_magnified() {
    if require(&["spirv-val"]) {
        let folder = format!("{FILE_TESTS}/miscompiles");
        let project = project_of(&folder, "inexact-floats = true", |name| {
            name.starts_with("inexact")
        });
        assert_builds(&project, "vulkan1.2", 2);
        for output in ["inexact_bits.spvasm.spv", "inexact_hash.spvasm.spv"] {
            assert!(!project.listing(output).contains("OpFDiv"), "{output}");
        }
    }
}

#[test]
fn what_dxc_leaves_raw_is_legalized() {
    if require(&["spirv-val"]) {
        let project = project_of(&format!("{FILE_TESTS}/hlsl"), "legalize = true", |name| {
            name != "pick_spec.spvasm"
        });
        assert_builds(&project, "vulkan1.2", 6);
        let count = |output: &str, part: &str| project.listing(output).matches(part).count();
        assert_eq!(count("plain.spvasm.spv", "OpCapability"), 1);
        assert_eq!(count("rov.spvasm.spv", "InvocationInterlockEXT"), 2);
    }
}

#[test]
fn a_constant_that_picks_a_texture_is_frozen_before_legalization() {
    if !require(&["spirv-val"]) {
        return;
    }
    let project = |settings: &str| {
        let settings = format!("legalize = true\n{settings}");
        project_of(&format!("{FILE_TESTS}/hlsl"), &settings, |name| {
            name == "pick_spec.spvasm"
        })
    };
    // The binding of the one image that is loaded.
    let binding = |project: &Project, output: &str| {
        let text = project.listing(output);
        let loads: Vec<&str> = text
            .lines()
            .filter(|line| line.contains("OpLoad"))
            .collect();
        assert_eq!(loads.len(), 1, "{text}");
        let decoration = format!(
            "OpDecorate {} Binding ",
            loads[0].rsplit(' ').next().unwrap()
        );
        text.split_once(&decoration).unwrap().1[..1].to_owned()
    };
    let frozen = project("freeze = ['USE_B']");
    assert_builds(&frozen, "vulkan1.2", 1);
    assert_eq!(binding(&frozen, "pick_spec.spvasm.spv"), "1");

    let variants = project("variants = { constants = { USE_B = [false, true] } }");
    assert_builds(&variants, "vulkan1.2", 2);
    let outputs = variants.build().outputs();
    assert_eq!(
        Vec::from_iter(outputs.iter().map(|output| binding(&variants, output))),
        ["0", "1"]
    );

    project("")
        .build()
        .fails_with(&["pick_spec.spvasm", "cannot legalize: a phi", "set `freeze`"]);
}

#[test]
fn what_glslang_leaves_raw_is_legalized() {
    if require(&["glslangValidator", "spirv-val"]) {
        let project = project_of(
            "tests/sources/cases",
            "compiler = 'glslangValidator'",
            |_| true,
        );
        assert_builds(&project, "vulkan1.2", 6);
        assert_eq!(
            project
                .listing("offset_loop.frag.hlsl.spv")
                .matches("ConstOffset")
                .count(),
            3
        );
        let warnings = project.build().stderr;
        assert_has(&warnings, &["registers_ps.hlsl", "albedo", "smp", "Tint"]);
        assert!(
            !warnings.contains("one_slot") && !warnings.contains("buffer_parameter"),
            "{warnings}"
        );
    }
}
