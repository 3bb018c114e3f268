//! Faults that were once shipped, and edits that tests once missed.

use std::fs;
use std::path::{Path, PathBuf};

use shaderpipe_spirv::prove::Outcome;
use shaderpipe_spirv::{ValidateOptions, assemble, optimize, validate};
use shaderpipe_testkit::tools::require;

use crate::support::{PROVED, compile, prove, summary};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(name)
}

fn files(name: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder(name)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A module, and what version 0.1.0 of the optimizer made of it.
fn miscompile(name: &str) -> [Vec<u32>; 2] {
    let path = |side: &str| folder("prove/miscompiles").join(format!("{name}.{side}.spvasm"));
    ["old", "new"].map(|side| assemble(&fs::read_to_string(path(side)).unwrap()).unwrap())
}

#[test]
fn no_miscompile_is_proved() {
    for (name, expected) in [
        ("aliased_uniform", "unproved: different effects"),
        ("by_value_kernel", "unproved: unsupported decoration"),
        ("invariant_colour", "refuted: changed invariant output"),
        ("long_vector_forty", "unproved: different values"),
        ("long_vector_shuffle", "unproved: different values"),
        ("nonuniform_parameter", "refuted: lost decoration"),
        ("waterfall", "refuted: moved convergent operation"),
    ] {
        let [old, new] = miscompile(name);
        assert_eq!(summary(&prove(&old, &new)), expected, "{name}");
    }
}

#[test]
fn the_other_miscompiles_are_invalid_and_so_never_reach_the_prover() {
    for name in ["between_functions", "rounded_half"] {
        let verdicts =
            miscompile(name).map(|it| validate(&it, &ValidateOptions::default()).is_ok());
        assert_eq!(verdicts, [true, false], "{name}");
    }
}

#[test]
fn no_pair_that_differs_is_proved() {
    if !require(&["glslc"]) {
        return;
    }
    let paths = files("prove/differ/old");
    let (old, new) = (compile(&paths), compile(&files("prove/differ/new")));
    assert_eq!((old.len(), new.len()), (52, 52));
    for ((old, new), path) in old.iter().zip(&new).zip(&paths) {
        for outcome in [prove(old, new), prove(new, old)] {
            // Losing a qualifier is wrong, and gaining it is not.
            let may_gain = ["mediump.frag", "nonuniform.frag"]
                .iter()
                .any(|it| path.ends_with(it));
            let is_proved = matches!(outcome, Outcome::Proved { .. });
            assert!(
                !is_proved || (may_gain && prove(old, new) != PROVED),
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn what_each_preset_makes_is_proved() {
    if !require(&["glslc"]) {
        return;
    }
    let paths = files("prove/differ/old");
    for (words, path) in compile(&paths).iter().zip(&paths) {
        for preset in ["-O", "-Os", "--light"] {
            let optimized = optimize(
                words,
                &[preset, "--preserve-bindings", "--preserve-interface"],
            )
            .unwrap();
            assert_eq!(
                prove(words, &optimized),
                PROVED,
                "{} {preset}",
                path.display()
            );
        }
    }
}
