//! Runs `build` or `check` on each project, and tells the user.

use std::io::{self, Write};
use std::path::PathBuf;

use shaderpipe::internal::{
    MessageFormat, failed_report, merged_report, one_line, unmatched_everywhere,
};
use shaderpipe::{Builder, ErrorKind, Output, Report, ReportFormat};

use super::{Project, progress};
use crate::failure::{Failure, Outcome};
use crate::files;

/// The flags of `build` and `check` that are not about what to build.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct SessionArgs {
    /// Write a report: .json, .md, .html or .txt
    #[arg(long, value_name = "FILE", value_parser = report_file)]
    report: Vec<(PathBuf, ReportFormat)>,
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

impl SessionArgs {
    /// One project's faults do not hide another's.
    pub fn run(
        &self,
        projects: Vec<Project>,
        run: fn(&Builder) -> shaderpipe::Result<Output>,
    ) -> Outcome {
        let (mut results, are_several) = (Vec::new(), projects.len() > 1);
        for Project { name, builder, .. } in projects {
            let result = match run(&self.apply(builder).one_of_several(are_several)) {
                // A wrong setting in a file is the project's fault, not this command line's.
                Err(error) if error.kind() == ErrorKind::Settings && error.path().is_none() => {
                    return Err(error.into());
                }
                result => result.map_err(failed_report),
            };
            self.print(&name, &result)?;
            results.push((name, result));
        }

        let merged;
        let report = if let [(_, result)] = &results[..] {
            report_of(result)
        } else {
            let outputs: Vec<&Output> = results
                .iter()
                .filter_map(|(_, result)| result.as_ref().ok())
                .collect();
            let unmatched = unmatched_everywhere(&outputs, self.deny_warnings);
            let _ = io::stderr().write_all(self.message_format.render_all(&unmatched).as_bytes());
            let reports = results
                .iter()
                .map(|(name, it)| (name.clone(), report_of(it).clone()));
            merged = merged_report(reports.chain([(String::new(), unmatched)]).collect());
            &merged
        };
        self.report
            .iter()
            .try_for_each(|(file, _)| report.write(file))?;
        let outcome = if report.has_errors() {
            Err(Failure::Reported)
        } else {
            Ok(())
        };
        // The process ends here, and freeing each shader's report first is measurable.
        std::mem::forget(results);
        outcome
    }

    fn apply(&self, builder: Builder) -> Builder {
        let mut builder = self
            .report
            .iter()
            .fold(builder, |builder, (_, format)| builder.reported_as(*format));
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

    fn print(&self, package: &str, result: &Result<Output, Report>) -> Outcome {
        let _ =
            io::stderr().write_all(self.message_format.render_all(report_of(result)).as_bytes());
        let Some(output) = result.as_ref().ok().filter(|_| !self.quiet) else {
            return Ok(());
        };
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

fn report_of(result: &Result<Output, Report>) -> &Report {
    result.as_ref().map_or_else(|report| report, Output::report)
}

fn report_file(text: &str) -> Result<(PathBuf, ReportFormat), String> {
    ReportFormat::from_path(text)
        .map(|format| (text.into(), format))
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
