//! Whether a shader can run on each API in `targets`: it has the features, naga translates it, and it fits the limits.

use naga::back::{PipelineConstants, glsl, hlsl, msl, pipeline_constants, spv};
use naga::valid::Capabilities as C;
use naga::{Binding, BuiltIn, Expression, MathFunction, Span, TypeInner};

use super::features::{self, CORE, Checked, FEATURES};
use super::uniformity::{self, Rule, Violation};
use super::{limits, needs, with_causes};
use crate::compile::needs::ResourceKind;
use crate::compile::{Target, process};
use crate::module::Module;
use crate::reflect::{self, Reflection, reflect};

/// The optional features of WebGPU that a shader can need.
const WEBGPU: C = CORE
    .union(C::SHADER_FLOAT16)
    .union(C::DUAL_SOURCE_BLENDING)
    .union(C::CLIP_DISTANCES)
    .union(C::PRIMITIVE_INDEX)
    .union(C::SUBGROUP)
    .union(C::TEXTURE_EXTERNAL)
    .union(C::IMMEDIATES);

/// The features that a binding can need, and that wgpu has only outside a browser.
const NATIVE_ONLY: [&str; 2] = [
    "VERTEX_WRITABLE_STORAGE",
    "TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES",
];

/// Why a shader cannot run on a target.
pub(super) struct Fault {
    pub text: String,
    pub place: Place,
    /// Each on a second place, or on the fault as a whole.
    pub notes: Vec<(Option<Span>, String)>,
}

impl Fault {
    fn new(text: String, place: Place) -> Self {
        let notes = Vec::new();
        Self { text, place, notes }
    }
}

pub(super) enum Place {
    /// In what naga read.
    Span(Span),
    /// The declaration of this name.
    Name(String),
}

/// A shader as naga holds it.
pub(super) struct Shader<'a> {
    pub checked: &'a Checked,
    /// The WGSL that it was parsed from, if any.
    pub text: &'a str,
    pub constants: &'a PipelineConstants,
    pub caveats: &'a limits::Caveats<'a>,
    /// The rules that a browser will hold it to.
    pub uniformity: &'a [Rule],
}

/// With no `shader`, only the limits are checked.
pub(super) fn check(target: Target, shader: Option<&Shader>, words: &[u32]) -> Vec<Fault> {
    let mut faults = shader
        .map(|shader| missing_features(target, shader))
        .unwrap_or_default();
    if let Some(Shader {
        checked,
        uniformity,
        ..
    }) = shader
    {
        for &rule in uniformity.iter().filter(|_| target == Target::WebGpu) {
            let violations = uniformity::violations(&checked.module, &checked.info, rule);
            faults.extend(violations.into_iter().map(|it| not_uniform(it, rule)));
        }
        if matches!(target, Target::WebGpu | Target::WebGl2) {
            faults.extend(bindings_not_on_the_web(target, checked));
        }
        if target == Target::WebGl2 {
            faults.extend(functions_not_in_webgl2(&checked.module));
            faults.extend(sample_masks(&checked.module));
        }
    }
    let reflected = Module::parse(words.to_vec()).and_then(|it| Ok((reflect(words)?, it)));
    match reflected {
        Ok((mut reflection, module)) => {
            if let Some(shader) = shader.filter(|it| !it.text.is_empty()) {
                add_mentions(&mut reflection, shader.checked);
            }
            let none = limits::Caveats::default();
            let caveats = shader.map_or(&none, |it| it.caveats);
            let excesses = limits::check(&module, &reflection, target, caveats).into_iter();
            faults.extend(excesses.map(|it| Fault::new(it.text, Place::Name(it.name))));
        }
        Err(error) => faults.push(Fault::new(
            format!("its limits cannot be checked: {error}"),
            Place::Span(Span::UNDEFINED),
        )),
    }
    if let Some(shader) = shader.filter(|_| faults.is_empty()) {
        for entry in &shader.checked.module.entry_points {
            let translated = process::catch("naga", || translate(target, shader, entry)).flatten();
            faults.extend(translated.err().map(|cause| {
                Fault::new(
                    format!("`{}` cannot be translated: {cause}", entry.name),
                    Place::Name(entry.name.clone()),
                )
            }));
        }
    }
    faults
        .iter_mut()
        .for_each(|it| it.text = format!("on the target {target}, {}", it.text));
    faults
}

/// In WGSL, to mention a binding is to use it, though that may leave no instruction in the module.
fn add_mentions(reflection: &mut Reflection, checked: &Checked) {
    let needs = needs::of(&checked.module, &checked.info, &str::to_owned);
    for resource in &needs.resources {
        let is_it = |it: &&mut reflect::Binding| {
            (it.set, it.binding, &it.name) == (resource.group, resource.binding, &resource.name)
        };
        let Some(binding) = reflection.bindings.iter_mut().find(is_it) else {
            continue;
        };
        let index_of = |&user: &usize| {
            reflection
                .entry_points
                .iter()
                .position(|it| it.name == needs.entry_points[user].name)
        };
        binding
            .used_by
            .extend(resource.used_by.iter().filter_map(index_of));
    }
}

