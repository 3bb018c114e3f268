//! GLSL through the `glslang` crate, which saves starting a process for each shader.

use glslang::error::GlslangError;
use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{
    Compiler, CompilerOptions, ShaderInput, ShaderMessage, ShaderSource, ShaderStage,
    SourceLanguage, SpirvVersion, Target, VulkanVersion,
};

use super::job::{Outcome, failure};
use super::{Compiled, Job, Message, Stage, commands, logs, process, staging};

/// How deep includes may nest. glslang has no limit of its own, and a file that includes itself would never end.
const MAX_INCLUDE_DEPTH: usize = 200;

/// The source's files. glslang knows each by its index, and calls the source itself `0`.
struct Files {
    texts: Vec<String>,
    too_deep: bool,
}

/// Starts the name in a respelled `#include`, which no name of a user's can be mistaken for.
const INDEX_MARK: &str = "?";

impl IncludeHandler for Files {
    fn include(
        &mut self,
        _: IncludeType,
        name: &str,
        _: &str,
        depth: usize,
    ) -> Option<IncludeResult> {
        self.too_deep |= depth > MAX_INCLUDE_DEPTH;
        let index: usize = name
            .strip_prefix(INDEX_MARK)
            .filter(|_| !self.too_deep)?
            .parse()
            .ok()?;
        Some(IncludeResult {
            name: index.to_string(),
            data: self.texts.get(index)?.clone(),
        })
    }
}

pub(super) fn compile(job: &Job) -> Outcome {
    let sources = job.source.files();
    // The crate's own preamble would be read twice, since it preprocesses and then parses the result.
    let mut preamble = job.preamble();
    preamble.extend(
        job.defines()
            .iter()
            .map(|(name, value)| format!("#define {name} {value}\n")),
    );
    let respell = |own| {
        let preamble = if own == 0 { &preamble } else { "" };
        staging::respell(&job.source.closure, own, preamble, |index| {
            format!("{INDEX_MARK}{index}")
        })
    };
    let mut files = Files {
        texts: (0..sources.len()).map(respell).collect(),
        too_deep: false,
    };
    let (stage, options) = (
        stage(job.stage().expect("GLSL always has a stage")),
        options(job),
    );
    let work = move || (translate(&mut files, stage, &options), files.too_deep);
    let (result, too_deep) =
        process::run_here("glslang", sources, job.time_limit(), work).map_err(failure)?;
    let read = |log: &str| {
        logs::parse(log, &|name| {
            name.parse().ok().filter(|&index| index < sources.len())
        })
    };
    match result {
        Ok((words, log)) => Ok(Compiled {
            words,
            warnings: read(&log),
            ..Compiled::default()
        }),
        Err(_) if too_deep => Err(failure(format!(
            "includes nest more than {MAX_INCLUDE_DEPTH} deep; is a guard missing?"
        ))),
        Err(log) => match read(&log) {
            messages if messages.iter().any(|message| message.error) => Err(messages),
            _ => Err(vec![Message::error(log.trim())]),
        },
    }
}

/// The module and the log of warnings, or the log of errors.
fn translate(
    files: &mut Files,
    stage: ShaderStage,
    options: &CompilerOptions,
) -> Result<(Vec<u32>, String), String> {
    let log_of = |error| match error {
        GlslangError::PreprocessError(log)
        | GlslangError::ParseError(log)
        | GlslangError::LinkError(log) => log.log,
        GlslangError::InvalidProfile(_, version, _)
        | GlslangError::VersionUnsupported(version, _) => {
            format!("`#version {version}` with this profile cannot be compiled for Vulkan")
        }
        other => other.to_string(),
    };
    let compiler = Compiler::acquire().ok_or("glslang could not start")?;
    let source = ShaderSource::from(files.texts[0].as_str());
    let input = ShaderInput::new(
        &source,
        stage,
        options,
        None::<&[(&str, Option<&str>)]>,
        Some(files),
    )
    .map_err(log_of)?;
    let shader = compiler.create_shader(input).map_err(log_of)?;
    Ok((shader.compile().map_err(log_of)?, shader.get_log()))
}

fn options(job: &Job) -> CompilerOptions {
    use SpirvVersion::*;
    use VulkanVersion::*;
    let (vulkan, spirv) = commands::versions(job.target());
    let target = Target::Vulkan {
        version: [Vulkan1_0, Vulkan1_1, Vulkan1_2, Vulkan1_3, Vulkan1_4][vulkan as usize],
        spirv_version: [
            SPIRV1_0, SPIRV1_1, SPIRV1_2, SPIRV1_3, SPIRV1_4, SPIRV1_5, SPIRV1_6,
        ][spirv as usize],
    };
    let messages =
        ShaderMessage::SPV_RULES | ShaderMessage::VULKAN_RULES | ShaderMessage::CASCADING_ERRORS;
    CompilerOptions {
        source_language: SourceLanguage::GLSL,
        target,
        version_profile: None,
        messages,
    }
}

fn stage(stage: Stage) -> ShaderStage {
    match stage {
        Stage::Vertex => ShaderStage::Vertex,
        Stage::TessControl => ShaderStage::TesselationControl,
        Stage::TessEvaluation => ShaderStage::TesselationEvaluation,
        Stage::Geometry => ShaderStage::Geometry,
        Stage::Fragment => ShaderStage::Fragment,
        Stage::Compute => ShaderStage::Compute,
        Stage::Task => ShaderStage::Task,
        Stage::Mesh => ShaderStage::Mesh,
        Stage::RayGeneration => ShaderStage::RayGeneration,
        Stage::Intersection => ShaderStage::Intersect,
        Stage::AnyHit => ShaderStage::AnyHit,
        Stage::ClosestHit => ShaderStage::ClosestHit,
        Stage::Miss => ShaderStage::Miss,
        Stage::Callable => ShaderStage::Callable,
    }
}
