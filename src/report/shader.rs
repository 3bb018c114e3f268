//! What happened to one shader.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{Diagnostic, Severity, Stats};
use crate::compare::{Comparison, Verdict};

/// How a shader's build ended.
///
/// ```
/// assert_eq!(shaderpipe::Status::PassedThrough.name(), "passed-through");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The optimizer changed the module.
    Optimized,
    /// The optimizer found nothing to change, or was off.
    Unchanged,
    /// The module holds something that the grammar does not know, so it was copied, with a warning.
    PassedThrough,
    /// The optimizer's result was faulty, so the unoptimized module ships, with a warning. This is a bug of ours.
    Reverted,
    /// There is no module. The diagnostics say why.
    Failed,
}

impl Status {
    pub(super) const ALL: [Self; 5] = [
        Self::Optimized,
        Self::Unchanged,
        Self::PassedThrough,
        Self::Reverted,
        Self::Failed,
    ];

    /// Its name in the JSON report, such as `passed-through`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Optimized => "optimized",
            Self::Unchanged => "unchanged",
            Self::PassedThrough => "passed-through",
            Self::Reverted => "reverted",
            Self::Failed => "failed",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How a shader stands to an earlier state: the last build, or the old side of a comparison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Change {
    /// There is nothing to compare with.
    #[default]
    Unknown,
    Added,
    /// The module is the same, byte for byte.
    None,
    /// Its sources changed, but the module is the same.
    Rebuilt,
    /// The module differs. A build gives the details here; a comparison is about nothing else.
    Modified(Option<Box<Previous>>),
}

impl Change {
    pub(super) fn name(&self) -> Option<&'static str> {
        match self {
            Self::Unknown => None,
            Self::Added => Some("added"),
            Self::None => Some("none"),
            Self::Rebuilt => Some("rebuilt"),
            Self::Modified(_) => Some("modified"),
        }
    }
}

/// The last build's module, against this one's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Previous {
    pub stats: Stats,
    pub interface: Vec<String>,
    pub behaviour: Option<Comparison>,
    /// Kept where the shader's modules are.
    pub bytes: Option<Vec<u8>>,
}

/// The two modules as files, for the formats that show disassembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Modules {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

/// One shader's part of a [`Report`](super::Report).
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::{Builder, Status, Verdict};
///
/// let output = Builder::new().run()?;
/// let shader = &output.report().shaders()[0];
/// assert_eq!((shader.path(), shader.output()), ("scale.spvasm", "scale.spvasm.spv"));
/// assert_eq!(shader.status(), Status::Optimized);
/// assert_eq!(shader.verification().map(|comparison| comparison.verdict), Some(Verdict::Same));
/// assert!(shader.diagnostics().is_empty() && !shader.is_cache_hit());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ShaderReport {
    pub(crate) path: String,
    /// The output's path below the output folder. It tells the variants of one source apart.
    pub(crate) output: String,
    /// Which variant this is, in words, or nothing.
    pub(crate) variant: String,
    /// The file as the user would open it, for diagnostics that name none. Without it they show `path`.
    pub(crate) source: Option<PathBuf>,
    pub(crate) status: Status,
    pub(crate) cache_hit: bool,
    /// Why the cache missed, where the build was asked to explain.
    pub(crate) rebuilt_because: Option<String>,
    pub(crate) before: Option<Stats>,
    /// After edits and specialization, if there were any.
    pub(crate) edited: Option<Stats>,
    pub(crate) after: Option<Stats>,
    /// How the interface differs between `before` and `after`.
    pub(crate) interface: Vec<String>,
    pub(crate) verification: Option<Box<Comparison>>,
    /// A command that shows the counterexample again.
    pub(crate) replay: Option<String>,
    pub(crate) change: Change,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Facts that are no fault, such as a source that won over a binary.
    pub(crate) notes: Vec<String>,
    pub(crate) elapsed: Duration,
    pub(crate) modules: Option<Box<Modules>>,
}

impl ShaderReport {
    /// It counts as failed until told otherwise.
    pub(crate) fn new(path: String) -> Self {
        Self {
            path,
            output: String::new(),
            variant: String::new(),
            source: None,
            status: Status::Failed,
            cache_hit: false,
            rebuilt_because: None,
            before: None,
            edited: None,
            after: None,
            interface: Vec::new(),
            verification: None,
            replay: None,
            change: Change::Unknown,
            diagnostics: Vec::new(),
            notes: Vec::new(),
            elapsed: Duration::ZERO,
            modules: None,
        }
    }

    /// The input's path below its folder, with forward slashes. The variants of one source share it.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The module's path below the output folder, with forward slashes.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// How its build ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether every stage came from the cache.
    pub fn is_cache_hit(&self) -> bool {
        self.cache_hit
    }

    /// The cost of the module as it was read or compiled.
    pub fn before(&self) -> Option<&Stats> {
        self.before.as_ref()
    }

    /// The cost of the module that ships.
    pub fn after(&self) -> Option<&Stats> {
        self.after.as_ref()
    }

    /// What running the optimized module against the unoptimized one showed, if that was done.
    pub fn verification(&self) -> Option<&Comparison> {
        self.verification.as_deref()
    }

    /// Its errors and warnings.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(super) fn verdict(&self) -> Option<Verdict> {
        self.verification
            .as_ref()
            .map(|comparison| comparison.verdict)
    }

    pub(super) fn previous(&self) -> Option<&Previous> {
        if let Change::Modified(previous) = &self.change {
            previous.as_deref()
        } else {
            None
        }
    }

    pub(super) fn has(&self, severity: Severity) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| diagnostic.severity == severity)
    }

    /// How much it needs a reader's eye. Where a format has little room, the highest come first.
    pub(super) fn concern(&self) -> usize {
        let rising = [
            matches!(self.change, Change::Modified(_)),
            self.verdict() == Some(Verdict::Inconclusive),
            !self.diagnostics.is_empty(),
            !self.interface.is_empty()
                || self
                    .previous()
                    .is_some_and(|previous| !previous.interface.is_empty()),
            self.verdict() == Some(Verdict::Different),
            matches!(self.status, Status::Reverted | Status::Failed),
        ];
        rising
            .iter()
            .rposition(|&applies| applies)
            .map_or(0, |rank| rank + 1)
    }

    /// Its path, and its variant if it has one.
    pub(super) fn label(&self) -> String {
        if self.variant.is_empty() {
            self.path.clone()
        } else {
            format!("{} [{}]", self.path, self.variant)
        }
    }
}
