//! Shadows one invocation, step by step, with the terms that it computes.
//!
//! The terms only guide a search, and say what a run has shown. Where a step is not modelled, a slot's term no longer
//! has the slot's value, and gives way to a constant.

use spirv::Op;

use super::Run;
use super::stage_inputs::Source;
use super::tracer::{Lane, MAX_TERMS, Tracer};
use crate::interp::code::{Access, Family, Map, Space, Special, Step, Val, slots_at};
use crate::interp::inputs::key;
use crate::interp::number::{Num, mix};
use crate::interp::registers::each_lane;
use crate::interp::resources::{Resource, Texel, element};
use crate::interp::scalar::ScalarFn;
use crate::interp::terms::{Kind, Sink, Target, TermId, Trace, Variable, tag};

/// How many of a switch's cases become guards.
const MAX_CASES: usize = 256;
/// Sets a shared cell's number apart from any address.
const SHARED: u64 = 0x7FFF << 48;

const EQUAL: ScalarFn = |_, a, b, _| Some((a == b) as u64);
const DIGIT: ScalarFn = |_, number, unit, base| number.checked_div(unit)?.checked_rem(base);
const MULTIPLY_ADD: ScalarFn = |_, a, b, c| Some(a.wrapping_mul(b).wrapping_add(c));
const AT_LEVEL: ScalarFn = |_, size, level, _| Some(size.checked_shr(level as u32)?.max(1));
const PIXEL_CENTRE: ScalarFn =
    |n, x, _, _| Some(n.to.encode(super::stage_inputs::pixel(n.from.decode(x)) as f64 + 0.5));

