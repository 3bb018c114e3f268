//! The result of reflection.

use std::fmt;

use spirv::{Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat};

use super::{Interface, Length, Scalar, Struct, Type};

/// A module's interface. It displays as the lines that `shaders.lock` keeps.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reflection {
    /// In the module's order.
    pub entry_points: Vec<EntryPoint>,
    /// By set and binding. A texture and a sampler that share a slot are one combined binding.
    pub bindings: Vec<Binding>,
    /// The push-constant blocks.
    pub push_constants: Vec<Block>,
    /// The blocks of a ray-tracing shader's record.
    pub shader_records: Vec<Block>,
    /// What the other blocks reach through buffer device addresses.
    pub referenced: Vec<Block>,
    /// By id.
    pub spec_constants: Vec<SpecConstant>,
    /// The bindings as declared, if some were combined.
    pub(super) uncombined: Option<Vec<Binding>>,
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

    /// What a program that was written for this interface would have to change for `new`, in words.
    pub fn changes(&self, new: &Self) -> Vec<String> {
        Interface::of(self).changes(&Interface::of(new))
    }

    /// A binding for each variable, by set and binding: a texture and a sampler that share a slot are two.
    #[doc(hidden)]
    pub fn variables(&self) -> &[Binding] {
        self.uncombined.as_ref().unwrap_or(&self.bindings)
    }

    /// This interface, with the names that it had as `named`, before its module was optimized and stripped.
    #[doc(hidden)]
    #[must_use]
    pub fn with_names(self, mut named: Self) -> Self {
        let place = |binding: &Binding| (binding.set, binding.binding);
        let shipped = self.variables();
        let mut variables = named.uncombined.take().unwrap_or(named.bindings);
        variables.retain_mut(|old| {
            let first = shipped.partition_point(|new| place(new) < place(old));
            let end = shipped.partition_point(|new| place(new) <= place(old));
            old.used_by.clear();
            for new in &shipped[first..end] {
                if new.kind == old.kind {
                    old.add_uses(new);
                }
            }
            first < end
        });
        named.bindings = variables;
        if self.uncombined.is_some() {
            named.combine_shared_slots();
        }
        named.spec_constants.retain(|old| {
            self.spec_constants
                .binary_search_by_key(&old.id, |new| new.id)
                .is_ok()
        });
        if named.push_constants.len() == self.push_constants.len() {
            for (old, new) in named.push_constants.iter_mut().zip(self.push_constants) {
                old.used_by = new.used_by;
            }
        } else if self.push_constants.is_empty() {
            named.push_constants.clear();
        }
        for (old, new) in named.entry_points.iter_mut().zip(self.entry_points) {
            let place = |one: &StageVariable| (one.location, one.component, one.index);
            for (old, new) in [
                (&mut old.inputs, new.inputs),
                (&mut old.outputs, new.outputs),
            ] {
                old.retain(|old| new.binary_search_by_key(&place(old), place).is_ok());
            }
            old.modes = new.modes;
        }
        named
    }
}

impl fmt::Display for Reflection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = Interface::of(self).lines();
        lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// A function that a pipeline stage starts in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name that a pipeline asks for.
    pub name: String,
    /// Its stage.
    pub model: ExecutionModel,
    /// In a stage that has workgroups.
    pub workgroup_size: Option<[Length; 3]>,
    /// Its execution modes, but for the workgroup's size.
    pub modes: Vec<Mode>,
    /// Whether it writes a position that is `Invariant`.
    pub has_invariant_position: bool,
    /// By location. Built-ins are left out.
    pub inputs: Vec<StageVariable>,
    /// By location. Built-ins are left out.
    pub outputs: Vec<StageVariable>,
}

impl EntryPoint {
    /// Its stage as a word, such as `vertex` or `closest-hit`.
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

/// An execution mode.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mode {
    /// Which one.
    pub mode: ExecutionMode,
    /// Its operands. One that is an id is given as that constant's value, or that scalar type's width.
    pub operands: Vec<Length>,
}

/// An input or output of a stage. A block or struct gives one for each member.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageVariable {
    /// As in `uv`, or `vertex.uv` for a member.
    pub name: String,
    /// Its first location.
    pub location: u32,
    /// Its first component in that location.
    pub component: u32,
    /// The second source of a dual-source blend has 1.
    pub index: u32,
    /// Without the outer array of a stage that sees several vertices.
    pub ty: Type,
    /// Its interpolation, rate, invariance and transform feedback, each with its operand if it has one.
    pub qualifiers: Vec<(Decoration, Option<u32>)>,
}

