//! From the files that a scan found to the modules to build.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::outputs::Outputs;
use super::profile::Profile;
use super::scan::{self, Found};
use super::unmatched::idle_glob;
use super::workers::{self, Jobs};
use crate::compile::{self, Compilers, Source, Value, Variant, Variants};
use crate::config::Options;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::Diagnostic;

/// One module to build.
#[derive(Clone)]
pub(super) struct Unit {
    /// Below its input folder.
    pub path: String,
    pub file: PathBuf,
    /// The place of its folder among the inputs.
    pub input: usize,
    /// Below the output folder.
    pub output: String,
    /// The linked WGSL, where `output` is SPIR-V and there are both.
    pub second_output: Option<String>,
    /// Its place in `Units::profiles`.
    pub profile: usize,
    pub form: Form,
    /// A source always has one.
    pub variant: Option<Box<Variant>>,
    pub note: Option<String>,
}

impl Unit {
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&*self.output).chain(self.second_output.as_deref())
    }

    /// The keys and values that select its variant.
    pub fn keys(&self) -> &[(String, Value)] {
        self.variant.as_ref().map_or(&[], |variant| &variant.keys)
    }
}

#[derive(Clone)]
pub(super) enum Form {
    Binary,
    Assembly,
    /// A place in `Units::sources`.
    Source(usize),
    /// It cannot be built.
    Fault(Error),
}

/// All that a build has to do.
#[derive(Default)]
pub(super) struct Units {
    /// Sorted by path.
    pub list: Vec<Unit>,
    pub profiles: Vec<Result<Profile>>,
    pub sources: Vec<Source>,
    pub warnings: Vec<Diagnostic>,
}

fn has_extension(name: &str, extension: &str) -> bool {
    let start = name.len().saturating_sub(extension.len());
    name.as_bytes()[start..].eq_ignore_ascii_case(extension.as_bytes())
}

/// A binary's name without `.spv`.
fn stem(name: &str) -> &str {
    &name[..name.len() - ".spv".len()]
}

fn is_shader(name: &str) -> bool {
    has_extension(name, ".spv")
        || has_extension(name, ".spvasm")
        || compile::is_source_name(Path::new(name))
}

impl Units {
    /// Adds to `dependencies` each file that it reads, other than those in the input folders.
    pub fn find(
        options: &Options,
        outputs: Option<&Outputs>,
        compilers: &Compilers,
        jobs: &Jobs,
        dependencies: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let mut found = scan::scan(options, &is_shader, dependencies)?;
        let shared = shared_folders(options);
        // Where the outputs lie among the inputs, those of the last build are no inputs.
        found.retain(|file| {
            let output = shared[file.input]
                .as_ref()
                .map(|folder| format!("{folder}{}", file.path));
            !output
                .zip(outputs)
                .is_some_and(|(output, outputs)| outputs.is_ours(&output))
        });
        let mut units = Self::default();
        let profiles = units.choose_profiles(options, &found, dependencies)?;
        let sources = units.load_sources(options, &found, &profiles, compilers, jobs);
        for ((file, profile), source) in found.into_iter().zip(profiles).zip(sources) {
            if source.is_none_or(|source| {
                units.sources[source].is_shader() || file.file == options.inputs[file.input]
            }) {
                units.add(file, profile, source);
            }
        }
        units.prefer_sources();
        units.name_wgsl_outputs();
        units.refuse_clashes(&shared);
        Ok(units)
    }

