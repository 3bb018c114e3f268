//! The flags and settings of release 1, and the files that it wrote.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Run, tree};

fn project() -> Project {
    let project = Project::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/release_1/project");
    for (path, bytes) in tree(&stored) {
        project.write(&path, bytes);
    }
    project
}

fn run(project: &Project, command: &str) -> Run {
    let arguments: Vec<&str> = command
        .split(' ')
        .chain(["shaders", "--config", "settings.toml"])
        .collect();
    project.run(&arguments)
}

/// Asserts that `new` has each field of `old`, with its type and, unless it `may_differ`, its value.
fn assert_keeps(new: &Value, old: &Value, place: &str, may_differ: &dyn Fn(&str) -> bool) {
    match old {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_keeps(&new[key], value, &format!("{place}.{key}"), may_differ);
            }
        }
        Value::Array(items) => {
            assert_eq!(new.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (at, item) in items.iter().enumerate() {
                assert_keeps(&new[at], item, &format!("{place}[{at}]"), may_differ);
            }
        }
        _ if may_differ(place) => {
            assert_eq!(
                std::mem::discriminant(new),
                std::mem::discriminant(old),
                "{place}"
            )
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn each_flag_is_still_there() {
    let project = project();
    for line in include_str!("flags.txt").lines() {
        let (command, flags) = line.split_once(": ").unwrap();
        let mut plugin = project.plugin(&command.split(' ').collect::<Vec<_>>());
        if command == "opt" {
            project
                .finish(
                    plugin
                        .args(flags.split(' '))
                        .args(["shaders/step.spvasm", "-o", "x.spv"]),
                )
                .succeeds();
            continue;
        }
        let help = project.finish(plugin.arg("--help")).succeeds().stdout;
        let words: Vec<&str> = help.split([' ', ',', '\n']).collect();
        for flag in flags.split(' ') {
            assert!(words.contains(&flag), "{command} {flag}");
        }
    }
}

#[test]
fn its_lock_passes_and_still_catches_a_change() {
    let project = project();
    let lock = project.read("shaders.lock");
    run(&project, "check").succeeds();
    assert_eq!(project.read("shaders.lock"), lock);
    run(&project, "check --set remap=2=0").ends(1, &["the interface changed"]);
    run(&project, "check --bless").succeeds();
    run(&project, "check --exact").succeeds();
}

#[test]
fn its_cache_is_never_misread_and_can_be_cleared() {
    let (with_cache, without) = (project(), project());
    let cache = |action: &[&str]| {
        let mut command = with_cache.plugin(&["cache"]);
        with_cache
            .finish(command.args(action).args(["--cache-dir", "cache"]))
            .succeeds()
            .stdout
    };
    assert!(cache(&["stats", "--json"]).contains("\"entries\": 9"));
    run(&with_cache, "build --explain").succeeds();
    run(&without, "build --no-cache").succeeds();
    assert_eq!(with_cache.tree("out"), without.tree("out"));
    cache(&["clear"]);
    assert!(with_cache.tree("cache").is_empty());
}

#[test]
fn its_outputs_behave_as_todays_do_and_are_still_known() {
    let project = project();
    run(&project, "build --out-dir new").succeeds();
    let compared = project
        .run(&["diff", "out", "new", "--seeds", "4"])
        .succeeds();
    assert_eq!(compared.each("verdict"), ["same"; 5]);
    project.remove("shaders/post/lit.wgsl");
    run(&project, "build --set deny-warnings=false").succeeds();
    assert_eq!(project.files("out"), ["step.spvasm.spv"]);
}

#[test]
fn its_json_keeps_its_fields() {
    let project = project();
    let stored = |name| serde_json::from_slice::<Value>(&project.read(name)).unwrap();
    let report = run(&project, "build --out-dir new --cache-dir other")
        .succeeds()
        .report;
    let measured = [
        ".before.",
        ".edited.",
        ".after.",
        ".microseconds",
        ".blocks_",
        ".seeds_",
        ".summary",
    ];
    let is_measured = |place: &str| measured.iter().any(|part| place.contains(part));
    assert_keeps(&report, &stored("written-report.json"), "", &is_measured);

    let mut reflect =
        project.plugin(&["reflect", "--json", "shaders", "--config", "settings.toml"]);
    let mut reflected: Value =
        serde_json::from_str(&project.finish(&mut reflect).succeeds().stdout).unwrap();
    // The first three are variants of the fourth.
    reflected["shaders"].as_array_mut().unwrap().drain(..3);
    // Release 1 did not round the size of a WGSL struct up to its alignment.
    let was_wrong =
        |place: &str| place.starts_with(".shaders[0].bindings[0]") && place.ends_with("size");
    assert_keeps(&reflected, &stored("reflect.json"), "", &was_wrong);
}

#[test]
fn a_program_written_for_its_generated_rust_still_runs() {
    let project = project();
    project.write("main.rs", include_str!("program.rs.in"));
    run(&project, "build").succeeds();
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc
        .arg(project.path("main.rs"))
        .args(["--edition=2018", "-o"])
        .arg(project.path("game"));
    project.finish(&mut rustc).succeeds();
    project
        .finish(&mut Command::new(project.path("game")))
        .succeeds();
}
