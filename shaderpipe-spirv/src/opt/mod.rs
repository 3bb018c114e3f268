//! The optimizer. Each pass of a plan lifts the module, runs its steps and writes words again; a preset is one pass.

mod driver;
mod flags;
mod fold;
mod ir;
mod lift;
mod passes;
mod plan;
mod script;
mod specialize;
mod write;

pub use flags::flag_help;
pub use flags::{Flags, ReadConfig};
pub use plan::Preset;
pub use plan::{Plan, Settings, SpecKey, Specialization};
pub use script::{flag_takes_value, optimize, optimize_with_log};

use spirv::Op;

use crate::binary;
use crate::edit::needs::Needs;
use crate::error::Result;
use crate::module::{Id, Module};
use plan::{Pass, Steps};

/// Runs plans. It keeps its memory from one module to the next.
#[derive(Default)]
pub struct Optimizer {
    shader: ir::Shader,
    driver: driver::Driver,
    writer: write::Writer,
    /// The module between two passes.
    between: Module,
    kept: Vec<Id>,
}

impl Optimizer {
    /// Runs `plan` on a valid module, and leaves the result in `out`.
    pub fn run(&mut self, module: &Module, plan: &Plan, out: &mut Vec<u32>) -> Result<()> {
        self.kept.clone_from(&plan.keep_functions);
        let Some((first, rest)) = plan.passes.split_first() else {
            out.clone_from(&module.words);
            return Ok(());
        };
        self.run_pass(module, first, plan, out)?;
        for pass in rest {
            let mut between = std::mem::take(&mut self.between);
            std::mem::swap(&mut between.words, out);
            between.reparse()?;
            self.run_pass(&between, pass, plan, out)?;
            self.between = between;
        }
        Ok(())
    }

    /// The ids that the last plan's `keep_functions` have in its result.
    pub fn kept(&self) -> &[Id] {
        &self.kept
    }

    fn run_pass(
        &mut self,
        module: &Module,
        pass: &Pass,
        plan: &Plan,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        lift::lift(&mut self.shader, module, pass, &self.kept)?;
        if pass.steps.has(Steps::TRIM_CAPABILITIES) {
            trim_capabilities(&mut self.shader, &Needs::of(module));
        }
        self.driver.run(&mut self.shader, pass, plan);
        self.writer.write(&self.shader, pass.steps, plan, out)?;
        // Any pass can make one, and it is rare, so only the writer looks.
        if self.writer.has_negative_index {
            passes::indices::respell(&mut self.shader);
            self.writer.write(&self.shader, pass.steps, plan, out)?;
        }
        self.kept
            .iter_mut()
            .for_each(|id| *id = self.writer.number_of(*id));
        Ok(())
    }
}

fn trim_capabilities(s: &mut ir::Shader, needs: &Needs) {
    let mut preamble = std::mem::take(&mut s.preamble);
    preamble.retain(|&id| match s.op(id) {
        Op::Capability => needs.capability(s.arg(id, 0)),
        Op::Extension => needs.extension(&binary::read_string(s.args(id)).0),
        _ => true,
    });
    s.preamble = preamble;
}
