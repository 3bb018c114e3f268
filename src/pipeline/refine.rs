//! One module's way from its front end to the form that ships: validate, edit, specialize, optimize, verify.

use std::borrow::Cow;

use super::edits;
use super::guard::{Guard, Standard};
use super::profile::Profile;
use crate::binary::{self, ByteOrder, MAGIC};
use crate::cache::Digest;
use crate::compile::Value;
use crate::edit::wrappers;
use crate::error::{Error, ErrorKind, Result};
use crate::module::{Id, Module};
use crate::opt::{Plan, Preset, Settings, SpecKey, Specialization};
use crate::report::{self, Diagnostic, ShaderReport, Stats, Status};
use crate::target::TargetEnv;
use crate::{reflect, validate};

/// A module, and what to do with it.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub bytes: &'a [u8],
    pub profile: &'a Profile,
    /// A variant's own target.
    pub target: Option<TargetEnv>,
    pub is_raw_hlsl: bool,
    /// A variant's specialization constants, to set and freeze.
    pub constants: &'a [(String, Value)],
    /// Stands for all of the above but `constants`. Requests that share it share their parse and their edits.
    pub family: Option<Digest>,
    /// What the optimizer made of this request before, so that only verification is left.
    pub optimized: Option<&'a [u8]>,
}

impl Request<'_> {
    /// Whether the settings, a variant or a pass may specialize the module.
    fn specializes(&self) -> bool {
        !self.profile.options.specialization.is_empty()
            || !self.constants.is_empty()
            || !self.profile.specializing.stages.is_empty()
    }
}

/// The module that ships, with what a build needs to know beyond its report.
#[derive(Default)]
pub(super) struct Refined<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Its declarations with their names, if the optimizer may have stripped those.
    pub named: Vec<u32>,
    /// The specialization constants that the settings name and the module lacks.
    pub lacks: Vec<String>,
}

/// What is known of a module that is ready to be specialized.
#[derive(Default)]
struct Prepared {
    family: Option<Digest>,
    order: ByteOrder,
    /// Whether `Refiner::edited` holds it, not `Refiner::input`.
    is_edited: bool,
    /// The constants that settings name and the module lacks, if it has been specialized already.
    lacks: Option<Vec<String>>,
    keep: Vec<Id>,
    warnings: Vec<String>,
}

/// One thread's modules and tools, whose memory serves module after module.
#[derive(Default)]
pub(super) struct Refiner {
    guard: Guard,
    prepared: Prepared,
    input: Module,
    edited: Module,
    specialized: Module,
    output: Module,
}

