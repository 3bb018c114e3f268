//! How the module's types lie in scalar slots and in a buffer's bytes, once spec constants have their values.

use spirv::{FPEncoding, Op, StorageClass};

use super::code::{Halt, Outcome};
use super::number::Num;
use crate::module::{Id, ModuleInfo, Type as Declared, kind, mark};

/// The deepest nesting of composite types, which is also the specification's limit for structs.
const MAX_DEPTH: u16 = 255;
/// How many slots hold the state of a ray query.
pub(crate) const RAY_QUERY_SLOTS: u32 = 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Not a type, or one that the interpreter lacks.
    #[default]
    Unknown,
    Void,
    Scalar,
    Vector,
    Matrix,
    Array,
    Struct,
    Pointer(StorageClass),
    /// Every invocation holds all of it, row by row.
    CooperativeMatrix {
        columns: u32,
    },
    Image {
        dim: spirv::Dim,
        arrayed: bool,
    },
    /// Another kind of descriptor, or a ray query.
    Opaque,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Type {
    pub shape: Shape,
    /// How many scalars it has. Saturates.
    pub slots: u32,
    /// The kind of its first scalar.
    pub num: Num,
    /// Its element or pointee. For a struct, where its members start.
    pub element: Id,
    /// How many elements or members it has. Zero for a runtime array, and for one that spec constants empty.
    pub count: u32,
    /// Its `ArrayStride`.
    pub stride: u32,
    /// For a block or an array of blocks, how many buffers it stands for.
    pub blocks: u32,
    pub depth: u16,
}

/// How the matrices in a struct member lie in a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

/// A member or element of a composite type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub ty: Id,
    /// Its offset in slots.
    pub slot: u32,
    /// Its offset in bytes.
    pub byte: u32,
    pub layout: MatrixLayout,
}

pub(crate) struct Types {
    /// For each id, its place in `all`. The first place holds the unknown type.
    index: Vec<u32>,
    all: Vec<Type>,
    members: Vec<Part>,
}

