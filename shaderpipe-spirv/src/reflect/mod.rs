//! What a module asks of the program that uses it: entry points, bindings, blocks and spec constants.
//!
//! [`reflect()`] gives a [`Reflection`]. A name is empty where the module has none.

mod bindings;
mod changes;
mod interface;
mod json;
mod model;
mod pairing;
mod read;
mod stages;
mod types;
mod usage;

use spirv::Op;

use crate::binary::HEADER_WORDS;
use crate::error::{ErrorKind, Result};
use crate::grammar::{self, Context};
use crate::module::Module;
use crate::target::TargetEnv;
use crate::text;

#[doc(hidden)]
pub use interface::Interface;
pub use model::{
    Access, Binding, BindingKind, Block, EntryPoint, Image, Mode, Reflection, SpecConstant,
    StageVariable,
};
#[doc(hidden)]
pub use read::size_note;
pub use spirv::{Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat};
pub use types::{Length, Member, Scalar, ScalarKind, Struct, Type};

/// Reads a module's interface. The module need not be valid.
///
/// ```
/// # let words = shaderpipe_spirv::assemble(r#"
/// #     OpEntryPoint GLCompute %main "main" OpName %v "counts" OpDecorate %v Binding 2
/// #     %int = OpTypeInt 32 0 %block = OpTypeStruct %int %p = OpTypePointer StorageBuffer %block
/// #     %v = OpVariable %p StorageBuffer"#)?;
/// let found = shaderpipe_spirv::reflect(&words)?;
/// let counts = &found.bindings[0];
/// assert_eq!((counts.name.as_str(), counts.binding, counts.min_size()), ("counts", 2, Some(4)));
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
///
/// # Errors
///
/// The words are no module, a type is not well formed, or the interface is past the size limit.
pub fn reflect(words: &[u32]) -> Result<Reflection> {
    match Module::parse(words.to_vec()) {
        Err(error) if error.kind() == ErrorKind::Unknown => {
            reflect_declarations(words).map_err(|_| error)
        }
        parsed => {
            let module = parsed?;
            read::read(&module, Some(&usage::Usage::of(&module)))
        }
    }
}

impl Reflection {
    /// Reads the declarations alone, which is faster. Every entry point is taken to use every resource.
    #[doc(hidden)]
    pub fn of(module: &Module) -> Result<Self> {
        read::read(module, None)
    }
}

/// Where a fragment shader's inputs do not fit a vertex shader's outputs.
#[doc(hidden)]
pub fn mismatches(vertex: &Reflection, fragment: &Reflection) -> Vec<String> {
    Interface::of(vertex).mismatches(&Interface::of(fragment))
}

/// The part of a module that [`Reflection::of`] reads. It reflects the same as the whole.
#[doc(hidden)]
pub fn skeleton(module: &Module) -> Vec<u32> {
    known_declarations(&module.words)
}

/// Like [`Reflection::of`], but passes over what the grammar lacks, so it takes a module that is newer than we are.
#[doc(hidden)]
pub fn reflect_declarations(words: &[u32]) -> Result<Reflection> {
    Reflection::of(&Module::parse(known_declarations(words))?)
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
