//! What a module is held to.

use spirv::{Capability, Op};

use crate::ir::Module;
use crate::target::TargetEnv;

/// What [`validate`](crate::validate) holds a module to.
///
/// ```
/// let mut options = shaderpipe::ValidateOptions::default();
/// options.target = Some(shaderpipe::TargetEnv::Vulkan1_2);
/// options.scalar_block_layout = true;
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
    /// Lets a struct be stored through a pointer to another with the same members and offsets.
    pub relax_struct_store: bool,
    /// Allows the `Offset` image operand outside gathers.
    pub allow_offset_texture_operand: bool,
    /// Allows what an HLSL front end leaves for legalization: opaque types and pointers in structs, variables and
    /// parameters.
    pub before_legalization: bool,
    /// Reports a broken rule as a warning if only Vulkan has it.
    pub vulkan_rules_warn: bool,
}

impl ValidateOptions {
    /// The target that `module` is held to.
    pub(crate) fn target_for(&self, module: &Module) -> TargetEnv {
        self.target.unwrap_or_else(|| {
            let mut capabilities = module
                .insts
                .iter()
                .take_while(|inst| matches!(inst.op, Op::Capability));
            let outside_vulkan = [Capability::Linkage as u32, Capability::Kernel as u32];
            match capabilities.any(|inst| outside_vulkan.contains(&module.operands(inst)[0])) {
                true => TargetEnv::Spv1_6,
                false => TargetEnv::Vulkan1_4,
            }
        })
    }

    pub(super) fn allows_scalar_layout(&self) -> bool {
        self.scalar_block_layout || self.target.is_none()
    }
}
