//! What the optimizer is asked to do.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, ErrorKind, did_you_mean};
use crate::module::Id;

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

    #[doc(hidden)]
    pub fn steps(self) -> Steps {
        match self {
            Self::None => Steps::empty(),
            Self::Light => Steps::LIGHT,
            Self::Performance => {
                Steps::LIGHT
                    | Steps::WRAP_KILL
                    | Steps::INLINE_ALL
                    | Steps::UNROLL
                    | Steps::REDUCE_LOADS
                    | Steps::SELECTS
                    | Steps::HOIST
            }
            Self::Size => {
                Steps::LIGHT
                    | Steps::INLINE_SHRINKING
                    | Steps::PARAMETERS
                    | Steps::SELECTS
                    | Steps::HOIST
            }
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

bitflags::bitflags! {
    /// The things that one trip through the optimizer does. The driver fixes their order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Steps: u32 {
        const STRIP_DEBUG = 1 << 0;
        const STRIP_NON_SEMANTIC = 1 << 1;
        const FOLD_SPEC_CONSTANTS = 1 << 2;
        const REMOVE_DUPLICATES = 1 << 3;
        const WRAP_KILL = 1 << 4;
        const PARAMETERS = 1 << 5;
        const MERGE_RETURNS = 1 << 6;
        const INLINE_OPAQUE = 1 << 7;
        const INLINE_SHRINKING = 1 << 8;
        const INLINE_ALL = 1 << 9;
        const PRIVATE_TO_LOCAL = 1 << 10;
        const SPLIT = 1 << 11;
        const SSA = 1 << 12;
        const SIMPLIFY = 1 << 13;
        const REDUCE_STRENGTH = 1 << 14;
        const HOIST = 1 << 15;
        const ARRAY_COPIES = 1 << 16;
        const DEAD_CODE = 1 << 17;
        const SELECTS = 1 << 18;
        const BLOCKS = 1 << 19;
        const UNROLL = 1 << 20;
        const REDUCE_LOADS = 1 << 21;
        const LEGALIZE = 1 << 22;
        const DEAD_FUNCTIONS = 1 << 23;
        const DEAD_VARIABLES = 1 << 24;
        const DEAD_INTERFACE = 1 << 25;
        const DEAD_CONSTANTS = 1 << 26;
        const TRIM_CAPABILITIES = 1 << 27;
    }
}

const fn steps(list: &[Steps]) -> Steps {
    match list {
        [] => Steps::empty(),
        [first, rest @ ..] => first.union(steps(rest)),
    }
}

impl Steps {
    pub const DEAD_GLOBALS: Self = steps(&[
        Self::DEAD_FUNCTIONS,
        Self::DEAD_VARIABLES,
        Self::DEAD_INTERFACE,
        Self::DEAD_CONSTANTS,
    ]);
    pub const INLINE: Self = steps(&[
        Self::INLINE_OPAQUE,
        Self::INLINE_SHRINKING,
        Self::INLINE_ALL,
    ]);
    /// Folding what specialization decided, and nothing else.
    const PRUNE: Self = steps(&[
        Self::SIMPLIFY,
        Self::DEAD_CODE,
        Self::BLOCKS,
        Self::DEAD_FUNCTIONS,
    ]);
    const LIGHT: Self = steps(&[
        Self::FOLD_SPEC_CONSTANTS,
        Self::PRIVATE_TO_LOCAL,
        Self::SPLIT,
        Self::SSA,
        Self::ARRAY_COPIES,
        Self::PRUNE,
        Self::DEAD_GLOBALS,
    ]);
    pub const LEGALIZATION: Self =
        steps(&[Self::LIGHT, Self::INLINE_ALL, Self::UNROLL, Self::LEGALIZE]);

    /// Whether any of `wanted` is here. Unlike `intersects`, it is cheap in an unoptimized build.
    #[inline(always)]
    pub fn has(self, wanted: Self) -> bool {
        self.0.0 & wanted.0.0 != 0
    }

    /// Each step with its name, in the order that they run.
    pub fn named(self) -> impl Iterator<Item = (&'static str, Self)> {
        STEP_NAMES
            .iter()
            .zip(0..)
            .map(|(&name, bit)| (name, Self::from_bits_retain(1 << bit)))
            .filter(move |step| self.has(step.1))
    }
}

const STEP_NAMES: [&str; Steps::all().bits().count_ones() as usize] = [
    "strip-debug",
    "strip-nonsemantic",
    "fold-spec-constants",
    "remove-duplicates",
    "wrap-kill",
    "parameters-by-value",
    "merge-returns",
    "inline-opaque",
    "inline-shrinking",
    "inline",
    "private-to-local",
    "split-aggregates",
    "ssa",
    "simplify",
    "reduce-strength",
    "hoist-repeats",
    "array-copies",
    "dead-code",
    "branches-to-selects",
    "clean-blocks",
    "unroll",
    "reduce-loads",
    "legalize",
    "dead-functions",
    "dead-variables",
    "dead-interface",
    "dead-constants",
    "trim-capabilities",
];

/// The choices that go with a preset. All are off by default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub strip_debug: bool,
    pub drop_unused_bindings: bool,
    pub drop_unused_interface: bool,
    pub inexact_floats: bool,
    /// Turns an HLSL front end's raw output into valid Vulkan SPIR-V first.
    pub legalize: bool,
}

