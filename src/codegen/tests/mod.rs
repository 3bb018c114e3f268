//! The generated Rust, compiled by clippy with warnings denied, and run.

use std::fs;
use std::path::Path;
use std::process::Command;

use shaderpipe_testkit::tools::{glslang, require, spirv_opt};

use super::{Entry, Options, generate};
use crate::assemble;
use crate::binary::{ByteOrder, encode};

fn entry<'a>(source: &str, words: &'a [u32]) -> Entry<'a> {
    let output = if source.ends_with(".spv") {
        source.into()
    } else {
        format!("{source}.spv")
    };
    Entry {
        source: source.into(),
        variant: Vec::new(),
        output,
        words,
        big_endian: false,
        named: None,
        emits_spirv: true,
        wgsl: None,
        facts: None,
    }
}

fn variant<'a>(source: &str, keys: &[(&str, &str)], words: &'a [u32]) -> Entry<'a> {
    let variant = keys
        .iter()
        .map(|&(key, value)| (key.into(), value.into()))
        .collect();
    let name: String = keys
        .iter()
        .flat_map(|key| key.1.bytes())
        .map(|byte| format!("{byte:x}"))
        .collect();
    Entry {
        variant,
        output: format!("{source}.{name}.spv"),
        ..entry(source, words)
    }
}

/// A compute shader with a workgroup this wide, whose entry point, buffer, member and spec constant have one name.
fn module(width: u32, name: &str) -> Vec<u32> {
    let name = format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
    let text = format!(
        "OpEntryPoint GLCompute %main {name} OpExecutionMode %main LocalSize {width} 1 1
        OpName %block {name} OpMemberName %block 0 {name} OpMemberName %block 1 {name} OpName %v {name} OpName %c {name}
        OpDecorate %v Binding 0 OpDecorate %c SpecId 0 OpMemberDecorate %block 1 Offset 8
        %int = OpTypeInt 32 0 %block = OpTypeStruct %int %int %p = OpTypePointer StorageBuffer %block
        %v = OpVariable %p StorageBuffer %c = OpSpecConstant %int 1"
    );
    assemble(&text).unwrap()
}

fn generated(entries: &[Entry], bytemuck: bool) -> crate::Result<String> {
    generate(
        entries,
        &Options {
            bytemuck,
            folder: "shaders".into(),
            ..Default::default()
        },
    )
}

