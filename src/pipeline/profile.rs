//! Settings made ready for use, once for all the shaders that share them.

use std::path::PathBuf;

use super::pass_flags;
use crate::cache::Recipe;
use crate::config::{Options, Recipes, ShaderOptions};
use crate::edit::wrappers;
use crate::error::Result;
use crate::opt::{Plan, Preset, Settings, Specialization};
use crate::optimize::parse_flags;
use crate::{compare, files};

/// How many seeds a build verifies on unless told otherwise.
const BUILD_SEEDS: u32 = 3;
const CHECK_SEEDS: u32 = 32;
const REJECTED_FOLDER: &str = "shaderpipe-rejected";

pub(super) struct Profile {
    pub options: ShaderOptions,
    pub table: Option<wrappers::Table>,
    /// What the optimizer does, leaving out legalization and specialization, which come before it.
    pub plan: Plan,
    /// The flags of a custom pipeline that change behaviour on purpose. They go before `plan`.
    pub specializing: Plan,
    /// `None` if verification is off.
    pub verification: Option<compare::Options>,
    /// Where a result that behaves differently is left with its original, to be replayed.
    pub rejected_dir: PathBuf,
    /// All of the above that decides a module's bytes or its warnings.
    pub recipe: Recipe,
    /// The settings that a compiler's output depends on, beyond those that its job names.
    pub compile_recipe: Recipe,
    /// About the settings themselves.
    pub warnings: Vec<String>,
}

impl Profile {
    /// Adds the files that it reads to `files_read`, even if it fails.
    pub fn new(
        mut options: ShaderOptions,
        build: &Options,
        files_read: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let flags = options.passes.as_ref();
        let flags = flags
            .map(|(flags, folder)| parse_flags(flags, folder, files_read))
            .transpose()?;
        let warnings = flags
            .as_ref()
            .map(|flags| pass_flags::apply(flags, &mut options));
        options.split_samplers |= options.compile.emit.wgsl;
        let arguments = options.compile.file_arguments.iter().map(|it| &it.path);
        files_read.extend(arguments.chain(&options.compile.response_files).cloned());
        let Recipes {
            compile: compile_recipe,
            optimize: mut recipe,
        } = Recipes::of(&options);
        let settings = Settings {
            legalize: false,
            ..options.optimizer.clone()
        };
        let mut plan = Plan::preset(options.preset, &settings);
        let mut specializing = Plan::specialize(&Specialization::default());
        if let Some(flags) = flags {
            recipe = recipe.setting("the pipeline of flags", &format!("{flags:?}"));
            plan = Plan::preset(Preset::None, &settings);
            plan.stages.splice(0..0, flags.plan.stages);
            specializing.stages = plan
                .stages
                .extract_if(.., |pass| pass.changes_behaviour())
                .collect();
        } else {
            recipe = recipe.setting("the preset", options.preset.name());
        }

        let for_wgsl = &mut options.compile.for_wgsl;
        for_wgsl.specialization = options.specialization.clone();
        for asked in specializing.stages.iter().map(|pass| &pass.specialization) {
            for_wgsl
                .specialization
                .defaults
                .extend_from_slice(&asked.defaults);
            for_wgsl
                .specialization
                .freeze
                .extend_from_slice(&asked.freeze);
            for_wgsl.specialization.freeze_all |= asked.freeze_all;
        }
        // SPIR-V alone needs no new compilation for these.
        if options.compile.emit.wgsl {
            for_wgsl.strip_debug = options.optimizer.strip_debug;
            for_wgsl.drop_unused_bindings = options.optimizer.drop_unused_bindings;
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
        if !versions.is_empty() {
            recipe = recipe.setting("the version of an edit", &format!("{versions:?}"));
        }
        if options.spirv_val {
            recipe = recipe.setting("spirv-val", &spirv_val_version());
        }

        let seeds = options.seeds.unwrap_or(if build.checking.is_on {
            CHECK_SEEDS
        } else {
            BUILD_SEEDS
        });
        let mut verification = compare::Options::for_build(seeds, options.optimizer.inexact_floats);
        verification.may_drop_unused =
            options.passes.is_some() || !plan.preserve_bindings || !plan.preserve_interface;
        let cache_dir = || Some(build.cache.as_ref()?.dir.clone());
        let scratch = build
            .work_dir
            .clone()
            .or_else(cache_dir)
            .unwrap_or_else(std::env::temp_dir);
        Ok(Self {
            options,
            table,
            plan,
            specializing,
            verification: (seeds > 0).then_some(verification),
            rejected_dir: scratch.join(REJECTED_FOLDER),
            recipe,
            compile_recipe,
            warnings: warnings.unwrap_or_default(),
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
