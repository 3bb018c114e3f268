//! The editor, binding remapping and the wrapper edit.

mod editor;
mod needs;
mod remap;
mod wrappers;

use shaderpipe_spirv::{Error, disassemble};
use shaderpipe_testkit::tools::{require, spirv_val};

/// The module's text without indentation, once spirv-val has accepted it.
#[track_caller]
fn valid_text(words: &[u32]) -> String {
    let text = plain_text(words);
    if require(&["spirv-val"]) {
        spirv_val(words, &[]).unwrap_or_else(|fault| panic!("{fault}\n{text}"));
    }
    text
}

fn plain_text(words: &[u32]) -> String {
    disassemble(words)
        .unwrap()
        .lines()
        .map(|line| format!("{}\n", line.trim()))
        .collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, phrase: &str) {
    let error = result
        .err()
        .unwrap_or_else(|| panic!("no error that says {phrase:?}"));
    assert!(error.message().contains(phrase), "{error}");
}
