//! Edits a SPIR-V module, for a build script's own changes to its shaders.
//!
//! An [`Editor`] keeps every instruction in its legal section, checks each new one against the grammar, and keeps
//! names, decorations and entry points' interface lists in step with the code.
//!
//! ```
//! use shaderpipe_spirv::edit::spirv::{Decoration, Op, StorageClass};
//! use shaderpipe_spirv::edit::{Constant, Editor, Instruction, Type};
//!
//! # let words = shaderpipe_spirv::assemble(r#"
//! #     OpCapability Shader OpMemoryModel Logical GLSL450
//! #     OpEntryPoint Fragment %main "main" OpExecutionMode %main OriginUpperLeft
//! #     %void = OpTypeVoid %fn = OpTypeFunction %void
//! #     %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd"#)?;
//! // Make a fragment shader write 1.0 to a new output.
//! let mut editor = Editor::new(&words)?;
//! let float = editor.declare(Type::Float(32))?;
//! let output = editor.add_variable(StorageClass::Output, float)?;
//! editor.decorate(output, Decoration::Location, &[3])?;
//! editor.set_name(output, "coverage")?;
//! let one = editor.constant(Constant::F32(1.0))?;
//! let start = editor.start_of(editor.entry_points()[0].function)?;
//! editor.insert_before(start, Instruction::new(Op::Store, [output, one]))?;
//!
//! let text = shaderpipe_spirv::disassemble(&editor.into_words()?)?;
//! assert!(text.contains(r#"OpEntryPoint Fragment %1 "main" %coverage"#));
//! # Ok::<(), shaderpipe_spirv::Error>(())
//! ```

mod annotations;
mod convert;
mod declare;
mod editor;
mod finish;
mod functions;
mod instruction;
mod list;
pub(crate) mod needs;
mod remap;
mod samplers;
mod trim;
#[doc(hidden)]
pub mod wrappers;

pub use {rspirv, spirv};

pub use declare::{Constant, Type};
pub use editor::{Editor, EntryPoint};
pub use functions::NewFunction;
pub use instruction::Instruction;
pub use list::Place;
pub use remap::Remap;
pub use samplers::split_combined_image_samplers;
#[doc(hidden)]
pub use trim::trim_capabilities;
pub use wrappers::{WrapperMode, WrapperOptions};

use crate::error::{Error, ErrorKind};

/// A SPIR-V id.
pub type Id = u32;

fn refused(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Edit, message)
}
