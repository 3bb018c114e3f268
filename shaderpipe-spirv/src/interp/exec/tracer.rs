//! Builds the terms of a trace, and keeps track of which slot holds which.

use std::collections::HashMap;
use std::rc::Rc;

use super::Record;
use crate::interp::code::{Map, Program, Space, Val};
use crate::interp::number::{Num, mix};
use crate::interp::registers::Registers;
use crate::interp::scalar::{Nums, ScalarFn};
use crate::interp::terms::{Guard, Kind, Sink, Target, Term, TermId, Touch, Trace, Variable, tag};

/// The most terms, sinks or touches in a trace.
pub(super) const MAX_TERMS: usize = 1 << 16;

/// Adds a weighted operand to a digest, so that close operands give close digests.
const DIGEST: ScalarFn = |n, operand, digest, weight| {
    let part = super::image::contribution(weight, n.from.decode(operand)).unwrap_or(0.0);
    Some((f64::from_bits(digest) + part).to_bits())
};

/// Watches a run: it records a trace, or else makes floats round differently.
pub(crate) struct Tracer {
    pub(super) trace: Trace,
    /// For each of the module's instructions.
    pub(super) tags: Rc<[u16]>,
    /// Moves the results of the instructions that have these tags by a few steps, in a way that the salt chooses.
    pub(super) jitter: Option<(u16, u64)>,
    /// Each slot's term, or zero.
    pub(super) shadow: Vec<TermId>,
    /// The terms that the invocation has stored, by address.
    pub(super) stored: HashMap<u64, TermId>,
    /// The step that has just run, if its result is wanted.
    pub(super) pending: Option<usize>,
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
pub(super) struct Lane<'a> {
    pub tracer: &'a mut Tracer,
    pub lane: usize,
    pub origin: u32,
    pub tags: u16,
}

impl Lane<'_> {
    pub fn is_edited(&self) -> bool {
        self.tags & tag::EDITED != 0
    }

    #[inline(always)]
    pub fn is_shadowed(&self, slot: u32) -> bool {
        self.tracer.shadow[slot as usize] != 0
    }

    pub fn term(&mut self, registers: &Registers, slot: u32, num: Num) -> TermId {
        let known = self.tracer.shadow[slot as usize];
        self.tracer
            .term_or_constant(known, registers.get(slot, self.lane), num)
    }

    pub fn constant(&mut self, bits: u64) -> TermId {
        self.tracer.term_or_constant(0, Some(bits), Num::U32)
    }

    pub fn value(&self, term: TermId) -> Option<u64> {
        self.tracer.trace.term(term).value
    }

    pub fn push(&mut self, kind: Kind, args: [TermId; 3], value: Option<u64>, num: Num) -> TermId {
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

    pub fn apply(&mut self, function: ScalarFn, from: Num, to: Num, args: [TermId; 3]) -> TermId {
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

    pub fn input(&mut self, variable: Variable, value: Option<u64>, tags: u16) -> TermId {
        let term = self.push(Kind::Input(variable), [0; 3], value, variable.num);
        self.tracer.trace.terms[term as usize].tags |= tags;
        term
    }

    /// `term` as this instruction passes it on, having chosen it by `pointer`.
    pub fn pass(&mut self, term: TermId, pointer: TermId) -> TermId {
        let Term { value, num, .. } = *self.tracer.trace.term(term);
        let is_noted = self.tags & (tag::EDITED | tag::RELAXED) != 0;
        match is_noted || self.tracer.trace.term(pointer).tags != 0 {
            true => self.push(Kind::Copy, [term, pointer, 0], value, num),
            false => term,
        }
    }

    pub fn copy(&mut self, registers: &Registers, to: u32, from: u32, count: u32, pointer: TermId) {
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

    pub fn map(&mut self, registers: &Registers, map: &Map) {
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

    pub fn select(&mut self, registers: &Registers, to: u32, slots: [u32; 3]) {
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

    pub fn guard(&mut self, condition: TermId, other: u32) {
        self.tracer.trace.guards.push(Guard { condition, other });
    }

    /// One term that depends on all of `operands`, or zero if none has a term.
    pub fn digest(&mut self, registers: &Registers, operands: &[Val]) -> TermId {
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

    pub fn sink_operand(&mut self, registers: &Registers, operand: Val) {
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

    /// Notes an access to the scalar at `address`, which `pointer` led to.
    pub fn touch(&mut self, pointer: TermId, address: u64, is_write: bool) {
        let term = *self.tracer.trace.term(pointer);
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
