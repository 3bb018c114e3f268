//! The `diff` command, on files and folders of modules.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use shaderpipe_testkit::tools::to_bytes;

/// Writes `OPERATION` of its input to `color`.
const SHADER: &str = r#"OpCapability Shader OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %in %out OpExecutionMode %main OriginUpperLeft
OpName %in "shade" OpName %out "color" OpDecorate %in Location 0 OpDecorate %out Location 0
%void = OpTypeVoid %float = OpTypeFloat 32 %signature = OpTypeFunction %void
%two = OpConstant %float 2 %nearly_two = OpConstant %float 2.0001 %zero = OpConstant %float 0
%input = OpTypePointer Input %float %output = OpTypePointer Output %float
%in = OpVariable %input Input %out = OpVariable %output Output
%main = OpFunction %void None %signature %entry = OpLabel
%x = OpLoad %float %in %y = OPERATION OpStore %out %y OpReturn OpFunctionEnd"#;

const SUM: &str = "OpFAdd %float %x %x";
const DOUBLE: &str = "OpFMul %float %x %two";
const SQUARE: &str = "OpFMul %float %x %x";

fn shader(operation: &str) -> String {
    SHADER.replace("OPERATION", operation)
}

fn folder(files: &[(&str, String)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        let is_binary = name.ends_with(".spv");
        fs::write(
            file,
            if is_binary {
                to_bytes(&shaderpipe::assemble(text).unwrap())
            } else {
                text.clone().into()
            },
        )
        .unwrap();
    }
    folder
}

/// Checks the exit status and that each of `said` is printed, and gives all that was.
#[track_caller]
fn diff(folder: impl AsRef<Path>, args: &str, status: i32, said: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-shaderpipe"));
    let output = command
        .env("SHADERPIPE_CACHE_DIR", folder.as_ref().join("cache"))
        .current_dir(folder)
        .arg("diff")
        .args(args.split_whitespace())
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    said.iter()
        .for_each(|part| assert!(text.contains(part), "no `{part}` in: {text}"));
    text
}

fn report(folder: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(folder.as_ref().join("report.json")).unwrap()).unwrap()
}

#[test]
fn a_binary_and_assembly_that_agree_pass() {
    let folder = folder(&[("a.spv", shader(SUM)), ("b.spvasm", shader(DOUBLE))]);
    let mut before = u64::MAX;
    for (flags, seeds) in [("", 32), ("--seeds 5", 5)] {
        diff(
            &folder,
            &format!("a.spv b.spvasm --no-proof --report report.json {flags}"),
            0,
            &["same", "1 of 1 blocks run"],
        );
        // The search adds cases of its own to those that were asked for.
        let compared = report(&folder)["shaders"][0]["seeds_compared"]
            .as_u64()
            .unwrap();
        assert!(compared >= seeds && compared < before, "{compared}");
        before = compared;
        assert_eq!(report(&folder)["shaders"][0]["evidence"], "tests");
    }
}

#[test]
fn a_proof_runs_nothing() {
    let folder = folder(&[("a.spv", shader(SUM))]);
    diff(
        &folder,
        "a.spv a.spv --strict --report report.json",
        0,
        &["a.spv (proved)", "1 proved"],
    );
    let found = &report(&folder)["shaders"][0];
    assert_eq!([&found["verdict"], &found["evidence"]], ["same", "proof"]);
    assert_eq!(found["seeds_compared"], 0);
}

#[test]
fn explain_says_why_there_is_no_proof() {
    let folder = folder(&[
        ("a.spv", shader(SUM)),
        ("b.spv", shader("OpFMul %float %x %x")),
    ]);
    assert!(!diff(&folder, "a.spv b.spv", 1, &[]).contains("not proved"));
    diff(&folder, "a.spv b.spv --explain", 1, &["not proved: "]);
}

