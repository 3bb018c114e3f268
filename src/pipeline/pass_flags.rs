//! The flags in the `passes` setting that are not passes. Each does its job, or gets a warning.

use crate::config::ShaderOptions;
use crate::opt::Flags;

/// Turns on the settings that `flags` stand for. Gives a warning for each flag that a build cannot obey.
pub(super) fn apply(flags: &Flags, options: &mut ShaderOptions) -> Vec<String> {
    // The pattern names each field, so that a new flag cannot go unheeded.
    let &Flags {
        ref plan,
        validation: asked,
        skip_validation,
        validate_after_all,
        print_all,
        time_report,
    } = flags;
    let (optimizer, validation) = (&mut options.optimizer, &mut options.validation);
    optimizer.legalize |= flags.legalizes();
    optimizer.inexact_floats |= plan.inexact_floats;
    validation.relax_block_layout |= asked.relax_block_layout;
    validation.relax_logical_pointer |= asked.relax_logical_pointer;
    validation.relax_struct_store |= asked.relax_struct_store;
    validation.scalar_block_layout |= asked.scalar_block_layout;
    validation.skip_block_layout |= asked.skip_block_layout;
    validation.workgroup_scalar_block_layout |= asked.workgroup_scalar_block_layout;

    let idle = [
        (
            skip_validation,
            "--skip-validation",
            "a build always validates; to relax the rules, set `vulkan-rules = \"warn\"` or `scalar-block-layout`",
        ),
        (
            validate_after_all,
            "--validate-after-all",
            "a build validates the result, and looks for the pass at fault if it must; for a second opinion, set `spirv-val = true`",
        ),
        (
            print_all,
            "--print-all",
            "set `report` to an .html file to see each module before and after, or run `cargo shaderpipe opt`",
        ),
        (plan.prints(), "--print-after", "run `cargo shaderpipe opt`"),
        (
            asked.before_legalization && !optimizer.legalize,
            "--before-hlsl-legalization",
            "a build ships only legal modules; set `legalize = true`",
        ),
        (
            time_report,
            "--time-report",
            "set `report` to a .json file for each shader's time, or run `cargo shaderpipe opt`",
        ),
        (
            plan.preserve_bindings && optimizer.drop_unused_bindings,
            "--preserve-bindings",
            "turn off the setting `drop-unused-bindings`",
        ),
        (
            plan.preserve_interface && optimizer.drop_unused_interface,
            "--preserve-interface",
            "turn off the setting `drop-unused-interface`",
        ),
    ];
    let idle = idle.into_iter().filter(|row| row.0);
    let mut warnings: Vec<String> = idle
        .map(|(_, flag, advice)| format!("{flag} has no effect in `passes`: {advice}"))
        .collect();
    if let Some(target) = asked.target {
        if let Some(set) = validation.target.filter(|&set| set != target) {
            warnings.push(format!(
                "--target-env={target} in `passes` takes the place of `target-env = \"{set}\"`; keep only the setting"
            ));
        }
        (options.compile.target, validation.target) = (Some(target), Some(target));
    }
    warnings
}
