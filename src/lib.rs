//! A build-time shader pipeline.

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
mod exports;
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

pub use error::{Error, ErrorKind, Result};
pub use exports::*;
pub use target::TargetEnv;
