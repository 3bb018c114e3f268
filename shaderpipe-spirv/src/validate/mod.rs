//! Checks a module against the rules of SPIR-V and of its target.
//!
//! One pass visits the instructions in order and notes where each id is defined. Types, decorations and graphs come
//! from `ModuleInfo`. An instruction that has no rule here is accepted, as long as its operands are defined.

#[macro_use]
mod fault;

mod annotations;
mod arithmetic;
mod block_layout;
mod body;
mod built_ins;
mod checker;
mod composites;
mod constants;
mod conversions;
mod cooperative;
mod debug_info;
mod declarations;
mod entry_points;
mod environments;
mod execution_modes;
mod extended;
mod features;
mod flags;
mod float_controls;
mod flow;
mod graphs;
mod handles;
mod image_operands;
mod images;
mod imports;
mod instructions;
mod interface;
mod memory;
mod operands;
mod options;
mod rays;
mod report;
mod second_pass;
mod sections;
mod skeleton;
mod stages;
mod structure;
mod subgroups;
mod synchronization;
mod tensors;
mod tiles;
mod types;
mod untyped;
mod variable_pointers;
mod variables;
mod versions;

use crate::error::Result;
use crate::module::Module;
use checker::{Checker, Tables};

pub use options::ValidateOptions as Options;
pub use options::{ValidateLimits, ValidateOptions};
pub use {flags::spirv_val_flags, handles::check_handles};

/// Validates modules, keeping its memory from one to the next.
#[derive(Default)]
pub struct Validator {
    tables: Tables,
}

impl Validator {
    /// Checks only what the optimizer relies on.
    pub fn check_skeleton(&mut self, module: &Module) -> Result<()> {
        let options = Options {
            before_legalization: true,
            relax_struct_store: true,
            ..Options::default()
        };
        Checker::new(
            module.info().without_decorations(),
            &options,
            &mut self.tables,
        )
        .skeleton()
        .map_err(|fault| report::error(module, &fault))
    }

    /// Gives the first broken rule, or else the warnings.
    pub fn check(&mut self, module: &Module, options: &Options) -> Result<Vec<String>> {
        let outcome = Checker::new(module.info(), options, &mut self.tables).module();
        match outcome {
            Ok(()) => Ok(report::warnings(module, self.tables.notes.get_mut())),
            Err(fault) => Err(report::error(module, &fault)),
        }
    }
}

/// Checks a module against the rules of SPIR-V and of its target, and gives the warnings.
///
/// The error's kind is [`Invalid`](crate::ErrorKind::Invalid) for a broken rule, and
/// [`Unknown`](crate::ErrorKind::Unknown) for a module that holds something newer than this release.
///
/// ```
/// use shaderpipe_spirv::{TargetEnv, ValidateOptions, validate};
///
/// // An empty library: the Shader and Linkage capabilities, and a memory model.
/// let words = [0x0723_0203, 0x0001_0500, 0, 1, 0, 0x2_0011, 1, 0x2_0011, 5, 0x3_000e, 0, 1];
/// let mut options = ValidateOptions::default();
/// assert!(validate(&words, &options)?.is_empty());
///
/// options.target = Some(TargetEnv::Spv1_3);
/// let error = validate(&words, &options).unwrap_err();
/// assert!(error.message().contains("the module is SPIR-V 1.5, but spv1.3 takes at most 1.3"));
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub fn validate(words: &[u32], options: &ValidateOptions) -> Result<Vec<String>> {
    let module = Module::parse_within(words.to_vec(), options.limits.id_bound)?;
    Validator::default().check(&module, options)
}
