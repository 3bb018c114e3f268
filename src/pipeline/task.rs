//! Builds one unit, from its input to its outputs.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::linked::Linked;
use super::module_files::assemble;
use super::outputs::Outputs;
use super::profile::Profile;
use super::refine::{Refined, Refiner, Request};
use super::stages::Stages;
use super::units::{Form, Unit, Units};
use crate::binary::{self, ByteOrder};
use crate::compile::{Compiled, Compilers, Source, Variant};
use crate::error::{Error, ErrorKind, Result};
use crate::report::{Diagnostic, Modules, ShaderReport, Stats, Status};
use crate::{files, memory};

/// A unit, and the places for what comes of it.
pub(super) struct Task<'a> {
    pub unit: &'a Unit,
    pub shader: &'a mut ShaderReport,
    pub built: &'a mut Built,
}

/// What the tasks of one build share.
pub(super) struct Context<'a> {
    pub units: &'a Units,
    pub compilers: &'a Compilers,
    pub stages: &'a Stages,
    pub outputs: Option<&'a Outputs>,
    /// Whether anything needs the modules once they are written.
    pub keeps_modules: bool,
    /// Whether a report may show them before and after.
    pub keeps_listings: bool,
    pub explains: bool,
}

/// One thread's memory.
#[derive(Default)]
pub(super) struct Scratch {
    refiner: Refiner,
    /// For reading files.
    pub buffer: Vec<u8>,
    /// Whether a module of this batch was too large to keep its memory for the next.
    pub is_large: bool,
    /// Last, so that it is dropped after the memory.
    pub turn: memory::Turn,
}

/// What came of a unit, apart from its report.
#[derive(Default)]
pub(super) struct Built {
    /// The module, if it was built and is kept.
    pub bytes: Option<Vec<u8>>,
    /// See `Refined`.
    pub named: Vec<u32>,
    pub lacks: Vec<String>,
    pub linked: Linked,
    /// Of each of `Unit::outputs`, if it was written.
    pub checksums: [Option<u64>; 2],
    /// Whether each differs from what the last build left.
    pub is_changed: [bool; 2],
    /// Of all between compiling and writing.
    pub engine_time: Duration,
    /// A fault that many shaders are likely to have, and that is reported once.
    pub common_fault: Option<Error>,
}

