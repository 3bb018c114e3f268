//! Reads what a shader needs of a wgpu pipeline from the module that wgpu will check it against.

use std::collections::HashSet;

use naga::valid::ModuleInfo;
use naga::{
    AddressSpace, ArraySize, Binding, GlobalVariable, Handle, ImageClass, Module, ScalarKind,
    ShaderStage, StorageAccess, Type, TypeInner,
};

use super::linked::Linked;
use crate::compile::Message;
use crate::compile::lint_codes::ARRAY_BESIDE_UNIFORM;
use crate::compile::needs::{Attribute, EntryNeeds, Needs, Resource, ResourceKind, VertexStruct};

/// `written_name` gives a global's name as its file has it.
pub(super) fn of(
    module: &Module,
    info: &ModuleInfo,
    written_name: &dyn Fn(&str) -> String,
) -> Needs {
    let entries = || (0..module.entry_points.len()).map(|index| info.get_entry_point(index));
    let pairs: HashSet<_> = entries().flat_map(|entry| &entry.sampling_set).collect();
    // Only a texture of floats can be filtered.
    let is_float = |texture: Handle<GlobalVariable>| {
        let (inner, _) = element(module, module.global_variables[texture].ty);
        matches!(
            inner,
            TypeInner::Image {
                class: ImageClass::Sampled {
                    kind: ScalarKind::Float,
                    ..
                } | ImageClass::External,
                ..
            }
        )
    };
    let plain: HashSet<_> = pairs
        .iter()
        .filter(|pair| !is_float(pair.image))
        .map(|pair| pair.sampler)
        .collect();
    let filtered: HashSet<_> = pairs
        .iter()
        .filter(|pair| !plain.contains(&pair.sampler))
        .map(|pair| pair.image)
        .collect();

    let mut needs = Needs::default();
    for (handle, global) in module.global_variables.iter() {
        let users = entries()
            .enumerate()
            .filter(|(_, entry)| !entry[handle].is_empty());
        let used_by: Vec<_> = users.map(|(index, _)| index).collect();
        let (inner, count) = element(module, global.ty);
        let size = || inner.size(module.to_ctx());
        if global.space == AddressSpace::Immediate && !used_by.is_empty() {
            needs.immediate_size = needs.immediate_size.max(size().next_multiple_of(4));
        }
        let kind = match (global.space, inner) {
            (AddressSpace::Uniform, _) => ResourceKind::Buffer {
                min_size: size().into(),
                is_read_only: None,
            },
            (AddressSpace::Storage { access }, _) => ResourceKind::Buffer {
                min_size: size().into(),
                is_read_only: Some(!access.contains(StorageAccess::STORE)),
            },
            (_, TypeInner::Sampler { comparison }) => {
                let ty = match (comparison, plain.contains(&handle)) {
                    (true, _) => "Comparison",
                    (false, true) => "NonFiltering",
                    (false, false) => "Filtering",
                };
                ResourceKind::Sampler { ty: ty.into() }
            }
            (
                _,
                &TypeInner::Image {
                    dim,
                    arrayed,
                    class,
                },
            ) => {
                let dimension = format!("{dim:?}{}", if arrayed { "Array" } else { "" });
                // One that this shader leaves alone gets the usual layout, so that its group can be shared.
                texture(
                    dimension,
                    class,
                    filtered.contains(&handle) || used_by.is_empty(),
                )
            }
            (_, &TypeInner::AccelerationStructure { vertex_return }) => {
                ResourceKind::AccelerationStructure {
                    returns_vertices: vertex_return,
                }
            }
            _ => continue,
        };
        needs
            .resources
            .extend(global.binding.as_ref().map(|place| Resource {
                name: written_name(global.name.as_deref().unwrap_or_default()),
                group: place.group,
                binding: place.binding,
                count,
                kind,
                used_by,
            }));
    }
    needs.resources.sort_by_key(|one| (one.group, one.binding));
    needs.entry_points = module
        .entry_points
        .iter()
        .map(|entry| entry_point(module, entry))
        .collect();
    needs
}

/// The type of one resource, and the length of the binding array that it is in.
fn element(module: &Module, ty: Handle<Type>) -> (&TypeInner, Option<u32>) {
    match module.types[ty].inner {
        TypeInner::BindingArray {
            base,
            size: ArraySize::Constant(length),
        } => (&module.types[base].inner, Some(length.get())),
        TypeInner::BindingArray { base, .. } => (&module.types[base].inner, Some(0)),
        ref inner => (inner, None),
    }
}

