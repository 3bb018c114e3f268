//! wgpu's bind groups. Shaders that declare a group alike get one type and one layout, so that one bind group serves
//! all their pipelines.

use std::collections::{BTreeSet, HashMap};

use super::identifier;
use crate::codegen::code::{Code, emit};
use crate::codegen::names::{self, Scope};
use crate::compile::needs::ResourceKind;

/// A binding of a group, apart from the stages that see it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub name: String,
    pub binding: u32,
    pub kind: ResourceKind,
    pub count: Option<u32>,
    pub is_dynamic: bool,
}

pub(super) type Stages = BTreeSet<String>;

#[derive(Default)]
pub(super) struct Groups {
    /// Each group's index and slots, with the stages that use each slot in any shader.
    list: Vec<(u32, Vec<Slot>, Vec<Stages>)>,
    places: HashMap<(u32, Vec<Slot>), usize>,
}

impl Groups {
    /// Gives the group's place among all.
    pub fn add(&mut self, index: u32, slots: Vec<(Slot, Stages)>) -> usize {
        let (slots, stages): (Vec<_>, Vec<_>) = slots.into_iter().unzip();
        let place = *self
            .places
            .entry((index, slots.clone()))
            .or_insert(self.list.len());
        match self.list.get_mut(place) {
            Some(known) => known
                .2
                .iter_mut()
                .zip(stages)
                .for_each(|(known, more)| known.extend(more)),
            None => self.list.push((index, slots, stages)),
        }
        place
    }

    /// The path of the module that has a group's types, from a module that imports `_s`.
    pub fn path(place: usize) -> String {
        format!("self::_s::_groups::n{place}")
    }

    /// Each slot of a group, with the group's index and the stages that see it.
    pub fn slots(&self, place: usize) -> impl Iterator<Item = (u32, &Slot, &Stages)> + Clone {
        let (index, slots, stages) = &self.list[place];
        slots.iter().zip(stages).map(|it| (*index, it.0, it.1))
    }

    pub fn write(&self, code: &mut Code) {
        for (place, (index, slots, stages)) in self.list.iter().enumerate() {
            code.block(&format!("pub mod n{place}"), |code| {
                resources(*index, slots, stages, code);
                bind_group(
                    *index,
                    slots.iter().filter(|slot| slot.is_dynamic).count(),
                    code,
                );
            });
        }
    }
}

fn resources(index: u32, slots: &[Slot], stages: &[Stages], code: &mut Code) {
    let mut scope = Scope::default();
    let field = |slot: &Slot| {
        scope.claim(names::snake(
            &slot.name,
            &format!("binding{}", slot.binding),
        ))
    };
    let fields: Vec<_> = slots.iter().map(field).collect();
    emit!(
        code,
        "/// The resources of bind group {index}.\n#[derive(Clone, Debug)]"
    );
    code.block(&format!("pub struct Group{index}<'a>"), |code| {
        for (slot, field) in slots.iter().zip(&fields) {
            emit!(
                code,
                "/// Binding {}.\npub {field}: {},",
                slot.binding,
                resource_type(slot).0
            );
        }
    });
    code.block(&format!("impl Group{index}<'_>"), |code| {
        emit!(code, "/// Its index in a pipeline layout.\npub const INDEX: u32 = {index};");
        emit!(code, "/// The entries of its layout. Each is visible to the stages that use it in any shader with this group.");
        code.list(
            "pub const ENTRIES: &'static [::wgpu::BindGroupLayoutEntry]",
            slots.iter().zip(stages).map(|(slot, stages)| layout_entry(slot, stages)),
        );
        let label = fields.join(", ");
        emit!(code, "/// Makes its layout.");
        code.block("pub fn layout(device: &::wgpu::Device) -> ::wgpu::BindGroupLayout", |code| {
            emit!(code, "super::super::group_layout(device, {label:?}, Self::ENTRIES)");
        });
        emit!(code, "/// Makes the bind group.");
        code.block(&format!("pub fn create(self, device: &::wgpu::Device) -> BindGroup{index}"), |code| {
            let entry = |(slot, field): (&Slot, &String)| {
                let resource = format!("::wgpu::BindingResource::{}(self.{field})", resource_type(slot).1);
                format!("::wgpu::BindGroupEntry {{ binding: {}, resource: {resource} }}", slot.binding)
            };
            code.list("let entries", slots.iter().zip(&fields).map(entry));
            emit!(code, "let descriptor = ::wgpu::BindGroupDescriptor {{ label: Some({label:?}), layout: &Self::layout(device), entries }};");
            emit!(code, "BindGroup{index}(device.create_bind_group(&descriptor))");
        });
    });
}

