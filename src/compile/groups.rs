//! How wgpu counts the bindings of a layout, and which of them it keeps apart.

use super::needs::ResourceKind;

/// What a stage may see only so many of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counted {
    Texture,
    Sampler,
    StorageBuffer,
    StorageTexture,
    UniformBuffer,
}

impl Counted {
    /// What one binding that is no array counts as.
    pub fn of(kind: &ResourceKind) -> &'static [Self] {
        use Counted::*;
        match kind {
            _ if kind.is_uniform_buffer() => &[UniformBuffer],
            ResourceKind::Buffer { .. } => &[StorageBuffer],
            ResourceKind::Sampler { .. } => &[Sampler],
            ResourceKind::Texture { .. } => &[Texture],
            ResourceKind::StorageTexture { .. } => &[StorageTexture],
            // Room for a video's planes, and for converting its colours.
            ResourceKind::ExternalTexture => {
                &[Texture, Texture, Texture, Texture, Sampler, UniformBuffer]
            }
            ResourceKind::AccelerationStructure { .. } => &[],
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Texture => "sampled textures",
            Self::Sampler => "samplers",
            Self::StorageBuffer => "storage buffers",
            Self::StorageTexture => "storage textures",
            Self::UniformBuffer => "uniform buffers",
        }
    }
}

/// A binding of a layout.
pub struct Member<'a> {
    pub name: &'a str,
    pub group: u32,
    pub kind: &'a ResourceKind,
    pub is_array: bool,
    pub is_dynamic: bool,
    /// Whether any stage sees it.
    pub is_visible: bool,
}

/// The name of a binding array that shares its group with something that wgpu forbids there, and a message.
pub fn array_clash<'a>(
    members: impl Iterator<Item = Member<'a>> + Clone,
) -> Option<(&'a str, String)> {
    let clashes = |it: &Member| {
        let is_uniform = it.is_visible && Counted::of(it.kind).contains(&Counted::UniformBuffer);
        !it.is_array && (it.is_dynamic || is_uniform)
    };
    members.clone().filter(|it| it.is_array).find_map(|array| {
        let other = members.clone().find(|it| it.group == array.group && clashes(it))?;
        let what = match other.kind {
            _ if other.is_dynamic => "a dynamic offset",
            ResourceKind::ExternalTexture => "an external texture",
            _ => "a uniform buffer",
        };
        let (array, other) = (array.name, other.name);
        let text = format!("wgpu refuses a group that has both a binding array, `{array}`, and {what}, `{other}`; move one to another group");
        Some((array, text))
    })
}
