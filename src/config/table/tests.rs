//! Holds the builder, the cache's keys and the reference page to the table.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Cached, Flag, Reader, Recipes, SECTIONS, Setting};
use crate::config::{Options, ShaderOptions, manifest};

fn with_example(setting: &Setting) -> ShaderOptions {
    let text = format!("{} = {}", setting.key, setting.example);
    let settings = manifest::read_assignment(&mut Options::default(), &text).unwrap();
    let mut shader = ShaderOptions::default();
    settings.apply(&mut shader).unwrap();
    shader
}

#[test]
fn each_example_reads_and_changes_the_key_that_its_row_names() {
    let default = Recipes::of(&ShaderOptions::default());
    let mut keys = BTreeSet::new();
    for setting in Setting::all() {
        assert!(keys.insert(setting.key), "{setting:?} has two rows");
        let recipes = Recipes::of(&with_example(setting));
        let changed = (
            recipes.compile != default.compile,
            recipes.optimize != default.optimize,
        );
        match setting.reader {
            Reader::Shader(_, Cached::Compile(_)) => assert!(changed.0, "{setting:?}"),
            Reader::Shader(_, Cached::Optimize(_)) => assert!(changed.1, "{setting:?}"),
            Reader::Shader(_, Cached::ByEffect) => {}
            _ => assert_eq!(changed, (false, false), "{setting:?}"),
        }
    }
}

/// For each method in `source`, its name as a key and its doc aliases.
fn methods(source: &str, start: &str) -> Vec<Vec<String>> {
    let (mut methods, mut names) = (Vec::new(), Vec::new());
    for line in source.lines() {
        if let Some(aliases) = line.strip_prefix("    #[doc(alias") {
            names.extend(aliases.split('"').skip(1).step_by(2).map(String::from));
        } else if let Some((name, _)) = line.strip_prefix(start).and_then(|it| it.split_once('(')) {
            names.push(name.replace('_', "-"));
            methods.push(std::mem::take(&mut names));
        }
    }
    methods
}

/// A method for each shader that had no row would be in no cache key.
#[test]
fn rows_and_methods_match() {
    let (_, block) = include_str!("../settings.rs")
        .split_once("\nshader_settings! {")
        .unwrap();
    let per_shader = methods(block.split_once("\n}").unwrap().0, "    fn ");
    let per_build = methods(include_str!("../builder.rs"), "    pub fn ");
    for setting in Setting::all() {
        let mut names = per_shader.iter().chain(&per_build).flatten();
        assert!(
            names.any(|name| name == setting.key),
            "{setting:?} has no method"
        );
    }
    // A closure cannot be written in TOML. `Profile::new` puts its version in the key.
    for names in per_shader.iter().filter(|names| names[0] != "edit") {
        let has_row = names.iter().any(|name| Setting::named(name).is_some());
        assert!(has_row, "the method {names:?} has no row");
    }
}

fn table(rows: &[Setting]) -> String {
    let mut text = String::from(
        "| Setting, with an example | Default | Flag | Meaning |\n|---|---|---|---|\n",
    );
    for row in rows {
        let summary = row.summary();
        assert!(!summary.is_empty() && !summary.contains("]("), "{row:?}");
        let flag = match row.flag {
            None => String::new(),
            Some(Flag::Other(name)) => format!("`--{name}`"),
            Some(_) => format!("`--{}`", row.key),
        };
        let example = format!("`{} = {}`", row.key, row.example);
        let cells = [&example, row.default, &flag, row.doc].map(|cell| cell.replace('|', "\\|"));
        text += &format!("| {} |\n", cells.join(" | ")).replace("|  ", "| ");
    }
    text
}

#[test]
fn the_reference_page_follows_the_table() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/settings.md");
    let old = std::fs::read_to_string(&file).unwrap().replace('\r', "");
    let mut page = old.clone();
    for (heading, rows) in SECTIONS {
        let after = |page: &str, from: usize, text: &str| from + page[from..].find(text).unwrap();
        let start = after(&page, after(&page, 0, &format!("# {heading}\n")), "\n|") + 1;
        let end = page[start..]
            .find("\n\n")
            .map_or(page.len(), |at| start + at + 1);
        page.replace_range(start..end, &table(rows));
    }
    if std::env::var_os("SHADERPIPE_BLESS").is_some() {
        std::fs::write(file, page).unwrap();
    } else {
        assert!(
            page == old,
            "docs/settings.md is out of date: run this test with SHADERPIPE_BLESS=1"
        );
    }
}
