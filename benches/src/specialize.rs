//! The cost of specializing at run time.

use std::path::PathBuf;
use std::time::Instant;

use shaderpipe_spirv::{SpecValue, Specializer};
use shaderpipe_testkit::mutate::{instructions, opcode};
use spirv::{Decoration, Op};

use crate::{Result, modules};

/// Times `Specializer` on each module that has spec constants, with every constant set to its default.
#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    /// How often each module is specialized. The median counts.
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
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
            "| module | bytes | µs to read | µs to specialize | bytes after |\n|---|--:|--:|--:|--:|"
        );
        for path in modules::find(&self.folder)? {
            let words = modules::read(&path)?;
            let (constants, start) = (defaults(&words), Instant::now());
            if constants.is_empty() {
                continue;
            }
            let specializer = Specializer::new(&words).map_err(|error| error.in_file(&path))?;
            let (reading, mut times, mut size) = (start.elapsed(), Vec::new(), 0);
            for _ in 0..self.repeats {
                let start = Instant::now();
                size = specializer.specialize(&constants)?.len();
                times.push(start.elapsed());
            }
            let [reading, each] = [reading, modules::median(times)].map(|time| time.as_micros());
            println!(
                "| {} | {} | {reading} | {each} | {} |",
                path.display(),
                4 * words.len(),
                4 * size
            );
        }
        Ok(())
    }
}
