//! The choice between text and JSON.

use crate::failure::Outcome;
use crate::files;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args, PartialEq)]
pub struct FormatArgs {
    /// How to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl FormatArgs {
    pub fn get(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

pub fn print_json(document: &serde_json::Value) -> Outcome {
    files::print(format!("{document:#}\n").as_bytes())
}
