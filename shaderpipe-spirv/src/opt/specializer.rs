//! Specializing one module many times, while a program runs.

use std::sync::Mutex;

use super::{Optimizer, Plan, SpecKey, Specialization, optimize_with};
use crate::error::Result;
use crate::module::Module;
use crate::opt::OptimizeOptions;

/// The value of a specialization constant. It must fit the constant's type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SpecValue {
    /// For a boolean.
    Bool(bool),
    /// For an integer of any width, or a float.
    Int(i128),
    /// For a float of any width. It must be finite.
    Float(f64),
}

macro_rules! conversions {
    ($($variant:ident: $($ty:ty)*;)*) => {$($(
        impl From<$ty> for SpecValue {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

conversions! {
    Bool: bool;
    Int: i32 u32 i64 u64;
    Float: f32 f64;
}

/// An ubershader, read once, from which any number of threads can make specialized modules.
///
/// ```
/// # let words = shaderpipe_spirv::assemble(r#"OpCapability Shader OpMemoryModel Logical GLSL450
/// #     OpEntryPoint Fragment %main "main" %out OpExecutionMode %main OriginUpperLeft
/// #     OpDecorate %fog SpecId 0 OpDecorate %gain SpecId 1 OpDecorate %out Location 0
/// #     %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool %float = OpTypeFloat 32
/// #     %fog = OpSpecConstantTrue %bool %gain = OpSpecConstant %float 1 %half = OpConstant %float 0.5
/// #     %pointer = OpTypePointer Output %float %out = OpVariable %pointer Output
/// #     %main = OpFunction %void None %fn %entry = OpLabel %dim = OpFMul %float %gain %half
/// #     %value = OpSelect %float %fog %dim %gain OpStore %out %value OpReturn OpFunctionEnd"#)?;
/// let uber = shaderpipe_spirv::Specializer::new(&words)?;
/// let foggy = uber.specialize(&[(0, true.into()), (1, 3.0.into())])?;
/// assert!(shaderpipe_spirv::disassemble(&foggy)?.contains("OpConstant %float 1.5"));
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub struct Specializer {
    module: Module,
    /// Optimizers that are not in use, kept for their memory.
    idle: Mutex<Vec<Optimizer>>,
}

impl Specializer {
    /// Validates a module and optimizes it, so that little is left to do for each specialization.
    pub fn new(words: &[u32]) -> Result<Self> {
        Self::with_options(words, &OptimizeOptions::default())
    }

    /// Like [`new`](Self::new), with a choice of how the module is optimized first.
    pub fn with_options(words: &[u32], options: &OptimizeOptions) -> Result<Self> {
        Ok(Self {
            module: Module::parse(optimize_with(words, options)?)?,
            idle: Mutex::default(),
        })
    }

    /// Makes the constants with these ids plain, then folds and prunes what they decide. Other constants stay open,
    /// and every binding, input and output stays. As in Vulkan, an id that the module lacks is passed over.
    ///
    /// For speed the result is not validated. Values that a driver would refuse, such as an array length of zero,
    /// give a module that is invalid.
    pub fn specialize(&self, constants: &[(u32, SpecValue)]) -> Result<Vec<u32>> {
        let text = |value: SpecValue| match value {
            SpecValue::Bool(value) => value.to_string(),
            SpecValue::Int(value) => value.to_string(),
            SpecValue::Float(value) => format!("{value:?}"),
        };
        let plan = Plan::specialize(&Specialization {
            defaults: constants
                .iter()
                .map(|&(id, value)| (SpecKey::Id(id), text(value)))
                .collect(),
            freeze: constants.iter().map(|&(id, _)| SpecKey::Id(id)).collect(),
            freeze_all: false,
            ignore_missing: true,
        });
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let (mut optimizer, mut words) = (idle.unwrap_or_default(), Vec::new());
        optimizer.run(&self.module, &plan, &mut words)?;
        if let Ok(mut idle) = self.idle.lock() {
            idle.push(optimizer);
        }
        Ok(words)
    }
}