impl Refiner {
    /// Fills in the status, the counts, the verdict and the warnings of `shader`.
    pub fn refine<'a>(
        &'a mut self,
        request: Request<'a>,
        shader: &mut ShaderReport,
    ) -> Result<Refined<'a>> {
        let (profile, options) = (request.profile, &request.profile.options);
        let mut validation = options.validation;
        validation.target = request.target.or(validation.target);
        if request.family.is_none() || request.family != self.prepared.family {
            self.prepared = Prepared::default();
            match self.parse(request.bytes) {
                Err(error) if error.kind() == ErrorKind::Unknown => {
                    return pass_through(request, &error, shader);
                }
                parsed => parsed?,
            }
            self.prepare(request, validation)?;
            // Other variants have other constants.
            self.prepared.family = request.family.filter(|_| self.prepared.lacks.is_none());
        }
        let Self {
            guard,
            prepared,
            input,
            edited,
            specialized,
            output,
        } = self;
        shader.before = Some(Stats::of(input));
        for warning in &prepared.warnings {
            shader.diagnostics.push(Diagnostic::warning(warning));
        }
        // A module that kept Vulkan's rules so far must go on keeping them.
        validation.vulkan_rules_warn &= !prepared.warnings.is_empty();
        let standard = Standard {
            validation,
            spirv_val: options.spirv_val,
            verification: profile.verification.as_ref(),
            rejected_dir: &profile.rejected_dir,
        };

        let mut refined = Refined::default();
        let mut reference: &Module = if prepared.is_edited { edited } else { input };
        let mut keep = Cow::Borrowed(&prepared.keep[..]);
        if request.specializes()
            && let mut plan = specializing_plan(reference, request, prepared, &mut refined.lacks)
            && !plan.stages.is_empty()
        {
            plan.keep_functions = keep.to_vec();
            run_required(
                guard,
                reference,
                &plan,
                Standard {
                    verification: None,
                    ..standard
                },
                specialized,
            )?;
            (reference, keep) = (specialized, guard.kept().into());
        }
        let is_edited = !std::ptr::eq(reference, input);
        shader.edited = is_edited.then(|| Stats::of(reference));

        let mut plan = Cow::Borrowed(&profile.plan);
        if !keep.is_empty() {
            plan.to_mut().keep_functions = keep.into_owned();
        }
        let mut shipped = reference;
        shader.status = Status::Unchanged;
        if !plan.stages.is_empty() {
            let outcome = match request.optimized {
                Some(bytes) => {
                    output.words = binary::decode(bytes)?.0;
                    guard.judge(
                        reference,
                        Standard {
                            spirv_val: false,
                            ..standard
                        },
                        output,
                    )
                }
                None => guard.run(reference, &plan, standard, output),
            };
            match outcome {
                Ok(comparison) => {
                    (shipped, shader.verification) = (output, comparison.map(Box::new))
                }
                Err(refusal) if refusal.is_bad_request => {
                    return Err(Error::new(ErrorKind::Edit, refusal.fault));
                }
                Err(refusal) => {
                    let fault = guard.blame(reference, &plan, standard, &refusal);
                    let message = format!(
                        "{fault}\nthe unoptimized module ships; this is a bug in shaderpipe"
                    );
                    shader.diagnostics.push(Diagnostic::warning(message));
                    (shader.status, shader.verification) = (Status::Reverted, refusal.comparison);
                }
            }
        }

        if shader.status != Status::Reverted && shipped.words != input.words {
            shader.status = Status::Optimized;
        }
        let is_custom = options.passes.is_some();
        if is_edited || is_custom || !plan.preserve_bindings || !plan.preserve_interface {
            shader.interface = report::interface_changes(input, shipped);
        }
        if is_custom || options.optimizer.strip_debug {
            refined.named = reflect::skeleton(reference);
        }
        if options
            .wrappers
            .as_ref()
            .is_some_and(|wrappers| wrappers.1.strip_all)
        {
            let stripped = Module::parse(wrappers::strip_all(&shipped.words)?)?;
            shader.after = Some(Stats::of(&stripped));
            refined.bytes = binary::encode(&stripped.words, prepared.order).into();
            return Ok(refined);
        }
        shader.after = Some(Stats::of(shipped));
        refined.bytes = match prepared.order {
            ByteOrder::Little if cfg!(target_endian = "little") => {
                bytemuck::cast_slice(&shipped.words).into()
            }
            order => binary::encode(&shipped.words, order).into(),
        };
        Ok(refined)
    }

    fn parse(&mut self, bytes: &[u8]) -> Result<()> {
        let words = &mut self.input.words;
        if let Ok(native @ [MAGIC, ..]) = bytemuck::try_cast_slice(bytes)
            && cfg!(target_endian = "little")
        {
            words.clear();
            words.extend_from_slice(native);
        } else {
            (*words, self.prepared.order) = binary::decode(bytes)?;
        }
        self.input.reparse()
    }

    /// Validates the input, removes its wrappers, makes it legal and edits it.
    fn prepare(&mut self, request: Request, validation: validate::Options) -> Result<()> {
        let Self {
            guard,
            prepared,
            input,
            edited,
            output: scratch,
            ..
        } = self;
        let (profile, options) = (request.profile, &request.profile.options);
        let legalizes = request.is_raw_hlsl || options.optimizer.legalize;
        let mut early = validation;
        early.before_legalization = legalizes;
        prepared.warnings = check(guard, input, &early, options.spirv_val)?;

        let accept = |guard: &mut Guard, module: &mut Module, words, validation, what: &str| {
            module.words = words;
            let checked = module
                .reparse()
                .and_then(|()| check(guard, module, validation, options.spirv_val));
            checked.map_err(|error| {
                Error::new(
                    ErrorKind::Edit,
                    format!("{what} made the module invalid: {error}"),
                )
            })
        };
        if let Some((words, keep)) = edits::remove_wrappers(&input.words, profile)? {
            prepared.warnings = accept(guard, edited, words, &early, "removing the wrappers")?;
            (prepared.is_edited, prepared.keep) = (true, keep);
        }
        if legalizes {
            let standard = Standard {
                validation,
                spirv_val: options.spirv_val,
                verification: profile.verification.as_ref(),
                rejected_dir: &profile.rejected_dir,
            };
            // Freezing comes first, because a constant may decide which texture is used.
            let (raw, mut lacks) = (
                if prepared.is_edited {
                    &*edited
                } else {
                    &*input
                },
                Vec::new(),
            );
            let mut plan = specialization(raw, request, &mut lacks);
            if !plan.stages.is_empty() {
                plan.keep_functions = std::mem::take(&mut prepared.keep);
                run_required(
                    guard,
                    raw,
                    &plan,
                    Standard {
                        validation: early,
                        verification: None,
                        ..standard
                    },
                    scratch,
                )?;
                std::mem::swap(edited, scratch);
                (prepared.is_edited, prepared.keep, prepared.lacks) =
                    (true, guard.kept(), Some(lacks));
            }
            let mut plan = Plan::preset(
                Preset::None,
                &Settings {
                    legalize: true,
                    ..Settings::default()
                },
            );
            plan.keep_functions = std::mem::take(&mut prepared.keep);
            run_required(
                guard,
                if prepared.is_edited { edited } else { input },
                &plan,
                standard,
                scratch,
            )?;
            std::mem::swap(edited, scratch);
            (prepared.is_edited, prepared.keep) = (true, guard.kept());
            prepared.warnings = guard.validator.check(edited, &validation)?;
        }
        if let Some(words) = edits::apply(
            if prepared.is_edited {
                &edited.words
            } else {
                &input.words
            },
            profile,
        )? {
            prepared.warnings = accept(guard, edited, words, &validation, "an edit")?;
            prepared.is_edited = true;
            prepared
                .keep
                .retain(|&id| edited.functions.iter().any(|function| function.id == id));
        }
        Ok(())
    }
}

