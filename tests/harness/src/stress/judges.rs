//! Runs the trials on one program, and judges their outputs.

use shaderpipe::{CompareOptions, Verdict};
use shaderpipe_spirv::module::Module;
use shaderpipe_spirv::validate::check_handles;
use shaderpipe_testkit::generator::{Program, Resources, SUBGROUP_SIZE, Stage};
use shaderpipe_testkit::tools::spirv_val_all;
use shaderpipe_testkit::vulkan::{Device, Job, Pipeline};

use super::trials::{Chooser, optimize};
use super::{Failure, Harness, Judge, Tally, Trial};
use crate::interpreter::{self, difference};

/// How many sets of inputs a compute program runs on.
const ROUNDS: u64 = 2;
const DIFF_SEEDS: u32 = 3;

/// An output, and the judges chosen for it beside the interpreter.
struct Output {
    trial: Trial,
    words: Vec<u32>,
    spirv_val: bool,
    diff: bool,
    driver: bool,
}

/// The buffers of all rounds, one after the other.
type Buffers = Vec<Vec<u8>>;

fn interpret(words: &[u32], jobs: &[Job]) -> Result<Buffers, String> {
    let rounds: Result<Vec<_>, _> = jobs
        .iter()
        .map(|job| interpreter::run(words, job, SUBGROUP_SIZE))
        .collect();
    Ok(rounds?.concat())
}

fn drive(device: &Device, words: &[u32], jobs: &[Job]) -> Result<Buffers, String> {
    let pipeline = Pipeline::new(device, words, &jobs[0])?;
    let rounds: Result<Vec<_>, _> = jobs
        .iter()
        .map(|job| pipeline.dispatch(job, 1).map(|it| it.buffers))
        .collect();
    Ok(rounds?.concat())
}

fn same(expected: &Buffers, found: Result<Buffers, String>) -> Result<(), String> {
    difference(expected, &found?).map_or(Ok(()), |place| Err(format!("results differ\n{place}")))
}

fn diff(old: &[u32], new: &[u32]) -> Result<bool, String> {
    let mut options = CompareOptions::default();
    (options.seeds, options.tolerance) = (DIFF_SEEDS, 0.0);
    // The interpreter is to be a judge of its own, beside the prover.
    options.prove = false;
    let comparison = shaderpipe::compare(old, new, &options).map_err(|error| error.to_string())?;
    match comparison.counterexample {
        Some(counterexample) => Err(format!("results differ\n{counterexample}")),
        None => Ok(comparison.verdict == Verdict::Same),
    }
}

/// spirv-val does not look whether a loaded image stays in its block.
fn keeps_handles(old: &[u32], new: &[u32]) -> Result<(), String> {
    let [old, new] = [old, new].map(|words| Module::parse(words.to_vec()));
    old.and_then(|old| check_handles(&old, &new?))
        .map_err(|error| error.to_string())
}

fn failure(trial: &Trial, judge: Judge) -> impl FnOnce(String) -> Failure {
    move |message| Failure {
        trial: trial.clone(),
        judge,
        message,
    }
}

fn spirv_val(program: &Program, modules: &[&[u32]]) -> Vec<Result<(), String>> {
    spirv_val_all(modules, &["--target-env", program.target_env()])
}