/// A descriptor, or an array of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binding {
    /// The variable's name, or else its block's.
    pub name: String,
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// The type of descriptor.
    pub kind: BindingKind,
    /// How many descriptors.
    pub count: Length,
    /// What the shader may do through it.
    pub access: Access,
    /// An input attachment's index.
    pub attachment: Option<u32>,
    /// The type of one descriptor: a struct for a buffer.
    pub ty: Type,
    /// The shape of an image or a texel buffer.
    pub image: Option<Image>,
    /// The name of the sampler that shares this texture's slot, as HLSL's `t1` and `s1` do.
    pub sampler: Option<String>,
    /// The entry points whose code names it, as indices into [`Reflection::entry_points`].
    pub used_by: Vec<usize>,
    /// Whether this image or sampler is used to compare depths.
    pub compares: bool,
    /// Whether this image or sampler is used to sample, as against fetching single texels.
    pub samples: bool,
}

impl Binding {
    /// The least size of a buffer for this binding, counting one element of a runtime array.
    pub fn min_size(&self) -> Option<u64> {
        match &self.ty {
            Type::Struct(layout) => Some(layout.min_size()),
            _ => None,
        }
    }

    pub(super) fn add_uses(&mut self, other: &Self) {
        self.used_by.extend(&other.used_by);
        self.used_by.sort_unstable();
        self.used_by.dedup();
        self.compares |= other.compares;
        self.samples |= other.samples;
    }
}

/// The type of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// Its dimension.
    pub dim: Dim,
    /// Whether it has layers.
    pub is_arrayed: bool,
    /// Whether it has several samples in a texel.
    pub is_multisampled: bool,
    /// Whether it is declared to hold depths. dxc never says; see [`Binding::compares`].
    pub is_depth: bool,
    /// The type of a texel's components. An OpenCL image has none.
    pub texel: Option<Scalar>,
    /// A storage image's format, or `Unknown`.
    pub format: ImageFormat,
}

/// As in `2d-array-depth<f32>` or `3d<f32,rgba8>`.
impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{:?}", self.dim).replacen("Dim", "", 1);
        for (flag, word) in [
            (self.is_arrayed, "-array"),
            (self.is_multisampled, "-multisampled"),
            (self.is_depth, "-depth"),
        ] {
            text += if flag { word } else { "" };
        }
        let texel = self.texel.map_or("void".into(), |texel| texel.to_string());
        text += &match self.format {
            ImageFormat::Unknown => format!("<{texel}>"),
            format => format!("<{texel},{format:?}>"),
        };
        f.write_str(&text.to_lowercase())
    }
}

/// Vulkan's descriptor types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindingKind {
    /// A sampler alone.
    Sampler,
    /// A texture with its sampler.
    CombinedImageSampler,
    /// A texture alone.
    SampledImage,
    /// An image that is read and written by texel.
    StorageImage,
    /// A buffer of formatted texels, to read.
    UniformTexelBuffer,
    /// A buffer of formatted texels, to read and write.
    StorageTexelBuffer,
    /// A block to read.
    UniformBuffer,
    /// A block to read and write.
    StorageBuffer,
    /// An attachment of the render pass.
    InputAttachment,
    /// A scene to trace rays in.
    AccelerationStructure,
    /// None of these.
    Other,
}

impl BindingKind {
    /// As in `storage-buffer`.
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

/// What a shader may do with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only read it.
    Read,
    /// Only write it.
    Write,
    /// Both.
    ReadWrite,
}

impl Access {
    /// `read`, `write` or `read-write`.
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
#[non_exhaustive]
pub struct Block {
    /// The variable's name, or else its struct's.
    pub name: String,
    /// Its members. An address of anything but a struct leads to a block of one unnamed member.
    pub layout: Struct,
    /// The entry points whose code names its variable, as indices into [`Reflection::entry_points`].
    pub used_by: Vec<usize>,
}

/// A specialization constant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its name.
    pub name: String,
    /// The id that a pipeline sets it by.
    pub id: u32,
    /// Its type.
    pub scalar: Scalar,
    /// The default's bits, with zeros above them.
    pub default: u64,
}
