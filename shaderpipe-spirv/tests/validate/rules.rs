//! A failing case for each rule, and a passing one for each option.
//!
//! A case is one line of `cases/*.txt`: a part of the expected message, or `ok`, and then edits to `base.spvasm`, all
//! separated by ` | `. An edit is `MARK: TEXT`, `OLD => NEW`, `version N`, `--TARGET`, one of spirv-val's flags, or `+NAME`, which stands for
//! the edits that an earlier line `NAME := ...` of the same file gave. A line that ends in ` # REASON` is not put to spirv-val.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use shaderpipe_spirv::validate::spirv_val_flags;
use shaderpipe_spirv::{ValidateOptions, assemble, validate};
use shaderpipe_testkit::tools::{require, spirv_val};

const BASE: &str = include_str!("base.spvasm");

pub struct Case {
    pub place: String,
    pub expected: String,
    pub words: Vec<u32>,
    pub options: ValidateOptions,
    pub is_ours_alone: bool,
}

/// The base with `edits`, and the options that they name.
pub fn edited(edits: &[&str]) -> (String, ValidateOptions) {
    let (mut text, mut options, mut version) = (BASE.to_owned(), ValidateOptions::default(), 3);
    for &edit in edits {
        if let Some(flag) = edit.strip_prefix("--") {
            match flag {
                _ if options.set_flag(edit).unwrap() => {}
                target => options.set_target(target).expect("a flag or a target"),
            }
        } else if let Some(minor) = edit.strip_prefix("version ") {
            version = minor.parse().expect("a minor version");
        } else if let Some((old, new)) = edit.split_once(" =>") {
            assert!(text.contains(old), "the base has no `{old}`");
            text = text.replacen(old, new.trim_start(), 1);
        } else {
            let (name, added) = edit
                .split_once(": ")
                .unwrap_or_else(|| panic!("`{edit}` is no edit"));
            let mark = format!(";@{name}");
            assert!(text.contains(&mark), "the base has no mark `{name}`");
            text = text.replace(&mark, &format!("{added}\n{mark}"));
        }
    }
    // The base needs these for its buffer.
    match version {
        ..=2 => {
            text = text.replace(
                ";@head",
                "OpExtension \"SPV_KHR_storage_buffer_storage_class\"",
            )
        }
        4.. => text = text.replace(";@list", "%buffer"),
        3 => {}
    }
    (format!("; Version: 1.{version}\n{text}"), options)
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for file in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/validate/cases")).unwrap()
    {
        let file = file.unwrap();
        let text = fs::read_to_string(file.path()).unwrap();
        let mut shorthands: HashMap<&str, Vec<&str>> = HashMap::new();
        for (number, line) in text
            .lines()
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        {
            let place = format!("{}:{}", file.file_name().display(), number + 1);
            let (line, reason) = line.split_once(" # ").unwrap_or((line, ""));
            let (head, rest) = line
                .split_once(" := ")
                .or(line.split_once(" | "))
                .expect(&place);
            let expand = |edit| {
                str::strip_prefix(edit, '+').map_or(vec![edit], |name| shorthands[name].clone())
            };
            let edits: Vec<&str> = rest.split(" | ").flat_map(expand).collect();
            if line.contains(" := ") {
                shorthands.insert(head, edits);
                continue;
            }
            let (text, options) = edited(&edits);
            let words = assemble(&text).unwrap_or_else(|error| panic!("{place}: {error}"));
            cases.push(Case {
                place,
                expected: head.to_owned(),
                words,
                options,
                is_ours_alone: !reason.is_empty(),
            });
        }
    }
    assert!(cases.len() > 300, "only {} cases were found", cases.len());
    cases
}

