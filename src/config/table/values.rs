//! Readers of the values that take more than a line.

use crate::compile::{Row, Value, Variants};
use crate::config::Settings;
use crate::config::document::Node;
use crate::config::settings::MAX_SEEDS;
use crate::edit::wrappers;
use crate::error::Result;
use crate::optimize::parse_flags;

pub(super) fn passes(settings: Settings, node: Node) -> Result<Settings> {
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

pub(super) fn verify(settings: Settings, node: Node) -> Result<Settings> {
    match (node.scalar().unwrap_or_default().trim(), node.count()) {
        ("off" | "false", _) => Ok(settings.verify(0)),
        ("on" | "true", _) => Ok(settings.set(None, |shader| &mut shader.seeds)),
        (_, Ok(seeds)) if seeds <= MAX_SEEDS => Ok(settings.verify(seeds)),
        _ => Err(node.expected(&format!(
            "`on`, `off` or a number of seeds up to {MAX_SEEDS}"
        ))),
    }
}

pub(super) fn wrapper_edit(settings: Settings, node: Node) -> Result<Settings> {
    if node.boolean().is_ok_and(|on| !on) {
        return Ok(settings.set(None, |shader| &mut shader.wrappers));
    }
    let node = node.with_keys(&["table", "mode", "strip-all"])?;
    let strip_all = node.optional("strip-all", Node::boolean)?.unwrap_or(false);
    let options =
        wrappers::WrapperOptions::new(node.require("mode")?.parsed()?).strip_all(strip_all);
    Ok(settings.wrappers(node.require("table")?.path()?, options))
}

pub(super) fn compiler_paths(mut settings: Settings, node: Node) -> Result<Settings> {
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

pub(super) fn variants(node: Node) -> Result<Variants> {
    if node.boolean().is_ok_and(|on| !on) {
        return Ok(Variants::None);
    }
    if node.is_table() {
        let node = node.with_keys(&["defines", "constants", "exclude"])?;
        let axes = |key| {
            node.optional(key, |axes| named(axes, |axis| axis.each(value)))
                .map(Option::unwrap_or_default)
        };
        return Ok(Variants::Matrix {
            defines: axes("defines")?,
            constants: axes("constants")?,
            exclude: node
                .optional("exclude", |rules| {
                    rules.each(|rule| named(rule, |it| it.each(value)))
                })?
                .unwrap_or_default(),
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

pub(super) fn named<T>(table: Node, read: impl Fn(Node) -> Result<T>) -> Result<Vec<(String, T)>> {
    table
        .entries()?
        .into_iter()
        .map(|entry| Ok((entry.key.to_owned(), read(entry)?)))
        .collect()
}

pub(super) fn value(node: Node) -> Result<Value> {
    node.boolean()
        .map(Value::Bool)
        .or_else(|_| node.scalar().map(Value::Text))
}

/// A number that is not negative, bare or in quotes with its `unit`.
pub(super) fn amount(node: Node, unit: &str, what: &str) -> Result<f64> {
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
