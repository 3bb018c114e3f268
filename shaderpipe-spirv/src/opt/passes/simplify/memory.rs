//! Forwards stores and loads to later loads, and removes stores that nothing can see.
//!
//! Each region of memory that the alias analysis tells apart has a version, which a store renews. A value is
//! remembered with its pointer and the version that it was seen under.

use spirv::{Op, StorageClass};

use super::casts::without_sign_cast;
use super::{Rule, Walk};
use crate::opt::analysis::alias::{self, Region};
use crate::opt::ir::views::{Access, Chain, Store};
use crate::opt::ir::{Form, List, Marks, Position, Shader, Span, SparseMap, Table, Value, flag};
use crate::opt::semantics::Rewrites;

/// How many versions are kept for each block. The first variables that a function touches get one each, and any more
/// share the last, which is safe because a shared version is only renewed more often.
const SLOTS: usize = 24;
const BUFFERS: usize = 0;
const UNKNOWN: usize = 1;
const READ_ONLY: usize = 2;
const OVERLAY: usize = 3;
const FIRST_VARIABLE: usize = 4;

/// A version that no memory has.
const NEVER: u32 = u32::MAX;

/// The most indices of a chain that is joined to its base.
const MAX_INDICES: u32 = 30;

/// What a pointer was last seen to lead to.
#[derive(Clone, Copy, Debug)]
struct Known {
    value: Value,
    version: u32,
    position: Position,
    /// The store that put it there, or `NONE`; and its slot's count of reads at that time.
    store: Value,
    reads: u32,
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    /// Each variable's slot, and how many variables have one.
    slots: Marks<Value>,
    variables: usize,
    versions: [u32; SLOTS],
    /// The versions that each block ended with.
    exits: Table<Position, [u32; SLOTS]>,
    /// How many reads each slot has had, besides those of unknown memory.
    reads: [u32; SLOTS],
    latest: u32,
    /// Each pointer's place in `known`.
    places: SparseMap<Value>,
    known: List<Known>,
}

impl Memory {
    pub fn reset(&mut self, blocks: u32, size: u32) {
        // A block's exit is written before any is read.
        self.exits.grow_to(blocks, [0; SLOTS]);
        (self.versions, self.reads, self.latest, self.variables) = ([0; SLOTS], [0; SLOTS], 0, 0);
        self.slots.clear();
        self.places.reset(size / 6);
        self.known.clear();
    }

    pub fn image_version(&self) -> u32 {
        self.versions[BUFFERS]
    }

    /// An instruction may have read and written anything.
    pub fn clobber(&mut self) {
        self.renew_all();
        self.reads[UNKNOWN] += 1;
    }

    #[inline]
    fn slot(&mut self, s: &Shader, pointer: Value) -> usize {
        match alias::region(s, pointer) {
            Region::ReadOnly => READ_ONLY,
            Region::Buffers => BUFFERS,
            Region::Overlay => OVERLAY,
            Region::Unknown => UNKNOWN,
            Region::Variable(variable) => {
                if !self.slots.has(variable) {
                    self.slots.set(
                        variable,
                        (FIRST_VARIABLE + self.variables).min(SLOTS - 1) as u32,
                    );
                    self.variables += 1;
                }
                self.slots.get_or(variable, 0) as usize
            }
        }
    }

    fn renew_all(&mut self) {
        self.latest += 1;
        self.versions = [self.latest; SLOTS];
        self.versions[READ_ONLY] = 0;
    }

    /// How many reads may have seen a slot's memory.
    #[inline(always)]
    fn reads_of(&self, slot: usize) -> u32 {
        self.reads[slot] + self.reads[UNKNOWN]
    }

    #[inline(always)]
    fn remember(&mut self, pointer: Value, known: Known) {
        match self.places.get(pointer) {
            Some(place) => self.known[place] = known,
            None => self.places.set(pointer, self.known.push(known)),
        }
    }
}

