//! `build`.

use std::path::PathBuf;

use shaderpipe::Builder;
use shaderpipe::tools::Batch;

use super::project::{BuildArgs, SessionArgs};
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// Where the modules go; with several packages, each has a folder in it [default: below target/shaderpipe]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Write the generated Rust to this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shard", "only"])]
    code: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub fn run(args: Args) -> Outcome {
    let mut projects = args.build.projects()?;
    let are_several = projects.len() > 1;
    if are_several && args.code.is_some() {
        return Err(Failure::Usage(
            "--code is for one package; choose it with -p".into(),
        ));
    }
    for project in &mut projects {
        let out_dir = args.out_dir.iter().map(|all| {
            if are_several {
                all.join(&project.name)
            } else {
                all.clone()
            }
        });
        let builder = out_dir.fold(std::mem::take(&mut project.builder), Builder::out_dir);
        project.builder = args.code.iter().fold(builder, Builder::code_file);
    }
    args.session.run(projects, Batch::run)
}
