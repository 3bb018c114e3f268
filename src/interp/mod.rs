//! A SPIR-V interpreter.

mod dispatch;

pub use dispatch::{BoundBuffer, Dispatch, run_compute};
