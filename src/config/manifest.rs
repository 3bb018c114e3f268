//! Settings in TOML: `[package.metadata.shaderpipe]`, its workspace's defaults, and files of their own.

use std::path::Path;

use super::document::{Document, Node};
use super::table::Reader;
use super::{Glob, Options, Setting, Settings, workspace};
use crate::error::{Result, did_you_mean};
use crate::files;

const TABLE: &str = "shaderpipe";

/// Reads a package's settings, after those of its workspace.
pub(super) fn read_package(options: &mut Options, manifest: &Path) -> Result<()> {
    let text = files::read_text(manifest)?;
    let document = Document::parse(Some(manifest), &text)?;
    let root = document.root();
    options.files_read.push(manifest.to_owned());
    let is_packaged = workspace::is_packaged(manifest, &text);
    let found = match root.get("workspace") {
        None if !is_packaged => workspace::find(root)?,
        _ => None,
    };
    let outer = found
        .as_ref()
        .map(|(path, text)| Document::parse(Some(path), text));
    let outer = outer.transpose()?;
    let defaults = outer.as_ref().map_or(root, Document::root);
    options
        .files_read
        .extend(found.as_ref().map(|found| found.0.clone()));
    read_section(options, defaults, "workspace")?;
    options.inherited_overrides = options.overrides.len();
    options.has_table = read_section(options, root, "package")?;

    options.is_copy = is_packaged || workspace::is_downloaded(root.folder());
    if options.is_copy {
        // These paths were chosen for the author's checkout.
        (options.cache_dir, options.reports) = (None, Vec::new());
    } else if workspace::is_for_publishing(root) {
        options.left_behind = workspace::left_behind(root, defaults);
    }
    if is_packaged && options.is_build_script {
        workspace::check_trial_build(root)?;
    }
    Ok(())
}

/// `[SECTION.metadata.shaderpipe]`.
pub(super) fn table_in<'a>(root: Node<'a>, section: &str) -> Option<Node<'a>> {
    root.get(section)?.get("metadata")?.get(TABLE)
}

/// Reads a file whose top level holds settings, or else a Cargo.toml.
#[cfg(feature = "tools")]
pub(crate) fn read_file(options: &mut Options, path: &Path) -> Result<()> {
    let text = files::read_text(path)?;
    let document = Document::parse(Some(path), &text)?;
    if document.root().get("package").is_some() || document.root().get("workspace").is_some() {
        return read_package(options, path);
    }
    options.files_read.push(path.to_owned());
    let settings = read_table(options, document.root())?;
    options.base.extend(&settings);
    Ok(())
}

/// Reads `KEY=VALUE` from the command line, where a plain string needs no quotes.
pub(super) fn read_assignment(options: &mut Options, text: &str) -> Result<Settings> {
    let quoted = text
        .split_once('=')
        .filter(|(_, value)| !value.trim_start().starts_with(['[', '{', '"', '\'']));
    let quoted = quoted.map(|(key, value)| format!("{key}='{value}'"));
    let document = Document::parse(None, text)
        .or_else(|error| Document::parse(None, quoted.as_ref().ok_or(error)?))?;
    read_table(options, document.root())
}

/// Says whether `[SECTION.metadata.shaderpipe]` is there.
fn read_section(options: &mut Options, root: Node, section: &str) -> Result<bool> {
    let Some(metadata) = root
        .get(section)
        .and_then(|section| section.get("metadata"))
    else {
        return Ok(false);
    };
    let Some(table) = metadata.get(TABLE) else {
        // Other tools have tables here, so only a near miss is ours.
        let is_near =
            |entry: &Node| strsim::damerau_levenshtein(&entry.key.to_lowercase(), TABLE) <= 1;
        return match metadata
            .entries()
            .unwrap_or_default()
            .into_iter()
            .find(is_near)
        {
            Some(near) => Err(near.fault(format!(
                "unknown table `{}`; did you mean `{TABLE}`?",
                near.key
            ))),
            None => Ok(false),
        };
    };
    let settings = read_table(options, table)?;
    options.base.extend(&settings);
    Ok(true)
}

/// Applies the keys for the whole build, and gives those for each shader.
fn read_table(options: &mut Options, table: Node) -> Result<Settings> {
    refuse_two_pipelines(table)?;
    let mut settings = Settings::new();
    for entry in table.entries()? {
        match Setting::named(entry.key).map(|setting| setting.reader) {
            Some(Reader::Build(read)) => read(options, entry)?,
            Some(Reader::Shader(read, _)) => settings = read(settings, entry)?,
            None => {
                return Err(entry.unknown(&Setting::all().map(Setting::key).collect::<Vec<_>>()));
            }
        }
    }
    Ok(settings)
}

fn refuse_two_pipelines(table: Node) -> Result<()> {
    match (table.get("preset"), table.get("passes")) {
        (Some(_), Some(passes)) => {
            Err(passes.fault("`passes` takes the place of `preset`: give one of the two"))
        }
        _ => Ok(()),
    }
}

pub(super) fn add_override(options: &mut Options, table: Node) -> Result<()> {
    refuse_two_pipelines(table)?;
    let mut settings = Settings::new();
    for entry in table
        .entries()?
        .into_iter()
        .filter(|entry| entry.key != "glob")
    {
        let keys = Setting::all().filter(|setting| setting.is_per_shader());
        let keys = keys.map(Setting::key);
        settings = match Setting::named(entry.key).map(|setting| setting.reader) {
            Some(Reader::Shader(read, _)) => read(settings, entry)?,
            Some(Reader::Build(_)) => {
                return Err(entry.fault(format!(
                    "`{}` holds for the whole build: move it above the overrides",
                    entry.key
                )));
            }
            None if entry.is_table() && did_you_mean(entry.key, keys.clone()).is_empty() => {
                return Err(
                    entry.fault("write each override as a table in `overrides`, with a `glob` key")
                );
            }
            None => return Err(entry.unknown(&keys.chain(["glob"]).collect::<Vec<_>>())),
        };
    }
    let glob = table.require("glob")?;
    options.overrides.push((
        glob.check(Glob::any_of(&glob.each(Node::string)?))?,
        settings,
    ));
    Ok(())
}
