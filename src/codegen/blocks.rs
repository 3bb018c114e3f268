//! `#[repr(C)]` structs with the layout of a shader's blocks.

use std::collections::{HashMap, HashSet};

use super::Options;
use super::code::{Code, emit};
use super::names::{self, Scope};
use crate::reflect::{BindingKind, Member, Reflection, Scalar, ScalarKind, Struct, Type};

/// The largest struct. Past it a block's last array is treated like a runtime array, and any other block gets none.
const MAX_STRUCT_BYTES: u64 = 1 << 20;

/// A Rust type that has no padding but its own fields.
struct RustType {
    text: String,
    /// Its value with all bytes zero.
    zero: String,
    size: u64,
    align: u64,
}

impl RustType {
    fn number(text: String, size: u64) -> Self {
        Self {
            zero: if text.starts_with('f') { "0.0" } else { "0" }.into(),
            text,
            size,
            align: size,
        }
    }

    fn array(self, length: u64) -> Self {
        let (text, zero) = (
            format!("[{}; {length}]", self.text),
            format!("[{}; {length}]", self.zero),
        );
        Self {
            text,
            zero,
            size: self.size.saturating_mul(length),
            align: self.align,
        }
    }

    fn bytes(count: u64) -> Self {
        Self::number("u8".into(), 1).array(count)
    }
}

/// The size that a struct must have.
#[derive(Clone, Copy)]
struct Room {
    least: u64,
    most: u64,
}

impl Room {
    fn exactly(size: u64) -> Self {
        Self {
            least: size,
            most: size,
        }
    }

    fn at_least(least: u64) -> Self {
        Self {
            least,
            most: MAX_STRUCT_BYTES,
        }
    }
}

struct Field {
    name: String,
    doc: String,
    offset: u64,
    ty: RustType,
}

/// The structs for all of a module's blocks. `scope` holds the type names that are taken.
pub(super) fn generate(found: Option<&Reflection>, scope: Scope, options: &Options) -> Code {
    let mut blocks = Blocks {
        code: Code::default(),
        scope,
        made: HashMap::new(),
        with_arrays: HashSet::new(),
        strides: HashMap::new(),
        bytemuck: options.bytemuck,
    };
    let Some(found) = found else {
        return blocks.code;
    };
    found
        .bindings
        .iter()
        .for_each(|binding| blocks.note_strides(&binding.ty));
    let others = found
        .push_constants
        .iter()
        .chain(&found.shader_records)
        .chain(&found.referenced);
    others
        .flat_map(|block| &block.layout.members)
        .for_each(|member| blocks.note_strides(&member.ty));
    for binding in &found.bindings {
        if let Type::Struct(layout) = &binding.ty {
            // std140 rounds a uniform block up to a whole vector.
            let unit = if binding.kind == BindingKind::UniformBuffer {
                16
            } else {
                1
            };
            let hint = names::camel(
                &binding.name,
                &format!("set{} binding{}", binding.set, binding.binding),
            );
            blocks.block(
                layout,
                &hint,
                Room::at_least(layout.size().min(u64::MAX / 2).next_multiple_of(unit)),
            );
        }
    }
    for block in &found.push_constants {
        // Any longer, and pushing the whole struct would overrun the range.
        let room = Room::exactly(block.layout.size().min(u64::MAX / 2).next_multiple_of(4));
        blocks.block(
            &block.layout,
            &names::camel(&block.name, "push constants"),
            room,
        );
    }
    for block in found.shader_records.iter().chain(&found.referenced) {
        blocks.block(
            &block.layout,
            &names::camel(&block.name, "block"),
            Room::at_least(0),
        );
    }
    blocks.code
}

struct Blocks {
    code: Code,
    scope: Scope,
    /// The name that each struct got, by the name that it wanted and its fields.
    made: HashMap<(String, String), String>,
    /// The structs whose trailing arrays have been described.
    with_arrays: HashSet<String>,
    /// By name and size, the stride of each struct that is an array's element somewhere. It is padded to that
    /// wherever there is room, so that one Rust type serves both uses.
    strides: HashMap<(String, u64), u64>,
    bytemuck: bool,
}