fn check(
    guard: &mut Guard,
    module: &Module,
    validation: &validate::Options,
    spirv_val: bool,
) -> Result<Vec<String>> {
    let warnings = guard.validator.check(module, validation)?;
    if spirv_val {
        crate::second_opinion::second_opinion(&module.words, validation)?;
    }
    Ok(warnings)
}

/// Runs a plan without which the module is not what was asked for, so that there is nothing to fall back on.
fn run_required(
    guard: &mut Guard,
    input: &Module,
    plan: &Plan,
    standard: Standard,
    output: &mut Module,
) -> Result<()> {
    match guard.run(input, plan, standard, output) {
        Ok(_) => Ok(()),
        Err(refusal) if refusal.is_bad_request => Err(Error::new(ErrorKind::Edit, refusal.fault)),
        // No pass is at fault for what legalization cannot mend.
        Err(_) if let Some(illegal) = guard.still_illegal(plan, standard, output) => {
            let advice = "if a specialization constant decides it, set `freeze` or `variants`";
            Err(Error::new(
                ErrorKind::Invalid,
                format!("cannot legalize: {illegal}\n{advice}"),
            ))
        }
        Err(refusal) => {
            let fault = guard.blame(input, plan, standard, &refusal);
            Err(Error::new(
                ErrorKind::Invalid,
                format!("cannot {}: {fault}", plan.stages[0].name),
            ))
        }
    }
}

/// What is left of `specialization` once the module is prepared, and then the passes that go with it.
fn specializing_plan(
    module: &Module,
    request: Request,
    prepared: &Prepared,
    lacks: &mut Vec<String>,
) -> Plan {
    let mut plan = match &prepared.lacks {
        Some(known) => {
            lacks.clone_from(known);
            Plan::specialize(&Specialization::default())
        }
        None => specialization(module, request, lacks),
    };
    let stages = request.profile.specializing.stages.iter();
    let others = stages.filter(|stage| stage.specialization.is_empty());
    plan.stages.extend(others.cloned());
    plan
}

/// The plan that specializes `module`, which is empty if there is nothing to do. Settings may cover shaders that lack a constant,
/// which goes into `lacks`; a variant may not.
fn specialization(module: &Module, request: Request, lacks: &mut Vec<String>) -> Plan {
    let mut wanted = request.profile.options.specialization.clone();
    let mut is_there =
        |key: &SpecKey| edits::has_constant(module, key) || (lacks.push(key.to_string()), false).1;
    wanted.defaults.retain(|(key, _)| is_there(key));
    wanted.freeze.retain(is_there);
    for (name, value) in request.constants {
        let key = SpecKey::from(name.as_str());
        wanted.defaults.retain(|default| default.0 != key);
        wanted.defaults.push((key.clone(), value.to_string()));
        wanted.freeze.push(key);
    }
    let mut plan = Plan::specialize(&wanted);
    let flags = request.profile.specializing.stages.iter();
    plan.stages.extend(
        flags
            .filter(|stage| !stage.specialization.is_empty())
            .cloned(),
    );
    plan
}

/// Ships a module that holds something unknown as it is, unless it had to be changed.
#[cold]
fn pass_through<'a>(
    request: Request<'a>,
    unknown: &Error,
    shader: &mut ShaderReport,
) -> Result<Refined<'a>> {
    let options = &request.profile.options;
    if request.profile.has_edits()
        || options.split_samplers
        || request.specializes()
        || request.is_raw_hlsl
        || options.optimizer.legalize
    {
        let message = format!(
            "{unknown}, so the module cannot be edited, specialized or legalized as the settings ask"
        );
        return Err(Error::new(ErrorKind::Unknown, message));
    }
    if options.spirv_val {
        crate::second_opinion::second_opinion(
            &binary::decode(request.bytes)?.0,
            &options.validation,
        )?;
    }
    shader.status = Status::PassedThrough;
    shader.before = Some(Stats::of_size(request.bytes.len()));
    shader.after = Some(Stats::of_size(request.bytes.len()));
    shader.diagnostics.push(Diagnostic::warning(format!(
        "{unknown}; the module is passed through unoptimized"
    )));
    Ok(Refined {
        bytes: request.bytes.into(),
        ..Refined::default()
    })
}
