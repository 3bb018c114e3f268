//! Runs a shader with the checker, and keeps the faults that the shader is to blame for. Those that depend on which
//! data it is given are not: an application may never give it such data.

use std::collections::HashMap;

use spirv::{BuiltIn, ExecutionModel, Op, StorageClass};

use super::dependence::{Dependence, on};
use super::{Finding, FindingKind, paths};
use crate::compare::{Case, Specializations};
use crate::interp::check::{Cause, Checker, Describer, Fault, Sink, Trouble};
use crate::interp::launch::has_workgroups;
use crate::interp::{
    Halt, Hints, Inputs, Launch, Lines, Machine, Names, Place, Program, Resources, Setting,
    Settings, Survey, lower,
};
use crate::module::{EntryPoint, Id, Module, kind};

/// The most steps of one run, and of all an entry point's.
const RUN_STEPS: u64 = 2_000_000;
const TOTAL_STEPS: u64 = 8_000_000;

#[derive(Default)]
pub(super) struct Witnesses {
    pub findings: Vec<Finding>,
    /// The outputs that some run left unwritten.
    pub unwritten: Vec<Id>,
    /// Whether every block ran.
    pub is_thorough: bool,
    /// The kinds of divergence that some run showed.
    divergences: Vec<FindingKind>,
    /// For each block, in how many runs it ran.
    runs: Vec<u32>,
}

impl Witnesses {
    pub fn ran(&self, block: usize) -> bool {
        self.runs.get(block).is_some_and(|&runs| runs > 0)
    }

    pub fn saw(&self, kind: FindingKind) -> bool {
        self.divergences.contains(&kind)
    }

    pub fn find(
        survey: &Survey,
        entry: &EntryPoint,
        cases: &[Case],
        dependence: &Dependence,
        lines: &Lines,
    ) -> Self {
        let (module, mut resources, mut machine) =
            (survey.module, Resources::default(), Machine::default());
        let settings = Settings {
            spec_constants: Specializations::new([survey; 2]).usual().to_vec(),
            finite: false,
        };
        let Ok(program) = lower(survey, entry, &settings, &mut resources) else {
            return Self::default();
        };
        let mut own = Self {
            runs: vec![0; module.blocks.len()],
            ..Self::default()
        };
        // Each fault, with the number of runs that showed it.
        let (mut faults, mut places) = (Vec::<(Fault, u32)>::new(), HashMap::new());
        let (hints, mut work) = (Hints::new([survey; 2], true), 0);
        for case in cases {
            let inputs = Inputs::new(case.seed, &hints).adjusted(case.pins.clone(), false);
            let Some(checker) = run(
                &mut machine,
                &program,
                survey,
                &inputs,
                &mut resources,
                &mut work,
            ) else {
                continue;
            };
            let fell_out = paths::falls_out(module, dependence, &checker.entries);
            for (runs, &entries) in own.runs.iter_mut().zip(&checker.entries) {
                *runs += (entries > 0) as u32;
            }
            let is_omission = |fault: &Fault| {
                matches!(
                    fault.trouble,
                    Trouble::Unwritten(_)
                        | Trouble::Undefined {
                            cause: Cause::Uninitialized,
                            ..
                        }
                )
            };
            for fault in checker
                .faults
                .into_iter()
                .filter(|fault| !fell_out || !is_omission(fault))
            {
                let place = *places.entry(fault.key()).or_insert(faults.len());
                match faults.get_mut(place) {
                    Some(known) => known.1 += 1,
                    None => faults.push((fault, 1)),
                }
            }
            if work > TOTAL_STEPS {
                break;
            }
        }
        own.is_thorough = program
            .runnable
            .iter()
            .all(|&block| own.ran(block as usize));
        let blame = Blame {
            module,
            program: &program,
            dependence,
            is_guessed: !settings.spec_constants.is_empty(),
        };
        let blamed: Vec<Fault> = faults
            .into_iter()
            .filter(|&(fault, runs)| own.judge(&blame, fault, runs))
            .map(|it| it.0)
            .collect();
        let who = |group, invocation: Option<u32>| match (invocation, group) {
            (Some(invocation), 0) if has_workgroups(entry.model) => {
                format!("invocation {invocation}")
            }
            (Some(invocation), 1..) => format!("invocation {invocation} of the next workgroup"),
            (Some(_), _) => "an invocation".into(),
            (None, _) => "the workgroup before".into(),
        };
        let names = &Names::new(module, &program, &resources);
        own.findings = Describer {
            survey,
            program: &program,
            names,
            lines,
            who: &who,
        }
        .all(&blamed);
        own
    }

