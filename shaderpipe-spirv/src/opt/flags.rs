//! spirv-opt's command line.

use std::path::PathBuf;

use super::Preset;
use super::passes::{Pass, PassSet, TABLE};
use super::plan::{DEFAULT_SPLIT_LIMIT, Plan, SpecKey, Specialization, Stage};
use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::validate::ValidateOptions;

const PRESET_FLAGS: [(&str, Preset); 3] = [
    ("-O", Preset::Performance),
    ("-Os", Preset::Size),
    ("--light", Preset::Light),
];

type Switch = fn(&mut Flags) -> &mut bool;

/// Each flag that turns something on for the whole run.
#[rustfmt::skip]
const SWITCHES: [(&str, Switch, &str); 15] = [
    ("--preserve-bindings", |f| &mut f.plan.preserve_bindings, "Keep unused resources"),
    ("--preserve-interface", |f| &mut f.plan.preserve_interface, "Keep unused inputs and outputs"),
    ("--preserve-spec-constants", |f| &mut f.plan.preserve_spec_constants,
        "Keep unused specialization constants"),
    ("--inexact-floats", |f| &mut f.plan.inexact_floats,
        "Allow float rewrites that may change a value"),
    ("--skip-validation", |f| &mut f.skip_validation,
        "Optimize a module that breaks the validator's rules"),
    ("--before-hlsl-legalization", |f| &mut f.validation.before_legalization,
        "Allow what an HLSL front end leaves for legalization"),
    ("--relax-block-layout", |f| &mut f.validation.relax_block_layout,
        "Allow vectors that are aligned to their components"),
    ("--relax-logical-pointer", |f| &mut f.validation.relax_logical_pointer,
        "Allow pointers in variables and as results"),
    ("--relax-struct-store", |f| &mut f.validation.relax_struct_store,
        "Allow stores between structs of the same layout"),
    ("--scalar-block-layout", |f| &mut f.validation.scalar_block_layout, "Allow scalar block layout"),
    ("--skip-block-layout", |f| &mut f.validation.skip_block_layout, "Allow any block layout"),
    ("--workgroup-scalar-block-layout", |f| &mut f.validation.workgroup_scalar_block_layout,
        "Allow scalar block layout in workgroup memory"),
    ("--validate-after-all", |f| &mut f.validate_after_all,
        "Verify the IR after every pass, and validate after each flag"),
    ("--print-all", |f| &mut f.print_all,
        "Print the module to standard error before each flag and at the end"),
    ("--time-report", |f| &mut f.time_report, "Print each flag's time to standard error"),
];

/// The flags of spirv-opt 2026.4 that we refuse.
pub const UNSUPPORTED_FLAGS: &str = "\
    --amd-ext-to-khr --canonicalize-ids --code-sink --convert-relaxed-to-half \
    --convert-to-sampled-image --convert-to-untyped --eliminate-dead-input-components \
    --eliminate-dead-members --fix-func-call-param --fix-opextinst-opcodes \
    --graphics-robust-access --legalize-multidim-array --loop-fission --loop-fusion \
    --loop-invariant-code-motion --loop-peeling --loop-peeling-threshold --loop-unroll-partial \
    --loop-unswitch --max-id-bound --modify-maximal-reconvergence --relax-float-ops \
    --remove-dont-inline --replace-desc-array-access-using-var-index --replace-invalid-opcode \
    --resolve-binding-conflicts --struct-packing --switch-descriptorset --upgrade-memory-model \
    --workaround-1209";

const SET_DEFAULTS: &str = "--set-spec-const-default-value";
const TARGET_ENV: &str = "--target-env";
const LEGALIZE: &str = "--legalize-hlsl";
const SPLIT: &str = "--scalar-replacement";
/// Our own flags, which take the names of passes.
const PASSES: &str = "--passes";
const PRINT_AFTER: &str = "--print-after";

/// What a list of spirv-opt's flags asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub plan: Plan,
    pub validation: ValidateOptions,
    pub skip_validation: bool,
    pub validate_after_all: bool,
    pub print_all: bool,
    pub time_report: bool,
}

/// Gives the path and the text of the file that an `-Oconfig` flag names.
pub type ReadConfig<'a> = &'a mut dyn FnMut(&str) -> Result<(PathBuf, String)>;

