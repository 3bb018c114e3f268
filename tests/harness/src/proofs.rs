//! Looks for false proofs: mutants that the prover takes for their originals, and that a run tells apart.

use std::fmt;
use std::ops::Range;

use shaderpipe_spirv::module::Module;
use shaderpipe_spirv::prove::{Options, Outcome, Prover};
use shaderpipe_spirv::validate::Validator;
use shaderpipe_spirv::{CompareOptions, ValidateOptions, Verdict};
use shaderpipe_testkit::generator::{Program, Stage, compile};
use shaderpipe_testkit::mutate;
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::vulkan::{Device, Job};

use crate::interpreter;

/// The flags that keep what a build keeps.
pub const PRESERVE: [&str; 3] = [
    "--preserve-bindings",
    "--preserve-interface",
    "--preserve-spec-constants",
];

/// How many changes are tried for each valid mutant that is asked for.
const TRIES: usize = 8;

/// Two modules that were proved equal, and differ.
pub struct FalseProof {
    pub story: String,
    pub old: Vec<u32>,
    pub new: Vec<u32>,
}

#[derive(Default)]
pub struct Score {
    /// The modules that were mutated, and those among them whose optimized form was proved.
    pub modules: usize,
    pub modules_proved: usize,
    pub mutants: usize,
    /// The mutants that were proved. Each ran on the interpreter.
    pub proved: usize,
    /// Those that ran on the driver too.
    pub on_driver: usize,
    /// The modules whose first unproved mutant the interpreter told apart, which shows that it can.
    pub controls_caught: usize,
    pub false_proofs: Vec<FalseProof>,
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} modules ({} proved once optimized), {} valid mutants, {} proved and run on the interpreter, \
             {} of them on the driver too, {} false proofs; as a control, {} unproved mutants were run and told apart",
            self.modules,
            self.modules_proved,
            self.mutants,
            self.proved,
            self.on_driver,
            self.false_proofs.len(),
            self.controls_caught
        )
    }
}

/// Mutates modules, and adds up what the prover makes of the mutants.
#[derive(Default)]
pub struct Hunt {
    pub score: Score,
    prover: Prover,
    validator: Validator,
}

/// A driver, what to run on it, and how many of a module's proved mutants may be.
struct Driver<'a>(&'a Device, Job, usize);

impl Hunt {
    /// Puts `count` mutants of the valid module `words` to the prover.
    pub fn module(&mut self, name: &str, words: &[u32], count: usize, seed: u64) {
        self.mutate(name, words, count, seed, None);
    }

    /// The same for generated programs. Up to `on_driver` proved mutants of each also run on `device`.
    pub fn generated(
        &mut self,
        seeds: Range<u64>,
        count: usize,
        device: Option<&Device>,
        on_driver: usize,
    ) {
        let programs: Vec<Program> = seeds.map(Program::new).collect();
        for (program, words) in programs.iter().zip(compile(&programs)) {
            let runs = program.stage == Stage::Compute && !program.misleads_lavapipe();
            let driver = device
                .filter(|_| runs)
                .map(|it| Driver(it, program.job(0), on_driver));
            if let Ok(words) = words {
                let name = format!("seed {}", program.seed);
                self.mutate(&name, &words, count, program.seed, driver);
            }
        }
    }

    fn valid(&mut self, words: Vec<u32>) -> Option<Module> {
        let mut options = ValidateOptions::default();
        options.skip_block_layout = true;
        let module = Module::parse(words).ok()?;
        self.validator.check(&module, &options).ok()?;
        Some(module)
    }

    fn proves(&mut self, old: &Module, new: &Module) -> bool {
        matches!(
            self.prover.prove(old, new, Options::default()),
            Outcome::Proved { .. }
        )
    }

    fn mutate(
        &mut self,
        name: &str,
        words: &[u32],
        count: usize,
        seed: u64,
        mut driver: Option<Driver>,
    ) {
        let optimized = shaderpipe_spirv::optimize(words, &[&["-O"], &PRESERVE[..]].concat());
        let (Some(original), Some(optimized)) = (
            self.valid(words.to_vec()),
            optimized.ok().and_then(|words| self.valid(words)),
        ) else {
            return;
        };
        self.score.modules += 1;
        self.score.modules_proved += self.proves(&original, &optimized) as usize;
        let (mut rng, last) = (Rng::new(seed), self.score.mutants + count);
        let mut has_control = false;
        for _ in 0..count * TRIES {
            // Mostly the optimizer's output is changed, as by a fault of its own. But the old side has rules too.
            let source = if rng.percent(70) {
                &optimized
            } else {
                &original
            };
            let mutant = match rng.percent(60) {
                true => mutate::structure(&source.words, &mut rng),
                false => mutate::behaviour(&source.words, &mut rng),
            };
            let Some(mutant) = mutant.filter(|it| it.words[5..] != source.words[5..]) else {
                continue;
            };
            let Some(module) = self.valid(mutant.words) else {
                continue;
            };
            let (old, new) = match rng.below(3) {
                0 if std::ptr::eq(source, &original) => (&module, &optimized),
                _ => (&original, &module),
            };
            self.score.mutants += 1;
            if self.proves(old, new) {
                self.score.proved += 1;
                let difference =
                    on_interpreter(old, new).or_else(|| self.on_driver(old, new, driver.as_mut()?));
                self.score
                    .false_proofs
                    .extend(difference.map(|difference| FalseProof {
                        story: format!("{name}, {}: {difference}", mutant.change),
                        old: old.words.clone(),
                        new: new.words.clone(),
                    }));
            } else if !std::mem::replace(&mut has_control, true) {
                self.score.controls_caught += on_interpreter(old, new).is_some() as usize;
            }
            if self.score.mutants == last {
                break;
            }
        }
    }

    fn on_driver(
        &mut self,
        old: &Module,
        new: &Module,
        Driver(device, job, left): &mut Driver,
    ) -> Option<String> {
        // A driver cannot be interrupted, and what it makes of an undefined value is chance.
        let is_safe = |module: &Module| {
            interpreter::ends(&module.words, job, device.subgroup_size())
                && interpreter::run(&module.words, job, device.subgroup_size()).is_ok()
        };
        if *left == 0 || !is_safe(old) || !is_safe(new) {
            return None;
        }
        *left -= 1;
        let (expected, found) = (
            device.run(&old.words, job).ok()?,
            device.run(&new.words, job).ok()?,
        );
        self.score.on_driver += 1;
        interpreter::difference(&expected, &found).map(|it| format!("on the driver, {it}"))
    }
}

fn on_interpreter(old: &Module, new: &Module) -> Option<String> {
    let mut options = CompareOptions::for_build(3, false);
    options.prove = false;
    let comparison = shaderpipe_spirv::compare(&old.words, &new.words, &options).ok()?;
    (comparison.verdict == Verdict::Different).then(|| match comparison.counterexample {
        Some(found) => format!("{} is {} and {}", found.output, found.old, found.new),
        None => format!("{:?}", comparison.reasons),
    })
}
