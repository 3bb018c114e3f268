//! Finding packages and their settings.

use crate::support::{Project, module};

fn workspace() -> Project {
    let project = Project::new();
    let defaults =
        "[workspace]\nmembers = ['game', 'editor', 'server']\nexclude = ['apart']\nresolver = '2'
        [workspace.metadata.shaderpipe]\npreset = 'none'\nremap = ['0=4']\ncache-dir = 'cache'
        [[workspace.metadata.shaderpipe.overrides]]\nglob = 'small.spv'\npreset = 'size'";
    project
        .write("Cargo.toml", defaults)
        .package("server", "server", "");
    project
        .package("game", "game", "")
        .write("game/shaders/a.spv", module(1))
        .write("game/shaders/small.spv", module(2));
    project.package(
        "editor",
        "editor",
        "[package.metadata.shaderpipe]\ndirs = ['gpu']\npreset = 'performance'",
    );
    project
        .write("editor/gpu/a.spv", module(3))
        .package("apart", "apart", "")
        .write("apart/shaders/a.spv", module(4));
    project
}

#[test]
fn a_package_builds_on_its_workspaces_defaults() {
    let project = workspace();
    let run = project.run(&["build", "--workspace"]).succeeds();
    assert_eq!(
        (run.each("path"), &*run.stderr),
        (vec!["editor/a.spv", "game/a.spv", "game/small.spv"], "")
    );
    for (module, is_inlined) in [
        ("editor/shaders/a", true),
        ("game/shaders/a", false),
        ("game/shaders/small", true),
    ] {
        let listing = project.listing(&format!("target/shaderpipe/{module}.spv"));
        assert!(
            listing.contains("DescriptorSet 4") && listing.contains("OpFunctionCall") != is_inlined,
            "{module}"
        );
    }
    for file in [
        "target/shaderpipe/game/shaders.rs",
        "target/shaderpipe/game/shaderpipe-report.json",
        "cache",
    ] {
        assert!(project.path(file).exists(), "{file}");
    }
    project
        .run(&[
            "build",
            "--manifest-path",
            "apart/Cargo.toml",
            "--out-dir",
            "out",
        ])
        .succeeds();
    assert!(project.listing("out/a.spv").contains("DescriptorSet 0"));
}

#[test]
fn packages_are_chosen_as_cargo_chooses_them() {
    let project = workspace();
    assert_eq!(
        project
            .run(&["check", "-p", "editor"])
            .succeeds()
            .each("path"),
        ["a.spv"]
    );
    assert_eq!(
        project
            .run(&["check", "--workspace", "--exclude", "editor"])
            .succeeds()
            .each("path")
            .len(),
        2
    );
    project.run(&["build", "--out-dir", "out"]).succeeds();
    assert_eq!(
        project.files("out"),
        ["editor/a.spv", "game/a.spv", "game/small.spv"]
    );
    let inside = project
        .finish(
            project
                .plugin(&["check"])
                .current_dir(project.path("editor/src")),
        )
        .succeeds();
    assert!(
        inside.stdout.contains("editor") && !inside.stdout.contains("game"),
        "{}",
        inside.stdout
    );
    project
        .run(&["check", "-p", "gmae"])
        .ends(2, &["no package `gmae`"]);
    project
        .run(&["check", "-p", "server"])
        .ends(1, &["shaders"]);
    project
        .run(&["check", "--manifest-path", "server/Cargo.toml"])
        .ends(1, &["no package here has shaders"]);
}

#[test]
fn one_packages_wrong_setting_does_not_stop_another() {
    let project = workspace();
    project.package(
        "editor",
        "editor",
        "[package.metadata.shaderpype]\npreset = 'size'",
    );
    let run = project
        .run(&["build"])
        .ends(1, &["Cargo.toml", "did you mean `shaderpipe`"]);
    assert_eq!(run.each("path"), ["game/a.spv", "game/small.spv"]);
}

#[test]
fn paths_never_call_cargo() {
    let project = Project::new();
    project
        .write("Cargo.toml", "not a manifest")
        .write("in/a.spv", module(1));
    project
        .finish(
            project
                .plugin(&["build", "in"])
                .env("CARGO", "nothing")
                .env("PATH", ""),
        )
        .succeeds();
    project
        .run(&["build"])
        .ends(1, &["Cargo.toml", "name a folder"]);
}

#[test]
fn a_copy_that_cargo_made_takes_nothing_from_the_workspace_around_it() {
    let project = workspace();
    let copies = [
        ("vendor/a", ".cargo-checksum.json"),
        ("unpacked/b", "Cargo.toml.orig"),
        ("home/git/c", ".cargo-ok"),
    ];
    let set_of = |folder: &str| {
        let builder = shaderpipe::Builder::new().manifest(project.path(folder).join("Cargo.toml"));
        let output = builder.cache(false).keep_modules(true).run().unwrap();
        let listing = shaderpipe::disassemble(output.modules()[0].words()).unwrap();
        u8::from(listing.contains("DescriptorSet 4")) * 4
    };
    for (folder, mark) in copies {
        project
            .package(folder, "copy", "")
            .write(&format!("{folder}/shaders/a.spv"), module(1));
        assert_eq!(set_of(folder), 4);
        project.write(&format!("{folder}/{mark}"), "");
        assert_eq!(set_of(folder), 0, "{mark}");
    }
    project.write("game/Cargo.toml.orig", "left by a merge tool");
    assert_eq!(set_of("game"), 4);
}
