//! The interpreter beside lavapipe, on the heavy kernels.

use std::time::{Duration, Instant};

use shaderpipe_harness::{interpreter, kernels};
use shaderpipe_testkit::tools::glslang;
use shaderpipe_testkit::vulkan::{Bounds, Device, Pipeline};

use super::jobs::{self, Data};
use crate::Result;
use crate::modules::median;

/// How many times lavapipe's time the interpreter may take.
const MAX_RATIO: f64 = 100.0;
/// lavapipe reads its number of threads from this when it loads.
const THREADS: &str = "LP_NUM_THREADS";

#[derive(clap::Args)]
pub struct Args {
    /// Measures only the kernels whose names contain this.
    only: Option<String>,
    /// Runs this share of each kernel's workgroups: 4 is a quarter.
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=64))]
    share: u32,
    /// How many times the two take turns.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

impl Args {
    /// The interpreter's time includes validating and lowering the module, and copying the buffers in and out.
    /// lavapipe's is that of the dispatch alone.
    pub fn run(&self) -> Result<()> {
        let threads = std::env::var(THREADS)
            .ok()
            .and_then(|count| count.parse().ok());
        let threads: usize = threads
            .filter(|&count| count > 0)
            .ok_or(format!("set {THREADS}, which both then use"))?;
        let device = Device::open(Bounds::Unchecked)?;
        if !device.name().contains("llvmpipe") {
            return Err(format!(
                "{} is not lavapipe; choose that with VK_DRIVER_FILES",
                device.name()
            )
            .into());
        }
        println!("{}, {threads} threads\n", device.name());
        println!("| kernel | form | lavapipe ms | interpreter ms | ratio |\n|---|---|--:|--:|--:|");
        let mut faults = Vec::new();
        for (name, source) in jobs::SOURCES
            .iter()
            .filter(|it| it.0.contains(self.only.as_deref().unwrap_or("")))
        {
            let original = glslang("x.comp", source, &[])?;
            let mut job = jobs::job(name, &original, Data::Filled);
            job.workgroups[0] /= self.share;
            for (form, words) in [
                ("optimized", shaderpipe::optimize(&original, &["-O"])?),
                ("unoptimized", original),
            ] {
                let (pipeline, mut times) = (
                    Pipeline::new(&device, &words, &job)?,
                    [Vec::new(), Vec::new()],
                );
                for _ in 0..self.rounds {
                    // The first dispatch may still compile.
                    let (driven, start) = (pipeline.dispatch(&job, 2)?, Instant::now());
                    let shader = interpreter::shader(&words, &job, device.subgroup_size())?;
                    let results = shader.threads(threads).dispatch(job.workgroups)?;
                    let pair: [Duration; 2] = [driven.times[1], start.elapsed()];
                    (0..2).for_each(|at| times[at].push(1e3 * pair[at].as_secs_f64()));
                    let difference = kernels::difference(
                        name,
                        &driven.buffers,
                        &interpreter::buffers(&job, &results)?,
                    );
                    faults.extend(
                        difference.map(|difference| format!("{name} differs: {difference}")),
                    );
                }
                let [driver, ours] = times.map(median);
                println!(
                    "| {name} | {form} | {driver:.1} | {ours:.0} | {:.1} |",
                    ours / driver
                );
                faults.extend((ours > MAX_RATIO * driver).then(|| format!("{name} is too slow")));
            }
        }
        faults.dedup();
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults.join("\n").into())
        }
    }
}
