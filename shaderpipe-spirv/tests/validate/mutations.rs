//! One-operand mutations, judged by spirv-val and by us.
//!
//! `SHADERPIPE_CORPUS` names a folder of modules to take in place of our own shaders, and `SHADERPIPE_MUTANTS` says
//! how many mutants each module gets.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use shaderpipe_spirv::TargetEnv;
use shaderpipe_testkit::corpus;
use shaderpipe_testkit::mutate::{instructions, opcode};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::require;
use spirv::Op;

use crate::accepted::{SHADERS, Shader};
use crate::judge::{Tally, count_from};

/// The words that may change, grouped by opcode and position. Text is left alone.
pub fn operands(words: &[u32]) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<(u32, usize), Vec<usize>> = BTreeMap::new();
    for range in instructions(words) {
        let before_text = match opcode(words[range.start]) {
            Some(
                Op::Extension | Op::SourceExtension | Op::SourceContinued | Op::ModuleProcessed,
            ) => 0,
            Some(Op::Name | Op::String | Op::ExtInstImport) => 1,
            Some(Op::MemberName | Op::EntryPoint | Op::Source | Op::DecorateString) => 2,
            _ => usize::MAX,
        };
        for (position, at) in range.clone().skip(1).take(before_text).enumerate() {
            groups
                .entry((words[range.start] & 0xffff, position))
                .or_default()
                .push(at);
        }
    }
    groups.into_values().collect()
}

/// A word and its new value. Rare opcodes are hit as often as common ones, and most values are near misses.
pub fn mutation(words: &[u32], groups: &[Vec<usize>], rng: &mut Rng) -> (usize, u32) {
    loop {
        let group = &groups[rng.below(groups.len())];
        let at = rng.pick(group);
        let value = match rng.below(8) {
            0..3 => words[rng.pick(group)],
            3 => words[at].wrapping_add(1),
            4 => words[at].wrapping_sub(1),
            5 => rng.below(8) as u32,
            6 => words[at] ^ 1 << rng.below(8),
            _ => rng.below(words[3] as usize) as u32,
        };
        if value != words[at] {
            return (at, value);
        }
    }
}

/// The corpus if one is given, and else our own shaders.
pub fn subjects() -> &'static [Shader] {
    static GIVEN: LazyLock<Option<Vec<Shader>>> = LazyLock::new(|| {
        let shader = |(name, words)| Shader {
            name,
            target: TargetEnv::Vulkan1_4,
            words,
        };
        Some(corpus::modules()?.into_iter().map(shader).collect())
    });
    GIVEN.as_ref().unwrap_or_else(|| &SHADERS)
}

#[test]
fn mutants_get_the_verdicts_of_spirv_val() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    let (count, mut tally) = (count_from("SHADERPIPE_MUTANTS", 40), Tally::default());
    for (
        seed,
        Shader {
            name,
            target,
            words,
        },
    ) in subjects().iter().enumerate()
    {
        let (mut rng, groups) = (Rng::new(seed as u64), operands(words));
        let changes: Vec<_> = (0..count)
            .map(|_| mutation(words, &groups, &mut rng))
            .collect();
        let mutant =
            |&(at, value): &(usize, u32)| [&words[..at], &[value], &words[at + 1..]].concat();
        let mutants: Vec<_> = changes.iter().map(mutant).collect();
        tally.add(&mutants, *target, |number| {
            format!("{name}, word {} = {}", changes[number].0, changes[number].1)
        });
    }
    let Tally {
        accepted,
        rejected,
        unparsed,
        wrongly_rejected,
        missed,
    } = tally;
    let (caught, parsed) = (rejected - missed.len(), rejected - unparsed);
    missed.iter().for_each(|line| println!("missed {line}"));
    println!(
        "spirv-val rejects {rejected} mutants; we reject {caught}, {unparsed} of them while parsing"
    );
    println!(
        "spirv-val accepts {accepted}; we reject {}",
        wrongly_rejected.len()
    );
    assert!(
        wrongly_rejected.is_empty(),
        "{}",
        wrongly_rejected.join("\n")
    );
    assert!(
        parsed > 0 && missed.len() * 100 <= parsed * 5,
        "missed {} of the {parsed} that parse",
        missed.len()
    );
}
