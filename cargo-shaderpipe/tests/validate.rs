//! The `validate` command.

use std::fs;
use std::path::Path;
use std::process::Command;

use shaderpipe_testkit::tools::{require, to_bytes};

/// A vertex shader that stores `VALUE` to an output with the decoration `PLACE`.
const SHADER: &str = r#"OpCapability Shader OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %out OpDecorate %out PLACE
%void = OpTypeVoid %float = OpTypeFloat 32 %bool = OpTypeBool %signature = OpTypeFunction %void
%one = OpConstant %float 1 %true = OpConstantTrue %bool %pointer = OpTypePointer Output %float
%out = OpVariable %pointer Output
%main = OpFunction %void None %signature %entry = OpLabel OpStore %out VALUE OpReturn OpFunctionEnd"#;

fn shader(place: &str, value: &str) -> String {
    SHADER.replace("PLACE", place).replace("VALUE", value)
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let good = shader("Location 0", "%one");
    for (name, bytes) in [
        ("good.spv", to_bytes(&shaderpipe::assemble(&good).unwrap())),
        ("good.spvasm", good.into()),
        ("mistyped.spvasm", shader("Location 0", "%true").into()),
        ("unplaced.spvasm", shader("Invariant", "%one").into()),
        ("empty.spv", Vec::new()),
        ("notes.txt", b"no module".to_vec()),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn command(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-shaderpipe"));
    command
        .current_dir(folder)
        .arg("validate")
        .args(args.split_whitespace());
    command
}

fn assert_outcome(command: &mut Command, status: i32, said: &[&str]) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    assert!(
        output.stdout.is_empty() && stderr.is_empty() == said.is_empty(),
        "{stderr}"
    );
    said.iter()
        .for_each(|part| assert!(stderr.contains(part), "no `{part}` in: {stderr}"));
}

#[test]
fn valid_modules_pass_in_silence() {
    let folder = folder();
    assert_outcome(&mut command(folder.path(), "good.spv good.spvasm"), 0, &[]);
    let piped = fs::File::open(folder.path().join("good.spv")).unwrap();
    assert_outcome(command(folder.path(), "-").stdin(piped), 0, &[]);
}

#[test]
fn one_bad_file_does_not_hide_the_others() {
    let folder = folder();
    let said = [
        "empty.spv: ",
        "absent.spv: cannot read",
        "mistyped.spvasm: %true must have the type",
        "3 of 4 modules",
    ];
    assert_outcome(
        &mut command(
            folder.path(),
            "empty.spv absent.spv good.spv mistyped.spvasm",
        ),
        1,
        &said,
    );
    assert_outcome(
        &mut command(folder.path(), "."),
        1,
        &["empty.spv: ", "unplaced.spvasm: ", "3 of 5 modules"],
    );
    fs::create_dir(folder.path().join("none")).unwrap();
    assert_outcome(
        &mut command(folder.path(), "none"),
        1,
        &["none: holds no .spv"],
    );
}

#[test]
fn the_target_decides_the_rules() {
    let folder = folder();
    let run = |args: &str, status: i32, said: &[&str]| {
        assert_outcome(&mut command(folder.path(), args), status, said)
    };
    run(
        "good.spv --target-env vulkan1.1",
        1,
        &["the module is SPIR-V 1.6, but vulkan1.1 takes at most 1.3"],
    );
    run("good.spvasm --target-env vulkan1.0", 0, &[]);
    run(
        "unplaced.spvasm",
        1,
        &["error: unplaced.spvasm: in Vulkan, "],
    );
    run("unplaced.spvasm --target-env spv1.5", 0, &[]);
    run(
        "unplaced.spvasm --vulkan-rules-warn",
        0,
        &["warning: unplaced.spvasm: in Vulkan, "],
    );
    run("good.spv --target-env vulkan9", 2, &["unknown target"]);
    run("", 2, &["FILE"]);
}

#[test]
fn a_second_opinion_needs_spirv_val_and_heeds_it() {
    let folder = folder();
    assert_outcome(
        command(folder.path(), "good.spv --second-opinion").env("PATH", ""),
        1,
        &["needs spirv-val on PATH"],
    );
    if require(&["spirv-val"]) {
        assert_outcome(
            &mut command(folder.path(), "good.spv --second-opinion"),
            0,
            &[],
        );
        // We have no rules for the types of OpenCL.std.
        let text = shader("Location 0", "%one %root = OpExtInst %float %cl sqrt %true").replace(
            "OpMemoryModel",
            "%cl = OpExtInstImport \"OpenCL.std\" OpMemoryModel",
        );
        fs::write(folder.path().join("opencl.spvasm"), text).unwrap();
        assert_outcome(&mut command(folder.path(), "opencl.spvasm"), 0, &[]);
        assert_outcome(
            &mut command(folder.path(), "opencl.spvasm --second-opinion"),
            1,
            &["spirv-val rejects", "sqrt"],
        );
    }
}

#[test]
fn spirv_vals_flags_are_taken() {
    let folder = folder();
    let switches = "--skip-block-layout --relax-logical-pointer --allow-localsizeid \
        --allow-vulkan-32-bit-bitwise --before-hlsl-legalization --image-descriptor-layout 32:16";
    for (flags, status, said) in [
        (switches, 0, &[][..]),
        ("--max-global-variables 1", 0, &[]),
        ("--max-global-variables 0", 1, &["past the limit of 0"]),
        ("--max-id-bound 4", 1, &["past the limit of 4"]),
        ("--image-descriptor-layout 32", 2, &["as in 32:16"]),
    ] {
        let mut command = command(folder.path(), &format!("good.spv {flags}"));
        assert_outcome(&mut command, status, said);
    }
}
