//! What passes know of a function without changing what it does.

pub(super) mod alias;
mod calls;
mod cfg;
mod settled;
mod variables;

pub(super) use calls::{CallGraph, Calls};
pub(super) use cfg::{BlockInfo, Cfg};
pub(super) use settled::Settled;
pub(super) use variables::{Local, User, VariableUses};

/// An analysis that the pass manager keeps from one pass to the next, for as long as the passes keep it true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Analysis {
    /// Block order, edges, constructs and dominators: [`Cfg`].
    Cfg,
    /// How each variable is used: [`VariableUses`].
    Variables,
}
