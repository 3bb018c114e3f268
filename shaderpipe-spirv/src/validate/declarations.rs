//! Type declarations.

use spirv::{Capability as Cap, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::fault::Check;
use super::features;
use super::types::{Type, Want, any, holds, kind};
use crate::grammar::OperandKind;
use crate::module::{Id, Inst};
use crate::table::mix;

/// Arrays count here too. It bounds each recursion over a type.
const MAX_TYPE_DEPTH: u32 = 512;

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
    /// Works out which types the module's capabilities restrict.
    pub(super) fn settle_types(&mut self) {
        let unless = |allowed: bool, holds: u32| if allowed { 0 } else { holds };
        let narrow = unless(self.has(Cap::Int8), holds::INT8)
            | unless(self.has(Cap::Int16), holds::INT16)
            | unless(self.has(Cap::Float16), holds::FLOAT16);
        self.storage_only = unless(!self.has(Cap::Shader), narrow);
        let relaxed = self.options.before_legalization || self.options.relax_logical_pointer;
        if self.has_logical_pointers() && !relaxed {
            self.logical_pointers =
                holds::STORAGE_BUFFER_POINTER | holds::WORKGROUP_POINTER | holds::OTHER_POINTER;
            self.fixed_pointers = holds::OTHER_POINTER
                | unless(
                    self.has(Cap::VariablePointersStorageBuffer),
                    holds::STORAGE_BUFFER_POINTER,
                )
                | unless(self.has(Cap::VariablePointers), holds::WORKGROUP_POINTER);
        }
    }

    pub(super) fn declare_type(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        let ty = self.info.ty(inst.id);
        match inst.op {
            Op::TypeVoid | Op::TypeBool | Op::TypeSampler => {}
            Op::TypeInt => self.int_type(operands[0], operands[1])?,
            Op::TypeFloat => self.float_type(operands)?,
            Op::TypeVector => self.vector_type(operands)?,
            Op::TypeMatrix => {
                self.needs(Cap::Matrix, "a matrix")?;
                self.declares(operands[0], any(kind::vector(kind::FLOAT)))?;
                ensure!(
                    self,
                    matches!(operands[1], 2..=4),
                    "a matrix has 2, 3 or 4 columns"
                );
            }
            Op::TypeArray | Op::TypeRuntimeArray => self.array_type(ty, operands)?,
            Op::TypeStruct => self.struct_type(ty, operands)?,
            Op::TypeFunction => {
                self.within(
                    operands.len() - 1,
                    self.options.limits.function_args,
                    "parameters",
                )?;
                self.data_type_or_void(operands[0])?;
                for &parameter in &operands[1..] {
                    self.data_type(parameter)?;
                }
            }
            Op::TypeImage => self.image_type(operands)?,
            Op::TypeSampledImage => self.sampled_image_type(operands[0])?,
            Op::TypeForwardPointer => return self.forward_pointer(inst, operands),
            _ => self.rare_type(inst, operands)?,
        }
        self.within(ty.depth as usize, MAX_TYPE_DEPTH, "levels of nested types")?;
        if !ty.is(kind::ARRAYS | kind::STRUCT | kind::POINTER) && !self.skeleton_only {
            self.enter_unique(ty, inst, operands)?;
        }
        self.declared |= ty.holds;
        self.define(ty.id, home::TYPE, 0, ty.place);
        Ok(())
    }

    /// Puts `ty` at the head of its hash chain.
    fn enter_unique(&mut self, ty: &Type, inst: &Inst, operands: &[u32]) -> Check {
        let (mut hash, mut rest) = (mix(0, inst.opcode as u32), operands);
        while let [word, later @ ..] = rest {
            (hash, rest) = (mix(hash, *word), later);
        }
        let bucket = self.types.len() + ((hash as u64 * self.types.len() as u64) >> 32) as usize;
        let mut place = self.type_chains[bucket] as usize;
        while place != 0 {
            let other = &self.types[place];
            let same = other.op as u32 == ty.op as u32
                && other.count == ty.count
                && self.info.operands(other) == operands;
            // spirv-val's own tests switch this rule off so, and variants that a condition picks may repeat a type.
            let may_repeat = || {
                self.has_extension("SPV_VALIDATOR_ignore_type_decl_unique")
                    || self.has(Cap::SpecConditionalINTEL)
            };
            if same && may_repeat() {
                return Ok(());
            }
            ensure!(
                self,
                !same,
                "this type is already declared as %{}",
                other.id
            );
            place = self.type_chains[place] as usize;
        }
        (
            self.type_chains[ty.place as usize],
            self.type_chains[bucket],
        ) = (self.type_chains[bucket], ty.place);
        Ok(())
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

    fn int_type(&self, bits: u32, signed: u32) -> Check {
        ensure!(self, signed <= 1 || bits != 32, "signedness must be 0 or 1");
        ensure!(
            self,
            signed == 0 || bits != 32 || !self.has(Cap::Kernel),
            "a kernel's integers have no signedness"
        );
        match bits {
            32 => {}
            64 => self.needs(Cap::Int64, "a 64-bit integer")?,
            16 => self.narrow(Cap::Int16, self.has_any(&STORES_16_BITS))?,
            8 => self.narrow(Cap::Int8, self.has_any(&STORES_8_BITS))?,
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

    /// An 8- or 16-bit type may be declared.
    fn narrow(&self, computes: Cap, stores: bool) -> Check {
        ensure!(
            self,
            stores || self.has(computes),
            "this type needs the capability {computes:?}, or one to store it"
        );
        Ok(())
    }

    fn float_type(&self, operands: &[u32]) -> Check {
        let bits = operands[0];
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
                self.narrow(Cap::Float16, stores)?;
            }
            (4 | 6 | 8 | 16, Some(&encoding)) => {
                self.enabled(OperandKind::FPEncoding, encoding)?;
                let bfloat = encoding == spirv::FPEncoding::BFloat16KHR as u32;
                ensure!(
                    self,
                    bfloat == (bits == 16),
                    "this encoding does not have {bits} bits"
                );
            }
            _ => return Err(self.fault(format_args!("no float has {bits} bits and this encoding"))),
        }
        Ok(())
    }

    fn vector_type(&self, operands: &[u32]) -> Check {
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
        self.declares(operands[0], any(kind::SCALAR | pointers))?;
        Ok(())
    }

    fn array_type(&self, ty: &Type, operands: &[u32]) -> Check {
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
        match operands.get(1) {
            Some(&length) => self.length(length),
            None => self.needs(Cap::Shader, "a runtime array"),
        }
    }

    /// The constant `id` gives a length, or is yet to be specialized.
    pub(super) fn length(&self, id: Id) -> Check {
        self.must_be_constant(id)?;
        let unsigned = self.is(id, Want::INT)?.is(kind::UINT);
        if let Some(length) = self.integer(id) {
            ensure!(
                self,
                length > 0 || length < 0 && unsigned,
                "the length must be at least 1, not {length}"
            );
        }
        Ok(())
    }

    fn struct_type(&self, ty: &Type, members: &[Id]) -> Check {
        let (limits, own) = (&self.options.limits, self.decorated(ty.id));
        self.within(members.len(), limits.struct_members, "members")?;
        let (is_block, mut built_ins, mut inner) = (own.marks & mark::ANY_BLOCK != 0, 0, 0);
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
            inner |= member.holds;
            built_ins +=
                (self.info.member_decorated(own, index).marks & mark::BUILT_IN != 0) as usize;
        }
        self.within(
            ty.struct_depth as usize,
            limits.struct_depth,
            "levels of nested structs",
        )?;
        ensure!(
            self,
            !(is_block && inner & holds::BLOCK != 0),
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
                || self.has(Cap::BindlessTextureNV)
                || self.has(Cap::DescriptorHeapEXT) && !ty.holds(holds::SAMPLED_IMAGE),
            "a struct cannot hold an image or a sampler; HLSL needs legalization first"
        );
        Ok(())
    }

    #[inline(always)]
    fn storage_class(&mut self, class: u32) -> Check {
        if class < 64 && self.features.storage_classes >> class & 1 != 0 {
            Ok(())
        } else {
            self.new_storage_class(class)
        }
    }

    fn new_storage_class(&mut self, class: u32) -> Check {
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
        self.storage_class(operands[0])?;
        match self.has(Cap::FunctionPointersINTEL) {
            true => self.ty(operands[1])?,
            false => self.data_type_or_void(operands[1])?,
        };
        self.define(inst.id, home::TYPE, 0, self.info.ty(inst.id).place);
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
        self.storage_class(class)?;
        self.define(id, home::TYPE, 0, self.info.ty(id).place);
        Ok(())
    }

    fn rare_type(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        self.all_enabled(inst)?;
        for (at, &id) in operands.iter().enumerate() {
            if inst.ids.has(at) {
                self.defined_before(id)?;
            }
        }
        match inst.op {
            Op::TypeUntypedPointerKHR => {
                self.has_untyped_pointers = true;
                self.storage_class(operands[0])?;
                self.untyped_pointer_type(operands[0])
            }
            Op::TypeTensorARM => self.tensor_type(operands),
            Op::TypeGraphARM => self.graph_type(operands),
            Op::TypeVectorIdEXT => {
                self.is(operands[1], Want::INT32)?;
                self.declares(operands[0], any(kind::SCALAR))?;
                self.length(operands[1])
            }
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => {
                self.cooperative_matrix_type(operands)
            }
            Op::TypeNodePayloadArrayAMDX => self.data_type(operands[0]).map(drop),
            _ => Ok(()),
        }
    }
}
