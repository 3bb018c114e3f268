//! Chooses the inputs, and adds up what they show.

use std::mem;

use super::aim::Aiming;
use super::coverage::{Coverage, Demands};
use super::influence::live_terms;
use super::outputs::Difference;
use super::progress::{
    AIMED_SHARES, Allowance, IN_BUILD, IN_DIFF, LEAST_STEPS, Progress, Role, SHARES_PER_BUDGET,
};
use super::rounding::Slack;
use super::subject::Subjects;
use super::trial::{Case, Pair, Trial, Yield};
use super::{
    Comparison, Counterexample, Evidence, Options, Verdict, counterexample, ordering, qualifiers,
};
use crate::interp::{BASE_SEEDS, Halt, Num, Record, Sink, Target, Trace};
use crate::module::{Module, kind};

/// On how many seeds to look for a race that only the new module has.
const RACE_SEEDS: u64 = 4;

/// With this many novel cases, those that go wrong are no longer kept.
const MOST_NOVEL: usize = 32;

const NO_OUTPUT: &str = "the old module gave no defined output";
const ROUNDING: &str = "the outputs differ by no more than rounding explains";

/// What came of a case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// It was not compared.
    Lost,
    Known,
    /// It ran a block, or took a condition a way, that none had.
    Novel,
}

pub(super) struct Search<'a> {
    subjects: &'a Subjects<'a>,
    options: &'a Options,
    pub coverage: [Coverage<'a>; 2],
    /// The old module's blocks that ran on a seed with a defined output.
    confirmed: Vec<bool>,
    /// The steps that a seed may take.
    budget: u64,
    progress: Progress,
    comparison: Comparison,
}

impl<'a> Search<'a> {
    /// `entries` are the functions of each module's entry points that will be explored.
    pub fn new(subjects: &'a Subjects, entries: [&[u32]; 2], options: &'a Options) -> Self {
        let old = subjects.modules()[0];
        let budget = options
            .effort
            .saturating_mul(old.insts.len() as u64)
            .max(LEAST_STEPS)
            .min(options.steps);
        Self {
            subjects,
            options,
            budget,
            coverage: [0, 1]
                .map(|side| Coverage::new(&subjects.sides[side], entries[side], subjects.is_edit)),
            confirmed: vec![false; old.blocks.len()],
            progress: Progress::default(),
            comparison: Comparison {
                blocks_total: old.blocks.len() as u32,
                ..Comparison::new(Verdict::Same)
            },
        }
    }

    pub fn explore(&mut self, pair: &mut Pair<'a>) {
        self.progress = Progress::default();
        match self.options.replay {
            Some(seed) => _ = self.attempt(pair, &Case::plain(seed), Role::Required),
            None => {
                let seeds = self.options.seeds.min(BASE_SEEDS / 2) as u64;
                for seed in 0..seeds {
                    if !self.is_over() {
                        self.attempt(pair, &Case::plain(seed), Role::Required);
                    }
                }
                self.steer(pair, seeds);
                let (parents, work) = (
                    self.progress.seeds.concat(),
                    self.steps_for(AIMED_SHARES * seeds),
                );
                Aiming::run(
                    self,
                    pair,
                    &parents[..parents.len().min(seeds as usize)],
                    work,
                );
            }
        }
        if self.progress.evidence == 0 && !self.is_over() {
            self.comparison.verdict = Verdict::Inconclusive;
            (0..self.progress.silent).for_each(|_| self.note(NO_OUTPUT.into()));
        }
        if let Some(gap) = self.progress.skipped.gap() {
            self.leave_open(gap);
        }
    }

