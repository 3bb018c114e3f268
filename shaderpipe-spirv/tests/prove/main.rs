//! The prover, on pairs of modules whose truth is known. The truths are model-labelled.

mod known;
mod limits;
mod rules;
mod support;
