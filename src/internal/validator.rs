//! What the plugin uses.
pub use crate::validate::second_opinion;
