//! Pipeline creation. Each takes a process of its own, which keeps it cold and survives a driver's crash.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use shaderpipe_testkit::mutate::{instructions, opcode};
use shaderpipe_testkit::tools::to_bytes;
use shaderpipe_testkit::vulkan::{Bounds, Device, Job, Pipeline};
use spirv::Op;

use super::jobs::{self, Data};
use super::{FORMS, in_parallel, kernel};
use crate::{Result, modules};

/// SPIR-V extensions that Vulkan 1.3 lacks, each with the device extension that adds it.
const NEEDS: &[(&str, &str)] = &[
    ("SPV_EXT_float8", "VK_EXT_shader_float8"),
    ("SPV_KHR_bfloat16", "VK_KHR_shader_bfloat16"),
    ("SPV_KHR_cooperative_matrix", "VK_KHR_cooperative_matrix"),
    ("SPV_NV_cooperative_matrix2", "VK_NV_cooperative_matrix2"),
    (
        "SPV_VALVE_mixed_float_dot_product",
        "VK_VALVE_shader_mixed_float_dot_product",
    ),
];

/// Created first, so that loading the driver's compiler is not measured.
const WARM_UP: &str = "
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main \"main\"
    OpExecutionMode %main LocalSize 1 1 1
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %main = OpFunction %void None %action
    %entry = OpLabel
    OpReturn
    OpFunctionEnd";

#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    /// How many processes run at once.
    #[arg(long, default_value_t = 1)]
    jobs: usize,
}

/// The work of one such process.
pub fn create(folder: &Path, name: &str, form: &str) -> Result<()> {
    let (device, words) = (
        Device::open(Bounds::Unchecked)?,
        kernel(folder, name, form)?,
    );
    Pipeline::new(&device, &shaderpipe::assemble(WARM_UP)?, &Job::default())?;
    let pipeline = Pipeline::new(&device, &words, &jobs::job(name, &words, Data::Empty))?;
    println!("{}", pipeline.creation_time().as_secs_f64());
    Ok(())
}

/// The seconds that a new process takes to create a kernel's pipeline, with the drivers' disk caches off.
pub fn cold_seconds(folder: &Path, name: &str, form: &str) -> Result<f64> {
    let output = Command::new(env::current_exe()?)
        .args(["gpu", "create"])
        .arg(folder)
        .args([name, form])
        .envs([
            ("__GL_SHADER_DISK_CACHE", "0"),
            ("MESA_SHADER_CACHE_DISABLE", "true"),
        ])
        .output()?;
    let failure = |_| {
        format!(
            "{form}: {} {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        )
        .into()
    };
    String::from_utf8_lossy(&output.stdout)
        .trim()
        .parse()
        .map_err(failure)
}

/// The device extension that `words` needs and `device` lacks.
pub fn missing_extension(device: &Device, words: &[u32]) -> Option<&'static str> {
    let declarations = instructions(words)
        .into_iter()
        .filter(|inst| opcode(words[inst.start]) == Some(Op::Extension));
    let declared: Vec<_> = declarations
        .map(|inst| to_bytes(&words[inst.start + 1..inst.end]))
        .collect();
    let uses = |name: &str| {
        declared
            .iter()
            .any(|bytes| bytes.starts_with(name.as_bytes()))
    };
    NEEDS
        .iter()
        .find(|(spirv, vulkan)| uses(spirv) && !device.has_extension(vulkan))
        .map(|need| need.1)
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let device = Device::open(Bounds::Unchecked)?;
        let (paths, mut names) = (modules::find(&self.folder.join(FORMS[0]))?, Vec::new());
        for path in &paths {
            match missing_extension(&device, &modules::read(path)?) {
                Some(extension) => println!("{}: needs {extension}", modules::name(path)),
                None => names.push(modules::name(path)),
            }
        }
        let seconds = in_parallel(&names, self.jobs, |name| {
            FORMS.map(|form| {
                cold_seconds(&self.folder, name, form)
                    .inspect_err(|why| println!("{name}: {why}"))
                    .ok()
            })
        });
        println!(
            "{}: the extensions of {} of {} kernels are supported\n",
            device.name(),
            names.len(),
            paths.len()
        );
        println!("| form | pipelines created | seconds, where all forms were |\n|---|--:|--:|");
        for (at, form) in FORMS.iter().enumerate() {
            let total: f64 = seconds
                .iter()
                .filter(|all| !all.contains(&None))
                .filter_map(|all| all[at])
                .sum();
            println!(
                "| {form} | {} | {total:.1} |",
                seconds.iter().filter_map(|all| all[at]).count()
            );
        }
        match seconds
            .iter()
            .any(|[before, _, ours]| before.is_some() && ours.is_none())
        {
            true => Err("the driver refuses a module of ours whose original it takes".into()),
            false => Ok(()),
        }
    }
}
