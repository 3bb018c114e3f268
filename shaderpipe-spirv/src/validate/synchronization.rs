//! Scopes, memory semantics, barriers and atomics.

use spirv::{
    Capability as Cap, MemoryModel, MemorySemantics as Semantics, Op, Scope, StorageClass as Class,
};

use super::checker::Checker;
use super::fault::Check;
use super::stages::stage;
use super::types::{Type, Want, any, kind};
use crate::module::Id;

const ACQUIRES: Semantics = Semantics::ACQUIRE.union(Semantics::ACQUIRE_RELEASE);
const RELEASES: Semantics = Semantics::RELEASE.union(Semantics::ACQUIRE_RELEASE);
const ORDERS: Semantics = ACQUIRES
    .union(RELEASES)
    .union(Semantics::SEQUENTIALLY_CONSISTENT);
/// The kinds of memory that Vulkan orders.
const MEMORIES: Semantics = Semantics::UNIFORM_MEMORY
    .union(Semantics::WORKGROUP_MEMORY)
    .union(Semantics::IMAGE_MEMORY)
    .union(Semantics::OUTPUT_MEMORY);

impl Checker<'_> {
    /// The value of a scope or of memory semantics. Only a kernel may leave it open.
    fn fixed_word(&self, id: Id) -> Check<Option<u32>> {
        self.is(id, Want::INT32)?;
        let value = self.integer(id);
        let may_be_open =
            !self.has(Cap::Shader) || self.has(Cap::CooperativeMatrixNV) && self.is_constant(id);
        ensure!(
            self,
            value.is_some() || may_be_open,
            "the scope or semantics %{id} must be an OpConstant"
        );
        Ok(value.map(|value| value as u32))
    }

    pub(super) fn scope(&self, id: Id) -> Check<Option<Scope>> {
        let Some(value) = self.fixed_word(id)? else {
            return Ok(None);
        };
        Scope::from_u32(value)
            .map(Some)
            .ok_or_else(|| self.fault(format_args!("there is no scope {value}")))
    }

    pub(super) fn execution_scope(&self, id: Id) -> Check<Option<Scope>> {
        let scope = self.scope(id)?;
        match scope {
            Some(Scope::Workgroup) => self.in_vulkan_only_in(stage::WORKGROUPS | stage::CONTROL)?,
            Some(Scope::Subgroup) | None => {}
            Some(other) => vulkan!(
                self,
                false,
                "an execution scope is Workgroup or Subgroup, not {other:?}"
            ),
        }
        Ok(scope)
    }

    pub(super) fn memory_scope(&self, id: Id) -> Check {
        match self.scope(id)? {
            Some(Scope::QueueFamily) => {
                self.needs(Cap::VulkanMemoryModel, "the scope QueueFamily")?
            }
            Some(Scope::Device) if self.has(Cap::VulkanMemoryModel) => {
                self.needs(
                    Cap::VulkanMemoryModelDeviceScope,
                    "the scope Device in the Vulkan memory model",
                )?;
            }
            Some(Scope::CrossDevice) => vulkan!(self, false, "there is no CrossDevice scope"),
            Some(Scope::Subgroup) => {
                let exists = self.vulkan > Some(0)
                    || self.has_any(&[Cap::SubgroupBallotKHR, Cap::SubgroupVoteKHR]);
                vulkan!(self, exists, "the scope Subgroup needs version 1.1");
            }
            Some(Scope::ShaderCallKHR) => self.in_vulkan_only_in(stage::RAYS)?,
            Some(Scope::Workgroup) => {
                let patches = if matches!(self.features.memory_model, MemoryModel::GLSL450) {
                    0
                } else {
                    stage::CONTROL
                };
                self.in_vulkan_only_in(stage::WORKGROUPS | patches)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// A memory scope, and the semantics that `op` has in it.
    pub(super) fn ordering(&self, op: Op, scope: Id, semantics: Id) -> Check {
        self.memory_scope(scope)?;
        let Some(word) = self.fixed_word(semantics)? else {
            return Ok(());
        };
        let flags = Semantics::from_bits_retain(word);
        let ordered = flags.intersects(ORDERS);
        ensure!(
            self,
            (flags & ORDERS).bits().count_ones() <= 1,
            "memory semantics have at most one order"
        );
        if flags.contains(Semantics::UNIFORM_MEMORY) {
            self.needs(Cap::Shader, "UniformMemory")?;
        }
        if flags.intersects(
            Semantics::OUTPUT_MEMORY
                | Semantics::MAKE_AVAILABLE
                | Semantics::MAKE_VISIBLE
                | Semantics::VOLATILE,
        ) {
            self.needs(Cap::VulkanMemoryModel, "one of these memory semantics")?;
        }
        let is_barrier = matches!(op, Op::MemoryBarrier | Op::ControlBarrier);
        ensure!(
            self,
            !(is_barrier && flags.contains(Semantics::VOLATILE)),
            "only an atomic can be Volatile"
        );
        let (acquires, releases) = (flags.intersects(ACQUIRES), flags.intersects(RELEASES));
        ensure!(
            self,
            !(acquires && matches!(op, Op::AtomicStore | Op::AtomicFlagClear)),
            "a store cannot acquire"
        );
        ensure!(
            self,
            !(releases && matches!(op, Op::AtomicLoad)),
            "a load, or an exchange that fails, cannot release"
        );
        ensure!(
            self,
            releases || !flags.contains(Semantics::MAKE_AVAILABLE),
            "MakeAvailable needs a release"
        );
        ensure!(
            self,
            acquires || !flags.contains(Semantics::MAKE_VISIBLE),
            "MakeVisible needs an acquire"
        );
        vulkan!(
            self,
            !flags.contains(Semantics::SEQUENTIALLY_CONSISTENT),
            "nothing is SequentiallyConsistent"
        );
        vulkan!(
            self,
            ordered || !matches!(op, Op::MemoryBarrier),
            "a memory barrier needs an order"
        );
        vulkan!(
            self,
            ordered == flags.intersects(MEMORIES),
            "an order and a kind of memory come together"
        );
        let alone = self.integer(scope) == Some(Scope::Invocation as i64);
        vulkan!(
            self,
            !(ordered && alone),
            "the scope Invocation takes no order"
        );
        Ok(())
    }

    pub(super) fn control_barrier(&self, ops: &[Id]) -> Check {
        if self.version < 3 {
            self.only_in(
                stage::CONTROL | stage::COMPUTE | stage::KERNEL | stage::TASK_NV | stage::MESH_NV,
            )?;
        }
        self.execution_scope(ops[0])?;
        self.ordering(Op::ControlBarrier, ops[1], ops[2])
    }

    pub(super) fn atomic(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        const SHARED: [Class; 6] = [
            Class::StorageBuffer,
            Class::Uniform,
            Class::Workgroup,
            Class::Image,
            Class::PhysicalStorageBuffer,
            Class::TaskPayloadWorkgroupEXT,
        ];
        const OUTSIDE_VULKAN: [Class; 3] =
            [Class::CrossWorkgroup, Class::Generic, Class::AtomicCounter];
        let pointer = self.is(ops[0], any(kind::POINTER))?;
        let allowed = SHARED
            .iter()
            .chain(&OUTSIDE_VULKAN)
            .any(|&class| pointer.points_into(class))
            || pointer.points_into(Class::Function) && !self.has(Cap::Shader);
        ensure!(
            self,
            allowed,
            "{} memory has no atomics",
            self.class_name(pointer.count)
        );
        self.ordering(op, ops[1], ops[2])?;
        let (data, values) = match op {
            Op::AtomicFlagTestAndSet | Op::AtomicFlagClear => {
                ensure!(
                    self,
                    self.element(pointer).fits(Want::INT32),
                    "a flag must be a 32-bit integer"
                );
                return if matches!(op, Op::AtomicFlagClear) {
                    Ok(())
                } else {
                    self.gives(result, Want::BOOL)
                };
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                self.ordering(Op::AtomicLoad, ops[1], ops[3])?;
                (result, &ops[4..])
            }
            Op::AtomicStore => (self.is(ops[3], any(kind::NUMBER))?, &ops[3..]),
            _ => (result, &ops[3..]),
        };
        let halves = data.is(kind::vector(kind::FLOAT))
            && data.bits == 16
            && self.has(Cap::AtomicFloat16VectorNV);
        let (kinds, by_width) = match op {
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange => (kind::NUMBER, None),
            Op::AtomicFAddEXT => (
                kind::FLOAT,
                Some([
                    Cap::AtomicFloat16AddEXT,
                    Cap::AtomicFloat32AddEXT,
                    Cap::AtomicFloat64AddEXT,
                ]),
            ),
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => (
                kind::FLOAT,
                Some([
                    Cap::AtomicFloat16MinMaxEXT,
                    Cap::AtomicFloat32MinMaxEXT,
                    Cap::AtomicFloat64MinMaxEXT,
                ]),
            ),
            _ => (kind::INT, None),
        };
        if !(halves && kinds & kind::FLOAT != 0) {
            self.gives(data, any(kinds))?;
            if let Some(capabilities) = by_width.filter(|_| self.has(Cap::Shader)) {
                self.needs(
                    capabilities[(data.bits as usize / 32).min(2)],
                    "this float atomic",
                )?;
            }
        }
        if data.fits(Want::INT.bits(64)) {
            self.needs(Cap::Int64Atomics, "a 64-bit atomic")?;
        }
        let matching = pointer.element == data.place || pointer.is(kind::UNTYPED_POINTER);
        ensure!(
            self,
            matching,
            "%{} must point to {}",
            ops[0],
            self.describe(data)
        );
        self.have_type(values, data)
    }

    pub(super) fn read_clock(&self, result: &Type, scope: Id) -> Check {
        let has_clock = matches!(
            self.scope(scope)?,
            Some(Scope::Subgroup | Scope::Device) | None
        );
        vulkan!(
            self,
            has_clock,
            "only a subgroup and the device have a clock"
        );
        ensure!(
            self,
            is_64_bit_handle(result),
            "a time is a 64-bit unsigned integer, or two of 32 bits"
        );
        Ok(())
    }
}

pub(super) fn is_64_bit_handle(ty: &Type) -> bool {
    ty.fits(Want::UINT.bits(64)) || ty.fits(any(kind::vector(kind::UINT)).bits(32).lanes(2))
}
