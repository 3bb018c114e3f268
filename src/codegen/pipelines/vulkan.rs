//! A shader's stages, vertex buffers and specialization for ash and vulkano.

use super::vertices::{self, VertexBuffers, fallback_name};
use super::{Pipeline, Pipelines, array_length, check_set};
use crate::codegen::code::{Code, emit};
use crate::codegen::names::{self, Scope};
use crate::codegen::structs::{Number, Structs};
use crate::codegen::{Api, Entry};
use crate::compile::needs::Attribute;
use crate::reflect::{BindingKind, ExecutionModel, Reflection, ScalarKind, SpecConstant};

impl Pipelines<'_> {
    pub(super) fn for_vulkan(
        &mut self,
        api: Api,
        entry: &Entry,
        found: &Reflection,
        structs: &mut Structs,
    ) -> Result<Pipeline, String> {
        if !entry.emits_spirv {
            return Err("Vulkan takes SPIR-V, which `emit` leaves out".into());
        }
        let (mut slots, mut used) = (Vec::new(), vec![Vec::new(); found.entry_points.len()]);
        for (index, one) in found.bindings.iter().enumerate() {
            let names: Vec<&str> = [Some(&one.name), one.sampler.as_ref()]
                .into_iter()
                .flatten()
                .map(String::as_str)
                .collect();
            let settings = self.settings_of(&names);
            check_set(&one.name, one.set)?;
            if one.kind == BindingKind::Other {
                return Err(format!(
                    "`{}` has no type of descriptor that we know",
                    one.name
                ));
            }
            let count = array_length(&one.name, one.count.value(), settings)?;
            let is_dynamic = settings.has_dynamic_offset && one.min_size().is_some();
            let place = format!(
                "set: {}, binding: {}, kind: _s::BindingKind::{:?}",
                one.set, one.binding, one.kind
            );
            slots.push(format!(
                "_s::Slot {{ {place}, is_dynamic: {is_dynamic}, count: {count}, stages: 0 }}"
            ));
            one.used_by.iter().for_each(|&user| used[user].push(index));
        }

        let (mut buffers, mut stages) = (VertexBuffers::default(), Vec::new());
        let vertex_entries = found
            .entry_points
            .iter()
            .filter(|one| one.model == ExecutionModel::Vertex)
            .count();
        for (index, (one, used)) in found.entry_points.iter().zip(used).enumerate() {
            // Only WGSL says which inputs are one struct.
            let mut in_wgsl = entry
                .facts
                .into_iter()
                .flat_map(|facts| &facts.needs.entry_points);
            let inputs = match in_wgsl
                .find(|other| other.name == one.name && other.stage == "VERTEX")
            {
                Some(other) if one.model == ExecutionModel::Vertex => other.vertex_inputs.clone(),
                _ => vertices::of_module(one),
            };
            let fallback = fallback_name(&one.name, vertex_entries);
            let inputs = inputs.iter().map(|inputs| {
                Ok(format!(
                    "self::vertex::{}",
                    buffers.add(entry, inputs, &fallback, &self.in_buffers, structs)?
                ))
            });
            let inputs = inputs.collect::<Result<Vec<_>, String>>()?.join(", ");
            let pushes = found
                .push_constants
                .iter()
                .any(|block| block.used_by.contains(&index));
            stages.push(format!(
                "_s::PipelineStage {{ words: WORDS, entry_point: ENTRY_POINTS[{index}], slots: SLOTS, used_slots: &{used:?}, \
                push_constants: PUSH_CONSTANTS, uses_push_constants: {pushes}, vertex_buffers: &[{inputs}] }}"
            ));
        }

        let mut own = Code::default();
        own.list("const SLOTS: &[_s::Slot]", slots.into_iter());
        emit!(
            own,
            "/// The entry points, with what each needs of a pipeline."
        );
        own.list("pub const STAGES: &[_s::PipelineStage]", stages.into_iter());
        let names = found
            .entry_points
            .iter()
            .map(|one| names::screaming(&one.name, "entry"));
        crate::codegen::shader::by_name(
            "stage",
            "PipelineStage",
            "STAGES",
            names.zip(0..).collect(),
            &mut own,
        );
        let common = vec![
            (
                "vertex",
                buffers.write(|one, offset| attribute(api, one, offset))?,
            ),
            (
                "",
                specialization(api, &found.spec_constants, &mut structs.namespace.scope),
            ),
        ];
        Ok(Pipeline {
            common,
            own,
            program: None,
        })
    }
}

