//! Forwards stores and loads to later loads, and removes stores that nothing can see.
//!
//! Memory is divided into a few regions that cannot alias each other. Each has a version, which a store renews. A
//! value is remembered with its pointer and the version that it was seen under.

use spirv::{Op, StorageClass};

use super::{Rule, Walk};
use crate::module::Id;
use crate::opt::ir::{Class, Marks, Shader, Table, flag};

const REGIONS: usize = 16;
/// Buffers and images, any of which the application may have bound to the same memory.
const BUFFERS: usize = 0;
/// What a pointer of unknown origin leads to. Every store renews it.
const ANYWHERE: usize = 1;
/// Memory that nothing writes.
const READ_ONLY: usize = 2;
const WORKGROUP: usize = 3;
/// The rest are shared out among single variables.
const FIRST_VARIABLE: usize = 4;

/// What a pointer was last seen to lead to.
#[derive(Clone, Copy, Debug)]
struct Known {
    value: Id,
    version: u32,
    block: u32,
    /// The store that put it there, or zero; and its region's count of reads at that time.
    store: Id,
    reads: u32,
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    versions: [u32; REGIONS],
    /// The versions that each block ended with.
    exits: Table<[u32; REGIONS]>,
    reads: [u32; REGIONS],
    latest: u32,
    /// Each pointer's place in `known`.
    places: Marks,
    known: Table<Known>,
}

impl Memory {
    pub fn reset(&mut self, blocks: u32) {
        self.exits.reset(blocks, [0; REGIONS]);
        (self.versions, self.reads, self.latest) = ([0; REGIONS], [0; REGIONS], 0);
        self.places.clear();
        self.known.clear();
    }

    pub fn image_version(&self) -> u32 {
        self.versions[BUFFERS]
    }

    fn renew_all(&mut self) {
        self.latest += 1;
        self.versions = [self.latest; REGIONS];
        self.versions[READ_ONLY] = 0;
    }

    fn read(&mut self, region: usize) {
        match region {
            ANYWHERE => self.reads.iter_mut().for_each(|count| *count += 1),
            _ => self.reads[region] += 1,
        }
    }

    #[inline(always)]
    fn remember(&mut self, pointer: Id, known: Known) {
        match self.places.get(pointer) {
            Some(place) => self.known[place] = known,
            None => self.places.set(pointer, self.known.add(known)),
        }
    }
}

fn region_of(s: &Shader, pointer: Id) -> usize {
    use StorageClass::*;
    let root = s.root(pointer);
    let is_variable = matches!(s.op(root), Op::Variable);
    match StorageClass::from_u32(s.class_of(pointer)) {
        _ if s.is_read_only(root) => READ_ONLY,
        Some(StorageBuffer | Uniform | PhysicalStorageBuffer) => BUFFERS,
        Some(Workgroup)
            if is_variable && (s.features.workgroup_aliasing || s.has(root, flag::DECORATED)) =>
        {
            WORKGROUP
        }
        Some(Function | Private | Output | Workgroup) if is_variable => {
            FIRST_VARIABLE + root as usize % (REGIONS - FIRST_VARIABLE)
        }
        _ => ANYWHERE,
    }
}

