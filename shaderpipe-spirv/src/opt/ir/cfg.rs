//! One function's control flow: block order, edges, constructs and dominators.
//!
//! Blocks are numbered by position in structured order, where each construct is a run of positions that ends just
//! before its merge block, and every edge but a back edge leads forward.

use spirv::Op;

use super::{Construct, Marks, Shader, Table};
use crate::analysis::{Graph, NONE};
use crate::module::Id;

/// A block, as the analysis sees it. Its numbers are positions.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Place {
    pub label: Id,
    pub kind: Construct,
    /// False for a merge or continue block that only its header names. Such a stub is kept, but emptied.
    pub is_reachable: bool,
    /// Whether a back edge leads here.
    pub is_cycle: bool,
    pub in_continue: bool,
    pub merge: u32,
    pub continue_target: u32,
    /// The header of the innermost construct around the block. A header is outside its own.
    pub parent: u32,
    pub idom: u32,
    /// The range of preorder numbers that the block's dominator subtree has.
    pub enter: u32,
    pub leave: u32,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Cfg {
    pub places: Table<Place>,
    successors: Graph,
    predecessors: Graph,
    /// The function analysed, if the analysis is of the current module.
    function: Option<u32>,
    seen: Marks,
    stack: Vec<Id>,
    postorder: Vec<Id>,
}

/// Marks a stack entry as the end of a block's visit.
const LEAVING: u32 = 1 << 31;
const NAMED: u32 = 1;
const REACHED: u32 = 2;

