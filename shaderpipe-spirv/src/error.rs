//! The one error type.

use std::fmt;
use std::path::Path;

pub use crate::diagnostic::{Diagnostic, Severity};

/// A result whose error is shaderpipe's.
///
/// ```
/// fn shrink(words: &[u32]) -> shaderpipe_spirv::Result<Vec<u32>> {
///     shaderpipe_spirv::optimize(words, &["-Os"])
/// }
/// assert!(shrink(&[]).is_err());
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of fault an [`Error`] reports.
///
/// ```
/// let error = "fastest".parse::<shaderpipe_spirv::Preset>().unwrap_err();
/// assert_eq!(error.kind(), shaderpipe_spirv::ErrorKind::Settings);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or folder could not be read or written.
    Io,
    /// The input is not well-formed SPIR-V, assembly, or whatever else it should be.
    Malformed,
    /// The module holds an opcode, enumerant or instruction set that this release does not know.
    Unknown,
    /// The module breaks a rule of SPIR-V or of its target.
    Invalid,
    /// A setting or flag is wrong.
    Settings,
    /// A shader source did not compile, or its compiler is missing.
    Compile,
    /// An edit cannot be applied.
    Edit,
    /// The input is past one of the documented limits.
    Limit,
    /// One or more shaders failed in a build or check.
    Build,
    /// A bug in shaderpipe.
    Internal,
    /// A shader was run on inputs that do not fit it, or it showed a fault.
    Run,
}

/// A fault, with its cause and, where there is one, its file.
///
/// ```
/// let error = shaderpipe_spirv::disassemble(&[]).unwrap_err().in_file("sky.spv");
/// assert_eq!(error.path(), Some("sky.spv".as_ref()));
/// assert_eq!(error.to_string(), format!("sky.spv: {}", error.message()));
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    diagnostic: Diagnostic,
    /// The message with its line, its column and its excerpt, if it has those.
    placed: Option<String>,
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.0.diagnostic
    }
}

impl Error {
    #[cold]
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::of(kind, Diagnostic::error(message))
    }

    #[cold]
    #[doc(hidden)]
    pub fn of(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        let Diagnostic {
            line,
            column,
            message,
            excerpt,
            ..
        } = &diagnostic;
        let placed =
            (*line > 0).then(|| format!("line {line}, column {column}: {message}\n{excerpt}"));
        Self(Box::new(Details {
            kind,
            diagnostic,
            placed,
        }))
    }

    /// A failure to `action` ("read", "write") the file at `path`.
    #[doc(hidden)]
    pub fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action}: {cause}")).in_file(path)
    }

    /// Names the file at fault, unless the error already names one.
    #[must_use]
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0
            .diagnostic
            .file
            .get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// What kind of fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file at fault.
    pub fn path(&self) -> Option<&Path> {
        self.0.diagnostic.file()
    }

    /// The cause, without the file's name. It may run over several lines.
    pub fn message(&self) -> &str {
        self.0.placed.as_ref().unwrap_or(&self.0.diagnostic.message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            Some(path) => write!(f, "{}: {}", path.display(), self.message()),
            None => f.write_str(self.message()),
        }
    }
}

// `unwrap` and `fn main() -> Result` print this form, so it is kept readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// "; did you mean `x`?" for the candidate nearest to `wrong`, or nothing if none is near.
pub fn did_you_mean<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let scored = candidates
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(wrong, name), name));
    match scored
        .filter(|(score, _)| *score >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
    {
        Some((_, name)) => format!("; did you mean `{name}`?"),
        None => String::new(),
    }
}
