//! Gets rid of a function's variables: splits aggregates, builds SSA form, and sees through copied arrays.

mod arrays;
mod split;
mod ssa;
mod survey;

use crate::opt::ir::{Cfg, Shader};
use crate::opt::plan::{Pass, Steps};
use split::Splitter;
use ssa::Promoter;
use survey::Survey;

#[derive(Debug, Default)]
pub(in crate::opt) struct Locals {
    survey: Survey,
    splitter: Splitter,
    promoter: Promoter,
}

impl Locals {
    /// Does those of `steps` that concern variables. Says whether anything changed.
    pub fn run(
        &mut self,
        s: &mut Shader,
        cfg: &Cfg,
        function: u32,
        steps: Steps,
        pass: &Pass,
    ) -> bool {
        if s.functions[function].locals.is_empty()
            || !steps.has(Steps::SPLIT | Steps::SSA | Steps::ARRAY_COPIES)
        {
            return false;
        }
        let mut changed = false;
        self.survey.take(s, cfg, function);
        while steps.has(Steps::SPLIT)
            && self
                .splitter
                .run(s, cfg, function, &self.survey, steps, pass.split_limit)
        {
            self.survey.take(s, cfg, function);
            changed = true;
        }
        if steps.has(Steps::SSA) {
            changed |= self
                .promoter
                .run(s, cfg, &self.survey, steps.has(Steps::LEGALIZE));
        }
        if steps.has(Steps::ARRAY_COPIES) {
            changed |= arrays::propagate(s, cfg, &self.survey, steps.has(Steps::LEGALIZE));
        }
        changed
    }
}
