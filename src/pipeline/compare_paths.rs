//! Compares two files, or two folders of modules.

use std::path::{Path, PathBuf};
use std::thread;

use super::module_files::{assemble, holds_source, is_assembly, modules_in_folder};
use crate::binary::{self, ByteOrder};
use crate::compare::Options;
use crate::error::{Error, ErrorKind, Result};
use crate::files::{self, read_file};
use crate::report::{Comparing, Diagnostic, Report, Side, shell_word};

/// Compares two modules, or the modules in two folders, as `cargo shaderpipe diff` does.
///
/// Files that end in `.spv` or `.spvasm` are paired by their paths below the folders, validated and compared in
/// parallel. The report also has the shaders added and removed, and each change of an interface. Sources are not
/// built: a folder that holds one gets a warning.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// for (folder, factor) in [("old", 2), ("new", 3)] {
///     shaderpipe::Builder::new().spec_default("FACTOR", factor).freeze("FACTOR").out_dir(folder).run()?;
/// }
/// let report = shaderpipe::compare_paths("old", "new", &Default::default())?;
/// assert_eq!(report.headline(), "1 shader compared: 1 behaves differently");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If a path does not exist, if only one is a folder, or if they are not modules or folders with modules. A module
/// that cannot be read or is invalid is a diagnostic in the report.
pub fn compare_paths(
    old: impl AsRef<Path>,
    new: impl AsRef<Path>,
    options: &Options,
) -> Result<Report> {
    let paths = [old.as_ref(), new.as_ref()];
    let are_folders = are_folders(paths)?;
    let [mut old, new] = paths.map(modules_at);
    let with_sources: Vec<&Path> = paths
        .into_iter()
        .filter(|path| holds_source(path))
        .collect();
    if old.is_empty() && new.is_empty() || !are_folders && !with_sources.is_empty() {
        let message = format!(
            "there are no modules to compare in {} and {}",
            paths[0].display(),
            paths[1].display()
        );
        return Err(Error::new(ErrorKind::Io, message));
    }
    if !are_folders {
        old[0].key.clone_from(&new[0].key);
    }
    let comparing = Comparing {
        old_name: paths[0].display().to_string(),
        new_name: paths[1].display().to_string(),
        options,
        jobs: thread::available_parallelism().map_or(1, usize::from),
        keep_modules: true,
        replay: &|path, seed| replay_command(paths, path, seed, options),
        sources_changed: None,
    };
    let mut report = comparing.run(old, new);
    let unbuilt = |folder| {
        Diagnostic::warning("its sources are not compared; build them first").in_file(folder)
    };
    report
        .diagnostics
        .extend(with_sources.into_iter().map(unbuilt));
    Ok(report)
}

/// Whether the paths are two folders, not two files. Anything else is an error.
pub fn are_folders(paths: [&Path; 2]) -> Result<bool> {
    let is_folder = |path: &Path| {
        path.metadata()
            .map(|found| found.is_dir())
            .map_err(|cause| files::unreadable(path, &cause))
    };
    let old_is_folder = is_folder(paths[0])?;
    if old_is_folder == is_folder(paths[1])? {
        return Ok(old_is_folder);
    }
    let [folder, file] = if old_is_folder {
        paths
    } else {
        [paths[1], paths[0]]
    }
    .map(Path::display);
    Err(Error::new(
        ErrorKind::Settings,
        format!("{folder} is a folder and {file} is a file; name two of a kind"),
    ))
}

/// The module in a file, or those below a folder, as they are.
pub fn modules_at(root: &Path) -> Vec<Side> {
    if !root.is_dir() {
        return vec![side(root.parent().unwrap_or(root), root, read_module(root))];
    }
    let read = |found: Result<PathBuf>| match found {
        Ok(file) => side(root, &file, read_module(&file)),
        Err(fault) => side(root, fault.path().unwrap_or(root), Err(fault.clone())),
    };
    modules_in_folder(root).into_iter().map(read).collect()
}

fn side(folder: &Path, file: &Path, module: Result<Vec<u8>>) -> Side {
    let parts: Vec<_> = file
        .strip_prefix(folder)
        .unwrap_or(file)
        .iter()
        .map(|part| part.to_string_lossy())
        .collect();
    let path = parts.join("/");
    let key = if is_assembly(file) {
        format!("{path}.spv")
    } else {
        path.clone()
    };
    Side {
        path,
        key,
        file: file.into(),
        module: module.map_err(|error| vec![error.in_file(file).into()]),
    }
}

fn read_module(file: &Path) -> Result<Vec<u8>> {
    let bytes = read_file(file)?;
    Ok(if is_assembly(file) {
        binary::encode(&assemble(&bytes, None)?, ByteOrder::Little)
    } else {
        crate::memory::check_room_for_module(&bytes)?;
        bytes
    })
}

/// The command that runs one seed again on the module at `path` below `roots`, or on `roots` if they are files.
pub fn replay_command(roots: [&Path; 2], path: &str, seed: u64, options: &Options) -> String {
    let [old, new] = roots.map(|root| {
        // Assembly on one side may be paired with its output on the other.
        let names = [
            path,
            &format!("{path}.spv"),
            path.strip_suffix(".spv").unwrap_or(path),
        ]
        .map(|it| root.join(it));
        let file = names
            .into_iter()
            .find(|file| file.is_file())
            .unwrap_or_else(|| root.into());
        shell_word(&file.to_string_lossy())
    });
    let flags = options.replay_flags(seed);
    // Only where it is needed, since no flag can be added after it.
    if roots
        .iter()
        .any(|root| root.to_string_lossy().starts_with('-'))
    {
        format!("cargo shaderpipe diff {flags} -- {old} {new}")
    } else {
        format!("cargo shaderpipe diff {old} {new} {flags}")
    }
}
