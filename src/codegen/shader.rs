//! The constants that describe one module.

use spirv::ExecutionModel;

use super::code::{Code, emit};
use super::names::{self, Scope};
use super::{Entry, Generator, Types};
use crate::reflect::{
    self, Access, Binding, BindingKind, EntryPoint, Reflection, Scalar, ScalarKind, SpecConstant,
    Type,
};

/// The interface of the module that ships, with the names that it had before stripping.
pub(super) fn reflection(entry: &Entry, reads_code: bool) -> Option<Reflection> {
    let read = if reads_code {
        reflect::reflect
    } else {
        reflect::reflect_declarations
    };
    let mut shipped = read(entry.words).ok()?;
    if !entry.emits_spirv {
        // These stand for overrides, and nothing that ships has their ids.
        shipped.spec_constants.clear();
    }
    Some(match entry.named.map(reflect::reflect_declarations) {
        Some(Ok(named)) => shipped.with_names(named),
        _ => shipped,
    })
}

impl<'a> Generator<'a> {
    /// Fills the Rust module at `path`, but for its blocks.
    pub(super) fn shader(
        &mut self,
        entry: &'a Entry<'a>,
        found: Option<&Reflection>,
        types: &Types,
        path: &[String],
        code: &mut Code,
    ) {
        self.paths.push((entry, path.join("::")));
        let root = "super::".repeat(path.len());
        emit!(code, "use {root}_support as _s;\n");
        let words = if entry.emits_spirv {
            emit!(
                code,
                "/// The module.\npub const WORDS: &[u32] = &{root}{};",
                self.embed(entry)
            );
            "WORDS"
        } else {
            "&[]"
        };
        if let Some(wgsl) = &entry.wgsl {
            let file = format!("{}/{wgsl}", self.options.folder);
            emit!(
                code,
                "/// The linked WGSL.\npub const WGSL: &str = ::core::include_str!({file:?});"
            );
        }
        let interface = match found {
            Some(_) => {
                "entry_points: ENTRY_POINTS, bindings: BINDINGS, push_constants: PUSH_CONSTANTS, spec_constants: SPEC_CONSTANTS"
            }
            None => "entry_points: &[], bindings: &[], push_constants: None, spec_constants: &[]",
        };
        let (source, variant, reflected) = (&entry.source, &entry.variant, found.is_some());
        emit!(
            code,
            "/// The module with its interface.\npub static SHADER: _s::Shader = _s::Shader {{"
        );
        emit!(
            code,
            "    path: {source:?}, variant: &{variant:?}, words: {words}, reflected: {reflected},\n    {interface},\n}};"
        );
        if let Some(found) = found {
            entry_points(&found.entry_points, code);
            resources(found, types.push_constants_end, code);
        }
        if let Some(facts) = entry.facts {
            emit!(code, "/// The names of the `wgpu::Features` that it needs.");
            emit!(
                code,
                "pub const WGPU_FEATURES: &[&str] = &{:?};",
                facts.features
            );
        }
    }
}

fn entry_points(entries: &[EntryPoint], code: &mut Code) {
    let stage = |entry: &EntryPoint| format!("_s::Stage::{}", names::camel(entry.stage(), ""));
    let workgroup = |entry: &EntryPoint| {
        entry
            .workgroup_size
            .and_then(|[x, y, z]| Some([x.value()?, y.value()?, z.value()?]))
    };
    let is_vertex = |entry: &&EntryPoint| entry.model == ExecutionModel::Vertex;
    let has_one_vertex = entries.iter().filter(is_vertex).count() == 1;
    if let Some(entry) = entries.iter().find(is_vertex).filter(|_| has_one_vertex) {
        emit!(code, "/// The vertex attributes, by location.");
        code.list(
            "pub const VERTEX_INPUTS: &[_s::VertexInput]",
            vertex_inputs(entry),
        );
    }
    let literal = |entry: &EntryPoint| {
        let inputs = match is_vertex(&entry) {
            true if has_one_vertex => "VERTEX_INPUTS".into(),
            true => format!("&[{}]", Vec::from_iter(vertex_inputs(entry)).join(", ")),
            false => "&[]".into(),
        };
        // A C string literal needs edition 2021.
        let bytes = entry.name.as_bytes().escape_ascii();
        let c_name = format!("_s::c_string(b\"{bytes}\\0\")");
        let (name, stage, size) = (&entry.name, stage(entry), workgroup(entry));
        format!(
            "_s::EntryPoint {{ name: {name:?}, c_name: {c_name}, stage: {stage}, workgroup_size: {size:?}, vertex_inputs: {inputs} }}"
        )
    };
    emit!(code, "/// The entry points.");
    code.list(
        "pub const ENTRY_POINTS: &[_s::EntryPoint]",
        entries.iter().map(literal),
    );
    if let [entry] = entries {
        emit!(
            code,
            "/// The name of the entry point.\npub const ENTRY_POINT: &str = {:?};",
            entry.name
        );
        emit!(
            code,
            "/// The stage.\npub const STAGE: _s::Stage = {};",
            stage(entry)
        );
        if let Some(size) = workgroup(entry) {
            emit!(
                code,
                "/// The size of a workgroup, when nothing is specialized."
            );
            emit!(code, "pub const WORKGROUP_SIZE: [u32; 3] = {size:?};");
        }
    }
}

