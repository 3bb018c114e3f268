//! The end of a build in its output folder: what is stale, what clashes, and what the list of outputs then says.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fs, io};

use super::ledger::{self, Entry, Ledger, Origin};
use super::outputs::Outputs;
use crate::error::{Error, Result};
use crate::files;
use crate::report::Diagnostic;

/// What a build did about one output.
pub(super) struct Claim<'a> {
    pub path: &'a str,
    /// The place of its folder among the build's inputs, and the file that it comes from.
    pub input: usize,
    pub file: &'a Path,
    /// `None` if the shader was not built, so that its last output stays.
    pub checksum: Option<u64>,
}

/// Which outputs of earlier builds are stale when this one does not claim them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sweep {
    Nothing,
    SameInputs,
    Everything,
}

/// What the end of a build has to tell.
#[derive(Default)]
pub(super) struct Swept {
    pub removed: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

impl Outputs {
    /// Publishes a new folder, removes stale outputs and records the rest. Nothing that may come from a file or folder
    /// in `spared` is stale.
    pub fn finish(mut self, claims: &[Claim], sweep: Sweep, spared: &[&str]) -> Result<Swept> {
        let written = || {
            claims.iter().filter_map(|claim| {
                let (origin, checksum) = (self.origins[claim.input], claim.checksum?);
                Some((claim, Entry { origin, checksum }))
            })
        };
        let written: Vec<_> = written().collect();
        if self.publish(&written)? {
            return Ok(Swept::default());
        }
        let is_own = self.own_origins(&self.ledger, sweep);
        let stale = self.stale(claims, sweep, spared, &is_own);
        let is_listed =
            |(claim, entry): &(&Claim, Entry)| self.ledger.entries.get(claim.path) == Some(entry);
        if stale.is_empty()
            && !self.has_written()
            && self.ledger.pending.is_empty()
            && written.iter().all(is_listed)
        {
            return Ok(Swept::default());
        }

        // Other builds may have written here since this one began.
        let _lock = ledger::lock(&self.folder);
        let mut now = Ledger::read(&self.folder, self.ledger.origins.clone());
        let is_own = self.own_origins(&now, sweep);
        let mut swept = Swept::default();
        for (claim, entry) in &written {
            let is_foreign = |old: &Entry| old.checksum != entry.checksum && !is_own[old.origin];
            let mut rivals = now.versions(claim.path).filter(is_foreign);
            let warning = rivals.find_map(|old| self.clash(claim, &now.origins[old.origin]));
            swept.warnings.extend(warning);
        }
        let ours: HashMap<&str, Entry> = written
            .iter()
            .map(|(claim, entry)| (claim.path, *entry))
            .collect();
        now.settle(&self.folder, &|path, last| match ours.get(path) {
            Some(entry) if *entry == last => Some(last.checksum),
            _ => self.checksum_at(path),
        });
        for (&path, &entry) in &ours {
            let is_current = match now.entries.get(path) {
                Some(listed) if listed.checksum != entry.checksum => {
                    self.checksum_at(path) == Some(entry.checksum)
                }
                _ => true,
            };
            if is_current {
                now.entries.insert(path.to_owned(), entry);
            }
        }
        // Where case does not count, a shader whose name changed case has its output at the stale path.
        let renamed = claims
            .iter()
            .filter(|_| !stale.is_empty() && !files::CASE_COUNTS);
        let renamed: HashSet<String> = renamed.map(|claim| claim.path.to_lowercase()).collect();
        for path in stale {
            let Some(&listed) = now.entries.get(&path) else {
                continue;
            };
            // What another build wrote meanwhile is for that build to judge.
            if self.ledger.versions(&path).any(|old| old == listed) {
                if self.checksum_at(&path) == Some(listed.checksum)
                    && !renamed.contains(&path.to_lowercase())
                {
                    remove(&self.folder, &path)?;
                }
                now.entries.remove(&path);
                swept.removed.push(path);
            }
        }
        files::update(&self.folder.join(ledger::FILE_NAME), now.text().as_bytes()).map(|()| swept)
    }

    /// For each of the ledger's origins, whether this build answers for its outputs.
    fn own_origins(&self, ledger: &Ledger, sweep: Sweep) -> Vec<bool> {
        let own = || self.origins.iter().map(|&at| &ledger.origins[at]);
        let builds_folders = own().any(|own| self.folder.join(&own.input).is_dir());
        let is_own = |origin: &Origin| {
            sweep == Sweep::Everything
                || own().any(|own| own.input == origin.input || own.manifest.is_some() && own.manifest == origin.manifest)
                // It was renamed or deleted, so no build of its own will come.
                || builds_folders && self.folder.join(&origin.input).try_exists().is_ok_and(|exists| !exists)
        };
        ledger.origins.iter().map(is_own).collect()
    }

    fn stale(
        &self,
        claims: &[Claim],
        sweep: Sweep,
        spared: &[&str],
        is_own: &[bool],
    ) -> Vec<String> {
        if sweep == Sweep::Nothing {
            return Vec::new();
        }
        let claimed: HashSet<&str> = claims.iter().map(|claim| claim.path).collect();
        let spared: HashSet<&str> = spared.iter().copied().collect();
        let is_stale = |path: &&String| {
            !claimed.contains(path.as_str())
                && self
                    .ledger
                    .versions(path)
                    .next_back()
                    .is_some_and(|entry| is_own[entry.origin])
                && !stems(path).any(|stem| spared.contains(stem))
        };
        let listed = self.ledger.entries.keys().chain(self.ledger.pending.keys());
        let mut stale: Vec<String> = listed.filter(is_stale).cloned().collect();
        stale.sort();
        stale.dedup();
        stale
    }

    /// A warning if `rival`, which wrote this output before, still has a shader of that name.
    fn clash(&self, claim: &Claim, rival: &Origin) -> Option<Diagnostic> {
        let input = files::real_path(&self.folder.join(&rival.input));
        let names = stems(claim.path).flat_map(|stem| [stem.to_owned(), format!("{stem}.spv")]);
        let mut sources = names.map(|name| input.join(name)).chain([input.clone()]);
        let source = sources.find(|file| file.is_file())?;
        let message = format!(
            "its output, {}, clashes with that of {}, and overwrote it; give each its own output folder",
            claim.path,
            source.display()
        );
        (files::real_path(&source) != files::real_path(claim.file))
            .then(|| Diagnostic::warning(message).in_file(claim.file))
    }
}

/// The paths of the files and folders that an output may come from, longest first.
fn stems(output: &str) -> impl Iterator<Item = &str> {
    output
        .rmatch_indices(['.', '/'])
        .map(|(end, _)| &output[..end])
}

fn remove(folder: &Path, path: &str) -> Result<()> {
    let file = folder.join(path);
    match fs::remove_file(&file) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            return Err(Error::io("remove", &file, &cause));
        }
        _ => {}
    }
    // Only an empty folder can be removed.
    for (end, _) in path.rmatch_indices('/') {
        let _ = fs::remove_dir(folder.join(&path[..end]));
    }
    Ok(())
}
