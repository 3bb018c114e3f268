//! The one form of an error or a warning. An [`Error`](crate::Error) is a diagnostic that stops the work at hand.

use std::path::{Path, PathBuf};

/// How bad a [`Diagnostic`] is.
///
/// ```
/// assert_eq!(shaderpipe_spirv::Severity::Warning.name(), "warning");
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
/// use shaderpipe_spirv::{Diagnostic, Severity};
///
/// let fault = Diagnostic::from(shaderpipe_spirv::assemble("OpNop\n  OpTypo").unwrap_err().in_file("x.spvasm"));
/// assert_eq!((fault.severity(), fault.file()), (Severity::Error, Some("x.spvasm".as_ref())));
/// assert_eq!((fault.line(), fault.column()), (Some(2), Some(3)));
/// assert!(fault.message().contains("OpTypo"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    #[doc(hidden)]
    pub severity: Severity,
    #[doc(hidden)]
    pub message: String,
    #[doc(hidden)]
    pub file: Option<PathBuf>,
    /// Counted from 1, or zero if unknown, as is the column.
    #[doc(hidden)]
    pub line: u32,
    #[doc(hidden)]
    pub column: u32,
    /// The source text around the place, ready to print below it.
    #[doc(hidden)]
    pub excerpt: String,
}

impl Diagnostic {
    #[doc(hidden)]
    pub fn error(message: impl Into<String>) -> Self {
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

    #[doc(hidden)]
    pub fn warning(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(message)
        }
    }

    #[must_use]
    #[doc(hidden)]
    pub fn in_file(self, file: impl Into<PathBuf>) -> Self {
        Self {
            file: Some(file.into()),
            ..self
        }
    }

    #[must_use]
    #[doc(hidden)]
    pub fn at(self, line: u32, column: u32) -> Self {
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
