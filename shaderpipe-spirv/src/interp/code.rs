//! The register code that an entry point is lowered to.

use std::fmt;

use spirv::{ExecutionModel, Op};

use super::interface::Leaf;
use super::number::Num;
use super::registers::Slot;
use super::row_forms::RowFn;
use super::scalar::{Nums, ScalarFn};
use super::types::Types;
use crate::module::Id;

/// Why a run gives no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    OutOfSteps,
    /// Names what the interpreter lacks.
    Unsupported(Box<str>),
    /// Says what the shader did, after which anything may happen.
    Undefined(&'static str),
    /// Names what there is too much of.
    Limit(&'static str),
    /// The module's types or ids do not fit together.
    Invalid,
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfSteps => f.write_str("ran out of steps"),
            Self::Unsupported(what) => write!(f, "met unsupported {what}"),
            Self::Undefined(what) => f.write_str(what),
            Self::Limit(what) => write!(f, "passed the limit on {what}"),
            Self::Invalid => f.write_str("met an invalid instruction"),
        }
    }
}

impl Halt {
    #[cold]
    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::Unsupported(what.to_string().into())
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Halt>;

/// A value: its scalars lie in consecutive slots.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Val {
    /// The first slot. In a `Special`'s literal operand, the literal.
    pub slot: u32,
    pub count: u32,
    /// The kind of its first scalar.
    pub num: Num,
    /// Zero for an intermediate result.
    pub ty: Id,
}

impl Val {
    /// `count` of its scalars, from `start` on.
    #[inline(always)]
    pub fn part(self, start: u32, count: u32) -> Outcome<Self> {
        if start as u64 + count as u64 > self.count as u64 {
            return Err(Halt::Invalid);
        }
        Ok(Self {
            slot: self.slot + start,
            count,
            num: self.num,
            ty: 0,
        })
    }

    #[inline(always)]
    pub fn at(self, index: u32) -> Outcome<Self> {
        self.part(index, 1)
    }

    /// The same bits, read as another kind.
    pub fn read_as(self, num: Num) -> Self {
        Self { num, ..self }
    }
}

/// Where a pointer points, which decides what its bits mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Space {
    /// An invocation's own slots. The low word is a slot, and the high word the end of the variable.
    #[default]
    Registers,
    /// The workgroup's cells, addressed like registers.
    Shared,
    /// `Program::inputs`, addressed like registers.
    Inputs,
    /// Bytes of a resource. See `resources`.
    Buffers,
    /// Bytes at a device address.
    Device,
    /// Descriptors. A pointer is the handle that loading it gives.
    Handles,
}

impl Space {
    pub fn has_bytes(self) -> bool {
        matches!(self, Self::Buffers | Self::Device)
    }
}

/// The pointer to a variable that takes `count` slots from `first` on.
pub(crate) fn variable_address(first: u32, count: u32) -> u64 {
    (first as u64 + count as u64) << 32 | first as u64
}

/// The first of `count` slots at `address`, if all lie in the variable, in a space of `size` slots.
#[inline(always)]
pub(crate) fn slots_at(address: u64, count: u32, size: usize) -> Option<u32> {
    let end = address >> 32;
    if (address & 0xFFFF_FFFF) + count as u64 <= end && end <= size as u64 {
        Some(address as u32)
    } else {
        None
    }
}

/// Applies a function to each component.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Map {
    pub function: ScalarFn,
    /// The same function, for a whole wave at once.
    pub row_form: Option<RowFn>,
    pub to: u32,
    pub count: u32,
    pub args: [u32; 3],
    /// For each operand, 1 if it has a scalar for each component and 0 if one serves all.
    pub strides: [u8; 3],
    pub nums: Nums,
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub space: Space,
    pub pointer: u32,
    pub value: u32,
    pub count: u32,
    /// In a space with bytes, where the value's scalars start in `Program::fields`.
    pub fields: u32,
}

/// An instruction whose operands are taken apart as it runs: images, atomics, subgroups, rays and stage commands.
#[derive(Clone, Debug)]
pub(crate) struct Special {
    pub family: Family,
    pub op: Op,
    pub result: Val,
    pub args: Vec<Val>,
    /// False for an atomic whose result nothing reads.
    pub is_used: bool,
}

