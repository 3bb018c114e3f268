//! Finding and reading files that hold modules.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, ErrorKind, Result};
use crate::target::TargetEnv;
use crate::text::{self, AssembleOptions};
use crate::{binary, files};

/// The module in a file: assembly if its name ends in `.spvasm`, and a binary otherwise.
pub fn module_in_file(path: &Path, bytes: &[u8], target: Option<TargetEnv>) -> Result<Vec<u32>> {
    if !has_extension(path, "spvasm") {
        return Ok(binary::decode(bytes)?.0);
    }
    let source = files::decode_text(bytes)?;
    let target = target.filter(|_| text::declared_version(&source).is_none());
    text::assemble_with(&source, &AssembleOptions { target, ..AssembleOptions::default() })
}

/// The `.spv` and `.spvasm` files below a folder, sorted by name, and what could not be read among them.
pub fn modules_in_folder(folder: &Path) -> Vec<Result<PathBuf>> {
    let is_module = |path: &Path| has_extension(path, "spv") || has_extension(path, "spvasm");
    let found =
        WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_map(|entry| match entry {
            Ok(entry) => (entry.file_type().is_file() && is_module(entry.path())).then(|| Ok(entry.into_path())),
            Err(cause) => {
                let why = cause.io_error().map_or_else(|| "its links form a loop".into(), ToString::to_string);
                Some(Err(
                    Error::new(ErrorKind::Io, format!("cannot read: {why}")).in_file(cause.path().unwrap_or(folder))
                ))
            }
        });
    found.collect()
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
