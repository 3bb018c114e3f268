//! Languages and stages, and what a file's name says about them.

use std::path::Path;
use std::str::FromStr;

use super::settings::unknown;
use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Glsl,
    Hlsl,
    Slang,
    Wgsl,
    /// WGSL with imports and conditions.
    Wesl,
}

/// Each language with its name, which is also its extension.
const LANGUAGES: [(Language, &str); 5] = [
    (Language::Glsl, "glsl"),
    (Language::Hlsl, "hlsl"),
    (Language::Slang, "slang"),
    (Language::Wgsl, "wgsl"),
    (Language::Wesl, "wesl"),
];

impl FromStr for Language {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::named(name).ok_or_else(|| unknown("language", name, &LANGUAGES.map(|row| row.1)))
    }
}

impl Language {
    fn named(name: &str) -> Option<Self> {
        LANGUAGES
            .iter()
            .find(|row| row.1.eq_ignore_ascii_case(name))
            .map(|row| row.0)
    }

    pub(super) fn title(self) -> &'static str {
        ["GLSL", "HLSL", "Slang", "WGSL", "WESL"][self as usize]
    }

    /// Whether naga compiles it.
    pub(super) fn is_wgsl(self) -> bool {
        matches!(self, Self::Wgsl | Self::Wesl)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// What each family of tools calls a stage.
struct Names {
    stage: Stage,
    extension: &'static str,
    /// In `#pragma shader_stage(...)`.
    pragma: &'static str,
    /// In `[shader("...")]`.
    attribute: &'static str,
    /// The start of an HLSL profile.
    profile: &'static str,
}

const fn names(stage: Stage, [extension, pragma, attribute, profile]: [&'static str; 4]) -> Names {
    Names {
        stage,
        extension,
        pragma,
        attribute,
        profile,
    }
}

/// In the enum's order.
static STAGES: [Names; 14] = [
    names(Stage::Vertex, ["vert", "vertex", "vertex", "vs"]),
    names(Stage::TessControl, ["tesc", "tesscontrol", "hull", "hs"]),
    names(Stage::TessEvaluation, ["tese", "tesseval", "domain", "ds"]),
    names(Stage::Geometry, ["geom", "geometry", "geometry", "gs"]),
    names(Stage::Fragment, ["frag", "fragment", "pixel", "ps"]),
    names(Stage::Compute, ["comp", "compute", "compute", "cs"]),
    names(Stage::Task, ["task", "task", "amplification", "as"]),
    names(Stage::Mesh, ["mesh", "mesh", "mesh", "ms"]),
    names(
        Stage::RayGeneration,
        ["rgen", "raygen", "raygeneration", "lib"],
    ),
    names(
        Stage::Intersection,
        ["rint", "intersect", "intersection", "lib"],
    ),
    names(Stage::AnyHit, ["rahit", "anyhit", "anyhit", "lib"]),
    names(Stage::ClosestHit, ["rchit", "closest", "closesthit", "lib"]),
    names(Stage::Miss, ["rmiss", "miss", "miss", "lib"]),
    names(Stage::Callable, ["rcall", "callable", "callable", "lib"]),
];

impl Stage {
    pub(super) fn extension(self) -> &'static str {
        STAGES[self as usize].extension
    }

    pub(super) fn attribute(self) -> &'static str {
        STAGES[self as usize].attribute
    }

    pub(super) fn profile_prefix(self) -> &'static str {
        STAGES[self as usize].profile
    }

    /// Whether HLSL has this stage only in libraries.
    pub(super) fn is_ray_tracing(self) -> bool {
        self.profile_prefix() == "lib"
    }

    /// The stage of an HLSL profile such as `ps_6_0`, or of its prefix alone. A library has none.
    pub(super) fn of_profile(profile: &str) -> Option<Self> {
        let prefix = profile.split('_').next()?;
        Self::find(|row| row.profile.eq_ignore_ascii_case(prefix))
            .filter(|stage| !stage.is_ray_tracing())
    }

    fn of_extension(extension: &str) -> Option<Self> {
        Self::find(|row| row.extension.eq_ignore_ascii_case(extension))
    }

    /// The stage that any tool calls `name`.
    pub(super) fn named(name: &str) -> Option<Self> {
        Self::find(|row| {
            [row.extension, row.pragma, row.attribute]
                .iter()
                .any(|own| own.eq_ignore_ascii_case(name))
        })
    }

    fn find(test: impl Fn(&Names) -> bool) -> Option<Self> {
        STAGES.iter().find(|row| test(row)).map(|row| row.stage)
    }
}

impl FromStr for Stage {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::named(name)
            .ok_or_else(|| unknown("stage", name, &STAGES.each_ref().map(|row| row.pragma)))
    }
}

/// The language and the stage in a name such as `x.frag`, `x.frag.glsl`, `x_ps.hlsl` or `x.wgsl`.
pub(super) fn parse_name(path: &Path) -> (Option<Language>, Option<Stage>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some((stem, last)) = name.rsplit_once('.') else {
        return (None, None);
    };
    let inner = stem.rsplit_once('.').map_or("", |parts| parts.1);
    match (Language::named(last), Stage::of_extension(last)) {
        (Some(Language::Hlsl), _) => {
            let suffix = stem
                .rsplit_once(['.', '_', '-'])
                .map_or("", |parts| parts.1);
            (
                Some(Language::Hlsl),
                Stage::of_extension(inner).or_else(|| Stage::of_profile(suffix)),
            )
        }
        (Some(language), _) => (Some(language), Stage::of_extension(inner)),
        (None, Some(stage)) => (Language::named(inner), Some(stage)),
        (None, None) => (None, None),
    }
}

/// The stage of a name such as `frag.glsl`. Many a `mesh.glsl` is only for including, so this promises no shader.
pub(super) fn stage_of_stem(path: &Path) -> Option<Stage> {
    Stage::named(path.file_stem()?.to_str()?)
}

/// Whether a file of this name can be a shader source. It may still turn out to be include-only.
pub(crate) fn is_source_name(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|extension| {
        Language::named(extension).is_some() || Stage::of_extension(extension).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_language_and_stage() {
        let parse = |name| parse_name(Path::new(name));
        assert_eq!(parse("a/x.FRAG"), (None, Some(Stage::Fragment)));
        assert_eq!(
            parse("x.rchit.GLSL"),
            (Some(Language::Glsl), Some(Stage::ClosestHit))
        );
        assert_eq!(
            parse("x.hlsl.vert"),
            (Some(Language::Hlsl), Some(Stage::Vertex))
        );
        assert_eq!(
            parse("sky_PS.hlsl"),
            (Some(Language::Hlsl), Some(Stage::Fragment))
        );
        assert_eq!(parse("math.lib.hlsl"), (Some(Language::Hlsl), None));
        assert_eq!(parse("mesh.glsl"), (Some(Language::Glsl), None));
        assert!(!is_source_name(Path::new("x.frag.spv")) && !is_source_name(Path::new("frag")));
    }
}
