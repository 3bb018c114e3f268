//! Builds of several packages.

use std::path::PathBuf;

use crate::config::Builder;
use crate::error::{ErrorKind, Result};
use crate::pipeline::unmatched::idle_glob;
use crate::pipeline::{Output, deny_warnings};
use crate::report::{Diagnostic, Report, ReportFormat};

/// Builds that run one after another and share a report. One build's faults do not hide another's.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::{Builder, Preset, tools::Batch};
///
/// let batch = Batch::new().with("fast", Builder::new()).with("small", Builder::new().preset(Preset::Size));
/// let report = batch.report("all.json").check(&mut |name, output| println!("{name}: {}", output.report().headline()))?;
/// assert_eq!(report.shaders()[1].path(), "small/scale.spvasm");
/// # Ok::<(), shaderpipe::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Batch {
    pub(super) builds: Vec<(String, Builder)>,
    reports: Vec<PathBuf>,
}

impl Batch {
    /// A batch with no builds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a build. Where there are several, its shaders' paths in the report start with `name/`.
    pub fn with(mut self, name: impl Into<String>, builder: Builder) -> Self {
        self.builds.push((name.into(), builder));
        self
    }

    /// Adds a file for the shared report, which is written on failure too.
    pub fn report(mut self, file: impl Into<PathBuf>) -> Self {
        self.reports.push(file.into());
        self
    }

    /// Calls [`Builder::run`] on each build, and `done` with its name and its result.
    ///
    /// # Errors
    ///
    /// If a setting that came from no file is wrong, or a report cannot be written.
    pub fn run(self, done: &mut dyn FnMut(&str, &Output)) -> Result<Report> {
        self.each(Builder::run, done)
    }

    /// Like [`run`](Self::run), with [`Builder::check`].
    pub fn check(self, done: &mut dyn FnMut(&str, &Output)) -> Result<Report> {
        self.each(Builder::check, done)
    }

    fn each(
        self,
        run: fn(&Builder) -> Result<Output>,
        done: &mut dyn FnMut(&str, &Output),
    ) -> Result<Report> {
        let formats = self.reports.iter().map(ReportFormat::from_path);
        let formats = formats.collect::<Result<Vec<_>>>()?;
        let (is_reported, is_html) = (!formats.is_empty(), formats.contains(&ReportFormat::Html));
        let (count, mut unmatched, mut reports) =
            (self.builds.len(), Unmatched::default(), Vec::new());
        for (name, builder) in self.builds {
            let builder = builder.with(move |options| {
                options.is_one_of_several = count > 1;
                options.is_reported = is_reported;
                options.keep_modules |= is_html;
            });
            let mut output = match run(&builder) {
                // A wrong setting in a file is that package's fault alone.
                Err(error) if error.kind() == ErrorKind::Settings && error.path().is_none() => {
                    return Err(error);
                }
                Err(error) => Output::failed(error),
                Ok(output) => {
                    unmatched.add(&output);
                    output
                }
            };
            if reports.len() + 1 == count {
                let diagnostics = unmatched.warnings();
                let mut held_back = Report {
                    diagnostics,
                    ..Report::default()
                };
                if held_back.has_warnings()
                    && builder.resolve().is_ok_and(|options| options.deny_warnings)
                {
                    deny_warnings(&mut held_back);
                }
                output.report.diagnostics.extend(held_back.diagnostics);
            }
            // A progress bar that the builder holds must go before anything is printed.
            drop(builder);
            done(&name, &output);
            reports.push((name, output.report));
        }
        let report = match count {
            1 => reports.remove(0).1,
            _ => merged(reports),
        };
        self.reports
            .iter()
            .try_for_each(|file| report.write(file))?;
        Ok(report)
    }
}

/// The globs of `only` that have matched in no build so far. One has to match in just one of them.
#[derive(Default)]
pub(super) struct Unmatched(Option<Vec<String>>);

impl Unmatched {
    pub fn add(&mut self, output: &Output) {
        let globs = self.0.get_or_insert_with(|| output.unmatched.clone());
        globs.retain(|glob| output.unmatched.contains(glob));
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.0
            .iter()
            .flatten()
            .map(|glob| idle_glob(glob))
            .collect()
    }
}

fn merged(reports: Vec<(String, Report)>) -> Report {
    let mut merged = Report::default();
    for (name, report) in reports {
        let below = |path: &str| format!("{name}/{path}");
        merged
            .removed
            .extend(report.removed.iter().map(|path| below(path)));
        merged.diagnostics.extend(report.diagnostics);
        let downloads = merged.downloads.into_iter().chain(report.downloads);
        merged.downloads = downloads.reduce(|sum, more| sum + more);
        merged.elapsed += report.elapsed;
        for mut shader in report.shaders {
            (shader.path, shader.output) = (below(&shader.path), below(&shader.output));
            merged.shaders.push(shader);
        }
    }
    merged
}
