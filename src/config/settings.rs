//! The settings that can differ from shader to shader.

use std::error::Error as StdError;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Builder, CustomEdit, ShaderOptions};
use crate::compile::{
    BoundsChecks, Emit, Emitted, MAX_REGISTER_SHIFT, Row, Target, Value, Variants,
};
use crate::edit::{Editor, Remap, WrapperOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::opt::{Preset, SpecKey};
use crate::target::TargetEnv;

/// The most seeds that a build verifies on.
pub(super) const MAX_SEEDS: u32 = 100_000;

type Change = Arc<dyn Fn(&mut ShaderOptions) -> Result<()> + Send + Sync>;

/// Settings for the shaders that match a glob. [`Builder`] has each of these methods too, for all shaders.
///
/// A wrong value is reported when the build runs.
///
/// # Optimizing and validating
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::{Builder, Preset, Settings, TargetEnv};
///
/// let lean = Settings::new().preset(Preset::Size).strip_debug(true).inexact_floats(true).verify(8);
/// let lean = lean.drop_unused_bindings(true).drop_unused_interface(true);
/// let device = Settings::new().target_env(TargetEnv::Vulkan1_3).scalar_block_layout(true).vulkan_rules_warn(true);
/// let output = Builder::new().settings(device).for_glob("*.spvasm", lean).keep_modules(true).run()?;
/// assert!(!shaderpipe::disassemble(output.modules()[0].words())?.contains("OpName"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Variants and specialization
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// let builder = shaderpipe::Builder::new().spec_default("BIAS", true).freeze("BIAS");
/// assert_eq!(builder.clone().vary_constant("FACTOR", [1, 2, 4]).run()?.report().shaders().len(), 3);
///
/// let output = builder.variant("double", &[], &[("FACTOR", "2")]).run()?;
/// assert_eq!(output.report().shaders()[0].output(), "scale.spvasm.double.spv");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compiling
///
/// ```
/// use shaderpipe::{Builder, Settings};
///
/// let effects = Settings::new().language("hlsl").entry_points(["VSMain:vertex", "PSMain:fragment"]);
/// let effects = effects.compiler("dxc").compiler_path("dxc", "tools/dxc").compiler_args(["-WX"]);
/// let builder = Builder::new().define("TILE", 16).vary_define("FOG", [false, true]).include_dir("common");
/// let builder = builder.debug_info(true).time_limit(std::time::Duration::from_secs(30)).for_glob("*.fx", effects);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Settings {
    changes: Vec<Change>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").finish_non_exhaustive()
    }
}

impl Settings {
    /// Settings that change nothing.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn apply(&self, shader: &mut ShaderOptions) -> Result<()> {
        self.changes.iter().try_for_each(|change| change(shader))
    }

    /// Adds `later`, which wins where both say something.
    pub(crate) fn extend(&mut self, later: &Self) {
        self.changes.extend_from_slice(&later.changes);
    }

    fn checked(
        mut self,
        change: impl Fn(&mut ShaderOptions) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.changes.push(Arc::new(change));
        self
    }

    /// Sets the field that `field` picks.
    pub(super) fn set<T>(self, value: T, field: fn(&mut ShaderOptions) -> &mut T) -> Self
    where
        T: Clone + Send + Sync + 'static,
    {
        self.with(move |shader| *field(shader) = value.clone())
    }

    pub(super) fn with(self, change: impl Fn(&mut ShaderOptions) + Send + Sync + 'static) -> Self {
        self.checked(move |shader| {
            change(shader);
            Ok(())
        })
    }
}

