//! Public names.
pub use crate::report::{Diagnostic, Measure, Report, ReportFormat, Severity, ShaderReport, Stats, Status};
