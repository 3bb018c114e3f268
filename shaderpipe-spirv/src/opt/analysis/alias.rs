//! The one alias analysis: where a pointer may lead, and whether two may meet.
//!
//! | Region | Holds | Why |
//! |---|---|---|
//! | `ReadOnly` | Inputs, push constants, descriptors, and uniform buffers that are not `Aliased` | No store can reach them |
//! | `Buffers` | Storage buffers, physical addresses, images, and `Aliased` uniform buffers | An application may bind any two to the same memory |
//! | `Overlay` | Workgroup variables with an explicit layout | They all start at the same address |
//! | `Variable` | One function, private, output or workgroup variable | Only pointers derived from it lead there |
//! | `Unknown` | Any other storage, and any pointer that is a parameter, a phi or a loaded value | It may lead into any region but the first |
//!
//! Volatile and coherent memory never comes up: the reader makes each access to it an opaque instruction.

use spirv::{Op, StorageClass};

use crate::opt::ir::views::{Access, Chain, Unary};
use crate::opt::ir::{Shader, Value, flag};
use crate::opt::semantics::Effect;

/// The memory that a pointer may lead into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opt) enum Region {
    ReadOnly,
    Buffers,
    Overlay,
    Variable(Value),
    Unknown,
}

/// What a pointer was derived from by access chains and copies.
#[inline(always)]
pub(in crate::opt) fn root(s: &Shader, mut pointer: Value) -> Value {
    while matches!(
        s.op(pointer),
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject
    ) {
        pointer = Unary(pointer).operand(s);
    }
    pointer
}

#[inline]
pub(in crate::opt) fn region(s: &Shader, pointer: Value) -> Region {
    use StorageClass::*;
    let root = root(s, pointer);
    let node = &s[root];
    let is_variable = node.is(Op::Variable);
    let is_steady = is_variable && !node.has(flag::VOLATILE);
    // Until legalization retypes it, a chain may claim other storage than its root has.
    match s.class_of(if is_variable { root } else { pointer }) {
        Input | PushConstant if is_steady => Region::ReadOnly,
        UniformConstant
            if is_steady && (!node.has(flag::ALIASED) || s.has(node.ty, flag::OPAQUE)) =>
        {
            Region::ReadOnly
        }
        Uniform | ShaderRecordBufferKHR
            if is_steady && !node.has(flag::ALIASED) && !s.has(node.ty, flag::BUFFER_BLOCK) =>
        {
            Region::ReadOnly
        }
        StorageBuffer | Uniform | PhysicalStorageBuffer | ShaderRecordBufferKHR => Region::Buffers,
        Workgroup if is_variable && (s.features.workgroup_aliasing || node.has(flag::SEALED)) => {
            Region::Overlay
        }
        Function | Private | Output | Workgroup if is_variable => Region::Variable(root),
        _ => Region::Unknown,
    }
}

/// Whether nothing can write to where `pointer` leads while the shader runs.
#[inline]
pub(in crate::opt) fn is_read_only(s: &Shader, pointer: Value) -> bool {
    matches!(region(s, pointer), Region::ReadOnly)
}

/// Whether a store through one pointer may change what the other leads to.
pub(in crate::opt) fn may_alias(s: &Shader, a: Value, b: Value) -> bool {
    // A function's variables do not exist yet when its arguments are chosen.
    let is_out_of_reach = |pointer: Value, variable: Value| {
        s.is(root(s, pointer), Op::FunctionParameter) && !s.has(variable, flag::GLOBAL)
    };
    match (region(s, a), region(s, b)) {
        (Region::ReadOnly, _) | (_, Region::ReadOnly) => false,
        // Only a kernel has generic pointers.
        _ if s.features.structured && s.is_local_pointer(a) != s.is_local_pointer(b) => false,
        (Region::Unknown, Region::Variable(variable)) => !is_out_of_reach(a, variable),
        (Region::Variable(variable), Region::Unknown) => !is_out_of_reach(b, variable),
        (Region::Unknown, _) | (_, Region::Unknown) => true,
        (first, second) => first == second,
    }
}

/// Whether an index that is not a constant picks the descriptor that `pointer` leads into. Such an index must be
/// dynamically uniform where the memory is accessed, so the access may not move.
pub(in crate::opt) fn picks_descriptor(s: &Shader, mut pointer: Value) -> bool {
    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
    let variable = root(s, pointer);
    if !matches!(
        s.class_of(variable),
        Uniform | StorageBuffer | UniformConstant
    ) {
        return false;
    }
    let mut indices = Vec::new();
    while pointer != variable {
        if s[pointer].is_chain() {
            indices.splice(0..0, Chain(pointer).indices(s).values(s));
        }
        pointer = Unary(pointer).operand(s);
    }
    let types = std::iter::successors(Some(s.pointee(variable)), |&ty| {
        s.is_array(ty).then(|| s.member_type(ty, 0))
    });
    types
        .zip(indices)
        .any(|(ty, index)| s.is_array(ty) && !s.has(index, flag::CONSTANT))
}

/// Whether a pointer leads to read-only memory that needs no descriptor, by indices that cannot be out of range.
fn is_always_there(s: &Shader, pointer: Value) -> bool {
    let base = if s[pointer].is_chain() {
        Chain(pointer).base(s)
    } else {
        pointer
    };
    if !s.is(base, Op::Variable) || s.has(base, flag::VOLATILE) {
        return false;
    }
    let is_input = s.points_into(base, StorageClass::Input);
    let step = |ty, index: Value| {
        let index = s.index_value(index)?;
        // A patch may have fewer vertices than its array's type says.
        let is_there = index < s.member_count(ty)? && !(is_input && s.is(ty, Op::TypeArray));
        is_there.then(|| s.member_type(ty, index))
    };
    (is_input || s.points_into(base, StorageClass::PushConstant))
        && (base == pointer
            || Chain(pointer)
                .indices(s)
                .values(s)
                .try_fold(s.pointee(base), step)
                .is_some())
}

/// Whether an instruction is cheap, and safe to run where it is not needed.
pub(in crate::opt) fn can_speculate(s: &Shader, inst: Value) -> bool {
    let node = &s[inst];
    match node.effect {
        Effect::Cheap => s.scalar(node.ty).is_some(),
        Effect::Load => s.scalar(node.ty).is_some() && is_always_there(s, Access(inst).pointer(s)),
        _ => node.is_chain() && is_always_there(s, inst),
    }
}
