//! Runs one entry point of both modules on one set of inputs.

use std::rc::Rc;

use super::outputs::{self, Difference};
use super::rounding::{JITTERED_RUNS, Slack};
use super::specialization::Specializations;
use super::subject::{Subject, Subjects};
use super::{Options, declarations};
use crate::interp::{
    FindingKind, Halt, Hints, Inputs, Launch, Machine, Pins, Program, Read, Resources, Setting,
    Settings, Survey, Trace, Tracer, lower, tag,
};
use crate::module::{EntryPoint, Module};

/// How many times the old module's step budget the new one has.
const NEW_BUDGET_FACTOR: u64 = 4;
/// In a build, a new module that runs out of steps is refused if it has taken this many times the old one's.
const ENDLESS_FACTOR: u64 = 100;
/// What lowering an instruction costs, in steps.
const LOWERING_STEPS: u64 = 12;
/// How many lowered programs to keep for each module.
const KEPT_PROGRAMS: usize = 6;

/// A set of inputs: those of a seed, with a few pinned to other values.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub seed: u64,
    pub pins: Pins,
}

impl Case {
    pub fn plain(seed: u64) -> Self {
        Self {
            seed,
            pins: Pins::default(),
        }
    }
}

/// One module's side of a comparison.
pub(super) struct Side<'a> {
    pub subject: &'a Subject<'a>,
    pub survey: &'a Survey<'a>,
    pub entry: &'a EntryPoint<'a>,
    pub machine: Machine,
    /// Of the last run, if that was traced.
    pub trace: Trace,
    /// The most recently used is last.
    programs: Vec<(Settings, Result<Rc<Program>, Halt>)>,
}

/// An entry point of the old module, and its counterpart in the new.
pub(super) struct Pair<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
    pub resources: Resources,
    pub options: &'a Options,
    pub specializations: &'a Specializations,
    hints: &'a Hints,
    /// Whether the two read some bytes as different types.
    is_retyped: bool,
    /// Whether the new module has run out of steps.
    has_stalled: bool,
    /// The steps taken so far.
    pub work: u64,
}

/// A case that the old module has run to its end.
pub(super) struct Trial<'a> {
    pub program: Rc<Program>,
    pub spec_constants: Vec<(u32, u64)>,
    pub is_traced: bool,
    inputs: Inputs<'a>,
    launch: Launch,
    budget: u64,
}

/// What a run gave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Yield {
    /// Something defined, or all that an entry point without outputs can.
    Defined,
    /// Only stores of undefined values.
    Undefined,
    Nothing,
}

impl Trial<'_> {
    pub fn setting(&self) -> Setting<'_> {
        Setting {
            inputs: &self.inputs,
            launch: &self.launch,
            given: None,
            budget: self.budget,
        }
    }
}

impl Side<'_> {
    fn program(
        &mut self,
        settings: Settings,
        resources: &mut Resources,
        work: &mut u64,
    ) -> Result<Rc<Program>, Halt> {
        let program = match self.programs.iter().position(|kept| kept.0 == settings) {
            Some(at) => self.programs.remove(at).1,
            None => {
                let program = lower(self.survey, self.entry, &settings, resources);
                *work += LOWERING_STEPS * self.survey.module.insts.len() as u64;
                *work += program.as_ref().map_or(0, Program::cost);
                program.map(Rc::new)
            }
        };
        if self.programs.len() == KEPT_PROGRAMS {
            _ = self.programs.remove(0);
        }
        self.programs.push((settings, program.clone()));
        program
    }

    fn run(
        &mut self,
        program: &Program,
        setting: Setting,
        is_traced: bool,
        resources: &mut Resources,
    ) -> Result<(), Halt> {
        self.machine.tracer = is_traced.then(|| Tracer::new(program, self.subject.tags.clone()));
        let outcome = self.machine.run(program, setting, resources);
        let finish = |tracer: Box<Tracer>| {
            tracer.finish(program, &self.machine.records, setting.launch.focused())
        };
        self.trace = self.machine.tracer.take().map(finish).unwrap_or_default();
        outcome
    }
}

