//! Decoded types, and the questions that rules ask of them.

use std::fmt::Write;

use super::checker::Checker;
use super::fault::{Check, Fault};
use crate::module::Id;

/// One bit for each kind of type, so that a rule tests for a set of them at once.
pub(super) mod kind {
    pub const BOOL: u32 = 1;
    pub const SINT: u32 = 1 << 1;
    pub const UINT: u32 = 1 << 2;
    pub const FLOAT: u32 = 1 << 3;
    pub const MATRIX: u32 = 1 << 12;
    pub const ARRAY: u32 = 1 << 13;
    pub const RUNTIME_ARRAY: u32 = 1 << 14;
    pub const STRUCT: u32 = 1 << 15;
    pub const TYPED_POINTER: u32 = 1 << 16;
    pub const UNTYPED_POINTER: u32 = 1 << 17;
    pub const IMAGE: u32 = 1 << 18;
    pub const SAMPLER: u32 = 1 << 19;
    pub const SAMPLED_IMAGE: u32 = 1 << 20;
    pub const ACCELERATION_STRUCTURE: u32 = 1 << 21;
    pub const RAY_QUERY: u32 = 1 << 22;
    pub const VOID: u32 = 1 << 23;
    pub const FUNCTION: u32 = 1 << 24;
    /// A type that few rules know, such as a tensor or a vector of pointers.
    pub const OTHER: u32 = 1 << 25;

    /// Vectors of these scalars.
    pub const fn vector(scalars: u32) -> u32 {
        scalars << 4
    }

    /// Cooperative matrices of these scalars.
    pub const fn cooperative(scalars: u32) -> u32 {
        scalars << 8
    }

    pub const INT: u32 = SINT | UINT;
    pub const NUMBER: u32 = INT | FLOAT;
    pub const SCALAR: u32 = BOOL | NUMBER;
    pub const VECTOR: u32 = vector(SCALAR);
    pub const COOPERATIVE: u32 = cooperative(NUMBER);
    pub const ARRAYS: u32 = ARRAY | RUNTIME_ARRAY;
    pub const POINTER: u32 = TYPED_POINTER | UNTYPED_POINTER;
    pub const TEXTURE: u32 = IMAGE | SAMPLER | SAMPLED_IMAGE;
    // A plural is the scalar or a vector of it.
    pub const BOOLS: u32 = BOOL | vector(BOOL);
    pub const UINTS: u32 = UINT | vector(UINT);
    pub const INTS: u32 = INT | vector(INT);
    pub const FLOATS: u32 = FLOAT | vector(FLOAT);
    pub const NUMBERS: u32 = INTS | FLOATS;
}

/// What a type is or has among its members and elements. Pointers are not followed.
pub(super) mod holds {
    pub const BOOL: u32 = 1;
    /// 8- and 16-bit types that the module may store but not compute with.
    pub const STORED_8: u32 = 1 << 1;
    pub const STORED_16: u32 = 1 << 2;
    pub const STORAGE_ONLY: u32 = STORED_8 | STORED_16;
    /// A float with an encoding of its own, such as bfloat16.
    pub const ENCODED_FLOAT: u32 = 1 << 3;
    pub const MATRIX: u32 = 1 << 4;
    pub const COOPERATIVE: u32 = 1 << 5;
    /// A vector whose length is given by a constant.
    pub const VECTOR_BY_ID: u32 = 1 << 6;
    pub const RUNTIME_ARRAY: u32 = 1 << 7;
    pub const TEXTURE: u32 = 1 << 8;
    pub const ACCELERATION_STRUCTURE: u32 = 1 << 9;
    pub const BLOCK: u32 = 1 << 10;
    pub const LAYOUT: u32 = 1 << 11;
    pub const NO_NULL: u32 = 1 << 12;
    pub const PHYSICAL_POINTER: u32 = 1 << 13;
    pub const LOGICAL_POINTER: u32 = 1 << 14;
    /// A logical pointer that the module's capabilities do not let vary.
    pub const FIXED_POINTER: u32 = 1 << 15;
}

#[derive(Clone, Copy)]
pub(super) struct Type {
    pub id: Id,
    pub kind: u32,
    pub holds: u32,
    /// The width of the scalar, or of the widest in an aggregate.
    pub bits: u32,
    /// One for a scalar, a vector's components, a matrix's rows. Zero if a spec constant decides.
    pub lanes: u32,
    /// How many elements, columns, members or parameters, or zero if unknown. For a pointer, its storage class.
    pub count: u32,
    /// The type's own place in the table. The next three are places too.
    pub place: u32,
    /// The component, column, element, pointee, image, sampled type or return type.
    pub element: u32,
    pub scalar: u32,
    /// The next type in the same hash bucket.
    pub next: u32,
    /// Where the declaration's operands start in the module.
    pub start: u32,
    /// How many locations it takes in a stage's interface, or zero if it cannot be there.
    pub locations: u32,
    pub depth: u16,
    pub struct_depth: u16,
}

