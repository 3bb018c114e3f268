//! Where a type's scalars lie and what they are called, which turns values into bytes or slots and back.

use std::fmt::Write as _;

use super::{Value, bad_input};
use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::interp::types::{MatrixLayout, Shape, Types};
use crate::interp::{Names, Num};
use crate::module::Id;

/// The most members that a type may have, counting those of each use of a nested struct.
const MAX_PARTS: usize = 1 << 18;

/// Gives the scalar at an offset, unless it is undefined.
pub(super) type Source<'a> = &'a dyn Fn(u64, Num) -> Option<u64>;

/// Takes a scalar's offset, kind, bits and path.
pub(super) type Sink<'a> = dyn FnMut(u64, Num, Option<u64>, &str) -> Result<()> + 'a;

/// Offsets and strides count bytes in a buffer, and scalars elsewhere.
#[derive(Clone, Debug)]
pub(super) enum Layout {
    Scalar(Num),
    /// A vector, a matrix or an array. A runtime array has no count.
    List {
        element: Box<Layout>,
        count: Option<u64>,
        stride: u64,
    },
    Struct(Vec<Member>),
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub name: String,
    pub offset: u64,
    pub layout: Layout,
}

pub(super) struct Layouts<'a> {
    pub types: &'a Types,
    pub names: &'a Names<'a>,
}

impl Layouts<'_> {
    pub fn in_bytes(&self, ty: Id) -> Result<Layout> {
        self.of(ty, Some(MatrixLayout::default()), &mut 0)
    }

    pub fn in_slots(&self, ty: Id) -> Result<Layout> {
        self.of(ty, None, &mut 0)
    }

    fn of(&self, id: Id, matrices: Option<MatrixLayout>, parts: &mut usize) -> Result<Layout> {
        let ty = self.types.get(id);
        *parts += 1;
        if *parts > MAX_PARTS {
            let message = format!("a type has more than {MAX_PARTS} members");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(match ty.shape {
            Shape::Struct => {
                let mut members = Vec::new();
                while let Ok(part) = self
                    .types
                    .part(ty, members.len() as u32, Default::default())
                {
                    let name = self.names.member(id, members.len() as u32);
                    let layout = self.of(part.ty, matrices.map(|_| part.layout), parts)?;
                    let offset = if matrices.is_some() {
                        part.byte
                    } else {
                        part.slot
                    };
                    // Compilers wrap a buffer's one value in a block that its author never sees.
                    if name.is_none() && ty.count == 1 && ty.blocks == 1 && offset == 0 {
                        return Ok(layout);
                    }
                    members.push(Member {
                        name: name.unwrap_or_else(|| members.len().to_string()),
                        offset: offset.into(),
                        layout,
                    });
                }
                Layout::Struct(members)
            }
            Shape::Array | Shape::Vector | Shape::Matrix | Shape::CooperativeMatrix { .. } => {
                Layout::List {
                    element: Box::new(self.of(ty.element, matrices, parts)?),
                    count: (ty.count != 0).then_some(ty.count.into()),
                    stride: match matrices {
                        Some(matrices) => self.types.byte_stride(ty, matrices).into(),
                        None => self.types.get(ty.element).slots.into(),
                    },
                }
            }
            Shape::Void | Shape::Unknown => Layout::Struct(Vec::new()),
            _ => Layout::Scalar(ty.num),
        })
    }
}

impl Layout {
    /// Where its last byte ends, or its runtime array starts.
    pub fn size(&self) -> u64 {
        match self {
            Self::Scalar(num) => num.bytes().into(),
            Self::List { count: None, .. } => 0,
            Self::List {
                element,
                count: Some(count),
                stride,
            } => ((count - 1) * stride).saturating_add(element.size()),
            Self::Struct(members) => {
                let ends = members
                    .iter()
                    .map(|it| it.offset.saturating_add(it.layout.size()));
                ends.max().unwrap_or(0)
            }
        }
    }

