//! Values as the cache stores them: each field in turn, with no names. The key names the exact code, so the form needs
//! no version.

use super::wire::{self, Reader};

pub(crate) trait Stored: Sized {
    fn put(&self, out: &mut Vec<u8>);

    fn take(reader: &mut Reader) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        Self::take(&mut reader).filter(|_| reader.0.is_empty())
    }
}

/// Implements `Stored` for a struct, given all its fields, or for an enum, given a number for each variant.
macro_rules! stored {
    (enum $name:ident { $($tag:literal => $variant:ident { $($field:ident),* }),* $(,)? }) => {
        impl $crate::cache::Stored for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant { $($field),* } => {
                        out.push($tag);
                        $($crate::cache::Stored::put($field, out);)*
                    })*
                }
            }

            fn take(reader: &mut $crate::cache::Reader) -> Option<Self> {
                match reader.take(1)?[0] {
                    $($tag => Some(Self::$variant { $($field: $crate::cache::Stored::take(reader)?),* }),)*
                    _ => None,
                }
            }
        }
    };
    ($name:ident { $($field:ident),* } $(if $is_sound:expr)?) => {
        impl $crate::cache::Stored for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::cache::Stored::put(&self.$field, out);)*
            }

            fn take(reader: &mut $crate::cache::Reader) -> Option<Self> {
                Some(Self { $($field: $crate::cache::Stored::take(reader)?),* })$(.filter($is_sound))?
            }
        }
    };
}
pub(crate) use stored;

/// For the types that fit in a `u32`.
macro_rules! stored_as_number {
    ($($name:ty),*) => {$(
        impl Stored for $name {
            fn put(&self, out: &mut Vec<u8>) {
                wire::put_number(out, *self as u32);
            }

            fn take(reader: &mut Reader) -> Option<Self> {
                Self::try_from(reader.number()?).ok()
            }
        }
    )*};
}
stored_as_number!(u16, u32, usize, char, bool);

impl Stored for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_le_bytes());
    }

    fn take(reader: &mut Reader) -> Option<Self> {
        Some(Self::from_le_bytes(*reader.take(8)?.as_array()?))
    }
}

impl Stored for String {
    fn put(&self, out: &mut Vec<u8>) {
        wire::put_bytes(out, self.as_bytes());
    }

    fn take(reader: &mut Reader) -> Option<Self> {
        reader.text().map(str::to_owned)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    fn take(reader: &mut Reader) -> Option<Self> {
        match bool::take(reader)? {
            true => T::take(reader).map(Some),
            false => Some(None),
        }
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        for item in self {
            item.put(out);
        }
    }

    /// The count may be forged, so it reserves nothing.
    fn take(reader: &mut Reader) -> Option<Self> {
        let (count, mut items) = (usize::take(reader)?, Vec::new());
        while items.len() < count {
            items.push(T::take(reader)?);
        }
        Some(items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Shape {
        Point,
        Named { names: Vec<String>, id: Option<u16> },
    }
    stored! { enum Shape { 0 => Point {}, 1 => Named { names, id } } }

    #[test]
    fn a_value_comes_back_whole_or_not_at_all() {
        let names = vec!["é".into(), String::new()];
        let shapes = vec![Shape::Point, Shape::Named { names, id: Some(7) }];
        let bytes = shapes.to_bytes();
        let read = Vec::<Shape>::from_bytes;
        assert_eq!(read(&bytes), Some(shapes));
        assert!((0..bytes.len()).all(|length| read(&bytes[..length]).is_none()));
        assert_eq!(read(&[&bytes[..], &[0]].concat()), None);
        assert_eq!(read(&[0xff; 8]), None);
    }
}
