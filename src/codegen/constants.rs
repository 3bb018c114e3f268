//! WGSL's constants as Rust's.

use super::code::{Code, emit};
use super::names::{self, Scope};
use crate::compile::facts::Facts;
use crate::compile::facts::Scalar;

/// Rust has no stable `f16`, and an `f32` holds each of its values.
pub(super) fn rust_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F16 => "f32",
        other => other.name(),
    }
}

/// `text`, if it is a literal. It may come from a shared cache, so nothing else may become code.
pub(super) fn literal(text: &str) -> Option<&str> {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite) && !text.starts_with(['+', '.']);
    (is_number || matches!(text, "true" | "false")).then_some(text)
}

/// The module `constant`, if there are any.
pub(super) fn module(facts: &Facts) -> Code {
    let (mut code, mut scope) = (Code::default(), Scope::default());
    if facts.constants.is_empty() {
        return code;
    }
    emit!(code, "/// The shader's constants.");
    emit!(
        code,
        "#[allow(clippy::approx_constant, clippy::excessive_precision, clippy::large_const_arrays)]"
    );
    code.block("pub mod constant", |code| {
        for constant in &facts.constants {
            let values = constant
                .values
                .iter()
                .map(|text| literal(text).map(String::from));
            let Some(mut values) = values.collect::<Option<Vec<_>>>() else {
                continue;
            };
            let mut ty = rust_type(constant.scalar).to_owned();
            for &length in constant.shape.iter().rev() {
                ty = format!("[{ty}; {length}]");
                let groups = values.chunks(length.max(1) as usize);
                values = groups
                    .map(|group| format!("[{}]", group.join(", ")))
                    .collect();
            }
            if let [value] = &values[..] {
                let name = scope.claim(names::screaming(&constant.name, "unnamed"));
                emit!(
                    code,
                    "/// As the shader has it.\npub const {name}: {ty} = {value};"
                );
            }
        }
    });
    code
}