fn bind_group(index: u32, dynamic_count: usize, code: &mut Code) {
    emit!(
        code,
        "/// A bind group made from `Group{index}`.\n#[derive(Clone, Debug, PartialEq, Eq, Hash)]"
    );
    emit!(code, "pub struct BindGroup{index}(pub ::wgpu::BindGroup);");
    let (doc, parameter, offsets) = match dynamic_count {
        0 => ("", String::new(), "&[]"),
        count => (
            ", with its dynamic offsets in the order of their bindings",
            format!(", offsets: [u32; {count}]"),
            "&offsets",
        ),
    };
    code.block(&format!("impl BindGroup{index}"), |code| {
        emit!(code, "/// Sets it at its index{doc}.");
        code.block(
            &format!("pub fn set(&self, pass: &mut impl super::super::Pass{parameter})"),
            |code| {
                emit!(code, "pass.bind({index}, &self.0, {offsets});");
            },
        );
    });
}

/// The type of a slot's field, and the variant of `BindingResource` that takes it.
fn resource_type(slot: &Slot) -> (String, String) {
    let (ty, variant) = match slot.kind {
        ResourceKind::Buffer { .. } => ("::wgpu::BufferBinding<'a>", "Buffer"),
        ResourceKind::Sampler { .. } => ("&'a ::wgpu::Sampler", "Sampler"),
        ResourceKind::Texture { .. } | ResourceKind::StorageTexture { .. } => {
            ("&'a ::wgpu::TextureView", "TextureView")
        }
        ResourceKind::ExternalTexture => ("&'a ::wgpu::ExternalTexture", "ExternalTexture"),
        ResourceKind::AccelerationStructure { .. } => ("&'a ::wgpu::Tlas", "AccelerationStructure"),
    };
    match slot.count {
        Some(_) => (format!("&'a [{ty}]"), format!("{variant}Array")),
        None => (ty.into(), variant.into()),
    }
}

fn layout_entry(slot: &Slot, stages: &Stages) -> String {
    let view = |dimension: &str| {
        format!(
            "view_dimension: ::wgpu::TextureViewDimension::{}",
            identifier(dimension)
        )
    };
    let ty = match &slot.kind {
        ResourceKind::Buffer {
            min_size,
            is_read_only,
        } => {
            let ty = is_read_only.map_or("Uniform".into(), |flag| {
                format!("Storage {{ read_only: {flag} }}")
            });
            let size = format!("min_binding_size: ::core::num::NonZeroU64::new({min_size})");
            format!(
                "Buffer {{ ty: ::wgpu::BufferBindingType::{ty}, has_dynamic_offset: {}, {size} }}",
                slot.is_dynamic
            )
        }
        ResourceKind::Sampler { ty } => {
            format!("Sampler(::wgpu::SamplerBindingType::{})", identifier(ty))
        }
        ResourceKind::Texture {
            dimension,
            sample_type,
            is_multisampled,
        } => {
            let sample_type = match sample_type.as_str() {
                "Filterable" => "Float { filterable: true }".into(),
                "Unfilterable" => "Float { filterable: false }".into(),
                other => identifier(other),
            };
            format!(
                "Texture {{ sample_type: ::wgpu::TextureSampleType::{sample_type}, {}, multisampled: {is_multisampled} }}",
                view(dimension)
            )
        }
        ResourceKind::StorageTexture {
            dimension,
            format,
            access,
        } => {
            let (access, format) = (identifier(access), identifier(format));
            format!(
                "StorageTexture {{ access: ::wgpu::StorageTextureAccess::{access}, format: ::wgpu::TextureFormat::{format}, {} }}",
                view(dimension)
            )
        }
        ResourceKind::ExternalTexture => "ExternalTexture".into(),
        ResourceKind::AccelerationStructure { returns_vertices } => {
            format!("AccelerationStructure {{ vertex_return: {returns_vertices} }}")
        }
    };
    let stages = stages
        .iter()
        .map(|stage| format!("::wgpu::ShaderStages::{}", identifier(stage)));
    let visibility = stages.reduce(|all, stage| format!("{all}.union({stage})"));
    let visibility = visibility.unwrap_or("::wgpu::ShaderStages::NONE".into());
    let count = slot.count.map_or("None".into(), |count| {
        format!("::core::num::NonZeroU32::new({count})")
    });
    format!(
        "::wgpu::BindGroupLayoutEntry {{ binding: {}, visibility: {visibility}, ty: ::wgpu::BindingType::{ty}, count: {count} }}",
        slot.binding
    )
}
