//! The state of one validation, and what it knows about each id.

use std::cell::RefCell;
use std::collections::HashSet;

use spirv::Op;

use super::Options;
use super::block_layout::Layouts;
use super::entry_points::Entries;
use super::fault::{Check, Fault, NOWHERE};
use super::features::Features;
use super::flow::Flow;
use super::stages::Restriction;
use super::types::{Type, kind};
use crate::module::{Cfg, Id, Module, ModuleInfo};

/// Where an id was defined, which says who may use it.
pub(super) mod home {
    /// Not defined so far.
    pub const NONE: u32 = 0;
    /// A constant whose value is in the module.
    pub const CONSTANT: u32 = 1;
    pub const SPEC_CONSTANT: u32 = 2;
    /// A constant that only the driver knows, such as a descriptor's size.
    pub const OPAQUE_CONSTANT: u32 = 3;
    /// Any other value that all functions see.
    pub const GLOBAL: u32 = 4;
    pub const VARIABLE: u32 = 5;
    pub const TYPE: u32 = 6;
    pub const FUNCTION: u32 = 7;
    pub const LABEL: u32 = 8;
    pub const STRING: u32 = 9;
    pub const IMPORT: u32 = 10;
    /// Anything else that is not a value.
    pub const OTHER: u32 = 11;
    /// From here on, a value of the block at this distance into `Module::blocks`.
    pub const FIRST_BLOCK: u32 = 16;
    /// Added for a value that few instructions may use, so that it leaves the fast path.
    pub const RESTRICTED: u32 = 1 << 31;
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub home: u32,
    /// A value's type, as a place in `Checker::types`. Zero for what is not a value.
    pub ty: u32,
    /// For a type, a function or an import, its place in its table. For a label, its block's home.
    /// For a constant, its first word. For a global
    /// variable, a stamp of who used it last.
    pub data: u32,
}

/// What rules note in passing. They only read the checker, so this lies in a cell.
#[derive(Default)]
pub(super) struct Notes {
    pub warnings: Vec<Fault>,
    pub more_warnings: bool,
    /// Whether the functions were searched for the uses of a variable.
    pub has_searched: bool,
    pub restrictions: Vec<Restriction>,
    /// Pairs of structs known to match, which keeps the comparison of shared members linear.
    pub matching: HashSet<(u32, u32, bool)>,
}

/// The memory that a validator reuses.
#[derive(Default)]
pub(super) struct Tables {
    slots: Vec<Slot>,
    type_chains: Vec<u32>,
    features: Features,
    layouts: Layouts,
    entries: Entries,
    flow: Flow,
    pub notes: RefCell<Notes>,
}

