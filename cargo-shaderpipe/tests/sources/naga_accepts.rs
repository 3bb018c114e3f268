//! wgpu reads SPIR-V through naga, which is stricter than Vulkan. What it accepts must stay accepted.
//!
//! `SHADERPIPE_CORPUS=FOLDER cargo test -p cargo-shaderpipe --test sources naga -- --nocapture` measures any folder.

use std::collections::HashMap;
use std::panic;
use std::path::Path;

use naga::front::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use shaderpipe::{Builder, Preset};
use shaderpipe_testkit::corpus;
use shaderpipe_testkit::tools::require;

/// Reads a module as wgpu does.
fn verdict(words: &[u32]) -> Result<(), String> {
    let read = || {
        let options = spv::Options {
            adjust_coordinate_space: false,
            strict_capabilities: true,
            block_ctx_dump_prefix: None,
        };
        let module = spv::Frontend::new(words.iter().copied(), &options)
            .parse()
            .map_err(|error| format!("{error:?}"))?;
        let checked = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        checked
            .map(drop)
            .map_err(|error| format!("{:?}", error.into_inner()))
    };
    panic::catch_unwind(read).unwrap_or_else(|_| Err("naga panicked".into()))
}

fn verdicts(builder: &Builder, preset: Preset) -> HashMap<String, Result<(), String>> {
    let output = builder.clone().preset(preset).run().unwrap();
    output
        .modules()
        .iter()
        .map(|module| (module.output().to_owned(), verdict(module.words())))
        .collect()
}

#[test]
fn optimizing_keeps_a_module_acceptable() {
    let (corpus, root) = (corpus::folder(), Path::new(env!("CARGO_MANIFEST_DIR")));
    if corpus.is_none() && !require(&["glslc"]) {
        return;
    }
    let cache = tempfile::tempdir().unwrap();
    let folder = corpus
        .clone()
        .unwrap_or_else(|| root.join("tests/sources/naga"));
    let builder = Builder::new()
        .input(folder)
        .cache_dir(cache.path())
        .verify(0)
        .keep_modules(true);
    let before = verdicts(&builder, Preset::None);
    let accepted: Vec<&String> = before.keys().filter(|name| before[*name].is_ok()).collect();
    println!(
        "naga accepts {} of {} modules before optimization",
        accepted.len(),
        before.len()
    );
    assert!(
        !accepted.is_empty() && (corpus.is_some() || accepted.len() == before.len()),
        "{before:#?}"
    );

    let mut lost = Vec::new();
    for preset in [Preset::Light, Preset::Performance, Preset::Size] {
        let (after, earlier) = (verdicts(&builder, preset), lost.len());
        lost.extend(
            accepted.iter().filter_map(|&name| {
                Some(format!("{preset} {name}: {}", after[name].as_ref().err()?))
            }),
        );
        println!(
            "{preset}: {} of them are still accepted",
            accepted.len() - (lost.len() - earlier)
        );
    }
    lost.sort();
    assert!(
        lost.is_empty(),
        "naga refuses these after optimization:\n{}",
        lost.join("\n")
    );
}
