//! Runs register code.
//!
//! A wave runs until it ends or meets a barrier, and then the next one does. Where its lanes part, those with the
//! lowest lane go first, and all meet again at the merge block. So the order of events depends on the invocations and
//! the barriers alone, never on instruction counts or on the order of blocks.

mod access;
mod atomic;
mod host;
mod image;
mod matrix;
mod ray_query;
mod stage;
mod stage_inputs;
mod subgroup;
mod symbolic;
mod tracer;
mod watch;

use std::mem;

use spirv::ExecutionModel;

pub(crate) use tracer::Tracer;

use super::check::{Cause, Checker};
use super::code::{Family, Halt, Outcome, Program, Space, Step};
use super::inputs::Inputs;
use super::interface::Leaf;
use super::launch::Launch;
use super::memory::{Bytes, Memory};
use super::number::Num;
use super::registers::{MAX_LANES, Registers, Slot, each_lane};
use super::resources::Resources;

pub(crate) use host::Host;
#[cfg(feature = "run")]
pub(crate) use image::{Lookup, axes};

/// The most memory that a workgroup's registers may need.
const MAX_REGISTER_BYTES: u64 = 1 << 29;
/// The most output scalars of one run.
const MAX_RECORDS: usize = 1 << 22;

/// One scalar that a run gave out, other than through memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    /// `Record::GROUP` for what the whole workgroup or patch gives out.
    pub invocation: u32,
    /// How many commands the invocation had issued before, or `Record::END`.
    pub event: u32,
    pub leaf: Leaf,
    pub value: Option<u64>,
}

impl Record {
    pub const GROUP: u32 = u32::MAX;
    pub const END: u32 = u32::MAX;
}

/// An input that a run has read, with its value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Read {
    Stage {
        leaf: Leaf,
        invocation: u32,
        value: u64,
    },
    Memory {
        address: u64,
        num: Num,
        value: u64,
    },
    /// One channel of a texture.
    Sample {
        image: u64,
        channel: u32,
        num: Num,
        value: u64,
    },
}

/// All that a run depends on, besides the program.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub inputs: &'a Inputs<'a>,
    pub launch: &'a Launch,
    /// Takes the place of the seeded inputs.
    pub given: Option<&'a dyn Host>,
    /// The most work that the run may do.
    pub budget: u64,
}

/// Runs programs, and holds what the last one did. Its memory is reused from run to run.
#[derive(Default)]
pub(crate) struct Machine {
    pub memory: Memory,
    pub records: Vec<Record>,
    /// For each block, whether it ran.
    pub covered: Vec<bool>,
    /// The inputs read. They are listed only if this starts as `Some`.
    pub reads: Option<Vec<Read>>,
    /// About how many scalar operations the run took.
    pub work: u64,
    /// Looks for faults in the shader, if it is there. It slows the run.
    pub checker: Option<Box<Checker>>,
    /// Records what one invocation computes, if it is there.
    pub tracer: Option<Box<Tracer>>,
    spare: Vec<Wave>,
}

#[derive(Default)]
pub(crate) struct Wave {
    pub registers: Registers,
    /// The place of its first lane in `Launch::invocations`.
    first: usize,
    /// The blocks that lanes wait at or are to meet at. The last runs first.
    stack: Vec<u32>,
    /// For each block on the stack, the lanes that wait there.
    waiting: Vec<Option<u64>>,
    /// The lanes that have not been ended by a command.
    alive: u64,
    /// The lanes that were discarded. Those still alive are helpers.
    pub discarded: u64,
    /// The fragments that branched on an undefined value, and give no outputs.
    lost: u64,
    /// How many commands each lane has issued.
    events: Vec<u32>,
    /// For a checker: the step that made each slot undefined, or zero if it was never written.
    blame: Vec<u32>,
    /// For a checker: how many barriers it has come to, and when it last came to one for its subgroup.
    phase: u32,
    met_at: u32,
}

