//! Asking an installed spirv-val.

use std::io::{ErrorKind as IoKind, Write};
use std::process::{Command, Stdio};
use std::thread;

use crate::ValidateOptions;
use crate::binary::{self, ByteOrder};
use crate::error::{Error, ErrorKind, Result};
use crate::validate::spirv_val_flags;

/// Runs the `spirv-val` on `PATH`, with the flags that match `options`.
pub fn second_opinion(words: &[u32], options: &ValidateOptions) -> Result<()> {
    let mut command = Command::new("spirv-val");
    command.args(spirv_val_flags(words, options)?).arg("-");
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