pub(super) struct Checker<'a> {
    pub module: &'a Module,
    pub info: ModuleInfo<'a>,
    pub options: &'a Options,
    /// The `x` of SPIR-V 1.x.
    pub version: u32,
    /// The `x` of Vulkan 1.x, if that is the target.
    pub vulkan: Option<u32>,
    /// Whether to pass over the rules that the optimizer does not rely on.
    pub skeleton_only: bool,
    /// The current instruction, as a place in `Module::insts`.
    pub at: usize,
    /// The current function, as a place in `Module::functions`.
    pub function: usize,
    /// The homes of the current block and of its function's first.
    pub block: u32,
    pub entry_block: u32,
    pub slots: &'a mut [Slot],
    pub types: &'a [Type],
    /// Hash chains through the types that must be unique: for each type the next, and then each bucket's first.
    pub type_chains: &'a mut [u32],
    /// Bits of `Type::holds`: the 8- and 16-bit types that the module may store but not compute with.
    pub storage_only: u32,
    /// What all the types so far hold.
    pub declared: u32,
    pub has_untyped_pointers: bool,
    /// The pointers that are logical, and those of them that the module's capabilities do not let vary.
    pub logical_pointers: u32,
    pub fixed_pointers: u32,
    /// The current function's graph, unless it has one block and no branch.
    pub cfg: Option<&'a Cfg>,
    pub local_variables: usize,
    pub global_variables: usize,
    pub features: &'a mut Features,
    pub layouts: &'a mut Layouts,
    pub entries: &'a mut Entries,
    pub flow: &'a mut Flow,
    pub notes: &'a RefCell<Notes>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(info: ModuleInfo<'a>, options: &'a Options, tables: &'a mut Tables) -> Self {
        let module = info.module;
        let Tables {
            slots,
            type_chains,
            features,
            layouts,
            entries,
            flow,
            notes,
        } = tables;
        slots.clear();
        // Unoptimized, `resize` would clone them one by one.
        static EMPTY: [Slot; 256] = [Slot {
            home: home::NONE,
            ty: 0,
            data: 0,
        }; 256];
        slots.reserve(module.defs.len());
        while slots.len() < module.defs.len() {
            slots.extend_from_slice(&EMPTY[..EMPTY.len().min(module.defs.len() - slots.len())]);
        }
        type_chains.clear();
        while let missing @ 1.. = info.types.len() * 2 - type_chains.len() {
            type_chains.extend_from_slice(&[0; 256][..missing.min(256)]);
        }
        features.clear();
        layouts.clear();
        entries.clear();
        let old = notes.get_mut();
        old.warnings.clear();
        (old.more_warnings, old.has_searched) = (false, false);
        old.restrictions.clear();
        old.matching.clear();
        Self {
            module,
            info,
            options,
            version: module.version() >> 8 & 0xff,
            vulkan: options.target_for(module).vulkan_minor(),
            skeleton_only: false,
            at: NOWHERE,
            function: 0,
            block: home::FIRST_BLOCK,
            entry_block: home::FIRST_BLOCK,
            slots,
            types: info.types,
            type_chains,
            storage_only: 0,
            declared: 0,
            has_untyped_pointers: false,
            logical_pointers: 0,
            fixed_pointers: 0,
            cfg: None,
            local_variables: 0,
            global_variables: 0,
            features,
            layouts,
            entries,
            flow,
            notes,
        }
    }

    #[inline(always)]
    pub(super) fn define(&mut self, id: Id, home: u32, ty: u32, data: u32) {
        let slot = &mut self.slots[id as usize];
        (slot.home, slot.ty, slot.data) = (home, ty, data);
    }

    #[inline(always)]
    pub(super) fn home(&self, id: Id) -> u32 {
        self.slots[id as usize].home
    }

    /// The type of the value `id`, or `Type::NOTHING`.
    #[inline(always)]
    pub(super) fn of(&self, id: Id) -> &'a Type {
        &self.types[self.slots[id as usize].ty as usize]
    }

    /// The type that `id` declares.
    #[inline(always)]
    pub(super) fn ty(&self, id: Id) -> Check<&'a Type> {
        match self.type_place(id) {
            Ok(place) => Ok(&self.types[place as usize]),
            Err(fault) => Err(fault),
        }
    }

    /// Its place in `types`.
    #[inline(always)]
    pub(super) fn type_place(&self, id: Id) -> Check<u32> {
        let slot = &self.slots[id as usize];
        if slot.home == home::TYPE {
            Ok(slot.data)
        } else {
            Err(self.is_no_type(id))
        }
    }

    #[cold]
    fn is_no_type(&self, id: Id) -> Box<Fault> {
        self.fault(format_args!(
            "%{id} is not a type, or is declared after this use"
        ))
    }

    #[inline(always)]
    pub(super) fn element(&self, ty: &Type) -> &'a Type {
        &self.types[ty.element as usize]
    }

    #[inline(always)]
    pub(super) fn scalar(&self, ty: &Type) -> &'a Type {
        &self.types[ty.scalar as usize]
    }

    /// The element of an array, or else `ty` itself.
    #[inline(always)]
    pub(super) fn unarrayed<'t>(&'t self, ty: &'t Type) -> &'t Type {
        if ty.is(kind::ARRAYS) {
            self.element(ty)
        } else {
            ty
        }
    }

    /// The operands of the instruction that defines `id`.
    #[inline(always)]
    pub(super) fn operands_of(&self, id: Id) -> &'a [u32] {
        match self.module.def(id) {
            Some(inst) => self.module.operands(inst),
            None => &[],
        }
    }

    /// What defines `id`, earlier or later. `Nop` if nothing does.
    #[inline(always)]
    pub(super) fn op_of(&self, id: Id) -> Op {
        match self.module.def(id) {
            Some(inst) => inst.op,
            None => Op::Nop,
        }
    }

    /// A struct's member, or a function type's parameter.
    #[inline(always)]
    pub(super) fn member(&self, structure: &Type, index: usize) -> &'a Type {
        self.info.member(structure, index)
    }

    /// Whether `id` is a constant or a spec constant.
    #[inline(always)]
    pub(super) fn is_constant(&self, id: Id) -> bool {
        matches!(self.home(id), home::CONSTANT..=home::OPAQUE_CONSTANT)
    }

    pub(super) fn must_be_constant(&self, id: Id) -> Check {
        ensure!(self, self.is_constant(id), "%{id} must be a constant");
        Ok(())
    }

    /// The value of an integer constant that cannot be specialized, extended as its type says.
    #[inline(always)]
    pub(super) fn integer(&self, id: Id) -> Option<i64> {
        let slot = &self.slots[id as usize];
        let ty = &self.types[slot.ty as usize];
        if slot.home != home::CONSTANT || !ty.is(kind::INT) {
            None
        } else if ty.bits > 32 {
            Some(
                (self.operands_of(id).get(1).copied().unwrap_or(0) as i64) << 32 | slot.data as i64,
            )
        } else if ty.is(kind::SINT) {
            Some(slot.data as i32 as i64)
        } else {
            Some(slot.data as i64)
        }
    }
}