fn assert_none(faults: impl Iterator<Item = String>) {
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_case_gets_its_message() {
    assert_none(
        cases()
            .iter()
            .filter_map(|case| match validate(&case.words, &case.options) {
                Ok(warnings) if case.expected == "ok" && warnings.is_empty() => None,
                Err(error) if case.expected != "ok" && error.message().contains(&case.expected) => {
                    None
                }
                got => Some(format!(
                    "{}: expected `{}`, got {got:?}",
                    case.place, case.expected
                )),
            }),
    );
}

#[test]
fn spirv_val_agrees_on_each_case() {
    if require(&["spirv-val"]) {
        assert_none(
            cases()
                .iter()
                .filter(|case| !case.is_ours_alone)
                .filter_map(|case| {
                    let flags = spirv_val_flags(&case.words, &case.options).unwrap();
                    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
                    let verdict = spirv_val(&case.words, &flags);
                    (verdict.is_ok() != (case.expected == "ok"))
                        .then(|| format!("{}: spirv-val says {verdict:?}", case.place))
                }),
        );
    }
}

#[test]
fn exactly_the_vulkan_rules_can_be_lowered_to_warnings() {
    assert_none(cases().into_iter().filter_map(|mut case| {
        let strict = validate(&case.words, &case.options).err()?;
        case.options.vulkan_rules_warn = true;
        let only_vulkan = strict.message().starts_with("in Vulkan, ");
        match validate(&case.words, &case.options) {
            Ok(warnings)
                if only_vulkan
                    && warnings
                        .first()
                        .is_some_and(|first| first == strict.message()) =>
            {
                None
            }
            Err(error) if !only_vulkan && error.message() == strict.message() => None,
            got => Some(format!("{}: `{strict}` became {got:?}", case.place)),
        }
    }));
}

/// The base cannot break these first: its memory model, or a capability that Vulkan lacks, comes earlier.
#[test]
fn rules_behind_other_rules_are_reported() {
    let error = validate(
        &assemble("OpCapability Shader").unwrap(),
        &ValidateOptions::default(),
    )
    .unwrap_err();
    assert!(
        error.message().contains("the module has no OpMemoryModel"),
        "{error}"
    );
    for (edits, phrase) in [
        (
            [
                "head: OpCapability SampledRect",
                "types: %I = OpTypeImage %float Rect 0 0 0 1 Unknown",
            ],
            "no Rect images",
        ),
        (
            [
                "head: OpCapability Addresses",
                "Logical GLSL450 => Physical32 GLSL450",
            ],
            "addressing must be Logical",
        ),
    ] {
        let (text, mut options) = edited(&edits);
        options.vulkan_rules_warn = true;
        let warnings = validate(&assemble(&text).unwrap(), &options).unwrap();
        assert!(
            warnings.iter().any(|warning| warning.contains(phrase)),
            "{warnings:?}"
        );
    }
}

#[test]
fn opencl_has_rules_of_its_own() {
    const KERNEL: &str = "; Version: 1.0
        OpCapability Kernel OpCapability Addresses OpCapability Linkage OpCapability ImageBasic OpCapability Int64
        OpMemoryModel Physical64 OpenCL
        %void = OpTypeVoid %float = OpTypeFloat 32 %image = OpTypeImage %void 2D 0 1 0 0 Unknown ReadOnly";
    for (target, old, new, expected) in [
        ("opencl1.2", "", "", None),
        ("opencl1.2embedded", "", "", Some("no capability Int64")),
        ("opencl1.2", "Int64", "Pipes", Some("no capability Pipes")),
        ("opencl2.0", "Int64", "Pipes", None),
        (
            "opencl2.1",
            "Physical64",
            "Logical",
            Some("physical addressing"),
        ),
        (
            "opencl2.2",
            "%void 2D",
            "%float 2D",
            Some("the sampled type void"),
        ),
        ("opencl2.2", "2D", "3D", Some("are arrayed")),
    ] {
        let (words, mut options) = (
            assemble(&KERNEL.replacen(old, new, 1)).unwrap(),
            ValidateOptions::default(),
        );
        options.set_target(target).unwrap();
        match (validate(&words, &options), expected) {
            (Ok(_), None) => {}
            (Err(error), Some(phrase)) if error.message().contains(phrase) => {}
            (got, _) => panic!("{target} with `{new}` gives {got:?}"),
        }
        if require(&["spirv-val"]) {
            assert_eq!(
                spirv_val(&words, &["--target-env", target]).is_ok(),
                expected.is_none(),
                "{target} with `{new}`"
            );
        }
    }
}
