//! What an error says about where the fault is.

use shaderpipe_spirv::{ErrorKind, ValidateOptions, assemble, validate};

use crate::rules::edited;

const BAD: &str = "%x = OpFAdd %float %f1 %i1";

fn message(edits: &[&str]) -> String {
    let (text, options) = edited(edits);
    let error = validate(&assemble(&text).unwrap(), &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    error.message().to_owned()
}

#[test]
fn an_error_shows_the_instruction_and_its_function() {
    let lines = [
        "%int_1 must have the type %float (a 32-bit float), not %int (a 32-bit signed integer)",
        "    %sum = OpFAdd %float %float_1 %int_1",
        "  in function `main`",
    ];
    assert_eq!(
        message(&["debug: OpName %x \"sum\"", &format!("body: {BAD}")]),
        lines.join("\n")
    );
}

#[test]
fn an_error_shows_the_line_that_op_line_gives() {
    let source = "debug: %s = OpString \"a.comp\" OpSource GLSL 450 %s \"// preamble\n#line 1\nfirst\n  x = \" OpSourceContinued \"1.0 + 1;\n\"";
    assert!(
        message(&[source, &format!("body: OpLine %s 2 1 {BAD}")])
            .ends_with("\n  at a.comp:2: x = 1.0 + 1;")
    );
    assert!(message(&[source, &format!("body: OpLine %s 9 1 {BAD}")]).ends_with("\n  at a.comp:9"));
    for end_of_range in ["OpNoLine", "OpBranch %b %b = OpLabel"] {
        assert!(
            !message(&[source, &format!("body: OpLine %s 2 1 {end_of_range} {BAD}")])
                .contains("a.comp")
        );
    }
}

#[test]
fn an_error_shows_the_line_that_debug_line_gives() {
    let message = message(&[
        "head: OpExtension \"SPV_KHR_non_semantic_info\"",
        "imports: %d = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"",
        "debug: %s = OpString \"b.hlsl\" %text = OpString \"one\ntwo \u{1b}[31m\nthree\"",
        "types: %file = OpExtInst %void %d DebugSource %s %text",
        &format!("body: %line = OpExtInst %void %d DebugLine %file %u2 %u2 %u0 %u0 {BAD}"),
    ]);
    assert!(message.ends_with("\n  at b.hlsl:2: two  [31m"), "{message}");
}

#[test]
fn warnings_are_capped_and_do_not_hide_an_error() {
    let types: String = (0..30)
        .map(|n| format!("%in{n} = OpVariable %in_vec4 Input "))
        .collect();
    let list: String = (0..30).map(|n| format!("%in{n} ")).collect();
    let (types, list) = (format!("types: {types}"), format!("list: {list}"));
    let mut edits = vec![
        "GLCompute => Vertex",
        "OpExecutionMode %main LocalSize 1 1 1 =>",
        &types,
        &list,
    ];
    let mut options = ValidateOptions::default();
    options.vulkan_rules_warn = true;
    let warnings = validate(&assemble(&edited(&edits).0).unwrap(), &options).unwrap();
    assert_eq!(warnings.len(), 21);
    assert!(
        warnings[19].contains("needs a Location") && warnings[20].contains("left out"),
        "{warnings:?}"
    );

    edits.push("list: %f1");
    let error = validate(&assemble(&edited(&edits).0).unwrap(), &options).unwrap_err();
    assert!(error.message().contains("not a global variable"), "{error}");
}
