//! The records that a shader is made of.

use spirv::Op;

use crate::grammar::Effect;
use crate::module::{Id, IdMask};

/// The bits of `Node::flags`.
pub(in crate::opt) mod flag {
    /// The node's id is written out as its result.
    pub const RESULT: u16 = 1 << 0;
    /// It lies outside every function's body.
    pub const GLOBAL: u16 = 1 << 1;
    /// A constant whose value is known now.
    pub const CONSTANT: u16 = 1 << 2;
    pub const RELAXED: u16 = 1 << 3;
    pub const NO_CONTRACTION: u16 = 1 << 4;
    pub const NON_UNIFORM: u16 = 1 << 5;
    /// Its notes hold a decoration.
    pub const DECORATED: u16 = 1 << 6;
    /// A type that holds, or a pointer that may lead to, volatile or coherent memory.
    pub const VOLATILE: u16 = 1 << 7;
    /// A type that holds a number that the module may only load, store and convert.
    pub const STORAGE_ONLY: u16 = 1 << 8;
    /// A type that holds an image, a sampler or another handle.
    pub const OPAQUE: u16 = 1 << 9;
    /// A type that is, or is an array of or a pointer to, a `BufferBlock`.
    pub const BUFFER_BLOCK: u16 = 1 << 10;
    pub const BUILT_IN: u16 = 1 << 11;
    /// A type that holds a physical pointer.
    pub const ADDRESS: u16 = 1 << 12;
    /// A pointer type that is declared ahead of its definition.
    pub const FORWARD: u16 = 1 << 13;
    /// Other modules may link to it.
    pub const EXPORTED: u16 = 1 << 14;

    /// What two values must agree in for one to stand in for the other.
    pub const DECORATIONS: u16 = RELAXED | NO_CONTRACTION | NON_UNIFORM | DECORATED;
}

/// An instruction.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Node {
    pub op: Op,
    /// Zero once the node is removed.
    pub opcode: u16,
    pub len: u16,
    pub ty: Id,
    /// Where its operands start in the pool. For a label or a function: its place in their table.
    pub start: u32,
    pub ids: IdMask,
    /// The next node in its list, or zero.
    pub next: Id,
    /// Its first name or decoration, or zero. Copies of a node share the list.
    pub notes: u32,
    /// Its place in the source, or zero if it has none of its own.
    pub location: u32,
    /// The position of its block. Only as fresh as the last pass that needed it.
    pub block: u32,
    pub flags: u16,
    pub effect: Effect,
}

impl Node {
    pub const EMPTY: Self = Self {
        op: Op::Nop,
        opcode: 0,
        len: 0,
        ty: 0,
        start: 0,
        ids: IdMask::NONE,
        next: 0,
        notes: 0,
        location: 0,
        block: 0,
        flags: 0,
        effect: Effect::Cheap,
    };

    #[inline(always)]
    pub fn has(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    #[inline(always)]
    pub fn is_removed(&self) -> bool {
        self.opcode == 0
    }

    /// False for plain arithmetic, which is most instructions.
    #[inline(always)]
    pub fn may_take_pointers(&self) -> bool {
        use Op::*;
        !matches!(self.effect, Effect::Cheap)
            || matches!(
                self.op,
                Select | Bitcast | CopyObject | CompositeConstruct | CompositeInsert
            )
    }

    /// Whether it is an access chain whose operands are a base and then indices.
    #[inline(always)]
    pub fn is_chain(&self) -> bool {
        matches!(self.op, Op::AccessChain | Op::InBoundsAccessChain)
    }
}

/// A name or decoration. Its operands leave out the target.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Note {
    pub op: Op,
    pub len: u16,
    pub start: u32,
    pub next: u32,
}

impl Note {
    pub fn is_name(&self) -> bool {
        matches!(self.op, Op::Name | Op::MemberName)
    }

    /// Where its ids start among its operands, if it has any.
    pub fn first_id(&self) -> usize {
        match self.op {
            Op::DecorateId => 1,
            Op::MemberDecorateIdEXT => 2,
            _ => self.len as usize,
        }
    }
}

/// The kind of construct that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::opt) enum Construct {
    #[default]
    None,
    Selection,
    Switch,
    Loop,
}

/// How a block ends. Its other instructions hang from its label.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Block {
    pub terminator: Id,
    pub kind: Construct,
    pub merge: Id,
    pub continue_target: Id,
    /// The merge instruction that it was read with, for its hints. Zero for none.
    pub hints: Id,
    /// The rest is as the last analysis of its function found it.
    pub position: u32,
    pub depth: u32,
    pub in_continue: bool,
}

/// A function. Its parameters hang from its `OpFunction`.
#[derive(Clone, Debug, Default)]
pub(in crate::opt) struct Function {
    pub id: Id,
    /// A node with the operands of its `OpFunction`: the control mask and the type.
    pub signature: Id,
    /// The label of the first block, or zero for a declaration.
    pub entry: Id,
    pub locals: Vec<Id>,
    /// The labels of its blocks.
    pub order: Vec<Id>,
    /// Whether the control flow has changed since `order` was made.
    pub is_stale: bool,
    /// Whether `order` holds merge or continue blocks that nothing reaches, and that have been emptied.
    pub has_stubs: bool,
    /// The functions that it calls, as places in the table of functions, once for each call. As it was read.
    pub callees: Vec<u32>,
    /// About how many instructions it has.
    pub size: u32,
    /// Whether anything but a call names it: an entry point, an export, or a function operand.
    pub is_root: bool,
    pub is_entry_point: bool,
}
