//! Finds a build's files, in an order that is the same everywhere.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::config::Options;
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// The most files that one build takes.
const MAX_FILES: usize = 1_000_000;

/// A shader's file, or a place that may hold shaders and cannot be read.
pub(super) struct Found {
    /// Below its input folder, with forward slashes.
    pub path: String,
    pub file: PathBuf,
    /// The place of its folder among the inputs.
    pub input: usize,
    pub fault: Option<Error>,
}

/// Lists the files under the inputs that `is_shader` accepts by name, sorted by path. Adds to `links` the
/// symbolic links among them and above them.
pub(super) fn scan(
    options: &Options,
    is_shader: &dyn Fn(&str) -> bool,
    links: &mut Vec<PathBuf>,
) -> Result<Vec<Found>> {
    let written = [&options.out_dir, &options.cache_dir, &options.work_dir];
    let written: Vec<_> = written
        .into_iter()
        .flatten()
        .map(|folder| files::real_path(folder))
        .collect();
    let mut scan = Scan {
        options,
        is_shader,
        written,
        found: Vec::new(),
        links,
    };
    for (input, root) in options.inputs.iter().enumerate() {
        scan.input(input, root)?;
    }
    let mut found = scan.found;
    found.sort_by(|a, b| a.path.cmp(&b.path));
    // A file that was named twice.
    found.dedup_by(|a, b| {
        a.path == b.path && files::real_path(&a.file) == files::real_path(&b.file)
    });
    Ok(found)
}

struct Scan<'a> {
    options: &'a Options,
    is_shader: &'a dyn Fn(&str) -> bool,
    /// The folders that a build writes to.
    written: Vec<PathBuf>,
    found: Vec<Found>,
    links: &'a mut Vec<PathBuf>,
}

impl Scan<'_> {
    fn input(&mut self, input: usize, root: &Path) -> Result<()> {
        let kind = root
            .metadata()
            .map_err(|cause| files::unreadable(root, &cause))?
            .file_type();
        if !kind.is_dir() {
            let path = root
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            let fault = match (self.is_shader)(&path) {
                true => fault_of(root, kind.is_file()),
                false => Some(
                    Error::new(
                        ErrorKind::Malformed,
                        "the name has no extension of a shader",
                    )
                    .in_file(root),
                ),
            };
            self.found.push(Found {
                path,
                file: root.to_owned(),
                input,
                fault,
            });
            return Ok(());
        }

        let prefix = root.join("x").as_os_str().len() - 1;
        let mut walk = WalkDir::new(root)
            .min_depth(1)
            .follow_links(true)
            .into_iter();
        while let Some(next) = walk.next() {
            match next {
                Ok(entry) if entry.file_type().is_dir() => {
                    if self.skips(&entry) || self.is_excluded(&below(entry.path(), prefix)) {
                        walk.skip_current_dir();
                    } else if entry.path_is_symlink() {
                        self.links.push(entry.into_path());
                    }
                }
                Ok(entry) => {
                    let path = below(entry.path(), prefix);
                    if !is_hidden(&path) && (self.is_shader)(&path) && self.is_chosen(&path) {
                        if entry.path_is_symlink() {
                            self.links.push(entry.path().to_owned());
                        }
                        let fault = fault_of(entry.path(), entry.file_type().is_file());
                        self.found.push(Found {
                            path,
                            file: entry.into_path(),
                            input,
                            fault,
                        });
                    }
                }
                Err(error) if error.depth() == 0 || error.path().is_none() => {
                    return Err(fault_in(root, &error));
                }
                Err(error) => self.unreadable(input, prefix, &error),
            }
            if self.found.len() > MAX_FILES {
                let message = format!("it holds more than {MAX_FILES} shaders, which is the limit");
                return Err(Error::new(ErrorKind::Limit, message).in_file(root));
            }
        }
        Ok(())
    }

    fn unreadable(&mut self, input: usize, prefix: usize, error: &walkdir::Error) {
        let Some(file) = error.path() else { return };
        let path = below(file, prefix);
        let matters = match file.is_dir() || file.extension().is_none() {
            true => !self.is_excluded(&path),
            false => (self.is_shader)(&path) && self.is_chosen(&path),
        };
        if matters && !is_hidden(&path) {
            self.found.push(Found {
                path,
                file: file.to_owned(),
                input,
                fault: Some(fault_in(file, error)),
            });
        }
    }

    /// Whether a folder is hidden, ours, or Cargo's.
    fn skips(&self, folder: &DirEntry) -> bool {
        let name = folder.file_name();
        let may_be_ours =
            folder.path_is_symlink() || self.written.iter().any(|ours| ours.ends_with(name));
        name.as_encoded_bytes().starts_with(b".")
            || may_be_ours && self.written.contains(&files::real_path(folder.path()))
            || name == "target" && folder.path().join("CACHEDIR.TAG").exists()
    }

    fn is_excluded(&self, path: &str) -> bool {
        self.options.exclude.iter().any(|glob| glob.matches(path))
    }

    fn is_chosen(&self, path: &str) -> bool {
        let include = &self.options.include;
        (include.is_empty() || include.iter().any(|glob| glob.matches(path)))
            && !self.is_excluded(path)
    }
}

/// What follows the first `prefix` bytes of `file`.
fn below(file: &Path, prefix: usize) -> String {
    let path = String::from_utf8_lossy(&file.as_os_str().as_encoded_bytes()[prefix..]);
    if std::path::MAIN_SEPARATOR == '/' {
        path.into_owned()
    } else {
        path.replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// Editors and macOS leave such files beside shaders, under the shaders' own extensions.
fn is_hidden(path: &str) -> bool {
    path[path.rfind('/').map_or(0, |slash| slash + 1)..].starts_with('.')
}

fn fault_of(file: &Path, is_regular: bool) -> Option<Error> {
    let message = if !is_regular {
        "it is not a regular file"
    } else if file.file_name().is_some_and(|name| name.to_str().is_none()) {
        "the name is not Unicode; rename the file"
    } else if file.as_os_str().as_encoded_bytes().contains(&b'\n') {
        "the path holds a line break; rename it"
    } else {
        return None;
    };
    Some(Error::new(ErrorKind::Io, message).in_file(file))
}

pub(super) fn fault_in(file: &Path, error: &walkdir::Error) -> Error {
    match (error.io_error(), error.loop_ancestor()) {
        (Some(cause), _) => files::unreadable(file, cause),
        (None, above) => {
            let above = above.unwrap_or(file).display();
            Error::new(
                ErrorKind::Io,
                format!("it is a loop of links: it leads back to {above}"),
            )
            .in_file(file)
        }
    }
}
