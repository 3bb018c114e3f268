//! Works out a [`Cfg`], in one walk over the blocks in structured order.

use spirv::Op;

use super::{BlockInfo, Cfg};
use crate::opt::ir::views::{Branch, Phi};
use crate::opt::ir::{
    Block, BlockData, Func, Key, List, Marks, Position, Shader, Span, Table, Value,
};

/// The memory that the walk reuses.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// Blocks in structured order, of which some may be unreachable. Until the walk has passed a block, its position
    /// is its place here.
    candidates: Table<Position, Candidate>,
    /// One for each of `Cfg::successors`.
    edges: List<Edge>,
    /// Each has its target in its upper half, and its source in the lower.
    back_edges: List<u64>,
    seen: Marks<Block>,
    /// Blocks to visit, or with `true`, to finish.
    stack: List<(Block, bool)>,
    postorder: List<Block>,
    /// The stubs, and the blocks that have phis.
    to_prune: List<Position>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    block: Block,
    /// Whether a reachable header names it.
    is_named: bool,
    /// How many forward edges lead here from reachable blocks, and the last of them.
    edges_in: u32,
    last_edge: u32,
    position: Position,
}

impl Candidate {
    #[inline(always)]
    fn of(block: Block) -> Self {
        Self {
            block,
            is_named: false,
            edges_in: 0,
            last_edge: 0,
            position: Position::NONE,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: Position,
    /// The edge before it that leads to the same block.
    earlier: u32,
}

impl Cfg {
    /// Brings the analysis up to date. This drops unreachable blocks, and the phi operands for edges that are gone.
    #[inline(always)]
    pub fn refresh(&mut self, s: &mut Shader, function: Func) {
        if self.function != function || s[function].is_stale {
            self.analyse(s, function);
            self.commit(s, function);
        }
    }

    /// Like `refresh`, but also drops the stubs that `bypass` has left.
    #[inline(always)]
    pub fn compact(&mut self, s: &mut Shader, function: Func) {
        s[function].is_stale |= self.has_gaps;
        self.refresh(s, function);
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
        let scratch = &mut self.scratch;
        scratch.candidates.clear();
        if self.function == function && self.blocks_gained == s.blocks_gained() {
            for position in self.blocks.keys() {
                let block = self.blocks[position].block;
                scratch.candidates.push(Candidate::of(block));
            }
        } else {
            scratch.find_postorder(s, s[function].entry);
            while let Some(block) = scratch.postorder.pop() {
                s.set_position(block, scratch.candidates.push(Candidate::of(block)));
            }
        }
        (self.blocks_gained, self.has_gaps) = (s.blocks_gained(), false);
        self.number_blocks(s);
        self.add_back_edges();
        self.number_dominator_tree();
    }

    /// Keeps the candidates that are reached or named, and records their edges, dominators and constructs. What lies
    /// ahead of a block is recorded by its place among the candidates, and renumbered later.
    #[inline(never)]
    fn number_blocks(&mut self, s: &mut Shader) {
        self.blocks.clear();
        self.successors.clear();
        self.predecessors.clear();
        self.scratch.edges.clear();
        self.scratch.to_prune.clear();
        self.scratch.seen.clear();
        let mut nest = Nest::OUTSIDE;
        for place in self.scratch.candidates.keys() {
            let (at, candidate) = (self.blocks.next_key(), &mut self.scratch.candidates[place]);
            candidate.position = at;
            let Candidate {
                block,
                edges_in,
                last_edge,
                ..
            } = *candidate;
            let is_reachable = edges_in > 0 || place == Position::ENTRY;
            if !is_reachable && !candidate.is_named {
                continue;
            }
            if nest.merge == place {
                nest = self.nest_in(self[nest.header].parent);
            }
            let (first_in, first_out) = (self.predecessors.len(), self.successors.len());
            let (idom, in_continue) = (
                self.link(at, edges_in, last_edge),
                place >= nest.continues_from,
            );
            self.blocks.push(BlockInfo {
                block,
                is_reachable,
                parent: nest.header,
                depth: nest.depth,
                in_continue,
                idom,
                predecessors: (first_in, first_in + edges_in),
                successors: (first_out, first_out),
                ..BlockInfo::BLANK
            });
            let BlockData {
                terminator, kind, ..
            } = s.place_block(block, at, nest.depth, in_continue);
            if !is_reachable || s.has_phis(block) {
                self.scratch.to_prune.push(at);
            }
            if is_reachable {
                self.follow_edges(s, at, terminator);
                self.blocks[at].successors.1 = self.successors.len();
                if !kind.is_none() {
                    nest = self.open_construct(s, at);
                }
            }
        }
    }

    #[inline(always)]
    fn nest_in(&self, header: Position) -> Nest {
        if header.is_none() {
            Nest::OUTSIDE
        } else {
            Nest::within(header, &self[header])
        }
    }

    /// Points the `count` forward edges that end with `edge` at the block `at`, and lists their sources. Gives the
    /// nearest block that dominates each. Back edges cannot change a dominator in a reducible graph.
    #[inline(always)]
    fn link(&mut self, at: Position, count: u32, edge: u32) -> Position {
        if count != 1 {
            return self.link_several(at, count, edge);
        }
        let from = self.scratch.edges[edge].from;
        self.successors[edge] = at;
        self.predecessors.push(from);
        from
    }

    #[inline(never)]
    fn link_several(&mut self, at: Position, mut count: u32, mut edge: u32) -> Position {
        let (first, mut idom) = (self.predecessors.claim(count, at), Position::NONE);
        // Last first: in a long run of breaks, each is then a step or two from the answer so far.
        while count > 0 {
            count -= 1;
            let Edge { mut from, earlier } = self.scratch.edges[edge];
            (self.successors[edge], self.predecessors[first + count]) = (at, from);
            edge = earlier;
            while idom.is_some() && from != idom {
                if from > idom {
                    from = self[from].idom
                } else {
                    idom = self[idom].idom
                }
            }
            idom = from;
        }
        idom
    }

    #[inline(always)]
    fn follow_edges(&mut self, s: &Shader, at: Position, terminator: Value) {
        if s.is(terminator, Op::Branch)
            && let to = s.position(Branch(terminator).target(s))
            && to > at
        {
            self.add_forward_edge(at, to);
        } else {
            self.follow_any_edges(s, at, terminator);
        }
    }

    #[inline(never)]
    fn follow_any_edges(&mut self, s: &Shader, at: Position, terminator: Value) {
        let (first, mut targets) = (self.successors.len(), s.targets_of(terminator));
        while let Some(target) = targets.next(s) {
            let (to, scratch) = (s.position(target), &mut self.scratch);
            if to > at {
                let ahead = &scratch.candidates[to];
                if ahead.last_edge < first || ahead.edges_in == 0 {
                    self.add_forward_edge(at, to);
                }
            } else if scratch.seen.get(target) != Some(at.raw()) {
                scratch.seen.set(target, at.raw());
                scratch
                    .back_edges
                    .push((to.raw() as u64) << 32 | at.raw() as u64);
                scratch.edges.push(Edge {
                    from: at,
                    earlier: 0,
                });
                self.successors.push(to);
            }
        }
    }

    #[inline(always)]
    fn add_forward_edge(&mut self, from: Position, to: Position) {
        let ahead = &mut self.scratch.candidates[to];
        let earlier = ahead.last_edge;
        (ahead.last_edge, ahead.edges_in) = (self.successors.push(to), ahead.edges_in + 1);
        self.scratch.edges.push(Edge { from, earlier });
    }

    #[inline(never)]
    fn open_construct(&mut self, s: &mut Shader, at: Position) -> Nest {
        let info = &mut self.blocks[at];
        let data = *s.block(info.block);
        (info.kind, info.merge) = (data.kind, s.position(data.merge));
        self.scratch.candidates[info.merge].is_named = true;
        if data.kind.is_loop() {
            info.continue_target = s.position(data.continue_target);
            if info.continue_target == at {
                info.in_continue = true;
                s.set_nesting(info.block, info.depth, true);
            } else {
                self.scratch.candidates[info.continue_target].is_named = true;
            }
        }
        Nest::within(at, info)
    }

    /// Moves the predecessors of each block that back edges lead to where there is room for those too.
    fn add_back_edges(&mut self) {
        self.scratch.back_edges.sort();
        for edge in self.scratch.back_edges.iter() {
            let header = &mut self.blocks[Position::from_raw((edge >> 32) as u32)];
            if !header.is_cycle {
                let (start, end) = header.predecessors;
                (header.is_cycle, header.predecessors.0) = (true, self.predecessors.len());
                for old in Span::new(start, end) {
                    self.predecessors.push(self.predecessors[old]);
                }
            }
            header.predecessors.1 = self.predecessors.push(Position::from_raw(edge as u32)) + 1;
        }
        self.scratch.back_edges.clear();
    }

    /// Numbers the dominator tree, and renumbers the blocks that headers name.
    fn number_dominator_tree(&mut self) {
        // `subtree_end` counts the subtree at first, then follows the next free number in it.
        let (blocks, candidates) = (&mut self.blocks, &self.scratch.candidates);
        let mut upwards = blocks.keys();
        while let Some(at) = upwards.next_back() {
            let info = &mut blocks[at];
            if !info.kind.is_none() {
                info.merge = candidates[info.merge].position;
                if info.kind.is_loop() && info.continue_target > at {
                    info.continue_target = candidates[info.continue_target].position;
                }
            }
            let (idom, below) = (info.idom, info.subtree_end);
            if idom.is_some() {
                blocks[idom].subtree_end += below + 1;
            }
        }
        let entry = &mut blocks[Position::ENTRY];
        (entry.preorder, entry.subtree_end) = (0, 1);
        for at in blocks.keys() {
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
        let found = &mut s[function];
        found.order.clear();
        found.order.claim(self.len(), Block::NONE);
        for at in self.positions() {
            found.order[at.raw()] = self.block(at);
        }
        found.has_stubs = false;
        for place in self.scratch.to_prune.keys() {
            let at = self.scratch.to_prune[place];
            if self[at].is_reachable {
                self.prune_phis(s, at);
                continue;
            }
            s[function].has_stubs = true;
            s.make_stub(self.block(at));
        }
        (s[function].is_stale, self.function) = (false, function);
    }

    fn prune_phis(&mut self, s: &mut Shader, position: Position) {
        let (mut phi, mut is_marked) = (s.first(self.block(position)), false);
        let (start, end) = self[position].predecessors;
        let seen = &mut self.scratch.seen;
        while s.is(phi, Op::Phi) {
            if Phi(phi).incoming(s).len() != end - start {
                if !std::mem::replace(&mut is_marked, true) {
                    seen.clear();
                    for from in self.predecessors.iter_run(start, end) {
                        seen.set(self.blocks[from].block, 0);
                    }
                }
                Phi(phi).retain(s, |parent| seen.has(parent));
            }
            phi = s.following(phi);
        }
    }
}

/// The innermost construct around the walk. What lies ahead is given by its place among the candidates.
#[derive(Clone, Copy)]
struct Nest {
    header: Position,
    merge: Position,
    /// From here on, blocks are in a continue construct.
    continues_from: Position,
    depth: u32,
}

impl Nest {
    const OUTSIDE: Self = Self {
        header: Position::NONE,
        merge: Position::NONE,
        continues_from: Position::NONE,
        depth: 0,
    };

    #[inline(always)]
    fn within(header: Position, info: &BlockInfo) -> Self {
        Self {
            header,
            merge: info.merge,
            continues_from: if info.in_continue {
                header
            } else {
                info.continue_target
            },
            depth: info.depth + 1,
        }
    }
}

impl Scratch {
    #[inline(never)]
    fn find_postorder(&mut self, s: &mut Shader, entry: Block) {
        s.begin_search();
        self.stack.push((entry, false));
        while let Some((mut block, is_finished)) = self.stack.pop() {
            if is_finished {
                self.postorder.push(block);
                continue;
            }
            // The last block to be named is visited at once, without a turn on the stack.
            while block.is_some()
                && let Some(data) = s.meet(block)
            {
                self.stack.push((block, true));
                let mut targets = s.targets_of(data.terminator);
                block = Block::NONE;
                while let Some(target) = targets.next(s) {
                    self.defer(&mut block, target);
                }
                // Visited first, the merge block comes out after everything in the construct.
                if !data.kind.is_none() {
                    if data.kind.is_loop() {
                        self.defer(&mut block, data.continue_target);
                    }
                    self.defer(&mut block, data.merge);
                }
            }
        }
    }

    /// Makes `block` the next to be visited, ahead of the one that was.
    #[inline(always)]
    fn defer(&mut self, next: &mut Block, block: Block) {
        if next.is_some() {
            self.stack.push((*next, false));
        }
        *next = block;
    }
}
