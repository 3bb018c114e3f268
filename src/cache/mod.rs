//! Results of earlier builds, found by the hash of all that they depend on.
//!
//! The cache can make a build faster, never make it fail: each fault is a miss, and at most one warning a tier.

mod entry;
mod history;
#[cfg(feature = "remote-cache")]
mod http;
mod options;
#[cfg(feature = "remote-cache")]
mod proxy;
mod recipe;
#[cfg_attr(not(feature = "remote-cache"), path = "no_remote.rs")]
mod remote;
mod store;
mod stored;
mod wire;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

pub(crate) use entry::Entry;
pub use options::parse_size;
pub(crate) use options::{Options, RemoteOptions, user_folder};
pub(crate) use recipe::{Digest, Recipe};
pub use store::Store;
#[cfg(feature = "tools")]
pub use store::Usage;
pub(crate) use store::{REPORT_FILE, VERSIONS_FOLDER};
pub(crate) use stored::{Stored, stored};
pub(crate) use wire::{Reader, checksum};

use history::{History, Lookup};
use remote::Remote;
use store::Kind;

/// Why a look-up found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    Absent,
    Damaged,
}

/// The cache, for the length of one build.
pub(crate) struct Cache {
    store: Store,
    project: Digest,
    max_bytes: u64,
    hides_from_git: bool,
    remote: Option<Remote>,
    lookups: Mutex<Vec<Lookup>>,
    history: OnceLock<Option<History>>,
    added_bytes: AtomicU64,
    downloads: AtomicU64,
    write_fault: OnceLock<String>,
}

impl Cache {
    /// Touches neither the disk nor the network.
    pub fn open(options: Options) -> Self {
        Self {
            store: Store::new(options.dir),
            project: Digest::of(options.scope.as_bytes()),
            max_bytes: options.max_bytes,
            hides_from_git: options.hides_from_git,
            remote: options.remote.map(Remote::new),
            lookups: Mutex::default(),
            history: OnceLock::new(),
            added_bytes: AtomicU64::new(0),
            downloads: AtomicU64::new(0),
            write_fault: OnceLock::new(),
        }
    }

    /// The result of `recipe`, from the folder or else the server. `shader` only serves later explanations.
    pub fn get(&self, shader: &str, recipe: &Recipe) -> Result<Entry, Miss> {
        let key = recipe.key();
        let local = match self.store.read(Kind::Entry, &key) {
            Ok(file) => Entry::decode(&file, &key).ok_or(Miss::Damaged),
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                Err(Miss::Absent)
            }
            Err(_) => Err(Miss::Damaged),
        };
        let lookup = Lookup {
            shader: shader.to_owned(),
            recipe: recipe.clone(),
            key,
            is_hit: local.is_ok(),
        };
        self.lookups
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(lookup);
        local.or_else(|miss| {
            let (entry, file) = self
                .remote
                .as_ref()
                .and_then(|remote| remote.get(&key))
                .ok_or(miss)?;
            self.downloads.fetch_add(1, Ordering::Relaxed);
            self.write(Kind::Entry, &key, &file);
            Ok(entry)
        })
    }

    /// Stores the result of `recipe`, in place of any other.
    pub fn put(&self, recipe: &Recipe, entry: &Entry) {
        let key = recipe.key();
        let file = entry.encode(&key);
        if file.len() as u64 > entry::MAX_ENTRY_BYTES {
            return;
        }
        self.write(Kind::Entry, &key, &file);
        if let Some(remote) = &self.remote {
            remote.put(&key, file);
        }
    }

    fn write(&self, kind: Kind, key: &Digest, file: &[u8]) {
        match self.store.write(kind, key, file) {
            Ok(()) => {
                _ = self
                    .added_bytes
                    .fetch_add(file.len() as u64, Ordering::Relaxed)
            }
            // The history is a convenience: a read-only cache that has every entry deserves no warning.
            Err(_) if kind == Kind::History => {}
            Err(error) => {
                let folder = self.store.folder().display();
                self.write_fault.get_or_init(|| {
                    format!("the cache in {folder} is not updated: {}", error.message())
                });
            }
        }
    }

    /// Why `get` missed, in words. The first call reads what the project's last build looked up.
    pub fn explain(&self, shader: &str, recipe: &Recipe, miss: Miss) -> String {
        if miss == Miss::Damaged {
            return "its cache entry was damaged or unreadable".into();
        }
        let Some(history) = self
            .history
            .get_or_init(|| History::load(&self.store, &self.project))
        else {
            return "the cache knows of no earlier build".into();
        };
        match history.parts(shader, recipe.stage) {
            // Verifying is a stage of its own only where the verdict stored with the module is for other seeds.
            None if recipe.stage == "verify" && history.parts(shader, "optimize").is_some() => {
                "the number of seeds changed since it was optimized".into()
            }
            None => "it is new since the last build".into(),
            Some(old) if old == recipe.parts => {
                "nothing changed, but the cache holds no result for it".into()
            }
            Some(old) => match recipe::differences(old, &recipe.parts) {
                found if found.is_empty() => "the order of its inputs changed".into(),
                found => found.join("; "),
            },
        }
    }

    /// How many entries have come from the server.
    pub fn downloads(&self) -> u64 {
        self.downloads.load(Ordering::Relaxed)
    }

    /// Ends the build: waits for uploads, marks what was used and keeps the size in bounds. Gives the warnings.
    pub fn finish(self) -> Vec<String> {
        let lookups =
            std::mem::take(&mut *self.lookups.lock().unwrap_or_else(PoisonError::into_inner));
        // Where the cache's last build used the same entries, they are the most recent already.
        let fingerprint = history::fingerprint(&self.project, &lookups);
        if !lookups.is_empty()
            && (self.added_bytes.load(Ordering::Relaxed) > 0 || !self.store.was_last(fingerprint))
        {
            let now = SystemTime::now();
            lookups
                .iter()
                .filter(|lookup| lookup.is_hit)
                .for_each(|lookup| self.store.touch(&lookup.key, now));
            self.write(Kind::History, &self.project, &history::encode(&lookups));
            self.store.set_last(fingerprint);
        }
        let mut warnings = Vec::from_iter(self.write_fault.into_inner());
        let added = self.added_bytes.into_inner();
        if added > 0 {
            if self.hides_from_git {
                self.store.hide_from_git();
            }
            match self.store.account(added, self.max_bytes) {
                Err(error) if warnings.is_empty() => {
                    warnings.push(format!("the cache cannot be shrunk: {error}"))
                }
                _ => {}
            }
        }
        warnings.extend(self.remote.and_then(Remote::finish));
        warnings
    }
}
