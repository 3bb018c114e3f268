//! What compilers do to the user's structs and their names, undone.

use crate::codegen::names;
use crate::reflect::{Member, Struct, Type};

/// naga's prefix for the twin of a type in a uniform buffer whose two-row matrices it split into columns.
const TWIN: &str = "std140_";

/// Slang's suffixes for a struct's layout.
const LAYOUT_SUFFIXES: [&str; 3] = ["_std140", "_std430", "_natural"];

/// The one struct that is all of `layout`.
pub(super) fn only_struct(layout: &Struct) -> Option<&Struct> {
    match &layout.members[..] {
        [
            Member {
                offset: 0,
                ty: Type::Struct(inner),
                ..
            },
        ] => Some(inner),
        _ => None,
    }
}

/// Looks through the structs that Slang puts around matrices and arrays.
pub(super) fn unwrapped(ty: &Type) -> &Type {
    match ty {
        Type::Struct(Struct { name, members, .. })
            if name.starts_with("_MatrixStorage_") || name.starts_with("_Array_") =>
        {
            match &members[..] {
                [Member { offset: 0, ty, .. }] => ty,
                _ => ty,
            }
        }
        _ => ty,
    }
}

/// The struct's name without what compilers add to it.
pub(super) fn type_name(layout: &Struct, hint: &str) -> String {
    let mut name = layout.name.as_str();
    for prefix in [
        "type.",
        "ConstantBuffer.",
        "PushConstant.",
        "SLANG_ParameterGroup_",
    ] {
        name = name.strip_prefix(prefix).unwrap_or(name);
    }
    for suffix in LAYOUT_SUFFIXES {
        name = name.strip_suffix(suffix).unwrap_or(name);
    }
    // These name the kind of buffer, and all of a shader's would be alike.
    let is_generic = name.contains("StructuredBuffer") || name.contains("ByteAddressBuffer");
    if is_generic || name.is_empty() {
        hint.into()
    } else {
        names::camel(name, hint)
    }
}

/// The layout that Slang named a struct for, as in `Std430`.
pub(super) fn layout_name(name: &str) -> Option<String> {
    let suffix = LAYOUT_SUFFIXES
        .iter()
        .find(|suffix| name.ends_with(**suffix))?;
    Some(names::camel(suffix, ""))
}

/// Turns naga's twins in `layout` back into the structs and matrices of the source.
pub(super) fn restore(layout: &mut Struct) {
    layout
        .members
        .iter_mut()
        .for_each(|member| restore_type(&mut member.ty));
    let Some(name) = layout.name.strip_prefix(TWIN) else {
        return;
    };
    layout.name = name.into();
    let (mut members, mut rest) = (Vec::new(), &layout.members[..]);
    while let [first, ..] = rest {
        let name = first.name.strip_suffix("_col0");
        let found = name.and_then(|name| Some((name, matrix(rest, &format!("{name}_"))?)));
        let (mut member, mut count) = (first.clone(), 1);
        if let Some((name, (ty, columns))) = found {
            (member.name, member.ty, count) = (name.into(), ty, columns);
        }
        members.push(member);
        rest = &rest[count..];
    }
    layout.members = members;
}

fn restore_type(ty: &mut Type) {
    match ty {
        Type::Array { element, .. } => restore_type(element),
        Type::Struct(layout) => match matrix(&layout.members, "") {
            Some((matrix, _)) if layout.name.starts_with(TWIN) && layout.name.contains('<') => {
                *ty = matrix
            }
            _ => restore(layout),
        },
        _ => {}
    }
}

/// The matrix whose columns are the first `members`, named `{prefix}col0` and so on, and how many those are.
fn matrix(members: &[Member], prefix: &str) -> Option<(Type, usize)> {
    let first = members.first()?;
    let Type::Vector(scalar, 2) = first.ty else {
        return None;
    };
    let stride = first.ty.size();
    let is_column = |(index, member): &(u64, &Member)| {
        member.name == format!("{prefix}col{index}")
            && member.offset == first.offset + index * stride
            && matches!(member.ty, Type::Vector(other, 2) if other == scalar)
    };
    let count = (0..4).zip(members).take_while(is_column).count();
    let columns = count as u32;
    (count > 1).then_some((
        Type::Matrix {
            scalar,
            columns,
            rows: 2,
            stride,
            row_major: false,
        },
        count,
    ))
}
