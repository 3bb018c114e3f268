//! Types, with their layout in memory.

use std::fmt;

use crate::module::Id;

/// How a scalar's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScalarKind {
    /// A boolean, which takes 32 bits.
    Bool,
    /// A two's complement integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// An IEEE 754 float.
    Float,
    /// Another float, with its name, such as `bf16`.
    Encoded(&'static str),
}

/// The type of a number. It displays as in `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// How its bits are read.
    pub kind: ScalarKind,
    /// Its width.
    pub bits: u32,
}

impl Scalar {
    /// Its width in bytes.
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
    /// A constant.
    Fixed(u32),
    /// Decided by spec constants.
    Specialized {
        /// Its value when nothing is specialized, if it is an expression of integers.
        default: Option<u32>,
        /// The spec constant's id, if it is just one constant.
        id: Option<u32>,
    },
    /// Decided by what is bound.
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

/// A type. A stride is zero in one that has no layout.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Type {
    /// A number.
    Scalar(Scalar),
    /// A vector, with its length.
    Vector(Scalar, u32),
    /// A matrix.
    Matrix {
        /// The type of its numbers.
        scalar: Scalar,
        /// How many columns.
        columns: u32,
        /// The length of a column.
        rows: u32,
        /// The bytes from one column to the next, or one row if it is row-major.
        stride: u64,
        /// Whether it is stored row by row.
        row_major: bool,
    },
    /// An array.
    Array {
        /// The type of its elements.
        element: Box<Type>,
        /// How many.
        length: Length,
        /// The bytes from one to the next.
        stride: u64,
    },
    /// A struct.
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

    /// The alignment that WGSL gives it, as std430 does.
    #[doc(hidden)]
    pub fn alignment(&self) -> u64 {
        let vector = |scalar: &Scalar, count: u32| {
            scalar.size() * u64::from(count.min(4).next_power_of_two())
        };
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Vector(scalar, count) => vector(scalar, *count),
            Self::Matrix {
                scalar,
                columns,
                rows,
                row_major,
                ..
            } => vector(scalar, if *row_major { *columns } else { *rows }),
            Self::Array { element, .. } => element.alignment(),
            Self::Struct(layout) => layout.alignment(),
            Self::Address => 8,
            Self::Opaque(_) => 1,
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

/// A struct, or the members of a block.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Struct {
    /// The id of its type, or zero if the module has no such struct.
    pub id: Id,
    /// The name of its type.
    pub name: String,
    /// In the order of their declarations.
    pub members: Vec<Member>,
    /// The size that its language or its pointers give it, with one element of a runtime array. Zero if they give none.
    #[doc(hidden)]
    pub padded_size: u64,
}

impl Struct {
    /// A struct that holds `ty` alone.
    #[doc(hidden)]
    pub fn around(name: &str, ty: Type) -> Self {
        let members = vec![Member {
            name: name.into(),
            offset: 0,
            ty,
        }];
        Self {
            members,
            ..Self::default()
        }
    }

    /// Where its last member ends, or its runtime array starts. WGSL rounds that up to the struct's alignment, and a
    /// pointer to its stride.
    pub fn size(&self) -> u64 {
        let end = self.end(Type::size);
        match self.runtime_stride() {
            Some(_) => end,
            None => end.max(self.padded_size),
        }
    }

    /// Its size with one element of its runtime array.
    pub fn min_size(&self) -> u64 {
        let element = self.runtime_stride().unwrap_or(0);
        self.end(Type::size)
            .saturating_add(element)
            .max(self.padded_size)
    }

    /// Where its last byte ends, with no struct's padding.
    #[doc(hidden)]
    pub fn unpadded_size(&self) -> u64 {
        self.end(|ty| match ty {
            Type::Struct(inner) => inner.unpadded_size(),
            ty => ty.size(),
        })
    }

    /// The alignment that WGSL gives it.
    #[doc(hidden)]
    pub fn alignment(&self) -> u64 {
        self.members
            .iter()
            .fold(1, |most, member| member.ty.alignment().max(most))
    }

    /// The size that WGSL gives it where no attribute says otherwise, with one element of a runtime array.
    #[doc(hidden)]
    pub fn aligned_size(&self) -> u64 {
        self.min_size()
            .min(u64::MAX / 2)
            .next_multiple_of(self.alignment())
    }

    fn end(&self, size: fn(&Type) -> u64) -> u64 {
        self.members.iter().fold(0, |end, member| {
            member.offset.saturating_add(size(&member.ty)).max(end)
        })
    }

    fn runtime_stride(&self) -> Option<u64> {
        match &self.members.last()?.ty {
            Type::Array {
                length: Length::Runtime,
                stride,
                ..
            } => Some(*stride),
            Type::Struct(inner) => inner.runtime_stride(),
            _ => None,
        }
    }
}

/// A member of a struct.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// From the start of its own struct.
    pub offset: u64,
    /// Its type.
    pub ty: Type,
}
