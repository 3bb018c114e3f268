//! The output folder: whole files or none, and unchanged ones untouched. `sweep` ends a build in it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::ledger::{self, Entry, Ledger, Origin};
use super::sweep::Claim;
use crate::cache::checksum;
use crate::config::Options;
use crate::error::{Error, Result};
use crate::files;

/// An output folder, open for one build.
pub(super) struct Outputs {
    pub folder: PathBuf,
    is_new: bool,
    /// Where a folder that does not exist yet is put together. One rename then publishes all of its files, where
    /// each would need a look for an old version and a rename of its own.
    staging: Option<PathBuf>,
    lock: Option<File>,
    has_written: AtomicBool,
    /// As it was when the build began.
    pub ledger: Ledger,
    /// For each input of this build, its place in the ledger.
    pub origins: Vec<usize>,
}

impl Outputs {
    pub fn open(folder: &Path, options: &Options) -> Result<Self> {
        let real = files::real_path(folder);
        let (mut ledger, is_new) = match fs::metadata(folder) {
            Ok(found) if found.is_dir() => (Ledger::read(folder, Vec::new()), false),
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
        // With a line break, it would be more than one line of the ledger.
        let way =
            |path: &PathBuf| files::relative(&real, &files::real_path(path)).replace('\n', " ");
        let manifest = options
            .manifest
            .as_ref()
            .filter(|_| options.has_own_inputs)
            .map(way);
        let origins = options.inputs.iter().map(|input| {
            ledger.place_of(Origin {
                input: way(input),
                manifest: manifest.clone(),
            })
        });
        Ok(Self {
            origins: origins.collect(),
            folder: if is_new { real } else { folder.to_owned() },
            is_new,
            staging: None,
            lock: None,
            has_written: AtomicBool::new(false),
            ledger,
        })
    }

    /// Whether an earlier build wrote the file that is now at `path`.
    pub fn is_ours(&self, path: &str) -> bool {
        let mut versions = self.ledger.versions(path).peekable();
        let found = versions.peek().and_then(|_| self.checksum_at(path));
        versions.any(|entry| Some(entry.checksum) == found)
    }

    pub fn checksum_at(&self, path: &str) -> Option<u64> {
        files::read_file(&self.folder.join(path))
            .ok()
            .map(|bytes| checksum(&bytes))
    }

    pub fn has_written(&self) -> bool {
        self.has_written.load(Ordering::Relaxed)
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
        let mut last = "";
        for path in paths {
            // In sorted order, a folder that was made is also above the path before.
            let shared = path.bytes().zip(last.bytes()).take_while(|(a, b)| a == b);
            let shared = shared.count();
            for (end, _) in path.match_indices('/').filter(|&(end, _)| end >= shared) {
                // A failure shows when a file is written, and then names its shader.
                let _ = fs::create_dir(files::join(staging, &path[..end]));
            }
            last = path;
        }
        Ok(())
    }

    /// What the last build left at `path`.
    pub fn read<'a>(&self, path: &str, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let path = self
            .staging
            .is_none()
            .then(|| files::join(&self.folder, path))?;
        files::read_open(File::open(&path).ok()?, &path, scratch).ok()
    }

    /// Gets ready to write these outputs, which then takes few calls for each.
    pub fn announce(&self, entries: Vec<(&str, Entry)>) -> Result<Writer<'_>> {
        let lock = match self.staging {
            Some(_) => None,
            None => self.lock_for(entries)?,
        };
        Ok(Writer {
            outputs: self,
            _lock: lock,
        })
    }

    /// Lists outputs that are about to be replaced in the folder itself, and gives its lock.
    fn lock_for(&self, entries: Vec<(&str, Entry)>) -> Result<Option<File>> {
        if entries.is_empty() {
            return Ok(None);
        }
        self.has_written.store(true, Ordering::Relaxed);
        let lock = ledger::lock(&self.folder);
        self.ledger.announce(&self.folder, entries).map(|()| lock)
    }

    fn stage(&self, staging: &Path, path: &str, bytes: &[u8]) -> Result<()> {
        let staged = files::join(staging, path);
        fs::write(&staged, bytes).map_err(|cause| {
            let _ = fs::remove_file(&staged);
            Error::io("write", &self.folder.join(path), &cause)
        })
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

    /// Puts a new folder in place, with its ledger, and says whether it did. If another build made the folder
    /// meanwhile, the files go there one by one.
    pub fn publish(&mut self, written: &[(&Claim, Entry)]) -> Result<bool> {
        let Some(staging) = &self.staging else {
            return Ok(false);
        };
        if !written.is_empty() {
            let entries = written.iter().map(|(claim, entry)| (claim.path, *entry));
            let text = ledger::text(&self.ledger.origins, entries.collect());
            self.stage(staging, ledger::FILE_NAME, text.as_bytes())?;
        }
        if fs::rename(staging, &self.folder).is_ok() {
            self.staging = None;
            return Ok(true);
        }
        fs::create_dir_all(&self.folder)
            .map_err(|cause| Error::io("make the folder", &self.folder, &cause))?;
        let is_stale = |(claim, entry): &&(&Claim, Entry)| {
            self.checksum_at(claim.path) != Some(entry.checksum)
        };
        let stale = written
            .iter()
            .filter(is_stale)
            .map(|(claim, entry)| (claim.path, *entry));
        let stale: Vec<_> = stale.collect();
        let _lock = self.lock_for(stale.clone())?;
        for (path, _) in stale {
            files::replace_with_folder(
                &self.folder.join(path),
                &files::read_file(&staging.join(path))?,
            )?;
        }
        Ok(false)
    }
}

/// The right to write the outputs that were announced.
pub(super) struct Writer<'a> {
    outputs: &'a Outputs,
    _lock: Option<File>,
}

impl Writer<'_> {
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        match &self.outputs.staging {
            Some(staging) => self.outputs.stage(staging, path, bytes),
            None => files::replace_with_folder(&files::join(&self.outputs.folder, path), bytes),
        }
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
