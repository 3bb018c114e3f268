//! Shadows one invocation, step by step, with the terms that it computes.
//!
//! The terms only guide a search, and say what a run has shown. Where a step is not modelled, a slot's term no longer
//! has the slot's value, and gives way to a constant.

use std::collections::HashMap;
use std::rc::Rc;

use spirv::Op;

use super::stage_inputs::Source;
use super::{Record, Run};
use crate::interp::code::{Access, Family, Map, Program, Space, Special, Step, Val, slots_at};
use crate::interp::inputs::key;
use crate::interp::number::{Num, mix};
use crate::interp::registers::{Registers, each_lane};
use crate::interp::resources::{Resource, Texel, element};
use crate::interp::scalar::{Nums, ScalarFn};
use crate::interp::terms::{Guard, Kind, Sink, Target, Term, TermId, Touch, Trace, Variable, tag};

/// The most terms, sinks or touches in a trace.
const MAX_TERMS: usize = 1 << 16;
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
/// Adds a weighted operand to a digest, so that close operands give close digests.
const DIGEST: ScalarFn = |n, operand, digest, weight| {
    let part = super::image::contribution(weight, n.from.decode(operand)).unwrap_or(0.0);
    Some((f64::from_bits(digest) + part).to_bits())
};

/// Watches a run: it records a trace, or else makes floats round differently.
pub(crate) struct Tracer {
    trace: Trace,
    /// For each of the module's instructions.
    tags: Rc<[u16]>,
    /// Moves the results of the instructions that have these tags by a few steps, in a way that the salt chooses.
    jitter: Option<(u16, u64)>,
    /// Each slot's term, or zero.
    shadow: Vec<TermId>,
    /// The terms that the invocation has stored, by address.
    stored: HashMap<u64, TermId>,
    /// The step that has just run, if its result is wanted.
    pending: Option<usize>,
    /// The last two aliased writes that went through different variables.
    aliased_writes: [u64; 2],
    operands_sunk: u32,
}

impl Tracer {
    pub fn new(program: &Program, tags: Rc<[u16]>) -> Box<Self> {
        let zero = Term {
            kind: Kind::Constant,
            args: [0; 3],
            value: Some(0),
            num: Num::U32,
            tags: 0,
            origin: 0,
            hash: hash_of_constant(Some(0)),
        };
        Box::new(Self {
            trace: Trace {
                terms: vec![zero],
                ..Trace::default()
            },
            tags,
            jitter: None,
            shadow: vec![0; program.slots.len()],
            stored: HashMap::new(),
            pending: None,
            aliased_writes: [0; 2],
            operands_sunk: 0,
        })
    }

    /// Perturbs the instructions with any of the `wanted` tags, or all if that is zero.
    pub fn jittering(program: &Program, tags: Rc<[u16]>, wanted: u16, salt: u64) -> Box<Self> {
        Box::new(Self {
            jitter: Some((wanted, salt)),
            ..*Self::new(program, tags)
        })
    }

    /// The trace, with the stage outputs that `invocation` left among `records`.
    pub fn finish(mut self, program: &Program, records: &[Record], invocation: u32) -> Trace {
        let mut left = records
            .iter()
            .filter(|it| (it.invocation, it.event) == (invocation, Record::END))
            .peekable();
        for output in program
            .outputs
            .iter()
            .filter(|output| output.space == Space::Registers)
        {
            for (slot, leaf) in (output.first..).zip(&output.leaves) {
                if let Some(record) = left.next_if(|record| record.leaf.place == leaf.place) {
                    let value =
                        self.term_or_constant(self.shadow[slot as usize], record.value, leaf.num);
                    self.trace.sinks.push(Sink {
                        target: Target::Stage(leaf.place),
                        value,
                        pointer: 0,
                    });
                }
            }
        }
        self.trace
    }

    fn term_or_constant(&mut self, term: TermId, value: Option<u64>, num: Num) -> TermId {
        if term != 0 && self.trace.term(term).value == value {
            return term;
        }
        let hash = hash_of_constant(value);
        self.trace.terms.push(Term {
            kind: Kind::Constant,
            args: [0; 3],
            value,
            num,
            tags: 0,
            origin: 0,
            hash,
        });
        self.trace.terms.len() as TermId - 1
    }
}

#[inline(always)]
fn hash_of_constant(value: Option<u64>) -> u64 {
    mix(value.unwrap_or(!0), 0)
}

