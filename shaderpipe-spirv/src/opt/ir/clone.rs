//! Copies blocks, for inlining and unrolling.

use spirv::Op;

use super::{Block, BlockData, Func, List, Marks, NodeId, Scan, Shader, Span, Value};
use crate::opt::semantics::Effect;

/// Copies code and points the copies at each other. Call `begin`, then `map`, `block` and `inst`, then `finish`.
/// A block must be copied after those that dominate it.
#[derive(Debug, Default)]
pub(in crate::opt) struct Cloner {
    copies: Marks<u32>,
    /// The copies that may name what has not been copied yet.
    unfinished: List<Value>,
    /// The copies that head a construct.
    headers: List<Block>,
    first_node: u32,
}

impl Cloner {
    pub fn begin(&mut self, s: &Shader) {
        self.copies.clear();
        self.unfinished.clear();
        self.headers.clear();
        self.first_node = s.nodes.len();
    }

    /// Makes the copies use `new` where the originals use `old`.
    #[inline(always)]
    pub fn map(&mut self, old: Value, new: Value) {
        self.copies.set(old.0, new.0);
    }

    /// What stands for `id` in the copy.
    #[inline(always)]
    pub fn copy_of<I: NodeId>(&self, s: &Shader, id: I) -> I {
        I::from_raw(self.word_for(&s.aliases, id.raw()))
    }

    #[inline(always)]
    fn word_for(&self, aliases: &List<u32>, mut id: u32) -> u32 {
        while aliases[id] != id {
            id = aliases[id];
        }
        self.copies.get_or(id, id)
    }

    /// Copies an instruction, into no block.
    #[inline(always)]
    pub fn inst(&mut self, s: &mut Shader, inst: Value) -> Value {
        let copy = s.duplicate(inst);
        self.map(inst, copy);
        self.unfinished.push(copy);
        copy
    }

    /// Copies a block into `function`.
    #[inline(always)]
    pub fn block(&mut self, s: &mut Shader, block: Block, function: Func) -> Block {
        let copy = s.push_block(BlockData {
            function,
            ..BlockData::default()
        });
        self.append(s, block, copy);
        copy
    }

    /// Copies a block to the end of `copy`, which then stands for it and ends as it does.
    pub fn append(&mut self, s: &mut Shader, block: Block, copy: Block) {
        let mut data = *s.block(block);
        data.terminator = s.duplicate(data.terminator);
        self.unfinished.push(data.terminator);
        if !data.kind.is_none() {
            self.headers.push(copy);
        }
        let own = s.block_mut(copy);
        *own = BlockData {
            function: own.function,
            ..data
        };
        self.copies.set(block.0, copy.0);
        let (mut scan, mut last) = (Scan::over(s, block), s[copy].previous);
        s[last].next = Value(s.nodes.len());
        while let Some(inst) = scan.next(s) {
            let new = Value(s.aliases.push(s.nodes.len()));
            let node = s.nodes.push_copy(inst.0);
            let (start, ids) = (node.start, node.ids);
            // The copies are made one after another, so the next one's id is known.
            (node.start, node.previous, node.next) = (s.pool.len(), last, Value(new.0 + 1));
            let (old, words) = s.pool.claim_beside(start, node.len as u32, 0);
            if matches!(node.effect, Effect::Phi | Effect::Debug)
                || node.is(Op::ExtInstWithForwardRefsKHR)
            {
                words.copy_from_slice(old);
                self.unfinished.push(new);
            } else if let ([first, second], [new_first, new_second]) = (old, &mut *words)
                && ids.0 & 3 == 3
            {
                (*new_first, *new_second) = (
                    self.word_for(&s.aliases, *first),
                    self.word_for(&s.aliases, *second),
                );
            } else {
                let mut at = 0;
                while at < old.len() {
                    words[at] = if ids.has(at) {
                        self.word_for(&s.aliases, old[at])
                    } else {
                        old[at]
                    };
                    at += 1;
                }
            }
            self.map(inst, new);
            last = new;
        }
        (s[last].next, s[copy].previous) = (Value(copy.0), last);
    }

    /// Points the copies at each other, and gives them.
    pub fn finish(&self, s: &mut Shader) -> Span<Value> {
        let copies = Span::new(Value(self.first_node), Value(s.nodes.len()));
        for copy in self.unfinished.iter() {
            for operand in s.uses(copy) {
                s.set(operand, self.copy_of(s, Value(s.pool[operand.0])));
            }
        }
        for header in self.headers.iter() {
            let data = s.block(header);
            let named = (
                self.copy_of(s, data.merge),
                self.copy_of(s, data.continue_target),
            );
            let data = s.block_mut(header);
            (data.merge, data.continue_target) = named;
        }
        copies
    }
}
