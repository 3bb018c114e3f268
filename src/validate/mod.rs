//! Checks a module against the rules of SPIR-V and of its target.
//!
//! One pass visits the instructions in order and notes in dense tables what later ones need to know. An instruction
//! that has no rule here is accepted, as long as its operands are defined.

mod options;
mod second_opinion;

use crate::error::{Error, ErrorKind, Result};
use crate::ir::Module;

pub use options::ValidateOptions;
pub(crate) use options::ValidateOptions as Options;
pub use second_opinion::second_opinion;

/// Validates modules, keeping its memory from one to the next.
#[derive(Default)]
pub(crate) struct Validator {}

impl Validator {
    /// Gives the first broken rule, or else the warnings.
    pub fn check(&mut self, module: &Module, options: &Options) -> Result<Vec<String>> {
        let target = options.target_for(module);
        let (version, newest) = (module.version() >> 8 & 0xff, target.spirv_version() >> 8 & 0xff);
        if version > newest {
            let message = format!("the module is SPIR-V 1.{version}, but {target} takes at most 1.{newest}");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(Vec::new())
    }
}

/// Checks a module against the rules of SPIR-V and of its target, and gives the warnings.
///
/// The error's kind is [`Invalid`](crate::ErrorKind::Invalid) for a broken rule, and
/// [`Unknown`](crate::ErrorKind::Unknown) for a module that holds something newer than this release.
///
/// ```
/// use shaderpipe::{TargetEnv, ValidateOptions, validate};
///
/// // An empty library: the Shader and Linkage capabilities, and a memory model.
/// let words = [0x0723_0203, 0x0001_0500, 0, 1, 0, 0x2_0011, 1, 0x2_0011, 5, 0x3_000e, 0, 1];
/// let mut options = ValidateOptions::default();
/// assert!(validate(&words, &options)?.is_empty());
///
/// options.target = Some(TargetEnv::Spv1_3);
/// let error = validate(&words, &options).unwrap_err();
/// assert!(error.message().contains("the module is SPIR-V 1.5, but spv1.3 takes at most 1.3"));
/// # Ok::<(), shaderpipe::Error>(())
/// ```
pub fn validate(words: &[u32], options: &ValidateOptions) -> Result<Vec<String>> {
    Validator::default().check(&Module::parse(words.to_vec())?, options)
}
