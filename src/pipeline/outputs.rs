//! The output folder: whole files or none, unchanged ones untouched, and stale ones removed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::ledger::{self, Entry, Ledger};
use crate::cache::checksum;
use crate::error::{Error, Result};
use crate::files;

/// An output folder, open for one build.
pub(super) struct Outputs {
    folder: PathBuf,
    is_new: bool,
    /// Where a folder that does not exist yet is put together. One rename then publishes all of its files, where
    /// each would need a look for an old version and a rename of its own.
    staging: Option<PathBuf>,
    lock: Option<File>,
    ledger: Ledger,
    /// For each input of this build, its place in the ledger.
    inputs: Vec<usize>,
}

/// What a build did about one output.
pub(super) struct Claim<'a> {
    pub path: &'a str,
    pub input: usize,
    /// `None` if the shader was not built, so that its last output stays.
    pub checksum: Option<u64>,
}

/// Which outputs of earlier builds are stale when this one does not claim them.
#[derive(Clone, Copy)]
pub(super) enum Sweep {
    Nothing,
    SameInputs,
    Everything,
}

impl Outputs {
    pub fn open(folder: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let real = files::real_path(folder);
        let (mut ledger, is_new) = match fs::metadata(folder) {
            Ok(found) if found.is_dir() => (Ledger::read(folder), false),
            Ok(_) => {
                return Err(Error::io(
                    "make the folder",
                    folder,
                    &io::ErrorKind::NotADirectory.into(),
                ));
            }
            Err(cause) if folder.is_symlink() => return Err(files::unreadable(folder, &cause)),
            Err(_) => (Ledger::default(), true),
        };
        let inputs = inputs
            .iter()
            .map(|input| ledger.input(&files::relative(&real, &files::real_path(input))));
        let inputs = inputs.collect();
        let folder = if is_new { real } else { folder.to_owned() };
        Ok(Self {
            folder,
            is_new,
            staging: None,
            lock: None,
            ledger,
            inputs,
        })
    }

    /// Whether an earlier build wrote the file that is now at `path`.
    pub fn is_ours(&self, path: &str) -> bool {
        let is_intact = |entry: &Entry| {
            files::read_file(&self.folder.join(path))
                .is_ok_and(|bytes| checksum(&bytes) == entry.checksum)
        };
        self.ledger.entries.get(path).is_some_and(is_intact)
    }

