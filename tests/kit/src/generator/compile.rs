//! Compiles programs many to a process, because a compiler takes longer to start than to work.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use super::{Form, Program};
use crate::tools::{self, to_words};

/// Compiles each program with glslc, or with glslangValidator where only that will do. An error holds the compiler's
/// messages.
pub fn compile(programs: &[Program]) -> Vec<Result<Vec<u32>, String>> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let name = |at: usize| format!("{at}.{}", programs[at].extension());
    let mut batches: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (at, program) in programs.iter().enumerate() {
        batches
            .entry((program.form, program.spirv_minor))
            .or_default()
            .push(at);
    }
    let mut modules = vec![Err(String::new()); programs.len()];
    for ((form, minor), batch) in batches {
        let vulkan = &programs[batch[0]].target_env()[.."vulkan1.0".len()];
        let flag = match form {
            Form::Plain => "-O0",
            Form::Lines => "-g",
            Form::Preoptimized => "-O",
            Form::DebugInfo => {
                let flags = [
                    "-gVS",
                    "--target-env",
                    vulkan,
                    "--target-env",
                    &format!("spirv1.{minor}"),
                ];
                batch.iter().for_each(|&at| {
                    modules[at] = tools::glslang(&name(at), &programs[at].source(), &flags)
                });
                continue;
            }
        };
        for &at in &batch {
            fs::write(folder.path().join(name(at)), programs[at].source())
                .expect("a writable temporary folder");
        }
        let output = Command::new("glslc")
            .args([
                "-c",
                "-w",
                flag,
                &format!("--target-env={vulkan}"),
                &format!("--target-spv=spv1.{minor}"),
            ])
            .args(batch.iter().map(|&at| name(at)))
            .current_dir(folder.path())
            .output()
            .expect("glslc is installed");
        let messages = String::from_utf8_lossy(&output.stderr);
        for at in batch {
            let own = || {
                messages
                    .lines()
                    .filter(|line| line.starts_with(&name(at)))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            let bytes = fs::read(folder.path().join(name(at) + ".spv"));
            modules[at] = bytes.map(|bytes| to_words(&bytes)).map_err(|_| own());
        }
    }
    modules
}
