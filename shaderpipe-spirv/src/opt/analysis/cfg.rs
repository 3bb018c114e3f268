//! One function's control flow: block order, edges, constructs and dominators.
//!
//! Blocks are numbered by position in structured order, where each construct is a run of positions that ends just
//! before its merge block, and every edge but a back edge leads forward. Dropping an edge, skipping ahead and merging
//! blocks all leave such an order true, so a new one is searched for only once a block has been made.

use std::ops::Index;

use crate::opt::ir::views::Phi;
use crate::opt::ir::{
    Block, Construct, Cursor, Func, Items, Key, List, Marks, Position, Shader, Span, Table,
    Terminator,
};

/// A block, as the analysis sees it.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct BlockInfo {
    pub block: Block,
    pub kind: Construct,
    /// False for a merge or continue block that only its header names. Such a stub is kept, but emptied.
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
    /// Its runs of `Cfg::edges`.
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
    edges: List<Position>,
    /// The function analysed, if the analysis is of the current module.
    function: Func,
    /// What `Shader::blocks_gained` was then.
    blocks_gained: u32,
    /// Blocks in structured order, of which some may be unreachable. Until `number_blocks` has passed a block, its
    /// position is its place here.
    candidates: Table<Position, Candidate>,
    seen: Marks<Block>,
    /// Blocks to visit, or with `true`, to finish.
    stack: List<(Block, bool)>,
    postorder: List<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    block: Block,
    /// Whether a reachable header names it.
    is_named: bool,
    /// How many forward edges lead here from reachable blocks.
    edges_in: u32,
    position: Position,
}