impl Blocks {
    fn note_strides(&mut self, ty: &Type) {
        match ty {
            Type::Array {
                element, stride, ..
            } => {
                if let Type::Struct(layout) = unwrapped(element) {
                    self.strides
                        .entry((type_name(layout, ""), layout.size()))
                        .or_insert(*stride);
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

    fn block(&mut self, mut layout: &Struct, hint: &str, room: Room) -> Option<()> {
        // dxc and naga wrap the user's struct in one of their own.
        while let [
            Member {
                offset: 0,
                ty: Type::Struct(inner),
                ..
            },
        ] = &layout.members[..]
        {
            layout = inner;
        }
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
                let tail = format!("{offset} {stride} {}", element.text);
                let name = self
                    .structure(&head, name, Room::exactly(offset), &tail)?
                    .text;
                if self.with_arrays.insert(name.clone()) {
                    self.trailing_array(&name, offset, &element);
                }
            }
            _ => _ = self.structure(layout, name, room, "")?,
        }
        Some(())
    }

    fn trailing_array(&mut self, block: &str, offset: u64, element: &RustType) {
        let alias = self.scope.claim(format!("{block}Element"));
        emit!(
            self.code,
            "/// An element of the array that follows `{block}` in its buffer."
        );
        emit!(self.code, "pub type {alias} = {};", element.text);
        self.code.block(&format!("impl {block}"), |code| {
            emit!(code, "/// Where the array of `{alias}` starts.\npub const ARRAY_OFFSET: usize = {offset};");
            emit!(code, "/// The size of each `{alias}`.\npub const ARRAY_STRIDE: usize = {};", element.size);
        });
        emit!(
            self.code,
            "const _: () = ::core::assert!(::core::mem::size_of::<{alias}>() == {block}::ARRAY_STRIDE);"
        );
    }

    /// The Rust form of a member's type, if it has one that fits in `most` bytes.
    fn ty(&mut self, ty: &Type, hint: &str, most: u64) -> Option<RustType> {
        let made = match unwrapped(ty) {
            Type::Scalar(scalar) => number(*scalar)?,
            Type::Vector(scalar, count) => number(*scalar)?.array((*count).into()),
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
                number(scalar)
                    .filter(|_| fits)?
                    .array(stride / scalar.size())
                    .array(vectors.into())
            }
            array @ Type::Array {
                element,
                length,
                stride,
            } if array.size() <= most => self
                .element(element, hint, *stride)?
                .array(length.value()?.into()),
            Type::Struct(layout) => {
                let stride = self
                    .strides
                    .get(&(type_name(layout, ""), layout.size()))
                    .copied();
                let least = stride.filter(|&stride| stride <= most).unwrap_or(0);
                self.structure(layout, type_name(layout, hint), Room { least, most }, "")?
            }
            Type::Address => RustType::number("u64".into(), 8),
            Type::Array { .. } | Type::Opaque(_) => return None,
        };
        (made.size <= most).then_some(made)
    }

    /// The type of an array's elements, padded to their stride.
    fn element(&mut self, ty: &Type, hint: &str, stride: u64) -> Option<RustType> {
        match unwrapped(ty) {
            Type::Struct(layout) => {
                self.structure(layout, type_name(layout, hint), Room::exactly(stride), "")
            }
            ty if ty.size() == stride => {
                self.ty(ty, hint, stride).filter(|made| made.size == stride)
            }
            ty => {
                let members = vec![Member {
                    name: "value".into(),
                    offset: 0,
                    ty: ty.clone(),
                }];
                self.structure(
                    &Struct {
                        id: 0,
                        name: String::new(),
                        members,
                    },
                    hint.into(),
                    Room::exactly(stride),
                    "",
                )
            }
        }
    }

    /// Declares a struct, unless an equal one is there. `tail` tells apart those that differ in what follows them.
    fn structure(
        &mut self,
        layout: &Struct,
        wanted: String,
        room: Room,
        tail: &str,
    ) -> Option<RustType> {
        if room.most > MAX_STRUCT_BYTES || room.least > room.most {
            return None;
        }
        let mut fields = self.fields(layout, &wanted, room.most)?;
        let end = fields.last().map_or(0, |last| last.offset + last.ty.size);
        let natural = fields.iter().map(|field| field.ty.align).max().unwrap_or(1);
        let size =
            Some(end.max(room.least).next_multiple_of(natural)).filter(|&size| size <= room.most);
        let size = size.unwrap_or(end.max(room.least));
        // Scalar layout can put a member, or the end of a struct, where C would not.
        let misplaced = fields
            .iter()
            .filter(|field| !field.offset.is_multiple_of(field.ty.align));
        let align = 1
            << misplaced
                .fold(natural | size, |bits, field| bits | field.offset)
                .trailing_zeros();
        pad(&mut fields, size);

        let body: String = fields
            .iter()
            .map(|field| format!("{}: {},", field.name, field.ty.text))
            .collect();
        let key = (wanted.clone(), body + tail);
        let name = self.made.get(&key).cloned().unwrap_or_else(|| {
            let name = self.scope.claim(wanted);
            self.declare(&name, &fields, size, (align < natural).then_some(align));
            self.made.insert(key, name.clone());
            name
        });
        Some(RustType {
            zero: format!("{name}::ZERO"),
            text: name,
            size,
            align,
        })
    }

    /// The members in order of offset. One that Rust cannot spell, or that the next overlaps, is given as bytes.
    fn fields(&mut self, layout: &Struct, owner: &str, most: u64) -> Option<Vec<Field>> {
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
            let ty = self.ty(
                &member.ty,
                &names::camel(&format!("{owner} {name}"), ""),
                room,
            );
            let major = if matches!(
                member.ty.peeled().0,
                Type::Matrix {
                    row_major: true,
                    ..
                }
            ) {
                ", row by row"
            } else {
                ""
            };
            let doc = format!(
                "`{}` at offset {}{major}.",
                unwrapped(&member.ty),
                member.offset
            );
            let ty = ty.unwrap_or_else(|| RustType::bytes(member.ty.size().min(room)));
            fields.extend((ty.size > 0).then_some(Field {
                name,
                doc,
                offset: member.offset,
                ty,
            }));
        }
        Some(fields)
    }

