//! What a module is held to.

use spirv::{Capability, Op};

use super::environments::Environment;
use crate::binary::MAX_ID_BOUND;
use crate::module::Module;
use crate::target::TargetEnv;

/// What [`validate`](crate::validate()) holds a module to.
///
/// ```
/// let mut options = shaderpipe_spirv::ValidateOptions::default();
/// options.target = Some(shaderpipe_spirv::TargetEnv::Vulkan1_2);
/// options.scalar_block_layout = true;
/// options.limits.struct_depth = 8;
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValidateOptions {
    /// With none, a module is held to Vulkan 1.4 with scalar block layout, or to plain SPIR-V 1.6 if it is a
    /// library or a kernel.
    pub target: Option<TargetEnv>,
    /// Lets buffers align each member to its scalar type alone.
    pub scalar_block_layout: bool,
    /// Allows the same in blocks of workgroup memory.
    pub workgroup_scalar_block_layout: bool,
    /// Lets a vector in a buffer be aligned to its component. Vulkan 1.1 and later always do.
    pub relax_block_layout: bool,
    /// Lets uniform buffers be laid out as storage buffers are.
    pub uniform_buffer_standard_layout: bool,
    /// Allows any offsets and strides in buffers, or none.
    pub skip_block_layout: bool,
    /// Lets a struct be stored through a pointer to another with the same members and offsets.
    pub relax_struct_store: bool,
    /// Lets logical pointers be stored, chosen, passed and returned as freely as other values.
    pub relax_logical_pointer: bool,
    /// Allows the `LocalSizeId` execution mode before Vulkan 1.3, as `VK_KHR_maintenance4` does.
    pub allow_local_size_id: bool,
    /// Allows the `Offset` image operand outside gathers.
    pub allow_offset_texture_operand: bool,
    /// Lets bit counts and bit fields work on integers that do not have 32 bits, as `VK_KHR_maintenance9` does.
    pub allow_vulkan_32_bit_bitwise: bool,
    /// Allows what an HLSL front end leaves for legalization: opaque types and pointers in structs, variables and
    /// parameters, and pointers and images whose types are not final. It includes `relax_logical_pointer`.
    pub before_legalization: bool,
    /// Reports a broken rule as a warning if only Vulkan has it.
    pub vulkan_rules_warn: bool,
    /// How large a module's parts may be.
    pub limits: ValidateLimits,
    /// The size and alignment in bytes of the descriptor of a buffer or an acceleration structure in a heap. With none,
    /// what depends on them is not checked.
    pub buffer_descriptor_layout: Option<(u32, u32)>,
    /// The same for an image.
    pub image_descriptor_layout: Option<(u32, u32)>,
    /// The same for a sampler.
    pub sampler_descriptor_layout: Option<(u32, u32)>,
    /// The same for a tensor.
    pub tensor_descriptor_layout: Option<(u32, u32)>,
    /// OpenGL or OpenCL, whose rules come on top of a plain `target`.
    pub(crate) environment: Option<Environment>,
}

/// The most that a module may have of each thing. The defaults are SPIR-V's universal limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValidateLimits {
    /// Members of a struct.
    pub struct_members: u32,
    /// Levels of nested structs.
    pub struct_depth: u32,
    /// Variables in functions.
    pub local_variables: u32,
    /// Variables outside functions.
    pub global_variables: u32,
    /// Cases of a switch.
    pub switch_branches: u32,
    /// Parameters of a function.
    pub function_args: u32,
    /// Levels of nested selections and loops.
    pub control_flow_nesting_depth: u32,
    /// Indices of an access chain.
    pub access_chain_indexes: u32,
    /// The bound on ids.
    pub id_bound: u32,
}

impl Default for ValidateLimits {
    fn default() -> Self {
        Self {
            struct_members: 16_383,
            struct_depth: 255,
            local_variables: 524_287,
            global_variables: 65_535,
            switch_branches: 16_383,
            function_args: 255,
            control_flow_nesting_depth: 1023,
            access_chain_indexes: 255,
            id_bound: MAX_ID_BOUND,
        }
    }
}

impl ValidateOptions {
    /// The target that `module` is held to.
    #[doc(hidden)]
    pub fn target_for(&self, module: &Module) -> TargetEnv {
        if let Some(target) = self.target {
            return target;
        }
        let mut rest: &[_] = &module.insts;
        while let [inst, later @ ..] = rest
            && matches!(inst.op, Op::Capability)
        {
            let declared = module.operands(inst)[0];
            if declared == Capability::Linkage as u32 || declared == Capability::Kernel as u32 {
                return TargetEnv::Spv1_6;
            }
            rest = later;
        }
        TargetEnv::Vulkan1_4
    }

    #[inline(always)]
    pub(super) fn allows_scalar_layout(&self) -> bool {
        self.scalar_block_layout || self.target.is_none()
    }
}
