//! The binary reader, the validator, reflection, the optimizer and the interpreter.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use shaderpipe_testkit::mutate::damage_module;
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{to_bytes, to_words};

fuzz_target!(|bytes: &[u8]| {
    shaderpipe_harness::hostile::module(bytes);
});

// Changes to bytes seldom leave a module that gets past the reader, so most changes are to instructions.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::new(seed.into());
    if rng.percent(15) {
        return fuzzer_mutate(data, size, max_size);
    }
    let mut words = to_words(&data[..size]);
    damage_module(&mut words, &mut rng);
    let bytes = to_bytes(&words);
    let size = bytes.len().min(max_size);
    data[..size].copy_from_slice(&bytes[..size]);
    size
});
