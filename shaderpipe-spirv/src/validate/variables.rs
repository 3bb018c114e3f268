//! Variables, and what each storage class may hold.

use spirv::{Capability as Cap, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::fault::Check;
use super::stages::stage;
use super::types::{Type, any, holds, kind};
use crate::module::{Id, Inst};

impl Checker<'_> {
    #[inline(always)]
    pub(super) fn local_variable(&mut self, inst: &Inst) -> Check {
        let (operands, pointer) = (self.module.operands(inst), self.ty(inst.ty)?);
        let place = pointer.place;
        ensure!(
            self,
            operands[0] == Class::Function as u32,
            "a variable in a function must be in Function"
        );
        const PLAIN: u32 = holds::BOOL
            | holds::MATRIX
            | holds::COOPERATIVE
            | holds::INT8
            | holds::INT16
            | holds::FLOAT16;
        let plain = (pointer.kind == kind::TYPED_POINTER)
            & matches!(inst.op, Op::Variable)
            & (pointer.count == operands[0])
            & (operands.len() == 1)
            & (self.marks(inst.id) == 0)
            & !self.element(pointer).holds(!PLAIN | self.storage_only);
        if !plain {
            self.variable(inst, operands)?;
        }
        self.define(inst.id, self.block, place, 0);
        self.local_variables += 1;
        self.within(
            self.local_variables,
            self.options.limits.local_variables,
            "local variables",
        )
    }

    pub(super) fn global_variable(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        ensure!(
            self,
            operands[0] != Class::Function as u32,
            "a variable in Function must be in a function"
        );
        let place = self.variable(inst, operands)?;
        self.define(inst.id, home::VARIABLE, place, 0);
        self.global_variables += 1;
        self.within(
            self.global_variables,
            self.options.limits.global_variables,
            "global variables",
        )
    }

    /// Gives the variable's type.
    fn variable(&mut self, inst: &Inst, operands: &[u32]) -> Check<u32> {
        let (pointer, typed) = (self.ty(inst.ty)?, matches!(inst.op, Op::Variable));
        self.gives(
            pointer,
            any(if typed {
                kind::TYPED_POINTER
            } else {
                kind::UNTYPED_POINTER
            }),
        )?;
        ensure!(
            self,
            pointer.count == operands[0],
            "the variable and its type must have one storage class"
        );
        let class = Class::from_u32(operands[0]).unwrap_or(Class::Generic);
        ensure!(
            self,
            !matches!(class, Class::Generic | Class::PhysicalStorageBuffer),
            "no variable is in {class:?}"
        );
        if !typed {
            self.untyped_variable(inst.id, class, operands.get(1).copied())?;
        }
        let (data, initializer) = match operands.get(1) {
            _ if typed => (self.element(pointer), operands.get(1)),
            Some(&data) => (self.ty(data)?, operands.get(2)),
            None => return Ok(pointer.place),
        };
        if matches!(class, Class::TileImageEXT | Class::TileAttachmentQCOM) {
            self.optional(self.tile_variable(inst.id, class, data))?;
        }
        if let Some(&initializer) = initializer {
            self.initializer(inst.id, class, data, initializer)?;
        }
        if data.holds != 0 {
            self.optional(self.contents(inst.id, class, data))?;
        }
        if self.marks(inst.id) != 0 {
            self.memory_decorations(inst.id, pointer, true)?;
        }
        if matches!(class, Class::Input | Class::Output) {
            self.built_ins(inst.id, class, data)?;
        } else if self.vulkan.is_some() {
            self.vulkan_variable(inst.id, class, data)?;
        }
        let (place, data) = (pointer.place, data.place);
        if self.vulkan.is_some() {
            self.laid_out_for(class, data)?;
        }
        Ok(place)
    }

    fn initializer(&self, variable: Id, class: Class, data: &Type, id: Id) -> Check {
        self.defined_before(id)?;
        let fixed = self.is_constant(id) || self.home(id) == home::VARIABLE;
        ensure!(
            self,
            fixed,
            "the initializer %{id} must be a constant or a global variable"
        );
        self.has_type(id, data)?;
        let filled_outside = matches!(
            class,
            Class::Input | Class::TaskPayloadWorkgroupEXT | Class::HitObjectAttributeNV
        );
        ensure!(
            self,
            !filled_outside,
            "a variable in {class:?} cannot have an initializer"
        );
        ensure!(
            self,
            self.marks(variable) & mark::IMPORT == 0,
            "an imported variable cannot have an initializer"
        );
        let zeroed =
            matches!(class, Class::Workgroup) && matches!(self.op_of(id), Op::ConstantNull);
        let own = matches!(class, Class::Function | Class::Private | Class::Output);
        vulkan!(
            self,
            own || zeroed,
            "a variable in {class:?} cannot have this initializer"
        );
        Ok(())
    }

    fn contents(&self, variable: Id, class: Class, data: &Type) -> Check {
        let own = matches!(class, Class::Function | Class::Private);
        if data.holds(holds::BOOL) {
            let visible = match class {
                Class::Input | Class::Output => self.marks(variable) & mark::BUILT_IN == 0,
                Class::Uniform
                | Class::StorageBuffer
                | Class::PushConstant
                | Class::ShaderRecordBufferKHR => true,
                _ => false,
            };
            ensure!(
                self,
                !visible,
                "a bool has no size, so it cannot be in {class:?}"
            );
        }
        ensure!(
            self,
            own || !data.holds(holds::COOPERATIVE),
            "a cooperative matrix must be in Function or Private"
        );
        let pointers =
            !data.holds(self.fixed_pointers) && (own || !data.holds(self.logical_pointers));
        ensure!(
            self,
            pointers,
            "this variable cannot hold a logical pointer"
        );
        if !own && data.holds(holds::VECTOR_BY_ID | holds::LONG_VECTOR) {
            self.long_vectors(class, data)?;
        }
        ensure!(
            self,
            own || !data.holds(holds::SUB_BYTE_FLOAT),
            "a float of fewer than 8 bits must be in Function or Private"
        );
        if data.holds(self.storage_only) {
            self.narrow_contents(class, data)?;
        }
        if matches!(class, Class::Input | Class::Output) {
            let plain = !data.holds(holds::PHYSICAL_POINTER | holds::ENCODED_FLOAT);
            vulkan!(
                self,
                plain,
                "a stage's input or output cannot hold an address or an encoded float"
            );
        }
        if data.is(kind::RUNTIME_ARRAY) {
            let descriptors = matches!(
                class,
                Class::StorageBuffer | Class::Uniform | Class::UniformConstant
            );
            let allowed = descriptors && self.has(Cap::RuntimeDescriptorArray)
                || matches!(class, Class::NodePayloadAMDX);
            vulkan!(
                self,
                allowed,
                "a runtime array variable must hold descriptors, and needs RuntimeDescriptorArray"
            );
        } else if data.is(kind::STRUCT) && data.count > 0 {
            let open = self
                .member(data, data.count as usize - 1)
                .is(kind::RUNTIME_ARRAY);
            let in_buffer = matches!(
                class,
                Class::StorageBuffer | Class::Uniform | Class::NodePayloadAMDX
            );
            vulkan!(
                self,
                !open || in_buffer,
                "a struct with a runtime array must be in a buffer"
            );
        }
        Ok(())
    }

    fn long_vectors(&self, class: Class, data: &Type) -> Check {
        if !self.has(Cap::LongVectorEXT) {
            vulkan!(
                self,
                !data.holds(holds::VECTOR_BY_ID),
                "a cooperative vector must be in Function or Private"
            );
            return Ok(());
        }
        let in_buffer = matches!(
            class,
            Class::StorageBuffer
                | Class::Uniform
                | Class::PushConstant
                | Class::ShaderRecordBufferKHR
        );
        vulkan!(
            self,
            in_buffer || class == Class::Workgroup || !data.holds(holds::LONG_VECTOR),
            "a vector in {class:?} has at most 4 components"
        );
        let is_laid_out = in_buffer || class == Class::Workgroup && data.holds(holds::BLOCK);
        vulkan!(
            self,
            !is_laid_out || !data.holds(holds::SPECIALIZED_VECTOR),
            "a spec constant cannot decide the length of a vector that has a layout"
        );
        Ok(())
    }

    fn narrow_contents(&self, class: Class, data: &Type) -> Check {
        let buffer_block = self.marks(self.unarrayed(data).id) & mark::BUFFER_BLOCK != 0;
        let [bytes, halves] = match class {
            Class::Uniform if !buffer_block => [
                Cap::UniformAndStorageBuffer8BitAccess,
                Cap::UniformAndStorageBuffer16BitAccess,
            ],
            Class::Uniform | Class::StorageBuffer => {
                [Cap::StorageBuffer8BitAccess, Cap::StorageBuffer16BitAccess]
            }
            Class::PushConstant => [Cap::StoragePushConstant8, Cap::StoragePushConstant16],
            Class::Input | Class::Output => [Cap::Int8, Cap::StorageInputOutput16],
            Class::Workgroup => [
                Cap::WorkgroupMemoryExplicitLayout8BitAccessKHR,
                Cap::WorkgroupMemoryExplicitLayout16BitAccessKHR,
            ],
            _ => {
                return Err(self.fault(format_args!(
                    "an 8- or 16-bit type in {class:?} needs Int8, Int16 or Float16"
                )));
            }
        };
        for (stored, capability, bits) in [
            (holds::INT8, bytes, 8),
            (holds::INT16 | holds::FLOAT16, halves, 16),
        ] {
            let allowed = !data.holds(stored & self.storage_only) || self.has(capability);
            ensure!(
                self,
                allowed,
                "{bits}-bit data in {class:?} needs the capability {capability:?}"
            );
        }
        Ok(())
    }

    /// Vulkan's rules for a variable that is no stage input or output.
    fn vulkan_variable(&self, variable: Id, class: Class, data: &Type) -> Check {
        let (own, element) = (self.marks(variable), self.unarrayed(data));
        let invariant = (own | self.decorated(data.id).member_marks) & mark::INVARIANT != 0;
        vulkan!(
            self,
            !invariant,
            "only a stage's input or output can be Invariant"
        );
        let block = if element.is(kind::STRUCT) {
            self.marks(element.id) & mark::ANY_BLOCK
        } else {
            0
        };
        match class {
            Class::PushConstant => {
                vulkan!(
                    self,
                    block == mark::BLOCK && data.is(kind::STRUCT),
                    "push constants must be a Block"
                );
            }
            Class::StorageBuffer => {
                vulkan!(
                    self,
                    block == mark::BLOCK,
                    "a storage buffer must be a Block, or an array of them"
                )
            }
            Class::Uniform => vulkan!(
                self,
                block != 0,
                "a uniform buffer must be a block, or an array of them"
            ),
            Class::UniformConstant => {
                let opaque = element.is(kind::TEXTURE | kind::ACCELERATION_STRUCTURE | kind::OTHER);
                vulkan!(
                    self,
                    opaque,
                    "UniformConstant holds only images, samplers and the like, or arrays of them"
                );
            }
            _ => {}
        }
        if own & mark::BUILT_IN != 0 {
            vulkan!(
                self,
                self.has(Cap::DescriptorHeapEXT),
                "a built-in must be in Input or Output"
            );
        } else if matches!(
            class,
            Class::Uniform | Class::StorageBuffer | Class::UniformConstant
        ) {
            // Legalization removes the resources that HLSL declares but never binds.
            let bound = own & mark::BINDING != 0 && own & mark::DESCRIPTOR_SET != 0
                || self.options.before_legalization;
            vulkan!(
                self,
                bound,
                "a resource needs both a DescriptorSet and a Binding"
            );
        }
        Ok(())
    }

    /// Notes the current function's first use of a global variable.
    pub(super) fn use_variable(&mut self, id: Id) -> Check {
        self.slots[id as usize].data = self.function as u32 + 1;
        self.entries.uses.push(id);
        match Class::from_u32(self.of(id).count) {
            Some(Class::Input) => self.built_in_use(id, Class::Input),
            Some(Class::Output) => {
                self.in_vulkan_only_in(!(stage::COMPUTE | stage::RAYS))?;
                self.built_in_use(id, Class::Output)
            }
            Some(Class::Workgroup) => self.in_vulkan_only_in(stage::WORKGROUPS),
            Some(Class::TileImageEXT) => self.in_vulkan_only_in(stage::FRAGMENT),
            Some(Class::TaskPayloadWorkgroupEXT) => self.only_in(stage::TASK_EXT | stage::MESH_EXT),
            Some(
                Class::RayPayloadKHR | Class::HitObjectAttributeNV | Class::HitObjectAttributeEXT,
            ) => self.only_in(stage::TRACING),
            Some(Class::IncomingRayPayloadKHR) => {
                self.only_in(stage::ANY_HIT | stage::CLOSEST_HIT | stage::MISS)
            }
            Some(Class::HitAttributeKHR) => self.only_in(stage::HITS),
            Some(Class::CallableDataKHR) => self.only_in(stage::TRACING | stage::CALLABLE),
            Some(Class::IncomingCallableDataKHR) => self.only_in(stage::CALLABLE),
            Some(Class::ShaderRecordBufferKHR) => self.only_in(stage::RAYS),
            _ => Ok(()),
        }
    }
}
