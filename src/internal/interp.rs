//! What the plugin uses.
pub use crate::interp::{BoundBuffer, Dispatch, run_compute};
pub use crate::pipeline::compare_paths::{find_modules, replay_command};

/// A fault that stopped a comparison, for its report.
pub fn diff_fault(message: &str) -> crate::Error {
    crate::Error::new(crate::ErrorKind::Build, message)
}
