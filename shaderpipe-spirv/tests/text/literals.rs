//! Numbers of every width.

use shaderpipe_spirv::assemble;
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{require, spirv_as};

use super::{body, raw_text};

/// A type, a literal, and its words if it is allowed.
const CASES: &[(&str, &str, &[u32])] = &[
    ("Int 32 0", "0xFFFFFFFF", &[u32::MAX]),
    ("Int 32 0", "010", &[8]),
    ("Int 32 0", "4294967296", &[]),
    ("Int 32 0", "-1", &[]),
    ("Int 32 0", "1.0", &[]),
    ("Int 32 1", "-2147483648", &[0x8000_0000]),
    ("Int 32 1", "2147483648", &[]),
    ("Int 8 1", "0x80", &[0xFFFF_FF80]),
    ("Int 8 1", "-0x80", &[0xFFFF_FF80]),
    ("Int 8 1", "-129", &[]),
    ("Int 16 0", "65535", &[0xFFFF]),
    ("Int 16 0", "65536", &[]),
    ("Int 64 0", "0x100000002", &[2, 1]),
    ("Int 64 1", "-2", &[u32::MAX - 1, u32::MAX]),
    ("Float 32", "1", &[0x3F80_0000]),
    ("Float 32", "-.5e1", &[0xC0A0_0000]),
    ("Float 32", "1e-45", &[1]),
    ("Float 32", "0x0.8p+1", &[0x3F80_0000]),
    ("Float 32", "0x1.8p+128", &[0x7FC0_0000]),
    ("Float 32", "0x1p-200", &[0]),
    ("Float 32", "1e39", &[]),
    ("Float 32", "nan", &[]),
    ("Float 16", "1.5", &[0x3E00]),
    ("Float 16", "0.7", &[0x3999]),
    ("Float 16", "65504", &[0x7BFF]),
    ("Float 16", "-0x1p+16", &[0xFC00]),
    ("Float 16", "70000", &[]),
    ("Float 16 BFloat16KHR", "-2", &[0xC000]),
    ("Float 8 Float8E4M3EXT", "448", &[0x7E]),
    ("Float 8 Float8E5M2EXT", "0x1p+16", &[0x7C]),
    ("Float 64", "0.1", &[0x9999_999A, 0x3FB9_9999]),
    ("Float 64", "0x1p-1074", &[1, 0]),
];

/// The words of the constant at the end of a module.
fn value(module: Option<Vec<u32>>) -> Vec<u32> {
    module.map_or(Vec::new(), |words| {
        words[5 + (words[5] >> 16) as usize + 3..].to_vec()
    })
}

#[test]
fn literals_have_these_words() {
    for &(ty, literal, words) in CASES {
        assert_eq!(
            value(assemble(&format!("%1 = OpType{ty} %2 = OpConstant %1 {literal}")).ok()),
            words,
            "{ty} {literal}"
        );
    }
}

#[test]
fn spirv_as_gives_the_same_words() {
    for &(ty, literal, words) in if require(&["spirv-as"]) { CASES } else { &[] } {
        let text = format!("%1 = OpType{ty} %2 = OpConstant %1 {literal}");
        assert_eq!(value(spirv_as(&text, &[]).ok()), words, "{ty} {literal}");
    }
}

#[test]
fn every_bit_pattern_has_a_literal() {
    let mut random = Rng::new(3);
    let mut word = || random.below(1 << 32) as u32;
    let narrow = |bits: u32, step: usize| {
        (0..1u32 << bits)
            .step_by(step)
            .map(|value| format!("!{value}"))
            .collect()
    };
    let cases: [(&str, Vec<String>); 6] = [
        ("16", narrow(16, 3)),
        ("16 BFloat16KHR", narrow(16, 7)),
        ("8 Float8E4M3EXT", narrow(8, 1)),
        ("8 Float8E5M2EXT", narrow(8, 1)),
        ("32", (0..4000).map(|_| format!("!{}", word())).collect()),
        (
            "64",
            (0..4000)
                .map(|_| format!("!{} !{}", word(), word()))
                .collect(),
        ),
    ];
    for (ty, values) in cases {
        let constants = (2..)
            .zip(values)
            .map(|(id, value): (u32, _)| format!("%{id} = OpConstant %1 {value}\n"));
        let words = assemble(&format!(
            "%1 = OpTypeFloat {ty}\n{}",
            String::from_iter(constants)
        ))
        .unwrap();
        let text = raw_text(&words);
        assert!(!text.contains('!') && body(&text) == words[5..], "{ty}");
    }
}
