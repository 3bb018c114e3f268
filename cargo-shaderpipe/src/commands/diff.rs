//! `diff`: proves new shaders the same as old ones, or runs both on the same inputs.

use std::path::PathBuf;

use clap::{Arg, ArgGroup};
use shaderpipe::tools::{Batch, Diff};
use shaderpipe::{CompareOptions, MessageFormat, Report, ReportFormat};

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
    let mut report = args.compare()?;
    if explains {
        report.explain();
    }
    if is_strict {
        report.deny_inconclusive();
    }
    files::tell(&report.messages(args.message_format));
    args.report
        .iter()
        .try_for_each(|(file, _)| report.write(file))?;
    if report.shaders().is_empty() && report.has_errors() {
        return Err(Failure::Reported);
    }
    if args.disassembly {
        files::print(report.disassembly_diff().as_bytes())?;
    }
    files::print(report.render(ReportFormat::Text).as_bytes())?;
    if report.has_differences() || report.has_errors() {
        Err(Failure::Reported)
    } else {
        Ok(())
    }
}

impl Args {
    fn compare(&self) -> Outcome<Report> {
        let mut options = CompareOptions::default();
        (options.seeds, options.replay, options.steps) = (self.seeds, self.replay, self.steps);
        (options.tolerance, options.fast_math) = (self.tolerance, self.fast_math);
        options.prove = !self.no_proof;
        let mut diff = Diff::new(options);
        let is_html = |report: &(PathBuf, ReportFormat)| report.1 == ReportFormat::Html;
        diff.keep_modules = self.disassembly || self.report.iter().any(is_html);
        (diff.jobs, diff.build, diff.arguments) =
            (self.shaders.jobs(), self.build, own_arguments());
        let compared = match (&self.base, &self.shaders.paths[..]) {
            (Some(revision), _) => {
                let projects = self.shaders.projects()?.into_iter();
                let builds =
                    projects.fold(Batch::new(), |all, one| all.with(one.name, one.builder));
                diff.against_revision(revision, builds)
            }
            (None, [old, new]) => diff.of_paths(old, new, &self.shaders.for_paths()?),
            (None, _) => {
                let message = "name two files or two folders, or a revision with --base";
                return Err(Failure::Usage(message.into()));
            }
        };
        Ok(compared?)
    }
}

/// This run's own arguments, less its seeds, its reports and its secrets.
fn own_arguments() -> Vec<String> {
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let mut arguments = arguments
        .skip(1)
        .skip_while(|argument| argument != "diff")
        .skip(1);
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
