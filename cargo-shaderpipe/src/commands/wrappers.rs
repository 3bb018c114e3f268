//! `wrappers`: inspects or removes a library's wrapper functions.

use std::path::{Path, PathBuf};

use shaderpipe::edit::{WrapperMode, WrapperOptions};
use shaderpipe::internal::{decode_text, encode_module, wrappers};

use super::assemble::read_module;
use super::reflect::format::{Format, FormatArgs, print_json};
use crate::failure::Outcome;
use crate::files;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Count a module's wrappers and callees, and name those with a problem
    Stats {
        /// The module, as a binary or as .spvasm
        module: PathBuf,
        /// Tab-separated rows: wrapper name, source name, and optionally signature and parameters
        table: PathBuf,
        #[command(flatten)]
        format: FormatArgs,
    },
    /// Remove the wrappers, and give the functions that they call their source names
    Edit {
        /// The module, as a binary or as .spvasm
        input: PathBuf,
        /// Where the edited module goes
        output: PathBuf,
        /// Tab-separated rows: wrapper name, source name, and optionally signature and parameters
        table: PathBuf,
        /// `drop` deletes each wrapper's export, and `export` moves it to the callee
        #[arg(long, value_name = "drop|export")]
        mode: WrapperMode,
        /// Remove even the extensions and capabilities that the code needs, other than Shader and Linkage
        #[arg(long)]
        strip_all: bool,
    },
}

pub fn run(args: Args) -> Outcome {
    match args.action {
        Action::Stats {
            module,
            table,
            format,
        } => {
            let stats = wrappers::stats(&read_module(&module)?.0, &read_table(&table)?);
            let stats = stats.map_err(|error| error.in_file(&module))?;
            match format.get() {
                Format::Text => files::print(stats.to_string().as_bytes()),
                Format::Json => print_json(&stats.to_json()),
            }
        }
        Action::Edit {
            input,
            output,
            table,
            mode,
            strip_all,
        } => {
            let (words, big_endian) = read_module(&input)?;
            let edited = wrappers::edit(
                &words,
                &read_table(&table)?,
                &WrapperOptions::new(mode).strip_all(strip_all),
            );
            files::write(
                &output,
                &encode_module(
                    &edited.map_err(|error| error.in_file(&input))?.words,
                    big_endian,
                ),
            )
        }
    }
}

fn read_table(path: &Path) -> Outcome<wrappers::Table> {
    let table = decode_text(&files::read(path)?).and_then(|text| wrappers::Table::parse(&text));
    Ok(table.map_err(|error| error.in_file(path))?)
}
