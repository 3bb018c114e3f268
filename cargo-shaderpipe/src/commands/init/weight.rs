//! Whether a package has so much shader code that it should compile the engine optimized.

use std::fs;
use std::path::PathBuf;

/// Bytes of SPIR-V that take an unoptimized engine several seconds.
const HEAVY: u64 = 2 << 20;
/// About how many bytes of SPIR-V come of one of source.
const GROWTH_OF_SOURCE: u64 = 4;
const SOURCES: &str = "wgsl wesl glsl hlsl slang fx vert frag comp geom tesc tese mesh task rgen rint rahit rchit rmiss rcall";

/// Goes by the sizes of the files, so it knows nothing of variants. A build that is slow all the same says so.
pub fn is_heavy(mut paths: Vec<PathBuf>) -> bool {
    let mut weight = 0;
    while let Some(path) = paths.pop().filter(|_| weight < HEAVY) {
        let entries = fs::read_dir(&path).into_iter().flatten().flatten();
        // A link to a folder may lead in a circle.
        let is_followed = |entry: &PathBuf| !(entry.is_symlink() && entry.is_dir());
        paths.extend(entries.map(|entry| entry.path()).filter(is_followed));
        let size = fs::metadata(&path).map_or(0, |found| found.len());
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        weight += match &*extension.to_lowercase() {
            "spv" => size,
            "spvasm" => size / 2,
            other if SOURCES.split(' ').any(|known| known == other) => size * GROWTH_OF_SOURCE,
            _ => 0,
        };
    }
    weight >= HEAVY
}
