//! Specializing one module many times, while a program runs.
//!
//! The optimizer runs once. Each specialization then edits a copy of its words in place, with no IR to read or write.

mod draft;
mod prune;
mod template;

use super::ir::{frozen, read_default};
use super::passes::{PassSet, Pipeline};
use super::{OptimizeOptions, Optimizer, Plan, Preset, Settings, SpecKey, Stage, optimize_with};
use crate::error::Result;
use crate::module::Module;
use draft::Draft;
use template::Template;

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
    template: Template,
}

impl Specializer {
    /// Validates a module and optimizes it, so that little is left to do for each specialization.
    pub fn new(words: &[u32]) -> Result<Self> {
        Self::with_options(words, &OptimizeOptions::default())
    }

    /// Like [`new`](Self::new), with a choice of how the module is optimized first.
    pub fn with_options(words: &[u32], options: &OptimizeOptions) -> Result<Self> {
        // Whatever the preset, the template needs blocks in order and nothing that is already dead.
        let words = tidy(optimize_with(words, options)?)?;
        Ok(Self {
            template: Template::new(Module::parse(words)?)?,
        })
    }

    /// Makes the constants with these ids plain, then folds and prunes what they decide. Other constants stay open,
    /// and every binding, input and output stays. As in Vulkan, an id that the module lacks is passed over.
    ///
    /// It folds scalars, branches and counted loops of no trips, and removes the values that those leave unused.
    /// [`optimize_with`] does more, and takes several times as long.
    ///
    /// For speed the result is not validated. Values that a driver would refuse, such as an array length of zero,
    /// give a module that is invalid.
    pub fn specialize(&self, constants: &[(u32, SpecValue)]) -> Result<Vec<u32>> {
        let (module, mut draft) = (&self.template.module, Draft::new(&self.template));
        for constant in &self.template.constants {
            let mut values = constants
                .iter()
                .filter(|given| given.0 == constant.spec_id)
                .peekable();
            let is_given = values.peek().is_some();
            for &(id, value) in values {
                let text = match value {
                    SpecValue::Bool(value) => value.to_string(),
                    SpecValue::Int(value) => value.to_string(),
                    SpecValue::Float(value) => format!("{value:?}"),
                };
                let (op, literal) = read_default(
                    module,
                    &module.insts[constant.inst],
                    &SpecKey::Id(id),
                    &text,
                )?;
                draft.freeze(constant.inst, frozen(op), &literal, constant.scalar);
            }
            if is_given {
                draft.remove(constant.decoration);
            }
        }
        prune::run(&mut draft);
        // Validators refuse one even under a guard. Respelling it takes new declarations, for which a draft has no room.
        if draft.has_negative_index() {
            return tidy(draft.finish());
        }
        Ok(draft.finish())
    }
}

/// Runs the passes that follow freezing in a build.
fn tidy(words: Vec<u32>) -> Result<Vec<u32>> {
    let mut plan = Plan::preset(Preset::None, &Settings::default());
    plan.stages.push(Stage::new(
        "specialize",
        PassSet::of_pipeline(Pipeline::Freezing),
    ));
    let mut tidied = Vec::new();
    Optimizer::default().run(&Module::parse(words)?, &plan, &mut tidied)?;
    Ok(tidied)
}
