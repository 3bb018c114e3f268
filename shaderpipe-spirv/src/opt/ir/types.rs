//! Questions about types, and the types that passes make.

use spirv::{Op, StorageClass};

use super::views::Chain;
use super::{Shader, Type, Value, flag};
use crate::opt::semantics::Effect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opt) enum Class {
    Bool,
    Int,
    /// An IEEE 754 binary format.
    Float,
}

/// A scalar type, or the component type of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opt) struct Scalar {
    pub class: Class,
    pub width: u32,
    pub signed: bool,
}

impl Scalar {
    /// A value with every bit set.
    #[inline(always)]
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// `bits` read as a signed number.
    #[inline(always)]
    pub fn extend(self, bits: u64) -> i64 {
        (bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    #[inline(always)]
    pub fn is_int(self) -> bool {
        matches!(self.class, Class::Int)
    }

    #[inline(always)]
    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float)
    }
}

impl Shader {
    /// How many components a vector type has. One for any other type.
    #[inline(always)]
    pub fn lanes(&self, ty: Type) -> u32 {
        if self.is_vector(ty) {
            self.word(ty, 1)
        } else {
            1
        }
    }

    /// Whether `ty` is a vector of two to four components. Longer ones are `FOREIGN`.
    #[inline(always)]
    pub fn is_vector(&self, ty: Type) -> bool {
        let node = &self[ty];
        node.is(Op::TypeVector) && !node.has(flag::FOREIGN)
    }

    /// A vector type's component type. Any other type is its own.
    #[inline(always)]
    pub fn lane_type(&self, ty: Type) -> Type {
        if self.is_vector(ty) {
            Type(self.word(ty, 0))
        } else {
            ty
        }
    }

    /// The width of an integer or float type, or of a vector's components.
    #[inline(always)]
    pub fn bit_width(&self, ty: Type) -> u32 {
        self.word(self.lane_type(ty), 0)
    }

    /// What the components of a scalar or vector type are, if we can compute with them.
    #[expect(clippy::manual_map, reason = "`map` is a call at opt-level 0")]
    #[inline(always)]
    pub fn scalar(&self, ty: Type) -> Option<Scalar> {
        match self[ty].scalar {
            Some((class, width, signed)) => Some(Scalar {
                class,
                width: width as u32,
                signed,
            }),
            None => None,
        }
    }

