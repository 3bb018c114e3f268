//! `watch`.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use shaderpipe::tools::one_line;
use shaderpipe::{MessageFormat, Status, Update};

use super::project::BuildArgs;
use super::run::RunArgs;
use crate::failure::{Failure, Outcome};
use crate::files;

/// Past this many modules, only their number is given.
const MOST_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Where the modules go; with several packages, each has a folder in it [default: below target/shaderpipe]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// How to print errors and warnings: human, short, json or github
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
    /// Run the one shader named after each change, as `run` does. --png implies it
    #[arg(long = "run")]
    runs: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten, next_help_heading = None)]
    build: BuildArgs,
}

/// Runs until it is interrupted, unless the settings are wrong from the start.
pub fn run(args: Args) -> Outcome {
    if args.runs || args.run.draws() {
        return super::run::watch(&args.build, &args.run, args.out_dir);
    }
    if args.run != RunArgs::absent() {
        return Err(Failure::Usage(
            "the flags of `run` need --run or --png".into(),
        ));
    }
    let projects = args.build.projects()?;
    let are_several = projects.len() > 1;
    let (sender, updates) = mpsc::channel();
    for project in projects {
        let out_dir = args.out_dir.iter().map(|all| {
            if are_several {
                all.join(&project.name)
            } else {
                all.clone()
            }
        });
        let mut watcher = out_dir
            .fold(project.builder, |builder, folder| builder.out_dir(folder))
            .watch();
        let label = if are_several {
            format!("{}: ", project.name)
        } else {
            String::new()
        };
        show(&label, &watcher.wait()?, args.message_format)?;
        let sender = sender.clone();
        thread::spawn(move || while sender.send((label.clone(), watcher.wait())).is_ok() {});
    }
    drop(sender);
    files::print(b"watching for changes; press Ctrl-C to stop\n")?;
    for (label, update) in updates {
        match update {
            Ok(update) => show(&label, &update, args.message_format)?,
            Err(error) => files::tell(&format!("error: {label}{error}\n")),
        }
    }
    Ok(())
}

fn show(label: &str, update: &Update, format: MessageFormat) -> Outcome {
    let (report, changed) = (update.report(), update.changed());
    let mut diagnostics = report.messages(format);
    for module in changed {
        for change in update.interface_changes(module) {
            let _ = writeln!(
                diagnostics,
                "warning: {label}{}: interface changed: {}",
                one_line(module.output()),
                one_line(change)
            );
        }
    }
    files::tell(&diagnostics);

    let failed = report
        .shaders()
        .iter()
        .filter(|shader| shader.status() == Status::Failed);
    let parts = [
        listed(
            "built",
            changed.iter().map(|module| module.output()).collect(),
        ),
        listed(
            "removed",
            update.removed().iter().map(String::as_str).collect(),
        ),
        listed(
            "failed, so any last good output stays:",
            failed.map(|shader| shader.output()).collect(),
        ),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    let summary = if parts.is_empty() {
        "no module changed".into()
    } else {
        parts.join("; ")
    };
    files::print(format!("{label}{summary}\n").as_bytes())
}

fn listed(what: &str, outputs: Vec<&str>) -> Option<String> {
    match outputs.len() {
        0 => None,
        1..=MOST_NAMED => Some(format!("{what} {}", one_line(&outputs.join(", ")))),
        count => Some(format!("{what} {count} modules")),
    }
}
