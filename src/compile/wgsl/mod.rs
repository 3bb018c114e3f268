//! WGSL through naga.

mod layouts;
mod repair;

use std::sync::Arc;

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, Span};

use super::includes::Text;
use super::job::{Outcome, failure};
use super::settings::{DEFAULT_TIME_LIMIT, unknown};
use super::{Compiled, EntryPoint, Job, Message, Value, commands, process};

pub(super) fn parses(text: &Arc<Text>) -> bool {
    let text = Arc::clone(text);
    process::run_here("naga", DEFAULT_TIME_LIMIT, move || {
        naga::front::wgsl::parse_str(&text.text).is_ok()
    }) == Ok(true)
}

pub(super) fn compile(job: &Job) -> Outcome {
    let file = &job.source.files()[0];
    let (text, variant) = (Arc::clone(&file.text), job.variant.clone());
    let debug_name = job
        .source
        .settings
        .debug_info
        .then(|| job.source.name_of(file));
    let spirv_minor = commands::versions(job.target()).1 as u8;
    let work = move || -> Result<Vec<u32>, Message> {
        let source = text.text.as_str();
        let mut module = naga::front::wgsl::parse_str(source).map_err(|error| {
            let message = Message {
                notes: error.notes().map(String::from).collect(),
                ..Message::error(error.message())
            };
            placed(message, error.labels().next(), source)
        })?;
        choose_entry_points(&mut module, &variant.entry_points)?;
        let info = validate(&module, source)?;
        let constants = override_values(&module, &variant.overrides)?;
        let (module, info) = pipeline_constants::process_overrides(
            &module, &info, None, &constants,
        )
        .map_err(|error| {
            let mut message = with_causes(&error);
            message.notes.push(
                "overrides are fixed at build time: give each a default, or a value in `variants`"
                    .into(),
            );
            message
        })?;
        let options = spv::Options {
            lang_version: (1, spirv_minor),
            // Names are for reflection. Y is left as written, as wgpu and the other front ends leave it.
            flags: spv::WriterFlags::DEBUG
                | spv::WriterFlags::LABEL_VARYINGS
                | spv::WriterFlags::CLAMP_FRAG_DEPTH,
            // A counter in every loop guards browsers against hostile shaders. These are the user's own.
            force_loop_bounding: false,
            debug_info: debug_name.as_deref().map(|file_name| spv::DebugInfo {
                source_code: source,
                file_name,
                language: spv::SourceLanguage::WGSL,
            }),
            ..spv::Options::default()
        };
        let words =
            spv::write_vec(&module, &info, &options, None).map_err(|error| with_causes(&error))?;
        repair::for_vulkan(&words, &module).map_err(|error| Message::error(error.message()))
    };
    let words = process::run_here("naga", job.time_limit(), work)
        .map_err(failure)?
        .map_err(|message| vec![message])?;
    Ok(Compiled {
        words,
        warnings: Vec::new(),
    })
}

fn choose_entry_points(module: &mut Module, asked: &[EntryPoint]) -> Result<(), Message> {
    let names: Vec<&str> = module
        .entry_points
        .iter()
        .map(|entry| entry.name.as_str())
        .collect();
    if names.is_empty() {
        return Err(Message::error(
            "no function is marked @vertex, @fragment or @compute",
        ));
    }
    if let Some(missing) = asked
        .iter()
        .find(|entry| !names.contains(&entry.name.as_str()))
    {
        return Err(Message::error(
            unknown("entry point", &missing.name, &names).message(),
        ));
    }
    module
        .entry_points
        .retain(|entry| asked.is_empty() || asked.iter().any(|asked| asked.name == entry.name));
    Ok(())
}

fn validate(module: &Module, source: &str) -> Result<ModuleInfo, Message> {
    Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(module)
        .map_err(|error| {
            // The spans run from the function down to the expression at fault.
            let innermost = error.spans().last().map(|(span, _)| (*span, ""));
            placed(with_causes(error.as_inner()), innermost, source)
        })
}

/// The values by the keys that naga wants: an override's `@id` if it has one, and else its name.
fn override_values(
    module: &Module,
    given: &[(String, Value)],
) -> Result<PipelineConstants, Message> {
    let declared = || module.overrides.iter().map(|(_, declared)| declared);
    let mut values = PipelineConstants::default();
    for (key, value) in given {
        let found = declared().find(|it| {
            it.name.as_ref() == Some(key) || it.id.is_some_and(|id| id.to_string() == *key)
        });
        let Some(found) = found else {
            let names: Vec<&str> = declared().filter_map(|it| it.name.as_deref()).collect();
            return Err(Message::error(unknown("override", key, &names).message()));
        };
        let kind = module.types[found.ty].inner.scalar_kind();
        let is_integer = matches!(kind, Some(naga::ScalarKind::Sint | naga::ScalarKind::Uint));
        let number = match value.to_string().as_str() {
            "true" => Some(1.0),
            "false" => Some(0.0),
            text => text
                .parse::<f64>()
                .ok()
                .filter(|number| !is_integer || number.fract() == 0.0),
        };
        let number = number.ok_or_else(|| {
            Message::error(format!(
                "`{value}` does not fit the type of override `{key}`"
            ))
        })?;
        values.insert(
            found.id.map_or_else(|| key.clone(), |id| id.to_string()),
            number,
        );
    }
    Ok(values)
}

/// naga's outer errors say only where the fault is, so the whole chain is the message.
fn with_causes(error: &dyn std::error::Error) -> Message {
    let chain: Vec<String> = std::iter::successors(Some(error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    Message::error(chain.join(": "))
}

fn placed(mut message: Message, label: Option<(Span, &str)>, source: &str) -> Message {
    let Some((range, label)) = label.and_then(|(span, label)| Some((span.to_range()?, label)))
    else {
        return message;
    };
    let (before, marked) = (
        source.get(..range.start).unwrap_or(source),
        source.get(range).unwrap_or_default(),
    );
    message.line = 1 + before.matches('\n').count();
    message.column = 1 + before.chars().rev().take_while(|&c| c != '\n').count();
    message.width = marked.chars().take_while(|&c| c != '\n').count();
    if !label.is_empty() && !message.text.contains(label) {
        message.notes.insert(0, label.into());
    }
    message
}
