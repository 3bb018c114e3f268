//! A source with variants: a module for each, and typed keys to choose one.

use std::collections::{HashMap, HashSet};

use super::code::{Code, emit};
use super::names::{self, Scope};
use super::{Entry, Generator, Pipeline};

/// A key, with the values that the variants give it. `None` is for a variant that lacks the key.
struct Axis<'a> {
    key: &'a str,
    field: String,
    ty: String,
    values: Vec<Option<&'a str>>,
    /// The Rust expression for each value.
    expressions: HashMap<Option<&'a str>, String>,
}

fn value_of<'a>(entry: &'a Entry, key: &str) -> Option<&'a str> {
    entry
        .variant
        .iter()
        .find(|pair| pair.0 == key)
        .map(|pair| pair.1.as_str())
}

impl<'a> Axis<'a> {
    /// Writes the axis's enum, unless it is a switch, which takes a `bool`.
    fn new(
        key: &'a str,
        field: String,
        entries: &[&'a Entry],
        types: &mut Scope,
        code: &mut Code,
    ) -> Self {
        let mut seen = HashSet::new();
        let values: Vec<_> = entries
            .iter()
            .map(|entry| value_of(entry, key))
            .filter(|&value| seen.insert(value))
            .collect();
        let is_on = |value: &Option<&str>| matches!(value, Some("true" | "1"));
        let is_off = |value: &Option<&str>| matches!(value, None | Some("false" | "0"));
        if values.len() == 2 && values.iter().any(is_on) && values.iter().any(is_off) {
            let expressions = values
                .iter()
                .map(|value| (*value, is_on(value).to_string()))
                .collect();
            return Self {
                key,
                field,
                ty: "bool".into(),
                values,
                expressions,
            };
        }
        let (ty, mut scope, mut expressions) = (
            types.claim(names::camel(key, "axis")),
            Scope::default(),
            HashMap::new(),
        );
        emit!(
            code,
            "/// The values of `Key::{field}`.\n#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n#[allow(missing_docs)]"
        );
        code.block(&format!("pub enum {ty}"), |code| {
            for &value in &values {
                let name = scope.claim(value.map_or("Unset".into(), |value| {
                    names::camel(&signed(value), "empty")
                }));
                emit!(code, "{name},");
                expressions.insert(value, format!("{ty}::{name}"));
            }
        });
        Self {
            key,
            field,
            ty,
            values,
            expressions,
        }
    }
}

/// Spells out a number's sign, which an identifier would lose.
fn signed(value: &str) -> String {
    value
        .strip_prefix('-')
        .map_or_else(|| value.into(), |rest| format!("minus {rest}"))
}

fn module_name(entry: &Entry) -> String {
    let words = entry.variant.iter().map(|(key, value)| match key.as_str() {
        "variant" | "entry" => signed(value),
        _ => format!("{key} {}", signed(value)),
    });
    names::snake(&Vec::from_iter(words).join(" "), "plain")
}

impl<'a> Generator<'a> {
    pub(super) fn variants(
        &mut self,
        entries: &[&'a Entry<'a>],
        path: &mut Vec<String>,
        code: &mut Code,
    ) {
        let (mut types, mut fields, mut axes) =
            (Scope::default(), Scope::default(), Vec::<Axis>::new());
        types.claim("Key".into());
        for (key, _) in entries.iter().flat_map(|entry| &entry.variant) {
            if axes.iter().all(|axis| axis.key != key) {
                axes.push(Axis::new(
                    key,
                    fields.claim(names::snake(key, "axis")),
                    entries,
                    &mut types,
                    code,
                ));
            }
        }
        emit!(
            code,
            "/// Chooses a variant.\n#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n#[allow(missing_docs)]"
        );
        code.block("pub struct Key", |code| {
            axes.iter()
                .for_each(|axis| emit!(code, "pub {}: {},", axis.field, axis.ty))
        });

        let mut scope = Scope::default();
        let modules: Vec<_> = entries
            .iter()
            .map(|entry| scope.claim(module_name(entry)))
            .collect();
        selectors(
            entries,
            &modules,
            &axes,
            &"super::".repeat(path.len()),
            code,
        );

        let reflections: Vec<_> = entries.iter().map(|entry| self.reflection(entry)).collect();
        let types: Vec<_> = entries
            .iter()
            .zip(&reflections)
            .map(|(entry, found)| self.types(entry, found.as_ref(), types.clone()))
            .collect();
        // Where the variants agree, one value of a block's type serves them all.
        let is_shared = types.iter().all(|other| other.structs == types[0].structs);
        emit!(code, "use {}_support as _s;", "super::".repeat(path.len()));
        if is_shared {
            code.append(&types[0].structs);
        }
        if types
            .iter()
            .all(|other| other.constants == types[0].constants)
            && !modules.iter().any(|name| name == "constant")
        {
            code.append(&types[0].constants);
        }
        let keys = entries.iter().map(|entry| key(entry, &axes));
        let pipelines = types
            .iter()
            .zip(keys)
            .zip(&modules)
            .map(|((types, key), module)| (&types.pipeline, key, module.as_str()));
        Pipeline::write_for_variants(
            &Vec::from_iter(pipelines),
            has_every_key(entries, &axes),
            code,
        );
        for (index, name) in modules.into_iter().enumerate() {
            let head = format!("/// A variant.\npub mod {name}");
            path.push(name);
            code.block(&head, |code| {
                self.shader(
                    entries[index],
                    reflections[index].as_ref(),
                    &types[index],
                    path,
                    code,
                );
                code.append(&types[index].constants);
                if !is_shared {
                    code.append(&types[index].structs);
                }
                types[index].pipeline.write(code);
            });
            path.pop();
        }
    }
}

/// The literal of a variant's `Key`.
fn key(entry: &Entry, axes: &[Axis]) -> String {
    let fields = axes.iter().map(|axis| {
        format!(
            "{}: {}",
            axis.field,
            axis.expressions[&value_of(entry, axis.key)]
        )
    });
    format!("Key {{ {} }}", Vec::from_iter(fields).join(", "))
}

fn has_every_key(entries: &[&Entry], axes: &[Axis]) -> bool {
    let counts = axes.iter().map(|axis| axis.values.len());
    counts.fold(1, usize::saturating_mul) == entries.len()
}

/// `KEYS`, `get`, and `select` where every key has a variant.
fn selectors(entries: &[&Entry], modules: &[String], axes: &[Axis], root: &str, code: &mut Code) {
    let key = |entry: &&Entry| key(entry, axes);
    emit!(code, "/// The key of each variant.");
    code.list("pub const KEYS: &[Key]", entries.iter().map(key));

    let shader = format!("&'static {root}_support::Shader");
    let get =
        "/// The variant with this key, if there is one.\n#[must_use]\npub const fn get(key: Key)";
    let get = format!("{get} -> ::core::option::Option<{shader}>");
    let arms = |code: &mut Code, open: &str, close: &str| {
        for (entry, module) in entries.iter().zip(modules) {
            emit!(
                code,
                "{} => {open}&self::{module}::SHADER{close},",
                key(entry)
            );
        }
    };
    if has_every_key(entries, axes) {
        let select = format!(
            "/// The variant with this key.\n#[must_use]\npub const fn select(key: Key) -> {shader}"
        );
        code.block(&select, |code| {
            code.block("match key", |code| arms(code, "", ""))
        });
        code.block(&get, |code| emit!(code, "Some(select(key))"));
    } else {
        code.block(&get, |code| {
            code.block("match key", |code| {
                arms(code, "Some(", ")");
                emit!(code, "_ => None,");
            });
        });
    }
}
