//! An interface as lines of text, to store now and compare later.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Write};

use spirv::{Decoration, ExecutionMode};

use super::{Binding, Block, EntryPoint, Length, Reflection, StageVariable, Struct, Type};
use crate::error::{Error, ErrorKind, Result};

/// What stands for a missing name.
pub(super) const UNNAMED: &str = "-";

/// The versions of `shaders.lock`. An interface is compared with an old lock in that lock's own terms.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    /// It has no modes or qualifiers, lists a shared slot twice, and pads no size.
    First,
    Second,
}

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

    fn with_members(self, layout: &Struct, format: Format) -> Self {
        let (size, listed) = match (format, &layout.members[..]) {
            (Format::First, _) => (layout.unpadded_size(), layout),
            // naga wraps the user's struct in a block with one unnamed member.
            (_, [only]) if only.name.is_empty() && only.offset == 0 => match &only.ty {
                Type::Struct(inner) => (layout.size(), inner),
                _ => (layout.size(), layout),
            },
            _ => (layout.size(), layout),
        };
        let mut item = self.with("size", size);
        members(listed, "", 0, &mut item.parts);
        item
    }

    /// Adds properties in the order of their keys. The values of one key are joined, since a key stands once.
    fn with_all(self, pairs: impl Iterator<Item = (String, String)>) -> Self {
        let mut sorted = BTreeMap::<String, Vec<String>>::new();
        pairs.for_each(|(key, value)| sorted.entry(key).or_default().push(value));
        sorted.into_iter().fold(self, |item, (key, mut values)| {
            values.sort();
            values.dedup();
            item.with(&key, values.join(","))
        })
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
    /// What a lock says of a module.
    pub fn of(reflection: &Reflection) -> Self {
        Self::in_format(reflection, Format::Second)
    }

    /// What a lock of version 1 says of the same module.
    pub fn in_first_format(reflection: &Reflection) -> Self {
        Self::in_format(reflection, Format::First)
    }

    fn in_format(reflection: &Reflection, format: Format) -> Self {
        let block = |kind: &str, block: &Block| {
            Item::new(kind, &block.name).with_members(&block.layout, format)
        };
        let bindings = match format {
            Format::First => reflection.variables(),
            Format::Second => &reflection.bindings,
        };
        // The first format lists structs alone, and each once whatever its pointers' strides.
        let mut seen = HashSet::from([0]);
        let referenced = reflection
            .referenced
            .iter()
            .filter(|one| format == Format::Second || seen.insert(one.layout.id));
        let mut items: Vec<_> = reflection
            .entry_points
            .iter()
            .map(|one| entry_point(one, format))
            .collect();
        items.extend(bindings.iter().map(|one| binding(one, format)));
        items.extend(
            reflection
                .push_constants
                .iter()
                .map(|one| block("push-constants", one)),
        );
        items.extend(
            reflection
                .shader_records
                .iter()
                .map(|one| block("shader-record", one)),
        );
        items.extend(referenced.map(|one| block("buffer-reference", one)));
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

/// `EarlyFragmentTests` as `early-fragment-tests`, without the vendor, which a promotion to core would change.
fn hyphenated(name: impl fmt::Debug) -> String {
    let (name, mut text) = (format!("{name:?}"), String::new());
    let vendor = ["KHR", "EXT", "NV"]
        .iter()
        .find_map(|vendor| name.strip_suffix(vendor));
    let mut after_lower = false;
    for character in vendor.unwrap_or(&name).chars() {
        if after_lower && character.is_ascii_uppercase() {
            text.push('-');
        }
        after_lower = character.is_ascii_lowercase();
        text.push(character.to_ascii_lowercase());
    }
    text
}

/// An entry point's modes as properties. Modes that exclude each other share a key.
pub(super) fn modes(entry: &EntryPoint) -> impl Iterator<Item = (String, String)> {
    use ExecutionMode::*;
    // Vulkan allows no other origin.
    let modes = entry.modes.iter().filter(|one| one.mode != OriginUpperLeft);
    let modes = modes.map(|one| {
        let name = hyphenated(one.mode);
        let (key, prefix) = match one.mode {
            VertexOrderCw | VertexOrderCcw => ("winding", "vertex-order-"),
            SpacingEqual | SpacingFractionalEven | SpacingFractionalOdd => ("spacing", "spacing-"),
            DepthGreater | DepthLess | DepthUnchanged => ("depth", "depth-"),
            InputPoints
            | InputLines
            | InputLinesAdjacency
            | Triangles
            | InputTrianglesAdjacency
            | Quads
            | Isolines => ("primitive", "input-"),
            OutputPoints | OutputLineStrip | OutputTriangleStrip | OutputLinesEXT
            | OutputTrianglesEXT => ("output-primitive", "output-"),
            _ if one.operands.is_empty() => return (name, "true".into()),
            _ => {
                return (
                    name,
                    Vec::from_iter(one.operands.iter().map(Length::to_string)).join("x"),
                );
            }
        };
        (key.into(), name.trim_start_matches(prefix).into())
    });
    modes.chain(
        entry
            .has_invariant_position
            .then(|| ("invariant-position".into(), "true".into())),
    )
}

/// A stage variable's qualifiers as properties.
pub(super) fn qualifiers(variable: &StageVariable) -> impl Iterator<Item = (String, String)> {
    use Decoration::*;
    variable.qualifiers.iter().map(|&(decoration, operand)| {
        let name = hyphenated(decoration);
        match (decoration, operand) {
            (Flat | NoPerspective | ExplicitInterpAMD, _) => ("interpolation".into(), name),
            (Centroid | Sample, _) => ("sampling".into(), name),
            (Offset, Some(offset)) => ("xfb-offset".into(), offset.to_string()),
            (_, Some(operand)) => (name, operand.to_string()),
            (_, None) => (name, "true".into()),
        }
    })
}

fn entry_point(entry: &EntryPoint, format: Format) -> Item {
    let is_new = |_: &(String, String)| format == Format::Second;
    let size = entry.workgroup_size.map(|[x, y, z]| format!("{x}x{y}x{z}"));
    let mut item = Item::new("entry", &entry.name)
        .with("stage", entry.stage())
        .with_some("workgroup", size)
        .with_all(modes(entry).filter(is_new));
    let variable = |kind: &str, variable: &StageVariable| {
        Item::new(kind, &variable.name)
            .with("location", variable.location)
            .with_some(
                "component",
                Some(variable.component).filter(|&component| component != 0),
            )
            .with_some("index", Some(variable.index).filter(|&index| index != 0))
            .with("type", &variable.ty)
            .with_all(qualifiers(variable).filter(is_new))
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

fn binding(binding: &Binding, format: Format) -> Item {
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
        (Type::Struct(layout), _) => item.with_members(layout, format),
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
