//! Loads, stores, copies and access chains, and what logical addressing lets a pointer do.

use spirv::{AddressingModel, Capability as Cap, MemoryAccess, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::Checker;
use super::composites::REPEATING;
use super::fault::Check;
use super::stages::stage;
use super::types::{Type, Want, any, holds, kind};
use crate::grammar::OperandKind;
use crate::module::Id;

/// What an access does through its pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    Both,
}

impl Checker<'_> {
    #[inline(always)]
    pub(super) fn has_logical_pointers(&self) -> bool {
        matches!(
            self.features.addressing,
            AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64
        )
    }

    /// A value of this type may be chosen at run time.
    #[inline(always)]
    pub(super) fn may_vary(&self, ty: &Type) -> Check {
        ensure!(
            self,
            !(ty.holds(self.fixed_pointers) && ty.is(kind::POINTER)),
            "a pointer into {} cannot be chosen at run time; only variable pointers into StorageBuffer or Workgroup can",
            self.class_name(ty.count)
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn is_no_logical_pointer(&self, ty: &Type) -> Check {
        let logical = ty.holds(self.logical_pointers) && ty.is(kind::POINTER);
        ensure!(
            self,
            !logical,
            "a logical pointer cannot be part of a composite value"
        );
        Ok(())
    }

    /// The operand `id` points into one of `classes`. Gives its type.
    pub(super) fn pointer_into(&self, id: Id, classes: &[Class]) -> Check<&Type> {
        let pointer = self.is(id, any(kind::POINTER))?;
        let fits = classes.iter().any(|&class| pointer.points_into(class));
        ensure!(
            self,
            fits,
            "%{id} must point into one of {classes:?}, not {}",
            self.class_name(pointer.count)
        );
        Ok(pointer)
    }

    #[inline(always)]
    pub(super) fn load(&self, result: &Type, ops: &[u32]) -> Check {
        let pointer = self.of(ops[0]);
        let plain = (pointer.kind == kind::TYPED_POINTER)
            & (pointer.element == result.place)
            & !result.holds(holds::RUNTIME_ARRAY | self.storage_only | self.fixed_pointers)
            & (ops.len() == 1)
            & (pointer.count != Class::Output as u32)
            & (pointer.count != Class::PhysicalStorageBuffer as u32);
        if plain && self.is_accessible(ops[0]) {
            Ok(())
        } else {
            self.unusual_load(result, ops)
        }
    }

    /// False for an undefined pointer in logical addressing.
    #[inline(always)]
    fn is_accessible(&self, pointer: Id) -> bool {
        let slot = &self.slots[pointer as usize];
        slot.data != super::body::UNDEFINED_VALUE
            || !matches!(self.features.addressing, AddressingModel::Logical)
    }

    pub(super) fn accessed(&self, id: Id) -> Check<&Type> {
        let pointer = self.is(id, any(kind::POINTER))?;
        ensure!(
            self,
            self.is_accessible(id),
            "an undefined logical pointer cannot be followed"
        );
        Ok(pointer)
    }

    #[inline(never)]
    fn unusual_load(&self, result: &Type, ops: &[u32]) -> Check {
        let pointer = self.accessed(ops[0])?;
        if pointer.is(kind::TYPED_POINTER) {
            self.gives_type(result, self.element(pointer))?;
        } else {
            self.loads_from_its_heap(result, ops[0])?;
        }
        let sized = !result.holds(holds::RUNTIME_ARRAY) || self.options.before_legalization;
        ensure!(self, sized, "a runtime array cannot be loaded");
        if result.is(kind::ARRAYS | kind::STRUCT | kind::COOPERATIVE) {
            self.computable(result)?;
        }
        self.may_vary(result)?;
        if pointer.points_into(Class::Output) {
            self.not_in(stage::MESH_EXT)?;
        }
        self.memory_access(pointer, &ops[1..], Access::Read)
            .map(drop)
    }

    #[inline(always)]
    pub(super) fn store(&self, ops: &[u32]) -> Check {
        const WRITABLE: u32 = 1 << Class::Function as u32
            | 1 << Class::Private as u32
            | 1 << Class::Output as u32
            | 1 << Class::Workgroup as u32
            | 1 << Class::StorageBuffer as u32;
        let (pointer, value) = (self.of(ops[0]), self.of(ops[1]));
        let plain = (pointer.kind == kind::TYPED_POINTER)
            & (pointer.element == value.place)
            & !value.holds(holds::TEXTURE | holds::ACCELERATION_STRUCTURE)
            & !value.is(kind::VOID)
            & (ops.len() == 2)
            & (pointer.count < 32 && WRITABLE >> pointer.count & 1 != 0);
        if plain && self.is_accessible(ops[0]) {
            Ok(())
        } else {
            self.unusual_store(ops)
        }
    }

    #[inline(never)]
    fn unusual_store(&self, ops: &[u32]) -> Check {
        let (pointer, value) = (self.accessed(ops[0])?, self.of(ops[1]));
        ensure!(self, !value.is(kind::VOID), "void cannot be stored");
        let pointee = self.element(pointer);
        let relaxed = self.options.relax_struct_store
            && value.is(kind::STRUCT)
            && self.alike(value, pointee, true);
        // HLSL gives a variable the image format that its type implies, whatever is stored in it.
        let is_raw = self.options.before_legalization
            && value.op == Op::TypeImage
            && pointee.op == Op::TypeImage;
        if pointer.is(kind::TYPED_POINTER) && !relaxed && !is_raw {
            self.has_type(ops[1], pointee)?;
        }
        let read_only = [
            Class::UniformConstant,
            Class::Input,
            Class::PushConstant,
            Class::ShaderRecordBufferKHR,
        ];
        let writable = !read_only.iter().any(|&class| pointer.points_into(class));
        ensure!(
            self,
            writable,
            "{} memory is read-only",
            self.class_name(pointer.count)
        );
        if pointer.points_into(Class::HitAttributeKHR) {
            self.not_in(stage::ANY_HIT | stage::CLOSEST_HIT)?;
        } else if pointer.points_into(Class::Uniform) {
            vulkan!(
                self,
                !self.is_in_uniform_block(ops[0]),
                "a uniform buffer is read-only"
            );
        }
        vulkan!(
            self,
            !value.holds(holds::TEXTURE | holds::ACCELERATION_STRUCTURE)
                || self.options.before_legalization,
            "an image, a sampler or an acceleration structure cannot be stored; HLSL needs legalization first"
        );
        self.memory_access(pointer, &ops[2..], Access::Write)
            .map(drop)
    }

    fn is_in_uniform_block(&self, pointer: Id) -> bool {
        let origin = self.origin(pointer, true);
        let data = self.unarrayed(self.element(self.of(origin)));
        matches!(self.op_of(origin), Op::Variable) && self.marks(data.id) & mark::BLOCK != 0
    }

    /// Checks the memory operands at the start of `words`, and gives what follows them.
    pub(super) fn memory_access<'w>(
        &self,
        pointer: &Type,
        words: &'w [u32],
        access: Access,
    ) -> Check<&'w [u32]> {
        use MemoryAccess as Mask;
        let mask = Mask::from_bits_retain(words.first().copied().unwrap_or(0));
        let (mut next, physical) = (
            !words.is_empty() as usize,
            pointer.points_into(Class::PhysicalStorageBuffer),
        );
        ensure!(
            self,
            !physical || mask.contains(Mask::ALIGNED),
            "an access through a buffer address must be Aligned"
        );
        if mask.is_empty() {
            return Ok(&words[next..]);
        }
        self.mask_enabled(OperandKind::MemoryAccess, mask.bits())?;
        if mask.contains(Mask::ALIGNED) {
            let (alignment, least) = (
                words[next],
                if physical {
                    let data = self.element(pointer);
                    if data.holds(holds::PHYSICAL_POINTER) {
                        8
                    } else {
                        data.bits / 8
                    }
                } else {
                    0
                },
            );
            ensure!(
                self,
                alignment.is_power_of_two(),
                "the alignment {alignment} is not a power of two"
            );
            ensure!(
                self,
                alignment >= least,
                "the alignment must be at least {least}, the size of the widest scalar"
            );
            next += 1;
        }
        for (flag, never) in [
            (Mask::MAKE_POINTER_AVAILABLE, Access::Read),
            (Mask::MAKE_POINTER_VISIBLE, Access::Write),
        ] {
            if mask.contains(flag) {
                ensure!(
                    self,
                    access != never,
                    "only a write is made available, and only a read is made visible"
                );
                ensure!(
                    self,
                    mask.contains(Mask::NON_PRIVATE_POINTER),
                    "this access must be NonPrivatePointer too"
                );
                self.memory_scope(words[next])?;
                next += 1;
            }
        }
        let shared = [
            Class::Uniform,
            Class::Workgroup,
            Class::CrossWorkgroup,
            Class::Generic,
            Class::Image,
            Class::StorageBuffer,
        ];
        ensure!(
            self,
            !mask.contains(Mask::NON_PRIVATE_POINTER)
                || physical
                || shared.iter().any(|&class| pointer.points_into(class)),
            "NonPrivatePointer is for memory that invocations share"
        );
        let aliasing = (mask & (Mask::ALIAS_SCOPE_INTEL_MASK | Mask::NO_ALIAS_INTEL_MASK))
            .bits()
            .count_ones();
        Ok(&words[next + aliasing as usize..])
    }

    pub(super) fn copy_memory(&self, op: Op, ops: &[u32]) -> Check {
        let (target, source) = (
            self.is(ops[0], any(kind::POINTER))?,
            self.is(ops[1], any(kind::POINTER))?,
        );
        let mut words = &ops[2..];
        if matches!(op, Op::CopyMemorySized) {
            self.is(ops[2], Want::INT)?;
            if let Some(size) = self.integer(ops[2]) {
                ensure!(self, size != 0, "the size cannot be zero");
                ensure!(
                    self,
                    size > 0 || self.of(ops[2]).is(kind::UINT),
                    "the size cannot be negative"
                );
                self.copied_size([target, source], size)?;
            }
            words = &ops[3..];
        } else {
            let typed = [target, source].map(|pointer| pointer.is(kind::TYPED_POINTER));
            let same = typed[0] != typed[1] || typed[0] && target.element == source.element;
            ensure!(
                self,
                same && !self.element(target).is(kind::VOID),
                "both pointers must point to one type"
            );
        }
        self.computable(self.element(target))?;
        let rest = self.memory_access(target, words, Access::Both)?;
        if rest.is_empty() {
            return self.memory_access(source, words, Access::Both).map(drop);
        }
        ensure!(
            self,
            self.version >= 4,
            "a second set of memory operands needs SPIR-V 1.4"
        );
        self.memory_access(target, words, Access::Write)?;
        self.memory_access(source, rest, Access::Read).map(drop)
    }

    /// The type that `indices` lead to, from `ty` behind a pointer of the type `base`.
    #[inline(always)]
    pub(super) fn indexed<'t>(
        &'t self,
        base: &Type,
        mut ty: &'t Type,
        indices: &[Id],
    ) -> Check<&'t Type> {
        self.within(
            indices.len(),
            self.options.limits.access_chain_indexes,
            "indices",
        )?;
        for &index in indices {
            let signed = self.is(index, Want::INT)?.is(kind::SINT);
            if ty.is(kind::STRUCT) {
                let Some(member) = self.integer(index) else {
                    return Err(self.fault(format_args!(
                        "%{index} selects a member, so it must be an OpConstant"
                    )));
                };
                ensure!(
                    self,
                    (member as u64) < ty.count as u64,
                    "%{} has no member {member}",
                    ty.id
                );
                ty = self.member(ty, member as usize);
            } else {
                ensure!(
                    self,
                    ty.is(REPEATING),
                    "{} has no parts to index",
                    self.describe(ty)
                );
                let negative = signed
                    && base.holds(self.logical_pointers)
                    && self.integer(index).unwrap_or(0) < 0;
                ensure!(self, !negative, "the index %{index} is negative");
                ty = self.element(ty);
            }
        }
        Ok(ty)
    }

    #[inline(always)]
    pub(super) fn access_chain(&self, result: &Type, base: Id, indices: &[Id]) -> Check {
        self.gives(result, any(kind::TYPED_POINTER))?;
        let base = self.is(base, any(kind::TYPED_POINTER))?;
        ensure!(
            self,
            result.count == base.count || self.options.before_legalization,
            "the result must have its base's storage class"
        );
        let reached = self.indexed(base, self.element(base), indices)?;
        ensure!(
            self,
            reached.place == result.element,
            "the indices lead to {}, but the result points to {}",
            self.describe(reached),
            self.describe(self.element(result))
        );
        Ok(())
    }

    pub(super) fn pointer_access_chain(&self, result: &Type, ops: &[Id]) -> Check {
        self.access_chain(result, ops[0], &ops[2..])?;
        self.may_vary(result)?;
        self.steps(self.of(ops[0]), self.element(self.of(ops[0])), ops[1])
    }

    /// A pointer of the type `base` may step over `element` values of the type `pointee`.
    pub(super) fn steps(&self, base: &Type, pointee: &Type, element: Id) -> Check {
        self.is(element, Want::INT)?;
        let moves = self.integer(element).is_some_and(|steps| steps != 0);
        ensure!(
            self,
            !moves || self.marks(pointee.id) & mark::ANY_BLOCK == 0,
            "a pointer cannot step over a block"
        );
        let in_buffer = [
            Class::Uniform,
            Class::StorageBuffer,
            Class::PhysicalStorageBuffer,
            Class::PushConstant,
        ];
        let laid_out = in_buffer.iter().any(|&class| base.points_into(class))
            || base.points_into(Class::Workgroup)
                && self.has(Cap::WorkgroupMemoryExplicitLayoutKHR);
        ensure!(
            self,
            !laid_out
                || !self.has(Cap::Shader)
                || self.marks(base.id) & mark::ANY_ARRAY_STRIDE != 0,
            "the base's type %{} needs an ArrayStride",
            base.id
        );
        Ok(())
    }

    pub(super) fn array_length(
        &self,
        result: &Type,
        pointer: &Type,
        structure: &Type,
        member: u32,
    ) -> Check {
        self.gives(
            result,
            Want::UINT.bits(if result.bits == 64 { 64 } else { 32 }),
        )?;
        let is_last = structure.is(kind::STRUCT) && member.checked_add(1) == Some(structure.count);
        let ends_open = is_last
            && self
                .member(structure, member as usize)
                .is(kind::RUNTIME_ARRAY);
        ensure!(
            self,
            ends_open,
            "member {member} must be a runtime array at the end of a struct"
        );
        let uniform =
            pointer.points_into(Class::Uniform) && self.marks(structure.id) & mark::BLOCK != 0;
        vulkan!(self, !uniform, "a uniform buffer has no length to ask for");
        Ok(())
    }

    pub(super) fn pointer_comparison(&self, result: &Type, gives: Want, ops: &[Id]) -> Check {
        self.signature(result, gives, ops, &[any(kind::POINTER); 2])?;
        let (left, right) = (self.of(ops[0]), self.of(ops[1]));
        ensure!(
            self,
            left.count == right.count,
            "both pointers must have one storage class"
        );
        ensure!(
            self,
            !left.points_into(Class::PhysicalStorageBuffer),
            "buffer addresses are compared as integers"
        );
        self.may_vary(left)?;
        if left.kind & right.kind == kind::TYPED_POINTER {
            self.has_type(ops[1], left)
        } else {
            Ok(())
        }
    }
}
