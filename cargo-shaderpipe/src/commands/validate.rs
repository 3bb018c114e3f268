//! `validate`: modules against the rules of SPIR-V and Vulkan.

use std::path::{Path, PathBuf};

use shaderpipe::tools::ModuleFile;
use shaderpipe::{ValidateLimits, ValidateOptions, validate};

use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// Modules, `.spvasm` files, folders of them, or `-` for a module on standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// What to hold them to [default: vulkan1.4 with scalar block layout, or spv1.6 for a library or a kernel]
    #[arg(long, value_name = "ENV", value_parser = for_target)]
    target_env: Option<ValidateOptions>,
    /// Let buffers align each member to its scalar type alone
    #[arg(long)]
    scalar_block_layout: bool,
    /// Allow the same in blocks of workgroup memory
    #[arg(long)]
    workgroup_scalar_block_layout: bool,
    /// Let a vector in a buffer be aligned to its component, as Vulkan 1.1 and later always do
    #[arg(long)]
    relax_block_layout: bool,
    /// Let uniform buffers be laid out as storage buffers are
    #[arg(long)]
    uniform_buffer_standard_layout: bool,
    /// Allow any offsets and strides in buffers, or none
    #[arg(long)]
    skip_block_layout: bool,
    /// Let logical pointers be stored, chosen, passed and returned as freely as other values
    #[arg(long)]
    relax_logical_pointer: bool,
    /// Allow the LocalSizeId execution mode before Vulkan 1.3
    #[arg(long)]
    allow_localsizeid: bool,
    /// Let bit counts and bit fields work on integers that do not have 32 bits
    #[arg(long = "allow-vulkan-32-bit-bitwise")]
    allow_vulkan_32_bit_bitwise: bool,
    /// Let a struct be stored through a pointer to another with the same members and offsets
    #[arg(long)]
    relax_struct_store: bool,
    /// Allow the Offset image operand outside gathers
    #[arg(long)]
    allow_offset_texture_operand: bool,
    /// Allow what an HLSL front end leaves for legalization
    #[arg(long, visible_alias = "before-hlsl-legalization")]
    before_legalization: bool,
    /// Report a broken rule as a warning if only Vulkan has it
    #[arg(long)]
    vulkan_rules_warn: bool,
    /// Also run the spirv-val on PATH
    #[arg(long)]
    second_opinion: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    heaps: Heaps,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// The most members of a struct
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().struct_members)]
    max_struct_members: u32,
    /// The most levels of nested structs
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().struct_depth)]
    max_struct_depth: u32,
    /// The most variables in functions
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().local_variables)]
    max_local_variables: u32,
    /// The most variables outside functions
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().global_variables)]
    max_global_variables: u32,
    /// The most cases of a switch
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().switch_branches)]
    max_switch_branches: u32,
    /// The most parameters of a function
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().function_args)]
    max_function_args: u32,
    /// The most levels of nested selections and loops
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().control_flow_nesting_depth)]
    max_control_flow_nesting_depth: u32,
    /// The most indices of an access chain
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().access_chain_indexes)]
    max_access_chain_indexes: u32,
    /// The largest bound on ids
    #[arg(long, value_name = "N", default_value_t = ValidateLimits::default().id_bound)]
    max_id_bound: u32,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sizes of descriptors in heaps")]
struct Heaps {
    /// Of a buffer or an acceleration structure
    #[arg(long, value_name = "SIZE:ALIGN", value_parser = size_and_alignment)]
    buffer_descriptor_layout: Option<(u32, u32)>,
    /// Of an image
    #[arg(long, value_name = "SIZE:ALIGN", value_parser = size_and_alignment)]
    image_descriptor_layout: Option<(u32, u32)>,
    /// Of a sampler
    #[arg(long, value_name = "SIZE:ALIGN", value_parser = size_and_alignment)]
    sampler_descriptor_layout: Option<(u32, u32)>,
    /// Of a tensor
    #[arg(long, value_name = "SIZE:ALIGN", value_parser = size_and_alignment)]
    tensor_descriptor_layout: Option<(u32, u32)>,
}

