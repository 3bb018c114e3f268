//! Compares two files, or two folders of modules.

use std::path::Path;
use std::thread;

use walkdir::WalkDir;

use crate::binary::{self, ByteOrder};
use crate::compile::is_source_name;
use crate::diff::Options;
use crate::error::{Error, ErrorKind, Result};
use crate::files::{read_file, read_text};
use crate::report::{Comparing, Report, Side, shell_word};

/// Compares two modules, or the modules in two folders, as `cargo shaderpipe diff` does.
///
/// Files that end in `.spv` or `.spvasm` are paired by their paths below the folders, validated and compared in
/// parallel. The report also has the shaders added and removed, and each change of an interface.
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
pub fn compare_paths(old: impl AsRef<Path>, new: impl AsRef<Path>, options: &Options) -> Result<Report> {
    let paths = [old.as_ref(), new.as_ref()];
    let [old, new] = find_modules(paths)?.ok_or_else(|| {
        Error::new(
            ErrorKind::Io,
            format!("there are no modules to compare in {} and {}", paths[0].display(), paths[1].display()),
        )
    })?;
    let comparing = Comparing {
        old_name: paths[0].display().to_string(),
        new_name: paths[1].display().to_string(),
        options,
        jobs: thread::available_parallelism().map_or(1, usize::from),
        keep_modules: true,
        replay: &|path, seed| replay_command(paths, path, seed, options),
        sources_changed: None,
    };
    Ok(comparing.run(old, new))
}

/// The modules on each side, or `None` if the paths are shader sources, or folders without a module.
pub fn find_modules(paths: [&Path; 2]) -> Result<Option<[Vec<Side>; 2]>> {
    let is_folder =
        |path: &Path| path.metadata().map(|found| found.is_dir()).map_err(|cause| Error::io("read", path, &cause));
    match (is_folder(paths[0])?, is_folder(paths[1])?) {
        (true, true) => Ok(Some(paths.map(modules_below)).filter(|sides| sides.iter().any(|side| !side.is_empty()))),
        (false, false) if paths.iter().any(|file| is_source_name(file)) => Ok(None),
        (false, false) => {
            let name = paths[1].file_name().unwrap_or_default().to_string_lossy();
            Ok(Some(paths.map(|file| vec![side(name.clone().into(), file, read_module(file))])))
        }
        (old_is_folder, _) => {
            let [folder, file] = if old_is_folder { paths } else { [paths[1], paths[0]] }.map(Path::display);
            Err(Error::new(
                ErrorKind::Settings,
                format!("{folder} is a folder and {file} is a file; name two of a kind"),
            ))
        }
    }
}

fn modules_below(folder: &Path) -> Vec<Side> {
    let name = |file: &Path| {
        let parts = file.strip_prefix(folder).unwrap_or(file).iter().map(|part| part.to_string_lossy());
        parts.collect::<Vec<_>>().join("/")
    };
    let found = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let sides = found.filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_file() && is_module(entry.path()) => {
            Some(side(name(entry.path()), entry.path(), read_module(entry.path())))
        }
        Ok(_) => None,
        Err(fault) => {
            let file = fault.path().unwrap_or(folder);
            let cause = fault.io_error().map_or("its links form a loop".into(), ToString::to_string);
            Some(side(name(file), file, Err(Error::new(ErrorKind::Io, format!("cannot read: {cause}")))))
        }
    });
    sides.collect()
}

fn side(path: String, file: &Path, module: Result<Vec<u8>>) -> Side {
    Side { path, file: file.into(), module: module.map_err(|error| vec![error.in_file(file).into()]) }
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn is_module(file: &Path) -> bool {
    has_extension(file, "spv") || has_extension(file, "spvasm")
}

fn read_module(file: &Path) -> Result<Vec<u8>> {
    if !has_extension(file, "spvasm") {
        return read_file(file);
    }
    Ok(binary::encode(&crate::assemble(&read_text(file)?)?, ByteOrder::Little))
}

/// The command that runs one seed again on the module at `path` below `roots`, or on `roots` if they are files.
pub fn replay_command(roots: [&Path; 2], path: &str, seed: u64, options: &Options) -> String {
    let [old, new] = roots.map(|root| {
        let file = if root.is_dir() { root.join(path) } else { root.into() };
        shell_word(&file.to_string_lossy())
    });
    format!("cargo shaderpipe diff {old} {new} {}", options.replay_flags(seed))
}
