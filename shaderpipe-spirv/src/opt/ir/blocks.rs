//! Edits to blocks, branches and phis.

use spirv::Op;

use super::{Block, Construct, Node, Shader, flag};
use crate::grammar::Effect;
use crate::module::Id;

impl Shader {
    #[inline(always)]
    pub fn block(&self, label: Id) -> &Block {
        &self.blocks[self.nodes[label].start]
    }

    #[inline(always)]
    pub fn block_mut(&mut self, label: Id) -> &mut Block {
        &mut self.blocks[self.nodes[label].start]
    }

    #[inline(always)]
    pub fn terminator(&self, label: Id) -> Id {
        self.block(label).terminator
    }

    /// Makes an empty block that ends as `block` says, and gives its label.
    pub fn push_block(&mut self, block: Block) -> Id {
        let start = self.blocks.add(block);
        self.push_node(Node {
            op: Op::Label,
            opcode: Op::Label as u16,
            start,
            flags: flag::RESULT,
            ..Node::EMPTY
        })
    }

    /// Makes an empty block that ends in `op`, and gives its label.
    pub fn make_block(&mut self, op: Op, args: &[u32]) -> Id {
        let terminator = self.make(op, 0, args);
        self.push_block(Block {
            terminator,
            ..Block::default()
        })
    }

    /// Makes a block end in a plain branch.
    pub fn set_branch(&mut self, label: Id, target: Id) {
        self.rewrite(self.terminator(label), Op::Branch, &[target]);
    }

    /// Makes a block head a construct, or none, with no hints.
    pub fn set_construct(&mut self, label: Id, kind: Construct, merge: Id) {
        let block = self.block_mut(label);
        (block.kind, block.merge, block.continue_target, block.hints) = (kind, merge, 0, 0);
    }

    /// Makes a block head a switch with one case, which anything inside can break out of.
    pub fn set_breakable(&mut self, label: Id, target: Id, merge: Id) {
        let zero = self.index_constant(0);
        self.rewrite(self.terminator(label), Op::Switch, &[zero, target]);
        self.set_construct(label, Construct::Switch, merge);
    }

    /// The operands of a terminator that may be labels, as a range. In a switch, only the ids among them are.
    #[inline(always)]
    pub fn target_range(&self, terminator: Id) -> (u32, u32) {
        match self.op(terminator) {
            Op::Branch => (0, 1),
            Op::BranchConditional => (1, 3),
            Op::Switch => (1, self.arg_count(terminator)),
            _ => (0, 0),
        }
    }

    /// Calls `visit` with each label that a block branches to, repeats included.
    #[inline(always)]
    pub fn each_target(&self, label: Id, mut visit: impl FnMut(Id)) {
        let terminator = self.terminator(label);
        let (mut at, end) = self.target_range(terminator);
        while at < end {
            if self.nodes[terminator].ids.has(at as usize) {
                visit(self.arg(terminator, at));
            }
            at += 1;
        }
    }

    /// Sends a block's branches to `old` to `new` instead. Phis are the caller's business.
    pub fn retarget(&mut self, label: Id, old: Id, new: Id) {
        let terminator = self.terminator(label);
        let (first, end) = self.target_range(terminator);
        for at in first..end {
            if self.nodes[terminator].ids.has(at as usize) && self.arg(terminator, at) == old {
                self.set_arg(terminator, at, new);
            }
        }
    }

    /// The next phi of the block after `id`, which is its label or one of its phis. Zero if there are no more.
    #[inline(always)]
    pub fn next_phi(&self, mut id: Id) -> Id {
        loop {
            id = self.next(id);
            if id == 0 || matches!(self.op(id), Op::Phi) {
                return id;
            }
            if !self.nodes[id].is_removed() {
                return 0;
            }
        }
    }

    /// The node after which a block's first instruction goes: its last phi, or its label.
    pub fn last_phi(&self, label: Id) -> Id {
        let mut last = label;
        while self.next_phi(last) != 0 {
            last = self.next_phi(last);
        }
        last
    }

    /// Calls `visit` with each instruction in a function's blocks, terminators too. `order` must be fresh.
    pub fn each_node(&mut self, function: u32, mut visit: impl FnMut(&mut Self, Id)) {
        for at in 0..self.functions[function].order.len() {
            let label = self.functions[function].order[at];
            let mut id = self.next(label);
            while id != 0 {
                let next = self.next(id);
                visit(self, id);
                id = next;
            }
            visit(self, self.terminator(label));
        }
    }

    /// The nodes of a block, without its label and terminator.
    pub fn block_nodes(&self, label: Id) -> impl Iterator<Item = Id> {
        let after = |&id: &Id| Some(self.next(id)).filter(|&next| next != 0);
        std::iter::successors(after(&label), after).filter(|&id| !self.nodes[id].is_removed())
    }

    /// How many instructions a block has, with its label and terminator but without debug information.
    pub fn block_size(&self, label: Id) -> u32 {
        2 + self
            .block_nodes(label)
            .filter(|&id| !matches!(self.nodes[id].effect, Effect::Debug))
            .count() as u32
    }

    /// The last node of the list that `id` is in.
    pub fn last_node(&self, mut id: Id) -> Id {
        while self.next(id) != 0 {
            id = self.next(id);
        }
        id
    }

    /// The value that `phi` takes from `parent`.
    pub fn phi_value(&self, phi: Id, parent: Id) -> Option<Id> {
        let pair = self
            .args(phi)
            .as_chunks::<2>()
            .0
            .iter()
            .find(|pair| self.resolve(pair[1]) == parent)?;
        Some(self.resolve(pair[0]))
    }

    /// Tells the phis of `label` that what came from `old` comes from `new` now.
    pub fn rename_parent(&mut self, label: Id, old: Id, new: Id) {
        let mut phi = self.next_phi(label);
        while phi != 0 {
            for at in (1..self.arg_count(phi)).step_by(2) {
                if self.value(phi, at) == old {
                    self.set_arg(phi, at, new);
                }
            }
            phi = self.next_phi(phi);
        }
    }

    /// Moves all but the phis and the merge of a loop's header into a new block, and gives its label. The phis of
    /// its successors still name the header.
    pub fn split_loop_header(&mut self, header: Id) -> Id {
        let block = *self.block(header);
        let body = self.push_block(Block {
            terminator: block.terminator,
            ..Block::default()
        });
        let last_phi = self.last_phi(header);
        self.nodes[body].next = std::mem::take(&mut self.nodes[last_phi].next);
        self.block_mut(header).terminator = self.make(Op::Branch, 0, &[body]);
        if block.continue_target == header {
            self.block_mut(header).continue_target = body;
        }
        body
    }
}
