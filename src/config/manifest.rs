//! Settings in TOML: `[package.metadata.shaderpipe]`, its workspace's defaults, and files of their own.

use std::path::{Path, PathBuf};

use super::document::{Document, Node};
use super::shader_keys::SHADER_KEYS;
use super::{Glob, Options, Settings};
use crate::error::{Result, did_you_mean};
use crate::report::ReportFormat;
use crate::{cache, files};

const TABLE: &str = "shaderpipe";

type Reader = fn(&mut Options, Node) -> Result<()>;

/// The keys that hold for a whole build.
const BUILD_KEYS: &[(&str, Reader)] = &[
    ("dirs", dirs),
    ("include", |options, node| {
        set(&mut options.include, globs(node)?)
    }),
    ("exclude", |options, node| {
        set(&mut options.exclude, globs(node)?)
    }),
    ("out-dir", |options, node| {
        set_own_path(options, node, |options| &mut options.out_dir)
    }),
    ("code", |options, node| {
        options.no_code = node.boolean().is_ok_and(|on| !on);
        if node.boolean().is_ok() {
            Ok(())
        } else {
            set_own_path(options, node, |options| &mut options.code_file)
        }
    }),
    ("bytemuck", |options, node| {
        set(&mut options.bytemuck, node.boolean()?)
    }),
    ("report", |options, node| {
        let paths = node.each(|item| own_path(options, item))?;
        paths
            .iter()
            .try_for_each(|path| node.check(ReportFormat::from_path(path)).map(drop))?;
        set(&mut options.reports, paths)
    }),
    ("jobs", |options, node| match node.count() {
        Ok(jobs) if jobs > 0 => set(&mut options.jobs, Some(jobs as usize)),
        _ => Err(node.expected("a whole number, 1 or more")),
    }),
    ("deny-warnings", |options, node| {
        set(&mut options.deny_warnings, node.boolean()?)
    }),
    ("cache", |options, node| {
        set(&mut options.no_cache, !node.boolean()?)
    }),
    ("cache-dir", |options, node| {
        set(&mut options.cache_dir, Some(node.path()?))
    }),
    ("cache-size", |options, node| {
        set(
            &mut options.cache_size,
            Some(node.check(cache::parse_size(&node.scalar()?))?),
        )
    }),
    ("remote-cache", |options, node| {
        set(&mut options.remote_cache, Some(node.string()?.to_owned()))
    }),
    ("remote-read-only", |options, node| {
        set(&mut options.remote_read_only, node.boolean()?)
    }),
    ("lock", |options, node| {
        set_own_path(options, node, |options| &mut options.checking.lock)
    }),
    ("pair-by-name", |options, node| {
        set(&mut options.checking.pair_by_name, node.boolean()?)
    }),
    ("pairs", |options, node| {
        set(&mut options.checking.pairs, node.each(pair)?)
    }),
    ("overrides", |options, node| {
        node.items()
            .into_iter()
            .try_for_each(|item| add_override(options, item))
    }),
];

/// Reads a package's settings, after those of its workspace.
pub(super) fn read_package(options: &mut Options, manifest: &Path) -> Result<()> {
    let text = files::read_text(manifest)?;
    let document = Document::parse(Some(manifest), &text)?;
    let root = document.root();
    options.files_read.push(manifest.to_owned());
    if root.get("workspace").is_some() {
        read_section(options, root, "workspace")?;
    } else if let Some((path, text)) = find_workspace(manifest, root)? {
        read_section(
            options,
            Document::parse(Some(&path), &text)?.root(),
            "workspace",
        )?;
        options.files_read.push(path);
    }
    options.inherited_overrides = options.overrides.len();
    options.has_table = read_section(options, root, "package")?;
    Ok(())
}

