//! `validate`: modules against the rules of SPIR-V and Vulkan.

use std::path::{Path, PathBuf};

use shaderpipe::internal::{module_in_file, modules_in_folder, second_opinion};
use shaderpipe::{TargetEnv, ValidateOptions, validate};

use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// Modules, `.spvasm` files, folders of them, or `-` for a module on standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// What to hold them to [default: vulkan1.4 with scalar block layout, or spv1.6 for a library or a kernel]
    #[arg(long, value_name = "ENV")]
    target_env: Option<TargetEnv>,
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
}

impl Args {
    fn options(&self) -> ValidateOptions {
        let mut options = ValidateOptions::default();
        options.target = self.target_env;
        options.scalar_block_layout = self.scalar_block_layout;
        options.workgroup_scalar_block_layout = self.workgroup_scalar_block_layout;
        options.relax_block_layout = self.relax_block_layout;
        options.uniform_buffer_standard_layout = self.uniform_buffer_standard_layout;
        options.relax_struct_store = self.relax_struct_store;
        options.allow_offset_texture_operand = self.allow_offset_texture_operand;
        options.before_legalization = self.before_legalization;
        options.vulkan_rules_warn = self.vulkan_rules_warn;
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
    match modules_in_folder(input) {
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
    let words = module_in_file(path, &files::read(path)?, options.target).map_err(name)?;
    for warning in validate(&words, &options).map_err(name)? {
        eprintln!("warning: {}: {warning}", path.display());
    }
    if args.second_opinion {
        second_opinion(&words, &options).map_err(name)?;
    }
    Ok(())
}
