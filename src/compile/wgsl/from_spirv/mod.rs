//! WGSL from a module of any other language, and the check of its targets.

mod amend;
mod exchanges;
mod fences;
mod lacks;
mod offsets;
mod prepare;
mod respell;
mod row_major;
mod varyings;
mod workgroups;
mod writer;

use naga::Span;
use naga::back::{PipelineConstants, wgsl};
use spirv::{Capability, Op};

use super::features::{self, Checked};
use super::outline::{Outline, Role};
use super::overrides::Values;
use super::targets::{self, Place, Shader};
use super::uniformity::{self, Rule};
use super::{describe, limits, text, with_causes};
use crate::compile::translate::{Refusal, Translated, Whereabouts};
use crate::compile::{Settings, Target, Variant, process};
use crate::edit::Editor;
use crate::module::Inst;
use crate::target::TargetEnv;
use crate::{binary, reflect};
use offsets::Layouts;

pub(in crate::compile) fn translate(
    words: &[u32],
    settings: &Settings,
) -> Result<Translated, Vec<Refusal>> {
    let needs_naga = settings.emit.wgsl || settings.targets.iter().any(|&it| it != Target::Vulkan);
    let refuse = |cause: String, whereabouts| {
        let goal = settings
            .targets
            .iter()
            .find(|&&it| it != Target::Vulkan)
            .filter(|_| !settings.emit.wgsl);
        let goal = goal.map_or("as WGSL".into(), |target| {
            format!("for the target {target}")
        });
        let text = format!("naga cannot translate the shader {goal}: {cause}");
        vec![refusal(text, whereabouts)]
    };
    let fail = |error: crate::Error| refuse(error.to_string(), Whereabouts::Unknown);
    // For `targets` alone the module that ships may have combined samplers. They would have to be split first.
    let original = needs_naga.then(|| prepare::spell_out(words, settings.emit.wgsl));
    let original = original.transpose().map_err(fail)?;
    if let Some(original) = &original {
        let editor = Editor::new(original).map_err(fail)?;
        let left_out = || settings.emit.wgsl.then(|| lacks::left_out(&editor))?;
        if let Some((cause, whereabouts)) = lacks::unreadable(&editor).or_else(left_out) {
            return Err(refuse(cause, whereabouts));
        }
    }
    let respelled = original.as_deref().map(respell::for_naga);
    let respelled = respelled.transpose().map_err(fail)?;
    let words = respelled.as_deref().unwrap_or(words);
    let checked = needs_naga.then(|| read(words)).transpose();
    let checked = checked.map_err(|(cause, span)| refuse(cause, line_of(words, span)))?;

    let written = checked.as_ref().filter(|_| settings.emit.wgsl);
    let written = written.map(|checked| write(checked, settings));
    let diverges = matches!(&written, Some(Ok(it)) if it.has_divergent_barrier);
    if diverges
        && let Some(fences) = fences::alone(words).map_err(fail)?
        && let Ok(alone) = read(&fences)
        && let Some(span) = uniformity::parted_barrier(&alone.module, &alone.info)
    {
        let cause = "a memory barrier, such as `memoryBarrierBuffer()`, or a subgroup barrier is where not all \
                     invocations reach it, and in WGSL it would wait for the whole workgroup; move it out of the branch";
        return Err(refuse(cause.into(), line_of(&fences, span)));
    }
    // The WGSL gets round most of the rules. What is left is reported from the module, which has the lines.
    let uniformity: &[Rule] = match written {
        None => &Rule::ALL,
        Some(_) if diverges => &[Rule::Barrier],
        Some(_) => &[],
    };
    let (constants, mut refusals) = (PipelineConstants::default(), Vec::new());
    let caveats = limits::Caveats::default();
    for &target in &settings.targets {
        // Vulkan takes the module as it is.
        let checked = checked.as_ref().filter(|_| target != Target::Vulkan);
        let shader = checked.map(|checked| Shader {
            checked,
            text: "",
            constants: &constants,
            caveats: &caveats,
            uniformity,
        });
        refusals.extend(
            targets::check(target, shader.as_ref(), words)
                .into_iter()
                .map(|fault| {
                    let whereabouts = match fault.place {
                        Place::Span(span) => line_of(words, span),
                        Place::Name(name) => Whereabouts::Name(name),
                    };
                    refusal(fault.text, whereabouts)
                }),
        );
    }
    match written {
        _ if !refusals.is_empty() => Err(refusals),
        Some(Ok(written)) => Ok(Translated {
            original: original.unwrap_or_default(),
            ..written.translated
        }),
        Some(Err(cause)) => Err(refuse(cause, Whereabouts::Unknown)),
        None => Ok(Translated::default()),
    }
}

struct Written {
    translated: Translated,
    has_divergent_barrier: bool,
}

