//! Public names.

pub use crate::diff::{Comparison, Counterexample, Options as CompareOptions, Verdict, compare_words as compare};
pub use crate::pipeline::compare_paths::compare_paths;
