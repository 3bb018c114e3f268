//! Telling the user of a slow build how to speed it up.
//!
//! Cargo compiles build dependencies unoptimized. A profile override mends that, but lengthens every clean build, so
//! only projects whose shaders take long should have one.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

/// How long the engine may work in one build before the override is worth its cost.
const SLOW: Duration = Duration::from_secs(5);
/// The same, for a project whose override is on this crate, where the optimizer used to be. It pays already.
const SLOW_IN_VAIN: Duration = Duration::from_secs(1);
/// In `OUT_DIR`, once the advice is given.
const TOLD: &str = "shaderpipe-advised";

/// What to say after a build in which the engine worked for this long, unless it was said before.
pub(super) fn advice(worked: Duration, out_dir: &Path) -> Option<String> {
    let is_optimized = [
        shaderpipe_spirv::internal::OPT_LEVEL,
        env!("SHADERPIPE_OPT_LEVEL"),
    ]
    .map(|level| level != "0");
    advice_for(worked, is_optimized, out_dir)
}

fn advice_for(worked: Duration, [engine, own]: [bool; 2], out_dir: &Path) -> Option<String> {
    if engine || worked < if own { SLOW_IN_VAIN } else { SLOW } {
        return None;
    }
    File::create_new(out_dir.join(TOLD)).ok()?;
    let mut text = format!(
        "optimizing the shaders took {} s, because Cargo compiled the optimizer itself unoptimized. \
         To speed that up, at the cost of a longer clean build, add this to the workspace's Cargo.toml:",
        worked.as_secs()
    );
    for profile in ["dev", "release"] {
        text += &format!("\n  [profile.{profile}.package.shaderpipe-spirv]\n  opt-level = 2");
    }
    if own {
        text +=
            "\nThe override for `shaderpipe` itself no longer covers the optimizer, and can go.";
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slow_unoptimized_engine_is_mentioned_and_only_once() {
        let says = |seconds, is_optimized| {
            let out_dir = tempfile::tempdir().unwrap();
            let ask = || advice_for(Duration::from_secs(seconds), is_optimized, out_dir.path());
            let (first, second) = (ask(), ask());
            assert_eq!(second, None);
            first.unwrap_or_default()
        };
        assert_eq!(
            says(2, [false, false]) + &says(60, [true, false]) + &says(0, [false, true]),
            ""
        );
        let plain = says(60, [false, false]);
        assert!(
            plain.contains("[profile.dev.package.shaderpipe-spirv]") && !plain.contains("can go")
        );
        assert!(says(2, [false, true]).contains("can go"));
    }
}
