//! A shader's pipeline layout and vertex buffers for wgpu.

use std::collections::BTreeMap;

use super::groups::{Groups, Slot, Stages};
use super::program::{Program, method, overrides};
use super::vertices::{VertexBuffers, fallback_name};
use super::{Pipeline, Pipelines, array_length, check_set, fit, identifier};
use crate::codegen::code::{Code, emit};
use crate::codegen::names::{self, Scope};
use crate::codegen::structs::Structs;
use crate::codegen::{Entry, shader};
use crate::compile::needs::{Attribute, LayoutLimits, Needs, ResourceKind};
use crate::compile::pairs::{Side, misfits_in_wgpu};
use crate::reflect::Reflection;

/// The slots of a pipeline layout, by group and binding.
type Layout = BTreeMap<(u32, u32), (Slot, Stages)>;

impl Pipelines<'_> {
    pub(super) fn for_wgpu(
        &mut self,
        entry: &Entry,
        found: Option<&Reflection>,
        needs: Needs,
        structs: &mut Structs,
    ) -> Result<Pipeline, String> {
        let mut pipeline = Pipeline::default();
        if needs.entry_points.is_empty() {
            return Ok(pipeline);
        }
        match entry.facts {
            Some(facts) => {
                features("it needs", &facts.features, &mut pipeline.own);
                self.features
                    .iter_mut()
                    .for_each(|all| all.extend(facts.features.iter().cloned()));
            }
            None => self.features = None,
        }
        let mut buffers = VertexBuffers::default();
        let vertex_entries = needs
            .entry_points
            .iter()
            .filter(|one| one.stage == "VERTEX")
            .count();
        let (mut methods, mut scope) = (Vec::new(), Scope::default());
        scope.claim("new".into());
        for one in &needs.entry_points {
            let fallback = fallback_name(&one.name, vertex_entries);
            let inputs = one
                .vertex_inputs
                .iter()
                .map(|inputs| buffers.add(entry, inputs, &fallback, &self.in_buffers, structs));
            let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
            methods.push(method(
                one,
                &scope.claim(names::snake(&one.name, "entry")),
                &inputs,
            ));
        }
        pipeline.common.push(("vertex", buffers.write(attribute)?));
        let scope = &mut structs.namespace.scope;
        let overrides = overrides(entry, found, scope);
        pipeline
            .common
            .extend(overrides.clone().map(|(_, code)| ("", code)));

        let partners = self.partners(entry, found, &needs)?;
        let immediate_size = partners
            .iter()
            .chain([&needs])
            .map(|one| one.immediate_size)
            .max();
        let immediate_size = match immediate_size.unwrap_or(0) {
            0 => 0,
            size => structs.push_constants_end.max(size.into()),
        };
        let parts = self.partition(&needs, &partners)?;
        let (is_whole, mut modules) = (parts.len() == 1, Scope::default());
        for name in ["binding", "spec", "constant", "vertex"] {
            modules.claim(name.into());
        }
        for (name, entries, layout) in parts {
            let scope = &mut scope.clone();
            let (groups, description) = self.describe_layout(
                entry,
                (layout, needs.limits),
                immediate_size,
                if is_whole { "self" } else { "super" },
                scope,
            );
            let program = Program {
                name: scope.claim("Program".into()),
                overrides: overrides.clone(),
                methods: entries
                    .iter()
                    .map(|&index| methods[index].clone())
                    .collect(),
            };
            if is_whole {
                pipeline
                    .common
                    .extend(groups.into_iter().map(|code| ("", code)));
                pipeline.own.append(&description);
                pipeline.program = Some(program);
                continue;
            }
            emit!(
                pipeline.own,
                "/// Entry points that cannot share a layout with the others."
            );
            pipeline
                .own
                .block(&format!("pub mod {}", modules.claim(name)), |code| {
                    emit!(code, "use super::_s;");
                    overrides
                        .iter()
                        .for_each(|(name, _)| emit!(code, "use super::{name};"));
                    groups
                        .iter()
                        .chain([&description])
                        .for_each(|item| code.append(item));
                    program.write(code);
                });
        }
        Ok(pipeline)
    }

    /// The vertex shaders in other files that a fragment shader is paired with. Its layout serves them too.
    fn partners(
        &self,
        entry: &Entry,
        found: Option<&Reflection>,
        own: &Needs,
    ) -> Result<Vec<Needs>, String> {
        if own.entry_points.iter().any(|one| one.stage != "FRAGMENT") {
            return Ok(Vec::new());
        }
        let by_name = entry
            .source
            .rfind(".frag")
            .map(|dot| format!("{}.vert{}", &entry.source[..dot], &entry.source[dot + 5..]));
        let named = self
            .options
            .pairs
            .iter()
            .filter(|pair| pair.1 == entry.source)
            .map(|pair| &pair.0);
        let agrees = |other: &&&Entry| {
            entry.variant.iter().all(|own| {
                other
                    .variant
                    .iter()
                    .all(|theirs| own.0 != theirs.0 || own.1 == theirs.1)
            })
        };
        let others = named
            .chain(&by_name)
            .filter_map(|source| self.by_source.get(source.as_str()))
            .flatten();
        let mut partners = Vec::new();
        for other in others.filter(agrees) {
            let theirs = shader::reflection(other, true);
            let side = |found, of: &Entry| Side {
                found,
                is_wgsl: of.wgsl.is_some(),
            };
            if let (Some(vertex), Some(fragment), Some(_)) = (&theirs, found, own.limits)
                && let Some(misfit) =
                    misfits_in_wgpu(side(vertex, other), side(fragment, entry)).first()
            {
                return Err(format!("it does not fit {}: {misfit}", other.source));
            }
            // A partner that cannot be described is reported for itself.
            partners.extend(super::needs(other, theirs.as_ref()).ok());
        }
        Ok(partners)
    }

    /// The entry points that share each layout, with a name for them. WGSL lets entry points use one slot for different
    /// resources, and kernels may together pass a limit. Then each layout holds only what its own use.
    fn partition(
        &mut self,
        needs: &Needs,
        partners: &[Needs],
    ) -> Result<Vec<(String, Vec<usize>, Layout)>, String> {
        let all: Vec<_> = (0..needs.entry_points.len()).collect();
        let mut whole = Layout::new();
        let has_clash = self.add_slots(&mut whole, needs, None)?.is_some();
        let slots = whole.iter().map(|(place, it)| (place.0, &it.0, &it.1));
        let is_too_large = needs.entry_points.iter().any(|it| it.stage == "COMPUTE")
            && all.len() > 1
            && needs
                .limits
                .is_some_and(|it| fit::fault(slots, &it).is_some());
        if !has_clash && !is_too_large {
            for partner in partners {
                if let Some(name) = self.add_slots(&mut whole, partner, None)? {
                    return Err(format!(
                        "its vertex shader has `{name}` in a slot where it has something else"
                    ));
                }
            }
            return Ok(vec![(String::new(), all, whole)]);
        }
        let (compute, render): (Vec<_>, Vec<_>) = all
            .iter()
            .partition(|&&index| needs.entry_points[index].stage == "COMPUTE");
        let (mut parts, mut alone, mut layout) = (Vec::new(), compute, Layout::new());
        if !render.is_empty() && self.add_slots(&mut layout, needs, Some(&render))?.is_none() {
            parts.push(("render".into(), render, layout));
        } else {
            alone.extend(render);
        }
        for index in alone {
            let mut layout = Layout::new();
            if let Some(name) = self.add_slots(&mut layout, needs, Some(&[index]))? {
                return Err(format!(
                    "`{name}` shares its slot with another resource of the same entry point"
                ));
            }
            parts.push((
                names::snake(&needs.entry_points[index].name, "entry"),
                vec![index],
                layout,
            ));
        }
        Ok(parts)
    }

    /// Adds the resources that `entries` use, or with none all. Gives the name of the first that does not fit its slot.
    fn add_slots(
        &mut self,
        layout: &mut Layout,
        needs: &Needs,
        entries: Option<&[usize]>,
    ) -> Result<Option<String>, String> {
        let mut last = None;
        for resource in &needs.resources {
            let users = resource
                .used_by
                .iter()
                .filter(|index| entries.is_none_or(|entries| entries.contains(index)));
            let stages: Stages = users
                .map(|&index| needs.entry_points[index].stage.clone())
                .collect();
            let (name, settings) = (&resource.name, self.settings_of(&[&resource.name]));
            let has_room = needs
                .limits
                .is_none_or(|it| fit::has_room_for(resource, &it));
            if stages.is_empty() && (entries.is_some() || !has_room) {
                continue;
            }
            check_set(name, resource.group)?;
            let mut kind = resource.kind.clone();
            match &mut kind {
                ResourceKind::Sampler { ty } if ty != "Comparison" => {
                    settings.filters.inspect(|&filters| {
                        *ty = if filters { "Filtering" } else { "NonFiltering" }.into()
                    });
                }
                ResourceKind::Texture {
                    sample_type,
                    is_multisampled: false,
                    ..
                } if sample_type.ends_with("ilterable") => {
                    settings.filters.inspect(|&filters| {
                        *sample_type = if filters {
                            "Filterable"
                        } else {
                            "Unfilterable"
                        }
                        .into()
                    });
                }
                _ => {}
            }
            let count = resource
                .count
                .map(|own| array_length(name, Some(own).filter(|&own| own > 0), settings));
            let slot = Slot {
                name: name.clone(),
                binding: resource.binding,
                is_dynamic: settings.has_dynamic_offset
                    && matches!(kind, ResourceKind::Buffer { .. }),
                kind,
                count: count.transpose()?,
            };
            let place = (resource.group, resource.binding);
            let is_repeat = last.replace(place) == Some(place);
            match layout.get_mut(&place) {
                None => _ = layout.insert(place, (slot, stages)),
                Some((known, seen_by)) if !is_repeat && known.count == slot.count => {
                    if !merge(&mut known.kind, &slot.kind) {
                        return Ok(Some(slot.name));
                    }
                    known.is_dynamic |= slot.is_dynamic;
                    seen_by.extend(stages);
                }
                Some(_) => return Ok(Some(slot.name)),
            }
        }
        Ok(None)
    }

    /// The imports of each group's types, and `DESCRIPTION`. `shader` is the path of the shader's module.
    fn describe_layout(
        &mut self,
        entry: &Entry,
        (layout, limits): (Layout, Option<LayoutLimits>),
        immediate_size: u64,
        shader: &str,
        scope: &mut Scope,
    ) -> (Vec<Code>, Code) {
        let mut by_group = BTreeMap::<u32, Vec<_>>::new();
        layout
            .into_iter()
            .for_each(|((group, _), slot)| by_group.entry(group).or_default().push(slot));
        let (mut imports, mut entries, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (index, slots) in by_group {
            let place = self.groups.add(index, slots);
            let (path, mut code) = (Groups::path(place), Code::default());
            places.push(place);
            for ty in [format!("Group{index}"), format!("BindGroup{index}")] {
                emit!(code, "pub use {path}::{ty} as {};", scope.claim(ty.clone()));
            }
            imports.push(code);
            entries.resize(index as usize, "&[]".to_owned());
            entries.push(format!("{path}::Group{index}::ENTRIES"));
        }
        self.limited
            .extend(limits.map(|it| (entry.source.clone(), it, places)));
        let label = entry
            .variant
            .iter()
            .fold(entry.source.clone(), |label, (key, value)| {
                format!("{label} {key}={value}")
            });
        let uses_subgroups = entry
            .facts
            .is_some_and(|it| it.features.iter().any(|name| name == "SUBGROUP"));
        let source = match entry.wgsl {
            Some(_) if uses_subgroups => format!("Wgsl(_s::with_subgroups({shader}::WGSL))"),
            Some(_) => format!("Wgsl(::std::borrow::Cow::Borrowed({shader}::WGSL))"),
            None => format!("SpirV(::std::borrow::Cow::Borrowed({shader}::WORDS))"),
        };
        let mut code = Code::default();
        emit!(
            code,
            "/// What its module and its pipeline layout are made from."
        );
        emit!(
            code,
            "pub const DESCRIPTION: _s::Description = _s::Description {{"
        );
        emit!(
            code,
            "    label: {:?},\n    source: || ::wgpu::ShaderSource::{source},",
            label
        );
        emit!(
            code,
            "    groups: &[{}],\n    immediate_size: {immediate_size},\n}};",
            entries.join(", ")
        );
        (imports, code)
    }
}

