//! What a build gives its caller.

use std::path::{Path, PathBuf};

use crate::report::Report;

/// The result of a build or a check.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use std::path::Path;
///
/// let output = shaderpipe::Builder::new().input("shaders").out_dir("built").run()?;
/// assert!(!output.report().has_errors());
/// assert_eq!(output.out_dir(), Some(Path::new("built")));
/// assert_eq!(output.dependencies(), [Path::new("shaders")]);
/// assert!(output.modules().is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub(crate) report: Report,
    pub(super) modules: Vec<BuiltModule>,
    pub(super) dependencies: Vec<PathBuf>,
    /// Missing files that would count, in folders that are not the project's to watch.
    pub(crate) awaited: Vec<PathBuf>,
    pub(super) out_dir: Option<PathBuf>,
    pub(super) report_file: Option<PathBuf>,
    /// The real paths of the modules and the generated Rust, if the build keeps its modules.
    pub(super) files: Vec<PathBuf>,
    /// The globs of `only` that matched nothing, if this build is one of several and has not warned of them.
    pub(crate) unmatched: Vec<String>,
    /// How long the threads spent on modules, after compiling them, all together.
    pub(crate) engine_time: std::time::Duration,
    /// The environment variables that the build read.
    pub(crate) variables: Vec<&'static str>,
}

impl Output {
    /// Of a build that could not start.
    #[cfg(feature = "tools")]
    pub(crate) fn failed(error: crate::Error) -> Self {
        let mut output = Self::default();
        output.report.diagnostics.push(error.into());
        output
    }

    /// What happened to each shader. [`Report::has_errors`] says whether the build failed.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The modules that were built, if [`Builder::keep_modules`](crate::Builder::keep_modules) asked for them.
    pub fn modules(&self) -> &[BuiltModule] {
        &self.modules
    }

    /// The folders and files whose change calls for a new build. Some may not exist: an include that is missing, or
    /// a file that would shadow one.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// The folder that the modules were written to, if any.
    pub fn out_dir(&self) -> Option<&Path> {
        self.out_dir.as_deref()
    }

    /// Where the build left its JSON report without being asked to.
    pub fn report_file(&self) -> Option<&Path> {
        self.report_file.as_deref()
    }
}

/// A module as it ships.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// let output = shaderpipe::Builder::new().keep_modules(true).run()?;
/// let module = &output.modules()[0];
/// assert_eq!((module.path(), module.output()), ("scale.spvasm", "scale.spvasm.spv"));
/// assert!(module.sources()[0].ends_with("shaders/scale.spvasm"));
/// shaderpipe::validate(module.words(), &Default::default())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct BuiltModule {
    pub(super) path: String,
    pub(super) output: String,
    pub(super) words: Vec<u32>,
    pub(super) wgsl: Option<String>,
    pub(super) sources: Vec<PathBuf>,
    #[cfg(feature = "tools")]
    pub(super) lacks: Vec<String>,
}

impl BuiltModule {
    /// Its input's path below the input folder, with forward slashes. The variants of one source share it.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its path below the output folder, with forward slashes.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// Its words, in this machine's byte order.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// Its linked WGSL, if [`emit`](crate::Settings::emit) asks for that. Where that is the only output, the words
    /// are for reflection alone.
    pub fn wgsl(&self) -> Option<&str> {
        self.wgsl.as_deref()
    }

    /// Whether the settings give a value to this constant or override, and the shader has none of that name or id.
    /// With the `tools` feature.
    #[cfg(feature = "tools")]
    pub fn lacks_constant(&self, constant: &str) -> bool {
        self.lacks
            .contains(&crate::opt::SpecKey::from(constant).to_string())
    }

    /// The files that it was made from: its input, its includes and its wrapper table.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }
}