    fn declare(&mut self, name: &str, fields: &[Field], size: u64, packed: Option<u64>) {
        let packed = packed
            .map(|align| format!(", packed({align})"))
            .unwrap_or_default();
        let pod = if self.bytemuck {
            ", ::bytemuck::Pod, ::bytemuck::Zeroable"
        } else {
            ""
        };
        let code = &mut self.code;
        emit!(
            code,
            "\n/// {size} bytes, laid out as the shader has them.\n#[repr(C{packed})]"
        );
        emit!(code, "#[derive(Clone, Copy, Debug, PartialEq{pod})]");
        code.block(&format!("pub struct {name}"), |code| {
            fields.iter().for_each(|field| {
                emit!(
                    code,
                    "/// {}\npub {}: {},",
                    field.doc,
                    field.name,
                    field.ty.text
                )
            });
        });
        let zeros: Vec<_> = fields
            .iter()
            .map(|field| format!("{}: {}", field.name, field.ty.zero))
            .collect();
        code.block(&format!("impl {name}"), |code| {
            emit!(
                code,
                "/// All bytes zero.\npub const ZERO: Self = Self {{ {} }};",
                zeros.join(", ")
            );
        });
        code.block(
            &format!("impl ::core::default::Default for {name}"),
            |code| {
                code.block("fn default() -> Self", |code| emit!(code, "Self::ZERO"));
            },
        );
        emit!(
            code,
            "const _: () = ::core::assert!(::core::mem::size_of::<{name}>() == {size});"
        );
        for Field {
            name: field,
            offset,
            ..
        } in fields
            .iter()
            .filter(|field| !field.name.starts_with("_pad"))
        {
            emit!(
                code,
                "const _: () = ::core::assert!(::core::mem::offset_of!({name}, {field}) == {offset});"
            );
        }
    }
}

/// Fills each gap, and the rest of `size`, with a field of bytes.
fn pad(fields: &mut Vec<Field>, size: u64) {
    let (mut end, mut count) = (0, 0);
    for field in std::mem::take(fields).into_iter().map(Some).chain([None]) {
        let next = field.as_ref().map_or(size, |field| field.offset);
        if next > end {
            fields.push(Field {
                name: format!("_pad{count}"),
                doc: "Padding.".into(),
                offset: end,
                ty: RustType::bytes(next - end),
            });
            count += 1;
        }
        end = next + field.as_ref().map_or(0, |field| field.ty.size);
        fields.extend(field);
    }
}

/// What Rust has no number for, such as a 16-bit float or a boolean, is given as its bits.
fn number(scalar: Scalar) -> Option<RustType> {
    let text = match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 32 | 64) | (ScalarKind::Signed, 8 | 16 | 32 | 64) => scalar.to_string(),
        (_, 8 | 16 | 32 | 64) => format!("u{}", scalar.bits),
        _ => return None,
    };
    Some(RustType::number(text, scalar.size()))
}

/// Looks through the structs that Slang puts around matrices and arrays.
fn unwrapped(ty: &Type) -> &Type {
    match ty {
        Type::Struct(Struct { name, members, .. })
            if name.starts_with("_MatrixStorage_") || name.starts_with("_Array_") =>
        {
            if let [Member { offset: 0, ty, .. }] = &members[..] {
                ty
            } else {
                ty
            }
        }
        _ => ty,
    }
}

/// The struct's name without what compilers add to it.
fn type_name(layout: &Struct, hint: &str) -> String {
    let mut name = layout.name.as_str();
    for prefix in [
        "type.",
        "ConstantBuffer.",
        "PushConstant.",
        "SLANG_ParameterGroup_",
    ] {
        name = name.strip_prefix(prefix).unwrap_or(name);
    }
    for suffix in ["_std140", "_std430", "_natural"] {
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
