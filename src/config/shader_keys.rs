//! The TOML keys of the settings that can differ from shader to shader.

use std::time::Duration;

use super::Settings;
use super::document::Node;
use super::settings::MAX_SEEDS;
use crate::compile::{Row, Value, Variants};
use crate::edit::wrappers;
use crate::error::Result;
use crate::optimize::parse_flags;

type Reader = fn(Settings, Node) -> Result<Settings>;

pub(super) const SHADER_KEYS: &[(&str, Reader)] = &[
    ("preset", |settings, node| {
        Ok(settings.preset(node.parsed()?))
    }),
    ("passes", passes),
    ("target-env", |settings, node| {
        Ok(settings.target_env(node.parsed()?))
    }),
    ("verify", verify),
    ("strip-debug", |settings, node| {
        Ok(settings.strip_debug(node.boolean()?))
    }),
    ("drop-unused-bindings", |settings, node| {
        Ok(settings.drop_unused_bindings(node.boolean()?))
    }),
    ("drop-unused-interface", |settings, node| {
        Ok(settings.drop_unused_interface(node.boolean()?))
    }),
    ("inexact-floats", |settings, node| {
        Ok(settings.inexact_floats(node.boolean()?))
    }),
    ("legalize", |settings, node| {
        Ok(settings.legalize(node.boolean()?))
    }),
    ("spec-defaults", |settings, node| {
        node.entries()?
            .into_iter()
            .try_fold(settings, |all, entry| {
                Ok(all.spec_default(entry.key, entry.scalar()?))
            })
    }),
    ("freeze", |settings, node| match node.boolean() {
        Ok(all) => Ok(settings.freeze_all(all)),
        Err(_) => Ok(node
            .each(Node::scalar)?
            .into_iter()
            .fold(settings.freeze_all(false), Settings::freeze)),
    }),
    ("wrappers", wrapper_edit),
    ("remap", |settings, node| {
        Ok(settings.remap(node.each(Node::parsed)?))
    }),
    ("scalar-block-layout", |settings, node| {
        Ok(settings.scalar_block_layout(node.boolean()?))
    }),
    ("workgroup-scalar-block-layout", |settings, node| {
        Ok(settings.workgroup_scalar_block_layout(node.boolean()?))
    }),
    ("relax-block-layout", |settings, node| {
        Ok(settings.relax_block_layout(node.boolean()?))
    }),
    ("uniform-buffer-standard-layout", |settings, node| {
        Ok(settings.uniform_buffer_standard_layout(node.boolean()?))
    }),
    ("relax-struct-store", |settings, node| {
        Ok(settings.relax_struct_store(node.boolean()?))
    }),
    ("allow-offset-texture-operand", |settings, node| {
        Ok(settings.allow_offset_texture_operand(node.boolean()?))
    }),
    ("vulkan-rules", |settings, node| {
        Ok(settings.vulkan_rules_warn(node.one_of(&[("deny", false), ("warn", true)])?))
    }),
    ("spirv-val", |settings, node| {
        Ok(settings.spirv_val(node.boolean()?))
    }),
    ("budget", |settings, node| {
        Ok(settings.budget(amount(node, "%", "a percentage, 0 or more")?))
    }),
    ("defines", |settings, node| {
        let defines = named(node, value)?;
        Ok(settings.with(move |shader| shader.compile.defines.extend_from_slice(&defines)))
    }),
    ("include-dirs", |settings, node| {
        Ok(node
            .each(Node::path)?
            .into_iter()
            .fold(settings, Settings::include_dir))
    }),
    ("language", |settings, node| {
        Ok(settings.set(Some(node.parsed()?), |shader| &mut shader.compile.language))
    }),
    ("stage", |settings, node| {
        Ok(settings.set(Some(node.parsed()?), |shader| &mut shader.compile.stage))
    }),
    ("compiler", |settings, node| {
        Ok(settings.set(Some(node.parsed()?), |shader| &mut shader.compile.compiler))
    }),
    ("compiler-paths", compiler_paths),
    ("compiler-args", |settings, node| {
        Ok(settings.compiler_args(node.each(Node::string)?))
    }),
    ("entry-points", |settings, node| {
        Ok(settings.set(node.each(Node::parsed)?, |shader| {
            &mut shader.compile.entry_points
        }))
    }),
    ("profile", |settings, node| {
        Ok(settings.profile(node.string()?))
    }),
    ("debug-info", |settings, node| {
        Ok(settings.debug_info(node.boolean()?))
    }),
    ("time-limit", |settings, node| {
        const SECONDS: &str = "a number of seconds above 0";
        let limit = Duration::try_from_secs_f64(amount(node, "s", SECONDS)?)
            .ok()
            .filter(|limit| !limit.is_zero());
        Ok(settings.time_limit(limit.ok_or_else(|| node.expected(SECONDS))?))
    }),
    ("variants", |settings, node| {
        Ok(settings.set(variants(node)?, |shader| &mut shader.compile.variants))
    }),
];

