//! An interface as lines of text, to store now and compare later.

use std::fmt::{self, Write};

use super::{Binding, Block, EntryPoint, Length, Reflection, StageVariable, Struct, Type};
use crate::error::{Error, ErrorKind, Result};

/// What stands for a missing name.
pub(super) const UNNAMED: &str = "-";

/// A shader's interface in the form that locks and caches keep. Each line is a kind, a name and `key=value` pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    pub(super) items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Item {
    pub kind: String,
    /// Escaped, so that it is one word. In a member's path, `#2` is the third member, which has no name.
    pub name: String,
    pub properties: Vec<(String, String)>,
    /// An entry point's inputs and outputs, or a block's members.
    pub parts: Vec<Item>,
}

impl Item {
    fn new(kind: &str, name: &str) -> Self {
        let name = if name.is_empty() {
            UNNAMED.into()
        } else {
            escape(name)
        };
        Self {
            kind: kind.into(),
            name,
            properties: Vec::new(),
            parts: Vec::new(),
        }
    }

    fn with(mut self, key: &str, value: impl fmt::Display) -> Self {
        self.properties.push((key.into(), value.to_string()));
        self
    }

    fn with_some(self, key: &str, value: Option<impl fmt::Display>) -> Self {
        value
            .into_iter()
            .fold(self, |item, value| item.with(key, value))
    }

    fn with_members(self, layout: &Struct) -> Self {
        let mut item = self.with("size", layout.size());
        members(layout, "", 0, &mut item.parts);
        item
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.properties
            .iter()
            .find(|pair| pair.0 == key)
            .map(|pair| pair.1.as_str())
    }

    fn line(&self, indent: &str) -> String {
        let mut line = format!("{indent}{} {}", self.kind, self.name);
        self.properties
            .iter()
            .for_each(|(key, value)| _ = write!(line, " {key}={value}"));
        line
    }
}

impl Interface {
    pub fn of(reflection: &Reflection) -> Self {
        let blocks = |kind: &str, blocks: &[Block]| -> Vec<Item> {
            blocks
                .iter()
                .map(|block| Item::new(kind, &block.name).with_members(&block.layout))
                .collect()
        };
        let mut items: Vec<_> = reflection.entry_points.iter().map(entry_point).collect();
        items.extend(reflection.bindings.iter().map(binding));
        items.extend(blocks("push-constants", &reflection.push_constants));
        items.extend(blocks("shader-record", &reflection.shader_records));
        items.extend(blocks("buffer-reference", &reflection.referenced));
        items.extend(reflection.spec_constants.iter().map(|constant| {
            let item = Item::new("spec-constant", &constant.name).with("id", constant.id);
            item.with("type", constant.scalar)
                .with("default", constant.scalar.show(constant.default))
        }));
        Self { items }
    }

    /// The text, a line at a time. The parts of an entry point or block are indented below it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for item in &self.items {
            lines.push(item.line(""));
            lines.extend(item.parts.iter().map(|part| part.line("  ")));
        }
        lines
    }

    /// Reads what `lines` gave. Indentation and blank lines do not matter.
    pub fn parse<'a>(lines: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut items: Vec<Item> = Vec::new();
        for line in lines {
            let mut words = line.split_whitespace();
            let Some(kind) = words.next() else { continue };
            let malformed = || {
                Error::new(
                    ErrorKind::Malformed,
                    format!("{:?} is not a line of an interface", line.trim()),
                )
            };
            let name = words
                .next()
                .filter(|name| !name.contains('='))
                .ok_or_else(malformed)?
                .into();
            let pairs = words.map(|pair| {
                pair.split_once('=')
                    .map(|(key, value)| (key.into(), value.into()))
            });
            let properties = pairs.collect::<Option<_>>().ok_or_else(malformed)?;
            let item = Item {
                kind: kind.into(),
                name,
                properties,
                parts: Vec::new(),
            };
            match kind {
                "input" | "output" | "member" => {
                    items.last_mut().ok_or_else(malformed)?.parts.push(item)
                }
                "entry" | "binding" | "push-constants" | "shader-record" | "buffer-reference"
                | "spec-constant" => {
                    items.push(item);
                }
                _ => return Err(malformed()),
            }
        }
        Ok(Self { items })
    }
}

/// Writes all but letters, digits and a little punctuation as `%XX`.
fn escape(name: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    for character in name.chars() {
        if character.is_alphanumeric() || "_.:$@[]<>(),".contains(character) {
            escaped.push(character);
        } else {
            character
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| _ = write!(escaped, "%{byte:02X}"));
        }
    }
    escaped
}

fn entry_point(entry: &EntryPoint) -> Item {
    let size = entry.workgroup_size.map(|[x, y, z]| format!("{x}x{y}x{z}"));
    let mut item = Item::new("entry", &entry.name)
        .with("stage", entry.stage())
        .with_some("workgroup", size);
    let variable = |kind: &str, variable: &StageVariable| {
        Item::new(kind, &variable.name)
            .with("location", variable.location)
            .with_some(
                "component",
                Some(variable.component).filter(|&component| component != 0),
            )
            .with_some("index", Some(variable.index).filter(|&index| index != 0))
            .with("type", &variable.ty)
    };
    item.parts
        .extend(entry.inputs.iter().map(|input| variable("input", input)));
    item.parts.extend(
        entry
            .outputs
            .iter()
            .map(|output| variable("output", output)),
    );
    item
}

fn binding(binding: &Binding) -> Item {
    let item = Item::new("binding", &binding.name)
        .with("set", binding.set)
        .with("binding", binding.binding)
        .with("kind", binding.kind.name())
        .with_some(
            "count",
            Some(binding.count).filter(|&count| count != Length::Fixed(1)),
        )
        .with_some(
            "access",
            binding.kind.is_storage().then(|| binding.access.name()),
        )
        .with_some("attachment", binding.attachment);
    match (&binding.ty, binding.kind) {
        (Type::Struct(layout), _) => item.with_members(layout),
        (_, super::BindingKind::Sampler | super::BindingKind::AccelerationStructure) => item,
        (ty, _) => item.with("type", ty),
    }
}

/// Lists members by path, with offsets from the start of the block. An array of structs shows its first element.
fn members(layout: &Struct, prefix: &str, base: u64, parts: &mut Vec<Item>) {
    for (index, member) in layout.members.iter().enumerate() {
        let name = if member.name.is_empty() {
            format!("{prefix}#{index}")
        } else {
            format!("{prefix}{}", escape(&member.name))
        };
        let (offset, (inner, arrays)) = (base + member.offset, member.ty.peeled());
        if !matches!(member.ty, Type::Struct(_)) {
            let strides: Vec<_> = arrays.iter().map(|array| array.1.to_string()).collect();
            let mut item = Item {
                name: name.clone(),
                ..Item::new("member", "")
            }
            .with("offset", offset);
            item = item
                .with("type", &member.ty)
                .with_some("stride", (!strides.is_empty()).then(|| strides.join(",")));
            if let Type::Matrix {
                stride, row_major, ..
            } = inner
            {
                item = item
                    .with("matrix-stride", stride)
                    .with("major", if *row_major { "row" } else { "column" });
            }
            parts.push(item);
        }
        if let Type::Struct(inner) = inner {
            members(
                inner,
                &format!("{name}{}.", "[]".repeat(arrays.len())),
                offset,
                parts,
            );
        }
    }
}
