//! `wrappers`: inspects or removes a library's wrapper functions.

use std::path::{Path, PathBuf};

use shaderpipe::edit::{WrapperMode, WrapperOptions};
use shaderpipe::tools::WrapperTable;

use super::reflect::format::{Format, FormatArgs, print_json};
use crate::failure::Outcome;
use crate::files;

#[derive(clap::Subcommand)]
pub enum Action {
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

pub fn run(action: Action) -> Outcome {
    match action {
        Action::Stats {
            module,
            table,
            format,
        } => {
            let (words, table) = (
                files::read_module(&module, None)?.words,
                read_table(&table)?,
            );
            let name = |error: shaderpipe::Error| error.in_file(&module);
            match format.get() {
                Format::Text => files::print(table.survey(&words).map_err(name)?.as_bytes()),
                Format::Json => {
                    let json = table.survey_json(&words).map_err(name)?;
                    print_json(&json.parse().expect("it is JSON"))
                }
            }
        }
        Action::Edit {
            input,
            output,
            table,
            mode,
            strip_all,
        } => {
            let mut module = files::read_module(&input, None)?;
            let options = WrapperOptions::new(mode).strip_all(strip_all);
            let edited = read_table(&table)?.remove_from(&module.words, &options);
            module.words = edited.map_err(|error| error.in_file(&input))?;
            files::write(&output, &module.to_bytes())
        }
    }
}

fn read_table(path: &Path) -> Outcome<WrapperTable> {
    Ok(WrapperTable::parse(&files::read(path)?).map_err(|error| error.in_file(path))?)
}
