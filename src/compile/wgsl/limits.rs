//! Holds a module to the limits that wgpu gives a device by default.

use std::collections::HashSet;

use spirv::{ExecutionModel, Op, StorageClass};

use super::unsettled::Unsettled;
use crate::compile::Target;
use crate::compile::groups::Counted;
use crate::compile::needs::{LayoutLimits, ResourceKind};
use crate::module::{self, Id, Module, ModuleInfo};
use crate::reflect::{Binding, BindingKind, EntryPoint, Length, Reflection, StageVariable};

/// A limit by the name of its field in `wgpu::Limits`, with its default, and its default for WebGL 2.
struct Limit(&'static str, u64, u64);

const GROUPS: Limit = Limit("max_bind_groups", 4, 4);
const BINDINGS: Limit = Limit("max_bindings_per_bind_group", 1000, 1000);
const DYNAMIC_UNIFORM: Limit = Limit("max_dynamic_uniform_buffers_per_pipeline_layout", 8, 8);
const DYNAMIC_STORAGE: Limit = Limit("max_dynamic_storage_buffers_per_pipeline_layout", 4, 0);
const TEXTURES: Limit = Limit("max_sampled_textures_per_shader_stage", 16, 16);
const SAMPLERS: Limit = Limit("max_samplers_per_shader_stage", 16, 16);
const STORAGE_BUFFERS: Limit = Limit("max_storage_buffers_per_shader_stage", 8, 0);
const STORAGE_TEXTURES: Limit = Limit("max_storage_textures_per_shader_stage", 4, 0);
const UNIFORM_BUFFERS: Limit = Limit("max_uniform_buffers_per_shader_stage", 12, 11);
const UNIFORM_SIZE: Limit = Limit("max_uniform_buffer_binding_size", 64 << 10, 16 << 10);
const STORAGE_SIZE: Limit = Limit("max_storage_buffer_binding_size", 128 << 20, 128 << 20);
const ATTRIBUTES: Limit = Limit("max_vertex_attributes", 16, 16);
const VARYINGS: Limit = Limit("max_inter_stage_shader_variables", 16, 15);
const ATTACHMENTS: Limit = Limit("max_color_attachments", 8, 4);
const WORKGROUP_BYTES: Limit = Limit("max_compute_workgroup_storage_size", 16384, 0);
const INVOCATIONS: Limit = Limit("max_compute_invocations_per_workgroup", 256, 0);
const WORKGROUP_SIZE: [Limit; 3] = [
    Limit("max_compute_workgroup_size_x", 256, 0),
    Limit("max_compute_workgroup_size_y", 256, 0),
    Limit("max_compute_workgroup_size_z", 64, 0),
];
/// wgpu's own default is zero, until a program asks for the feature. Every native API then has this much.
const NATIVE_IMMEDIATES: Limit = Limit("max_immediate_size", 128, 0);
const WEB_IMMEDIATES: Limit = Limit("max_immediate_size", 0, 0);

impl Limit {
    fn on(&self, target: Target) -> u64 {
        if target == Target::WebGl2 {
            self.2
        } else {
            self.1
        }
    }
}

/// What a pipeline layout may hold on all of these targets, if there are any.
pub(super) fn of_layouts(targets: &[Target]) -> Option<LayoutLimits> {
    let least = |limit: Limit| Some(targets.iter().map(|&it| limit.on(it)).min()? as u32);
    Some(LayoutLimits {
        groups: least(GROUPS)?,
        bindings: least(BINDINGS)?,
        dynamic_uniform_buffers: least(DYNAMIC_UNIFORM)?,
        dynamic_storage_buffers: least(DYNAMIC_STORAGE)?,
        textures: least(TEXTURES)?,
        samplers: least(SAMPLERS)?,
        storage_buffers: least(STORAGE_BUFFERS)?,
        storage_textures: least(STORAGE_TEXTURES)?,
        uniform_buffers: least(UNIFORM_BUFFERS)?,
    })
}

/// What does not fit, and the name of the declaration at fault.
pub(super) struct Excess {
    pub text: String,
    pub name: String,
}

/// What is true of a WGSL source, and not of the module that stands for it.
#[derive(Default)]
pub(super) struct Caveats<'a> {
    /// The names of the 2D textures that stand for external ones.
    pub externals: Vec<&'a str>,
    pub unsettled: Unsettled<'a>,
}

struct Check<'a> {
    caveats: &'a Caveats<'a>,
    target: Target,
    module: &'a Module,
    reflection: &'a Reflection,
    found: Vec<Excess>,
}

