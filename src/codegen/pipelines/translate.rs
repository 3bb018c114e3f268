//! What wgpu needs for a module that was not written in WGSL.

use crate::codegen::structs::pad_as_wgsl;
use crate::compile::needs::{EntryNeeds, Needs, Resource, ResourceKind};
use crate::reflect::{
    Access, Binding, BindingKind, Dim, EntryPoint, ExecutionModel, Image, ImageFormat, Length,
    Reflection, ScalarKind, Type,
};

pub(super) fn needs(found: &Reflection) -> Result<Needs, String> {
    let resource = |binding: &Binding| {
        let kind = kind(binding).map_err(|fault| format!("`{}` {fault}", binding.name))?;
        Ok(Resource {
            name: binding.name.clone(),
            group: binding.set,
            binding: binding.binding,
            count: (binding.count != Length::Fixed(1)).then(|| binding.count.value().unwrap_or(0)),
            kind,
            used_by: binding.used_by.clone(),
        })
    };
    let end = found
        .push_constant_range()
        .map_or(0, |(offset, size)| offset + size);
    Ok(Needs {
        resources: found
            .bindings
            .iter()
            .map(resource)
            .collect::<Result<_, String>>()?,
        entry_points: found
            .entry_points
            .iter()
            .map(entry_point)
            .collect::<Result<_, _>>()?,
        immediate_size: u32::try_from(end).unwrap_or(u32::MAX),
        limits: None,
    })
}

/// Gives the needs of WGSL that was translated from this module the module's names and vertex inputs.
pub(super) fn completed(mut needs: Needs, found: &Reflection) -> Needs {
    for resource in needs
        .resources
        .iter_mut()
        .filter(|resource| resource.name.is_empty())
    {
        let place = (resource.group, resource.binding);
        if let Ok(index) = found
            .bindings
            .binary_search_by_key(&place, |one| (one.set, one.binding))
        {
            resource.name.clone_from(&found.bindings[index].name);
        }
    }
    for entry in needs
        .entry_points
        .iter_mut()
        .filter(|entry| entry.stage == "VERTEX" && entry.vertex_inputs.is_empty())
    {
        let own = found
            .entry_points
            .iter()
            .find(|own| own.name == entry.name && own.model == ExecutionModel::Vertex);
        entry.vertex_inputs = own.map(super::vertices::of_module).unwrap_or_default();
    }
    needs
}

fn entry_point(entry: &EntryPoint) -> Result<EntryNeeds, String> {
    use ExecutionModel::{Fragment, GLCompute, Vertex};
    if !matches!(entry.model, Vertex | Fragment | GLCompute) {
        return Err(format!("wgpu takes no {} shader as SPIR-V", entry.stage()));
    }
    let ends = entry
        .outputs
        .iter()
        .map(|output| output.location.saturating_add(output.ty.locations()));
    Ok(EntryNeeds {
        name: entry.name.clone(),
        stage: entry.stage().to_uppercase(),
        vertex_inputs: super::vertices::of_module(entry),
        color_targets: ends.max().filter(|_| entry.model == Fragment).unwrap_or(0),
    })
}

fn kind(binding: &Binding) -> Result<ResourceKind, String> {
    Ok(match (binding.kind, &binding.ty, binding.image) {
        (BindingKind::UniformBuffer | BindingKind::StorageBuffer, Type::Struct(layout), _) => {
            let mut layout = layout.clone();
            pad_as_wgsl(&mut layout);
            ResourceKind::Buffer {
                min_size: layout.min_size(),
                is_read_only: binding
                    .kind
                    .is_storage()
                    .then_some(binding.access == Access::Read),
            }
        }
        (BindingKind::Sampler, ..) => ResourceKind::Sampler {
            ty: if binding.compares {
                "Comparison"
            } else {
                "Filtering"
            }
            .into(),
        },
        (BindingKind::SampledImage, _, Some(image)) => {
            let is_filtered =
                !image.is_multisampled && (binding.samples || binding.used_by.is_empty());
            let sample_type = match image.texel.map(|texel| texel.kind) {
                Some(ScalarKind::Signed) => "Sint",
                Some(ScalarKind::Unsigned) => "Uint",
                _ if image.is_depth || binding.compares => "Depth",
                _ if is_filtered => "Filterable",
                _ => "Unfilterable",
            };
            ResourceKind::Texture {
                dimension: dimension(image)?,
                sample_type: sample_type.into(),
                is_multisampled: image.is_multisampled,
            }
        }
        (BindingKind::StorageImage, _, Some(image)) => ResourceKind::StorageTexture {
            dimension: dimension(image)?,
            format: format(image.format)
                .ok_or("needs a format that wgpu has, as in `layout(rgba8)`")?,
            access: match binding.access {
                Access::Read => "ReadOnly",
                Access::Write => "WriteOnly",
                Access::ReadWrite => "ReadWrite",
            }
            .into(),
        },
        (BindingKind::AccelerationStructure, ..) => ResourceKind::AccelerationStructure {
            returns_vertices: false,
        },
        (BindingKind::CombinedImageSampler, ..) => {
            return Err(
                "is a combined image sampler, which wgpu lacks; `emit = [\"wgsl\"]` splits it"
                    .into(),
            );
        }
        (other, ..) => {
            return Err(format!(
                "is a kind of binding that wgpu lacks: {}",
                other.name()
            ));
        }
    })
}

fn dimension(image: Image) -> Result<String, String> {
    let name = match (image.dim, image.is_arrayed) {
        (Dim::Dim1D, false) => "D1",
        (Dim::Dim2D, false) => "D2",
        (Dim::Dim2D, true) => "D2Array",
        (Dim::Dim3D, false) => "D3",
        (Dim::DimCube, false) => "Cube",
        (Dim::DimCube, true) => "CubeArray",
        _ => return Err(format!("is a kind of image that wgpu lacks: {image}")),
    };
    Ok(name.into())
}

/// The two spell a format's channels alike, and differ in the suffix for its type.
fn format(format: ImageFormat) -> Option<String> {
    let name = format!("{format:?}");
    Some(match format {
        ImageFormat::Unknown | ImageFormat::R64i => return None,
        ImageFormat::R11fG11fB10f => "Rg11b10Ufloat".into(),
        ImageFormat::Rgb10A2 => "Rgb10a2Unorm".into(),
        _ => {
            let suffixes = [
                ("ui", "Uint"),
                ("i", "Sint"),
                ("f", "Float"),
                ("Snorm", "Snorm"),
                ("", "Unorm"),
            ];
            suffixes
                .iter()
                .find_map(|(theirs, ours)| Some(format!("{}{ours}", name.strip_suffix(theirs)?)))?
        }
    })
}