/// Why a unit has no module.
pub(super) enum Stop {
    Fault(Error),
    CommonFault(Error),
    /// Its diagnostics say.
    Reported,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl Context<'_> {
    /// All that lies between reading and writing. `input` is the file of a `Form::Binary`.
    pub fn make(
        &self,
        scratch: &mut Scratch,
        task: &mut Task,
        input: Result<Vec<u8>>,
    ) -> Result<(), Stop> {
        let (unit, shader, built) = (task.unit, &mut *task.shader, &mut *task.built);
        let profile = self.units.profiles[unit.profile]
            .as_ref()
            .map_err(|error| Stop::CommonFault(error.clone()))?;
        let mut request = Request {
            bytes: &[],
            profile,
            target: None,
            is_raw_hlsl: false,
            constants: &[],
            family: None,
            optimized: None,
        };
        if let Some(variant) = &unit.variant {
            (request.target, request.constants) = (variant.target, &variant.constants);
        }
        let source = match unit.form {
            Form::Source(source) => Some(&self.units.sources[source]),
            _ => None,
        };
        let (settings, is_wgsl) = (
            &profile.options.compile,
            source.is_some_and(Source::is_wgsl),
        );
        if let Some(fault) = settings.missing_feature(is_wgsl) {
            return Err(Stop::CommonFault(fault));
        }
        if is_wgsl && settings.emit.wgsl && profile.has_edits() {
            let message = "`remap`, `wrappers` and edits change SPIR-V, and cannot reach the linked text of a WGSL source";
            return Err(Error::new(ErrorKind::Edit, message).into());
        }
        let linked = &mut built.linked;
        let bytes = match &unit.form {
            Form::Fault(error) => return Err(error.clone().into()),
            Form::Binary => input?,
            Form::Assembly => {
                let words = assemble(
                    &files::read_file(&unit.file)?,
                    profile.options.validation.target,
                )?;
                binary::encode(&words, ByteOrder::Little)
            }
            Form::Source(source) => {
                let variant = unit.variant.as_ref().expect("a source has a variant");
                let (compiled, is_raw_hlsl) =
                    self.compile(&self.units.sources[*source], variant, profile, shader)?;
                request.is_raw_hlsl = is_raw_hlsl;
                (linked.wgsl, linked.facts) = (compiled.wgsl, compiled.facts);
                binary::encode(&compiled.words, ByteOrder::Little)
            }
        };
        scratch.turn.take_for(&bytes);
        memory::check_room_for_module(&bytes)?;
        scratch.is_large |= memory::is_large(&bytes);
        request.bytes = &bytes;
        let start = Instant::now();
        let mut refined = match linked.wgsl.as_ref().filter(|_| !settings.emit.spirv) {
            // The module only stands for the text, so there is nothing to optimize.
            Some(text) => {
                let (size, asked) = (
                    Some(Stats::of_size(text.len())),
                    &profile.options.specialization,
                );
                (shader.status, shader.before, shader.after) = (Status::Unchanged, size, size);
                let keys = asked
                    .defaults
                    .iter()
                    .map(|default| &default.0)
                    .chain(&asked.freeze);
                Refined {
                    bytes: Cow::Borrowed(&bytes),
                    lacks: keys.map(ToString::to_string).collect(),
                    ..Refined::default()
                }
            }
            None => self.stages.refine(
                &mut scratch.refiner,
                request,
                !unit.keys().is_empty(),
                shader,
            )?,
        };
        built.engine_time = start.elapsed();
        refined.lacks.retain(|key| !linked.has_constant(key));
        if profile.options.strict
            && let Some(fault) = shader.strict_fault()
        {
            shader.diagnostics.push(fault);
            return Err(Stop::Reported);
        }
        if profile.options.lint {
            self.lint(&bytes, source.zip(unit.variant.as_deref()), profile, shader)?;
        }
        if !is_wgsl && settings.translates() {
            *linked = self.translate(&refined.bytes, source, profile, shader)?;
        }
        if self.keeps_listings {
            shader.modules = Some(Box::new(Modules {
                before: bytes.to_vec(),
                after: refined.bytes.to_vec(),
            }));
        }
        built.bytes = Some(refined.bytes.into_owned());
        (built.named, built.lacks) = (refined.named, refined.lacks);
        Ok(())
    }

    /// Gives the module, and whether it needs legalization.
    fn compile(
        &self,
        source: &Source,
        variant: &Variant,
        profile: &Profile,
        shader: &mut ShaderReport,
    ) -> Result<(Compiled, bool), Stop> {
        let common = |error: Error| {
            if error.path().is_none() {
                Stop::CommonFault(error)
            } else {
                Stop::Fault(error)
            }
        };
        let job = self.compilers.job(source, variant).map_err(common)?;
        let compiled = self
            .stages
            .compile(&job, profile, !variant.constants.is_empty(), shader)
            .map_err(common)?;
        let messages = compiled
            .as_ref()
            .map_or_else(|messages| messages, |compiled| &compiled.warnings);
        shader
            .diagnostics
            .extend(messages.iter().map(|message| job.locate(message)));
        let mut compiled = compiled.map_err(|_| Stop::Reported)?;
        job.name_files(&mut compiled.facts);
        Ok((compiled, job.needs_legalization()))
    }

    fn translate(
        &self,
        module: &[u8],
        source: Option<&Source>,
        profile: &Profile,
        shader: &mut ShaderReport,
    ) -> Result<Linked, Stop> {
        let (linked, round_trip) =
            self.stages
                .translate(module, profile, shader)
                .map_err(|refusals| {
                    shader
                        .diagnostics
                        .extend(refusals.into_iter().map(|refusal| match source {
                            Some(source) => refusal.locate(source),
                            None => Diagnostic::error(refusal.text),
                        }));
                    Stop::Reported
                })?;
        match round_trip {
            Some(found) if !found.is_same && profile.options.strict => Err(Error::new(
                ErrorKind::Build,
                format!("{}, which `strict` forbids", found.text),
            )
            .into()),
            found => {
                shader.notes.extend(found.map(|found| found.text));
                Ok(linked)
            }
        }
    }
}
