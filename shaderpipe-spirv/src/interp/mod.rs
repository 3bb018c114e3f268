//! A SPIR-V interpreter that needs no GPU.
//!
//! An entry point is lowered once to register code (`lower`), which a machine runs on waves of up to 64 invocations
//! in step (`exec`). Every scalar is either a value or undefined. The arithmetic here is written apart from the
//! optimizer's, so that their faults cannot cancel.

#[allow(dead_code, unused_imports)]
mod check;
mod code;
mod dispatch;
mod exec;
mod extended;
mod inputs;
mod interface;
mod launch;
mod lines;
mod lower;
mod memory;
mod names;
mod number;
mod registers;
mod resources;
mod rows;
mod scalar;
mod survey;
mod types;

pub(crate) use code::{Halt, Program};
pub use dispatch::{BoundBuffer, Dispatch, run_compute};
pub(crate) use exec::{Machine, Read, Record, Setting};
pub(crate) use inputs::{BASE_SEEDS, Hints, Inputs, is_favourite, respecialize, vary};
pub(crate) use interface::Place;
pub(crate) use launch::Launch;
pub(crate) use lower::{Settings, lower};
pub(crate) use names::Names;
pub(crate) use number::{Num, mix};
pub(crate) use resources::{Resource, Resources};
pub(crate) use survey::{SpecConstant, Survey};
#[allow(unused_imports)]
pub(crate) use {
    check::{Checker, Finding, FindingKind},
    lines::{Lines, Location},
};
