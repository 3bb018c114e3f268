//! A crate outside this workspace, built by Cargo itself.

use std::path::Path;

use shaderpipe_testkit::tools::require;

use crate::support::{Project, Run, SCALE, module, module_with_unknown_opcode, tree};

const MAIN: &str = r#"
mod shaders { include!(concat!(env!("OUT_DIR"), "/shaders.rs")); }

fn main() {
    for shader in shaders::ALL {
        assert_eq!((shader.words[0], shader.words.as_ptr() as usize % 4), (0x0723_0203, 0));
        println!("{} {}", shader.path, shader.words.iter().fold(0u32, |sum, word| sum.rotate_left(1) ^ word));
    }
    eprintln!("OUT_DIR={}", env!("OUT_DIR"));
}
"#;

struct Game(Project);

impl Game {
    fn new() -> Self {
        let game = Self(Project::new());
        game.settings("");
        game.0.remove("src/lib.rs");
        game.0
            .write("build.rs", "fn main() { shaderpipe::build(); }")
            .write("src/main.rs", MAIN);
        // The workspace's versions are on this machine already.
        game.0.write(
            "Cargo.lock",
            std::fs::read(library().join("Cargo.lock")).unwrap(),
        );
        game
    }

    fn settings(&self, settings: &str) {
        let dependency = format!(
            "[build-dependencies]\nshaderpipe = {{ path = {:?} }}",
            library()
        );
        self.0.package(
            ".",
            "game",
            &format!("{dependency}\n[workspace]\n[package.metadata.shaderpipe]\n{settings}"),
        );
    }

    fn run_with(&self, variables: &[(&str, &str)]) -> Run {
        let mut cargo = self.0.command(env!("CARGO"));
        cargo.args([
            "run",
            "--offline",
            "--verbose",
            "--color=never",
            "--bin",
            "game",
            "--target-dir",
        ]);
        self.0.finish(
            cargo
                .arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("game"))
                .envs(variables.iter().copied()),
        )
    }

    fn run(&self) -> Run {
        self.run_with(&[])
    }

    /// Asserts that the script runs once, and not again. Gives what the game printed.
    #[track_caller]
    fn reruns_once(&self) -> String {
        let [first, second] = [self.run().succeeds(), self.run().succeeds()];
        assert!(ran_script(&first), "{}", first.stderr);
        assert!(
            !ran_script(&second) && !second.stderr.contains("Compiling"),
            "{}",
            second.stderr
        );
        first.stdout
    }
}

fn library() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn ran_script(run: &Run) -> bool {
    run.stderr.lines().any(|line| {
        line.contains("Running") && line.contains("game-") && line.contains("build-script-build")
    })
}

fn out_dir(run: &Run) -> &Path {
    Path::new(
        run.stderr
            .lines()
            .find_map(|line| line.strip_prefix("OUT_DIR="))
            .unwrap(),
    )
}

fn names(printed: &str) -> Vec<&str> {
    printed
        .lines()
        .map(|line| line.split(' ').next().unwrap())
        .collect()
}

/// One test, because its steps would only wait for each other at Cargo's lock.
#[test]
fn cargo_reruns_the_script_for_each_change_and_for_nothing_else() {
    let game = Game::new();
    let project = &game.0;
    game.run().ends(101, &["error: game@0.1.0:", "shaders"]);
    project.write("shaders/.gitkeep", "");
    assert!(
        !game.run().succeeds().stderr.contains("no shaders"),
        "a new package builds quietly"
    );
    project.write("shaders/a.sprv", module(1));
    game.run().ends(0, &["shaders: it holds no shaders"]);
    project.remove("shaders/a.sprv");
    project.write("shaders/a.spv", module(1));
    let sources = project.tree(".");
    let first = game.reruns_once();
    assert_eq!(names(&first), ["a.spv"]);
    assert_eq!(project.tree("."), sources, "it writes only under OUT_DIR");

    project.write("shaders/deep/b.spvasm", SCALE);
    assert_eq!(names(&game.reruns_once()), ["a.spv", "deep/b.spvasm"]);
    project.write("shaders/a.spv", module(2));
    let edited = game.reruns_once();
    assert!(!edited.starts_with(&first) && names(&edited).len() == 2);
    project.remove("shaders/deep/b.spvasm");
    assert_eq!(names(&game.reruns_once()), ["a.spv"]);
    let run = game.run();
    assert!(
        !out_dir(&run).join("shaders/deep").exists()
            && out_dir(&run).join("shaderpipe-report.json").exists()
    );
    project.write("notes.txt", "no shader");
    assert!(!ran_script(&game.run()));

    follows_settings_and_the_environment(&game);
    shows_faults(&game);
    keeps_secrets_off_the_disk(&game);
    #[cfg(unix)]
    follows_links(&game);
    is_packaged_with_its_settings(&game);
    if require(&["glslc"]) {
        follows_includes(&game);
        #[cfg(unix)]
        follows_the_compiler(&game);
    }
}

