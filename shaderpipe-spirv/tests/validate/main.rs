//! The validator, against written cases and against spirv-val.

mod accepted;
mod control_flow;
mod handles;
mod judge;
mod mutations;
mod reports;
mod rules;
mod scale;
mod skipped;
