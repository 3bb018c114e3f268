//! What a module is held to.

use spirv::{Capability, Op};

use crate::error::Result;
use crate::module::Module;
use crate::target::TargetEnv;

/// What [`validate`](crate::validate()) holds a module to.
///
/// ```
/// let mut options = shaderpipe_spirv::ValidateOptions::default();
/// options.target = Some(shaderpipe_spirv::TargetEnv::Vulkan1_2);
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
    /// Every switch, by name.
    #[doc(hidden)]
    pub fn switches(&self) -> Vec<(&'static str, bool)> {
        let Self {
            target: _,
            scalar_block_layout,
            workgroup_scalar_block_layout,
            relax_block_layout,
            uniform_buffer_standard_layout,
            relax_struct_store,
            allow_offset_texture_operand,
            before_legalization,
            vulkan_rules_warn,
        } = *self;
        vec![
            ("scalar-block-layout", scalar_block_layout),
            (
                "workgroup-scalar-block-layout",
                workgroup_scalar_block_layout,
            ),
            ("relax-block-layout", relax_block_layout),
            (
                "uniform-buffer-standard-layout",
                uniform_buffer_standard_layout,
            ),
            ("relax-struct-store", relax_struct_store),
            ("allow-offset-texture-operand", allow_offset_texture_operand),
            ("before-legalization", before_legalization),
            ("vulkan-rules", vulkan_rules_warn),
        ]
    }

    /// The target that `module` is held to.
    #[doc(hidden)]
    pub fn target_for(&self, module: &Module) -> TargetEnv {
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

/// The flags that make spirv-val hold `words` to `options`.
pub fn spirv_val_flags(words: &[u32], options: &ValidateOptions) -> Result<Vec<String>> {
    let mut target = match options.target {
        Some(target) => target,
        // A module too new for us to parse is no library that we know of.
        None => options.target_for(&Module::parse(words.to_vec()).unwrap_or_default()),
    };
    if options.vulkan_rules_warn {
        // spirv-val cannot lower Vulkan's rules, so it is asked about the others alone.
        target = format!("spv1.{}", target.spirv_version() >> 8 & 0xff).parse()?;
    }
    let flags = [
        (options.allows_scalar_layout(), "--scalar-block-layout"),
        (
            options.workgroup_scalar_block_layout,
            "--workgroup-scalar-block-layout",
        ),
        (options.relax_block_layout, "--relax-block-layout"),
        (
            options.uniform_buffer_standard_layout,
            "--uniform-buffer-standard-layout",
        ),
        (options.relax_struct_store, "--relax-struct-store"),
        (
            options.allow_offset_texture_operand,
            "--allow-offset-texture-operand",
        ),
        (options.before_legalization, "--before-hlsl-legalization"),
    ];
    let given = flags
        .iter()
        .filter(|flag| flag.0)
        .map(|flag| flag.1.to_owned());
    Ok(["--target-env".to_owned(), target.to_string()]
        .into_iter()
        .chain(given)
        .collect())
}
