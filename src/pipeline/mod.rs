//! A build: scan, compile, validate, edit, optimize, validate, verify, store.

mod batch;
mod checks;
pub(crate) mod compare_paths;
mod edits;
mod guard;
mod ledger;
mod linked;
mod lints;
pub(crate) mod module_files;
mod output;
mod outputs;
mod pass_flags;
mod profile;
mod refine;
mod results;
mod scan;
mod stages;
mod store;
mod sweep;
mod task;
#[cfg(test)]
mod tests;
mod units;
pub(crate) mod unmatched;
#[cfg(feature = "watch")]
pub(crate) mod watch;
mod workers;

use std::cmp::Reverse;
use std::time::Instant;

pub use output::{BuiltModule, Output};

use crate::cache::{Cache, REPORT_FILE, VERSIONS_FOLDER};
use crate::compile::{self, Compilers};
use crate::config::{Builder, Options};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::report::{Diagnostic, Report, ReportFormat, Severity};
use outputs::Outputs;
use results::Results;
use stages::Stages;
use sweep::{Claim, Sweep, Swept};
use task::{Built, Context, Scratch, Task};
use units::{Form, Units};
use workers::Jobs;

/// With more units than this for each thread, their order hardly matters, and their sizes are not asked for.
const MOST_SORTED_PER_JOB: usize = 256;

impl Builder {
    /// Builds the shaders, without Cargo, and prints nothing.
    ///
    /// Only wrong settings are an error. Every other fault is in the report, and stops only the shaders that it
    /// concerns, whose last outputs stay.
    ///
    /// ```
    /// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
    /// use shaderpipe::{Builder, Status};
    ///
    /// std::fs::write("shaders/blank.spv", "")?;
    /// let output = Builder::new().manifest("Cargo.toml").out_dir("built").run()?;
    /// let statuses: Vec<_> = output.report().shaders().iter().map(|shader| shader.status()).collect();
    /// assert_eq!(statuses, [Status::Failed, Status::Optimized]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run(&self) -> Result<Output> {
        run(self.resolve()?, None)
    }

    /// Like [`run`](Self::run), but verifies on more seeds and writes no shaders. The report also has an error for
    /// each reverted shader, each pair of stages that does not fit and each difference from the lock file.
    ///
    /// ```
    /// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
    /// let project = shaderpipe::Builder::new().lock("shaders.lock").exact(true).budget(5.0).pair_by_name(true);
    /// project.clone().bless(true).check()?;
    /// assert!(!project.check()?.report().has_errors());
    ///
    /// let moved = project.remap(["0:1=0:5".parse()?]).check()?;
    /// assert!(moved.report().diagnostics()[0].message().contains("the interface changed"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check(&self) -> Result<Output> {
        self.clone()
            .with(|options| options.checking.is_on = true)
            .run()
    }
}

/// Runs a build. With `server`, each thread past the first takes one of its tokens.
pub(crate) fn run(options: Options, server: Option<jobserver::Client>) -> Result<Output> {
    let start = Instant::now();
    let mut output = Output {
        out_dir: options.out_dir.clone(),
        ..Output::default()
    };
    output.dependencies = [&options.inputs[..], &options.files_read].concat();
    output.variables = [&options.variables_read[..], &compile::ENVIRONMENT[..]].concat();
    let most = options
        .jobs
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    match build(&options, &Jobs { most, server }, &mut output) {
        Err(error) if error.kind() == ErrorKind::Settings => return Err(error),
        built => output
            .report
            .diagnostics
            .extend(built.err().map(Diagnostic::from)),
    }
    output.dependencies.sort();
    output.dependencies.dedup();
    output.report.elapsed = start.elapsed();
    write_reports(&options, &mut output);
    Ok(output)
}

