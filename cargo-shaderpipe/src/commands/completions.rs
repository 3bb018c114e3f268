//! `completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Outcome;
use crate::{Cli, files};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write a completion script for
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    // Completing the words after `cargo` is left to Cargo's own script, which ours would replace.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut Cli::command(),
        "cargo-shaderpipe",
        &mut script,
    );
    files::print(&script)
}
