//! What `cargo-shaderpipe` and the tests need beyond the public API. It changes in any release: the plugin pins our
//! version.

mod module_files;
mod modules;

pub use module_files::*;
pub use modules::*;

pub use crate::cache::{DEFAULT_MAX_BYTES as DEFAULT_CACHE_BYTES, Store as CacheStore, Usage as CacheUsage};
pub use crate::cache::{parse_size, user_folder as user_cache_folder};
pub use crate::codegen::{Entry as RustEntry, Options as RustOptions, generate as generate_rust};
pub use crate::files::{decode_text, read_file, read_text, real_path, write_atomically};
pub use crate::interp::{BoundBuffer, Dispatch, run_compute};
pub use crate::opt::{flag_help, flag_takes_value, optimize_with_log};
pub use crate::pipeline::compare_paths::{find_modules, replay_command};
pub use crate::pipeline::{failed_report, merged_report};
pub use crate::reflect::Interface;
pub use crate::report::{Comparing, MessageFormat, Side, disassembly_diff, for_terminal, one_line, shell_word};
pub use crate::validate::second_opinion;

/// Where this library was compiled from.
pub const SOURCE_FOLDER: &str = env!("CARGO_MANIFEST_DIR");

/// The wrapper edit.
pub mod wrappers {
    pub use crate::edit::wrappers::{Edited, Mode, Options, Stats, Table, edit, stats, strip_all};
}

/// A fault that stopped a comparison, for its report.
pub fn diff_fault(message: &str) -> crate::Error {
    crate::Error::new(crate::ErrorKind::Build, message)
}