/// The traced lane at one step.
struct Lane<'a> {
    tracer: &'a mut Tracer,
    lane: usize,
    origin: u32,
    tags: u16,
}

impl Lane<'_> {
    fn is_edited(&self) -> bool {
        self.tags & tag::EDITED != 0
    }

    #[inline(always)]
    fn is_shadowed(&self, slot: u32) -> bool {
        self.tracer.shadow[slot as usize] != 0
    }

    fn term(&mut self, registers: &Registers, slot: u32, num: Num) -> TermId {
        let known = self.tracer.shadow[slot as usize];
        self.tracer
            .term_or_constant(known, registers.get(slot, self.lane), num)
    }

    fn constant(&mut self, bits: u64) -> TermId {
        self.tracer.term_or_constant(0, Some(bits), Num::U32)
    }

    fn value(&self, term: TermId) -> Option<u64> {
        self.tracer.trace.term(term).value
    }

    fn push(&mut self, kind: Kind, args: [TermId; 3], value: Option<u64>, num: Num) -> TermId {
        let trace = &mut self.tracer.trace;
        let (a, b, c) = (
            trace.term(args[0]),
            trace.term(args[1]),
            trace.term(args[2]),
        );
        let mut tags = self.tags | (a.tags | b.tags | c.tags) & tag::INHERITED;
        if self.tags & tag::EDITED != 0 {
            tags |= tag::AFFECTED;
        }
        let of = |salt| mix(mix(mix(salt, a.hash), b.hash), c.hash);
        let hash = match kind {
            Kind::Apply(..) | Kind::Select if tags & tag::VARIABLE == 0 => hash_of_constant(value),
            Kind::Copy if b.has(tag::VARIABLE) => of(4),
            Kind::Copy => a.hash,
            Kind::Apply(function, _) => of(function as usize as u64 ^ num.bits() as u64),
            Kind::Input(variable) => {
                tags |= tag::VARIABLE;
                of(variable.key)
            }
            Kind::Memory(offset) => {
                tags = tags & !tag::BY_WORKGROUP | tag::VARIABLE;
                match a.has(tag::VARIABLE) {
                    true => of(offset as u64),
                    false => mix(1, a.value.unwrap_or(0).wrapping_add(offset as u64)),
                }
            }
            Kind::Select => of(2),
            Kind::Constant | Kind::Opaque => of(mix(3, value.unwrap_or(0))),
        };
        trace.terms.push(Term {
            kind,
            args,
            value,
            num,
            tags,
            origin: self.origin,
            hash,
        });
        trace.terms.len() as TermId - 1
    }

    fn apply(&mut self, function: ScalarFn, from: Num, to: Num, args: [TermId; 3]) -> TermId {
        let nums = Nums { from, to };
        let value = match (
            self.value(args[0]),
            self.value(args[1]),
            self.value(args[2]),
        ) {
            (Some(a), Some(b), Some(c)) => function(nums, a, b, c).map(|bits| bits & to.mask()),
            _ => None,
        };
        self.push(Kind::Apply(function, nums), args, value, to)
    }

    fn input(&mut self, variable: Variable, value: Option<u64>, tags: u16) -> TermId {
        let term = self.push(Kind::Input(variable), [0; 3], value, variable.num);
        self.tracer.trace.terms[term as usize].tags |= tags;
        term
    }

    /// `term` as this instruction passes it on, having chosen it by `pointer`.
    fn pass(&mut self, term: TermId, pointer: TermId) -> TermId {
        let Term { value, num, .. } = *self.tracer.trace.term(term);
        let is_noted = self.tags & (tag::EDITED | tag::RELAXED) != 0;
        match is_noted || self.tracer.trace.term(pointer).tags != 0 {
            true => self.push(Kind::Copy, [term, pointer, 0], value, num),
            false => term,
        }
    }

    fn copy(&mut self, registers: &Registers, to: u32, from: u32, count: u32, pointer: TermId) {
        let is_plain = self.tags & (tag::EDITED | tag::RELAXED) == 0
            && self.tracer.trace.term(pointer).tags == 0;
        if is_plain {
            return self
                .tracer
                .shadow
                .copy_within(from as usize..(from + count) as usize, to as usize);
        }
        for index in 0..count.min(MAX_TERMS as u32) {
            let source = self.term(registers, from + index, Num::U32);
            self.tracer.shadow[(to + index) as usize] = self.pass(source, pointer);
        }
    }

    fn map(&mut self, registers: &Registers, map: &Map) {
        for index in 0..map.count {
            let slot = |arg: usize| map.args[arg] + index * map.strides[arg] as u32;
            let (a, b, c) = (slot(0), slot(1), slot(2));
            let is_wanted = self.is_shadowed(a)
                || self.is_shadowed(b)
                || self.is_shadowed(c)
                || self.is_edited();
            self.tracer.shadow[(map.to + index) as usize] = if is_wanted {
                let mut operand = |slot| {
                    if slot == 0 {
                        0
                    } else {
                        self.term(registers, slot, map.nums.from)
                    }
                };
                let args = [operand(a), operand(b), operand(c)];
                self.apply(map.function, map.nums.from, map.nums.to, args)
            } else {
                0
            };
        }
    }

    fn select(&mut self, registers: &Registers, to: u32, slots: [u32; 3]) {
        let is_wanted = slots.iter().any(|&slot| self.is_shadowed(slot)) || self.is_edited();
        self.tracer.shadow[to as usize] = if is_wanted {
            let args = slots.map(|slot| self.term(registers, slot, Num::U32));
            let value = self
                .value(args[0])
                .and_then(|holds| self.value(args[2 - (holds != 0) as usize]));
            let [yes, no] = [1, 2].map(|arm| *self.tracer.trace.term(args[arm]));
            let num = if matches!(yes.kind, Kind::Constant) {
                no.num
            } else {
                yes.num
            };
            self.push(Kind::Select, args, value, num)
        } else {
            0
        };
    }

    fn guard(&mut self, condition: TermId, other: u32) {
        self.tracer.trace.guards.push(Guard { condition, other });
    }

    /// One term that depends on all of `operands`, or zero if none has a term.
    fn digest(&mut self, registers: &Registers, operands: &[Val]) -> TermId {
        let mut digest = 0;
        for (at, operand) in operands.iter().enumerate() {
            for index in 0..operand.count.min(16) {
                if self.is_shadowed(operand.slot + index) {
                    let term = self.term(registers, operand.slot + index, operand.num);
                    let weight = self.constant(16 * at as u64 + index as u64);
                    digest = self.apply(DIGEST, operand.num, Num::F64, [term, digest, weight]);
                }
            }
        }
        digest
    }

    fn sink_operand(&mut self, registers: &Registers, operand: Val) {
        for index in 0..operand.count.min(MAX_TERMS as u32) {
            let term = self.term(registers, operand.slot + index, operand.num);
            let (value, target) = (
                self.pass(term, 0),
                Target::Operand(self.tracer.operands_sunk),
            );
            self.tracer.operands_sunk += 1;
            self.tracer.trace.sinks.push(Sink {
                target,
                value,
                pointer: 0,
            });
        }
    }

    fn touch(&mut self, pointer: TermId, is_write: bool) {
        let term = *self.tracer.trace.term(pointer);
        let Some(address) = term.value else { return };
        let (writes, mut after) = (&mut self.tracer.aliased_writes, 0);
        let is_elsewhere = |other: u64| other >> 48 != address >> 48;
        if self.tags & tag::ALIASED != 0 && is_write {
            *writes = [
                address,
                if is_elsewhere(writes[0]) {
                    writes[0]
                } else {
                    writes[1]
                },
            ];
        } else if self.tags & tag::ALIASED != 0 {
            after = writes[!is_elsewhere(writes[0]) as usize];
        }
        let (tags, origin) = (self.tags | term.tags & tag::INHERITED, self.origin);
        self.tracer.trace.touches.push(Touch {
            address,
            is_write,
            tags,
            origin,
            after,
        });
    }
}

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
        if is_output {
            traced.touch(pointer, true);
        }
        for index in 0..access.count.min(MAX_TERMS as u32) {
            let (address, num) = self.scalar_at(access, address, index);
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
        match access.space {
            Space::Registers => {
                if let Some(first) = slots_at(start, access.count, traced.tracer.shadow.len()) {
                    traced.copy(registers, access.value, first, access.count, pointer);
                }
                return;
            }
            Space::Buffers | Space::Device => traced.touch(pointer, false),
            _ => {}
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
            traced.touch(pointer, is_atomic && gives_out);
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
