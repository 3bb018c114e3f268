//! What hits, what misses and why, and the `cache` command.

use std::fs;

use shaderpipe_testkit::tools::require;

use crate::support::{Project, assembled, files_in, scaler, unknown_module};

const WGSL: &str =
    "@fragment fn main(@location(0) c: vec4f) -> @location(0) vec4f { return c * 0.5; }";

#[test]
fn one_edit_rebuilds_one_shader() {
    let project = Project::with_shaders(5);
    let cold = project.build("");
    cold.passes().missed(5);
    let warm = project.build("");
    warm.passes().missed(0);
    for key in [
        "status",
        "before",
        "after",
        "verdict",
        "blocks_run",
        "blocks_total",
    ] {
        assert!(!cold.shader("s1.spv")[key].is_null(), "{key}");
        assert_eq!(
            warm.shader("s1.spv")[key],
            cold.shader("s1.spv")[key],
            "{key}"
        );
    }
    project.write("shaders/s2.spv", assembled(&scaler(99)));
    assert_eq!(project.build("").passes().misses(), ["s2.spv"]);
    assert_eq!(project.outputs(), project.right_outputs());
}

#[test]
fn a_clone_elsewhere_hits_on_a_restored_cache() {
    let (first, clone) = (Project::with_shaders(2), Project::with_shaders(2));
    for project in [&first, &clone] {
        project.write("shaders/tint.wgsl", WGSL);
        project.write("shaders/text.spvasm", scaler(77));
        if require(&["glslangValidator"]) {
            project.write("common/half.glsl", "const float HALF = 0.5;");
            let source = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"../common/half.glsl\"\n\
                layout(location = 0) out float o;\nvoid main() { o = HALF; }\n";
            project.write("shaders/half.frag", source);
        }
    }
    let build = |project: &Project| {
        project.finish(
            project
                .command("build --out-dir out --report report.json")
                .arg(project.path("shaders")),
        )
    };
    build(&first).passes();
    for (name, content) in files_in(&first.path("cache")) {
        clone.write(&format!("cache/{}", name.display()), content);
    }
    let outputs = first.outputs();
    drop(first);
    build(&clone).passes().missed(0);
    assert_eq!(clone.outputs(), outputs);
}

#[test]
fn warnings_are_replayed_on_a_hit() {
    let project = Project::with_shaders(0);
    project.write("shaders/newer.spv", unknown_module());
    let cold = project.build("");
    cold.passes().warns(1).says("60000");
    let warm = project.build("");
    warm.passes().missed(0).warns(1);
    assert_eq!(
        warm.shader("newer.spv")["diagnostics"],
        cold.shader("newer.spv")["diagnostics"]
    );
    project.run("check shaders --deny-warnings").exits(1);
    project.run("check shaders --deny-warnings").exits(1);
}

#[test]
fn a_new_preset_does_not_recompile() {
    let project = Project::with_shaders(0);
    project.write("shaders/tint.wgsl", WGSL);
    project.build("").passes();
    let entries = project.cache_entries();
    assert!(
        entries.len() >= 2,
        "compiling and optimizing are cached apart"
    );
    project
        .build("--preset size --explain")
        .passes()
        .missed(1)
        .says("size")
        .does_not_say("source changed");
    assert_eq!(project.cache_entries().len(), entries.len() + 1);
}

#[test]
fn explain_says_why() {
    let project = Project::with_shaders(2);
    project
        .build("--explain")
        .says("s0.spv: the cache knows of no earlier build");
    project.build("--explain").does_not_say("rebuilt");

    project.write("shaders/s1.spv", assembled(&scaler(50)));
    project.write("shaders/new.spv", assembled(&scaler(51)));
    let run = project.build("--explain");
    run.says("new.spv: it is new since the last build")
        .does_not_say("rebuilt s0.spv");
    assert!(
        run.shader("s1.spv")["rebuilt_because"]
            .as_str()
            .unwrap()
            .ends_with(" changed"),
        "{}",
        run.text()
    );

    project
        .build("--explain --preset light")
        .says("from `performance` to `light`");
    // A build that hits counts as the last build too.
    project.build("").missed(0);
    project
        .build("--explain --preset size")
        .says("from `performance` to `size`");
    project
        .cache_entries()
        .iter()
        .for_each(|entry| fs::remove_file(entry).unwrap());
    project
        .build("--explain --preset size")
        .says("nothing changed, but the cache holds no result");
}

