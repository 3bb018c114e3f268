//! How a command fails.

use std::process::ExitCode;

use shaderpipe::{Error, ErrorKind};

/// A command's result.
pub type Outcome<T = ()> = Result<T, Failure>;

/// Why a command did not succeed.
pub enum Failure {
    /// A fault in the shaders or the run.
    Fault(String),
    /// Faults that the command has printed already.
    Reported,
    /// Wrong usage.
    Usage(String),
}

impl Failure {
    /// Prints the failure and gives its exit status.
    pub fn report(self) -> ExitCode {
        if let Self::Fault(message) | Self::Usage(message) = &self {
            crate::files::tell(&format!("error: {message}\n"));
        }
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Settings => Self::Usage(error.to_string()),
            _ => Self::Fault(error.to_string()),
        }
    }
}
