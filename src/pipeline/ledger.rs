//! The list of what builds wrote into an output folder, which is all that a later build may delete.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path};

use crate::files;

pub(super) const FILE_NAME: &str = ".shaderpipe-outputs";
const HEADER: &str =
    "# Written by shaderpipe, which deletes no file that is not listed here. Format 1.";

/// One output.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Entry {
    /// The place in `Ledger::inputs` of the folder or file that it was built from.
    pub input: usize,
    /// Tells our file from one that somebody put in its place.
    pub checksum: u64,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// As seen from the output folder. Builds of other inputs may share that folder.
    pub inputs: Vec<String>,
    pub entries: BTreeMap<String, Entry>,
}

impl Ledger {
    /// A missing or damaged ledger lists less, which only leaves stale files in place.
    pub fn read(folder: &Path) -> Self {
        let text = files::read_text(&folder.join(FILE_NAME)).unwrap_or_default();
        let mut lines = text.lines().map(str::trim_end);
        let (mut ledger, mut entries) = (Self::default(), Vec::new());
        if lines.next() != Some(HEADER) {
            return ledger;
        }
        for (first, rest) in lines.filter_map(|line| line.split_once(' ')) {
            if first == "from" {
                ledger.inputs.push(rest.to_owned());
            } else if let Ok(checksum) = u64::from_str_radix(first, 16)
                && let Some(input) = ledger.inputs.len().checked_sub(1)
                && Path::new(rest)
                    .components()
                    .all(|part| matches!(part, Component::Normal(_)))
            {
                entries.push((rest.to_owned(), Entry { input, checksum }));
            }
        }
        ledger.entries = entries.into_iter().collect();
        ledger
    }

    /// The place of `input` in the list, which gains it if need be.
    pub fn input(&mut self, input: &str) -> usize {
        self.inputs
            .iter()
            .position(|known| known == input)
            .unwrap_or_else(|| {
                self.inputs.push(input.to_owned());
                self.inputs.len() - 1
            })
    }

    pub fn text(&self) -> String {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| &self.inputs[entry.input]);
        let (mut text, mut input) = (format!("{HEADER}\n"), None);
        for (path, entry) in entries {
            if input.replace(entry.input) != Some(entry.input) {
                let _ = writeln!(text, "from {}", self.inputs[entry.input]);
            }
            let _ = writeln!(text, "{:016x} {path}", entry.checksum);
        }
        text
    }
}
