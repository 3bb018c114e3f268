//! Holds a generated layout to what wgpu takes on the shader's `targets`. Each entry point fits them already, but wgpu
//! counts all that a layout shows to a stage, used or not.

use std::collections::BTreeMap;

use super::groups::{Slot, Stages};
use crate::compile::groups::{Counted, Member, array_clash};
use crate::compile::needs::{LayoutLimits, Resource};

/// How many one stage may see.
fn limit_of(counted: Counted, limits: &LayoutLimits) -> u32 {
    match counted {
        Counted::Texture => limits.textures,
        Counted::Sampler => limits.samplers,
        Counted::StorageBuffer => limits.storage_buffers,
        Counted::StorageTexture => limits.storage_textures,
        Counted::UniformBuffer => limits.uniform_buffers,
    }
}

/// Whether any layout can have this resource.
pub(super) fn has_room_for(resource: &Resource, limits: &LayoutLimits) -> bool {
    resource.group < limits.groups
        && resource.binding < limits.bindings
        && Counted::of(&resource.kind)
            .iter()
            .all(|&it| limit_of(it, limits) > 0)
}

/// Why wgpu would refuse a layout of these slots, each with its group.
pub(super) fn fault<'a>(
    slots: impl Iterator<Item = (u32, &'a Slot, &'a Stages)> + Clone,
    limits: &LayoutLimits,
) -> Option<String> {
    // Arrays of bindings have limits of their own.
    let single = slots.clone().filter(|it| it.1.count.is_none());
    let mut counts = BTreeMap::<_, u32>::new();
    for (_, slot, stages) in single.clone() {
        for &counted in Counted::of(&slot.kind) {
            stages
                .iter()
                .for_each(|stage| *counts.entry((stage, counted)).or_default() += 1);
        }
    }
    for ((stage, counted), count) in counts {
        let (what, most) = (counted.plural(), limit_of(counted, limits));
        if count > most {
            return Some(format!(
                "its layout shows {count} {what} to the {} stage, and the limit of its targets is {most}; entry points and \
                 shaders that share a group add up, so part them, or set `drop-unused-bindings`",
                stage.to_lowercase()
            ));
        }
    }
    for (counted, most) in [
        (Counted::UniformBuffer, limits.dynamic_uniform_buffers),
        (Counted::StorageBuffer, limits.dynamic_storage_buffers),
    ] {
        let dynamic = single
            .clone()
            .filter(|it| it.1.is_dynamic && Counted::of(&it.1.kind) == [counted]);
        let (count, what) = (dynamic.count(), counted.plural());
        if count > most as usize {
            return Some(format!(
                "its layout has {count} {what} with a `dynamic-offset`, and the limit of its targets is {most}"
            ));
        }
    }
    let members = slots.map(|(group, slot, stages)| Member {
        name: &slot.name,
        group,
        kind: &slot.kind,
        is_array: slot.count.is_some(),
        is_dynamic: slot.is_dynamic,
        is_visible: !stages.is_empty(),
    });
    array_clash(members).map(|it| it.1)
}
