//! Questions about types, and the types that passes make.

use spirv::{Op, StorageClass};

use super::{Shader, flag};
use crate::module::Id;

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
}

impl Shader {
    /// How many components a vector type has. One for any other type.
    #[inline(always)]
    pub fn lanes(&self, ty: Id) -> u32 {
        if self.is_vector(ty) {
            self.arg(ty, 1)
        } else {
            1
        }
    }

    #[inline(always)]
    pub fn is_vector(&self, ty: Id) -> bool {
        matches!(self.op(ty), Op::TypeVector)
    }

    /// A vector type's component type. Any other type is its own.
    #[inline(always)]
    pub fn lane_type(&self, ty: Id) -> Id {
        if self.is_vector(ty) {
            self.arg(ty, 0)
        } else {
            ty
        }
    }

    /// What the components of a scalar or vector type are, if we can compute with them.
    pub fn scalar(&self, ty: Id) -> Option<Scalar> {
        let ty = self.lane_type(ty);
        match (self.op(ty), self.args(ty)) {
            _ if self.has(ty, flag::STORAGE_ONLY) => None,
            (Op::TypeBool, _) => Some(Scalar {
                class: Class::Bool,
                width: 1,
                signed: false,
            }),
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), sign]) => Some(Scalar {
                class: Class::Int,
                width,
                signed: sign != 0,
            }),
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => Some(Scalar {
                class: Class::Float,
                width,
                signed: false,
            }),
            _ => None,
        }
    }

    /// How many members, elements, columns or components a type has, if that is fixed.
    pub fn member_count(&self, ty: Id) -> Option<u32> {
        match self.op(ty) {
            Op::TypeStruct => Some(self.arg_count(ty)),
            Op::TypeVector | Op::TypeMatrix => Some(self.arg(ty, 1)),
            Op::TypeArray => self.index_value(self.arg(ty, 1)),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn member_type(&self, ty: Id, index: u32) -> Id {
        self.value(
            ty,
            if matches!(self.op(ty), Op::TypeStruct) {
                index
            } else {
                0
            },
        )
    }

    /// The type under any number of arrays.
    pub fn element_type(&self, mut ty: Id) -> Id {
        while matches!(self.op(ty), Op::TypeArray | Op::TypeRuntimeArray) {
            ty = self.arg(ty, 0);
        }
        ty
    }

    #[inline(always)]
    pub fn is_aggregate(&self, ty: Id) -> bool {
        matches!(self.op(ty), Op::TypeStruct | Op::TypeArray)
    }

    /// The type that the typed pointer `pointer` leads to.
    #[inline(always)]
    pub fn pointee(&self, pointer: Id) -> Id {
        self.arg(self.ty(pointer), 1)
    }

    /// The storage class of the pointer `pointer`.
    #[inline(always)]
    pub fn class_of(&self, pointer: Id) -> u32 {
        self.arg(self.ty(pointer), 0)
    }

    /// Whether `ty` is a pointer that is no address, and so cannot be stored or chosen freely.
    pub fn is_logical_pointer(&self, ty: Id) -> bool {
        matches!(self.op(ty), Op::TypePointer | Op::TypeUntypedPointerKHR)
            && self.arg(ty, 0) != StorageClass::PhysicalStorageBuffer as u32
    }

    /// Whether a phi, a variable or an undefined value may have this type.
    pub fn is_plain_data(&self, ty: Id) -> bool {
        !self.has(ty, flag::OPAQUE | flag::STORAGE_ONLY) && !self.is_logical_pointer(ty)
    }

    pub fn pointer_type(&mut self, class: u32, pointee: Id) -> Id {
        self.intern(Op::TypePointer, 0, &[class, pointee])
    }

    pub fn bool_type(&mut self, lanes: u32) -> Id {
        let scalar = self.intern(Op::TypeBool, 0, &[]);
        if lanes == 1 {
            scalar
        } else {
            self.intern(Op::TypeVector, 0, &[scalar, lanes])
        }
    }

    /// The flags that a new type takes from what it is and from what it holds.
    pub fn type_flags(&self, ty: Id) -> u16 {
        const HELD: u16 = flag::VOLATILE | flag::STORAGE_ONLY | flag::OPAQUE | flag::ADDRESS;
        let narrow = |allowed: bool| if allowed { 0 } else { flag::STORAGE_ONLY };
        match (self.op(ty), self.args(ty)) {
            (Op::TypeInt, [8, ..]) => narrow(self.features.int8),
            (Op::TypeInt, [16, ..]) => narrow(self.features.int16),
            (Op::TypeFloat, [16]) => narrow(self.features.float16),
            (
                Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray,
                [element, ..],
            ) => self.nodes[*element].flags & (HELD | flag::BUFFER_BLOCK),
            (Op::TypeStruct, members) => members
                .iter()
                .fold(0, |flags, &member| flags | self.nodes[member].flags & HELD),
            (Op::TypePointer, &[class, _])
                if class == StorageClass::PhysicalStorageBuffer as u32 =>
            {
                flag::ADDRESS
            }
            (Op::TypePointer, &[_, pointee]) => {
                self.nodes[pointee].flags & (flag::VOLATILE | flag::BUFFER_BLOCK | flag::OPAQUE)
            }
            (
                Op::TypeImage
                | Op::TypeSampler
                | Op::TypeSampledImage
                | Op::TypeAccelerationStructureKHR
                | Op::TypeRayQueryKHR
                | Op::TypeHitObjectNV
                | Op::TypeHitObjectEXT
                | Op::TypeTensorARM,
                _,
            ) => flag::OPAQUE,
            _ => 0,
        }
    }

    /// Gives an access chain the type that its base now implies, if the base has moved to other storage.
    pub fn retype_chain(&mut self, chain: Id) {
        let base = self.value(chain, 0);
        if self.class_of(base) != self.class_of(chain)
            && matches!(self.op(self.ty(base)), Op::TypePointer)
        {
            let step = |ty: Id, at: u32| {
                self.member_type(ty, self.index_value(self.value(chain, at)).unwrap_or(0))
            };
            let pointee = (1..self.arg_count(chain)).fold(self.pointee(base), step);
            self.nodes[chain].ty = self.pointer_type(self.class_of(base), pointee);
        }
    }
}
