//! Vertex structs, and the layouts of their buffers.

use std::collections::HashMap;

use crate::codegen::code::{Code, emit};
use crate::codegen::names::{self, Scope};
use crate::codegen::structs::Structs;
use crate::codegen::{Entry, shader};
use crate::compile::needs::{Attribute, VertexStruct};
use crate::reflect::{EntryPoint, ExecutionModel, Scalar, ScalarKind, Struct, Type};

/// Far more locations than any device has.
const MAX_LOCATIONS: u32 = 256;

/// The inputs of a vertex shader as one struct, since SPIR-V does not group them. A matrix or an array gives an
/// attribute for each location, and variables that share a location give one.
pub(super) fn of_module(entry: &EntryPoint) -> Vec<VertexStruct> {
    let mut attributes = Vec::<Attribute>::new();
    for input in entry
        .inputs
        .iter()
        .filter(|_| entry.model == ExecutionModel::Vertex)
    {
        let (scalar, length) = match *input.ty.peeled().0 {
            Type::Scalar(scalar) => (scalar, 1),
            Type::Vector(scalar, rows) | Type::Matrix { scalar, rows, .. } => (scalar, rows),
            _ => (
                Scalar {
                    kind: ScalarKind::Unsigned,
                    bits: 64,
                },
                1,
            ),
        };
        let step = Type::Vector(scalar, length).locations();
        let count = input.ty.locations().min(MAX_LOCATIONS) / step;
        let components = length.saturating_add(input.component / scalar.bits.div_ceil(32));
        // dxc names an input for its semantic, and the others for the parameter that holds it.
        let name = input.name.rsplit('.').next().unwrap_or_default();
        for index in 0..count {
            let location = input.location.saturating_add(index * step);
            if let Some(shared) = attributes
                .iter_mut()
                .find(|other| other.location == location)
            {
                shared.components = shared.components.max(components);
                continue;
            }
            attributes.push(Attribute {
                name: if count > 1 && !name.is_empty() {
                    format!("{name} {index}")
                } else {
                    name.into()
                },
                location,
                letter: match scalar.kind {
                    ScalarKind::Float => 'f',
                    ScalarKind::Signed => 'i',
                    _ => 'u',
                },
                bits: scalar.bits,
                components,
            });
        }
    }
    let inputs = VertexStruct {
        name: String::new(),
        attributes,
    };
    Vec::from_iter((!inputs.attributes.is_empty()).then_some(inputs))
}

/// Attributes with their offsets.
type Attributes = Vec<(Attribute, u64)>;

/// The layouts that buffers give the structs which some vertex shader takes, by a struct's file and its name there.
#[derive(Default)]
pub(super) struct InBuffers<'a>(HashMap<(&'a str, &'a str), Vec<Struct>>);

impl<'a> InBuffers<'a> {
    pub fn of(entries: &'a [Entry<'a>]) -> Self {
        let mut layouts = HashMap::new();
        for entry in entries {
            let stages = entry
                .facts
                .into_iter()
                .flat_map(|facts| &facts.needs.entry_points);
            let origins = stages
                .flat_map(|stage| &stage.vertex_inputs)
                .filter_map(|inputs| origin(entry, &inputs.name));
            layouts.extend(origins.map(|origin| (origin, Vec::new())));
        }
        let mut found = Self(layouts);
        for entry in entries {
            let mut declared = entry.facts.into_iter().flat_map(|facts| &facts.structs);
            if declared.any(|one| {
                found
                    .0
                    .contains_key(&(one.file.as_str(), one.written_name.as_str()))
            }) {
                let bindings = shader::reflection(entry, false).map(|found| found.bindings);
                bindings
                    .iter()
                    .flatten()
                    .for_each(|binding| found.note(entry, &binding.ty));
            }
        }
        found
    }

    fn note(&mut self, entry: &Entry<'a>, ty: &Type) {
        if let Type::Struct(layout) = ty.peeled().0 {
            layout
                .members
                .iter()
                .for_each(|member| self.note(entry, &member.ty));
            if let Some(layouts) =
                origin(entry, &layout.name).and_then(|origin| self.0.get_mut(&origin))
            {
                layouts.push(layout.clone());
            }
        }
    }

    /// The struct as a buffer has it, its attributes' offsets, and its size. Conditions may give it other members in
    /// other shaders.
    fn find(&self, entry: &Entry<'a>, inputs: &VertexStruct) -> Option<(Struct, Vec<u64>, u64)> {
        let fitting = self
            .0
            .get(&origin(entry, &inputs.name)?)?
            .iter()
            .filter_map(|layout| {
                let offset = |attribute: &Attribute| {
                    let member = layout
                        .members
                        .iter()
                        .find(|member| member.name == attribute.name)?;
                    (member.ty.to_string() == type_of(attribute).to_string())
                        .then_some(member.offset)
                };
                Some((
                    layout,
                    inputs
                        .attributes
                        .iter()
                        .map(offset)
                        .collect::<Option<Vec<_>>>()?,
                ))
            });
        let (layout, offsets) = fitting.min_by_key(|(layout, _)| layout.members.len())?;
        let mut own = layout.clone();
        (own.id, own.name) = (0, inputs.name.clone());
        Some((own, offsets, layout.size().next_multiple_of(4)))
    }
}

