//! The builder, with the settings that hold for a whole build.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::settings::require;
use super::{Glob, Options, Settings, manifest};
use crate::cache::{self, RemoteOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::ReportFormat;

const DEFAULT_INPUT: &str = "shaders";
pub(crate) const DEFAULT_LOCK: &str = "shaders.lock";
const REMOTE_VARIABLE: &str = "SHADERPIPE_REMOTE_CACHE";
const CODE_FILE: &str = "shaders.rs";

type Change = Arc<dyn Fn(&mut Options) -> Result<()> + Send + Sync>;

/// A build with settings of its own, on top of those in Cargo.toml.
///
/// In build.rs, end with [`build`](Self::build) or [`try_build`](Self::try_build). Anywhere else, end with
/// [`run`](Self::run) or [`check`](Self::check). A wrong value is reported then.
///
/// # What to build, and where
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// let builder = shaderpipe::Builder::new().input("shaders").include("*.spvasm").exclude("drafts").jobs(2);
/// builder.out_dir("built").code_file("built.rs").report("built.html").run()?;
/// assert!(["built/scale.spvasm.spv", "built.rs", "built.html"].iter().all(|it| std::path::Path::new(it).exists()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # The cache
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// let builder = shaderpipe::Builder::new().cache(true).cache_dir("cache").cache_size(64 << 20).explain(true);
/// let builder = builder.remote_cache("off").remote_read_only(true);
/// for part in 1..=2 {
///     builder.clone().shard(part, 2).run()?;
/// }
/// assert!(builder.run()?.report().shaders()[0].is_cache_hit());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The settings for each shader have their examples under [`Settings`].
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    pub(crate) manifest: Option<PathBuf>,
    pub(crate) work_dir: Option<PathBuf>,
    pub(crate) is_build_script: bool,
    pub(crate) rebase: Option<(PathBuf, PathBuf)>,
    changes: Vec<Change>,
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("manifest", &self.manifest)
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// A builder that changes no setting.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts from the settings of the package with this Cargo.toml. A build script's own is the default there.
    pub fn manifest(mut self, manifest: impl Into<PathBuf>) -> Self {
        self.manifest = Some(manifest.into());
        self
    }

    /// Adds a folder or a file to build, in place of the package's `dirs`.
    #[doc(alias = "dirs")]
    pub fn input(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.with(move |options| options.inputs.push(path.clone()))
    }

    /// Adds a glob of files to build. With none, all are built.
    pub fn include(self, glob: &str) -> Self {
        self.with_glob(glob, |options, glob| options.include.push(glob))
    }

    /// Adds a glob of files to leave out.
    pub fn exclude(self, glob: &str) -> Self {
        self.with_glob(glob, |options, glob| options.exclude.push(glob))
    }

    /// Applies `settings` to every shader.
    pub fn settings(self, settings: Settings) -> Self {
        self.with(move |options| options.base.extend(&settings))
    }

    /// Applies `settings` to the shaders that match `glob`, after the settings for all and earlier overrides.
    #[doc(alias = "overrides")]
    pub fn for_glob(self, glob: &str, settings: Settings) -> Self {
        self.with_glob(glob, move |options, glob| {
            options.overrides.push((glob, settings.clone()))
        })
    }

    /// Gives any setting in TOML, as `--set KEY=VALUE` does. It beats every override and `SHADERPIPE_OPT`.
    pub fn assign(self, text: impl Into<String>) -> Self {
        let text = text.into();
        self.checked(move |options| {
            manifest::read_assignment(options, &text).map(|it| options.forced.extend(&it))
        })
    }

    /// Where the modules go. In a build script the default is `$OUT_DIR/shaders`. Elsewhere none are written.
    pub fn out_dir(self, folder: impl Into<PathBuf>) -> Self {
        self.set(Some(folder.into()), |options| &mut options.out_dir)
    }

    /// Where the generated Rust goes. In a build script the default is `$OUT_DIR/shaders.rs`.
    pub fn code_file(self, file: impl Into<PathBuf>) -> Self {
        self.code(true)
            .set(Some(file.into()), |options| &mut options.code_file)
    }

    /// With `false`, generates no Rust.
    pub fn code(self, on: bool) -> Self {
        self.set(!on, |options| &mut options.no_code)
    }

    /// Derives bytemuck's traits for the generated structs.
    pub fn bytemuck(self, on: bool) -> Self {
        self.set(on, |options| &mut options.bytemuck)
    }

    /// Generates typed pipelines for a graphics crate that the package depends on.
    pub fn api(self, api: crate::Api) -> Self {
        self.set(Some(api), |options| &mut options.rust.api)
    }

    /// Says how pipeline layouts take the bindings with this name.
    #[doc(alias = "bindings")]
    pub fn binding(self, name: impl Into<String>, binding: crate::BindingOptions) -> Self {
        let name = name.into();
        self.with(move |options| options.rust.bindings.push((name.clone(), binding)))
    }

    /// Chooses the types of vectors and matrices in the generated structs.
    pub fn math_types(self, types: crate::MathTypes) -> Self {
        self.set(types, |options| &mut options.rust.math_types)
    }

    /// Makes generated structs with one name and one layout one type. It is on by default if an API is chosen.
    pub fn shared_structs(self, on: bool) -> Self {
        self.set(Some(on), |options| &mut options.rust.shared_structs)
    }

    /// Adds a report to write, in the format that its extension names. A failed build writes it too.
    pub fn report(self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        self.with(move |options| options.reports.push(file.clone()))
    }

    /// Keeps the modules in memory, for [`Output::modules`](crate::Output::modules).
    pub fn keep_modules(self, on: bool) -> Self {
        self.set(on, |options| &mut options.keep_modules)
    }

    /// The most shaders to work on at once. The default is Cargo's job count, or the number of cores.
    pub fn jobs(self, jobs: usize) -> Self {
        self.checked(move |options| {
            options.jobs = Some(jobs);
            require(jobs > 0, || "the number of jobs must be 1 or more".into())
        })
    }

    /// Builds only part `part` of `parts`, counted from 1. It generates no Rust and removes no output.
    pub fn shard(self, part: usize, parts: usize) -> Self {
        self.checked(move |options| {
            options.shard = Some((part.saturating_sub(1), parts));
            require((1..=parts).contains(&part), || {
                format!("there is no shard {part} of {parts}: they count from 1")
            })
        })
    }

    /// Makes any warning fail the build.
    pub fn deny_warnings(self, on: bool) -> Self {
        self.set(on, |options| &mut options.deny_warnings)
    }

    /// With `false`, neither reads nor writes any cache.
    pub fn cache(self, on: bool) -> Self {
        self.set(!on, |options| &mut options.no_cache)
    }

    /// The cache's folder, in place of `SHADERPIPE_CACHE_DIR`.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        self.set(Some(folder.into()), |options| &mut options.cache_dir)
    }

    /// The size, in bytes, that the cache is kept below.
    pub fn cache_size(self, bytes: u64) -> Self {
        self.set(Some(bytes), |options| &mut options.cache_size)
    }

    /// The address of a cache server, in place of `SHADERPIPE_REMOTE_CACHE`. Needs the `remote-cache` feature.
    pub fn remote_cache(self, url: impl Into<String>) -> Self {
        self.set(Some(url.into()), |options| &mut options.remote_cache)
    }

    /// Uploads nothing to the cache server.
    pub fn remote_read_only(self, on: bool) -> Self {
        self.set(on, |options| &mut options.remote_read_only)
    }

    /// Has the report say why each shader was rebuilt.
    pub fn explain(self, on: bool) -> Self {
        self.set(on, |options| &mut options.explain)
    }

    /// The lock file for [`check`](Self::check), which must then exist. The default is `shaders.lock`, if it exists.
    pub fn lock(self, file: impl Into<PathBuf>) -> Self {
        self.set(Some(file.into()), |options| &mut options.checking.lock)
    }

    /// Has [`check`](Self::check) write the lock file, not compare with it.
    pub fn bless(self, on: bool) -> Self {
        self.set(on, |options| &mut options.checking.bless)
    }

    /// Has [`check`](Self::check) compare the lock file's hashes too.
    pub fn exact(self, on: bool) -> Self {
        self.set(on, |options| &mut options.checking.exact)
    }

    /// Has [`check`](Self::check) see that a vertex shader's outputs fit a fragment shader's inputs.
    ///
    /// ```
    /// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
    /// let output = shaderpipe::Builder::new().pair("mesh.vert", "lit.frag").check()?;
    /// assert_eq!(output.report().diagnostics()[0].message(), "a pair names `mesh.vert`, which is no shader");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "pairs")]
    pub fn pair(self, vertex: impl Into<String>, fragment: impl Into<String>) -> Self {
        let pair = (vertex.into(), fragment.into());
        self.with(move |options| options.checking.pairs.push(pair.clone()))
    }

    /// Pairs each `x.vert` with `x.frag`, and the two stages of a module that has just one of each.
    pub fn pair_by_name(self, on: bool) -> Self {
        self.set(on, |options| &mut options.checking.pair_by_name)
    }

    pub(crate) fn checked(
        mut self,
        change: impl Fn(&mut Options) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.changes.push(Arc::new(change));
        self
    }

    pub(crate) fn with(self, change: impl Fn(&mut Options) + Send + Sync + 'static) -> Self {
        self.checked(move |options| {
            change(options);
            Ok(())
        })
    }

    pub(crate) fn set<T: Clone + Send + Sync + 'static>(
        self,
        value: T,
        field: fn(&mut Options) -> &mut T,
    ) -> Self {
        self.with(move |options| *field(options) = value.clone())
    }

    pub(crate) fn with_glob(
        self,
        text: &str,
        add: impl Fn(&mut Options, Glob) + Send + Sync + 'static,
    ) -> Self {
        let glob = Glob::new(text);
        self.checked(move |options| glob.clone().map(|glob| add(options, glob)))
    }
}