impl Wave {
    /// Makes `lanes` wait at `block`.
    #[inline(always)]
    fn send(&mut self, block: u32, lanes: u64) {
        let waiting: &mut [Option<u64>] = &mut self.waiting;
        match &mut waiting[block as usize] {
            Some(there) => *there |= lanes,
            none => {
                *none = Some(lanes);
                self.stack.push(block);
            }
        }
    }
}

impl Machine {
    /// Runs a program on fresh memory.
    pub fn run(
        &mut self,
        program: &Program,
        setting: Setting,
        resources: &mut Resources,
    ) -> Outcome {
        self.memory.clear(program.shared_cells);
        if let Some(checker) = &mut self.checker {
            checker.races.clear();
        }
        self.run_group(program, setting, resources)
    }

    /// Runs another workgroup, on the buffers as the last one left them.
    pub fn run_group(
        &mut self,
        program: &Program,
        setting: Setting,
        resources: &mut Resources,
    ) -> Outcome {
        self.records.clear();
        if let Some(checker) = &mut self.checker {
            checker.start_group(program);
        }
        self.covered.clear();
        self.covered.resize(program.starts.len(), false);
        self.work = program.shared_cells as u64 / 4;
        self.memory.forget_shared(program.shared_cells);
        for &(first, value) in &program.shared_initializers {
            for index in 0..value.count {
                let slot = program.slots[(value.slot + index) as usize];
                self.memory.write(
                    first + index,
                    0,
                    Bytes::whole((slot.undefined & 1 == 0).then_some(slot.value)),
                );
            }
        }
        self.memory.publish();

        let (count, width) = (setting.launch.invocations.len(), setting.launch.width);
        let wave_bytes = (program.slots.len() * (size_of::<Slot>() + 8 * width.min(count))
            + 16 * program.starts.len()) as u64;
        let mut paused = Vec::new();
        for first in (0..count).step_by(width) {
            if (paused.len() as u64 + 1) * wave_bytes > MAX_REGISTER_BYTES {
                return Err(Halt::Limit("a workgroup's variables and values"));
            }
            let invocations = &setting.launch.invocations[first..count.min(first + width)];
            let mut wave = self.new_wave(program, first, invocations.len());
            wave.discarded = setting.given.map_or(0, |host| host.helpers(invocations));
            self.advance(wave, program, setting, resources, &mut paused)?;
        }
        while !paused.is_empty() {
            for wave in mem::take(&mut paused) {
                self.advance(wave, program, setting, resources, &mut paused)?;
            }
        }
        for output in program
            .outputs
            .iter()
            .filter(|output| output.space == Space::Shared)
        {
            for (cell, &leaf) in (output.first..).zip(&output.leaves) {
                let value = self.memory.read_whole(cell, 0);
                self.records.push(Record {
                    invocation: Record::GROUP,
                    event: Record::END,
                    leaf,
                    value,
                });
            }
        }
        Ok(())
    }

    fn new_wave(&mut self, program: &Program, first: usize, width: usize) -> Wave {
        let mut wave = self.spare.pop().unwrap_or_default();
        wave.registers.reset(&program.slots, width);
        (wave.first, wave.alive, wave.lost) = (first, wave.registers.all(), 0);
        (wave.phase, wave.met_at) = (0, 0);
        wave.blame.clear();
        wave.stack.clear();
        wave.waiting.clear();
        wave.waiting.resize(program.starts.len(), None);
        wave.events.clear();
        wave.events.resize(width, 0);
        wave.send(program.prologue, wave.alive);
        wave
    }

    /// Runs a wave to its next barrier, and adds it to `paused`, or to its end.
    fn advance(
        &mut self,
        wave: Wave,
        program: &Program,
        setting: Setting,
        resources: &mut Resources,
        paused: &mut Vec<Wave>,
    ) -> Outcome {
        let budget = setting.budget.saturating_sub(self.work);
        let mut run = Run {
            program,
            setting: Setting { budget, ..setting },
            resources,
            machine: self,
            wave,
            step: 0,
            known_cause: None,
        };
        let outcome = run.blocks();
        if let Err(halt) = &outcome {
            run.watch_halt(halt);
        }
        let mut wave = run.wave;
        self.memory.publish();
        self.work += mem::take(&mut wave.registers.work);
        if outcome == Ok(Stop::Barrier) {
            paused.push(wave)
        } else {
            self.spare.push(wave)
        }
        outcome.map(drop)
    }

