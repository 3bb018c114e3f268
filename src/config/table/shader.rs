//! The rows of the settings for what is done with a module once it is compiled.

use super::values::{amount, passes, variants, verify, wrapper_edit};
use super::{Cached, Flag, Setting};
use crate::config::Settings;
use crate::config::document::Node;

pub(super) const OPTIMIZING: &[Setting] = &[
    Setting::shader("preset", r#""size""#, Cached::ByEffect, |settings, node| {
        Ok(settings.preset(node.parsed()?))
    })
    .by_default("`\"performance\"`")
    .with_flag(Flag::Value("PRESET"))
    .doc("How hard to optimize: `none`, `light`, `performance` or `size`. See [the optimizer](optimizer.md)"),
    Setting::shader("passes", r#"["--ssa-rewrite", "--ccp"]"#, Cached::ByEffect, passes)
        .with_flag(Flag::Value("FLAGS"))
        .doc("spirv-opt's flags, in place of a preset. See [below](#a-pipeline-of-flags)"),
    Setting::shader("verify", "8", Cached::ByEffect, verify)
        .by_default("3 in a build, 32 in `check`")
        .with_flag(Flag::Value("off|SEEDS"))
        .local()
        .doc("On how many seeds to test each optimized shader that is not proved, or `off` for neither. See [verification](verification.md)"),
    Setting::shader("strict", "true", Cached::Never, |settings, node| Ok(settings.strict(node.boolean()?)))
        .by_default("`false`")
        .with_flag(Flag::Switch)
        .doc("Fail on a shader whose verification is inconclusive"),
    Setting::shader("lint", "true", Cached::ByEffect, |settings, node| Ok(settings.lint(node.boolean()?)))
        .by_default("`false`")
        .with_flag(Flag::Switch)
        .doc("Warn of races, stray accesses and other faults in the shaders themselves. See [lints](lints.md)"),
    Setting::shader("allow", r#"["race"]"#, Cached::ByEffect, |settings, node| {
        let known: Vec<_> = crate::config::options::lint_codes().map(|code| (code, code)).collect();
        let codes = node.each(|item| item.one_of(&known))?;
        Ok(codes.into_iter().fold(settings, Settings::allow))
    })
    .with_flag(Flag::List("LINTS"))
    .doc("The lints not to warn of. An override adds to the list"),
    switch!("strip-debug", optimizer.strip_debug, Optimize)
        .with_flag(Flag::Switch)
        .doc("Remove names and source lines. Generated Rust keeps its names"),
    switch!("drop-unused-bindings", optimizer.drop_unused_bindings, Optimize)
        .with_flag(Flag::Switch)
        .doc("Remove the bindings that no code uses"),
    switch!("drop-unused-interface", optimizer.drop_unused_interface, Optimize)
        .with_flag(Flag::Switch)
        .doc("Remove the stage inputs and outputs that no code uses"),
    switch!("inexact-floats", optimizer.inexact_floats, Optimize)
        .with_flag(Flag::Switch)
        .doc("Allow float rewrites that may change a value's last bits"),
    switch!("legalize", optimizer.legalize, Optimize)
        .by_default("`true` for HLSL sources")
        .doc("Make an HLSL front end's raw output legal"),
    Setting::shader("budget", "25", Cached::Never, |settings, node| {
        Ok(settings.budget(amount(node, "%", "a percentage, 0 or more")?))
    })
    .by_default("`10`")
    .with_flag(Flag::Value("PERCENT"))
    .for_check()
    .doc("By how many percent a module may grow past its size in the lock file. See [CI](ci.md)"),
];