/// Names a specialization constant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SpecKey {
    Id(u32),
    Name(String),
}

impl From<&str> for SpecKey {
    fn from(text: &str) -> Self {
        text.parse()
            .map_or_else(|_| Self::Name(text.to_owned()), Self::Id)
    }
}

impl fmt::Display for SpecKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "with id {id}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

/// New defaults for specialization constants, and which of them become plain constants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Specialization {
    /// Values as text (`true`, `-3`, `0x10`, `0.5`), read by each constant's type.
    pub defaults: Vec<(SpecKey, String)>,
    pub freeze: Vec<SpecKey>,
    pub freeze_all: bool,
    /// Whether a key that the module lacks is passed over, rather than an error.
    pub ignore_missing: bool,
}

impl Specialization {
    pub fn is_empty(&self) -> bool {
        self.defaults.is_empty() && self.freeze.is_empty() && !self.freeze_all
    }
}

/// The most elements that an aggregate may have if splitting it turns one copy into a copy of each.
pub(crate) const DEFAULT_SPLIT_LIMIT: u32 = 100;

/// One trip through the optimizer: read, run `steps`, write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pass {
    pub name: &'static str,
    pub steps: Steps,
    /// A limit on the elements of any aggregate that is split, in place of the default.
    pub split_limit: Option<u32>,
    pub specialization: Specialization,
}

impl Pass {
    pub fn new(name: &'static str, steps: Steps) -> Self {
        Self {
            name,
            steps,
            split_limit: None,
            specialization: Specialization::default(),
        }
    }

    /// Whether it is meant to change what a shader does: it specializes, or strips debug printf.
    pub fn changes_behaviour(&self) -> bool {
        !self.specialization.is_empty() || self.steps.has(Steps::STRIP_NON_SEMANTIC)
    }
}

/// Passes to run in order, and what they must leave alone. With no passes the module is copied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub passes: Vec<Pass>,
    pub preserve_bindings: bool,
    pub preserve_interface: bool,
    pub preserve_spec_constants: bool,
    /// Whether outputs that are never written go too. spirv-opt keeps them, for the next stage's sake.
    pub drop_outputs: bool,
    pub inexact_floats: bool,
    /// Functions of the input to keep, with their names, although nothing exports or calls them.
    pub keep_functions: Vec<Id>,
}

impl Plan {
    pub fn preset(preset: Preset, settings: &Settings) -> Self {
        let mut steps = preset.steps();
        steps.set(Steps::STRIP_DEBUG, settings.strip_debug);
        if settings.drop_unused_bindings || settings.drop_unused_interface {
            steps |= Steps::DEAD_GLOBALS;
        }
        let legalize = settings
            .legalize
            .then(|| Pass::new("legalize", Steps::LEGALIZATION));
        let optimize = (!steps.is_empty()).then(|| Pass::new(preset.name(), steps));
        Self {
            passes: legalize.into_iter().chain(optimize).collect(),
            preserve_bindings: !settings.drop_unused_bindings,
            preserve_interface: !settings.drop_unused_interface,
            preserve_spec_constants: true,
            drop_outputs: settings.drop_unused_interface,
            inexact_floats: settings.inexact_floats,
            keep_functions: Vec::new(),
        }
    }

    /// Specializes, then folds and prunes what the frozen constants decide.
    pub fn specialize(specialization: &Specialization) -> Self {
        let freezes = specialization.freeze_all || !specialization.freeze.is_empty();
        let steps = if freezes {
            Steps::FOLD_SPEC_CONSTANTS | Steps::PRUNE | Steps::DEAD_CONSTANTS
        } else {
            Steps::empty()
        };
        let pass = Pass {
            specialization: specialization.clone(),
            ..Pass::new("specialize", steps)
        };
        let passes = if specialization.is_empty() {
            Vec::new()
        } else {
            vec![pass]
        };
        Self {
            passes,
            ..Self::preset(Preset::None, &Settings::default())
        }
    }

    /// Ever longer beginnings of this plan, each named for the step that it adds. The first one whose output is
    /// wrong names the step at fault.
    pub fn prefixes(&self) -> Vec<(&'static str, Plan)> {
        let mut prefixes = Vec::new();
        for (count, pass) in self.passes.iter().enumerate() {
            let mut steps = Steps::empty();
            for (name, step) in [("rewrite", steps)].into_iter().chain(pass.steps.named()) {
                steps |= step;
                let passes = [
                    &self.passes[..count],
                    &[Pass {
                        steps,
                        ..pass.clone()
                    }],
                ]
                .concat();
                prefixes.push((
                    name,
                    Self {
                        passes,
                        ..self.clone()
                    },
                ));
            }
        }
        prefixes
    }
}