impl Builder {
    pub(crate) fn resolve(&self) -> Result<Options> {
        let mut options = Options {
            rebase: self.rebase.clone(),
            work_dir: self.work_dir.clone(),
            is_build_script: self.is_build_script,
            ..Options::default()
        };
        if let Some(manifest) = &self.manifest {
            let manifest = options.rebased(manifest);
            options.manifest = Some(manifest.clone());
            manifest::read_package(&mut options, &manifest)?;
        }
        if let Some(name) = options.variable("SHADERPIPE_OPT") {
            let preset = name.to_string_lossy().trim().to_lowercase().parse();
            let preset = preset.map_err(|error| {
                Error::new(ErrorKind::Settings, format!("SHADERPIPE_OPT: {error}"))
            })?;
            options.forced = Settings::new().preset(preset);
        }
        if let Some(folder) = options.variable("SHADERPIPE_CACHE_DIR") {
            (options.cache_dir, options.is_cache_in_project) = (Some(folder.into()), false);
        }
        if let Some(url) = options.variable(REMOTE_VARIABLE) {
            options.remote_cache = Some(url.to_string_lossy().trim().to_owned());
        }
        for change in &self.changes {
            change(&mut options)?;
        }
        options
            .reports
            .iter()
            .try_for_each(|report| ReportFormat::from_path(report).map(drop))?;
        fill_in_paths(&mut options);
        if self.rebase.is_none() {
            options.cache = cache_options(&mut options)?;
        } else {
            // Another revision's settings must not choose where the cache lies, or which server gets the token.
            let cache = Self {
                rebase: None,
                ..self.clone()
            }
            .resolve()?
            .cache;
            options.cache = cache.map(|cache| cache::Options {
                scope: format!("base of {}", cache.scope),
                ..cache
            });
        }
        Ok(options)
    }
}