impl Cfg {
    pub fn forget(&mut self) {
        self.function = None;
    }

    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.places.count()
    }

    #[inline(always)]
    pub fn label(&self, block: u32) -> Id {
        self.places[block].label
    }

    /// The blocks that branch here, each once, in ascending order.
    #[inline(always)]
    pub fn predecessors(&self, block: u32) -> &[u32] {
        self.predecessors.edges(block)
    }

    /// The blocks that this one branches to, each once.
    #[inline(always)]
    pub fn successors(&self, block: u32) -> &[u32] {
        self.successors.edges(block)
    }

    /// Whether every path to `b` passes `a`. False for stubs.
    #[inline(always)]
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        let (a, b) = (&self.places[a], &self.places[b]);
        a.enter <= b.enter && b.enter < a.leave
    }

    /// The header of the innermost construct around `block` whose kind `wanted` accepts, or `NONE`.
    pub fn enclosing(&self, block: u32, wanted: impl Fn(Construct) -> bool) -> u32 {
        let mut at = self.places[block].parent;
        while at != NONE && !wanted(self.places[at].kind) {
            at = self.places[at].parent;
        }
        at
    }

    /// Brings the analysis up to date. This drops unreachable blocks, and the phi operands for edges that are gone.
    #[inline(always)]
    pub fn refresh(&mut self, s: &mut Shader, function: u32) {
        if self.function != Some(function) || s.functions[function].is_stale {
            self.order_blocks(s, function);
            self.link(s);
            self.find_dominators();
            self.commit(s, function);
        }
    }

    /// Whether every cycle of a function is entered at one block, as all the passes assume. Changes nothing.
    pub fn is_reducible(&mut self, s: &mut Shader, function: u32) -> bool {
        self.function = None;
        self.order_blocks(s, function);
        self.link(s);
        self.find_dominators();
        (0..self.count()).all(|from| {
            self.successors(from)
                .iter()
                .all(|&to| to > from || self.dominates(to, from))
        })
    }

    fn order_blocks(&mut self, s: &mut Shader, function: u32) {
        let entry = s.functions[function].entry;
        self.seen.clear();
        self.postorder.clear();
        self.stack.push(entry);
        while let Some(label) = self.stack.pop() {
            if label & LEAVING != 0 {
                self.postorder.push(label ^ LEAVING);
            } else if !self.seen.has(label) {
                self.seen.set(label, 0);
                self.stack.push(label | LEAVING);
                s.each_target(label, |target| self.stack.push(target));
                // Visited first, the merge block comes out after everything in the construct.
                let block = s.block(label);
                match block.kind {
                    Construct::None => {}
                    Construct::Loop => self.stack.extend([block.continue_target, block.merge]),
                    _ => self.stack.push(block.merge),
                }
            }
        }

        self.places.clear();
        self.seen.set(entry, REACHED);
        while let Some(label) = self.postorder.pop() {
            let state = self.seen.get_or(label, 0);
            if state == 0 {
                continue;
            }
            let is_reachable = state & REACHED != 0;
            let block = s.block_mut(label);
            block.position = self.places.count();
            let (kind, merge, continue_target) = (block.kind, block.merge, block.continue_target);
            self.places.push(Place {
                label,
                kind: if is_reachable { kind } else { Construct::None },
                is_reachable,
                is_cycle: false,
                in_continue: false,
                merge: NONE,
                continue_target: NONE,
                parent: NONE,
                idom: NONE,
                enter: NONE,
                leave: 0,
            });
            if is_reachable {
                s.each_target(label, |target| self.seen.set(target, REACHED));
                for named in [merge, continue_target] {
                    if named != 0 {
                        self.seen.set(named, self.seen.get_or(named, 0) | NAMED);
                    }
                }
            }
        }
    }

    /// Records the edges and the nesting of constructs.
    fn link(&mut self, s: &Shader) {
        self.successors.clear();
        self.seen.clear();
        let mut parent = NONE;
        for at in 0..self.count() {
            let Place {
                label,
                kind,
                is_reachable,
                ..
            } = self.places[at];
            if is_reachable {
                s.each_target(label, |target| {
                    if self.seen.get_or(target, NONE) != at {
                        self.seen.set(target, at);
                        let to = s.block(target).position;
                        self.successors.push_edge(to);
                        self.places[to].is_cycle |= to <= at;
                    }
                });
            }
            self.successors.close_node();

            if parent != NONE && self.places[parent].merge == at {
                parent = self.places[parent].parent;
            }
            let in_continue = parent != NONE && {
                let around = &self.places[parent];
                around.in_continue || at >= around.continue_target
            };
            let (place, block) = (&mut self.places[at], s.block(label));
            (place.parent, place.in_continue) = (parent, in_continue);
            if !matches!(kind, Construct::None) {
                place.merge = s.block(block.merge).position;
                parent = at;
            }
            if matches!(kind, Construct::Loop) {
                place.continue_target = s.block(block.continue_target).position;
                place.in_continue |= place.continue_target == at;
            }
        }
        self.predecessors.reverse_of(&self.successors);
    }

    /// Back edges cannot change a dominator in a reducible graph, so one pass in order finds them all.
    fn find_dominators(&mut self) {
        let places = &mut self.places;
        for at in 1..places.count() {
            let (mut idom, mut from) = (NONE, self.predecessors.edges(at));
            // Last first: in a long run of breaks, each is then a step or two from the answer so far.
            while let &[ref rest @ .., mut other] = from {
                if other < at && idom == NONE {
                    idom = other;
                }
                while other < at && other != idom {
                    if other > idom {
                        other = places[other].idom
                    } else {
                        idom = places[idom].idom
                    }
                }
                from = rest;
            }
            places[at].idom = idom;
        }
        // `leave` counts the subtree at first, then follows the next free number in it.
        for at in (1..places.count()).rev() {
            let Place { idom, leave, .. } = places[at];
            if idom != NONE {
                places[idom].leave += leave + 1;
            }
        }
        (places[0].enter, places[0].leave) = (0, 1);
        for at in 1..places.count() {
            let Place {
                idom, leave: below, ..
            } = places[at];
            if idom != NONE {
                let enter = places[idom].leave;
                places[idom].leave += below + 1;
                (places[at].enter, places[at].leave) = (enter, enter + 1);
            }
        }
    }

    /// Writes what was found back to the function.
    fn commit(&mut self, s: &mut Shader, function: u32) {
        let mut order = std::mem::take(&mut s.functions[function].order);
        order.clear();
        let mut has_stubs = false;
        for at in 0..self.count() {
            let Place {
                label,
                is_reachable,
                in_continue,
                parent,
                ..
            } = self.places[at];
            order.push(label);
            let depth = if parent == NONE {
                0
            } else {
                s.block(self.label(parent)).depth + 1
            };
            let block = s.block_mut(label);
            (block.depth, block.in_continue) = (depth, in_continue);
            if !is_reachable {
                has_stubs = true;
                s.nodes[label].next = 0;
                s.set_construct(label, Construct::None, 0);
                s.rewrite(s.terminator(label), Op::Unreachable, &[]);
            } else if s.next_phi(label) != 0 {
                self.prune_phis(s, at);
            }
        }
        let found = &mut s.functions[function];
        (found.order, found.has_stubs, found.is_stale) = (order, has_stubs, false);
        self.function = Some(function);
    }

    fn prune_phis(&mut self, s: &mut Shader, block: u32) {
        let from = self.predecessors.edges(block);
        let (mut phi, mut is_marked) = (s.next_phi(self.label(block)), false);
        while phi != 0 {
            let len = s.arg_count(phi);
            if len as usize != 2 * from.len() {
                if !is_marked {
                    self.seen.clear();
                    from.iter()
                        .for_each(|&from| self.seen.set(self.places[from].label, 0));
                    is_marked = true;
                }
                let mut kept = 0;
                for at in (0..len).step_by(2) {
                    let (value, parent) = (s.arg(phi, at), s.value(phi, at + 1));
                    if self.seen.has(parent) {
                        s.set_arg(phi, kept, value);
                        s.set_arg(phi, kept + 1, parent);
                        kept += 2;
                    }
                }
                s.nodes[phi].len = kept as u16;
            }
            phi = s.next_phi(phi);
        }
    }
}
