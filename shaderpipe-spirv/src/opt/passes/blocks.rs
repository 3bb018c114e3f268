//! Cleans the control-flow graph: skips empty blocks, dissolves constructs that no longer choose anything, and
//! merges blocks that follow each other.

use spirv::Op;

use super::selects;
use crate::analysis::NONE;
use crate::grammar::Effect;
use crate::opt::ir::{Cfg, Construct, Place, Shader, Table};
use crate::opt::plan::Steps;

/// What this pass has made of a block. The analysis that it started from is not kept up to date.
#[derive(Clone, Copy, Debug)]
struct State {
    /// The header that names it as its merge block, or `NONE`.
    merge_of: u32,
    continue_of: u32,
    edges_in: u32,
    /// The block whose terminator now has its edges: itself, unless it was skipped or merged.
    owner: u32,
    is_dissolved: bool,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Cleaner {
    states: Table<State>,
}

/// What a run of the cleaner leaves to do.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Leftovers {
    /// It made selections, which may simplify.
    pub values: bool,
    /// It changed the nesting of constructs, so that running it again may do more.
    pub constructs: bool,
}

impl Cleaner {
    /// Without `Steps::BLOCKS` it only dissolves, which a folded branch needs to be valid again.
    pub fn run(&mut self, s: &mut Shader, cfg: &Cfg, function: u32, steps: Steps) -> Leftovers {
        let mut left = Leftovers::default();
        if cfg.count() == 1 {
            return left;
        }
        self.begin(cfg);
        let mut changed = false;
        for header in (0..cfg.count()).rev() {
            let place = &cfg.places[header];
            if steps.has(Steps::SELECTS) && selects::convert(s, cfg, header) {
                let merge = &mut self.states[place.merge];
                (merge.merge_of, merge.edges_in) = (NONE, 1);
                cfg.successors(header)
                    .iter()
                    .filter(|&&arm| arm != place.merge)
                    .for_each(|&arm| self.states[arm].owner = header);
                self.states[header].is_dissolved = true;
                (left.values, changed) = (true, true);
                continue;
            }
            if steps.has(Steps::BLOCKS) && cfg.successors(header).len() > 1 {
                changed |= self.skip_empty_successors(s, cfg, header);
            }
            if !matches!(place.kind, Construct::None) && self.dissolve(s, cfg, header) {
                left.constructs |= place.parent != NONE;
                changed = true;
            }
        }
        if steps.has(Steps::BLOCKS) {
            for block in 0..cfg.count() {
                if self.states[block].owner == block {
                    changed |= self.merge_successors(s, cfg, block);
                }
            }
        }
        s.functions[function].is_stale |= changed;
        left
    }

    fn begin(&mut self, cfg: &Cfg) {
        self.states.clear();
        for block in 0..cfg.count() {
            let edges_in = cfg.predecessors(block).len() as u32;
            self.states.push(State {
                merge_of: NONE,
                continue_of: NONE,
                edges_in,
                owner: block,
                is_dissolved: false,
            });
        }
        for block in 0..cfg.count() {
            let Place {
                merge,
                continue_target,
                ..
            } = cfg.places[block];
            if merge != NONE {
                self.states[merge].merge_of = block;
            }
            if continue_target != NONE {
                self.states[continue_target].continue_of = block;
            }
        }
    }

    /// The header of the innermost construct that is still around `block`.
    fn parent(&self, cfg: &Cfg, block: u32) -> u32 {
        let mut parent = cfg.places[block].parent;
        while parent != NONE && self.states[parent].is_dissolved {
            parent = cfg.places[parent].parent;
        }
        parent
    }

    /// Sends a branch to an empty block straight on to the merge block, continue block or loop that it leads to.
    fn skip_empty_successors(&mut self, s: &mut Shader, cfg: &Cfg, from: u32) -> bool {
        let (label, mut changed) = (cfg.label(from), false);
        if !matches!(s.op(s.terminator(label)), Op::BranchConditional) {
            return false;
        }
        for &empty in cfg.successors(from) {
            let (state, skipped) = (self.states[empty], cfg.label(empty));
            let (block, terminator) = (s.block(skipped), s.terminator(skipped));
            if state.edges_in != 1
                || state.merge_of != NONE
                || state.continue_of != NONE
                || !matches!(
                    (block.kind, s.op(terminator)),
                    (Construct::None, Op::Branch)
                )
                || !s
                    .block_nodes(skipped)
                    .all(|id| matches!(s.nodes[id].effect, Effect::Debug))
            {
                continue;
            }
            let target = s.arg(terminator, 0);
            let (position, branch) = (s.block(target).position, s.args(s.terminator(label)));
            let State {
                merge_of,
                continue_of,
                ..
            } = self.states[position];
            let is_exit = match merge_of {
                NONE => continue_of != NONE && position > from,
                _ => {
                    merge_of == from
                        || (position > from
                            && !matches!(s.block(cfg.label(merge_of)).kind, Construct::Selection))
                }
            };
            // The loop must not be a merge block too: naga mistranslates that.
            let enters_loop = matches!(s.block(target).kind, Construct::Loop)
                && (merge_of, continue_of) == (NONE, NONE)
                && position > from;
            if (is_exit || enters_loop) && branch[1] != target && branch[2] != target {
                s.retarget(label, skipped, target);
                s.aliases[skipped] = label;
                self.states[empty].owner = from;
                changed = true;
            }
        }
        changed
    }

