//! What a package's shader folders hold, as far as it decides how shaderpipe should be compiled.

use std::fs;
use std::path::{Path, PathBuf};

/// Bytes of SPIR-V that take an unoptimized engine several seconds.
const HEAVY: u64 = 2 << 20;
/// About how many bytes of SPIR-V come of one of source.
const GROWTH_OF_SOURCE: u64 = 4;
const SOURCES: &str = "wgsl wesl glsl hlsl slang fx vert frag comp geom tesc tese mesh task rgen rint rahit rchit rmiss rcall";

#[derive(Default)]
pub struct Survey {
    weight: u64,
    has_wgsl: bool,
    has_wesl: bool,
    /// Modules, or sources in another language.
    has_others: bool,
}

impl Survey {
    pub fn of(mut paths: Vec<PathBuf>) -> Self {
        let mut survey = Self::default();
        while let Some(path) = paths.pop() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            // A link to a folder may lead in a circle.
            let is_followed = |entry: &PathBuf| !(entry.is_symlink() && entry.is_dir());
            paths.extend(entries.map(|entry| entry.path()).filter(is_followed));
            let size = fs::metadata(&path).map_or(0, |found| found.len());
            let extension = path
                .extension()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            survey.weight += match &*extension {
                "spv" => size,
                "spvasm" => size / 2,
                other if SOURCES.split(' ').any(|known| known == other) => size * GROWTH_OF_SOURCE,
                _ => continue,
            };
            match &*extension {
                "wgsl" if !uses_wesl(&path) => survey.has_wgsl = true,
                "wgsl" | "wesl" => survey.has_wesl = true,
                _ => survey.has_others = true,
            }
        }
        survey
    }

    /// Whether the engine should be compiled optimized. This goes by the sizes of the files, so it knows nothing of
    /// variants. A build that is slow all the same says so.
    pub fn is_heavy(&self) -> bool {
        self.weight >= HEAVY
    }

    pub fn is_empty(&self) -> bool {
        !(self.has_wgsl || self.has_wesl || self.has_others)
    }

    /// The features of shaderpipe that the shaders need. Each takes long to build.
    pub fn features(&self, emits_wgsl: bool, has_targets: bool) -> Vec<&'static str> {
        let translates = has_targets || emits_wgsl && self.has_others;
        let features = [
            ("translate", translates),
            ("wesl", self.has_wesl),
            // The others imply it.
            ("wgsl", self.has_wgsl && !translates && !self.has_wesl),
        ];
        features.iter().filter(|it| it.1).map(|it| it.0).collect()
    }
}

/// A file that this misses gets an error from the build, which names the feature.
fn uses_wesl(file: &Path) -> bool {
    let is_wesl =
        |line: &str| line.starts_with("@if") || line.starts_with("import ") && line.contains("::");
    file.is_file()
        && fs::read_to_string(file).is_ok_and(|text| text.lines().map(str::trim).any(is_wesl))
}