fn for_target(name: &str) -> shaderpipe::Result<ValidateOptions> {
    let mut options = ValidateOptions::default();
    options.set_target(name).map(|()| options)
}

fn size_and_alignment(text: &str) -> Result<(u32, u32), &'static str> {
    let bytes = |text: &str| text.parse().ok().filter(|&bytes| bytes > 0);
    let both = text
        .split_once(':')
        .and_then(|(size, align)| bytes(size).zip(bytes(align)));
    both.ok_or("expected two numbers of bytes above zero, as in 32:16")
}

impl Args {
    fn options(&self) -> ValidateOptions {
        let mut options = self.target_env.unwrap_or_default();
        options.scalar_block_layout = self.scalar_block_layout;
        options.workgroup_scalar_block_layout = self.workgroup_scalar_block_layout;
        options.relax_block_layout = self.relax_block_layout;
        options.uniform_buffer_standard_layout = self.uniform_buffer_standard_layout;
        options.relax_struct_store = self.relax_struct_store;
        options.allow_offset_texture_operand = self.allow_offset_texture_operand;
        options.before_legalization = self.before_legalization;
        options.vulkan_rules_warn = self.vulkan_rules_warn;
        options.skip_block_layout = self.skip_block_layout;
        options.relax_logical_pointer = self.relax_logical_pointer;
        options.allow_local_size_id = self.allow_localsizeid;
        options.allow_vulkan_32_bit_bitwise = self.allow_vulkan_32_bit_bitwise;
        options.limits.struct_members = self.limits.max_struct_members;
        options.limits.struct_depth = self.limits.max_struct_depth;
        options.limits.local_variables = self.limits.max_local_variables;
        options.limits.global_variables = self.limits.max_global_variables;
        options.limits.switch_branches = self.limits.max_switch_branches;
        options.limits.function_args = self.limits.max_function_args;
        options.limits.control_flow_nesting_depth = self.limits.max_control_flow_nesting_depth;
        options.limits.access_chain_indexes = self.limits.max_access_chain_indexes;
        options.limits.id_bound = self.limits.max_id_bound;
        options.buffer_descriptor_layout = self.heaps.buffer_descriptor_layout;
        options.image_descriptor_layout = self.heaps.image_descriptor_layout;
        options.sampler_descriptor_layout = self.heaps.sampler_descriptor_layout;
        options.tensor_descriptor_layout = self.heaps.tensor_descriptor_layout;
        options
    }
}

pub fn run(args: Args) -> Outcome {
    let (mut checked, mut failed) = (0, 0);
    for path in args.inputs.iter().flat_map(|input| files_of(input)) {
        checked += 1;
        if let Err(failure) = path.and_then(|path| check(&path, &args)) {
            failure.report();
            failed += 1;
        }
    }
    match (failed, checked) {
        (0, _) => Ok(()),
        (_, 1) => Err(Failure::Reported),
        _ => Err(Failure::Fault(format!(
            "{failed} of {checked} modules failed validation"
        ))),
    }
}

fn files_of(input: &Path) -> Vec<Outcome<PathBuf>> {
    if !input.is_dir() {
        return vec![Ok(input.to_owned())];
    }
    match ModuleFile::find(input) {
        none if none.is_empty() => {
            vec![Err(Failure::Fault(format!(
                "{}: holds no .spv or .spvasm file",
                input.display()
            )))]
        }
        found => found.into_iter().map(|path| Ok(path?)).collect(),
    }
}

fn check(path: &Path, args: &Args) -> Outcome {
    let (options, name) = (args.options(), |error: shaderpipe::Error| {
        error.in_file(path)
    });
    let module = files::read_module(path, options.target)?;
    for warning in validate(&module.words, &options).map_err(name)? {
        files::tell(&format!("warning: {}: {warning}\n", path.display()));
    }
    if args.second_opinion {
        module.ask_spirv_val(&options).map_err(name)?;
    }
    Ok(())
}
