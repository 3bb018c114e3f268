//! The symbolic links on the way to a build's inputs.
//!
//! Cargo follows a watched path and compares the time of what it finds, so it misses a link that now leads to older
//! files. It does look at a link's own time if the link is, or lies in, a watched folder.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::files;

/// What else Cargo must watch to notice that a link on the way to one of `paths` was pointed elsewhere.
pub(super) fn to_watch(paths: &[PathBuf], package: &Path, out_dir: &Path) -> BTreeSet<PathBuf> {
    let out_dir = files::real_path(out_dir);
    // The links above the package are Cargo's own concern.
    let mut seen: HashSet<PathBuf> = package.ancestors().map(Path::to_owned).collect();
    let mut pending: Vec<PathBuf> = paths.iter().flat_map(std::path::absolute).collect();
    let mut watched = BTreeSet::new();
    while let Some(path) = pending.pop() {
        for part in path
            .ancestors()
            .take_while(|&part| seen.insert(part.to_owned()))
        {
            let (Ok(target), Some(folder)) = (part.read_link(), part.parent()) else {
                continue;
            };
            // By its real folder, so that a loop of links comes back to a path that was seen.
            let folder = files::real_path(folder);
            pending.push(folder.join(target));
            let witness = if part.is_dir() { part } else { &folder };
            // The system's own links, such as /tmp and /bin, stay put, and lead to much that does not.
            let is_the_systems = folder.parent().is_none();
            // A folder that holds the build's output changes with every build.
            if !is_the_systems && !out_dir.starts_with(files::real_path(witness)) {
                watched.insert(witness.to_owned());
            }
        }
    }
    watched
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn each_link_on_the_way_has_a_witness() {
        let home = tempfile::tempdir().unwrap();
        let at = |path: &str| files::real_path(home.path()).join(path);
        for folder in ["game/out", "v1/shaders", "tables"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        let links = [
            ("game/assets", "../current"),
            ("current", "v1"),
            ("tables/x", "x"),
            ("game/here", "."),
        ];
        links
            .iter()
            .for_each(|(link, target)| symlink(target, at(link)).unwrap());
        let paths = ["game/here/assets/shaders", "tables/x"].map(at);
        let watched = to_watch(&paths, &at("game"), &at("game/out"));
        assert_eq!(
            watched,
            ["game/here/assets", "game/../current", "tables"]
                .map(at)
                .into()
        );
    }
}
