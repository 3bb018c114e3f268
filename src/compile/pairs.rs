//! What wgpu asks of a vertex and a fragment shader beyond Vulkan: at each location, one type and one interpolation.

use spirv::{Decoration, ExecutionModel};

use crate::reflect::{EntryPoint, Reflection, ScalarKind, StageVariable, Type};

const INTERPOLATIONS: [(Decoration, &str); 4] = [
    (Decoration::Flat, "flat "),
    (Decoration::NoPerspective, "noperspective "),
    (Decoration::Centroid, "centroid "),
    (Decoration::Sample, "sample "),
];

/// One stage of a pair.
pub struct Side<'a> {
    pub found: &'a Reflection,
    /// Whether wgpu is given WGSL, and not the module.
    pub is_wgsl: bool,
}

/// Why wgpu would make no pipeline of the two. Of several entry points, it is not known which go together.
pub fn misfits_in_wgpu(writer: Side, reader: Side) -> Vec<String> {
    let (Some(vertex), Some(fragment)) = (
        only(writer.found, ExecutionModel::Vertex),
        only(reader.found, ExecutionModel::Fragment),
    ) else {
        return Vec::new();
    };
    let misfit = |input: &StageVariable| {
        let output = vertex
            .outputs
            .iter()
            .find(|it| it.location == input.location)?;
        let [written, read] = [form(output, writer.is_wgsl)?, form(input, reader.is_wgsl)?];
        (written != read).then(|| {
            format!(
                "location {} is written as `{written}` and read as `{read}`, and wgpu needs the two alike",
                input.location
            )
        })
    };
    fragment.inputs.iter().filter_map(misfit).collect()
}

fn only(found: &Reflection, model: ExecutionModel) -> Option<&EntryPoint> {
    let mut entries = found.entry_points.iter().filter(|it| it.model == model);
    entries.next().filter(|_| entries.next().is_none())
}

/// What its first location holds, and how that is interpolated.
fn form(variable: &StageVariable, is_wgsl: bool) -> Option<String> {
    let (scalar, ty) = match *variable.ty.peeled().0 {
        Type::Scalar(scalar) => (scalar, Type::Scalar(scalar)),
        Type::Vector(scalar, rows) | Type::Matrix { scalar, rows, .. } => {
            (scalar, Type::Vector(scalar, rows))
        }
        _ => return None,
    };
    // An integer is flat, whatever the vertex shader says.
    let has = |wanted| {
        scalar.kind == ScalarKind::Float && variable.qualifiers.iter().any(|it| it.0 == wanted)
    };
    // In SPIR-V, naga overlooks where a value is sampled unless one of these is said too.
    let is_read = is_wgsl || has(Decoration::Flat) || has(Decoration::NoPerspective);
    let words: String = INTERPOLATIONS
        .iter()
        .filter(|it| is_read && has(it.0))
        .map(|it| it.1)
        .collect();
    Some(format!("{words}{ty}"))
}