#[test]
fn a_difference_fails_and_its_printed_command_replays_it() {
    let folder = folder(&[
        ("old/x.spv", shader(DOUBLE)),
        ("new/x.spv", shader("OpFMul %float %x %nearly_two")),
    ]);
    diff(&folder, "old new", 0, &["same"]);
    let said = ["different", "color (location 0)", "shade (location 0) = "];
    let text = diff(
        &folder,
        "old new --tolerance 0 --report report.json",
        1,
        &said,
    );
    let first = report(&folder)["shaders"][0]["counterexample"].clone();

    let (_, args) = text
        .lines()
        .find_map(|line| line.split_once("cargo shaderpipe diff "))
        .expect(&text);
    diff(&folder, &format!("{args} --report report.json"), 1, &said);
    assert_eq!(report(&folder)["shaders"][0]["counterexample"], first);
}

#[test]
fn a_replay_takes_paths_that_look_like_flags_and_leaves_out_secrets() {
    let folder = folder(&[("-old.spv", shader(SUM)), ("--report.spv", shader(SQUARE))]);
    let secret = "--set remote-cache=http://me:s3cr3t@127.0.0.1:1";
    for flags in ["", &format!("--build --no-cache {secret} ")] {
        let text = diff(&folder, &format!("{flags}-- -old.spv --report.spv"), 1, &[]);
        let (_, rest) = text.split_once("cargo shaderpipe diff ").expect(&text);
        assert!(!text.contains("s3cr3t"));
        diff(&folder, rest.lines().next().unwrap(), 1, &["different"]);
    }
}

#[test]
fn folders_are_paired_by_path_whatever_the_number_of_threads() {
    let folder = folder(&[
        ("old/a/kept.spv", shader(SUM)),
        ("new/a/kept.spv", shader(DOUBLE)),
        ("old/changed.spv", shader(SUM)),
        ("new/changed.spv", shader(SQUARE)),
        ("old/gone.spv", shader(SUM)),
        ("new/fresh.spv", shader(SUM)),
        ("new/notes.txt", "no module".into()),
    ]);
    for jobs in [1, 3] {
        diff(
            &folder,
            &format!("old new --report report.json --jobs {jobs}"),
            1,
            &["added fresh.spv", "removed gone.spv"],
        );
        let report = report(&folder);
        let verdicts = report["shaders"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| [&it["path"], &it["verdict"]]);
        assert_eq!(
            verdicts.collect::<Vec<_>>(),
            [["a/kept.spv", "same"], ["changed.spv", "different"]]
        );
    }
}

#[test]
fn an_inconclusive_shader_says_why_and_fails_only_if_strict() {
    let folder = folder(&[("a.spv", shader(SUM))]);
    diff(
        &folder,
        "a.spv a.spv --no-proof --steps 1",
        0,
        &[
            "inconclusive",
            "0 of 1 blocks run",
            "ran out of steps",
            "32 seeds",
        ],
    );
    diff(
        &folder,
        "a.spv a.spv --no-proof --steps 1 --strict",
        1,
        &["error", "which `strict` forbids"],
    );
}

#[test]
fn fast_math_leaves_infinities_out() {
    let folder = folder(&[
        ("a.spv", shader("OpFMul %float %x %zero")),
        ("b.spv", shader("OpCopyObject %float %zero")),
    ]);
    diff(&folder, "a.spv b.spv --seeds 256", 1, &["NaN"]);
    diff(&folder, "a.spv b.spv --seeds 256 --fast-math", 0, &["same"]);
}

#[test]
fn a_change_of_interface_is_reported() {
    let moved = shader(SUM).replace("%out Location 0", "%out Location 3");
    let folder = folder(&[("a.spv", shader(SUM)), ("b.spv", moved)]);
    diff(&folder, "a.spv b.spv", 1, &["interface: ", "location 3"]);
}

