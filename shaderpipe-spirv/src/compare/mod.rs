//! Compares two modules: by a proof where there is one, and otherwise by running both on the same inputs.

mod aim;
mod align;
mod changes;
mod comparison;
mod counterexample;
mod coverage;
mod declarations;
mod influence;
mod options;
mod ordering;
mod outputs;
mod parts;
mod progress;
mod qualifiers;
mod rounding;
mod search;
mod skipped;
mod specialization;
mod steering;
mod subject;
mod trial;

pub use align::align;
pub use comparison::{Comparison, Counterexample, Evidence, Unproved, Verdict};
pub use options::Options;
pub(crate) use {qualifiers::Path, specialization::Specializations, trial::Case};

use crate::error::Result;
use crate::interp::Hints;
use crate::module::{EntryPoint, Module};
use crate::prove::{self, Gap, Outcome, Prover};
use crate::validate::{self, Validator};
use search::Search;
use subject::Subjects;
use trial::Pair;

/// Compares pairs of modules. It keeps its memory from one pair to the next.
#[derive(Default)]
pub struct Comparer {
    prover: Prover,
}

impl Comparer {
    /// Both modules must be valid, if a proof is asked for.
    pub fn compare(&mut self, old: &Module, new: &Module, options: &Options) -> Comparison {
        let mut compare_part = |old: &Module, new: &Module| self.compare(old, new, options);
        if let Some(comparison) = parts::compare(old, new, &mut compare_part) {
            return comparison;
        }
        if !options.prove {
            return test(old, new, &Gap::default(), options);
        }
        let assumed = prove::Options {
            inexact_floats: options.fast_math,
            may_drop_unused: options.may_drop_unused,
        };
        let (gap, is_refuted) = match self.prover.prove(old, new, assumed) {
            Outcome::Proved { is_inexact } => return proved(is_inexact),
            Outcome::Refuted(gap) => (gap, true),
            Outcome::Unproved(gap) => (gap, false),
        };
        // Inputs that show a refutation say more than the refutation does.
        let mut comparison = test(old, new, &gap, options);
        if is_refuted && comparison.verdict != Verdict::Different {
            (comparison.verdict, comparison.evidence) = (Verdict::Different, None);
            comparison.untested.clear();
            comparison.counterexample = Some(Counterexample {
                entry_point: gap.entry.unwrap_or_default(),
                output: gap.detail.clone(),
                ..Counterexample::default()
            });
        }
        comparison.unproved = Some(Unproved {
            cause: gap.cause.into(),
            detail: gap.detail,
        });
        comparison
    }
}

/// Like [`Comparer::compare`], for one pair.
pub fn compare(old: &Module, new: &Module, options: &Options) -> Comparison {
    Comparer::default().compare(old, new, options)
}

fn proved(is_inexact: bool) -> Comparison {
    let evidence = match is_inexact {
        true => Evidence::InexactProof,
        false => Evidence::Proof,
    };
    Comparison {
        evidence: Some(evidence),
        ..Comparison::new(Verdict::Same)
    }
}

/// Fails unless a module is sound enough to compare. It may break rules that only Vulkan has.
pub fn check_comparable(module: &Module) -> Result<()> {
    let lenient = validate::Options {
        workgroup_scalar_block_layout: true,
        relax_struct_store: true,
        allow_offset_texture_operand: true,
        before_legalization: true,
        vulkan_rules_warn: true,
        ..validate::Options::default()
    };
    Validator::default().check(module, &lenient).map(drop)
}

/// Runs both modules. If one is invalid the verdict means little, but nothing worse happens.
fn test(old: &Module, new: &Module, gap: &Gap, options: &Options) -> Comparison {
    let options = &options.resolved();
    let subjects = Subjects::new([old, new], gap, options);
    let surveys = subjects.sides.each_ref().map(|side| &side.survey);
    let (hints, specializations) = (
        Hints::new(surveys, options.fast_math),
        Specializations::new(surveys),
    );
    let (old_entries, new_entries): (Vec<_>, Vec<_>) =
        (old.entry_points().collect(), new.entry_points().collect());
    let pairs: Vec<_> = old_entries
        .iter()
        .map(|entry| (entry, counterpart(entry, &old_entries, &new_entries)))
        .collect();
    let functions: (Vec<_>, Vec<_>) = pairs
        .iter()
        .filter_map(|(old, new)| Some((old.function, (*new)?.function)))
        .unzip();
    let mut search = Search::new(&subjects, [&functions.0, &functions.1], options);
    if pairs.is_empty() {
        search.give_up("the old module has no entry point");
    }
    for &(entry, other) in &pairs {
        let Some(other) = other else {
            search.found(counterexample::missing_entry_point(entry));
            break;
        };
        match declarations::mismatches([old, new], [entry, other])
            .into_iter()
            .next()
        {
            Some(mismatch) if mismatch.is_certain => {
                search.found(counterexample::declared(entry, mismatch));
                break;
            }
            Some(declarations::Mismatch {
                subject,
                sides: [was, is],
                ..
            }) => {
                search.leave_open(format!(
                    "{subject} was {was} and is {is}, which only the next stage could show"
                ));
            }
            None => {}
        }
        search.explore(&mut Pair::new(
            &subjects,
            [entry, other],
            &hints,
            &specializations,
            options,
        ));
        if search.is_over() {
            break;
        }
    }
    search.finish()
}

/// For each entry point, inputs of the kinds that applications give, and others that reach the rest of its code.
pub(crate) fn covering_cases(module: &Module) -> Vec<Vec<Case>> {
    const USUAL_SEEDS: [u64; 8] = [0, 3, 1, 5, 6, 7, 4, 13];
    let options = &Options::for_build(3, false);
    let subjects = Subjects::new([module; 2], &Gap::default(), options);
    let surveys = [&subjects.sides[0].survey; 2];
    let (hints, specializations) = (
        Hints::new(surveys, true),
        Specializations::new(surveys).without_changes(),
    );
    let cover = |entry: EntryPoint| {
        let mut search = Search::new(&subjects, [&[entry.function]; 2], options);
        search.explore(&mut Pair::new(
            &subjects,
            [&entry; 2],
            &hints,
            &specializations,
            options,
        ));
        let further = search
            .take_novel()
            .into_iter()
            .filter(|case| !case.pins.is_empty() || !USUAL_SEEDS.contains(&case.seed));
        USUAL_SEEDS
            .into_iter()
            .map(Case::plain)
            .chain(further)
            .collect()
    };
    module.entry_points().map(cover).collect()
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

/// Proves that two modules do the same, or else runs both on the same inputs and compares what they do.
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
/// If either module cannot be parsed. An invalid module is never proved, and the verdict of its tests means little.
pub fn compare_words(old: &[u32], new: &[u32], options: &Options) -> Result<Comparison> {
    let parse = |words: &[u32], side: &str| {
        Module::parse(words.to_vec())
            .map_err(|error| crate::Error::new(error.kind(), format!("the {side} module: {error}")))
    };
    let (old, new) = (parse(old, "old")?, parse(new, "new")?);
    let is_valid = |module| check_comparable(module).is_ok();
    let options = Options {
        prove: options.prove && is_valid(&old) && is_valid(&new),
        ..options.clone()
    };
    Ok(compare(&old, &new, &options))
}
