//! Edits to blocks, branches and constructs. Each one that may change an edge marks the function's analysis stale.

use spirv::{LoopControl, Op, SelectionControl};

use super::views::Phi;
use super::{Block, BlockData, Construct, Cursor, Func, Node, Position, Shader, Type, Value, flag};

/// How a block that a pass makes or changes ends.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) enum Terminator {
    Branch(Block),
    Conditional {
        condition: Value,
        yes: Block,
        no: Block,
    },
    /// A switch with no case but its default.
    Switch {
        selector: Value,
        default: Block,
    },
    ReturnValue(Value),
    /// One with no operands, such as `OpReturn` or `OpUnreachable`.
    Bare(Op),
}

impl Terminator {
    pub const UNREACHABLE: Self = Self::Bare(Op::Unreachable);
}

/// The blocks that a terminator names, repeats included. It does not borrow the shader.
#[derive(Clone, Debug)]
pub(in crate::opt) struct Targets {
    /// Places in the pool.
    at: u32,
    end: u32,
    step: u32,
}

impl Targets {
    #[inline(always)]
    pub fn next(&mut self, s: &Shader) -> Option<Block> {
        if self.at >= self.end {
            return None;
        }
        self.at += self.step;
        Some(Block(s.pool[self.at - self.step]))
    }
}

impl Shader {
    #[inline(always)]
    pub fn block(&self, block: Block) -> &BlockData {
        &self.blocks[self.nodes[block.0].start]
    }

