//! The struct that holds a shader compiled by wgpu, with its entry points and overrides.

use crate::codegen::code::{Code, emit};
use crate::codegen::names::{self, Scope};
use crate::codegen::{Entry, constants};
use crate::compile::needs::EntryNeeds;
use crate::reflect::{Reflection, ScalarKind};

/// The struct that holds a compiled shader, and has a method for each entry point.
#[derive(PartialEq)]
pub(super) struct Program {
    pub name: String,
    /// The name of the struct of overrides, and its declaration.
    pub overrides: Option<(String, Code)>,
    pub methods: Vec<Code>,
}

/// The method of `Program` for an entry point. `buffers` are the constants for its vertex structs.
pub(super) fn method(entry: &EntryNeeds, method: &str, buffers: &[String]) -> Code {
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
pub(super) fn overrides(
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
