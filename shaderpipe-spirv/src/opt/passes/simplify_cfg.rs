//! Cleans the control-flow graph: skips empty blocks, dissolves constructs that no longer choose anything, and
//! merges blocks that follow each other.

use spirv::Op;

use super::{Context, FunctionPass, Outcome, Pass, if_conversion};
use crate::opt::analysis::{BlockInfo, Cfg};
use crate::opt::ir::views::{Branch, Conditional, Phi, Switch};
use crate::opt::ir::{Block, Construct, Cursor, Func, Position, Shader, Table, Value};

/// What this pass has made of a block. The analysis that it started from is not kept up to date.
#[derive(Clone, Copy, Debug)]
struct State {
    /// The header that names it as its merge block, or `NONE`.
    merge_of: Position,
    continue_of: Position,
    edges_in: u32,
    /// The block whose terminator now has its edges: itself, unless it was skipped or merged.
    owner: Position,
    is_dissolved: bool,
}

#[derive(Debug, Default)]
pub(super) struct SimplifyCfg {
    states: Table<Position, State>,
}

impl FunctionPass for SimplifyCfg {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        self.clean(cx, function, true)
    }
}

/// Only dissolves constructs, which a folded branch needs to be valid again.
pub(super) fn dissolve_idle_constructs(cx: &mut Context, function: Func) {
    SimplifyCfg::default().clean(cx, function, false);
}

impl SimplifyCfg {
    fn clean(&mut self, cx: &mut Context, function: Func, joins_blocks: bool) -> Outcome {
        let converts = cx.runs(Pass::IfConversion);
        let Context { s, cfg, .. } = cx;
        let (mut outcome, mut has_unnested) = (Outcome::Unchanged, true);
        // Dead-code elimination keeps a construct whose merge block is a stub, and so all those around it.
        let mut has_freed_code = false;
        s[function].has_idle_constructs = false;
        while std::mem::take(&mut has_unnested) && cfg.len() > 1 {
            self.begin(cfg);
            let mut positions = cfg.positions();
            while let Some(position) = positions.next_back() {
                if joins_blocks && cfg.successors(position).len() > 1 {
                    self.skip_empty_successors(s, cfg, position);
                }
                if !cfg[position].kind.is_none() && self.dissolve(s, cfg, position) {
                    has_unnested |= cfg[position].parent.is_some();
                    has_freed_code |=
                        cfg[position].parent.is_some() && !cfg[cfg[position].merge].is_reachable;
                }
            }
            for position in cfg.positions() {
                if joins_blocks && self.may_merge_successor(cfg, position) {
                    self.merge_successors(s, cfg, position);
                }
            }
            if s[function].is_stale {
                outcome = Outcome::Changed;
            }
            cfg.compact(s, function);
        }
        // The construct around one that is gone may now be small enough to become selections.
        if has_freed_code
            || converts && outcome == Outcome::Changed && if_conversion::has_work(s, cfg)
        {
            return Outcome::Again;
        }
        outcome
    }

    fn begin(&mut self, cfg: &Cfg) {
        self.states.clear();
        for owner in cfg.positions() {
            let edges_in = cfg.predecessors(owner).len();
            self.states.push(State {
                merge_of: Position::NONE,
                continue_of: Position::NONE,
                edges_in,
                owner,
                is_dissolved: false,
            });
        }
        for header in cfg.positions() {
            let BlockInfo {
                merge,
                continue_target,
                ..
            } = cfg[header];
            if merge.is_some() {
                self.states[merge].merge_of = header;
            }
            if continue_target.is_some() {
                self.states[continue_target].continue_of = header;
            }
        }
    }

    /// The header of the innermost construct that is still around a block.
    fn parent(&self, cfg: &Cfg, position: Position) -> Position {
        let mut parent = cfg[position].parent;
        while parent.is_some() && self.states[parent].is_dissolved {
            parent = cfg[parent].parent;
        }
        parent
    }

    /// Sends a branch to an empty block straight on to the merge block, continue block or loop that it leads to.
    fn skip_empty_successors(&mut self, s: &mut Shader, cfg: &Cfg, from: Position) {
        let (block, branch) = (cfg.block(from), Conditional(s.terminator(cfg.block(from))));
        if !s.is(branch.0, Op::BranchConditional) {
            return;
        }
        for empty in cfg.successors(from) {
            let (state, skipped) = (self.states[empty], cfg.block(empty));
            if state.edges_in != 1
                || state.merge_of.is_some()
                || state.continue_of.is_some()
                || !s.block(skipped).kind.is_none()
                || !s.is(s.terminator(skipped), Op::Branch)
                || !s.insts(skipped).all(|inst| s[inst].is_debug())
            {
                continue;
            }
            let target = Branch(s.terminator(skipped)).target(s);
            let (
                State {
                    merge_of,
                    continue_of,
                    ..
                },
                is_ahead,
            ) = (self.states[s.position(target)], s.position(target) > from);
            let is_exit = match merge_of.expand() {
                None => continue_of.is_some() && is_ahead,
                Some(header) => {
                    header == from
                        || (is_ahead
                            && !matches!(s.block(cfg.block(header)).kind, Construct::Selection))
                }
            };
            // The loop must not be a merge block too: naga mistranslates that.
            let enters_loop = s.block(target).kind.is_loop()
                && merge_of.is_none()
                && continue_of.is_none()
                && is_ahead;
            if (is_exit || enters_loop) && branch.yes(s) != target && branch.no(s) != target {
                s.retarget(block, skipped, target);
                s.replace_block(skipped, block);
                self.states[empty].owner = from;
            }
        }
    }

