//! Copies blocks, for inlining and unrolling.

use super::{Marks, Node, Shader};
use crate::module::Id;

/// Copies code and points the copies at each other. Call `begin`, then `map`, `block` and `node`, then `finish`.
#[derive(Debug, Default)]
pub(in crate::opt) struct Cloner {
    copies: Marks,
    first_node: Id,
    first_block: u32,
}

impl Cloner {
    pub fn begin(&mut self, s: &Shader) {
        self.copies.clear();
        (self.first_node, self.first_block) = (s.nodes.count(), s.blocks.count());
    }

    /// Makes the copies use `new` where the originals use `old`.
    #[inline(always)]
    pub fn map(&mut self, old: Id, new: Id) {
        self.copies.set(old, new);
    }

    /// What stands for `id` in the copy.
    #[inline(always)]
    pub fn copy_of(&self, s: &Shader, id: Id) -> Id {
        let id = s.resolve(id);
        self.copies.get_or(id, id)
    }

    #[inline(always)]
    pub fn node(&mut self, s: &mut Shader, id: Id) -> Id {
        let copy = s.copy_node(id);
        self.copies.set(id, copy);
        copy
    }

    /// Copies a block, and gives the copy's label and last node.
    pub fn block(&mut self, s: &mut Shader, label: Id) -> (Id, Id) {
        let mut block = *s.block(label);
        block.terminator = s.copy_node(block.terminator);
        let copy = s.push_block(block);
        self.copies.set(label, copy);
        let (mut id, mut last) = (s.next(label), copy);
        while id != 0 {
            if !s.nodes[id].is_removed() {
                let node = self.node(s, id);
                s.nodes[last].next = node;
                last = node;
            }
            id = s.next(id);
        }
        (copy, last)
    }

    /// Points the copies at each other, and gives the range of their ids.
    pub fn finish(&self, s: &mut Shader) -> std::ops::Range<Id> {
        let mut id = self.first_node;
        while id < s.nodes.count() {
            let Node {
                start, len, ids, ..
            } = s.nodes[id];
            let mut at = 0;
            while at < len as u32 {
                if ids.has(at as usize) {
                    s.pool[start + at] = self.copy_of(s, s.pool[start + at]);
                }
                at += 1;
            }
            id += 1;
        }
        for index in self.first_block..s.blocks.count() {
            s.blocks[index].merge = self.copy_of(s, s.blocks[index].merge);
            s.blocks[index].continue_target = self.copy_of(s, s.blocks[index].continue_target);
        }
        self.first_node..id
    }
}