pub(super) fn check(
    module: &Module,
    reflection: &Reflection,
    target: Target,
    caveats: &Caveats,
) -> Vec<Excess> {
    let mut check = Check {
        caveats,
        target,
        module,
        reflection,
        found: Vec::new(),
    };
    reflection
        .bindings
        .iter()
        .filter(|it| !it.used_by.is_empty())
        .for_each(|it| check.binding(it));
    for block in reflection
        .push_constants
        .iter()
        .filter(|it| !it.used_by.is_empty())
    {
        let is_web = matches!(target, Target::WebGpu | Target::WebGl2);
        let limit = if is_web {
            &WEB_IMMEDIATES
        } else {
            &NATIVE_IMMEDIATES
        };
        check.hold(
            limit,
            block.layout.size(),
            &block.name,
            "bytes of immediates (push constants)",
        );
    }
    reflection
        .entry_points
        .iter()
        .enumerate()
        .for_each(|(index, it)| check.entry_point(index, it));
    check.found
}

impl Check<'_> {
    fn hold(&mut self, limit: &Limit, amount: u64, name: &str, what: &str) {
        self.hold_at(limit, amount, name, name, what);
    }

    fn hold_at(&mut self, limit: &Limit, amount: u64, subject: &str, name: &str, what: &str) {
        let most = limit.on(self.target);
        if amount > most {
            let text = format!(
                "`{subject}` needs {what}: {amount}, and the limit is {most} (`{}`)",
                limit.0
            );
            let name = name.rsplit('.').next().unwrap_or(name).to_owned();
            self.found.push(Excess { text, name });
        }
    }

    fn binding(&mut self, binding: &Binding) {
        let name = &binding.name;
        self.hold(&GROUPS, u64::from(binding.set) + 1, name, "bind groups");
        self.hold(
            &BINDINGS,
            u64::from(binding.binding) + 1,
            name,
            "bindings in its group",
        );
        match (binding.kind, binding.min_size()) {
            (BindingKind::UniformBuffer, Some(size)) => {
                self.hold(&UNIFORM_SIZE, size, name, "bytes of uniform buffer")
            }
            (BindingKind::StorageBuffer, Some(size)) => {
                self.hold(&STORAGE_SIZE, size, name, "bytes of storage buffer")
            }
            _ => {}
        }
    }

    fn entry_point(&mut self, index: usize, entry: &EntryPoint) {
        use BindingKind::*;
        let name = &entry.name;
        if self.target == Target::WebGl2
            && !matches!(
                entry.model,
                ExecutionModel::Vertex | ExecutionModel::Fragment
            )
        {
            let text = format!(
                "`{name}` is a {0} shader, and there is no {0} stage",
                entry.stage()
            );
            return self.found.push(Excess {
                text,
                name: name.clone(),
            });
        }
        let counted: [(&Limit, &[BindingKind], Counted); 5] = [
            (
                &TEXTURES,
                &[SampledImage, CombinedImageSampler, UniformTexelBuffer],
                Counted::Texture,
            ),
            (
                &SAMPLERS,
                &[Sampler, CombinedImageSampler],
                Counted::Sampler,
            ),
            (&STORAGE_BUFFERS, &[StorageBuffer], Counted::StorageBuffer),
            (
                &STORAGE_TEXTURES,
                &[StorageImage, StorageTexelBuffer],
                Counted::StorageTexture,
            ),
            (&UNIFORM_BUFFERS, &[UniformBuffer], Counted::UniformBuffer),
        ];
        for (limit, kinds, counted) in counted {
            let (external, what) = (
                Counted::of(&ResourceKind::ExternalTexture),
                counted.plural(),
            );
            let weight = |binding: &Binding| match self.caveats.externals.contains(&&*binding.name)
            {
                true => external.iter().filter(|&&it| it == counted).count(),
                false => kinds.contains(&binding.kind).into(),
            };
            // Arrays of bindings come with a feature, and with limits of their own.
            let used = self
                .reflection
                .bindings
                .iter()
                .filter(|it| it.used_by.contains(&index) && it.count == Length::Fixed(1));
            let used: Vec<&Binding> = used
                .flat_map(|it| std::iter::repeat_n(it, weight(it)))
                .collect();
            if let Some(first_past) = used.get(limit.on(self.target) as usize) {
                self.hold_at(limit, used.len() as u64, name, &first_past.name, what);
            }
        }
        match entry.model {
            ExecutionModel::Vertex => {
                self.locations(name, &entry.inputs, &ATTRIBUTES, "vertex attributes");
                self.locations(name, &entry.outputs, &VARYINGS, "inter-stage locations");
            }
            ExecutionModel::Fragment => {
                self.locations(name, &entry.inputs, &VARYINGS, "inter-stage locations");
                self.locations(name, &entry.outputs, &ATTACHMENTS, "color attachments");
            }
            ExecutionModel::GLCompute => {
                let open = self.caveats.unsettled.axes_of(name);
                let sizes = entry.workgroup_size.iter().flatten().zip(open);
                let sizes = sizes.map(|(size, is_open)| if is_open { 1 } else { default_of(size) });
                let before = self.found.len();
                for ((size, limit), axis) in sizes.clone().zip(&WORKGROUP_SIZE).zip(["x", "y", "z"])
                {
                    self.hold(limit, size, name, &format!("a workgroup size in {axis}"));
                }
                if self.found.len() == before {
                    self.hold(
                        &INVOCATIONS,
                        sizes.product(),
                        name,
                        "invocations in a workgroup",
                    );
                }
                self.workgroup_memory(index, name);
            }
            _ => {}
        }
    }

    fn locations(&mut self, entry: &str, variables: &[StageVariable], limit: &Limit, what: &str) {
        if let Some(last) = variables.last() {
            // A result that is not a struct has no name.
            let name = if last.name.is_empty() {
                entry
            } else {
                &last.name
            };
            self.hold(
                limit,
                u64::from(last.location).saturating_add(last.ty.locations().into()),
                name,
                what,
            );
        }
    }

    fn workgroup_memory(&mut self, index: usize, entry: &str) {
        let (module, info) = (self.module, self.module.info());
        let root = module
            .entry_points()
            .nth(index)
            .and_then(|it| info.function(it.function));
        let mut used = HashSet::new();
        for function in root
            .map(|root| info.reachable_functions(root))
            .unwrap_or_default()
        {
            for inst in &module.insts[module.functions[function].first as usize
                ..module.functions[function].last as usize]
            {
                // Other instructions have literals, or take no pointer.
                match (inst.op, module.operands(inst)) {
                    (Op::FunctionCall, all) => used.extend(all),
                    (Op::Line | Op::Variable | Op::Function, _) | (_, []) => {}
                    (_, [first, ..]) => _ = used.insert(first),
                }
            }
        }
        let variables = module
            .globals()
            .iter()
            .filter(|it| it.op == Op::Variable && used.contains(&it.id));
        let variables =
            variables.filter(|it| module.operands(it)[0] == StorageClass::Workgroup as u32);
        let is_open = |id| {
            info.name(id)
                .is_some_and(|it| self.caveats.unsettled.has(&it))
        };
        let sizes: Vec<(u64, Id)> = variables
            .filter(|it| !is_open(it.id))
            .map(|it| {
                (
                    round_up(layout(info, info.element(info.ty(it.ty))).0, 16),
                    it.id,
                )
            })
            .collect();
        let largest = sizes.iter().max().and_then(|it| info.name(it.1));
        let total = sizes
            .iter()
            .fold(0, |sum: u64, it| sum.saturating_add(it.0));
        self.hold_at(
            &WORKGROUP_BYTES,
            total,
            entry,
            largest.as_deref().unwrap_or(entry),
            "bytes of workgroup memory",
        );
    }
}

