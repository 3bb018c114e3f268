//! Measures how much `diff` sees: of the one-instruction changes that alter a driver's result, how many it catches.

use std::fmt;
use std::ops::Range;

use shaderpipe::{CompareOptions, Verdict};
use shaderpipe_testkit::generator::{Form, Program, Stage, compile};
use shaderpipe_testkit::mutate;
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::spirv_val_all;
use shaderpipe_testkit::vulkan::Device;

use crate::interpreter;

const MUTANTS_PER_PROGRAM: usize = 6;

pub struct Miss {
    /// The seed, the change and the verdict.
    pub story: String,
    pub original: Vec<u32>,
    pub mutant: Vec<u32>,
}

#[derive(Default)]
pub struct Score {
    pub valid: usize,
    /// The mutants that were kept from the driver, because they loop on or do something undefined on its input.
    pub unsafe_to_run: usize,
    /// The mutants whose result on the driver is not the original's.
    pub changed: usize,
    pub missed: Vec<Miss>,
}

impl Score {
    pub fn percent_caught(&self) -> f64 {
        100.0 * (self.changed - self.missed.len()) as f64 / self.changed as f64
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (valid, changed, caught) = (self.valid, self.changed, self.changed - self.missed.len());
        write!(
            f,
            "{valid} valid mutants, {} of which do not end, ",
            self.unsafe_to_run
        )?;
        write!(
            f,
            "{changed} change the result, {caught} caught ({:.1}%)",
            self.percent_caught()
        )
    }
}

/// Mutates the compute programs among `seeds`. `diff` runs with its defaults, on inputs of its own.
pub fn measure(device: &Device, seeds: Range<u64>) -> Score {
    let programs = seeds.map(|seed| Program {
        form: Form::Plain,
        ..Program::new(seed)
    });
    let programs: Vec<_> = programs
        .filter(|program| program.stage == Stage::Compute)
        .collect();
    let mut score = Score::default();
    for (program, module) in programs.iter().zip(compile(&programs)) {
        let Ok(original) = module else { continue };
        let mut rng = Rng::new(program.seed);
        let mutants: Vec<_> = (0..MUTANTS_PER_PROGRAM)
            .filter_map(|_| mutate::behaviour(&original, &mut rng))
            .collect();
        let modules: Vec<_> = [&original]
            .into_iter()
            .chain(mutants.iter().map(|it| &it.words))
            .map(Vec::as_slice)
            .collect();
        let verdicts = spirv_val_all(&modules, &["--target-env", program.target_env()]);
        if verdicts[0].is_err() {
            continue;
        }
        let job = program.job(0);
        let expected = device.run(&original, &job);
        for (mutant, _) in mutants
            .into_iter()
            .zip(&verdicts[1..])
            .filter(|(_, verdict)| verdict.is_ok())
        {
            score.valid += 1;
            if !interpreter::ends(&mutant.words, &job, device.subgroup_size()) {
                score.unsafe_to_run += 1;
                continue;
            }
            if device.run(&mutant.words, &job) == expected {
                continue;
            }
            score.changed += 1;
            let verdict =
                match shaderpipe::compare(&original, &mutant.words, &CompareOptions::default()) {
                    Ok(comparison) if comparison.verdict == Verdict::Different => continue,
                    Ok(comparison) => format!("{} {:?}", comparison.verdict, comparison.reasons),
                    Err(error) => error.to_string(),
                };
            let story = format!("seed {}, {}: {verdict}", program.seed, mutant.change);
            score.missed.push(Miss {
                story,
                original: original.clone(),
                mutant: mutant.words,
            });
        }
    }
    score
}
