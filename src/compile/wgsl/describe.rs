//! Gathers the facts that generated Rust needs and that SPIR-V does not hold.

use std::collections::HashMap;

use naga::{ArraySize, Expression, Handle, Literal, Module, ScalarKind, Type, TypeInner};

use super::linked::Linked;
use super::outline::Outline;
use super::overrides::{Values, declared};
use super::text;
use crate::compile::facts::{Constant, Facts, Override, Scalar, StructOrigin};

/// A constant with more components than this stays in the shader alone.
const MAX_COMPONENTS: u32 = 4096;

pub(super) fn facts(module: &Module, outline: &Outline, linked: &Linked, values: &Values) -> Facts {
    let structs = outline.items.iter().filter(|item| item.keyword == "struct");
    let structs = structs.map(|item| StructOrigin {
        name: item.name.to_owned(),
        written_name: linked.written_name(item.name).to_owned(),
        // `Job::name_files` puts the name here.
        file: linked
            .file_at(outline.tokens[item.name_at].start)
            .to_string(),
    });
    Facts {
        constants: constants(module, outline),
        overrides: overrides(module, values),
        structs: structs.collect(),
        ..Facts::default()
    }
}

pub(super) fn overrides(module: &Module, values: &Values) -> Vec<Override> {
    let overrides = declared(module).zip(&values.0).map(|(declared, setting)| {
        let mut written = Vec::new();
        let is_plain = declared
            .init
            .and_then(|init| flatten(module, init, &mut written))
            .is_some();
        Override {
            name: setting.name.clone(),
            id: setting.id,
            scalar: setting.scalar,
            has_default: setting.has_initializer || setting.value.is_some(),
            default: setting.literal().or(written.pop().filter(|_| is_plain)),
            is_frozen: setting.is_frozen,
        }
    });
    overrides.collect()
}

fn constants(module: &Module, outline: &Outline) -> Vec<Constant> {
    let mut found: HashMap<&str, Option<Constant>> = HashMap::new();
    for (_, declared) in module.constants.iter() {
        if let Some(name) = &declared.name {
            found.insert(name, constant(module, name, declared.ty, declared.init));
        }
    }
    let names = || {
        outline
            .items
            .iter()
            .filter(|it| it.keyword == "const")
            .map(|it| it.name)
    };
    let untyped: Vec<&str> = names().filter(|name| !found.contains_key(name)).collect();
    if !untyped.is_empty() {
        let needed = outline.reachable(|it| {
            it.is_directive() || it.keyword == "const" && !found.contains_key(it.name)
        });
        evaluate(&text::prune(outline, &needed, &[]), &untyped, &mut found);
    }
    names().filter_map(|name| found.remove(name)?).collect()
}

/// naga keeps no constant of an abstract type, so each is read from a variable that it initializes.
fn evaluate<'a>(
    declarations: &str,
    names: &[&'a str],
    found: &mut HashMap<&'a str, Option<Constant>>,
) {
    let mut read_as = |ty: &str| {
        let probe =
            |(at, name): (usize, &&str)| format!("var<private> probe__{at}{ty} = {name};\n");
        let probes: String = names.iter().enumerate().map(probe).collect();
        let module = naga::front::wgsl::parse_str(&format!("{declarations}{probes}")).ok()?;
        for (_, probe) in module.global_variables.iter() {
            let at: usize = probe.name.as_ref()?.strip_prefix("probe__")?.parse().ok()?;
            found.insert(
                names[at],
                constant(&module, names[at], probe.ty, probe.init?),
            );
        }
        Some(())
    };
    if read_as("").is_some() {
        return;
    }
    // One of them is too large for its default type.
    if names.len() == 1 {
        [": u32", ": i64"].into_iter().find_map(read_as);
    } else {
        let (first, second) = names.split_at(names.len() / 2);
        evaluate(declarations, first, found);
        evaluate(declarations, second, found);
    }
}

fn constant(
    module: &Module,
    name: &str,
    ty: Handle<Type>,
    init: Handle<Expression>,
) -> Option<Constant> {
    let (scalar, shape) = shape_of(module, ty)?;
    let mut values = Vec::new();
    flatten(module, init, &mut values)?;
    Some(Constant {
        name: name.to_owned(),
        scalar,
        shape,
        values,
    })
}

fn shape_of(module: &Module, ty: Handle<Type>) -> Option<(Scalar, Vec<u32>)> {
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) => Some((scalar_of(scalar), Vec::new())),
        TypeInner::Vector { size, scalar } => Some((scalar_of(scalar), vec![size as u32])),
        TypeInner::Matrix {
            columns,
            rows,
            scalar,
        } => Some((scalar_of(scalar), vec![columns as u32, rows as u32])),
        TypeInner::Array {
            base,
            size: ArraySize::Constant(length),
            ..
        } => {
            let (scalar, mut shape) = shape_of(module, base)?;
            let count = length.get().checked_mul(shape.iter().product())?;
            shape.insert(0, length.get());
            (count <= MAX_COMPONENTS).then_some((scalar, shape))
        }
        _ => None,
    }
}

/// Appends the components of a constant expression.
fn flatten(module: &Module, value: Handle<Expression>, out: &mut Vec<String>) -> Option<()> {
    match module.global_expressions[value] {
        Expression::Literal(literal) => out.push(match literal {
            Literal::Bool(value) => value.to_string(),
            Literal::I16(value) => value.to_string(),
            Literal::U16(value) => value.to_string(),
            Literal::I32(value) => value.to_string(),
            Literal::U32(value) => value.to_string(),
            Literal::I64(value) | Literal::AbstractInt(value) => value.to_string(),
            Literal::U64(value) => value.to_string(),
            Literal::F16(value) => format!("{:?}", value.to_f32()),
            Literal::F32(value) => format!("{value:?}"),
            Literal::F64(value) | Literal::AbstractFloat(value) => format!("{value:?}"),
        }),
        Expression::Constant(other) => flatten(module, module.constants[other].init, out)?,
        Expression::Splat { size, value } => {
            (0..size as u8).try_for_each(|_| flatten(module, value, out))?
        }
        Expression::Compose { ref components, .. } => components
            .iter()
            .try_for_each(|&it| flatten(module, it, out))?,
        Expression::ZeroValue(ty) => {
            let (scalar, shape) = shape_of(module, ty)?;
            let zero = match scalar {
                Scalar::Bool => "false",
                Scalar::F16 | Scalar::F32 | Scalar::F64 => "0.0",
                _ => "0",
            };
            out.resize(
                out.len() + shape.iter().product::<u32>() as usize,
                zero.into(),
            );
        }
        _ => return None,
    }
    Some(())
}

pub(super) fn scalar_of(scalar: naga::Scalar) -> Scalar {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Scalar::Bool,
        (ScalarKind::Sint, 2) => Scalar::I16,
        (ScalarKind::Sint, 4) => Scalar::I32,
        (ScalarKind::Sint | ScalarKind::AbstractInt, _) => Scalar::I64,
        (ScalarKind::Uint, 2) => Scalar::U16,
        (ScalarKind::Uint, 4) => Scalar::U32,
        (ScalarKind::Uint, _) => Scalar::U64,
        (ScalarKind::Float, 2) => Scalar::F16,
        (ScalarKind::Float, 4) => Scalar::F32,
        (ScalarKind::Float | ScalarKind::AbstractFloat, _) => Scalar::F64,
    }
}
