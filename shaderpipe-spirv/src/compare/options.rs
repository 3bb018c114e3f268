//! How hard to look, and how close is close enough.

use crate::interp::BASE_SEEDS;

/// A seed with only these bits above its base is no variation of another, which leaves it free to name a search.
const AIMED_IN_DIFF: u64 = 1 << 31;
const AIMED_IN_BUILD: u64 = 1 << 32;
/// How much each seed that a build asks for raises its `Options::effort`.
const EFFORT_PER_SEED: u64 = 200;

/// How to compare two modules.
///
/// ```
/// let mut options = shaderpipe_spirv::CompareOptions::default();
/// options.seeds = 8;
/// options.tolerance = 0.0;
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// How many sets of inputs to run each entry point on. The default is 32. Further ones are tried in
    /// place of those that give no evidence, and while blocks remain that have not run.
    pub seeds: u32,
    /// Replays a [`Counterexample`](crate::Counterexample): runs its seed alone or, if its inputs were solved for,
    /// repeats the search that found them.
    pub replay: Option<u64>,
    /// How far two floats may be apart: absolute up to 1, relative above. The default is 2e-4. With zero they must
    /// be equal.
    pub tolerance: f64,
    /// About how many scalar operations the old module may take on one seed before the seed is given up. The new
    /// module may take four times as many.
    pub steps: u64,
    /// For a new module that may assume finite floats: inputs are finite, what the old module computes from an
    /// infinity or a NaN is no difference, and narrow floats may be a few steps apart.
    pub fast_math: bool,
    /// Whether to try a proof before any test. The default is true.
    pub prove: bool,
    /// Whether the new module may lack bindings, inputs and outputs that the old one never uses.
    #[doc(hidden)]
    pub may_drop_unused: bool,
    /// Scales the budgets to the module: how many steps a seed may take for each of its instructions.
    pub(crate) effort: u64,
    /// Whether the new module is the optimizer's. Tests then stop once they have covered it, and it is a difference if
    /// it alone seems never to end.
    pub(crate) is_build: bool,
}

impl Options {
    /// The tolerance that the default options have.
    pub const DEFAULT_TOLERANCE: f64 = 2e-4;
    /// The step budget that the default options have.
    pub const DEFAULT_STEPS: u64 = 10_000_000;

    /// For checking the optimizer's result, in little time: exact, unless the optimizer was allowed rewrites that
    /// change a float's value.
    #[doc(hidden)]
    pub fn for_build(seeds: u32, inexact_floats: bool) -> Self {
        Self {
            seeds,
            replay: None,
            tolerance: if inexact_floats {
                Self::DEFAULT_TOLERANCE
            } else {
                0.0
            },
            steps: Self::DEFAULT_STEPS,
            fast_math: inexact_floats,
            prove: true,
            may_drop_unused: true,
            effort: EFFORT_PER_SEED * seeds.max(3) as u64,
            is_build: true,
        }
    }

    /// The seed of a difference whose inputs were solved for. It holds what is needed to solve for them again.
    pub(super) fn aimed_seed(&self) -> u64 {
        self.seeds.min(BASE_SEEDS / 2) as u64
            | if self.is_build {
                AIMED_IN_BUILD
            } else {
                AIMED_IN_DIFF
            }
    }

    /// These options, or those of the search that they ask to replay.
    pub(super) fn resolved(&self) -> Self {
        let Some(seed) = self.replay else {
            return self.clone();
        };
        let seeds = (seed % BASE_SEEDS as u64) as u32;
        let Self {
            effort, is_build, ..
        } = match seed - seeds as u64 {
            AIMED_IN_DIFF => Self::default(),
            AIMED_IN_BUILD => Self::for_build(seeds, self.fast_math),
            _ => return self.clone(),
        };
        Self {
            seeds,
            replay: None,
            effort,
            is_build,
            ..self.clone()
        }
    }

    /// The flags that make `cargo shaderpipe diff` run `seed` as these options do.
    #[doc(hidden)]
    pub fn replay_flags(&self, seed: u64) -> String {
        let mut flags = format!("--replay {seed}");
        if self.tolerance != Self::DEFAULT_TOLERANCE {
            flags += &format!(" --tolerance {}", self.tolerance);
        }
        if self.steps > Self::DEFAULT_STEPS {
            flags += &format!(" --steps {}", self.steps);
        }
        if !self.prove {
            flags += " --no-proof";
        }
        if self.fast_math {
            flags + " --fast-math"
        } else {
            flags
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tolerance: Self::DEFAULT_TOLERANCE,
            effort: u64::MAX,
            is_build: false,
            ..Self::for_build(32, false)
        }
    }
}
