//! A build-time shader pipeline. It scans shader folders, compiles, edits and optimizes SPIR-V, and runs each
//! optimized shader against its original.
//!
//! A crate needs a `shaders/` folder, this call in `build.rs`,
//!
//! ```
//! # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
//! shaderpipe::build();
//! ```
//!
//! and `mod shaders { include!(concat!(env!("OUT_DIR"), "/shaders.rs")); }` in its source. [`Builder`] offers every
//! setting, and custom edits.
//!
//! The parts work on single modules too: [`assemble`], [`disassemble`], [`validate()`], [`optimize`], [`compare`] and
//! [`edit`].

#![deny(unsafe_code)]
#![warn(missing_docs)]

mod analysis;
mod binary;
mod cache;
mod cargo;
mod codegen;
mod compile;
mod config;
mod diff;
pub mod edit;
mod error;
mod files;
mod grammar;
mod interp;
mod ir;
mod lock;
mod opt;
mod pipeline;
mod reflect;
mod report;
mod target;
mod text;
mod validate;

#[doc(hidden)]
pub mod internal;

pub use cargo::{build, try_build};
pub use config::{Builder, Settings};
pub use diff::{
    Comparison, Counterexample, Options as CompareOptions, Verdict, compare_words as compare,
};
pub use error::{Error, ErrorKind, Result};
pub use opt::{Preset, optimize};
pub use pipeline::compare_paths::compare_paths;
#[cfg(feature = "watch")]
pub use pipeline::watch::{Update, Watcher};
pub use pipeline::{BuiltModule, Output};
pub use report::{
    Diagnostic, Measure, Report, ReportFormat, Severity, ShaderReport, Stats, Status,
};
pub use target::TargetEnv;
pub use text::{
    AssembleOptions, DisassembleOptions, assemble, assemble_with, disassemble, disassemble_with,
};
pub use validate::{ValidateOptions, validate};
