//! Wrapper statistics, the wrapper edit, and their table.

use serde_json::{Value, json};
use shaderpipe_spirv::edit::{Editor, WrapperMode, WrapperOptions};
use shaderpipe_spirv::internal::wrappers::{Edited, Table, edit, stats};
use shaderpipe_spirv::{Result, assemble};

use super::{assert_refused, valid_text};

pub const LIBRARY: &str = include_str!("library.spvasm");
pub const TABLE: &str = include_str!("wrappers.tsv");

pub fn edited(library: &str, table: &str, mode: WrapperMode) -> Result<Edited> {
    edit(
        &assemble(library)?,
        &Table::parse(table)?,
        &WrapperOptions::new(mode),
    )
}

fn figures(library: &str, table: &str) -> Value {
    stats(&assemble(library).unwrap(), &Table::parse(table).unwrap())
        .unwrap()
        .to_json()
        .parse()
        .unwrap()
}

/// The library, with both float wrappers calling one function.
fn sharing() -> String {
    LIBRARY.replace("%float %quad_f", "%float %twice_f")
}

#[test]
fn the_example_has_these_figures() {
    let expected = json!({
        "version": 1, "functions": 6, "wrappers": 3, "found": 3, "missing": 0, "ambiguous": 0, "no_call": 0,
        "several_calls": 0, "still_called": 0, "callees": 3, "shared_callees": 0, "misnamed_callees": 2, "calls": 4,
        "other_functions": 3,
        "problems": {
            "missing": [], "ambiguous": [], "no_call": [], "several_calls": [], "still_called": [], "shared_callees": [],
            "misnamed_callees": [
                { "name": "twice_0", "source_name": "twice", "wrapper": "wrap_twice_i" },
                { "name": null, "source_name": "quad", "wrapper": "wrap_quad_f" },
            ],
        },
    });
    assert_eq!(figures(LIBRARY, TABLE), expected);
}

#[test]
fn drop_leaves_the_callees_under_their_source_names() {
    let Edited { words, keep } = edited(LIBRARY, TABLE, WrapperMode::Drop).unwrap();
    let editor = Editor::new(&words).unwrap();
    assert_eq!(editor.functions(), keep);
    assert_eq!(
        Vec::from_iter(keep.iter().filter_map(|&id| editor.name(id))),
        ["twice", "twice", "quad"]
    );
    let text = valid_text(&words);
    let count = |word: &str| text.matches(word).count();
    assert_eq!(
        [
            "OpName",
            "OpDecorate",
            "OpExtension",
            "OpCapability",
            "Int64"
        ]
        .map(count),
        [3, 0, 0, 2, 0]
    );
}

#[test]
fn export_moves_each_linkage_name() {
    let text = valid_text(&edited(LIBRARY, TABLE, WrapperMode::Export).unwrap().words);
    for (callee, name) in [
        ("twice", "wrap_twice_f"),
        ("twice_0", "wrap_twice_i"),
        ("quad", "wrap_quad_f"),
    ] {
        assert!(
            text.contains(&format!(
                "OpDecorate %{callee} LinkageAttributes \"{name}\" Export"
            )),
            "{text}"
        );
    }
    assert_eq!(text.matches("OpFunctionEnd").count(), 3);
}

#[test]
fn a_wrapper_without_a_name_is_found_by_its_export() {
    let unnamed: String = LIBRARY
        .lines()
        .filter(|line| !line.contains("OpName"))
        .map(|line| format!("{line}\n"))
        .collect();
    assert_eq!(
        valid_text(&edited(&unnamed, TABLE, WrapperMode::Drop).unwrap().words)
            .matches("OpName")
            .count(),
        3
    );
}

#[test]
fn every_offender_is_named_at_once() {
    let library = LIBRARY
        .replace("OpFunctionCall %int %twice_i %wi_x", "OpLoad %int %wi_x")
        .replace(
            "OpStore %wf_copy",
            "%extra = OpFunctionCall %float %quad_f %wf_x OpStore %wf_copy",
        )
        .replace("%float %twice_f %qf_x", "%float %wrap_quad_f %qf_x");
    let table = format!("{TABLE}wrap_gone\tgone\n");
    for phrase in [
        "`wrap_gone` (line 4) is missing",
        "`wrap_twice_i` (int twice(int), line 2) makes no call",
        "`wrap_twice_f` (float twice(float), line 1) makes 2 calls",
        "`wrap_quad_f` (float quad(float), line 3) is still called by",
    ] {
        assert_refused(edited(&library, &table, WrapperMode::Drop), phrase);
    }
    let problems = &figures(&library, &table)["problems"];
    assert_eq!(
        ["missing", "no_call", "several_calls"].map(|key| &problems[key][0]),
        ["wrap_gone", "wrap_twice_i", "wrap_twice_f"]
    );
}