    /// Drops a construct's merge instruction if its header no longer needs one, or hands it to the one branch that
    /// still does.
    fn dissolve(&mut self, s: &mut Shader, cfg: &Cfg, header: Position) -> bool {
        let info = &cfg[header];
        let terminator = s.terminator(info.block);
        let leaves = |target: Block| s.position(target) > info.merge;
        let is_idle = match (info.kind, s.op(terminator)) {
            (Construct::Loop, _) => {
                !info.is_cycle
                    && (info.continue_target == header || !cfg[info.continue_target].is_reachable)
            }
            (_, Op::Branch) => true,
            (_, Op::Switch) => !Switch(terminator).has_cases(s),
            // `if (c) break;` needs no construct.
            _ => leaves(Conditional(terminator).yes(s)) || leaves(Conditional(terminator).no(s)),
        };
        if !is_idle {
            return false;
        }
        let (mut heir, mut conditionals) = (Position::NONE, 0);
        // The merge block may head a loop, whose back edge is no way out of this construct.
        for from in cfg.predecessors(info.merge).filter(|&it| it < info.merge) {
            let from = self.states[from].owner;
            if from == header && !info.kind.is_loop() {
                continue;
            }
            let data = s.block(cfg.block(from));
            if from != header && (self.parent(cfg, from) != header || !data.kind.is_none()) {
                return false;
            }
            if s.is(data.terminator, Op::BranchConditional) {
                (heir, conditionals) = (heir.min(from), conditionals + 1);
            }
        }
        // A selection with several ways out is legal, but we make none.
        if conditionals > 1 && !matches!(info.kind, Construct::Selection) {
            return false;
        }
        if s.is(terminator, Op::Switch) {
            s.set_branch(info.block, Switch(terminator).default(s));
        }
        s.clear_construct(info.block);
        self.states[info.merge].merge_of = heir;
        match heir.expand() {
            None => self.states[header].is_dissolved = true,
            Some(heir) => {
                s.set_construct(cfg.block(heir), Construct::Selection, cfg.block(info.merge))
            }
        }
        true
    }

    /// Rules out most blocks without a look at their instructions.
    #[inline(always)]
    fn may_merge_successor(&self, cfg: &Cfg, first: Position) -> bool {
        matches!(*cfg.successors(first).as_slice(), [second] if self.states[second].edges_in == 1)
            && self.states[first].owner == first
    }

    /// Merges into `first` each block that only it leads to.
    fn merge_successors(&mut self, s: &mut Shader, cfg: &Cfg, first: Position) {
        let block = cfg.block(first);
        while s.is(s.terminator(block), Op::Branch) {
            let next = Branch(s.terminator(block)).target(s);
            let second = s.position(next);
            if !self.can_merge(s, cfg, first, second) {
                break;
            }
            let mut phis = Cursor::over(next);
            while let Some(phi) = phis.next_phi(s) {
                let only: Option<Value> = Phi(phi).pairs(s).next().map(|pair| pair.0);
                s.forward(
                    phi,
                    only.expect("a phi has a value for its one predecessor"),
                );
            }
            s.merge_blocks(block, next);
            self.states[second].owner = first;
            let header = self.states[second].continue_of;
            if header.is_some() {
                s.set_continue_target(cfg.block(header), block);
                self.states[first].continue_of = header;
            }
        }
    }

    fn can_merge(&self, s: &Shader, cfg: &Cfg, first: Position, second: Position) -> bool {
        let (state, data) = (&self.states[second], s.block(cfg.block(second)));
        let is_loop = s.block(cfg.block(first)).kind.is_loop();
        let branches = data.kind.is_none()
            && matches!(s.op(data.terminator), Op::Branch | Op::BranchConditional);
        if state.edges_in != 1
            || state.merge_of.is_some()
            || data.kind.is_loop()
            || (is_loop && !branches)
        {
            return false;
        }
        let Some(header) = state.continue_of.expand() else {
            return true;
        };
        // The first block becomes the continue target. A call there might hold a discard, and could not be inlined.
        let is_in_body = match is_loop {
            true => first == header && cfg.successors(second).any(|to| to == header),
            false => self.parent(cfg, first) == header && self.states[first].merge_of.is_none(),
        };
        is_in_body
            && !s.features.maximal_reconvergence
            && !s
                .insts(cfg.block(first))
                .any(|inst| s.is(inst, Op::FunctionCall))
    }
}
