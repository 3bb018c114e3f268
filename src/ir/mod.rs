//! A decoded, read-only view of a module: fixed-size instructions over the module's own words.
//!
//! Parsing guarantees that each instruction fits its grammar, that each id is below the bound and defined at most
//! once, and that functions and blocks are well nested. It does not guarantee that a used id is defined: the
//! validator does.

mod common;
mod inst;
mod module;
mod parse;
mod section;

pub(crate) use inst::{IdMask, Inst, is_terminator};
pub(crate) use module::{Block, EntryPoint, Function, Module};
pub(crate) use section::Section;

/// A SPIR-V id. Zero means none.
pub(crate) type Id = u32;