/// Writes the modules, `shaders.rs` and a `main.rs` whose `main` is `body`.
fn lay_out(folder: &Path, entries: &[Entry], bytemuck: bool, body: &str) {
    for entry in entries {
        let file = folder.join("out/shaders").join(&entry.output);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(
            file,
            encode(
                entry.words,
                if entry.big_endian {
                    ByteOrder::Big
                } else {
                    ByteOrder::Little
                },
            ),
        )
        .unwrap();
    }
    fs::create_dir_all(folder.join("out")).unwrap();
    fs::write(
        folder.join("out/shaders.rs"),
        generated(entries, bytemuck).unwrap(),
    )
    .unwrap();
    let head = "//! A test.\n#![forbid(unsafe_code)]\n#![warn(missing_docs, clippy::pedantic)]";
    let shaders = "/// Generated.\npub mod shaders { include!(\"out/shaders.rs\"); }";
    fs::write(
        folder.join("main.rs"),
        format!("{head}\n{shaders}\n#[allow(clippy::pedantic)]\nfn main() {{\n{body}\n}}\n"),
    )
    .unwrap();
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn compile_and_run(entries: &[Entry], editions: &[&str], body: &str) {
    if !require(&["clippy-driver"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    lay_out(folder.path(), entries, false, body);
    let program = folder
        .path()
        .join(format!("main{}", std::env::consts::EXE_SUFFIX));
    for edition in editions {
        let mut clippy = Command::new("clippy-driver");
        succeed(
            clippy
                .arg(folder.path().join("main.rs"))
                .args(["--edition", edition, "-Dwarnings", "-o"])
                .arg(&program),
        );
        succeed(&mut Command::new(&program));
    }
}

fn layouts() -> Option<[Vec<u32>; 2]> {
    let vertex = "#version 450\nlayout(location = 3) in mat4x3 model; layout(location = 0) in uvec4 bones; void main() {}";
    let compiled = |name, source| glslang(name, source, &[]).unwrap();
    let compiled = || {
        [
            compiled("x.comp", include_str!("layouts.comp")),
            compiled("x.vert", vertex),
        ]
    };
    require(&["glslangValidator", "spirv-opt"]).then(compiled)
}

#[test]
fn blocks_have_the_shaders_layout_and_keep_their_names_when_stripped() {
    let Some([named, vertex]) = layouts() else {
        return;
    };
    let stripped = spirv_opt(&named, &["--strip-debug"]).unwrap();
    let entries = [
        Entry {
            named: Some(&named),
            ..entry("layouts.comp", &stripped)
        },
        entry("nameless.comp", &stripped),
        entry("mesh.vert", &vertex),
    ];
    compile_and_run(
        &entries,
        &["2018", "2021", "2024"],
        include_str!("layouts.rs.in"),
    );
}

#[test]
fn blocks_derive_bytemuck_on_request() {
    let Some([compute, _]) = layouts() else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let body =
        "let push = shaders::layouts_comp::Option { self_: -1, ..bytemuck::Zeroable::zeroed() };
        assert_eq!(bytemuck::bytes_of(&push)[15..20], [0, 255, 255, 255, 255]);";
    lay_out(
        folder.path(),
        &[entry("layouts.comp", &compute)],
        true,
        body,
    );
    let manifest = r#"
        package = { name = "pod", edition = "2021" }
        workspace = {}
        bin = [{ name = "pod", path = "main.rs" }]
        dependencies.bytemuck = { version = "1", features = ["derive", "min_const_generics"] }
    "#;
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--target-dir"])
        .arg(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/target/tmp")).join("bytemuck"));
    succeed(
        cargo
            .arg("--manifest-path")
            .arg(folder.path().join("Cargo.toml")),
    );
}

#[test]
fn shaders_are_found_by_module_and_by_path_and_embedded_once() {
    let (one, two) = (module(1, "main"), module(2, "main"));
    let newer = [&two[..], &[0x0001_270F]].concat();
    let unreadable = assemble(
        "%s = OpTypeStruct %s %p = OpTypePointer PushConstant %s %v = OpVariable %p PushConstant",
    )
    .unwrap();
    let entries = [
        entry("a/a/pbrIBL.comp", &one),
        entry("a/copy.comp.spv", &one),
        Entry {
            big_endian: true,
            ..entry("3D Models/é.spv", &two)
        },
        entry("newer.spv", &newer),
        entry("unreadable.spv", &unreadable),
    ];
    assert_eq!(
        generated(&entries, false)
            .unwrap()
            .matches("include_bytes!")
            .count(),
        4
    );
    let body = format!(
        r#"assert_eq!(shaders::a::a::pbr_ibl_comp::WORDS, {one:?});
        assert_eq!(shaders::_3d_models::u00e9::WORDS, {two:?});
        assert!(std::ptr::eq(shaders::a::copy_comp::WORDS, shaders::a::a::pbr_ibl_comp::WORDS));
        assert_eq!(shaders::newer::WORKGROUP_SIZE, [2, 1, 1]);
        assert!(!shaders::unreadable::SHADER.reflected);
        assert_eq!(shaders::ALL.len(), 5);
        assert!(shaders::ALL.iter().all(|shader| shaders::find(shader.path) == Some(shader)));
        assert_eq!(shaders::find("a/a/pbrIBL.comp.spv"), Some(&shaders::a::a::pbr_ibl_comp::SHADER));
        assert_eq!(shaders::find("a"), None);"#
    );
    compile_and_run(&entries, &["2021"], &body);
    compile_and_run(&[], &["2021"], "assert!(shaders::ALL.is_empty());");
}

#[test]
fn variants_are_chosen_by_typed_keys() {
    let modules: Vec<_> = (0..6).map(|width| module(width, "data")).collect();
    let other = module(9, "other");
    let mut entries = Vec::new();
    for (index, words) in modules.iter().enumerate() {
        let keys = [
            ("USE_FOG", ["0", "1"][index % 2]),
            ("Option", ["high", "-1", "1"][index / 2]),
        ];
        entries.push(variant("matrix.comp", &keys, words));
    }
    entries.push(variant(
        "list.comp",
        &[("variant", "f16"), ("entry", "a")],
        &modules[1],
    ));
    entries.push(variant(
        "list.comp",
        &[("variant", "F16"), ("entry", "b")],
        &other,
    ));
    entries.push(variant("single.comp", &[("variant", "only")], &other));
    let body = r#"
        use shaders::{list_comp as list, matrix_comp as matrix};
        let width = |shader: &shaders::Shader| shader.entry_points[0].workgroup_size.unwrap()[0];
        assert_eq!(width(matrix::select(matrix::Key { use_fog: true, option: matrix::Option::Minus1 })), 3);
        assert_eq!(matrix::KEYS.iter().map(|&key| width(matrix::select(key))).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 5]);
        assert_eq!(matrix::use_fog_0_option_1::WORKGROUP_SIZE[0], 4);
        assert_eq!(matrix::Data::ZERO.data2, list::f16_b::Other::ZERO.other);
        assert_eq!(list::get(list::Key { variant: list::Variant::F16_2, entry: list::Entry::B }).map(width), Some(9));
        assert_eq!(list::get(list::Key { variant: list::Variant::F16, entry: list::Entry::B }), None);
        assert_eq!(shaders::find_variant("matrix.comp", &[("Option", "1"), ("USE_FOG", "1")]).map(width), Some(5));
        assert_eq!(shaders::find("matrix.comp"), None);"#;
    compile_and_run(&entries, &["2018", "2024"], body);
}

#[test]
fn no_name_becomes_code() {
    let names = [
        "\"; compile_error!(\"injected\"); //",
        "*/\ncompile_error!(\"injected\");\r/*\\",
        "\u{202E}{x}\u{2028}",
        "",
        "_",
        "0",
        "1e5",
        "self",
        "Self",
        "super",
        "gen",
        "dyn",
        "core",
        "std",
        "u32",
        "str",
        "Some",
        "Default",
        "Key",
        "_s",
        "_support",
        "_pad0",
        "ZERO",
        "binding",
        "a_b_c",
        "clone",
        "foo",
    ];
    let modules = names.map(|name| module(1, name));
    let mut entries = Vec::new();
    for (index, (name, words)) in names.iter().zip(&modules).enumerate() {
        let keys = [(*name, *name), ("n", &*index.to_string())];
        entries.push(Entry {
            output: format!("{index}.spv"),
            ..entry(&format!("at{index}/{}.spv", name.replace('/', "")), words)
        });
        entries.push(Entry {
            output: format!("v{index}.spv"),
            ..variant(&format!("v{index}.comp"), &keys, words)
        });
    }
    entries.extend(
        ["core", "u32", "str", "std", "self", "find"]
            .map(|name| entry(&format!("{name}/{name}.spv"), &modules[0])),
    );
    let check = |entry: &Entry, name| {
        format!(
            "assert_eq!(shaders::find({:?}).unwrap().bindings[0].name, {name:?});\n",
            entry.source
        )
    };
    let body: String = entries
        .iter()
        .step_by(2)
        .zip(names)
        .map(|(entry, name)| check(entry, name))
        .collect();
    compile_and_run(&entries, &["2018", "2024"], &body);
}

#[test]
fn a_clash_of_rust_names_names_both_files() {
    let words = module(1, "main");
    let sources = [
        "a-b.frag",
        "a_b.frag",
        "post.spv",
        "post/x.frag",
        "UI/x.frag",
        "ui/y.frag",
    ];
    let error = generated(&sources.map(|source| entry(source, &words)), false).unwrap_err();
    let expected = [
        "UI/x.frag and ui/y.frag both need the Rust name `ui`; rename one",
        "a-b.frag and a_b.frag both need the Rust name `a_b_frag`; rename one",
        "post.spv and post/x.frag both need the Rust name `post`; rename one",
    ];
    assert_eq!(error.message(), expected.join("\n"));
}
