//! The assembler, and the disassembler behind it.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    shaderpipe_harness::hostile::assembly(text);
});
