//! The `compiler-args` that make a compiler read files. Those files must be watched, and be in the cache key.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use sha2::{Digest, Sha256};

use super::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// How deep response files may name others.
const MAX_RESPONSE_DEPTH: usize = 8;

/// Flags whose value may follow with no space, and is a file to read.
const JOINED_INPUTS: [&str; 3] = ["-import-binding-table", "-setrootsignature", "-setprivate"];

/// Flags whose next argument is a name, or a file to write, even if there is such a file.
const NOT_INPUTS: [&str; 23] = [
    "-o",
    "-MF",
    "-MT",
    "--depfile",
    "-depfile",
    "-reflection-json",
    "-coverage-manifest-output",
    "-separate-debug-info-output",
    "-dump-intermediate-prefix",
    "-Fo",
    "-Fc",
    "-Fd",
    "-Fe",
    "-Fh",
    "-Fi",
    "-Fre",
    "-Frs",
    "-Fsh",
    "-D",
    "-E",
    "-e",
    "-entry",
    "-module-name",
];

/// An argument that names a file.
#[derive(Clone, Debug)]
pub(crate) struct FileArgument {
    /// Its place in `compiler_args`, which keeps the text before the name.
    pub at: usize,
    pub path: PathBuf,
}

impl Settings {
    /// Expands response files, moves each `-I` to the include folders, and finds the arguments that name files.
    pub fn resolve_arguments(&mut self) -> Result<()> {
        let folder = self.arguments_folder.clone();
        let mut expanded = Vec::new();
        for argument in std::mem::take(&mut self.compiler_args) {
            self.expand(argument, 0, &mut expanded)?;
        }
        let mut arguments = expanded.into_iter().peekable();
        while let Some(argument) = arguments.next() {
            if let Some(joined) = include_folder(&argument) {
                let apart = arguments.next_if(|_| joined.is_empty());
                let path = apart.as_deref().unwrap_or(joined);
                if path.is_empty() {
                    return Err(wrong(format!("`{argument}` needs a folder after it")));
                }
                self.include_dirs.push(folder.join(path));
                continue;
            }
            if argument.starts_with("-working-directory") {
                let hint = "name folders in `include-dirs`";
                return Err(wrong(format!(
                    "`{argument}` would hide what is read; {hint}"
                )));
            }
            let is_input = !self
                .compiler_args
                .last()
                .is_some_and(|flag| NOT_INPUTS.contains(&&**flag));
            let named = file_name_start(&argument).filter(|_| is_input);
            let named = named.map(|start| (start, folder.join(&argument[start..])));
            match named.filter(|named| named.1.is_file()) {
                Some((start, path)) => {
                    let at = self.compiler_args.len();
                    self.file_arguments.push(FileArgument { at, path });
                    self.compiler_args.push(argument[..start].to_owned());
                }
                None => self.compiler_args.push(argument),
            }
        }
        Ok(())
    }

    fn expand(&mut self, argument: String, depth: usize, all: &mut Vec<String>) -> Result<()> {
        let Some(name) = argument.strip_prefix('@') else {
            all.push(argument);
            return Ok(());
        };
        if depth == MAX_RESPONSE_DEPTH {
            return Err(wrong(format!("`{argument}` leads back to itself")));
        }
        let path = self.arguments_folder.join(name);
        let text = files::read_text(&path).map_err(|error| wrong(error.to_string()))?;
        self.response_files.push(path);
        words(&text).try_for_each(|word| self.expand(word, depth + 1, all))
    }
}

/// What follows the flag, if it is one that names an include folder.
fn include_folder(argument: &str) -> Option<&str> {
    // dxc also takes flags with a slash, which elsewhere starts a path.
    let with_slash = argument.strip_prefix("/I");
    let with_slash = with_slash.filter(|_| !Path::new(argument).exists());
    argument.strip_prefix("-I").or(with_slash)
}

/// Where a file's name would start in the argument.
fn file_name_start(argument: &str) -> Option<usize> {
    if !argument.starts_with('-') {
        return Some(0);
    }
    let joined = JOINED_INPUTS
        .iter()
        .find(|flag| argument.starts_with(**flag));
    let after_equals = argument.find('=').filter(|_| !argument.starts_with("-D"));
    after_equals
        .map(|at| at + 1)
        .or(joined.map(|flag| flag.len()))
}

/// The arguments in a response file. Double quotes hold spaces, and `#` starts a line of comment.
fn words(text: &str) -> impl Iterator<Item = String> {
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(|line| {
        let mut is_quoted = false;
        let words = line.split(move |next: char| {
            is_quoted ^= next == '"';
            next.is_whitespace() && !is_quoted
        });
        words
            .filter(|word| !word.is_empty())
            .map(|word| word.replace('"', ""))
    })
}

fn wrong(message: String) -> Error {
    Error::new(
        ErrorKind::Settings,
        format!("in `compiler-args`, {message}"),
    )
}

/// The hashes of the files that arguments name.
#[derive(Default)]
pub(super) struct Digests(Mutex<HashMap<PathBuf, Result<[u8; 32]>>>);

impl Digests {
    pub fn of(&self, path: &Path) -> Result<[u8; 32]> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let hash = || files::read_file(path).map(|bytes| Sha256::digest(bytes).into());
        known.entry(path.to_owned()).or_insert_with(hash).clone()
    }
}
