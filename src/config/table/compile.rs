//! The rows of the settings for compiling sources.

use std::time::Duration;

use super::values::{amount, compiler_paths, named, value};
use super::{Cached, Flag, Setting};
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
    .doc("The entry points of an HLSL or Slang file"),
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
        |settings, node| Ok(settings.compiler_args(node.each(Node::string)?)),
    )
    .doc("More arguments for the compiler. They pass through no shell"),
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
