//! Source front ends: WGSL, GLSL, HLSL and Slang to unoptimized SPIR-V.
//!
//! A build makes one [`Compilers`], loads each file as a [`Source`], asks [`choose_shaders`] which of them stand
//! alone, and runs a [`Job`] for each [`Variant`]. Loading reads every file that the source can include, and a
//! compiler sees only a copy of what was read. So a job's cache key is complete before it runs, and a file that is
//! saved during the build cannot poison the cache.

mod commands;
mod counters;
mod entry_points;
#[allow(dead_code)]
pub(crate) mod facts;
#[cfg(feature = "glslang")]
mod glslang;
mod includes;
mod job;
mod language;
mod logs;
mod message;
mod paths;
mod process;
mod programs;
mod scan;
mod settings;
mod source;
mod staging;
mod variants;
#[cfg(feature = "wgsl")]
mod wgsl;

use std::path::{Path, PathBuf};

pub(crate) use job::{Compiled, Job};
pub(crate) use language::{Language, Stage, is_source_name};
pub(crate) use message::{Located, Message};
pub(crate) use programs::ENVIRONMENT;
pub(crate) use settings::{EntryPoint, Settings, Tool, Value};
pub(crate) use source::{Source, choose_shaders};
pub(crate) use variants::{Row, Variant, Variants, variants_of_module};

use crate::error::Result;

/// What the jobs of one build share: files already read and programs already found.
pub(crate) struct Compilers {
    texts: includes::Texts,
    programs: programs::Programs,
    scratch: PathBuf,
}

impl Compilers {
    /// Outside compilers work under `scratch`, or the system's temporary folder. Their versions are remembered in
    /// the folder `memo`, so that a warm build starts no process.
    pub fn new(scratch: Option<PathBuf>, memo: Option<PathBuf>) -> Self {
        let scratch = paths::absolute(&scratch.unwrap_or_else(std::env::temp_dir));
        Self {
            texts: includes::Texts::default(),
            programs: programs::Programs::new(memo),
            scratch,
        }
    }

    /// Reads the source at `path`, in the shader folder `root`, with its includes. A fault waits in the result for
    /// `Source::variants`, so that the files to watch are known even then.
    pub fn load(&self, path: &Path, root: &Path, settings: &Settings) -> Source {
        Source::load(&self.texts, path, root, settings)
    }

    /// Chooses the compiler for one variant. The error for a missing compiler names no file: it is the same for all.
    pub fn job<'a>(&'a self, source: &'a Source, variant: &'a Variant) -> Result<Job<'a>> {
        Job::new(self, source, variant)
    }

    /// The outside programs that jobs have chosen so far.
    pub fn programs(&self) -> Vec<PathBuf> {
        self.programs.found()
    }
}