impl Run<'_> {
    /// Is called before each step, if the machine has a tracer.
    #[inline(never)]
    pub(super) fn trace_step(&mut self, at: usize) {
        let Some(mut tracer) = self.machine.tracer.take() else {
            return;
        };
        let lane = self.setting.launch.focus.wrapping_sub(self.wave.first);
        let is_active = lane < 64 && self.wave.registers.active >> lane & 1 != 0;
        let (finished, trace) = (tracer.pending.take(), &mut tracer.trace);
        trace.is_cut = trace
            .terms
            .len()
            .max(trace.sinks.len())
            .max(trace.touches.len())
            .max(trace.guards.len())
            > MAX_TERMS;
        if let Some((wanted, salt)) = tracer.jitter {
            if let Some(done) =
                finished.filter(|&done| wanted == 0 || self.tags_at(&tracer, done) & wanted != 0)
            {
                self.jitter(done, salt);
            }
            tracer.pending = matches!(self.program.steps[at], Step::Map(_)).then_some(at);
        } else {
            if self.tags_at(&tracer, at) & tag::UNIFORM != 0 {
                self.note_scattering(&mut tracer.trace, at);
            }
            if is_active && !tracer.trace.is_cut {
                if let Some(done) = finished {
                    let mut traced = self.lane_at(&mut tracer, done, lane);
                    self.trace_after(&mut traced, done);
                }
                let mut traced = self.lane_at(&mut tracer, at, lane);
                self.trace_before(&mut traced, at);
            }
        }
        self.machine.tracer = Some(tracer);
    }

    #[inline(always)]
    fn tags_at(&self, tracer: &Tracer, step: usize) -> u16 {
        let origin = self.program.origins[step] as usize;
        if origin < tracer.tags.len() {
            tracer.tags[origin]
        } else {
            0
        }
    }

    #[inline(always)]
    fn lane_at<'t>(&self, tracer: &'t mut Tracer, step: usize, lane: usize) -> Lane<'t> {
        Lane {
            lane,
            origin: self.program.origins[step],
            tags: self.tags_at(tracer, step),
            tracer,
        }
    }

    /// The first two salts move every result the same way, and the others each at random.
    fn jitter(&mut self, step: usize, salt: u64) {
        let Step::Map(Map {
            to, count, nums, ..
        }) = self.program.steps[step]
        else {
            return;
        };
        let (registers, num) = (&mut self.wave.registers, nums.to);
        for slot in (to..to + count).filter(|_| num.is_float()) {
            each_lane!(lane in registers.active => {
                let is_ordinary = |bits: &u64| num.decode(*bits).is_finite() && bits & !num.sign_bit() > 4;
                if let Some(bits) = registers.get(slot, lane).filter(is_ordinary) {
                    let word = if salt < 2 { salt } else { mix(mix(salt, step as u64), bits) };
                    let steps = 2 - (word >> 1 & 1);
                    registers.set(slot, lane, Some(if word & 1 == 0 { bits + steps } else { bits - steps }));
                }
            });
        }
    }

    fn note_scattering(&self, trace: &mut Trace, step: usize) {
        let slot = match self.program.steps[step] {
            Step::Load(access) | Step::Store(access) => access.pointer,
            Step::Special(index) => match self.program.specials[index as usize]
                .args
                .iter()
                .find(|arg| arg.count > 0)
            {
                Some(first) => first.slot,
                None => return,
            },
            _ => return,
        };
        let (registers, origin, mut first) =
            (&self.wave.registers, self.program.origins[step], None);
        each_lane!(lane in registers.active & !self.wave.discarded => {
            if let Some(address) = registers.get(slot, lane)
                && element(*first.get_or_insert(address)) != element(address)
                && trace.scattered.iter().all(|known| known.1 != origin)
            {
                trace.scattered.push((address, origin));
            }
        });
    }

    fn trace_before(&self, traced: &mut Lane, step: usize) {
        let registers = &self.wave.registers;
        match self.program.steps[step] {
            Step::Copy { to, from, count } => traced.copy(registers, to, from, count, 0),
            Step::Forget { to, count } => {
                traced.tracer.shadow[to as usize..(to + count) as usize].fill(0)
            }
            Step::Map(ref map) => traced.map(registers, map),
            Step::Select {
                to,
                count,
                condition,
                stride,
                yes,
                no,
            } => {
                for index in 0..count {
                    traced.select(
                        registers,
                        to + index,
                        [condition + index * stride, yes + index, no + index],
                    );
                }
            }
            Step::Store(ref access) => self.trace_store(traced, access),
            Step::Load(_) => traced.tracer.pending = Some(step),
            Step::Special(index) => {
                self.trace_operands(traced, &self.program.specials[index as usize]);
                traced.tracer.pending = Some(step);
            }
            Step::Branch { condition, yes, no } if traced.is_shadowed(condition) => {
                let term = traced.term(registers, condition, Num::Bool);
                let (term, holds) = (traced.pass(term, 0), traced.value(term) == Some(1));
                traced.guard(term, if holds { no } else { yes });
            }
            Step::Switch {
                selector,
                default,
                first,
                end,
            } if traced.is_shadowed(selector) => {
                let term = traced.term(registers, selector, Num::U32);
                let num = traced.tracer.trace.term(term).num;
                for &(case, target) in self.program.cases[first as usize..end as usize]
                    .iter()
                    .take(MAX_CASES)
                {
                    let args = [term, traced.constant(case), 0];
                    let is_taken = traced.apply(EQUAL, num, Num::Bool, args);
                    traced.guard(
                        is_taken,
                        if traced.value(term) == Some(case) {
                            default
                        } else {
                            target
                        },
                    );
                }
            }
            _ => {}
        }
    }

    fn trace_after(&mut self, traced: &mut Lane, step: usize) {
        match self.program.steps[step] {
            Step::Load(ref access) => self.trace_load(traced, access),
            Step::Special(index) => {
                self.trace_result(traced, &self.program.specials[index as usize])
            }
            _ => {}
        }
    }

    fn trace_store(&self, traced: &mut Lane, access: &Access) {
        let registers = &self.wave.registers;
        let pointer = traced.term(registers, access.pointer, Num::Address);
        let Some(address) = traced.value(pointer) else {
            return;
        };
        if access.space == Space::Registers {
            if let Some(first) = slots_at(address, access.count, traced.tracer.shadow.len()) {
                traced.copy(registers, first, access.value, access.count, pointer);
            }
            return;
        }
        let is_output =
            access.space.has_bytes() && self.resources.resource(address) != Resource::Workgroup;
        for index in 0..access.count.min(MAX_TERMS as u32) {
            let (address, num) = self.scalar_at(access, address, index);
            if is_output {
                traced.touch(pointer, address, true);
            }
            let value = traced.term(registers, access.value + index, num);
            let value = traced.pass(value, 0);
            traced.tracer.stored.insert(address, value);
            let target = if is_output {
                Target::Memory(address)
            } else {
                Target::Shared
            };
            traced.tracer.trace.sinks.push(Sink {
                target,
                value,
                pointer,
            });
        }
    }

    /// The address and the kind of one scalar of an access to memory.
    fn scalar_at(&self, access: &Access, address: u64, index: u32) -> (u64, Num) {
        if !access.space.has_bytes() {
            return (
                SHARED | (address as u32).wrapping_add(index) as u64,
                Num::U32,
            );
        }
        let (offset, num) = self.program.fields[(access.fields + index) as usize];
        (address.wrapping_add(offset as u64), num)
    }

    fn trace_load(&self, traced: &mut Lane, access: &Access) {
        let registers = &self.wave.registers;
        let pointer = traced.term(registers, access.pointer, Num::Address);
        let Some(start) = traced.value(pointer) else {
            return;
        };
        if access.space == Space::Registers {
            if let Some(first) = slots_at(start, access.count, traced.tracer.shadow.len()) {
                traced.copy(registers, access.value, first, access.count, pointer);
            }
            return;
        }
        for index in 0..access.count.min(MAX_TERMS as u32) {
            let value = registers.get(access.value + index, traced.lane);
            let term = match access.space {
                Space::Handles => traced.push(Kind::Copy, [pointer, 0, 0], value, Num::Handle),
                Space::Inputs => match slots_at(start, access.count, self.program.inputs.len()) {
                    Some(first) => {
                        let input = self.trace_stage_input(traced, first + index, value);
                        traced.pass(input, pointer)
                    }
                    None => 0,
                },
                _ => {
                    let (address, num) = self.scalar_at(access, start, index);
                    if access.space.has_bytes() {
                        traced.touch(pointer, address, false);
                    }
                    match traced.tracer.stored.get(&address) {
                        Some(&own) if traced.value(own) == value => traced.pass(own, pointer),
                        _ if access.space.has_bytes() && self.is_initial(address, num, value) => {
                            traced.push(
                                Kind::Memory(address.wrapping_sub(start) as u32),
                                [pointer, 0, 0],
                                value,
                                num,
                            )
                        }
                        _ => {
                            let digest = traced.digest(
                                registers,
                                &[Val {
                                    slot: access.pointer,
                                    count: 1,
                                    ..Val::default()
                                }],
                            );
                            traced.push(Kind::Opaque, [digest, 0, 0], value, num)
                        }
                    }
                }
            };
            traced.tracer.shadow[(access.value + index) as usize] = term;
        }
    }

    fn is_initial(&self, address: u64, num: Num, value: Option<u64>) -> bool {
        let (key, bulk) = self.resources.key(address);
        self.resources.resource(address) != Resource::Workgroup
            && value == Some(self.setting.inputs.value(key, num, bulk))
    }

    fn trace_stage_input(&self, traced: &mut Lane, place: u32, value: Option<u64>) -> TermId {
        let (leaf, launch, size) = (
            &self.program.inputs[place as usize],
            self.setting.launch,
            self.program.local_size,
        );
        let digit = |traced: &mut Lane, unit: u32, base: u32| {
            let index = Variable::within(key::FOCUS, 0, size.iter().product::<u32>() - 1);
            let index = traced.input(
                index,
                Some(self.invocation(traced.lane) as u64),
                tag::VARYING,
            );
            let args = [
                index,
                traced.constant(unit as u64),
                traced.constant(base as u64),
            ];
            traced.apply(DIGIT, Num::U32, leaf.num, args)
        };
        let local = |traced: &mut Lane, axis: usize| {
            digit(traced, size[..axis].iter().product(), size[axis])
        };
        let group = |traced: &mut Lane, axis: usize| {
            traced.input(
                key::workgroup(axis),
                Some(launch.workgroup[axis] as u64),
                tag::BY_WORKGROUP,
            )
        };
        match self.source_of(leaf) {
            Source::Fixed => traced.push(Kind::Opaque, [0; 3], value, leaf.num),
            Source::Uniform(variable) => traced.input(variable, value, 0),
            Source::Varying(variable) => traced.input(variable, value, tag::VARYING),
            Source::Pixel(variable) => {
                let position = traced.input(variable, value, tag::VARYING);
                traced.apply(PIXEL_CENTRE, leaf.num, leaf.num, [position, 0, 0])
            }
            Source::Digit { unit, base } => digit(traced, unit, base),
            Source::Local(axis) => local(traced, axis),
            Source::Workgroup(axis) => group(traced, axis),
            Source::Global(axis) => {
                let args = [
                    group(traced, axis),
                    traced.constant(size[axis] as u64),
                    local(traced, axis),
                ];
                traced.apply(MULTIPLY_ADD, Num::U32, leaf.num, args)
            }
            Source::Workgroups(axis) => {
                let later = (launch.workgroups[axis] - launch.workgroup[axis]) as u64;
                let later = traced.input(key::workgroups_left(axis), Some(later), 0);
                let args = [group(traced, axis), traced.constant(1), later];
                traced.apply(MULTIPLY_ADD, Num::U32, leaf.num, args)
            }
        }
    }

    /// Notes what a special step gives out.
    fn trace_operands(&self, traced: &mut Lane, special: &Special) {
        let registers = &self.wave.registers;
        let is_atomic = special.family == Family::Atomic;
        let gives_out = match special.op {
            Op::ImageWrite | Op::CooperativeMatrixStoreKHR => true,
            Op::ArrayLength | Op::AtomicLoad => false,
            _ => is_atomic || matches!(special.family, Family::Stage | Family::RayQuery),
        };
        let first = special.arg(is_atomic as usize);
        if first.count > 0
            && (special.family == Family::Image
                || is_atomic && special.arg(0).slot != Space::Shared as u32)
        {
            let pointer = traced.term(registers, first.slot, first.num);
            if let Some(address) = traced.value(pointer) {
                traced.touch(pointer, address, is_atomic && gives_out);
            }
        }
        if !gives_out {
            return;
        }
        for &operand in &special.args {
            traced.sink_operand(registers, operand);
        }
        match special.op {
            Op::EmitVertex | Op::EmitStreamVertex | Op::ReportIntersectionKHR => {
                for output in self
                    .program
                    .outputs
                    .iter()
                    .filter(|output| output.space == Space::Registers)
                {
                    traced.sink_operand(
                        registers,
                        Val {
                            slot: output.first,
                            count: output.leaves.len() as u32,
                            ..Val::default()
                        },
                    );
                }
            }
            // A payload is handed over by its pointer.
            _ if special.family == Family::Stage && special.op != Op::EmitMeshTasksEXT => {
                let pointer = special
                    .args
                    .last()
                    .filter(|last| last.num == Num::Address && last.ty != 0);
                if let Some(address) =
                    pointer.and_then(|pointer| registers.get(pointer.slot, traced.lane))
                {
                    let count = ((address >> 32) as u32).saturating_sub(address as u32);
                    if let Some(slot) = slots_at(address, count, traced.tracer.shadow.len()) {
                        traced.sink_operand(
                            registers,
                            Val {
                                slot,
                                count,
                                ..Val::default()
                            },
                        );
                    }
                }
            }
            _ => {}
        }
    }

    fn trace_result(&mut self, traced: &mut Lane, special: &Special) {
        let result = special.result;
        let digest = traced.digest(&self.wave.registers, &special.args);
        for index in 0..result.count.min(MAX_TERMS as u32) {
            let value = self.wave.registers.get(result.slot + index, traced.lane);
            let term = match self.variable_of(special, index, traced.lane, value) {
                Some(size) if special.op == Op::ImageQuerySizeLod => {
                    let level = traced.term(&self.wave.registers, special.arg(1).slot, Num::U32);
                    let full = traced.input(size, Some(self.seeded_size(size)), 0);
                    let term = traced.apply(AT_LEVEL, Num::U32, result.num, [full, level, 0]);
                    if traced.value(term) == value {
                        term
                    } else {
                        full
                    }
                }
                Some(variable) => {
                    traced.push(Kind::Input(variable), [digest, 0, 0], value, result.num)
                }
                None => traced.push(Kind::Opaque, [digest, 0, 0], value, result.num),
            };
            traced.tracer.shadow[(result.slot + index) as usize] = term;
        }
    }

    /// The input that one scalar of a special step's result is, if it is one.
    fn variable_of(
        &mut self,
        special: &Special,
        index: u32,
        lane: usize,
        value: Option<u64>,
    ) -> Option<Variable> {
        let (registers, num) = (&self.wave.registers, special.result.num);
        let first = registers
            .component(special.arg(0), 0, lane)
            .filter(|_| value.is_some())?;
        match special.op {
            Op::ArrayLength => Some(key::array_length(self.resources.key(first).0)),
            Op::ImageRead => {
                let mut position = [0; 4];
                for axis in 0..special.arg(1).count.min(3) {
                    position[axis as usize] =
                        registers.component(special.arg(1), axis, lane)? as i32;
                }
                let address = self
                    .resources
                    .texel_address(Texel {
                        image: first,
                        position,
                    })
                    .ok()?
                    + 8 * index as u64;
                self.is_initial(address, num, value)
                    .then(|| Variable::free(self.resources.key(address).0, num))
            }
            _ if special.family == Family::Image => self.image_variable(special, first, index),
            _ => None,
        }
    }
}
