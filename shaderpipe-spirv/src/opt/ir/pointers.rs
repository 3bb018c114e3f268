//! Questions about where pointers lead.

use spirv::{Op, StorageClass};

use super::{Shader, flag};
use crate::grammar::Effect;
use crate::module::Id;

impl Shader {
    /// What a pointer was derived from by access chains and copies.
    #[inline(always)]
    pub fn root(&self, mut pointer: Id) -> Id {
        while matches!(
            self.op(pointer),
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject
        ) {
            pointer = self.value(pointer, 0);
        }
        pointer
    }

    /// Whether `id` is a typed pointer to a function's own memory.
    pub fn is_local_pointer(&self, id: Id) -> bool {
        matches!(self.op(self.ty(id)), Op::TypePointer)
            && self.class_of(id) == StorageClass::Function as u32
    }

    /// Whether `id` is a variable that nothing can write to while the shader runs.
    pub fn is_read_only(&self, id: Id) -> bool {
        use StorageClass::{Input, PushConstant, ShaderRecordBufferKHR, Uniform, UniformConstant};
        let node = &self.nodes[id];
        matches!(node.op, Op::Variable)
            && !node.has(flag::VOLATILE)
            && match StorageClass::from_u32(self.arg(id, 0)) {
                Some(UniformConstant | Input | PushConstant | ShaderRecordBufferKHR) => true,
                Some(Uniform) => !self.has(node.ty, flag::BUFFER_BLOCK),
                _ => false,
            }
    }

    /// Whether a pointer leads to read-only memory that needs no descriptor, by indices that cannot be out of range.
    pub fn is_always_there(&self, pointer: Id) -> bool {
        let base = if self.nodes[pointer].is_chain() {
            self.value(pointer, 0)
        } else {
            pointer
        };
        if !self.is_read_only(base) {
            return false;
        }
        let is_input = self.class_of(base) == StorageClass::Input as u32;
        let step = |ty: Id, at: u32| {
            let index = self.index_value(self.value(pointer, at))?;
            // A patch may have fewer vertices than its array's type says.
            let is_there = index < self.member_count(ty)?
                && !(is_input && matches!(self.op(ty), Op::TypeArray));
            is_there.then(|| self.member_type(ty, index))
        };
        (is_input || self.class_of(base) == StorageClass::PushConstant as u32)
            && (base == pointer
                || (1..self.arg_count(pointer))
                    .try_fold(self.pointee(base), step)
                    .is_some())
    }

    /// Whether an instruction is cheap, and safe to run where it is not needed.
    pub fn can_speculate(&self, id: Id) -> bool {
        let node = &self.nodes[id];
        match node.effect {
            Effect::Cheap => self.scalar(node.ty).is_some(),
            Effect::Load => {
                self.scalar(node.ty).is_some() && self.is_always_there(self.value(id, 0))
            }
            _ => node.is_chain() && self.is_always_there(id),
        }
    }
}