fn build(options: &Options, jobs: &Jobs, output: &mut Output) -> Result<()> {
    let mut outputs = options
        .out_dir
        .as_ref()
        .map(|folder| Outputs::open(folder, options))
        .transpose()?;
    let versions = options
        .cache
        .as_ref()
        .map(|cache| cache.dir.join(VERSIONS_FOLDER));
    let compilers = Compilers::new(options.work_dir.clone(), versions);
    let mut units = Units::find(
        options,
        outputs.as_ref(),
        &compilers,
        jobs,
        &mut output.dependencies,
    )?;
    unmatched::warn(options, &units, output);
    let report = &mut output.report;
    report.diagnostics.append(&mut units.warnings);
    report.explains = options.explain;

    let chosen = chosen(options, &units);
    if let Some(outputs) = &mut outputs {
        outputs.prepare(chosen.iter().map(|&at| units.list[at].output.as_str()))?;
    }
    let stages = Stages::new(options.cache.clone().map(Cache::open), options.explain);
    let is_html =
        |file| ReportFormat::from_path(file).is_ok_and(|format| format == ReportFormat::Html);
    let context = Context {
        units: &units,
        compilers: &compilers,
        stages: &stages,
        outputs: outputs.as_ref(),
        keeps_modules: options.keep_modules
            || options.code_file.is_some()
            || options.checking.is_on,
        keeps_listings: options.keep_modules || options.reports.iter().any(is_html),
        explains: options.explain,
    };
    let built = run_tasks(options, &context, jobs, &chosen, report);
    output.dependencies.extend(compilers.dependencies());
    output.awaited = compilers.awaited();
    output
        .variables
        .extend(compilers.has_searched_path().then_some("PATH"));

    output.engine_time = built.iter().map(|built| built.engine_time).sum();

    let results = Results {
        options,
        units: &units,
        built: &built,
    };
    if let Some(outputs) = outputs {
        match finish_outputs(outputs, &results) {
            Ok(Swept { removed, warnings }) => {
                report.removed = removed;
                report.diagnostics.extend(warnings);
            }
            Err(error) => report.diagnostics.push(error.into()),
        }
    }
    if !report.has_errors() && options.takes_all_shaders() {
        report.diagnostics.extend(results.stray_constants());
    }
    if let Some(file) = options.code_file.as_ref().filter(|_| !report.has_errors()) {
        report
            .diagnostics
            .extend(results.generate_code(file).err().map(Diagnostic::from));
    }
    if options.deny_warnings {
        deny_warnings(report);
    }
    if options.checking.is_on {
        checks::run(&results, report);
    }
    report.downloads = stages.cache.as_ref().map(Cache::downloads);
    // After `deny_warnings`: a cache in trouble must never fail a build.
    report.diagnostics.extend(
        stages
            .cache
            .map(Cache::finish)
            .unwrap_or_default()
            .into_iter()
            .map(Diagnostic::warning),
    );
    if options.keep_modules {
        output.modules = results.modules();
        if let Some(folder) = options.out_dir.as_deref().map(files::real_path) {
            let modules = claims(&results)
                .into_iter()
                .map(|claim| folder.join(claim.path));
            output.files = modules
                .chain(options.code_file.as_deref().map(files::real_path))
                .collect();
        }
    }
    Ok(())
}

/// The places of the units that this build takes.
fn chosen(options: &Options, units: &Units) -> Vec<usize> {
    let is_wanted =
        |path| options.only.is_empty() || options.only.iter().any(|glob| glob.matches(path));
    let (shard, shards) = options.shard.unwrap_or((0, 1));
    let wanted = (0..units.list.len()).filter(|&at| is_wanted(&units.list[at].path));
    wanted.skip(shard).step_by(shards).collect()
}

