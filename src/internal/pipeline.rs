//! What the plugin uses.
pub use crate::files::{decode_text, read_file, read_text, real_path, write_atomically};
pub use crate::pipeline::{failed_report, merged_report};