fn follows_settings_and_the_environment(game: &Game) {
    let project = &game.0;
    let optimized = game.run().stdout;
    assert_ne!(
        game.run_with(&[("SHADERPIPE_OPT", "none")])
            .succeeds()
            .stdout,
        optimized
    );
    assert_eq!(game.reruns_once(), optimized);

    let shared = project.path("shared");
    game.run_with(&[("SHADERPIPE_CACHE_DIR", shared.to_str().unwrap())])
        .succeeds();
    let mut plugin = project.plugin(&["build", "--report", "report.json"]);
    assert_eq!(
        project
            .finish(plugin.env("SHADERPIPE_CACHE_DIR", shared))
            .succeeds()
            .each("cache"),
        ["hit"]
    );

    project.write("flags.txt", "--strip-debug");
    game.settings("passes = ['-Oconfig=flags.txt']\ncache-dir = 'cache'");
    let stripped = game.reruns_once();
    project.write("flags.txt", "-Os");
    assert_ne!(game.reruns_once(), stripped);

    // The plugin finds the script's entries, and makes the same files.
    assert_eq!(project.run(&["build"]).succeeds().each("cache"), ["hit"]);
    let run = game.run();
    assert_eq!(
        project.read("target/shaderpipe/game/shaders/a.spv"),
        tree(&out_dir(&run).join("shaders"))["a.spv"]
    );
    assert_eq!(
        project.read("target/shaderpipe/game/shaders.rs"),
        std::fs::read(out_dir(&run).join("shaders.rs")).unwrap()
    );
}

fn follows_includes(game: &Game) {
    let project = &game.0;
    game.settings("include-dirs = ['.', 'first', 'last']");
    let source =
        "#version 450\n#include \"size.glsl\"\nlayout(local_size_x = SIZE) in;\nvoid main() {}\n";
    project.write("shaders/x.comp", source);
    let mut printed = Vec::new();
    // An edit, then files that shadow the include from ever nearer.
    for (size, folder) in ["last", "last", "first", ".", "shaders"].iter().enumerate() {
        project.write(
            &format!("{folder}/size.glsl"),
            format!("#define SIZE {}\n", size + 1),
        );
        let now = game.reruns_once();
        assert!(!printed.contains(&now), "{folder}");
        printed.push(now);
    }
}

fn keeps_secrets_off_the_disk(game: &Game) {
    game.0.write("shaders/a.spv", module(5));
    // Without the feature, nothing is sent.
    let run = game.run_with(&[
        ("SHADERPIPE_REMOTE_CACHE", "http://me:s3cr3t@127.0.0.1:1/"),
        ("SHADERPIPE_REMOTE_TOKEN", "s3cr3t"),
    ]);
    assert!(ran_script(&run));
    let script = out_dir(&run).parent().unwrap();
    let fingerprint = script
        .join("../../.fingerprint")
        .join(script.file_name().unwrap());
    let files: Vec<_> = [script, &fingerprint].into_iter().flat_map(tree).collect();
    let holds = |text| {
        files
            .iter()
            .any(|file| String::from_utf8_lossy(&file.1).contains(text))
    };
    assert!(holds("RerunIfEnvChanged") && !holds("s3cr3t"));
}

#[cfg(unix)]
fn follows_links(game: &Game) {
    let project = &game.0;
    project
        .write("v1/gpu/one.spv", module(1))
        .write("v2/gpu/two.spv", module(2));
    game.settings("dirs = 'current/gpu'");
    for (target, name) in [("v1", "one.spv"), ("v2", "two.spv")] {
        let _ = std::fs::remove_file(project.path("current"));
        std::os::unix::fs::symlink(target, project.path("current")).unwrap();
        assert_eq!(names(&game.reruns_once()), [name]);
    }
    project.remove("current");
}