/// Builds the `chosen` units, and adds them to the report. Gives what came of every unit.
fn run_tasks(
    options: &Options,
    context: &Context,
    jobs: &Jobs,
    chosen: &[usize],
    report: &mut Report,
) -> Vec<Built> {
    let units = &context.units.list;
    let mut all: Vec<Built> = units.iter().map(|_| Built::default()).collect();
    report.shaders = Vec::from_iter(chosen.iter().map(|&at| context.blank_report(&units[at])));
    let mut places = chosen.iter().peekable();
    let mut tasks: Vec<Task> = (units.iter().zip(&mut all).enumerate())
        .filter(|(at, _)| places.next_if_eq(&at).is_some())
        .zip(&mut report.shaders)
        .map(|((_, (unit, built)), shader)| Task {
            unit,
            shader,
            built,
        })
        .collect();
    let mut most = batch::MOST_UNITS;
    // A big file that starts last leaves the other threads idle.
    if jobs.most > 1 && tasks.len() / jobs.most <= MOST_SORTED_PER_JOB {
        let size = |task: &Task| task.unit.file.metadata().map_or(0, |file| file.len());
        tasks.sort_by_cached_key(|task| Reverse(size(task)));
        most = 1;
    }
    let is_binary = |task: &Task| matches!(task.unit.form, Form::Binary);
    let runs = tasks.chunk_by_mut(|a, b| is_binary(a) && is_binary(b));
    let batches = runs.flat_map(|run| run.chunks_mut(most)).collect();
    workers::run(jobs, batches, &|scratch: &mut Scratch, batch| {
        context.build(scratch, batch);
        if let Some(progress) = &options.progress {
            for task in batch {
                progress(&task.unit.path, chosen.len());
            }
        }
    });
    for fault in all.iter_mut().filter_map(|built| built.common_fault.take()) {
        let fault = Diagnostic::from(fault);
        if !report.diagnostics.contains(&fault) {
            report.diagnostics.push(fault);
        }
    }
    all
}

fn claims<'a>(results: &Results<'a>) -> Vec<Claim<'a>> {
    let claims = results.each().flat_map(|(unit, built)| {
        unit.outputs()
            .zip(built.checksums)
            .map(|(path, checksum)| Claim {
                path,
                input: unit.input,
                file: &unit.file,
                checksum,
            })
    });
    claims.collect()
}

fn finish_outputs(outputs: Outputs, results: &Results) -> Result<Swept> {
    let options = results.options;
    let sweep = match (options.is_partial(), options.owns_out_dir) {
        (true, _) => Sweep::Nothing,
        (_, true) => Sweep::Everything,
        (_, false) => Sweep::SameInputs,
    };
    // A folder that cannot be read, or a source whose variants are not known, may stand for any number of outputs.
    let faulty = results
        .each()
        .filter(|(unit, _)| matches!(unit.form, Form::Fault(_)));
    let spared: Vec<&str> = faulty.map(|(unit, _)| unit.path.as_str()).collect();
    outputs.finish(&claims(results), sweep, &spared)
}

pub(crate) fn deny_warnings(report: &mut Report) {
    let count = report
        .all_diagnostics()
        .filter(|(_, found)| found.severity == Severity::Warning)
        .count();
    if count > 0 {
        let warnings = if count == 1 {
            "is 1 warning".into()
        } else {
            format!("are {count} warnings")
        };
        report.diagnostics.push(Diagnostic::error(format!(
            "warnings are denied, and there {warnings}"
        )));
    }
}

fn write_reports(options: &Options, output: &mut Output) {
    for file in &options.reports {
        let written = output.report.write(file);
        output
            .report
            .diagnostics
            .extend(written.err().map(Diagnostic::from));
    }
    // Never in the output folder, which holds the same bytes after every build.
    let is_reported = options.is_reported || !options.reports.is_empty();
    let spare = options
        .cache
        .as_ref()
        .map(|cache| &cache.dir)
        .filter(|_| !is_reported);
    if let Some(folder) = options
        .work_dir
        .as_ref()
        .or(spare)
        .filter(|_| !options.dry_run && !options.checking.is_on)
    {
        // Nobody asked for it, so a read-only folder is no fault.
        output.report_file =
            Some(folder.join(REPORT_FILE)).filter(|file| output.report.write(file).is_ok());
    }
}
