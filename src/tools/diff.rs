//! Old shaders against new ones, built first where need be.

use std::collections::HashMap;
use std::path::Path;

use super::Batch;
use crate::CompareOptions;
use crate::config::Builder;
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::compare_paths::{are_folders, modules_at, replay_command};
use crate::pipeline::module_files::holds_source;
use crate::report::{Comparing, Diagnostic, Kind, Report, Severity, Side, shell_word};

pub(super) const WORK_TREE: &str = "the work tree";

/// A comparison of two sets of shaders, as `cargo shaderpipe diff` makes it. It writes nothing but the cache.
///
/// Only wrong settings are an error. Whatever else stops a comparison is in its report.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::{Builder, tools::Diff};
///
/// Builder::new().spec_default("FACTOR", 5).freeze("FACTOR").out_dir("changed").run()?;
/// let diff = Diff::new(Default::default());
/// assert!(diff.of_paths("shaders".as_ref(), "changed".as_ref(), &Builder::new())?.has_differences());
/// # Ok::<(), shaderpipe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// How to compare each pair.
    pub options: CompareOptions,
    /// How many pairs to work on at once. The default is the number of cores.
    pub jobs: usize,
    /// Keeps the modules in the report, so that it can show their disassembly.
    pub keep_modules: bool,
    /// Builds modules too, and not only sources.
    pub build: bool,
    /// The arguments of `cargo shaderpipe diff` that repeat this comparison. Where shaders were built, the command
    /// that replays a difference is made of them.
    pub arguments: Vec<String>,
}

impl Diff {
    /// A comparison with these options.
    pub fn new(options: CompareOptions) -> Self {
        Self {
            options,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            keep_modules: false,
            build: false,
            arguments: Vec::new(),
        }
    }

    /// Compares two files or two folders. One that holds sources is built with `settings`, which has no inputs.
    pub fn of_paths(&self, old: &Path, new: &Path, settings: &Builder) -> Result<Report> {
        let names = [old, new].map(|path| path.display().to_string());
        reported(
            self.compare_paths([old, new], names.clone(), settings),
            names,
        )
    }

    /// Compares what `builds` make of the work tree with what they make of a git revision. Needs `git`.
    pub fn against_revision(&self, revision: &str, builds: Batch) -> Result<Report> {
        let names = [revision.into(), WORK_TREE.into()];
        reported(super::base::compare(self, revision, builds.builds), names)
    }

    fn compare_paths(
        &self,
        paths: [&Path; 2],
        names: [String; 2],
        settings: &Builder,
    ) -> Result<Report> {
        let are_files = !are_folders(paths)?;
        let is_built = paths.map(|path| self.build || holds_source(path));
        let builds = is_built.contains(&true);
        // The outputs of two files share no more than what follows the files' names.
        let by_variant = are_files && is_built == [true; 2];
        let load = |at: usize| match is_built[at] {
            true => built(paths[at], settings, by_variant),
            false => Ok(modules_at(paths[at])),
        };
        let (mut old, new) = (load(0)?, load(1)?);
        if old.is_empty() && new.is_empty() || builds && (old.is_empty() || new.is_empty()) {
            return Err(fault(NO_SHADERS).in_file(paths[usize::from(!old.is_empty())]));
        }
        // Two files of one module each are a pair, whatever their names.
        if let (true, [old], [new]) = (are_files, &mut old[..], &new[..]) {
            old.key.clone_from(&new.key);
        }
        let [old_name, new_name] = names.clone();
        let comparing = Comparing {
            old_name,
            new_name,
            options: &self.options,
            jobs: self.jobs,
            keep_modules: self.keep_modules,
            replay: &|path, seed| match builds {
                true => self.replay_command(seed),
                false => replay_command(paths, path, seed, &self.options),
            },
            sources_changed: None,
        };
        let report = comparing.run(old, new);
        if are_files && report.shaders().is_empty() && !report.has_errors() {
            let [old, new] = names;
            return Err(fault(format!(
                "{old} and {new} have no entry point or variant of the same name"
            )));
        }
        Ok(report)
    }

    pub(super) fn replay_command(&self, seed: u64) -> String {
        let command = format!("cargo shaderpipe diff --replay {seed}");
        self.arguments
            .iter()
            .fold(command, |command, word| command + " " + &shell_word(word))
    }
}

const NO_SHADERS: &str = "it holds no shaders";

/// What stops a comparison.
pub(super) fn fault(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Build, message)
}

fn reported(compared: Result<Report>, [old, new]: [String; 2]) -> Result<Report> {
    compared.or_else(|error| match error.kind() {
        ErrorKind::Settings => Err(error),
        _ => Ok(Report {
            kind: Kind::Diff { old, new },
            diagnostics: vec![Diagnostic::error(error.to_string())],
            ..Report::default()
        }),
    })
}

/// The modules that building `path` gives.
fn built(path: &Path, settings: &Builder, by_variant: bool) -> Result<Vec<Side>> {
    let output = settings
        .clone()
        .input(path)
        .keep_modules(true)
        .dry_run()
        .run()?;
    let report = output.report();
    if report.shaders().is_empty() {
        let error = report
            .diagnostics()
            .iter()
            .find(|found| found.severity() == Severity::Error);
        return Err(fault(error.map_or(NO_SHADERS, Diagnostic::message)).in_file(path));
    }
    let modules = output.modules().iter();
    let words: HashMap<_, _> = modules
        .map(|module| (module.output(), module.words()))
        .collect();
    let sides = report.shaders().iter().map(|shader| {
        let side = Side::of_build(shader, "", words.get(shader.output()).copied());
        let stem = shader.path().strip_suffix(".spv").unwrap_or(shader.path());
        match shader.output().strip_prefix(stem).filter(|_| by_variant) {
            Some(suffix) => Side {
                key: suffix.into(),
                ..side
            },
            None => side,
        }
    });
    Ok(sides.collect())
}
