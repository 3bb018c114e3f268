//! `cache stats`, `cache gc` and `cache clear`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indicatif::{HumanBytes, HumanCount, HumanDuration};
use serde_json::json;
use shaderpipe::Builder;
use shaderpipe::tools::{CacheFolder, CacheUsage, one_line};

use super::project::PackageArgs;
use crate::failure::{Failure, Outcome};
use crate::files::print;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show where the cache is and what it holds
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Remove the least recently used entries, down to a size
    Gc {
        /// The size to shrink to, such as 500M [default: the cache's limit]
        #[arg(long, value_name = "SIZE", value_parser = CacheFolder::parse_size)]
        max_size: Option<u64>,
        #[command(flatten)]
        which: Which,
    },
    /// Remove every entry. Other files in the folder stay
    Clear {
        #[command(flatten)]
        which: Which,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The cache's folder [env: SHADERPIPE_CACHE_DIR] [default: the package's, or outside one the user's]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    #[command(flatten)]
    packages: PackageArgs,
}

impl Which {
    /// The caches that builds started here would use.
    fn caches(&self) -> Outcome<Vec<CacheFolder>> {
        let is_named = self.cache_dir.is_some()
            || std::env::var_os("SHADERPIPE_CACHE_DIR").is_some_and(|it| !it.is_empty());
        let here = std::env::current_dir().unwrap_or_default();
        let in_project = here
            .ancestors()
            .any(|folder| folder.join("Cargo.toml").is_file());
        let packages = match (self.packages.are_given(), in_project) {
            (false, false) => Vec::new(),
            // The folder is known, so the package is only asked for its limit.
            (false, true) if is_named => self.packages.find().unwrap_or_default(),
            _ => self.packages.find()?,
        };
        let builders = packages.iter().map(|package| package.builder());
        let mut builders: Vec<Builder> = builders
            .filter(|builder| builder.has_shaders().unwrap_or(true))
            .collect();
        if builders.is_empty() && (is_named || !self.packages.are_given()) {
            builders.push(Builder::new());
        }
        let mut found = Vec::new();
        for builder in builders {
            let builder = self
                .cache_dir
                .iter()
                .fold(builder.cache(true), Builder::cache_dir);
            found.extend(CacheFolder::of(&builder)?);
        }
        // Of the packages that share a folder, the one with the lowest limit decides, as it would in a build.
        found.sort_by_key(|cache| (cache.path().to_owned(), cache.limit()));
        found.dedup_by(|later, first| later.path() == first.path());
        if found.is_empty() {
            return Err(Failure::Fault(
                "no cache is in use here; name one with --cache-dir".into(),
            ));
        }
        Ok(found)
    }
}

pub fn run(action: Action) -> Outcome {
    let (Action::Stats { which, .. } | Action::Gc { which, .. } | Action::Clear { which }) =
        &action;
    let mut listed = Vec::new();
    for cache in which.caches()? {
        let (folder, limit) = (shown(cache.path()), cache.limit());
        match action {
            Action::Stats { json: true, .. } => {
                let CacheUsage { entries, bytes, .. } = cache.usage()?;
                listed.push(json!({"folder": folder, "entries": entries, "bytes": bytes, "max_bytes": limit}));
            }
            Action::Stats { .. } => print(stats(&folder, cache.usage()?, limit).as_bytes())?,
            Action::Gc { max_size, .. } => {
                let (removed, left) = cache.shrink_to(max_size.unwrap_or(limit))?;
                print(
                    format!(
                        "{folder}: removed {}, kept {}\n",
                        amount(removed),
                        amount(left)
                    )
                    .as_bytes(),
                )?;
            }
            Action::Clear { .. } => {
                print(format!("{folder}: removed {}\n", amount(cache.clear()?)).as_bytes())?
            }
        }
    }
    if listed.is_empty() {
        Ok(())
    } else {
        print(format!("{:#}\n", json!({"version": 1, "caches": listed})).as_bytes())
    }
}

fn shown(folder: &Path) -> String {
    one_line(&folder.to_string_lossy())
}

fn amount(usage: CacheUsage) -> String {
    let noun = if usage.entries == 1 {
        "entry"
    } else {
        "entries"
    };
    format!(
        "{} {noun} ({})",
        HumanCount(usage.entries),
        HumanBytes(usage.bytes)
    )
}

fn stats(folder: &str, usage: CacheUsage, limit: u64) -> String {
    let (entries, size, limit) = (
        HumanCount(usage.entries),
        HumanBytes(usage.bytes),
        HumanBytes(limit),
    );
    let ago = |time: SystemTime| HumanDuration(time.elapsed().unwrap_or_default());
    let used = usage.used.map(|(first, last)| {
        format!(
            "  newest   {} ago\n  oldest   {} ago\n",
            ago(last),
            ago(first)
        )
    });
    format!(
        "{folder}\n  entries  {entries}\n  size     {size} of {limit}\n{}",
        used.unwrap_or_default()
    )
}