fn texture(dimension: String, class: ImageClass, is_filtered: bool) -> ResourceKind {
    let (sample_type, is_multisampled) = match class {
        ImageClass::Sampled {
            kind: ScalarKind::Sint,
            multi,
        } => ("Sint", multi),
        ImageClass::Sampled {
            kind: ScalarKind::Uint,
            multi,
        } => ("Uint", multi),
        ImageClass::Sampled { multi: false, .. } if is_filtered => ("Filterable", false),
        ImageClass::Sampled { multi, .. } => ("Unfilterable", multi),
        ImageClass::Depth { multi } => ("Depth", multi),
        ImageClass::External => return ResourceKind::ExternalTexture,
        ImageClass::Storage { format, access } => {
            let access = match access {
                _ if access.contains(StorageAccess::ATOMIC) => "Atomic",
                StorageAccess::LOAD => "ReadOnly",
                StorageAccess::STORE => "WriteOnly",
                _ => "ReadWrite",
            };
            return ResourceKind::StorageTexture {
                dimension,
                format: format!("{format:?}"),
                access: access.into(),
            };
        }
    };
    ResourceKind::Texture {
        dimension,
        sample_type: sample_type.into(),
        is_multisampled,
    }
}

fn entry_point(module: &Module, entry: &naga::EntryPoint) -> EntryNeeds {
    let (mut vertex_inputs, mut loose, mut color_targets) =
        (Vec::new(), VertexStruct::default(), 0);
    if entry.stage == ShaderStage::Vertex {
        for argument in &entry.function.arguments {
            let attributes = attributes(module, &argument.name, argument.ty, &argument.binding);
            match &module.types[argument.ty].name {
                Some(name) if argument.binding.is_none() => vertex_inputs.push(VertexStruct {
                    name: name.clone(),
                    attributes,
                }),
                _ => loose.attributes.extend(attributes),
            }
        }
    }
    vertex_inputs.push(loose);
    vertex_inputs.retain(|inputs| !inputs.attributes.is_empty());
    if let (ShaderStage::Fragment, Some(result)) = (entry.stage, &entry.function.result) {
        let outputs = attributes(module, &None, result.ty, &result.binding);
        color_targets = outputs
            .iter()
            .map(|output| output.location.saturating_add(1))
            .max()
            .unwrap_or(0);
    }
    let stage = match entry.stage {
        ShaderStage::RayGeneration => "RAY_GENERATION".into(),
        ShaderStage::AnyHit => "ANY_HIT".into(),
        ShaderStage::ClosestHit => "CLOSEST_HIT".into(),
        other => format!("{other:?}").to_uppercase(),
    };
    EntryNeeds {
        name: entry.name.clone(),
        stage,
        vertex_inputs,
        color_targets,
    }
}

/// The parts of a parameter or a result that have locations.
fn attributes(
    module: &Module,
    name: &Option<String>,
    ty: Handle<Type>,
    binding: &Option<Binding>,
) -> Vec<Attribute> {
    let inner = &module.types[ty].inner;
    match (binding, inner, inner.vector_size_and_scalar()) {
        (None, TypeInner::Struct { members, .. }, _) => {
            let parts = members
                .iter()
                .map(|member| attributes(module, &member.name, member.ty, &member.binding));
            parts.flatten().collect()
        }
        (&Some(Binding::Location { location, .. }), _, Some((size, scalar))) => vec![Attribute {
            name: name.clone().unwrap_or_default(),
            location,
            letter: match scalar.kind {
                ScalarKind::Sint => 'i',
                ScalarKind::Uint => 'u',
                _ => 'f',
            },
            bits: u32::from(scalar.width) * 8,
            components: size.map_or(1, |size| size as u32),
        }],
        _ => Vec::new(),
    }
}

/// A lint for a group that wgpu refuses.
pub(super) fn lint(needs: &Needs, linked: &Linked) -> Option<Message> {
    let (array, text) = needs.array_clash()?;
    let lint = Message::lint(ARRAY_BESIDE_UNIFORM, &text);
    Some(linked.place(lint, linked.span_of(array).unwrap_or_default()))
}