#[test]
fn a_callee_gets_one_name_and_one_export() {
    assert_refused(
        edited(&sharing(), TABLE, WrapperMode::Drop),
        "with 2 names: `quad`, `twice`",
    );
    let agreed = TABLE.replace("\tquad", "\ttwice");
    assert_eq!(
        edited(&sharing(), &agreed, WrapperMode::Drop)
            .unwrap()
            .keep
            .len(),
        2
    );
    assert_refused(
        edited(&sharing(), &agreed, WrapperMode::Export),
        "with 2 exports: `wrap_quad_f`, `wrap_twice_f`",
    );
    let shared = json!([{ "callee": "twice", "wrappers": ["wrap_twice_f", "wrap_quad_f"] }]);
    assert_eq!(
        figures(&sharing(), TABLE)["problems"]["shared_callees"],
        shared
    );

    let exported = LIBRARY.replace(
        "OpDecorate %wf_result",
        "OpDecorate %quad_f LinkageAttributes \"own\" Export OpDecorate %wf_result",
    );
    assert_refused(
        edited(&exported, TABLE, WrapperMode::Export),
        "with 2 exports: `own`, `wrap_quad_f`",
    );
    assert!(
        valid_text(&edited(&exported, TABLE, WrapperMode::Drop).unwrap().words)
            .contains("\"own\" Export")
    );
}

#[test]
fn a_name_that_two_functions_have_needs_an_export_to_decide() {
    let twins = LIBRARY.replace(
        "OpName %twice_f \"twice\"",
        "OpName %twice_f \"wrap_twice_f\"",
    );
    assert_eq!(
        edited(&twins, TABLE, WrapperMode::Drop).unwrap().keep.len(),
        3
    );
    let unexported = twins.replace("Attributes \"wrap_twice_f\"", "Attributes \"other\"");
    assert_refused(
        edited(&unexported, TABLE, WrapperMode::Drop),
        "is the name of several functions",
    );
}

#[test]
fn debug_information_about_a_wrapper_stays_valid() {
    let info = "%void = OpTypeVoid
        %source = OpExtInst %void %set DebugSource %file
        %unit = OpExtInst %void %set DebugCompilationUnit 1 4 %source HLSL
        %type = OpExtInst %void %set DebugTypeFunction FlagIsPublic %void
        %info = OpExtInst %void %set DebugFunction %file %type %source 1 1 %unit %file FlagIsPublic 1 %wrap_twice_f";
    let library = LIBRARY
        .replace(
            "OpMemoryModel Logical GLSL450",
            "%set = OpExtInstImport \"OpenCL.DebugInfo.100\" OpMemoryModel Logical GLSL450 %file = OpString \"a\"",
        )
        .replace("%fn_int = ", &format!("{info} %fn_int = "));
    valid_text(&assemble(&library).unwrap());
    assert!(
        valid_text(&edited(&library, TABLE, WrapperMode::Drop).unwrap().words)
            .contains("DebugInfoNone")
    );
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected = edited(LIBRARY, TABLE, WrapperMode::Export).unwrap().words;
    let quoted: String = TABLE
        .lines()
        .map(|line| format!("\"{}\"\n", line.replace('\t', "\"\t\"")))
        .collect();
    for table in [
        format!("\u{FEFF}{}", TABLE.replace('\n', "\r\n")),
        TABLE.replace('\n', "\r"),
        TABLE.trim_end().into(),
        format!("# wrappers\n\n \t\t\n// of the library\n{TABLE}{TABLE}"),
        format!("Wrapper name\tSource name\tSignature\n{TABLE}"),
        format!("wrapper_name\toriginalFunction\n{TABLE}"),
        TABLE.replace('\t', " \t\u{A0}").replace('\n', " \t\n  "),
        TABLE.replace('\t', "\t\t"),
        "wrap_twice_f\ttwice # float\nwrap_twice_i\ttwice\t# int\nwrap_quad_f\tquad".into(),
        quoted,
        "Notes\tSource name\twrapper\n\ttwice\twrap_twice_f\n# a\tb\tc\nold\ttwice\twrap_twice_i\n\tquad\twrap_quad_f".into(),
    ] {
        assert_eq!(
            edited(LIBRARY, &table, WrapperMode::Export).unwrap().words,
            expected,
            "{table:?}"
        );
    }
}

#[test]
fn a_header_in_any_words_is_known_by_its_third_title() {
    let table = format!(
        "thunk_id\tmethod\tSignature\n{}",
        include_str!("wrappers.tsv")
    );
    assert_eq!(
        figures(LIBRARY, &table),
        figures(LIBRARY, &table.replacen("thunk_id", "#", 1))
    );
    assert_eq!(
        figures(LIBRARY, &table.replacen("Signature", "int method()", 1))["missing"],
        1
    );
}

#[test]
fn a_row_that_reads_like_a_header_counts_if_the_module_has_it() {
    let library = LIBRARY.replace("\"wrap_quad_f\"", "\"wrapper\"");
    assert_eq!(figures(&library, "wrapper\tsource")["found"], 1);
    assert_refused(
        edited(LIBRARY, "wrapper\tsource", WrapperMode::Drop),
        "lists no wrappers",
    );
}

#[test]
fn a_table_that_cannot_be_read_says_why() {
    for (table, phrase) in [
        ("# nothing\n", "the table is empty"),
        ("a\tb\nwrap,twice", "line 2 has no tab"),
        ("wrap    twice", "line 1 has no tab"),
        ("wrap\t", "line 1 has no source name after `wrap`"),
        ("wrap\t\tfloat twice(float)", "line 1 has no source name"),
        (
            "a\tb\n\na\tc",
            "line 3 gives `a` the source name `c`, but line 1 gives it `b`",
        ),
        ("a\0\t\0b\0", "not UTF-8"),
    ] {
        assert_refused(Table::parse(table), phrase);
    }
}
