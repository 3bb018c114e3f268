//! Control-flow analyses over blocks numbered from zero. Each keeps its memory for the next function.

mod dominators;
mod graph;

pub(crate) use dominators::Dominators;
pub(crate) use graph::Graph;

/// No block.
pub(crate) const NONE: u32 = u32::MAX;
