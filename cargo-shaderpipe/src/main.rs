//! `cargo shaderpipe`.

// These macros panic if the stream is closed or full: use `files::print` and `files::tell`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod failure;
mod files;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use commands::Command;

/// Compiles, optimizes and verifies shaders.
#[derive(Parser)]
#[command(name = "cargo-shaderpipe", bin_name = "cargo shaderpipe", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let mut args: Vec<OsString> = env::args_os().collect();
    // Cargo passes the subcommand's name first.
    if args.get(1).is_some_and(|first| first == "shaderpipe") {
        args.remove(1);
    }
    Cli::parse_from(args)
        .command
        .run()
        .map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
