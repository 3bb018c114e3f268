//! A folder of other people's modules, which some tests measure in place of their own few.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::tools::to_words;

/// The folder that `SHADERPIPE_CORPUS` names.
pub fn folder() -> Option<PathBuf> {
    env::var_os("SHADERPIPE_CORPUS").map(PathBuf::from)
}

/// The path and the words of each `.spv` file below [`folder`], in order of path.
pub fn modules() -> Option<Vec<(String, Vec<u32>)>> {
    let mut found = Vec::new();
    collect(&folder()?, &mut found);
    assert!(!found.is_empty(), "SHADERPIPE_CORPUS holds no .spv file");
    found.sort();
    Some(found)
}

fn collect(folder: &Path, found: &mut Vec<(String, Vec<u32>)>) {
    for entry in
        fs::read_dir(folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()))
    {
        let path = entry.expect("a readable folder").path();
        if path.is_dir() {
            collect(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "spv") {
            found.push((
                path.display().to_string(),
                to_words(&fs::read(&path).expect("a readable module")),
            ));
        }
    }
}
