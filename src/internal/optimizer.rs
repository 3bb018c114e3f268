//! What the plugin uses.
pub use crate::opt::flag_help;
