//! Operands of any instruction, whatever they mean. `views` names them.

use spirv::Op;

use super::{Node, NodeId, Shader, Value, flag, mix};
use crate::module::IdMask;

/// The most operand words that an instruction with a type and a result can have.
pub(super) const MAX_OPERANDS: u32 = 0xFFFF - 3;

/// One id operand of an instruction. It holds until the instruction is rewritten or grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opt) struct Use(pub(super) u32);

/// A run of an instruction's id operands. It does not borrow the shader, so a pass can edit as it goes.
#[derive(Clone, Debug)]
pub(in crate::opt) struct Uses {
    start: u32,
    at: u32,
    end: u32,
    ids: IdMask,
}

impl Uses {
    /// How many are left, if no literals lie among them.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.end - self.at
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.end == self.at
    }

    /// One of those that are left, if no literals lie among them.
    #[inline(always)]
    pub fn at(&self, index: u32) -> Use {
        assert!(index < self.end - self.at);
        Use(self.start + self.at + index)
    }

    /// The values that they name.
    #[inline(always)]
    pub fn values(self, s: &Shader) -> Values<'_> {
        Values { s, uses: self }
    }
}

impl Iterator for Uses {
    type Item = Use;

    #[inline(always)]
    fn next(&mut self) -> Option<Use> {
        while self.at < self.end {
            self.at += 1;
            if self.ids.has(self.at as usize - 1) {
                return Some(Use(self.start + self.at - 1));
            }
        }
        None
    }
}

/// The values of a run of operands.
#[derive(Clone, Debug)]
pub(in crate::opt) struct Values<'a> {
    s: &'a Shader,
    uses: Uses,
}

impl Iterator for Values<'_> {
    type Item = Value;

    // Not `map`, which is a call at opt-level 0.
    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        match self.uses.next() {
            Some(found) => Some(self.s.get(found)),
            None => None,
        }
    }
}

/// Points each alias on the way from `id` at the last, and gives that.
#[inline(always)]
fn shorten(aliases: &mut [u32], mut id: u32) -> u32 {
    let mut last = aliases[id as usize];
    if aliases[last as usize] == last {
        return last;
    }
    while aliases[last as usize] != last {
        last = aliases[last as usize];
    }
    while id != last {
        (aliases[id as usize], id) = (last, aliases[id as usize]);
    }
    last
}

impl Shader {
    /// The value that an operand names now.
    #[inline(always)]
    pub fn get(&self, operand: Use) -> Value {
        self.resolve(Value(self.pool[operand.0]))
    }

    #[inline(always)]
    pub fn set(&mut self, operand: Use, value: Value) {
        self.pool[operand.0] = value.0;
    }

    /// Every id operand. Labels, functions, strings and types count too, and have no type.
    #[inline(always)]
    pub fn uses(&self, inst: Value) -> Uses {
        self.uses_from(inst, 0)
    }

