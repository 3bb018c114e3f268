//! From flags to builds: the flags that `build`, `check`, `watch` and `diff --base` share.

mod packages;
mod progress;
mod session;
mod setting_flags;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use shaderpipe::{Builder, Settings};

use crate::failure::{Failure, Outcome};
pub use packages::{Package, PackageArgs};
pub use session::SessionArgs;
pub use setting_flags::SettingFlags;

// What to build, and how.
#[derive(clap::Args, Clone)]
#[group(skip)]
pub struct BuildArgs {
    /// Folders or files of shaders. With none, Cargo finds the packages
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Build only the shaders that match, and leave the other outputs alone
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// How many shaders to work on at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: SettingArgs,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    pub packages: PackageArgs,
}

// These beat the settings in Cargo.toml, per-glob overrides included.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Settings")]
struct SettingArgs {
    #[command(flatten)]
    flags: SettingFlags<false>,
    /// Give a specialization constant this value, and freeze it
    #[arg(long, value_name = "NAME|ID=VALUE", value_parser = assignment)]
    specialize: Vec<(String, String)>,
    #[command(flatten)]
    sources: SourceArgs,
    /// Give any setting, in TOML
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

// The settings that `reflect` takes too.
#[derive(clap::Args, Clone)]
#[group(skip)]
pub struct SourceArgs {
    /// Define a macro
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Search this folder for includes
    #[arg(short = 'I', long, value_name = "DIR")]
    include_dir: Vec<PathBuf>,
    /// Read settings from a TOML file or a Cargo.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Cache")]
struct CacheArgs {
    /// The cache's folder [env: SHADERPIPE_CACHE_DIR]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Neither read nor write any cache
    #[arg(long)]
    no_cache: bool,
    /// The address of a cache server [env: SHADERPIPE_REMOTE_CACHE]
    #[arg(long, value_name = "URL", conflicts_with = "no_cache")]
    remote_cache: Option<String>,
    /// Upload nothing to the cache server
    #[arg(long)]
    remote_read_only: bool,
    /// Say why each shader was rebuilt, and why it was not proved
    #[arg(long)]
    explain: bool,
}

/// The paths on the command line, or one package.
pub struct Project {
    /// The package's name, or nothing.
    pub name: String,
    pub builder: Builder,
}

impl BuildArgs {
    /// Never empty. Each builder writes below `target/shaderpipe` unless it is told otherwise.
    pub fn projects(&self) -> Outcome<Vec<Project>> {
        if !self.paths.is_empty() {
            let builder = self.paths.iter().fold(self.for_paths()?, Builder::input);
            let builder =
                builder.default_out_dir(Path::new("target").join("shaderpipe").join("shaders"));
            return Ok(vec![Project {
                name: String::new(),
                builder,
            }]);
        }
        let mut projects = Vec::new();
        for package in self.packages.find()? {
            let builder = self.apply(package.builder());
            // Wrong settings show when the package is built.
            if self.packages.are_by_name() || builder.has_shaders().unwrap_or(true) {
                projects.push(Project {
                    name: package.name,
                    builder,
                });
            }
        }
        if projects.is_empty() {
            let advice =
                "add a `shaders` folder or run `cargo shaderpipe init`, or try --workspace";
            return Err(Failure::Fault(format!(
                "no package here has shaders; {advice}"
            )));
        }
        Ok(projects)
    }

    /// Whether `--explain` and `--strict` were given. They then count as not given.
    pub fn take_verdict_flags(&mut self) -> (bool, bool) {
        (
            std::mem::take(&mut self.cache.explain),
            self.settings.flags.take_switch("strict"),
        )
    }

    /// The flags' settings, for a build of paths.
    pub fn for_paths(&self) -> Outcome<Builder> {
        if self.packages.are_given() {
            return Err(Failure::Usage(
                "name paths or packages, not both; --config reads a Cargo.toml".into(),
            ));
        }
        Ok(self.apply(Builder::new()))
    }

    /// The flag's value, or the number of cores.
    pub fn jobs(&self) -> usize {
        self.jobs
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, usize::from)
    }

    /// Adds the flags' settings.
    pub fn apply(&self, builder: Builder) -> Builder {
        let mut builder = self.cache.apply(self.settings.apply(builder));
        if let Some(jobs) = self.jobs {
            builder = builder.jobs(jobs.get());
        }
        self.only
            .iter()
            .fold(builder, |builder, glob| builder.only(glob))
    }
}

impl SettingArgs {
    fn apply(&self, builder: Builder) -> Builder {
        let mut settings = self.sources.settings();
        for (constant, value) in &self.specialize {
            settings = settings.spec_default(constant, value).freeze(constant);
        }
        let builder = self.sources.configure(builder);
        let builder = self.set.iter().fold(builder, Builder::assign);
        self.flags.apply(builder).force(settings)
    }
}

impl SourceArgs {
    /// The defines and include folders.
    pub fn settings(&self) -> Settings {
        let settings = self
            .include_dir
            .iter()
            .fold(Settings::new(), Settings::include_dir);
        let defines = self
            .define
            .iter()
            .map(|define| define.split_once('=').unwrap_or((define, "1")));
        defines.fold(settings, |settings, (name, value)| {
            settings.define(name, value)
        })
    }

    /// Adds the settings file, if one is named.
    pub fn configure(&self, builder: Builder) -> Builder {
        self.config
            .iter()
            .cloned()
            .fold(builder, Builder::settings_file)
    }
}

impl CacheArgs {
    fn apply(&self, mut builder: Builder) -> Builder {
        if let Some(folder) = &self.cache_dir {
            builder = builder.cache(true).cache_dir(folder);
        }
        if self.no_cache {
            builder = builder.cache(false);
        }
        if self.remote_read_only {
            builder = builder.remote_read_only(true);
        }
        self.remote_cache
            .iter()
            .fold(builder, Builder::remote_cache)
            .explain(self.explain)
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name or an id, `=` and a value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
