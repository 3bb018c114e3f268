//! Runs shaders on given buffers and images, with no GPU. Needs the `run` feature.
//!
//! Give a [`Shader`] its inputs, and then [`dispatch`](Shader::dispatch) workgroups, [`draw`](Shader::draw) a full
//! screen, [`shade`](Shader::shade) one vertex or fragment, or [`call`](Shader::call) one function. A run fails if it
//! meets a fault in the shader, such as a race.
//!
//! ```
//! use shaderpipe_spirv::run::Shader;
//! # let words = shaderpipe_spirv::assemble(r#"
//! # OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" %id %data
//! # OpExecutionMode %main LocalSize 1 1 1 OpName %data "data" OpDecorate %id BuiltIn GlobalInvocationId
//! # OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0 OpDecorate %array ArrayStride 4
//! # OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 %void = OpTypeVoid %fn = OpTypeFunction %void
//! # %uint = OpTypeInt 32 0 %uvec3 = OpTypeVector %uint 3 %array = OpTypeRuntimeArray %uint %block = OpTypeStruct %array
//! # %in = OpTypePointer Input %uvec3 %all = OpTypePointer StorageBuffer %block %one = OpTypePointer StorageBuffer %uint
//! # %id = OpVariable %in Input %data = OpVariable %all StorageBuffer %zero = OpConstant %uint 0
//! # %main = OpFunction %void None %fn %start = OpLabel %ids = OpLoad %uvec3 %id %x = OpCompositeExtract %uint %ids 0
//! # %at = OpAccessChain %one %data %zero %x %old = OpLoad %uint %at %new = OpIMul %uint %old %old OpStore %at %new
//! # OpReturn OpFunctionEnd"#)?;
//! let results = Shader::new(&words)?.buffer("data", &[1u32, 2, 3]).dispatch([3, 1, 1])?;
//! assert_eq!(results.buffer::<u32>("data")?, [1, 4, 9]);
//! # Ok::<(), shaderpipe_spirv::Error>(())
//! ```
//!
//! The `run-files` feature adds PNG and lcov files.

mod bind;
mod coverage;
mod execute;
#[cfg(feature = "run-files")]
mod files;
mod format;
mod host;
mod image;
mod layout;
mod memory;
mod outputs;
mod printf;
mod results;
mod sampler;
mod schedule;
mod shader;
mod stage;
mod value;

pub use crate::interp::{Finding, FindingKind, Location};
pub use coverage::Coverage;
pub use format::Format;
pub use image::Image;
pub use results::{Message, Resource, Results};
pub use sampler::{Address, Compare, Filter, Sampler};
pub use shader::{Data, Shader};
pub use value::Value;

use crate::error::{Error, ErrorKind};

/// An input is missing, or does not fit the shader.
#[cold]
fn bad_input(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Run, message)
}

/// Says that nothing is called `wanted`, and what there is.
fn unknown<'a>(what: &str, wanted: &str, known: impl Iterator<Item = &'a str>) -> Error {
    const MOST_LISTED: usize = 24;
    let known: Vec<&str> = known.collect();
    let wanted = wanted.escape_debug();
    let more = if known.len() > MOST_LISTED {
        ", ..."
    } else {
        ""
    };
    bad_input(match known.len() {
        0 => format!("there is no {what} `{wanted}`, and no other"),
        count => {
            let list = known[..count.min(MOST_LISTED)].join(", ");
            format!("there is no {what} `{wanted}`; the shader has {list}{more}")
        }
    })
}