    /// The offset and stride of its runtime array, and the size of an element.
    pub fn runtime_array(&self) -> Option<[u64; 3]> {
        match self {
            Self::List {
                element,
                count: None,
                stride,
            } => Some([0, *stride, element.size()]),
            Self::Struct(members) => {
                let last = members.last()?;
                let [offset, stride, size] = last.layout.runtime_array()?;
                Some([last.offset + offset, stride, size])
            }
            _ => None,
        }
    }

    /// The bytes of its narrowest scalar, at most four.
    pub fn granule(&self) -> u32 {
        match self {
            Self::Scalar(num) => num.bytes().min(4),
            Self::List { element, .. } => element.granule(),
            Self::Struct(members) => {
                let granules = members.iter().map(|member| member.layout.granule());
                granules.min().unwrap_or(4)
            }
        }
    }

    /// How many elements a list has that starts at `at`, in a buffer that stops at `end`.
    pub fn length(&self, at: u64, end: u64) -> u64 {
        match self {
            Self::List { count, stride, .. } => {
                count.unwrap_or_else(|| end.saturating_sub(at).checked_div(*stride).unwrap_or(0))
            }
            _ => 0,
        }
    }

    pub fn read(&self, at: u64, end: u64, source: Source) -> Value {
        match self {
            Self::Scalar(num) => scalar(*num, source(at, *num)),
            Self::List {
                element, stride, ..
            } => {
                let starts = (0..self.length(at, end)).map(|index| at + index * stride);
                Value::List(starts.map(|at| element.read(at, end, source)).collect())
            }
            Self::Struct(members) => {
                let read =
                    |it: &Member| (it.name.clone(), it.layout.read(at + it.offset, end, source));
                Value::Struct(members.iter().map(read).collect())
            }
        }
    }

    /// Gives each scalar of `value` to `put`, with its offset. `path` names the value in errors.
    pub fn write(
        &self,
        value: &Value,
        at: u64,
        path: &mut String,
        put: &mut Sink<'_>,
    ) -> Result<()> {
        let length = path.len();
        match (self, value) {
            (Self::Scalar(num), Value::Undefined) => put(at, *num, None, path),
            (Self::Scalar(num), _) => put(at, *num, Some(bits(*num, value, path)?), path),
            (
                Self::List {
                    element,
                    count,
                    stride,
                },
                Value::List(_) | Value::Undefined,
            ) => {
                let (items, given) = match value {
                    Value::List(items) => (items.as_slice(), items.len() as u64),
                    _ => ([].as_slice(), count.unwrap_or(1)),
                };
                if let Some(count) = count.filter(|&count| count != given) {
                    let message = format!("`{path}` takes {count} values, and has {given}");
                    return Err(bad_input(message));
                }
                for index in 0..given {
                    _ = write!(path, "[{index}]");
                    let item = items.get(index as usize).unwrap_or(&Value::Undefined);
                    element.write(item, at + index * stride, path, put)?;
                    path.truncate(length);
                }
                Ok(())
            }
            (Self::List { .. }, _) => Err(bad_input(format!("`{path}` takes a list"))),
            (Self::Struct(members), _) => {
                check_members(members, value, path)?;
                for (index, member) in members.iter().enumerate() {
                    let part = match value {
                        Value::Struct(_) => value.get(&member.name).unwrap_or(&Value::Undefined),
                        Value::List(items) if members.len() > 1 => &items[index],
                        _ => value,
                    };
                    _ = write!(path, ".{}", member.name);
                    member.layout.write(part, at + member.offset, path, put)?;
                    path.truncate(length);
                }
                Ok(())
            }
        }
    }

    /// The bytes of a buffer that holds `value`. Padding is zero.
    pub fn encode(&self, value: &Value, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(
            value,
            0,
            &mut name.to_owned(),
            &mut |at, num, bits, path| {
                let bits = bits.ok_or_else(|| bad_input(format!("`{path}` has no value")))?;
                let (at, size) = (at as usize, num.bytes() as usize);
                super::memory::check_size((at + size) as u64, name)?;
                bytes.resize(bytes.len().max(at + size), 0);
                bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
                Ok(())
            },
        )?;
        if let Some([offset, stride, _]) = self.runtime_array().filter(|array| array[1] != 0) {
            let used = (bytes.len() as u64).saturating_sub(offset);
            let size = offset + used.next_multiple_of(stride);
            super::memory::check_size(size, name)?;
            bytes.resize(size as usize, 0);
        }
        Ok(bytes)
    }

