//! The long run of generated programs.
//!
//! Workers are processes, so that a crash or a hang in the optimizer or the driver costs one program.

use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use shaderpipe_harness::stress::{Harness, Tally, save};
use shaderpipe_testkit::generator::{Program, compile};
use shaderpipe_testkit::vulkan::{Bounds, Device};

use crate::Result;

/// How many programs one worker takes. They share the compiler's and the driver's start-up.
const CHUNK: u64 = 250;
/// A worker that is silent for this long has hung.
const PATIENCE: Duration = Duration::from_secs(180);

/// Tries every preset and pass on generated programs.
#[derive(clap::Args)]
pub struct Args {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many programs to try.
    #[arg(long, default_value_t = 20_000)]
    count: u64,
    /// Gives the programs descriptor arrays, aliased buffers, images and subgroup operations in divergent loops.
    #[arg(long)]
    resources: bool,
    /// Where failures are saved, in a folder for each kind.
    #[arg(long, default_value = "target/generated")]
    out: PathBuf,
    /// How many workers run at once.
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// The percentage of single passes' outputs that spirv-val sees. It sees every preset's.
    #[arg(long, default_value_t = 10)]
    spirv_val_share: usize,
    /// How many outputs the driver runs for every hundred programs.
    #[arg(long, default_value_t = 100)]
    driver_runs: usize,
    /// Has the driver run each input too, which tells whose fault a crash of the driver is.
    #[arg(long)]
    drive_input: bool,
    /// How many failures of each kind to shrink and save.
    #[arg(long, default_value_t = 2)]
    keep: usize,
    /// Work in this process, and print each step.
    #[arg(long)]
    worker: bool,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        if self.worker {
            return self.work();
        }
        let (next, end, start) = (
            AtomicU64::new(self.first),
            self.first + self.count,
            Instant::now(),
        );
        let tally = Mutex::new(Tally::default());
        let supervise = || -> std::io::Result<()> {
            while let first = next.fetch_add(CHUNK, Ordering::Relaxed)
                && first < end
            {
                let mut seeds = first..end.min(first + CHUNK);
                while !seeds.is_empty() {
                    seeds.start = self.supervise(seeds.clone(), &tally)?;
                }
                eprintln!(
                    "{:.0} s: {}",
                    start.elapsed().as_secs_f64(),
                    tally.lock().unwrap()
                );
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..self.jobs).map(|_| scope.spawn(supervise)).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("supervisors do not panic"))
        })?;
        let tally = tally.into_inner()?;
        println!("{tally}");
        if tally.failures > 0 {
            Err(format!("failures are saved in {}", self.out.display()).into())
        } else {
            Ok(())
        }
    }

    fn program(&self, seed: u64) -> Program {
        if self.resources {
            Program::with_resources(seed)
        } else {
            Program::new(seed)
        }
    }

    /// Runs one worker until it ends or dies. Gives the first seed that is still to do.
    fn supervise(&self, seeds: Range<u64>, tally: &Mutex<Tally>) -> std::io::Result<u64> {
        let mut worker = Command::new(env::current_exe()?)
            .args(["generated", "--worker", &format!("--first={}", seeds.start)])
            .args([
                format!("--count={}", seeds.end - seeds.start),
                format!("--keep={}", self.keep),
            ])
            .args(self.resources.then_some("--resources"))
            .args([
                format!("--spirv-val-share={}", self.spirv_val_share),
                format!("--driver-runs={}", self.driver_runs),
            ])
            .args(self.drive_input.then_some("--drive-input"))
            .arg("--out")
            .arg(&self.out)
            // Each module runs once or twice, so lavapipe should spend nothing on making it fast.
            .envs([
                ("GALLIVM_PERF", "nopt"),
                ("LP_NUM_THREADS", "0"),
                ("MESA_SHADER_CACHE_DISABLE", "true"),
            ])
            .stdout(Stdio::piped())
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        let output = BufReader::new(worker.stdout.take().expect("it is piped"));
        thread::spawn(move || {
            output
                .lines()
                .map_while(|line| line.ok())
                .try_for_each(|line| sender.send(line))
        });

        let (mut seed, mut step) = (None, String::new());
        let hung = loop {
            let line = match lines.recv_timeout(PATIENCE) {
                Ok(line) => line,
                Err(error) => break error == RecvTimeoutError::Timeout,
            };
            match line.split_once(' ') {
                Some(("seed", number)) => seed = number.parse::<u64>().ok(),
                Some(("tally", counts)) => tally.lock().unwrap().add(counts),
                Some(("failure", text)) => println!("{text}"),
                _ => step = line,
            }
        };
        if hung {
            worker.kill()?;
        }
        let status = worker.wait()?;
        if status.success() {
            return Ok(seeds.end);
        }
        let seed = seed
            .ok_or_else(|| std::io::Error::other(format!("the worker did not start: {status}")))?;
        let what = format!(
            "seed {seed}: {} while {step}",
            if hung {
                "a hang".into()
            } else {
                status.to_string()
            }
        );
        println!("{what}");
        fs::create_dir_all(self.out.join("crashes"))?;
        fs::write(
            self.out.join(format!("crashes/{seed}.txt")),
            format!("{what}\n{}", self.program(seed).source()),
        )?;
        let mut tally = tally.lock().unwrap();
        (tally.programs, tally.failures) = (tally.programs + 1, tally.failures + 1);
        Ok(seed + 1)
    }

    fn work(&self) -> Result<()> {
        let device = (self.driver_runs > 0)
            .then(|| Device::open(Bounds::Checked))
            .transpose()?;
        let harness = Harness {
            device: device.as_ref(),
            spirv_val_share: self.spirv_val_share,
            driver_runs: self.driver_runs,
            drives_input: self.drive_input,
            progress: &|step| println!("{step}"),
        };
        let programs: Vec<_> = (self.first..self.first + self.count)
            .map(|seed| self.program(seed))
            .collect();
        for (program, module) in programs.iter().zip(compile(&programs)) {
            println!("seed {}", program.seed);
            let mut tally = Tally::default();
            if let Some(failure) = harness.check(program, &module, &mut tally) {
                let (kind, seed) = (self.out.join(failure.kind()), program.seed);
                if fs::read_dir(&kind).map_or(0, Iterator::count) < self.keep {
                    let folder = kind.join(seed.to_string());
                    // Saved whole first, in case shrinking crashes.
                    save(&folder, program, &failure)?;
                    let (program, failure) = harness.shrink(program.clone(), failure);
                    fs::remove_dir_all(&folder)?;
                    save(&folder, &program, &failure)?;
                    println!("failure seed {seed}: saved in {}", folder.display());
                } else {
                    println!("failure seed {seed}: {}", failure.kind());
                }
            }
            println!("tally {tally}");
        }
        Ok(())
    }
}