impl Walk<'_> {
    pub(super) fn enter_memory(&mut self) {
        if self.cfg.places[self.block].is_cycle {
            return self.state.memory.renew_all();
        }
        let mut is_first = true;
        self.state.memory.latest += 1;
        for &from in self.cfg.predecessors(self.block) {
            if self.is_edge_live(from, self.block) {
                let memory = &mut self.state.memory;
                let exit = &memory.exits[from];
                if is_first {
                    (memory.versions, is_first) = (*exit, false);
                } else {
                    for (version, other) in memory.versions.iter_mut().zip(exit) {
                        *version = if version == other {
                            *other
                        } else {
                            memory.latest
                        };
                    }
                }
            }
        }
    }

    pub(super) fn leave_memory(&mut self) {
        self.state.memory.exits[self.block] = self.state.memory.versions;
    }

    pub(super) fn clobber(&mut self, id: Id) -> Id {
        self.state.memory.renew_all();
        self.state.memory.read(ANYWHERE);
        id
    }

    /// What `pointer` is known to lead to here, or zero.
    #[inline(always)]
    fn contents(&self, pointer: Id, region: usize) -> Id {
        let memory = &self.state.memory;
        let Some(place) = memory.places.get(pointer) else {
            return 0;
        };
        let known = &memory.known[place];
        if known.version == memory.versions[region] && self.state.visits[known.block].is_open {
            known.value
        } else {
            0
        }
    }

    pub(super) fn load(&mut self, id: Id) -> Id {
        let pointer = self.s.arg(id, 0);
        let region = region_of(self.s, pointer);
        let is_plain = !self.s.has(id, flag::DECORATED)
            && !self.s.has(self.s.ty(id), flag::STORAGE_ONLY)
            && matches!(self.s.op(self.s.ty(pointer)), Op::TypePointer);
        if is_plain {
            let value = self.contents(pointer, region);
            if value != 0 && self.can_stand_for(value, id) {
                return value;
            }
            if region == READ_ONLY
                && let Some(place) = self.state.memory.places.get(pointer)
                && let earlier = self.state.memory.known[place].value
                && self.can_stand_for(earlier, id)
                && !self.is_available(earlier)
                && self.hoist(earlier)
            {
                self.state.memory.known[place].block = self.s.nodes[earlier].block;
                return earlier;
            }
            if let Some(part) = self.load_part(id, pointer, region) {
                return part;
            }
            let known = Known {
                value: id,
                version: self.state.memory.versions[region],
                block: self.block,
                store: 0,
                reads: 0,
            };
            self.state.memory.remember(pointer, known);
        }
        self.state.memory.read(region);
        id
    }

    fn can_stand_for(&self, value: Id, load: Id) -> bool {
        let (s, is_load) = (&*self.s, matches!(self.s.op(value), Op::Load));
        s.ty(value) == s.ty(load)
            && !(is_load && s.has(value, flag::RELAXED) && !s.has(load, flag::RELAXED))
            && (!s.has(load, flag::NON_UNIFORM) || s.has(value, flag::NON_UNIFORM))
    }

    /// Takes what a load wants from a value of its whole variable, or of the read-only vector that it is part of.
    /// Loading a vector once is shorter than finding and loading its components one by one.
    fn load_part(&mut self, id: Id, pointer: Id, region: usize) -> Option<Id> {
        let s = &*self.s;
        if !s.nodes[pointer].is_chain()
            || s.has(pointer, flag::DECORATIONS)
            || s.has(id, flag::NON_UNIFORM)
        {
            return None;
        }
        let (base, count, ty) = (s.arg(pointer, 0), s.arg_count(pointer) as usize, s.ty(id));
        let mut path = [0; 8];
        path.get_mut(..count)?.copy_from_slice(s.args(pointer));
        let last = s.index_value(path[count - 1]).filter(|_| count > 1)?;
        let mut outer = s.pointee(base);
        for &index in &path[1..count - 1] {
            let is_struct = matches!(s.op(outer), Op::TypeStruct);
            outer = s.member_type(outer, if is_struct { s.index_value(index)? } else { 0 });
        }
        if count == 2 && last < s.member_count(outer)? {
            let whole = self.contents(base, region);
            if whole != 0 && !self.s.has(whole, flag::RELAXED) {
                return Some(self.emit(id, Op::CompositeExtract, ty, &[whole, last]));
            }
        }
        if region != READ_ONLY
            || !s.is_vector(outer)
            || last >= s.lanes(outer)
            || s.arg_count(id) > 1
        {
            return None;
        }
        let vector_pointer = match count {
            2 => base,
            _ => {
                let pointer_type = self.s.pointer_type(self.s.class_of(base), outer);
                self.emit(id, Op::AccessChain, pointer_type, &path[..count - 1])
            }
        };
        let vector = self.emit(id, Op::Load, outer, &[vector_pointer]);
        Some(self.emit(id, Op::CompositeExtract, ty, &[vector, last]))
    }

    /// Gives zero for a store that need not be made.
    pub(super) fn store(&mut self, id: Id) -> Id {
        let (pointer, value) = (self.s.arg(id, 0), self.s.arg(id, 1));
        let region = region_of(self.s, pointer);
        let is_private =
            region >= FIRST_VARIABLE && self.s.class_of(pointer) != StorageClass::Workgroup as u32;
        let is_local = is_private && self.s.class_of(pointer) != StorageClass::Output as u32;
        if is_local
            && (matches!(self.s.op(value), Op::Undef) || self.contents(pointer, region) == value)
        {
            return 0;
        }
        let memory = &mut self.state.memory;
        if let Some(place) = memory.places.get(pointer) {
            let known = memory.known[place];
            if known.store != 0
                && known.block == self.block
                && known.reads == memory.reads[region]
                && region > READ_ONLY
            {
                self.s.remove(known.store);
            }
        }
        if region == ANYWHERE {
            memory.renew_all();
        } else {
            memory.latest += 1;
            (memory.versions[region], memory.versions[ANYWHERE]) = (memory.latest, memory.latest);
        }
        let known = Known {
            value,
            version: memory.latest,
            block: self.block,
            store: id,
            reads: memory.reads[region],
        };
        memory.remember(pointer, known);
        id
    }

    /// Joins a chain to the chain that it starts from, and spells its indices one way.
    pub(super) fn access_chain(&mut self, id: Id) -> Rule {
        let s = &mut *self.s;
        let (base, count) = (s.arg(id, 0), s.arg_count(id));
        if count == 1 && s.ty(base) == s.ty(id) {
            return Rule::Same(base);
        }
        for at in 1..count {
            let index = s.arg(id, at);
            if matches!(s.op(index), Op::Bitcast) {
                s.set_arg(id, at, s.without_sign_cast(index));
            } else if matches!(s.op(index), Op::Constant)
                && s.args(s.ty(index)) == [32, 0]
                && !s.has(index, flag::DECORATED)
            {
                let same = s.index_constant(s.arg(index, 0));
                s.set_arg(id, at, same);
            }
        }
        if !s.nodes[base].is_chain()
            || s.has(base, flag::DECORATED)
            || count + s.arg_count(base) > 32
        {
            return Rule::Keep;
        }
        let words = &mut self.state.words;
        words.clear();
        words.extend_from_slice(s.args(base));
        words.extend_from_slice(&s.args(id)[1..]);
        s.rewrite(
            id,
            if s.op(id) == s.op(base) {
                s.op(id)
            } else {
                Op::AccessChain
            },
            words,
        );
        s.nodes[id].flags |= s.nodes[base].flags & flag::NON_UNIFORM;
        Rule::Changed
    }
}

impl Shader {
    /// The operand of a cast that only changes an integer's signedness, or else `id`.
    #[inline(always)]
    pub(super) fn without_sign_cast(&self, id: Id) -> Id {
        if !matches!(self.op(id), Op::Bitcast) || self.has(id, flag::DECORATIONS) {
            return id;
        }
        let inner = self.arg(id, 0);
        match (self.scalar(self.ty(id)), self.scalar(self.ty(inner))) {
            (Some(to), Some(from))
                if to.class == Class::Int && from.class == Class::Int && to.width == from.width =>
            {
                inner
            }
            _ => id,
        }
    }
}
