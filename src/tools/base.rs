//! Builds the shaders of a git revision and of the work tree, and compares the two.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::batch::Unmatched;
use super::diff::{Diff, WORK_TREE, fault};
use super::revision::Revision;
use crate::report::{Comparing, Side};
use crate::{Builder, Output, Report, Result, Severity, Status};

/// What one side's builds gave.
#[derive(Default)]
struct Built {
    sides: Vec<Side>,
    /// The files that each shader was made from, by its name in the report.
    sources: HashMap<String, Vec<PathBuf>>,
}

/// Writes nothing but the cache and a temporary folder.
pub(super) fn compare(diff: &Diff, name: &str, builds: Vec<(String, Builder)>) -> Result<Report> {
    let (start, are_several) = (Instant::now(), builds.len() > 1);
    let inside = builds.first().and_then(|(_, first)| {
        let input = || first.resolve().ok()?.inputs.into_iter().next();
        first.manifest.clone().or_else(input)
    });
    let mut revision = Revision::open(name, inside.as_deref().unwrap_or(Path::new(".")))?;
    let (mut old, mut new) = (Built::default(), Built::default());
    let (mut faults, mut unmatched) = (Vec::new(), Unmatched::default());
    for (name, builder) in builds {
        let prefix = if are_several {
            name + "/"
        } else {
            String::new()
        };
        let builder = builder.keep_modules(true).dry_run();
        let builder = builder.with(move |options| options.is_one_of_several = are_several);
        let output = builder.run()?;
        faults.extend_from_slice(output.report().diagnostics());
        new.add(&output, &prefix);
        revision.extract(output.dependencies())?;
        if let Some(output) = build_base(builder, &mut revision)? {
            old.add(&output, &prefix);
        }
        unmatched.add(&output);
    }
    faults.extend(unmatched.warnings());
    old.sides
        .iter_mut()
        .for_each(|side| side.rename_files(&|file| revision.shown(file)));

    let sources_changed = |path: &str| match (old.sources.get(path), new.sources.get(path)) {
        (Some(old), Some(new)) => contents(old) != contents(new),
        _ => true,
    };
    let comparing = Comparing {
        old_name: revision.title(),
        new_name: WORK_TREE.into(),
        options: &diff.options,
        jobs: diff.jobs,
        keep_modules: diff.keep_modules,
        replay: &|_, seed| diff.replay_command(seed),
        sources_changed: Some(&sources_changed),
    };
    let prepared = start.elapsed();
    let mut report = comparing.run(old.sides, new.sides);
    report.add_preparation(prepared, faults);
    Ok(report)
}

/// Nothing if the package did not exist then.
fn build_base(builder: Builder, revision: &mut Revision) -> Result<Option<Output>> {
    if builder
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
            fault(format!(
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
            return Err(fault(format!(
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
