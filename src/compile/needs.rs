//! What a shader needs of a wgpu pipeline. Dimensions, formats and the like have the names that wgpu gives them.

use serde_json::{Value as Json, json};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// By group and binding.
    pub resources: Vec<Resource>,
    pub entry_points: Vec<EntryNeeds>,
    pub immediate_size: u32,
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

impl Needs {
    /// The names of the `wgpu::Features` that its layouts need.
    #[cfg(feature = "wgsl")]
    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        let of_resource = |resource: &Resource| {
            let (is_written, format, is_read) = match &resource.kind {
                ResourceKind::Buffer { is_read_only, .. } => {
                    (*is_read_only == Some(false), "", false)
                }
                ResourceKind::StorageTexture { format, access, .. } => {
                    (access != "ReadOnly", format.as_str(), access != "WriteOnly")
                }
                _ => (false, "", false),
            };
            let is_in_vertex = resource
                .used_by
                .iter()
                .any(|&user| self.entry_points[user].stage == "VERTEX");
            // WebGPU reads and writes one texture only if that has a single channel of 32 bits.
            let is_exotic = is_read
                && is_written
                && !matches!(format, "R32Float" | "R32Sint" | "R32Uint" | "R64Uint");
            [
                (is_written && is_in_vertex).then_some("VERTEX_WRITABLE_STORAGE"),
                is_exotic.then_some("TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES"),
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

    /// For the cache.
    pub fn to_json(&self) -> Json {
        let resource = |it: &Resource| {
            json!([
                it.name,
                it.group,
                it.binding,
                it.count,
                it.kind.to_json(),
                it.used_by
            ])
        };
        let attribute =
            |it: &Attribute| json!([it.name, it.location, it.letter, it.bits, it.components]);
        let inputs = |it: &VertexStruct| {
            json!([
                it.name,
                Json::from_iter(it.attributes.iter().map(attribute))
            ])
        };
        let entry = |it: &EntryNeeds| {
            let inputs = Json::from_iter(it.vertex_inputs.iter().map(inputs));
            json!([it.name, it.stage, inputs, it.color_targets])
        };
        json!([
            Json::from_iter(self.resources.iter().map(resource)),
            Json::from_iter(self.entry_points.iter().map(entry)),
            self.immediate_size
        ])
    }

    pub fn from_json(json: Json) -> Option<Self> {
        let (resources, entries, immediate_size): (Vec<_>, Vec<_>, _) =
            serde_json::from_value(json).ok()?;
        let resource =
            |(name, group, binding, count, kind, used_by): (_, _, _, _, Json, Vec<usize>)| {
                let kind = ResourceKind::from_json(&kind)?;
                let is_sound = used_by.iter().all(|&index| index < entries.len());
                is_sound.then_some(Resource {
                    name,
                    group,
                    binding,
                    count,
                    kind,
                    used_by,
                })
            };
        let resources = resources.into_iter().map(resource).collect::<Option<_>>()?;
        let attribute = |(name, location, letter, bits, components)| Attribute {
            name,
            location,
            letter,
            bits,
            components,
        };
        let inputs = |(name, attributes): (_, Vec<_>)| VertexStruct {
            name,
            attributes: attributes.into_iter().map(attribute).collect(),
        };
        let entry = |(name, stage, structs, color_targets): (_, _, Vec<_>, _)| EntryNeeds {
            name,
            stage,
            vertex_inputs: structs.into_iter().map(inputs).collect(),
            color_targets,
        };
        Some(Self {
            resources,
            entry_points: entries.into_iter().map(entry).collect(),
            immediate_size,
        })
    }
}

impl ResourceKind {
    fn to_json(&self) -> Json {
        match self {
            Self::Buffer {
                min_size,
                is_read_only,
            } => json!(["buffer", min_size, is_read_only]),
            Self::Sampler { ty } => json!(["sampler", ty]),
            Self::Texture {
                dimension,
                sample_type,
                is_multisampled,
            } => json!(["texture", dimension, sample_type, is_multisampled]),
            Self::StorageTexture {
                dimension,
                format,
                access,
            } => json!(["storage", dimension, format, access]),
            Self::ExternalTexture => json!(["external"]),
            Self::AccelerationStructure { returns_vertices } => json!(["scene", returns_vertices]),
        }
    }

    fn from_json(json: &Json) -> Option<Self> {
        let text = |at: usize| json[at].as_str().map(String::from);
        Some(match json[0].as_str()? {
            "buffer" => Self::Buffer {
                min_size: json[1].as_u64()?,
                is_read_only: json[2].as_bool(),
            },
            "sampler" => Self::Sampler { ty: text(1)? },
            "texture" => Self::Texture {
                dimension: text(1)?,
                sample_type: text(2)?,
                is_multisampled: json[3].as_bool()?,
            },
            "storage" => Self::StorageTexture {
                dimension: text(1)?,
                format: text(2)?,
                access: text(3)?,
            },
            "external" => Self::ExternalTexture,
            "scene" => Self::AccelerationStructure {
                returns_vertices: json[1].as_bool()?,
            },
            _ => return None,
        })
    }
}
