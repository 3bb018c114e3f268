//! The builder's methods that a command line needs and a build script does not.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::{Builder, Glob, Settings, manifest};
use crate::error::Result;
use crate::files;

/// With the `tools` feature.
impl Builder {
    /// Stands in for `OUT_DIR`: the modules, the generated Rust, the cache and the report go here by default.
    pub fn work_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.work_dir = Some(folder.into());
        self
    }

    /// Where the modules go unless a setting says.
    pub fn default_out_dir(self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.with(move |options| _ = options.out_dir.get_or_insert_with(|| folder.clone()))
    }

    /// Reads settings from a Cargo.toml, or from the top level of another TOML file.
    pub fn settings_file(self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        self.checked(move |options| manifest::read_file(options, &options.rebased(&file)))
    }

    /// Applies `settings` after every override and `SHADERPIPE_OPT`.
    pub fn force(self, settings: Settings) -> Self {
        self.with(move |options| options.forced.extend(&settings))
    }

    /// Adds a glob that narrows this build, and leaves the other shaders' outputs alone.
    pub fn only(self, glob: &str) -> Self {
        self.with_glob(glob, |options, glob| options.only.push(glob))
    }

    /// Builds just this file, and gives the folder that its path and its debug information start from. In one of the
    /// shader folders it gets the settings that it has in a whole build, even if that leaves it out.
    ///
    /// # Errors
    ///
    /// If the settings are wrong.
    pub fn only_file(self, file: &Path) -> Result<(Self, PathBuf)> {
        let parent = file.parent().unwrap_or(Path::new(""));
        let real = files::real_path(&Path::new(".").join(parent))
            .join(file.file_name().unwrap_or_default());
        let inputs = self.resolve()?.inputs;
        let holder = inputs
            .iter()
            .filter(|input| input.is_dir() && file.is_file())
            .find_map(|input| {
                Some((
                    input.clone(),
                    real.strip_prefix(files::real_path(input)).ok()?,
                ))
            });
        let Some((folder, below)) = holder else {
            return Ok((self.input(file), parent.to_owned()));
        };
        let glob = Glob::literal(
            &below
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/"),
        );
        // The folder as the caller wrote it, if the file's path goes through it.
        let shown = file
            .ancestors()
            .nth(below.iter().count())
            .filter(|_| file.ends_with(below));
        let shown = shown.unwrap_or(&folder).to_owned();
        let builder = self.with(move |options| {
            (options.inputs, options.only) = (vec![folder.clone()], vec![glob.clone()]);
            (options.include, options.exclude) = Default::default();
        });
        Ok((builder, shown))
    }

    /// Calls `done` with the path of each shader that is done, and with the number of shaders.
    pub fn on_progress(self, done: impl Fn(&str, usize) + Send + Sync + 'static) -> Self {
        self.set(Some(Arc::new(done) as _), |options| &mut options.progress)
    }

    /// Writes nothing but the cache.
    pub fn dry_run(self) -> Self {
        self.set(true, |options| &mut options.dry_run)
    }

    /// Whether the package has settings of its own, or a folder of shaders.
    ///
    /// # Errors
    ///
    /// If the settings are wrong.
    pub fn has_shaders(&self) -> Result<bool> {
        let options = self.resolve()?;
        Ok(options.has_table || options.inputs.iter().any(|input| input.exists()))
    }

    /// Reads from below `new` all that it would read from below `old`, and writes nothing but the cache.
    pub(super) fn rebased(mut self, old: &Path, new: &Path) -> Self {
        self.rebase = Some((old.to_owned(), new.to_owned()));
        self.dry_run()
    }
}