    /// What the last run left at an address.
    pub fn load(
        &self,
        address: u64,
        num: Num,
        setting: &Setting,
        resources: &Resources,
    ) -> Option<u64> {
        access::read(&self.memory, setting, resources, address, num, 0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    End,
    Barrier,
}

/// A wave while it runs.
pub(crate) struct Run<'a> {
    pub program: &'a Program,
    setting: Setting<'a>,
    resources: &'a mut Resources,
    machine: &'a mut Machine,
    pub wave: Wave,
    /// The step that is running. Only a checker needs it.
    pub step: u32,
    /// Why that step's result is undefined, if the host knows.
    pub known_cause: Option<Cause>,
}

impl Run<'_> {
    fn blocks(&mut self) -> Outcome<Stop> {
        if self.machine.checker.is_some() {
            self.watch_wave();
        }
        while let Some(block) = self.wave.stack.pop() {
            let lanes = self.wave.waiting[block as usize].take().unwrap_or(0) & self.wave.alive;
            if lanes != 0 {
                self.wave.registers.activate(lanes);
                if self.follow(block)? == Stop::Barrier {
                    return Ok(Stop::Barrier);
                }
            }
        }
        self.finish()?;
        Ok(Stop::End)
    }

    /// Runs the active lanes from `block` on, until they part or have to wait.
    fn follow(&mut self, mut block: u32) -> Outcome<Stop> {
        let (steps, starts): (&[Step], &[u32]) = (&self.program.steps, &self.program.starts);
        let watches = self.machine.checker.is_some();
        let traces = self.machine.tracer.is_some();
        loop {
            self.machine.covered[block as usize] = true;
            if watches {
                self.watch_block(block);
            }
            let mut at = starts[block as usize] as usize;
            block = loop {
                if traces {
                    self.trace_step(at);
                }
                let (step, registers) = (&steps[at], &mut self.wave.registers);
                self.step = at as u32;
                at += 1;
                registers.work += 1;
                if registers.work > self.setting.budget {
                    return Err(Halt::OutOfSteps);
                }
                if registers.compute(step) {
                    if watches && registers.tainted != 0 {
                        self.after(step);
                    }
                    continue;
                }
                if watches {
                    self.before(step);
                }
                let registers = &mut self.wave.registers;
                let active = registers.active;
                match *step {
                    Step::Load(ref access) => self.load(access)?,
                    Step::Store(ref access) => self.store(access)?,
                    Step::Special(index) => self.special(index)?,
                    Step::Gather(merge) => self.wave.send(merge, 0),
                    Step::Jump(target) => break target,
                    Step::Branch { condition, yes, no } => match registers.uniform(condition) {
                        Some(holds) => break if holds != 0 { yes } else { no },
                        None if registers.undefined(condition) & active == 0 => {
                            registers.work += registers.active_count / 2;
                            match registers.holding(condition) {
                                0 => break no,
                                holding if holding == active => break yes,
                                holding => {
                                    return Ok(self.fork([(yes, holding), (no, active & !holding)]));
                                }
                            }
                        }
                        None => {
                            return self.part(condition, |holds| if holds != 0 { yes } else { no });
                        }
                    },
                    Step::Switch {
                        selector,
                        default,
                        first,
                        end,
                    } => {
                        let cases = &self.program.cases[first as usize..end as usize];
                        return self.part(selector, |value| {
                            match cases.binary_search_by_key(&value, |case| case.0) {
                                Ok(found) => cases[found].1,
                                Err(_) => default,
                            }
                        });
                    }
                    Step::Call { entry, resume } => {
                        if self.wave.waiting[resume as usize].is_some() {
                            return Err(Halt::unsupported("recursion"));
                        }
                        self.wave.send(resume, active);
                        break entry;
                    }
                    Step::Barrier { resume } => {
                        self.wave.send(resume, active);
                        return Ok(Stop::Barrier);
                    }
                    Step::Halt(index) => return Err(self.program.halts[index as usize].clone()),
                    _ => return Ok(Stop::End),
                }
                if watches && self.wave.registers.tainted != 0 {
                    self.after(step);
                }
            };
            if let Some(lanes) = &mut self.wave.waiting[block as usize] {
                *lanes |= self.wave.registers.active;
                return Ok(Stop::End);
            }
        }
    }

