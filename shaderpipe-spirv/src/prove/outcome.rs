//! What a proof is asked, and what it answers.

use crate::module::Id;

/// What a proof may assume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Allows the float identities that round differently, or fail for a NaN, an infinity or a signed zero.
    pub inexact_floats: bool,
    /// Allows the new module to lack bindings, inputs and outputs that the old one declares and never uses.
    pub may_drop_unused: bool,
}

/// How a proof ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// For every input, the new module does nothing that the old one could not.
    Proved {
        /// Whether the proof holds only with the inexact float identities.
        is_inexact: bool,
    },
    /// The new module surely breaks a promise that the old one keeps, though no run may show it.
    Refuted(Gap),
    /// Nothing is known.
    Unproved(Gap),
}

/// Where and why two modules did not match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gap {
    /// The kind of cause, in a few words that name nothing in the modules, so that causes can be counted.
    pub cause: &'static str,
    /// The cause in full, as a clause for a user: "the values stored to `color` do not match".
    pub detail: String,
    /// The entry point or exported function, if the cause lies in one.
    pub entry: Option<String>,
    /// The results in the old module whose terms did not match, the deepest difference first. An instruction without a
    /// result, such as a store, is named by its block's label. Empty if the proof gave up before it compared.
    pub old: Vec<Id>,
    /// The same for the new module.
    pub new: Vec<Id>,
}
