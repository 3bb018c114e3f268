//! One copy of each type and constant.

use spirv::Op;

use super::{Class, Key, Node, Shader, Slot, Type, Value, flag, mix};

#[inline]
fn hash_of(op: Op, ty: Type, mut words: &[u32]) -> u32 {
    let mut hash = mix(mix(op as u32, 0), ty.0);
    while let [word, rest @ ..] = words {
        (hash, words) = (mix(hash, *word), rest);
    }
    hash
}

impl Shader {
    #[inline]
    fn find_global(&self, op: Op, ty: Type, words: &[u32]) -> (Value, Slot) {
        self.interned.find(hash_of(op, ty, words), |other| {
            let (node, mut at) = (&self[other], 0);
            if !node.is(op) || node.ty != ty || node.len as usize != words.len() {
                return false;
            }
            while at < words.len() && self.pool[node.start + at as u32] == words[at] {
                at += 1;
            }
            at == words.len()
        })
    }

    /// The undecorated type or constant with these operands, made if the module lacks it.
    fn intern(&mut self, op: Op, ty: Type, words: &[u32]) -> Value {
        let (found, slot) = self.find_global(op, ty, words);
        if found.is_some() {
            return found;
        }
        let ids = match op {
            Op::Constant | Op::TypeInt => 0,
            Op::TypeVector | Op::TypeMatrix => 1,
            Op::TypePointer => 2,
            _ => !0,
        };
        let id = self.make_raw(op, ty, words, ids);
        let flags = match op {
            Op::Undef => 0,
            _ if ty.is_none() => self.classify_type(Type(id.0)),
            _ => flag::CONSTANT,
        };
        self[id].flags = flag::RESULT | flag::GLOBAL | flags;
        self.globals.push(id);
        self.interned.put(slot, id);
        id
    }

    pub(super) fn intern_type(&mut self, op: Op, words: &[u32]) -> Type {
        Type(self.intern(op, Type::NONE, words).0)
    }

    /// Enters a global that was read, or gives the earlier one that equals it. `names_count` keeps apart structs that
    /// differ in their names alone.
    #[inline]
    pub(super) fn intern_read(&mut self, id: Value, names_count: bool) -> Value {
        let node = &self[id];
        let (flags, names_count) = (
            node.flags & flag::DECORATIONS,
            names_count && node.is(Op::TypeStruct),
        );
        let is_annotated = flags != 0 || names_count;
        let mut hash = self.hash(id, 0);
        let mut link = if is_annotated { node.annotations } else { 0 };
        while link != 0 {
            let found = &self.annotations[link];
            if names_count || !found.is_name() {
                hash = mix(
                    hash,
                    hash_of(found.op, Type::NONE, self.annotation_words(found)),
                );
            }
            link = found.next;
        }
        let annotations = |id: Value| {
            let counted = self
                .annotations_of(id)
                .filter(move |found| names_count || !found.is_name());
            counted.map(|found| (found.op, self.annotation_words(found)))
        };
        let (found, slot) = self.interned.find(
            if is_annotated { mix(hash, flags) } else { hash },
            |other| {
                self[other].opcode == node.opcode
                    && self[other].ty == node.ty
                    && self[other].flags & flag::DECORATIONS == flags
                    && self.have_same_operands(id, other)
                    && (!is_annotated || annotations(id).eq(annotations(other)))
            },
        );
        if found.is_some() {
            return found;
        }
        self.interned.put(slot, id);
        id
    }

    /// Adds an undecorated constant that was read to the globals, or replaces it by the earlier one that equals it.
    #[inline(always)]
    pub(super) fn share_constant(&mut self, id: Value) {
        let (found, slot) = self
            .interned
            .find(self.hash(id, 0), |other| self.are_identical(id, other));
        if found.is_some() {
            return self.replace(id, found);
        }
        self.interned.put(slot, id);
        self.globals.push(id);
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.features.has_limited_operands |= self.is_logical_pointer(ty);
        self.intern(Op::Undef, ty, &[])
    }

    pub fn null_constant(&mut self, ty: Type) -> Value {
        self.intern(Op::ConstantNull, ty, &[])
    }

    pub fn composite_constant(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.intern(
            Op::ConstantComposite,
            ty,
            &parts.iter().map(|part| part.raw()).collect::<Vec<_>>(),
        )
    }

