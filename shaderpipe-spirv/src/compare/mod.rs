//! Compares two modules by running both on the same seeded inputs.

mod comparison;
mod counterexample;
mod options;
mod outputs;
mod search;
mod specialization;
mod steering;
mod trial;

pub use comparison::{Comparison, Counterexample, Verdict};
pub use options::Options;

use crate::error::Result;
use crate::interp::{Hints, Survey};
use crate::module::{EntryPoint, Module};
use search::Search;
use specialization::Specializations;
use trial::Pair;

/// Compares two modules. If one is invalid the verdict means little, but nothing worse happens.
pub fn compare(old: &Module, new: &Module, options: &Options) -> Comparison {
    let surveys = [&Survey::new(old), &Survey::new(new)];
    let hints = Hints::new(surveys, options.fast_math);
    let specializations = Specializations::new(surveys);
    let (old_entries, new_entries): (Vec<_>, Vec<_>) =
        (old.entry_points().collect(), new.entry_points().collect());
    let mut search = Search::new(old, options);
    if old_entries.is_empty() {
        search.give_up("the old module has no entry point");
    }
    for entry in &old_entries {
        match counterpart(entry, &old_entries, &new_entries) {
            Some(other) => search.explore(&mut Pair::new(
                surveys,
                [entry, other],
                &hints,
                &specializations,
                options,
            )),
            None => search.found(counterexample::missing_entry_point(entry)),
        }
        if search.is_over() {
            break;
        }
    }
    search.finish()
}

/// The new entry point with the same stage and name, or the stage's only one if it was the only one before.
fn counterpart<'e>(
    entry: &EntryPoint,
    old: &[EntryPoint],
    new: &'e [EntryPoint<'e>],
) -> Option<&'e EntryPoint<'e>> {
    let in_stage = |other: &&EntryPoint| other.model == entry.model;
    let is_alone =
        || old.iter().filter(in_stage).count() == 1 && new.iter().filter(in_stage).count() == 1;
    let named = new
        .iter()
        .filter(in_stage)
        .find(|other| other.name == entry.name);
    named.or_else(|| new.iter().find(in_stage).filter(|_| is_alone()))
}

/// Runs two modules on the same seeded inputs, and compares what they do.
///
/// ```
/// let shader = |value: &str| {
///     shaderpipe_spirv::assemble(&format!(
///         r#"OpCapability Shader
///            OpMemoryModel Logical GLSL450
///            OpEntryPoint Fragment %main "main" %in %out
///            OpExecutionMode %main OriginUpperLeft
///            OpDecorate %in Location 0
///            OpDecorate %out Location 0
///            %void = OpTypeVoid
///            %signature = OpTypeFunction %void
///            %float = OpTypeFloat 32
///            %two = OpConstant %float 2
///            %input = OpTypePointer Input %float
///            %output = OpTypePointer Output %float
///            %in = OpVariable %input Input
///            %out = OpVariable %output Output
///            %main = OpFunction %void None %signature
///            %start = OpLabel
///            %x = OpLoad %float %in
///            %y = {value}
///            OpStore %out %y
///            OpReturn
///            OpFunctionEnd"#
///     ))
/// };
/// use shaderpipe_spirv::{CompareOptions, Verdict, compare};
///
/// let (sum, options) = (shader("OpFAdd %float %x %x")?, CompareOptions::default());
/// assert_eq!(compare(&sum, &shader("OpFMul %float %x %two")?, &options)?.verdict, Verdict::Same);
///
/// let squared = compare(&sum, &shader("OpFMul %float %x %x")?, &options)?;
/// assert_eq!(squared.verdict, Verdict::Different);
/// assert_eq!(squared.counterexample.unwrap().output, "location 0");
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
///
/// # Errors
///
/// If either module cannot be parsed. The modules are not validated, and the verdict on an invalid one means little.
pub fn compare_words(old: &[u32], new: &[u32], options: &Options) -> Result<Comparison> {
    let parse = |words: &[u32], side: &str| {
        Module::parse(words.to_vec())
            .map_err(|error| crate::Error::new(error.kind(), format!("the {side} module: {error}")))
    };
    Ok(compare(&parse(old, "old")?, &parse(new, "new")?, options))
}
