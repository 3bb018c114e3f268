//! What the machine tells its checker, before and after each step.

use spirv::{BuiltIn, Op, StorageClass};

use super::Run;
use crate::interp::check::{Bounds, Cause, Checker, Sink, Spot, Stamp, Touch, Trouble};
use crate::interp::code::{Access, Family, Halt, Map, Output, Space, Special, Step, slots_at};
use crate::interp::interface::{Leaf, Place};
use crate::interp::number::Num;
use crate::interp::registers::{MAX_LANES, each_lane};
use crate::interp::resources::Resource;
use crate::interp::survey::has_implicit_lod;

/// The first lane of each quad.
const QUADS: u64 = 0x1111_1111_1111_1111;

/// The lanes of the quads that hold any of `lanes`.
pub(crate) fn quads_of(lanes: u64) -> u64 {
    ((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & QUADS) * 0xF
}

impl Run<'_> {
    #[inline(always)]
    pub(crate) fn checker(&mut self) -> &mut Checker {
        let checker = self.machine.checker.as_deref_mut();
        checker.expect("only a machine with a checker watches")
    }

    /// Reports a fault of the current step, in the first of `lanes`.
    pub(crate) fn report(&mut self, trouble: Trouble, lanes: u64) {
        let (step, invocation) = (self.step, self.invocation(lanes.trailing_zeros() as usize));
        self.checker().report(trouble, step, invocation);
    }

    /// The wave starts or goes on.
    pub(super) fn watch_wave(&mut self) {
        let (phase, size) = (self.wave.phase, self.setting.launch.invocations.len());
        self.checker().resume(phase, size);
        self.wave.blame.resize(self.program.slots.len(), 0);
        self.set_subgroup();
    }

    fn set_subgroup(&mut self) {
        let ends =
            [0, self.wave.registers.all().ilog2() as usize].map(|lane| self.invocation(lane));
        let (met_at, races) = (self.wave.met_at, &mut self.checker().races);
        races.set_subgroup(ends[0].min(ends[1]), ends[0].max(ends[1]), met_at);
    }

    pub(super) fn watch_block(&mut self, block: u32) {
        let lanes = self.effective().count_ones() as u64;
        self.checker().entries[block as usize] += lanes;
    }

    pub(super) fn watch_halt(&mut self, halt: &Halt) {
        let Some(checker) = &mut self.machine.checker else {
            return;
        };
        let open = self.wave.stack.iter();
        let longest = open
            .map(|&merge| checker.trips[merge as usize])
            .max_by_key(|trips| trips.1);
        checker.halted_at = match longest {
            Some((step, 1..)) if *halt == Halt::OutOfSteps => step,
            _ => self.step,
        };
    }

    /// The active lanes in which a slot is undefined.
    #[inline(always)]
    fn undefined(&self, slot: u32) -> u64 {
        self.wave.registers.undefined(slot) & self.wave.registers.active
    }

    /// Makes the current step the source of an undefined value.
    fn cause(&mut self, cause: Cause) -> u32 {
        let step = self.step;
        self.checker().causes[step as usize] = cause;
        step
    }

    /// The step that made a slot undefined. For one that was never written, that is the step that reads it.
    fn blame(&mut self, slot: u32) -> u32 {
        match self.wave.blame[slot as usize] {
            0 => self.cause(Cause::Uninitialized),
            step => step,
        }
    }

    /// Reports a slot that is undefined in any of `lanes`.
    #[inline(always)]
    pub(crate) fn sink(&mut self, slot: u32, lanes: u64, sink: Sink) {
        let lanes = lanes & self.wave.registers.undefined(slot);
        if lanes != 0 {
            self.reach_sink(slot, lanes, sink);
        }
    }

    fn reach_sink(&mut self, slot: u32, lanes: u64, sink: Sink) {
        let source = self.blame(slot);
        let trouble = match (self.checker().causes[source as usize], sink) {
            (Cause::Index { index, length }, Sink::Address) => {
                Trouble::OutOfBounds(Bounds::Array { index, length })
            }
            (Cause::Reported, _) => return,
            (cause, _) => Trouble::Undefined {
                source,
                cause,
                sink,
            },
        };
        self.report(trouble, lanes);
    }

    /// The active lanes that are no helpers.
    fn effective(&self) -> u64 {
        self.wave.registers.active & !self.wave.discarded
    }

    /// Runs before each step that needs more than registers.
    pub(super) fn before(&mut self, step: &Step) {
        match *step {
            Step::Load(ref access) => self.before_access(access, Touch::Read),
            Step::Store(ref access) => self.before_access(access, Touch::Write),
            Step::Special(index) => self.before_special(&self.program.specials[index as usize]),
            Step::Branch {
                condition: slot, ..
            }
            | Step::Switch { selector: slot, .. } => {
                self.sink(slot, self.effective(), Sink::Branch)
            }
            Step::Gather(merge) => {
                let (step, is_open) = (self.step, self.wave.waiting[merge as usize].is_some());
                let trips = &mut self.checker().trips[merge as usize];
                *trips = (step, if is_open { trips.1 + 1 } else { 0 });
            }
            Step::Barrier { .. } => {
                let (step, active) = (self.step, self.wave.registers.active);
                let first = self.invocation(active.trailing_zeros() as usize);
                self.checker().arrive(step, first, active.count_ones());
                self.wave.phase += 1;
            }
            _ => {}
        }
    }

    fn before_access(&mut self, access: &Access, touch: Touch) {
        let (pointer, lanes) = (access.pointer, self.effective());
        self.sink(pointer, lanes, Sink::Address);
        let lanes = lanes & !self.wave.registers.undefined(pointer);
        if lanes == 0 {
            return;
        }
        match access.space {
            Space::Shared => self.watch_cells(access, touch, lanes),
            Space::Buffers | Space::Device => self.watch_bytes(access, touch, lanes),
            Space::Registers if touch == Touch::Write => {
                for index in 0..access.count {
                    each_lane!(lane in self.undefined(access.value + index) & lanes => {
                        if let Some(first) = self.pointee(access, lane, self.program.slots.len()) {
                            self.wave.blame[(first + index) as usize] = self.blame(access.value + index);
                        }
                    });
                }
            }
            _ => {}
        }
    }

    /// The first slot or cell that a lane accesses, in a space of `size`.
    #[inline(always)]
    fn pointee(&self, access: &Access, lane: usize, size: usize) -> Option<u32> {
        let address = self.wave.registers.get(access.pointer, lane)?;
        slots_at(address, access.count, size)
    }

    fn watch_cells(&mut self, access: &Access, touch: Touch, lanes: u64) {
        let (mut addresses, size) = ([0; MAX_LANES], self.program.shared_cells as usize);
        self.wave.registers.read_all(access.pointer, &mut addresses);
        for index in 0..access.count {
            let cell = |lane: usize| {
                Some(Spot::Cell(
                    slots_at(addresses[lane], access.count, size)? + index,
                ))
            };
            self.touch_each(access, index, touch, lanes, cell);
        }
    }

    fn watch_bytes(&mut self, access: &Access, touch: Touch, lanes: u64) {
        let first = self
            .wave
            .registers
            .get(access.pointer, lanes.trailing_zeros() as usize);
        let first = first.unwrap_or(0);
        if access.space == Space::Buffers {
            self.watch_descriptor(access.pointer, !0 << 32);
        }
        if touch == Touch::Write && self.resources.resource(first) != Resource::Workgroup {
            (0..access.count)
                .for_each(|index| self.sink(access.value + index, lanes, Sink::Memory));
        }
        if self
            .setting
            .given
            .is_some_and(|host| host.is_constant(first))
        {
            return;
        }
        let fields = &self.program.fields[access.fields as usize..][..access.count as usize];
        let mut addresses = [0; MAX_LANES];
        self.wave.registers.read_all(access.pointer, &mut addresses);
        for (index, field) in (0..).zip(fields) {
            let scalar =
                |lane: usize| Some(Spot::Address(addresses[lane].wrapping_add(field.0 as u64)));
            self.touch_each(access, index, touch, lanes, scalar);
        }
    }

    /// Notes each lane's access to one scalar of a load or a store.
    #[inline(always)]
    fn touch_each(
        &mut self,
        access: &Access,
        index: u32,
        touch: Touch,
        mut lanes: u64,
        spot: impl Fn(usize) -> Option<Spot>,
    ) {
        let (slot, mut values, mut undefined, mut blame) =
            (access.value + index, [0; MAX_LANES], 0, 0);
        if touch == Touch::Write {
            self.wave.registers.read_all(slot, &mut values);
            undefined = self.undefined(slot);
            blame = if undefined != 0 { self.blame(slot) } else { 0 };
        } else if self.wave.registers.uniform(access.pointer).is_some() {
            // Two readers of one scalar stand for all.
            let rest = lanes & (lanes - 1);
            lanes &= !(rest & rest.wrapping_sub(1));
        }
        let (step, invocations) = (
            self.step,
            &self.setting.launch.invocations[self.wave.first..],
        );
        let (races, mut found) = (&mut self.checker().races, None);
        each_lane!(lane in lanes => {
            let stamp = Stamp { time: 0, step, invocation: invocations[lane] as u16, touch };
            let written = if undefined >> lane & 1 == 0 { Ok(values[lane]) } else { Err(blame) };
            if let Some(spot) = spot(lane) && let Some(other) = races.access(spot, stamp, written) {
                found = found.or(Some((lane, other)));
            }
        });
        if let Some((lane, other)) = found {
            self.report_race(touch, other, lane);
        }
    }

    /// Notes an access of an atomic, an image or a cooperative matrix, if there is a checker.
    pub(crate) fn touch(&mut self, spot: Spot, touch: Touch, value: Option<u64>, lane: usize) {
        if self.machine.checker.is_some() && self.wave.discarded >> lane & 1 == 0 {
            let written = value.ok_or_else(|| self.cause(Cause::Reported));
            let stamp = Stamp {
                time: 0,
                step: self.step,
                invocation: self.invocation(lane) as u16,
                touch,
            };
            if let Some(other) = self.checker().races.access(spot, stamp, written) {
                self.report_race(touch, other, lane);
            }
        }
    }

    #[cold]
    fn report_race(&mut self, touch: Touch, other: Stamp, lane: usize) {
        let other_group = self.checker().races.other_group(&other);
        self.report(
            Trouble::Race {
                touch,
                other,
                other_group,
            },
            1 << lane,
        );
    }

    /// Reports lanes that differ in those bits of a pointer or a handle which name the descriptor.
    fn watch_descriptor(&mut self, slot: u32, bits: u64) {
        let registers = &self.wave.registers;
        let lanes = self.effective() & !registers.undefined(slot);
        if registers.differ(slot, lanes, bits) {
            self.report(Trouble::Index, lanes);
        }
    }

    fn before_special(&mut self, special: &Special) {
        let lanes = self.effective();
        let sink = match (special.family, special.op) {
            (Family::Stage, Op::ControlBarrier) => {
                self.wave.met_at = self.checker().races.tick();
                return self.set_subgroup();
            }
            (Family::Atomic, _)
            | (_, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR) => {
                self.sink(special.arg(1).slot, lanes, Sink::Address);
                if special.arg(0).slot == Space::Buffers as u32 {
                    self.watch_descriptor(special.arg(1).slot, !0 << 32);
                }
                Some((2, Sink::Memory))
            }
            (Family::Image, op) => {
                self.sink(special.arg(0).slot, lanes, Sink::Address);
                self.watch_descriptor(special.arg(0).slot, !0);
                // A host knows which channels count, and which writes fall outside.
                (op == Op::ImageWrite && self.setting.given.is_none()).then_some((1, Sink::Memory))
            }
            (Family::Stage, Op::ExtInst | Op::Nop) => None,
            (Family::Stage, _) => Some((0, Sink::Command)),
            _ => None,
        };
        if let Some((first, sink)) = sink {
            for arg in special.args.iter().skip(first) {
                (0..arg.count).for_each(|index| self.sink(arg.slot + index, lanes, sink));
            }
        }
        if needs_quad(special) {
            let elsewhere = self.wave.alive & !self.wave.registers.active;
            if lanes & quads_of(elsewhere) != 0 {
                self.report(Trouble::Derivative, lanes & quads_of(elsewhere));
            }
        }
    }

    /// Runs after each step that has left slots undefined, and says what is to blame.
    #[inline(never)]
    pub(super) fn after(&mut self, step: &Step) {
        self.wave.registers.tainted = 0;
        let (to, count) = match *step {
            Step::Copy { to, count, .. } | Step::Select { to, count, .. } => (to, count),
            Step::Map(ref map) => (map.to, map.count),
            Step::Load(ref access) => (access.value, access.count),
            Step::Special(index) => {
                let result = self.program.specials[index as usize].result;
                (result.slot, result.count)
            }
            Step::Forget { to, count } => {
                return self.wave.blame[to as usize..][..count as usize].fill(0);
            }
            _ => return,
        };
        for index in 0..count {
            let lanes = self.undefined(to + index);
            if lanes != 0 {
                self.wave.blame[(to + index) as usize] = self.source(step, index, lanes);
            }
        }
    }

    /// The step to blame for one scalar of a step's result, which is undefined in `lanes`.
    #[inline(never)]
    fn source(&mut self, step: &Step, index: u32, lanes: u64) -> u32 {
        let lane = lanes.trailing_zeros() as usize;
        let registers = &self.wave.registers;
        let is_undefined = |slot: &u32| registers.get(*slot, lane).is_none();
        let operand = match *step {
            Step::Copy { from, .. } => Some(from + index),
            Step::Select {
                condition,
                stride,
                yes,
                no,
                ..
            } => Some(match registers.get(condition + index * stride, lane) {
                Some(holds) => index + if holds != 0 { yes } else { no },
                None => condition + index * stride,
            }),
            Step::Map(ref map) => {
                let mut args = (0..3).map(|at| map.args[at] + index * map.strides[at] as u32);
                match args.find(is_undefined) {
                    None => return self.cause(self.map_cause(map, lane)),
                    found => found,
                }
            }
            Step::Load(ref access) => return self.load_source(access, index, lane),
            Step::Special(number) => {
                let special = &self.program.specials[number as usize];
                let mut args = special
                    .args
                    .iter()
                    .flat_map(|arg| arg.slot..arg.slot + arg.count);
                // A lane also reads its neighbours' operands.
                match args.find(|&slot| self.undefined(slot) != 0) {
                    None => return self.cause(self.special_cause(special, lane)),
                    found => found,
                }
            }
            _ => None,
        };
        operand.map_or(0, |slot| self.blame(slot))
    }

    fn map_cause(&self, map: &Map, lane: usize) -> Cause {
        let [index, _, shape] = map.args.map(|slot| self.wave.registers.get(slot, lane));
        match (map.nums.from, map.nums.to, index, shape) {
            (from, Num::Address, Some(index), Some(shape)) if from != Num::Address => {
                Cause::Index {
                    index: from.signed(index),
                    length: (shape >> 32) as u32,
                }
            }
            _ => Cause::Operation,
        }
    }

    fn special_cause(&self, special: &Special, lane: usize) -> Cause {
        if let Some(cause) = self.known_cause {
            return cause;
        }
        let is_quad_cut = quads_of(!self.wave.alive & self.wave.registers.all()) >> lane & 1 != 0;
        match special.family {
            _ if needs_quad(special) && is_quad_cut => Cause::Discard,
            Family::Atomic | Family::Matrix if special.arg(0).slot == Space::Shared as u32 => {
                Cause::Uninitialized
            }
            Family::Atomic | Family::Matrix | Family::Derivative => Cause::Reported,
            Family::Image
                if needs_quad(special)
                    && quads_of(!self.wave.registers.active) >> lane & 1 != 0 =>
            {
                Cause::Reported
            }
            Family::Image if self.setting.given.is_none() => Cause::Reported,
            _ => Cause::Operation,
        }
    }

    fn load_source(&mut self, access: &Access, index: u32, lane: usize) -> u32 {
        let Some(address) = self.wave.registers.get(access.pointer, lane) else {
            return self.cause(Cause::Reported);
        };
        let spot = match access.space {
            Space::Registers => match self.pointee(access, lane, self.program.slots.len()) {
                Some(first) => return self.blame(first + index),
                None => None,
            },
            Space::Shared => self
                .pointee(access, lane, self.program.shared_cells as usize)
                .map(|first| Spot::Cell(first + index)),
            Space::Buffers if self.resources.resource(address) == Resource::Workgroup => {
                let offset = self.program.fields[(access.fields + index) as usize].0;
                Some(Spot::Address(address.wrapping_add(offset as u64)))
            }
            Space::Inputs => return self.cause(Cause::Uninitialized),
            _ => None,
        };
        match spot.map(|spot| *self.checker().races.shadow(spot)) {
            Some(shadow) if shadow.blame != 0 => shadow.blame,
            Some(shadow) if !shadow.is_written() => self.cause(Cause::Uninitialized),
            _ => self.cause(Cause::Reported),
        }
    }

    /// A lane leaves a scalar of an output undefined.
    #[cold]
    pub(super) fn watch_output(&mut self, output: &Output, slot: u32, leaf: Leaf, lane: usize) {
        if self.wave.blame[slot as usize] != 0 {
            return self.reach_sink(slot, 1 << lane, Sink::Output(leaf));
        }
        // Compilers declare the other built-ins whether or not the shader has a use for them.
        let is_needed = match leaf.place {
            Place::BuiltIn { built_in, .. } => built_in == BuiltIn::FragDepth as u32,
            _ => output.class == StorageClass::Output,
        };
        if is_needed {
            self.report(Trouble::Unwritten(leaf), 1 << lane);
        }
    }
}

fn needs_quad(special: &Special) -> bool {
    special.family == Family::Derivative || has_implicit_lod(special.op)
}
