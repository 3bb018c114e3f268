//! The long run of mutants.

use std::fs;
use std::path::PathBuf;

use shaderpipe_harness::mutants;
use shaderpipe_testkit::tools::to_bytes;
use shaderpipe_testkit::vulkan::{Bounds, Device};

use crate::Result;

/// Measures how many one-instruction changes that a driver shows `diff` catches too.
#[derive(clap::Args)]
pub struct Args {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many generated programs to mutate.
    #[arg(long, default_value_t = 200)]
    count: u64,
    /// Where the missed ones are saved, each beside its original.
    #[arg(long, default_value = "target/mutants")]
    out: PathBuf,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let score = mutants::measure(
            &Device::open(Bounds::Checked)?,
            self.first..self.first + self.count,
        );
        fs::create_dir_all(&self.out)?;
        for (at, miss) in score.missed.iter().enumerate() {
            fs::write(
                self.out.join(format!("{at}.old.spv")),
                to_bytes(&miss.original),
            )?;
            fs::write(
                self.out.join(format!("{at}.new.spv")),
                to_bytes(&miss.mutant),
            )?;
            println!("missed {at}: {}", miss.story);
        }
        println!("{score}");
        Ok(())
    }
}
