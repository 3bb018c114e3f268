//! One run in the manner of spirv-opt: flags and words in, words out.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::{Flags, Optimizer, Plan, ReadConfig, blame};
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
    run(&Flags::parse(flags, config)?, read()?, log, warn)
}

pub(super) fn run(
    flags: &Flags,
    words: Vec<u32>,
    log: &mut dyn FnMut(&str),
    warn: &mut dyn FnMut(&str),
) -> Result<Vec<u32>> {
    let mut module = Module::parse(words)?;
    let (mut validator, mut optimizer, mut options) =
        (Validator::default(), Optimizer::default(), flags.validation);
    options.before_legalization |= flags.legalizes();
    // spirv-opt asks for Vulkan's rules only if it is given a Vulkan target.
    options.vulkan_rules_warn |= options.target.is_none();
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
    options.vulkan_rules_warn &= !warnings.is_empty() || options.before_legalization;

    let (stages, mut plan) = (&flags.plan.stages, flags.plan.clone());
    if flags.validate_after_all {
        plan.verify_each_pass(
            !(flags.skip_validation
                || options.before_legalization
                || options.relax_logical_pointer),
        );
    }
    for (at, stage) in stages.iter().enumerate() {
        if flags.print_all {
            log(&format!(
                "; Before {}\n{}\n",
                stage.name,
                text::listing(&module, &Default::default())
            ));
        }
        plan.stages = vec![stage.clone()];
        let (mut words, start) = (Vec::new(), flags.time_report.then(Instant::now));
        let run = panic::catch_unwind(AssertUnwindSafe(|| {
            optimizer.run(&module, &plan, &mut words)
        }));
        Some(optimizer.take_log())
            .filter(|printed| !printed.is_empty())
            .inspect(|printed| log(printed));
        run.unwrap_or_else(|_| {
            Err(our_fault(
                optimizer.trace().last().unwrap_or("rewrite"),
                "panicked",
            ))
        })?;
        if let Some(start) = start {
            log(&format!(
                "{:<36}{:>10.3} ms\n",
                stage.name,
                start.elapsed().as_secs_f64() * 1e3
            ));
        }
        let is_checked = at + 1 == stages.len() || flags.validate_after_all;
        let mut accept = |words: Vec<u32>| {
            let output = Module::parse(words)?;
            if is_checked {
                check(&output, &options)?;
            }
            if is_checked && !flags.skip_validation && !options.before_legalization {
                validate::check_handles(&module, &output)?;
            }
            Ok(output)
        };
        module = accept(words).map_err(|error| {
            if stages[..=at]
                .iter()
                .any(|stage| !stage.specialization.is_empty())
            {
                return Error::new(
                    ErrorKind::Invalid,
                    format!("the module is invalid once it is specialized: {error}"),
                );
            }
            let mut fault_of = |plan: &Plan| {
                let mut words = Vec::new();
                optimizer
                    .run(&module, plan, &mut words)
                    .and_then(|()| accept(words))
                    .err()
            };
            let (pass, error) = blame(&module, &plan, &mut fault_of).unwrap_or((stage.name, error));
            our_fault(pass, &format!("left an invalid module: {error}"))
        })?;
    }
    if flags.legalizes() && !flags.validation.before_legalization {
        options.before_legalization = false;
        let illegal = |error: Error| {
            Error::new(
                ErrorKind::Invalid,
                format!(
                    "legalization cannot mend this: {error}\nif a specialization constant decides it, put --freeze-spec-const first"
                ),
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

fn our_fault(pass: &str, what: &str) -> Error {
    Error::new(
        ErrorKind::Internal,
        format!("a bug in shaderpipe: the pass `{pass}` {what}"),
    )
}
