//! One copy of each type and constant.

use spirv::Op;

use super::{Class, Shader, flag, mix};
use crate::module::Id;

fn hash_of(op: Op, ty: Id, args: &[u32]) -> u32 {
    let (mut hash, mut at) = (mix(op as u32, ty), 0);
    while at < args.len() {
        hash = mix(hash, args[at]);
        at += 1;
    }
    hash
}

impl Shader {
    /// The undecorated type or constant with these operands, made if the module lacks it.
    pub fn intern(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let hash = hash_of(op, ty, args);
        let (found, slot) = self
            .interned
            .find(hash, |other| self.is_global(other, op, ty, args));
        if found != 0 {
            return found;
        }
        let id = self.make(op, ty, args);
        let flags = match op {
            Op::Undef => 0,
            _ if ty == 0 => self.type_flags(id),
            _ => flag::CONSTANT,
        };
        self.nodes[id].flags = flag::RESULT | flag::GLOBAL | flags;
        self.globals.push(id);
        self.interned.put(slot, hash, id);
        id
    }

    #[inline(always)]
    fn is_global(&self, id: Id, op: Op, ty: Id, args: &[u32]) -> bool {
        self.nodes[id].opcode == op as u16 && self.ty(id) == ty && self.args(id) == args
    }

    /// Enters a global that was read, or gives the earlier one that equals it. `names_count` keeps apart
    /// structs that differ in their names alone.
    #[inline]
    pub fn intern_read(&mut self, id: Id, names_count: bool) -> Id {
        let (op, ty, flags) = (
            self.op(id),
            self.ty(id),
            self.nodes[id].flags & flag::DECORATIONS,
        );
        let names_count = names_count && matches!(op, Op::TypeStruct);
        let mut hash = hash_of(op, ty, self.args(id));
        let notes = |id: Id| {
            let notes = self
                .notes_of(id)
                .filter(move |note| names_count || !note.is_name());
            notes.map(|note| (note.op, self.note_args(note)))
        };
        let has_notes = flags != 0 || names_count;
        if has_notes {
            hash = notes(id).fold(mix(hash, flags as u32), |hash, (op, args)| {
                mix(hash, hash_of(op, 0, args))
            });
        }
        let (found, slot) = self.interned.find(hash, |other| {
            self.is_global(other, op, ty, self.args(id))
                && self.nodes[other].flags & flag::DECORATIONS == flags
                && (!has_notes || notes(id).eq(notes(other)))
        });
        if found != 0 {
            return found;
        }
        self.interned.put(slot, hash, id);
        id
    }

    pub fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, ty, &[])
    }

    pub fn bool_constant(&mut self, value: bool) -> Id {
        let ty = self.bool_type(1);
        self.scalar_constant(ty, value as u64)
    }

    /// A 32-bit integer, of whichever signedness the module has a type for.
    pub fn index_constant(&mut self, value: u32) -> Id {
        let signed = [32, 1];
        let found = self.interned.find(hash_of(Op::TypeInt, 0, &signed), |ty| {
            self.is_global(ty, Op::TypeInt, 0, &signed)
        });
        let ty = if found.0 != 0 {
            found.0
        } else {
            self.intern(Op::TypeInt, 0, &[32, 0])
        };
        self.intern(Op::Constant, ty, &[value])
    }

    /// The constant of a scalar type that has these low bits.
    pub fn scalar_constant(&mut self, ty: Id, bits: u64) -> Id {
        let scalar = self
            .scalar(ty)
            .expect("constants are made of computable types only");
        let bits = if scalar.signed {
            scalar.extend(bits) as u64
        } else {
            bits & scalar.ones()
        };
        match scalar.class {
            Class::Bool => self.intern(
                if bits == 0 {
                    Op::ConstantFalse
                } else {
                    Op::ConstantTrue
                },
                ty,
                &[],
            ),
            _ if scalar.width == 64 => {
                self.intern(Op::Constant, ty, &[bits as u32, (bits >> 32) as u32])
            }
            _ => self.intern(Op::Constant, ty, &[bits as u32]),
        }
    }

    /// The scalar or vector constant with `bits` in every component.
    pub fn splat_constant(&mut self, ty: Id, bits: u64) -> Id {
        let lane = self.scalar_constant(self.lane_type(ty), bits);
        if self.is_vector(ty) {
            self.intern(
                Op::ConstantComposite,
                ty,
                &vec![lane; self.lanes(ty) as usize],
            )
        } else {
            lane
        }
    }

    /// The bits of a scalar constant, or of component `lane` of a vector constant, without sign extension.
    pub fn constant_bits(&self, id: Id, lane: u32) -> Option<u64> {
        if !self.has(id, flag::CONSTANT) {
            return None;
        }
        match (self.op(id), self.args(id)) {
            (Op::Constant, &[low]) => {
                let width = self.arg(self.ty(id), 0);
                Some(if width < 32 {
                    low & ((1 << width) - 1)
                } else {
                    low
                } as u64)
            }
            (Op::Constant, &[low, high]) => Some(low as u64 | (high as u64) << 32),
            (Op::ConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::ConstantNull, _) => Some(0),
            (Op::ConstantComposite, lanes) if self.is_vector(self.ty(id)) => {
                self.constant_bits(lanes[lane as usize], 0)
            }
            _ => None,
        }
    }

    /// The bits of a scalar constant, or of a vector constant whose components are all the same.
    #[inline(always)]
    pub fn splat_bits(&self, id: Id) -> Option<u64> {
        if !self.has(id, flag::CONSTANT) {
            return None;
        }
        let first = self.constant_bits(id, 0)?;
        (1..self.lanes(self.ty(id)))
            .all(|lane| self.constant_bits(id, lane) == Some(first))
            .then_some(first)
    }

    /// The value of an integer constant that can be an index or a length.
    #[inline(always)]
    pub fn index_value(&self, id: Id) -> Option<u32> {
        let bits = self.constant_bits(id, 0)?;
        // Indices are signed, whatever their type says.
        let sign = self.arg(self.ty(id), 0).min(32) - 1;
        if bits >> sign == 0 {
            Some(bits as u32)
        } else {
            None
        }
    }
}