fn passes(settings: Settings, node: Node) -> Result<Settings> {
    let flags: Vec<String> = match node.string() {
        Ok(line) => line.split_whitespace().map(String::from).collect(),
        Err(_) => node.each(|flag| flag.string().map(String::from))?,
    };
    node.check(parse_flags(&flags, node.folder(), &mut Vec::new()))?;
    Ok(
        settings.set(Some((flags, node.folder().to_owned())), |shader| {
            &mut shader.passes
        }),
    )
}

fn verify(settings: Settings, node: Node) -> Result<Settings> {
    match (node.scalar().unwrap_or_default().trim(), node.count()) {
        ("off" | "false", _) => Ok(settings.verify(0)),
        ("on" | "true", _) => Ok(settings.set(None, |shader| &mut shader.seeds)),
        (_, Ok(seeds)) if seeds <= MAX_SEEDS => Ok(settings.verify(seeds)),
        _ => Err(node.expected(&format!(
            "\"off\", \"on\" or a number of seeds up to {MAX_SEEDS}"
        ))),
    }
}

fn wrapper_edit(settings: Settings, node: Node) -> Result<Settings> {
    if node.boolean().is_ok_and(|on| !on) {
        return Ok(settings.set(None, |shader| &mut shader.wrappers));
    }
    let node = node.with_keys(&["table", "mode", "strip-all"])?;
    let strip_all = node.optional("strip-all", Node::boolean)?.unwrap_or(false);
    let options =
        wrappers::WrapperOptions::new(node.require("mode")?.parsed()?).strip_all(strip_all);
    Ok(settings.wrappers(node.require("table")?.path()?, options))
}

fn compiler_paths(mut settings: Settings, node: Node) -> Result<Settings> {
    for entry in node.entries()? {
        entry.check(entry.key.parse::<crate::compile::Tool>())?;
        // A bare name is for the system to find.
        let is_path = entry.string()?.contains(['/', '\\']);
        settings = settings.compiler_path(
            entry.key,
            if is_path {
                entry.path()?
            } else {
                entry.string()?.into()
            },
        );
    }
    Ok(settings)
}

fn variants(node: Node) -> Result<Variants> {
    if node.boolean().is_ok_and(|on| !on) {
        return Ok(Variants::None);
    }
    if node.is_table() {
        let node = node.with_keys(&["defines", "constants"])?;
        let axes = |key| {
            node.optional(key, |axes| named(axes, |axis| axis.each(value)))
                .map(Option::unwrap_or_default)
        };
        return Ok(Variants::Matrix {
            defines: axes("defines")?,
            constants: axes("constants")?,
        });
    }
    let rows = node.each(|row| {
        let row = row.with_keys(&["name", "defines", "constants", "target-env"])?;
        let values = |key| {
            row.optional(key, |values| named(values, value))
                .map(Option::unwrap_or_default)
        };
        Ok(Row {
            name: row.require("name")?.string()?.to_owned(),
            defines: values("defines")?,
            constants: values("constants")?,
            target: row.optional("target-env", Node::parsed)?,
        })
    });
    rows.map(Variants::List)
}

fn named<T>(table: Node, read: impl Fn(Node) -> Result<T>) -> Result<Vec<(String, T)>> {
    table
        .entries()?
        .into_iter()
        .map(|entry| Ok((entry.key.to_owned(), read(entry)?)))
        .collect()
}

fn value(node: Node) -> Result<Value> {
    node.boolean()
        .map(Value::Bool)
        .or_else(|_| node.scalar().map(Value::Text))
}

/// A number that is not negative, bare or in quotes with its `unit`.
fn amount(node: Node, unit: &str, what: &str) -> Result<f64> {
    let number = node.scalar().ok().and_then(|text| {
        text.trim()
            .trim_end_matches(unit)
            .trim()
            .parse::<f64>()
            .ok()
    });
    number
        .filter(|number| *number >= 0.0)
        .ok_or_else(|| node.expected(what))
}
