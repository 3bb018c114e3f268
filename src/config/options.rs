//! Settings once they are all applied.

use std::error::Error as StdError;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Glob, Settings};
use crate::edit::{Editor, Remap, wrappers};
use crate::error::Result;
use crate::opt::{self, Preset, Specialization};
use crate::{cache, compile, files, validate};

/// Is told the path of each shader that is done, and how many there are in all.
pub(crate) type Progress = Arc<dyn Fn(&str, usize) + Send + Sync>;

/// What holds for a whole build.
#[derive(Default)]
pub(crate) struct Options {
    pub manifest: Option<PathBuf>,
    /// Whether the package's own manifest has a table of settings.
    pub has_table: bool,
    /// Whether the package is a copy that Cargo made: packaged, vendored or downloaded.
    pub is_copy: bool,
    /// A warning that such a copy would lack settings of the workspace.
    pub left_behind: Option<String>,
    /// Whether the inputs are the package's own, and not named by the caller.
    pub has_own_inputs: bool,
    /// The `dirs` setting, which counts unless `inputs` were named.
    pub dirs: Option<Vec<PathBuf>>,
    pub inputs: Vec<PathBuf>,
    /// Whether these inputs are all that the output folder ever holds.
    pub owns_out_dir: bool,
    pub include: Vec<Glob>,
    pub exclude: Vec<Glob>,
    /// Narrows one build to some of the shaders. The outputs of the rest stay.
    pub only: Vec<Glob>,

    /// `OUT_DIR`, or its like for the plugin. The outputs, the cache and the report go here by default.
    pub work_dir: Option<PathBuf>,
    pub is_build_script: bool,
    /// Whether other packages are built with the same `only`.
    pub is_one_of_several: bool,
    pub out_dir: Option<PathBuf>,
    pub code_file: Option<PathBuf>,
    pub no_code: bool,
    pub bytemuck: bool,
    /// The other settings of the generated Rust.
    pub rust: crate::codegen::Options,
    pub reports: Vec<PathBuf>,
    pub keep_modules: bool,
    /// Whether the caller writes a report of its own, so that none need be left in the cache's folder.
    pub is_reported: bool,
    /// Writes neither modules, nor code, nor a report, whatever the other settings say.
    pub dry_run: bool,

    pub no_cache: bool,
    pub cache_dir: Option<PathBuf>,
    /// Whether a settings file named that folder, so that it is likely to lie in a repository.
    pub is_cache_in_project: bool,
    pub cache_size: Option<u64>,
    pub remote_cache: Option<String>,
    pub remote_read_only: bool,
    /// The above and the environment, put together.
    pub cache: Option<cache::Options>,
    pub explain: bool,

    pub jobs: Option<usize>,
    /// The part to build, counted from 0, and the number of parts.
    pub shard: Option<(usize, usize)>,
    pub deny_warnings: bool,
    pub progress: Option<Progress>,
    pub checking: Checking,

    pub base: Settings,
    pub overrides: Vec<(Glob, Settings)>,
    /// How many of them are the workspace's, and so need match no shader of this package.
    pub inherited_overrides: usize,
    /// `SHADERPIPE_OPT` and flags, which beat every override.
    pub forced: Settings,
    /// Takes the paths below the first folder from the second instead.
    pub rebase: Option<(PathBuf, PathBuf)>,

    /// The files and the environment variables that these options came from.
    pub files_read: Vec<PathBuf>,
    pub variables_read: Vec<&'static str>,
}

/// What only `check` uses.
#[derive(Default)]
pub(crate) struct Checking {
    pub is_on: bool,
    pub lock: Option<PathBuf>,
    /// Whether the lock was asked for by name, so that it must exist.
    pub lock_is_named: bool,
    pub bless: bool,
    pub exact: bool,
    /// A vertex shader's path and a fragment shader's.
    pub pairs: Vec<(String, String)>,
    pub pair_by_name: bool,
}

impl Options {
    /// Reads an environment variable, and remembers that it matters. An empty one is not set.
    pub fn variable(&mut self, name: &'static str) -> Option<OsString> {
        // Cargo stores the values of the variables that it watches. These may be secret, and change no output.
        if !name.starts_with("SHADERPIPE_REMOTE_") {
            self.variables_read.push(name);
        }
        std::env::var_os(name).filter(|value| !value.is_empty())
    }

    /// Whether this build leaves some shaders to others.
    pub fn is_partial(&self) -> bool {
        self.shard.is_some() || !self.only.is_empty()
    }

    /// Whether the build is of whole folders, so that a setting which reaches no shader is a mistake.
    pub fn takes_all_shaders(&self) -> bool {
        !self.is_partial() && self.inputs.iter().all(|input| input.is_dir())
    }

    /// The options of a shader that the overrides at these places match.
    pub fn for_shader(&self, overrides: &[usize]) -> Result<ShaderOptions> {
        let mut shader = ShaderOptions::default();
        let matched = overrides.iter().map(|&place| &self.overrides[place].1);
        for settings in [&self.base]
            .into_iter()
            .chain(matched)
            .chain([&self.forced])
        {
            settings.apply(&mut shader)?;
        }
        let table = shader.wrappers.as_mut().map(|wrappers| &mut wrappers.0);
        let compile = &mut shader.compile;
        compile.arguments_folder = self.rebased(&compile.arguments_folder);
        compile.resolve_arguments()?;
        let packages = compile.packages.iter_mut().map(|package| &mut package.1);
        for path in compile.include_dirs.iter_mut().chain(packages).chain(table) {
            *path = self.rebased(path);
        }
        if let Some((_, folder)) = &mut shader.passes {
            *folder = self.rebased(folder);
        }
        Ok(shader)
    }

    pub fn rebased(&self, path: &Path) -> PathBuf {
        let moved = self.rebase.as_ref().and_then(|(old, new)| {
            let real = files::real_path(path);
            let rest = real.strip_prefix(files::real_path(old)).ok()?;
            Some(if rest == "" {
                new.clone()
            } else {
                new.join(rest)
            })
        });
        moved.unwrap_or_else(|| path.to_owned())
    }
}

pub(crate) type EditFunction = dyn Fn(&mut Editor) -> Result<(), Box<dyn StdError>> + Send + Sync;

/// A build script's own edit.
#[derive(Clone)]
pub(crate) struct CustomEdit {
    /// Stands for the function in cache keys.
    pub version: String,
    pub function: Arc<EditFunction>,
}

/// What holds for one shader.
#[derive(Clone, Default)]
pub(crate) struct ShaderOptions {
    pub compile: compile::Settings,
    pub validation: validate::Options,
    pub spirv_val: bool,

    /// The table's file, and what to do with its wrappers.
    pub wrappers: Option<(PathBuf, wrappers::WrapperOptions)>,
    pub split_samplers: bool,
    pub remap: Vec<Remap>,
    pub edits: Vec<CustomEdit>,
    pub specialization: Specialization,

    pub preset: Preset,
    /// spirv-opt's flags, in place of the preset, and the folder that their paths start from.
    pub passes: Option<(Vec<String>, PathBuf)>,
    pub optimizer: opt::Settings,
    /// `None` leaves it to the command.
    pub seeds: Option<u32>,
    pub strict: bool,
    pub lint: bool,
    pub allowed_lints: Vec<&'static str>,
    pub budget_percent: Option<f64>,
}

/// The code of each lint: the engine's, and then those of WGSL and wgpu.
pub(super) fn lint_codes() -> impl Iterator<Item = &'static str> {
    crate::lint::LINTS
        .map(|kind| kind.code())
        .into_iter()
        .chain(crate::compile::lint_codes::ALL)
}
