//! What a build or a comparison did, and the formats that say so.

mod compare;
mod escape;
mod html;
mod json;
mod listing;
mod markdown;
mod messages;
mod renumber;
mod saved;
mod shader;
mod stats;
mod terminal;
mod totals;
pub(crate) mod words;

use std::path::Path;
use std::time::Duration;

pub use compare::{Comparing, Side};
pub(crate) use compare::{interface_changes, parse};
pub(crate) use escape::is_active;
pub use escape::{one_line, shell_word};
pub use messages::MessageFormat;
pub(crate) use shader::{Change, Modules, Previous};
pub use shader::{ShaderReport, Status};
pub use stats::{Measure, Stats};

pub(crate) use crate::error::{Diagnostic, Severity};
use crate::error::{Error, ErrorKind, Result};
use crate::files::write_atomically;

/// A form that a [`Report`] can take.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// let page = shaderpipe::Builder::new().keep_modules(true).run()?.report().render(shaderpipe::ReportFormat::Html);
/// assert!(page.contains("OpFunctionCall"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReportFormat {
    /// The findings and a short table, for a terminal. Diagnostics are left out.
    Text,
    /// Everything but disassembly, for scripts.
    Json,
    /// A summary that fits a pull-request comment.
    Markdown,
    /// One self-contained page. It shows disassembly if the build kept its modules.
    Html,
}

impl ReportFormat {
    /// The format that a file's extension names: `json`, `md`, `html` or `txt`.
    ///
    /// ```
    /// use shaderpipe::ReportFormat;
    /// assert_eq!(ReportFormat::from_path("target/shaders.HTML")?, ReportFormat::Html);
    /// assert!(ReportFormat::from_path("shaders.pdf").is_err());
    /// # Ok::<(), shaderpipe::Error>(())
    /// ```
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_ascii_lowercase()
            .as_str()
        {
            "json" => Ok(Self::Json),
            "md" | "markdown" => Ok(Self::Markdown),
            "html" | "htm" => Ok(Self::Html),
            "txt" => Ok(Self::Text),
            _ => Err(Error::new(
                ErrorKind::Settings,
                "a report's name must end in .json, .md, .html or .txt",
            )
            .in_file(path)),
        }
    }
}

/// What a report is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A build or a check: `before` is the optimizer's input.
    #[default]
    Build,
    /// Two sets of shaders, with what to call each: `before` is the old module.
    Diff { old: String, new: String },
}

impl Kind {
    fn name(&self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Diff { .. } => "diff",
        }
    }
}

/// What a build did to each shader.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::{Builder, ReportFormat};
///
/// let output = Builder::new().run()?;
/// let report = output.report();
/// assert_eq!(report.headline(), "1 shader: 1 optimized");
/// assert!(!report.has_errors() && !report.has_warnings() && report.diagnostics().is_empty());
/// assert!(report.render(ReportFormat::Markdown).contains(report.shaders()[0].path()));
/// report.write("reports/shaders.json")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(crate) kind: Kind,
    pub(crate) shaders: Vec<ShaderReport>,
    /// Those that belong to no one shader.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// In a comparison, the paths that only the new side has. A build marks its new shaders with `Change::Added`.
    pub(crate) added: Vec<String>,
    /// The outputs that are gone since the last build, or the paths that only the old side has.
    pub(crate) removed: Vec<String>,
    /// How many cache entries came from a server, or nothing if the cache was off.
    pub(crate) downloads: Option<u64>,
    pub(crate) elapsed: Duration,
    /// Whether the text form says why shaders were not proved.
    pub(crate) explains: bool,
}

impl Report {
    /// Each shader, and each variant of one, in a stable order.
    pub fn shaders(&self) -> &[ShaderReport] {
        &self.shaders
    }

    /// The errors and warnings that belong to no one shader.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether a shader failed, or there is any other error.
    pub fn has_errors(&self) -> bool {
        self.has(Severity::Error)
            || self
                .shaders
                .iter()
                .any(|shader| shader.status == Status::Failed)
    }

    /// Whether there is any warning.
    pub fn has_warnings(&self) -> bool {
        self.has(Severity::Warning)
    }

    /// The report as text in `format`.
    pub fn render(&self, format: ReportFormat) -> String {
        match format {
            ReportFormat::Text => terminal::render(self),
            ReportFormat::Markdown => markdown::render(self),
            ReportFormat::Html => html::render(self),
            ReportFormat::Json => json::render(self),
        }
    }

    /// How each module's disassembly changed, apart from renumbering. Empty unless the modules were kept.
    pub fn disassembly_diff(&self) -> String {
        listing::disassembly_diff(self)
    }

    /// Writes the report in the format that the file's extension names, creating its folder if need be.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let text = match ReportFormat::from_path(path)? {
            ReportFormat::Text => {
                self.messages(MessageFormat::Human) + &self.render(ReportFormat::Text)
            }
            format => self.render(format),
        };
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, &cause))?;
        }
        write_atomically(path, text.as_bytes())
    }

    /// Each shader's diagnostics, then the rest.
    pub(crate) fn all_diagnostics(
        &self,
    ) -> impl Iterator<Item = (Option<&ShaderReport>, &Diagnostic)> {
        let own = self.shaders.iter().flat_map(|shader| {
            shader
                .diagnostics
                .iter()
                .map(move |found| (Some(shader), found))
        });
        own.chain(self.diagnostics.iter().map(|found| (None, found)))
    }

    fn has(&self, severity: Severity) -> bool {
        self.all_diagnostics()
            .any(|(_, diagnostic)| diagnostic.severity == severity)
    }

    fn is_diff(&self) -> bool {
        matches!(self.kind, Kind::Diff { .. })
    }
}
