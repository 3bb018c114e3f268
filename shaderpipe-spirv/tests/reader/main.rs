//! Reading modules: byte orders, what the grammar lacks, and damaged files.

mod damage;

use shaderpipe_spirv::internal::{decode_module, encode_module, parse_module};
use shaderpipe_spirv::{Error, ErrorKind, assemble, disassemble};

const HEAD: &str = r#"
    OpCapability Shader OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
"#;

/// A compute shader with `globals` before its types and `body` in its one block.
fn shader(globals: &str, body: &str) -> Vec<u32> {
    let types = "%void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 0 %ten = OpConstant %int 10";
    let main =
        format!("%main = OpFunction %void None %fn %entry = OpLabel {body} OpReturn OpFunctionEnd");
    assemble(&format!("{HEAD} {globals} {types} {main}")).unwrap()
}

fn refusal(words: &[u32]) -> Error {
    parse_module(&encode_module(words, false)).unwrap_err()
}

#[track_caller]
fn assert_refused(words: &[u32], kind: ErrorKind, phrase: &str) {
    let error = refusal(words);
    assert!(
        error.kind() == kind && error.message().contains(phrase),
        "{:?}: {error}",
        error.kind()
    );
}

#[test]
fn a_string_ends_at_its_first_zero_byte() {
    let with_name = |name: [&[u8; 4]; 2]| {
        let mut words = shader("OpName %main \"letters\"", "");
        let at = words
            .iter()
            .position(|&word| word == u32::from_le_bytes(*b"lett"))
            .unwrap();
        words.splice(at..at + 2, name.map(|word| u32::from_le_bytes(*word)));
        words
    };
    assert_refused(
        &with_name([b"l\0tt", b"ers\0"]),
        ErrorKind::Malformed,
        "more operands than it takes",
    );
    let untidy = disassemble(&with_name([b"lett", b"e\0rs"])).unwrap();
    assert!(untidy.contains("OpName %lette "), "{untidy}");
}

#[test]
fn every_version_in_both_byte_orders_parses_to_the_same_words() {
    let mut words = shader(
        "OpName %main \"an odd length\"",
        "%sum = OpIAdd %int %ten %ten",
    );
    for (minor, big_endian) in (0..=6).flat_map(|minor| [(minor, false), (minor, true)]) {
        words[1] = 0x0001_0000 | minor << 8;
        let bytes = encode_module(&words, big_endian);
        assert_eq!(
            bytes[..4],
            if big_endian {
                [7, 0x23, 2, 3]
            } else {
                [3, 2, 0x23, 7]
            }
        );
        assert_eq!(decode_module(&bytes).unwrap(), (words.clone(), big_endian));
        assert_eq!(parse_module(&bytes).unwrap(), words);
    }
}

#[test]
fn non_semantic_sets_need_no_grammar() {
    let words = shader(
        "%set = OpExtInstImport \"NonSemantic.Unheard.Of\"",
        "%r = OpExtInst %void %set 77 %ten %main",
    );
    parse_module(&encode_module(&words, false)).unwrap();
}

#[test]
fn what_the_grammar_lacks_is_unknown_and_named() {
    assert_refused(
        &shader("", "OpUnknown(9999, 3) 10 10"),
        ErrorKind::Unknown,
        "opcode 9999",
    );
    assert_refused(
        &shader("OpDecorate %ten !7777", ""),
        ErrorKind::Unknown,
        "Decoration 7777",
    );
    assert_refused(
        &shader("OpCapability !70000", ""),
        ErrorKind::Unknown,
        "Capability 70000",
    );
    assert_refused(
        &shader("", "OpStore %ten %ten !0x4000"),
        ErrorKind::Unknown,
        "MemoryAccess 16384",
    );
    assert_refused(
        &shader("%set = OpExtInstImport \"Vendor.std\"", ""),
        ErrorKind::Unknown,
        "\"Vendor.std\"",
    );
    let mut newer = shader("", "");
    newer[1] = 0x0001_0700;
    assert_refused(&newer, ErrorKind::Unknown, "version 1.7");
}

#[test]
fn an_unknown_opcode_does_not_excuse_damage() {
    let mut words = shader("", "OpUnknown(9999, 3) 1 2");
    words.push(0x0009_0001);
    assert_refused(&words, ErrorKind::Malformed, "damaged or truncated");
}

#[test]
fn a_huge_bound_is_refused_at_once() {
    let mut words = shader("", "");
    words[3] = u32::MAX;
    assert_refused(&words, ErrorKind::Limit, "4294967295");
}

#[test]
fn malformed_instructions_are_named() {
    for (body, phrase) in [
        ("OpUnknown(62, 2) 1", "lacks an operand"),
        ("OpUnknown(0, 2) 1", "more operands than it takes"),
        ("OpStore %ten !0", "has the id 0"),
        ("OpStore %ten !900", "has the id 900"),
        ("OpUnknown(1, 3) %int %ten", "a second time"),
        ("OpUnknown(10, 2) 0x41414141", "string with no end"),
        ("%next = OpLabel", "no terminator"),
        ("OpReturn", "outside any block"),
        (
            "%inner = OpFunction %void None %fn",
            "inside another function",
        ),
        ("%r = OpExtInst %int %ten 1", "not an imported set"),
    ] {
        assert_refused(&shader("", body), ErrorKind::Malformed, phrase);
    }
    let mut words = shader("", "");
    words.push(0);
    assert_refused(&words, ErrorKind::Malformed, "length of zero");
}
