//! Chooses the seeds, and adds up what they show.

use super::trial::Pair;
use super::{Comparison, Counterexample, Options, Verdict};
use crate::interp::{BASE_SEEDS, Halt, mix, vary};
use crate::ir::Module;

/// For each seed asked for, how many more to try while blocks remain that have not run.
const TRIES_PER_SEED: u64 = 6;
/// For each seed asked for, the part of one seed's budget that those tries may take.
const STEERING_SHARE: u64 = 32;
/// The smallest budget that `Options::effort` may lead to.
const LEAST_STEPS: u64 = 150_000;

pub(super) struct Search<'a> {
    options: &'a Options,
    /// For each block of the old module, whether it ran on a seed that counted.
    covered: Vec<bool>,
    /// The steps that a seed may take.
    budget: u64,
    comparison: Comparison,
}

/// How far the search of one entry point has come.
#[derive(Default)]
struct Progress {
    compared: u32,
    /// Whether some seed had a defined output, or the entry point has no way to give one.
    has_evidence: bool,
    /// How many of the seeds asked for were compared before there was evidence.
    blank: u32,
    /// The seeds that reached new blocks. Their variations are the likeliest to reach more.
    promising: Vec<u64>,
    /// How many seeds ran out of steps, and the most steps that another took.
    exhausted: u32,
    longest: u64,
}

impl Progress {
    /// The budget shrinks once seeds keep running out of it, as they do where an input bounds a loop.
    fn budget(&self, full: u64) -> u64 {
        (full >> (2 * self.exhausted.saturating_sub(1).min(3))).max(self.longest.saturating_mul(4)).min(full)
    }
}

impl<'a> Search<'a> {
    pub fn new(old: &Module, options: &'a Options) -> Self {
        let comparison = Comparison {
            verdict: Verdict::Same,
            blocks_run: 0,
            blocks_total: old.blocks.len() as u32,
            seeds_compared: 0,
            reasons: Vec::new(),
            counterexample: None,
        };
        let budget = options.effort.saturating_mul(old.insts.len() as u64).max(LEAST_STEPS).min(options.steps);
        Self { options, budget, covered: vec![false; old.blocks.len()], comparison }
    }

    pub fn explore(&mut self, pair: &mut Pair) {
        let mut progress = Progress::default();
        match self.options.replay {
            Some(seed) => self.attempt(pair, seed, true, &mut progress),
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
        if !progress.has_evidence && !self.is_over() {
            self.comparison.verdict = Verdict::Inconclusive;
            (0..progress.blank).for_each(|_| self.note("the old module gave no defined output".into()));
        }
    }

    /// Tries fresh seeds and variations of promising ones on the old module, and compares those that show more of it.
    fn steer(&mut self, pair: &mut Pair, seeds: u64, progress: &mut Progress) {
        let (start, mut fresh) = (pair.work, seeds);
        for round in 0..seeds * TRIES_PER_SEED {
            let is_thin = !progress.has_evidence || self.comparison.blocks_run < self.comparison.blocks_total / 4;
            let allowed = self.budget.saturating_mul(seeds + if is_thin { STEERING_SHARE } else { 0 }) / STEERING_SHARE;
            let is_complete = progress.has_evidence && self.comparison.blocks_run == self.comparison.blocks_total;
            if is_complete || self.is_over() || pair.work - start > allowed {
                return;
            }
            let (choice, known) = (mix(round, 0), progress.promising.len() as u64);
            let seed = if known == 0 || is_thin || round % 3 == 0 {
                fresh += 1;
                (fresh - 1) % BASE_SEEDS as u64
            } else {
                // The later a seed reached something new, the deeper it is likely to go.
                let parent = (choice % known).max((choice >> 16) % known);
                vary(progress.promising[parent as usize], choice >> 32)
            };
            self.attempt(pair, seed, false, progress);
        }
    }

    /// Runs one seed. Unless it is `required`, the new module runs only if the old one did something new, and a
    /// failure is not reported.
    fn attempt(&mut self, pair: &mut Pair, seed: u64, required: bool, progress: &mut Progress) {
        let trial = match pair.run_old(seed, progress.budget(self.budget)) {
            Ok(trial) => trial,
            Err(halt) => {
                progress.exhausted += (halt == Halt::OutOfSteps) as u32;
                if required {
                    self.note(format!("the old module {halt}"));
                }
                return;
            }
        };
        progress.longest = progress.longest.max(pair.old.machine.work);
        let reaches_more = pair.covered().iter().zip(&self.covered).any(|(&now, &before)| now && !before);
        let is_first_evidence = !progress.has_evidence && (!trial.program.may_output || pair.has_defined_output(&trial));
        if !required && !reaches_more && !is_first_evidence && progress.compared > 0 {
            return;
        }
        let difference = match pair.run_new(&trial) {
            Ok(difference) => difference,
            // The other seeds cannot show that the two are alike on this one.
            Err(halt) => return self.give_up_on(&halt),
        };
        for (before, &now) in self.covered.iter_mut().zip(pair.covered()) {
            self.comparison.blocks_run += (now && !*before) as u32;
            *before |= now;
        }
        progress.compared += 1;
        progress.has_evidence |= is_first_evidence;
        progress.blank += (required && !progress.has_evidence) as u32;
        progress.promising.extend(reaches_more.then_some(seed));
        self.comparison.seeds_compared += 1;
        if let Some(difference) = difference {
            self.found(super::counterexample::describe(pair, &trial, &difference));
        }
    }

    fn give_up_on(&mut self, halt: &Halt) {
        self.give_up(&format!("only the new module {halt}"));
    }

    pub fn give_up(&mut self, reason: &str) {
        self.note(reason.into());
        self.comparison.verdict = Verdict::Inconclusive;
    }

    fn note(&mut self, reason: String) {
        match self.comparison.reasons.iter_mut().find(|known| known.0 == reason) {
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
        self.comparison.reasons.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        self.comparison
    }
}