impl<'a> Pair<'a> {
    pub fn new(
        subjects: &'a Subjects<'a>,
        entries: [&'a EntryPoint; 2],
        hints: &'a Hints,
        specializations: &'a Specializations,
        options: &'a Options,
    ) -> Self {
        let [old, mut new] = [0, 1].map(|at| Side {
            subject: &subjects.sides[at],
            survey: &subjects.sides[at].survey,
            entry: entries[at],
            machine: Machine::default(),
            trace: Trace::default(),
            programs: Vec::new(),
        });
        new.machine.memory.forgives_races = true;
        Self {
            old,
            new,
            resources: Resources::default(),
            options,
            specializations,
            hints,
            is_retyped: declarations::is_retyped(subjects.modules(), entries),
            has_stalled: false,
            work: 0,
        }
    }

    pub fn modules(&self) -> [&'a Module; 2] {
        [self.old.survey.module, self.new.survey.module]
    }

    pub fn inputs(&self, case: &Case) -> Inputs<'a> {
        Inputs::new(case.seed, self.hints).adjusted(case.pins.clone(), self.is_retyped)
    }

    pub fn run_old(
        &mut self,
        case: &Case,
        budget: u64,
        is_traced: bool,
    ) -> Result<Trial<'a>, Halt> {
        let inputs = self.inputs(case);
        let spec_constants = self.specializations.choose(&inputs);
        let settings = Settings {
            spec_constants: spec_constants.clone(),
            finite: self.options.fast_math,
        };
        let program = self
            .old
            .program(settings, &mut self.resources, &mut self.work)?;
        let interactions = self
            .old
            .survey
            .interactions
            .or(self.new.survey.interactions);
        let launch = Launch::seeded(&program, interactions, &inputs)?;
        let trial = Trial {
            program,
            spec_constants,
            is_traced,
            inputs,
            launch,
            budget,
        };
        self.resources.forget_texels();
        let outcome = self.old.run(
            &trial.program,
            trial.setting(),
            is_traced,
            &mut self.resources,
        );
        self.work += self.old.machine.work + self.old.trace.terms.len() as u64;
        outcome.map(|()| trial)
    }

    /// Runs the new module and compares. It is a difference if it does something undefined, as the old one did not.
    pub fn run_new(&mut self, trial: &Trial, slack: &Slack) -> Result<Option<Difference>, Halt> {
        match self.try_new(trial, slack) {
            Err(Halt::Undefined(what)) => Ok(Some(Difference::Undefined(what))),
            Err(Halt::OutOfSteps) if self.options.is_build => {
                let steps = [self.old.machine.work, self.new.machine.work];
                if steps[1] / ENDLESS_FACTOR > steps[0] {
                    Ok(Some(Difference::Endless(steps)))
                } else {
                    Err(Halt::OutOfSteps)
                }
            }
            outcome => outcome,
        }
    }

    /// A difference of the last runs that rounding does not explain, if there is one.
    pub fn beyond_rounding(&mut self, trial: &Trial) -> Result<Option<Difference>, Halt> {
        let (mut slack, new_program) = (Slack::default(), self.new_program(trial)?);
        let wanted = if self.options.is_build {
            0
        } else {
            tag::EDITED
        };
        let setting = Setting {
            budget: self.new_budget(),
            ..trial.setting()
        };
        for (side, program) in [
            (&mut self.old, &trial.program),
            (&mut self.new, &new_program),
        ] {
            let mut run = |salt: Option<u64>| {
                side.machine.tracer = salt.map(|salt| {
                    Tracer::jittering(program, side.subject.tags.clone(), wanted, salt)
                });
                let outcome = side.machine.run(program, setting, &mut self.resources);
                (side.machine.tracer, self.work) = (None, self.work + side.machine.work);
                outcome
                    .ok()
                    .map(|()| outputs::collect(&side.machine, &setting, &self.resources))
            };
            let jittered: Vec<_> = (0..JITTERED_RUNS).map(|salt| run(Some(salt))).collect();
            // Last, so that the machine is left with it.
            let plain = run(None);
            for jittered in &jittered {
                match (&plain, jittered) {
                    (Some(plain), Some(jittered)) => slack.widen(plain, jittered),
                    (None, None) => {}
                    // Rounding decides whether it does something undefined.
                    _ => return Ok(None),
                }
            }
        }
        self.run_new(trial, &slack)
    }

    /// A race that the new module has on a trial where the old one has none, in words.
    pub fn new_race(&mut self, trial: &Trial) -> Option<String> {
        let programs = [trial.program.clone(), self.new_program(trial).ok()?];
        let setting = Setting {
            budget: self.new_budget(),
            ..trial.setting()
        };
        let mut first_race = |side: &mut Side, program: &Program| {
            side.machine.checker = Some(Box::default());
            let outcome = side.machine.run(program, setting, &mut self.resources);
            self.work += side.machine.work;
            let findings =
                side.machine
                    .checker
                    .take()?
                    .findings(side.survey, program, &self.resources);
            outcome.ok().map(|()| {
                findings
                    .into_iter()
                    .find(|finding| finding.kind == FindingKind::Race)
            })
        };
        let race = first_race(&mut self.new, &programs[1])??;
        first_race(&mut self.old, &programs[0])?
            .is_none()
            .then(|| match race.location {
                Some(location) => format!(
                    "only the new module has a race, at {location}: {}",
                    race.message
                ),
                None => format!("only the new module has a race: {}", race.message),
            })
    }

    /// Runs a trial again, and gives each side's program with the inputs that it reads.
    pub fn rerun(&mut self, trial: &Trial) -> [(Rc<Program>, Vec<Read>); 2] {
        let new_program = self
            .new_program(trial)
            .unwrap_or_else(|_| trial.program.clone());
        [
            (&mut self.old, trial.program.clone()),
            (&mut self.new, new_program),
        ]
        .map(|(side, program)| {
            side.machine.reads = Some(Vec::new());
            if program.shape() == trial.program.shape() {
                // However the run ends, what it has read by then is wanted.
                _ = side
                    .machine
                    .run(&program, trial.setting(), &mut self.resources);
            }
            (program, side.machine.reads.take().unwrap_or_default())
        })
    }

    pub fn new_program(&mut self, trial: &Trial) -> Result<Rc<Program>, Halt> {
        let settings = Settings {
            spec_constants: trial.spec_constants.clone(),
            finite: false,
        };
        self.new
            .program(settings, &mut self.resources, &mut self.work)
    }

    fn new_budget(&self) -> u64 {
        // After one stall the verdict cannot be `same`, so further ones are cut short.
        let budget = if self.has_stalled {
            self.old.machine.work
        } else {
            self.options.steps
        };
        budget.saturating_mul(NEW_BUDGET_FACTOR)
    }

    fn try_new(&mut self, trial: &Trial, slack: &Slack) -> Result<Option<Difference>, Halt> {
        let program = self.new_program(trial)?;
        if program.shape() != trial.program.shape() {
            return Ok(Some(Difference::Shape([
                trial.program.shape(),
                program.shape(),
            ])));
        }
        let setting = Setting {
            budget: self.new_budget(),
            ..trial.setting()
        };
        let outcome = self
            .new
            .run(&program, setting, trial.is_traced, &mut self.resources);
        self.has_stalled |= outcome == Err(Halt::OutOfSteps);
        self.work += self.new.machine.work + self.new.trace.terms.len() as u64;
        outcome.map(|()| outputs::first_difference(self, trial, slack))
    }

    /// What the old module gave out that the new one could get wrong.
    pub fn yield_of(&self, trial: &Trial) -> Yield {
        let machine = &self.old.machine;
        if !trial.program.may_output || machine.records.iter().any(|record| record.value.is_some())
        {
            return Yield::Defined;
        }
        let mut written = Vec::new();
        machine.memory.written(&mut written);
        written.retain(|found| outputs::outlives_run(&self.resources, found.0));
        let is_defined = |&(address, num): &_| {
            machine
                .load(address, num, &trial.setting(), &self.resources)
                .is_some()
        };
        match written.iter().any(is_defined) {
            true => Yield::Defined,
            false if written.is_empty() => Yield::Nothing,
            false => Yield::Undefined,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::compare::{Options, Verdict, compare_words};

    /// Stores a number, and then goes on to `next`.
    fn shader(next: &str) -> Vec<u32> {
        let text = format!(
            "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Vertex %main \"main\" %out
             OpDecorate %out Location 0 %void = OpTypeVoid %int = OpTypeInt 32 1 %one = OpConstant %int 1
             %signature = OpTypeFunction %void %pointer = OpTypePointer Output %int %out = OpVariable %pointer Output
             %main = OpFunction %void None %signature %start = OpLabel OpBranch %head
             %head = OpLabel OpStore %out %one OpLoopMerge %end %head None OpBranch {next}
             %end = OpLabel OpReturn OpFunctionEnd"
        );
        crate::assemble(&text).unwrap()
    }

    #[test]
    fn a_build_refuses_a_module_that_no_longer_ends() {
        let options = Options {
            steps: 10_000,
            ..Options::for_build(3, false)
        };
        let found = compare_words(&shader("%end"), &shader("%head"), &options).unwrap();
        assert_eq!(
            (found.verdict, found.counterexample.unwrap().output.as_str()),
            (Verdict::Different, "the run")
        );
    }
}
