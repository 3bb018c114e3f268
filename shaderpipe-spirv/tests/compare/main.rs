//! Comparing two modules by running them.

mod cases;
mod counterexamples;
mod limits;
mod numbers;
mod support;
mod undefined;
mod verdicts;
