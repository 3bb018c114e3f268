//! What a build writes, leaves alone and removes.

use crate::support::{Project, SCALE, module};

#[test]
fn modules_land_under_their_relative_paths_and_the_report_describes_them() {
    let project = Project::new();
    project
        .write("in/b.spv", module(2))
        .write("in/a/x y é.SPV", module(3))
        .write("in/a/t.spvasm", SCALE);
    project
        .write("in/notes.txt", "no shader")
        .write("in/.#b.spv", "an editor's")
        .write("in/.git/c.spv", "hidden");
    let run = project.build(&[]).succeeds();
    assert_eq!(
        project.files("out"),
        ["a/t.spvasm.spv", "a/x y é.SPV", "b.spv"]
    );
    assert_eq!(run.each("path"), ["a/t.spvasm", "a/x y é.SPV", "b.spv"]);
    assert_eq!(
        (run.each("status"), run.each("verdict")),
        (vec!["optimized"; 3], vec!["same"; 3])
    );
    let shader = run.shader("b.spv");
    assert_eq!(shader["before"]["bytes"], module(2).len());
    assert_eq!(shader["after"]["bytes"], project.read("out/b.spv").len());
    assert!(shader["after"]["instructions"].as_u64() < shader["before"]["instructions"].as_u64());
    assert!(
        run.stdout.contains("3 optimized") && run.stderr.is_empty(),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn the_folder_is_the_same_at_any_job_count_cached_or_not() {
    let project = Project::new();
    for number in 0..60 {
        project.write(
            &format!("in/{}/{number}.spv", number % 7),
            module(number % 50),
        );
    }
    let trees = [
        &["--jobs", "1", "--no-cache"][..],
        &["--jobs", "8"],
        &["--jobs", "3"],
    ]
    .map(|flags| {
        let _ = std::fs::remove_dir_all(project.path("out"));
        let mut caches = project.build(flags).succeeds().each("cache").join(" ");
        caches = caches
            .replace("hit", "h")
            .replace("miss", "m")
            .replace(' ', "");
        (project.tree("out"), caches)
    });
    assert!(trees[0].0.len() > 60 && trees[0].0 == trees[1].0 && trees[0].0 == trees[2].0);
    // Twins in one build do not hit on each other's entries.
    assert_eq!(
        [&trees[1].1, &trees[2].1],
        [&"m".repeat(60), &"h".repeat(60)]
    );
}

#[test]
fn an_unchanged_output_is_untouched_and_a_damaged_one_is_restored() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("in/b.spv", module(2))
        .write("in/c.spv", module(3));
    project.build(&[]).succeeds();
    let (before, time) = (project.tree("out"), project.modified("out/a.spv"));
    project
        .write("in/b.spv", module(9))
        .write("out/c.spv", "damaged");
    let run = project.build(&[]).succeeds();
    assert_eq!(project.modified("out/a.spv"), time);
    assert_ne!(project.read("out/b.spv"), before["b.spv"]);
    assert_eq!(project.read("out/c.spv"), before["c.spv"]);
    assert_eq!(run.each("cache"), ["hit", "miss", "hit"]);
    assert_eq!(run.each("change"), ["none", "modified", "modified"]);
}

#[test]
fn only_our_own_stale_outputs_are_removed() {
    let project = Project::new();
    for name in ["kept", "gone/deep/a", "replaced", "broken"] {
        project.write(&format!("in/{name}.spv"), module(1));
    }
    project.write("other/theirs.spv", module(2));
    project.build(&["--no-cache"]).succeeds();
    project
        .run(&["build", "other", "--out-dir", "out"])
        .succeeds();
    project
        .write("out/mine.spv", module(5))
        .write("out/replaced.spv", "the user's")
        .write("in/broken.spv", "");
    project.remove("in/gone/deep/a.spv");
    project.remove("in/replaced.spv");
    project.build(&["--no-cache"]).ends(1, &["broken.spv"]);
    assert_eq!(
        project.files("out"),
        [
            "broken.spv",
            "kept.spv",
            "mine.spv",
            "replaced.spv",
            "theirs.spv"
        ]
    );
    assert!(!project.path("out/gone").exists());

    // The output that outlived a failure is still known to be ours.
    project.remove("in/broken.spv");
    assert_eq!(
        project.build(&[]).succeeds().report["removed"],
        serde_json::json!(["broken.spv"])
    );
    assert!(!project.path("out/broken.spv").exists());
}

#[test]
fn a_part_of_the_shaders_removes_nothing() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("in/b.spv", module(2));
    project.build(&[]).succeeds();
    assert_eq!(
        project.build(&["--only", "a.*"]).succeeds().each("path"),
        ["a.spv"]
    );
    project
        .run(&["build", "in/a.spv", "--out-dir", "out"])
        .succeeds();
    assert_eq!(project.files("out"), ["a.spv", "b.spv"]);
    project.remove("in/a.spv");
    project.build(&[]).succeeds();
    assert_eq!(project.files("out"), ["b.spv"]);
}

