//! What a build script prints for Cargo.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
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
            let _ = writeln!(self.0, "cargo::{kind}={}", line.replace(|it: char| it.is_control() && it != '\t', " "));
        }
    }

    pub fn watch_variable(&mut self, name: &str) {
        self.lines("rerun-if-env-changed", name);
    }

    /// Reruns the script when any of `paths` changes, appears or goes.
    pub fn watch_paths(&mut self, paths: &[PathBuf]) {
        // Cargo takes a missing path for a changed one. The folder above it changes when it appears.
        let watchable = |path: &Path| {
            let is_printable = |part: &Path| part.to_str().is_some_and(|it| !it.contains('\n') && it == it.trim());
            let absolute = std::path::absolute(path).ok()?;
            absolute.ancestors().find(|part| is_printable(part) && part.exists()).map(Path::to_owned)
        };
        let paths: BTreeSet<PathBuf> = paths.iter().filter_map(|path| watchable(path)).collect();
        // Cargo looks through a folder itself.
        let is_covered = |path: &Path| {
            let is_inside = |folder: &Path| files::real_path(path).starts_with(files::real_path(folder));
            path.ancestors().skip(1).any(|folder| paths.contains(folder) && is_inside(folder))
        };
        for path in paths.iter().filter(|path| !is_covered(path)) {
            let _ = writeln!(self.0, "cargo::rerun-if-changed={}", path.display());
        }
    }

    pub fn print(self) {
        // With nobody reading, there is nobody to tell.
        let _ = std::io::stdout().write_all(self.0.as_bytes());
    }
}
