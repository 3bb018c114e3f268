//! Types as runs of scalar slots, and as bytes in a buffer.

use spirv::{Decoration, FPEncoding, Op, StorageClass};

use super::code::{Halt, Outcome};
use super::number::Num;
use super::survey::Survey;
use crate::module::{Id, Inst, Module};

/// The deepest nesting of composite types, which is also the specification's limit for structs.
const MAX_DEPTH: u16 = 255;
/// How many slots hold the state of a ray query.
pub(super) const RAY_QUERY_SLOTS: u32 = 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Shape {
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
pub(super) struct Type {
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
pub(super) struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

/// A member or element of a composite type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub ty: Id,
    /// Its offset in slots.
    pub slot: u32,
    /// Its offset in bytes.
    pub byte: u32,
    pub layout: MatrixLayout,
}

pub(super) struct Types {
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

    /// Adds the type that `inst` declares, if it is one that the interpreter has. `size` gives a constant's value.
    pub fn declare(
        &mut self,
        survey: &Survey,
        inst: &Inst,
        size: &dyn Fn(Id) -> Option<u32>,
    ) -> Option<()> {
        let operands = survey.module.operands(inst);
        let single = |shape, num| Type {
            shape,
            slots: 1,
            num,
            ..Type::default()
        };
        let stride = survey
            .decoration(inst.id, Decoration::ArrayStride)
            .unwrap_or(0);
        let (mut id, mut ty) = (inst.id, single(Shape::Opaque, Num::Handle));
        match inst.op {
            Op::TypeVoid => {
                ty = Type {
                    shape: Shape::Void,
                    ..Type::default()
                }
            }
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => {
                ty = single(Shape::Scalar, scalar_kind(survey.module, inst)?)
            }
            Op::TypeVector => ty = self.repeated(Shape::Vector, operands[0], operands[1])?,
            Op::TypeVectorIdEXT => {
                ty = self.repeated(Shape::Vector, operands[0], size(operands[1])?)?
            }
            Op::TypeMatrix => ty = self.repeated(Shape::Matrix, operands[0], operands[1])?,
            Op::TypeArray => {
                ty = Type {
                    stride,
                    ..self.repeated(Shape::Array, operands[0], size(operands[1])?)?
                }
            }
            Op::TypeRuntimeArray => {
                ty = Type {
                    stride,
                    ..self.repeated(Shape::Array, operands[0], 0)?
                }
            }
            Op::TypeCooperativeMatrixKHR => {
                let (rows, columns) = (size(operands[2])?, size(operands[3])?);
                ty = self.repeated(
                    Shape::CooperativeMatrix { columns },
                    operands[0],
                    rows.checked_mul(columns)?,
                )?;
            }
            Op::TypeStruct => ty = self.structure(survey, inst.id, operands)?,
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                let shape = Shape::Pointer(StorageClass::from_u32(operands[0])?);
                ty = Type {
                    element: operands.get(1).copied().unwrap_or(0),
                    stride,
                    ..single(shape, Num::Address)
                };
            }
            Op::TypeForwardPointer => {
                survey
                    .module
                    .def(operands[0])
                    .filter(|pointer| matches!(pointer.op, Op::TypePointer))?;
                (id, ty) = (
                    operands[0],
                    single(
                        Shape::Pointer(StorageClass::from_u32(operands[1])?),
                        Num::Address,
                    ),
                );
            }
            Op::TypeImage => {
                ty.shape = Shape::Image {
                    dim: spirv::Dim::from_u32(operands[1])?,
                    arrayed: operands[3] != 0,
                }
            }
            Op::TypeSampledImage => {
                ty.shape = Some(self.get(operands[0]).shape)
                    .filter(|s| matches!(s, Shape::Image { .. }))?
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

    fn structure(&mut self, survey: &Survey, id: Id, members: &[Id]) -> Option<Type> {
        let is_block = survey
            .decoration(id, Decoration::Block)
            .or(survey.decoration(id, Decoration::BufferBlock));
        let (element, count, blocks) = (
            self.members.len() as u32,
            members.len() as u32,
            is_block.is_some() as u32,
        );
        let mut ty = Type {
            shape: Shape::Struct,
            element,
            count,
            blocks,
            ..Type::default()
        };
        for (index, &member) in members.iter().enumerate() {
            let inner = self.nestable(member)?;
            let decoration = |decoration| survey.member_decoration(id, index as u32, decoration);
            let layout = match decoration(Decoration::MatrixStride) {
                Some(stride) => MatrixLayout {
                    stride,
                    row_major: decoration(Decoration::RowMajor).is_some(),
                },
                None => MatrixLayout::default(),
            };
            let byte = decoration(Decoration::Offset).unwrap_or(0);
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

/// The kind of scalar that `inst` declares.
pub(super) fn scalar_kind(module: &Module, inst: &Inst) -> Option<Num> {
    match (inst.op, module.operands(inst)) {
        (Op::TypeBool, _) => Some(Num::Bool),
        (Op::TypeInt, &[bits, signed]) => Num::integer(bits, signed != 0),
        (Op::TypeFloat, [16]) => Some(Num::F16),
        (Op::TypeFloat, [32]) => Some(Num::F32),
        (Op::TypeFloat, [64]) => Some(Num::F64),
        (Op::TypeFloat, &[_, encoding]) => Some(match FPEncoding::from_u32(encoding)? {
            FPEncoding::BFloat16KHR => Num::BF16,
            FPEncoding::Float8E4M3EXT => Num::E4M3,
            FPEncoding::Float8E5M2EXT => Num::E5M2,
        }),
        _ => None,
    }
}
