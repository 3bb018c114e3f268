//! Values as shader authors write them, and their JSON.

use std::fmt;
use std::ops::Index;
use std::str::FromStr;

use crate::error::{Error, ErrorKind};

/// A scalar, vector, matrix, array or struct, apart from any layout.
///
/// It parses from JSON and prints as JSON, in which `null` is undefined, and `"NaN"`, `"inf"` and `"-inf"` are floats.
/// Numbers are equal if their values are, at the precision of the narrower.
///
/// ```
/// use shaderpipe_spirv::run::Value;
/// let light: Value = r#"{"color": [1, 0.5, 0], "on": true}"#.parse()?;
/// assert_eq!(light["color"], [1.0, 0.5, 0.0].into());
/// assert_eq!(light["color"][1].as_f64(), Some(0.5));
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub enum Value {
    /// SPIR-V does not say what it is. As an argument, it suits an `out` parameter.
    Undefined,
    /// A boolean.
    Bool(bool),
    /// An integer of any width, or a device address.
    Int(i128),
    /// A float of up to 32 bits.
    Float(f32),
    /// A 64-bit float.
    Double(f64),
    /// A vector, an array, or a matrix's columns.
    List(Vec<Value>),
    /// A struct's members. One that has no name goes by its number.
    Struct(Vec<(String, Value)>),
}

impl Value {
    /// The number, if it is one.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            _ => None,
        }
    }

    /// A struct's member.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let Self::Struct(members) = self else {
            return None;
        };
        let found = members.iter().find(|member| member.0 == name);
        found.map(|member| &member.1)
    }

    /// Whether the two have the same shape, and no two numbers are further apart than `tolerance`.
    pub fn is_near(&self, other: impl Into<Self>, tolerance: f64) -> bool {
        self.matches(&other.into(), tolerance)
    }

    fn matches(&self, other: &Self, tolerance: f64) -> bool {
        let near = |a: f64, b: f64| a == b || (a - b).abs() <= tolerance;
        match (self, other) {
            (Self::Undefined, Self::Undefined) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a.abs_diff(*b) as f64 <= tolerance,
            (Self::Float(a), Self::Double(b)) | (Self::Double(b), Self::Float(a)) => {
                near((*a).into(), (*b as f32).into())
            }
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.matches(b, tolerance))
            }
            (Self::Struct(a), Self::Struct(b)) => {
                let has = |(name, a): &(String, Self)| {
                    other.get(name).is_some_and(|b| a.matches(b, tolerance))
                };
                a.len() == b.len() && a.iter().all(has)
            }
            _ => matches!((self.as_f64(), other.as_f64()), (Some(a), Some(b)) if near(a, b)),
        }
    }

    /// Whether no part of it is defined.
    pub(super) fn is_blank(&self) -> bool {
        match self {
            Self::List(items) => items.iter().all(Self::is_blank),
            Self::Struct(members) => members.iter().all(|member| member.1.is_blank()),
            other => matches!(other, Self::Undefined),
        }
    }

    fn of_json(json: serde_json::Value) -> Result<Self, Error> {
        use serde_json::Value as Json;
        Ok(match json {
            Json::Null => Self::Undefined,
            Json::Bool(value) => Self::Bool(value),
            Json::Number(number) => match number.as_i128() {
                Some(value) => Self::Int(value),
                None => Self::Double(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::String(text) => match text.parse::<f64>() {
                Ok(value) if !value.is_finite() => Self::Double(value),
                _ => {
                    let message = format!(
                        "{text:?} is no value; the only strings are \"NaN\", \"inf\" and \"-inf\""
                    );
                    return Err(Error::new(ErrorKind::Malformed, message));
                }
            },
            Json::Array(items) => Self::List(
                items
                    .into_iter()
                    .map(Self::of_json)
                    .collect::<Result<_, _>>()?,
            ),
            Json::Object(members) => {
                let members = members.into_iter();
                let members = members.map(|(name, json)| Ok((name, Self::of_json(json)?)));
                Self::Struct(members.collect::<Result<_, Error>>()?)
            }
        })
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, is_json: bool) -> fmt::Result {
        let quote = match self.as_f64() {
            Some(number) if is_json && !number.is_finite() => "\"",
            _ => "",
        };
        match self {
            Self::Undefined => f.write_str(if is_json { "null" } else { "undefined" }),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{quote}{value:?}{quote}"),
            Self::Double(value) => write!(f, "{quote}{value:?}{quote}"),
            Self::List(items) => {
                f.write_str("[")?;
                for (at, item) in items.iter().enumerate() {
                    f.write_str(if at == 0 { "" } else { ", " })?;
                    item.write(f, is_json)?;
                }
                f.write_str("]")
            }
            Self::Struct(members) => {
                f.write_str("{")?;
                for (at, (name, value)) in members.iter().enumerate() {
                    f.write_str(if at == 0 { "" } else { ", " })?;
                    match is_json {
                        true => write!(f, "{}: ", serde_json::Value::from(name.as_str()))?,
                        false => write!(f, "{name}: ")?,
                    }
                    value.write(f, is_json)?;
                }
                f.write_str("}")
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, true)
    }
}

/// Like JSON, but with bare names and the word `undefined`.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, false)
    }
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let json = serde_json::from_str(text);
        Self::of_json(
            json.map_err(|cause| Error::new(ErrorKind::Malformed, format!("not JSON: {cause}")))?,
        )
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.matches(other, 0.0)
    }
}

/// Panics if there is no such member.
impl Index<&str> for Value {
    type Output = Self;

    #[track_caller]
    fn index(&self, name: &str) -> &Self {
        match self.get(name) {
            Some(member) => member,
            None => panic!("no member `{name}` in {self:?}"),
        }
    }
}

/// Panics if there is no such element.
impl Index<usize> for Value {
    type Output = Self;

    #[track_caller]
    fn index(&self, index: usize) -> &Self {
        match self {
            Self::List(items) => &items[index],
            _ => panic!("{self:?} is no list"),
        }
    }
}

macro_rules! from_scalars {
    ($($variant:ident: $($scalar:ty)*;)*) => {$($(
        impl From<$scalar> for Value {
            fn from(value: $scalar) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

from_scalars! {
    Bool: bool;
    Int: u8 u16 u32 u64 i8 i16 i32 i64;
    Float: f32;
    Double: f64;
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
