//! Reads descriptors.

use spirv::{Decoration, Dim, Op, StorageClass};

use super::read::Reader;
use super::{Access, Binding, BindingKind, Length, Reflection, Type};
use crate::error::Result;
use crate::module::{self, Id};

impl Reader<'_> {
    pub fn binding(
        &mut self,
        variable: Id,
        class: StorageClass,
        held: &module::Type,
    ) -> Result<Binding> {
        let whole = self.held(variable, held)?;
        let (used_by, sampling) = (
            self.users(variable),
            self.usage.map(|usage| usage.sampling(variable)),
        );
        let variable = (variable, None);
        let (ty, arrays) = whole.peeled();
        let inner = self.info.innermost(held);
        let kind = self.binding_kind(class, inner);
        let (mut name, mut members) = (self.name(variable), 0..0);
        if let Type::Struct(layout) = ty {
            name = if name.is_empty() {
                layout.name.clone()
            } else {
                name
            };
            members = 0..layout.members.len() as u32;
        }
        let wholly = |decoration| {
            self.has(variable, decoration)
                || (!members.is_empty()
                    && members
                        .clone()
                        .all(|member| self.has((inner.id, Some(member)), decoration)))
        };
        let access = match () {
            () if !kind.is_storage() || wholly(Decoration::NonWritable) => Access::Read,
            () if wholly(Decoration::NonReadable) => Access::Write,
            () => Access::ReadWrite,
        };
        let image = self.image(inner);
        let is_combined = kind == BindingKind::CombinedImageSampler;
        // Where the code was not read, only the declaration can say.
        let (samples, compares) = sampling.unwrap_or((
            is_combined,
            is_combined && image.is_some_and(|image| image.is_depth),
        ));
        Ok(Binding {
            name,
            set: self
                .decoration(variable, Decoration::DescriptorSet)
                .unwrap_or(0),
            binding: self.decoration(variable, Decoration::Binding).unwrap_or(0),
            kind,
            count: arrays
                .iter()
                .map(|array| array.0)
                .reduce(product)
                .unwrap_or(Length::Fixed(1)),
            access,
            attachment: self.decoration(variable, Decoration::InputAttachmentIndex),
            ty: ty.clone(),
            image,
            sampler: None,
            used_by,
            compares,
            samples,
        })
    }

    fn binding_kind(&self, class: StorageClass, ty: &module::Type) -> BindingKind {
        let image_kind = |image: &module::Type| match (image.op, self.info.operands(image)) {
            (Op::TypeImage, &[_, dim, _, _, _, sampled, ..]) => {
                match (Dim::from_u32(dim), sampled) {
                    (Some(Dim::DimSubpassData), _) => BindingKind::InputAttachment,
                    (Some(Dim::DimBuffer), 2) => BindingKind::StorageTexelBuffer,
                    (Some(Dim::DimBuffer), _) => BindingKind::UniformTexelBuffer,
                    (_, 2) => BindingKind::StorageImage,
                    _ => BindingKind::SampledImage,
                }
            }
            _ => BindingKind::Other,
        };
        match (class, ty.op) {
            (StorageClass::StorageBuffer, _) => BindingKind::StorageBuffer,
            (StorageClass::Uniform, _) if self.has((ty.id, None), Decoration::BufferBlock) => {
                BindingKind::StorageBuffer
            }
            (StorageClass::Uniform, _) => BindingKind::UniformBuffer,
            (_, Op::TypeSampler) => BindingKind::Sampler,
            (_, Op::TypeAccelerationStructureKHR) => BindingKind::AccelerationStructure,
            (_, Op::TypeSampledImage) => match image_kind(self.info.element(ty)) {
                BindingKind::UniformTexelBuffer => BindingKind::UniformTexelBuffer,
                _ => BindingKind::CombinedImageSampler,
            },
            _ => image_kind(ty),
        }
    }
}

impl Reflection {
    /// A slot holds one descriptor, and only a combined one serves both a texture and a sampler.
    pub(super) fn combine_shared_slots(&mut self) {
        use BindingKind::{CombinedImageSampler, SampledImage, Sampler};
        let slots = || {
            self.bindings
                .chunk_by(|a, b| (a.set, a.binding) == (b.set, b.binding))
        };
        let is_shared = |slot: &[Binding]| {
            let has = |kind: &&BindingKind| slot.iter().any(|one| one.kind == **kind);
            [CombinedImageSampler, SampledImage, Sampler]
                .iter()
                .filter(has)
                .count()
                > 1
        };
        if !slots().any(is_shared) {
            return;
        }
        let mut combined = Vec::new();
        for slot in slots() {
            if !is_shared(slot) {
                combined.extend_from_slice(slot);
                continue;
            }
            let (samplers, mut others): (Vec<_>, Vec<_>) =
                slot.iter().cloned().partition(|one| one.kind == Sampler);
            let sampler = samplers.into_iter().reduce(|mut first, other| {
                first.absorb(&other);
                first
            });
            for texture in &mut others {
                if matches!(texture.kind, SampledImage | CombinedImageSampler) {
                    texture.kind = CombinedImageSampler;
                    texture.sampler = sampler.as_ref().map(|sampler| sampler.name.clone());
                    sampler.iter().for_each(|sampler| texture.absorb(sampler));
                }
            }
            combined.append(&mut others);
        }
        self.uncombined = Some(std::mem::replace(&mut self.bindings, combined));
    }
}

impl Binding {
    /// Makes this binding serve `other` too.
    fn absorb(&mut self, other: &Self) {
        let length = |binding: &Self| binding.count.value().unwrap_or(u32::MAX);
        if length(other) > length(self) {
            self.count = other.count;
        }
        self.add_uses(other);
    }
}

/// The number of descriptors in an array of arrays.
fn product(outer: Length, inner: Length) -> Length {
    match (outer, inner) {
        (Length::Runtime, _) | (_, Length::Runtime) => Length::Runtime,
        (Length::Fixed(outer), Length::Fixed(inner)) => Length::Fixed(outer.saturating_mul(inner)),
        _ => Length::Specialized {
            default: outer
                .value()
                .zip(inner.value())
                .map(|(a, b)| a.saturating_mul(b)),
            id: None,
        },
    }
}
