//! What a comparison found.

use std::fmt;

/// Whether two modules behave alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// The new module is proved to do nothing that the old one could not, or tests ran all the code that changed and
    /// showed no difference. [`Comparison::evidence`] says which.
    Same,
    /// Some inputs show a difference, or the new module lacks a mode or a qualifier that the old one has.
    Different,
    /// There is neither a proof nor a difference, and the tests leave something open.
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

/// What a verdict of [`Verdict::Same`] rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Evidence {
    /// A proof, for every input.
    Proof,
    /// A proof that uses float identities which round differently, as
    /// [`fast_math`](crate::CompareOptions::fast_math) allows.
    InexactProof,
    /// Runs on some inputs.
    Tests,
}

impl Evidence {
    /// `proof` for either kind of proof, or `tests`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proof | Self::InexactProof => "proof",
            Self::Tests => "tests",
        }
    }
}

/// Why there is no proof.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unproved {
    /// The kind of cause, in a few words that name nothing in the modules.
    pub cause: String,
    /// The cause in full.
    pub detail: String,
}

/// The result of comparing two modules. After a proof nothing is run, and the counts are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether they behave alike.
    pub verdict: Verdict,
    /// What the verdict rests on, if it is [`Verdict::Same`].
    pub evidence: Option<Evidence>,
    /// Why the attempt at a proof failed, if there was one.
    pub unproved: Option<Unproved>,
    /// What the tests left open, such as changed code that never ran. Any one makes the verdict
    /// [`Verdict::Inconclusive`].
    pub untested: Vec<String>,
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
    /// Whether the modules are proved the same.
    pub fn is_proved(&self) -> bool {
        matches!(
            self.evidence,
            Some(Evidence::Proof | Evidence::InexactProof)
        )
    }

    /// A verdict with nothing run yet.
    #[doc(hidden)]
    pub fn new(verdict: Verdict) -> Self {
        Self {
            verdict,
            evidence: None,
            unproved: None,
            untested: Vec::new(),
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
    /// The output, mode or qualifier that differs, by name. If `old` and `new` are empty, the whole difference.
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
        f.write_str(output)?;
        if !old.is_empty() || !new.is_empty() {
            write!(f, " is {old} in the old module and {new} in the new")?;
        }
        if !entry_point.is_empty() {
            write!(f, " (entry point {entry_point}, seed {seed})")?;
        }
        if !inputs.is_empty() {
            f.write_str("\ninputs read:")?;
        }
        inputs
            .iter()
            .try_for_each(|(name, value)| write!(f, "\n  {name} = {value}"))
    }
}
