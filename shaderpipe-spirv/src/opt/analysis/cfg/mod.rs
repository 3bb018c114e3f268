//! One function's control flow: block order, edges, constructs and dominators.
//!
//! Blocks are numbered by position in structured order, where each construct is a run of positions that ends just
//! before its merge block, and every edge but a back edge leads forward. Dropping an edge, skipping ahead and merging
//! blocks all leave such an order true, so a new one is searched for only once a block has been made.

mod build;
mod edit;

use std::ops::Index;

use crate::opt::ir::{Block, Construct, Cursor, Func, Items, List, Position, Shader, Span, Table};

/// A block, as the analysis sees it.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct BlockInfo {
    pub block: Block,
    pub kind: Construct,
    /// False for a merge or continue block that only its header names, and for what `Cfg::bypass` has cut off. Such a
    /// stub is kept, but emptied.
    pub is_reachable: bool,
    /// Whether a back edge leads here.
    pub is_cycle: bool,
    pub in_continue: bool,
    pub merge: Position,
    pub continue_target: Position,
    /// The header of the innermost construct around the block. A header is outside its own.
    pub parent: Position,
    depth: u32,
    pub idom: Position,
    /// Where the block comes in a preorder walk of the dominator tree, and where its subtree ends.
    pub preorder: u32,
    subtree_end: u32,
    /// Its runs of the `Cfg`'s lists.
    successors: (u32, u32),
    predecessors: (u32, u32),
}

impl BlockInfo {
    const BLANK: Self = Self {
        block: Block::NONE,
        kind: Construct::None,
        is_reachable: false,
        is_cycle: false,
        in_continue: false,
        merge: Position::NONE,
        continue_target: Position::NONE,
        parent: Position::NONE,
        depth: 0,
        idom: Position::NONE,
        preorder: u32::MAX,
        subtree_end: 0,
        successors: (0, 0),
        predecessors: (0, 0),
    };
}

/// Index it by a `Position` for that block's `BlockInfo`.
#[derive(Debug, Default)]
pub(in crate::opt) struct Cfg {
    blocks: Table<Position, BlockInfo>,
    successors: List<Position>,
    predecessors: List<Position>,
    /// The function analysed, if the analysis is of the current module.
    function: Func,
    /// What `Shader::blocks_gained` was then.
    blocks_gained: u32,
    /// Whether `bypass` has left stubs.
    has_gaps: bool,
    scratch: build::Scratch,
}

impl Index<Position> for Cfg {
    type Output = BlockInfo;

    #[inline(always)]
    fn index(&self, position: Position) -> &BlockInfo {
        &self.blocks[position]
    }
}

impl Cfg {
    pub fn forget(&mut self) {
        self.function = Func::NONE;
    }

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.blocks.len()
    }

    #[inline(always)]
    pub fn positions(&self) -> Span<Position> {
        self.blocks.keys()
    }

    /// The blocks of the construct that `header` heads, itself included.
    #[inline(always)]
    pub fn construct(&self, header: Position) -> Span<Position> {
        Span::new(header, self[header].merge)
    }

    #[inline(always)]
    pub fn block(&self, position: Position) -> Block {
        self.blocks[position].block
    }

    /// The blocks that branch here, each once, in ascending order.
    #[inline(always)]
    pub fn predecessors(&self, position: Position) -> Items<'_, Position> {
        let (start, end) = self[position].predecessors;
        self.predecessors.iter_run(start, end)
    }

    /// The blocks that this one branches to, each once.
    #[inline(always)]
    pub fn successors(&self, position: Position) -> Items<'_, Position> {
        let (start, end) = self[position].successors;
        self.successors.iter_run(start, end)
    }

    /// Whether one arm of a construct branches either to another arm or onward, with no merge instruction. That is
    /// structured only for as long as the header names both arms.
    pub fn arm_may_fall_through(&self, header: Position) -> bool {
        let merge = self[header].merge;
        let is_bare_fork = |from: Position| {
            let inside = self.successors(from).filter(|&to| to < merge);
            from > header && self[from].kind.is_none() && inside.count() > 1
        };
        !self[header].kind.is_none()
            && self
                .successors(header)
                .any(|arm| arm > header && arm < merge && self.predecessors(arm).any(is_bare_fork))
    }

    /// Whether every path to `b` passes `a`. False for stubs.
    #[inline(always)]
    pub fn dominates(&self, a: Position, b: Position) -> bool {
        let (a, b) = (&self[a], &self[b]);
        a.preorder <= b.preorder && b.preorder < a.subtree_end
    }

    /// The header of the innermost construct around `position` whose kind `wanted` accepts, or `NONE`.
    pub fn enclosing(&self, position: Position, wanted: impl Fn(Construct) -> bool) -> Position {
        let mut at = self[position].parent;
        while at.is_some() && !wanted(self[at].kind) {
            at = self[at].parent;
        }
        at
    }

    /// Records in each instruction of the function the position of its block.
    pub fn number_instructions(&self, s: &mut Shader) {
        for position in self.positions() {
            let mut cursor = Cursor::over(self.block(position));
            while let Some(inst) = cursor.next(s) {
                s[inst].position = position;
            }
        }
    }
}