    #[inline(always)]
    pub(super) fn block_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[self.nodes[block.0].start]
    }

    /// Grows whenever a function gains a block.
    #[inline(always)]
    pub fn blocks_gained(&self) -> u32 {
        self.blocks.len() + self.moved_blocks
    }

    /// Begins a search, which has met no block yet.
    #[inline(always)]
    pub fn begin_search(&mut self) {
        self.searches += 1;
    }

    /// Gives a block's record, unless the search has met it before.
    #[inline(always)]
    pub fn meet(&mut self, block: Block) -> Option<BlockData> {
        let search = self.searches;
        let data = self.block_mut(block);
        if data.search == search {
            return None;
        }
        data.search = search;
        Some(*data)
    }

    /// Gives a block to another function. It joins that one's `order` once an edge leads to it.
    #[inline]
    pub fn move_block(&mut self, block: Block, function: Func) {
        self.block_mut(block).function = function;
        self.moved_blocks += 1;
    }

    /// The block's record, for a change to its edges.
    #[inline]
    fn edit_block(&mut self, block: Block) -> &mut BlockData {
        let function = self.block(block).function;
        self[function].is_stale = true;
        self.block_mut(block)
    }

    #[inline(always)]
    pub fn terminator(&self, block: Block) -> Value {
        self.block(block).terminator
    }

    #[inline(always)]
    pub fn position(&self, block: Block) -> Position {
        self[block].position
    }

    #[inline(always)]
    pub fn set_position(&mut self, block: Block, position: Position) {
        self[block].position = position;
    }

    /// Records how many constructs are around a block, and whether one is a continue construct.
    #[inline(always)]
    pub fn set_nesting(&mut self, block: Block, depth: u32, in_continue: bool) {
        let data = self.block_mut(block);
        (data.depth, data.in_continue) = (depth, in_continue);
    }

    /// Records a block's position and nesting, and gives its record.
    #[inline(always)]
    pub fn place_block(
        &mut self,
        block: Block,
        position: Position,
        depth: u32,
        in_continue: bool,
    ) -> BlockData {
        self[block].position = position;
        let data = self.block_mut(block);
        (data.depth, data.in_continue) = (depth, in_continue);
        *data
    }

    /// Makes the label `block` an empty block that ends as `data` says.
    #[inline]
    pub(super) fn define_block(&mut self, block: Block, data: BlockData) {
        let (number, node) = (self.blocks.push(data), &mut self.nodes[block.0]);
        (node.start, node.position) = (number, Position::NONE);
        (node.previous, node.next) = (Value(block.0), Value(block.0));
    }

    #[inline]
    pub(super) fn push_block(&mut self, data: BlockData) -> Block {
        let label = Node {
            op: Op::Label,
            opcode: Op::Label as u16,
            flags: flag::RESULT,
            ..Node::EMPTY
        };
        let block = Block(self.push_node(label).0);
        self.define_block(block, data);
        block
    }

    /// Makes an empty block. It joins the function's `order` once an edge leads to it.
    pub fn make_block(&mut self, function: Func, ending: Terminator) -> Block {
        let terminator = self.placeholder(Type::NONE);
        let block = self.push_block(BlockData {
            function,
            terminator,
            ..BlockData::default()
        });
        self.set_terminator(block, ending);
        block
    }

    /// Changes how a block ends. Phis are the caller's business, but those of lost edges are pruned later.
    pub fn set_terminator(&mut self, block: Block, ending: Terminator) {
        let inst = self.edit_block(block).terminator;
        let (op, words, count) = match ending {
            Terminator::Branch(target) => (Op::Branch, [target.0, 0, 0], 1),
            Terminator::Conditional { condition, yes, no } => {
                (Op::BranchConditional, [condition.0, yes.0, no.0], 3)
            }
            Terminator::Switch { selector, default } => (Op::Switch, [selector.0, default.0, 0], 2),
            Terminator::ReturnValue(value) => (Op::ReturnValue, [value.0, 0, 0], 1),
            Terminator::Bare(op) => (op, [0; 3], 0),
        };
        self.set_op(inst, op);
        self.set_words(inst, &words[..count], 7);
    }

    pub fn set_branch(&mut self, block: Block, target: Block) {
        self.set_terminator(block, Terminator::Branch(target));
    }

    /// Empties a block that nothing reaches, and takes away its edges.
    pub fn make_stub(&mut self, block: Block) {
        let mut cursor = Cursor::over(block);
        while let Some(inst) = cursor.next(self) {
            self.detach(inst);
        }
        self.clear_construct(block);
        self.set_terminator(block, Terminator::UNREACHABLE);
    }

    /// Makes a block head a construct, or none, with no hints.
    pub fn set_construct(&mut self, block: Block, kind: Construct, merge: Block) {
        let data = self.edit_block(block);
        (data.kind, data.merge, data.continue_target, data.hints) =
            (kind, merge, Block::NONE, Value::NONE);
    }

    pub fn clear_construct(&mut self, block: Block) {
        self.set_construct(block, Construct::None, Block::NONE);
    }

    pub fn set_merge(&mut self, header: Block, merge: Block) {
        self.edit_block(header).merge = merge;
    }

    pub fn set_continue_target(&mut self, header: Block, target: Block) {
        self.edit_block(header).continue_target = target;
    }

    /// Makes a block head a switch with one case, which anything inside can break out of.
    pub fn set_breakable(&mut self, block: Block, target: Block, merge: Block) {
        let selector = self.index_constant(0);
        self.set_terminator(
            block,
            Terminator::Switch {
                selector,
                default: target,
            },
        );
        self.set_construct(block, Construct::Switch, merge);
    }

    pub fn loop_control(&self, header: Block) -> LoopControl {
        LoopControl::from_bits_retain(
            self.block(header)
                .hints
                .expand()
                .map_or(0, |merge| self.word(merge, 2)),
        )
    }

    pub fn selection_control(&self, header: Block) -> SelectionControl {
        SelectionControl::from_bits_retain(
            self.block(header)
                .hints
                .expand()
                .map_or(0, |merge| self.word(merge, 1)),
        )
    }

    /// Whether `block` heads no construct, and can only go on to `target`.
    pub fn branches_to(&self, block: Block, target: Block) -> bool {
        let data = self.block(block);
        data.kind.is_none()
            && self.is(data.terminator, Op::Branch)
            && self.word(data.terminator, 0) == target.0
    }

    #[inline(always)]
    pub fn targets(&self, block: Block) -> Targets {
        self.targets_of(self.terminator(block))
    }

    #[inline(always)]
    pub fn targets_of(&self, terminator: Value) -> Targets {
        let node = &self[terminator];
        let (first, end, step) = match node.op {
            Op::Branch => (0, 1, 1),
            Op::BranchConditional => (1, 3, 1),
            // A case has one word or two before its label.
            Op::Switch => (1, node.len as u32, 3 - node.ids.has(3) as u32),
            _ => (0, 0, 1),
        };
        Targets {
            at: node.start + first,
            end: node.start + end,
            step,
        }
    }

    /// Sends a block's branches to `old` to `new` instead. Phis are the caller's business.
    pub fn retarget(&mut self, block: Block, old: Block, new: Block) {
        self.edit_block(block);
        let mut targets = self.targets(block);
        while let Some(target) = targets.next(self) {
            if target == old {
                self.pool[targets.at - targets.step] = new.0;
            }
        }
    }

    /// Tells every phi that what came from `old`, which nothing branches to any more, comes from `new` now.
    pub fn replace_block(&mut self, old: Block, new: Block) {
        self.aliases[old.0] = new.0;
    }

    /// Tells the phis of `block` that what came from `old` comes from `new` now.
    pub fn rename_parent(&mut self, block: Block, old: Block, new: Block) {
        let mut phis = Cursor::over(block);
        while let Some(phi) = phis.next_phi(self) {
            for incoming in Phi(phi).incoming(self) {
                if incoming.parent(self) == old {
                    incoming.set_parent(self, new);
                }
            }
        }
    }

    /// Appends `second`, which has no phis and no other predecessor, to `first`. A loop header stays one.
    pub fn merge_blocks(&mut self, first: Block, second: Block) {
        Cursor::bottom(first).splice(self, second, Cursor::top(self, second));
        self.replace_block(second, first);
        let (ending, data) = (*self.block(second), self.edit_block(first));
        data.terminator = ending.terminator;
        if !data.kind.is_loop() {
            (data.kind, data.merge, data.hints) = (ending.kind, ending.merge, ending.hints);
        }
    }

    /// Makes `to` end as `from` does, construct and nesting included. Phis are the caller's business.
    pub fn move_ending(&mut self, from: Block, to: Block) {
        *self.edit_block(to) = *self.block(from);
    }

    /// Moves all but the phis and the merge of a loop's header into a new block, and gives that. The phis of its
    /// successors still name the header.
    pub fn split_loop_header(&mut self, header: Block) -> Block {
        let BlockData {
            function,
            terminator,
            continue_target,
            ..
        } = *self.block(header);
        let body = self.push_block(BlockData {
            function,
            terminator,
            ..BlockData::default()
        });
        Cursor::bottom(body).splice(self, header, Cursor::after_phis(self, header));
        self.block_mut(header).terminator = self.placeholder(Type::NONE);
        self.set_branch(header, body);
        if continue_target == header {
            self.set_continue_target(header, body);
        }
        body
    }
}