impl Types {
    pub fn new(bound: u32) -> Self {
        Self {
            index: vec![0; bound as usize],
            all: vec![Type::default()],
            members: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn get(&self, id: Id) -> &Type {
        let (index, all): (&[u32], &[Type]) = (&self.index, &self.all);
        &all[if (id as usize) < index.len() {
            index[id as usize] as usize
        } else {
            0
        }]
    }

    /// Lays out the type `id`, if it is one that the interpreter has. `size` gives a constant's value.
    pub fn declare(
        &mut self,
        info: &ModuleInfo,
        id: Id,
        size: &dyn Fn(Id) -> Option<u32>,
    ) -> Option<()> {
        let declared = info.ty(id);
        let (element, stride) = (info.element(declared).id, info.decorated(id).stride);
        let sized_by = |operand: usize| size(*info.operands(declared).get(operand)?);
        let single = |shape, num| Type {
            shape,
            slots: 1,
            num,
            ..Type::default()
        };
        let mut ty = single(Shape::Opaque, Num::Handle);
        match declared.op {
            Op::TypeVoid => (ty.shape, ty.slots, ty.num) = (Shape::Void, 0, Num::default()),
            _ if declared.is(kind::SCALAR) => {
                ty = single(Shape::Scalar, scalar_kind(info, declared)?)
            }
            Op::TypeVector => ty = self.repeated(Shape::Vector, element, declared.count)?,
            Op::TypeVectorIdEXT => ty = self.repeated(Shape::Vector, element, sized_by(1)?)?,
            Op::TypeMatrix => ty = self.repeated(Shape::Matrix, element, declared.count)?,
            Op::TypeArray | Op::TypeRuntimeArray => {
                let count = if declared.is(kind::ARRAY) {
                    sized_by(1)?
                } else {
                    0
                };
                ty = self.repeated(Shape::Array, element, count)?;
                ty.stride = stride;
            }
            Op::TypeCooperativeMatrixKHR => {
                let (rows, columns) = (sized_by(2)?, sized_by(3)?);
                let shape = Shape::CooperativeMatrix { columns };
                ty = self.repeated(shape, element, rows.checked_mul(columns)?)?;
            }
            Op::TypeStruct => ty = self.structure(info, declared)?,
            _ if declared.is(kind::POINTER) => {
                ty = single(Shape::Pointer(declared.class()?), Num::Address);
                (ty.element, ty.stride) = (element, stride);
            }
            Op::TypeImage => {
                let operands = info.operands(declared);
                ty.shape = Shape::Image {
                    dim: spirv::Dim::from_u32(operands[1])?,
                    arrayed: operands[3] != 0,
                }
            }
            Op::TypeSampledImage => {
                ty.shape =
                    Some(self.get(element).shape).filter(|s| matches!(s, Shape::Image { .. }))?
            }
            Op::TypeSampler | Op::TypeAccelerationStructureKHR | Op::TypeBufferEXT => {}
            Op::TypeRayQueryKHR => ty.slots = RAY_QUERY_SLOTS,
            _ => return None,
        }
        self.index[id as usize] = self.all.len() as u32;
        self.all.push(ty);
        Some(())
    }

    /// The type `id`, if another may contain it.
    fn nestable(&self, id: Id) -> Option<Type> {
        Some(*self.get(id)).filter(|ty| !matches!(ty.shape, Shape::Unknown) && ty.depth < MAX_DEPTH)
    }

    fn repeated(&self, shape: Shape, element: Id, count: u32) -> Option<Type> {
        let inner = self
            .nestable(element)
            .filter(|_| count > 0 || shape == Shape::Array)?;
        let (slots, blocks) = (
            inner.slots.saturating_mul(count),
            inner.blocks.saturating_mul(count),
        );
        Some(Type {
            shape,
            slots,
            num: inner.num,
            element,
            count,
            stride: 0,
            blocks,
            depth: inner.depth + 1,
        })
    }

    fn structure(&mut self, info: &ModuleInfo, declared: &Declared) -> Option<Type> {
        let decorated = info.decorated(declared.id);
        let mut ty = Type {
            shape: Shape::Struct,
            element: self.members.len() as u32,
            count: declared.count,
            blocks: (decorated.marks & mark::ANY_BLOCK != 0) as u32,
            ..Type::default()
        };
        for index in 0..declared.count as usize {
            let member = info.member(declared, index).id;
            let (inner, own) = (
                self.nestable(member)?,
                info.member_decorated(decorated, index),
            );
            let layout = MatrixLayout {
                stride: own.stride,
                row_major: own.stride != 0 && own.marks & mark::ROW_MAJOR != 0,
            };
            let byte = own.offset;
            self.members.push(Part {
                ty: member,
                slot: ty.slots,
                byte,
                layout,
            });
            ty.num = if ty.slots == 0 { inner.num } else { ty.num };
            (ty.slots, ty.depth) = (
                ty.slots.saturating_add(inner.slots),
                ty.depth.max(inner.depth + 1),
            );
        }
        Some(ty)
    }

    /// The distance in bytes between the elements of an array, matrix or vector.
    pub fn byte_stride(&self, ty: &Type, layout: MatrixLayout) -> u32 {
        match ty.shape {
            Shape::Array => ty.stride,
            Shape::Matrix if !layout.row_major => layout.stride,
            Shape::Vector if layout.row_major => layout.stride,
            _ => ty.num.bytes(),
        }
    }

    /// The member or element at `index`, in a composite whose matrices have `layout`.
    pub fn part(&self, ty: &Type, index: u32, layout: MatrixLayout) -> Outcome<Part> {
        match ty.shape {
            _ if index >= ty.count => Err(Halt::Invalid),
            Shape::Struct => Ok(self.members[(ty.element + index) as usize]),
            _ => {
                let slot = self.get(ty.element).slots.saturating_mul(index);
                Ok(Part {
                    ty: ty.element,
                    slot,
                    byte: self.byte_stride(ty, layout).saturating_mul(index),
                    layout,
                })
            }
        }
    }

    /// Appends the byte offset and kind of each scalar of a type that starts at `byte`.
    pub fn fields(&self, id: Id, byte: u32, layout: MatrixLayout, out: &mut Vec<(u32, Num)>) {
        let ty = self.get(id);
        if ty.count == 0 || ty.slots == 0 {
            return out.resize(out.len() + ty.slots as usize, (byte, ty.num));
        }
        let mut index = 0;
        while let Ok(part) = self.part(ty, index, layout) {
            self.fields(part.ty, byte.saturating_add(part.byte), part.layout, out);
            index += 1;
        }
    }
}

/// The kind of scalar that `ty` is.
pub(crate) fn scalar_kind(info: &ModuleInfo, ty: &Declared) -> Option<Num> {
    match (ty.kind, ty.bits, info.encoding(ty)) {
        (kind::BOOL, ..) => Some(Num::Bool),
        (kind::SINT | kind::UINT, bits, _) => Num::integer(bits, ty.is(kind::SINT)),
        (kind::FLOAT, 16, None) => Some(Num::F16),
        (kind::FLOAT, 32, None) => Some(Num::F32),
        (kind::FLOAT, 64, None) => Some(Num::F64),
        (kind::FLOAT, _, Some(encoding)) => Some(match FPEncoding::from_u32(encoding)? {
            FPEncoding::BFloat16KHR => Num::BF16,
            FPEncoding::Float8E4M3EXT => Num::E4M3,
            FPEncoding::Float8E5M2EXT => Num::E5M2,
        }),
        _ => None,
    }
}