    pub fn bool_constant(&mut self, value: bool) -> Value {
        let ty = self.bool_type(1);
        self.scalar_constant(ty, value as u64)
    }

    /// A 32-bit integer, of whichever signedness the module has a type for.
    pub fn index_constant(&mut self, value: u32) -> Value {
        let signed = self.find_global(Op::TypeInt, Type::NONE, &[32, 1]).0;
        let ty = if signed.is_some() {
            Type(signed.0)
        } else {
            self.unsigned_type(32)
        };
        self.intern(Op::Constant, ty, &[value])
    }

    /// The constant of a scalar type that has these low bits.
    pub fn scalar_constant(&mut self, ty: Type, bits: u64) -> Value {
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
    pub fn splat_constant(&mut self, ty: Type, bits: u64) -> Value {
        let lane = self.scalar_constant(self.lane_type(ty), bits);
        if self.is_vector(ty) {
            self.intern(
                Op::ConstantComposite,
                ty,
                &[lane.0; 4][..self.lanes(ty) as usize],
            )
        } else {
            lane
        }
    }

    /// The bits of a scalar constant, or of component `lane` of a vector constant, without sign extension.
    pub fn constant_bits(&self, id: Value, lane: u32) -> Option<u64> {
        let node = &self[id];
        match (node.op, node.len) {
            _ if !node.has(flag::CONSTANT) => None,
            (Op::Constant, 1) => {
                let (low, width) = (self.pool[node.start], self.word(node.ty, 0));
                Some(if width < 32 {
                    low & ((1 << width) - 1)
                } else {
                    low
                } as u64)
            }
            (Op::Constant, 2) => {
                Some(self.pool[node.start] as u64 | (self.pool[node.start + 1] as u64) << 32)
            }
            (Op::ConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::ConstantNull, _) => Some(0),
            (Op::ConstantComposite, _) if self.is_vector(node.ty) => {
                self.constant_bits(Value(self.word(id, lane)), 0)
            }
            _ => None,
        }
    }

    /// The bits of a scalar constant, or of a vector constant whose components are all the same.
    #[inline(always)]
    pub fn splat_bits(&self, id: Value) -> Option<u64> {
        let node = &self[id];
        if !node.has(flag::CONSTANT) {
            None
        } else if self.is_word(node) {
            Some(self.pool[node.start] as u64)
        } else {
            self.uniform_bits(id)
        }
    }

    /// Whether a node is a 32-bit `OpConstant`, as most constants are.
    #[inline(always)]
    fn is_word(&self, node: &Node) -> bool {
        node.is(Op::Constant) && matches!(self[node.ty].scalar, Some((_, 32, _)))
    }

    fn uniform_bits(&self, id: Value) -> Option<u64> {
        let first = self.constant_bits(id, 0);
        let mut lane = self.lanes(self.ty(id));
        while lane > 1 {
            lane -= 1;
            if self.constant_bits(id, lane) != first {
                return None;
            }
        }
        first
    }

    /// The value of an integer constant that can be an index or a length.
    #[inline]
    pub fn index_value(&self, id: Value) -> Option<u32> {
        let node = &self[id];
        if !node.has(flag::CONSTANT) {
            return None;
        } else if self.is_word(node) && self.pool[node.start] >> 31 == 0 {
            return Some(self.pool[node.start]);
        }
        // Indices are signed, whatever their type says.
        match self.constant_bits(id, 0) {
            Some(bits)
                if bits >> 31 == 0 && bits >> (self.bit_width(self.ty(id)) - 1).min(63) == 0 =>
            {
                Some(bits as u32)
            }
            _ => None,
        }
    }

    /// The value of an undecorated constant whose type is the unsigned 32-bit integer.
    #[inline(always)]
    pub fn unsigned_word(&self, id: Value) -> Option<u32> {
        let is_word = self.is(id, Op::Constant)
            && matches!(self[self.ty(id)].scalar, Some((Class::Int, 32, false)));
        if is_word && !self.has(id, flag::SEALED) {
            Some(self.word(id, 0))
        } else {
            None
        }
    }

    /// Whether `id` is an integer constant of a signed type, and below zero.
    #[inline(always)]
    pub fn is_negative(&self, id: Value) -> bool {
        // The last word of a signed constant is sign-extended, whatever its width.
        self.is(id, Op::Constant)
            && self.word(id, self[id].len as u32 - 1) >> 31 != 0
            && self.word(self.ty(id), 1) != 0
    }
}
