//! Rust types with a shader's layout, before their structs have names.

use std::rc::Rc;

use crate::reflect::{Scalar, ScalarKind};

#[derive(Clone)]
pub(super) enum RustType {
    Number(Number),
    Vector(Number, u64),
    /// `vectors` arrays of `stride` numbers, of which the first `length` count.
    Matrix {
        number: Number,
        vectors: u64,
        length: u64,
        stride: u64,
        row_major: bool,
    },
    Array(Box<RustType>, u64),
    Struct(Rc<RustStruct>),
}

/// What Rust has no number for, such as a 16-bit float or a boolean, is given as its bits.
#[derive(Clone, Copy)]
pub(in crate::codegen) struct Number {
    /// `f`, `i` or `u`.
    pub letter: char,
    pub size: u64,
    /// Whether it holds the bits of something else.
    pub is_bits: bool,
}

impl Number {
    pub const ADDRESS: Self = Self {
        letter: 'u',
        size: 8,
        is_bits: true,
    };

    pub fn of(scalar: Scalar) -> Option<Self> {
        let (letter, is_bits) = match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, 32 | 64) => ('f', false),
            (ScalarKind::Signed, 8 | 16 | 32 | 64) => ('i', false),
            (kind, 8 | 16 | 32 | 64) => ('u', kind != ScalarKind::Unsigned),
            _ => return None,
        };
        Some(Self {
            letter,
            size: scalar.size(),
            is_bits,
        })
    }

    pub fn text(self) -> String {
        format!("{}{}", self.letter, self.size * 8)
    }

    pub fn zero(self) -> &'static str {
        if self.letter == 'f' { "0.0" } else { "0" }
    }
}

impl RustType {
    pub fn bytes(count: u64) -> Self {
        let byte = Number {
            letter: 'u',
            size: 1,
            is_bits: true,
        };
        Self::Array(Box::new(Self::Number(byte)), count)
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Number(number) => number.size,
            Self::Vector(number, count) => number.size * count,
            Self::Matrix {
                number,
                vectors,
                stride,
                ..
            } => (number.size * stride).saturating_mul(*vectors),
            Self::Array(element, length) => element.size().saturating_mul(*length),
            Self::Struct(made) => made.size,
        }
    }

    /// See `RustStruct::unpadded_size`.
    pub fn unpadded_size(&self) -> u64 {
        match self {
            Self::Struct(made) => made.unpadded_size,
            other => other.size(),
        }
    }

    pub fn align(&self) -> u64 {
        match self {
            Self::Number(number) | Self::Vector(number, _) | Self::Matrix { number, .. } => {
                number.size
            }
            Self::Array(element, _) => element.align(),
            Self::Struct(made) => made.align,
        }
    }
}

pub(super) struct RustStruct {
    /// The name that it gets if no other struct has that.
    pub wanted: String,
    /// Its name in the module.
    pub source_name: String,
    /// The file that it is imported from.
    pub file: Option<String>,
    /// By offset, without padding.
    pub fields: Vec<Field>,
    pub size: u64,
    /// Its size without what its language, its pointers or its push-constant range add. Structs that differ in this
    /// are numbered apart even where they come out alike, so that each number goes on meaning the struct that it did.
    pub unpadded_size: u64,
    pub align: u64,
    /// Whether `align` is less than its fields ask for.
    pub is_packed: bool,
    /// The bytes at its end that only Rust's own alignment adds, and that no field stands for.
    pub implicit_padding: u64,
    /// Where the array that follows it starts, and that array's element.
    pub tail: Option<(u64, RustType)>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    pub doc: String,
    pub offset: u64,
    pub ty: RustType,
}