impl Flags {
    /// Reads `flags`.
    pub fn parse(flags: &[String], config: ReadConfig) -> Result<Self> {
        let mut parsed = Self::default();
        parsed.read(flags, Some(config)).map(|()| parsed)
    }

    /// Whether the input may be an HLSL front end's raw output.
    pub fn legalizes(&self) -> bool {
        self.plan
            .stages
            .iter()
            .any(|stage| stage.passes.has(Pass::Legalize))
    }

    /// Whether `flag` takes the next argument as its value.
    pub fn takes_value(flag: &str) -> bool {
        flag == SET_DEFAULTS || flag == TARGET_ENV
    }

    /// `config` is `None` inside a config file.
    fn read(&mut self, flags: &[String], mut config: Option<ReadConfig>) -> Result<()> {
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None if Self::takes_value(flag) => {
                    (flag.as_str(), flags.next().map(String::as_str))
                }
                None => (flag.as_str(), None),
            };
            match (name, value, &mut config) {
                ("-Oconfig", Some(file), Some(config)) => self.read_config(config(file)?)?,
                ("-Oconfig", _, None) => {
                    return Err(wrong(
                        "-Oconfig cannot be used inside an -Oconfig file".into(),
                    ));
                }
                (TARGET_ENV, Some(target), _) => self.validation.target = Some(target.parse()?),
                (SET_DEFAULTS, Some(pairs), _) => self.plan.stages.push(set_defaults(pairs)?),
                (PASSES, Some(names), _) => self
                    .plan
                    .stages
                    .push(Stage::new(PASSES, passes_named(names)?)),
                (PRINT_AFTER, Some(names), _) => self.plan.watch.print_after = passes_named(names)?,
                ("-Oconfig" | TARGET_ENV | SET_DEFAULTS | PASSES | PRINT_AFTER, None, _) => {
                    return Err(wrong(format!("{name} needs a value, as in {name}=VALUE")));
                }
                _ => self.read_plain(name, value)?,
            }
        }
        Ok(())
    }

    fn read_plain(&mut self, name: &str, value: Option<&str>) -> Result<()> {
        if let Some(mut stage) = stage_for(name) {
            if name == SPLIT {
                let limit = value.map_or(Ok(DEFAULT_SPLIT_LIMIT), str::parse);
                let limit = limit.map_err(|_| {
                    wrong(format!("{name} takes a whole number, or 0 for no limit"))
                })?;
                stage.split_limit = Some(if limit == 0 { u32::MAX } else { limit });
                self.plan.stages.push(stage);
                return Ok(());
            }
            self.plan.stages.push(stage);
        } else if let Some((_, switch, _)) = SWITCHES.iter().find(|row| row.0 == name) {
            *switch(self) = true;
        } else if UNSUPPORTED_FLAGS.split(' ').any(|flag| flag == name) {
            return Err(wrong(format!("spirv-opt's flag {name} is unsupported")));
        } else {
            let passes = pass_flags()
                .into_iter()
                .chain(PRESET_FLAGS.map(|row| row.0));
            let known = passes.chain(SWITCHES.map(|row| row.0)).chain([
                "-Oconfig",
                TARGET_ENV,
                SET_DEFAULTS,
            ]);
            return Err(wrong(format!(
                "unknown flag `{name}`{}",
                did_you_mean(name, known)
            )));
        }
        value.map_or(Ok(()), |value| {
            Err(wrong(format!(
                "a value for {name} is unsupported, but `{value}` is given"
            )))
        })
    }

    fn read_config(&mut self, (path, text): (PathBuf, String)) -> Result<()> {
        split_config(&text)
            .and_then(|flags| self.read(&flags, None))
            .map_err(|error| error.in_file(path))
    }
}

/// Each flag that runs passes and is no preset, in order.
fn pass_flags() -> Vec<&'static str> {
    let mut flags: Vec<_> = TABLE
        .iter()
        .flat_map(|row| row.flags)
        .copied()
        .chain([LEGALIZE])
        .collect();
    flags.sort_unstable();
    flags.dedup();
    flags
}

