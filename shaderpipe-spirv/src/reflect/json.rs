//! Reflection as JSON.

use super::interface::{modes, qualifiers};
use super::{
    Binding, BindingKind, Block, EntryPoint, Length, Reflection, SpecConstant, StageVariable,
    Struct, Type,
};
use crate::json::Json;

impl Reflection {
    /// The text of the object that `cargo shaderpipe reflect --json` prints for one shader.
    pub fn to_json(&self) -> String {
        let mut json = Json::with_capacity(4096);
        json.open(b'{');
        json.objects("entry_points", &self.entry_points, entry_point);
        json.objects("bindings", &self.bindings, |json, one| {
            binding(json, one);
            self.users(json, &one.used_by);
        });
        json.key("push_constant_range");
        match self.push_constant_range() {
            Some((offset, size)) => {
                json.open(b'{').field("offset", offset).field("size", size);
                json.close(b'}');
            }
            None => json.raw("null"),
        }
        json.objects("push_constants", &self.push_constants, |json, one| {
            block(json, one);
            self.users(json, &one.used_by);
        });
        json.objects("shader_records", &self.shader_records, block);
        json.objects("buffer_references", &self.referenced, block);
        json.objects("spec_constants", &self.spec_constants, spec_constant);
        json.close(b'}');
        json.finish()
    }

    fn users(&self, json: &mut Json, used_by: &[usize]) {
        let (mut names, mut stages) = (Vec::new(), Vec::new());
        for entry in used_by.iter().filter_map(|&at| self.entry_points.get(at)) {
            names.push(entry.name.clone());
            stages.push(entry.stage().to_owned());
        }
        stages.sort();
        stages.dedup();
        json.key("stages").texts(&stages);
        json.key("entry_points").texts(&names);
    }
}

fn spec_id(length: Length) -> Option<u32> {
    if let Length::Specialized { id, .. } = length {
        id
    } else {
        None
    }
}

fn entry_point(json: &mut Json, entry: &EntryPoint) {
    let sizes = |part: fn(Length) -> Option<u32>| entry.workgroup_size.map(|size| size.map(part));
    json.field("name", &*entry.name)
        .field("stage", entry.stage())
        .field("workgroup_size", sizes(Length::value))
        .field("workgroup_size_spec_ids", sizes(spec_id));
    json.key("modes").texts(&properties(modes(entry)));
    json.objects("inputs", &entry.inputs, stage_variable);
    json.objects("outputs", &entry.outputs, stage_variable);
}

fn stage_variable(json: &mut Json, variable: &StageVariable) {
    json.field("name", &*variable.name)
        .field("location", variable.location)
        .field("component", variable.component)
        .field("index", variable.index)
        .field("type", &*variable.ty.to_string());
    json.key("qualifiers")
        .texts(&properties(qualifiers(variable)));
}

/// As in `["spacing=equal", "winding=cw"]`.
fn properties(pairs: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut properties: Vec<_> = pairs.map(|(key, value)| format!("{key}={value}")).collect();
    properties.sort();
    properties
}

fn binding(json: &mut Json, binding: &Binding) {
    json.field("name", &*binding.name)
        .field("set", binding.set)
        .field("binding", binding.binding)
        .field("kind", binding.kind.name())
        .field("count", binding.count.value())
        .field("count_spec_id", spec_id(binding.count))
        .field("access", binding.access.name())
        .field("input_attachment_index", binding.attachment)
        .field("type", &*binding.ty.to_string());
    if let Type::Struct(layout) = &binding.ty {
        json.field("size", layout.size())
            .field("min_size", layout.min_size());
        members(json, layout);
    }
    if let Some(image) = binding.image {
        let lower = |name: String| name.trim_start_matches("Dim").to_lowercase();
        let texel = image.texel.map(|texel| texel.to_string());
        json.key("image")
            .open(b'{')
            .field("dimension", &*lower(format!("{:?}", image.dim)))
            .field("arrayed", image.is_arrayed)
            .field("multisampled", image.is_multisampled)
            .field("depth", image.is_depth || binding.compares)
            .field("sample_type", texel.as_deref())
            .field("format", &*lower(format!("{:?}", image.format)))
            .close(b'}');
    }
    if matches!(
        binding.kind,
        BindingKind::Sampler | BindingKind::CombinedImageSampler
    ) {
        let kind = if binding.compares {
            "comparison"
        } else {
            "filtering"
        };
        json.key("sampler")
            .open(b'{')
            .field("name", binding.sampler.as_deref().unwrap_or(&binding.name))
            .field("kind", kind)
            .close(b'}');
    }
}

fn block(json: &mut Json, block: &Block) {
    json.field("name", &*block.name)
        .field("size", block.layout.size());
    members(json, &block.layout);
}

fn members(json: &mut Json, layout: &Struct) {
    json.field("struct", &*layout.name);
    json.objects("members", &layout.members, |json, member| {
        json.field("name", &*member.name)
            .field("offset", member.offset)
            .field("size", member.ty.size())
            .field("type", &*member.ty.to_string());
        let (inner, arrays) = member.ty.peeled();
        match inner {
            Type::Struct(inner) => members(json, inner),
            Type::Matrix {
                stride, row_major, ..
            } => {
                json.field("matrix_stride", *stride)
                    .field("row_major", *row_major);
            }
            _ => {}
        }
        if !arrays.is_empty() {
            json.objects("array", &arrays, |json, &(length, stride)| {
                json.field("length", length.value()).field("stride", stride);
            });
        }
    });
}

fn spec_constant(json: &mut Json, constant: &SpecConstant) {
    json.field("name", &*constant.name)
        .field("id", constant.id)
        .field("type", &*constant.scalar.to_string())
        .key("default");
    // JSON has no number for a NaN, an infinity or the bits of a narrow float, so those stay strings.
    let text = constant.scalar.show(constant.default);
    if text.parse::<f64>().is_ok_and(f64::is_finite) || text.parse::<bool>().is_ok() {
        json.raw(&text);
    } else {
        json.text(&text);
    }
}
