//! Asking an installed spirv-val.

use std::io::{ErrorKind as IoKind, Write};
use std::process::{Command, Stdio};
use std::thread;

use super::ValidateOptions;
use crate::binary::{self, ByteOrder};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Module;

/// Runs the `spirv-val` on `PATH`, with the flags that match `options`.
pub fn second_opinion(words: &[u32], options: &ValidateOptions) -> Result<()> {
    let mut target = match options.target {
        Some(target) => target,
        // A module too new for us to parse is no library that we know of.
        None => options.target_for(&Module::parse(words.to_vec()).unwrap_or_default()),
    };
    if options.vulkan_rules_warn {
        // spirv-val cannot lower Vulkan's rules, so it is asked about the others alone.
        target = format!("spv1.{}", target.spirv_version() >> 8 & 0xff).parse()?;
    }
    let flags = [
        (options.allows_scalar_layout(), "--scalar-block-layout"),
        (
            options.workgroup_scalar_block_layout,
            "--workgroup-scalar-block-layout",
        ),
        (options.relax_block_layout, "--relax-block-layout"),
        (
            options.uniform_buffer_standard_layout,
            "--uniform-buffer-standard-layout",
        ),
        (options.relax_struct_store, "--relax-struct-store"),
        (
            options.allow_offset_texture_operand,
            "--allow-offset-texture-operand",
        ),
        (options.before_legalization, "--before-hlsl-legalization"),
    ];
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", &target.to_string()]);
    command
        .args(flags.iter().filter(|flag| flag.0).map(|flag| flag.1))
        .arg("-");
    let cannot_run = |cause: std::io::Error| {
        let message = match cause.kind() {
            IoKind::NotFound => {
                "a second opinion needs spirv-val on PATH; install SPIRV-Tools or the Vulkan SDK"
                    .into()
            }
            _ => format!("cannot run spirv-val: {cause}"),
        };
        Error::new(ErrorKind::Io, message)
    };
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cannot_run)?;
    let input = child.stdin.take();
    let output = thread::scope(|scope| {
        // If it stops reading, its exit status says why.
        scope.spawn(move || {
            input.map(|mut input| input.write_all(&binary::encode(words, ByteOrder::Little)))
        });
        child.wait_with_output()
    });
    let output = output.map_err(cannot_run)?;
    if output.status.success() {
        return Ok(());
    }
    let said = [output.stderr, output.stdout].concat();
    let message = match String::from_utf8_lossy(&said).trim() {
        "" => format!("spirv-val failed without a message ({})", output.status),
        said => format!(
            "spirv-val rejects the module: {}",
            said.trim_start_matches("error: ")
        ),
    };
    Err(Error::new(ErrorKind::Invalid, message))
}
