//! The rows of the settings for compiling sources.

use std::time::Duration;

use super::values::{amount, compiler_paths, named, value};
use super::{Cached, Flag, Setting};
use crate::compile::{BoundsChecks, Emit, MAX_REGISTER_SHIFT, REGISTER_KINDS, is_identifier};
use crate::config::Settings;
use crate::config::document::Node;

pub(super) const COMPILING: &[Setting] = &[
    Setting::shader(
        "defines",
        "{ LIGHTS = 4, FOG = true }",
        Cached::ByEffect,
        |settings, node| {
            let defines = named(node, value)?;
            Ok(settings.with(move |shader| shader.compile.defines.extend_from_slice(&defines)))
        },
    )
    .with_flag(Flag::Other("define"))
    .doc("Macros. `false` leaves one undefined"),
    Setting::shader(
        "include-dirs",
        r#"["../common"]"#,
        Cached::ByEffect,
        |settings, node| {
            let folders = node.each(Node::path)?.into_iter();
            Ok(folders.fold(settings, Settings::include_dir))
        },
    )
    .with_flag(Flag::Other("include-dir"))
    .doc("Where else to look for includes"),
    Setting::shader(
        "language",
        r#""hlsl""#,
        Cached::ByEffect,
        |settings, node| {
            Ok(settings.set(Some(node.parsed()?), |shader| &mut shader.compile.language))
        },
    )
    .doc("The language of a file whose name does not tell"),
    Setting::shader(
        "stage",
        r#""fragment""#,
        Cached::ByEffect,
        |settings, node| Ok(settings.set(Some(node.parsed()?), |shader| &mut shader.compile.stage)),
    )
    .doc("The stage of a file whose name and text do not tell"),
    Setting::shader(
        "entry-points",
        r#"["VSMain:vertex", "PSMain:ps_6_0"]"#,
        Cached::ByEffect,
        |settings, node| {
            let entry_points = node.each(Node::parsed)?;
            Ok(settings.set(entry_points, |shader| &mut shader.compile.entry_points))
        },
    )
    .doc("The entry points of an HLSL, Slang or WGSL file"),
    Setting::shader(
        "profile",
        r#""lib_6_3""#,
        Cached::ByEffect,
        |settings, node| Ok(settings.profile(node.string()?)),
    )
    .doc("The HLSL or Slang profile"),
    Setting::shader(
        "compiler",
        r#""glslc""#,
        Cached::ByEffect,
        |settings, node| {
            Ok(settings.set(Some(node.parsed()?), |shader| &mut shader.compile.compiler))
        },
    )
    .doc("Which compiler to use, where several would do"),
    Setting::shader(
        "compiler-paths",
        r#"{ dxc = "tools/dxc" }"#,
        Cached::ByEffect,
        compiler_paths,
    )
    .doc("Where compilers are installed"),
    Setting::shader(
        "compiler-args",
        r#"["-Werror"]"#,
        Cached::ByEffect,
        |settings, node| {
            let settings = settings.compiler_args(node.each(Node::string)?);
            Ok(settings.set(node.folder().to_owned(), |shader| &mut shader.compile.arguments_folder))
        },
    )
    .doc("More arguments for the compiler. They pass through no shell, and an `-I` counts as one of `include-dirs`"),
    Setting::shader(
        "register-shifts",
        "{ t = 16, s = 32, u = 48 }",
        Cached::ByEffect,
        |settings, node| {
            let node = node.with_keys(&REGISTER_KINDS)?;
            let shift = |node: Node| {
                let number = node.count().ok().filter(|&it| it <= MAX_REGISTER_SHIFT);
                number.ok_or_else(|| node.expected(&format!("a number up to {MAX_REGISTER_SHIFT}")))
            };
            let [b, t, s, u] = REGISTER_KINDS.map(|kind| node.optional(kind, shift).map(Option::unwrap_or_default));
            Ok(settings.register_shifts(b?, t?, s?, u?))
        },
    )
    .doc("What to add to HLSL's `b`, `t`, `s` and `u` registers to get their bindings"),
    Setting::shader(
        "packages",
        r#"{ noise = "../noise/shaders" }"#,
        Cached::ByEffect,
        |settings, node| {
            let add = |all: Settings, entry: Node| {
                if !is_identifier(entry.key) {
                    return Err(entry.fault("a package's name is letters, digits and `_`"));
                }
                Ok(all.package(entry.key, entry.path()?))
            };
            node.entries()?.into_iter().try_fold(settings, add)
        },
    )
    .doc("The WESL packages to import from. Each is a folder of modules, or a folder with a `wesl.toml`"),
    Setting::shader("emit", r#"["spirv", "wgsl"]"#, Cached::ByEffect, |settings, node| {
        let forms: Vec<Emit> = node.each(Node::parsed)?;
        if forms.is_empty() {
            return Err(node.expected("`spirv`, `wgsl` or both"));
        }
        Ok(settings.emit(forms))
    })
    .by_default(r#"`["spirv"]`"#)
    .with_flag(Flag::List("FORMS"))
    .doc("What to write for each shader: spirv, wgsl or both. See [WGSL](wgsl.md#linked-output)"),
    Setting::shader("targets", r#"["webgpu", "webgl2"]"#, Cached::ByEffect, |settings, node| {
        Ok(settings.targets(node.each(Node::parsed)?))
    })
    .with_flag(Flag::List("TARGETS"))
    .doc("The APIs that each shader must run on: webgpu, webgl2, metal, dx12 or vulkan. See [WGSL](wgsl.md#targets)"),
    Setting::shader(
        "bounds-checks",
        r#""clamp""#,
        Cached::Compile(|shader| &shader.compile.bounds_checks),
        |settings, node| {
            let switched = |on| if on { BoundsChecks::Clamp } else { BoundsChecks::Off };
            Ok(settings.bounds_checks(node.boolean().map(switched).or_else(|_| node.parsed())?))
        },
    )
    .by_default(r#"`"off"`"#)
    .doc("In SPIR-V from WGSL, `clamp` keeps each index in bounds, and `zero` reads zero and skips the write"),
    switch!("flip-y", compile.flip_y, Compile).doc("In SPIR-V from WGSL, negate the position's Y, since Vulkan's points down"),
    switch!("point-size", compile.point_size, Compile)
        .doc("In SPIR-V from WGSL, write the point size of 1 that Vulkan needs to draw points"),
    switch!("split-combined-image-sampler", split_samplers, Optimize)
        .with_flag(Flag::Switch)
        .doc("Make each combined image sampler a texture, and a sampler 100 bindings after it. Emitting WGSL turns this on"),
    switch!("debug-info", compile.debug_info, Compile).doc("Have the compiler emit source lines"),
    Setting::shader("time-limit", "30", Cached::Never, |settings, node| {
        const SECONDS: &str = "a number of seconds above 0";
        let limit = Duration::try_from_secs_f64(amount(node, "s", SECONDS)?)
            .ok()
            .filter(|limit| !limit.is_zero());
        Ok(settings.time_limit(limit.ok_or_else(|| node.expected(SECONDS))?))
    })
    .by_default("`120`")
    .doc("The seconds that a compiler may take on one shader"),
];
