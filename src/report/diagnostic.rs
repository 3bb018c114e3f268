//! Errors and warnings.

use std::path::{Path, PathBuf};

use crate::error::Error;

/// How bad a [`Diagnostic`] is.
///
/// ```
/// assert_eq!(shaderpipe::Severity::Warning.name(), "warning");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The build fails.
    Error,
    /// The build goes on.
    Warning,
}

impl Severity {
    /// `error` or `warning`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// An error or a warning, with its place where that is known.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::{Builder, Severity};
///
/// let output = Builder::new().input("missing").run()?;
/// let fault = &output.report().diagnostics()[0];
/// assert_eq!((fault.severity(), fault.file()), (Severity::Error, Some("missing".as_ref())));
/// assert_eq!((fault.line(), fault.column()), (None, None));
/// assert!(fault.message().starts_with("cannot read"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) file: Option<PathBuf>,
    /// Counted from 1, or zero if unknown, as is the column.
    pub(crate) line: u32,
    pub(crate) column: u32,
    /// The source text around the place, ready to print below it.
    pub(crate) excerpt: String,
}

impl Diagnostic {
    pub(crate) fn error(message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            severity: Severity::Error,
            message,
            file: None,
            line: 0,
            column: 0,
            excerpt: String::new(),
        }
    }

    pub(crate) fn warning(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(message)
        }
    }

    #[must_use]
    pub(crate) fn in_file(self, file: impl Into<PathBuf>) -> Self {
        Self {
            file: Some(file.into()),
            ..self
        }
    }

    #[must_use]
    pub(crate) fn at(self, line: u32, column: u32) -> Self {
        Self {
            line,
            column,
            ..self
        }
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong. It may run over several lines.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file at fault, which may be an include. A shader's diagnostic without one is about the shader itself.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<u32> {
        (self.line > 0).then_some(self.line)
    }

    /// The column at fault, counted from 1.
    pub fn column(&self) -> Option<u32> {
        (self.column > 0).then_some(self.column)
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let found = match error.quote() {
            Some(quote) => Self {
                excerpt: quote.excerpt.clone(),
                ..Self::error(&quote.cause).at(quote.line, quote.column)
            },
            None => Self::error(error.message()),
        };
        Self {
            file: error.path().map(Path::to_owned),
            ..found
        }
    }
}