    /// Sends two sets of lanes to their blocks.
    fn fork(&mut self, [a, b]: [(u32, u64); 2]) -> Stop {
        let (first, second) = if a.1.trailing_zeros() < b.1.trailing_zeros() {
            (a, b)
        } else {
            (b, a)
        };
        self.wave.send(second.0, second.1);
        self.wave.send(first.0, first.1);
        Stop::End
    }

    /// Sends each active lane to the block that its value of `selector` chooses.
    fn part(&mut self, selector: u32, target: impl Fn(u64) -> u32) -> Outcome<Stop> {
        let registers = &mut self.wave.registers;
        let selector = registers.slot(selector);
        let undefined = selector.undefined & registers.active;
        if undefined != 0 {
            // One fragment need not cost the whole picture.
            if self.setting.given.is_none() || self.program.model != ExecutionModel::Fragment {
                return Err(Halt::Undefined("branched on an undefined value"));
            }
            self.wave.alive &= !undefined;
            self.wave.lost |= undefined & !self.wave.discarded;
            registers.activate(registers.active & !undefined);
        }
        let (mut groups, mut count) = ([(0, 0); MAX_LANES], 0);
        registers.work += registers.active.count_ones() as u64 / 2;
        each_lane!(lane in registers.active => {
            let (block, mut group) = (target(registers.bits(&selector, lane)), 0);
            while group < count && groups[group].0 != block {
                group += 1;
            }
            count += (group == count) as usize;
            groups[group] = (block, groups[group].1 | 1u64 << lane);
        });
        while count > 0 {
            count -= 1;
            self.wave.send(groups[count].0, groups[count].1);
        }
        Ok(Stop::End)
    }

    #[inline(never)]
    fn special(&mut self, index: u32) -> Outcome {
        let special = &self.program.specials[index as usize];
        let registers = &mut self.wave.registers;
        let lanes = if special.family == Family::Matrix {
            1
        } else {
            registers.active.count_ones() as u64
        };
        registers.work += lanes * (4 + special.result.count.min(16) as u64);
        self.known_cause = None;
        if let Some(host) = self.setting.given
            && host.special(self, special)?
        {
            return Ok(());
        }
        match special.family {
            Family::Atomic => self.atomic(special),
            Family::Derivative => self.derivative(special),
            Family::Image => self.image(special),
            Family::Matrix => self.cooperative_matrix(special),
            Family::RayQuery => self.ray_query(special),
            Family::Stage => self.stage(special),
            Family::Subgroup => self.subgroup(special),
            Family::Swizzle => self.swizzle(special),
        }
    }

    #[inline(always)]
    pub fn invocation(&self, lane: usize) -> u32 {
        self.setting.launch.invocations[self.wave.first + lane]
    }

    fn record(&mut self, lane: usize, event: u32, leaf: Leaf, value: Option<u64>) -> Outcome {
        if self.machine.records.len() >= MAX_RECORDS {
            return Err(Halt::Limit("outputs"));
        }
        self.wave.registers.work += 2;
        let invocation = self.invocation(lane);
        self.machine.records.push(Record {
            invocation,
            event,
            leaf,
            value,
        });
        Ok(())
    }
}
