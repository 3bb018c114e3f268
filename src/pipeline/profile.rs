//! Settings made ready for use, once for all the shaders that share them.

use std::path::PathBuf;

use crate::cache::Recipe;
use crate::config::{Options, ShaderOptions};
use crate::edit::wrappers;
use crate::error::Result;
use crate::opt::{Plan, Preset, Settings, Specialization};
use crate::optimize::parse_flags;
use crate::{compare, files};

/// How many seeds a build verifies on unless told otherwise.
const BUILD_SEEDS: u32 = 3;
const CHECK_SEEDS: u32 = 32;

pub(super) struct Profile {
    pub options: ShaderOptions,
    pub table: Option<wrappers::Table>,
    /// What the optimizer does, leaving out legalization and specialization, which come before it.
    pub plan: Plan,
    /// The flags of a custom pipeline that change behaviour on purpose. They go before `plan`.
    pub specializing: Plan,
    /// `None` if verification is off.
    pub verification: Option<compare::Options>,
    /// All of the above that decides a module's bytes or its warnings.
    pub recipe: Recipe,
}

impl Profile {
    /// Adds the files that it reads to `files_read`, even if it fails.
    pub fn new(
        mut options: ShaderOptions,
        build: &Options,
        files_read: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let mut recipe = Recipe::new("optimize");
        let settings = Settings {
            legalize: false,
            ..options.optimizer.clone()
        };
        let mut plan = Plan::preset(options.preset, &settings);
        let mut specializing = Plan::specialize(&Specialization::default());
        if let Some((flags, folder)) = &options.passes {
            let flags = parse_flags(flags, folder, files_read)?;
            options.optimizer.legalize |= flags.legalizes();
            options.validation.target = flags.target.or(options.validation.target);
            options.validation.scalar_block_layout |= flags.scalar_block_layout;
            options.validation.relax_struct_store |= flags.relax_struct_store;
            plan = Plan::preset(Preset::None, &settings);
            plan.passes.splice(0..0, flags.plan.passes);
            recipe = recipe.setting("the pipeline of flags", &format!("{:?}", plan.passes));
            specializing.passes = plan
                .passes
                .extract_if(.., |pass| pass.changes_behaviour())
                .collect();
        } else {
            recipe = recipe.setting("the preset", options.preset.name());
        }

        let mut table = None;
        if let Some((path, edit)) = &options.wrappers {
            files_read.push(path.clone());
            let text = files::read_text(path)?;
            table = Some(wrappers::Table::parse(&text).map_err(|error| error.in_file(path))?);
            recipe = recipe.content("the wrapper table", text.replace('\r', "").as_bytes());
            recipe = recipe.setting("the wrapper edit", &format!("{edit:?}"));
        }
        let versions: Vec<_> = options.edits.iter().map(|edit| &edit.version).collect();
        let specialization = &options.specialization;
        let parts = [
            (
                "the target",
                options.validation.target.map(|target| target.to_string()),
            ),
            ("the specialization", changed(specialization)),
            (
                "the remapping",
                (!options.remap.is_empty()).then(|| format!("{:?}", options.remap)),
            ),
            (
                "the version of an edit",
                (!versions.is_empty()).then(|| format!("{versions:?}")),
            ),
            ("spirv-val", options.spirv_val.then(spirv_val_version)),
        ];
        for (name, value) in parts {
            if let Some(value) = value {
                recipe = recipe.setting(name, &value);
            }
        }

        for (name, _) in switches(&options).into_iter().filter(|&(_, is_on)| is_on) {
            recipe = recipe.setting(&format!("the setting `{name}`"), "on");
        }

        let seeds = options.seeds.unwrap_or(if build.checking.is_on {
            CHECK_SEEDS
        } else {
            BUILD_SEEDS
        });
        let verification = (seeds > 0)
            .then(|| compare::Options::for_build(seeds, options.optimizer.inexact_floats));
        Ok(Self {
            options,
            table,
            plan,
            specializing,
            verification,
            recipe,
        })
    }

    pub fn seeds(&self) -> u32 {
        self.verification
            .as_ref()
            .map_or(0, |verification| verification.seeds)
    }

    pub fn has_edits(&self) -> bool {
        self.table.is_some() || !self.options.remap.is_empty() || !self.options.edits.is_empty()
    }
}

/// The switches of the optimizer and the validator. The patterns name each field, so that none is left out of the key.
fn switches(options: &ShaderOptions) -> Vec<(&'static str, bool)> {
    let Settings {
        strip_debug,
        drop_unused_bindings,
        drop_unused_interface,
        inexact_floats,
        legalize,
    } = options.optimizer;
    let own = [
        ("strip-debug", strip_debug),
        ("drop-unused-bindings", drop_unused_bindings),
        ("drop-unused-interface", drop_unused_interface),
        ("inexact-floats", inexact_floats),
        ("legalize", legalize),
    ];
    [&own[..], &options.validation.switches()].concat()
}

/// Leaves defaults out of the key, which every shader's look-up hashes.
fn changed<T: Default + PartialEq + std::fmt::Debug>(value: &T) -> Option<String> {
    (*value != T::default()).then(|| format!("{value:?}"))
}

/// Empty if it cannot be run, which the first shader then reports.
fn spirv_val_version() -> String {
    let output = std::process::Command::new("spirv-val")
        .arg("--version")
        .output()
        .map(|output| output.stdout);
    String::from_utf8_lossy(&output.unwrap_or_default())
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}
