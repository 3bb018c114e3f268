//! Compiles test shaders, and compares them.

use std::fs;
use std::process::Command;

use shaderpipe_spirv::{CompareOptions, Comparison, Verdict};
use shaderpipe_testkit::tools::{require, to_words};

/// Compiles sources of the stage that `name` ends in. One process serves all, as starting it takes most of the time.
pub fn compile(name: &str, sources: &[String]) -> Option<Vec<Vec<u32>>> {
    compile_with(name, sources, &[])
}

pub fn compile_with(name: &str, sources: &[String], more_flags: &[&str]) -> Option<Vec<Vec<u32>>> {
    require(&["glslc"]).then_some(())?;
    let folder = tempfile::tempdir().unwrap();
    let files: Vec<_> = (0..sources.len())
        .map(|at| format!("{at}-{name}"))
        .collect();
    for (file, source) in files.iter().zip(sources) {
        fs::write(folder.path().join(file), source).unwrap();
    }
    let flags = ["-c", "-O0", "-std=460", "--target-env=vulkan1.2"];
    let output = Command::new("glslc")
        .current_dir(&folder)
        .args(flags)
        .args(more_flags)
        .args(&files)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    // For the newer stages, glslc replaces the extension.
    let outputs = |file: &str| {
        [
            folder.path().join(format!("{file}.spv")),
            folder.path().join(file).with_extension("spv"),
        ]
    };
    Some(
        files
            .iter()
            .map(|file| {
                to_words(
                    &outputs(file)
                        .iter()
                        .find_map(|path| fs::read(path).ok())
                        .unwrap(),
                )
            })
            .collect(),
    )
}

/// Compiles `template` once for each of `bodies`, which takes the place of `BODY`.
pub fn versions<const N: usize>(
    name: &str,
    template: &str,
    bodies: [&str; N],
) -> Option<[Vec<u32>; N]> {
    Some(
        compile(name, &bodies.map(|body| template.replace("BODY", body)))?
            .try_into()
            .unwrap(),
    )
}

/// Compute shaders of one invocation, with a few parameters and results.
pub fn kernels<const N: usize>(bodies: [&str; N]) -> Option<[Vec<u32>; N]> {
    let template = "
        layout(set = 1, binding = 2) uniform Given { uint n; int i; float x; float y; } given;
        layout(binding = 0) buffer Result { uint n; float x; uint list[]; } result;
        void main() { BODY }";
    versions("x.comp", template, bodies)
}

/// Compares by tests alone.
pub fn compare(old: &[u32], new: &[u32]) -> Comparison {
    compare_with(old, new, |_| {})
}

pub fn compare_with(
    old: &[u32],
    new: &[u32],
    adjust: impl FnOnce(&mut CompareOptions),
) -> Comparison {
    let mut options = CompareOptions::default();
    options.prove = false;
    adjust(&mut options);
    shaderpipe_spirv::compare(old, new, &options).unwrap()
}

#[track_caller]
pub fn assert_verdict(found: &Comparison, verdict: Verdict) {
    assert_eq!(found.verdict, verdict, "{found:#?}");
    assert_eq!(
        found.counterexample.is_some(),
        verdict == Verdict::Different
    );
}

/// How many seeds gave no evidence for a reason that holds `phrase`.
pub fn seeds_lost(found: &Comparison, phrase: &str) -> u32 {
    found
        .reasons
        .iter()
        .filter(|reason| reason.0.contains(phrase))
        .map(|reason| reason.1)
        .sum()
}