impl Special {
    /// An operand, which has no scalars if it is absent.
    pub fn arg(&self, index: usize) -> Val {
        self.args.get(index).copied().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Atomic,
    Derivative,
    Image,
    Matrix,
    RayQuery,
    Stage,
    Subgroup,
    /// An instruction of SPV_AMD_shader_ballot, whose number is the first operand.
    Swizzle,
}

/// One instruction of register code. Blocks are numbered as in the module, and places to resume at follow them.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Copy {
        to: u32,
        from: u32,
        count: u32,
    },
    /// Makes slots undefined.
    Forget {
        to: u32,
        count: u32,
    },
    Map(Map),
    Select {
        to: u32,
        count: u32,
        condition: u32,
        stride: u32,
        yes: u32,
        no: u32,
    },
    Load(Access),
    Store(Access),
    /// Runs one of `Program::specials`.
    Special(u32),
    /// Makes lanes that reach this block wait there for the rest of the construct.
    Gather(u32),
    Jump(u32),
    Branch {
        condition: u32,
        yes: u32,
        no: u32,
    },
    /// Its cases are a range of `Program::cases`, sorted by value.
    Switch {
        selector: u32,
        default: u32,
        first: u32,
        end: u32,
    },
    Call {
        entry: u32,
        resume: u32,
    },
    /// Waits for the rest of the workgroup.
    Barrier {
        resume: u32,
    },
    Return,
    /// Ends the run with one of `Program::halts`.
    Halt(u32),
}

/// A variable whose content outlives the invocation, or that a stage command reads.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub class: spirv::StorageClass,
    pub space: Space,
    pub first: u32,
    /// The vertex stream that it belongs to.
    pub stream: u32,
    pub leaves: Vec<Leaf>,
}

/// The origin of a step that initializes global variables.
pub(crate) const NO_ORIGIN: u32 = u32::MAX;

/// An entry point, lowered for one choice of spec constants.
pub(crate) struct Program {
    pub(crate) model: ExecutionModel,
    /// The size of a workgroup, or of a tessellation patch.
    pub(crate) local_size: [u32; 3],
    /// How many times a geometry shader runs on a primitive.
    pub(crate) instances: u32,
    /// Whether any instruction may give something out. If none does, a run without outputs is all there is to see.
    pub may_output: bool,
    /// The blocks of the functions that it calls, apart from those that end in `OpUnreachable`.
    pub runnable: Vec<u32>,
    /// Whether it has a memory barrier or an ordered atomic, with which invocations may hand each other data.
    pub(crate) has_fences: bool,
    pub(crate) types: Types,
    pub(crate) steps: Vec<Step>,
    /// For each step, the place in `Module::insts` of the instruction that it stands for, or `NO_ORIGIN`.
    pub(crate) origins: Vec<u32>,
    /// Each block's first step.
    pub(crate) starts: Vec<u32>,
    /// The block that initializes variables and calls the entry point.
    pub(crate) prologue: u32,
    /// The slots as a run finds them: constants hold their values, and the others are undefined.
    pub(crate) slots: Vec<Slot>,
    pub(crate) shared_cells: u32,
    /// The first cell of each shared variable that has an initializer, with that constant.
    pub(crate) shared_initializers: Vec<(u32, Val)>,
    /// Byte offsets and kinds of the scalars that loads and stores move.
    pub(crate) fields: Vec<(u32, Num)>,
    pub(crate) cases: Vec<(u64, u32)>,
    pub(crate) specials: Vec<Special>,
    pub(crate) halts: Vec<Halt>,
    /// For a call, each parameter and the slots that take its argument.
    pub(crate) parameters: Vec<(Id, Val)>,
    pub(crate) inputs: Vec<Leaf>,
    pub(crate) outputs: Vec<Output>,
    /// Each resource variable, with its address and the type that it holds.
    pub(crate) resources: Vec<(Id, u64, Id)>,
}

impl Program {
    /// About how many steps' worth of time it took to lower.
    pub fn cost(&self) -> u64 {
        (self.slots.len() + self.fields.len() + self.inputs.len()) as u64
    }

    /// The size of its group, and how many times it runs on a primitive.
    pub fn shape(&self) -> [u32; 4] {
        let [x, y, z] = self.local_size;
        [x, y, z, self.instances]
    }
}
