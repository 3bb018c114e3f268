//! Reflection as JSON.

use serde_json::{Value, json};

use super::{
    Binding, Block, EntryPoint, Length, Reflection, SpecConstant, StageVariable, Struct, Type,
};

impl Reflection {
    /// The object that `reflect --format json` prints for one shader.
    pub fn to_json(&self) -> Value {
        let range = self
            .push_constant_range()
            .map(|(offset, size)| json!({ "offset": offset, "size": size }));
        json!({
            "entry_points": list(&self.entry_points, entry_point),
            "bindings": list(&self.bindings, binding),
            "push_constant_range": range,
            "push_constants": list(&self.push_constants, block),
            "shader_records": list(&self.shader_records, block),
            "buffer_references": list(&self.referenced, block),
            "spec_constants": list(&self.spec_constants, spec_constant),
        })
    }
}

fn list<T>(items: &[T], each: fn(&T) -> Value) -> Value {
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
    } = variable;
    json!({ "name": name, "location": location, "component": component, "index": index, "type": ty.to_string() })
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
