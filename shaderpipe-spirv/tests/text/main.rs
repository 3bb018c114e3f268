//! The assembler and the disassembler.

mod corpus;
mod literals;

use shaderpipe_spirv::{
    AssembleOptions, DisassembleOptions, TargetEnv, assemble, assemble_with, disassemble,
    disassemble_with,
};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{require, spirv_as, spirv_dis};

/// Each form of operand, as the disassembler spells it.
const FORMS: &str = include_str!("forms.spvasm");

fn raw_text(words: &[u32]) -> String {
    let mut options = DisassembleOptions::default();
    options.raw_ids = true;
    disassemble_with(words, &options).unwrap()
}

fn renumbered(text: &str) -> Vec<u32> {
    let mut options = AssembleOptions::default();
    options.renumber_ids = true;
    assemble_with(text, &options).unwrap()
}

fn body(text: &str) -> Vec<u32> {
    assemble(text).unwrap_or_else(|error| panic!("{error}"))[5..].to_vec()
}

#[test]
fn every_form_survives_both_ways() {
    let words = assemble(FORMS).unwrap();
    assert_eq!(words[..5], [0x0723_0203, 0x0001_0500, 0x0008_000B, 90, 0]);
    assert_eq!(raw_text(&words), FORMS);
    assert_eq!(
        raw_text(&Vec::from_iter(words.iter().map(|word| word.swap_bytes()))),
        FORMS
    );
    assert_eq!(renumbered(&disassemble(&words).unwrap()), renumbered(FORMS));
}

#[test]
fn spirv_tools_agree() {
    if !require(&["spirv-as", "spirv-dis"]) {
        return;
    }
    let words = assemble(FORMS).unwrap();
    assert_eq!(
        spirv_as(FORMS, &["--preserve-numeric-ids"]).unwrap()[5..],
        words[5..]
    );
    assert_eq!(spirv_as(FORMS, &[]).unwrap()[3..], renumbered(FORMS)[3..]);
    assert_eq!(
        spirv_dis(&words, &[]).unwrap(),
        disassemble(&words).unwrap()
    );
}

#[test]
fn any_operand_words_survive_both_ways() {
    let (original, mut random) = (assemble(FORMS).unwrap(), Rng::new(1));
    let starts = std::iter::successors(Some(5), |&at| {
        original.get(at).map(|word| at + (word >> 16) as usize)
    });
    let starts: Vec<usize> = starts.collect();
    for _ in 0..600 {
        let (mut words, at) = (original.clone(), 5 + random.below(original.len() - 5));
        let value = [
            random.below(90),
            random.below(8000),
            1 << random.below(32),
            random.below(1 << 32),
        ][random.below(4)] as u32;
        words[at] = if starts.contains(&at) {
            words[at] & !0xFFFF | value & 0xFFFF
        } else {
            value
        };
        let text = raw_text(&words);
        assert_eq!(body(&text), words[5..], "{text}");
        assert_eq!(body(&disassemble(&words).unwrap()).len(), words.len() - 5);
    }
}