fn not_uniform(violation: Violation, rule: Rule) -> Fault {
    let Violation {
        operation,
        call,
        cause,
    } = violation;
    let text = match operation.is_of_argument {
        true => format!("the last argument of {} must be uniform", operation.name),
        false => format!("{} must be in uniform control flow", operation.name),
    };
    let mut notes = vec![
        (Some(call), "it is reached through this call".into()),
        (
            Some(cause.branch),
            "invocations may part at this branch".into(),
        ),
        (
            Some(cause.span),
            format!("{} may differ between invocations", cause.source),
        ),
    ];
    notes.extend(rule.filter().map(|filter| {
        (
            None,
            format!("if they never do part, say so with `diagnostic(off, {filter});`"),
        )
    }));
    Fault {
        notes,
        ..Fault::new(text, Place::Span(operation.span))
    }
}

fn capabilities(target: Target) -> C {
    match target {
        Target::WebGpu => WEBGPU,
        // The limits refuse immediates, in plainer words.
        Target::WebGl2 => C::MULTIVIEW | C::IMMEDIATES,
        Target::Metal => msl::supported_capabilities(),
        Target::Dx12 => hlsl::supported_capabilities(),
        Target::Vulkan => spv::supported_capabilities(),
    }
}

fn missing_features(target: Target, shader: &Shader) -> Vec<Fault> {
    let (checked, enabled) = (shader.checked, features::enabled(shader.text));
    let fault = |capability: C| {
        let refusal = features::validate(
            &checked.module,
            (checked.needs | CORE).difference(capability),
        )
        .err();
        let directive = enabled
            .iter()
            .find(|it| it.1.contains(capability))
            .map(|it| Span::from(it.0.span()));
        if refusal.is_none() && CORE.contains(capability) {
            return None;
        }
        let name = match FEATURES.iter().find(|row| row.0 == capability) {
            Some((_, [.., name])) => name,
            _ => capability.iter_names().next()?.0,
        };
        let cause = refusal
            .as_ref()
            .map(|it| format!(": {}", with_causes(it.as_inner())));
        let span = refusal
            .map(|it| features::innermost(&it))
            .filter(Span::is_defined)
            .or(directive);
        Some(Fault::new(
            format!("there is no feature {name}{}", cause.unwrap_or_default()),
            match span {
                Some(span) => Place::Span(span),
                None => Place::Name(checked.module.entry_points.first()?.name.clone()),
            },
        ))
    };
    (checked.needs | CORE)
        .difference(capabilities(target))
        .iter()
        .filter_map(fault)
        .collect()
}

/// naga's capabilities do not cover these.
fn bindings_not_on_the_web(target: Target, checked: &Checked) -> Vec<Fault> {
    let mut needs = needs::of(&checked.module, &checked.info, &str::to_owned);
    let mut faults = Vec::new();
    for resource in std::mem::take(&mut needs.resources) {
        let Some(&user) = resource.used_by.first() else {
            continue;
        };
        let name = if resource.name.is_empty() {
            needs.entry_points[user].name.clone()
        } else {
            resource.name.clone()
        };
        let mut refuse = |lack: &str| {
            faults.push(Fault::new(
                format!("there is no {lack}, which `{name}` needs"),
                Place::Name(name.clone()),
            ))
        };
        let is_multisampled = matches!(
            resource.kind,
            ResourceKind::Texture {
                is_multisampled: true,
                ..
            }
        );
        if target == Target::WebGl2 && is_multisampled {
            refuse("multisampled texture binding");
        }
        if let ResourceKind::Buffer {
            min_size,
            is_read_only: None,
        } = resource.kind
            && target == Target::WebGl2
            && min_size % 16 != 0
        {
            refuse(&format!(
                "uniform buffer of {min_size} bytes (pad it to a multiple of 16)"
            ));
        }
        // With one resource at a time, each feature is traced to its declaration.
        needs.resources = vec![resource];
        for feature in needs.features().filter(|it| NATIVE_ONLY.contains(it)) {
            refuse(&format!("feature {feature}"));
        }
    }
    faults
}

fn functions_not_in_webgl2(module: &naga::Module) -> Vec<Fault> {
    let helpers = module.functions.iter().map(|it| it.1);
    let entries = module.entry_points.iter().map(|it| &it.function);
    let mut faults = Vec::new();
    for function in helpers.chain(entries) {
        for (handle, expression) in function.expressions.iter() {
            faults.extend(needs_es_310(expression).map(|name| {
                Fault::new(
                    format!("there is no `{name}`: it needs GLSL ES 3.10"),
                    Place::Span(function.expressions.get_span(handle)),
                )
            }));
        }
    }
    faults
}

