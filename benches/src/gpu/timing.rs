//! GPU time and cold pipeline creation of the heavy kernels.

use std::path::PathBuf;

use shaderpipe_testkit::tools::to_words;
use shaderpipe_testkit::vulkan::{Bounds, Device, Pipeline};

use super::creation::{cold_seconds, missing_extension};
use super::jobs::{self, Data};
use super::{FORMS, kernel, path};
use crate::Result;
use crate::modules::median;

/// How much slower than spirv-opt's a kernel of ours may be.
const MAX_RATIO: f64 = 1.02;
/// A driver may fuse floats in one form and not in another. This much is rounding, relative above one.
const TOLERANCE: f32 = 1e-2;

#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    /// Measures only the kernels whose names contain this.
    only: Option<String>,
    /// How many times the forms take turns, so that a drifting clock favours none.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The dispatches in each turn. Only the last third count: an idle GPU takes a while to raise its clock.
    #[arg(long, default_value_t = 1500, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
}

fn agreement(expected: &[Vec<u8>], found: &[Vec<u8>]) -> String {
    let (mut unequal, mut far) = (0, 0);
    for (expected, found) in expected
        .iter()
        .zip(found)
        .filter(|(expected, found)| expected != found)
    {
        for (x, y) in to_words(expected)
            .into_iter()
            .zip(to_words(found))
            .filter(|(x, y)| x != y)
        {
            let (x, y) = (f32::from_bits(x), f32::from_bits(y));
            let close = (x - y).abs() <= TOLERANCE * x.abs().max(1.0);
            (unequal, far) = (unequal + 1, far + usize::from(!close));
        }
    }
    match (unequal, far) {
        (0, _) => "identical".into(),
        (_, 0) => "within rounding".into(),
        _ => format!("{far} words differ"),
    }
}

impl Args {
    /// Prints a kernel's row, and gives our GPU time over spirv-opt's.
    fn measure(&self, device: &Device, name: &str, original: &[u32]) -> Result<f64> {
        let job = jobs::job(name, original, Data::Filled);
        let create = |form| {
            Ok(Pipeline::new(
                device,
                &kernel(&self.folder, name, form)?,
                &job,
            )?)
        };
        let pipelines = FORMS.into_iter().map(create).collect::<Result<Vec<_>>>()?;
        let (mut times, mut creations, mut results) = (
            [const { Vec::new() }; 3],
            [const { Vec::new() }; 3],
            Vec::new(),
        );
        for _ in 0..self.rounds {
            results.clear();
            for (at, pipeline) in pipelines.iter().enumerate() {
                let output = pipeline.dispatch(&job, self.repeats)?;
                times[at].extend(
                    output.times[output.times.len() * 2 / 3..]
                        .iter()
                        .map(|time| time.as_secs_f64()),
                );
                results.push(output.buffers);
            }
        }
        for at in (0..self.rounds).flat_map(|_| 0..FORMS.len()) {
            creations[at].push(cold_seconds(&self.folder, name, FORMS[at])?);
        }
        if results[0]
            .iter()
            .zip(&job.buffers)
            .all(|(after, before)| *after == before.bytes)
        {
            return Err(format!("{name} writes nothing, so its job is wrong").into());
        }
        let (times, creations) = (times.map(median), creations.map(median));
        let ratio = times[2] / times[1];
        let times = times
            .map(|seconds| format!("{:.1}", 1e6 * seconds))
            .join(" | ");
        let creations = creations
            .map(|seconds| format!("{:.0}", 1e3 * seconds))
            .join(" | ");
        println!(
            "| {name} | {times} | {ratio:.3} | {creations} | {} |",
            agreement(&results[0], &results[2])
        );
        Ok(ratio)
    }

    pub fn run(&self) -> Result<()> {
        let device = Device::open(Bounds::Unchecked)?;
        let forms = FORMS.join(" | ");
        println!(
            "{}\n\n| kernel | µs: {forms} | ratio | creation ms: {forms} | our result |",
            device.name()
        );
        println!("|---{}|---|", "|--:".repeat(7));
        let mut slow = Vec::new();
        let wanted = |name: &&str| name.contains(self.only.as_deref().unwrap_or(""));
        for name in jobs::heavy()
            .filter(wanted)
            .filter(|name| path(&self.folder, FORMS[0], name).exists())
        {
            let original = kernel(&self.folder, name, FORMS[0])?;
            if missing_extension(&device, &original).is_none()
                && self.measure(&device, name, &original)? > MAX_RATIO
            {
                slow.push(name);
            }
        }
        if slow.is_empty() {
            Ok(())
        } else {
            Err(format!("slower than spirv-opt's: {}", slow.join(", ")).into())
        }
    }
}
