//! SPIR-V from naga's module.

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo};
use naga::{Block, Expression, Module, Span, Statement};

use super::features::{Checked, validate};
use super::overrides::Values;
use super::{Request, external, open, pointers, repair, with_causes};
use crate::compile::facts::Facts;
use crate::compile::{BoundsChecks, Message, commands, process};
use crate::target::TargetEnv;

/// Where only WGSL ships, the module is written all the same, for reflection, the lock and `diff`.
pub(super) fn write(
    request: &Request,
    checked: &Checked,
    text: &str,
    values: &Values,
    facts: &mut Facts,
) -> Result<Vec<u32>, Message> {
    let settings = &request.settings;
    let mut options = options(request.target);
    options
        .flags
        .set(spv::WriterFlags::ADJUST_COORDINATE_SPACE, settings.flip_y);
    options
        .flags
        .set(spv::WriterFlags::FORCE_POINT_SIZE, settings.point_size);
    let policy = match settings.bounds_checks {
        BoundsChecks::Off => BoundsCheckPolicy::Unchecked,
        BoundsChecks::Clamp => BoundsCheckPolicy::Restrict,
        BoundsChecks::Zero => BoundsCheckPolicy::ReadZeroSkipWrite,
    };
    options.bounds_check_policies = BoundsCheckPolicies {
        index: policy,
        buffer: policy,
        image_load: policy,
        binding_array: BoundsCheckPolicy::Unchecked,
    };
    options.debug_info = request.names.first().map(|file_name| spv::DebugInfo {
        source_code: text,
        file_name,
        language: spv::SourceLanguage::WGSL,
    });
    if settings.emit.spirv {
        let note = "in SPIR-V, overrides are fixed at build time: give each a default, or a value in `spec-defaults` or \
                    `variants`; `emit = [\"wgsl\"]` leaves them open";
        return translate(
            &checked.module,
            &checked.info,
            &values.constants(false),
            &options,
            note,
        );
    }
    let plain = external::as_plain_textures(checked, text)
        .and_then(|it| Some((parse_again(checked, &it)?, it)));
    let (checked, text) = plain.as_ref().map_or((checked, text), |it| (&it.0, &it.1));
    let whole = || with_open_overrides(checked, text, values, &options);
    if let Ok(Some(words)) = process::catch("naga", whole) {
        return Ok(words);
    }
    facts.has_no_code = true;
    let bare = without_code(checked);
    let info = validate(&bare, Capabilities::all())
        .map_err(|it| Message::error(with_causes(it.as_inner())))?;
    let note = "the shader is checked with a value for each override: give one that it is valid with, as a default or in \
                `spec-defaults`";
    let interface = || translate(&bare, &info, &values.constants(true), &options, note);
    process::catch("naga", interface).map_err(Message::error)?
}

/// The module of an edited text, with the entry points of `checked`.
fn parse_again(checked: &Checked, text: &str) -> Option<Checked> {
    let mut module = naga::front::wgsl::parse_str(text).ok()?;
    let is_chosen = |name: &str| checked.module.entry_points.iter().any(|it| it.name == name);
    module.entry_points.retain(|entry| is_chosen(&entry.name));
    let (info, needs) = (validate(&module, Capabilities::all()).ok()?, checked.needs);
    Some(Checked {
        module,
        info,
        needs,
    })
}

/// A module that is not to ship, in which each override that is not frozen is a specialization constant.
pub(super) fn with_open_overrides(
    checked: &Checked,
    text: &str,
    values: &Values,
    options: &spv::Options,
) -> Option<Vec<u32>> {
    let constants = values.constants(true);
    let Some(text) = open::through_variables(text, values) else {
        return translate(&checked.module, &checked.info, &constants, options, "").ok();
    };
    // The lines would be those of another text.
    let options = &spv::Options {
        debug_info: None,
        ..options.clone()
    };
    let Checked { module, info, .. } = parse_again(checked, &text)?;
    let words = translate(&module, &info, &constants, options, "").ok()?;
    open::make_specializable(&words, values).ok()
}

pub(super) fn options(target: TargetEnv) -> spv::Options<'static> {
    use spv::Capability::{self, DotProduct, Int8};
    let (vulkan, spirv) = commands::versions(target);
    // naga uses these two for packed bytes unless it is told not to, and before Vulkan 1.2 few devices have them.
    let portable = || {
        let all = (0..=u16::MAX.into()).filter_map(Capability::from_u32);
        all.filter(|it| ![Int8, DotProduct].contains(it)).collect()
    };
    spv::Options {
        lang_version: (1, spirv as u8),
        // Names are for reflection. Y is left as written, as wgpu and the other front ends leave it.
        flags: spv::WriterFlags::DEBUG
            | spv::WriterFlags::LABEL_VARYINGS
            | spv::WriterFlags::CLAMP_FRAG_DEPTH,
        capabilities: (vulkan < 2).then(portable),
        // A counter in every loop guards browsers against hostile shaders. These are the user's own.
        force_loop_bounding: false,
        ..spv::Options::default()
    }
}

/// `note` goes with a fault in the overrides.
fn translate(
    module: &Module,
    info: &ModuleInfo,
    constants: &PipelineConstants,
    options: &spv::Options,
    note: &str,
) -> Result<Vec<u32>, Message> {
    let fixed = pipeline_constants::process_overrides(module, info, None, constants);
    let (module, info) =
        fixed.map_err(|error| Message::error(with_causes(&error)).with_note(note))?;
    if let Some(name) = external::names(&module).next() {
        let text = format!("`{name}` is a `texture_external`, which SPIR-V lacks");
        return Err(Message::error(text).with_note("`emit = [\"wgsl\"]` keeps it"));
    }
    let written = match pointers::pass_whole_variables(&module) {
        Some(module) => {
            let info = validate(&module, Capabilities::all());
            let info = info.map_err(|error| Message::error(with_causes(error.as_inner())))?;
            spv::write_vec(&module, &info, options, None)
        }
        None => spv::write_vec(&module, &info, options, None),
    };
    let words = written.map_err(|error| Message::error(with_causes(&error)))?;
    repair::for_vulkan(&words, &module).map_err(|error| Message::error(error.message()))
}

/// The module's interface alone: each entry point only mentions the variables that it uses.
fn without_code(checked: &Checked) -> Module {
    let mut module = checked.module.clone();
    module.functions.clear();
    for (index, entry) in module.entry_points.iter_mut().enumerate() {
        let (function, uses) = (&mut entry.function, checked.info.get_entry_point(index));
        function.expressions.clear();
        function.local_variables.clear();
        function.named_expressions.clear();
        for (global, _) in module
            .global_variables
            .iter()
            .filter(|it| !uses[it.0].is_empty())
        {
            let mention = function
                .expressions
                .append(Expression::GlobalVariable(global), Span::UNDEFINED);
            function.named_expressions.insert(mention, String::new());
        }
        let zero = function
            .result
            .as_ref()
            .map(|result| Expression::ZeroValue(result.ty));
        let value = zero.map(|zero| function.expressions.append(zero, Span::UNDEFINED));
        function.body = Block::from_vec(vec![Statement::Return { value }]);
    }
    module
}