/// naga writes `gl_SampleMask` whatever the version asked for.
fn sample_masks(module: &naga::Module) -> Vec<Fault> {
    let mask = Some(Binding::BuiltIn(BuiltIn::SampleMask));
    let has_mask =
        |binding: &Option<Binding>, ty| match &module.types.get_handle(ty).map(|it| &it.inner) {
            Ok(TypeInner::Struct { members, .. }) => members.iter().any(|it| it.binding == mask),
            _ => *binding == mask,
        };
    let users = module.entry_points.iter().filter(|entry| {
        let (inputs, output) = (&entry.function.arguments, entry.function.result.as_ref());
        inputs.iter().any(|it| has_mask(&it.binding, it.ty))
            || output.is_some_and(|it| has_mask(&it.binding, it.ty))
    });
    let fault = |entry: &naga::EntryPoint| {
        let text = format!("there is no `sample_mask`, which `{}` needs", entry.name);
        Fault::new(text, Place::Name(entry.name.clone()))
    };
    users.map(fault).collect()
}

/// The WGSL name of a function that naga writes with a built-in of GLSL ES 3.10, whatever the version asked for.
/// It has fallbacks for others, such as `countLeadingZeros`, `frexp` and `fma`.
fn needs_es_310(expression: &Expression) -> Option<&'static str> {
    Some(match expression {
        Expression::ImageSample {
            gather: Some(_),
            depth_ref: None,
            ..
        } => "textureGather",
        Expression::ImageSample {
            gather: Some(_), ..
        } => "textureGatherCompare",
        Expression::Math { fun, .. } => match fun {
            MathFunction::CountOneBits => "countOneBits",
            MathFunction::CountTrailingZeros => "countTrailingZeros",
            MathFunction::ReverseBits => "reverseBits",
            MathFunction::ExtractBits => "extractBits",
            MathFunction::InsertBits => "insertBits",
            MathFunction::FirstLeadingBit => "firstLeadingBit",
            MathFunction::FirstTrailingBit => "firstTrailingBit",
            MathFunction::Dot4I8Packed => "dot4I8Packed",
            MathFunction::Dot4U8Packed => "dot4U8Packed",
            MathFunction::Unpack4xI8 => "unpack4xI8",
            MathFunction::Unpack4xU8 => "unpack4xU8",
            MathFunction::Ldexp => "ldexp",
            _ => return None,
        },
        _ => return None,
    })
}

/// Runs the back end that wgpu would, at the newest language version that wgpu uses.
fn translate(target: Target, shader: &Shader, entry: &naga::EntryPoint) -> Result<(), String> {
    if target == Target::WebGpu {
        return Ok(());
    }
    let (Checked { module, info, .. }, chosen) =
        (shader.checked, Some((entry.stage, entry.name.as_str())));
    let fixed = pipeline_constants::process_overrides(module, info, chosen, shader.constants);
    let (module, info) = fixed.map_err(|error| with_causes(&error))?;
    let (shader_stage, entry_point, mut text) = (entry.stage, entry.name.clone(), String::new());
    match target {
        Target::WebGl2 => {
            let options = glsl::Options {
                version: glsl::Version::Embedded {
                    version: 300,
                    is_webgl: true,
                },
                ..Default::default()
            };
            let pipeline = glsl::PipelineOptions {
                shader_stage,
                entry_point,
                multiview: None,
            };
            let writer = glsl::Writer::new(
                &mut text,
                &module,
                &info,
                &options,
                &pipeline,
                Default::default(),
            );
            writer
                .and_then(|mut it| it.write())
                .map(drop)
                .map_err(|error| with_causes(&error))
        }
        Target::Metal => {
            let options = msl::Options {
                lang_version: (4, 0),
                ..Default::default()
            };
            let pipeline = msl::PipelineOptions {
                entry_point: Some((shader_stage, entry_point)),
                ..Default::default()
            };
            let written = msl::write_string(&module, &info, &options, &pipeline)
                .map_err(|it| with_causes(&it))?;
            written
                .1
                .entry_point_names
                .iter()
                .try_for_each(|it| it.as_ref().map(drop).map_err(|it| with_causes(it)))
        }
        Target::Dx12 => {
            let options = hlsl::Options {
                shader_model: hlsl::ShaderModel::V6_7,
                immediates_target: Some(Default::default()),
                ..Default::default()
            };
            let pipeline = hlsl::PipelineOptions {
                entry_point: Some((shader_stage, entry_point)),
                ..Default::default()
            };
            let written =
                hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None);
            let names = written
                .map_err(|error| with_causes(&error))?
                .entry_point_names;
            names
                .iter()
                .try_for_each(|it| it.as_ref().map(drop).map_err(|it| with_causes(it)))
        }
        // Without our repairs, as wgpu will do it.
        _ => {
            let options = spv::Options {
                lang_version: (1, 5),
                ..Default::default()
            };
            spv::write_vec(&module, &info, &options, None)
                .map(drop)
                .map_err(|error| with_causes(&error))
        }
    }
}
