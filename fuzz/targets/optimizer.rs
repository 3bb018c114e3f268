//! The optimizer and the interpreter. Blind damage seldom gets past the validator, so here every mutant is valid.

#![no_main]

use std::collections::HashMap;

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use shaderpipe_testkit::mutate::{damage_module, instructions, opcode};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{to_bytes, to_words};
use spirv::Op;

/// How many changes are tried in search of one that leaves the module valid.
const TRIES: usize = 30;

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if shaderpipe_harness::hostile::module(bytes) {
        Corpus::Keep
    } else {
        Corpus::Reject
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let (mut rng, original) = (Rng::new(seed.into()), to_words(&data[..size]));
    let change = if rng.percent(60) {
        rewire
    } else {
        damage_module
    };
    for _ in 0..TRIES {
        let mut words = original.clone();
        change(&mut words, &mut rng);
        // A huge id bound is valid, and would slow down every descendant.
        let is_useful =
            words != original && words.get(3) == original.get(3) && 4 * words.len() <= max_size;
        if is_useful && shaderpipe::validate(&words, &Default::default()).is_ok() {
            data[..4 * words.len()].copy_from_slice(&to_bytes(&words));
            return 4 * words.len();
        }
    }
    size
});

/// In a function, puts a value in place of another of its type, or a label in place of another.
fn rewire(words: &mut Vec<u32>, rng: &mut Rng) {
    // Labels have the type 0.
    let (mut types, mut values, mut uses) = (HashMap::new(), Vec::new(), Vec::new());
    let mut in_functions = false;
    for inst in instructions(words) {
        let op = opcode(words[inst.start]);
        in_functions |= op == Some(Op::Function);
        let (value, first_use) = match (op, &words[inst.start + 1..inst.end]) {
            (Some(Op::Label), &[label]) => (Some((label, 0)), 2),
            (Some(op), &[id, ..]) if op.is_type() => (types.insert(id, None).and(None), inst.len()),
            (_, &[ty, id, ..]) if types.get(&ty) == Some(&None) => (Some((id, ty)), 3),
            _ => (None, 1),
        };
        values.extend(value);
        types.extend(value.map(|(id, ty)| (id, Some(ty))));
        uses.extend(
            inst.skip(first_use)
                .filter(|_| in_functions)
                .map(|at| (at, values.len())),
        );
    }
    if uses.is_empty() {
        return;
    }
    let (at, defined) = rng.pick(&uses);
    let Some(&Some(ty)) = types.get(&words[at]) else {
        return;
    };
    let near = &values[..if ty == 0 { values.len() } else { defined }];
    let alike: Vec<u32> = near
        .iter()
        .filter(|value| value.1 == ty)
        .map(|value| value.0)
        .collect();
    if !alike.is_empty() {
        words[at] = rng.pick(&alike);
    }
}