impl Type {
    /// The type of what is not a value.
    pub const NOTHING: Self = Self {
        id: 0,
        kind: 0,
        holds: 0,
        bits: 0,
        lanes: 0,
        count: 0,
        place: 0,
        element: 0,
        scalar: 0,
        next: 0,
        start: 0,
        locations: 0,
        depth: 0,
        struct_depth: 0,
    };

    #[inline(always)]
    pub fn is(&self, kinds: u32) -> bool {
        self.kind & kinds != 0
    }

    #[inline(always)]
    pub fn holds(&self, any: u32) -> bool {
        self.holds & any != 0
    }

    #[inline(always)]
    pub fn fits(&self, want: Want) -> bool {
        self.kind & want.kinds != 0
            && (want.bits == self.bits || want.bits == 0)
            && (want.lanes == self.lanes || want.lanes == 0 || self.lanes == 0)
    }

    /// Whether it is a pointer into `class`.
    #[inline(always)]
    pub fn points_into(&self, class: spirv::StorageClass) -> bool {
        self.kind & kind::POINTER != 0 && self.count == class as u32
    }
}

/// A set of types. A width or a lane count of zero admits any.
#[derive(Clone, Copy)]
pub(super) struct Want {
    kinds: u32,
    bits: u32,
    lanes: u32,
}

#[inline(always)]
pub(super) const fn any(kinds: u32) -> Want {
    Want {
        kinds,
        bits: 0,
        lanes: 0,
    }
}

impl Want {
    pub const BOOL: Self = any(kind::BOOL);
    pub const INT: Self = any(kind::INT);
    pub const UINT: Self = any(kind::UINT);
    pub const INT32: Self = any(kind::INT).bits(32);
    pub const UINT32: Self = any(kind::UINT).bits(32);
    pub const FLOAT32: Self = any(kind::FLOAT).bits(32);

    /// A vector of 32-bit floats.
    pub const fn vec(lanes: u32) -> Self {
        any(kind::vector(kind::FLOAT)).bits(32).lanes(lanes)
    }

    /// A vector of 32-bit integers.
    pub const fn ivec(lanes: u32) -> Self {
        any(kind::vector(kind::INT)).bits(32).lanes(lanes)
    }

    #[inline(always)]
    pub const fn bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    #[inline(always)]
    pub const fn lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn describe(self) -> String {
        let mut left = self.kinds;
        if self.lanes > 1 && left & kind::VECTOR != 0 {
            left &= !kind::SCALAR;
        } else if self.lanes == 1 && left & kind::SCALAR != 0 {
            left &= !kind::VECTOR;
        }
        let width = if self.bits == 0 {
            String::new()
        } else {
            format!("{}-bit ", self.bits)
        };
        let lanes = if self.lanes > 1 {
            format!("{} ", self.lanes)
        } else {
            String::new()
        };
        let mut names = Vec::new();
        for (shift, before, after) in [
            (0, "", ""),
            (4, "vector of ", "s"),
            (8, "cooperative matrix of ", "s"),
        ] {
            for (kinds, name) in SCALAR_NAMES {
                if left >> shift & kinds == kinds {
                    left &= !(kinds << shift);
                    names.push(format!("{before}{lanes}{width}{name}{after}"));
                }
            }
        }
        for (kinds, name) in OTHER_NAMES {
            if left & kinds != 0 {
                left &= !kinds;
                names.push(name.into());
            }
        }
        let with_article = |name: &String| match name.as_bytes()[0] {
            b'a' | b'e' | b'i' | b'o' | b'u' | b'8' => format!("an {name}"),
            _ if name == "void" => name.clone(),
            _ => format!("a {name}"),
        };
        names
            .iter()
            .map(with_article)
            .collect::<Vec<_>>()
            .join(" or ")
    }
}

const SCALAR_NAMES: [(u32, &str); 5] = [
    (kind::BOOL, "bool"),
    (kind::INT, "integer"),
    (kind::SINT, "signed integer"),
    (kind::UINT, "unsigned integer"),
    (kind::FLOAT, "float"),
];