/// Makes `known` serve another shader's `other` too, if one slot can.
fn merge(known: &mut ResourceKind, other: &ResourceKind) -> bool {
    use ResourceKind::{Buffer, Texture};
    match (known, other) {
        (
            Buffer {
                min_size,
                is_read_only,
            },
            Buffer {
                min_size: size,
                is_read_only: access,
            },
        ) if is_read_only == access => {
            *min_size = (*min_size).max(*size);
            true
        }
        (
            Texture {
                dimension,
                sample_type,
                ..
            },
            Texture {
                dimension: theirs,
                sample_type: wanted,
                ..
            },
        ) if dimension == theirs
            && sample_type != wanted
            && [&*sample_type, wanted]
                .iter()
                .all(|ty| ty.ends_with("ilterable")) =>
        {
            *sample_type = "Filterable".into();
            true
        }
        (known, other) => known == other,
    }
}

/// The function `features`.
pub(super) fn features<'a>(
    whose: &str,
    names: impl IntoIterator<Item = &'a String>,
    code: &mut Code,
) {
    let all = names
        .into_iter()
        .map(|name| format!("::wgpu::Features::{}", identifier(name)));
    let all = all.reduce(|all, one| format!("{all} | {one}"));
    emit!(
        code,
        "/// The features that {whose} of a device.\n#[must_use]"
    );
    code.block("pub fn features() -> ::wgpu::Features", |code| {
        emit!(
            code,
            "{}",
            all.unwrap_or("::wgpu::Features::empty()".into())
        );
    });
}

fn attribute(attribute: &Attribute, offset: u64) -> Result<String, String> {
    let Attribute {
        name,
        location,
        letter,
        bits,
        components,
    } = attribute;
    let kind = match (letter, bits, components) {
        (_, 8 | 16, 3) | (_, _, 5..) => None,
        ('f', 16 | 32 | 64, _) => Some("Float"),
        ('i', 8 | 16 | 32, _) => Some("Sint"),
        ('u', 8 | 16 | 32, _) => Some("Uint"),
        _ => None,
    };
    let kind = kind.ok_or_else(|| {
        format!("wgpu has no vertex format for `{name}`, which is {components} of {letter}{bits}")
    })?;
    let format = format!(
        "{kind}{bits}{}",
        if *components > 1 {
            format!("x{components}")
        } else {
            String::new()
        }
    );
    Ok(format!(
        "::wgpu::VertexAttribute {{ format: ::wgpu::VertexFormat::{format}, offset: {offset}, shader_location: {location} }}"
    ))
}
