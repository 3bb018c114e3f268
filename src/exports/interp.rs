//! Public names.

#[path = "../pipeline/compare_paths.rs"]
pub(crate) mod paths;

pub use crate::diff::{Comparison, Counterexample, Options as CompareOptions, Verdict, compare_words as compare};
pub use paths::compare_paths;
