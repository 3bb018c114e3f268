//! The optimizer's command line, with the files that its flags name.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::opt::{self, Flags};

/// Optimizes one module as `cargo shaderpipe opt` would with these flags, which are spirv-opt's.
///
/// The module is validated before and after. It is not run against its original, as it is in a build: call
/// [`compare`](crate::compare()) for that. A module that holds something newer than this release is an error of kind
/// [`Unknown`](crate::ErrorKind::Unknown).
///
/// ```
/// let words = shaderpipe::assemble(
///     r#"OpCapability Shader
///        OpMemoryModel Logical GLSL450
///        OpEntryPoint GLCompute %main "main"
///        OpExecutionMode %main LocalSize 1 1 1
///        %void = OpTypeVoid
///        %unused = OpTypeFloat 32
///        %signature = OpTypeFunction %void
///        %main = OpFunction %void None %signature
///        %entry = OpLabel
///        OpReturn
///        OpFunctionEnd"#,
/// )?;
/// let optimized = shaderpipe::optimize(&words, &["-O", "--preserve-bindings"])?;
/// assert!(optimized.len() < words.len());
/// # Ok::<(), shaderpipe::Error>(())
/// ```
pub fn optimize(words: &[u32], flags: &[&str]) -> Result<Vec<u32>> {
    let flags: Vec<String> = flags.iter().map(|&flag| flag.to_owned()).collect();
    opt::optimize_with_log(
        &flags,
        &mut |file| read_config(file.into()),
        &mut || Ok(words.to_vec()),
        &mut |text| drop(std::io::stderr().write_all(text.as_bytes())),
        &mut |_| {},
    )
}

/// Reads `flags`, and adds to `files_read` the `-Oconfig` files, which are relative to `base`.
pub(crate) fn parse_flags(
    flags: &[String],
    base: &Path,
    files_read: &mut Vec<PathBuf>,
) -> Result<Flags> {
    Flags::parse(flags, &mut |file| {
        files_read.push(base.join(file));
        read_config(base.join(file))
    })
}

pub(crate) fn read_config(path: PathBuf) -> Result<(PathBuf, String)> {
    files::read_text(&path).map(|text| (path, text))
}
