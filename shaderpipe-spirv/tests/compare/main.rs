//! Comparing two modules by running them, and the lints, which use the same search.

mod cases;
mod counterexamples;
mod limits;
mod lints;
mod numbers;
mod pairs;
mod support;
mod undefined;
mod verdicts;
