//! The types of generated programs.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Bool,
    Int { bits: u32, signed: bool },
    Float { bits: u32 },
}

pub(super) const INT: Scalar = Scalar::Int {
    bits: 32,
    signed: true,
};
pub(super) const UINT: Scalar = Scalar::Int {
    bits: 32,
    signed: false,
};
pub(super) const FLOAT: Scalar = Scalar::Float { bits: 32 };

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// A scalar where the count is one.
    Vector(Scalar, usize),
    /// Columns and rows of 32-bit floats.
    Matrix(usize, usize),
    Array(Rc<Type>, usize),
    /// A name and its members, which are called `m0`, `m1` and so on.
    Struct(Rc<str>, Rc<[Type]>),
}

impl Scalar {
    pub fn one(self) -> Type {
        Type::Vector(self, 1)
    }

    pub fn times(self, count: usize) -> Type {
        Type::Vector(self, count)
    }
}

impl Type {
    pub fn array(self, length: usize) -> Self {
        Self::Array(Rc::new(self), length)
    }

    /// The types of the direct parts, in order. A scalar has none.
    pub fn parts(&self) -> Vec<Type> {
        match self {
            Self::Vector(_, 1) => Vec::new(),
            Self::Vector(scalar, count) => vec![scalar.one(); *count],
            Self::Matrix(columns, rows) => vec![FLOAT.times(*rows); *columns],
            Self::Array(element, length) => vec![Type::clone(element); *length],
            Self::Struct(_, members) => members.to_vec(),
        }
    }

    /// The text that selects a direct part.
    pub fn select(&self, part: usize) -> String {
        match self {
            Self::Vector(..) => format!(".{}", &"xyzw"[part..=part]),
            Self::Struct(..) => format!(".m{part}"),
            _ => format!("[{part}]"),
        }
    }

    pub fn scalars(&self) -> usize {
        self.parts().iter().map(Type::scalars).sum::<usize>().max(1)
    }

    /// Whether indexing and swizzling without repeats lead from this type to `wanted`.
    pub fn holds(&self, wanted: &Type) -> bool {
        match (self, wanted) {
            _ if self == wanted => true,
            (Self::Vector(scalar, count), Self::Vector(other, fewer)) => {
                scalar == other && fewer <= count
            }
            (Self::Vector(..), _) => false,
            (Self::Matrix(_, rows), _) => FLOAT.times(*rows).holds(wanted),
            (Self::Array(element, _), _) => element.holds(wanted),
            (Self::Struct(_, members), _) => members.iter().any(|member| member.holds(wanted)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            &Self::Vector(scalar, count) => {
                let (word, letter, bits) = match scalar {
                    Scalar::Bool => ("bool", "b", 32),
                    Scalar::Int { bits, signed: true } => ("int", "i", bits),
                    Scalar::Int {
                        bits,
                        signed: false,
                    } => ("uint", "u", bits),
                    Scalar::Float { bits } => ("float", if bits == 32 { "" } else { "f" }, bits),
                };
                match (count, bits) {
                    (1, 32) => write!(f, "{word}"),
                    (1, _) => write!(f, "{word}{bits}_t"),
                    (_, 32) => write!(f, "{letter}vec{count}"),
                    _ => write!(f, "{letter}{bits}vec{count}"),
                }
            }
            Self::Matrix(columns, rows) => write!(f, "mat{columns}x{rows}"),
            Self::Array(element, length) => {
                // The outer length comes first.
                let inner = element.to_string();
                let (base, lengths) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                write!(f, "{base}[{length}]{lengths}")
            }
            Self::Struct(name, _) => f.write_str(name),
        }
    }
}
