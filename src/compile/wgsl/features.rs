//! Validates a module, and finds which of wgpu's features it needs.

use naga::front::wgsl::{EnableExtension, ImplementedEnableExtension};
use naga::valid::{Capabilities as C, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{Module, Span, WithSpan};

use super::linked::Linked;
use super::with_causes;
use crate::compile::Message;
use crate::compile::tokens::{Kind, Token, tokens};

/// What every WebGPU device can do.
pub(super) const CORE: C = C::MULTISAMPLED_SHADING
    .union(C::CUBE_ARRAY_TEXTURES)
    .union(C::LINEAR_INTERPOLATION);

/// The constants of `wgpu::Features` that turn each capability on. Where either of two capabilities will do, the
/// earlier is given up first, so the one that more devices have comes later.
#[rustfmt::skip]
pub(super) const FEATURES: &[(C, &[&str])] = &[
    (C::SHADER_INT64_ATOMIC_ALL_OPS, &["SHADER_INT64_ATOMIC_ALL_OPS"]),
    (C::SHADER_INT64_ATOMIC_MIN_MAX, &["SHADER_INT64_ATOMIC_MIN_MAX"]),
    (C::ACCELERATION_STRUCTURE_BINDING_ARRAY, &["ACCELERATION_STRUCTURE_BINDING_ARRAY"]),
    (C::BUFFER_BINDING_ARRAY_NON_UNIFORM_INDEXING, &["UNIFORM_BUFFER_BINDING_ARRAYS"]),
    (C::STORAGE_BUFFER_BINDING_ARRAY_NON_UNIFORM_INDEXING, &[NON_UNIFORM]),
    (C::STORAGE_TEXTURE_BINDING_ARRAY_NON_UNIFORM_INDEXING, &["STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING"]),
    (C::TEXTURE_AND_SAMPLER_BINDING_ARRAY_NON_UNIFORM_INDEXING, &[NON_UNIFORM]),
    (C::STORAGE_BUFFER_BINDING_ARRAY, &["BUFFER_BINDING_ARRAY", "STORAGE_RESOURCE_BINDING_ARRAY"]),
    (C::STORAGE_TEXTURE_BINDING_ARRAY, &["TEXTURE_BINDING_ARRAY", "STORAGE_RESOURCE_BINDING_ARRAY"]),
    (C::BUFFER_BINDING_ARRAY, &["BUFFER_BINDING_ARRAY"]),
    (C::TEXTURE_AND_SAMPLER_BINDING_ARRAY, &["TEXTURE_BINDING_ARRAY"]),
    (C::CLIP_DISTANCES, &["CLIP_DISTANCES"]),
    (C::COOPERATIVE_MATRIX, &["EXPERIMENTAL_COOPERATIVE_MATRIX"]),
    (C::CULL_DISTANCE, &[]),
    (C::DEBUG_PRINTF, &["DEBUG_PRINTF"]),
    (C::DRAW_INDEX, &["SHADER_DRAW_INDEX"]),
    (C::DUAL_SOURCE_BLENDING, &["DUAL_SOURCE_BLENDING"]),
    (C::EARLY_DEPTH_TEST, &["SHADER_EARLY_DEPTH_TEST"]),
    (C::FLOAT64, &["SHADER_F64"]),
    (C::IMMEDIATES, &["IMMEDIATES"]),
    (C::MEMORY_DECORATION_COHERENT, &["MEMORY_DECORATION_COHERENT"]),
    (C::MEMORY_DECORATION_VOLATILE, &["MEMORY_DECORATION_VOLATILE"]),
    (C::MESH_SHADER_POINT_TOPOLOGY, &["EXPERIMENTAL_MESH_SHADER_POINTS"]),
    (C::MESH_SHADER, &["EXPERIMENTAL_MESH_SHADER"]),
    (C::MULTIVIEW, &["MULTIVIEW"]),
    (C::PER_VERTEX, &["SHADER_PER_VERTEX"]),
    (C::PRIMITIVE_INDEX, &["PRIMITIVE_INDEX"]),
    (C::RAY_HIT_VERTEX_POSITION, &["EXPERIMENTAL_RAY_HIT_VERTEX_RETURN"]),
    (C::RAY_TRACING_INVOCATION_REORDER, &["EXPERIMENTAL_RAY_TRACING_INVOCATION_REORDER"]),
    (C::RAY_TRACING_PIPELINE, &["EXPERIMENTAL_RAY_TRACING_PIPELINES"]),
    (C::RAY_QUERY, &["EXPERIMENTAL_RAY_QUERY"]),
    (C::SHADER_BARYCENTRICS, &["SHADER_BARYCENTRICS"]),
    (C::SHADER_FLOAT16, &["SHADER_F16"]),
    (C::SHADER_FLOAT32_ATOMIC, &["SHADER_FLOAT32_ATOMIC"]),
    (C::SHADER_INT16, &["SHADER_I16"]),
    (C::SHADER_INT64, &["SHADER_INT64"]),
    (C::STORAGE_TEXTURE_16BIT_NORM_FORMATS, &["TEXTURE_FORMAT_16BIT_NORM"]),
    (C::SUBGROUP_BARRIER, &["SUBGROUP_BARRIER"]),
    (C::SUBGROUP_VERTEX_STAGE, &["SUBGROUP_VERTEX"]),
    (C::SUBGROUP, &["SUBGROUP"]),
    (C::TEXTURE_INT64_ATOMIC, &["TEXTURE_INT64_ATOMIC"]),
    (C::TEXTURE_ATOMIC, &["TEXTURE_ATOMIC"]),
    (C::TEXTURE_EXTERNAL, &["EXTERNAL_TEXTURE"]),
];

const NON_UNIFORM: &str = "SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING";

/// A valid module.
pub(super) struct Checked {
    pub module: Module,
    pub info: ModuleInfo,
    /// The capabilities that it needs beyond `CORE`.
    pub needs: C,
}

impl Checked {
    /// `text` is what the module was parsed from.
    pub fn new(module: Module, linked: &Linked, text: &str) -> Result<Self, Message> {
        Self::of(module, text).map_err(|error| {
            linked.place(
                Message::error(with_causes(error.as_inner())),
                innermost(&error),
            )
        })
    }

    pub fn of(module: Module, text: &str) -> Result<Self, Box<WithSpan<ValidationError>>> {
        let (info, mut needs) = match validate(&module, CORE) {
            Ok(info) => (info, C::empty()),
            Err(_) => {
                let (info, mut needs) = (validate(&module, C::all())?, C::all());
                give_up_unneeded(&module, FEATURES, &mut needs);
                (info, needs.difference(CORE))
            }
        };
        // wgpu refuses an `enable` that the device lacks, used or not. Any one of its capabilities will do.
        for (_, choices) in enabled(text) {
            let mut rows = FEATURES.iter().map(|row| row.0);
            if !needs.intersects(choices) {
                needs |= rows.rfind(|&it| choices.contains(it)).unwrap_or(choices);
            }
        }
        Ok(Self {
            module,
            info,
            needs,
        })
    }
}

pub(super) fn validate(
    module: &Module,
    capabilities: C,
) -> Result<ModuleInfo, Box<WithSpan<ValidationError>>> {
    Validator::new(ValidationFlags::all(), capabilities).validate(module)
}

/// The spans run from the function down to the expression at fault.
pub(super) fn innermost<E>(error: &WithSpan<E>) -> Span {
    error.spans().last().map_or(Span::UNDEFINED, |span| span.0)
}

/// A shader needs few capabilities, so they are given up by halves.
fn give_up_unneeded(module: &Module, rows: &[(C, &[&str])], needs: &mut C) {
    let without = rows.iter().fold(*needs, |all, row| all.difference(row.0));
    if validate(module, without).is_ok() {
        *needs = without;
    } else if rows.len() > 1 {
        let (first, second) = rows.split_at(rows.len() / 2);
        give_up_unneeded(module, first, needs);
        give_up_unneeded(module, second, needs);
    }
}

/// Each extension that the text enables, with its capabilities.
pub(super) fn enabled(text: &str) -> Vec<(Token<'_>, C)> {
    let tokens = if text.contains("enable") {
        tokens(text)
    } else {
        Vec::new()
    };
    let statements = tokens.split(|token| token.text == ";");
    let directives = statements.filter(|it| it.first().is_some_and(|first| first.text == "enable"));
    let capabilities = |name: &str| {
        let mut known = ImplementedEnableExtension::all().iter();
        let found = known.find(|&&it| EnableExtension::Implemented(it).to_ident() == name);
        found.map(|extension| extension.capability())
    };
    directives
        .flatten()
        .filter_map(|token| Some((*token, capabilities(token.text)?)))
        .collect()
}

/// Browsers need `enable subgroups;`, and naga, and so wgpu elsewhere, refuses it. Blanks take its place, so that spans
/// still hold.
pub(super) fn without_subgroups_directive(text: String) -> String {
    const NAME: &str = "subgroups";
    if !text.contains(NAME) {
        return text;
    }
    let (tokens, mut edits) = (tokens(&text), Vec::new());
    for statement in tokens.split_inclusive(|token| token.text == ";") {
        let at = statement.iter().position(|token| token.text == NAME);
        let Some(at) = at.filter(|_| statement[0].text == "enable") else {
            continue;
        };
        let words = statement.iter().filter(|token| token.kind == Kind::Word);
        let gone = match statement.get(at + 1) {
            _ if words.count() == 2 => statement,
            Some(next) if next.text == "," => &statement[at..at + 2],
            _ => &statement[at..=at],
        };
        edits.extend(gone.iter().map(|it| (it.span(), " ".repeat(it.text.len()))));
    }
    super::text::replace(&text, edits)
}

/// The features, sorted.
pub(super) fn names(needs: C) -> Vec<String> {
    let rows = FEATURES.iter().filter(|row| needs.contains(row.0));
    let mut names: Vec<String> = rows
        .flat_map(|row| row.1)
        .map(|&name| name.into())
        .collect();
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_capability_has_a_row() {
        let covered = FEATURES.iter().fold(CORE, |all, row| all | row.0);
        assert_eq!(C::all().difference(covered), C::empty());
    }
}