/// Gives each method to `Settings`, and to `Builder`, where it holds for all shaders.
macro_rules! shader_settings {
    ($($(#[$doc:meta])* fn $name:ident($this:ident $(, $argument:ident: $type:ty)* $(,)?) $body:block)*) => {
        impl Settings {
            $($(#[$doc])* pub fn $name($this $(, $argument: $type)*) -> Self $body)*
        }

        impl Builder {
            $($(#[$doc])* pub fn $name(self $(, $argument: $type)*) -> Self {
                self.settings(Settings::new().$name($($argument),*))
            })*
        }
    };
}

shader_settings! {
    /// How hard to optimize. The default is [`Preset::Performance`]. It takes the place of earlier `passes`.
    fn preset(self, preset: Preset) {
        self.with(move |shader| (shader.preset, shader.passes) = (preset, None))
    }

    /// A pipeline of spirv-opt's flags, in place of the preset.
    ///
    /// ```
    /// let settings = shaderpipe::Settings::new().passes(["--ssa-rewrite", "--eliminate-dead-code-aggressive"]);
    /// ```
    fn passes(self, flags: impl IntoIterator<Item = impl Into<String>>) {
        self.set(Some((strings(flags), PathBuf::new())), |shader| &mut shader.passes)
    }

    /// The environment to compile for and to validate against.
    fn target_env(self, target: TargetEnv) {
        self.with(move |shader| (shader.compile.target, shader.validation.target) = (Some(target), Some(target)))
    }

    /// Fails a shader whose optimized module is neither proved nor shown by tests to be the same as its original.
    fn strict(self, on: bool) {
        self.set(on, |shader| &mut shader.strict)
    }

    /// Warns of faults in a shader itself, such as races and reads of uninitialized variables.
    fn lint(self, on: bool) {
        self.set(on, |shader| &mut shader.lint)
    }

    /// Leaves out the warnings of one lint, by its code, such as `race`.
    fn allow(self, code: impl Into<String>) {
        let code = code.into();
        let known = super::options::lint_codes().find(|known| *known == code);
        self.checked(move |shader| {
            shader.allowed_lints.extend(known);
            require(known.is_some(), || format!("`{code}` is no lint"))
        })
    }

    /// On how many seeds to test an optimized module that is not proved. Zero turns off both proofs and tests.
    fn verify(self, seeds: u32) {
        self.checked(move |shader| {
            shader.seeds = Some(seeds);
            require(seeds <= MAX_SEEDS, || format!("{seeds} seeds is past the limit of {MAX_SEEDS}"))
        })
    }

    /// Removes names and source lines. Generated Rust keeps its names.
    fn strip_debug(self, on: bool) {
        self.set(on, |shader| &mut shader.optimizer.strip_debug)
    }

    /// Removes the bindings that no code uses.
    fn drop_unused_bindings(self, on: bool) {
        self.set(on, |shader| &mut shader.optimizer.drop_unused_bindings)
    }

    /// Removes the stage inputs and outputs that no code uses.
    fn drop_unused_interface(self, on: bool) {
        self.set(on, |shader| &mut shader.optimizer.drop_unused_interface)
    }

    /// Allows float rewrites that may change a value's last bits.
    fn inexact_floats(self, on: bool) {
        self.set(on, |shader| &mut shader.optimizer.inexact_floats)
    }

    /// Takes the module for an HLSL front end's raw output, and makes it legal. HLSL sources need not ask.
    fn legalize(self, on: bool) {
        self.set(on, |shader| &mut shader.optimizer.legalize)
    }

    /// Gives the specialization constant with this name or id a new default.
    #[doc(alias = "spec-defaults")]
    fn spec_default(self, constant: impl Display, value: impl Display) {
        let (key, value) = (SpecKey::from(&*constant.to_string()), value.to_string());
        self.with(move |shader| {
            shader.specialization.defaults.retain(|default| default.0 != key);
            shader.specialization.defaults.push((key.clone(), value.clone()));
        })
    }

    /// Makes the specialization constant with this name or id a plain constant, at its default.
    fn freeze(self, constant: impl Display) {
        let key = SpecKey::from(&*constant.to_string());
        self.with(move |shader| shader.specialization.freeze.push(key.clone()))
    }

    /// Freezes every specialization constant or, with `false`, none.
    #[doc(alias = "freeze")]
    fn freeze_all(self, on: bool) {
        self.with(move |shader| (shader.specialization.freeze_all, shader.specialization.freeze) = (on, Vec::new()))
    }

    /// Removes the wrapper functions that `table` lists, and names their callees.
    fn wrappers(self, table: impl Into<PathBuf>, options: WrapperOptions) {
        self.set(Some((table.into(), options)), |shader| &mut shader.wrappers)
    }

    /// Moves bindings. The rules apply at once, so that two can swap, and take the place of earlier ones.
    fn remap(self, rules: impl IntoIterator<Item = Remap>) {
        self.set(rules.into_iter().collect(), |shader| &mut shader.remap)
    }

    /// Adds an edit, which runs before specialization and optimization. The cache cannot see into `edit`: give a
    /// new `version` whenever it would edit a module differently.
    fn edit(
        self,
        version: impl Into<String>,
        edit: impl Fn(&mut Editor) -> Result<(), Box<dyn StdError>> + Send + Sync + 'static,
    ) {
        let edit = CustomEdit { version: version.into(), function: Arc::new(edit) };
        self.with(move |shader| shader.edits.push(edit.clone()))
    }

    /// Allows scalar block layout. It is allowed anyway where no target is named.
    fn scalar_block_layout(self, on: bool) {
        self.set(on, |shader| &mut shader.validation.scalar_block_layout)
    }

    /// Allows scalar layout in blocks of workgroup memory.
    fn workgroup_scalar_block_layout(self, on: bool) {
        self.set(on, |shader| &mut shader.validation.workgroup_scalar_block_layout)
    }

    /// Allows relaxed block layout under Vulkan 1.0.
    fn relax_block_layout(self, on: bool) {
        self.set(on, |shader| &mut shader.validation.relax_block_layout)
    }

    /// Lets uniform buffers be laid out as storage buffers are.
    fn uniform_buffer_standard_layout(self, on: bool) {
        self.set(on, |shader| &mut shader.validation.uniform_buffer_standard_layout)
    }

    /// Allows a store of a struct through a pointer to another struct of the same layout.
    fn relax_struct_store(self, on: bool) {
        self.set(on, |shader| &mut shader.validation.relax_struct_store)
    }

    /// Allows the Offset texture operand outside gathers.
    fn allow_offset_texture_operand(self, on: bool) {
        self.set(on, |shader| &mut shader.validation.allow_offset_texture_operand)
    }

    /// Lowers the rules that only Vulkan has to warnings.
    #[doc(alias = "vulkan-rules")]
    fn vulkan_rules_warn(self, on: bool) {
        self.set(on, |shader| &mut shader.validation.vulkan_rules_warn)
    }

    /// Also runs the installed spirv-val, before and after optimizing.
    fn spirv_val(self, on: bool) {
        self.set(on, |shader| &mut shader.spirv_val)
    }

    /// By how many percent [`Builder::check`] lets a module grow past its size in the lock file.
    fn budget(self, percent: f64) {
        self.checked(move |shader| {
            shader.budget_percent = Some(percent);
            require(percent >= 0.0, || format!("a budget of {percent}% is not 0 or more"))
        })
    }

    /// Defines a macro for the compiler.
    #[doc(alias = "defines")]
    fn define(self, name: impl Into<String>, value: impl Display) {
        let define = (name.into(), to_value(value));
        self.with(move |shader| shader.compile.defines.push(define.clone()))
    }

    /// Adds a folder to search for includes.
    #[doc(alias = "include-dirs")]
    fn include_dir(self, folder: impl Into<PathBuf>) {
        let folder = folder.into();
        self.with(move |shader| shader.compile.include_dirs.push(folder.clone()))
    }

    /// The language, as in `hlsl`, where a file's name does not tell.
    fn language(self, language: &str) {
        self.parsed(language, |shader, language| shader.compile.language = Some(language))
    }

    /// The stage, as in `fragment`, where neither a file's name nor its text tells.
    fn stage(self, stage: &str) {
        self.parsed(stage, |shader, stage| shader.compile.stage = Some(stage))
    }

    /// The compiler to use, as in `glslc`, where several would do.
    fn compiler(self, compiler: &str) {
        self.parsed(compiler, |shader, compiler| shader.compile.compiler = Some(compiler))
    }

    /// Where a compiler, such as `dxc`, is installed.
    #[doc(alias = "compiler-paths")]
    fn compiler_path(self, compiler: &str, program: impl Into<PathBuf>) {
        let program = program.into();
        self.parsed(compiler, move |shader, compiler| {
            shader.compile.compiler_paths.retain(|known| known.0 != compiler);
            shader.compile.compiler_paths.push((compiler, program.clone()));
        })
    }

    /// More arguments for the compiler, in place of earlier ones.
    fn compiler_args(self, arguments: impl IntoIterator<Item = impl Into<String>>) {
        self.set(strings(arguments), |shader| &mut shader.compile.compiler_args)
    }

    /// The entry points of an HLSL or Slang file, as in `VSMain:vertex` or `PSMain:ps_6_0`.
    fn entry_points(self, entry_points: impl IntoIterator<Item = impl Into<String>>) {
        let entry_points = strings(entry_points);
        self.checked(move |shader| {
            shader.compile.entry_points = entry_points.iter().map(|text| text.parse()).collect::<Result<_>>()?;
            Ok(())
        })
    }

    /// The HLSL or Slang profile, as in `lib_6_3`.
    fn profile(self, profile: impl Into<String>) {
        self.set(Some(profile.into()), |shader| &mut shader.compile.profile)
    }

    /// What to add to HLSL's `b`, `t`, `s` and `u` registers to get their bindings.
    fn register_shifts(self, b: u32, t: u32, s: u32, u: u32) {
        self.checked(move |shader| {
            shader.compile.register_shifts = [b, t, s, u];
            let most = b.max(t).max(s).max(u);
            require(most <= MAX_REGISTER_SHIFT, || format!("a register shift may be at most {MAX_REGISTER_SHIFT}"))
        })
    }

    /// Adds a WESL package to import from: a folder of modules, or a folder with a `wesl.toml`.
    #[doc(alias = "packages")]
    fn package(self, name: impl Into<String>, folder: impl Into<PathBuf>) {
        let package = (name.into(), folder.into());
        self.with(move |shader| shader.compile.packages.push(package.clone()))
    }

    /// What to write for each shader. The default is SPIR-V alone.
    fn emit(self, forms: impl IntoIterator<Item = Emit>) {
        let forms = Vec::from_iter(forms);
        self.checked(move |shader| {
            shader.compile.emit = Emitted { spirv: forms.contains(&Emit::Spirv), wgsl: forms.contains(&Emit::Wgsl) };
            require(!forms.is_empty(), || "`emit` needs SPIR-V, WGSL or both".into())
        })
    }

    /// The APIs that each shader must translate for, and fit the default limits of. Needs the `translate` feature.
    fn targets(self, targets: impl IntoIterator<Item = Target>) {
        let sorted = std::collections::BTreeSet::from_iter(targets);
        self.set(Vec::from_iter(sorted), |shader| &mut shader.compile.targets)
    }

    /// What an access out of bounds does in SPIR-V that is compiled from WGSL.
    fn bounds_checks(self, checks: BoundsChecks) {
        self.set(checks, |shader| &mut shader.compile.bounds_checks)
    }

    /// Negates the position's Y in SPIR-V that is compiled from WGSL, since Vulkan's points down.
    fn flip_y(self, on: bool) {
        self.set(on, |shader| &mut shader.compile.flip_y)
    }

    /// Writes a point size of 1 in SPIR-V that is compiled from WGSL. Vulkan needs one to draw points.
    fn point_size(self, on: bool) {
        self.set(on, |shader| &mut shader.compile.point_size)
    }

    /// Makes each combined image sampler a texture and a sampler; see
    /// [`split_combined_image_samplers`](crate::edit::split_combined_image_samplers).
    fn split_combined_image_sampler(self, on: bool) {
        self.set(on, |shader| &mut shader.split_samplers)
    }

    /// Has the compiler emit source lines.
    fn debug_info(self, on: bool) {
        self.set(on, |shader| &mut shader.compile.debug_info)
    }

    /// How long a compiler may run on one shader.
    fn time_limit(self, limit: Duration) {
        self.set(Some(limit), |shader| &mut shader.compile.time_limit)
    }

    /// Adds an axis to the matrix of variants: one for each value of a macro.
    #[doc(alias = "variants")]
    fn vary_define(self, name: impl Into<String>, values: impl IntoIterator<Item = impl Display>) {
        self.axis(name.into(), values.into_iter().map(to_value).collect(), false)
    }

    /// Adds an axis to the matrix of variants: one for each value of a specialization constant, which is frozen.
    #[doc(alias = "variants")]
    fn vary_constant(self, constant: impl Display, values: impl IntoIterator<Item = impl Display>) {
        self.axis(constant.to_string(), values.into_iter().map(to_value).collect(), true)
    }

    /// Leaves out of the matrix of variants each combination that has all of these values. Name the axes first.
    #[doc(alias = "variants")]
    fn exclude_variants(self, values: &[(&str, &str)]) {
        let rule: Vec<_> = values.iter().map(|pair| (pair.0.to_owned(), vec![to_value(pair.1)])).collect();
        self.checked(move |shader| match &mut shader.compile.variants {
            Variants::Matrix { exclude, .. } => {
                exclude.push(rule.clone());
                Ok(())
            }
            _ => require(false, || "`exclude_variants` needs a matrix of variants before it".into()),
        })
    }

    /// Adds to the list of variants one with these macros and frozen specialization constants. A shader has a list
    /// or a matrix, whichever was set last.
    #[doc(alias = "variants")]
    fn variant(self, name: impl Into<String>, defines: &[(&str, &str)], constants: &[(&str, &str)]) {
        let owned = |pairs: &[(&str, &str)]| pairs.iter().map(|pair| (pair.0.to_owned(), to_value(pair.1))).collect();
        let row = Row { name: name.into(), defines: owned(defines), constants: owned(constants), target: None };
        self.with(move |shader| match &mut shader.compile.variants {
            Variants::List(rows) => rows.push(row.clone()),
            other => *other = Variants::List(vec![row.clone()]),
        })
    }
}

impl Settings {
    fn parsed<T>(
        self,
        text: &str,
        set: impl Fn(&mut ShaderOptions, T) + Send + Sync + 'static,
    ) -> Self
    where
        T: std::str::FromStr<Err = Error>,
    {
        let text = text.to_owned();
        self.checked(move |shader| text.parse().map(|value| set(shader, value)))
    }

    fn axis(self, name: String, values: Vec<Value>, is_constant: bool) -> Self {
        self.with(move |shader| {
            let (mut defines, mut constants, exclude) =
                match std::mem::take(&mut shader.compile.variants) {
                    Variants::Matrix {
                        defines,
                        constants,
                        exclude,
                    } => (defines, constants, exclude),
                    _ => Default::default(),
                };
            let axes = if is_constant {
                &mut constants
            } else {
                &mut defines
            };
            axes.retain(|axis| axis.0 != name);
            axes.push((name.clone(), values.clone()));
            shader.compile.variants = Variants::Matrix {
                defines,
                constants,
                exclude,
            };
        })
    }
}

pub(super) fn require(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Settings, message()))
    }
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

fn to_value(value: impl Display) -> Value {
    let text = value.to_string();
    text.parse().map_or(Value::Text(text), Value::Bool)
}
