//! The records that a shader is made of.

use spirv::Op;

use super::{Block, Class, Func, List, Location, Position, Type, Value};
use crate::module::IdMask;
use crate::opt::semantics::Effect;

/// The bits of `Node::flags`.
pub(in crate::opt) mod flag {
    /// The node's id is written out as its result.
    pub const RESULT: u32 = 1 << 0;
    /// It lies outside every function's body.
    pub const GLOBAL: u32 = 1 << 1;
    /// A constant whose value is known now.
    pub const CONSTANT: u32 = 1 << 2;
    pub const RELAXED: u32 = 1 << 3;
    pub const NO_CONTRACTION: u32 = 1 << 4;
    pub const NON_UNIFORM: u32 = 1 << 5;
    /// No rule may fold it, look through it or move it. It has a decoration, or an operand of a `FOREIGN` type.
    pub const SEALED: u32 = 1 << 6;
    /// A type that holds, or a pointer that may lead to, volatile or coherent memory.
    pub const VOLATILE: u32 = 1 << 7;
    /// A type that holds a number that the module may only load, store and convert.
    pub const STORAGE_ONLY: u32 = 1 << 8;
    /// A type that holds an image, a sampler or another handle.
    pub const OPAQUE: u32 = 1 << 9;
    /// A type that is, or is an array of or a pointer to, a `BufferBlock`.
    pub const BUFFER_BLOCK: u32 = 1 << 10;
    pub const BUILT_IN: u32 = 1 << 11;
    /// A type that holds a physical pointer.
    pub const ADDRESS: u32 = 1 << 12;
    /// A pointer type that is declared ahead of its definition.
    pub const FORWARD: u32 = 1 << 13;
    /// Other modules may link to it.
    pub const EXPORTED: u32 = 1 << 14;
    /// A variable whose memory may be written through another.
    pub const ALIASED: u32 = 1 << 15;
    /// A value that may only be the object of stores to the memory that it was made for.
    pub const STORED_ONLY: u32 = 1 << 16;
    /// A function that must stay a call, or a parameter or an operand that makes its function so.
    pub const NO_INLINE: u32 = 1 << 17;
    /// A type whose insides the optimizer does not know, such as a vector of more than four components.
    pub const FOREIGN: u32 = 1 << 18;

    /// What two values must agree in for one to stand in for the other.
    pub const DECORATIONS: u32 = RELAXED | NO_CONTRACTION | NON_UNIFORM | SEALED;
}

/// An instruction.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Node {
    /// `Nop` once the node is removed, and `grammar::NEWER_OP` if only `opcode` can name it.
    pub op: Op,
    /// Its result's type, or `NONE`.
    pub ty: Type,
    pub flags: u32,
    pub effect: Effect,
    /// For a type, what `Shader::scalar` gives.
    pub(super) scalar: Option<(Class, u8, bool)>,
    /// Its place in the source, or `NONE` if it has none of its own.
    pub location: Location,
    /// The position of its block, as the last pass that needed it recorded it. For a label, the block's own.
    pub position: Position,
    /// Zero once the node is removed.
    pub(super) opcode: u16,
    /// How many operand words it has, where they start in the pool, and which are ids. A label has none, and its
    /// `start` is its place in `Shader::blocks`.
    pub(super) len: u16,
    pub(super) start: u32,
    pub(super) ids: IdMask,
    /// Its neighbours in the ring of a block's label and instructions. `previous` is `NONE` outside any block.
    pub(super) previous: Value,
    pub(super) next: Value,
    /// Its first name or decoration, or zero. Copies of a node share the list.
    pub(super) annotations: u32,
}

impl Node {
    pub(super) const EMPTY: Self = Self {
        op: Op::Nop,
        ty: Type::NONE,
        flags: 0,
        effect: Effect::Cheap,
        scalar: None,
        location: Location::NONE,
        position: Position::ENTRY,
        opcode: 0,
        len: 0,
        start: 0,
        ids: IdMask::NONE,
        previous: Value::NONE,
        next: Value::NONE,
        annotations: 0,
    };

    #[inline(always)]
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    #[inline(always)]
    pub fn is_removed(&self) -> bool {
        self.opcode == 0
    }

    /// Whether its opcode is `op`. Unlike `==` on an `Op`, this is no call at opt-level 0.
    #[inline(always)]
    pub fn is(&self, op: Op) -> bool {
        self.opcode == op as u16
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

    #[inline(always)]
    pub fn is_debug(&self) -> bool {
        matches!(self.effect, Effect::Debug)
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

impl Construct {
    #[inline(always)]
    pub fn is_none(self) -> bool {
        matches!(self, Self::None)
    }

    #[inline(always)]
    pub fn is_loop(self) -> bool {
        matches!(self, Self::Loop)
    }
}

/// How a block ends. Change it through `Shader`'s methods, which note that the control flow is stale.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct BlockData {
    pub function: Func,
    pub terminator: Value,
    pub kind: Construct,
    pub merge: Block,
    pub continue_target: Block,
    /// The merge instruction that it was read with, for its hints, or `NONE`.
    pub(super) hints: Value,
    /// The rest is as the last analysis of its function found it.
    pub depth: u32,
    pub in_continue: bool,
    /// The last search that met it. See `Shader::meet`.
    pub(super) search: u32,
}

/// A function.
#[derive(Clone, Debug, Default)]
pub(in crate::opt) struct Function {
    /// Its `OpFunction`, whose type is the return type.
    pub definition: Value,
    pub parameters: List<Value>,
    /// `NONE` for a declaration.
    pub entry: Block,
    pub locals: List<Value>,
    pub order: List<Block>,
    /// The instructions between its end and the next function.
    pub trailer: Vec<Value>,
    /// The functions that it calls, once for each call. Only inlining keeps this up to date.
    pub callees: List<Func>,
    /// About how many instructions it has.
    pub size: u32,
    /// Whether anything but a call names it: an entry point, an export, or a function operand.
    pub is_root: bool,
    /// Whether entry points alone name it.
    pub is_entry_point: bool,
    /// Whether the control flow has changed since `order` was made.
    pub is_stale: bool,
    /// Whether `order` holds merge or continue blocks that nothing reaches, and that have been emptied.
    pub has_stubs: bool,
    /// Whether a header's branch has been folded, so that its construct must go before the module is written.
    pub has_idle_constructs: bool,
    /// Whether values travel in variables that must be promoted before the module is written.
    pub has_spills: bool,
}