impl Walk<'_> {
    pub(super) fn enter_memory(&mut self) {
        if self.cfg[self.position].is_cycle {
            return self.state.memory.renew_all();
        }
        let mut is_first = true;
        self.state.memory.latest += 1;
        for from in self.cfg.predecessors(self.position) {
            if !self.is_edge_live(from, self.position) {
                continue;
            }
            let memory = &mut self.state.memory;
            if is_first {
                (memory.versions, is_first) = (memory.exits[from], false);
                continue;
            }
            let (exit, mut slot) = (&memory.exits[from], 0);
            while slot < SLOTS {
                memory.versions[slot] = if memory.versions[slot] == exit[slot] {
                    exit[slot]
                } else {
                    memory.latest
                };
                slot += 1;
            }
        }
    }

    pub(super) fn leave_memory(&mut self) {
        self.state.memory.exits[self.position] = self.state.memory.versions;
    }

    /// What `pointer` is known to lead to here, or `NONE`.
    #[inline(always)]
    fn contents(&self, pointer: Value, slot: usize) -> Value {
        let memory = &self.state.memory;
        let Some(place) = memory.places.get(pointer) else {
            return Value::NONE;
        };
        let known = &memory.known[place];
        if known.version == memory.versions[slot] && self.state.visits[known.position].is_open {
            known.value
        } else {
            Value::NONE
        }
    }

    pub(super) fn load(&mut self, load: Value) -> Value {
        let (s, pointer) = (&*self.s, Access(load).pointer(self.s));
        let slot = self.state.memory.slot(s, pointer);
        if !s.has(load, flag::SEALED)
            && !s.has(s.ty(load), flag::STORAGE_ONLY)
            && s.is_typed_pointer(pointer)
        {
            let value = self.contents(pointer, slot);
            if value.is_some() && self.can_stand_for(value, load) {
                return value;
            }
            if slot == READ_ONLY
                && let Some(place) = self.state.memory.places.get(pointer)
                && let earlier = self.state.memory.known[place].value
                && self.can_stand_for(earlier, load)
                && !self.is_available(earlier)
                && self.hoist(earlier)
            {
                self.state.memory.known[place].position = self.s[earlier].position;
                return earlier;
            }
            if self.s[pointer].is_chain()
                && let Some(part) = self.load_part(load, Chain(pointer), slot)
            {
                return part;
            }
            let known = Known {
                value: load,
                version: self.state.memory.versions[slot],
                position: self.position,
                store: Value::NONE,
                reads: 0,
            };
            self.state.memory.remember(pointer, known);
        }
        if slot >= FIRST_VARIABLE {
            self.settled.note(self.s, load);
        }
        self.state.memory.reads[slot] += 1;
        load
    }

    fn can_stand_for(&self, value: Value, load: Value) -> bool {
        let s = &*self.s;
        s.ty(value) == s.ty(load)
            && !s.has(value, flag::STORED_ONLY)
            && !(s.is(value, Op::Load)
                && s.has(value, flag::RELAXED)
                && !s.has(load, flag::RELAXED))
            && (!s.has(load, flag::NON_UNIFORM) || s.has(value, flag::NON_UNIFORM))
    }

    /// Takes what a load wants from a value of its whole variable, or of the read-only vector that it is part of.
    /// Loading a vector once is shorter than finding and loading its components one by one.
    fn load_part(&mut self, load: Value, chain: Chain, slot: usize) -> Option<Value> {
        const MAX_PATH: u32 = 7;
        let (s, ty) = (&*self.s, self.s.ty(load));
        let (base, indices) = (chain.base(s), chain.indices(s));
        let depth = indices.len();
        let is_marked = s.has(chain.0, flag::DECORATIONS) || s.has(load, flag::NON_UNIFORM);
        if is_marked || depth == 0 || depth > MAX_PATH || (depth > 1 && slot != READ_ONLY) {
            return None;
        }
        let last = s.index_value(s.get(indices.at(depth - 1)))?;
        let (mut path, mut outer) = ([Value::NONE; MAX_PATH as usize], s.pointee(base));
        for at in Span::new(0, depth - 1) {
            path[at as usize] = s.get(indices.at(at));
            outer = s.member_type(
                outer,
                if s.is(outer, Op::TypeStruct) {
                    s.index_value(path[at as usize])?
                } else {
                    0
                },
            );
        }
        if depth == 1
            && last < s.member_count(outer)?
            && (s.is_vector(outer) || s.allows(Rewrites::CONTEXT))
        {
            let composite = self.contents(base, slot);
            if composite.is_some() && !s.has(composite, flag::RELAXED | flag::STORED_ONLY) {
                return Some(self.emit(
                    load,
                    ty,
                    Form::Extract {
                        composite,
                        path: &[last],
                    },
                ));
            }
        }
        if slot != READ_ONLY
            || !s.is_vector(outer)
            || last >= s.lanes(outer)
            || Access(load).has_memory_operands(s)
        {
            return None;
        }
        let pointer = if depth == 1 {
            base
        } else {
            let pointer_type = self.s.pointer_type(self.s.class_of(base), outer);
            self.emit(
                load,
                pointer_type,
                Form::Chain {
                    base,
                    indices: &path[..depth as usize - 1],
                },
            )
        };
        let composite = self.emit(load, outer, Form::Load { pointer });
        Some(self.emit(
            load,
            ty,
            Form::Extract {
                composite,
                path: &[last],
            },
        ))
    }

    pub(super) fn store(&mut self, store: Value) {
        let (pointer, value) = (Store(store).pointer(self.s), Store(store).object(self.s));
        let slot = self.state.memory.slot(self.s, pointer);
        let is_local = slot >= FIRST_VARIABLE
            && matches!(
                self.s.class_of(pointer),
                StorageClass::Function | StorageClass::Private
            );
        if is_local && (self.s.is(value, Op::Undef) || self.contents(pointer, slot) == value) {
            return self.s.remove(store);
        } else if is_local {
            self.settled.note(self.s, store);
        }
        let memory = &mut self.state.memory;
        if let Some(place) = memory.places.get(pointer) {
            let known = memory.known[place];
            // Two stores through an untyped pointer may differ in size.
            let is_overwritten =
                known.store.is_some() && self.s.ty(known.value) == self.s.ty(value);
            if is_overwritten
                && known.position == self.position
                && known.reads == memory.reads_of(slot)
                && slot > READ_ONLY
            {
                self.s.remove(known.store);
            }
        }
        if slot == UNKNOWN {
            memory.renew_all();
        } else {
            memory.latest += 1;
            (memory.versions[slot], memory.versions[UNKNOWN]) = (memory.latest, memory.latest);
        }
        let may_be_lost = slot == BUFFERS && self.s.features.has_helpers;
        memory.remember(
            pointer,
            Known {
                value,
                version: if may_be_lost { NEVER } else { memory.latest },
                position: self.position,
                store,
                reads: memory.reads_of(slot),
            },
        );
    }

    /// Joins a chain to the chain that it starts from, and spells its indices one way.
    pub(super) fn access_chain(&mut self, inst: Value) -> Rule {
        let (s, chain) = (&mut *self.s, Chain(inst));
        let (base, depth) = (chain.base(s), chain.indices(s).len());
        if depth == 0 && s.ty(base) == s.ty(inst) {
            return Rule::Same(base);
        }
        for operand in chain.indices(s) {
            let index = s.get(operand);
            if s.is(index, Op::Bitcast) {
                s.set(operand, without_sign_cast(s, index));
            } else if let Some(bits) = s.unsigned_word(index) {
                let same = s.index_constant(bits);
                s.set(operand, same);
            }
        }
        if !s[base].is_chain()
            || s.has(base, flag::SEALED)
            || depth + Chain(base).indices(s).len() > MAX_INDICES
        {
            return Rule::Keep;
        }
        chain.join_base(s);
        s.inherit(inst, base, flag::NON_UNIFORM);
        Rule::Changed
    }
}