impl Harness<'_> {
    /// Tries everything on a program that compiled to `module`. Gives the first failure.
    pub fn check(
        &self,
        program: &Program,
        module: &Result<Vec<u32>, String>,
        tally: &mut Tally,
    ) -> Option<Failure> {
        tally.programs += 1;
        let Ok(input) = module else {
            tally.unusable += 1;
            return None;
        };
        let outputs = self.outputs(program, input, tally);
        let failure = outputs
            .and_then(|outputs| self.judge(program, input, &outputs, tally))
            .err()?;
        // Compilers have faults too. Looking only now saves a run of spirv-val on every input.
        if spirv_val(program, &[input])[0].is_err() {
            tally.unusable += 1;
            return None;
        }
        tally.failures += 1;
        Some(failure)
    }

    /// Runs one trial again, before the judge who objected to it.
    pub(super) fn repeat(
        &self,
        program: &Program,
        input: &[u32],
        trial: &Trial,
        judge: Judge,
    ) -> Option<Failure> {
        let words = trial
            .0
            .iter()
            .try_fold(input.to_vec(), |words, flags| optimize(&words, flags));
        let judged = words
            .map_err(failure(trial, Judge::Optimizer))
            .and_then(|words| {
                let (diff, driver) = (
                    judge == Judge::Diff,
                    matches!(judge, Judge::Driver | Judge::Reference),
                );
                let output = Output {
                    trial: trial.clone(),
                    words,
                    spirv_val: driver || judge == Judge::SpirvVal,
                    diff,
                    driver,
                };
                self.judge(program, input, &[output], &mut Tally::default())
            });
        judged
            .err()
            .filter(|_| spirv_val(program, &[input])[0].is_ok())
    }

    /// The distinct outputs of the first runs, and of feeding each back in.
    fn outputs(
        &self,
        program: &Program,
        input: &[u32],
        tally: &mut Tally,
    ) -> Result<Vec<Output>, Failure> {
        let mut chooser = Chooser::new(program);
        let mut outputs: Vec<Output> = Vec::new();
        let mut attempt = |outputs: &mut Vec<Output>, from: Option<usize>, flags: Vec<String>| {
            let (mut trial, source) = from.map_or((Trial::default(), input), |at| {
                (outputs[at].trial.clone(), &outputs[at].words)
            });
            trial.0.push(flags);
            (self.progress)(&format!("optimizing with {trial}"));
            tally.optimizations += 1;
            let words = optimize(source, &trial.0[trial.0.len() - 1])
                .map_err(failure(&trial, Judge::Optimizer))?;
            if words != input && outputs.iter().all(|known| known.words != words) {
                outputs.push(Output {
                    trial,
                    words,
                    spirv_val: false,
                    diff: false,
                    driver: false,
                });
            }
            Ok(())
        };
        for flags in chooser.first_runs() {
            attempt(&mut outputs, None, flags)?;
        }
        for at in 0..outputs.len() {
            attempt(&mut outputs, Some(at), chooser.any())?;
        }
        tally.outputs += outputs.len() as u64;

        let rng = &mut chooser.rng;
        let is_preset =
            |output: &Output| output.trial.0.len() == 1 && output.trial.ends_in_preset();
        let mut order: Vec<_> = (0..outputs.len()).collect();
        rng.shuffle(&mut order);
        if rng.percent(70) {
            order.sort_by_key(|&at| !is_preset(&outputs[at]));
        }
        let driver_runs = self.driver_runs / 100 + usize::from(rng.percent(self.driver_runs % 100));
        for (rank, at) in order.into_iter().enumerate() {
            let output = &mut outputs[at];
            (output.diff, output.driver) = (rank == 0, rank < driver_runs);
            output.spirv_val =
                output.driver || is_preset(output) || rng.percent(self.spirv_val_share);
        }
        Ok(outputs)
    }

    fn judge(
        &self,
        program: &Program,
        input: &[u32],
        outputs: &[Output],
        tally: &mut Tally,
    ) -> Result<(), Failure> {
        let chosen: Vec<_> = outputs.iter().filter(|output| output.spirv_val).collect();
        if !chosen.is_empty() {
            let verdicts = spirv_val(
                program,
                &chosen
                    .iter()
                    .map(|output| &output.words[..])
                    .collect::<Vec<_>>(),
            );
            tally.by_spirv_val += chosen.len() as u64;
            for (output, verdict) in chosen.iter().zip(verdicts) {
                verdict.map_err(failure(&output.trial, Judge::SpirvVal))?;
            }
        }
        if program.resources == Resources::BuffersAndImages || program.stage == Stage::Fragment {
            for output in outputs {
                keeps_handles(input, &output.words)
                    .map_err(failure(&output.trial, Judge::Optimizer))?;
            }
        }
        if program.stage == Stage::Compute {
            self.run(program, input, outputs, tally)?;
        }
        for output in outputs
            .iter()
            .filter(|output| output.diff || program.stage == Stage::Fragment)
        {
            // `diff` would hold a frozen module against the original's own defaults.
            if !output
                .trial
                .0
                .iter()
                .flatten()
                .any(|flag| flag.starts_with("--set-"))
            {
                (self.progress)(&format!("comparing after {}", output.trial));
                let conclusive =
                    diff(input, &output.words).map_err(failure(&output.trial, Judge::Diff))?;
                tally.by_interpreter += u64::from(conclusive && program.stage == Stage::Fragment);
            }
        }
        Ok(())
    }

    /// Holds each output to what the interpreter makes of the input. That spares the driver the input, which it is
    /// slowest on, until there is a difference to explain.
    fn run(
        &self,
        program: &Program,
        input: &[u32],
        outputs: &[Output],
        tally: &mut Tally,
    ) -> Result<(), Failure> {
        let jobs: Vec<_> = (0..ROUNDS).map(|round| program.job(round)).collect();
        (self.progress)("interpreting the input");
        let expected =
            interpret(input, &jobs).map_err(failure(&Trial::default(), Judge::Reference))?;
        for Output { trial, words, .. } in outputs {
            (self.progress)(&format!("interpreting after {trial}"));
            same(&expected, interpret(words, &jobs)).map_err(failure(trial, Judge::Interpreter))?;
            tally.by_interpreter += 1;
        }
        let Some(device) = self.device.filter(|_| !program.misleads_lavapipe()) else {
            return Ok(());
        };
        if self.drives_input {
            (self.progress)("running the driver on the input");
            same(&expected, drive(device, input, &jobs))
                .map_err(failure(&Trial::default(), Judge::Reference))?;
        }
        for Output { trial, words, .. } in outputs.iter().filter(|output| output.driver) {
            (self.progress)(&format!("running the driver after {trial}"));
            tally.by_driver += 1;
            if let Err(message) = same(&expected, drive(device, words, &jobs)) {
                same(&expected, drive(device, input, &jobs))
                    .map_err(failure(&Trial::default(), Judge::Reference))?;
                return Err(failure(trial, Judge::Driver)(message));
            }
        }
        Ok(())
    }
}
