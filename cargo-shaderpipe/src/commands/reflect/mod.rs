//! `reflect`: the interfaces of modules and sources.

pub mod format;

use std::path::{Path, PathBuf};

use serde_json::json;
use shaderpipe::tools::one_line;
use shaderpipe::{Builder, MessageFormat, Preset, Settings, TargetEnv};

use super::project::{PackageArgs, SourceArgs};
use crate::failure::{Failure, Outcome};
use crate::files;
use format::{Format, FormatArgs, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Modules, sources, or folders of them. With none, Cargo finds the packages
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    /// The environment that sources are compiled for
    #[arg(long, value_name = "ENV")]
    target_env: Option<TargetEnv>,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    packages: PackageArgs,
}

/// Prints each shader, or gathers them for one JSON document. One shader's fault does not hide the others.
struct Printer {
    format: Format,
    shaders: Vec<serde_json::Value>,
    text: Vec<String>,
    has_failed: bool,
}

pub fn run(args: Args) -> Outcome {
    if !args.paths.is_empty() && args.packages.are_given() {
        return Err(Failure::Usage(
            "name paths or packages, not both; --config reads a Cargo.toml".into(),
        ));
    }
    let mut printer = Printer {
        format: args.format.get(),
        shaders: Vec::new(),
        text: Vec::new(),
        has_failed: false,
    };
    for path in &args.paths {
        let is_module = path == "-"
            || path
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("spv"));
        // A module is read as it is, valid or not, unless settings may edit it.
        if is_module && args.sources.config.is_none() && !path.is_dir() {
            let shown = path.to_string_lossy();
            let added = files::read_module(path, None)
                .and_then(|module| printer.add(&shown, &shown, &module.words));
            printer.note(added);
        } else {
            printer.build(args.apply(Builder::new().input(path)), "")?;
        }
    }
    if args.paths.is_empty() {
        let mut packages = args.packages.find()?;
        packages.retain(|package| {
            args.packages.are_by_name() || package.builder().has_shaders().unwrap_or(true)
        });
        if packages.is_empty() {
            return Err(Failure::Fault(
                "no package here has shaders; name a file, or try --workspace".into(),
            ));
        }
        for package in &packages {
            let prefix = if packages.len() > 1 {
                format!("{}/", package.name)
            } else {
                String::new()
            };
            printer.build(args.apply(package.builder()), &prefix)?;
        }
    }
    match printer.format {
        Format::Text => files::print(printer.text.join("\n").as_bytes())?,
        Format::Json => print_json(&json!({ "version": 1, "shaders": printer.shaders }))?,
    }
    if printer.has_failed {
        Err(Failure::Reported)
    } else {
        Ok(())
    }
}

impl Args {
    /// A build that compiles, edits and specializes as the settings say, and keeps every name.
    fn apply(&self, builder: Builder) -> Builder {
        let settings = self
            .sources
            .settings()
            .preset(Preset::None)
            .verify(0)
            .strip_debug(false)
            .vulkan_rules_warn(true);
        let settings = self
            .target_env
            .into_iter()
            .fold(settings, Settings::target_env);
        self.sources
            .configure(builder)
            .force(settings)
            .dry_run()
            .keep_modules(true)
            .cache(false)
    }
}

impl Printer {
    fn build(&mut self, builder: Builder, prefix: &str) -> Outcome {
        let output = builder.run()?;
        files::tell(&output.report().messages(MessageFormat::Human));
        self.has_failed |= output.report().has_errors();
        for module in output.modules() {
            let [path, name] =
                [module.path(), module.output()].map(|path| format!("{prefix}{path}"));
            let added = self.add(&path, &name, module.words());
            self.note(added);
        }
        Ok(())
    }

    /// `module` differs between the variants of one `path`.
    fn add(&mut self, path: &str, module: &str, words: &[u32]) -> Outcome {
        let found = shaderpipe::reflect(words).map_err(|error| error.in_file(Path::new(path)))?;
        if self.format == Format::Json {
            let mut shader: serde_json::Value = found.to_json().parse().expect("it is JSON");
            (shader["path"], shader["module"]) = (path.into(), module.into());
            self.shaders.push(shader);
        } else {
            let text = found.to_string();
            let body: String = text.lines().map(|line| format!("  {line}\n")).collect();
            self.text.push(format!("{}\n{body}", one_line(module)));
        }
        Ok(())
    }

    fn note(&mut self, outcome: Outcome) {
        if let Err(failure) = outcome {
            failure.report();
            self.has_failed = true;
        }
    }
}
