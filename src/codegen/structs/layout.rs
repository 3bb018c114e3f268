//! Works out `#[repr(C)]` structs with the layout of a shader's blocks.

use std::collections::HashMap;
use std::rc::Rc;

use super::model::{Field, Number, RustStruct, RustType};
use super::wrappers::{only_struct, type_name, unwrapped};
use crate::codegen::names::{self, Scope};
use crate::reflect::{Struct, Type};

/// The largest struct. Past it a block's last array is treated like a runtime array, and any other block gets none.
const MAX_STRUCT_BYTES: u64 = 1 << 20;

/// The size that a struct must have.
#[derive(Clone, Copy)]
pub(super) struct Room {
    least: u64,
    most: u64,
    /// How far past `most` it may end. A push-constant range can grow to hold it.
    slack: u64,
}

impl Room {
    pub fn exactly(size: u64) -> Self {
        Self {
            least: size,
            most: size,
            slack: 0,
        }
    }

    pub fn at_least(least: u64) -> Self {
        Self {
            least,
            most: MAX_STRUCT_BYTES,
            slack: 0,
        }
    }

    /// std140 rounds a uniform block up to a whole vector.
    pub fn for_uniforms(layout: &Struct) -> Self {
        Self::at_least(rounded(layout.unpadded_size(), 16))
    }

    /// A range is in whole words.
    pub fn for_push_constants(layout: &Struct) -> Self {
        let size = rounded(layout.unpadded_size(), 4);
        Self {
            slack: rounded(layout.aligned_size(), 8) - size,
            ..Self::exactly(size)
        }
    }
}

fn rounded(size: u64, unit: u64) -> u64 {
    size.min(u64::MAX / 2).next_multiple_of(unit)
}

#[derive(Default)]
pub(super) struct Layouts {
    /// The file of each imported struct, by its id.
    pub files: HashMap<u32, String>,
    /// By name and size, the stride of each struct that is an array's element somewhere. It is padded to that
    /// wherever there is room, so that one Rust type serves both uses.
    strides: HashMap<(String, u64), u64>,
    /// Whether a field must stand for every byte, as `Pod` demands.
    pub is_pod: bool,
    /// Each struct that was made, inner ones first.
    pub made: Vec<Rc<RustStruct>>,
}

impl Layouts {
    pub fn note_strides(&mut self, ty: &Type) {
        match ty {
            Type::Array {
                element, stride, ..
            } => {
                if let Type::Struct(layout) = unwrapped(element) {
                    let key = (type_name(layout, ""), layout.unpadded_size());
                    self.strides.entry(key).or_insert(*stride);
                }
                self.note_strides(element);
            }
            Type::Struct(layout) => layout
                .members
                .iter()
                .for_each(|member| self.note_strides(&member.ty)),
            _ => {}
        }
    }

    /// An imported struct has the size that WGSL gives it, so that one type serves every kind of buffer.
    fn room_for(&self, layout: &Struct, room: Room) -> Room {
        self.file_of(layout).map_or(room, |_| Room::at_least(0))
    }

    fn file_of(&self, layout: &Struct) -> Option<String> {
        self.files.get(&layout.id).cloned()
    }

    /// The struct for a block. `hint` names it if it has no name.
    pub fn block(&mut self, layout: &Struct, hint: &str, room: Room) -> Option<Rc<RustStruct>> {
        let room = self.room_for(layout, room);
        let name = type_name(layout, hint);
        let last = layout
            .members
            .iter()
            .enumerate()
            .max_by_key(|(_, member)| member.offset);
        match last.map(|(index, member)| (index, member.offset, unwrapped(&member.ty))) {
            Some((
                index,
                offset,
                array @ Type::Array {
                    element,
                    length,
                    stride,
                },
            )) if length.value().is_none() || array.size() > MAX_STRUCT_BYTES => {
                let mut head = layout.clone();
                head.members.remove(index);
                let element = self.element(element, &format!("{name}Item"), *stride)?;
                self.structure(&head, name, Room::exactly(offset), Some((offset, element)))
            }
            _ => self.structure(layout, name, room, None),
        }
    }

    /// The same, but for a block that may be just one struct. The user's structs around one struct are kept, and those of a compiler are not.
    pub fn wrapped_block(
        &mut self,
        layout: &Struct,
        hint: &str,
        room: Room,
    ) -> Option<Rc<RustStruct>> {
        let Some(inner) = only_struct(layout) else {
            return self.block(layout, hint, room);
        };
        let room = self.room_for(layout, room);
        let inner = self.wrapped_block(inner, hint, room)?;
        let wanted = type_name(layout, "");
        let size = rounded(layout.size().max(room.least), inner.align).max(inner.size);
        if wanted.is_empty()
            || wanted == inner.wanted
            || inner.tail.is_some()
            || size > MAX_STRUCT_BYTES
        {
            return Some(inner);
        }
        Some(Rc::new(RustStruct {
            wanted,
            source_name: layout.name.clone(),
            file: self.file_of(layout),
            size,
            unpadded_size: size,
            align: inner.align,
            is_packed: false,
            implicit_padding: 0,
            tail: None,
            fields: vec![Field {
                name: names::snake(&layout.members[0].name, "value"),
                doc: "`struct` at offset 0.".into(),
                offset: 0,
                ty: RustType::Struct(inner),
            }],
        }))
    }