/// Runs the build script as the trial build of `cargo package` does, which would need shaderpipe in a registry.
fn is_packaged_with_its_settings(game: &Game) {
    let project = &game.0;
    let shared = "[workspace.metadata.shaderpipe]\njobs = 1\ndefines = { TILE = 64 }";
    game.settings(&format!("cache-dir = 'cache'\n{shared}"));
    assert!(!game.run().succeeds().stderr.contains("defines.TILE"));
    assert!(project.path("cache/.gitignore").exists());
    let manifest = String::from_utf8(project.read("Cargo.toml")).unwrap();
    project.write(
        "Cargo.toml",
        manifest.replace("edition", "description = 'A game'\nedition"),
    );
    let run = game
        .run()
        .ends(0, &["warning: game@0.1.0:", "repeat `defines`"]);
    let command = run
        .stderr
        .lines()
        .find(|line| line.contains("Running") && line.contains("build-script-build"));
    let script = command.unwrap().split('`').nth(1).unwrap();

    let copy = "target/package/game-0.1.0";
    project.write(&format!("{copy}/shaders/a.spv"), module(1));
    let trial = |settings: &str| {
        let head = "# THIS FILE IS AUTOMATICALLY GENERATED BY CARGO\n[package]\nname = 'game'";
        project.write(
            &format!("{copy}/Cargo.toml"),
            format!("{head}\n[package.metadata.shaderpipe]\n{settings}"),
        );
        let before = project.tree(copy);
        let mut command = project.command(script);
        command
            .env("CARGO_MANIFEST_DIR", project.path(copy))
            .env("OUT_DIR", project.path("target/out"));
        let printed = project.finish(&mut command).stdout;
        assert_eq!(project.tree(copy), before);
        printed
    };
    assert!(trial("defines = { OTHER = 1 }").contains("repeat `defines.TILE`"));
    assert!(
        !trial("defines = { TILE = 64 }\ncache-dir = 'cache'\nreport = 'r.md'")
            .contains("cargo::error")
    );
    assert!(project.path("target/out/shaders/a.spv").exists());
    std::fs::remove_dir_all(project.path("target")).unwrap();
}

fn shows_faults(game: &Game) {
    let project = &game.0;
    game.settings("presett = 'size'");
    game.run()
        .ends(101, &["error: game@0.1.0:", "did you mean `preset`?"]);
    game.settings("");
    project.write("shaders/new.spv", module_with_unknown_opcode());
    game.run().ends(0, &["warning: game@0.1.0:", "60000"]);
    project
        .write("shaders/empty.spv", "")
        .write("shaders/x.wgsl", "@compute @workgroup_size(1) fn main() {}");
    for _ in ["first", "again"] {
        let run = game
            .run()
            .ends(101, &["empty.spv: the file is empty", "`wgsl`"]);
        assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
    }
    project.remove("shaders/empty.spv");
    project.remove("shaders/x.wgsl");
    assert_eq!(names(&game.reruns_once()), ["a.spv", "new.spv"]);
}

/// Another `PATH` may find another compiler, and so may the same one once a compiler is installed.
#[cfg(unix)]
fn follows_the_compiler(game: &Game) {
    use std::os::unix::fs::PermissionsExt;
    let (project, tools) = (&game.0, tempfile::tempdir().unwrap());
    game.settings("include = 'which.vert'");
    project.write("shaders/which.vert", "#version 450\nvoid main() {}\n");
    game.run().succeeds();
    let path = format!(
        "{}/bin:{}",
        tools.path().display(),
        std::env::var("PATH").unwrap()
    );
    let run = || game.run_with(&[("PATH", &path)]);
    assert!(ran_script(&run().succeeds()) && !ran_script(&run().succeeds()));

    let glslc = tools.path().join("bin/glslc");
    std::fs::create_dir(tools.path().join("bin")).unwrap();
    std::fs::write(&glslc, "#!/bin/sh\necho the newcomer ran; exit 1\n").unwrap();
    // A package keeps the times that its files had when it was made.
    let file = std::fs::File::open(&glslc).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    file.set_permissions(std::fs::Permissions::from_mode(0o755))
        .unwrap();
    run().ends(101, &["the newcomer ran"]);
}