fn attribute(api: Api, attribute: &Attribute, offset: u64) -> Result<String, String> {
    let &Attribute {
        location,
        letter,
        bits,
        components,
        ..
    } = attribute;
    let kind = match (letter, bits, components) {
        ('f', 16 | 32 | 64, 1..=4) => "SFLOAT",
        ('i', 8 | 16 | 32 | 64, 1..=4) => "SINT",
        ('u', 8 | 16 | 32 | 64, 1..=4) => "UINT",
        _ => {
            return Err(format!(
                "Vulkan has no vertex format for `{}`",
                attribute.name
            ));
        }
    };
    let channels: String = "RGBA"
        .chars()
        .take(components as usize)
        .map(|channel| format!("{channel}{bits}"))
        .collect();
    let ty = if api == Api::Ash {
        "::ash::vk::Format"
    } else {
        "::vulkano::format::Format"
    };
    Ok(format!(
        "super::_s::VertexAttribute {{ location: {location}, format: {ty}::{channels}_{kind}, offset: {offset} }}"
    ))
}

/// A struct with a field for each specialization constant, if there are any.
fn specialization(api: Api, constants: &[SpecConstant], scope: &mut Scope) -> Code {
    let (mut code, mut fields) = (Code::default(), Scope::default());
    let distinct = constants
        .chunk_by(|a, b| a.id == b.id)
        .map(|alike| &alike[0]);
    let list: Vec<_> = distinct
        .filter_map(|one| {
            Some((
                one,
                fields.claim(names::snake(&one.name, &format!("id{}", one.id))),
                Number::of(one.scalar)?,
            ))
        })
        .collect();
    if list.is_empty() {
        return code;
    }
    let name = scope.claim("Specialization".into());
    let is_bool = |one: &SpecConstant| one.scalar.kind == ScalarKind::Bool;
    emit!(
        code,
        "/// The values of the specialization constants. `Default` gives the shader's own."
    );
    emit!(code, "#[derive(Clone, Copy, Debug, PartialEq)]");
    code.block(&format!("pub struct {name}"), |code| {
        for (one, field, number) in &list {
            let ty = if is_bool(one) {
                "bool".into()
            } else {
                number.text()
            };
            emit!(
                code,
                "/// The `{}` with id {}.\npub {field}: {ty},",
                one.scalar,
                one.id
            );
        }
    });
    let defaults = list.iter().map(|(one, field, number)| match number.letter {
        'f' => format!("{field}: {}::from_bits({:#x})", number.text(), one.default),
        _ => format!("{field}: {}", one.scalar.show(one.default)),
    });
    emit!(code, "#[allow(clippy::derivable_impls)]");
    code.block(
        &format!("impl ::core::default::Default for {name}"),
        |code| {
            code.block("fn default() -> Self", |code| {
                emit!(code, "Self {{ {} }}", Vec::from_iter(defaults).join(", "))
            });
        },
    );
    code.block(&format!("impl {name}"), |code| {
        if api == Api::Ash {
            emit!(code, "/// The values as Vulkan takes them.\n#[must_use]");
            return code.block("pub fn data(&self) -> _s::SpecializationData", |code| {
                emit!(code, "_s::SpecializationData::default()");
                for (one, field, _) in &list {
                    let value = if is_bool(one) {
                        format!("u32::from(self.{field})")
                    } else {
                        format!("self.{field}")
                    };
                    emit!(code, "    .with({}, &{value}.to_ne_bytes())", one.id);
                }
            });
        }
        let ty = "::vulkano::shader::SpecializationConstant";
        emit!(
            code,
            "/// The values as `ShaderModule::specialize` takes them.\n#[must_use]"
        );
        code.block(
            &format!("pub fn constants<C: ::core::iter::FromIterator<(u32, {ty})>>(&self) -> C"),
            |code| {
                let values =
                    list.iter()
                        .map(|(one, field, _)| match (one.scalar.kind, one.scalar.bits) {
                            (ScalarKind::Float, 16) => format!(
                                "({}, {ty}::F16(::vulkano::half::f16::from_bits(self.{field})))",
                                one.id
                            ),
                            _ => format!("({}, {ty}::from(self.{field}))", one.id),
                        });
                code.list("let values", values);
                emit!(code, "values.iter().copied().collect()");
            },
        );
    });
    code
}