/// naga has no name for a block that the source gives no instance name, and shows an empty one.
fn refusal(mut text: String, whereabouts: Whereabouts) -> Refusal {
    if let Whereabouts::Name(name) = &whereabouts {
        text = text.replacen(" '' ", &format!(" '{name}' "), 1);
    }
    Refusal { text, whereabouts }
}

/// The first fence that WGSL's own analysis cannot show to be reached by a whole workgroup of several invocations.
pub(in crate::compile) fn doubtful_fence(words: &[u32], settings: &Settings) -> Option<Refusal> {
    let fences = fences::alone(words).ok()??;
    let fences = respell::for_naga(&prepare::spell_out(&fences, true).ok()?).ok()?;
    let checked = read(&fences).ok()?;
    let mut kernels = checked.module.entry_points.iter();
    kernels.find(|it| it.workgroup_size.iter().any(|&size| size > 1))?;
    write(&checked, settings)
        .ok()
        .filter(|it| it.has_divergent_barrier)?;
    let violations = uniformity::violations(&checked.module, &checked.info, Rule::Barrier);
    let text = "in WGSL this memory or subgroup barrier waits for the whole workgroup, and not all invocations may reach it";
    Some(refusal(
        text.into(),
        line_of(&fences, violations.first()?.operation.span),
    ))
}

fn read(words: &[u32]) -> Result<Checked, (String, Span)> {
    let options = naga::front::spv::Options {
        // Y stays as it is written, as it does when wgpu itself reads SPIR-V.
        adjust_coordinate_space: false,
        strict_capabilities: true,
        block_ctx_dump_prefix: None,
    };
    let parse = || naga::front::spv::Frontend::new(words.iter().copied(), &options).parse();
    let module = process::catch("naga", parse).map_err(|cause| (cause, Span::UNDEFINED))?;
    let mut module = module.map_err(|error| {
        let cause = match error {
            naga::front::spv::Error::UnsupportedExecutionModel(model) => {
                spirv::ExecutionModel::from_u32(model)
                    .map(|stage| format!("it has no {stage:?} stage"))
            }
            naga::front::spv::Error::UnsupportedCapability(capability) => {
                remedy(capability).map(|remedy| format!("{error}; {remedy}"))
            }
            _ => None,
        };
        (
            cause.unwrap_or_else(|| with_causes(&error)),
            Span::UNDEFINED,
        )
    })?;
    if let Ok(reflection) = reflect::reflect_declarations(words) {
        amend::restore_sampling(&mut module, &reflection);
    }
    amend::avoid_short_circuits(&mut module);
    Checked::of(module, "")
        .map_err(|error| (with_causes(error.as_inner()), features::innermost(&error)))
}

/// For the capabilities that a compiler asks for although the shader's author did not.
fn remedy(capability: Capability) -> Option<&'static str> {
    Some(match capability {
        Capability::DrawParameters => {
            "WGSL has no base vertex or instance, so in Slang use `SV_VulkanVertexID` and `SV_VulkanInstanceID`"
        }
        Capability::StorageImageReadWithoutFormat | Capability::StorageImageWriteWithoutFormat => {
            "give each storage image a format, as in `layout(rgba8)` or `[[vk::image_format(\"rgba8\")]]`"
        }
        _ => return None,
    })
}

