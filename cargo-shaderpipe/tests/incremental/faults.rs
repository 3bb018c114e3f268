//! Whatever happens to the cache, an output is right or absent.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::support::{BINARY, Project, assembled, files_in, scaler};

/// How many modules are in `out`. Each must be whole and right.
#[track_caller]
fn count_right_outputs(
    project: &Project,
    right: &std::collections::BTreeMap<std::path::PathBuf, Vec<u8>>,
) -> usize {
    let mut modules = project.outputs();
    modules.retain(|name, _| name.extension().is_some_and(|extension| extension == "spv"));
    modules
        .iter()
        .for_each(|(name, bytes)| assert_eq!(Some(bytes), right.get(name), "{}", name.display()));
    modules.len()
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_repaired() {
    let project = Project::with_shaders(7);
    project.build("").passes();
    let (right, entries) = (project.outputs(), project.cache_entries());
    let whole: Vec<Vec<u8>> = entries
        .iter()
        .map(|entry| fs::read(entry).unwrap())
        .collect();
    let mut flipped = whole[0].clone();
    flipped[200] ^= 4;
    let damaged = [
        flipped,
        whole[1][..whole[1].len() / 2].to_vec(),
        Vec::new(),
        vec![0; whole[3].len()],
        [&whole[4][..], b"\n"].concat(),
        // Whole, but another shader's.
        whole[6].clone(),
    ];
    entries
        .iter()
        .zip(damaged)
        .for_each(|(entry, bytes)| fs::write(entry, bytes).unwrap());
    project.remove("out");
    project
        .build("--explain")
        .passes()
        .missed(6)
        .says("its cache entry was damaged");
    assert_eq!(project.outputs(), right);
    project.build("").passes().missed(0);

    for name in files_in(&project.path("cache")).keys() {
        fs::write(
            project.path("cache").join(name),
            b"\xff\xff\xff\xff garbage",
        )
        .unwrap();
    }
    project.build("--explain").passes().missed(7).warns(0);
    project.build("").passes().missed(0);
    assert_eq!(project.outputs(), right);
}

#[test]
fn concurrent_builds_and_collections_agree() {
    let project = Project::with_shaders(60);
    let right = project.right_outputs();
    std::thread::scope(|scope| {
        for out in ["out", "out", "other"] {
            let project = &project;
            scope.spawn(move || {
                (0..3).for_each(|_| {
                    _ = project
                        .run(&format!("build shaders --out-dir {out}"))
                        .passes()
                })
            });
        }
        for command in ["cache gc --max-size 10K", "cache clear"].repeat(4) {
            project.run(command).passes();
        }
    });
    assert_eq!(project.outputs(), right);
    assert_eq!(files_in(&project.path("other")), right);
    project.remove("out");
    project.build("").passes();
    assert_eq!(project.outputs(), right);
}

#[test]
fn a_killed_build_leaves_nothing_wrong() {
    let project = Project::with_shaders(300);
    let right = project.right_outputs();
    for written in [1, 40, 80, 120] {
        let _ = fs::remove_dir_all(project.path("out"));
        // A folder that does not exist yet would appear all at once, at the end.
        fs::create_dir(project.path("out")).unwrap();
        let mut build = project
            .command("build shaders --out-dir out --jobs 2 --quiet")
            .spawn()
            .unwrap();
        let count = || fs::read_dir(project.path("out")).map_or(0, Iterator::count);
        while count() <= written && build.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        build.kill().unwrap();
        build.wait().unwrap();
        assert!(count_right_outputs(&project, &right) + 10 >= written);
    }
    let run = project.build("--explain");
    assert!(run.passes().warns(0).does_not_say("damaged").misses().len() < 200);
    assert_eq!(count_right_outputs(&project, &right), 300);
}

#[test]
fn gc_removes_what_a_killed_build_left_but_not_what_a_running_one_is_writing() {
    let project = Project::with_shaders(0);
    let (old, new) = ("cache/a/.shaderpipe-1-1.tmp", "cache/a/.shaderpipe-2-1.tmp");
    project.write(old, "half an entry");
    project.write(new, "half an entry");
    fs::File::open(project.path(old))
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(86_400))
        .unwrap();
    project.run("cache gc").passes();
    assert!(!project.path(old).exists() && project.path(new).exists());
}

/// A limit on the size of files makes writes stop halfway and fail, as a full disk does, and needs no privilege.
#[test]
fn a_full_disk_tears_no_file() {
    let project = Project::with_shaders(0);
    for at in 0..24 {
        let name = format!("\"{}\"", "d".repeat(1 + 120 * at));
        project.write(
            &format!("shaders/s{at}.spv"),
            assembled(&scaler(3).replace("\"data\"", &name)),
        );
    }
    let right = project.right_outputs();
    let limited = |arguments: &str| {
        let mut shell = project.program("sh");
        project.finish(
            shell
                .args([
                    "-c",
                    "trap '' XFSZ; ulimit -f 2; exec \"$0\" \"$@\"",
                    BINARY,
                ])
                .args(arguments.split(' ')),
        )
    };
    limited("check shaders")
        .passes()
        .warns(1)
        .says("is not updated");
    limited("build shaders --out-dir out")
        .exits(1)
        .says("cannot write");
    assert!((1..24).contains(&count_right_outputs(&project, &right)));
    let names = files_in(&project.path("")).into_keys();
    assert_eq!(
        names
            .filter(|name| name.extension().is_some_and(|extension| extension == "tmp"))
            .count(),
        0
    );
    project
        .build("--explain")
        .passes()
        .warns(0)
        .does_not_say("damaged");
    assert_eq!(count_right_outputs(&project, &right), 24);
}

fn set_modes(path: &Path, folders: u32, files: u32) {
    fs::read_dir(path)
        .into_iter()
        .flatten()
        .for_each(|entry| set_modes(&entry.unwrap().path(), folders, files));
    fs::set_permissions(
        path,
        Permissions::from_mode(if path.is_dir() { folders } else { files }),
    )
    .unwrap();
}

#[test]
fn a_read_only_cache_still_hits() {
    let project = Project::with_shaders(3);
    project.build("").passes();
    project.remove("out");
    let before = files_in(&project.path("cache"));
    // Permissions do not bind root, so root runs the build as nobody, who needs a binary within reach.
    let is_root = project.path("").metadata().unwrap().uid() == 0;
    set_modes(&project.path(""), 0o777, 0o666);
    set_modes(&project.path("cache"), 0o555, 0o444);
    assert!(
        project
            .program("cp")
            .args([BINARY, "binary"])
            .status()
            .unwrap()
            .success()
    );
    let build = || {
        let mut command = project.program(project.path("binary"));
        if is_root {
            command.uid(65_534).gid(65_534);
        }
        project.finish(command.args("build shaders --out-dir out --report report.json".split(' ')))
    };
    build().passes().missed(0).warns(0);
    project.write("shaders/s0.spv", assembled(&scaler(40)));
    project.write("shaders/s1.spv", assembled(&scaler(41)));
    build().passes().missed(2).warns(1).says("is not updated");
    assert_eq!(project.outputs(), project.right_outputs());
    assert_eq!(files_in(&project.path("cache")), before);
    set_modes(&project.path("cache"), 0o777, 0o666);
}

#[test]
fn a_file_in_place_of_the_cache_costs_one_warning() {
    let project = Project::with_shaders(3);
    project.write("cache", "a file");
    project.build("").passes().missed(3).warns(1);
    assert_eq!(project.outputs(), project.right_outputs());
    assert_eq!(project.read("cache"), "a file");
}
