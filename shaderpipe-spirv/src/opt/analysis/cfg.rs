//! One function's control flow: block order, edges, constructs and dominators.
//!
//! Blocks are numbered by position in structured order, where each construct is a run of positions that ends just
//! before its merge block, and every edge but a back edge leads forward.

use std::ops::Index;

use crate::opt::ir::views::Phi;
use crate::opt::ir::{
    Block, Construct, Cursor, Func, Items, Key, List, Marks, Position, Shader, Span, Table,
    Terminator,
};

/// A block, as the analysis sees it.
#[derive(Clone, Copy, Debug, Default)]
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
    pub idom: Position,
    /// Where the block comes in a preorder walk of the dominator tree, and where its subtree ends.
    pub preorder: u32,
    subtree_end: u32,
    /// Its runs of `Cfg::edges`.
    successors: (u32, u32),
    predecessors: (u32, u32),
}

/// Index it by a `Position` for that block's `BlockInfo`.
#[derive(Debug, Default)]
pub(in crate::opt) struct Cfg {
    blocks: Table<Position, BlockInfo>,
    edges: List<Position>,
    /// The function analysed, if the analysis is of the current module.
    function: Func,
    seen: Marks<Block>,
    /// Blocks to visit, or with `true`, to finish.
    stack: List<(Block, bool)>,
    postorder: List<Block>,
}

const NAMED: u32 = 1;
const REACHED: u32 = 2;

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
        self.find_postorder(s, s[function].entry);
        self.number_blocks(s, s[function].entry);
        self.link(s);
        self.find_dominators();
    }

    fn find_postorder(&mut self, s: &Shader, entry: Block) {
        self.seen.clear();
        self.postorder.clear();
        self.stack.push((entry, false));
        while let Some((block, is_finished)) = self.stack.pop() {
            if is_finished {
                self.postorder.push(block);
            } else if !self.seen.has(block) {
                self.seen.set(block, 0);
                self.stack.push((block, true));
                let mut targets = s.targets(block);
                while let Some(target) = targets.next(s) {
                    self.stack.push((target, false));
                }
                // Visited first, the merge block comes out after everything in the construct.
                let data = s.block(block);
                if data.kind.is_loop() {
                    self.stack.push((data.continue_target, false));
                }
                if !data.kind.is_none() {
                    self.stack.push((data.merge, false));
                }
            }
        }
    }

    fn number_blocks(&mut self, s: &mut Shader, entry: Block) {
        let blank = BlockInfo {
            preorder: u32::MAX,
            ..BlockInfo::default()
        };
        self.blocks.clear();
        self.seen.set(entry, REACHED);
        while let Some(block) = self.postorder.pop() {
            let state = self.seen.get_or(block, 0);
            if state == 0 {
                continue;
            }
            let (is_reachable, data) = (state & REACHED != 0, *s.block(block));
            let kind = if is_reachable {
                data.kind
            } else {
                Construct::None
            };
            s.set_position(
                block,
                self.blocks.push(BlockInfo {
                    block,
                    kind,
                    is_reachable,
                    ..blank
                }),
            );
            if is_reachable {
                let mut targets = s.targets(block);
                while let Some(target) = targets.next(s) {
                    self.seen.set(target, REACHED);
                }
                self.seen
                    .set(data.merge, self.seen.get_or(data.merge, 0) | NAMED);
                self.seen.set(
                    data.continue_target,
                    self.seen.get_or(data.continue_target, 0) | NAMED,
                );
            }
        }
    }

    /// Records the edges and the nesting of constructs.
    fn link(&mut self, s: &Shader) {
        self.edges.clear();
        self.seen.clear();
        let mut parent = Position::NONE;
        for at in self.positions() {
            let (
                BlockInfo {
                    block,
                    kind,
                    is_reachable,
                    ..
                },
                first,
            ) = (self[at], self.edges.len());
            let mut targets = s.targets(block);
            while is_reachable && let Some(target) = targets.next(s) {
                if self.seen.get_or(target, u32::MAX) != at.raw() {
                    self.seen.set(target, at.raw());
                    let to = s.position(target);
                    self.edges.push(to);
                    self.blocks[to].is_cycle |= to <= at;
                    // A count, until `link_back` gives it its run.
                    self.blocks[to].predecessors.1 += 1;
                }
            }
            if parent.is_some() && self[parent].merge == at {
                parent = self[parent].parent;
            }
            let in_continue = parent.is_some()
                && (self[parent].in_continue || at >= self[parent].continue_target);
            let (info, data) = (&mut self.blocks[at], s.block(block));
            (info.parent, info.in_continue, info.successors) =
                (parent, in_continue, (first, self.edges.len()));
            if !kind.is_none() {
                (info.merge, parent) = (s.position(data.merge), at);
            }
            if kind.is_loop() {
                info.continue_target = s.position(data.continue_target);
                info.in_continue |= info.continue_target == at;
            }
        }
        self.link_back();
    }

    fn link_back(&mut self) {
        let mut start = self.edges.len();
        self.edges.grow_to(2 * start, Position::NONE);
        for at in self.positions() {
            let run = &mut self.blocks[at].predecessors;
            (*run, start) = ((start, start), start + run.1);
        }
        for from in self.positions() {
            for edge in Span::new(self[from].successors.0, self[from].successors.1) {
                let run = &mut self.blocks[self.edges[edge]].predecessors;
                self.edges[run.1] = from;
                run.1 += 1;
            }
        }
    }

    /// Back edges cannot change a dominator in a reducible graph, so one pass in order finds them all.
    fn find_dominators(&mut self) {
        let rest = Span::new(Position::ENTRY.plus(1), self.blocks.next_key());
        for at in rest.clone() {
            let (mut idom, mut predecessors) = (Position::NONE, self.predecessors(at));
            // Last first: in a long run of breaks, each is then a step or two from the answer so far.
            while let Some(mut other) = predecessors.next_back() {
                if other < at && idom.is_none() {
                    idom = other;
                }
                while other < at && other != idom {
                    if other > idom {
                        other = self[other].idom
                    } else {
                        idom = self[idom].idom
                    }
                }
            }
            self.blocks[at].idom = idom;
        }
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
                parent,
                ..
            } = self[at];
            s[function].order.push(block);
            s.set_nesting(
                block,
                if parent.is_none() {
                    0
                } else {
                    s.block(self.block(parent)).depth + 1
                },
                in_continue,
            );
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
