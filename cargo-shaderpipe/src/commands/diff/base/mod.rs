//! `diff --base REV`: builds the shaders of a revision and of the work tree, and compares the two.

mod revision;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use shaderpipe::internal::{Comparing, Side, shell_word, unmatched_everywhere};
use shaderpipe::{Builder, CompareOptions, Diagnostic, Output, Report, Severity, Status};

use crate::commands::project::{BuildArgs, Project};
use crate::failure::{Failure, Outcome};
use revision::Revision;

pub const NEW_NAME: &str = "the work tree";

/// What one side's builds gave.
#[derive(Default)]
struct Built {
    sides: Vec<Side>,
    /// The files that each shader was made from, by its name in the report.
    sources: HashMap<String, Vec<PathBuf>>,
}

/// Writes nothing but the cache and a temporary folder.
pub fn compare(
    name: &str,
    build: &BuildArgs,
    options: &CompareOptions,
    keep_modules: bool,
) -> Outcome<Report> {
    let (start, projects) = (Instant::now(), build.projects()?);
    let first = projects[0].manifest.as_ref().or(build.paths.first());
    let mut revision = Revision::open(name, first.map_or(Path::new("."), PathBuf::as_path))?;
    let (mut old, mut new, mut faults) =
        (Built::default(), Built::default(), Vec::<Diagnostic>::new());
    let mut outputs = Vec::new();
    for project in &projects {
        let prefix = if projects.len() > 1 {
            format!("{}/", project.name)
        } else {
            String::new()
        };
        let builder = project
            .builder
            .clone()
            .keep_modules(true)
            .one_of_several(projects.len() > 1);
        // Rebased onto itself, it writes no shaders and no reports.
        let output = builder
            .clone()
            .rebased(revision.root(), revision.root())
            .run()?;
        faults.extend_from_slice(output.report().diagnostics());
        new.add(&output, &prefix);
        revision.extract(output.dependencies())?;
        if let Some(output) = build_base(project, builder, &mut revision)? {
            old.add(&output, &prefix);
        }
        outputs.push(output);
    }
    faults.extend_from_slice(
        unmatched_everywhere(&outputs.iter().collect::<Vec<_>>(), false).diagnostics(),
    );
    old.sides
        .iter_mut()
        .for_each(|side| side.rename_files(&|file| revision.shown(file)));

    let sources_changed = |path: &str| match (old.sources.get(path), new.sources.get(path)) {
        (Some(old), Some(new)) => contents(old) != contents(new),
        _ => true,
    };
    let comparing = Comparing {
        old_name: revision.title(),
        new_name: NEW_NAME.into(),
        options,
        jobs: build.jobs(),
        keep_modules,
        replay: &|_, seed| replay_command(seed),
        sources_changed: Some(&sources_changed),
    };
    let prepared = start.elapsed();
    let mut report = comparing.run(old.sides, new.sides);
    report.add_preparation(prepared, faults);
    Ok(report)
}

/// Nothing if the package did not exist then.
fn build_base(
    project: &Project,
    builder: Builder,
    revision: &mut Revision,
) -> Outcome<Option<Output>> {
    if project
        .manifest
        .as_ref()
        .is_some_and(|manifest| !revision.moved(manifest).is_some_and(|old| old.exists()))
    {
        return Ok(None);
    }
    let builder = builder
        .rebased(revision.root(), revision.folder())
        .deny_warnings(false);
    loop {
        let output = builder.run().map_err(|error| {
            let file = error
                .path()
                .map(|file| revision.shown(file).display().to_string());
            Failure::Fault(format!(
                "{}: {}",
                file.unwrap_or_else(|| revision.title()),
                error.message()
            ))
        })?;
        if revision.extract(output.dependencies())? {
            continue;
        }
        let report = output.report();
        let error = report
            .diagnostics()
            .iter()
            .find(|found| found.severity() == Severity::Error);
        let Some(error) = error.filter(|_| report.shaders().is_empty()) else {
            return Ok(Some(output));
        };
        // An input that did not exist then is no fault. An empty folder stands in for it, so its shaders are new.
        let is_absent = |file: &&Path| {
            file.starts_with(revision.folder()) && fs::symlink_metadata(file).is_err()
        };
        if error
            .file()
            .filter(is_absent)
            .is_none_or(|input| fs::create_dir_all(input).is_err())
        {
            let file = error
                .file()
                .map(|file| format!("{}: ", revision.shown(file).display()))
                .unwrap_or_default();
            return Err(Failure::Fault(format!(
                "cannot build {}: {file}{}",
                revision.title(),
                error.message()
            )));
        }
    }
}

impl Built {
    fn add(&mut self, output: &Output, prefix: &str) {
        let modules: HashMap<_, _> = output
            .modules()
            .iter()
            .map(|module| (module.output(), module))
            .collect();
        for shader in output.report().shaders() {
            let module = modules
                .get(shader.output())
                .filter(|_| shader.status() != Status::Failed);
            let side = Side::of_build(shader, prefix, module.map(|module| module.words()));
            self.sources
                .extend(module.map(|module| (side.path.clone(), module.sources().to_vec())));
            self.sides.push(side);
        }
    }
}

/// The files' contents, in an order that does not depend on where they lie.
fn contents(files: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    let mut contents: Vec<_> = files.iter().map(|file| fs::read(file).ok()).collect();
    contents.sort();
    contents
}

/// This run's own command line, for one seed and without a report.
pub(super) fn replay_command(seed: u64) -> String {
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let mut arguments = arguments
        .skip(1)
        .skip_while(|argument| argument != "diff")
        .skip(1);
    let command = format!("cargo shaderpipe diff --replay {seed}");
    let mut words = Vec::new();
    while let Some(argument) = arguments.next() {
        match argument.split('=').next() {
            Some("--") => words.extend([argument].into_iter().chain(&mut arguments)),
            // A server's address may hold a password.
            Some("--report" | "--seeds" | "--replay" | "--remote-cache") => {
                if !argument.contains('=') {
                    arguments.next();
                }
            }
            Some("--set") => {
                let value = argument.strip_prefix("--set=").map(String::from);
                let value = value.or_else(|| arguments.next()).unwrap_or_default();
                if !value.contains("remote-cache") {
                    words.extend(["--set".into(), value]);
                }
            }
            _ => words.push(argument),
        }
    }
    words
        .iter()
        .fold(command, |command, word| command + " " + &shell_word(word))
}