    /// Gives each file the place of its profile.
    fn choose_profiles(
        &mut self,
        options: &Options,
        found: &[Found],
        read: &mut Vec<PathBuf>,
    ) -> Result<Vec<usize>> {
        // A wrong value is an error even where no shader would feel it.
        options.for_shader(&(0..options.overrides.len()).collect::<Vec<_>>())?;
        let mut known: HashMap<Vec<usize>, usize> = HashMap::new();
        let mut places = Vec::with_capacity(found.len());
        for file in found {
            if options.overrides.is_empty() && !places.is_empty() {
                places.push(0);
                continue;
            }
            let matched = (0..options.overrides.len())
                .filter(|&at| options.overrides[at].0.matches(&file.path));
            let matched: Vec<usize> = matched.collect();
            if !known.contains_key(&matched) {
                match Profile::new(options.for_shader(&matched)?, options, read) {
                    Err(error) if error.kind() == ErrorKind::Settings => return Err(error),
                    profile => self.profiles.push(profile),
                }
            }
            places.push(*known.entry(matched).or_insert(self.profiles.len() - 1));
        }
        for profile in self.profiles.iter().flatten() {
            for warning in profile.warnings.iter().map(Diagnostic::warning) {
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
            }
        }
        for (at, (glob, _)) in options
            .overrides
            .iter()
            .enumerate()
            .skip(options.inherited_overrides)
        {
            if !known.keys().any(|matched| matched.contains(&at)) && options.takes_all_shaders() {
                self.warnings.push(idle_glob(&glob.text));
            }
        }
        Ok(places)
    }

    /// Gives each source file its place in `self.sources`.
    fn load_sources(
        &mut self,
        options: &Options,
        found: &[Found],
        profiles: &[usize],
        compilers: &Compilers,
        jobs: &Jobs,
    ) -> Vec<Option<usize>> {
        let is_source = |file: &Found| {
            file.fault.is_none()
                && !has_extension(&file.path, ".spv")
                && !has_extension(&file.path, ".spvasm")
        };
        let sources: Vec<usize> = (0..found.len())
            .filter(|&at| is_source(&found[at]))
            .collect();
        let mut loaded: Vec<Option<Source>> = sources.iter().map(|_| None).collect();
        let tasks = sources.iter().zip(&mut loaded).collect();
        let fallback = compile::Settings::default();
        workers::run(jobs, tasks, &|(): &mut (), (&at, source)| {
            let (file, input) = (&found[at].file, &options.inputs[found[at].input]);
            let root = if file == input {
                input.parent().unwrap_or(input)
            } else {
                input
            };
            let settings = self.profiles[profiles[at]]
                .as_ref()
                .map_or(&fallback, |profile| &profile.options.compile);
            *source = Some(compilers.load(file, root, settings));
        });
        self.sources = loaded.into_iter().flatten().collect();
        let mut places = vec![None; found.len()];
        for (place, at) in sources.into_iter().enumerate() {
            places[at] = Some(place);
        }
        places
    }

    fn add(&mut self, found: Found, profile: usize, source: Option<usize>) {
        let Found {
            path,
            file,
            input,
            fault,
        } = found;
        let is_binary = has_extension(&path, ".spv");
        let output = if is_binary {
            path.clone()
        } else {
            format!("{path}.spv")
        };
        let form = source.map_or(
            if is_binary {
                Form::Binary
            } else {
                Form::Assembly
            },
            Form::Source,
        );
        let mut unit = Unit {
            path,
            file,
            input,
            output,
            second_output: None,
            profile,
            form,
            variant: None,
            note: None,
        };
        let settings = self.profiles[profile]
            .as_ref()
            .ok()
            .map(|profile| &profile.options.compile);
        let variants = match (
            fault,
            source,
            settings.filter(|it| !matches!(it.variants, Variants::None)),
        ) {
            (Some(fault), ..) => Err(fault),
            (_, Some(source), _) => self.sources[source].variants(),
            (.., Some(settings)) => compile::variants_of_module(settings),
            _ => return self.list.push(unit),
        };
        match variants {
            Ok(variants) => self.list.extend(variants.into_iter().map(|variant| {
                let output = match source {
                    Some(source) => self.sources[source].output_name(&unit.path, &variant),
                    None if variant.name.is_empty() => unit.output.clone(),
                    None => format!("{}.{}.spv", stem(&unit.output), variant.name),
                };
                Unit {
                    output,
                    variant: Some(Box::new(variant)),
                    ..unit.clone()
                }
            })),
            Err(fault) => {
                unit.form = Form::Fault(fault);
                self.list.push(unit);
            }
        }
    }

