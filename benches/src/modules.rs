//! Finds and reads the modules that a benchmark is given.

use std::fs;
use std::path::{Path, PathBuf};

use shaderpipe_testkit::tools::to_words;
use walkdir::WalkDir;

use crate::Result;

/// Every `.spv` file below `folder`, sorted.
pub fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        paths.extend(
            Some(entry?.into_path()).filter(|path| path.extension().is_some_and(|it| it == "spv")),
        );
    }
    Ok(paths)
}

pub fn read(path: &Path) -> Result<Vec<u32>> {
    Ok(to_words(
        &fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?,
    ))
}

/// The file's name without its extension.
pub fn name(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The middle one of `values`, which are not empty.
pub fn median<T: Copy + PartialOrd>(mut values: Vec<T>) -> T {
    values.sort_by(|a, b| a.partial_cmp(b).expect("measurements are numbers"));
    values[values.len() / 2]
}
