//! What one invocation computed, as a graph of terms over its inputs. `exec::symbolic` records it.

use super::interface::Place;
use super::number::Num;
use super::scalar::{Nums, ScalarFn};

/// Facts about an instruction, which its terms carry too.
pub(crate) mod tag {
    /// The other module has no such instruction.
    pub const CHANGED: u16 = 1;
    /// The other module has it, with other operands.
    pub const REWIRED: u16 = 1 << 1;
    pub const RELAXED: u16 = 1 << 2;
    pub const NO_CONTRACTION: u16 = 1 << 3;
    /// An access to an element of a descriptor array, with `NonUniform` and without.
    pub const NON_UNIFORM: u16 = 1 << 4;
    pub const UNIFORM: u16 = 1 << 5;
    /// An access that the memory model makes visible to other invocations.
    pub const COHERENT: u16 = 1 << 6;
    pub const VOLATILE: u16 = 1 << 7;
    /// An access through a variable that is `Aliased`.
    pub const ALIASED: u16 = 1 << 8;
    pub const ATOMIC: u16 = 1 << 9;

    // A term has the rest if any of its operands does.
    /// It comes from an instruction that is `CHANGED` or `REWIRED`.
    pub const AFFECTED: u16 = 1 << 12;
    /// It depends on a `Variable`.
    pub const VARIABLE: u16 = 1 << 13;
    /// It may differ between the invocations of a group.
    pub const VARYING: u16 = 1 << 14;
    /// It is computed from the workgroup's id, other than by way of memory.
    pub const BY_WORKGROUP: u16 = 1 << 15;

    pub const EDITED: u16 = CHANGED | REWIRED;
    pub const INHERITED: u16 = AFFECTED | VARIABLE | VARYING | BY_WORKGROUP;
}

/// An input that a search may pin to a value of its choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variable {
    pub key: u64,
    pub num: Num,
    /// The least and the most that an integer may be, if not all its bits are free.
    pub range: Option<(u32, u32)>,
}

impl Variable {
    pub fn free(key: u64, num: Num) -> Self {
        Self {
            key,
            num,
            range: None,
        }
    }

    /// The nearest value to `bits` that it may have.
    pub fn clamp(self, bits: u64) -> u64 {
        match self.range {
            Some((least, most)) => Num::I32.signed(bits).clamp(least as i64, most as i64) as u64,
            None => bits & self.num.mask(),
        }
    }

    pub fn within(key: u64, least: u32, most: u32) -> Self {
        Self {
            key,
            num: Num::U32,
            range: Some((least, most)),
        }
    }
}

/// A place in `Trace::terms`. Zero is the constant zero, which also stands for an absent operand.
pub(crate) type TermId = u32;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Constant,
    /// A texture's channel also depends on the first operand, a digest of the lookup.
    Input(Variable),
    /// What a buffer held at first, at the first operand plus this offset.
    Memory(u32),
    Apply(ScalarFn, Nums),
    Select,
    /// The first operand. The second is the pointer that chose it, if there is one.
    Copy,
    /// Depends in an unknown way on the first operand, a digest of the real ones.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub kind: Kind,
    pub args: [TermId; 3],
    pub value: Option<u64>,
    pub num: Num,
    pub tags: u16,
    /// Its instruction's place in the module.
    pub origin: u32,
    /// Equal for terms of two modules that do the same to the same inputs.
    pub hash: u64,
}

impl Term {
    pub fn has(&self, tags: u16) -> bool {
        self.tags & tags != 0
    }
}

/// A condition that the invocation branched on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guard {
    pub condition: TermId,
    /// The block that the other value leads to.
    pub other: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Memory(u64),
    /// A stage's output at the invocation's end.
    Stage(Place),
    /// The operands of commands, image writes and atomics, numbered in order.
    Operand(u32),
    /// Memory from which other invocations may carry it to an output.
    Shared,
}

/// A value that left the invocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sink {
    pub target: Target,
    pub value: TermId,
    pub pointer: TermId,
}

/// An access to a buffer or a descriptor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub address: u64,
    pub is_write: bool,
    /// Its instruction's tags, and those that the pointer's term inherited.
    pub tags: u16,
    pub origin: u32,
    /// For an aliased read, the address of the last write through another aliased variable. Otherwise zero.
    pub after: u64,
}

#[derive(Default)]
pub(crate) struct Trace {
    /// Each comes after its operands.
    pub terms: Vec<Term>,
    pub guards: Vec<Guard>,
    pub sinks: Vec<Sink>,
    pub touches: Vec<Touch>,
    /// The accesses without `NonUniform` at which a wave's lanes chose different descriptors: an address and an origin.
    pub scattered: Vec<(u64, u32)>,
    /// Whether it stops before the run's end, for lack of room.
    pub is_cut: bool,
}

impl Trace {
    #[inline(always)]
    pub fn term(&self, id: TermId) -> &Term {
        let terms: &[Term] = &self.terms;
        &terms[id as usize]
    }
}
