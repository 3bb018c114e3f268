//! The types of terms. They have no layout and no signedness, which belong to memory and to instructions.

use spirv::Op;

use super::{BOOL, F16, F32, F64, I8, I16, I32, I64, Kind, NONE, STATE, Term, Terms};

/// The longest array whose elements are kept apart.
const MAX_PARTS: u32 = 256;

impl Term {
    /// Whether this is one of the integer types that the identities know.
    #[inline(always)]
    pub fn is_integer(self) -> bool {
        self.0 >= I8.0 && self.0 <= I64.0
    }

    /// Whether this is one of the IEEE float types.
    #[inline(always)]
    pub fn is_float(self) -> bool {
        self.0 >= F16.0 && self.0 <= F64.0
    }

    #[inline(always)]
    pub fn is_number(self) -> bool {
        self.0 >= I8.0 && self.0 <= F64.0
    }

    /// How many bits a value of this scalar type has.
    #[inline(always)]
    pub fn width(self) -> u32 {
        const WIDTHS: &[u32; 8] = &[1, 8, 16, 32, 64, 16, 32, 64];
        if self.0 >= BOOL.0 && self.0 <= F64.0 {
            WIDTHS[(self.0 - BOOL.0) as usize]
        } else {
            64
        }
    }

    /// The value of this scalar type that has every bit set.
    #[inline(always)]
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    pub fn integer_type(width: u32) -> Option<Self> {
        match width {
            8 => Some(I8),
            16 => Some(I16),
            32 => Some(I32),
            64 => Some(I64),
            _ => None,
        }
    }

    pub fn float_type(width: u32) -> Option<Self> {
        match width {
            16 => Some(F16),
            32 => Some(F32),
            64 => Some(F64),
            _ => None,
        }
    }
}

impl Terms {
    /// A type other than a struct. An aggregate's operands are its element and then its length, if it has one.
    pub fn make_type(&mut self, op: Op, operands: &[Term]) -> Term {
        let ty = self.make(Kind::Type, op as u32, NONE, operands);
        if let (Op::TypeVector | Op::TypeMatrix | Op::TypeArray, &[_, length]) = (op, operands)
            && let Some(count @ ..0x8000_0000) = self.bits(length)
        {
            self.set_fact(ty, count);
        }
        ty
    }

    /// The struct whose members are the list that began at `mark`.
    pub fn finish_struct(&mut self, mark: u32) -> Term {
        let count = self.mark() - mark;
        let ty = self.finish(Kind::Type, Op::TypeStruct as u32, NONE, mark);
        self.set_fact(ty, count as u64);
        ty
    }

    #[inline(always)]
    pub fn is_type(&self, ty: Term, op: Op) -> bool {
        self.tag(ty) == op as u32
    }

    /// How many parts a value of type `ty` has. Zero for a scalar, and if the number is not known.
    #[inline(always)]
    pub fn part_count(&self, ty: Term) -> u32 {
        self.fact(ty) as u32
    }

    /// Whether values of type `ty` are taken apart when one part changes.
    #[inline(always)]
    pub fn is_small(&self, ty: Term) -> bool {
        let count = self.part_count(ty);
        count != 0 && (count <= MAX_PARTS || !self.is_type(ty, Op::TypeArray))
    }

    /// Whether `ty` is an array, a vector or a matrix whose elements are not kept apart.
    pub fn is_large(&self, ty: Term) -> bool {
        use Op::*;
        let kinds = [
            TypeArray,
            TypeVectorIdEXT,
            TypeCooperativeMatrixKHR,
            TypeCooperativeMatrixNV,
        ];
        !self.is_small(ty) && kinds.iter().any(|&op| self.is_type(ty, op))
    }

    /// The type of the part at `index`, or `NONE`.
    #[inline(always)]
    pub fn part_type(&self, ty: Term, index: Term) -> Term {
        if self.is_type(ty, Op::TypeStruct) {
            self.member_type(ty, index)
        } else if ty.0 > STATE.0 {
            self.arg(ty, 0)
        } else {
            NONE
        }
    }

    fn member_type(&self, ty: Term, index: Term) -> Term {
        if self.is_in_bounds(ty, index) {
            self.arg(ty, self.tag(index) as usize)
        } else {
            NONE
        }
    }

    /// What bounds the indices into `ty`, or `NONE` for a runtime array.
    pub fn length(&self, ty: Term) -> Term {
        let node = self.node(ty);
        match node.len {
            0 | 1 => NONE,
            2 if node.tag != Op::TypeStruct as u32 => self.operand(&node, 1),
            _ => ty,
        }
    }
}
