//! What a shader needs of a wgpu pipeline. Dimensions, formats and the like have the names that wgpu gives them.

use crate::cache::stored;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// By group and binding.
    pub resources: Vec<Resource>,
    pub entry_points: Vec<EntryNeeds>,
    pub immediate_size: u32,
    /// Those of `targets`, if it has any.
    pub limits: Option<LayoutLimits>,
}

/// What a pipeline layout may hold. All but the first four count what one stage sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayoutLimits {
    pub groups: u32,
    pub bindings: u32,
    pub dynamic_uniform_buffers: u32,
    pub dynamic_storage_buffers: u32,
    pub textures: u32,
    pub samplers: u32,
    pub storage_buffers: u32,
    pub storage_textures: u32,
    pub uniform_buffers: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// Empty in WGSL that was translated, whose names are naga's.
    pub name: String,
    pub group: u32,
    pub binding: u32,
    /// The length of a binding array, which is zero if the shader gives none.
    pub count: Option<u32>,
    pub kind: ResourceKind,
    /// Indices into `Needs::entry_points`.
    pub used_by: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    /// A uniform buffer, or with `is_read_only` a storage buffer.
    Buffer {
        min_size: u64,
        is_read_only: Option<bool>,
    },
    Sampler {
        ty: String,
    },
    /// `sample_type` is `Filterable` or `Unfilterable` for floats.
    Texture {
        dimension: String,
        sample_type: String,
        is_multisampled: bool,
    },
    StorageTexture {
        dimension: String,
        format: String,
        access: String,
    },
    ExternalTexture,
    AccelerationStructure {
        returns_vertices: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct EntryNeeds {
    pub name: String,
    /// The name of its constant in `ShaderStages`.
    pub stage: String,
    /// One for each struct among a vertex shader's parameters, and one with no name for all the others. WGSL that
    /// was translated has none.
    pub vertex_inputs: Vec<VertexStruct>,
    /// One more than a fragment shader's last output location.
    pub color_targets: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VertexStruct {
    pub name: String,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: String,
    pub location: u32,
    /// `f`, `i` or `u`.
    pub letter: char,
    pub bits: u32,
    pub components: u32,
}

impl ResourceKind {
    pub fn is_uniform_buffer(&self) -> bool {
        matches!(
            self,
            Self::Buffer {
                is_read_only: None,
                ..
            }
        )
    }
}

impl Needs {
    /// The names of the `wgpu::Features` that its layouts need.
    #[cfg(feature = "wgsl")]
    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        let of_resource = |resource: &Resource| {
            let (format, access) = match &resource.kind {
                ResourceKind::Buffer {
                    is_read_only: Some(false),
                    ..
                } => ("", "ReadWrite"),
                ResourceKind::StorageTexture { format, access, .. } => {
                    (format.as_str(), access.as_str())
                }
                _ => ("", "ReadOnly"),
            };
            let is_in_vertex = resource
                .used_by
                .iter()
                .any(|&user| self.entry_points[user].stage == "VERTEX");
            [
                (access != "ReadOnly" && is_in_vertex).then_some("VERTEX_WRITABLE_STORAGE"),
                depends_on_adapter(format, access)
                    .then_some("TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES"),
                (access == "Atomic").then_some("TEXTURE_ATOMIC"),
                (format == "R64Uint").then_some("TEXTURE_INT64_ATOMIC"),
                (format == "Bgra8Unorm").then_some("BGRA8UNORM_STORAGE"),
            ]
        };
        let inputs = self
            .entry_points
            .iter()
            .flat_map(|entry| &entry.vertex_inputs);
        let has_doubles = inputs
            .flat_map(|inputs| &inputs.attributes)
            .any(|attribute| attribute.bits == 64);
        let features = self.resources.iter().flat_map(of_resource);
        features
            .chain([has_doubles.then_some("VERTEX_ATTRIBUTE_64BIT")])
            .flatten()
    }

    /// See `groups::array_clash`. A layout shows a binding to each stage that uses it.
    #[cfg(feature = "wgsl")]
    pub fn array_clash(&self) -> Option<(&str, String)> {
        super::groups::array_clash(self.resources.iter().map(|it| super::groups::Member {
            name: &it.name,
            group: it.group,
            kind: &it.kind,
            is_array: it.count.is_some(),
            is_dynamic: false,
            is_visible: !it.used_by.is_empty(),
        }))
    }

    fn has_every_user(&self) -> bool {
        let is_known = |user: &usize| *user < self.entry_points.len();
        self.resources
            .iter()
            .all(|it| it.used_by.iter().all(is_known))
    }
}

/// Whether wgpu does not promise this use of a storage texture, whatever other features the device has.
#[cfg(feature = "wgsl")]
fn depends_on_adapter(format: &str, access: &str) -> bool {
    let is_wide = ["Rgba", "Rg32", "R64"]
        .iter()
        .any(|start| format.starts_with(start));
    let is_norm16 = format.ends_with("16Unorm") || format.ends_with("16Snorm");
    match format {
        "" | "R32Float" | "R32Sint" | "R32Uint" => false,
        "Bgra8Unorm" => access != "WriteOnly",
        _ => access == "ReadWrite" || !(is_wide || is_norm16),
    }
}

stored! { Needs { resources, entry_points, immediate_size, limits } if Needs::has_every_user }
stored! {
    LayoutLimits {
        groups, bindings, dynamic_uniform_buffers, dynamic_storage_buffers,
        textures, samplers, storage_buffers, storage_textures, uniform_buffers
    }
}
stored! { Resource { name, group, binding, count, kind, used_by } }
stored! {
    enum ResourceKind {
        0 => Buffer { min_size, is_read_only },
        1 => Sampler { ty },
        2 => Texture { dimension, sample_type, is_multisampled },
        3 => StorageTexture { dimension, format, access },
        4 => ExternalTexture {},
        5 => AccelerationStructure { returns_vertices },
    }
}
stored! { EntryNeeds { name, stage, vertex_inputs, color_targets } }
stored! { VertexStruct { name, attributes } }
stored! { Attribute { name, location, letter, bits, components } }