#[test]
fn the_disassembly_shows_changes_and_not_renumbering() {
    let shifted = |operation| shader(operation).replace("%y", "%7").replace("%x", "%2");
    let folder = folder(&[
        ("a.spv", shader(SUM)),
        ("b.spv", shifted(SUM)),
        ("c.spv", shifted(SQUARE)),
    ]);
    let changed = |text: String| -> Vec<String> {
        text.lines()
            .filter(|line| line.starts_with(['-', '+']) && line.contains("Op"))
            .map(Into::into)
            .collect()
    };
    assert_eq!(
        changed(diff(&folder, "a.spv b.spv --disassembly", 0, &[])),
        [""; 0]
    );
    let lines = changed(diff(&folder, "a.spv c.spv --disassembly", 1, &[]));
    assert!(
        matches!(&lines[..], [old, new] if old.contains("OpFAdd") && new.contains("OpFMul")),
        "{lines:?}"
    );
}

#[test]
fn bad_input_is_named() {
    let folder = folder(&[
        ("old/a.spv", shader(SUM)),
        ("invalid.spv", shader("OpIAdd %float %x %x")),
    ]);
    diff(&folder, "old/a.spv missing.spv", 1, &["missing.spv"]);
    diff(
        &folder,
        "old/a.spv invalid.spv",
        1,
        &["invalid.spv", "OpIAdd"],
    );
    diff(&folder, "old old/a.spv", 2, &["old is a folder"]);
    diff(&folder, "old", 2, &["two files or two folders"]);
    diff(&folder, "old old --seeds 0", 2, &["--seeds"]);
    diff(&folder, "old old --tolerance NaN", 2, &["zero or above"]);
}

/// WGSL that multiplies its input by `factor`.
fn source(factor: u32) -> String {
    format!(
        "@fragment fn main(@location(0) x: f32) -> @location(0) f32 {{ return x * {factor}.0; }}"
    )
}

#[test]
fn a_module_in_a_folder_does_not_hide_its_sources() {
    let folder = folder(&[
        ("old/a.spv", shader(SUM)),
        ("new/a.spv", shader(SUM)),
        ("old/b.wgsl", source(2)),
        ("new/b.wgsl", source(3)),
    ]);
    diff(
        &folder,
        "old new",
        1,
        &["2 shaders compared", "different b.wgsl"],
    );
    let [old, new] = ["old", "new"].map(|side| folder.path().join(side));
    let report = shaderpipe::compare_paths(old, new, &Default::default()).unwrap();
    assert!(
        report.diagnostics()[0]
            .message()
            .contains("sources are not compared")
    );
}

#[test]
fn sources_and_assembly_are_paired_with_their_outputs() {
    let folder = folder(&[
        ("old/a.wgsl", source(2)),
        ("new/a.wgsl", source(3)),
        ("text/b.spvasm", shader(SUM)),
        ("binary/b.spvasm.spv", shader(SQUARE)),
    ]);
    let builder = shaderpipe::Builder::new()
        .cache(false)
        .input(folder.path().join("old"));
    builder.out_dir(folder.path().join("built")).run().unwrap();
    diff(
        &folder,
        "old built",
        0,
        &["1 shader compared, it behaves the same"],
    );
    diff(&folder, "built new", 1, &["different a.wgsl"]);
    diff(
        &folder,
        "text binary",
        1,
        &["diff text/b.spvasm binary/b.spvasm.spv --replay"],
    );
}

#[test]
fn two_files_are_paired_by_entry_point_or_variant() {
    let variants = "variants = { constants = { SCALE = [1, 2] } }";
    let with_override = |factor| {
        format!(
            "override SCALE: f32 = 1.0;\n{}",
            source(factor).replace("x *", "x * SCALE *")
        )
    };
    let folder = folder(&[
        ("a.wgsl", with_override(2)),
        ("b.wgsl", with_override(3)),
        ("both.toml", variants.into()),
        (
            "one.toml",
            format!("[[overrides]]\nglob = 'a.wgsl'\n{variants}"),
        ),
    ]);
    diff(
        &folder,
        "a.wgsl b.wgsl --build --config both.toml",
        1,
        &["2 behave differently"],
    );
    diff(
        &folder,
        "a.wgsl b.wgsl --build --config one.toml",
        1,
        &["no entry point or variant of the same name"],
    );
}

