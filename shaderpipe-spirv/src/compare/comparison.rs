//! What a comparison found.

use std::fmt;

/// Whether two modules behave alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// Every entry point gave defined outputs on some seeds, and no seed showed a difference.
    Same,
    /// A seed showed a difference.
    Different,
    /// No seed showed a difference, but some entry point never gave a defined output, or only the new module failed to finish a seed.
    Inconclusive,
}

impl Verdict {
    /// `same`, `different` or `inconclusive`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Different => "different",
            Self::Inconclusive => "inconclusive",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The result of running two modules on the same inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether they behave alike.
    pub verdict: Verdict,
    /// How many of the old module's blocks ran, on the seeds that counted.
    pub blocks_run: u32,
    /// How many blocks the old module has, unreachable ones included.
    pub blocks_total: u32,
    /// How many seeds ran to the end in both modules and were compared, over all entry points.
    pub seeds_compared: u32,
    /// Why the other seeds gave no evidence, each reason with its number of seeds.
    pub reasons: Vec<(String, u32)>,
    /// The first difference, if the verdict is [`Verdict::Different`].
    pub counterexample: Option<Counterexample>,
}

impl Comparison {
    /// A verdict with nothing run yet.
    #[doc(hidden)]
    pub fn new(verdict: Verdict) -> Self {
        Self {
            verdict,
            blocks_run: 0,
            blocks_total: 0,
            seeds_compared: 0,
            reasons: Vec::new(),
            counterexample: None,
        }
    }
}

/// Inputs on which two modules differ. It prints as a few lines of text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample {
    /// Set [`CompareOptions::replay`](crate::CompareOptions::replay) to this to see the difference again.
    pub seed: u64,
    /// The entry point's name.
    pub entry_point: String,
    /// The output that differs, by name.
    pub output: String,
    /// Its value in the old module.
    pub old: String,
    /// Its value in the new module.
    pub new: String,
    /// The inputs that were read, by name, with their values. A long list is cut short.
    pub inputs: Vec<(String, String)>,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            seed,
            entry_point,
            output,
            old,
            new,
            inputs,
        } = self;
        write!(
            f,
            "{output} is {old} in the old module and {new} in the new (entry point {entry_point}, seed {seed})"
        )?;
        if !inputs.is_empty() {
            f.write_str("\ninputs read:")?;
        }
        inputs
            .iter()
            .try_for_each(|(name, value)| write!(f, "\n  {name} = {value}"))
    }
}