    fn allowance(&self) -> &'static Allowance {
        if self.options.is_build {
            &IN_BUILD
        } else {
            &IN_DIFF
        }
    }

    fn steps_for(&self, shares: u64) -> u64 {
        (self.budget.saturating_mul(shares) / SHARES_PER_BUDGET).max(self.allowance().least_steps)
    }

    /// Tries further seeds until all changed code has run and enough have given evidence.
    fn steer(&mut self, pair: &mut Pair, seeds: u64) {
        let (mut spent, allowance) = (0, self.allowance());
        for _ in 0..seeds * allowance.tries {
            let Progress {
                evidence, runnable, ..
            } = &self.progress;
            let confirmed = runnable[0]
                .iter()
                .filter(|&&at| self.confirmed[at as usize])
                .count();
            let is_thin = *evidence == 0 || confirmed < runnable[0].len() / 3;
            let allowed = self.steps_for(
                seeds
                    + if is_thin {
                        allowance.thin_shares
                    } else {
                        allowance.spare_shares
                    },
            );
            if 3 * evidence >= allowance.thirds * seeds && !self.lacks_blocks()
                || self.is_over()
                || spent > allowed
            {
                return;
            }
            let has_evidence = *evidence > 0;
            let seed =
                self.progress
                    .steering
                    .propose(seeds, pair.specializations.changes(), has_evidence);
            let before = pair.work;
            let given = self.attempt(pair, &Case::plain(seed), Role::Steered).0;
            let work = (pair.work - before).min(self.budget);
            self.progress.steering.learn(
                work,
                matches!(given, Some(Yield::Defined | Yield::Undefined)),
            );
            spent += work;
        }
    }

    fn lacks_blocks(&self) -> bool {
        (0..2).any(|side| {
            self.progress.runnable[side]
                .iter()
                .any(|&block| self.coverage[side].lacks(block))
        })
    }

    /// Whether this entry point's changed code has all run, and has reached an output.
    pub fn is_covered(&self) -> bool {
        self.progress.evidence > 0
            && !self.lacks_blocks()
            && self.coverage.iter().all(|side| side.masked().is_empty())
    }

    /// The cases that between them cover as much of the last entry point as all did.
    pub fn take_novel(&mut self) -> Vec<Case> {
        mem::take(&mut self.progress.novel)
    }

    pub fn is_edit(&self) -> bool {
        self.subjects.is_edit
    }

    pub fn try_aimed(&mut self, pair: &mut Pair, case: &Case) -> Outcome {
        self.attempt(pair, case, Role::Aimed).1
    }

    /// Runs a case that has been compared again, for its traces.
    pub fn traces_of(&mut self, pair: &mut Pair, case: &Case) -> Option<[Trace; 2]> {
        let trial = pair
            .run_old(case, self.progress.longest.max(1), true)
            .ok()?;
        pair.run_new(&trial, &Slack::default()).ok()?;
        Some([
            mem::take(&mut pair.old.trace),
            mem::take(&mut pair.new.trace),
        ])
    }

    /// Runs one case, and says what the old module gave out if it ran to its end.
    fn attempt(&mut self, pair: &mut Pair, case: &Case, role: Role) -> (Option<Yield>, Outcome) {
        let budget = self
            .progress
            .budget(case.seed, role, self.budget)
            .min(self.options.steps);
        let is_traced =
            role != Role::Steered || !self.options.is_build || self.progress.evidence == 0;
        let (progress, is_seeded) = (&mut self.progress, role != Role::Aimed);
        let trial = match pair.run_old(case, budget, is_traced) {
            Ok(trial) => trial,
            Err(halt) => {
                match halt {
                    Halt::OutOfSteps => progress.exhausted += 1,
                    Halt::Undefined(_) if is_seeded => {
                        progress.steering.went_wrong(case.seed, true)
                    }
                    _ => {}
                }
                if matches!(halt, Halt::Undefined(_)) {
                    self.note_misbehaviour(pair, case);
                }
                if role == Role::Required {
                    self.note(format!("the old module {halt}"));
                }
                return (None, Outcome::Lost);
            }
        };
        progress.longest = progress.longest.max(pair.old.machine.work);
        let given = pair.yield_of(&trial);
        let known = if given == Yield::Defined {
            &self.confirmed
        } else {
            &self.coverage[0].ran
        };
        let gains = given != Yield::Undefined
            && pair
                .old
                .machine
                .covered
                .iter()
                .zip(known)
                .any(|(&ran, &before)| ran && !before);
        if given == Yield::Undefined && is_seeded {
            progress.steering.went_wrong(case.seed, false);
        } else if gains && is_seeded && (given == Yield::Defined || progress.evidence == 0) {
            progress.steering.reached_more(case.seed);
        }
        if role == Role::Steered && !gains && given != Yield::Defined {
            return (Some(given), Outcome::Lost);
        }
        let outcome = self.compare(pair, &trial, case, role, given);
        if is_seeded && outcome != Outcome::Lost {
            self.progress.seeds[(outcome == Outcome::Known) as usize].push(case.seed);
        }
        if outcome == Outcome::Novel {
            self.progress.novel.push(case.clone());
        } else if given == Yield::Undefined {
            self.note_misbehaviour(pair, case);
        }
        (Some(given), outcome)
    }

    /// Keeps a case that went wrong in a block which no sound one has run.
    fn note_misbehaviour(&mut self, pair: &Pair, case: &Case) {
        let mut blocks = pair.old.machine.covered.iter().zip(&self.coverage[0].ran);
        if self.progress.novel.len() < MOST_NOVEL && blocks.any(|(&now, &before)| now && !before) {
            self.progress.novel.push(case.clone());
        }
    }

    /// Runs the new module on a trial, and judges the two runs.
    fn compare(
        &mut self,
        pair: &mut Pair,
        trial: &Trial,
        case: &Case,
        role: Role,
        given: Yield,
    ) -> Outcome {
        let mut found = pair.run_new(trial, &Slack::default());
        // An aimed case sits on an edge, where a step of rounding that the tolerance allows can decide the result.
        let may_round = self.options.fast_math
            || role == Role::Aimed && self.options.tolerance > 0.0 && has_floats(pair.modules()[0]);
        let mut is_rounded = false;
        if may_round && matches!(&found, Ok(Some(difference)) if difference.is_of_values()) {
            found = pair.beyond_rounding(trial);
            is_rounded = matches!(found, Ok(None));
        }
        let mut difference = match found {
            // The other cases cannot show that the two are alike on this one.
            Err(halt) => {
                self.give_up(&format!("only the new module {halt}"));
                return Outcome::Lost;
            }
            Ok(None) if is_rounded => {
                match self.options.fast_math {
                    true if role == Role::Required => self.note(ROUNDING.into()),
                    true => {}
                    false => self.leave_open(format!(
                        "on some inputs {ROUNDING}, but by more than the tolerance"
                    )),
                }
                return Outcome::Lost;
            }
            Ok(None) if given == Yield::Undefined => {
                // It shows what a condition does, if nothing else.
                self.coverage[0].add_trace(&pair.old.trace, &[]);
                self.coverage[1].add_trace(&pair.new.trace, &[]);
                if role == Role::Required {
                    self.note(NO_OUTPUT.into());
                }
                return if role == Role::Aimed {
                    Outcome::Lost
                } else {
                    Outcome::Known
                };
            }
            Ok(difference) => difference,
        };
        let is_novel = self.learn(pair, trial, given, &mut difference);
        self.progress.silent += (role == Role::Required && given == Yield::Nothing) as u32;
        let seeks_races = !self.options.is_build
            && role == Role::Required
            && self.progress.evidence <= RACE_SEEDS;
        if difference.is_none()
            && seeks_races
            && given == Yield::Defined
            && trial.setting().launch.invocations.len() > 4
        {
            difference = pair.new_race(trial).map(Difference::Race);
        }
        if let Some(difference) = difference {
            let seed = if role == Role::Aimed {
                self.options.aimed_seed()
            } else {
                case.seed
            };
            self.found(counterexample::describe(pair, trial, seed, &difference));
        }
        if is_novel {
            Outcome::Novel
        } else {
            Outcome::Known
        }
    }

    /// Adds a trial that was compared, and says whether it showed anything new. Its traces may show a difference.
    fn learn(
        &mut self,
        pair: &mut Pair,
        trial: &Trial,
        given: Yield,
        difference: &mut Option<Difference>,
    ) -> bool {
        let progress = &mut self.progress;
        self.comparison.seeds_compared += 1;
        if progress.evidence == 0 {
            progress.typical = pair.old.machine.work;
        }
        if given == Yield::Defined {
            progress.evidence += 1;
            self.confirmed
                .iter_mut()
                .zip(&pair.old.machine.covered)
                .for_each(|(before, &ran)| *before |= ran);
        }
        let mut is_novel = self.coverage[0].add_blocks(&pair.old.machine.covered);
        if difference.is_some() {
            return is_novel;
        }
        is_novel |= self.coverage[1].add_blocks(&pair.new.machine.covered);
        if progress.runnable[0].is_empty() {
            let new = pair
                .new_program(trial)
                .map(|program| program.runnable.clone());
            progress.runnable = [trial.program.runnable.clone(), new.unwrap_or_default()];
        }
        progress.skipped.add(pair, trial);
        if trial.is_traced {
            let traces = [&pair.old.trace, &pair.new.trace];
            let mut live = [0, 1].map(|side| {
                live_terms(pair.modules()[side], traces[side], |sink| {
                    is_compared(pair, trial, sink)
                })
            });
            for side in 0..2 {
                is_novel |= self.coverage[side].add_trace(traces[side], &live[side]);
            }
            // What stands in for an undefined value may have any precision.
            let undefined = qualifiers::undefined_targets(traces[0]);
            if !undefined.is_empty() {
                live[1] = live_terms(pair.modules()[1], traces[1], |sink| {
                    is_compared(pair, trial, sink) && !undefined.contains(&sink.target)
                });
            }
            *difference =
                qualifiers::first_breach(traces, [&live[0], &live[1]]).map(Difference::Breach);
        }
        is_novel
    }

    pub fn give_up(&mut self, reason: &str) {
        self.note(reason.into());
        self.comparison.verdict = Verdict::Inconclusive;
    }

    pub fn leave_open(&mut self, gap: String) {
        if !self.comparison.untested.contains(&gap) {
            self.comparison.untested.push(gap);
        }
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
        if self.is_over() {
            self.comparison.untested.clear();
        } else if self.comparison.seeds_compared > 0 {
            let (is_edit, [old, new]) = (self.is_edit(), &self.coverage);
            let demands = Demands {
                outputs: is_edit || self.options.is_build,
                conditions: is_edit,
                is_finite: self.options.fast_math,
            };
            let weakening = ordering::weakening(
                self.subjects.modules(),
                [&old.reachable, &new.reachable],
                is_edit,
            );
            let gaps = [
                old.gaps("old", demands),
                new.gaps("new", demands),
                Vec::from_iter(weakening),
            ];
            self.comparison.untested.extend(gaps.concat());
        }
        let comparison = &mut self.comparison;
        if !comparison.untested.is_empty() {
            comparison.verdict = Verdict::Inconclusive;
        }
        comparison.evidence = (comparison.verdict == Verdict::Same).then_some(Evidence::Tests);
        comparison.blocks_run = self.coverage[0].ran.iter().filter(|&&ran| ran).count() as u32;
        comparison
            .reasons
            .sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        self.comparison
    }
}

/// Without them a module is exact, and no rounding in another one excuses a difference from it.
fn has_floats(module: &Module) -> bool {
    module.info().types.iter().any(|ty| ty.is(kind::FLOAT))
}

/// Whether the old module left a defined value where a sink went.
fn is_compared(pair: &Pair, trial: &Trial, sink: &Sink) -> bool {
    let (machine, setting) = (&pair.old.machine, trial.setting());
    match sink.target {
        Target::Memory(address) => machine
            .load(address, Num::U8, &setting, &pair.resources)
            .is_some(),
        Target::Stage(place) => {
            let wanted = (setting.launch.focused(), Record::END, place);
            machine
                .records
                .iter()
                .any(|it| (it.invocation, it.event, it.leaf.place) == wanted && it.value.is_some())
        }
        Target::Operand(_) | Target::Shared => true,
    }
}
