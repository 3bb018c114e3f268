//! Building composites and taking them apart.

use spirv::Capability;

use super::annotations::mark;
use super::checker::Checker;
use super::fault::Check;
use super::types::{Type, Want, any, kind};
use crate::module::Id;

/// One of the specification's universal limits.
const MAX_INDICES: u32 = 255;

/// The types whose parts all have one type.
pub(super) const REPEATING: u32 = kind::VECTOR | kind::MATRIX | kind::ARRAYS | kind::COOPERATIVE;

impl Checker<'_> {
    /// The type of the part of `composite` at `indices`.
    #[inline(always)]
    fn part<'t>(&'t self, composite: &'t Type, indices: &[u32]) -> Check<&'t Type> {
        ensure!(self, !indices.is_empty(), "at least one index is needed");
        self.within(indices.len(), MAX_INDICES, "indices")?;
        let mut ty = composite;
        for &index in indices {
            ensure!(
                self,
                ty.is(REPEATING | kind::STRUCT),
                "{} has no parts to index",
                self.describe(ty)
            );
            let in_range = index < ty.count || ty.count == 0 && !ty.is(kind::STRUCT);
            ensure!(
                self,
                in_range,
                "the index {index} is out of range for {}",
                self.describe(ty)
            );
            ty = if ty.is(kind::STRUCT) {
                self.member(ty, index as usize)
            } else {
                self.element(ty)
            };
        }
        Ok(ty)
    }

    #[inline(always)]
    pub(super) fn extract(&self, result: &Type, ops: &[u32]) -> Check {
        self.gives_type(result, self.part(self.of(ops[0]), &ops[1..])?)?;
        self.is_no_logical_pointer(result)
    }

    pub(super) fn insert(&self, result: &Type, ops: &[u32]) -> Check {
        self.has_type(ops[1], result)?;
        self.has_type(ops[0], self.part(result, &ops[2..])?)?;
        self.is_no_logical_pointer(self.of(ops[0]))
    }

    #[inline(always)]
    pub(super) fn construct(&self, result: &Type, parts: &[Id]) -> Check {
        self.computable(result)?;
        if !result.is(kind::VECTOR) {
            return self.construct_aggregate(result, parts);
        }
        let mut lanes = 0u64;
        for &part in parts {
            let ty = self.of(part);
            if ty.scalar != result.scalar || !ty.is(kind::SCALAR | kind::VECTOR) {
                self.has_type(part, self.scalar(result))?;
            }
            lanes += ty.lanes as u64;
        }
        let count = result.lanes;
        ensure!(
            self,
            lanes == count as u64 || count == 0,
            "the result has {count} components, but {lanes} are given"
        );
        ensure!(
            self,
            parts.len() > 1 || count < 2 || self.has(Capability::LongVectorEXT),
            "a vector needs two parts"
        );
        Ok(())
    }

    fn construct_aggregate(&self, result: &Type, parts: &[Id]) -> Check {
        self.gives(
            result,
            any(kind::MATRIX | kind::ARRAY | kind::STRUCT | kind::COOPERATIVE | kind::OTHER),
        )?;
        if result.is(kind::ARRAY) && result.count == 0 {
            return Ok(());
        }
        self.made_of(result, parts)?;
        parts
            .iter()
            .try_for_each(|&part| self.is_no_logical_pointer(self.of(part)))
    }

    /// `parts` are the members, elements, columns or components of `result`, one each.
    pub(super) fn made_of(&self, result: &Type, parts: &[Id]) -> Check {
        if result.is(kind::OTHER) {
            return Ok(());
        }
        self.gives(result, any(REPEATING & !kind::RUNTIME_ARRAY | kind::STRUCT))?;
        let count = if result.is(kind::COOPERATIVE) {
            1
        } else {
            result.count as usize
        };
        let unknown = count == 0 && !result.is(kind::STRUCT);
        ensure!(
            self,
            unknown || parts.len() == count,
            "the result has {count} parts, but {} are given",
            parts.len()
        );
        if !result.is(kind::STRUCT) {
            return self.have_type(parts, self.element(result));
        }
        parts
            .iter()
            .enumerate()
            .try_for_each(|(index, &part)| self.has_type(part, self.member(result, index)))
    }

    /// Each part of `result` can be `value`.
    pub(super) fn replicated(&self, result: &Type, value: Id) -> Check {
        self.gives(
            result,
            any(REPEATING & !kind::RUNTIME_ARRAY | kind::STRUCT | kind::OTHER),
        )?;
        match result.kind {
            kind::OTHER => Ok(()),
            kind::STRUCT => (0..result.count as usize)
                .try_for_each(|at| self.has_type(value, self.member(result, at))),
            _ => self.has_type(value, self.element(result)),
        }
    }

    pub(super) fn shuffle(&self, result: &Type, ops: &[u32]) -> Check {
        self.gives(result, any(kind::VECTOR))?;
        let (first, second) = (
            self.is(ops[0], any(kind::VECTOR))?,
            self.is(ops[1], any(kind::VECTOR))?,
        );
        let same = first.scalar == result.scalar && second.scalar == result.scalar;
        ensure!(
            self,
            same,
            "both vectors must have the result's component type"
        );
        let (picks, count) = (&ops[2..], result.lanes as usize);
        ensure!(
            self,
            picks.len() == count || count == 0,
            "the result has {count} components, not {}",
            picks.len()
        );
        let known = first.lanes != 0 && second.lanes != 0;
        let available = if known {
            first.lanes.saturating_add(second.lanes)
        } else {
            u32::MAX
        };
        for &pick in picks {
            ensure!(
                self,
                pick < available || pick == u32::MAX,
                "the two vectors have no component {pick}"
            );
        }
        Ok(())
    }

    /// `OpVectorExtractDynamic` has two operands, and `OpVectorInsertDynamic` three.
    pub(super) fn dynamic_component(&self, result: &Type, ops: &[Id]) -> Check {
        let vector = self.is(ops[0], any(kind::VECTOR))?;
        self.is(ops[ops.len() - 1], Want::INT)?;
        if ops.len() == 2 {
            return self.gives_type(result, self.scalar(vector));
        }
        self.gives_type(result, vector)?;
        self.has_type(ops[1], self.scalar(vector))
    }

    pub(super) fn copy_logical(&self, result: &Type, operand: Id) -> Check {
        let source = self.of(operand);
        ensure!(
            self,
            source.place != result.place,
            "OpCopyLogical must change the type"
        );
        let (from, to) = (source.id, result.id);
        ensure!(
            self,
            self.alike(source, result, false),
            "%{from} and %{to} do not have the same members and lengths"
        );
        Ok(())
    }

    /// Whether two types differ in their decorations alone. With `offsets`, their members' offsets agree too.
    pub(super) fn alike(&self, a: &Type, b: &Type, offsets: bool) -> bool {
        if a.place == b.place || a.kind != b.kind {
            return a.place == b.place;
        }
        if a.is(kind::ARRAY) {
            let length = |array: &Type| self.module.words[array.start as usize + 1];
            return length(a) == length(b) && self.alike(self.element(a), self.element(b), offsets);
        }
        if !a.is(kind::STRUCT) || a.count != b.count {
            return false;
        }
        let key = (a.place, b.place, offsets);
        if self.notes.borrow().matching.contains(&key) {
            return true;
        }
        let alike = (0..a.count as usize).all(|index| {
            let [left, right] =
                [a, b].map(|ty| self.info.member_decorated(self.decorated(ty.id), index));
            let moved = offsets
                && left.marks & right.marks & mark::OFFSET != 0
                && left.offset != right.offset;
            !moved && self.alike(self.member(a, index), self.member(b, index), offsets)
        });
        if alike {
            self.notes.borrow_mut().matching.insert(key);
        }
        alike
    }
}
