//! The optimizer.

mod flags;
mod plan;

pub(crate) use flags::Flags;
pub use flags::flag_help;
pub use plan::Preset;
pub(crate) use plan::{Plan, Settings, SpecKey, Specialization};

use crate::error::Result;
use crate::ir::Module;

/// Runs plans. It keeps its memory from one module to the next.
#[derive(Default)]
pub(crate) struct Optimizer {}

impl Optimizer {
    /// Runs `plan` on a valid module, and leaves the result in `out`.
    pub fn run(&mut self, module: &Module, _plan: &Plan, out: &mut Vec<u32>) -> Result<()> {
        out.clone_from(&module.words);
        Ok(())
    }
}
