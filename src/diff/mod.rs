//! Compares two modules by running both on the same seeded inputs.

mod comparison;
mod options;

pub use comparison::{Comparison, Counterexample, Verdict};
pub use options::Options;

use crate::ir::Module;

/// Compares two validated modules.
pub(crate) fn compare(old: &Module, _new: &Module, options: &Options) -> Comparison {
    Comparison {
        verdict: Verdict::Inconclusive,
        blocks_run: 0,
        blocks_total: old.blocks.len() as u32,
        seeds_compared: 0,
        reasons: vec![("no interpreter".into(), options.seeds)],
        counterexample: None,
    }
}

/// Runs two modules on the same seeded inputs, and compares what they do.
pub fn compare_words(old: &[u32], new: &[u32], options: &Options) -> crate::Result<Comparison> {
    Ok(compare(&Module::parse(old.to_vec())?, &Module::parse(new.to_vec())?, options))
}