    /// Makes the folders of a new output folder, each once. `paths` are all that may be written.
    pub fn prepare<'a>(&mut self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        if !self.is_new {
            return Ok(());
        }
        let staging = self
            .start_staging()
            .map_err(|cause| Error::io("make the folder", &self.folder, &cause))?;
        let staging = self.staging.insert(staging);
        let mut made = HashSet::new();
        for (folder, _) in paths.filter_map(|path| path.rsplit_once('/')) {
            if made.contains(folder) {
                continue;
            }
            for end in folder
                .match_indices('/')
                .map(|(at, _)| at)
                .chain([folder.len()])
            {
                if made.insert(&folder[..end]) {
                    // A failure shows when a file is written, and then names its shader.
                    let _ = fs::create_dir(staging.join(&folder[..end]));
                }
            }
        }
        Ok(())
    }

    /// What the last build left at `path`.
    pub fn read<'a>(&self, path: &str, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        self.staging
            .is_none()
            .then(|| files::read_into(&files::join(&self.folder, path), scratch).ok())?
    }

    /// Writes one output unless it `is_there` already, and gives its checksum.
    pub fn write(&self, path: &str, bytes: &[u8], is_there: bool) -> Result<u64> {
        if let Some(staging) = &self.staging {
            let staged = files::join(staging, path);
            fs::write(&staged, bytes).map_err(|cause| {
                let _ = fs::remove_file(&staged);
                Error::io("write", &self.folder.join(path), &cause)
            })?;
        } else if !is_there {
            files::replace_with_folder(&self.folder.join(path), bytes)?;
        }
        Ok(checksum(bytes))
    }

    /// Makes an empty staging folder. Where it can be locked, its name is fixed, so that the next build clears away
    /// what a killed one left.
    fn start_staging(&mut self) -> io::Result<PathBuf> {
        let name = self
            .folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let fixed = self
            .folder
            .with_file_name(format!(".{name}.shaderpipe-new"));
        if cfg!(unix) && fs::create_dir_all(&fixed).is_ok() {
            // If the output folder exists now, the lock may be on it: its maker renamed the one that we opened.
            self.lock = File::open(&fixed)
                .ok()
                .filter(|folder| folder.try_lock().is_ok() && !self.folder.exists());
            if self.lock.is_some() && fs::read_dir(&fixed).and_then(remove_all).is_ok() {
                return Ok(fixed);
            }
        }
        let unique = files::temporary_beside(&self.folder);
        fs::create_dir_all(&unique).map(|()| unique)
    }

    /// Removes stale outputs, records the rest, and publishes a new folder. Gives the paths removed.
    /// Nothing that may come from a file or folder in `spared` is stale.
    pub fn finish(
        mut self,
        claims: &[Claim],
        sweep: Sweep,
        spared: &[&str],
    ) -> Result<Vec<String>> {
        let removed = self.remove_stale(claims, sweep, spared)?;
        let mut changed = !removed.is_empty();
        for claim in claims {
            let Some(checksum) = claim.checksum else {
                continue;
            };
            let entry = Entry {
                input: self.inputs[claim.input],
                checksum,
            };
            if self.ledger.entries.get(claim.path) != Some(&entry) {
                self.ledger.entries.insert(claim.path.to_owned(), entry);
                changed = true;
            }
        }
        if changed {
            self.write(ledger::FILE_NAME, self.ledger.text().as_bytes(), false)?;
        }
        self.publish().map(|()| removed)
    }

    fn publish(&mut self) -> Result<()> {
        let Some(staging) = &self.staging else {
            return Ok(());
        };
        if fs::rename(staging, &self.folder).is_ok() {
            self.staging = None;
            return Ok(());
        }
        // Another build made the folder meanwhile.
        fs::create_dir_all(&self.folder)
            .map_err(|cause| Error::io("make the folder", &self.folder, &cause))?;
        let mut merged = Ledger::read(&self.folder);
        for (path, entry) in &self.ledger.entries {
            files::update(
                &self.folder.join(path),
                &files::read_file(&staging.join(path))?,
            )?;
            let input = merged.input(&self.ledger.inputs[entry.input]);
            merged
                .entries
                .insert(path.clone(), Entry { input, ..*entry });
        }
        files::update(
            &self.folder.join(ledger::FILE_NAME),
            merged.text().as_bytes(),
        )
    }

    fn remove_stale(
        &mut self,
        claims: &[Claim],
        sweep: Sweep,
        spared: &[&str],
    ) -> Result<Vec<String>> {
        if self.ledger.entries.is_empty() {
            return Ok(Vec::new());
        }
        let claimed: HashSet<&str> = claims.iter().map(|claim| claim.path).collect();
        // A file that was once built by name, and is now gone, belongs to the folder that held it.
        let is_in_build = |(at, input): (usize, &String)| {
            let is_below = |&own: &usize| Path::new(input).starts_with(&self.ledger.inputs[own]);
            self.inputs.contains(&at)
                || self.inputs.iter().any(is_below) && !self.folder.join(input).exists()
        };
        let is_in_build: Vec<bool> = self
            .ledger
            .inputs
            .iter()
            .enumerate()
            .map(is_in_build)
            .collect();
        let is_swept = |entry: &Entry| match sweep {
            Sweep::Nothing => false,
            Sweep::SameInputs => is_in_build[entry.input],
            Sweep::Everything => true,
        };
        let stale = self
            .ledger
            .entries
            .iter()
            .filter(|(path, entry)| is_swept(entry) && !claimed.contains(&***path));
        let spared: HashSet<&str> = spared.iter().copied().collect();
        let is_spared = |path: &str| {
            path.match_indices(['.', '/'])
                .any(|(end, _)| spared.contains(&path[..end]))
        };
        let stale: Vec<String> = stale
            .map(|(path, _)| path.clone())
            .filter(|path| !is_spared(path))
            .collect();
        // Where case does not count, a shader whose name changed case has its output at the stale path.
        let fold = |path: &str| {
            if files::CASE_COUNTS {
                path.to_owned()
            } else {
                path.to_lowercase()
            }
        };
        let renamed: HashSet<String> = claimed
            .iter()
            .filter(|_| !stale.is_empty())
            .map(|path| fold(path))
            .collect();
        for path in &stale {
            if self.is_ours(path) && !renamed.contains(&fold(path)) {
                let file = self.folder.join(path);
                match fs::remove_file(&file) {
                    Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                        return Err(Error::io("remove", &file, &cause));
                    }
                    _ => {}
                }
                // Only an empty folder can be removed.
                for (end, _) in path.rmatch_indices('/') {
                    let _ = fs::remove_dir(self.folder.join(&path[..end]));
                }
            }
            self.ledger.entries.remove(path);
        }
        Ok(stale)
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        if let Some(staging) = &self.staging {
            let _ = fs::remove_dir_all(staging);
        }
    }
}

fn remove_all(mut entries: fs::ReadDir) -> io::Result<()> {
    entries.try_for_each(|entry| {
        let path = entry?.path();
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path))
    })
}
