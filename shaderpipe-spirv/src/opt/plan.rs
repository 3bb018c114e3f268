//! What the optimizer is asked to do.

use std::fmt;

use super::Preset;
use super::passes::{Pass, PassSet, Pipeline, Run};
use crate::module::Id;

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

/// One trip through the optimizer: read, run the passes, write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    /// The preset or the flag that asked for it.
    pub name: &'static str,
    pub(super) passes: PassSet,
    /// A limit on the elements of any aggregate that is split, in place of the default.
    pub(super) split_limit: Option<u32>,
    pub specialization: Specialization,
    /// Whether the passes are undone if they make the module larger.
    pub(super) must_shrink: bool,
}

impl Stage {
    pub(super) fn new(name: &'static str, passes: PassSet) -> Self {
        Self {
            name,
            passes,
            split_limit: None,
            specialization: Specialization::default(),
            must_shrink: false,
        }
    }

    pub(super) fn preset(name: &'static str, preset: Preset) -> Self {
        Self {
            must_shrink: preset == Preset::Size,
            ..Self::new(name, preset.passes())
        }
    }

    pub(super) fn legalization(name: &'static str) -> Self {
        Self::new(name, PassSet::of_pipeline(Pipeline::Legalization))
    }

    /// Whether it makes an HLSL front end's raw output valid.
    pub fn legalizes(&self) -> bool {
        self.passes.has(Pass::Legalize)
    }

    /// Whether it is meant to change what a shader does or how it is bound: it specializes, strips debug printf, or
    /// splits descriptors.
    pub fn changes_behaviour(&self) -> bool {
        let alters = |pass: Pass| {
            matches!(
                pass,
                Pass::StripNonSemantic | Pass::SplitDescriptorArrays | Pass::SplitDescriptorStructs
            )
        };
        !self.specialization.is_empty()
            || self
                .passes
                .rows()
                .any(|row| alters(row.pass) || matches!(row.run, Run::Words(_)))
    }
}

/// How the passes are watched as they run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Watch {
    /// Whether the IR is verified after each, and whether its types are too.
    pub verifies: bool,
    pub checks_types: bool,
    pub print_after: PassSet,
    /// How many runs of a pass there may be in a stage. The rest are left out, to find the one at fault.
    pub limit: Option<usize>,
}

/// Stages to run in order, and what they must leave alone. With no stages the module is copied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub stages: Vec<Stage>,
    pub preserve_bindings: bool,
    pub preserve_interface: bool,
    pub preserve_spec_constants: bool,
    /// Whether outputs that are never written go too. spirv-opt keeps them, for the next stage's sake.
    pub drop_outputs: bool,
    pub inexact_floats: bool,
    /// Functions of the input to keep, with their names, although nothing exports or calls them.
    pub keep_functions: Vec<Id>,
    pub(super) watch: Watch,
}

impl Plan {
    pub fn preset(preset: Preset, settings: &Settings) -> Self {
        let mut stage = Stage::preset(preset.name(), preset);
        if settings.strip_debug {
            stage.passes = stage.passes.with(Pass::StripDebug);
        }
        if settings.drop_unused_bindings || settings.drop_unused_interface {
            let dead_globals = [
                Pass::DeadFunctions,
                Pass::DeadVariables,
                Pass::DeadInterface,
                Pass::DeadConstants,
            ];
            stage.passes = dead_globals.into_iter().fold(stage.passes, PassSet::with);
        }
        let legalize = settings.legalize.then(|| Stage::legalization("legalize"));
        Self {
            stages: legalize
                .into_iter()
                .chain(Some(stage).filter(|stage| !stage.passes.is_empty()))
                .collect(),
            preserve_bindings: !settings.drop_unused_bindings,
            preserve_interface: !settings.drop_unused_interface,
            preserve_spec_constants: true,
            drop_outputs: settings.drop_unused_interface,
            inexact_floats: settings.inexact_floats,
            ..Self::default()
        }
    }

    /// Specializes, then folds and prunes what the frozen constants decide.
    pub fn specialize(specialization: &Specialization) -> Self {
        let freezes = specialization.freeze_all || !specialization.freeze.is_empty();
        let passes = if freezes {
            PassSet::of_pipeline(Pipeline::Freezing)
        } else {
            PassSet::default()
        };
        let stage = Stage {
            specialization: specialization.clone(),
            ..Stage::new("specialize", passes)
        };
        let stages = if specialization.is_empty() {
            Vec::new()
        } else {
            vec![stage]
        };
        Self {
            stages,
            ..Self::preset(Preset::None, &Settings::default())
        }
    }

    /// Whether the IR is to be printed after any pass.
    pub fn prints(&self) -> bool {
        !self.watch.print_after.is_empty()
    }

    pub(super) fn without_limit(&self) -> Self {
        Self {
            watch: Watch {
                limit: None,
                ..self.watch
            },
            ..self.clone()
        }
    }

    /// Has the IR verified after every pass. Its types are checked if the input is legal.
    pub fn verify_each_pass(&mut self, is_legal: bool) {
        (self.watch.verifies, self.watch.checks_types) = (true, is_legal);
    }
}
