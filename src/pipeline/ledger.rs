//! The list of what builds wrote into an output folder, which is all that a later build may delete.
//!
//! ```text
//! # Written by shaderpipe, ...
//! from ../shaders               the input folder or file of the lines below, as seen from the output folder
//! for ../Cargo.toml             the manifest that named that input, if one did
//! 1f2e3d4c5b6a7988 sky.frag.spv a checksum and an output
//! ```
//!
//! A build appends a `pending` record before it replaces files, so that a kill leaves nothing unlisted. At its end it
//! settles those records, its own and other builds', and writes the list anew. Both steps hold the folder's lock.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Component, Path};

use crate::error::{Error, Result};

pub(super) const FILE_NAME: &str = ".shaderpipe-outputs";
const HEADER: &str =
    "# Written by shaderpipe, which deletes no file that is not listed here. Format 1.";
const PENDING: &str = "pending";

/// What an output was built from. Builds of other inputs may share the folder.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    pub input: String,
    pub manifest: Option<String>,
}

impl Origin {
    fn lines(&self) -> String {
        let manifest = self.manifest.as_ref().map(|path| format!("for {path}\n"));
        format!("from {}\n{}", self.input, manifest.unwrap_or_default())
    }
}

/// One output.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Entry {
    /// A place in `Ledger::origins`.
    pub origin: usize,
    /// Tells our file from one that somebody put in its place.
    pub checksum: u64,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub origins: Vec<Origin>,
    pub entries: BTreeMap<String, Entry>,
    /// What builds set out to write since the list was last written whole, in order.
    pub pending: BTreeMap<String, Vec<Entry>>,
}

impl Ledger {
    /// A missing or damaged ledger lists less, which only leaves stale files in place. `origins` keep their places.
    pub fn read(folder: &Path, origins: Vec<Origin>) -> Self {
        let bytes = crate::files::read_file(&folder.join(FILE_NAME)).unwrap_or_default();
        let text = crate::files::decode_lossy(&bytes);
        let mut ledger = Self {
            origins,
            ..Self::default()
        };
        let (mut entries, mut origin, mut is_pending) = (Vec::new(), None, false);
        let mut lines = text
            .lines()
            .map(str::trim_end)
            .skip_while(|&line| line != HEADER)
            .peekable();
        while let Some(line) = lines.next() {
            is_pending |= line == PENDING;
            let Some((first, rest)) = line.split_once(' ') else {
                continue;
            };
            if first == "from" {
                let manifest = lines.peek().and_then(|next| next.strip_prefix("for "));
                origin = Some(ledger.place_of(Origin {
                    input: rest.to_owned(),
                    manifest: manifest.map(String::from),
                }));
            } else if let Ok(checksum) = u64::from_str_radix(first, 16)
                && let Some(origin) = origin
                && Path::new(rest)
                    .components()
                    .all(|part| matches!(part, Component::Normal(_)))
            {
                let entry = Entry { origin, checksum };
                if is_pending {
                    ledger
                        .pending
                        .entry(rest.to_owned())
                        .or_default()
                        .push(entry);
                } else {
                    entries.push((rest.to_owned(), entry));
                }
            }
        }
        ledger.entries = entries.into_iter().collect();
        ledger
    }

    /// The place of `origin` in the list, which gains it if need be.
    pub fn place_of(&mut self, origin: Origin) -> usize {
        let known = self.origins.iter().position(|known| *known == origin);
        known.unwrap_or_else(|| {
            self.origins.push(origin);
            self.origins.len() - 1
        })
    }

    /// Each content that a build may have left at `path`, oldest first.
    pub fn versions(&self, path: &str) -> impl DoubleEndedIterator<Item = Entry> {
        let pending = self.pending.get(path).into_iter().flatten();
        self.entries.get(path).into_iter().chain(pending).copied()
    }

    /// Records that these outputs are about to be written. The caller holds the lock.
    pub fn announce(&self, folder: &Path, entries: Vec<(&str, Entry)>) -> Result<()> {
        // With a header of its own, a record counts even after a damaged list or none.
        let record = list(format!("\n{HEADER}\n{PENDING}\n"), &self.origins, entries);
        let file = folder.join(FILE_NAME);
        let opened = File::options().append(true).create(true).open(&file);
        opened
            .and_then(|mut opened| opened.write_all(record.as_bytes()))
            .map_err(|cause| Error::io("write", &file, &cause))
    }

    /// Keeps of each pending output the version that is there, by `checksum_at`. The caller holds the lock.
    pub fn settle(&mut self, folder: &Path, checksum_at: &dyn Fn(&str, Entry) -> Option<u64>) {
        let mut interrupted = BTreeSet::new();
        for (path, versions) in std::mem::take(&mut self.pending) {
            let last = versions[versions.len() - 1];
            let found = checksum_at(&path, last);
            if found != Some(last.checksum) {
                interrupted.extend(folder.join(&path).parent().map(Path::to_owned));
            }
            if let Some(&entry) = versions.iter().rfind(|entry| Some(entry.checksum) == found) {
                self.entries.insert(path, entry);
            }
        }
        let files = interrupted
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        for file in files.filter(|file| crate::files::is_temporary(&file.file_name())) {
            let _ = fs::remove_file(file.path());
        }
    }

    pub fn text(&self) -> String {
        let entries = self.entries.iter().map(|(path, entry)| (&**path, *entry));
        text(&self.origins, entries.collect())
    }
}

/// The list of `entries`, which have different paths.
pub(super) fn text(origins: &[Origin], entries: Vec<(&str, Entry)>) -> String {
    list(format!("{HEADER}\n"), origins, entries)
}

fn list(mut text: String, origins: &[Origin], mut entries: Vec<(&str, Entry)>) -> String {
    entries.sort_unstable_by_key(|&(path, entry)| (&origins[entry.origin], path));
    let mut origin = None;
    for (path, entry) in entries {
        if origin.replace(entry.origin) != Some(entry.origin) {
            text += &origins[entry.origin].lines();
        }
        let _ = writeln!(text, "{:016x} {path}", entry.checksum);
    }
    text
}

/// Waits for the folder's lock, which lasts until the file is dropped. Not every file system has locks.
pub(super) fn lock(folder: &Path) -> Option<File> {
    let file = if cfg!(unix) {
        File::open(folder)
    } else {
        let path = folder.join(".shaderpipe-lock");
        File::options()
            .append(true)
            .read(true)
            .create(true)
            .open(path)
    };
    file.ok().filter(|file| file.lock().is_ok())
}
