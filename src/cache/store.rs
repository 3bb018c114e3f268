//! The cache's folder. The user may keep other things there, so only files with names of our making are touched.
//!
//! ```text
//! a/a0…ff.spc-entry     an entry, under the first digit of its key
//! b/b1…ee.spc-build     what the last build of one project looked up
//! shaderpipe.usage      bytes added since the folder was last measured, one number a line
//! shaderpipe.last       a fingerprint of the entries that were marked as used last
//! ```
//!
//! There are no locks. A file appears by rename, whole, and any file may vanish at any time.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Digest;
use super::entry::MAX_ENTRY_BYTES;
use crate::error::{Error, Result};
use crate::files::replace_with_folder;

const SHARDS: &str = "0123456789abcdef";
const USAGE: &str = "shaderpipe.usage";
const LAST: &str = "shaderpipe.last";
/// A file's name and content. It names only our files.
const GIT_IGNORE: (&str, &str) = (
    ".gitignore",
    "# Written by shaderpipe.\n/.gitignore\n/shaderpipe.*\n/shaderpipe-report.json\n*.spc-*\n.shaderpipe-*\n",
);
/// Where a build keeps its compilers' versions, in the cache's folder.
pub(crate) const VERSIONS_FOLDER: &str = "shaderpipe.compilers";
/// The report that a build leaves unasked, in the cache's folder if it has no other.
pub(crate) const REPORT_FILE: &str = "shaderpipe-report.json";
/// A temporary file of this age belongs to a build that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
/// A longer usage file is replaced by a new measurement.
const MAX_USAGE_LINES: usize = 4096;

/// The kinds of file that the shards hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Entry,
    History,
    Temporary,
}

impl Kind {
    fn extension(self) -> &'static str {
        match self {
            Self::Entry => ".spc-entry",
            Self::History => ".spc-build",
            Self::Temporary => ".tmp",
        }
    }

    fn of(name: &str) -> Option<Self> {
        let is_key =
            |stem: &str| stem.len() == 64 && stem.chars().all(|digit| SHARDS.contains(digit));
        [Self::Entry, Self::History, Self::Temporary]
            .into_iter()
            .find(|&kind| {
                let Some(stem) = name.strip_suffix(kind.extension()) else {
                    return false;
                };
                if kind == Self::Temporary {
                    stem.starts_with(".shaderpipe-")
                } else {
                    is_key(stem)
                }
            })
    }

    /// Where the file with this key lies below the cache's folder.
    fn name(self, key: &Digest) -> String {
        let hex = key.hex();
        [&hex[..1], "/", &hex, self.extension()].concat()
    }
}

struct Found {
    path: PathBuf,
    kind: Kind,
    bytes: u64,
    used: SystemTime,
}

/// An amount of cached data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// How many results.
    pub entries: u64,
    /// Their size, with that of the cache's own records.
    pub bytes: u64,
    /// When the least and the most recently used result were last used.
    pub used: Option<(SystemTime, SystemTime)>,
}

impl Usage {
    fn add(&mut self, file: &Found) {
        self.bytes += file.bytes;
        if file.kind == Kind::Entry {
            self.entries += 1;
            let (first, last) = self.used.unwrap_or((file.used, file.used));
            self.used = Some((first.min(file.used), last.max(file.used)));
        }
    }
}

