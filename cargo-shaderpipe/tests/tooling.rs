//! The `as`, `dis`, `reflect` and `wrappers` commands.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const LIBRARY: &str = r#"; Version: 1.3
    OpCapability Shader OpCapability Linkage OpCapability Int64 OpMemoryModel Logical GLSL450
    OpDecorate %7 LinkageAttributes "wrap_run" Export
    %void = OpTypeVoid %long = OpTypeInt 64 1 %fn = OpTypeFunction %void
    %7 = OpFunction %void None %fn %a = OpLabel %call = OpFunctionCall %void %run OpReturn OpFunctionEnd
    %run = OpFunction %void None %fn %b = OpLabel OpReturn OpFunctionEnd"#;

const SOURCE: &str = "@group(1) @binding(2) var<storage, read_write> total: u32;
    @compute @workgroup_size(8, 4) fn add() { total += 1u; }";

struct Folder(TempDir);

impl Folder {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    /// Checks the exit status, and gives standard output and standard error.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-shaderpipe"));
        let output = command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{errors}");
        (out, errors)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn a_module_goes_to_text_and_back() {
    let folder = Folder::new(&[("a.spvasm", LIBRARY)]);
    folder.run(
        "as a.spvasm --preserve-numeric-ids --big-endian -o a.spv",
        0,
    );
    folder.run("dis a.spv --raw-id -o b.spvasm", 0);
    folder.run("as b.spvasm --preserve-numeric-ids --big-endian", 0);
    assert_eq!(folder.read("out.spv"), folder.read("a.spv"));
    assert_eq!(folder.read("a.spv")[..8], [7, 0x23, 2, 3, 0, 1, 3, 0]);

    folder.run("as a.spvasm --target-env vulkan1.2", 0);
    assert!(folder.run("dis out.spv", 0).0.contains("; Version: 1.5\n"));
    let (text, _) = folder.run("dis out.spv --no-header --no-indent", 0);
    assert!(text.starts_with("OpCapability Shader\n") && text.contains("\n%1 = OpFunction %void"));
}

#[test]
fn a_fault_names_its_file_and_leaves_the_output_alone() {
    let folder = Folder::new(&[
        ("bad.spvasm", "OpNop\nOpNope"),
        ("out.spv", "old"),
        ("a.spvasm", LIBRARY),
    ]);
    assert!(
        folder
            .run("as bad.spvasm", 1)
            .1
            .contains("bad.spvasm: line 2, column 1: unknown opcode")
    );
    assert_eq!(folder.read("out.spv"), b"old");
    assert!(
        folder
            .run("dis out.spv", 1)
            .1
            .contains("out.spv: the file is text")
    );
    folder.run("as a.spvasm", 0);
    assert!(folder.run("as out.spv", 1).1.contains("a SPIR-V binary"));
}

#[test]
fn reflect_takes_sources_and_modules_and_writes_nothing() {
    let folder = Folder::new(&[("add.wgsl", SOURCE), ("empty.spv", "")]);
    let (text, _) = folder.run("reflect add.wgsl", 0);
    assert!(
        text.contains("entry add stage=compute workgroup=8x4x1\n  binding total set=1 binding=2 kind=storage-buffer"),
        "{text}"
    );
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);

    folder.run("build add.wgsl --out-dir out --no-cache", 0);
    let (out, errors) = folder.run("reflect empty.spv out/add.wgsl.spv add.wgsl --json", 1);
    assert!(errors.contains("empty.spv: the file is empty"));
    let document: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(
        (&document["version"], &document["shaders"][1]["path"]),
        (&json!(1), &json!("add.wgsl"))
    );
    assert_eq!(
        document["shaders"][0]["entry_points"][0]["workgroup_size"],
        json!([8, 4, 1])
    );
    assert_eq!(
        document["shaders"][0]["bindings"],
        document["shaders"][1]["bindings"]
    );
}

#[test]
fn wrappers_are_counted_and_removed() {
    let folder = Folder::new(&[
        ("a.spvasm", LIBRARY),
        ("good.tsv", "wrap_run\trun\n"),
        ("bad.tsv", "wrap_walk\twalk\n"),
    ]);
    assert!(
        folder
            .run("wrappers stats a.spvasm bad.tsv", 0)
            .0
            .contains("wrappers missing: 1\n  `wrap_walk` (line 1)\n")
    );
    let stats: Value = serde_json::from_str(
        &folder
            .run("wrappers stats a.spvasm good.tsv --format json", 0)
            .0,
    )
    .unwrap();
    assert_eq!(
        [
            &stats["functions"],
            &stats["found"],
            &stats["misnamed_callees"]
        ],
        [2, 1, 1]
    );

    assert!(
        folder
            .run("wrappers edit a.spvasm out.spv bad.tsv --mode drop", 1)
            .1
            .contains("`wrap_walk` (line 1) is missing")
    );
    folder.run("wrappers edit a.spvasm out.spv good.tsv --mode keep", 2);
    assert!(!folder.0.path().join("out.spv").exists());
    for (flags, has_export, has_int64) in
        [("export", true, true), ("drop --strip-all", false, false)]
    {
        folder.run(
            &format!("wrappers edit a.spvasm out.spv good.tsv --mode {flags}"),
            0,
        );
        let (text, _) = folder.run("dis out.spv", 0);
        assert_eq!(
            (
                text.contains("%run LinkageAttributes \"wrap_run\" Export"),
                text.contains("Int64")
            ),
            (has_export, has_int64)
        );
    }
}
