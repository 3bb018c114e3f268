//! `dis`: a module to assembly text.

use std::path::PathBuf;

use shaderpipe::tools::ModuleFile;
use shaderpipe::{DisassembleOptions, disassemble_with};

use crate::failure::Outcome;
use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// The module, or `-` for standard input
    input: PathBuf,
    /// Where the text goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Show ids as numbers; `as --preserve-numeric-ids` turns such text back into the same words
    #[arg(long)]
    raw_id: bool,
    /// Leave out the comments that give the version, generator and id bound
    #[arg(long)]
    no_header: bool,
    /// Start each instruction in the first column
    #[arg(long)]
    no_indent: bool,
}

pub fn run(args: Args) -> Outcome {
    let mut options = DisassembleOptions::default();
    (options.raw_ids, options.no_header, options.no_indent) =
        (args.raw_id, args.no_header, args.no_indent);
    let text = ModuleFile::decode(&files::read(&args.input)?)
        .and_then(|module| disassemble_with(&module.words, &options));
    files::write(
        &args.output,
        text.map_err(|error| error.in_file(&args.input))?.as_bytes(),
    )
}
