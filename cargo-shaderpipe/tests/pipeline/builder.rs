//! The library's builder, outside any build script.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use shaderpipe::edit::spirv::Capability;
use shaderpipe::{Builder, ErrorKind, Preset, Settings, Status, disassemble};

use crate::support::{Project, module};

fn builder(project: &Project) -> Builder {
    Builder::new()
        .input(project.path("in"))
        .cache_dir(project.path("cache"))
        .keep_modules(true)
}

#[test]
fn an_edit_runs_again_only_for_a_new_version() {
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("in/b.spv", module(2));
    let runs = Arc::new(AtomicUsize::new(0));
    for (version, total) in [("v1", 1), ("v1", 1), ("v2", 2)] {
        let counter = Arc::clone(&runs);
        let edit = Settings::new().edit(version, move |editor| {
            counter.fetch_add(1, Ordering::Relaxed);
            editor.add_capability(Capability::Int64);
            Ok(())
        });
        let output = builder(&project).for_glob("a.spv", edit).run().unwrap();
        let has_it = output
            .modules()
            .iter()
            .map(|module| disassemble(module.words()).unwrap().contains("Int64"));
        assert_eq!(
            (has_it.collect::<Vec<_>>(), runs.load(Ordering::Relaxed)),
            (vec![true, false], total)
        );
    }
    assert_eq!(
        project
            .tree(".")
            .keys()
            .filter(|name| name.ends_with(".spv"))
            .count(),
        2,
        "no module is written"
    );
}

#[test]
fn an_edit_that_fails_panics_or_breaks_the_module_fails_its_shader() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    let breaking = Settings::new().edit("v", |editor| {
        editor.remove_capability(Capability::Shader);
        Ok(())
    });
    let edits = [
        (
            Settings::new().edit("v", |_| Err("no luck".into())),
            "the edit `v` failed: no luck",
        ),
        (
            Settings::new().edit("v", |_| panic!("oops")),
            "the edit `v` panicked: oops",
        ),
        (breaking, "an edit made the module invalid"),
    ];
    for (edit, phrase) in edits {
        let output = builder(&project).settings(edit).run().unwrap();
        let shader = &output.report().shaders()[0];
        assert_eq!(shader.status(), Status::Failed);
        assert!(
            shader.diagnostics()[0].message().contains(phrase),
            "{:?}",
            shader.diagnostics()
        );
    }
}

#[test]
fn the_variants_of_an_ubershader_share_its_parse_and_its_edits() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&runs);
    let builder = builder(&project)
        .cache(false)
        .jobs(1)
        .vary_constant("FACTOR", 1..=20)
        .edit("count", move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
            Ok(())
        });
    assert_eq!(
        (
            builder.run().unwrap().modules().len(),
            runs.load(Ordering::Relaxed)
        ),
        (20, 1)
    );
}

#[test]
fn the_builder_adds_to_the_manifest_and_says_what_to_watch() {
    let project = Project::new();
    project.package(
        ".",
        "game",
        "[package.metadata.shaderpipe]\npreset = 'none'\nremap = '0=2'",
    );
    project.write("shaders/a.spv", module(1));
    let builder = Builder::new()
        .manifest(project.path("Cargo.toml"))
        .cache(false)
        .keep_modules(true);
    let output = builder.preset(Preset::Size).run().unwrap();
    let listing = disassemble(output.modules()[0].words()).unwrap();
    assert!(
        listing.contains("DescriptorSet 2") && !listing.contains("OpFunctionCall"),
        "{listing}"
    );
    assert_eq!(
        output.dependencies(),
        [project.path("Cargo.toml"), project.path("shaders")]
    );
}

#[test]
fn a_wrong_value_is_an_error_when_the_build_runs() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    let base = || builder(&project);
    let stray = Settings::new().stage("fragmant");
    for wrong in [
        base().jobs(0),
        base().shard(0, 2),
        base().include("{"),
        base().budget(-1.0),
        base().for_glob("b", stray),
    ] {
        assert_eq!(wrong.run().unwrap_err().kind(), ErrorKind::Settings);
    }
}
