//! `diff`: proves new shaders the same as old ones, or runs both on the same inputs.

mod base;

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgGroup};
use shaderpipe::internal::{
    Comparing, MessageFormat, Side, are_folders, disassembly_diff, failed_comparison, holds_source,
    modules_at, replay_command,
};
use shaderpipe::{CompareOptions, Report, ReportFormat, Severity};

use super::project::BuildArgs;
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
#[command(
    override_usage = "cargo shaderpipe diff [OPTIONS] OLD NEW\n       cargo shaderpipe diff [OPTIONS] --base REV [PATH]...",
    group = ArgGroup::new("builds").args(["base", "build"]),
    mut_args = adapt
)]
pub struct Args {
    /// Compare the work tree's shaders with those of a git revision
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Build OLD and NEW first. Sources are built in any case
    #[arg(long)]
    build: bool,
    /// On how many sets of inputs to run each shader that is not proved
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=500_000))]
    seeds: u32,
    /// Run only this seed, as a reported difference names it
    #[arg(long, value_name = "SEED", conflicts_with = "seeds")]
    replay: Option<u64>,
    /// How far floats may be apart: absolute up to 1, relative above
    #[arg(long, value_name = "T", default_value_t = CompareOptions::DEFAULT_TOLERANCE, value_parser = tolerance)]
    tolerance: f64,
    /// Let the new shaders assume that no float is infinite or NaN
    #[arg(long)]
    fast_math: bool,
    /// Only test, and try no proof
    #[arg(long)]
    no_proof: bool,
    /// How many scalar operations a seed may take before it is given up
    #[arg(long, value_name = "N", default_value_t = CompareOptions::DEFAULT_STEPS)]
    steps: u64,
    /// Also print how the disassembly changed, apart from renumbering
    #[arg(long)]
    disassembly: bool,
    /// Write a report: .json, .md, .html or .txt
    #[arg(long, value_name = "FILE", value_parser = report_file)]
    report: Vec<(PathBuf, ReportFormat)>,
    /// How to print errors and warnings: human, short, json or github
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
    #[command(flatten)]
    shaders: BuildArgs,
}

/// Fits the flags that are shared with `build` to this command, where they mean nothing unless it builds.
fn adapt(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "explain" => arg
            .help("Say why each shader that has no proof has none")
            .help_heading(None),
        "strict" => arg
            .help("Fail on a verdict of inconclusive")
            .help_heading(None),
        "paths" => arg.help("The old and the new file or folder. With --base, what to build"),
        id if id == "only" || arg.get_help_heading().is_some() => arg.requires("builds"),
        _ => arg,
    }
}

pub fn run(mut args: Args) -> Outcome {
    // These two are about the comparison, and not about building its sides.
    let (explains, is_strict) = args.shaders.take_verdict_flags();
    let (mut report, outcome) = match args.compare() {
        Ok(report) => (report, Ok(())),
        Err(Failure::Fault(message)) => {
            let [old, new] = args.names();
            (
                failed_comparison(old, new, &message),
                Err(Failure::Reported),
            )
        }
        Err(failure) => return Err(failure),
    };
    if explains {
        report.explain();
    }
    if is_strict {
        report.deny_inconclusive();
    }
    let _ = io::stderr().write_all(args.message_format.render_all(&report).as_bytes());
    args.report
        .iter()
        .try_for_each(|(file, _)| report.write(file))?;
    outcome?;
    if args.disassembly {
        files::print(disassembly_diff(&report).as_bytes())?;
    }
    files::print(report.render(ReportFormat::Text).as_bytes())?;
    if report.has_differences() || report.has_errors() {
        Err(Failure::Reported)
    } else {
        Ok(())
    }
}

impl Args {
    /// What to call the two sides.
    fn names(&self) -> [String; 2] {
        match &self.base {
            Some(revision) => [revision.clone(), base::NEW_NAME.into()],
            None => [0, 1].map(|at| self.shaders.paths[at].display().to_string()),
        }
    }

    fn compare(&self) -> Outcome<Report> {
        let mut options = CompareOptions::default();
        (options.seeds, options.replay, options.steps) = (self.seeds, self.replay, self.steps);
        (options.tolerance, options.fast_math) = (self.tolerance, self.fast_math);
        options.prove = !self.no_proof;
        let keep_modules = self.disassembly
            || self
                .report
                .iter()
                .any(|report| report.1 == ReportFormat::Html);
        if let Some(revision) = &self.base {
            return base::compare(revision, &self.shaders, &options, keep_modules);
        }
        let [old, new] = &self.shaders.paths[..] else {
            return Err(Failure::Usage(
                "name two files or two folders, or a revision with --base".into(),
            ));
        };
        let paths: [&Path; 2] = [old, new];
        let are_files = !are_folders(paths)?;
        let is_built = paths.map(|path| self.build || holds_source(path));
        let builds = is_built.contains(&true);
        // The outputs of two files share no more than what follows the files' names.
        let by_variant = are_files && is_built == [true; 2];
        let load = |at: usize| {
            if is_built[at] {
                self.built(paths[at], by_variant)
            } else {
                Ok(modules_at(paths[at]))
            }
        };
        let (mut old, new) = (load(0)?, load(1)?);
        if old.is_empty() && new.is_empty() || builds && (old.is_empty() || new.is_empty()) {
            return Err(Failure::Fault(format!(
                "{}: it holds no shaders",
                paths[usize::from(!old.is_empty())].display()
            )));
        }
        // Two files of one module each are a pair, whatever their names.
        if let (true, [old], [new]) = (are_files, &mut old[..], &new[..]) {
            old.key.clone_from(&new.key);
        }
        let [old_name, new_name] = self.names();
        let comparing = Comparing {
            old_name,
            new_name,
            options: &options,
            jobs: self.shaders.jobs(),
            keep_modules,
            replay: &|path, seed| {
                if builds {
                    base::replay_command(seed)
                } else {
                    replay_command(paths, path, seed, &options)
                }
            },
            sources_changed: None,
        };
        let report = comparing.run(old, new);
        if are_files && report.shaders().is_empty() && !report.has_errors() {
            let [old, new] = self.names();
            return Err(Failure::Fault(format!(
                "{old} and {new} have no entry point or variant of the same name"
            )));
        }
        Ok(report)
    }

    /// The modules that building `path` gives.
    fn built(&self, path: &Path, by_variant: bool) -> Outcome<Vec<Side>> {
        let mut shaders = self.shaders.clone();
        shaders.paths = vec![path.into()];
        // Rebased onto itself, a build writes nothing but the cache.
        let output = shaders
            .projects()?
            .swap_remove(0)
            .builder
            .keep_modules(true)
            .rebased(path, path)
            .run()?;
        if output.report().shaders().is_empty() {
            let errors = output
                .report()
                .diagnostics()
                .iter()
                .filter(|found| found.severity() == Severity::Error);
            let cause = errors
                .map(|error| error.message())
                .next()
                .unwrap_or("it holds no shaders");
            return Err(Failure::Fault(format!("{}: {cause}", path.display())));
        }
        let words: HashMap<_, _> = output
            .modules()
            .iter()
            .map(|module| (module.output(), module.words()))
            .collect();
        let sides = output.report().shaders().iter().map(|shader| {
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
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("expected a number, zero or above")
}

fn report_file(text: &str) -> Result<(PathBuf, ReportFormat), String> {
    ReportFormat::from_path(text)
        .map(|format| (text.into(), format))
        .map_err(|error| error.message().to_owned())
}
