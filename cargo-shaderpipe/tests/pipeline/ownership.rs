//! A build overwrites only its own files, and leaves none of them behind.

use std::fs;

use crate::support::{Project, SCALE, module};

#[test]
fn the_users_files_are_not_overwritten() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    project
        .write("mine.rs", "fn mine() {}")
        .write("mine.toml", "version = 1");
    let code = |file| project.build(&["--code", file]);
    let bless = |file| project.run(&["check", "in", "--lock", file, "--bless"]);
    code("mine.rs").ends(1, &["mine.rs", "refusing to overwrite"]);
    bless("mine.toml").ends(1, &["mine.toml", "refusing to overwrite"]);
    assert_eq!(project.read("mine.rs"), b"fn mine() {}");
    assert_eq!(project.read("mine.toml"), b"version = 1");

    project.write("ours.rs", "").write("ours.lock", "\n");
    for factor in [2, 3] {
        project.write(&format!("in/new{factor}.spv"), module(factor));
        code("ours.rs").succeeds();
        bless("ours.lock").succeeds();
        for file in ["ours.rs", "ours.lock"] {
            let text = String::from_utf8(project.read(file)).unwrap();
            assert!(text.contains(&format!("new{factor}.spv")));
            project.write(
                file,
                format!("\u{feff}<<<<<<< HEAD\n{text}").replace('\n', "\r\n"),
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode_and_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("b.spv", "")
        .write("real.rs", "");
    symlink("real.rs", project.path("link.rs")).unwrap();
    for file in ["b.spv", "real.rs"] {
        fs::set_permissions(project.path(file), fs::Permissions::from_mode(0o640)).unwrap();
    }
    project
        .finish(&mut project.plugin(&["opt", "-O", "in/a.spv", "-o", "b.spv"]))
        .succeeds();
    project.build(&["--code", "link.rs"]).succeeds();
    for file in ["b.spv", "real.rs"] {
        let found = fs::metadata(project.path(file)).unwrap();
        assert!(
            found.len() > 0 && found.permissions().mode() & 0o777 == 0o640,
            "{file}"
        );
    }
}

#[test]
fn a_renamed_input_leaves_no_orphans() {
    let project = Project::new();
    project
        .write("old/a.spv", module(1))
        .write("old/b.spv", module(2));
    project
        .run(&["build", "old", "--out-dir", "out"])
        .succeeds();
    fs::rename(project.path("old"), project.path("in")).unwrap();
    project.remove("in/b.spv");
    assert_eq!(project.build(&[]).succeeds().stderr, "");
    assert_eq!(project.files("out"), ["a.spv"]);
}

#[test]
fn a_folder_that_the_package_no_longer_names_leaves_no_orphans() {
    let project = Project::new();
    project
        .write("one/a.spv", module(1))
        .write("two/b.spv", module(2));
    for dirs in ["one", "two"] {
        let table =
            format!("[workspace]\n[package.metadata.shaderpipe]\ndirs = '{dirs}'\nout-dir = 'out'");
        project
            .package(".", "game", &table)
            .run(&["build"])
            .succeeds();
    }
    assert_eq!(project.files("out"), ["b.spv"]);
}

#[test]
fn two_inputs_with_one_output_are_named() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("other/a.spv", module(2));
    project.build(&[]).succeeds();
    let build = |inputs: &[&str]| project.run(&[&["build", "--out-dir", "out"], inputs].concat());
    build(&["other"]).ends(0, &["warning", "other/a.spv", "clashes", "in/a.spv"]);
    build(&["in", "other"]).ends(1, &["clashes"]);
    // The same file by another way, and a file that moved.
    assert_eq!(build(&["other/a.spv", "--preset", "none"]).stderr, "");
    project.remove("other/a.spv");
    assert_eq!(build(&["in"]).succeeds().stderr, "");
}

#[test]
fn builds_at_once_forget_none_of_each_others_outputs() {
    let project = Project::new();
    project.write("out/.keep", "");
    let inputs = ["a", "b", "c", "d"];
    for (input, number) in inputs
        .iter()
        .flat_map(|input| (0..20).map(move |at| (input, at)))
    {
        project.write(&format!("{input}/{input}{number}.spv"), module(number));
    }
    let round = || {
        let start = |input| {
            project
                .plugin(&["build", input, "--out-dir", "out", "-q", "--verify=off"])
                .spawn()
        };
        for child in inputs.map(start) {
            assert!(child.unwrap().wait().unwrap().success());
        }
    };
    round();
    assert_eq!(project.files("out").len(), 80);
    for input in inputs {
        (1..20).for_each(|number| project.remove(&format!("{input}/{input}{number}.spv")));
    }
    round();
    assert_eq!(
        project.files("out"),
        ["a0.spv", "b0.spv", "c0.spv", "d0.spv"]
    );
}

/// Stops as a kill would, after the outputs up to `last` and before the list is written anew.
fn interrupt_after(project: &Project, last: &'static str) {
    let builder = shaderpipe::Builder::new()
        .input(project.path("in"))
        .out_dir(project.path("out"));
    let builder = builder
        .cache(false)
        .jobs(1)
        .on_progress(move |path, _| assert_ne!(path, last));
    assert!(std::thread::spawn(move || builder.run()).join().is_err());
}

#[test]
fn what_an_interrupted_build_wrote_is_still_ours() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("in/z.spv", module(1));
    project.build(&[]).succeeds();
    project
        .write("in/a.spv", module(2))
        .write("in/d/b.spvasm", SCALE);
    interrupt_after(&project, "d/b.spvasm");
    assert_eq!(project.files("out"), ["a.spv", "d/b.spvasm.spv", "z.spv"]);
    // One more write was announced, and got no further than its temporary file.
    let list = String::from_utf8(project.read("out/.shaderpipe-outputs")).unwrap();
    project.write("out/.shaderpipe-outputs", list + "0000000000000007 a.spv\n");
    project.write("out/.shaderpipe-1-1.tmp", "half");

    project.remove("in/a.spv");
    project.remove("in/d/b.spvasm");
    project.build(&[]).succeeds();
    let left: Vec<String> = project.tree("out").into_keys().collect();
    assert_eq!(left, [".shaderpipe-outputs", "z.spv"]);
}

#[test]
fn a_watcher_restores_deleted_outputs() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    let builder = shaderpipe::Builder::new()
        .input(project.path("in"))
        .cache(false);
    let mut watcher = builder.out_dir(project.path("out")).watch();
    while watcher.poll().unwrap().is_some() {}
    let built = project.tree("out");
    fs::remove_dir_all(project.path("out")).unwrap();
    assert!(watcher.poll().unwrap().is_some());
    assert!(project.tree("out") == built && watcher.poll().unwrap().is_none());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_or_closed_stream_is_no_panic() {
    let project = Project::new();
    project.write("in/a.spv", module(1)).write("bad.spv", "");
    let commands = [
        "build in",
        "dis in/a.spv",
        "reflect in",
        "validate bad.spv",
        "opt --print-all -O in/a.spv -o -",
        "diff in/a.spv bad.spv",
        "cache stats",
        "completions bash",
        "init",
    ];
    for command in commands {
        let full = || fs::File::create("/dev/full").unwrap();
        let closed = || std::io::pipe().unwrap().1;
        let mut plugin = project.plugin(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(
            plugin
                .stdout(full())
                .stderr(full())
                .status()
                .unwrap()
                .code(),
            Some(1),
            "{command}"
        );
        let code = plugin
            .stdout(closed())
            .stderr(closed())
            .status()
            .unwrap()
            .code();
        assert!(matches!(code, Some(0 | 1)), "{command}");
    }
}
