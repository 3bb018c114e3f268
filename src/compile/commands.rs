//! The command line of each outside compiler, with its own optimizer off.

use super::staging::Staged;
use super::{EntryPoint, Job, Language, Stage, Tool, registers};
use crate::target::TargetEnv;

/// The shader model for HLSL where the settings give no profile. It is the first with ray queries and mesh shaders.
const DEFAULT_SHADER_MODEL: &str = "6_5";

/// glslc 2023.2, which Debian 12 has, refuses this flag.
pub(super) const PRESERVE_BINDINGS: &str = "-fpreserve-bindings";

/// The minor versions of Vulkan and SPIR-V to compile for. Plain SPIR-V gets the oldest Vulkan that takes it.
pub(super) fn versions(target: TargetEnv) -> (u32, u32) {
    let spirv = target.spirv_version() >> 8 & 0xFF;
    (
        target
            .vulkan_minor()
            .unwrap_or([0, 1, 1, 1, 1, 2, 3][spirv.min(6) as usize]),
        spirv,
    )
}

/// The arguments that hold no path and no define. They are part of the cache key.
pub(super) fn options(job: &Job) -> Vec<String> {
    let (settings, entries) = (&job.source.settings, &job.variant.entry_points);
    let (vulkan, spirv) = versions(job.target());
    let stage = job.stage().map_or("", Stage::extension);
    let mut args = Vec::new();
    let mut add = |words: &[&str]| args.extend(words.iter().map(|&word| word.to_owned()));
    match job.tool {
        Tool::Glslc => {
            add(&["-O0", &format!("-fshader-stage={stage}")]);
            add(&[
                &format!("--target-env=vulkan1.{vulkan}"),
                &format!("--target-spv=spv1.{spirv}"),
            ]);
            match job.source.language {
                // As with dxc, `register` gives the binding, and whatever has none gets a free one. glslc legalizes
                // HLSL whatever its flags say, which would drop unused bindings.
                Language::Hlsl => {
                    add(&["-x", "hlsl", &format!("-fentry-point={}", entries[0].name)]);
                    add(&[
                        "-fhlsl-iomap",
                        "-fauto-bind-uniforms",
                        "-fauto-map-locations",
                        PRESERVE_BINDINGS,
                    ]);
                }
                _ => add(&["-x", "glsl"]),
            }
        }
        Tool::GlslangValidator => {
            add(&["-V", "-Od", "-C", "-S", stage]);
            add(&[
                "--target-env",
                &format!("vulkan1.{vulkan}"),
                "--target-env",
                &format!("spirv1.{spirv}"),
            ]);
            if job.source.language == Language::Hlsl {
                add(&[
                    "-D",
                    "-e",
                    &entries[0].name,
                    "--hlsl-iomap",
                    "--auto-map-bindings",
                    "--auto-map-locations",
                ]);
            }
        }
        Tool::Dxc => {
            add(&["-spirv", "-O0"]);
            // Under `-O0` dxc still legalizes. `-fcgl` stops before that, which keeps a library's functions apart.
            add(match job.is_raw_library() {
                true => &["-fcgl"],
                false => &["-fspv-preserve-bindings", "-fspv-preserve-interface"],
            });
            // shaderpipe validates, under the layout rules of the settings.
            add(&[
                "-Vd",
                "-T",
                &profile(entries.first(), settings.profile.as_deref()),
            ]);
            entries.iter().for_each(|entry| add(&["-E", &entry.name]));
            add(&[&format!(
                "-fspv-target-env={}",
                dxc_target(job.target(), entries.is_empty())
            )]);
        }
        Tool::Slangc => {
            add(&[
                "-target",
                "spirv",
                "-O0",
                "-profile",
                &format!("spirv_1_{spirv}"),
                "-fvk-use-entrypoint-name",
            ]);
            // The profile is there only to choose the version, so the warning that it lacks an extension is noise.
            add(&["-lang", "slang", "-warnings-disable", "41012"]);
        }
        Tool::Naga | Tool::GlslangInProcess => {}
    }
    if settings.debug_info {
        add(&[if job.tool == Tool::Dxc { "-Zi" } else { "-g" }]);
    }
    if job.source.language == Language::Hlsl {
        args.extend(registers::shift_arguments(
            job.tool,
            settings.register_shifts,
        ));
    }
    args.extend(settings.compiler_args.iter().cloned());
    args
}

/// The whole command line.
pub(super) fn arguments(job: &Job, staged: &Staged) -> Vec<String> {
    let (mut args, settings) = (options(job), &job.source.settings);
    let first_given = args.len() - settings.compiler_args.len();
    for file in &settings.file_arguments {
        let path = std::path::absolute(&file.path).unwrap_or_else(|_| file.path.clone());
        args[first_given + file.at] += &path.to_string_lossy();
    }
    args.extend(
        job.defines()
            .iter()
            .map(|(name, value)| format!("-D{name}={value}")),
    );
    args.extend(
        staged
            .include_dirs
            .iter()
            .map(|folder| format!("-I{folder}")),
    );
    args.push(staged.input.clone());
    if job.tool == Tool::Slangc {
        // slangc looks for an entry point in the file that comes before it.
        for entry in &job.variant.entry_points {
            args.extend(["-entry".into(), entry.name.clone()]);
            args.extend(
                entry
                    .stage
                    .iter()
                    .flat_map(|stage| ["-stage".into(), stage.attribute().into()]),
            );
        }
    }
    let flag = if job.tool == Tool::Dxc { "-Fo" } else { "-o" };
    args.extend([
        flag.into(),
        super::paths::relative(&staged.output, &staged.root),
    ]);
    args
}

/// The entry point's own profile, else that of its stage in the settings' shader model. No entry point is a library.
fn profile(entry: Option<&EntryPoint>, given: Option<&str>) -> String {
    let model = given
        .and_then(|profile| profile.split_once('_'))
        .map_or(DEFAULT_SHADER_MODEL, |parts| parts.1);
    let prefix = entry
        .and_then(|entry| entry.stage)
        .map_or("lib", Stage::profile_prefix);
    entry
        .and_then(|entry| entry.profile.clone())
        .unwrap_or_else(|| format!("{prefix}_{model}"))
}

/// The newest of dxc's targets that `target` accepts.
fn dxc_target(target: TargetEnv, is_library: bool) -> &'static str {
    match versions(target).1 {
        // Only this target allows the Linkage capability that exported functions need.
        5.. if is_library && target.vulkan_minor().is_none() => "universal1.5",
        0..=2 => "vulkan1.0",
        3 => "vulkan1.1",
        4 => "vulkan1.1spirv1.4",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    }
}
