//! A shader's bind groups, overrides and entry points for wgpu.

use std::collections::BTreeMap;

use super::groups::{Slot, Stages};
use super::vertices::{VertexBuffers, fallback_name};
use super::{Pipeline, Pipelines, array_length, check_set, identifier};
use crate::codegen::code::{Code, emit};
use crate::codegen::names::{self, Scope};
use crate::codegen::structs::Structs;
use crate::codegen::{Entry, constants, shader};
use crate::compile::needs::{Attribute, EntryNeeds, Needs, ResourceKind};
use crate::reflect::{Reflection, ScalarKind};

/// The slots of a pipeline layout, by group and binding.
type Layout = BTreeMap<(u32, u32), (Slot, Stages)>;

/// The struct that holds a compiled shader, and has a method for each entry point.
#[derive(PartialEq)]
pub(super) struct Program {
    name: String,
    /// The name of the struct of overrides, and its declaration.
    overrides: Option<(String, Code)>,
    methods: Vec<Code>,
}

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

        let partners = self.partners(entry, &needs)?;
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
                layout,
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
                "/// Entry points that use a slot for something else than the others do."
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
    fn partners(&self, entry: &Entry, own: &Needs) -> Result<Vec<Needs>, String> {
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
        // A partner that cannot be described is reported for itself.
        let needs =
            |other: &&Entry| super::needs(other, shader::reflection(other, true).as_ref()).ok();
        Ok(others.filter(agrees).filter_map(needs).collect())
    }

    /// The entry points that share each layout, with a name for them. WGSL lets entry points use one slot for different
    /// resources, and then each layout holds only what its own use.
    fn partition(
        &mut self,
        needs: &Needs,
        partners: &[Needs],
    ) -> Result<Vec<(String, Vec<usize>, Layout)>, String> {
        let all: Vec<_> = (0..needs.entry_points.len()).collect();
        let mut whole = Layout::new();
        if self.add_slots(&mut whole, needs, None)?.is_none() {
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
            if entries.is_some() && stages.is_empty() {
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
        layout: Layout,
        immediate_size: u64,
        shader: &str,
        scope: &mut Scope,
    ) -> (Vec<Code>, Code) {
        let mut by_group = BTreeMap::<u32, Vec<_>>::new();
        layout
            .into_iter()
            .for_each(|((group, _), slot)| by_group.entry(group).or_default().push(slot));
        let (mut imports, mut entries) = (Vec::new(), Vec::new());
        for (index, slots) in by_group {
            let (path, mut code) = (self.groups.add(index, slots), Code::default());
            for ty in [format!("Group{index}"), format!("BindGroup{index}")] {
                emit!(code, "pub use {path}::{ty} as {};", scope.claim(ty.clone()));
            }
            imports.push(code);
            entries.resize(index as usize, "&[]".to_owned());
            entries.push(format!("{path}::Group{index}::ENTRIES"));
        }
        let source = match entry.wgsl {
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
            entry.output.trim_end_matches(".spv")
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

/// The method of `Program` for an entry point. `buffers` are the constants for its vertex structs.
fn method(entry: &EntryNeeds, method: &str, buffers: &[String]) -> Code {
    let (name, mut code) = (&entry.name, Code::default());
    let list =
        |ty: &str, count: usize| format!("&'a [::core::option::Option<::wgpu::{ty}>; {count}]");
    let (doc, signature, body) = match entry.stage.as_str() {
        "VERTEX" => (
            format!(
                "A vertex stage, which takes the buffers `vertex::{}`.",
                buffers.join("`, `vertex::")
            ),
            format!(
                "<'a>(&'a self, buffers: {}) -> ::wgpu::VertexState<'a>",
                list("VertexBufferLayout<'a>", buffers.len())
            ),
            format!("self.0.vertex_state({name:?}, buffers)"),
        ),
        "FRAGMENT" => (
            "A fragment stage, with a target for each location that it writes.".into(),
            format!(
                "<'a>(&'a self, targets: {}) -> ::wgpu::FragmentState<'a>",
                list("ColorTargetState", entry.color_targets as usize)
            ),
            format!("self.0.fragment_state({name:?}, targets)"),
        ),
        "COMPUTE" => (
            "Makes a compute pipeline.".into(),
            "(&self, device: &::wgpu::Device) -> ::wgpu::ComputePipeline".into(),
            format!("device.create_compute_pipeline(&self.0.compute_descriptor({name:?}))"),
        ),
        stage @ ("TASK" | "MESH") => {
            let ty = format!("::wgpu::{}State", names::camel(stage, ""));
            let fields = format!(
                "module: &self.0.module, entry_point: Some({name:?}), compilation_options: self.0.compilation_options()"
            );
            (
                "A stage of a mesh pipeline.".into(),
                format!("(&self) -> {ty}<'_>"),
                format!("{ty} {{ {fields} }}"),
            )
        }
        _ => return code,
    };
    let doc = if buffers.is_empty() && entry.stage == "VERTEX" {
        "A vertex stage, which reads no buffer."
    } else {
        &doc
    };
    emit!(code, "/// {doc}\n#[must_use]");
    code.block(&format!("pub fn {method}{signature}"), |code| {
        emit!(code, "{body}")
    });
    code
}

/// The struct of the values that a pipeline can set, if there are any, with its name.
fn overrides(
    entry: &Entry,
    found: Option<&Reflection>,
    scope: &mut Scope,
) -> Option<(String, Code)> {
    // Each one's name, the key that wgpu wants, its type, and its default if it has one.
    let list: Vec<(String, String, String, Option<String>)> = match (entry.facts, &entry.wgsl) {
        (Some(facts), Some(_)) => {
            let free = facts.overrides.iter().filter(|one| !one.is_frozen);
            free.map(|one| {
                let key = one.id.map_or_else(|| one.name.clone(), |id| id.to_string());
                let default = one
                    .default
                    .as_deref()
                    .and_then(constants::literal)
                    .unwrap_or("its default");
                (
                    one.name.clone(),
                    key,
                    constants::rust_type(one.scalar).into(),
                    one.has_default.then(|| default.into()),
                )
            })
            .collect()
        }
        _ => {
            let constants = found?
                .spec_constants
                .chunk_by(|a, b| a.id == b.id)
                .map(|alike| &alike[0]);
            constants
                .map(|one| {
                    let is_narrow =
                        one.scalar.kind != ScalarKind::Bool && !matches!(one.scalar.bits, 32 | 64);
                    let ty = if is_narrow {
                        "f32".into()
                    } else {
                        one.scalar.to_string()
                    };
                    (
                        one.name.clone(),
                        one.id.to_string(),
                        ty,
                        Some(one.scalar.show(one.default)),
                    )
                })
                .collect()
        }
    };
    list.first()?;
    let (name, mut code, mut fields, mut values) = (
        scope.claim("Overrides".into()),
        Code::default(),
        Scope::default(),
        Vec::new(),
    );
    let default = if list.iter().all(|one| one.3.is_some()) {
        ", Default"
    } else {
        ""
    };
    emit!(
        code,
        "/// The values that a pipeline sets in the shader.\n#[derive(Clone, Copy, Debug, PartialEq{default})]"
    );
    code.block(&format!("pub struct {name}"), |code| {
        for (name, key, ty, default) in &list {
            let field = fields.claim(names::snake(name, &format!("id{key}")));
            let number = match ty.as_str() {
                "bool" => "f64::from(u8::from(value))",
                "f64" => "value",
                _ => "value as f64",
            };
            let value = match default {
                Some(default) => {
                    emit!(code, "/// `None` leaves it at {default}.\npub {field}: ::core::option::Option<{ty}>,");
                    format!("self.{field}")
                }
                None => {
                    emit!(code, "/// It has no default.\npub {field}: {ty},");
                    format!("Some(self.{field})")
                }
            };
            values.push(format!("{value}.map(|value| ({key:?}, {number}))"));
        }
    });
    code.block(&format!("impl {name}"), |code| {
        emit!(code, "/// The values as wgpu takes them.\n#[must_use]");
        code.block(
            "pub fn constants(&self) -> ::std::vec::Vec<(&'static str, f64)>",
            |code| {
                code.list("let values", values.into_iter());
                emit!(code, "values.iter().flatten().copied().collect()");
            },
        );
    });
    Some((name, code))
}

impl Program {
    pub fn write(&self, code: &mut Code) {
        self.declare(
            "",
            "Self",
            &self.methods.iter().collect::<Vec<_>>(),
            code,
            |constants, code| {
                emit!(
                    code,
                    "Self(_s::Loaded::new(device, &DESCRIPTION, {constants}))"
                );
            },
        );
    }

    /// One program for all variants, if they take the same overrides. Each has its `Key` and the name of its module.
    pub fn write_for_variants(
        variants: &[(&Self, &str, &str)],
        has_every_key: bool,
        code: &mut Code,
    ) {
        let first = variants[0].0;
        if variants
            .iter()
            .any(|other| (&other.0.name, &other.0.overrides) != (&first.name, &first.overrides))
        {
            return;
        }
        let methods = first.methods.iter().filter(|method| {
            variants
                .iter()
                .all(|other| other.0.methods.contains(method))
        });
        let result = if has_every_key {
            "Self"
        } else {
            "::core::option::Option<Self>"
        };
        first.declare(
            ", key: Key",
            result,
            &methods.collect::<Vec<_>>(),
            code,
            |constants, code| {
                emit!(code, "let description = match key {{");
                variants.iter().for_each(|(_, key, module)| {
                    emit!(code, "    {key} => &self::{module}::DESCRIPTION,")
                });
                let made = format!("Self(_s::Loaded::new(device, description, {constants}))");
                match has_every_key {
                    true => emit!(code, "}};\n{made}"),
                    false => emit!(code, "    _ => return None,\n}};\nSome({made})"),
                }
            },
        );
    }

    /// `body` writes that of `new`, given the expression for the overrides' values.
    fn declare(
        &self,
        parameters: &str,
        result: &str,
        methods: &[&Code],
        code: &mut Code,
        body: impl FnOnce(&str, &mut Code),
    ) {
        let name = &self.name;
        let (overrides, constants) = match &self.overrides {
            Some((ty, _)) => (format!(", overrides: &{ty}"), "overrides.constants()"),
            None => (String::new(), "::std::vec::Vec::new()"),
        };
        emit!(
            code,
            "/// The compiled shader, with a method for each entry point.\n#[derive(Clone, Debug)]"
        );
        emit!(code, "pub struct {name}(pub _s::Loaded);");
        // The methods have the shader's names.
        emit!(
            code,
            "#[allow(clippy::should_implement_trait, clippy::wrong_self_convention, clippy::len_without_is_empty)]"
        );
        code.block(&format!("impl {name}"), |code| {
            emit!(
                code,
                "/// Compiles the shader and makes its pipeline layout."
            );
            let head =
                format!("pub fn new(device: &::wgpu::Device{parameters}{overrides}) -> {result}");
            code.block(&head, |code| body(constants, code));
            methods.iter().for_each(|method| code.append(method));
        });
        code.block(&format!("impl ::core::ops::Deref for {name}"), |code| {
            emit!(code, "type Target = _s::Loaded;");
            code.block("fn deref(&self) -> &_s::Loaded", |code| {
                emit!(code, "&self.0")
            });
        });
    }
}
