//! A decoded, read-only view of a module: fixed-size instructions over the module's own words.
//!
//! Parsing guarantees that each instruction fits its grammar, that each id is below the bound and defined at most
//! once, and that functions and blocks are well nested. It does not guarantee that a used id is defined: the
//! validator does.

mod common;
mod forms;
mod info;
mod inst;
mod parse;
mod section;
mod view;

pub use info::{Cfg, Decorated, Decoration, ModuleInfo, Type, holds, kind, mark};
pub use inst::{IdMask, Inst, is_terminator};
pub use section::Section;
pub use view::{Block, EntryPoint, Function, Module};

/// A SPIR-V id. Zero means none.
pub type Id = u32;
