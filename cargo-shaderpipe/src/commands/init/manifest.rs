//! Additions to a Cargo.toml that leave the rest of it as it was.

use std::mem;
use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::fault;
use super::stack::Dependency;
use crate::failure::Outcome;

const NAME: &str = "shaderpipe";
const ENGINE: &str = "shaderpipe-spirv";
const MARK: char = '\u{feff}';

pub struct Manifest {
    path: PathBuf,
    document: DocumentMut,
    has_mark: bool,
    has_crlf: bool,
    changed: bool,
    /// The place in the file of the next new table, which is after all the old ones.
    next_position: isize,
}

impl Manifest {
    pub fn parse(path: &Path, text: &str) -> Outcome<Self> {
        let plain = text.trim_start_matches(MARK).replace("\r\n", "\n");
        Ok(Self {
            path: path.to_owned(),
            document: plain
                .parse()
                .map_err(|error| fault(path, &format!("{error}")))?,
            has_mark: text.starts_with(MARK),
            has_crlf: 2 * text.matches("\r\n").count() > text.matches('\n').count(),
            changed: false,
            next_position: text.len() as isize,
        })
    }

    pub fn into_changed_file(self) -> Option<(PathBuf, String)> {
        let mut text = self.document.to_string();
        if self.has_crlf {
            text = text.replace('\n', "\r\n");
        }
        if self.has_mark {
            text.insert(0, MARK);
        }
        self.changed.then_some((self.path, text))
    }

    pub fn turns_build_script_off(&self) -> bool {
        self.get(&["package", "build"]).and_then(Item::as_bool) == Some(false)
    }

    pub fn has_shared_settings(&self) -> bool {
        self.get(&["workspace", "metadata", NAME]).is_some()
    }

    /// The name under which `[workspace.dependencies]` has shaderpipe.
    pub fn shared_dependency(&self) -> Option<String> {
        let mut dependencies = self
            .get(&["workspace", "dependencies"])?
            .as_table_like()?
            .iter();
        dependencies
            .find(|(name, entry)| is_ours(name, entry))
            .map(|(name, _)| name.to_owned())
    }

    /// The name under which the build script already has shaderpipe.
    pub fn build_dependency(&self, workspace: &Self) -> Option<String> {
        let targets = self
            .get(&["target"])
            .and_then(Item::as_table_like)
            .into_iter()
            .flat_map(|targets| targets.iter());
        let scopes = targets
            .map(|(_, target)| target)
            .chain([self.document.as_item()]);
        let tables = scopes.flat_map(|scope| {
            ["build-dependencies", "build_dependencies"].map(|key| scope.get(key))
        });
        let mut dependencies = tables
            .flatten()
            .filter_map(Item::as_table_like)
            .flat_map(|table| table.iter());
        let shared = workspace.shared_dependency();
        let found = dependencies
            .find(|(name, entry)| is_ours(name, entry) || shared.as_deref() == Some(name));
        found.map(|(name, _)| name.to_owned())
    }

    /// How the package's own code depends on a crate.
    pub fn dependency<'a>(&'a self, package: &str, workspace: &'a Self) -> Option<Dependency<'a>> {
        let targets = self.get(&["target"]).and_then(Item::as_table_like);
        let targets = targets.into_iter().flat_map(|targets| targets.iter());
        let mut scopes = [(true, self.document.as_item())]
            .into_iter()
            .chain(targets.map(|(_, target)| (false, target)));
        scopes.find_map(|(is_everywhere, scope)| {
            scope
                .get("dependencies")?
                .as_table_like()?
                .iter()
                .find_map(|(name, entry)| {
                    let is_set = |key| entry.get(key).and_then(Item::as_bool) == Some(true);
                    let inherited = workspace
                        .get(&["workspace", "dependencies", name])
                        .filter(|_| is_set("workspace"));
                    let entries = Vec::from_iter([entry].into_iter().chain(inherited));
                    let renamed = entries
                        .iter()
                        .find_map(|entry| entry.get("package")?.as_str());
                    let is_plain = is_everywhere && name == package && !is_set("optional");
                    (renamed.unwrap_or(name) == package).then_some(Dependency { entries, is_plain })
                })
        })
    }

    pub fn add_build_dependency(&mut self, name: &str, source: InlineTable) -> Outcome {
        let entry = source
            .get("version")
            .filter(|_| source.len() == 1)
            .cloned()
            .unwrap_or(source.into());
        self.table(&[self.build_key()], "")?
            .insert(name, value(entry));
        Ok(())
    }

