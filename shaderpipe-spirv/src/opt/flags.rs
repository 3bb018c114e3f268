//! spirv-opt's command line.

use std::path::PathBuf;

use super::plan::{Pass, Plan, Preset, SpecKey, Specialization, Steps};
use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::target::TargetEnv;

const LOCALS: Steps = Steps::SSA;
const FOLD: Steps = Steps::SIMPLIFY;
const DEAD: Steps = Steps::DEAD_CODE;
/// Reading and writing a module does these flags' work.
const REWRITE: Steps = Steps::empty();

/// Each flag that is a pass and takes no value, with the steps that give its effect.
pub const PASS_FLAGS: &[(&str, Steps)] = &[
    ("--ccp", FOLD),
    ("--cfg-cleanup", Steps::BLOCKS),
    ("--combine-access-chains", FOLD),
    ("--compact-ids", REWRITE),
    ("--convert-local-access-chains", Steps::SPLIT.union(LOCALS)),
    ("--copy-propagate-arrays", Steps::ARRAY_COPIES.union(FOLD)),
    ("--eliminate-common-uniform", FOLD),
    ("--eliminate-dead-branches", FOLD.union(Steps::BLOCKS)),
    (
        "--eliminate-dead-code-aggressive",
        DEAD.union(Steps::DEAD_GLOBALS),
    ),
    ("--eliminate-dead-const", Steps::DEAD_CONSTANTS),
    ("--eliminate-dead-functions", Steps::DEAD_FUNCTIONS),
    ("--eliminate-dead-inserts", DEAD),
    ("--eliminate-dead-variables", Steps::DEAD_VARIABLES),
    ("--eliminate-insert-extract", FOLD),
    ("--eliminate-local-multi-store", LOCALS),
    ("--eliminate-local-single-block", LOCALS.union(FOLD)),
    ("--eliminate-local-single-store", LOCALS),
    ("--flatten-decorations", REWRITE),
    ("--fold-spec-const-op-composite", Steps::FOLD_SPEC_CONSTANTS),
    ("--freeze-spec-const", Steps::FOLD_SPEC_CONSTANTS),
    ("--if-conversion", Steps::SELECTS),
    ("--inline-entry-points-exhaustive", Steps::INLINE_ALL),
    ("--inline-entry-points-opaque", Steps::INLINE_OPAQUE),
    ("--legalize-hlsl", Steps::LEGALIZATION),
    ("--local-redundancy-elimination", FOLD),
    (
        "--loop-unroll",
        Steps::UNROLL.union(LOCALS).union(FOLD).union(Steps::BLOCKS),
    ),
    ("--merge-blocks", Steps::BLOCKS),
    ("--merge-return", Steps::MERGE_RETURNS),
    ("--private-to-local", Steps::PRIVATE_TO_LOCAL),
    ("--reduce-load-size", Steps::REDUCE_LOADS),
    ("--redundancy-elimination", FOLD),
    ("--remove-duplicates", Steps::REMOVE_DUPLICATES),
    ("--scalar-replacement", Steps::SPLIT),
    ("--simplify-instructions", FOLD),
    ("--ssa-rewrite", LOCALS),
    ("--strength-reduction", FOLD.union(Steps::REDUCE_STRENGTH)),
    ("--strip-debug", Steps::STRIP_DEBUG),
    ("--strip-nonsemantic", Steps::STRIP_NON_SEMANTIC),
    ("--trim-capabilities", Steps::TRIM_CAPABILITIES),
    ("--unify-const", REWRITE),
    ("--vector-dce", DEAD),
    ("--wrap-opkill", Steps::WRAP_KILL),
];

const PRESET_FLAGS: [(&str, Preset); 3] = [
    ("-O", Preset::Performance),
    ("-Os", Preset::Size),
    ("--light", Preset::Light),
];

type Switch = fn(&mut Flags) -> &mut bool;

/// Each flag that turns something on for the whole run.
const SWITCHES: [(&str, Switch, &str); 10] = [
    (
        "--preserve-bindings",
        |f| &mut f.plan.preserve_bindings,
        "Keep unused resources",
    ),
    (
        "--preserve-interface",
        |f| &mut f.plan.preserve_interface,
        "Keep unused inputs and outputs",
    ),
    (
        "--preserve-spec-constants",
        |f| &mut f.plan.preserve_spec_constants,
        "Keep unused specialization constants",
    ),
    (
        "--inexact-floats",
        |f| &mut f.plan.inexact_floats,
        "Allow float rewrites that may change a value",
    ),
    (
        "--skip-validation",
        |f| &mut f.skip_validation,
        "Optimize a module that breaks the validator's rules",
    ),
    (
        "--relax-struct-store",
        |f| &mut f.relax_struct_store,
        "Allow stores between structs of the same layout",
    ),
    (
        "--scalar-block-layout",
        |f| &mut f.scalar_block_layout,
        "Allow scalar block layout",
    ),
    (
        "--validate-after-all",
        |f| &mut f.validate_after_all,
        "Validate after each pass",
    ),
    (
        "--print-all",
        |f| &mut f.print_all,
        "Print the module to standard error before each pass and at the end",
    ),
    (
        "--time-report",
        |f| &mut f.time_report,
        "Print each pass's time to standard error",
    ),
];