    /// Drops a construct's merge instruction if its header no longer needs one, or hands it to the one branch that
    /// still does.
    fn dissolve(&mut self, s: &mut Shader, cfg: &Cfg, header: u32) -> bool {
        let place = &cfg.places[header];
        let (kind, terminator) = (place.kind, s.terminator(place.label));
        let is_idle = match (kind, s.op(terminator)) {
            (Construct::Loop, _) => {
                !place.is_cycle
                    && (place.continue_target == header
                        || !cfg.places[place.continue_target].is_reachable)
            }
            (_, Op::Branch) => true,
            (_, Op::Switch) => s.arg_count(terminator) == 2,
            // `if (c) break;` needs no construct.
            _ => s.args(terminator)[1..3]
                .iter()
                .any(|&target| s.block(target).position > place.merge),
        };
        if !is_idle {
            return false;
        }
        let (mut heir, mut conditionals) = (NONE, 0);
        for &from in cfg.predecessors(place.merge) {
            let from = self.states[from].owner;
            if from == header && !matches!(kind, Construct::Loop) {
                continue;
            }
            let block = s.block(cfg.label(from));
            if from != header
                && (self.parent(cfg, from) != header || !matches!(block.kind, Construct::None))
            {
                return false;
            }
            if matches!(s.op(block.terminator), Op::BranchConditional) {
                (heir, conditionals) = (heir.min(from), conditionals + 1);
            }
        }
        // A selection with several ways out is legal, but we make none.
        if conditionals > 1 && !matches!(kind, Construct::Selection) {
            return false;
        }
        if matches!(s.op(terminator), Op::Switch) {
            s.set_branch(place.label, s.arg(terminator, 1));
        }
        s.set_construct(place.label, Construct::None, 0);
        self.states[place.merge].merge_of = heir;
        match heir {
            NONE => self.states[header].is_dissolved = true,
            _ => s.set_construct(
                cfg.label(heir),
                Construct::Selection,
                cfg.label(place.merge),
            ),
        }
        true
    }

    /// Merges into `first` each block that only it leads to.
    fn merge_successors(&mut self, s: &mut Shader, cfg: &Cfg, first: u32) -> bool {
        let (label, mut last) = (cfg.label(first), 0);
        while matches!(s.op(s.terminator(label)), Op::Branch) {
            let next = s.arg(s.terminator(label), 0);
            let second = s.block(next).position;
            if !self.can_merge(s, cfg, first, second) {
                break;
            }
            while let phi @ 1.. = s.next_phi(next) {
                if !s.forward(phi, s.value(phi, 0)) {
                    // It is a copy now, which hides the phis after it.
                    s.nodes[next].next = s.next(phi);
                    s.link_after(s.last_phi(next), phi);
                } else {
                    s.nodes[next].next = s.next(phi);
                }
            }
            last = s.last_node(if last == 0 { label } else { last });
            s.nodes[last].next = s.next(next);
            s.aliases[next] = label;
            let (ending, block) = (*s.block(next), s.block_mut(label));
            block.terminator = ending.terminator;
            if !matches!(block.kind, Construct::Loop) {
                (block.kind, block.merge, block.hints) = (ending.kind, ending.merge, ending.hints);
            }
            self.states[second].owner = first;
            let header = self.states[second].continue_of;
            if header != NONE {
                s.block_mut(cfg.label(header)).continue_target = label;
                self.states[first].continue_of = header;
            }
        }
        last != 0
    }

    fn can_merge(&self, s: &Shader, cfg: &Cfg, first: u32, second: u32) -> bool {
        let (state, block) = (&self.states[second], s.block(cfg.label(second)));
        let is_loop = matches!(s.block(cfg.label(first)).kind, Construct::Loop);
        let branches = matches!(block.kind, Construct::None)
            && matches!(s.op(block.terminator), Op::Branch | Op::BranchConditional);
        if state.edges_in != 1
            || state.merge_of != NONE
            || matches!(block.kind, Construct::Loop)
            || (is_loop && !branches)
        {
            return false;
        }
        let header = state.continue_of;
        if header == NONE {
            return true;
        }
        // The first block becomes the continue target. A call there might hold a discard, and could not be inlined.
        let is_in_body = match is_loop {
            true => first == header && cfg.successors(second).contains(&header),
            false => self.parent(cfg, first) == header && self.states[first].merge_of == NONE,
        };
        is_in_body
            && !s.features.maximal_reconvergence
            && !s
                .block_nodes(cfg.label(first))
                .any(|id| matches!(s.op(id), Op::FunctionCall))
    }
}
