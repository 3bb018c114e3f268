//! How much the prover proves, and the long search for a false proof.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use cpu_time::ThreadTime;
use shaderpipe_harness::proofs::{Hunt, PRESERVE};
use shaderpipe_spirv::module::Module;
use shaderpipe_spirv::prove::{Options, Outcome, Prover};
use shaderpipe_testkit::tools::{spirv_opt, to_bytes};
use shaderpipe_testkit::vulkan::{Bounds, Device};

use crate::{Result, modules};

/// Optimizes each module of a folder, proves the result, and sorts the unproved by cause.
#[derive(clap::Args)]
pub struct Share {
    folder: PathBuf,
    /// The optimizer's flags.
    #[arg(
        long,
        default_value = "-O",
        allow_hyphen_values = true,
        value_delimiter = ' '
    )]
    flags: Vec<String>,
    /// Optimizes with spirv-opt instead.
    #[arg(long)]
    peer: bool,
    /// Allows the inexact float identities.
    #[arg(long)]
    inexact: bool,
    /// Prints the terms that did not match, down to this depth.
    #[arg(long)]
    terms: Option<u32>,
}

impl Share {
    pub fn run(&self) -> Result<()> {
        let flags: Vec<&str> = self
            .flags
            .iter()
            .map(String::as_str)
            .chain(PRESERVE)
            .collect();
        let mut options = Options::default();
        options.inexact_floats = self.inexact;
        let (mut prover, mut causes) = (Prover::default(), BTreeMap::<_, Vec<String>>::new());
        let (mut count, mut proved, mut time) = (0, 0, Duration::ZERO);
        for path in modules::find(&self.folder)? {
            let words = modules::read(&path)?;
            let optimized = match self.peer {
                true => spirv_opt(&words, &flags).ok(),
                false => shaderpipe_spirv::optimize(&words, &flags).ok(),
            };
            let Some(optimized) = optimized else { continue };
            let (old, new) = (Module::parse(words)?, Module::parse(optimized)?);
            let start = ThreadTime::now();
            let outcome = prover.prove(&old, &new, options);
            (count, time) = (count + 1, time + start.elapsed());
            let (Outcome::Refuted(gap) | Outcome::Unproved(gap)) = outcome else {
                proved += 1;
                continue;
            };
            let mut line = format!("{}: {}", path.display(), gap.detail);
            if let Some(depth) = self.terms {
                let [before, now] = prover.differing_terms([&old, &new], options, depth);
                line += &format!(
                    "\n    old {:?}: {before}\n    new {:?}: {now}",
                    gap.old, gap.new
                );
            }
            causes.entry(gap.cause).or_default().push(line);
        }
        let mut causes: Vec<_> = causes.into_iter().collect();
        causes.sort_by_key(|(_, lines)| std::cmp::Reverse(lines.len()));
        for (cause, lines) in causes {
            println!("{} {cause}\n  {}", lines.len(), lines.join("\n  "));
        }
        let share = 100.0 * proved as f64 / count as f64;
        println!("{proved} of {count} proved ({share:.1}%) in {time:.1?}");
        Ok(())
    }
}

/// Puts mutants of real and generated modules to the prover, and runs each that it proves.
#[derive(clap::Args)]
pub struct Soundness {
    /// Folders of real modules.
    folders: Vec<PathBuf>,
    /// How many mutants to make of each module.
    #[arg(long, default_value_t = 80)]
    mutants: usize,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many generated programs to mutate.
    #[arg(long, default_value_t = 400)]
    generated: u64,
    /// How many proved mutants of each generated program also run on the Vulkan driver.
    #[arg(long, default_value_t = 2)]
    on_driver: usize,
    /// Where false proofs are saved.
    #[arg(long, default_value = "target/false-proofs")]
    out: PathBuf,
}

impl Soundness {
    pub fn run(&self) -> Result<()> {
        let mut hunt = Hunt::default();
        for folder in &self.folders {
            for (path, seed) in modules::find(folder)?.iter().zip(self.first..) {
                let name = path.display().to_string();
                hunt.module(&name, &modules::read(path)?, self.mutants, seed);
            }
        }
        let runs = self.on_driver != 0 && self.generated != 0;
        let device = runs.then(|| Device::open(Bounds::Checked)).transpose()?;
        let seeds = self.first..self.first + self.generated;
        hunt.generated(seeds, self.mutants, device.as_ref(), self.on_driver);
        for (at, found) in hunt.score.false_proofs.iter().enumerate() {
            for (side, words) in [("old", &found.old), ("new", &found.new)] {
                fs::create_dir_all(self.out.join(side))?;
                fs::write(self.out.join(format!("{side}/{at}.spv")), to_bytes(words))?;
            }
            println!("{at}: {}", found.story);
        }
        println!("{}", hunt.score);
        match hunt.score.false_proofs.len() {
            0 => Ok(()),
            _ => Err(format!("the pairs are in {}", self.out.display()).into()),
        }
    }
}