fn default_of(length: &Length) -> u64 {
    length.value().map_or(1, u64::from)
}

fn round_up(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

/// A type's size and alignment by WGSL's rules.
fn layout(info: ModuleInfo, ty: &module::Type) -> (u64, u64) {
    let repeat = |count: u64| {
        let (size, alignment) = layout(info, info.element(ty));
        (round_up(size, alignment).saturating_mul(count), alignment)
    };
    match ty.op {
        Op::TypeInt | Op::TypeFloat => (u64::from(ty.bits / 8), u64::from(ty.bits / 8).max(1)),
        Op::TypeVector => {
            let (size, alignment) = repeat(ty.count.into());
            (size, alignment * u64::from(ty.count).next_power_of_two())
        }
        Op::TypeMatrix => repeat(ty.count.into()),
        Op::TypeArray => repeat(info.default_value(info.operands(ty)[1]).unwrap_or(1)),
        Op::TypeStruct => {
            let members = (0..ty.count as usize).map(|index| layout(info, info.member(ty, index)));
            let (end, alignment) =
                members.fold((0, 1), |(end, most): (u64, u64), (size, alignment)| {
                    (
                        round_up(end, alignment).saturating_add(size),
                        most.max(alignment),
                    )
                });
            (round_up(end, alignment), alignment)
        }
        _ => (4, 4),
    }
}