    /// Notes a fault that `runs` runs showed, and says whether it is a finding by itself.
    fn judge(&mut self, blame: &Blame, fault: Fault, runs: u32) -> bool {
        let mut diverges = |kind| self.divergences.push(kind);
        match fault.trouble {
            Trouble::Barrier { .. } => diverges(FindingKind::DivergentBarrier),
            Trouble::Derivative => diverges(FindingKind::DivergentDerivative),
            Trouble::Index => diverges(FindingKind::DivergentIndex),
            Trouble::Unwritten(leaf) => self.unwritten.push(leaf.variable),
            Trouble::Race { touch, other, .. } => {
                // The data may be such that only one invocation writes.
                let excuses = |writes: bool| on::COUNT | if writes { on::OWN_DATA } else { 0 };
                return blame.is_fixed(fault.step, excuses(touch.writes()))
                    && blame.is_fixed(other.step, excuses(other.touch.writes()));
            }
            _ if blame.is_guessed => {}
            Trouble::Undefined {
                source,
                cause: Cause::Uninitialized,
                sink: Sink::Output(leaf),
            } if blame.leaves_out(source, leaf.place) => {}
            Trouble::OutOfBounds(_) => return blame.is_fixed(fault.step, on::COUNT),
            Trouble::Undefined {
                source,
                cause: Cause::Index { .. },
                ..
            } => return blame.is_fixed(source, on::COUNT),
            Trouble::Undefined {
                source,
                cause: Cause::Uninitialized,
                ..
            } => {
                // Which invocations fill a shared array often depends on a size.
                let is_constant = || {
                    blame
                        .block(source)
                        .is_some_and(|block| runs >= self.runs[block])
                };
                return blame.is_fixed(source, on::COUNT)
                    && (!blame.is_shared(source) || is_constant());
            }
            Trouble::Undefined { .. } => {}
        }
        false
    }
}

/// Runs a workgroup and, if the shader tells workgroups apart, the next one. Gives nothing if the run is no evidence.
fn run(
    machine: &mut Machine,
    program: &Program,
    survey: &Survey,
    inputs: &Inputs,
    resources: &mut Resources,
    work: &mut u64,
) -> Option<Box<Checker>> {
    let mut launch = Launch::seeded(program, survey.interactions, inputs).ok()?;
    machine.checker = Some(Box::default());
    resources.forget_texels();
    let setting = Setting {
        inputs,
        launch: &launch,
        given: None,
        budget: RUN_STEPS,
    };
    let mut outcome = machine.run(program, setting, resources);
    *work += machine.work;
    if outcome.is_ok() && has_workgroups(program.model) && reads_workgroup_id(program) {
        machine.checker.as_mut()?.group = 1;
        launch.advance();
        let setting = Setting {
            inputs,
            launch: &launch,
            given: None,
            budget: RUN_STEPS,
        };
        outcome = machine.run_group(program, setting, resources);
        *work += machine.work;
    }
    let checker = machine
        .checker
        .take()
        .filter(|checker| !checker.entries.is_empty());
    checker.filter(|_| matches!(outcome, Ok(()) | Err(Halt::Undefined(_))))
}

fn reads_workgroup_id(program: &Program) -> bool {
    let ids = [
        BuiltIn::WorkgroupId as u32,
        BuiltIn::GlobalInvocationId as u32,
    ];
    program.inputs.iter().any(
        |leaf| matches!(leaf.place, Place::BuiltIn { built_in, .. } if ids.contains(&built_in)),
    )
}

struct Blame<'a> {
    module: &'a Module,
    program: &'a Program,
    dependence: &'a Dependence<'a>,
    /// Whether the workgroup's size is a guess, which the sizes of arrays need not fit.
    is_guessed: bool,
}

impl Blame<'_> {
    fn origin(&self, step: u32) -> Option<u32> {
        self.program
            .origins
            .get(step as usize)
            .copied()
            .filter(|&place| (place as usize) < self.module.insts.len())
    }

    fn block(&self, step: u32) -> Option<usize> {
        Some(self.dependence.block_of(self.origin(step)?))
    }

    fn is_shared(&self, step: u32) -> bool {
        let pointer = self.origin(step).and_then(|place| {
            self.module
                .operands(&self.module.insts[place as usize])
                .first()
        });
        pointer.is_some_and(|&id| {
            self.module
                .info()
                .type_of(id)
                .points_into(StorageClass::Workgroup)
        })
    }

    /// Whether a step only passes on a struct of outputs that lacks one, or a colour that lacks its alpha. The pipeline
    /// may have no use for either.
    fn leaves_out(&self, step: u32, output: Place) -> bool {
        let Some(inst) = self
            .origin(step)
            .map(|place| &self.module.insts[place as usize])
        else {
            return false;
        };
        let (info, pointer) = (self.module.info(), self.module.operands(inst).first());
        // Slang splits such a struct into variables without names.
        let is_split = self.program.model != ExecutionModel::Fragment
            && inst.op == Op::Load
            && pointer.is_some_and(|&id| info.name(self.dependence.root(id)).is_none());
        let ty = info.ty(inst.ty);
        is_split
            || ty.is(kind::STRUCT)
            || ty.lanes == 4 && matches!(output, Place::Location { component: 3, .. })
    }

    /// Whether no data goes into the place that a step accesses, and its block has none of the `excuses`.
    fn is_fixed(&self, step: u32, excuses: u8) -> bool {
        let (Some(place), Some(block)) = (self.origin(step), self.block(step)) else {
            return false;
        };
        let inst = &self.module.insts[place as usize];
        let operands = self.module.operands(inst);
        let is_access = operands
            .first()
            .is_some_and(|&id| inst.ids.has(0) && self.module.info().type_of(id).class().is_some());
        let place = match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => operands,
            Op::VectorExtractDynamic => &operands[1..],
            Op::ImageRead | Op::ImageWrite => &operands[..2],
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => return false,
            _ => &operands[..is_access as usize],
        };
        !self.dependence.control[block].has(excuses)
            && place
                .iter()
                .all(|&id| !self.dependence.used(id, block).has(on::DATA))
    }
}
