//! The capabilities and extensions that the wrapper edit leaves.

use shaderpipe_spirv::assemble;
use shaderpipe_spirv::edit::{WrapperMode, WrapperOptions};
use shaderpipe_spirv::internal::wrappers::{Table, edit};

use super::wrappers::{LIBRARY, TABLE, edited};
use super::{plain_text, valid_text};

/// The library at `version`, with more capabilities and extensions, types, and code in a function that stays.
fn library(version: &str, declared: &str, types: &str, code: &str) -> String {
    let declaration = |name: &str| {
        if name.starts_with("SPV_") {
            format!("OpExtension \"{name}\" ")
        } else {
            format!("OpCapability {name} ")
        }
    };
    let declared: String = declared.split(' ').map(declaration).collect();
    let text = LIBRARY
        .replace("OpCapability Int64", &declared)
        .replace("%fn_int = ", &format!("{types} %fn_int = "))
        .replace("%tf_sum = ", &format!("{code} %tf_sum = "));
    format!("; Version: {version}\n{text}")
}

fn declarations(text: &str) -> String {
    let names = text.lines().filter_map(|line| {
        line.strip_prefix("OpCapability ")
            .or(line.strip_prefix("OpExtension "))
    });
    Vec::from_iter(names.skip(2).map(|name| name.trim_matches('"'))).join(" ")
}

#[test]
fn just_what_the_code_needs_stays() {
    let half = "%half = OpTypeFloat 16";
    let storage = "StorageBuffer16BitAccess SPV_KHR_16bit_storage";
    let ballot = "%bool = OpTypeBool %scope = OpConstant %int 3";
    let select = "%bool = OpTypeBool %yes = OpConstantTrue %bool %p = OpTypePointer Workgroup %int %v = OpVariable %p Workgroup";
    for (version, declared, types, code, expected) in [
        (
            "1.0",
            "Int64 Float64 Int16 Geometry ImageQuery SPV_KHR_multiview",
            "",
            "",
            "",
        ),
        (
            "1.0",
            "Int64 Float64",
            "%long = OpTypeInt 64 1",
            "",
            "Int64",
        ),
        (
            "1.0",
            "Int64Atomics",
            "%long = OpTypeInt 64 1",
            "",
            "Int64Atomics",
        ),
        (
            "1.0",
            "DerivativeControl MinLod",
            "",
            "%d = OpDPdxFine %float %tf_value",
            "DerivativeControl",
        ),
        ("1.0", storage, half, "", storage),
        ("1.3", storage, half, "", "StorageBuffer16BitAccess"),
        ("1.3", storage, "", "", ""),
        (
            "1.3",
            "GroupNonUniformBallot",
            ballot,
            "%e = OpGroupNonUniformElect %bool %scope",
            "GroupNonUniformBallot",
        ),
        (
            "1.3",
            "GroupNonUniform GroupNonUniformVote",
            ballot,
            "%e = OpGroupNonUniformElect %bool %scope",
            "GroupNonUniform",
        ),
        (
            "1.3",
            "VariablePointers",
            select,
            "%s = OpSelect %p %yes %v %v",
            "VariablePointers",
        ),
        ("1.3", "VariablePointers", select, "", ""),
        (
            "1.0",
            "Image1D",
            "%image = OpTypeImage %float 1D 0 0 0 2 Rgba8",
            "",
            "Image1D",
        ),
    ] {
        let library = library(version, declared, types, code);
        valid_text(&assemble(&library).unwrap());
        let text = valid_text(&edited(&library, TABLE, WrapperMode::Drop).unwrap().words);
        assert_eq!(declarations(&text), expected, "of {declared}");
    }
}

#[test]
fn the_flag_removes_even_what_is_needed() {
    let words = assemble(&library(
        "1.0",
        "Int64 SPV_KHR_16bit_storage",
        "%long = OpTypeInt 64 1",
        "",
    ))
    .unwrap();
    let edited = edit(
        &words,
        &Table::parse(TABLE).unwrap(),
        &WrapperOptions::new(WrapperMode::Drop).strip_all(true),
    )
    .unwrap();
    let text = plain_text(&edited.words);
    assert!(
        text.contains("OpCapability Shader\nOpCapability Linkage\nOpMemoryModel")
            && text.contains("OpTypeInt 64")
    );
}