/// The file of the struct with this name in the module, and its name there.
fn origin<'a>(entry: &Entry<'a>, name: &str) -> Option<(&'a str, &'a str)> {
    let found = entry
        .facts?
        .structs
        .iter()
        .find(|origin| origin.name == name)?;
    Some((&found.file, &found.written_name))
}

fn type_of(attribute: &Attribute) -> Type {
    let kind = match attribute.letter {
        'f' => ScalarKind::Float,
        'i' => ScalarKind::Signed,
        _ => ScalarKind::Unsigned,
    };
    let scalar = Scalar {
        kind,
        bits: attribute.bits,
    };
    match attribute.components {
        1 => Type::Scalar(scalar),
        count => Type::Vector(scalar, count),
    }
}

/// The module `vertex`, which has a constant for each struct's buffer.
#[derive(Default)]
pub(super) struct VertexBuffers {
    scope: Scope,
    /// Each constant's name, the struct's name and size, and its attributes with their offsets.
    buffers: Vec<(String, String, u64, Attributes)>,
}

impl VertexBuffers {
    /// Declares the struct, and gives the name of its constant. `fallback` names a struct that has no name.
    pub fn add<'a>(
        &mut self,
        entry: &Entry<'a>,
        inputs: &VertexStruct,
        fallback: &str,
        in_buffers: &InBuffers<'a>,
        structs: &mut Structs,
    ) -> Result<String, String> {
        // A struct that any shader's buffer holds keeps that layout, so that what a compute shader writes can be drawn.
        let in_buffer = in_buffers.find(entry, inputs);
        let (layout, offsets, stride) = in_buffer.unwrap_or_else(|| packed(inputs, fallback));
        let name = structs
            .add_vertex(layout, stride)
            .ok_or("its vertex is too large")?;
        let attributes: Vec<_> = inputs.attributes.iter().cloned().zip(offsets).collect();
        if let Some(known) = self
            .buffers
            .iter()
            .find(|known| known.1 == name && known.3 == attributes)
        {
            return Ok(known.0.clone());
        }
        let constant = self.scope.claim(names::screaming(&name, ""));
        self.buffers
            .push((constant.clone(), name, stride, attributes));
        Ok(constant)
    }

    /// `spell` gives the literal for an attribute at an offset.
    pub fn write(
        &self,
        spell: impl Fn(&Attribute, u64) -> Result<String, String>,
    ) -> Result<Code, String> {
        let (mut code, mut body) = (Code::default(), Code::default());
        for (constant, name, stride, attributes) in &self.buffers {
            emit!(body, "/// A buffer of `{name}`.");
            emit!(
                body,
                "pub const {constant}: super::_s::VertexBuffer = super::_s::VertexBuffer {{ stride: {stride}, attributes: &["
            );
            for (attribute, offset) in attributes {
                emit!(body, "    {},", spell(attribute, *offset)?);
            }
            emit!(body, "] }};");
        }
        if !self.buffers.is_empty() {
            emit!(code, "/// The layouts of the vertex buffers.");
            code.block("pub mod vertex", |code| code.append(&body));
        }
        Ok(code)
    }
}

/// The name for the loose inputs of an entry point, which says which one if there are several.
pub(super) fn fallback_name(entry: &str, vertex_entries: usize) -> String {
    if vertex_entries > 1 {
        format!("{entry} vertex")
    } else {
        "Vertex".into()
    }
}

/// The struct with no more padding than a vertex buffer needs, its attributes' offsets, and its size.
fn packed(inputs: &VertexStruct, fallback: &str) -> (Struct, Vec<u64>, u64) {
    let (mut layout, mut end, mut align) = (Struct::default(), 0u64, 4);
    layout.name = if inputs.name.is_empty() {
        fallback
    } else {
        &inputs.name
    }
    .into();
    for attribute in &inputs.attributes {
        let ty = type_of(attribute);
        let (size, unit) = (
            ty.size(),
            u64::from(attribute.bits.div_ceil(8)).max(ty.size().next_power_of_two().min(4)),
        );
        let name = Some(attribute.name.clone()).filter(|name| !name.is_empty());
        let mut member = Struct::around(
            &name.unwrap_or_else(|| format!("location{}", attribute.location)),
            ty,
        )
        .members
        .remove(0);
        member.offset = end.next_multiple_of(unit);
        (end, align) = (member.offset + size, align.max(unit));
        layout.members.push(member);
    }
    let offsets = layout.members.iter().map(|member| member.offset).collect();
    (layout, offsets, end.next_multiple_of(align))
}