#[test]
fn explain_names_the_setting() {
    let project = Project::with_shaders(1);
    project.build("").passes();
    project
        .build("--explain --verify 5")
        .says("the number of seeds changed")
        .does_not_say("is new");
    project
        .build("--explain --verify 6")
        .says("the number of seeds changed from `5` to `6`");
    project
        .build("--explain --strip-debug")
        .says("the setting `strip-debug` is new");
    project
        .build("--explain --inexact-floats")
        .says("`inexact-floats` is new")
        .says("`strip-debug` is no longer used");
    project
        .build("--explain --scalar-block-layout")
        .says("`scalar-block-layout` is new");
}

#[test]
fn gc_removes_the_least_recently_used() {
    let project = Project::with_shaders(3);
    let build = |at: u32| {
        project.run(&format!(
            "build shaders/s{at}.spv --out-dir out{at} --report report.json"
        ))
    };
    for at in [0, 1, 2, 1, 2, 0] {
        build(at).passes();
        // Past the tick of the clock that dates files.
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let stats = project.run("cache stats --json");
    let stats: serde_json::Value = serde_json::from_str(&stats.passes().stdout).unwrap();
    assert_eq!(stats["caches"][0]["entries"], 3);
    let bytes = stats["caches"][0]["bytes"].as_u64().unwrap();
    project
        .run(&format!("cache gc --max-size {}", bytes * 3 / 4))
        .passes()
        .says("removed 1 entry");
    build(0).missed(0);
    build(2).missed(0);
    build(1).missed(1);
}

#[test]
fn builds_keep_the_cache_below_its_limit() {
    let mut project = Project::with_shaders(0);
    project.set("SHADERPIPE_CACHE_MAX_SIZE", "8K");
    for factor in 3..30 {
        project.write("shaders/s.spv", assembled(&scaler(factor)));
        project.build("").passes().missed(1).warns(0);
        let bytes: u64 = project
            .cache_entries()
            .iter()
            .map(|entry| entry.metadata().unwrap().len())
            .sum();
        assert!(bytes <= 8 << 10, "{bytes} bytes");
    }
    project.build("").missed(0);
    project.set("SHADERPIPE_CACHE_MAX_SIZE", "plenty");
    project.build("").exits(2).says("SHADERPIPE_CACHE_MAX_SIZE");
}

#[test]
fn gc_and_clear_touch_only_our_files() {
    for command in ["cache clear", "cache gc --max-size 0"] {
        let project = Project::with_shaders(20);
        let like_ours = format!("{}.spc-entry", "a".repeat(64));
        let (outside, unsuffixed) = (
            format!("photos/{like_ours}"),
            format!("a/{}", "a".repeat(64)),
        );
        for name in [
            "notes.txt",
            "a/notes.spc-entry",
            "0/x.tmp",
            &outside,
            &unsuffixed,
        ] {
            project.write(&format!("cache/{name}"), "not ours");
        }
        let theirs = files_in(&project.path("cache"));
        project.build("").passes();
        project.run("cache stats").passes().says("20");
        project.run(command).passes().says("removed 20 entries");
        let mut left = files_in(&project.path("cache"));
        if command.contains("gc") {
            left.retain(|name, _| !name.to_string_lossy().starts_with("shaderpipe."));
        }
        assert_eq!(left, theirs);
        project.build("").missed(20);
    }
}

#[test]
fn a_cache_that_does_not_exist_is_empty_and_stays_so() {
    let project = Project::with_shaders(1);
    for command in ["stats", "gc", "clear"] {
        project.run(&format!("cache {command}")).passes();
    }
    project
        .build("--no-cache")
        .passes()
        .missed(1)
        .says("cache        off");
    assert!(!project.path("cache").exists());
    project
        .run("cache gc --max-size lots")
        .exits(2)
        .says("lots");
}

#[test]
fn shards_fill_one_cache() {
    let project = Project::with_shaders(10);
    let built: usize = (1..=3)
        .map(|part| {
            project
                .build(&format!("--shard {part}/3"))
                .passes()
                .misses()
                .len()
        })
        .sum();
    assert_eq!(built, 10);
    assert_eq!(project.build("").passes().missed(0).shaders().len(), 10);
}
