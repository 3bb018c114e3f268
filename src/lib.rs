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

mod cache;
mod cargo;
mod codegen;
mod compile;
mod config;
mod files;
mod lock;
mod memory;
mod optimize;
mod pipeline;
mod report;
mod second_opinion;
#[cfg(feature = "tools")]
pub mod tools;

pub use cargo::{build, try_build};
pub use codegen::{Api, BindingOptions, MathTypes};
pub use compile::{BoundsChecks, Emit, Target};
pub use config::{Builder, Flag, Setting, Settings};
pub use optimize::optimize;
pub use pipeline::compare_paths::compare_paths;
#[cfg(feature = "watch")]
pub use pipeline::watch::{Update, Watcher};
pub use pipeline::{BuiltModule, Output};
pub use report::{Measure, MessageFormat, Report, ReportFormat, ShaderReport, Stats, Status};

#[doc(inline)]
pub use shaderpipe_spirv::{
    AssembleOptions, CompareOptions, Comparison, Counterexample, Diagnostic, DisassembleOptions,
    Error, ErrorKind, Evidence, OptimizeOptions, Preset, Result, Severity, TargetEnv, Unproved,
    ValidateLimits, ValidateOptions, Verdict, assemble, assemble_with,
    compare::compare_words as compare, disassemble, disassemble_with, edit, optimize_with, reflect,
    validate::validate,
};

use shaderpipe_spirv::{
    binary,
    compare::{self},
    error, grammar, json, lint, module, opt, target, text,
    validate::{self},
};