impl Candidate {
    #[inline(always)]
    fn of(block: Block) -> Self {
        Self {
            block,
            is_named: false,
            edges_in: 0,
            position: Position::NONE,
        }
    }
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
        self.edges.iter_run(start, end)
    }

    /// The blocks that this one branches to, each once.
    #[inline(always)]
    pub fn successors(&self, position: Position) -> Items<'_, Position> {
        let (start, end) = self[position].successors;
        self.edges.iter_run(start, end)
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

    /// Brings the analysis up to date. This drops unreachable blocks, and the phi operands for edges that are gone.
    #[inline(always)]
    pub fn refresh(&mut self, s: &mut Shader, function: Func) {
        if self.function != function || s[function].is_stale {
            self.analyse(s, function);
            self.commit(s, function);
        }
    }

    /// Whether every cycle of a function is entered at one block, as all the passes assume. It analyses the function,
    /// but changes no code.
    pub fn is_reducible(&mut self, s: &mut Shader, function: Func) -> bool {
        self.forget();
        self.analyse(s, function);
        self.positions().all(|from| {
            self.successors(from)
                .all(|to| to > from || self.dominates(to, from))
        })
    }

    fn analyse(&mut self, s: &mut Shader, function: Func) {
        self.candidates.clear();
        if self.function == function && self.blocks_gained == s.blocks_gained() {
            for position in self.positions() {
                self.candidates.push(Candidate::of(self.block(position)));
            }
        } else {
            self.find_postorder(s, s[function].entry);
            while let Some(block) = self.postorder.pop() {
                s.set_position(block, self.candidates.push(Candidate::of(block)));
            }
        }
        self.blocks_gained = s.blocks_gained();
        self.number_blocks(s);
        self.link();
        self.number_dominator_tree();
    }

    fn find_postorder(&mut self, s: &Shader, entry: Block) {
        self.seen.clear();
        self.stack.push((entry, false));
        while let Some((block, is_finished)) = self.stack.pop() {
            if is_finished {
                self.postorder.push(block);
            } else if !self.seen.has(block) {
                self.seen.set(block, 0);
                self.stack.push((block, true));
                let (data, mut targets) = (s.block(block), s.targets(block));
                while let Some(target) = targets.next(s) {
                    self.stack.push((target, false));
                }
                // Visited first, the merge block comes out after everything in the construct.
                if data.kind.is_loop() {
                    self.stack.push((data.continue_target, false));
                }
                if !data.kind.is_none() {
                    self.stack.push((data.merge, false));
                }
            }
        }
    }

    /// Keeps the candidates that are reached or named, and records their edges and the nesting of constructs. What
    /// lies ahead of a block is recorded by its place among the candidates, for `link` to renumber.
    fn number_blocks(&mut self, s: &mut Shader) {
        self.blocks.clear();
        self.edges.clear();
        self.seen.clear();
        let mut parent = Position::NONE;
        for place in self.candidates.keys() {
            let Candidate {
                block,
                is_named,
                edges_in,
                ..
            } = self.candidates[place];
            let is_reachable = edges_in > 0 || place == Position::ENTRY;
            if !is_reachable && !is_named {
                continue;
            }
            if parent.is_some() && self[parent].merge == place {
                parent = self[parent].parent;
            }
            let first = self.edges.len();
            let mut info = BlockInfo {
                block,
                is_reachable,
                parent,
                successors: (first, first),
                // A count, until `link` gives it its run.
                predecessors: (0, edges_in),
                ..BlockInfo::BLANK
            };
            if parent.is_some() {
                let around = &self[parent];
                info.in_continue = around.in_continue || place >= around.continue_target;
                info.depth = around.depth + 1;
            }
            let at = self.blocks.push(info);
            self.candidates[place].position = at;
            s.set_position(block, at);
            if is_reachable {
                self.follow_edges(s, at);
                if self.open_construct(s, at) {
                    parent = at;
                }
            }
        }
    }

    #[inline(always)]
    fn follow_edges(&mut self, s: &Shader, at: Position) {
        let mut targets = s.targets(self.block(at));
        while let Some(target) = targets.next(s) {
            if self.seen.get_or(target, u32::MAX) == at.raw() {
                continue;
            }
            self.seen.set(target, at.raw());
            let to = s.position(target);
            self.edges.push(to);
            if to > at {
                self.candidates[to].edges_in += 1;
            } else {
                let header = &mut self.blocks[to];
                (header.is_cycle, header.predecessors.1) = (true, header.predecessors.1 + 1);
            }
        }
        self.blocks[at].successors.1 = self.edges.len();
    }

    /// Says whether the block heads a construct.
    #[inline(always)]
    fn open_construct(&mut self, s: &Shader, at: Position) -> bool {
        let info = &mut self.blocks[at];
        let data = s.block(info.block);
        if data.kind.is_none() {
            return false;
        }
        (info.kind, info.merge) = (data.kind, s.position(data.merge));
        self.candidates[info.merge].is_named = true;
        if data.kind.is_loop() {
            info.continue_target = s.position(data.continue_target);
            info.in_continue |= info.continue_target == at;
            self.candidates[info.continue_target].is_named = true;
        }
        true
    }

    /// Records predecessors and immediate dominators.
    fn link(&mut self) {
        let mut start = self.edges.claim(self.edges.len(), Position::NONE);
        for at in self.positions() {
            let run = &mut self.blocks[at].predecessors;
            (*run, start) = ((start, start), start + run.1);
        }
        for at in self.positions() {
            let idom = self.common_dominator(at);
            let info = &mut self.blocks[at];
            info.idom = idom;
            if !info.kind.is_none() {
                info.merge = self.candidates[info.merge].position;
                if info.kind.is_loop() && info.continue_target > at {
                    info.continue_target = self.candidates[info.continue_target].position;
                }
            }
            for edge in Span::new(info.successors.0, info.successors.1) {
                let mut to = self.edges[edge];
                if to > at {
                    to = self.candidates[to].position;
                    self.edges[edge] = to;
                }
                let run = &mut self.blocks[to].predecessors;
                self.edges[run.1] = at;
                run.1 += 1;
            }
        }
    }

    /// The nearest block that dominates each predecessor so far. Back edges come later, but they cannot change a
    /// dominator in a reducible graph.
    #[inline(always)]
    fn common_dominator(&self, position: Position) -> Position {
        // Last first: in a long run of breaks, each is then a step or two from the answer so far.
        let mut predecessors = self.predecessors(position);
        let Some(mut idom) = predecessors.next_back() else {
            return Position::NONE;
        };
        while let Some(mut other) = predecessors.next_back() {
            while other != idom {
                if other > idom {
                    other = self[other].idom
                } else {
                    idom = self[idom].idom
                }
            }
        }
        idom
    }

    fn number_dominator_tree(&mut self) {
        let rest = Span::new(Position::ENTRY.plus(1), self.blocks.next_key());
        // `subtree_end` counts the subtree at first, then follows the next free number in it.
        let (blocks, mut upwards) = (&mut self.blocks, rest.clone());
        while let Some(at) = upwards.next_back() {
            let (idom, below) = (blocks[at].idom, blocks[at].subtree_end);
            if idom.is_some() {
                blocks[idom].subtree_end += below + 1;
            }
        }
        (
            blocks[Position::ENTRY].preorder,
            blocks[Position::ENTRY].subtree_end,
        ) = (0, 1);
        for at in rest {
            let (idom, below) = (blocks[at].idom, blocks[at].subtree_end);
            if idom.is_some() {
                let preorder = blocks[idom].subtree_end;
                blocks[idom].subtree_end += below + 1;
                (blocks[at].preorder, blocks[at].subtree_end) = (preorder, preorder + 1);
            }
        }
    }

    /// Writes what was found back to the function.
    fn commit(&mut self, s: &mut Shader, function: Func) {
        s[function].order.clear();
        s[function].has_stubs = false;
        for at in self.positions() {
            let BlockInfo {
                block,
                is_reachable,
                in_continue,
                depth,
                ..
            } = self[at];
            s[function].order.push(block);
            s.set_nesting(block, depth, in_continue);
            if !is_reachable {
                s[function].has_stubs = true;
                let mut cursor = Cursor::over(block);
                while let Some(inst) = cursor.next(s) {
                    s.detach(inst);
                }
                s.clear_construct(block);
                s.set_terminator(block, Terminator::UNREACHABLE);
            } else if s.has_phis(block) {
                self.prune_phis(s, at);
            }
        }
        (s[function].is_stale, self.function) = (false, function);
    }

    fn prune_phis(&mut self, s: &mut Shader, position: Position) {
        let (mut phis, mut is_marked) = (Cursor::over(self.block(position)), false);
        while let Some(phi) = phis.next_phi(s) {
            if Phi(phi).incoming(s).len() != self.predecessors(position).len() {
                if !std::mem::replace(&mut is_marked, true) {
                    self.seen.clear();
                    for edge in
                        Span::new(self[position].predecessors.0, self[position].predecessors.1)
                    {
                        self.seen.set(self.block(self.edges[edge]), 0);
                    }
                }
                Phi(phi).retain(s, |parent| self.seen.has(parent));
            }
        }
    }
}