    /// How many members, elements, columns or components a type has, if that is fixed and known.
    pub fn member_count(&self, ty: Type) -> Option<u32> {
        match self.op(ty) {
            _ if self.has(ty, flag::FOREIGN) => None,
            Op::TypeStruct => Some(self[ty].len as u32),
            Op::TypeVector | Op::TypeMatrix => Some(self.word(ty, 1)),
            Op::TypeArray => self.index_value(Value(self.word(ty, 1))),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn member_type(&self, ty: Type, index: u32) -> Type {
        self.resolve(Type(self.word(
            ty,
            if self.is(ty, Op::TypeStruct) {
                index
            } else {
                0
            },
        )))
    }

    #[inline(always)]
    pub fn is_array(&self, ty: Type) -> bool {
        matches!(self.op(ty), Op::TypeArray | Op::TypeRuntimeArray)
    }

    /// The type under any number of arrays.
    pub fn element_type(&self, mut ty: Type) -> Type {
        while self.is_array(ty) {
            ty = Type(self.word(ty, 0));
        }
        ty
    }

    #[inline(always)]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.op(ty), Op::TypeStruct | Op::TypeArray)
    }

    /// Whether `ty` is an image, a sampler, or the two combined.
    #[inline(always)]
    pub fn is_image_or_sampler(&self, ty: Type) -> bool {
        matches!(
            self.op(ty),
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
        )
    }

    #[inline(always)]
    pub fn is_typed_pointer(&self, value: Value) -> bool {
        self.is(self.ty(value), Op::TypePointer)
    }

    /// The type that the typed pointer `pointer` leads to.
    #[inline(always)]
    pub fn pointee(&self, pointer: Value) -> Type {
        self.resolve(Type(self.word(self.ty(pointer), 1)))
    }

    /// The storage class of the pointer `pointer`. One that we cannot name counts as generic.
    #[inline]
    pub fn class_of(&self, pointer: Value) -> StorageClass {
        match StorageClass::from_u32(self.word(self.ty(pointer), 0)) {
            Some(class) => class,
            None => StorageClass::Generic,
        }
    }

    /// Whether the pointer `pointer` leads into `class`.
    #[inline(always)]
    pub fn points_into(&self, pointer: Value, class: StorageClass) -> bool {
        self.word(self.ty(pointer), 0) == class as u32
    }

    /// Whether `value` is a typed pointer to a function's own memory.
    #[inline]
    pub fn is_local_pointer(&self, value: Value) -> bool {
        self.is_typed_pointer(value) && self.points_into(value, StorageClass::Function)
    }

    /// Whether `ty` is a pointer that is no address, and so cannot be stored or chosen freely.
    #[inline]
    pub fn is_logical_pointer(&self, ty: Type) -> bool {
        matches!(self.op(ty), Op::TypePointer | Op::TypeUntypedPointerKHR)
            && self.word(ty, 0) != StorageClass::PhysicalStorageBuffer as u32
    }

    /// Whether a phi, a variable or an undefined value may have this type.
    #[inline]
    pub fn is_plain_data(&self, ty: Type) -> bool {
        !self.has(ty, flag::OPAQUE | flag::STORAGE_ONLY) && !self.is_logical_pointer(ty)
    }

    /// Whether `value` is a pointer or a handle from an instruction that may do anything, such as `OpBufferPointerEXT`.
    #[inline]
    pub fn is_unknown_handle(&self, value: Value) -> bool {
        matches!(self[value].effect, Effect::Opaque)
            && !matches!(self.op(value), Op::Load | Op::FunctionCall)
            && !self.is_plain_data(self.ty(value))
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Type) -> Type {
        self.intern_type(Op::TypePointer, &[class as u32, pointee.0])
    }

    pub fn vector_type(&mut self, lane: Type, lanes: u32) -> Type {
        if lanes == 1 {
            lane
        } else {
            self.intern_type(Op::TypeVector, &[lane.0, lanes])
        }
    }

    pub fn matrix_type(&mut self, column: Type, columns: u32) -> Type {
        self.intern_type(Op::TypeMatrix, &[column.0, columns])
    }

    pub fn bool_type(&mut self, lanes: u32) -> Type {
        let lane = self.intern_type(Op::TypeBool, &[]);
        self.vector_type(lane, lanes)
    }

    pub fn unsigned_type(&mut self, width: u32) -> Type {
        self.intern_type(Op::TypeInt, &[width, 0])
    }

    pub fn sampled_image_type(&mut self, image: Type) -> Type {
        self.intern_type(Op::TypeSampledImage, &[image.0])
    }

    /// Records what a new type's components are, and gives the flags that it is to have.
    pub(super) fn classify_type(&mut self, ty: Type) -> u32 {
        let flags = self.type_flags(ty);
        self[ty].scalar = match (self.op(ty), self.words(ty)) {
            _ if flags & (flag::STORAGE_ONLY | flag::FOREIGN) != 0 => None,
            (Op::TypeBool, _) => Some((Class::Bool, 1, false)),
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), sign]) => {
                Some((Class::Int, width as u8, sign != 0))
            }
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => Some((Class::Float, width as u8, false)),
            (Op::TypeVector, &[lane, _]) if !self.is(Type(lane), Op::TypeVector) => {
                self[Type(lane)].scalar
            }
            _ => None,
        };
        flags
    }

    /// The flags that a type takes from what it is and from what it holds.
    fn type_flags(&self, ty: Type) -> u32 {
        use Op::*;
        const HELD: u32 = flag::VOLATILE | flag::STORAGE_ONLY | flag::OPAQUE | flag::ADDRESS;
        let narrow = |allowed: bool| if allowed { 0 } else { flag::STORAGE_ONLY };
        let flags_of = |id: u32| self.nodes[id].flags;
        match (self.op(ty), self.words(ty)) {
            (TypeInt, [8, ..]) => narrow(self.features.int8),
            (TypeInt, [16, ..]) => narrow(self.features.int16),
            (TypeFloat, [16]) => narrow(self.features.float16),
            (
                TypeVoid | TypeBool | TypeInt | TypeFloat | TypeFunction | TypeUntypedPointerKHR,
                _,
            ) => 0,
            (TypeVector, &[lane, 1 | 5..]) | (TypeVectorIdEXT, &[lane, _]) => {
                flags_of(lane) & HELD | flag::FOREIGN
            }
            (TypeVector | TypeMatrix | TypeArray | TypeRuntimeArray, &[element, ..]) => {
                flags_of(element) & (HELD | flag::BUFFER_BLOCK)
            }
            (TypeStruct, members) => members
                .iter()
                .fold(0, |flags, &member| flags | flags_of(member) & HELD),
            (TypePointer, &[class, _]) if class == StorageClass::PhysicalStorageBuffer as u32 => {
                flag::ADDRESS
            }
            (TypePointer, &[_, pointee]) => {
                flags_of(pointee) & (flag::VOLATILE | flag::BUFFER_BLOCK | flag::OPAQUE)
            }
            // Values like any other, whose parts `member_count` does not offer.
            (
                TypeCooperativeMatrixKHR
                | TypeCooperativeMatrixNV
                | TypeTensorLayoutNV
                | TypeTensorViewNV,
                _,
            ) => 0,
            (
                TypeImage
                | TypeSampler
                | TypeSampledImage
                | TypeAccelerationStructureKHR
                | TypeRayQueryKHR
                | TypeHitObjectNV
                | TypeHitObjectEXT,
                _,
            ) => flag::OPAQUE,
            _ => flag::OPAQUE | flag::FOREIGN,
        }
    }

    /// The type that a chain's indices lead to.
    pub fn chain_pointee(&self, chain: Chain) -> Type {
        let step =
            |ty: Type, index: Value| self.member_type(ty, self.index_value(index).unwrap_or(0));
        chain
            .indices(self)
            .values(self)
            .fold(self.pointee(chain.base(self)), step)
    }

    /// Gives an access chain the type that its base now implies, if the base has moved to other storage.
    pub fn retype_chain(&mut self, chain: Chain) {
        let base = chain.base(self);
        if self.word(self.ty(base), 0) != self.word(self.ty(chain.0), 0)
            && self.is_typed_pointer(base)
        {
            self[chain.0].ty = self.pointer_type(self.class_of(base), self.chain_pointee(chain));
        }
    }
}
