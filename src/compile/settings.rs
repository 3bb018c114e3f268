//! How one source is compiled.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::arguments::FileArgument;
use super::registers::RegisterShifts;
use super::{BoundsChecks, Emitted, Language, Stage, Target, Variants};
use crate::error::{Error, ErrorKind, did_you_mean};
use crate::opt::Specialization;
use crate::target::TargetEnv;

pub(super) const DEFAULT_TARGET: TargetEnv = TargetEnv::Vulkan1_2;
pub(super) const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(120);

/// The settings of one source file. What is `None` or empty is worked out from the file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub target: Option<TargetEnv>,
    /// The language of files whose extension does not name one.
    pub language: Option<Language>,
    /// The stage of files that do not name one.
    pub stage: Option<Stage>,
    /// The compiler for the languages that it reads.
    pub compiler: Option<Tool>,
    /// Of two for one tool, the later counts.
    pub compiler_paths: Vec<(Tool, PathBuf)>,
    /// Further arguments for an outside compiler.
    pub compiler_args: Vec<String>,
    /// Where the paths in them start.
    pub arguments_folder: PathBuf,
    /// What `resolve_arguments` found in them.
    pub file_arguments: Vec<FileArgument>,
    pub response_files: Vec<PathBuf>,
    /// Of two with one name, the later counts.
    pub defines: Vec<(String, Value)>,
    pub include_dirs: Vec<PathBuf>,
    pub entry_points: Vec<EntryPoint>,
    /// An HLSL profile, such as `ps_6_0` or `lib_6_3`.
    pub profile: Option<String>,
    pub debug_info: bool,
    pub time_limit: Option<Duration>,
    pub variants: Variants,
    pub register_shifts: RegisterShifts,
    /// WESL packages by name. Of two with one name, the later counts.
    pub packages: Vec<(String, PathBuf)>,
    pub emit: Emitted,
    /// Sorted.
    pub targets: Vec<Target>,
    pub bounds_checks: BoundsChecks,
    pub flip_y: bool,
    pub point_size: bool,
    pub for_wgsl: ForWgsl,
}

/// What the optimizer does for other languages, and naga's caller must do for WGSL.
#[derive(Clone, Debug, Default)]
pub(crate) struct ForWgsl {
    pub specialization: Specialization,
    pub strip_debug: bool,
    pub drop_unused_bindings: bool,
}

/// The value of a define or a spec constant. A define that is `true` is 1, and one that is `false` is not defined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Bool(bool),
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// A front end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Naga,
    /// The `glslang` crate, in this process.
    GlslangInProcess,
    Glslc,
    GlslangValidator,
    Dxc,
    Slangc,
}

const TOOLS: [(Tool, &str); 6] = [
    (Tool::Naga, "naga"),
    (Tool::GlslangInProcess, "glslang-in-process"),
    (Tool::Glslc, "glslc"),
    (Tool::GlslangValidator, "glslangValidator"),
    (Tool::Dxc, "dxc"),
    (Tool::Slangc, "slangc"),
];

impl Tool {
    pub(super) fn name(self) -> &'static str {
        TOOLS[self as usize].1
    }

    /// Whether its front end is glslang's.
    pub(super) fn is_glslang(self) -> bool {
        matches!(
            self,
            Self::GlslangInProcess | Self::Glslc | Self::GlslangValidator
        )
    }

    pub(super) fn is_in_process(self) -> bool {
        matches!(self, Self::Naga | Self::GlslangInProcess)
    }

    /// The tools that read `language`, best first.
    pub(super) fn for_language(language: Language) -> &'static [Self] {
        match language {
            Language::Glsl => &[Self::GlslangInProcess, Self::Glslc, Self::GlslangValidator],
            Language::Hlsl => &[Self::Dxc, Self::Glslc, Self::GlslangValidator],
            Language::Slang => &[Self::Slangc],
            Language::Wgsl | Language::Wesl => &[Self::Naga],
        }
    }
}

impl FromStr for Tool {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = TOOLS
            .iter()
            .find(|row| row.1.eq_ignore_ascii_case(name))
            .map(|row| row.0);
        // Newer releases install glslangValidator under this name.
        let renamed = (name == "glslang").then_some(Self::GlslangValidator);
        known
            .or(renamed)
            .ok_or_else(|| unknown("compiler", name, &TOOLS.map(|row| row.1)))
    }
}

/// A function to compile, written `NAME`, `NAME:STAGE` or `NAME:PROFILE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct EntryPoint {
    pub(super) name: String,
    pub(super) stage: Option<Stage>,
    pub(super) profile: Option<String>,
}

impl FromStr for EntryPoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, kind) = text
            .split_once(':')
            .map_or((text, None), |(name, kind)| (name, Some(kind.trim())));
        let name = name.trim().to_owned();
        if !is_identifier(&name) {
            let message = format!("entry point `{text}` is not NAME, NAME:STAGE or NAME:PROFILE");
            return Err(Error::new(ErrorKind::Settings, message));
        }
        Ok(match (kind, kind.and_then(Stage::of_profile)) {
            (None, _) => Self {
                name,
                stage: None,
                profile: None,
            },
            (Some(kind), None) => Self {
                name,
                stage: Some(kind.parse()?),
                profile: None,
            },
            (Some(kind), stage) => Self {
                name,
                stage,
                profile: kind.contains('_').then(|| kind.to_owned()),
            },
        })
    }
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub(super) fn unknown(what: &str, name: &str, known: &[&str]) -> Error {
    let hint = did_you_mean(name, known.iter().copied());
    Error::new(
        ErrorKind::Settings,
        format!(
            "unknown {what} `{name}` (known: {}){hint}",
            known.join(", ")
        ),
    )
}