/// What a flag runs, if it runs passes.
fn stage_for(name: &str) -> Option<Stage> {
    if let Some(&(flag, preset)) = PRESET_FLAGS.iter().find(|row| row.0 == name) {
        return Some(Stage::preset(flag, preset));
    } else if name == LEGALIZE {
        return Some(Stage::legalization(LEGALIZE));
    }
    let flag = *TABLE
        .iter()
        .flat_map(|row| row.flags)
        .find(|&&flag| flag == name)?;
    let mut stage = Stage::new(flag, PassSet::matching(|row| row.flags.contains(&flag)));
    stage.specialization.freeze_all = flag == "--freeze-spec-const";
    Some(stage)
}

/// The passes in a list with commas, or every pass for `all`.
fn passes_named(names: &str) -> Result<PassSet> {
    if names == "all" {
        return Ok(PassSet::matching(|_| true));
    }
    names.split(',').try_fold(PassSet::default(), |set, name| {
        Ok(set.with(Pass::named(name)?))
    })
}

/// The name of every pass, in the order that they run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    TABLE.iter().map(|row| row.name)
}

/// The flags in a config file. Double quotes hold a value together.
fn split_config(text: &str) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for line in text.split(['\n', '\r']) {
        let (mut flag, mut quoted) = (String::new(), false);
        for character in line.chars().chain([' ']) {
            match character {
                '"' => quoted = !quoted,
                '#' if !quoted && flag.is_empty() => break,
                _ if quoted || !character.is_whitespace() => flag.push(character),
                _ if flag.is_empty() => {}
                _ => flags.push(std::mem::take(&mut flag)),
            }
        }
        if quoted {
            return Err(wrong(format!("a quote is not closed in `{}`", line.trim())));
        }
    }
    Ok(flags)
}

fn set_defaults(pairs: &str) -> Result<Stage> {
    let mut defaults: Vec<(SpecKey, String)> = Vec::new();
    for pair in pairs.split_whitespace() {
        let Some((key, value)) = pair
            .split_once(':')
            .filter(|(key, value)| !key.is_empty() && !value.is_empty())
        else {
            return Err(wrong(format!(
                "{SET_DEFAULTS} takes pairs of the form ID:VALUE, not `{pair}`"
            )));
        };
        let key = SpecKey::from(key);
        if defaults.iter().any(|(other, _)| *other == key) {
            return Err(wrong(format!(
                "{SET_DEFAULTS} sets the constant {key} twice"
            )));
        }
        defaults.push((key, value.to_owned()));
    }
    let specialization = Specialization {
        defaults,
        ignore_missing: true,
        ..Specialization::default()
    };
    Ok(Stage {
        specialization,
        ..Stage::new(SET_DEFAULTS, PassSet::default())
    })
}

fn wrong(message: String) -> Error {
    Error::new(ErrorKind::Settings, message)
}

/// The part of `opt --help` that lists the flags.
pub fn flag_help() -> String {
    let names = |flag: &str| {
        format!(
            "{:?}",
            stage_for(flag)
                .map(|stage| stage.passes)
                .unwrap_or_default()
        )
    };
    let mut help = String::from("Presets, with their passes:\n");
    for (flag, _) in PRESET_FLAGS {
        help += &format!("  {flag}\n      {}\n", names(flag));
    }
    help += "\nPasses, run in the order given, each with the passes of ours that do its work:\n";
    for flag in pass_flags() {
        help += &format!("  {flag:<34}  {}\n", names(flag));
    }
    help += "  --passes=NAME,...                   Run these passes of ours, together\n";
    help += "  --scalar-replacement=N              Split aggregates of at most N elements (0: any; default 100)\n";
    help += &format!("  {SET_DEFAULTS} \"ID:VALUE ...\"\n");
    help += "  -Oconfig=FILE                       Read flags from FILE, where # starts a comment\n\nOptions:\n";
    help += "  --target-env ENV                    vulkan1.0 to vulkan1.4, vulkan1.1spv1.4, spv1.0 to spv1.6\n";
    help += "  --print-after=NAME,...              Print the IR to standard error after these passes, or `all`\n";
    for (flag, _, what) in SWITCHES {
        help += &format!("  {flag:<36}{what}\n");
    }
    help
}
