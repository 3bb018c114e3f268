//! The readers of wrapper tables, settings, lock files and `-Oconfig` files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (reader, _) in shaderpipe_harness::hostile::TEXT_READERS {
        reader(bytes);
    }
});
