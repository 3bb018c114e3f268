//! The engine of shaderpipe: SPIR-V words in, words out. Outside the tests' helpers in `run`, it reads no files
//! and prints nothing, so a game can ship it.
//!
//! It can [`assemble`], [`disassemble`], [`validate()`], [`reflect()`], [`edit`], [`optimize`] and [`compare()`] modules. To build
//! shaders from `build.rs`, use the `shaderpipe` crate, which exports these too.

#![deny(unsafe_code)]
#![warn(missing_docs)]

mod analysis;
mod diagnostic;
pub mod edit;
mod interp;
pub mod reflect;
#[cfg(feature = "run")]
pub mod run;
mod table;

// The hidden modules are for the `shaderpipe` crate, which pins our version. They change in any release.
#[doc(hidden)]
pub mod binary;
#[doc(hidden)]
pub mod compare;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod grammar;
#[doc(hidden)]
pub mod internal;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod lint;
#[doc(hidden)]
pub mod module;
#[doc(hidden)]
pub mod opt;
#[doc(hidden)]
pub mod prove;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod validate;

#[doc(inline)]
pub use {
    compare::{
        Comparison, Counterexample, Evidence, Options as CompareOptions, Unproved, Verdict,
        compare_words as compare,
    },
    error::{Diagnostic, Error, ErrorKind, Result, Severity},
    opt::{OptimizeOptions, Preset, SpecValue, Specializer, optimize, optimize_with},
    reflect::reflect,
    target::TargetEnv,
    text::{
        AssembleOptions, DisassembleOptions, assemble, assemble_with, disassemble, disassemble_with,
    },
    validate::{ValidateLimits, ValidateOptions, validate},
};
