//! Copies blocks, for inlining and unrolling.

use super::{Block, Cursor, Func, Marks, NodeId, Shader, Span, Value};

/// Copies code and points the copies at each other. Call `begin`, then `map`, `block` and `inst`, then `finish`.
#[derive(Debug, Default)]
pub(in crate::opt) struct Cloner {
    copies: Marks<u32>,
    first_node: u32,
    first_block: u32,
}

impl Cloner {
    pub fn begin(&mut self, s: &Shader) {
        self.copies.clear();
        (self.first_node, self.first_block) = (s.nodes.len(), s.blocks.len());
    }

    /// Makes the copies use `new` where the originals use `old`.
    #[inline(always)]
    pub fn map(&mut self, old: Value, new: Value) {
        self.copies.set(old.0, new.0);
    }

    /// What stands for `id` in the copy.
    #[inline(always)]
    pub fn copy_of<I: NodeId>(&self, s: &Shader, id: I) -> I {
        let id = s.resolve(id).raw();
        I::from_raw(self.copies.get_or(id, id))
    }

    /// Copies an instruction, into no block.
    #[inline(always)]
    pub fn inst(&mut self, s: &mut Shader, inst: Value) -> Value {
        let copy = s.duplicate(inst);
        self.map(inst, copy);
        copy
    }

    /// Copies a block into `function`.
    pub fn block(&mut self, s: &mut Shader, block: Block, function: Func) -> Block {
        let mut data = *s.block(block);
        (data.function, data.terminator) = (function, s.duplicate(data.terminator));
        let copy = s.push_block(data);
        self.copies.set(block.0, copy.0);
        let mut cursor = Cursor::over(block);
        while let Some(inst) = cursor.next(s) {
            let inst = self.inst(s, inst);
            Cursor::append(s, copy, inst);
        }
        copy
    }

    /// Points the copies at each other, and gives them.
    pub fn finish(&self, s: &mut Shader) -> Span<Value> {
        let copies = Span::new(Value(self.first_node), Value(s.nodes.len()));
        for copy in copies.clone() {
            for operand in s.uses(copy) {
                s.set(operand, self.copy_of(s, Value(s.pool[operand.0])));
            }
        }
        for index in Span::new(self.first_block, s.blocks.len()) {
            s.blocks[index].merge = self.copy_of(s, s.blocks[index].merge);
            s.blocks[index].continue_target = self.copy_of(s, s.blocks[index].continue_target);
        }
        copies
    }
}
