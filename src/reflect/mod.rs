//! What a module asks of the program that uses it: entry points, bindings, blocks and spec constants.

mod changes;
mod facts;
mod interface;
mod json;
mod model;
mod pairing;
mod read;
mod types;

use crate::ir::Module;

pub use interface::Interface;
pub(crate) use model::{Access, Binding, BindingKind, Block, EntryPoint, Reflection, SpecConstant, StageVariable};
pub(crate) use read::reflect;
pub(crate) use types::{Length, Member, Scalar, ScalarKind, Struct, Type};

/// What a program written for `old` would have to change for `new`, in words. Renaming alone is no change.
pub(crate) fn changes(old: &Reflection, new: &Reflection) -> Vec<String> {
    Interface::of(old).changes(&Interface::of(new))
}

/// Where a fragment shader's inputs do not fit a vertex shader's outputs.
pub(crate) fn mismatches(vertex: &Reflection, fragment: &Reflection) -> Vec<String> {
    Interface::of(vertex).mismatches(&Interface::of(fragment))
}

/// The module without its functions, which reflects the same.
pub(crate) fn skeleton(module: &Module) -> Vec<u32> {
    let end = module.functions.first().map(|function| module.insts[function.first as usize].offset());
    module.words[..end.unwrap_or(module.words.len())].to_vec()
}
