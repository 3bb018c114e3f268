//! What the plugin uses.
pub use crate::interp::{BoundBuffer, Dispatch, run_compute};
