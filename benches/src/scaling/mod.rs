//! Time and memory on large input: ten times the work may take at most fifteen times as much of either.

mod includes;
mod shapes;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use cpu_time::ProcessTime;
use shaderpipe::{Builder, Preset, Status};
use shaderpipe_testkit::tools::to_bytes;

use crate::Result;

const GROWTH: usize = 10;
const MAX_RATIO: f64 = 15.0;

/// Measures a build's time and memory on large inputs of each shape, and on ten times as much.
#[derive(clap::Args)]
pub struct Args {
    /// Measures only the shapes whose names contain this.
    only: Option<String>,
    #[arg(long, default_value = "performance")]
    preset: Preset,
    /// Leaves out verification, which a default build includes.
    #[arg(long)]
    no_verify: bool,
    /// How many runs to take the best of.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Keeps the inputs in this folder.
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Builds this folder once, and prints the two figures.
    #[arg(long, hide = true)]
    measure: Option<PathBuf>,
}

/// Resident memory, since a build also reserves room that it never touches. Only Linux reports it here.
fn peak_megabytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = peak.and_then(|it| it.trim().strip_suffix(" kB"));
    Ok(kibibytes
        .ok_or("no peak memory is reported")?
        .parse::<f64>()?
        * 1024e-6)
}

impl Args {
    /// The processor's seconds and the peak resident megabytes for one uncached build on one thread.
    fn measure(&self, input: &Path) -> Result<(f64, f64)> {
        let out = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
        let builder = Builder::new()
            .input(input)
            .out_dir(out.path())
            .preset(self.preset)
            .cache(false)
            .jobs(1);
        let builder = if self.no_verify {
            builder.verify(0)
        } else {
            builder
        };
        // A compiler reads every include for every source, so of sources only a warm build can be linear.
        let cache = tempfile::tempdir()?;
        let builder = if input.join("lib").exists() {
            let builder = builder.cache(true).cache_dir(cache.path());
            builder.run()?;
            builder
        } else {
            builder
        };
        let start = ProcessTime::now();
        let output = builder.run()?;
        let seconds = start.elapsed().as_secs_f64();
        let shaders = output.report().shaders();
        match shaders
            .iter()
            .find(|shader| !matches!(shader.status(), Status::Optimized | Status::Unchanged))
        {
            Some(shader) => Err(format!("{}: {shader:?}", input.display()).into()),
            None => Ok((seconds, peak_megabytes()?)),
        }
    }

    /// In one process, a small build would reuse the pages of the one before it, and a large one would not.
    fn measure_apart(input: &Path) -> Result<(f64, f64)> {
        let mut command = Command::new(env::current_exe()?);
        command
            .args(env::args_os().skip(1))
            .arg("--measure")
            .arg(input)
            .stderr(Stdio::inherit());
        let printed = String::from_utf8(command.output()?.stdout)?;
        let (seconds, megabytes) = printed.trim().split_once(' ').ok_or("a build failed")?;
        Ok((seconds.parse()?, megabytes.parse()?))
    }

    fn write_modules(input: &Path, modules: Vec<String>) -> Result<()> {
        fs::create_dir_all(input)?;
        for (at, text) in modules.into_iter().enumerate() {
            fs::write(
                input.join(format!("m{at}.spv")),
                to_bytes(&shaderpipe::assemble(&text)?),
            )?;
        }
        Ok(())
    }

    fn best(&self, input: &Path) -> Result<(f64, f64)> {
        let runs = (0..self.runs)
            .map(|_| Self::measure_apart(input))
            .collect::<Result<Vec<_>>>()?;
        Ok(runs
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there is at least one run"))
    }

    pub fn run(&self) -> Result<()> {
        if let Some(input) = &self.measure {
            return self
                .measure(input)
                .map(|(seconds, megabytes)| println!("{seconds} {megabytes}"));
        }
        let scratch = tempfile::tempdir()?;
        let folder = self.keep.as_deref().unwrap_or(scratch.path());
        let mut over = Vec::new();
        println!("| shape | sizes | ms | ratio | MB | ratio |\n|---|---|--:|--:|--:|--:|");
        let shapes = shapes::ALL
            .iter()
            .map(|&(name, size, make)| (name, size, Some(make)));
        for (name, size, make) in shapes
            .chain([(includes::NAME, includes::SIZE, None)])
            .filter(|it| it.0.contains(self.only.as_deref().unwrap_or("")))
        {
            let best = |size| {
                let input = folder.join(format!("{}-{size}", name.replace(' ', "-")));
                match make {
                    Some(make) => Self::write_modules(&input, make(size))?,
                    None => includes::write(&input, size)?,
                }
                self.best(&input)
            };
            let (small, large) = (best(size)?, best(GROWTH * size)?);
            let (time, memory) = (large.0 / small.0, large.1 / small.1);
            print!(
                "| {name} | {size}, {} | {:.1}, {:.1} | {time:.1} ",
                GROWTH * size,
                1e3 * small.0,
                1e3 * large.0
            );
            println!("| {:.1}, {:.1} | {memory:.1} |", small.1, large.1);
            if time.max(memory) > MAX_RATIO {
                over.push(name);
            }
        }
        if over.is_empty() {
            Ok(())
        } else {
            Err(format!("more than {MAX_RATIO} times: {}", over.join(", ")).into())
        }
    }
}
