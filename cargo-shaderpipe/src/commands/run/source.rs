//! Builds the shader that is to be run.

use std::path::{Path, PathBuf};

use shaderpipe::{Builder, BuiltModule, Emit, Error, Preset, Settings};
use shaderpipe_spirv::run::Shader;

use super::RunArgs;
use crate::commands::project::BuildArgs;
use crate::failure::{Failure, Outcome};

pub struct Source {
    pub builder: Builder,
    pub file: PathBuf,
    /// The folder that its module names source files from.
    folder: PathBuf,
}

impl Source {
    /// The settings are those of the package that holds the file. Unless a flag says otherwise, the module keeps its
    /// lines and names and is not optimized, so that what is reported is the author's own code.
    pub fn new(build: &BuildArgs, args: &RunArgs) -> Outcome<Self> {
        let file = match &build.paths[..] {
            [file] if !file.is_dir() => file.clone(),
            _ => return Err(Failure::Usage("name one shader to run".into())),
        };
        let builder = match (build.packages.are_given(), package_of(&file)) {
            (true, _) => match &build.packages.find()?[..] {
                [package] => package.builder(),
                _ => return Err(Failure::Usage("choose one package for the settings".into())),
            },
            (_, Some(manifest)) => Builder::new().manifest(manifest),
            _ => Builder::new(),
        };
        let mut settings = Settings::new()
            .preset(Preset::None)
            .verify(0)
            .debug_info(true)
            .strip_debug(false);
        if has_extension(&file, &["wgsl", "wesl"]) {
            settings = settings.emit([Emit::Spirv]);
            for (name, value) in &args.inputs.constant {
                settings = settings.spec_default(name, value);
            }
        }
        let builder = build.apply(builder.force(settings).deny_warnings(false));
        let (builder, folder) = builder.dry_run().keep_modules(true).only_file(&file)?;
        Ok(Self {
            builder,
            file,
            folder,
        })
    }

    /// Whether its constants are fixed when it compiles.
    pub fn has_overrides(&self) -> bool {
        has_extension(&self.file, &["wgsl", "wesl"])
    }

    /// The one module that has the variant and the entry point.
    pub fn shader(&self, modules: &[BuiltModule], args: &RunArgs) -> Outcome<Shader> {
        let mut fitting = Vec::new();
        for module in modules.iter().filter(|it| {
            args.variant
                .as_ref()
                .is_none_or(|wanted| is_variant(it, wanted))
        }) {
            fitting.push((
                module,
                Shader::new(module.words()).map_err(|error| self.blame(error))?,
            ));
        }
        let is_stray = |name: &&String| {
            !modules.is_empty() && modules.iter().all(|it| it.lacks_constant(name))
        };
        if let Some(name) = args.inputs.constant.iter().map(|it| &it.0).find(is_stray) {
            return Err(Failure::Fault(format!(
                "{}: it has no override `{name}`",
                self.file.display()
            )));
        }
        let has_entry = |(_, shader): &(_, Shader)| {
            shader
                .entry_points()
                .iter()
                .any(|entry| Some(&entry.0) == args.entry.as_ref())
        };
        if fitting.iter().any(has_entry) {
            fitting.retain(has_entry);
        }
        let listed = |modules: Vec<&BuiltModule>| {
            let names: Vec<_> = modules
                .into_iter()
                .map(variant_name)
                .filter(|name| !name.is_empty())
                .collect();
            if names.is_empty() {
                "none".into()
            } else {
                names.join(", ")
            }
        };
        let file = self.file.display();
        match (fitting.len(), &args.variant) {
            (1, _) if has_extension(&self.file, &["spv", "spvasm"]) => Ok(fitting.remove(0).1),
            (1, _) => Ok(fitting.remove(0).1.source_folder(&self.folder)),
            (0, None) => Err(Failure::Fault(format!("{file}: it gives no module to run"))),
            (0, Some(wanted)) => {
                let known = listed(modules.iter().collect());
                Err(Failure::Usage(format!(
                    "{file}: it has no variant `{wanted}`; it has {known}"
                )))
            }
            _ => {
                let known = listed(fitting.iter().map(|it| it.0).collect());
                Err(Failure::Usage(format!(
                    "{file}: choose one of its modules with --variant: {known}"
                )))
            }
        }
    }

    /// Names the file, unless the message starts with a line of it.
    pub fn blame(&self, error: Error) -> Failure {
        match error
            .message()
            .starts_with(&format!("{}:", self.file.display()))
        {
            true => error.into(),
            false => error.in_file(&self.file).into(),
        }
    }
}

/// What lies between the source's name and `.spv`.
fn variant_name(module: &BuiltModule) -> &str {
    let stem = module.path().strip_suffix(".spv").unwrap_or(module.path());
    let stem = stem
        .strip_suffix(".spvasm")
        .filter(|_| !module.output().starts_with(stem))
        .unwrap_or(stem);
    let rest = module
        .output()
        .strip_prefix(stem)
        .unwrap_or(module.output());
    rest.strip_suffix(".spv")
        .unwrap_or(rest)
        .trim_start_matches('.')
}

/// A name's parts, such as an entry point and a value on one axis, may be given in any order or left out.
fn is_variant(module: &BuiltModule, wanted: &str) -> bool {
    wanted
        .split('.')
        .all(|part| variant_name(module).split('.').any(|own| own == part))
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension()
        .is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// The nearest Cargo.toml above a file.
fn package_of(file: &Path) -> Option<PathBuf> {
    let file = file
        .parent()
        .map(|folder| Path::new(".").join(folder))?
        .canonicalize()
        .ok()?;
    file.ancestors()
        .map(|folder| folder.join("Cargo.toml"))
        .find(|manifest| manifest.is_file())
}
