//! Generated programs on the GPU, before and after each preset.

use std::path::PathBuf;

use shaderpipe_harness::interpreter::{self, difference};
use shaderpipe_harness::stress::PRESETS;
use shaderpipe_testkit::generator::Program;
use shaderpipe_testkit::vulkan::{Bounds, Device};

use super::{GENERATED, in_parallel};
use crate::{Result, modules};

#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    /// How many threads compile at once.
    #[arg(long, default_value_t = 1)]
    jobs: usize,
}

/// Describes the first difference that a preset makes. The interpreter says which side to suspect.
fn compare(device: &Device, path: &std::path::Path) -> Result<()> {
    let (words, job) = (
        modules::read(path)?,
        Program::new(modules::name(path).parse()?).job(0),
    );
    let before = device.run(&words, &job)?;
    for preset in PRESETS {
        let optimized = shaderpipe::optimize(&words, &[preset])?;
        let after = device.run(&optimized, &job)?;
        if let Some(place) = difference(&before, &after) {
            let [old, new] = [&words, &optimized]
                .map(|words| interpreter::run(words, &job, device.subgroup_size()));
            let opinion = match old? {
                old if old != new? => "the interpreter sees a difference too",
                old if old == after => {
                    "the interpreter sees none, and agrees with the optimized run"
                }
                old if old == before => {
                    "the interpreter sees none, and agrees with the unoptimized run"
                }
                _ => "the interpreter sees none, and agrees with neither run",
            };
            return Err(format!("{preset}: {place}; {opinion}").into());
        }
    }
    Ok(())
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let (device, paths) = (
            Device::open(Bounds::Checked)?,
            modules::find(&self.folder.join(GENERATED))?,
        );
        let same = in_parallel(&paths, self.jobs, |path| {
            compare(&device, path)
                .inspect_err(|why| println!("seed {}: {why}", modules::name(path)))
                .is_ok()
        });
        let count = same.into_iter().filter(|&same| same).count();
        println!(
            "{}: {count} of {} programs give the same bytes after {}",
            device.name(),
            paths.len(),
            PRESETS.join(", ")
        );
        if count == paths.len() {
            Ok(())
        } else {
            Err("some programs differ".into())
        }
    }
}