    fn name_wgsl_outputs(&mut self) {
        for unit in &mut self.list {
            let emit = self.profiles[unit.profile]
                .as_ref()
                .map(|it| it.options.compile.emit);
            if let Some(emit) = emit.ok().filter(|emit| emit.wgsl) {
                let wgsl = format!("{}.wgsl", stem(&unit.output));
                match emit.spirv {
                    true => unit.second_output = Some(wgsl),
                    false => unit.output = wgsl,
                }
            }
        }
    }

    /// Drops each `x.frag.spv` that lies beside `x.frag`.
    fn prefer_sources(&mut self) {
        let is_binary = |unit: &Unit| has_extension(&unit.path, ".spv");
        if self.list.iter().all(is_binary) {
            return;
        }
        let mut beaten = vec![false; self.list.len()];
        for (at, is_beaten) in beaten.iter_mut().enumerate() {
            let binary = &self.list[at];
            let Some(stem) = is_binary(binary).then(|| stem(&binary.path)) else {
                continue;
            };
            let first = self.list.partition_point(|unit| unit.path.as_str() < stem);
            let mut named = self.list[first..]
                .iter()
                .take_while(|unit| unit.path == stem);
            let is_beside =
                |unit: &Unit| !is_binary(unit) && unit.file.parent() == binary.file.parent();
            if let Some(offset) = named.position(is_beside) {
                *is_beaten = true;
                self.list[first + offset].note =
                    Some(format!("the source is built in place of {}", binary.path));
            }
        }
        let mut beaten = beaten.into_iter();
        self.list.retain(|_| beaten.next() == Some(false));
    }

    /// Fails each unit whose output is another's too, or is an input.
    fn refuse_clashes(&mut self, shared: &[Option<String>]) {
        let fold = |path: &str| {
            if files::CASE_COUNTS {
                path.to_owned()
            } else {
                path.to_lowercase()
            }
        };
        let mut faults = Vec::new();
        let is_ascending = self
            .list
            .windows(2)
            .all(|pair| pair[0].output < pair[1].output && pair[0].second_output.is_none());
        if !is_ascending || !files::CASE_COUNTS || shared.iter().any(Option::is_some) {
            let mut writers: HashMap<String, usize> = HashMap::new();
            let units = self.list.iter().enumerate();
            for (at, output) in units.flat_map(|(at, unit)| unit.outputs().map(move |it| (at, it)))
            {
                if let Some(other) = writers.insert(fold(output), at) {
                    let clash = |with: usize| {
                        format!(
                            "its output, {}, clashes with that of {}",
                            output,
                            self.list[with].file.display()
                        )
                    };
                    faults.extend([(other, clash(at)), (at, clash(other))]);
                }
            }
            for unit in &self.list {
                let place = shared[unit.input]
                    .as_ref()
                    .map(|folder| fold(&format!("{folder}{}", unit.path)));
                if let Some(&writer) = place.and_then(|place| writers.get(&place)) {
                    let input = unit.file.display();
                    faults.push((
                        writer,
                        format!(
                            "its output would overwrite the input {input}; choose another folder"
                        ),
                    ));
                }
            }
        }
        for (at, message) in faults {
            self.list[at].form = Form::Fault(Error::new(ErrorKind::Build, message));
        }
    }
}

/// For each input that lies in the output folder, the way from there to its files: empty, or ending with a slash.
fn shared_folders(options: &Options) -> Vec<Option<String>> {
    let out_dir = options.out_dir.as_deref().map(files::real_path);
    let way = |input: &PathBuf| {
        let out_dir = out_dir.as_ref()?;
        let folder = files::real_path(if input.is_dir() {
            input
        } else {
            input.parent()?
        });
        let way = folder
            .starts_with(out_dir)
            .then(|| files::relative(out_dir, &folder))?;
        Some(if way == "." { String::new() } else { way + "/" })
    };
    options.inputs.iter().map(way).collect()
}
