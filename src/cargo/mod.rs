//! Running as a build script.

mod directives;
mod jobs;
mod links;
mod slow;

use std::env;
use std::path::PathBuf;

use crate::config::Builder;
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::{self, Output};
use crate::report::{MessageFormat, Severity};
use directives::Directives;

/// Builds the package's shaders. Call it from build.rs.
///
/// It reads `shaders/` and `[package.metadata.shaderpipe]`, writes `$OUT_DIR/shaders/` and `$OUT_DIR/shaders.rs`,
/// and has Cargo rerun the script when any input changes. On a fault it reports every error and ends the script.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// shaderpipe::build();
/// # assert!(std::fs::exists("out/shaders.rs").unwrap());
/// ```
pub fn build() {
    Builder::new().build();
}

/// [`build`], with the errors returned for the script to deal with. Warnings still go to Cargo.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// std::fs::write("shaders/blank.spv", "")?;
/// let error = shaderpipe::try_build().unwrap_err();
/// assert!(error.message().contains("blank.spv: the file is empty"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn try_build() -> Result<Output> {
    Builder::new().try_build()
}

impl Builder {
    /// [`build`](crate::build), with this builder's settings.
    ///
    /// ```
    /// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
    /// shaderpipe::Builder::new().strip_debug(true).bytemuck(true).deny_warnings(true).build();
    /// ```
    pub fn build(&self) -> Output {
        self.try_build().unwrap_or_else(|error| {
            let mut directives = Directives::default();
            directives.error(&error.to_string());
            directives.print();
            // Cargo fails the build for these lines. Were the script to fail too, Cargo would print them all twice.
            std::process::exit(if env::var_os("CARGO_MAKEFLAGS").is_some() {
                0
            } else {
                1
            })
        })
    }

    /// [`try_build`](crate::try_build), with this builder's settings.
    ///
    /// ```
    /// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
    /// let output = shaderpipe::Builder::new().code(false).try_build()?;
    /// assert!(output.report_file().is_some_and(|file| file.ends_with("shaderpipe-report.json")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_build(&self) -> Result<Output> {
        let mut builder = self.clone();
        let out_dir = set_by_cargo("OUT_DIR")?;
        (builder.work_dir, builder.is_build_script) = (Some(out_dir.clone()), true);
        if builder.manifest.is_none() {
            builder.manifest = Some(set_by_cargo("CARGO_MANIFEST_DIR")?.join("Cargo.toml"));
        }
        let mut options = builder.resolve()?;
        options.jobs = options
            .jobs
            .or_else(|| env::var("NUM_JOBS").ok()?.parse().ok());
        let left_behind = options.left_behind.take();
        let output = pipeline::run(options, jobs::server())?;

        let (mut directives, mut errors) = (Directives::default(), String::new());
        let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
        let mut paths = output.dependencies().to_vec();
        paths.extend(links::to_watch(&paths, package.as_ref(), &out_dir));
        directives.watch_paths(&paths, &output.awaited, &out_dir);
        left_behind.inspect(|warning| directives.warning(warning));
        output
            .variables
            .iter()
            .for_each(|name| directives.watch_variable(name));
        for group in output.report().grouped_diagnostics() {
            // Cargo says `error` or `warning` itself.
            let text = MessageFormat::Human.render(&group);
            let text = text.split_once(": ").map_or(&*text, |(_, rest)| rest);
            match group.diagnostic.severity() {
                Severity::Warning => directives.warning(text),
                _ => errors.push_str(text),
            }
        }
        slow::advice(output.engine_time, &out_dir).inspect(|advice| directives.warning(advice));
        directives.print();
        if output.report().has_errors() {
            Err(Error::new(ErrorKind::Build, errors.trim_end()))
        } else {
            Ok(output)
        }
    }
}

fn set_by_cargo(name: &str) -> Result<PathBuf> {
    let message = || {
        format!(
            "{name} is not set: `build` is for build scripts, and `Builder::run` for anywhere else"
        )
    };
    env::var_os(name)
        .map(PathBuf::from)
        .ok_or_else(|| Error::new(ErrorKind::Settings, message()))
}