    /// The values of every id operand.
    #[inline(always)]
    pub fn operands(&self, inst: Value) -> Values<'_> {
        Values {
            s: self,
            uses: self.uses_from(inst, 0),
        }
    }

    /// Calls `visit` with each of `operands`, in fewer steps.
    #[inline(always)]
    pub fn for_each_operand(&self, inst: Value, mut visit: impl FnMut(Value)) {
        let node = &self[inst];
        let (words, mut at) = (self.pool.run(node.start, node.len as u32), 0);
        if let [first, second] = *words
            && node.ids.0 & 3 == 3
        {
            visit(self.resolve(Value(first)));
            return visit(self.resolve(Value(second)));
        }
        while at < words.len() {
            if node.ids.has(at) {
                visit(self.resolve(Value(words[at])));
            }
            at += 1;
        }
    }

    /// Whether `inst` has exactly `count` operands, all of them ids.
    #[inline(always)]
    pub fn has_arity(&self, inst: Value, count: u32) -> bool {
        let (node, all) = (&self[inst], (1 << count) - 1);
        node.len as u32 == count && node.ids.0 & all == all
    }

    #[inline(always)]
    pub(super) fn uses_from(&self, inst: Value, first: u32) -> Uses {
        let node = &self[inst];
        Uses {
            start: node.start,
            at: first,
            end: node.len as u32,
            ids: node.ids,
        }
    }

    /// Writes into each id operand what it stands for now. Hashing and comparing instructions need that.
    #[inline(always)]
    pub fn resolve_operands(&mut self, inst: Value) {
        let Node {
            start, len, ids, ..
        } = self[inst];
        let (words, aliases) = (
            self.pool.run_mut(start, len as u32),
            self.aliases.as_mut_slice(),
        );
        // Most instructions have two operands, which then take no loop.
        if let [first, second] = words
            && ids.0 & 3 == 3
        {
            (*first, *second) = (shorten(aliases, *first), shorten(aliases, *second));
            return;
        }
        let mut at = 0;
        while at < words.len() {
            if ids.has(at) {
                words[at] = shorten(aliases, words[at]);
            }
            at += 1;
        }
    }

    /// A hash of an instruction whose operands are resolved.
    #[inline(always)]
    pub fn hash(&self, inst: Value, salt: u32) -> u32 {
        let node = &self[inst];
        let mut hash = mix(mix(node.opcode as u32 ^ salt << 16, 0), node.ty.0);
        let mut words = self.pool.run(node.start, node.len as u32);
        if let [first, second] = *words {
            return mix(mix(hash, first), second);
        }
        while let [word, rest @ ..] = words {
            (hash, words) = (mix(hash, *word), rest);
        }
        hash
    }

    /// Whether two instructions with resolved operands compute the same, and are decorated alike.
    #[inline(always)]
    pub fn are_identical(&self, a: Value, b: Value) -> bool {
        let (first, second) = (&self[a], &self[b]);
        first.opcode == second.opcode
            && first.ty == second.ty
            && (first.flags ^ second.flags) & flag::DECORATIONS == 0
            && (first.annotations == second.annotations || !first.has(flag::SEALED))
            && self.have_same_operands(a, b)
    }

    /// Whether two instructions have the same resolved operands.
    #[inline(always)]
    pub fn have_same_operands(&self, a: Value, b: Value) -> bool {
        let (first, second, mut at) = (&self[a], &self[b], 0);
        if first.len != second.len {
            return false;
        }
        while at < first.len as u32 && self.pool[first.start + at] == self.pool[second.start + at] {
            at += 1;
        }
        at == first.len as u32
    }

    /// How many words an instruction with a type and a result takes.
    pub fn word_count(&self, inst: Value) -> u32 {
        3 + self[inst].len as u32
    }

    /// An operand word as it is stored.
    #[inline(always)]
    pub(super) fn word(&self, id: impl NodeId, at: u32) -> u32 {
        let node = &self.nodes[id.raw()];
        debug_assert!(at < node.len as u32, "operand {at} of {node:?}");
        self.pool[node.start + at]
    }

    #[inline(always)]
    pub(super) fn words(&self, id: impl NodeId) -> &[u32] {
        self.words_from(id, 0)
    }

    #[inline(always)]
    pub(super) fn words_from(&self, id: impl NodeId, first: u32) -> &[u32] {
        let node = &self.nodes[id.raw()];
        self.pool.run(node.start + first, node.len as u32 - first)
    }

    #[inline(always)]
    pub(super) fn set_word(&mut self, inst: Value, at: u32, word: u32) {
        let start = self[inst].start;
        self.pool[start + at] = word;
    }

    /// Appends a run of the pool to the pool.
    #[inline(always)]
    pub(super) fn copy_words(&mut self, start: u32, len: u32) {
        let (copy, mut at) = (self.pool.claim(len, 0), 0);
        while at < len {
            self.pool[copy + at] = self.pool[start + at];
            at += 1;
        }
    }

    /// Gives an instruction the words from `start` to the end of the pool as its operands.
    #[inline(always)]
    pub(super) fn take_words(&mut self, inst: Value, start: u32, ids: u32) {
        let len = self.pool.len() - start;
        self.overflowed |= len > MAX_OPERANDS;
        let node = &mut self[inst];
        (node.start, node.len, node.ids) = (
            start,
            if len > MAX_OPERANDS {
                MAX_OPERANDS - 2
            } else {
                len
            } as u16,
            IdMask(ids),
        );
    }

    /// Makes an instruction that is in no block yet. `ids` says which of `words` are ids.
    pub(super) fn make_raw(&mut self, op: Op, ty: super::Type, words: &[u32], ids: u32) -> Value {
        let inst = self.push_node(Node {
            ty,
            flags: if ty.is_none() { 0 } else { flag::RESULT },
            ..Node::EMPTY
        });
        self.set_op(inst, op);
        self.set_words(inst, words, ids);
        inst
    }

    pub(super) fn set_words(&mut self, inst: Value, words: &[u32], ids: u32) {
        let start = self.pool.len();
        self.pool.extend(words);
        self.take_words(inst, start, ids);
    }

    /// Adds an id operand after an instruction's others.
    pub(super) fn push_id(&mut self, inst: Value, id: u32) {
        let Node {
            start, len, ids, ..
        } = self[inst];
        let is_last = start + len as u32 == self.pool.len();
        let moved = if is_last { start } else { self.pool.len() };
        if !is_last {
            self.copy_words(start, len as u32);
        }
        self.pool.push(id);
        self.take_words(inst, moved, ids.0 | !0 << len.min(31));
    }
}
