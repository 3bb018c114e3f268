//! The tree of Rust modules that mirrors the shader folders.

use std::collections::{BTreeMap, BTreeSet};

use super::{Entry, names};
use crate::error::{Error, ErrorKind, Result};

/// A folder, or with `entries` a source.
#[derive(Default)]
pub(super) struct Folder<'a> {
    pub children: BTreeMap<String, Folder<'a>>,
    pub entries: Vec<&'a Entry<'a>>,
    /// The folder's or source's own path, and the first source that needed it.
    origin: Option<(&'a str, &'a str)>,
}

impl<'a> Folder<'a> {
    pub fn of(entries: &'a [Entry<'a>]) -> Result<Self> {
        let mut root = Self::default();
        let clashes: BTreeSet<String> = entries
            .iter()
            .filter_map(|entry| root.insert(entry).err())
            .collect();
        match clashes.is_empty() {
            true => Ok(root),
            false => Err(Error::new(
                ErrorKind::Build,
                Vec::from_iter(clashes).join("\n"),
            )),
        }
    }

    fn insert(&mut self, entry: &'a Entry<'a>) -> Result<(), String> {
        let source = entry.source.as_str();
        let (mut folder, mut end, mut rust_path) = (self, 0, Vec::new());
        for part in source.split('/') {
            let path = &source[..end + part.len()];
            end += part.len() + 1;
            let stem = match part.rsplit_once('.') {
                Some((stem, extension))
                    if path == source && extension.eq_ignore_ascii_case("spv") =>
                {
                    stem
                }
                _ => part,
            };
            let name = names::snake(stem, "unnamed");
            rust_path.push(name.clone());
            folder = folder.children.entry(name).or_default();
            let (other_path, other) = *folder.origin.get_or_insert((path, source));
            if other_path != path {
                return Err(format!(
                    "{other} and {source} both need the Rust name `{}`; rename one",
                    rust_path.join("::")
                ));
            }
        }
        if let Some(twin) = folder
            .entries
            .iter()
            .find(|other| other.variant == entry.variant)
        {
            return Err(format!(
                "{} and {} are the same variant of {source}",
                twin.output, entry.output
            ));
        }
        folder.entries.push(entry);
        Ok(())
    }
}
