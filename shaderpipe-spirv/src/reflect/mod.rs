//! What a module asks of the program that uses it: entry points, bindings, blocks and spec constants.

mod changes;
mod facts;
mod interface;
mod json;
mod model;
mod pairing;
mod read;
mod types;

use spirv::Op;

use crate::binary::HEADER_WORDS;
use crate::error::Result;
use crate::grammar::{self, Context};
use crate::module::Module;
use crate::target::TargetEnv;
use crate::text;

pub use interface::Interface;
pub use model::{
    Access, Binding, BindingKind, Block, EntryPoint, Reflection, SpecConstant, StageVariable,
};
pub use read::reflect;
pub use types::{Length, Member, Scalar, ScalarKind, Struct, Type};

/// Where a fragment shader's inputs do not fit a vertex shader's outputs.
pub fn mismatches(vertex: &Reflection, fragment: &Reflection) -> Vec<String> {
    Interface::of(vertex).mismatches(&Interface::of(fragment))
}

/// The part of a module that reflection reads. It reflects the same as the whole.
pub fn skeleton(module: &Module) -> Vec<u32> {
    known_declarations(&module.words)
}

/// Reflects from the declarations alone, passing over those that the grammar lacks, so it takes a module that is
/// newer than we are.
pub fn reflect_declarations(words: &[u32]) -> Result<Reflection> {
    reflect(&Module::parse(known_declarations(words))?)
}

fn known_declarations(module: &[u32]) -> Vec<u32> {
    let mut kept = module[..module.len().min(HEADER_WORDS)].to_vec();
    if let Some(version) = kept.get_mut(1) {
        *version = TargetEnv::Spv1_6.spirv_version().min(*version);
    }
    for words in text::instructions(module) {
        let Some(inst) = text::Parts::of(words) else {
            continue;
        };
        match inst.info.op {
            Op::Function => break,
            Op::ExtInstImport | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
            Op::String | Op::Source | Op::SourceContinued | Op::Line => {}
            _ if grammar::walk(
                inst.info,
                inst.operands,
                Context::default(),
                &mut |_, _, _| {},
            )
            .is_err() => {}
            _ => kept.extend_from_slice(words),
        }
    }
    kept
}