/// A cache folder, which need not exist.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The cache in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    /// Where it lies.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// One read, for most entries. One that falls short is left for the checksum to find.
    pub(super) fn read(&self, kind: Kind, key: &Digest) -> io::Result<Vec<u8>> {
        const USUAL_BYTES: usize = 16 << 10;
        let mut file = File::open(self.folder.join(kind.name(key)))?;
        let mut bytes = vec![0; USUAL_BYTES];
        let count = file.read(&mut bytes)?;
        bytes.truncate(count);
        // See `files::read_open`.
        if count % 512 == 0 {
            let size = file.metadata()?.len();
            if size > MAX_ENTRY_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            let mut whole = vec![0; count.max(size as usize)];
            whole[..count].copy_from_slice(&bytes);
            file.read_exact(&mut whole[count..])?;
            return Ok(whole);
        }
        Ok(bytes)
    }

    /// Nothing is synced: what a power cut tears fails its checksum.
    pub(super) fn write(&self, kind: Kind, key: &Digest, bytes: &[u8]) -> Result<()> {
        replace_with_folder(&self.folder.join(kind.name(key)), bytes)
    }

    /// Marks an entry as used. A failure, as in a read-only cache, only makes it look older.
    pub(super) fn touch(&self, key: &Digest, now: SystemTime) {
        let path = self.folder.join(Kind::Entry.name(key));
        let _ = File::options()
            .write(true)
            .open(path)
            .and_then(|file| file.set_modified(now));
    }

    pub(super) fn was_last(&self, fingerprint: u64) -> bool {
        fs::read(self.folder.join(LAST)).is_ok_and(|found| found == fingerprint.to_le_bytes())
    }

    /// If this is torn or lost, the next build marks its entries again.
    pub(super) fn set_last(&self, fingerprint: u64) {
        let _ = replace_with_folder(&self.folder.join(LAST), &fingerprint.to_le_bytes());
    }

    /// Leaves a .gitignore that is there already as it is.
    pub(super) fn hide_from_git(&self) {
        let file = File::create_new(self.folder.join(GIT_IGNORE.0));
        let _ = file.and_then(|mut file| file.write_all(GIT_IGNORE.1.as_bytes()));
    }

    /// Counts `added` bytes, and shrinks the cache if that takes it past `limit`. It goes a tenth below, so that a
    /// full cache is not measured again by every build.
    pub(super) fn account(&self, added: u64, limit: u64) -> Result<()> {
        let path = self.folder.join(USAGE);
        let estimate = fs::read_to_string(&path)
            .ok()
            .filter(|text| text.lines().count() < MAX_USAGE_LINES)
            .and_then(|text| {
                text.lines().try_fold(added, |sum, line| {
                    Some(sum.saturating_add(line.parse().ok()?))
                })
            });
        if estimate.is_some_and(|bytes| bytes <= limit) {
            let appended = File::options().append(true).open(&path);
            if appended
                .and_then(|mut file| file.write_all(format!("{added}\n").as_bytes()))
                .is_ok()
            {
                return Ok(());
            }
        }
        let files = self.list()?;
        let over = files.iter().map(|file| file.bytes).sum::<u64>() > limit;
        self.shrink(files, if over { limit - limit / 10 } else { limit })
            .map(drop)
    }

    /// What the cache holds.
    #[cfg(feature = "tools")]
    pub fn usage(&self) -> Result<Usage> {
        let mut usage = Usage::default();
        self.list()?.iter().for_each(|file| usage.add(file));
        Ok(usage)
    }

    /// Removes the least recently used entries until at most `limit` bytes are left, and what killed builds left
    /// behind. Gives what was removed and what is left.
    #[cfg(feature = "tools")]
    pub fn collect_garbage(&self, limit: u64) -> Result<(Usage, Usage)> {
        self.shrink(self.list()?, limit)
    }

    fn shrink(&self, mut files: Vec<Found>, limit: u64) -> Result<(Usage, Usage)> {
        files.sort_by(|a, b| (b.used, &b.path).cmp(&(a.used, &a.path)));
        let (mut removed, mut left, mut full) = (Usage::default(), Usage::default(), false);
        for file in &files {
            let goes = if file.kind == Kind::Temporary {
                file.used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
            } else {
                full |= left.bytes + file.bytes > limit;
                full
            };
            if goes {
                remove(&file.path)?;
                removed.add(file);
            } else {
                left.add(file);
            }
        }
        if !files.is_empty() {
            // Without it the next build measures the folder again, which is only slower.
            let _ = replace_with_folder(
                &self.folder.join(USAGE),
                format!("{}\n", left.bytes).as_bytes(),
            );
        }
        Ok((removed, left))
    }

    /// Removes all files of ours, and says what they were.
    #[cfg(feature = "tools")]
    pub fn clear(&self) -> Result<Usage> {
        let (files, mut removed) = (self.list()?, Usage::default());
        for file in &files {
            remove(&file.path)?;
            removed.add(file);
        }
        [USAGE, LAST, REPORT_FILE]
            .iter()
            .try_for_each(|name| remove(&self.folder.join(name)))?;
        let ignore = self.folder.join(GIT_IGNORE.0);
        if fs::read(&ignore).is_ok_and(|found| found == GIT_IGNORE.1.as_bytes()) {
            remove(&ignore)?;
        }
        let versions = self.folder.join(VERSIONS_FOLDER);
        if versions
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
        {
            let memos = children(&versions)?.into_iter().map(|memo| memo.path());
            memos
                .filter(|memo| memo.extension().is_some_and(|it| it == "version"))
                .try_for_each(|memo| remove(&memo))?;
        }
        let mut shards: Vec<_> = files.iter().filter_map(|file| file.path.parent()).collect();
        shards.dedup();
        for shard in shards.into_iter().chain([&*versions]) {
            // This fails, as it should, where the folder holds somebody else's file.
            let _ = fs::remove_dir(shard);
        }
        Ok(removed)
    }

    /// Our files, shard by shard. Links are not followed.
    fn list(&self) -> Result<Vec<Found>> {
        let mut files = Vec::new();
        for shard in children(&self.folder)? {
            let is_shard = shard
                .file_name()
                .to_str()
                .is_some_and(|name| name.len() == 1 && SHARDS.contains(name));
            if !is_shard || !shard.file_type().is_ok_and(|found| found.is_dir()) {
                continue;
            }
            for file in children(&shard.path())? {
                let Some(kind) = file.file_name().to_str().and_then(Kind::of) else {
                    continue;
                };
                let Some(facts) = file.metadata().ok().filter(fs::Metadata::is_file) else {
                    continue;
                };
                let used = facts.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                files.push(Found {
                    path: file.path(),
                    kind,
                    bytes: facts.len(),
                    used,
                });
            }
        }
        Ok(files)
    }
}

fn children(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|cause| Error::io("read", folder, &cause)),
    }
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::io("remove", path, &cause))
        }
        _ => Ok(()),
    }
}
