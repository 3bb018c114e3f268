//! The pipeline as its users meet it: through `build`, `check`, the builder and Cargo.

mod build_script;
mod builder;
mod check;
mod inputs;
mod outputs;
mod ownership;
mod packages;
mod settings;
mod sources;
mod steps;
mod support;
