//! One instruction.

use spirv::Op;

use super::Id;
use crate::grammar::{self, OpInfo};

/// Which of an instruction's operand words are ids. Past word 31 the last six bits repeat, which covers every
/// list that SPIR-V has: of single words, of pairs, and of the triples in a 64-bit switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdMask(pub u32);

impl IdMask {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn has(self, operand: usize) -> bool {
        let bit = if operand < 32 {
            operand
        } else {
            26 + (operand - 26) % 6
        };
        self.0 >> bit & 1 != 0
    }
}

/// An instruction, whose operands lie in a pool of words.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// `grammar::NEWER_OP` if only `opcode` can name it.
    pub op: Op,
    pub opcode: u16,
    /// How many operand words follow the result type and result.
    pub len: u16,
    /// The result type, or zero.
    pub ty: Id,
    /// The result, or zero.
    pub id: Id,
    /// Where the operands start in the pool.
    pub start: u32,
    /// Leaves out `OpEntryPoint`'s interface list, which follows a string of any length.
    pub ids: IdMask,
}

impl Inst {
    pub(super) const BLANK: Self = Self {
        op: Op::Nop,
        opcode: 0,
        len: 0,
        ty: 0,
        id: 0,
        start: 0,
        ids: IdMask::NONE,
    };

    /// The grammar of this instruction.
    pub fn info(&self) -> &'static OpInfo {
        grammar::ops()
            .get(self.opcode)
            .expect("parsing admits known opcodes only")
    }

    /// Whether it declares a type.
    #[inline(always)]
    pub fn is_type(&self) -> bool {
        self.opcode >= Op::TypeVoid as u16 && self.opcode <= Op::TypeForwardPointer as u16
            || self.opcode >= Op::TypePipeStorage as u16 && self.info().is_type
    }

    /// Whether it declares a constant or a spec constant.
    #[inline(always)]
    pub fn is_constant(&self) -> bool {
        self.opcode >= Op::ConstantTrue as u16 && self.opcode <= Op::SpecConstantOp as u16
            || self.opcode >= Op::ConstantPipeStorage as u16 && self.info().is_constant
    }

    /// Whether it ends a block.
    #[inline(always)]
    pub fn is_terminator(&self) -> bool {
        is_terminator(self.op) || self.opcode == grammar::newer_opcode::ABORT
    }

    /// Where the instruction's first word lies in its module.
    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.start as usize - 1 - (self.ty != 0) as usize - (self.id != 0) as usize
    }
}

/// Whether `op` ends a block. `Inst::is_terminator` also knows those that `Op` has no name for.
#[inline(always)]
pub fn is_terminator(op: Op) -> bool {
    matches!(
        op,
        Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Kill
            | Op::Unreachable
            | Op::TerminateInvocation
            | Op::IgnoreIntersectionKHR
            | Op::TerminateRayKHR
            | Op::EmitMeshTasksEXT
    )
}
