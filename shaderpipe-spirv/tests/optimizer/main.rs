//! The optimizer: each flag's effect, the rewrites that it must not make, and its limits.

mod calls;
mod cases;
mod control_flow;
mod flags;
mod limits;
mod traps;
mod typed;

use std::fs;
use std::path::Path;

use fancy_regex::Regex;
use shaderpipe_spirv::{CompareOptions, Verdict, assemble, compare, disassemble};
use shaderpipe_testkit::tools::{glslang, spirv_val};

const PRESETS: [&str; 3] = ["--light", "-O", "-Os"];
const PRESERVE: [&str; 3] = [
    "--preserve-bindings",
    "--preserve-interface",
    "--preserve-spec-constants",
];

/// The name and text of each file in one of this test's folders.
fn files(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/optimizer")
        .join(folder);
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: &Path| {
        (
            path.file_name().unwrap().to_str().unwrap().into(),
            fs::read_to_string(path).unwrap(),
        )
    };
    paths.map(|path| read(&path)).collect()
}

fn compile(name: &str, text: &str, args: &[&str]) -> Vec<u32> {
    let words = match name.ends_with(".spvasm") {
        true => assemble(text).map_err(|error| error.to_string()),
        false => glslang(name, text, args),
    };
    words.unwrap_or_else(|fault| panic!("{name}: {fault}"))
}

/// Optimizes, with the IR verified after every pass.
fn optimize(words: &[u32], flags: &[&str]) -> shaderpipe_spirv::Result<Vec<u32>> {
    shaderpipe_spirv::optimize(words, &[flags, &["--validate-after-all"]].concat())
}

fn count(pattern: &str, words: &[u32]) -> usize {
    Regex::new(pattern)
        .unwrap()
        .find_iter(&disassemble(words).unwrap())
        .map(Result::unwrap)
        .count()
}

/// Has spirv-val and the interpreter judge an output.
fn judge(input: &[u32], output: &[u32]) -> Result<(), String> {
    judge_with(input, output, false)
}

/// Floats must have equal bits, unless inexact rewrites were allowed.
fn judge_with(input: &[u32], output: &[u32], is_inexact: bool) -> Result<(), String> {
    spirv_val(output, &["--target-env", "vulkan1.3"])?;
    let mut options = CompareOptions::default();
    (options.seeds, options.fast_math) = (6, is_inexact);
    if !is_inexact {
        options.tolerance = 0.0;
    }
    match compare(input, output, &options) {
        Ok(comparison) if comparison.verdict == Verdict::Same => Ok(()),
        // It ran alike, but some of the code that changed was not reached.
        Ok(comparison)
            if comparison.verdict == Verdict::Inconclusive && !comparison.untested.is_empty() =>
        {
            Ok(())
        }
        other => Err(format!("{other:?}")),
    }
}