fn write(checked: &Checked, settings: &Settings) -> Result<Written, String> {
    let written = wgsl::write_string(&checked.module, &checked.info, wgsl::WriterFlags::empty());
    let mut text = restore_names(
        &written.map_err(|error| with_causes(&error))?,
        &checked.module,
    )?;
    // The other languages have no such rules, so the shader must not be refused for them.
    for rule in Rule::ALL {
        if let Some(filter) = rule.filter()
            && !uniformity::violations(&checked.module, &checked.info, rule).is_empty()
        {
            text.insert_str(0, &format!("diagnostic(off, {filter});\n"));
        }
    }
    let invalid = |cause: String| format!("the WGSL that it writes is invalid: {cause}");
    let parse = |text: &str| {
        naga::front::wgsl::parse_str(text).map_err(|error| invalid(error.message().into()))
    };
    let mut back = parse(&text)?;
    let layouts = Layouts::of(&checked.module, &back);
    if let Some(first) = layouts.mismatch.clone() {
        let unfit = |mismatch| format!("WGSL cannot lay a buffer out in the same way: {mismatch}");
        text = layouts.pad(&text);
        back = parse(&text).map_err(|_| unfit(first))?;
        Layouts::of(&checked.module, &back)
            .mismatch
            .map(unfit)
            .map_or(Ok(()), Err)?;
    }
    let diverges =
        |it: &Checked| !uniformity::violations(&it.module, &it.info, Rule::Barrier).is_empty();
    if diverges(checked) {
        text = workgroups::pass_as_parameters(&text, &back);
        back = parse(&text)?;
    }
    if settings.for_wgsl.strip_debug {
        text = text::minify(&text);
        back = parse(&text)?;
    }
    let back = Checked::of(back, &text).map_err(|error| invalid(with_causes(error.as_inner())))?;
    // The module is specialized already.
    let values = Values::new(&back.module, &Settings::default(), &Variant::default())
        .map_err(|it| it.text)?;
    let mut translated = Translated::default();
    translated.facts.overrides = describe::overrides(&back.module, &values);
    translated.facts.features = features::names(back.needs);
    // The names and the vertex structs are naga's own, so the module's are used in their place.
    translated
        .facts
        .set_needs(super::needs::of(&back.module, &back.info, &|_| {
            String::new()
        }));
    translated.facts.needs.limits = limits::of_layouts(&settings.targets);
    for entry in &mut translated.facts.needs.entry_points {
        entry.vertex_inputs.clear();
    }
    let mut options = super::spirv::options(TargetEnv::Vulkan1_2);
    // Only what the WGSL itself says is compared.
    options
        .flags
        .remove(naga::back::spv::WriterFlags::CLAMP_FRAG_DEPTH);
    // The module never divides by zero where it is defined, so these would be code that never ran.
    options.emit_int_div_checks = false;
    let round_trip = super::spirv::with_open_overrides(&back, &text, &values, &options);
    translated.round_trip = round_trip.unwrap_or_default();
    // After the round trip, in which no exchange fails, so that the retries would be code that never ran. The
    // result is not read again, which would take naga quadratic time.
    if text.contains(exchanges::NAME) {
        text = exchanges::retry(&text).ok_or("a compare-and-exchange cannot be made strong")?;
    }
    translated.wgsl = Some(text);
    Ok(Written {
        translated,
        has_divergent_barrier: diverges(&back),
    })
}

/// naga's writer renames what ends in a digit, but a pipeline asks for an entry point by its own name.
fn restore_names(written: &str, module: &naga::Module) -> Result<String, String> {
    let outline = Outline::of(written);
    let entry_points = outline
        .items
        .iter()
        .filter(|item| outline.is_entry_point(item));
    let mut edits = Vec::new();
    for (item, entry) in entry_points
        .zip(&module.entry_points)
        .filter(|it| it.0.name != it.1.name)
    {
        let mut words = outline
            .tokens
            .iter()
            .zip(&outline.roles)
            .filter(|it| *it.1 != Role::Other);
        if words.any(|it| it.0.text == entry.name) {
            return Err(format!(
                "an entry point cannot be named `{}` there; rename it",
                entry.name
            ));
        }
        edits.push((outline.tokens[item.name_at].span(), &entry.name));
    }
    Ok(text::replace(written, edits))
}

/// What the module's debug information says of the instruction at `span`, which counts bytes.
fn line_of(words: &[u32], span: Span) -> Whereabouts {
    let found = span
        .to_range()
        .zip(crate::module::Module::parse(words.to_vec()).ok());
    let Some((span, module)) = found else {
        return Whereabouts::Unknown;
    };
    // naga does not count the lists that end these three instructions.
    let mut uncounted = 0;
    let starts_by_then = |inst: &&Inst| {
        let (start, operands) = (inst.offset() - uncounted, module.operands(inst));
        uncounted += match inst.op {
            Op::EntryPoint => operands
                .len()
                .saturating_sub(3 + binary::read_string(&operands[2..]).0.len() / 4),
            Op::ExecutionMode => operands.len() - 2,
            Op::TypeFunction => operands.len() - 1,
            _ => 0,
        };
        start * 4 <= span.start
    };
    let before = &module.insts[..module.insts.iter().take_while(starts_by_then).count()];
    let in_function = before
        .iter()
        .rev()
        .take_while(|it| it.op != Op::FunctionEnd);
    let line = in_function
        .take_while(|it| it.op != Op::Variable)
        .find(|it| it.op == Op::Line)
        .and_then(|line| {
            let operands = module.operands(line);
            let file = binary::read_string(module.operands(module.def(operands[0])?)).0;
            Some(Whereabouts::Line(file, operands[1] as usize))
        });
    let name = || {
        let (info, last) = (module.info(), before.last()?);
        let named = |id| info.name(id).filter(|it| !it.is_empty());
        // A block with no instance name goes by the name of its type.
        let block = || {
            let pointer = module.def(last.ty).filter(|_| last.op == Op::Variable)?;
            named(*module.operands(pointer).get(1)?)
        };
        named(last.id).or_else(block).map(Whereabouts::Name)
    };
    name().or(line).unwrap_or(Whereabouts::Unknown)
}
