//! `check`.

use std::path::PathBuf;

use shaderpipe::Builder;
use shaderpipe::tools::Batch;

use super::project::{BuildArgs, SessionArgs, SettingFlags};
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The lock file [default: shaders.lock, if it exists]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Write the lock file, rather than compare with it
    #[arg(long, conflicts_with_all = ["exact", "shard", "only"])]
    bless: bool,
    /// Compare the lock file's hashes too
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    flags: SettingFlags<true>,
    /// Check that a vertex shader's outputs fit a fragment shader's inputs
    #[arg(long, num_args = 2, value_names = ["VERTEX", "FRAGMENT"])]
    pair: Vec<String>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub fn run(args: Args) -> Outcome {
    let mut projects = args.build.projects()?;
    if projects.len() > 1 && (args.lock.is_some() || !args.pair.is_empty()) {
        return Err(Failure::Usage(
            "--lock and --pair are for one package; choose it with -p".into(),
        ));
    }
    for project in &mut projects {
        let mut builder = args
            .lock
            .iter()
            .fold(std::mem::take(&mut project.builder), Builder::lock);
        builder = args
            .pair
            .as_chunks()
            .0
            .iter()
            .fold(builder, |builder, [vertex, fragment]| {
                builder.pair(vertex, fragment)
            });
        project.builder = args
            .flags
            .apply(builder.bless(args.bless).exact(args.exact));
    }
    args.session.run(projects, Batch::check)
}