/// The flags of spirv-opt 2026.4 that we refuse.
pub const UNSUPPORTED_FLAGS: &str = "\
    --amd-ext-to-khr --before-hlsl-legalization --canonicalize-ids --code-sink --convert-relaxed-to-half \
    --convert-to-sampled-image --convert-to-untyped --descriptor-array-scalar-replacement \
    --descriptor-composite-scalar-replacement --descriptor-scalar-replacement --eliminate-dead-input-components \
    --eliminate-dead-members --fix-func-call-param --fix-opextinst-opcodes --fix-storage-class \
    --graphics-robust-access --interpolate-fixup --legalize-multidim-array --loop-fission --loop-fusion \
    --loop-invariant-code-motion --loop-peeling --loop-peeling-threshold --loop-unroll-partial --loop-unswitch \
    --max-id-bound --modify-maximal-reconvergence --relax-block-layout --relax-float-ops --relax-logical-pointer \
    --remove-dont-inline --remove-unused-interface-variables --replace-desc-array-access-using-var-index \
    --replace-invalid-opcode --resolve-binding-conflicts --skip-block-layout --split-combined-image-sampler \
    --spread-volatile-semantics --strip-reflect --struct-packing --switch-descriptorset --upgrade-memory-model \
    --workaround-1209 --workgroup-scalar-block-layout";

const SET_DEFAULTS: &str = "--set-spec-const-default-value";
const TARGET_ENV: &str = "--target-env";

/// What a list of spirv-opt's flags asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub plan: Plan,
    pub target: Option<TargetEnv>,
    pub skip_validation: bool,
    pub relax_struct_store: bool,
    pub scalar_block_layout: bool,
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
            .passes
            .iter()
            .any(|pass| pass.steps.has(Steps::LEGALIZE))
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
                (TARGET_ENV, Some(target), _) => self.target = Some(target.parse()?),
                (SET_DEFAULTS, Some(pairs), _) => self.plan.passes.push(set_defaults(pairs)?),
                ("-Oconfig" | TARGET_ENV | SET_DEFAULTS, None, _) => {
                    return Err(wrong(format!("{name} needs a value, as in {name}=VALUE")));
                }
                _ => self.read_plain(name, value)?,
            }
        }
        Ok(())
    }

    fn read_plain(&mut self, name: &str, value: Option<&str>) -> Result<()> {
        let presets = PRESET_FLAGS.map(|(flag, preset)| (flag, preset.steps()));
        if let Some(&(flag, steps)) = PASS_FLAGS.iter().chain(&presets).find(|row| row.0 == name) {
            let mut pass = Pass::new(flag, steps);
            pass.specialization.freeze_all = flag == "--freeze-spec-const";
            if flag == "--scalar-replacement" {
                let limit = value.map_or(Ok(super::plan::DEFAULT_SPLIT_LIMIT), str::parse);
                let limit = limit.map_err(|_| {
                    wrong(format!("{flag} takes a whole number, or 0 for no limit"))
                })?;
                pass.split_limit = Some(if limit == 0 { u32::MAX } else { limit });
                self.plan.passes.push(pass);
                return Ok(());
            }
            self.plan.passes.push(pass);
        } else if let Some((_, switch, _)) = SWITCHES.iter().find(|row| row.0 == name) {
            *switch(self) = true;
        } else if UNSUPPORTED_FLAGS.split(' ').any(|flag| flag == name) {
            return Err(wrong(format!("spirv-opt's flag {name} is unsupported")));
        } else {
            let passes = PASS_FLAGS.iter().chain(&presets).map(|row| row.0);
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

fn set_defaults(pairs: &str) -> Result<Pass> {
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
    Ok(Pass {
        specialization,
        ..Pass::new(SET_DEFAULTS, REWRITE)
    })
}

fn wrong(message: String) -> Error {
    Error::new(ErrorKind::Settings, message)
}

/// The part of `opt --help` that lists the flags.
pub fn flag_help() -> String {
    let names = |steps: Steps| {
        steps
            .named()
            .map(|step| step.0)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut help = String::from("Presets, with their passes:\n");
    for (flag, steps) in PRESET_FLAGS.map(|(flag, preset)| (flag, preset.steps())) {
        help += &format!("  {flag}\n      {}\n", names(steps));
    }
    help += "\nPasses, run in the order given, each with the passes of ours that do its work:\n";
    for &(flag, steps) in PASS_FLAGS {
        let passes = if steps.is_empty() {
            "read and rewrite".into()
        } else {
            names(steps)
        };
        help += &format!("  {flag:<36}{passes}\n");
    }
    help += "  --scalar-replacement=N              Split aggregates of at most N elements (0: any; default 100)\n";
    help += &format!("  {SET_DEFAULTS} \"ID:VALUE ...\"\n");
    help += "  -Oconfig=FILE                       Read flags from FILE, where # starts a comment\n\nOptions:\n";
    help += "  --target-env ENV                    vulkan1.0 to vulkan1.4, vulkan1.1spv1.4, spv1.0 to spv1.6\n";
    for (flag, _, what) in SWITCHES {
        help += &format!("  {flag:<36}{what}\n");
    }
    help
}
