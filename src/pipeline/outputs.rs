//! The output folder: whole files or none, unchanged ones untouched, and stale ones removed.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::ledger::{self, Entry, Ledger};
use crate::error::{Error, Result};
use crate::files;

/// An output folder, open for one build.
pub(super) struct Outputs {
    folder: PathBuf,
    /// Where a folder that does not exist yet is put together. One rename then publishes all of its files, where
    /// each would need a look for an old version and a rename of its own.
    staging: Option<PathBuf>,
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
        let (mut ledger, mut staging) = (Ledger::default(), None);
        match fs::metadata(folder) {
            Ok(found) if found.is_dir() => ledger = Ledger::read(folder),
            Ok(_) => return Err(Error::io("make the folder", folder, &std::io::ErrorKind::NotADirectory.into())),
            Err(_) => staging = Some(files::temporary_beside(&real)),
        }
        let inputs = inputs.iter().map(|input| ledger.input(&files::relative(&real, &files::real_path(input))));
        let inputs = inputs.collect();
        let folder = if staging.is_some() { real } else { folder.to_owned() };
        Ok(Self { folder, staging, ledger, inputs })
    }

    /// Whether an earlier build wrote the file that is now at `path`.
    pub fn is_ours(&self, path: &str) -> bool {
        let is_intact = |entry: &Entry| {
            files::read_file(&self.folder.join(path)).is_ok_and(|bytes| ledger::checksum(&bytes) == entry.checksum)
        };
        self.ledger.entries.get(path).is_some_and(is_intact)
    }

    /// Makes the folders of a new output folder, each once. `paths` are all that may be written.
    pub fn prepare<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        let Some(staging) = &self.staging else { return Ok(()) };
        let failed = |cause| Error::io("make the folder", &self.folder, &cause);
        fs::create_dir_all(staging).map_err(failed)?;
        let mut made = HashSet::new();
        for (folder, _) in paths.filter_map(|path| path.rsplit_once('/')) {
            if made.contains(folder) {
                continue;
            }
            for end in folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]) {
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
        self.staging.is_none().then(|| files::read_into(&files::join(&self.folder, path), scratch).ok())?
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
        Ok(ledger::checksum(bytes))
    }

    /// Removes stale outputs, records the rest, and publishes a new folder. Gives the paths removed.
    /// Nothing that may come from a file or folder in `spared` is stale.
    pub fn finish(mut self, claims: &[Claim], sweep: Sweep, spared: &[&str]) -> Result<Vec<String>> {
        let removed = self.remove_stale(claims, sweep, spared)?;
        let mut changed = !removed.is_empty();
        for claim in claims {
            let Some(checksum) = claim.checksum else { continue };
            let entry = Entry { input: self.inputs[claim.input], checksum };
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
        let Some(staging) = &self.staging else { return Ok(()) };
        if fs::rename(staging, &self.folder).is_ok() {
            self.staging = None;
            return Ok(());
        }
        // Another build made the folder meanwhile.
        fs::create_dir_all(&self.folder).map_err(|cause| Error::io("make the folder", &self.folder, &cause))?;
        let mut merged = Ledger::read(&self.folder);
        for (path, entry) in &self.ledger.entries {
            files::update(&self.folder.join(path), &files::read_file(&staging.join(path))?)?;
            let input = merged.input(&self.ledger.inputs[entry.input]);
            merged.entries.insert(path.clone(), Entry { input, ..*entry });
        }
        files::update(&self.folder.join(ledger::FILE_NAME), merged.text().as_bytes())
    }

    fn remove_stale(&mut self, claims: &[Claim], sweep: Sweep, spared: &[&str]) -> Result<Vec<String>> {
        if self.ledger.entries.is_empty() {
            return Ok(Vec::new());
        }
        let claimed: HashSet<&str> = claims.iter().map(|claim| claim.path).collect();
        let is_swept = |entry: &Entry| match sweep {
            Sweep::Nothing => false,
            Sweep::SameInputs => self.inputs.contains(&entry.input),
            Sweep::Everything => true,
        };
        let stale = self.ledger.entries.iter().filter(|(path, entry)| is_swept(entry) && !claimed.contains(&***path));
        let spared: HashSet<&str> = spared.iter().copied().collect();
        let is_spared = |path: &str| path.match_indices(['.', '/']).any(|(end, _)| spared.contains(&path[..end]));
        let stale: Vec<String> = stale.map(|(path, _)| path.clone()).filter(|path| !is_spared(path)).collect();
        // Where case does not count, a shader whose name changed case has its output at the stale path.
        let fold = |path: &str| if files::CASE_COUNTS { path.to_owned() } else { path.to_lowercase() };
        let renamed: HashSet<String> = claimed.iter().filter(|_| !stale.is_empty()).map(|path| fold(path)).collect();
        for path in &stale {
            if self.is_ours(path) && !renamed.contains(&fold(path)) {
                let file = self.folder.join(path);
                match fs::remove_file(&file) {
                    Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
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
