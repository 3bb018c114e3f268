//! Public names.
pub use crate::cargo::{build, try_build};
pub use crate::config::{Builder, Settings};
pub use crate::pipeline::{BuiltModule, Output};
