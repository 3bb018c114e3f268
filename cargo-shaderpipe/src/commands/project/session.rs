//! Runs `build` or `check` on each project, and tells the user.

use std::path::PathBuf;

use shaderpipe::tools::{Batch, one_line};
use shaderpipe::{Builder, MessageFormat, Output, Report, ReportFormat};

use super::{Project, progress};
use crate::failure::{Failure, Outcome};
use crate::files;

// The flags of `build` and `check` that are not about what to build.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct SessionArgs {
    /// Write a report: .json, .md, .html or .txt
    #[arg(long, value_name = "FILE", value_parser = report_file)]
    report: Vec<PathBuf>,
    /// How to print errors and warnings: human, short, json or github
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
    /// Fail on any warning
    #[arg(long)]
    deny_warnings: bool,
    /// Print no summary and no progress
    #[arg(short, long)]
    quiet: bool,
    /// Take only part I of N, counted from 1, to fill a shared cache
    #[arg(long, value_name = "I/N", value_parser = shard, help_heading = "Cache")]
    shard: Option<(usize, usize)>,
}

/// `Batch::run` or `Batch::check`.
type Run = fn(Batch, &mut dyn FnMut(&str, &Output)) -> shaderpipe::Result<Report>;

impl SessionArgs {
    pub fn run(&self, projects: Vec<Project>, run: Run) -> Outcome {
        let add =
            |batch: Batch, project: Project| batch.with(project.name, self.apply(project.builder));
        let batch = projects.into_iter().fold(Batch::new(), add);
        let batch = self.report.iter().fold(batch, Batch::report);
        let mut printed = Ok(());
        let report = run(batch, &mut |name, output| {
            if let Err(failure) = self.print(name, output) {
                printed = Err(failure);
            }
        })?;
        let has_errors = report.has_errors();
        // The process ends here, and freeing each shader's report first is measurable.
        std::mem::forget(report);
        printed.and(if has_errors {
            Err(Failure::Reported)
        } else {
            Ok(())
        })
    }

    fn apply(&self, mut builder: Builder) -> Builder {
        if let Some((part, parts)) = self.shard {
            builder = builder.shard(part, parts);
        }
        if self.deny_warnings {
            builder = builder.deny_warnings(true);
        }
        if self.quiet {
            builder
        } else {
            progress::shown(builder)
        }
    }

    fn print(&self, package: &str, output: &Output) -> Outcome {
        files::tell(&output.report().messages(self.message_format));
        // A build that could not start has read nothing, and has nothing to sum up.
        if self.quiet || output.dependencies().is_empty() {
            return Ok(());
        }
        let mut summary = if package.is_empty() {
            String::new()
        } else {
            format!("package {package}\n")
        };
        summary += &output.report().render(ReportFormat::Text);
        let places = [
            ("modules in", output.out_dir()),
            ("report in", output.report_file()),
        ];
        for (what, place) in places
            .into_iter()
            .filter_map(|(what, place)| Some((what, place?)))
        {
            summary += &format!("  {what:12} {}\n", one_line(&place.to_string_lossy()));
        }
        files::print(summary.as_bytes())
    }
}

fn report_file(text: &str) -> Result<PathBuf, String> {
    ReportFormat::from_path(text)
        .map(|_| text.into())
        .map_err(|error| error.message().to_owned())
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(part, parts)| Some((part.parse().ok()?, parts.parse().ok()?)));
    numbers
        .filter(|(part, parts)| (1..=*parts).contains(part))
        .ok_or("expected I/N with I from 1 to N, such as 2/4")
}
