//! What `cargo-shaderpipe` and the tests need beyond the public API. It changes in any release: the plugin pins our
//! version.

pub use shaderpipe_spirv::internal::*;

pub use crate::cache::{Store as CacheStore, Usage as CacheUsage, parse_size};
pub use crate::codegen::{Entry as RustEntry, Options as RustOptions, generate as generate_rust};
pub use crate::files::{decode_text, read_file, read_text, real_path, write_atomically};
pub use crate::opt::flag_takes_value;
pub use crate::optimize::optimize_with_log;
pub use crate::pipeline::compare_paths::{
    are_folders, failed_comparison, modules_at, replay_command,
};
pub use crate::pipeline::module_files::{holds_source, module_in_file, modules_in_folder};
pub use crate::pipeline::unmatched::unmatched_everywhere;
pub use crate::pipeline::{failed_report, merged_report};
pub use crate::report::{Comparing, MessageFormat, Side, disassembly_diff, one_line, shell_word};
pub use crate::second_opinion::second_opinion;

/// Where this library was compiled from.
pub const SOURCE_FOLDER: &str = env!("CARGO_MANIFEST_DIR");
