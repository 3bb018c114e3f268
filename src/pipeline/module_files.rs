//! Finding and reading files that hold modules.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::scan::fault_in;
use crate::compile::is_source_name;
use crate::error::Result;
use crate::files;
use crate::target::TargetEnv;
use crate::text::{self, AssembleOptions};

/// Assembles a file's content, for `target` unless it declares a version.
pub(crate) fn assemble(bytes: &[u8], target: Option<TargetEnv>) -> Result<Vec<u32>> {
    let source = files::decode_text(bytes)?;
    let mut options = AssembleOptions::default();
    options.target = target.filter(|_| text::declared_version(&source).is_none());
    text::assemble_with(&source, &options)
}

/// The `.spv` and `.spvasm` files below a folder, sorted by name, and what could not be read among them.
pub fn modules_in_folder(folder: &Path) -> Vec<Result<PathBuf>> {
    files_below(folder, |path| {
        has_extension(path, "spv") || is_assembly(path)
    })
    .collect()
}

/// Whether `path` is a shader source, or a folder with one that is not hidden.
pub fn holds_source(path: &Path) -> bool {
    if !path.is_dir() {
        return is_source_name(path);
    }
    let is_hidden = |file: &Path| {
        file.strip_prefix(path)
            .is_ok_and(|way| way.iter().any(|part| part.as_encoded_bytes()[0] == b'.'))
    };
    files_below(path, is_source_name).any(|found| {
        let file = found.as_deref().map_or_else(|fault| fault.path(), Some);
        file.is_some_and(|file| is_source_name(file) && !is_hidden(file))
    })
}

/// The files that `is_wanted` accepts by name, and the faults that may hide one.
fn files_below(
    folder: &Path,
    is_wanted: fn(&Path) -> bool,
) -> impl Iterator<Item = Result<PathBuf>> {
    WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_map(move |entry| match entry {
            Ok(entry) => (entry.file_type().is_file() && is_wanted(entry.path()))
                .then(|| Ok(entry.into_path())),
            Err(cause) => {
                let file = cause.path().unwrap_or(folder);
                (file.is_dir() || file.extension().is_none() || is_wanted(file))
                    .then(|| Err(fault_in(file, &cause)))
            }
        })
}

pub(crate) fn is_assembly(path: &Path) -> bool {
    has_extension(path, "spvasm")
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
