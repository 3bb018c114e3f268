//! Where this plugin's own shaderpipe came from. A package that takes the same one shares its cache entries, and needs
//! no registry to have that version.

use std::path::Path;

use shaderpipe::tools::SOURCE_FOLDER;
use toml_edit::{DocumentMut, InlineTable};

/// The keys of a dependency on it.
pub fn dependency() -> InlineTable {
    let folder = Path::new(SOURCE_FOLDER);
    // Cargo marks the copies that it makes, and may remove them at any time.
    if folder.join("Cargo.toml").is_file() && !folder.join(".cargo-ok").exists() {
        return InlineTable::from_iter([("path", SOURCE_FOLDER)]);
    }
    from_git().unwrap_or_else(|| InlineTable::from_iter([("version", env!("CARGO_PKG_VERSION"))]))
}

/// `cargo install` lists what it installed beside its `bin` folder, as `NAME VERSION (git+URL?branch=B#COMMIT)`.
fn from_git() -> Option<InlineTable> {
    let list = std::env::current_exe()
        .ok()?
        .parent()?
        .with_file_name(".crates.toml");
    let list: DocumentMut = std::fs::read_to_string(list).ok()?.parse().ok()?;
    let mut installed = list
        .get("v1")?
        .as_table()?
        .iter()
        .map(|(package, _)| package);
    let ours =
        installed.find(|package| package.starts_with(concat!(env!("CARGO_PKG_NAME"), " ")))?;
    let (address, commit) = ours
        .split_once("(git+")?
        .1
        .strip_suffix(')')?
        .rsplit_once('#')?;
    Some(InlineTable::from_iter([
        ("git", address.split('?').next()?),
        ("rev", commit),
    ]))
}
