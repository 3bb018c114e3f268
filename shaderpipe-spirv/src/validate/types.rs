//! The questions that rules ask of types.

use std::fmt::Write;

use super::checker::Checker;
use super::fault::{Check, Fault};
use crate::module::Id;

pub(super) use crate::module::{Type, holds, kind};

impl Type {
    #[inline(always)]
    pub(super) fn fits(&self, want: Want) -> bool {
        self.kind & want.kinds != 0
            && (want.bits == self.bits || want.bits == 0)
            && (want.lanes == self.lanes || want.lanes == 0 || self.lanes == 0)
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

impl<'a> Checker<'a> {
    /// The operand `id` is one of `want`. Gives its type.
    #[inline(always)]
    pub(super) fn is(&self, id: Id, want: Want) -> Check<&'a Type> {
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
    pub(super) fn declares(&self, id: Id, want: Want) -> Check<&'a Type> {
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
