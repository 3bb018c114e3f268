//! A SPIR-V interpreter that needs no GPU.
//!
//! An entry point is lowered once to register code (`lower`), which a machine runs on waves of up to 64 invocations
//! in step (`exec`). Every scalar is either a value or undefined. The arithmetic here is written apart from the
//! optimizer's, so that their faults cannot cancel.

#[cfg_attr(not(feature = "run"), allow(dead_code, unused_imports))]
pub(crate) mod check;
pub(crate) mod code;
pub(crate) mod exec;
mod extended;
mod inputs;
pub(crate) mod interface;
pub(crate) mod launch;
mod lines;
mod lower;
mod memory;
mod names;
mod number;
pub(crate) mod registers;
pub(crate) mod resources;
mod row_forms;
mod rows;
mod scalar;
pub(crate) mod survey;
mod terms;
pub(crate) mod types;

pub(crate) use code::{Halt, Program};
pub(crate) use exec::{Machine, Read, Record, Setting, Tracer};
pub(crate) use inputs::{BASE_SEEDS, Hints, Inputs, Pins, is_favourite, respecialize, vary};
pub(crate) use interface::Place;
pub(crate) use launch::Launch;
#[cfg(feature = "run")]
pub(crate) use lower::{Purpose, lower_for};
pub(crate) use lower::{Settings, lower};
pub(crate) use names::Names;
pub(crate) use number::{Num, mix};
pub(crate) use resources::{Resource, Resources};
pub(crate) use scalar::{Nums, ScalarFn};
pub(crate) use survey::{SpecConstant, Survey};
pub(crate) use terms::{Kind, Sink, Target, Term, TermId, Touch, Trace, Variable, tag};
#[allow(unused_imports)]
pub(crate) use {check::Checker, lines::Lines};
#[allow(unused_imports)]
pub use {
    check::{Finding, FindingKind},
    lines::Location,
};
