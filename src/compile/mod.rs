//! Source front ends: WGSL, WESL, GLSL, HLSL and Slang to unoptimized SPIR-V, and to linked WGSL.
//!
//! A build makes one [`Compilers`], loads each file as a [`Source`], asks which of them stand alone,
//! and runs a [`Job`] for each [`Variant`]. Loading reads every file that the source can include, and a
//! compiler sees only a copy of what was read. So a job's cache key is complete before it runs, and a file that is
//! saved during the build cannot poison the cache.

mod arguments;
mod commands;
mod counters;
mod entry_points;
#[cfg_attr(not(feature = "wgsl"), allow(dead_code))]
pub(crate) mod facts;
#[cfg(feature = "glslang")]
mod glslang;
mod graph;
pub(crate) mod groups;
#[cfg_attr(not(feature = "wesl"), allow(dead_code))]
mod imports;
mod includes;
mod job;
mod language;
pub(crate) mod lint_codes;
mod logs;
mod message;
pub(crate) mod needs;
mod output;
mod packages;
pub(crate) mod pairs;
mod paths;
mod process;
mod programs;
mod registers;
mod scan;
mod settings;
mod source;
mod staging;
mod texts;
mod tokens;
pub(crate) mod translate;
mod variants;
mod versions;
#[cfg(feature = "wgsl")]
mod wgsl;

use std::path::{Path, PathBuf};

pub(crate) use job::{Compiled, Job};
pub(crate) use language::{Language, Stage, is_source_name};
pub(crate) use message::Message;
pub(crate) use output::Emitted;
pub use output::{BoundsChecks, Emit, Target};
pub(crate) use programs::ENVIRONMENT;
pub(crate) use registers::{MAX_REGISTER_SHIFT, REGISTER_KINDS};
pub(crate) use settings::{EntryPoint, Settings, Tool, Value, is_identifier};
pub(crate) use source::Source;
pub(crate) use variants::{Row, Variant, Variants, variants_of_module};

use crate::error::{Error, ErrorKind, Result};

/// What the jobs of one build share: files already read and programs already found.
pub(crate) struct Compilers {
    includes: includes::Includes,
    arguments: arguments::Digests,
    programs: programs::Programs,
    copies: staging::Copies,
}

impl Compilers {
    /// Outside compilers work under `scratch`, or the system's temporary folder. Their versions are remembered in
    /// the folder `memo`, so that a warm build starts no process.
    pub fn new(scratch: Option<PathBuf>, memo: Option<PathBuf>) -> Self {
        let scratch = paths::absolute(&scratch.unwrap_or_else(std::env::temp_dir));
        Self {
            includes: includes::Includes::default(),
            arguments: arguments::Digests::default(),
            programs: programs::Programs::new(memo),
            copies: staging::Copies::new(scratch),
        }
    }

    /// Reads the source at `path`, in the shader folder `root`, with its includes. A fault waits in the result for
    /// `Source::variants`, so that the files to watch are known even then.
    pub fn load(&self, path: &Path, root: &Path, settings: &Settings) -> Source {
        Source::load(&self.includes, path, root, settings)
    }

    /// Chooses the compiler for one variant. The error for a missing compiler names no file: it is the same for all.
    pub fn job<'a>(&'a self, source: &'a Source, variant: &'a Variant) -> Result<Job<'a>> {
        Job::new(self, source, variant)
    }

    /// The sources and includes that were read, the paths where a new file would change what is included, and the
    /// outside programs that jobs have chosen.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        [self.includes.dependencies(), self.programs.found()].concat()
    }

    /// The paths, in folders that are not the project's to watch, where a new file would count: a compiler earlier
    /// on `PATH`, or a `wesl.toml`.
    pub fn awaited(&self) -> Vec<PathBuf> {
        [self.includes.awaited(), self.programs.awaited()].concat()
    }

    /// Whether another `PATH` could choose another compiler.
    pub fn has_searched_path(&self) -> bool {
        self.programs.has_searched_path()
    }
}

/// Names no file, since it is the same for all.
pub(crate) fn needs_feature(subject: &str, feature: &str) -> Error {
    let message = format!(
        "{subject} needs shaderpipe's `{feature}` feature: add `features = [\"{feature}\"]` to the shaderpipe build \
         dependency, or run `cargo shaderpipe init`"
    );
    Error::new(ErrorKind::Compile, message)
}
