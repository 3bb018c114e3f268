//! The package that the examples in the library's rustdoc run in.

use std::{env, fs};

use tempfile::TempDir;

const MANIFEST: &str = "[package]\nname = \"game\"\n\n[workspace]\n";

/// Multiplies a buffer's number by the specialization constant `FACTOR`, through a call and a local.
pub const SCALE: &str = include_str!("scale.spvasm");

/// Moves the process into a new package that has `shaders/scale.spvasm`, and sets what Cargo sets for a build script.
/// The package lasts as long as the result.
///
/// # Safety
///
/// It writes to the environment, so no other thread may be running. Each example has a process of its own.
pub unsafe fn enter_package() -> TempDir {
    let package = TempDir::new().expect("a temporary folder");
    env::set_current_dir(&package).expect("a folder that was just made");
    let written = ["shaders", "out"].into_iter().try_for_each(fs::create_dir);
    let written = written.and_then(|()| fs::write("Cargo.toml", MANIFEST));
    written
        .and_then(|()| fs::write("shaders/scale.spvasm", SCALE))
        .expect("a writable temporary folder");
    // SAFETY: the caller has no other thread.
    unsafe {
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SHADERPIPE_"))
        {
            env::remove_var(name);
        }
        env::remove_var("CARGO_MAKEFLAGS");
        env::set_var("CARGO_MANIFEST_DIR", package.path());
        env::set_var("OUT_DIR", package.path().join("out"));
        env::set_var("XDG_CACHE_HOME", package.path().join("caches"));
    }
    package
}