fn vertex_inputs(entry: &EntryPoint) -> impl Iterator<Item = String> {
    entry.inputs.iter().map(|input| {
        let (scalar, components) = match *input.ty.peeled().0 {
            Type::Scalar(one) => (scalar(one), 1),
            Type::Vector(each, rows) | Type::Matrix { scalar: each, rows, .. } => (scalar(each), rows),
            _ => ("_s::Scalar::Other".into(), 1),
        };
        let (name, location, component, locations) =
            (&input.name, input.location, input.component, input.ty.locations());
        let shape = format!("scalar: {scalar}, components: {components}, locations: {locations}");
        format!("_s::VertexInput {{ name: {name:?}, location: {location}, component: {component}, {shape} }}")
    })
}

fn resources(found: &Reflection, push_constants_end: u64, code: &mut Code) {
    emit!(code, "/// The descriptors, by set and binding.");
    code.list(
        "pub const BINDINGS: &[_s::Binding]",
        found.bindings.iter().map(binding),
    );
    let range = found
        .push_constant_range()
        .map_or("None".into(), |(offset, size)| {
            // Pushing the whole struct must stay inside the range.
            let size = size.max(push_constants_end.saturating_sub(offset));
            format!(
                "Some(_s::PushConstantRange {{ offset: {offset}, size: {} }})",
                size.min(u32::MAX.into())
            )
        });
    emit!(code, "/// The range that covers all push constants.");
    emit!(
        code,
        "pub const PUSH_CONSTANTS: ::core::option::Option<_s::PushConstantRange> = {range};"
    );
    emit!(code, "/// The specialization constants, by id.");
    code.list(
        "pub const SPEC_CONSTANTS: &[_s::SpecConstant]",
        found.spec_constants.iter().map(spec_constant),
    );

    // A texture and a sampler that share a slot are both names of its one binding.
    let bindings = found.variables().iter().scan(0, |next, one| {
        let place = |binding: &Binding| (binding.set, binding.binding);
        let index = match found.bindings.get(*next) {
            Some(own)
                if place(own) == place(one)
                    && own.name == one.name
                    && (own.kind == one.kind || one.kind != BindingKind::Sampler) =>
            {
                *next += 1;
                *next - 1
            }
            _ => found
                .bindings
                .iter()
                .position(|other| place(other) == place(one) && other.sampler.is_some())?,
        };
        Some((binding_name(one), index))
    });
    by_name("binding", "Binding", "BINDINGS", bindings.collect(), code);
    let constants = found
        .spec_constants
        .iter()
        .map(|one| names::screaming(&one.name, &format!("id{}", one.id)));
    by_name(
        "spec",
        "SpecConstant",
        "SPEC_CONSTANTS",
        constants.zip(0..).collect(),
        code,
    );
}

/// A binding with no name is named for its place.
fn binding_name(binding: &Binding) -> String {
    names::screaming(
        &binding.name,
        &format!("set{} binding{}", binding.set, binding.binding),
    )
}

/// A module with a constant for each name, which is the item of `list` at that index.
pub(super) fn by_name(
    module: &str,
    ty: &str,
    list: &str,
    names: Vec<(String, usize)>,
    code: &mut Code,
) {
    if names.is_empty() {
        return;
    }
    let mut scope = Scope::default();
    emit!(code, "/// The items of `{list}`, by name.");
    code.block(&format!("pub mod {module}"), |code| {
        for (name, index) in names {
            emit!(
                code,
                "/// `{list}[{index}]`.\npub const {}: super::_s::{ty} = super::{list}[{index}];",
                scope.claim(name)
            );
        }
    });
}

fn binding(one: &Binding) -> String {
    let Binding {
        name,
        set,
        binding,
        kind,
        ..
    } = one;
    let (count, read_only) = (one.count.value(), one.access == Access::Read);
    let size = matches!(one.ty, Type::Struct(_)).then(|| one.ty.size());
    let place = format!("name: {name:?}, set: {set}, binding: {binding}");
    format!(
        "_s::Binding {{ {place}, kind: _s::BindingKind::{kind:?}, count: {count:?}, read_only: {read_only}, size: {size:?} }}"
    )
}

fn spec_constant(one: &SpecConstant) -> String {
    let (
        SpecConstant {
            name, id, default, ..
        },
        ty,
        size,
    ) = (one, scalar(one.scalar), one.scalar.size());
    format!(
        "_s::SpecConstant {{ name: {name:?}, id: {id}, scalar: {ty}, size: {size}, default_bits: {default:#x} }}"
    )
}

fn scalar(scalar: Scalar) -> String {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Bool, _)
        | (ScalarKind::Signed | ScalarKind::Unsigned, 8 | 16 | 32 | 64)
        | (ScalarKind::Float, 16 | 32 | 64) => {
            format!("_s::Scalar::{}", names::camel(&scalar.to_string(), ""))
        }
        _ => "_s::Scalar::Other".into(),
    }
}
