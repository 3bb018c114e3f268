//! The vectors and matrices of glam and mint.

use super::model::{Number, RustType};
use crate::codegen::MathTypes;

/// The crate's type for `ty` and its zero, if it has one with the same layout whose alignment is at most `align`.
pub(super) fn spelling(math: MathTypes, ty: &RustType, align: u64) -> Option<(String, String)> {
    let (number, length, columns, stride) = match *ty {
        RustType::Vector(number, length) => (number, length, 1, length),
        RustType::Matrix {
            number,
            vectors,
            length,
            stride,
            row_major: false,
        } => (number, length, vectors, stride),
        _ => return None,
    };
    if number.is_bits || !(2..=4).contains(&length) || columns > 4 {
        return None;
    }
    match math {
        MathTypes::Arrays => None,
        MathTypes::Glam => {
            let (name, needed) = glam(number, length, columns, stride)?;
            (needed <= align).then(|| (format!("::glam::{name}"), format!("::glam::{name}::ZERO")))
        }
        MathTypes::Mint => (stride == length).then(|| mint(number, length, columns)),
    }
}

/// A type's name, and the most alignment that it has on any target.
fn glam(number: Number, length: u64, columns: u64, stride: u64) -> Option<(String, u64)> {
    let prefix = match (number.letter, number.size) {
        ('f', 4) => "",
        ('f', 8) => "D",
        ('i', 4) => "I",
        ('u', 4) => "U",
        _ => return None,
    };
    let name = match (columns, stride) {
        (1, _) => format!("{prefix}Vec{length}"),
        _ if columns != length => return None,
        (3, 4) if prefix.is_empty() => "Mat3A".into(),
        _ if stride == length => format!("{prefix}Mat{length}"),
        _ => return None,
    };
    let is_simd = matches!(name.as_str(), "Vec4" | "Mat2" | "Mat3A" | "Mat4");
    Some((name, if is_simd { 16 } else { number.size }))
}

fn mint(number: Number, length: u64, columns: u64) -> (String, String) {
    let literal = |name: &str, count: u64, part: &str| {
        let fields = ["x", "y", "z", "w"].map(|field| format!("{field}: {part}"));
        format!("{name} {{ {} }}", fields[..count as usize].join(", "))
    };
    let vector = format!("::mint::Vector{length}");
    let zero = literal(&vector, length, number.zero());
    let name = match columns {
        1 => return (format!("{vector}<{}>", number.text()), zero),
        _ if columns == length => format!("::mint::ColumnMatrix{length}"),
        _ => format!("::mint::ColumnMatrix{length}x{columns}"),
    };
    (
        format!("{name}<{}>", number.text()),
        literal(&name, columns, &zero),
    )
}
