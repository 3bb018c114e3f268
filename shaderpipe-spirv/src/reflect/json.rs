//! Reflection as JSON.

use serde_json::{Value, json};

use super::interface::{modes, qualifiers};
use super::{
    Binding, BindingKind, Block, EntryPoint, Length, Reflection, SpecConstant, StageVariable,
    Struct, Type,
};

impl Reflection {
    /// The text of the object that `cargo shaderpipe reflect --json` prints for one shader.
    pub fn to_json(&self) -> String {
        self.to_json_value().to_string()
    }

    pub(crate) fn to_json_value(&self) -> Value {
        let with_users = |mut object: Value, used_by: &[usize]| {
            let users = || {
                used_by
                    .iter()
                    .filter_map(|&index| self.entry_points.get(index))
            };
            let mut stages: Vec<_> = users().map(EntryPoint::stage).collect();
            stages.sort_unstable();
            stages.dedup();
            object["stages"] = stages.into();
            object["entry_points"] = users().map(|entry| entry.name.as_str()).collect();
            object
        };
        let range = self
            .push_constant_range()
            .map(|(offset, size)| json!({ "offset": offset, "size": size }));
        json!({
            "entry_points": list(&self.entry_points, entry_point),
            "bindings": list(&self.bindings, |one| with_users(binding(one), &one.used_by)),
            "push_constant_range": range,
            "push_constants": list(&self.push_constants, |one| with_users(block(one), &one.used_by)),
            "shader_records": list(&self.shader_records, block),
            "buffer_references": list(&self.referenced, block),
            "spec_constants": list(&self.spec_constants, spec_constant),
        })
    }
}

fn list<T>(items: &[T], each: impl Fn(&T) -> Value) -> Value {
    items.iter().map(each).collect()
}

fn spec_id(length: Length) -> Option<u32> {
    if let Length::Specialized { id, .. } = length {
        id
    } else {
        None
    }
}

fn entry_point(entry: &EntryPoint) -> Value {
    json!({
        "name": entry.name,
        "stage": entry.stage(),
        "workgroup_size": entry.workgroup_size.map(|size| size.map(Length::value)),
        "workgroup_size_spec_ids": entry.workgroup_size.map(|size| size.map(spec_id)),
        "modes": properties(modes(entry)),
        "inputs": list(&entry.inputs, stage_variable),
        "outputs": list(&entry.outputs, stage_variable),
    })
}

fn stage_variable(variable: &StageVariable) -> Value {
    let StageVariable {
        name,
        location,
        component,
        index,
        ty,
        ..
    } = variable;
    let qualifiers = properties(qualifiers(variable));
    json!({
        "name": name,
        "location": location,
        "component": component,
        "index": index,
        "type": ty.to_string(),
        "qualifiers": qualifiers,
    })
}

/// As in `["spacing=equal", "winding=cw"]`.
fn properties(pairs: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut properties: Vec<_> = pairs.map(|(key, value)| format!("{key}={value}")).collect();
    properties.sort();
    properties
}

fn binding(binding: &Binding) -> Value {
    let mut object = json!({
        "name": binding.name,
        "set": binding.set,
        "binding": binding.binding,
        "kind": binding.kind.name(),
        "count": binding.count.value(),
        "count_spec_id": spec_id(binding.count),
        "access": binding.access.name(),
        "input_attachment_index": binding.attachment,
        "type": binding.ty.to_string(),
    });
    if let Type::Struct(layout) = &binding.ty {
        add_layout(&mut object, layout);
        object["min_size"] = layout.min_size().into();
    }
    if let Some(image) = binding.image {
        let lower = |name: String| name.trim_start_matches("Dim").to_lowercase();
        object["image"] = json!({
            "dimension": lower(format!("{:?}", image.dim)),
            "arrayed": image.is_arrayed,
            "multisampled": image.is_multisampled,
            "depth": image.is_depth || binding.compares,
            "sample_type": image.texel.map(|texel| texel.to_string()),
            "format": lower(format!("{:?}", image.format)),
        });
    }
    if matches!(
        binding.kind,
        BindingKind::Sampler | BindingKind::CombinedImageSampler
    ) {
        object["sampler"] = json!({
            "name": binding.sampler.as_ref().unwrap_or(&binding.name),
            "kind": if binding.compares { "comparison" } else { "filtering" },
        });
    }
    object
}

fn block(block: &Block) -> Value {
    let mut object = json!({ "name": block.name });
    add_layout(&mut object, &block.layout);
    object
}

fn add_layout(object: &mut Value, layout: &Struct) {
    object["struct"] = layout.name.as_str().into();
    object["size"] = layout.size().into();
    let members = layout.members.iter().map(|member| {
        let mut object =
            json!({ "name": member.name, "offset": member.offset, "type": member.ty.to_string() });
        let (inner, arrays) = member.ty.peeled();
        match inner {
            Type::Struct(inner) => add_layout(&mut object, inner),
            Type::Matrix {
                stride, row_major, ..
            } => {
                object["matrix_stride"] = (*stride).into();
                object["row_major"] = (*row_major).into();
            }
            _ => {}
        }
        if !arrays.is_empty() {
            object["array"] = list(
                &arrays,
                |(length, stride)| json!({ "length": length.value(), "stride": stride }),
            );
        }
        object["size"] = member.ty.size().into();
        object
    });
    object["members"] = members.collect();
}

fn spec_constant(constant: &SpecConstant) -> Value {
    // JSON has no number for a NaN, an infinity or the bits of a narrow float, so those stay strings.
    let text = constant.scalar.show(constant.default);
    let default = text.parse::<Value>().unwrap_or(Value::String(text));
    json!({ "name": constant.name, "id": constant.id, "type": constant.scalar.to_string(), "default": default })
}
