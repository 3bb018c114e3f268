//! `as`: assembly text to a module.

use std::path::PathBuf;

use shaderpipe::tools::ModuleFile;
use shaderpipe::{AssembleOptions, TargetEnv};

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
    let module = ModuleFile::assemble(&bytes, &options);
    let mut module = module.map_err(|error| error.in_file(&args.input))?;
    module.is_big_endian = args.big_endian;
    files::write(&args.output, &module.to_bytes())
}
