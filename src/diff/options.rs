//! How hard to look, and how close is close enough.

/// How to compare two modules.
///
/// ```
/// let mut options = shaderpipe::CompareOptions::default();
/// options.seeds = 8;
/// options.tolerance = 0.0;
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// How many sets of inputs to run each entry point on. The default is 32.
    pub seeds: u32,
    /// Runs this seed alone, to replay a [`Counterexample`](crate::Counterexample).
    pub replay: Option<u64>,
    /// How far two floats may be apart: absolute up to 1, relative above. The default is 2e-4. With zero they must
    /// be equal.
    pub tolerance: f64,
    /// How many instructions the old module may execute on one seed before the seed is given up.
    pub steps: u64,
}

impl Options {
    /// The tolerance that the default options have.
    pub const DEFAULT_TOLERANCE: f64 = 2e-4;
    /// The step budget that the default options have.
    pub const DEFAULT_STEPS: u64 = 20_000_000;

    /// For checking the optimizer's result: exact, unless it was allowed rewrites that change a float's value.
    pub(crate) fn for_build(seeds: u32, inexact_floats: bool) -> Self {
        Self { seeds, tolerance: if inexact_floats { Self::DEFAULT_TOLERANCE } else { 0.0 }, ..Self::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { seeds: 32, replay: None, tolerance: Self::DEFAULT_TOLERANCE, steps: Self::DEFAULT_STEPS }
    }
}
