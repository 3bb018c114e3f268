//! The presets. The table of passes says what each runs.

use std::fmt;
use std::str::FromStr;

use super::passes::{PassSet, Pipeline};
use crate::error::{Error, ErrorKind, did_you_mean};

/// How hard to optimize, and for what.
///
/// ```
/// use shaderpipe_spirv::Preset;
/// assert_eq!("size".parse::<Preset>().unwrap(), Preset::Size);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preset {
    /// Validates only.
    None,
    /// Runs the per-function passes, and leaves inlining to the driver.
    Light,
    /// Also inlines, and unrolls the loops that are marked for it.
    #[default]
    Performance,
    /// Inlines only where that makes the module smaller.
    Size,
}

const PRESET_NAMES: [(&str, Preset); 5] = [
    ("none", Preset::None),
    ("light", Preset::Light),
    ("performance", Preset::Performance),
    ("size", Preset::Size),
    ("full", Preset::Performance),
];

impl Preset {
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        PRESET_NAMES[self as usize].0
    }

    pub(super) fn passes(self) -> PassSet {
        match self {
            Self::None => PassSet::default(),
            Self::Light => PassSet::of_pipeline(Pipeline::Light),
            Self::Performance => PassSet::of_pipeline(Pipeline::Performance),
            Self::Size => PassSet::of_pipeline(Pipeline::Size),
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        PRESET_NAMES
            .iter()
            .find(|row| row.0 == name)
            .map(|row| row.1)
            .ok_or_else(|| {
                let hint = did_you_mean(name, PRESET_NAMES.iter().map(|row| row.0));
                let message = format!(
                    "unknown preset `{name}` (known: none, light, performance, size){hint}"
                );
                Error::new(ErrorKind::Settings, message)
            })
    }
}
