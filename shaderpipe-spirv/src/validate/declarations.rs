//! Type declarations.

use spirv::{AddressingModel, Capability as Cap, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::fault::Check;
use super::features;
use super::types::{Type, Want, any, holds, kind};
use crate::grammar::OperandKind;
use crate::module::{Id, Inst};

// The first three are among the specification's universal limits.
const MAX_STRUCT_MEMBERS: usize = 16_383;
const MAX_STRUCT_DEPTH: usize = 255;
const MAX_PARAMETERS: usize = 255;
/// Arrays count here too. It bounds each recursion over a type.
const MAX_TYPE_DEPTH: usize = 512;

/// Each of these lets a module declare the type; only `Int8`, `Int16` and `Float16` let it compute.
const STORES_8_BITS: [Cap; 3] = [
    Cap::StorageBuffer8BitAccess,
    Cap::StoragePushConstant8,
    Cap::WorkgroupMemoryExplicitLayout8BitAccessKHR,
];
const STORES_16_BITS: [Cap; 4] = [
    Cap::StorageBuffer16BitAccess,
    Cap::StoragePushConstant16,
    Cap::StorageInputOutput16,
    Cap::WorkgroupMemoryExplicitLayout16BitAccessKHR,
];

impl Checker<'_> {
    pub(super) fn declare_type(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        let mut ty = Type {
            id: inst.id,
            place: self.type_count,
            start: inst.start,
            ..Type::NOTHING
        };
        let opaque = |kind: u32, holds: u32| Type {
            kind,
            holds: holds | holds::NO_NULL,
            ..ty
        };
        match inst.op {
            Op::TypeVoid => ty = opaque(kind::VOID, 0),
            Op::TypeBool => {
                ty = Type {
                    kind: kind::BOOL,
                    holds: holds::BOOL,
                    lanes: 1,
                    scalar: ty.place,
                    ..ty
                }
            }
            Op::TypeInt => self.int_type(&mut ty, operands)?,
            Op::TypeFloat => self.float_type(&mut ty, operands)?,
            Op::TypeVector => self.vector_type(&mut ty, operands)?,
            Op::TypeMatrix => {
                self.needs(Cap::Matrix, "a matrix")?;
                let column = self.declares(operands[0], any(kind::vector(kind::FLOAT)))?;
                ensure!(
                    self,
                    matches!(operands[1], 2..=4),
                    "a matrix has 2, 3 or 4 columns"
                );
                ty = Type {
                    kind: kind::MATRIX,
                    lanes: column.lanes,
                    ..repeated(&ty, column, operands[1])
                };
                ty.holds |= holds::MATRIX;
            }
            Op::TypeArray | Op::TypeRuntimeArray => self.array_type(&mut ty, operands)?,
            Op::TypeStruct => self.struct_type(&mut ty, operands)?,
            Op::TypeFunction => {
                self.within(operands.len() - 1, MAX_PARAMETERS, "parameters")?;
                ty = Type {
                    count: operands.len() as u32 - 1,
                    ..opaque(kind::FUNCTION, 0)
                };
                ty.element = self.data_type_or_void(operands[0])?.place;
                operands[1..]
                    .iter()
                    .try_for_each(|&parameter| self.data_type(parameter).map(drop))?;
            }
            Op::TypeImage => {
                ty = Type {
                    element: self.image_type(operands)?,
                    ..opaque(kind::IMAGE, holds::TEXTURE)
                };
            }
            Op::TypeSampledImage => {
                let element = self.sampled_image_type(operands[0])?;
                ty = Type {
                    element,
                    ..opaque(kind::SAMPLED_IMAGE, holds::TEXTURE)
                };
            }
            Op::TypeSampler => ty = opaque(kind::SAMPLER, holds::TEXTURE),
            Op::TypeForwardPointer => return self.forward_pointer(inst, operands),
            _ => self.rare_type(&mut ty, inst, operands)?,
        }
        self.within(ty.depth as usize, MAX_TYPE_DEPTH, "levels of nested types")?;
        if !ty.is(kind::ARRAYS | kind::STRUCT | kind::POINTER) && !self.skeleton_only {
            ty.next = self.enter_unique(inst, operands)?;
        }
        self.push_type(ty);
        Ok(())
    }

    #[inline(always)]
    fn push_type(&mut self, ty: Type) {
        self.define(ty.id, home::TYPE, 0, ty.place);
        self.types[ty.place as usize] = ty;
        self.type_count += 1;
    }

    /// Puts the next type at the head of its hash chain, and gives the old head.
    fn enter_unique(&mut self, inst: &Inst, operands: &[u32]) -> Check<u32> {
        let mut hash = inst.opcode as u32;
        for &word in operands {
            hash = (hash ^ word).wrapping_mul(0x9e37_79b9).rotate_left(13);
        }
        let bucket = hash as usize & (self.type_buckets.len() - 1);
        let (head, words) = (self.type_buckets[bucket], &self.module.words);
        let mut other = &self.types[head as usize];
        while other.place != 0 {
            let start = other.start as usize;
            let same = words[start - 2] == words[inst.start as usize - 2]
                && words[start..].starts_with(operands);
            ensure!(
                self,
                !same,
                "this type is already declared as %{}",
                other.id
            );
            other = &self.types[other.next as usize];
        }
        self.type_buckets[bucket] = self.type_count;
        Ok(head)
    }

    #[inline(always)]
    fn data_type_or_void(&self, id: Id) -> Check<&Type> {
        let ty = self.ty(id)?;
        ensure!(
            self,
            !ty.is(kind::FUNCTION),
            "the function type %{id} can only be the type of a function"
        );
        Ok(ty)
    }

    #[inline(always)]
    fn data_type(&self, id: Id) -> Check<&Type> {
        let ty = self.data_type_or_void(id)?;
        ensure!(
            self,
            !ty.is(kind::VOID),
            "a member, an element or a parameter cannot be void"
        );
        Ok(ty)
    }

    fn int_type(&self, ty: &mut Type, operands: &[u32]) -> Check {
        let (bits, signed) = (operands[0], operands[1]);
        ensure!(self, signed <= 1 || bits != 32, "signedness must be 0 or 1");
        ensure!(
            self,
            signed == 0 || bits != 32 || !self.has(Cap::Kernel),
            "a kernel's integers have no signedness"
        );
        let kind = if signed != 0 { kind::SINT } else { kind::UINT };
        *ty = Type {
            kind,
            bits,
            lanes: 1,
            locations: 1,
            scalar: ty.place,
            ..*ty
        };
        match bits {
            32 => {}
            64 => self.needs(Cap::Int64, "a 64-bit integer")?,
            16 => {
                ty.holds =
                    self.narrow(Cap::Int16, self.has_any(&STORES_16_BITS), holds::STORED_16)?
            }
            8 => {
                ty.holds = self.narrow(Cap::Int8, self.has_any(&STORES_8_BITS), holds::STORED_8)?
            }
            _ => {
                let any_width = bits > 0 && self.has(Cap::ArbitraryPrecisionIntegersALTERA);
                ensure!(
                    self,
                    any_width || bits == 4 && self.has(Cap::Int4TypeINTEL),
                    "no integer has {bits} bits"
                );
            }
        }
        Ok(())
    }

    /// What an 8- or 16-bit type holds: `stored` if a shader may only store it.
    fn narrow(&self, computes: Cap, stores: bool, stored: u32) -> Check<u32> {
        ensure!(
            self,
            stores || self.has(computes),
            "this type needs the capability {computes:?}, or one to store it"
        );
        Ok(if self.has(Cap::Shader) && !self.has(computes) {
            stored
        } else {
            0
        })
    }

    fn float_type(&self, ty: &mut Type, operands: &[u32]) -> Check {
        let bits = operands[0];
        *ty = Type {
            kind: kind::FLOAT,
            bits,
            lanes: 1,
            locations: 1,
            scalar: ty.place,
            ..*ty
        };
        match (bits, operands.get(1)) {
            (32, None) => {}
            (64, None) => self.needs(Cap::Float64, "a 64-bit float")?,
            (16, None) => {
                let by_extension = [
                    "SPV_AMD_gpu_shader_half_float",
                    "SPV_AMD_gpu_shader_half_float_fetch",
                ];
                let stores = self.has_any(&STORES_16_BITS)
                    || self.has(Cap::Float16Buffer)
                    || by_extension.iter().any(|name| self.has_extension(name));
                ty.holds = self.narrow(Cap::Float16, stores, holds::STORED_16)?;
            }
            (4 | 6 | 8 | 16, Some(&encoding)) => {
                self.enabled(OperandKind::FPEncoding, encoding)?;
                let bfloat = encoding == spirv::FPEncoding::BFloat16KHR as u32;
                ensure!(
                    self,
                    bfloat == (bits == 16),
                    "this encoding does not have {bits} bits"
                );
                ty.holds = holds::ENCODED_FLOAT;
            }
            _ => return Err(self.fault(format_args!("no float has {bits} bits and this encoding"))),
        }
        Ok(())
    }

    fn vector_type(&self, ty: &mut Type, operands: &[u32]) -> Check {
        let lanes = operands[1];
        let allowed = matches!(lanes, 2..=4)
            || matches!(lanes, 8 | 16) && self.has(Cap::Vector16)
            || lanes > 0 && self.has(Cap::LongVectorEXT);
        ensure!(
            self,
            allowed,
            "a vector has 2, 3 or 4 components, unless a capability allows {lanes}"
        );
        let pointers = if self.has(Cap::MaskedGatherScatterINTEL) {
            kind::TYPED_POINTER
        } else {
            0
        };
        *ty = vector(
            ty,
            self.declares(operands[0], any(kind::SCALAR | pointers))?,
            lanes,
        );
        Ok(())
    }

    fn array_type(&self, ty: &mut Type, operands: &[u32]) -> Check {
        let element = self.data_type(operands[0])?;
        vulkan!(
            self,
            !element.is(kind::RUNTIME_ARRAY),
            "an array's element cannot be a runtime array"
        );
        let strided = self.marks(ty.id) & mark::ANY_ARRAY_STRIDE != 0;
        ensure!(
            self,
            !(strided && self.marks(element.id) & mark::ANY_BLOCK != 0 && self.has(Cap::Shader)),
            "an array of blocks cannot have an ArrayStride"
        );
        if let Some(&length) = operands.get(1) {
            *ty = Type {
                kind: kind::ARRAY,
                ..repeated(ty, element, self.length(length)?)
            };
        } else {
            self.needs(Cap::Shader, "a runtime array")?;
            *ty = Type {
                kind: kind::RUNTIME_ARRAY,
                locations: 0,
                ..repeated(ty, element, 0)
            };
            ty.holds |= holds::RUNTIME_ARRAY | holds::NO_NULL;
        }
        ty.holds |= if strided { holds::LAYOUT } else { 0 };
        Ok(())
    }

    /// The length that the constant `id` gives, or zero if it is yet to be specialized.
    fn length(&self, id: Id) -> Check<u32> {
        self.must_be_constant(id)?;
        let unsigned = self.is(id, Want::INT)?.is(kind::UINT);
        let Some(length) = self.integer(id) else {
            return Ok(0);
        };
        ensure!(
            self,
            length > 0 || length < 0 && unsigned,
            "the length must be at least 1, not {length}"
        );
        Ok(u32::try_from(length).unwrap_or(u32::MAX))
    }

    fn struct_type(&self, ty: &mut Type, members: &[Id]) -> Check {
        self.within(members.len(), MAX_STRUCT_MEMBERS, "members")?;
        (ty.kind, ty.count) = (kind::STRUCT, members.len() as u32);
        let own = self.decorated(ty.id);
        let (is_block, mut built_ins, mut placeable) = (own.marks & mark::ANY_BLOCK != 0, 0, true);
        for (index, &id) in members.iter().enumerate() {
            let member = self.data_type(id)?;
            if member.is(kind::STRUCT) {
                let nested = self.decorated(id).member_marks & mark::BUILT_IN != 0;
                ensure!(
                    self,
                    !nested,
                    "%{id} has built-in members, so it cannot be a member itself"
                );
            } else if member.is(kind::RUNTIME_ARRAY) {
                vulkan!(
                    self,
                    index + 1 == members.len(),
                    "a runtime array must be the last member"
                );
                vulkan!(
                    self,
                    is_block,
                    "a struct with a runtime array must be a Block or a BufferBlock"
                );
            }
            ty.holds |= member.holds;
            ty.bits = ty.bits.max(member.bits);
            ty.depth = ty.depth.max(member.depth + 1);
            ty.struct_depth = ty.struct_depth.max(member.struct_depth);
            ty.locations = ty.locations.saturating_add(member.locations);
            placeable &= member.locations != 0 || member.is(kind::STRUCT) && member.count == 0;
            built_ins += (self.decorations.member(own, index).marks & mark::BUILT_IN != 0) as usize;
        }
        ty.locations *= placeable as u32;
        ty.struct_depth += 1;
        self.within(
            ty.struct_depth as usize,
            MAX_STRUCT_DEPTH,
            "levels of nested structs",
        )?;
        ensure!(
            self,
            !(is_block && ty.holds(holds::BLOCK)),
            "a block cannot hold another block"
        );
        ensure!(
            self,
            built_ins == 0 || built_ins == members.len() || self.has(Cap::DescriptorHeapEXT),
            "if one member is a built-in, all must be"
        );
        vulkan!(
            self,
            !ty.holds(holds::TEXTURE)
                || self.options.before_legalization
                || self.has_any(&[Cap::BindlessTextureNV, Cap::DescriptorHeapEXT]),
            "a struct cannot hold an image or a sampler; HLSL needs legalization first"
        );
        if is_block {
            ty.holds |= holds::BLOCK | holds::LAYOUT;
        } else if own.member_marks & mark::MEMBER_LAYOUT != 0 {
            ty.holds |= holds::LAYOUT;
        }
        if built_ins > 0 {
            // Only built-ins may be bools in an interface.
            ty.holds &= !holds::BOOL;
        }
        Ok(())
    }

    /// A pointer type with no pointee yet.
    #[inline(always)]
    fn pointer(&mut self, id: Id, kind: u32, class: u32) -> Check<Type> {
        if class >= 64 || self.features.storage_classes >> class & 1 == 0 {
            self.storage_class(class)?;
        }
        let mut ty = Type {
            id,
            kind,
            count: class,
            place: self.type_count,
            ..Type::NOTHING
        };
        if class == Class::PhysicalStorageBuffer as u32 {
            ty.holds = holds::PHYSICAL_POINTER | holds::NO_NULL;
            ty.locations = matches!(
                self.features.addressing,
                AddressingModel::PhysicalStorageBuffer64
            ) as u32;
        } else if self.has_logical_pointers() && !self.options.before_legalization {
            let varies = class == Class::StorageBuffer as u32
                && self.has(Cap::VariablePointersStorageBuffer)
                || class == Class::Workgroup as u32 && self.has(Cap::VariablePointers);
            ty.holds = holds::LOGICAL_POINTER | if varies { 0 } else { holds::FIXED_POINTER };
        }
        Ok(ty)
    }

    fn storage_class(&mut self, class: u32) -> Check {
        self.enabled(OperandKind::StorageClass, class)?;
        let for_kernels = [
            Class::CrossWorkgroup as u32,
            Class::Generic as u32,
            Class::AtomicCounter as u32,
        ];
        vulkan!(
            self,
            !for_kernels.contains(&class) && class < Class::CodeSectionINTEL as u32,
            "there is no storage class {}",
            features::name(OperandKind::StorageClass, class)
        );
        self.features.storage_classes |= 1u64.checked_shl(class).unwrap_or(0);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn pointer_type(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        let mut ty = self.pointer(inst.id, kind::TYPED_POINTER, operands[0])?;
        ty.element = match self.has(Cap::FunctionPointersINTEL) {
            true => self.ty(operands[1])?.place,
            false => self.data_type_or_void(operands[1])?.place,
        };
        let slot = self.slots[inst.id as usize];
        if slot.home == home::TYPE {
            self.types[slot.data as usize].element = ty.element;
        } else {
            self.push_type(ty);
        }
        Ok(())
    }

    fn forward_pointer(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        self.op_enabled(inst)?;
        let (id, class) = (operands[0], operands[1]);
        ensure!(
            self,
            matches!(self.op_of(id), Op::TypePointer),
            "%{id} must be declared as a pointer type"
        );
        let declared = self.operands_of(id);
        ensure!(
            self,
            declared[0] == class,
            "%{id} is declared with another storage class"
        );
        ensure!(
            self,
            matches!(self.op_of(declared[1]), Op::TypeStruct),
            "a forward pointer must point to a struct"
        );
        let physical = class == Class::PhysicalStorageBuffer as u32;
        vulkan!(
            self,
            physical,
            "a forward pointer must be to PhysicalStorageBuffer"
        );
        if self.home(id) == home::NONE {
            let ty = self.pointer(id, kind::TYPED_POINTER, class)?;
            self.push_type(ty);
        }
        Ok(())
    }

    fn rare_type(&mut self, ty: &mut Type, inst: &Inst, operands: &[u32]) -> Check {
        self.all_enabled(inst)?;
        for (at, &id) in operands.iter().enumerate() {
            if inst.ids.has(at) {
                self.defined_before(id)?;
            }
        }
        match inst.op {
            Op::TypeUntypedPointerKHR => {
                *ty = self.pointer(inst.id, kind::UNTYPED_POINTER, operands[0])?
            }
            Op::TypeVectorIdEXT => {
                self.is(operands[1], Want::INT32)?;
                *ty = vector(
                    ty,
                    self.declares(operands[0], any(kind::SCALAR))?,
                    self.length(operands[1])?,
                );
                ty.holds |= holds::VECTOR_BY_ID;
            }
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => {
                let component = self.cooperative_matrix_type(operands)?;
                *ty = Type {
                    kind: kind::cooperative(component.kind),
                    locations: 0,
                    ..repeated(ty, component, 0)
                };
                ty.holds |= holds::COOPERATIVE;
            }
            Op::TypeAccelerationStructureKHR => {
                (ty.kind, ty.holds) = (
                    kind::ACCELERATION_STRUCTURE,
                    holds::ACCELERATION_STRUCTURE | holds::NO_NULL,
                );
            }
            Op::TypeRayQueryKHR => (ty.kind, ty.holds) = (kind::RAY_QUERY, holds::NO_NULL),
            Op::TypeNodePayloadArrayAMDX => {
                *ty = Type {
                    kind: kind::RUNTIME_ARRAY,
                    ..repeated(ty, self.data_type(operands[0])?, 0)
                };
            }
            _ => ty.kind = kind::OTHER,
        }
        Ok(())
    }
}

/// `ty` as `count` of `element`, where zero is a count not yet known.
#[inline(always)]
fn repeated(ty: &Type, element: &Type, count: u32) -> Type {
    Type {
        holds: element.holds,
        bits: element.bits,
        count,
        element: element.place,
        scalar: element.scalar,
        locations: element.locations.saturating_mul(count.max(1)),
        depth: element.depth + 1,
        ..*ty
    }
}

#[inline(always)]
fn vector(ty: &Type, component: &Type, lanes: u32) -> Type {
    let kind = if component.is(kind::SCALAR) {
        kind::vector(component.kind)
    } else {
        kind::OTHER
    };
    let locations = component.locations
        * if component.bits == 64 && lanes > 2 {
            2
        } else {
            1
        };
    Type {
        kind,
        lanes,
        locations,
        ..repeated(ty, component, lanes)
    }
}
