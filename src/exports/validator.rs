//! Public names.
pub use crate::validate::{ValidateOptions, validate};