/// Reads a file whose top level holds settings, or else a Cargo.toml.
pub(super) fn read_file(options: &mut Options, path: &Path) -> Result<()> {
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

/// The manifest, and its text, of the workspace that Cargo would put this package in.
fn find_workspace(manifest: &Path, root: Node) -> Result<Option<(PathBuf, String)>> {
    if let Some(named) = root
        .get("package")
        .and_then(|package| package.get("workspace"))
    {
        let path = named.path()?.join("Cargo.toml");
        return files::read_text(&path).map(|text| Some((path, text)));
    }
    let package = files::real_path(root.folder());
    // A published package stands alone, wherever it is unpacked.
    if manifest.with_extension("toml.orig").exists() {
        return Ok(None);
    }
    for path in package
        .ancestors()
        .skip(1)
        .map(|folder| folder.join("Cargo.toml"))
        .filter(|path| path.is_file())
    {
        let text = files::read_text(&path)?;
        let document = Document::parse(Some(&path), &text)?;
        let Some(workspace) = document.root().get("workspace") else {
            continue;
        };
        let lists = |key| {
            let mut folders = workspace
                .get(key)
                .into_iter()
                .flat_map(Node::items)
                .filter_map(|item| item.path().ok());
            folders.any(|folder| package.starts_with(folder))
        };
        if lists("members") || !lists("exclude") {
            drop(document);
            return Ok(Some((path, text)));
        }
    }
    Ok(None)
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
        match BUILD_KEYS.iter().find(|key| key.0 == entry.key) {
            Some((_, read)) => read(options, entry)?,
            None => {
                settings = read_shader_key(settings, entry, BUILD_KEYS.iter().map(|key| key.0))?
            }
        }
    }
    Ok(settings)
}

fn read_shader_key(
    settings: Settings,
    entry: Node,
    others: impl Iterator<Item = &'static str>,
) -> Result<Settings> {
    match SHADER_KEYS.iter().find(|key| key.0 == entry.key) {
        Some((_, read)) => read(settings, entry),
        None => Err(entry.unknown(
            &others
                .chain(SHADER_KEYS.iter().map(|key| key.0))
                .collect::<Vec<_>>(),
        )),
    }
}

fn refuse_two_pipelines(table: Node) -> Result<()> {
    match (table.get("preset"), table.get("passes")) {
        (Some(_), Some(passes)) => {
            Err(passes.fault("`passes` takes the place of `preset`: give one of the two"))
        }
        _ => Ok(()),
    }
}

fn add_override(options: &mut Options, table: Node) -> Result<()> {
    refuse_two_pipelines(table)?;
    let mut settings = Settings::new();
    for entry in table
        .entries()?
        .into_iter()
        .filter(|entry| entry.key != "glob")
    {
        if BUILD_KEYS.iter().any(|key| key.0 == entry.key) {
            return Err(entry.fault(format!(
                "`{}` holds for the whole build: move it above the overrides",
                entry.key
            )));
        }
        if entry.is_table()
            && did_you_mean(entry.key, SHADER_KEYS.iter().map(|key| key.0)).is_empty()
        {
            return Err(
                entry.fault("write each override as a table in `overrides`, with a `glob` key")
            );
        }
        settings = read_shader_key(settings, entry, ["glob"].into_iter())?;
    }
    let glob = table.require("glob")?;
    options.overrides.push((
        glob.check(Glob::any_of(&glob.each(Node::string)?))?,
        settings,
    ));
    Ok(())
}

fn set<T>(field: &mut T, value: T) -> Result<()> {
    *field = value;
    Ok(())
}

fn dirs(options: &mut Options, node: Node) -> Result<()> {
    options.dirs = Some(node.each(|item| own_path(options, item))?);
    Ok(())
}

/// A path of which each package has its own, so that it starts from the package even in the workspace's table.
fn own_path(options: &Options, node: Node) -> Result<PathBuf> {
    match options.manifest.as_deref().and_then(Path::parent) {
        Some(package) if node.is_in_manifest() => node.path_from(package),
        _ => node.path(),
    }
}

fn set_own_path(
    options: &mut Options,
    node: Node,
    field: fn(&mut Options) -> &mut Option<PathBuf>,
) -> Result<()> {
    *field(options) = Some(own_path(options, node)?);
    Ok(())
}

fn globs(node: Node) -> Result<Vec<Glob>> {
    node.each(|item| item.check(Glob::new(item.string()?)))
}

fn pair(node: Node) -> Result<(String, String)> {
    match node.each(Node::string).as_deref() {
        Ok(&[vertex, fragment]) => Ok((vertex.replace('\\', "/"), fragment.replace('\\', "/"))),
        _ => Err(node.expected("a list of pairs such as [\"a.vert\", \"a.frag\"]")),
    }
}
