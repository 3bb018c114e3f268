//! What `cargo shaderpipe` is made of, for programs that do its jobs in their own way. Needs the `tools` feature.
//!
//! | Job | Type |
//! |---|---|
//! | Build or check several packages, with one report | [`Batch`] |
//! | Compare files, folders or git revisions | [`Diff`] |
//! | Read, assemble and write single modules | [`ModuleFile`] |
//! | Optimize with spirv-opt's flags | [`OptFlags`] |
//! | Survey or remove wrapper functions | [`WrapperTable`] |
//! | Inspect, shrink or clear the cache | [`CacheFolder`] |
//!
//! The feature also gives [`Builder`](crate::Builder) the methods that a command line needs, such as
//! [`only`](crate::Builder::only).

mod base;
mod batch;
mod builder;
mod cache;
mod diff;
mod module_file;
mod opt_flags;
mod revision;
mod wrappers;

pub use batch::Batch;
pub use cache::CacheFolder;
pub use diff::Diff;
pub use module_file::ModuleFile;
pub use opt_flags::OptFlags;
pub use wrappers::WrapperTable;

pub use crate::cache::Usage as CacheUsage;
pub use crate::files::{decode_text, read_file, write_atomically};
pub use crate::report::one_line;

/// The folder that this library was compiled from.
pub const SOURCE_FOLDER: &str = env!("CARGO_MANIFEST_DIR");
