//! What a build script prints for Cargo.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use crate::files;

/// Lines for Cargo. No name or source text in them can start a directive of its own.
#[derive(Default)]
pub(super) struct Directives(String);

impl Directives {
    pub fn warning(&mut self, text: &str) {
        self.lines("warning", text);
    }

    pub fn error(&mut self, text: &str) {
        self.lines("error", text);
    }

    fn lines(&mut self, kind: &str, text: &str) {
        for line in text.lines() {
            let _ = writeln!(
                self.0,
                "cargo::{kind}={}",
                line.replace(|it: char| it.is_control() && it != '\t', " ")
            );
        }
    }

    pub fn watch_variable(&mut self, name: &str) {
        self.lines("rerun-if-env-changed", name);
    }

    /// Reruns the script when any of `paths` changes, appears or goes, or when one of `elsewhere` appears. The
    /// folders above those, such as `/usr`, are too large to watch.
    pub fn watch_paths(&mut self, paths: &[PathBuf], elsewhere: &[PathBuf], out_dir: &Path) {
        let is_printable = |part: &Path| {
            part.to_str()
                .is_some_and(|it| !it.contains('\n') && it == it.trim())
        };
        let real_out_dir = files::real_path(out_dir);
        let (mut watched, mut awaited) = (BTreeSet::new(), Vec::new());
        for path in paths
            .iter()
            .filter_map(|path| std::path::absolute(path).ok())
        {
            // Cargo takes a missing path for a changed one. The folder above it changes when it appears.
            let Some(nearest) = path
                .ancestors()
                .find(|part| is_printable(part) && part.exists())
            else {
                continue;
            };
            if nearest != path && real_out_dir.starts_with(files::real_path(nearest)) {
                // That folder changes with every build, too.
                awaited.push((nearest.to_owned(), path));
            } else {
                watched.insert(nearest.to_owned());
            }
        }
        if !awaited.is_empty() || !elsewhere.is_empty() {
            let elsewhere = elsewhere
                .iter()
                .filter_map(|path| std::path::absolute(path).ok());
            let elsewhere: BTreeSet<PathBuf> = elsewhere.collect();
            let missing = awaited.iter().map(|(_, path)| path).chain(&elsewhere);
            let links = out_dir.join("shaderpipe-awaited");
            match link_to(&links, missing.map(PathBuf::as_path)) {
                Ok(()) => _ = watched.insert(links),
                Err(_) => watched.extend(awaited.into_iter().map(|(nearest, _)| nearest)),
            }
        }
        // Cargo looks through a folder itself.
        let is_covered = |path: &Path| {
            let is_inside =
                |folder: &Path| files::real_path(path).starts_with(files::real_path(folder));
            path.ancestors()
                .skip(1)
                .any(|folder| watched.contains(folder) && is_inside(folder))
        };
        for path in watched.iter().filter(|path| !is_covered(path)) {
            let _ = writeln!(self.0, "cargo::rerun-if-changed={}", path.display());
        }
    }

    pub fn print(self) {
        // With nobody reading, there is nobody to tell.
        let _ = io::stdout().write_all(self.0.as_bytes());
    }
}

/// Makes `folder` look old, and hold a link to each of `missing`. Cargo passes over a link while it dangles.
#[cfg(unix)]
fn link_to<'a>(folder: &Path, missing: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let _ = std::fs::remove_dir_all(folder);
    std::fs::create_dir(folder)?;
    for (number, path) in missing.enumerate() {
        std::os::unix::fs::symlink(path, folder.join(number.to_string()))?;
    }
    std::fs::File::open(folder)?.set_modified(std::time::UNIX_EPOCH)
}

#[cfg(not(unix))]
fn link_to<'a>(_: &Path, _: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
