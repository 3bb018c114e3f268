//! The benchmarks' command line.

mod generated;
mod gpu;
mod modules;
mod mutants;
mod peer;
mod proofs;
mod scaling;
mod specialize;

use std::process::ExitCode;

use clap::Parser;
use shaderpipe_testkit::memory::Meter;

/// Any failure of a benchmark, as it will be printed.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[global_allocator]
static HEAP: Meter = Meter::with_limit(4 << 30);

#[derive(Parser)]
#[command(about)]
enum Command {
    Peer(peer::Args),
    Scaling(scaling::Args),
    Specialize(specialize::Args),
    Generated(generated::Args),
    Mutants(mutants::Args),
    Proofs(proofs::Share),
    FalseProofs(proofs::Soundness),
    /// Runs modules on a GPU before and after optimization.
    #[command(subcommand)]
    Gpu(gpu::Command),
}

fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Peer(args) => args.run(),
        Command::Scaling(args) => args.run(),
        Command::Specialize(args) => args.run(),
        Command::Generated(args) => args.run(),
        Command::Mutants(args) => args.run(),
        Command::Proofs(args) => args.run(),
        Command::FalseProofs(args) => args.run(),
        Command::Gpu(command) => command.run(),
    };
    done.inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
