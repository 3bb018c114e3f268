//! The cost of specializing at run time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use shaderpipe_spirv::{OptimizeOptions, SpecValue, Specializer, validate};
use shaderpipe_testkit::mutate::{instructions, opcode};
use spirv::{Decoration, Op};

use crate::{Result, modules};

/// Times `Specializer` on each module that has spec constants, with every constant set to its default. Names are
/// stripped, as re-spirv strips them.
#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    /// How often each module is specialized. The median counts.
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// A build of `benches/respirv_time.cpp`, to time beside ours.
    #[arg(long)]
    peer: Option<PathBuf>,
}

/// The median microseconds of one specialization, and the bytes of its result.
#[derive(Clone, Copy, Default)]
struct Cost {
    time: f64,
    bytes: usize,
}

/// The default of each spec constant of at most 32 bits, by id.
fn defaults(words: &[u32]) -> Vec<(u32, SpecValue)> {
    let insts: Vec<&[u32]> = instructions(words)
        .into_iter()
        .map(|range| &words[range])
        .collect();
    let all = |op: Op| insts.iter().filter(move |inst| opcode(inst[0]) == Some(op));
    let value = |id: u32| {
        let defines = |inst: &&&[u32]| inst[2] == id;
        let Some(&&[_, ty, _, bits]) = all(Op::SpecConstant).find(defines) else {
            let is = |op: Op, value: bool| all(op).find(defines).map(|_| value.into());
            return is(Op::SpecConstantTrue, true).or(is(Op::SpecConstantFalse, false));
        };
        match all(Op::TypeInt)
            .chain(all(Op::TypeFloat))
            .find(|inst| inst[1] == ty)?[2..]
        {
            [32] => Some(f32::from_bits(bits).into()),
            [_, 0] => Some(bits.into()),
            [_, 1] => Some((bits as i32).into()),
            _ => None,
        }
    };
    let ids = all(Op::Decorate).filter(|inst| inst[2] == Decoration::SpecId as u32);
    ids.filter_map(|inst| Some((inst[3], value(inst[1])?)))
        .collect()
}

impl Args {
    pub fn run(&self) -> Result<()> {
        println!(
            "| module | µs to read | µs to specialize | bytes | re-spirv: µs | bytes |\n|---|--:|--:|--:|--:|--:|"
        );
        let mut options = OptimizeOptions::default();
        (options.strip_debug, options.validation.scalar_block_layout) = (true, true);
        let mut pairs = Vec::new();
        for path in modules::find(&self.folder)? {
            let words = modules::read(&path)?;
            let (constants, start) = (defaults(&words), Instant::now());
            if constants.is_empty() {
                continue;
            }
            let specializer = Specializer::with_options(&words, &options)
                .map_err(|error| error.in_file(&path))?;
            let (reading, mut times, mut bytes) = (start.elapsed().as_micros(), Vec::new(), 0);
            for _ in 0..self.repeats {
                let start = Instant::now();
                bytes = 4 * specializer.specialize(&constants)?.len();
                times.push(start.elapsed());
            }
            let time = modules::median(times).as_secs_f64() * 1e6;
            let theirs = match self
                .peer
                .as_ref()
                .map(|peer| self.time_peer(peer, &path, &options))
                .transpose()?
            {
                Some(Ok(theirs)) => {
                    pairs.push([Cost { time, bytes }, theirs]);
                    format!("{:.1} | {}", theirs.time, theirs.bytes)
                }
                Some(Err(fault)) => format!("{fault} |"),
                None => "|".into(),
            };
            println!(
                "| {} | {reading} | {time:.1} | {bytes} | {theirs} |",
                path.display()
            );
        }
        if !pairs.is_empty() {
            summarize(&pairs);
        }
        Ok(())
    }

    /// re-spirv's cost, or what is wrong with its result.
    fn time_peer(
        &self,
        peer: &Path,
        module: &Path,
        options: &OptimizeOptions,
    ) -> Result<std::result::Result<Cost, &str>> {
        let result = tempfile::NamedTempFile::new()?;
        let run = Command::new(peer)
            .args([module, result.path()])
            .arg(self.repeats.to_string())
            .output()?;
        if !run.status.success() {
            return Ok(Err("refused"));
        }
        let words = modules::read(result.path())?;
        if validate(&words, &options.validation).is_err() {
            return Ok(Err("invalid"));
        }
        let time = String::from_utf8_lossy(&run.stdout).trim().parse()?;
        Ok(Ok(Cost {
            time,
            bytes: 4 * words.len(),
        }))
    }
}

fn summarize(pairs: &[[Cost; 2]]) {
    let [ours, theirs] = [0, 1].map(|side| Cost {
        time: pairs.iter().map(|pair| pair[side].time).sum(),
        bytes: pairs.iter().map(|pair| pair[side].bytes).sum(),
    });
    let slower = pairs
        .iter()
        .filter(|[ours, theirs]| ours.time > theirs.time)
        .count();
    let larger = pairs
        .iter()
        .filter(|[ours, theirs]| ours.bytes >= theirs.bytes)
        .count();
    println!(
        "\nOn the {} that re-spirv handles: {:.0} µs against {:.0}, and {} bytes against {}. Ours is slower on {slower}, and no smaller on {larger}.",
        pairs.len(),
        ours.time,
        theirs.time,
        ours.bytes,
        theirs.bytes
    );
}