#[test]
fn damaged_text_never_panics() {
    let (characters, mut random) = (Vec::from_iter(FORMS.chars()), Rng::new(2));
    let mut refused = 0;
    for _ in 0..600 {
        let (mut text, at) = (characters.clone(), random.below(characters.len() - 9));
        text.splice(
            at..at + random.below(9),
            "\"\\!%=;|é \0-0x".chars().nth(random.below(14)),
        );
        if let Err(error) = assemble(&String::from_iter(text)) {
            assert!(error.message().starts_with("line "), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 200);
}

#[test]
fn names_fill_the_gaps_between_numbers() {
    let text = "%b = OpTypeBool %1 = OpTypeVoid %07 = OpTypeSampler %3 = OpTypeEvent";
    let results = |words: &[u32]| [words[6], words[8], words[10], words[12], words[3]];
    assert_eq!(results(&assemble(text).unwrap()), [2, 1, 4, 3, 5]);
    assert_eq!(results(&renumbered(text)), [1, 2, 3, 4, 5]);
}

#[test]
fn friendly_names_are_distinct_and_never_numbers() {
    let words = assemble(
        r#"OpName %1 "a.b" OpName %2 "a_b" OpName %3 "a_b_0" OpName %4 "5" OpName %5 "" OpName %6 "é""#,
    );
    let text = disassemble(&words.unwrap()).unwrap();
    let names: Vec<_> = text
        .split_whitespace()
        .filter(|word| word.starts_with('%'))
        .collect();
    assert_eq!(names, ["%a_b", "%a_b_0", "%a_b_0_0", "%_5", "%_", "%__"]);
}

#[test]
fn deep_types_do_not_make_long_names() {
    let nest = (2..3000).map(|id| format!("%{id} = OpTypeRuntimeArray %{}\n", id - 1));
    let words = assemble(&format!("%1 = OpTypeBool {}", String::from_iter(nest))).unwrap();
    assert!(
        disassemble(&words)
            .unwrap()
            .lines()
            .all(|line| line.len() < 600)
    );
}

#[test]
fn the_version_comes_from_the_target_then_the_header() {
    let mut options = AssembleOptions::default();
    options.target = Some(TargetEnv::Vulkan1_0);
    assert_eq!(assemble_with(FORMS, &options).unwrap()[1], 0x0001_0000);
    assert_eq!(
        assemble("\n ;Version: 1.3 \nOpNop").unwrap()[1],
        0x0001_0300
    );
    assert_eq!(assemble("OpNop\n; Version: 1.3").unwrap()[1], 0x0001_0600);
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let words = assemble(FORMS).unwrap();
    let spaced = FORMS
        .replace("OpLabel\n", "OpLabel \t\n\n")
        .replace(" = ", "=");
    for saved in [
        FORMS.replace('\n', "\r\n"),
        format!("\u{FEFF}{FORMS}"),
        FORMS.trim_end().into(),
        spaced,
    ] {
        assert_eq!(assemble(&saved).unwrap(), words);
    }
    assert_eq!(
        body("OpSourceExtension \"a\r\nb\"\n"),
        [0x0003_0004, 0x620A_0D61, 0]
    );
}

#[test]
fn aliases_mean_the_same() {
    for (alias, usual) in [
        (
            "OpDecorateStringGOOGLE %1 HlslSemanticGOOGLE \"a\"",
            "OpDecorateString %1 UserSemantic \"a\"",
        ),
        (
            "OpCapability StorageUniformBufferBlock16",
            "OpCapability StorageBuffer16BitAccess",
        ),
        (
            "OpDecorate %1 BuiltIn LaunchIdNV",
            "OpDecorate %1 BuiltIn LaunchIdKHR",
        ),
        (
            "OpStore %1 %2 NonPrivatePointerKHR|Volatile",
            "OpStore %1 %2 Volatile|NonPrivatePointer",
        ),
        ("%1 = OpFPGARegINTEL %2 %3", "%1 = OpFPGARegALTERA %2 %3"),
        (
            "OpLoopMerge %1 %2 NoFusionINTEL",
            "OpLoopMerge %1 %2 NoFusionALTERA",
        ),
    ] {
        assert_eq!(body(alias), body(usual));
    }
}

#[test]
fn immediates_stand_for_any_word() {
    assert_eq!(body("OpCapability !1"), body("OpCapability Shader"));
    assert_eq!(
        body("!0x00020011 1 OpNop"),
        body("OpCapability Shader OpNop")
    );
    assert_eq!(
        body("OpCapability Shader !0x00010000"),
        body("OpCapability Shader OpNop")
    );
    assert_eq!(
        body("%2 = OpConstant !1 -1 \"a\" %2 1.0"),
        [0x0007_002B, 1, 2, u32::MAX, 0x61, 2, 0x3F80_0000]
    );
    assert_eq!(
        renumbered("%7 = OpTypeBool OpUnknown(9999, 2) 7")[5..],
        [0x0002_0014, 7, 0x0002_270F, 7]
    );
}

#[test]
fn errors_point_at_the_fault() {
    let error = assemble("OpCapability Shader\n  %é = OpTypeBool").unwrap_err();
    assert_eq!(
        error.message(),
        "line 2, column 3: expected an id, as in `%name`, found `%é`\n2 |   %é = OpTypeBool\n  |   ^"
    );
    let long = format!("OpName %1 \"{}\"", "x".repeat(300_000));
    for (text, start) in [
        ("; nothing", "1: the text is empty"),
        (
            "OpCapabilty Shader",
            "1: unknown opcode `OpCapabilty`; did you mean `OpCapability`?",
        ),
        (
            "OpStore %1 %2 Volatile|Alined 4",
            "24: unknown MemoryAccess `Alined`; did you mean `Aligned`?",
        ),
        ("OpStore %1 OpReturn", "1: OpStore lacks an operand"),
        (
            "OpStore %1 %2 Aligned",
            "1: OpStore lacks an operand (LiteralInteger)",
        ),
        ("OpReturn %1", "10: OpReturn takes no more operands"),
        ("%1 = OpReturn", "1: OpReturn has no result"),
        ("OpLabel", "1: OpLabel needs a result"),
        (
            "%a = OpLabel %a = OpLabel",
            "14: `%a` is defined a second time",
        ),
        ("OpName %1 \"open", "11: this string has no closing quote"),
        ("OpName %1 bare", "11: expected a string"),
        (
            "%2 = OpConstant %1 3",
            "20: this number needs an integer or float type",
        ),
        (
            "%1 = OpExtInstImport \"GLSL.std.450\" %2 = OpExtInst %3 %1 Sqr",
            "58: unknown extended instruction `Sqr`; did",
        ),
        ("OpUnknown(1, 3) 1", "1: the instruction has 2 words, not 3"),
        ("#version 450", "1: expected an instruction"),
        (&long, "1: OpName has 75003 words"),
    ] {
        let error = assemble(text).unwrap_err();
        assert!(
            error
                .message()
                .starts_with(&format!("line 1, column {start}")),
            "{error}"
        );
    }
}
