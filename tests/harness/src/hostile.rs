//! What must hold for any input at all. Each function panics where it does not. Fuzz targets and seeded tests share them.

use std::fs;
use std::path::PathBuf;

use shaderpipe::edit::Editor;
use shaderpipe::{Builder, CompareOptions, ErrorKind, ValidateOptions, Verdict};
use shaderpipe_spirv::internal::{self, wrappers};
use tempfile::TempDir;

use crate::stress::PRESETS;

/// A library module, for the parsers that need one to work on.
const LIBRARY: &str = include_str!("../seeds/library.spvasm");
/// Enough to reach every kind of instruction, and few enough for an endless loop to cost little.
const STEPS: u64 = 20_000;

/// Reads a file's bytes as a module. One that is valid must optimize to valid modules. Gives whether it was.
pub fn module(bytes: &[u8]) -> bool {
    let Ok((words, _)) = internal::decode_module(bytes) else {
        return false;
    };
    // These take modules that nothing has validated.
    internal::parse_module(bytes).ok();
    shaderpipe::disassemble(&words).ok();
    shaderpipe::reflect(&words).map(|it| it.to_json()).ok();
    Editor::new(&words).and_then(Editor::into_words).ok();

    let options = ValidateOptions::default();
    if shaderpipe::validate(&words, &options).is_err() {
        return false;
    }
    match internal::read_and_write(bytes) {
        Ok(written) => assert!(
            internal::read_and_write(&written).is_ok_and(|again| again == written),
            "a second trip through the optimizer's reader and writer changes the module"
        ),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Limit, "{error}"),
    }
    let input = scratch_file("x.spv", bytes);
    let builder = Builder::new()
        .input(&input)
        .cache(false)
        .preset(shaderpipe::Preset::None);
    let builder = builder
        .code_file(input.with_file_name("x.rs"))
        .bytemuck(true);
    builder
        .out_dir(input.with_file_name("out"))
        .run()
        .expect("the settings are right");

    let mut comparing = CompareOptions::default();
    (comparing.seeds, comparing.steps) = (1, STEPS);
    for preset in PRESETS {
        let optimized = match shaderpipe::optimize(&words, &["--scalar-block-layout", preset]) {
            Ok(optimized) => optimized,
            Err(error) if error.kind() == ErrorKind::Limit => continue,
            Err(error) => panic!("{preset} fails on a valid module: {error}"),
        };
        shaderpipe::validate(&optimized, &options)
            .unwrap_or_else(|error| panic!("{preset} breaks a module: {error}"));
        let comparison =
            shaderpipe::compare(&words, &optimized, &comparing).expect("both modules are valid");
        assert!(
            comparison.verdict != Verdict::Different,
            "{preset} changes behaviour\n{comparison:?}"
        );
    }
    true
}

/// Assembles `text`. The disassembly of the result must assemble too.
pub fn assembly(text: &str) -> bool {
    let Ok(words) = shaderpipe::assemble(text) else {
        return false;
    };
    if let Ok(listing) = shaderpipe::disassemble(&words) {
        shaderpipe::assemble(&listing)
            .unwrap_or_else(|error| panic!("a disassembly does not assemble: {error}"));
    }
    true
}

/// Reads a file, and says whether it was accepted.
pub type TextReader = fn(&[u8]) -> bool;

/// The readers of small text files, each with a file that it takes.
pub const TEXT_READERS: [(TextReader, &str); 4] = [
    (table, include_str!("../seeds/wrappers.tsv")),
    (settings, include_str!("../seeds/settings.toml")),
    (lock, include_str!("../seeds/shaders.lock")),
    (flags, include_str!("../seeds/flags.txt")),
];

/// Writes a file into this thread's own folder.
fn scratch_file(name: &str, bytes: &[u8]) -> PathBuf {
    thread_local!(static FOLDER: TempDir = TempDir::new().expect("a temporary folder"));
    let path = FOLDER.with(|folder| folder.path().join(name));
    fs::write(&path, bytes).expect("a writable temporary folder");
    path
}

fn library() -> Vec<u32> {
    shaderpipe::assemble(LIBRARY).expect("the library assembles")
}

fn table(bytes: &[u8]) -> bool {
    let Ok(table) = wrappers::Table::parse(&String::from_utf8_lossy(bytes)) else {
        return false;
    };
    wrappers::stats(&library(), &table).is_ok()
        & wrappers::edit(&library(), &table, &Default::default()).is_ok()
}

/// Only reads them: a build would run whatever programs and reach whatever servers they name.
fn settings(bytes: &[u8]) -> bool {
    Builder::new()
        .manifest(scratch_file("Cargo.toml", bytes))
        .has_shaders()
        .is_ok()
}

fn lock(bytes: &[u8]) -> bool {
    let module = scratch_file("locked.spvasm", include_bytes!("../seeds/locked.spvasm"));
    let builder = Builder::new().input(module).cache(false).jobs(1);
    let output = builder
        .preset(shaderpipe::Preset::None)
        .lock(scratch_file("shaders.lock", bytes))
        .check();
    output.is_ok_and(|output| !output.report().has_errors())
}

fn flags(bytes: &[u8]) -> bool {
    shaderpipe::optimize(
        &library(),
        &[&format!(
            "-Oconfig={}",
            scratch_file("flags.txt", bytes).display()
        )],
    )
    .is_ok()
}