    fn build_key(&self) -> &'static str {
        match self.get(&["build_dependencies"]) {
            Some(_) => "build_dependencies",
            None => "build-dependencies",
        }
    }

    /// Gives the build dependency those of `wanted` that it lacks, and names them. One that is only for some targets
    /// stays as it is.
    pub fn add_features<'a>(
        &mut self,
        name: &str,
        mut wanted: Vec<&'a str>,
        workspace: &Self,
    ) -> Vec<&'a str> {
        let key = self.build_key();
        let Some(own) = self.get(&[key, name]) else {
            return Vec::new();
        };
        let inherited =
            own.get("workspace")
                .and(workspace.get(&["workspace", "dependencies", name]));
        let known = Dependency {
            entries: Vec::from_iter([own].into_iter().chain(inherited)),
            is_plain: true,
        };
        let implies_wgsl = known.has_feature("wesl") || known.has_feature("translate");
        wanted
            .retain(|&feature| !(known.has_feature(feature) || feature == "wgsl" && implies_wgsl));
        if wanted.is_empty() {
            return wanted;
        }
        let entry = &mut self.document[key][name];
        if let Some(Value::String(version)) = entry.as_value() {
            let mut table = InlineTable::from_iter([("version", version.value().as_str())]);
            *table.decor_mut() = version.decor().clone();
            *entry = Item::Value(table.into());
        }
        let is_new = entry.get("features").is_none();
        let features = entry
            .as_table_like_mut()
            .map(|it| it.entry("features").or_insert(value(Array::new())));
        let Some(features) = features.and_then(Item::as_array_mut) else {
            return Vec::new();
        };
        wanted.iter().for_each(|&feature| features.push(feature));
        if let Some(table) = entry.as_inline_table_mut().filter(|_| is_new) {
            table.fmt();
        }
        self.changed = true;
        wanted
    }

    /// Whether they were missing. Where the workspace has defaults, the new table has only `own`, so that they
    /// apply.
    pub fn add_settings(&mut self, inherits: bool, own: &[(&str, Value)]) -> Outcome<bool> {
        let keys = ["package", "metadata", NAME];
        let missing = self.get(&keys).is_none();
        if missing {
            let settings = self.table(&keys, "")?;
            if !inherits {
                settings.insert("preset", value("performance"));
            }
            for (key, setting) in own {
                settings.insert(key, value(setting.clone()));
            }
        }
        Ok(missing)
    }

    /// A list of strings in `[SECTION.metadata.shaderpipe]`.
    pub fn setting(&self, section: &str, key: &str) -> Option<Vec<&str>> {
        let setting = self.get(&[section, "metadata", NAME, key])?;
        let list = || {
            Some(
                setting
                    .as_array()?
                    .iter()
                    .filter_map(|item| item.as_str())
                    .collect(),
            )
        };
        setting.as_str().map(|item| vec![item]).or_else(list)
    }

    /// Whether it has the override of release 1, where the optimizer was part of `shaderpipe`.
    pub fn has_old_override(&self) -> bool {
        let level = |profile| self.get(&["profile", profile, "package", NAME, "opt-level"]);
        ["dev", "release"]
            .into_iter()
            .filter_map(level)
            .any(|level| level.as_integer() != Some(0))
    }

    /// Whether any was missing. A level that the user chose for shaderpipe stays.
    pub fn add_profile_overrides(&mut self) -> Outcome<bool> {
        let mut comment = "# Cargo leaves build dependencies unoptimized, in release builds too.\n";
        for profile in ["dev", "release"] {
            if self
                .get(&["profile", profile, "package", ENGINE, "opt-level"])
                .is_none()
            {
                self.table(
                    &["profile", profile, "package", ENGINE],
                    mem::take(&mut comment),
                )?
                .insert("opt-level", value(2));
            }
        }
        Ok(comment.is_empty())
    }

    fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter()
            .try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// The table at `keys`. A new one goes at the end of the file, under `comment`.
    fn table(&mut self, keys: &[&str], comment: &str) -> Outcome<&mut dyn TableLike> {
        self.changed = true;
        let is_new = self.get(keys).is_none();
        // Comments at the end of the file stay with what they follow.
        let trailing = self
            .document
            .trailing()
            .as_str()
            .unwrap_or_default()
            .trim_end()
            .to_owned();
        let mut item = self.document.as_item_mut();
        for key in keys {
            let is_inline = item.is_inline_table();
            let parent = item
                .as_table_like_mut()
                .ok_or_else(|| not_a_table(&self.path, keys))?;
            item = parent.entry(key).or_insert_with(|| {
                let mut table = Table::new();
                table.set_implicit(true);
                if is_inline {
                    value(InlineTable::new())
                } else {
                    Item::Table(table)
                }
            });
        }
        if let Some(table) = item
            .as_table_mut()
            .filter(|table| is_new || table.is_implicit() && !table.is_dotted())
        {
            self.next_position += 1;
            table.set_implicit(false);
            table.set_position(Some(self.next_position));
            table.decor_mut().set_prefix(format!(
                "{trailing}{}\n{comment}",
                if trailing.is_empty() { "" } else { "\n" }
            ));
            self.document.set_trailing("");
        }
        let item = keys
            .iter()
            .fold(self.document.as_item_mut(), |item, key| &mut item[key]);
        item.as_table_like_mut()
            .ok_or_else(|| not_a_table(&self.path, keys))
    }
}

fn is_ours(name: &str, entry: &Item) -> bool {
    entry.get("package").and_then(Item::as_str).unwrap_or(name) == NAME
}

fn not_a_table(path: &Path, keys: &[&str]) -> crate::failure::Failure {
    fault(
        path,
        &format!(
            "cannot add `{}`: a part of it is there and is not a table",
            keys.join(".")
        ),
    )
}