const OTHER_NAMES: [(u32, &str); 13] = [
    (kind::MATRIX, "matrix"),
    (kind::ARRAY, "array"),
    (kind::RUNTIME_ARRAY, "runtime array"),
    (kind::STRUCT, "struct"),
    (kind::TYPED_POINTER, "pointer"),
    (kind::UNTYPED_POINTER, "untyped pointer"),
    (kind::IMAGE, "image"),
    (kind::SAMPLER, "sampler"),
    (kind::SAMPLED_IMAGE, "sampled image"),
    (kind::ACCELERATION_STRUCTURE, "acceleration structure"),
    (kind::RAY_QUERY, "ray query"),
    (kind::VOID, "void"),
    (kind::FUNCTION, "function type"),
];

impl Checker<'_> {
    /// The operand `id` is one of `want`. Gives its type.
    #[inline(always)]
    pub(super) fn is(&self, id: Id, want: Want) -> Check<&Type> {
        let ty = self.of(id);
        if ty.fits(want) {
            Ok(ty)
        } else {
            Err(self.unfit(id, ty, want))
        }
    }

    /// Each operand is one of the types listed for it. Operands past the list, or left out, are not looked at.
    pub(super) fn are(&self, ids: &[Id], wants: &[Want]) -> Check {
        ids.iter()
            .zip(wants)
            .try_for_each(|(&id, &want)| self.is(id, want).map(drop))
    }

    /// The type that `id` declares is one of `want`.
    #[inline(always)]
    pub(super) fn declares(&self, id: Id, want: Want) -> Check<&Type> {
        let ty = self.ty(id)?;
        if ty.fits(want) {
            Ok(ty)
        } else {
            Err(self.unfit(id, ty, want))
        }
    }

    /// The result is one of `want`.
    #[inline(always)]
    pub(super) fn gives(&self, result: &Type, want: Want) -> Check {
        if result.fits(want) {
            Ok(())
        } else {
            Err(self.unfit(0, result, want))
        }
    }

    /// The operand `id` has exactly the type `expected`.
    #[inline(always)]
    pub(super) fn has_type(&self, id: Id, expected: &Type) -> Check {
        if self.slots[id as usize].ty == expected.place {
            Ok(())
        } else {
            Err(self.differs(id, self.of(id), expected))
        }
    }

    #[inline(always)]
    pub(super) fn have_type(&self, ids: &[Id], expected: &Type) -> Check {
        for &id in ids {
            self.has_type(id, expected)?;
        }
        Ok(())
    }

    /// The result has exactly the type `expected`.
    #[inline(always)]
    pub(super) fn gives_type(&self, result: &Type, expected: &Type) -> Check {
        if result.place == expected.place {
            Ok(())
        } else {
            Err(self.differs(0, result, expected))
        }
    }

    /// The two members of a result that must be a pair.
    pub(super) fn pair(&self, result: &Type) -> Check<(&Type, &Type)> {
        ensure!(
            self,
            result.is(kind::STRUCT) && result.count == 2,
            "the result must be a struct of two members"
        );
        Ok((self.member(result, 0), self.member(result, 1)))
    }

    #[cold]
    #[inline(never)]
    fn unfit(&self, id: Id, found: &Type, want: Want) -> Box<Fault> {
        self.fault(format_args!(
            "{} must be {}, not {}",
            subject(id),
            want.describe(),
            self.describe(found)
        ))
    }

    #[cold]
    #[inline(never)]
    fn differs(&self, id: Id, found: &Type, expected: &Type) -> Box<Fault> {
        let (found, expected) = (self.describe(found), self.describe(expected));
        self.fault(format_args!(
            "{} must have the type {expected}, not {found}",
            subject(id)
        ))
    }

    /// As in "%7 (a vector of 3 32-bit floats)".
    pub(super) fn describe(&self, ty: &Type) -> String {
        let sized = ty.is(kind::SCALAR | kind::VECTOR | kind::COOPERATIVE);
        let mut words = if sized {
            any(ty.kind).bits(ty.bits).lanes(ty.lanes)
        } else {
            any(ty.kind)
        }
        .describe();
        if ty.is(kind::TYPED_POINTER) {
            _ = write!(words, " to %{}", self.element(ty).id);
        }
        match ty.id {
            0 => "something that has no type".into(),
            id if words.is_empty() => format!("%{id}"),
            id => format!("%{id} ({words})"),
        }
    }
}

fn subject(id: Id) -> String {
    if id == 0 {
        "the result".into()
    } else {
        format!("%{id}")
    }
}