    /// Appends the members and indices that lead to a byte.
    pub fn describe(&self, offset: u64, path: &mut String) {
        match self {
            Self::List {
                element,
                stride: stride @ 1..,
                ..
            } => {
                _ = write!(path, "[{}]", offset / stride);
                element.describe(offset % stride, path);
            }
            Self::Struct(members) => {
                let before = members.iter().filter(|member| member.offset <= offset);
                if let Some(member) = before.max_by_key(|member| member.offset) {
                    _ = write!(path, ".{}", member.name);
                    member.layout.describe(offset - member.offset, path);
                }
            }
            _ => {}
        }
    }
}

/// A struct takes its members by name or in order, and one with a single member takes just that too.
fn check_members(members: &[Member], value: &Value, path: &str) -> Result<()> {
    let names = || members.iter().map(|member| member.name.as_str());
    let list = || names().collect::<Vec<_>>().join(", ");
    match value {
        Value::Struct(given) => {
            match given
                .iter()
                .find(|given| !names().any(|name| name == given.0))
            {
                Some((name, _)) => {
                    let hint = match did_you_mean(name, names()) {
                        hint if hint.is_empty() => format!("; it has {}", list()),
                        hint => hint,
                    };
                    let name = name.escape_debug();
                    Err(bad_input(format!("`{path}` has no member `{name}`{hint}")))
                }
                None => Ok(()),
            }
        }
        Value::List(items) if items.len() == members.len() => Ok(()),
        _ if members.len() == 1 || matches!(value, Value::Undefined) => Ok(()),
        _ => Err(bad_input(format!("`{path}` takes the members {}", list()))),
    }
}

pub(super) fn scalar(num: Num, bits: Option<u64>) -> Value {
    match (num, bits) {
        (_, None) => Value::Undefined,
        (Num::Bool, Some(bits)) => Value::Bool(bits != 0),
        (Num::F64, Some(bits)) => Value::Double(num.decode(bits)),
        (_, Some(bits)) if num.is_float() => Value::Float(num.decode(bits) as f32),
        (_, Some(bits)) if num.is_signed() => Value::Int(num.signed(bits).into()),
        (_, Some(bits)) => Value::Int(bits.into()),
    }
}

/// The bits of a scalar, if it fits.
pub(super) fn bits(num: Num, value: &Value, path: &str) -> Result<u64> {
    let whole = match *value {
        Value::Int(value) => Some(value),
        // A buffer holds a boolean as an integer.
        Value::Bool(value) => Some(value.into()),
        _ => value
            .as_f64()
            .filter(|x| x.fract() == 0.0)
            .map(|x| x as i128),
    };
    let low = if num.is_signed() {
        -i128::from(num.sign_bit())
    } else {
        0
    };
    let high = low + i128::from(num.mask());
    let bits = if num.is_float() {
        let fits = |x: &f64| !x.is_finite() || num.decode(num.encode(*x)).is_finite();
        value.as_f64().filter(fits).map(|x| num.encode(x))
    } else {
        let whole = whole.filter(|whole| (low..=high).contains(whole));
        whole.map(|whole| whole as u64 & num.mask())
    };
    bits.ok_or_else(|| {
        let wanted = match num {
            Num::Bool => "true or false".into(),
            _ if num.is_float() => format!("a {}-bit float", num.bits()),
            _ => format!("an integer from {low} to {high}"),
        };
        let found = match value {
            Value::List(_) => "a list".into(),
            Value::Struct(_) => "a struct".into(),
            _ => format!("{value:?}"),
        };
        bad_input(format!("`{path}` takes {wanted}, not {found}"))
    })
}