#[test]
fn the_list_of_outputs_of_format_1_is_read_and_cannot_reach_outside() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("out/old.spv", "")
        .write("outside.spv", "");
    let header =
        "# Written by shaderpipe, which deletes no file that is not listed here. Format 1.";
    let empty = "0000000000000000";
    project.write(
        "out/.shaderpipe-outputs",
        format!("{header}\r\nfrom ../in\r\n{empty} old.spv\r\n{empty} ../outside.spv"),
    );
    project.build(&[]).succeeds();
    assert_eq!(project.files("out"), ["a.spv"]);
    assert!(project.path("outside.spv").exists());
}

#[test]
fn an_output_folder_inside_the_input_is_not_scanned() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    for _ in 0..3 {
        let run = project
            .run(&[
                "build",
                "in",
                "--out-dir",
                "in/../in/built",
                "--cache-dir",
                "in/cache",
            ])
            .succeeds();
        assert_eq!(run.each("path"), ["a.spv"]);
    }
}

#[test]
fn outputs_may_lie_beside_their_sources_but_never_replace_an_input() {
    let project = Project::new();
    project.write("in/a.spvasm", SCALE);
    let in_place = || project.run(&["build", "in", "--out-dir", "in"]);
    assert_eq!(in_place().succeeds().each("path"), ["a.spvasm"]);
    project.remove("in/a.spvasm");
    project.write("in/b.spv", module(1));
    in_place().ends(1, &["b.spv", "would overwrite the input"]);
    assert_eq!(
        (project.files("in"), project.read("in/b.spv")),
        (vec!["b.spv".to_owned()], module(1))
    );
}

#[test]
fn builds_that_race_for_a_new_folder_all_succeed() {
    let project = Project::new();
    for number in 0..40 {
        project.write(&format!("in/d/{number}.spv"), module(number));
    }
    let start = |_| {
        project
            .plugin(&["build", "in", "--out-dir", "race/out", "-q", "--no-cache"])
            .spawn()
            .unwrap()
    };
    for mut child in (0..4).map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    project.build(&[]).succeeds();
    assert_eq!(project.tree("race").len(), 41, "no temporary file is left");
    assert_eq!(project.tree("race/out/d"), project.tree("out/d"));
}

#[cfg(unix)]
#[test]
fn the_half_made_folder_of_a_killed_build_is_cleared_away() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write(".out.shaderpipe-new/half.spv", "half");
    project.build(&[]).succeeds();
    assert_eq!(project.files("out"), ["a.spv"]);
    assert!(!project.path(".out.shaderpipe-new").exists());
}

#[test]
fn an_output_that_cannot_be_written_fails_that_shader_alone() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("in/b.spv", module(2))
        .write("out/a.spv/file", "");
    assert_eq!(
        project
            .build(&[])
            .ends(1, &["a.spv", "cannot write"])
            .each("status"),
        ["failed", "optimized"]
    );
    project
        .run(&["build", "in", "--out-dir", "in/a.spv"])
        .ends(1, &["cannot make the folder"]);
}

#[test]
fn an_output_that_cannot_be_listed_is_not_written() {
    let project = Project::new();
    for name in ["a", "b", "c"] {
        project.write(&format!("in/{name}.spv"), module(1));
    }
    project.build(&[]).succeeds();
    let before = project.read("out/a.spv");
    project.remove("out/.shaderpipe-outputs");
    project
        .write("out/.shaderpipe-outputs/file", "")
        .write("in/a.spv", module(2))
        .write("in/d.spv", module(3));
    let run = project
        .build(&["--jobs", "1"])
        .ends(1, &[".shaderpipe-outputs", "cannot write"]);
    assert_eq!(
        run.each("status"),
        ["failed", "optimized", "optimized", "failed"]
    );
    assert_eq!(project.files("out"), ["a.spv", "b.spv", "c.spv"]);
    assert_eq!(project.read("out/a.spv"), before);
}

#[test]
fn a_build_leaves_a_report_without_being_asked() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    let run = project
        .finish(&mut project.plugin(&["shaderpipe", "build", "in", "--cache-dir", "cache"]))
        .succeeds();
    assert!(
        run.stdout.contains("shaderpipe-report.json"),
        "{}",
        run.stdout
    );
    assert!(
        String::from_utf8(project.read("cache/shaderpipe-report.json"))
            .unwrap()
            .contains("a.spv")
    );
    assert_eq!(project.files("target/shaderpipe/shaders"), ["a.spv"]);
}

#[test]
fn ten_thousand_files_build() {
    let project = Project::new();
    let bytes = crate::support::assembled(
        "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450",
    );
    for number in 0..10_000 {
        project.write(&format!("in/{number}.spv"), &bytes);
    }
    assert_eq!(
        project
            .build(&["--no-cache", "--preset", "none"])
            .succeeds()
            .each("path")
            .len(),
        10_000
    );
    project.remove("in/77.spv");
    project
        .build(&["--no-cache", "--preset", "none"])
        .succeeds();
    assert_eq!(project.files("out").len(), 9_999);
}
