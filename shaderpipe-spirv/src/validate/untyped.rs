//! Untyped pointers, and the descriptor heaps that are reached through them.

use spirv::{BuiltIn, Capability as Cap, Decoration as Dec, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::Checker;
use super::fault::Check;
use super::types::{Type, Want, any, holds, kind};
use crate::module::{Id, Inst};

/// How far a pointer is followed back to its variable.
const MAX_TRACED_CHAINS: usize = 64;

impl Checker<'_> {
    pub(super) fn untyped_pointer_type(&self, class: u32) -> Check {
        let allowed = match Class::from_u32(class) {
            Some(
                Class::StorageBuffer
                | Class::PhysicalStorageBuffer
                | Class::Uniform
                | Class::PushConstant,
            ) => true,
            Some(Class::Workgroup) => self.has(Cap::WorkgroupMemoryExplicitLayoutKHR),
            Some(Class::UniformConstant | Class::Image) => self.has(Cap::DescriptorHeapEXT),
            _ => false,
        };
        vulkan!(
            self,
            allowed,
            "an untyped pointer needs memory with an explicit layout, which {} does not have here",
            self.class_name(class)
        );
        Ok(())
    }

    /// What the variable `id` holds, if it says.
    pub(super) fn data_of(&self, id: Id) -> &Type {
        match (self.op_of(id), self.operands_of(id)) {
            (Op::Variable, _) => self.element(self.of(id)),
            (Op::UntypedVariableKHR, &[_, data, ..]) => self.info.ty(data),
            _ => &self.types[0],
        }
    }

    /// Which heap the variable `id` is.
    fn heap(&self, id: Id) -> Option<BuiltIn> {
        let built_in = BuiltIn::from_u32(self.info.decoration(id, Dec::BuiltIn)?)?;
        matches!(built_in, BuiltIn::ResourceHeapEXT | BuiltIn::SamplerHeapEXT).then_some(built_in)
    }

    /// An untyped variable, with its data type if it has one.
    pub(super) fn untyped_variable(&self, id: Id, class: Class, data: Option<Id>) -> Check {
        if let Some(heap) = self.heap(id) {
            vulkan!(
                self,
                class == Class::UniformConstant,
                "{heap:?} must be in UniformConstant"
            );
        }
        let Some(data) = data else {
            let owned = matches!(class, Class::Function | Class::Private | Class::Workgroup);
            ensure!(
                self,
                !owned,
                "an untyped variable in {class:?} needs a data type"
            );
            vulkan!(
                self,
                self.heap(id).is_some(),
                "an untyped variable that is no heap needs a data type"
            );
            return Ok(());
        };
        let is_loose = class == Class::Workgroup && self.marks(data) & mark::BLOCK == 0;
        vulkan!(
            self,
            !is_loose,
            "an untyped variable in Workgroup must hold a Block"
        );
        Ok(())
    }

    pub(super) fn untyped_access_chain(&self, result: &Type, ops: &[Id], steps: bool) -> Check {
        self.gives(result, any(kind::UNTYPED_POINTER))?;
        let (pointee, base) = (self.ty(ops[0])?, self.is(ops[1], any(kind::POINTER))?);
        ensure!(
            self,
            !pointee.is(kind::POINTER),
            "the base type cannot be a pointer"
        );
        ensure!(
            self,
            result.count == base.count,
            "the result must have its base's storage class"
        );
        let held = self.data_of(self.origin(ops[1], false));
        let is_blocks = |ty: &Type| ty.is(kind::ARRAY) && ty.holds(holds::BLOCK);
        let agrees = held.place == 0
            || held.place == pointee.place
            || !is_blocks(held) && !is_blocks(pointee);
        ensure!(
            self,
            agrees,
            "an array of blocks cannot be taken for another type, nor another type for one"
        );
        if steps {
            self.steps(base, pointee, ops[2])?;
        }
        self.indexed(base, pointee, &ops[2 + steps as usize..])
            .map(drop)
    }

    /// What `pointer` is a copy of, or with `through_chains` a part of.
    pub(super) fn origin(&self, mut pointer: Id, through_chains: bool) -> Id {
        for _ in 0..MAX_TRACED_CHAINS {
            pointer = match self.op_of(pointer) {
                Op::CopyObject => self.operands_of(pointer)[0],
                _ if !through_chains => break,
                Op::AccessChain | Op::InBoundsAccessChain => self.operands_of(pointer)[0],
                Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                    self.operands_of(pointer)[1]
                }
                _ => break,
            };
        }
        pointer
    }

    pub(super) fn buffer_pointer(&self, inst: &Inst, result: &Type, descriptor: Id) -> Check {
        let is_uniform = result.points_into(Class::Uniform);
        ensure!(
            self,
            is_uniform || result.points_into(Class::StorageBuffer),
            "the result must point into StorageBuffer or Uniform"
        );
        ensure!(
            self,
            !is_uniform || self.marks(inst.id) & mark::NON_WRITABLE == 0,
            "a uniform buffer cannot be NonWritable"
        );
        self.is(descriptor, any(kind::POINTER))?;
        let origin = self.origin(descriptor, true);
        let is_variable = matches!(self.op_of(origin), Op::Variable | Op::UntypedVariableKHR);
        ensure!(
            self,
            !is_variable || self.heap(origin) == Some(BuiltIn::ResourceHeapEXT),
            "%{descriptor} must point into the resource heap"
        );
        Ok(())
    }

    /// A descriptor of the type `loaded` comes from the heap that holds such, if from one at all.
    pub(super) fn loads_from_its_heap(&self, loaded: &Type, pointer: Id) -> Check {
        let own = match loaded.kind {
            kind::SAMPLER => BuiltIn::SamplerHeapEXT,
            kind::IMAGE | kind::ACCELERATION_STRUCTURE => BuiltIn::ResourceHeapEXT,
            _ => return Ok(()),
        };
        let heap = self.heap(self.origin(pointer, true));
        vulkan!(
            self,
            heap.is_none_or(|heap| heap == own),
            "{} lies in {own:?}",
            self.describe(loaded)
        );
        Ok(())
    }

    /// The operand of `ArrayStrideIdEXT` or `OffsetIdEXT`, once it is defined.
    pub(super) fn bytes_operand(&self, id: Id) -> Check {
        let fits = self.info.type_of(id).fits(Want::INT32);
        ensure!(
            self,
            fits,
            "%{id} is a stride or an offset, so it must be a 32-bit integer"
        );
        Ok(())
    }

    pub(super) fn stride_by_id(&self, array: Id, stride: Id) -> Check {
        self.bytes_operand(stride)?;
        ensure!(
            self,
            self.info.constant(stride) != Some(0),
            "a stride cannot be zero"
        );
        let has_descriptor = self
            .info
            .ty(array)
            .holds(holds::TEXTURE | holds::ACCELERATION_STRUCTURE | holds::OTHER);
        ensure!(
            self,
            has_descriptor,
            "ArrayStrideIdEXT is for arrays that hold descriptors"
        );
        Ok(())
    }

    /// A shader copies `size` bytes only if it can address so fine a part of both pointers' memory.
    pub(super) fn copied_size(&self, pointers: [&Type; 2], size: i64) -> Check {
        let grain = |pointer: &Type| {
            let (bytes, halves): (&[Cap], &[Cap]) = match pointer.class() {
                Some(Class::StorageBuffer) => (
                    &[Cap::StorageBuffer8BitAccess],
                    &[Cap::StorageBuffer16BitAccess],
                ),
                Some(Class::Uniform) => (
                    &[Cap::UniformAndStorageBuffer8BitAccess],
                    &[Cap::UniformAndStorageBuffer16BitAccess],
                ),
                Some(Class::PushConstant) => {
                    (&[Cap::StoragePushConstant8], &[Cap::StoragePushConstant16])
                }
                Some(Class::Workgroup) => (
                    &[Cap::WorkgroupMemoryExplicitLayout8BitAccessKHR],
                    &[Cap::WorkgroupMemoryExplicitLayout16BitAccessKHR],
                ),
                Some(Class::Input | Class::Output) => (&[], &[Cap::StorageInputOutput16]),
                _ => (&[], &[]),
            };
            match () {
                () if self.has(Cap::Int8) || self.has_any(bytes) => 1,
                () if self.has(Cap::Int16) || self.has_any(halves) => 2,
                () => 4,
            }
        };
        let grain = grain(pointers[0]).max(grain(pointers[1]));
        ensure!(
            self,
            size % grain == 0 || !self.has(Cap::Shader),
            "with these capabilities, the size must be a multiple of {grain}"
        );
        Ok(())
    }

    pub(super) fn raw_access_chain(&self, result: &Type, ops: &[u32]) -> Check {
        use spirv::RawAccessChainOperands as Mask;
        self.gives(result, any(kind::TYPED_POINTER))?;
        let is_address = result.points_into(Class::PhysicalStorageBuffer);
        ensure!(
            self,
            is_address
                || result.points_into(Class::StorageBuffer)
                || result.points_into(Class::Uniform),
            "the result must point into a buffer"
        );
        ensure!(
            self,
            !self
                .element(result)
                .is(kind::ARRAY | kind::MATRIX | kind::STRUCT),
            "the result cannot point to an array, a matrix or a struct"
        );
        self.are(&ops[1..], &[Want::INT, Want::INT32, Want::INT32])?;
        ensure!(
            self,
            self.op_of(ops[1]) == Op::Constant,
            "the stride %{} must be an OpConstant",
            ops[1]
        );
        let mask = Mask::from_bits_retain(ops.get(4).copied().unwrap_or(0));
        ensure!(
            self,
            mask.bits().count_ones() <= !is_address as u32,
            "robustness is by component or by element, and not through an address"
        );
        ensure!(
            self,
            !mask.contains(Mask::ROBUSTNESS_PER_ELEMENT_NV) || self.integer(ops[1]) != Some(0),
            "robustness by element needs a stride"
        );
        Ok(())
    }
}
