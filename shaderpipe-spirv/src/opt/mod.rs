//! The optimizer. Each stage of a plan reads the module, runs its passes and writes words again; a preset is one stage.

mod analysis;
mod blame;
mod flags;
mod fold;
mod ir;
mod manager;
mod options;
mod passes;
mod plan;
mod preset;
mod script;
mod semantics;
mod specializer;

pub use blame::blame;
pub use flags::{Flags, ReadConfig, flag_help, pass_names};
pub use options::{OptimizeOptions, optimize_with};
pub use plan::{Plan, Settings, SpecKey, Specialization, Stage};
pub use preset::Preset;
pub use script::{flag_takes_value, optimize, optimize_with_log};
pub use specializer::{SpecValue, Specializer};

use crate::edit::needs::Needs;
use crate::error::Result;
use crate::module::{Id, Module};
use passes::{Pass, PassSet, Run};
use semantics::Rewrites;

/// Runs plans. It keeps its memory from one module to the next.
#[derive(Default)]
pub struct Optimizer {
    manager: manager::PassManager,
    writer: ir::Writer,
    kept: Vec<Id>,
}

impl Optimizer {
    /// Runs `plan` on a valid module, and leaves the result in `out`.
    pub fn run(&mut self, module: &Module, plan: &Plan, out: &mut Vec<u32>) -> Result<()> {
        self.kept.clone_from(&plan.keep_functions);
        let Some((first, rest)) = plan.stages.split_first() else {
            out.clone_from(&module.words);
            return Ok(());
        };
        // A limit is on the last stage's passes.
        let unlimited =
            (!rest.is_empty() && plan.watch.limit.is_some()).then(|| plan.without_limit());
        let plan_at = |at: usize| {
            if at == rest.len() {
                plan
            } else {
                unlimited.as_ref().unwrap_or(plan)
            }
        };
        self.run_stage(module, first, plan_at(0), out)?;
        for (at, stage) in rest.iter().enumerate() {
            self.run_stage(
                &Module::parse(std::mem::take(out))?,
                stage,
                plan_at(at + 1),
                out,
            )?;
        }
        Ok(())
    }

    /// The ids that the last plan's `keep_functions` have in its result.
    pub fn kept(&self) -> &[Id] {
        &self.kept
    }

    /// The name of each pass that the last stage ran, in order, once for each time.
    pub fn trace(&self) -> impl Iterator<Item = &'static str> {
        self.manager.trace.iter().map(|pass| pass.row().name)
    }

    /// Takes the IR that the plans so far have asked to be printed.
    pub fn take_log(&mut self) -> String {
        std::mem::take(&mut self.manager.log)
    }

    fn run_stage(
        &mut self,
        module: &Module,
        stage: &Stage,
        plan: &Plan,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        self.manager.trace.clear();
        let mut edited: Option<Module> = None;
        for edit in stage.passes.word_edits() {
            edited = Some(Module::parse(edit(
                &edited.as_ref().unwrap_or(module).words,
            )?)?);
        }
        let module = edited.as_ref().unwrap_or(module);
        self.transform(module, stage, stage.passes, plan, out)?;
        if stage.must_shrink && out.len() > module.words.len() {
            let strips = stage
                .passes
                .filter(|row| matches!(row.run, Run::Reader | Run::Writer));
            self.transform(module, stage, strips, plan, out)?;
            if out.len() > module.words.len() && !stage.passes.has(Pass::StripDebug) {
                out.clone_from(&module.words);
                return Ok(());
            }
        }
        self.renumber_kept();
        if stage.passes.has(Pass::TrimCapabilities) {
            let result = Module::parse(std::mem::take(out))?;
            let (needs, s) = (Needs::of(&result), &mut self.manager.cx.s);
            ir::read(
                s,
                &result,
                &Stage::new(stage.name, PassSet::default()),
                &self.kept,
            )?;
            s.retain_declarations(
                |capability| needs.capability(capability),
                |extension| needs.extension(extension),
            );
            self.writer.write(s, PassSet::default(), plan, out)?;
            self.renumber_kept();
        }
        Ok(())
    }

    fn transform(
        &mut self,
        module: &Module,
        stage: &Stage,
        mut passes: PassSet,
        plan: &Plan,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        ir::read(&mut self.manager.cx.s, module, stage, &self.kept)?;
        if !self.manager.cx.s.allows(Rewrites::CODE) {
            passes = passes.filter(|row| matches!(row.run, Run::Reader));
        }
        self.manager.run(passes, stage, plan)?;
        let s = &mut self.manager.cx.s;
        if s.features.has_limited_operands {
            passes::finish::operands::hide(s);
        }
        self.writer.write(s, passes, plan, out)?;
        // Any pass can make one, and it is rare, so only the writer looks.
        if self.writer.has_negative_index {
            passes::finish::indices::respell(s);
            self.writer.write(s, passes, plan, out)?;
        }
        Ok(())
    }

    fn renumber_kept(&mut self) {
        self.kept
            .iter_mut()
            .for_each(|id| *id = self.writer.number_of(*id));
    }
}
