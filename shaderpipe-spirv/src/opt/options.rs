//! Optimizing with typed options.

use super::{Flags, Plan, Preset, Settings, SpecKey, Specialization, script};
use crate::error::Result;
use crate::validate::ValidateOptions;

/// How [`optimize_with`] optimizes. The default is what a build does: the `performance` preset, with every binding,
/// input, output and specialization constant kept.
///
/// ```
/// let mut options = shaderpipe_spirv::OptimizeOptions::default();
/// options.preset = shaderpipe_spirv::Preset::Size;
/// options.strip_debug = true;
/// options.constants.push(("SAMPLES".into(), "4".into()));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OptimizeOptions {
    /// How hard to optimize, and for what.
    pub preset: Preset,
    /// Removes names and source lines.
    pub strip_debug: bool,
    /// Removes the bindings that no code uses.
    pub drop_unused_bindings: bool,
    /// Removes the stage inputs and outputs that no code uses.
    pub drop_unused_interface: bool,
    /// Allows rewrites that may change a float's last bits.
    pub inexact_floats: bool,
    /// Makes an HLSL front end's raw output legal first.
    pub legalize: bool,
    /// Specialization constants to freeze, each by its name or id, with its value as text, such as `true` or `0.5`.
    pub constants: Vec<(String, String)>,
    /// What the module is held to, before and after. With no target, Vulkan's rules need hold only if the input keeps
    /// them.
    pub validation: ValidateOptions,
}

/// Optimizes one module.
///
/// The module is validated before and after. Call [`compare`](crate::compare()) to have the result proved or tested
/// against its original, as a build does.
///
/// ```
/// # let words = shaderpipe_spirv::assemble(r#"OpCapability Shader OpMemoryModel Logical GLSL450
/// #     OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
/// #     %void = OpTypeVoid %unused = OpTypeFloat 32 %signature = OpTypeFunction %void
/// #     %main = OpFunction %void None %signature %entry = OpLabel OpReturn OpFunctionEnd"#)?;
/// let optimized = shaderpipe_spirv::optimize_with(&words, &Default::default())?;
/// assert!(optimized.len() < words.len());
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub fn optimize_with(words: &[u32], options: &OptimizeOptions) -> Result<Vec<u32>> {
    let OptimizeOptions {
        preset,
        strip_debug,
        drop_unused_bindings,
        drop_unused_interface,
        inexact_floats,
        legalize,
        ref constants,
        validation,
    } = *options;
    let mut plan = Plan::preset(
        preset,
        &Settings {
            strip_debug,
            drop_unused_bindings,
            drop_unused_interface,
            inexact_floats,
            legalize,
        },
    );
    let defaults: Vec<_> = constants
        .iter()
        .map(|(key, value)| (SpecKey::from(&key[..]), value.clone()))
        .collect();
    let freeze = defaults.iter().map(|(key, _)| key.clone()).collect();
    // First, because a constant may decide which handle is used.
    plan.stages.splice(
        0..0,
        Plan::specialize(&Specialization {
            defaults,
            freeze,
            ..Specialization::default()
        })
        .stages,
    );
    script::run(
        &Flags {
            plan,
            validation,
            ..Flags::default()
        },
        words.to_vec(),
        &mut |_| {},
        &mut |_| {},
    )
}
