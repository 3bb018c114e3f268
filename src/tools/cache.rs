//! The cache's folder, outside a build.

use std::path::Path;

use super::CacheUsage;
use crate::cache::{self, Store};
use crate::config::Builder;
use crate::error::Result;

/// A cache's folder, which need not exist. Only files with shaderpipe's own names are counted or removed.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// let builder = shaderpipe::Builder::new().cache_dir("cache");
/// builder.run()?;
/// let cache = shaderpipe::tools::CacheFolder::of(&builder)?.unwrap();
/// assert_eq!((cache.clear()?.entries, cache.usage()?.entries), (1, 0));
/// # Ok::<(), shaderpipe::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CacheFolder {
    store: Store,
    limit: u64,
}

impl CacheFolder {
    /// The cache that `builder` would use, if any.
    pub fn of(builder: &Builder) -> Result<Option<Self>> {
        Ok(builder.resolve()?.cache.map(|cache| Self {
            store: Store::new(cache.dir),
            limit: cache.max_bytes,
        }))
    }

    /// Reads a size as the `cache-size` setting does, such as `500M`.
    pub fn parse_size(text: &str) -> Result<u64> {
        cache::parse_size(text)
    }

    /// Where it lies.
    pub fn path(&self) -> &Path {
        self.store.folder()
    }

    /// The size, in bytes, that builds keep it below.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// What it holds.
    pub fn usage(&self) -> Result<CacheUsage> {
        self.store.usage()
    }

    /// Removes the least recently used entries until at most `bytes` are left. Gives what went and what is left.
    pub fn shrink_to(&self, bytes: u64) -> Result<(CacheUsage, CacheUsage)> {
        self.store.collect_garbage(bytes)
    }

    /// Removes every entry, and gives what went.
    pub fn clear(&self) -> Result<CacheUsage> {
        self.store.clear()
    }
}
