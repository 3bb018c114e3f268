//! `diff --base`, in git repositories made here.

use serde_json::json;
use shaderpipe_testkit::tools::require;

use crate::support::{Project, assembled, files_in, scaler};

const MANIFEST: &str =
    "[package]\nname = \"game\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[workspace]\n";

fn git(project: &Project, arguments: &str) {
    let settings = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false";
    project
        .finish(
            project
                .program("git")
                .args(settings.split(' '))
                .args(arguments.split(' ')),
        )
        .passes();
}

fn commit(project: &Project) {
    project.write(".gitignore", "/cache\n/target\n/report.json\n/Cargo.lock\n");
    ["init -q", "add -A", "commit -qm shaders"]
        .iter()
        .for_each(|arguments| git(project, arguments));
}

fn shader_using(include: &str, factor: u32) -> String {
    format!(
        "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"{include}\"\n\
        layout(location = 0) in float x;\nlayout(location = 0) out float y;\nvoid main() {{ y = shade(x) * {factor}.0; }}\n"
    )
}

#[test]
fn a_refactored_include_reads_as_rebuilt_and_the_same() {
    if !require(&["git", "glslangValidator"]) {
        return;
    }
    let project = Project::with_shaders(2);
    project.write(
        "common/shade.glsl",
        "float shade(float x) { return x > 0.0 ? x : 0.5; }\n",
    );
    (1..=3).for_each(|at| {
        project.write(
            &format!("shaders/f{at}.frag"),
            shader_using("../common/shade.glsl", at),
        )
    });
    commit(&project);
    project
        .run("diff --base HEAD shaders")
        .passes()
        .says("no shader rebuilt; 5 untouched");

    project.write(
        "common/shade.glsl",
        "// Only a comment is new.\nfloat shade(float x) { return x > 0.0 ? x : 0.5; }\n",
    );
    project
        .run("diff --base HEAD shaders")
        .passes()
        .says("3 shaders rebuilt, all behave the same; 2 untouched");

    project.write(
        "common/shade.glsl",
        "float shade(float v) { if (v > 0.0) return v; return 0.5; }\n",
    );
    let tree = || {
        let mut files = files_in(&project.path(""));
        files.retain(|name, _| !name.starts_with("cache"));
        files
    };
    let before = tree();
    project
        .run("diff --base HEAD shaders")
        .passes()
        .says("3 shaders rebuilt, all behave the same");
    assert!(tree() == before, "the work tree or the repository changed");

    project.write(
        "common/shade.glsl",
        "float shade(float x) { return x > 0.0 ? x : 0.25; }\n",
    );
    let run = project.run("diff --base HEAD shaders --report report.json");
    run.exits(1).says("3 behave differently");
    let replay = run.shader("f1.frag")["replay"]
        .as_str()
        .unwrap()
        .strip_prefix("cargo shaderpipe ")
        .unwrap();
    project.run(replay).exits(1).says("different f1.frag");
}

#[test]
fn interface_cost_additions_and_removals_are_told() {
    if !require(&["git"]) {
        return;
    }
    let project = Project::with_shaders(3);
    commit(&project);
    git(&project, "tag release");
    project.write(
        "shaders/s0.spv",
        assembled(&scaler(3).replace("LocalSize 1 1 1", "LocalSize 2 1 1")),
    );
    project.write(
        "shaders/s1.spv",
        assembled(&scaler(4).replace("OpReturn\n", "OpStore %source %scaled\nOpReturn\n")),
    );
    project.remove("shaders/s2.spv");
    project.write("shaders/new.spv", assembled(&scaler(9)));
    commit(&project);
    let run = project.run("diff --base release shaders --report report.json");
    run.exits(1).says("memory +1").says("interface: ");
    assert_eq!(
        run.shader("s0.spv")["interface"].as_array().unwrap().len(),
        1
    );
    assert_eq!(
        (&run.report["added"], &run.report["removed"]),
        (&json!(["new.spv"]), &json!(["s2.spv"]))
    );
    let from_below = project.finish(
        project
            .command("diff --base HEAD~1 .")
            .current_dir(project.path("shaders")),
    );
    from_below.exits(1).says("1 added, 1 removed");
}

#[test]
fn the_base_is_built_with_its_own_settings() {
    if !require(&["git"]) {
        return;
    }
    let project = Project::with_shaders(0);
    project.write("src/lib.rs", "");
    project.write(
        "Cargo.toml",
        format!("{MANIFEST}[package.metadata.shaderpipe]\ndirs = [\"old\"]\npreset = \"none\"\n"),
    );
    project.write("old/s.spv", assembled(&scaler(3)));
    commit(&project);
    git(&project, "mv old/s.spv shaders/s.spv");
    project.write("Cargo.toml", MANIFEST);
    project
        .run("diff --base HEAD")
        .passes()
        .says("1 shader rebuilt, it behaves the same")
        .says("calls -1");
}

#[test]
fn what_the_base_lacks_is_added_and_what_it_broke_is_a_warning() {
    if !require(&["git"]) {
        return;
    }
    let project = Project::with_shaders(0);
    project.write("other/s.spv", "not a module");
    commit(&project);
    project.write("shaders/s.spv", assembled(&scaler(3)));
    project.write("Cargo.toml", MANIFEST);
    project.write("src/lib.rs", "");
    for paths in ["shaders", "shaders/s.spv", ""] {
        project
            .run(&format!("diff --base HEAD {paths}"))
            .passes()
            .says("added s.spv");
    }
    project.write("other/s.spv", assembled(&scaler(3)));
    project
        .run("diff --base HEAD other")
        .passes()
        .warns(1)
        .says("HEAD:other/s.spv")
        .says("1 inconclusive");
    commit(&project);
    project.write("other/s.spv", "broken again");
    project
        .run("diff --base HEAD other")
        .exits(1)
        .says("1 failed")
        .does_not_say("removed");
}

#[test]
fn includes_come_from_a_submodule_and_from_files_of_any_name() {
    if !require(&["git", "glslangValidator"]) {
        return;
    }
    let project = Project::with_shaders(0);
    project.write("library/shade.rs", "float shade(float x) { return x; }\n");
    ["init -q", "add -A", "commit -qm shade"]
        .iter()
        .for_each(|arguments| git(&project, &format!("-C library {arguments}")));
    project.write("shaders/f.frag", shader_using("../library/shade.rs", 2));
    commit(&project);
    project.write(
        "library/shade.glsl",
        "float shade(float x) { return x + 1.0; }\n",
    );
    project.write("shaders/f.frag", shader_using("../library/shade.glsl", 2));
    project
        .run("diff --base HEAD shaders")
        .exits(1)
        .warns(0)
        .says("1 behaves differently");
}

#[test]
fn a_wrong_revision_or_no_repository_says_so() {
    if !require(&["git"]) {
        return;
    }
    let mut project = Project::with_shaders(1);
    project.set(
        "GIT_CEILING_DIRECTORIES",
        project.path("").parent().unwrap().display(),
    );
    project
        .run("diff --base HEAD shaders")
        .exits(1)
        .says("git repository");
    commit(&project);
    project
        .run("diff --base no-such-branch shaders")
        .exits(1)
        .says("no-such-branch")
        .says("fetch");
    project
        .run("diff --base=--help shaders")
        .exits(1)
        .says("`--help`");
}
