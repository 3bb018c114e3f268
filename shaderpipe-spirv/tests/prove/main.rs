//! The prover, on pairs of modules whose truth is known. The truths are model-labelled.

mod declarations;
mod definedness;
mod known;
mod limits;
mod precision;
mod rules;
mod sources;
mod support;
mod uses;
