//! What the plugin uses.
pub use crate::files::{decode_text, read_file, read_text, write_atomically};
