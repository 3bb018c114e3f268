//! Public names.
pub use crate::opt::{Preset, optimize};
