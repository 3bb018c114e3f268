//! What the plugin uses.
pub use crate::opt::{flag_help, flag_takes_value, optimize_with_log};
