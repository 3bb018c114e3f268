//! Chooses the seeds, and adds up what they show.

use super::steering::Steering;
use super::trial::{Pair, Yield};
use super::{Comparison, Counterexample, Options, Verdict};
use crate::interp::{BASE_SEEDS, Halt, is_favourite};
use crate::module::Module;

/// For each seed asked for, how many more to try while blocks remain that have not run.
const TRIES_PER_SEED: u64 = 12;
/// The work that those tries may take is counted in shares of one seed's budget: one for each seed asked for, and some
/// besides, of which there are more while little has been shown.
const SHARES_PER_BUDGET: u64 = 32;
const SPARE_SHARES: u64 = 12;
const THIN_SHARES: u64 = 128;
const LEAST_STEERING_STEPS: u64 = 300_000;
/// The smallest budget that `Options::effort` may lead to.
const LEAST_STEPS: u64 = 150_000;
/// How many times that budget the seeds have that are likeliest to give evidence, until there is some.
const FAVOUR: u64 = 6;

const NO_OUTPUT: &str = "the old module gave no defined output";

/// How far the seeds have got with a block of the old module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// It has not run, or only on seeds that failed or stored nothing but undefined values.
    None,
    /// It ran on a seed that was compared.
    Run,
    /// That seed had a defined output, too.
    Confirmed,
}

pub(super) struct Search<'a> {
    options: &'a Options,
    blocks: Vec<Reach>,
    /// The steps that a seed may take.
    budget: u64,
    comparison: Comparison,
}

/// How far the search of one entry point has come.
#[derive(Default)]
struct Progress {
    /// How many seeds were compared that had a defined output.
    evidence: u64,
    /// How many of the seeds asked for gave nothing out.
    silent: u32,
    /// How many seeds ran out of steps.
    exhausted: u32,
    /// The most steps that another seed took, and those that the first evidence took.
    longest: u64,
    typical: u64,
    /// The blocks that the entry point may run. Empty until a seed has run to its end.
    runnable: Vec<u32>,
    steering: Steering,
}

impl Progress {
    /// The steps that a seed may take, where the usual budget is `full`.
    fn budget(&self, seed: u64, required: bool, full: u64) -> u64 {
        if self.evidence == 0 && is_favourite(seed) {
            return full.saturating_mul(FAVOUR);
        }
        // It shrinks once seeds keep running out of it, as they do where an input bounds a loop.
        let shrunk = full >> (2 * self.exhausted.saturating_sub(1).min(3));
        let budget = shrunk.max(self.longest.saturating_mul(4)).min(full);
        if required || self.evidence == 0 {
            budget
        } else {
            budget.min((full / 8).max(self.typical * 3 / 2))
        }
    }
}

impl<'a> Search<'a> {
    pub fn new(old: &Module, options: &'a Options) -> Self {
        let comparison = Comparison {
            blocks_total: old.blocks.len() as u32,
            ..Comparison::new(Verdict::Same)
        };
        let budget = options
            .effort
            .saturating_mul(old.insts.len() as u64)
            .max(LEAST_STEPS)
            .min(options.steps);
        Self {
            options,
            budget,
            blocks: vec![Reach::None; old.blocks.len()],
            comparison,
        }
    }

    pub fn explore(&mut self, pair: &mut Pair) {
        let mut progress = Progress::default();
        match self.options.replay {
            Some(seed) => _ = self.attempt(pair, seed, true, &mut progress),
            None => {
                let seeds = self.options.seeds.min(BASE_SEEDS / 2) as u64;
                for seed in 0..seeds {
                    if !self.is_over() {
                        self.attempt(pair, seed, true, &mut progress);
                    }
                }
                self.steer(pair, seeds, &mut progress);
            }
        }
        if progress.evidence == 0 && !self.is_over() {
            self.comparison.verdict = Verdict::Inconclusive;
            (0..progress.silent).for_each(|_| self.note(NO_OUTPUT.into()));
        }
    }

