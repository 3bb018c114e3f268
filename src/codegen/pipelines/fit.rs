//! Holds a generated layout to what wgpu takes on the shader's `targets`. Each entry point fits them already, but wgpu
//! counts all that a layout shows to a stage, used or not.

use std::collections::BTreeMap;

use super::groups::{Slot, Stages};
use crate::compile::needs::{LayoutLimits, Resource, ResourceKind};

/// What a kind counts as, and how many of those one stage may see.
fn limit_of(kind: &ResourceKind, limits: &LayoutLimits) -> Option<(&'static str, u32)> {
    Some(match kind {
        _ if kind.is_uniform_buffer() => ("uniform buffers", limits.uniform_buffers),
        ResourceKind::Buffer { .. } => ("storage buffers", limits.storage_buffers),
        ResourceKind::Sampler { .. } => ("samplers", limits.samplers),
        ResourceKind::Texture { .. } | ResourceKind::ExternalTexture => {
            ("sampled textures", limits.textures)
        }
        ResourceKind::StorageTexture { .. } => ("storage textures", limits.storage_textures),
        ResourceKind::AccelerationStructure { .. } => return None,
    })
}

/// Whether any layout can have this resource.
pub(super) fn has_room_for(resource: &Resource, limits: &LayoutLimits) -> bool {
    resource.group < limits.groups
        && resource.binding < limits.bindings
        && limit_of(&resource.kind, limits).is_none_or(|limit| limit.1 > 0)
}

/// Why wgpu would refuse a layout of these slots, each with its group.
pub(super) fn fault<'a>(
    slots: impl Iterator<Item = (u32, &'a Slot, &'a Stages)> + Clone,
    limits: &LayoutLimits,
) -> Option<String> {
    let mut counts = BTreeMap::<_, u32>::new();
    // Arrays of bindings have limits of their own.
    for (_, slot, stages) in slots.clone().filter(|it| it.1.count.is_none()) {
        if let Some(limit) = limit_of(&slot.kind, limits) {
            stages
                .iter()
                .for_each(|stage| *counts.entry((stage, limit)).or_default() += 1);
        }
    }
    if let Some(((stage, (what, most)), count)) = counts
        .into_iter()
        .find(|((_, limit), count)| *count > limit.1)
    {
        return Some(format!(
            "its layout shows {count} {what} to the {} stage, and the limit of its targets is {most}; entry points and \
             shaders that share a group add up, so part them, or set `drop-unused-bindings`",
            stage.to_lowercase()
        ));
    }
    slots.clone().filter(|it| it.1.count.is_some()).find_map(|(group, array, _)| {
        let clashes = |slot: &Slot| slot.is_dynamic || slot.count.is_none() && slot.kind.is_uniform_buffer();
        let (_, other, _) = slots.clone().find(|it| it.0 == group && clashes(it.1))?;
        Some(format!(
            "wgpu refuses a group that has both a binding array, `{}`, and a uniform buffer or a dynamic offset, `{}`",
            array.name, other.name
        ))
    })
}