pub(super) const EDITING: &[Setting] = &[
    Setting::shader(
        "spec-defaults",
        "{ SAMPLES = 4, 7 = true }",
        Cached::Optimize(|shader| &shader.specialization.defaults),
        |settings, node| {
            let mut entries = node.entries()?.into_iter();
            entries.try_fold(settings, |all, entry| {
                Ok(all.spec_default(entry.key, entry.scalar()?))
            })
        },
    )
    .with_flag(Flag::Other("specialize"))
    .doc("New defaults for specialization constants, by name or id"),
    Setting::shader(
        "freeze",
        r#"["SAMPLES"]"#,
        Cached::Optimize(|shader| &shader.specialization),
        |settings, node| match node.boolean() {
            Ok(all) => Ok(settings.freeze_all(all)),
            Err(_) => {
                let constants = node.each(Node::scalar)?.into_iter();
                Ok(constants.fold(settings.freeze_all(false), Settings::freeze))
            }
        },
    )
    .with_flag(Flag::Other("specialize"))
    .doc("Make these constants plain, or with `true` all of them, then fold and prune"),
    Setting::shader(
        "variants",
        "{ defines = { FOG = [false, true] }, constants = { SAMPLES = [1, 4] } }",
        Cached::ByEffect,
        |settings, node| Ok(settings.set(variants(node)?, |shader| &mut shader.compile.variants)),
    )
    .doc("One module for each combination, with the constants frozen. A list gives one for each row: `[{ name = \"low\", defines = {}, constants = {}, target-env = \"vulkan1.1\" }]`"),
    Setting::shader(
        "remap",
        r#"["0:1=2:3", "1=4"]"#,
        Cached::Optimize(|shader| &shader.remap),
        |settings, node| Ok(settings.remap(node.each(Node::parsed)?)),
    )
    .doc("Move a `set:binding`, or a whole set"),
    Setting::shader(
        "wrappers",
        r#"{ table = "wrappers.tsv", mode = "drop", strip-all = false }"#,
        Cached::ByEffect,
        wrapper_edit,
    )
    .doc("Remove the wrapper functions that a table lists. `false` undoes an earlier setting; see [wrappers](wrappers.md)"),
];

pub(super) const VALIDATING: &[Setting] = &[
    Setting::shader(
        "target-env",
        r#""vulkan1.3""#,
        Cached::Optimize(|shader| &shader.validation.target),
        |settings, node| Ok(settings.target_env(node.parsed()?)),
    )
    .with_flag(Flag::Value("ENV"))
    .doc("`vulkan1.0` to `vulkan1.4`, `vulkan1.1spv1.4`, or `spv1.0` to `spv1.6`. With none, sources compile for Vulkan 1.2, and modules are held to Vulkan 1.4 with scalar block layout, or to plain SPIR-V if they are libraries or kernels"),
    Setting::shader(
        "vulkan-rules",
        r#""warn""#,
        Cached::Optimize(|shader| &shader.validation.vulkan_rules_warn),
        |settings, node| {
            Ok(settings.vulkan_rules_warn(node.one_of(&[("deny", false), ("warn", true)])?))
        },
    )
    .by_default("`\"deny\"`")
    .doc("`\"warn\"` lowers the rules that only Vulkan has to warnings"),
    switch!("spirv-val", spirv_val, Optimize)
        .local()
        .doc("Also run the installed spirv-val, before and after optimizing"),
    switch!("scalar-block-layout", validation.scalar_block_layout, Optimize)
        .with_flag(Flag::Switch)
        .doc("Allow scalar block layout"),
    switch!("workgroup-scalar-block-layout", validation.workgroup_scalar_block_layout, Optimize)
        .doc("Allow scalar layout in blocks of workgroup memory"),
    switch!("relax-block-layout", validation.relax_block_layout, Optimize)
        .doc("Allow relaxed block layout under Vulkan 1.0"),
    switch!("uniform-buffer-standard-layout", validation.uniform_buffer_standard_layout, Optimize)
        .doc("Let uniform buffers be laid out as storage buffers are"),
    switch!("relax-struct-store", validation.relax_struct_store, Optimize)
        .doc("Allow a store of a struct through a pointer to another of the same layout"),
    switch!("allow-offset-texture-operand", validation.allow_offset_texture_operand, Optimize)
        .doc("Allow the Offset texture operand outside gathers"),
];