    /// Tries further seeds until every block has run and as many seeds as were asked for have given evidence.
    fn steer(&mut self, pair: &mut Pair, seeds: u64, progress: &mut Progress) {
        let mut spent = 0;
        for _ in 0..seeds * TRIES_PER_SEED {
            let reached = |reach| {
                progress
                    .runnable
                    .iter()
                    .filter(|&&at| self.blocks[at as usize] >= reach)
                    .count()
            };
            let is_thin =
                progress.evidence == 0 || reached(Reach::Confirmed) < progress.runnable.len() / 3;
            let shares = seeds + if is_thin { THIN_SHARES } else { SPARE_SHARES };
            let allowed =
                (self.budget.saturating_mul(shares) / SHARES_PER_BUDGET).max(LEAST_STEERING_STEPS);
            let is_complete =
                progress.evidence >= seeds && reached(Reach::Run) == progress.runnable.len();
            if is_complete || self.is_over() || spent > allowed {
                return;
            }
            let seed = progress.steering.propose(
                seeds,
                pair.specializations.changes(),
                progress.evidence > 0,
            );
            let before = pair.work;
            let given = self.attempt(pair, seed, false, progress);
            let work = (pair.work - before).min(self.budget);
            progress.steering.learn(
                work,
                matches!(given, Some(Yield::Defined | Yield::Undefined)),
            );
            spent += work;
        }
    }

    /// Runs one seed, and says what the old module gave out if it ran to its end. Unless the seed is `required`, a
    /// failure is not reported, and the new module runs only if there is something to learn.
    fn attempt(
        &mut self,
        pair: &mut Pair,
        seed: u64,
        required: bool,
        progress: &mut Progress,
    ) -> Option<Yield> {
        let trial = match pair.run_old(
            seed,
            progress
                .budget(seed, required, self.budget)
                .min(self.options.steps),
        ) {
            Ok(trial) => trial,
            Err(halt) => {
                match halt {
                    Halt::OutOfSteps => progress.exhausted += 1,
                    Halt::Undefined(_) => progress.steering.went_wrong(seed, true),
                    _ => {}
                }
                if required {
                    self.note(format!("the old module {halt}"));
                }
                return None;
            }
        };
        progress.longest = progress.longest.max(pair.old.machine.work);
        if progress.runnable.is_empty() {
            progress.runnable.clone_from(&trial.program.runnable);
        }
        let given = pair.yield_of(&trial);
        let reach = match given {
            Yield::Defined => Reach::Confirmed,
            Yield::Nothing => Reach::Run,
            Yield::Undefined => Reach::None,
        };
        let gains = pair
            .covered()
            .iter()
            .zip(&self.blocks)
            .any(|(&ran, &before)| ran && before < reach);
        if given == Yield::Undefined {
            progress.steering.went_wrong(seed, false);
        } else if gains && (given == Yield::Defined || progress.evidence == 0) {
            progress.steering.reached_more(seed);
        }
        if !required && !gains && given != Yield::Defined {
            return Some(given);
        }
        match pair.run_new(&trial) {
            // The other seeds cannot show that the two are alike on this one.
            Err(halt) => self.give_up(&format!("only the new module {halt}")),
            Ok(None) if given == Yield::Undefined => self.note(NO_OUTPUT.into()),
            Ok(difference) => {
                self.mark(pair.covered(), reach.max(Reach::Run));
                self.comparison.seeds_compared += 1;
                if progress.evidence == 0 {
                    progress.typical = pair.old.machine.work;
                }
                progress.evidence += (given == Yield::Defined) as u64;
                progress.silent += (required && given == Yield::Nothing) as u32;
                if let Some(difference) = difference {
                    self.found(super::counterexample::describe(pair, &trial, &difference));
                }
            }
        }
        Some(given)
    }

    fn mark(&mut self, covered: &[bool], reach: Reach) {
        for (before, _) in self
            .blocks
            .iter_mut()
            .zip(covered)
            .filter(|(before, ran)| **ran && **before < reach)
        {
            self.comparison.blocks_run += (*before < Reach::Run) as u32;
            *before = reach;
        }
    }

    pub fn give_up(&mut self, reason: &str) {
        self.note(reason.into());
        self.comparison.verdict = Verdict::Inconclusive;
    }

    fn note(&mut self, reason: String) {
        match self
            .comparison
            .reasons
            .iter_mut()
            .find(|known| known.0 == reason)
        {
            Some(known) => known.1 += 1,
            None => self.comparison.reasons.push((reason, 1)),
        }
    }

    pub fn found(&mut self, counterexample: Counterexample) {
        self.comparison.verdict = Verdict::Different;
        self.comparison.counterexample = Some(counterexample);
    }

    pub fn is_over(&self) -> bool {
        self.comparison.verdict == Verdict::Different
    }

    pub fn finish(mut self) -> Comparison {
        self.comparison
            .reasons
            .sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        self.comparison
    }
}
