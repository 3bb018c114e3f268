//! One run in the manner of spirv-opt: flags and words in, words out.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::{Flags, Optimizer, Plan, ReadConfig};
use crate::error::{Error, ErrorKind, Result};
use crate::module::Module;
use crate::text;
use crate::validate::{self, Validator};

/// Optimizes one module as `cargo shaderpipe opt` would with these flags, which are spirv-opt's.
///
/// The module is validated before and after. It is not run against its original, as it is in a build: call
/// [`compare`](crate::compare()) for that. A module that holds something newer than this release is an error of kind
/// [`Unknown`](ErrorKind::Unknown).
///
/// ```
/// let words = shaderpipe_spirv::assemble(
///     r#"OpCapability Shader
///        OpMemoryModel Logical GLSL450
///        OpEntryPoint GLCompute %main "main"
///        OpExecutionMode %main LocalSize 1 1 1
///        %void = OpTypeVoid
///        %unused = OpTypeFloat 32
///        %signature = OpTypeFunction %void
///        %main = OpFunction %void None %signature
///        %entry = OpLabel
///        OpReturn
///        OpFunctionEnd"#,
/// )?;
/// let optimized = shaderpipe_spirv::optimize(&words, &["-O", "--preserve-bindings"])?;
/// assert!(optimized.len() < words.len());
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub fn optimize(words: &[u32], flags: &[&str]) -> Result<Vec<u32>> {
    let flags: Vec<String> = flags.iter().map(|&flag| flag.to_owned()).collect();
    let mut no_files = |file: &str| {
        let message = format!(
            "-Oconfig={file} needs a file read; give its flags instead, or call `shaderpipe::optimize`"
        );
        Err(Error::new(ErrorKind::Settings, message))
    };
    optimize_with_log(
        &flags,
        &mut no_files,
        &mut || Ok(words.to_vec()),
        &mut |_| {},
        &mut |_| {},
    )
}

/// Whether `flag` takes the next argument as its value.
pub fn flag_takes_value(flag: &str) -> bool {
    Flags::takes_value(flag)
}

/// Like `optimize`. It calls `read` once the flags are known to be right, `log` with what they ask to be printed,
/// and `warn` with each warning.
pub fn optimize_with_log(
    flags: &[String],
    config: ReadConfig,
    read: &mut dyn FnMut() -> Result<Vec<u32>>,
    log: &mut dyn FnMut(&str),
    warn: &mut dyn FnMut(&str),
) -> Result<Vec<u32>> {
    let flags = Flags::parse(flags, config)?;
    let mut module = Module::parse(read()?)?;
    let (mut validator, mut optimizer) = (Validator::default(), Optimizer::default());
    let mut options = validate::Options {
        target: flags.target,
        scalar_block_layout: flags.scalar_block_layout,
        relax_struct_store: flags.relax_struct_store,
        before_legalization: flags.legalizes(),
        // spirv-opt asks for Vulkan's rules only if it is given a Vulkan target.
        vulkan_rules_warn: flags.target.is_none(),
        ..validate::Options::default()
    };
    if flags.skip_validation {
        validator.check_skeleton(&module)?;
    }
    let mut check = |module: &Module, options: &validate::Options| match flags.skip_validation {
        true => Ok(Vec::new()),
        false => validator.check(module, options),
    };
    let warnings = check(&module, &options)?;
    warnings.iter().for_each(|warning| warn(warning));
    // A module that kept Vulkan's rules so far must go on keeping them.
    options.vulkan_rules_warn &= !warnings.is_empty() || flags.legalizes();

    for (at, pass) in flags.plan.passes.iter().enumerate() {
        if flags.print_all {
            log(&format!(
                "; Before {}\n{}\n",
                pass.name,
                text::listing(&module, &Default::default())
            ));
        }
        let (plan, start) = (
            Plan {
                passes: vec![pass.clone()],
                ..flags.plan.clone()
            },
            Instant::now(),
        );
        let mut words = Vec::new();
        let run = panic::catch_unwind(AssertUnwindSafe(|| {
            optimizer.run(&module, &plan, &mut words)
        }));
        run.unwrap_or_else(|_| Err(our_fault(pass.name, "panicked")))?;
        if flags.time_report {
            log(&format!(
                "{:<36}{:>10.3} ms\n",
                pass.name,
                start.elapsed().as_secs_f64() * 1e3
            ));
        }
        let is_last = at + 1 == flags.plan.passes.len();
        let broke = |error: Error| match flags.plan.passes[..=at]
            .iter()
            .any(|pass| !pass.specialization.is_empty())
        {
            true => Error::new(
                ErrorKind::Invalid,
                format!("the module is invalid once it is specialized: {error}"),
            ),
            false => our_fault(pass.name, &format!("left an invalid module: {error}")),
        };
        module = Module::parse(words).map_err(broke)?;
        if is_last || flags.validate_after_all {
            check(&module, &options).map_err(broke)?;
        }
    }
    if flags.legalizes() {
        options.before_legalization = false;
        let illegal = |error: Error| {
            Error::new(
                ErrorKind::Invalid,
                format!("legalization cannot mend this: {error}"),
            )
        };
        check(&module, &options).map_err(illegal)?;
    }
    if flags.print_all {
        log(&format!(
            "; At the end\n{}\n",
            text::listing(&module, &Default::default())
        ));
    }
    Ok(module.words)
}

fn our_fault(pass: &str, deed: &str) -> Error {
    Error::new(
        ErrorKind::Internal,
        format!("a bug in shaderpipe: {pass} {deed}"),
    )
}