fn fill_in_paths(options: &mut Options) {
    let package = options
        .manifest
        .as_deref()
        .and_then(Path::parent)
        .unwrap_or(Path::new(""))
        .to_owned();
    if options.is_copy && options.is_build_script {
        // Cargo refuses a package whose build script changes it, and checks vendored files against their checksums.
        let package = files::real_path(&package);
        let is_inside = |path: &PathBuf| files::real_path(path).starts_with(&package);
        options.cache_dir.take_if(|folder| is_inside(folder));
        options.reports.retain(|report| !is_inside(report));
    }
    options.has_own_inputs = options.inputs.is_empty();
    if options.has_own_inputs {
        options.inputs = options
            .dirs
            .take()
            .unwrap_or_else(|| vec![package.join(DEFAULT_INPUT)]);
    }
    options.inputs = options
        .inputs
        .iter()
        .map(|input| options.rebased(input))
        .collect();
    options.checking.lock_is_named = options.checking.lock.is_some();
    options
        .checking
        .lock
        .get_or_insert_with(|| package.join(DEFAULT_LOCK));
    if let Some(work_dir) = &options.work_dir {
        options.owns_out_dir = options.out_dir.is_none();
        options
            .out_dir
            .get_or_insert_with(|| work_dir.join(DEFAULT_INPUT));
        options
            .code_file
            .get_or_insert_with(|| work_dir.join(CODE_FILE));
        options
            .cache_dir
            .get_or_insert_with(|| work_dir.join("shaderpipe-cache"));
    }
    if options.dry_run || options.checking.is_on {
        options.out_dir = None;
    }
    if options.dry_run {
        options.reports.clear();
    }
    if options.no_code || options.is_partial() || options.dry_run {
        options.code_file = None;
    }
}

fn cache_options(options: &mut Options) -> Result<Option<cache::Options>> {
    if options.no_cache {
        return Ok(None);
    }
    let Some(folder) = options.cache_dir.clone().or_else(cache::user_folder) else {
        return Ok(None);
    };
    let inputs: Vec<_> = options
        .inputs
        .iter()
        .map(|input| files::real_path(input))
        .collect();
    let mut cache = cache::Options::new(folder.clone(), format!("{inputs:?} {:?}", options.shard));
    options.cache_dir = Some(folder);
    cache.hides_from_git = options.is_cache_in_project;
    cache.max_bytes = options.cache_size.unwrap_or(cache.max_bytes);
    cache.remote = options
        .remote_cache
        .clone()
        .filter(|url| url != "off")
        .map(RemoteOptions::new);
    // The address was read before the builder's changes, which beat it.
    let mut read = |name| options.variable(name).filter(|_| name != REMOTE_VARIABLE);
    cache.apply_environment(&mut |name| Some(read(name)?.to_string_lossy().into_owned()))?;
    if let Some(remote) = &mut cache.remote {
        remote.read_only |= options.remote_read_only;
    }
    Ok(Some(cache))
}
