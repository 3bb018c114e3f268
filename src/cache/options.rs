//! Where the cache is, and what the environment says about it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};

/// The size that a cache is kept below unless told otherwise.
const DEFAULT_MAX_BYTES: u64 = 1 << 30;
const DEFAULT_REMOTE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub dir: PathBuf,
    /// Tells apart the projects that share the folder, so that each is compared with its own last build. It is in
    /// no key.
    pub scope: String,
    pub max_bytes: u64,
    /// Whether to give the folder a .gitignore, which `cargo package` obeys too.
    pub hides_from_git: bool,
    pub remote: Option<RemoteOptions>,
}

#[derive(Clone)]
#[cfg_attr(
    not(feature = "remote-cache"),
    expect(dead_code, reason = "only the remote tier reads them all")
)]
pub(crate) struct RemoteOptions {
    pub url: String,
    pub read_only: bool,
    pub token: Option<String>,
    /// A PEM file of the certificates to trust, in place of the usual ones.
    pub certificates: Option<PathBuf>,
    /// For each request.
    pub timeout: Duration,
}

// The address may hold a password.
impl fmt::Debug for RemoteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteOptions")
            .field("read_only", &self.read_only)
            .finish_non_exhaustive()
    }
}

impl RemoteOptions {
    pub fn new(url: String) -> Self {
        Self {
            url,
            read_only: false,
            token: None,
            certificates: None,
            timeout: DEFAULT_REMOTE_TIMEOUT,
        }
    }
}

impl Options {
    pub fn new(dir: PathBuf, scope: String) -> Self {
        Self {
            dir,
            scope,
            max_bytes: DEFAULT_MAX_BYTES,
            hides_from_git: false,
            remote: None,
        }
    }

    /// Applies the variables for the size and the remote tier, as `read` gives them. An empty one is not set: that
    /// is how CI passes a secret that a fork may not see. The folder's variable is the caller's, as a flag beats it.
    pub fn apply_environment(
        &mut self,
        read: &mut dyn FnMut(&'static str) -> Option<String>,
    ) -> Result<()> {
        let mut read = |name| {
            read(name)
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let wrong =
            |name: &str, why: &str| Error::new(ErrorKind::Settings, format!("{name}: {why}"));
        if let Some(size) = read("SHADERPIPE_CACHE_MAX_SIZE") {
            self.max_bytes = parse_size(&size)
                .map_err(|error| wrong("SHADERPIPE_CACHE_MAX_SIZE", error.message()))?;
        }
        if let Some(url) = read("SHADERPIPE_REMOTE_CACHE") {
            let read_only = self.remote.as_ref().is_some_and(|remote| remote.read_only);
            self.remote = (url != "off").then(|| RemoteOptions {
                read_only,
                ..RemoteOptions::new(url)
            });
        }
        let Some(remote) = &mut self.remote else {
            return Ok(());
        };
        remote.token = read("SHADERPIPE_REMOTE_TOKEN");
        remote.certificates = read("SHADERPIPE_REMOTE_CA_FILE").map(PathBuf::from);
        if let Some(answer) = read("SHADERPIPE_REMOTE_READ_ONLY") {
            remote.read_only = match answer.to_ascii_lowercase().as_str() {
                "1" | "true" | "yes" | "on" => true,
                "0" | "false" | "no" | "off" => false,
                _ => {
                    return Err(wrong(
                        "SHADERPIPE_REMOTE_READ_ONLY",
                        &format!("`{answer}` is neither true nor false"),
                    ));
                }
            };
        }
        if let Some(seconds) = read("SHADERPIPE_REMOTE_TIMEOUT") {
            let parsed = seconds
                .parse()
                .ok()
                .filter(|seconds| (0.001..=3600.0).contains(seconds));
            let why = format!("`{seconds}` is not a number of seconds, up to 3600");
            remote.timeout = Duration::from_secs_f64(
                parsed.ok_or_else(|| wrong("SHADERPIPE_REMOTE_TIMEOUT", &why))?,
            );
        }
        Ok(())
    }
}

/// The folder for builds that belong to no Cargo project: `shaderpipe` in the user's cache folder, if there is one.
pub(crate) fn user_folder() -> Option<PathBuf> {
    let named = |name| {
        std::env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let caches = named("XDG_CACHE_HOME").or_else(|| match std::env::consts::OS {
        "windows" => named("LOCALAPPDATA"),
        "macos" => Some(named("HOME")?.join("Library/Caches")),
        _ => Some(named("HOME")?.join(".cache")),
    });
    Some(caches?.join("shaderpipe"))
}

/// Reads a size such as `4096`, `500M` or `1.5 GiB`. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<u64> {
    let parsed = parse_size::Config::new()
        .with_binary()
        .parse_size(text.trim());
    parsed.map_err(|_| {
        let message = format!("`{text}` is not a size such as 500M or 2G");
        Error::new(ErrorKind::Settings, message)
    })
}
