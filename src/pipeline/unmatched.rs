//! Warns of a build that was asked for shaders and finds none.

use std::path::Path;

use super::Output;
use super::units::Units;
use crate::config::Options;
use crate::report::Diagnostic;

/// Warns of inputs with no shader, and of each glob of `only` that matches none.
pub(super) fn warn(options: &Options, units: &Units, output: &mut Output) {
    let idle = options
        .only
        .iter()
        .filter(|glob| !units.list.iter().any(|unit| glob.matches(&unit.path)));
    let idle = idle.map(|glob| glob.text.to_string());
    let warnings = &mut output.report.diagnostics;
    if options.is_one_of_several {
        output.unmatched = idle.collect();
    } else {
        warnings.extend(idle.map(|glob| idle_glob(&glob)));
    }
    if units.list.is_empty() {
        // A package that has just been set up has an empty folder, and its builds should be quiet.
        let inputs = options
            .inputs
            .iter()
            .filter(|input| !(options.is_build_script && is_bare(input)));
        let has_filter = !options.include.is_empty() || !options.exclude.is_empty();
        let message = format!(
            "it holds no shaders{}",
            if has_filter {
                " that `include` and `exclude` let pass"
            } else {
                ""
            }
        );
        warnings.extend(inputs.map(|input| Diagnostic::warning(&message).in_file(input)));
    }
}

pub(crate) fn idle_glob(glob: &str) -> Diagnostic {
    Diagnostic::warning(format!(
        "no shader matches `{glob}`; globs are matched against paths below the shader folder"
    ))
}

/// Whether a folder holds nothing but hidden files, such as `.gitkeep`.
fn is_bare(folder: &Path) -> bool {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .all(|entry| entry.file_name().as_encoded_bytes()[0] == b'.')
}