#[test]
fn a_comparison_that_cannot_start_reports_as_a_comparison() {
    let folder = folder(&[("a.spv", shader(SUM))]);
    diff(
        &folder,
        "a.spv missing.spv --report report.json",
        1,
        &["missing.spv"],
    );
    assert_eq!(report(&folder)["kind"], "diff");
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_named_on_either_side() {
    let folder = folder(&[("old/a.spv", shader(SUM)), ("new/a.spv", shader(SUM))]);
    let link =
        |name: &str| std::os::unix::fs::symlink("nothing", folder.path().join(name)).unwrap();
    link("old/notes.txt");
    diff(&folder, "old new", 0, &[]);
    link("old/b.spv");
    for args in ["old new", "new old", "old/b.spv new/a.spv"] {
        diff(
            &folder,
            args,
            1,
            &["b.spv: ", "dangling symbolic link to nothing"],
        );
    }
}

#[test]
fn a_library_that_is_not_proved_is_inconclusive() {
    let library = "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450";
    let folder = folder(&[("a.spv", library.into())]);
    diff(
        &folder,
        "a.spv a.spv --no-proof",
        0,
        &["inconclusive", "no entry point"],
    );
}

/// Each entry point multiplies a shared buffer's word by a constant of its own, through a shared function.
fn entry_points(count: u32, factor: &dyn Fn(u32) -> u32) -> Vec<u32> {
    let each = |text: &dyn Fn(u32) -> String| (0..count).map(text).collect::<String>();
    let entries = each(&|i| format!("OpEntryPoint GLCompute %m{i} \"m{i}\" %data\n"));
    let modes = each(&|i| format!("OpExecutionMode %m{i} LocalSize 1 1 1\n"));
    let constants = each(&|i| format!("%c{i} = OpConstant %uint {}\n", factor(i)));
    let functions = each(&|i| {
        format!(
            "%m{i} = OpFunction %void None %action %l{i} = OpLabel %r{i} = OpFunctionCall %void %scale %c{i} OpReturn OpFunctionEnd\n"
        )
    });
    let text = format!(
            "OpCapability Shader OpMemoryModel Logical GLSL450 {entries} {modes}
            OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
            OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
            %void = OpTypeVoid %uint = OpTypeInt 32 0 %action = OpTypeFunction %void
            %takes = OpTypeFunction %void %uint %block = OpTypeStruct %uint %zero = OpConstant %uint 0
            %to_block = OpTypePointer StorageBuffer %block %to_word = OpTypePointer StorageBuffer %uint
            %data = OpVariable %to_block StorageBuffer {constants} {functions}
            %scale = OpFunction %void None %takes %by = OpFunctionParameter %uint %start = OpLabel
            %at = OpAccessChain %to_word %data %zero %old = OpLoad %uint %at %new = OpIMul %uint %old %by
            OpStore %at %new OpReturn OpFunctionEnd"
        );
    shaderpipe::assemble(&text).unwrap()
}

#[test]
fn each_of_many_entry_points_is_tested() {
    use shaderpipe::{CompareOptions, Verdict, compare};
    let mut options = CompareOptions::default();
    (options.prove, options.seeds) = (false, 2);
    let old = entry_points(40, &|i| i + 2);
    let same = compare(&old, &old, &options).unwrap();
    // They are tested in three parts, and the shared function counts in each.
    assert_eq!(
        (same.verdict, same.blocks_run, same.blocks_total),
        (Verdict::Same, 43, 43)
    );
    for changed in [0, 25, 9] {
        let new = entry_points(40, &|i| i + 2 + u32::from(i == changed));
        let found = compare(&old, &new, &options).unwrap().counterexample;
        assert_eq!(found.unwrap().entry_point, format!("m{changed}"));
    }
    options.prove = true;
    let optimized = shaderpipe::optimize(&old, &["-O"]).unwrap();
    assert!(compare(&old, &optimized, &options).unwrap().is_proved());
    let new = entry_points(40, &|i| i + 2 + u32::from(i == 9));
    assert_eq!(
        compare(&old, &new, &options).unwrap().verdict,
        Verdict::Different
    );
}
