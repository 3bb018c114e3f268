//! `as`: assembly text to a module.

use std::path::{Path, PathBuf};

use shaderpipe::internal::{decode_module, decode_text, encode_module};
use shaderpipe::{AssembleOptions, TargetEnv, assemble, assemble_with};

use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// The text, or `-` for standard input
    input: PathBuf,
    /// Where the module goes, or `-` for standard output
    #[arg(short, long, value_name = "FILE", default_value = "out.spv")]
    output: PathBuf,
    /// The target whose SPIR-V version the module gets [default: the text's `; Version:` comment, or 1.6]
    #[arg(long, value_name = "ENV")]
    target_env: Option<TargetEnv>,
    /// Keep `%7` as id 7, instead of numbering ids in the order they appear
    #[arg(long)]
    preserve_numeric_ids: bool,
    /// Write the module big-endian
    #[arg(long)]
    big_endian: bool,
}

pub fn run(args: Args) -> Outcome {
    let mut options = AssembleOptions::default();
    (options.target, options.renumber_ids) = (args.target_env, !args.preserve_numeric_ids);
    let bytes = files::read(&args.input)?;
    if bytes.starts_with(b"\x03\x02\x23\x07") || bytes.starts_with(b"\x07\x23\x02\x03") {
        return Err(Failure::Fault(format!(
            "{}: this is a SPIR-V binary, not assembly text",
            args.input.display()
        )));
    }
    let words = decode_text(&bytes).and_then(|text| assemble_with(&text, &options));
    files::write(
        &args.output,
        &encode_module(
            &words.map_err(|error| error.in_file(&args.input))?,
            args.big_endian,
        ),
    )
}

/// The words of a binary or of a `.spvasm` file, and whether the file is big-endian.
pub fn read_module(path: &Path) -> Outcome<(Vec<u32>, bool)> {
    let bytes = files::read(path)?;
    let module = match path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("spvasm"))
    {
        true => decode_text(&bytes)
            .and_then(|text| assemble(&text))
            .map(|words| (words, false)),
        false => decode_module(&bytes),
    };
    Ok(module.map_err(|error| error.in_file(path))?)
}
