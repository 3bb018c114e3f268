//! Types, with their layout in memory.

use std::fmt;

use crate::module::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// A float that is not IEEE 754's, such as bfloat16.
    Encoded(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: ScalarKind,
    pub bits: u32,
}

impl Scalar {
    pub fn size(self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    /// The value with these bits, as text.
    pub fn show(self, bits: u64) -> String {
        let spare = 64 - self.bits.clamp(1, 64);
        match (self.kind, self.bits) {
            (ScalarKind::Bool, _) => (bits != 0).to_string(),
            (ScalarKind::Signed, _) => ((bits << spare) as i64 >> spare).to_string(),
            (ScalarKind::Unsigned, _) => bits.to_string(),
            (ScalarKind::Float, 32) => format!("{:?}", f32::from_bits(bits as u32)),
            (ScalarKind::Float, 64) => format!("{:?}", f64::from_bits(bits)),
            _ => format!("{bits:#x}"),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ScalarKind::Bool => f.write_str("bool"),
            ScalarKind::Signed => write!(f, "i{}", self.bits),
            ScalarKind::Unsigned => write!(f, "u{}", self.bits),
            ScalarKind::Float => write!(f, "f{}", self.bits),
            ScalarKind::Encoded(name) => f.write_str(name),
        }
    }
}

/// The length of an array, or a workgroup's size along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Fixed(u32),
    /// Decided by spec constants: by the one with this `id`, if it is just that. `default` is `None` where the
    /// expression is not one of integers.
    Specialized {
        default: Option<u32>,
        id: Option<u32>,
    },
    Runtime,
}

impl Length {
    /// The length when nothing is specialized.
    pub fn value(self) -> Option<u32> {
        match self {
            Self::Fixed(length) => Some(length),
            Self::Specialized { default, .. } => default,
            Self::Runtime => None,
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number =
            |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
        match *self {
            Self::Fixed(length) => write!(f, "{length}"),
            Self::Specialized { default, id } => {
                write!(f, "{}(spec{})", number(default), number(id))
            }
            Self::Runtime => f.write_str("runtime"),
        }
    }
}

/// A stride is zero in a type that has no layout.
#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Matrix {
        scalar: Scalar,
        columns: u32,
        rows: u32,
        stride: u64,
        row_major: bool,
    },
    Array {
        element: Box<Type>,
        length: Length,
        stride: u64,
    },
    Struct(Struct),
    /// A buffer device address.
    Address,
    /// An image, a sampler or the like, with its description.
    Opaque(String),
}

impl Type {
    /// The bytes that it spans. A runtime array spans none.
    pub fn size(&self) -> u64 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Vector(scalar, count) => scalar.size() * u64::from(*count),
            Self::Matrix {
                columns,
                rows,
                stride,
                row_major,
                ..
            } => stride * u64::from(if *row_major { *rows } else { *columns }),
            Self::Array { length, stride, .. } => stride * u64::from(length.value().unwrap_or(0)),
            Self::Struct(layout) => layout.size(),
            Self::Address => 8,
            Self::Opaque(_) => 0,
        }
    }

    /// The type inside all arrays, and those arrays' lengths and strides from the outside in.
    pub fn peeled(&self) -> (&Self, Vec<(Length, u64)>) {
        let (mut inner, mut arrays) = (self, Vec::new());
        while let Self::Array {
            element,
            length,
            stride,
        } = inner
        {
            arrays.push((*length, *stride));
            inner = element;
        }
        (inner, arrays)
    }

    /// How many locations it takes as an input or output.
    pub fn locations(&self) -> u32 {
        let vector =
            |scalar: &Scalar, count: u32| if scalar.bits > 32 && count > 2 { 2 } else { 1 };
        match self {
            Self::Vector(scalar, count) => vector(scalar, *count),
            Self::Matrix {
                scalar,
                columns,
                rows,
                ..
            } => vector(scalar, *rows).saturating_mul(*columns),
            Self::Array {
                element, length, ..
            } => element
                .locations()
                .saturating_mul(length.value().unwrap_or(1)),
            Self::Struct(layout) => layout
                .members
                .iter()
                .fold(0, |sum, one| one.ty.locations().saturating_add(sum)),
            Self::Scalar(_) | Self::Address | Self::Opaque(_) => 1,
        }
    }
}

/// The form that locks store: `vec3<f32>`, `mat4x3<f32>` with the columns first, `u32[4][]`. It holds no spaces, and
/// no names, which stripping would change.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Vector(scalar, count) => write!(f, "vec{count}<{scalar}>"),
            Self::Matrix {
                scalar,
                columns,
                rows,
                ..
            } => write!(f, "mat{columns}x{rows}<{scalar}>"),
            Self::Struct(_) => f.write_str("struct"),
            Self::Address => f.write_str("address"),
            Self::Opaque(description) => f.write_str(description),
            Self::Array { .. } => {
                let (inner, arrays) = self.peeled();
                write!(f, "{inner}")?;
                arrays.iter().try_for_each(|(length, _)| match length {
                    Length::Runtime => f.write_str("[]"),
                    _ => write!(f, "[{length}]"),
                })
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub id: Id,
    pub name: String,
    pub members: Vec<Member>,
}

impl Struct {
    /// Where its last byte ends, without padding.
    pub fn size(&self) -> u64 {
        self.members
            .iter()
            .map(|member| member.offset.saturating_add(member.ty.size()))
            .max()
            .unwrap_or(0)
    }
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub offset: u64,
    pub ty: Type,
}
