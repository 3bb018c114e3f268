//! The result of reflection. A name is empty where the module has none.

use spirv::ExecutionModel;

use super::{Length, Scalar, Struct, Type};

#[derive(Clone, Debug, Default)]
pub struct Reflection {
    pub entry_points: Vec<EntryPoint>,
    /// By set and binding.
    pub bindings: Vec<Binding>,
    pub push_constants: Vec<Block>,
    pub shader_records: Vec<Block>,
    /// The blocks that the others reach through buffer device addresses.
    pub referenced: Vec<Block>,
    /// By id.
    pub spec_constants: Vec<SpecConstant>,
}

impl Reflection {
    /// The offset and size of one range that covers all push constants, in whole words as Vulkan wants it.
    pub fn push_constant_range(&self) -> Option<(u64, u64)> {
        let members = self
            .push_constants
            .iter()
            .flat_map(|block| &block.layout.members);
        let start = members.map(|member| member.offset).min()? / 4 * 4;
        let end = self
            .push_constants
            .iter()
            .map(|block| block.layout.size())
            .max()?;
        Some((start, end.saturating_add(3) / 4 * 4 - start))
    }
}

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub name: String,
    pub model: ExecutionModel,
    pub workgroup_size: Option<[Length; 3]>,
    /// By location. Built-ins are left out.
    pub inputs: Vec<StageVariable>,
    pub outputs: Vec<StageVariable>,
}

impl EntryPoint {
    pub fn stage(&self) -> &'static str {
        match self.model {
            ExecutionModel::Vertex => "vertex",
            ExecutionModel::TessellationControl => "tessellation-control",
            ExecutionModel::TessellationEvaluation => "tessellation-evaluation",
            ExecutionModel::Geometry => "geometry",
            ExecutionModel::Fragment => "fragment",
            ExecutionModel::GLCompute => "compute",
            ExecutionModel::Kernel => "kernel",
            ExecutionModel::TaskNV | ExecutionModel::TaskEXT => "task",
            ExecutionModel::MeshNV | ExecutionModel::MeshEXT => "mesh",
            ExecutionModel::RayGenerationKHR => "ray-generation",
            ExecutionModel::IntersectionKHR => "intersection",
            ExecutionModel::AnyHitKHR => "any-hit",
            ExecutionModel::ClosestHitKHR => "closest-hit",
            ExecutionModel::MissKHR => "miss",
            ExecutionModel::CallableKHR => "callable",
        }
    }
}

/// An input or output of a stage. A block or struct gives one for each member.
#[derive(Clone, Debug)]
pub struct StageVariable {
    pub name: String,
    pub location: u32,
    pub component: u32,
    /// The second source of a dual-source blend has 1.
    pub index: u32,
    /// Without the outer array of a stage that sees several vertices.
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Binding {
    /// The variable's name, or else its block's.
    pub name: String,
    pub set: u32,
    pub binding: u32,
    pub kind: BindingKind,
    pub count: Length,
    pub access: Access,
    pub attachment: Option<u32>,
    /// The type of one descriptor: a struct for a buffer.
    pub ty: Type,
}

/// Vulkan's descriptor types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
    Other,
}

impl BindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sampler => "sampler",
            Self::CombinedImageSampler => "combined-image-sampler",
            Self::SampledImage => "sampled-image",
            Self::StorageImage => "storage-image",
            Self::UniformTexelBuffer => "uniform-texel-buffer",
            Self::StorageTexelBuffer => "storage-texel-buffer",
            Self::UniformBuffer => "uniform-buffer",
            Self::StorageBuffer => "storage-buffer",
            Self::InputAttachment => "input-attachment",
            Self::AccelerationStructure => "acceleration-structure",
            Self::Other => "other",
        }
    }

    /// Whether a shader can write through this kind of descriptor.
    pub fn is_storage(self) -> bool {
        matches!(
            self,
            Self::StorageImage | Self::StorageTexelBuffer | Self::StorageBuffer
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::ReadWrite => "read-write",
        }
    }
}

/// A block that has no descriptor.
#[derive(Clone, Debug)]
pub struct Block {
    pub name: String,
    pub layout: Struct,
}

#[derive(Clone, Debug)]
pub struct SpecConstant {
    pub name: String,
    pub id: u32,
    pub scalar: Scalar,
    /// The default's bits, with zeros above them.
    pub default: u64,
}