    /// The Rust form of a member's type, if it has one that fits in `most` bytes and the `slack` after them.
    fn ty(&mut self, ty: &Type, hint: &str, most: u64, slack: u64) -> Option<RustType> {
        let made = match unwrapped(ty) {
            Type::Scalar(scalar) => RustType::Number(Number::of(*scalar)?),
            Type::Vector(scalar, count) => RustType::Vector(Number::of(*scalar)?, (*count).into()),
            &Type::Matrix {
                scalar,
                columns,
                rows,
                stride,
                row_major,
            } => {
                let (vectors, length) = if row_major {
                    (rows, columns)
                } else {
                    (columns, rows)
                };
                let fits =
                    stride.is_multiple_of(scalar.size()) && stride / scalar.size() >= length.into();
                RustType::Matrix {
                    number: Number::of(scalar).filter(|_| fits)?,
                    vectors: vectors.into(),
                    length: length.into(),
                    stride: stride / scalar.size(),
                    row_major,
                }
            }
            array @ Type::Array {
                element,
                length,
                stride,
            } if array.size() <= most => {
                let element = self.element(element, hint, *stride)?;
                RustType::Array(Box::new(element), length.value()?.into())
            }
            Type::Struct(layout) => {
                let stride = self
                    .strides
                    .get(&(type_name(layout, ""), layout.unpadded_size()));
                let least = stride
                    .copied()
                    .filter(|&stride| stride <= most)
                    .unwrap_or(0);
                let room = Room { least, most, slack };
                RustType::Struct(self.structure(layout, type_name(layout, hint), room, None)?)
            }
            Type::Address => RustType::Number(Number::ADDRESS),
            _ => return None,
        };
        (made.unpadded_size() <= most).then_some(made)
    }

    /// The type of an array's elements, padded to their stride.
    fn element(&mut self, ty: &Type, hint: &str, stride: u64) -> Option<RustType> {
        let room = Room::exactly(stride);
        let made = match unwrapped(ty) {
            Type::Struct(layout) => self.structure(layout, type_name(layout, hint), room, None),
            ty if ty.size() == stride => {
                return self
                    .ty(ty, hint, stride, 0)
                    .filter(|made| made.size() == stride);
            }
            ty => self.structure(
                &Struct::around("value", ty.clone()),
                hint.into(),
                room,
                None,
            ),
        };
        made.map(RustType::Struct)
    }

    fn structure(
        &mut self,
        layout: &Struct,
        wanted: String,
        room: Room,
        tail: Option<(u64, RustType)>,
    ) -> Option<Rc<RustStruct>> {
        if room.most > MAX_STRUCT_BYTES || room.least > room.most {
            return None;
        }
        let fields = self.fields(layout, &wanted, room)?;
        let natural = fields
            .iter()
            .map(|field| field.ty.align())
            .max()
            .unwrap_or(1);
        let end = |size: fn(&RustType) -> u64| {
            fields
                .last()
                .map_or(0, |last| last.offset + size(&last.ty))
                .max(room.least)
        };
        let aligned = |end: u64, most: u64| {
            Some(end.next_multiple_of(natural))
                .filter(|&size| size <= most)
                .unwrap_or(end)
        };
        let unpadded_size = aligned(end(RustType::unpadded_size), room.most);
        let most = room.most + room.slack;
        let needed = end(RustType::size).max(layout.size().min(most));
        let size = aligned(needed, most);
        // Scalar layout can put a member, or the end of a struct, where C would not.
        let misplaced = fields
            .iter()
            .filter(|field| !field.offset.is_multiple_of(field.ty.align()));
        let align = 1
            << misplaced
                .fold(natural | size, |bits, field| bits | field.offset)
                .trailing_zeros();
        // The shader's block ends at `unpadded_size`, so a struct literal should need no field for what comes after.
        let is_implicit = !self.is_pod && align == natural && needed <= unpadded_size;
        let made = Rc::new(RustStruct {
            wanted,
            source_name: layout.name.clone(),
            file: self.file_of(layout),
            fields,
            size,
            unpadded_size,
            align,
            is_packed: align < natural,
            implicit_padding: if is_implicit {
                size.saturating_sub(unpadded_size)
            } else {
                0
            },
            tail,
        });
        self.made.push(Rc::clone(&made));
        Some(made)
    }

    /// The members in order of offset. One that Rust cannot spell, or that the next overlaps, is given as bytes.
    fn fields(
        &mut self,
        layout: &Struct,
        owner: &str,
        Room { most, slack, .. }: Room,
    ) -> Option<Vec<Field>> {
        let mut members: Vec<_> = layout.members.iter().enumerate().collect();
        members.sort_by_key(|(_, member)| member.offset);
        let (mut scope, mut fields) = (Scope::default(), Vec::new());
        for (place, &(index, member)) in members.iter().enumerate() {
            let next = members.get(place + 1).map(|next| next.1.offset);
            let room = next.unwrap_or(most).min(most).checked_sub(member.offset)?;
            if next.is_none() && most == MAX_STRUCT_BYTES && member.ty.size() > room {
                return None;
            }
            let fallback = if members.len() == 1 {
                "value".into()
            } else {
                format!("member{index}")
            };
            let name = scope.claim(names::snake(&member.name, &fallback));
            let hint = names::camel(&format!("{owner} {name}"), "");
            let ty = self.ty(
                &member.ty,
                &hint,
                room,
                if next.is_none() { slack } else { 0 },
            );
            let major = match member.ty.peeled().0 {
                Type::Matrix {
                    row_major: true, ..
                } => ", row by row",
                _ => "",
            };
            let doc = format!(
                "`{}` at offset {}{major}.",
                unwrapped(&member.ty),
                member.offset
            );
            let ty = ty.unwrap_or_else(|| RustType::bytes(member.ty.size().min(room)));
            fields.extend((ty.size() > 0).then_some(Field {
                name,
                doc,
                offset: member.offset,
                ty,
            }));
        }
        Some(fields)
    }
}
