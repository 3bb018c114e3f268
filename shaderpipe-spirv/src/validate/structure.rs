//! Structured control flow.
//!
//! The structural graph adds an edge from each header to its merge block and continue target. In a valid function a
//! header is then the immediate dominator of both, so one walk down the dominator tree finds each block's innermost
//! construct, and each branch is judged against that construct alone.

use spirv::Op;

use super::checker::Checker;
use super::fault::Check;
use super::flow::{Flow, Header};
use crate::analysis::{Dominators, Graph, NONE};
use crate::module::Block;

/// A construct, and the ways out of it. Headers stand for their constructs.
#[derive(Clone, Copy)]
struct Scope {
    header: u32,
    /// The innermost loop.
    loop_header: u32,
    /// The merge block of the innermost switch inside that loop.
    switch_merge: u32,
    depth: u32,
    /// Whether this lies in the continue construct of the innermost loop, and in that of any loop.
    continuing: bool,
    in_any_continue: bool,
}

const FUNCTION: Scope = Scope {
    header: NONE,
    loop_header: NONE,
    switch_merge: NONE,
    depth: 0,
    continuing: false,
    in_any_continue: false,
};

impl Scope {
    #[inline(always)]
    fn is(&self, other: &Scope) -> bool {
        self.header == other.header && self.continuing == other.continuing
    }
}

#[derive(Clone, Copy)]
struct Place {
    /// The construct that the block lies in, leaving aside one that it heads.
    around: Scope,
    /// The one that it heads, or else the same.
    own: Scope,
    /// Its place in postorder.
    order: u32,
    has_back_edge: bool,
    /// Whether a header or a conditional branch has named it yet.
    named: bool,
}

/// What the search of a switch's cases knows about a block.
#[derive(Clone, Copy, Default)]
struct Case {
    /// The stamp of the switch that it is a case of.
    of_switch: u32,
    searched: bool,
    falls_to: Option<u32>,
    fallen_into: bool,
}

#[derive(Default)]
pub(super) struct Structure {
    successors: Graph,
    predecessors: Graph,
    pub dominators: Dominators,
    places: Vec<Place>,
    cases: Vec<Case>,
    targets: Vec<u32>,
    stack: Vec<(u32, u32)>,
}

impl Checker<'_> {
    pub(super) fn structured(&mut self, blocks: &[Block]) -> Check {
        let successors = &self.cfg().successors;
        let Flow {
            headers, structure, ..
        } = &mut *self.flow;
        structure.successors.clear();
        for (number, header) in headers.iter().enumerate() {
            if header.merge != NONE {
                structure.successors.push_edge(header.merge);
                if header.continue_target != NONE {
                    structure.successors.push_edge(header.continue_target);
                }
            }
            for &target in successors.edges(number as u32) {
                structure.successors.push_edge(target);
            }
            structure.successors.close_node();
        }
        if !structure.dominators.try_compute(&structure.successors, 0) {
            structure.predecessors.reverse_of(&structure.successors);
            structure
                .dominators
                .compute(&structure.successors, &structure.predecessors, 0);
        }
        structure.cases.clear();
        structure.places.clear();
        let unreached = Place {
            around: FUNCTION,
            own: FUNCTION,
            order: NONE,
            has_back_edge: false,
            named: false,
        };
        structure.places.resize(blocks.len(), unreached);

        let reached = structure.dominators.postorder().len();
        for order in (0..reached).rev() {
            self.place(blocks, order)?;
        }
        for order in (0..reached).rev() {
            self.branches(blocks, self.flow.structure.dominators.postorder()[order])?;
        }
        for (number, block) in blocks.iter().enumerate() {
            let (header, place) = (
                self.flow.headers[number],
                &self.flow.structure.places[number],
            );
            if header.merge == NONE {
                continue;
            }
            self.at = block.last as usize - 1;
            if place.order == NONE {
                let entered = self
                    .flow
                    .structure
                    .places
                    .get(header.continue_target as usize)
                    .is_some_and(|next| next.order != NONE);
                ensure!(
                    self,
                    !entered,
                    "this loop is never reached, but its continue target is"
                );
            } else if header.continue_target != NONE {
                ensure!(
                    self,
                    place.has_back_edge,
                    "no block branches back to this loop's header"
                );
            } else if matches!(self.module.insts[block.last as usize].op, Op::Switch) {
                self.switch(blocks, number as u32)?;
            }
        }
        if reached < blocks.len() {
            self.unreached_cycles(blocks)
        } else {
            Ok(())
        }
    }

    /// Finds the constructs of the block at this place in postorder. Its dominators have theirs.
    #[inline(always)]
    fn place(&mut self, blocks: &[Block], order: usize) -> Check {
        let Flow {
            headers,
            structure: Structure {
                dominators, places, ..
            },
            ..
        } = &*self.flow;
        let number = dominators.postorder()[order];
        let parent = dominators.idom(number);
        let around = if parent == NONE {
            FUNCTION
        } else if number == headers[parent as usize].merge {
            places[parent as usize].around
        } else if number == headers[parent as usize].continue_target {
            Scope {
                continuing: true,
                in_any_continue: true,
                ..places[parent as usize].own
            }
        } else {
            places[parent as usize].own
        };
        let (
            Header {
                merge,
                continue_target,
            },
            block,
        ) = (headers[number as usize], &blocks[number as usize]);
        let mut own = around;
        if around.depth > self.options.limits.control_flow_nesting_depth {
            self.at = block.first as usize;
            return self.within(
                around.depth as usize,
                self.options.limits.control_flow_nesting_depth,
                "levels of nested control flow",
            );
        }
        if merge != NONE {
            self.at = block.last as usize - 1;
            let label = blocks[merge as usize].label;
            ensure!(
                self,
                dominators.idom(merge) == number,
                "the merge block %{label} is reached without this header"
            );
            (own.header, own.depth) = (number, around.depth + 1);
            if continue_target != NONE {
                let label = blocks[continue_target as usize].label;
                let inside =
                    continue_target == number || dominators.idom(continue_target) == number;
                ensure!(
                    self,
                    inside,
                    "the continue target %{label} is reached without this header"
                );
                (own.loop_header, own.switch_merge, own.continuing) =
                    (number, NONE, continue_target == number);
            } else if matches!(self.module.insts[block.last as usize].op, Op::Switch) {
                own.switch_merge = merge;
            }
        }
        let place = &mut self.flow.structure.places[number as usize];
        (place.around, place.own, place.order) = (around, own, order as u32);
        Ok(())
    }

    /// Judges the branches out of one block. The blocks come in reverse postorder.
    #[inline(always)]
    fn branches(&mut self, blocks: &[Block], number: u32) -> Check {
        self.at = blocks[number as usize].last as usize;
        self.has_merge_if_it_splits(number)?;
        let successors = &self.cfg().successors;
        let Flow {
            headers,
            structure: Structure { places, .. },
            ..
        } = &*self.flow;
        let (Place { own, order, .. }, targets) =
            (places[number as usize], successors.edges(number));
        ensure!(
            self,
            !(targets.is_empty() && own.in_any_continue),
            "a continue construct must end in its back edge"
        );
        let mut back_to = NONE;
        for &target in targets {
            if places[target as usize].order >= order {
                let label = blocks[target as usize].label;
                let is_loop = headers[target as usize].continue_target != NONE;
                ensure!(
                    self,
                    is_loop,
                    "this branches back to %{label}, which is not a loop header"
                );
                let alone = headers[target as usize].continue_target != target || number == target;
                let ends_continue = own.header == target
                    && own.continuing
                    && alone
                    && !places[target as usize].has_back_edge;
                ensure!(
                    self,
                    ends_continue,
                    "only the end of its continue construct may branch back to %{label}"
                );

                back_to = target;
            }
        }
        for &target in targets {
            let allowed = if back_to != NONE {
                target == back_to || target == headers[back_to as usize].merge
            } else {
                own.is(&places[target as usize].around) || is_exit(headers, &own, target)
            };
            if !allowed {
                let (label, from) = (
                    blocks[target as usize].label,
                    describe(blocks, headers, &own),
                );
                return Err(self.fault(format_args!(
                    "the branch to %{label} is no structured way out of {from}"
                )));
            }
        }
        if back_to != NONE {
            self.flow.structure.places[back_to as usize].has_back_edge = true;
        }
        Ok(())
    }

    /// A block may go two ways without `OpSelectionMerge` only if one of them leaves for a block already named.
    #[inline(always)]
    fn has_merge_if_it_splits(&mut self, number: u32) -> Check {
        let successors = &self.cfg().successors;
        let Flow {
            headers,
            structure: Structure { places, .. },
            ..
        } = &mut *self.flow;
        let Header {
            merge,
            continue_target,
        } = headers[number as usize];
        for target in [merge, continue_target] {
            if target != NONE {
                places[target as usize].named = true;
            }
        }
        let op = self.module.insts[self.at].op;
        if matches!(op, Op::BranchConditional | Op::Switch) {
            let mut new = 0;
            for &target in successors.edges(number) {
                new += !std::mem::replace(&mut places[target as usize].named, true) as u32;
            }
            let selects = merge != NONE && continue_target == NONE;
            ensure!(
                self,
                selects || new < 2 && !matches!(op, Op::Switch),
                "this branch needs an OpSelectionMerge"
            );
        }
        Ok(())
    }

    fn switch(&mut self, blocks: &[Block], header: u32) -> Check {
        self.at = blocks[header as usize].last as usize;
        let (merge, stamp) = (
            self.flow.headers[header as usize].merge,
            self.flow.fresh_stamp(),
        );
        self.flow
            .structure
            .cases
            .resize(blocks.len(), Case::default());
        let mut case_count = 0;
        for index in 0..self.cfg().successors.edges(header).len() {
            let target = self.cfg().successors.edges(header)[index];
            if target != merge {
                let (label, dominator) = (
                    blocks[target as usize].label,
                    self.flow.structure.dominators.idom(target),
                );
                ensure!(
                    self,
                    dominator == header,
                    "the case %{label} is reached without this switch"
                );
                self.flow.structure.cases[target as usize] = Case {
                    of_switch: stamp,
                    ..Case::default()
                };
                case_count += 1;
            }
        }
        if case_count < 2 {
            return Ok(());
        }
        let inst = &self.module.insts[self.at];
        let mut targets = std::mem::take(&mut self.flow.structure.targets);
        targets.clear();
        for (at, &label) in self.module.operands(inst).iter().enumerate().skip(1) {
            if inst.ids.has(at) {
                targets.push(self.block_of(label)?);
            }
        }
        // A default that is no other case may lie between two cases, wherever the list has it.
        let lone_default = Some(targets[0]).filter(|default| !targets[1..].contains(default));
        for (at, &target) in targets
            .iter()
            .enumerate()
            .filter(|&(_, &target)| target != merge)
        {
            let mut falls_to = self.fall_through(blocks, header, target, stamp)?;
            if falls_to.is_some() && falls_to == lone_default {
                falls_to = self.flow.structure.cases[targets[0] as usize].falls_to;
            }
            if let Some(next) = falls_to.filter(|_| at > 0) {
                let (from, to) = (blocks[target as usize].label, blocks[next as usize].label);
                let in_order = targets
                    .get(at + 1)
                    .is_some_and(|&listed| listed == next || listed == target);
                ensure!(
                    self,
                    in_order,
                    "the case %{from} falls through to %{to}, so it must be listed just before it"
                );
            }
        }
        self.flow.structure.targets = targets;
        Ok(())
    }

    /// The other case that `case` branches to, if any.
    fn fall_through(
        &mut self,
        blocks: &[Block],
        header: u32,
        case: u32,
        switch: u32,
    ) -> Check<Option<u32>> {
        let known = self.flow.structure.cases[case as usize];
        if known.searched {
            return Ok(known.falls_to);
        }
        let (from, seen) = (blocks[case as usize].label, self.flow.fresh_stamp());
        let mut falls_to = None;
        self.flow.structure.stack.clear();
        self.flow.structure.stack.push((case, 0));
        while let Some((block, _)) = self.flow.structure.stack.pop() {
            let successors = &self.cfg().successors;
            let Flow {
                stamps, structure, ..
            } = &mut *self.flow;
            if std::mem::replace(&mut stamps[block as usize], seen) == seen {
                continue;
            }
            let label = blocks[block as usize].label;
            if structure.dominators.dominates(case, block) {
                structure
                    .stack
                    .extend(successors.edges(block).iter().map(|&next| (next, 0)));
            } else if structure.cases[block as usize].of_switch == switch {
                let taken =
                    std::mem::replace(&mut structure.cases[block as usize].fallen_into, true);
                ensure!(
                    self,
                    falls_to.is_none(),
                    "the case %{from} falls through to more than one case"
                );
                ensure!(self, !taken, "more than one case falls through to %{label}");
                falls_to = Some(block);
            } else {
                let leaves = structure.places[block as usize].around.header != header;
                ensure!(
                    self,
                    leaves,
                    "the case %{from} branches to %{label}, which another case reaches too"
                );
            }
        }
        let known = &mut self.flow.structure.cases[case as usize];
        (known.searched, known.falls_to) = (true, falls_to);
        Ok(falls_to)
    }

    /// Of all the rules, one holds even where nothing leads: a cycle starts at a loop header.
    fn unreached_cycles(&mut self, blocks: &[Block]) -> Check {
        let (open, closed) = (self.flow.fresh_stamp(), self.flow.fresh_stamp());
        let branches = &self.cfg().successors;
        let Flow {
            headers,
            stamps,
            structure,
            ..
        } = &mut *self.flow;
        let Structure {
            successors,
            predecessors,
            places,
            stack,
            ..
        } = structure;
        predecessors.reverse_of(successors);
        let is_new = |stamps: &[u32], block: u32| {
            places[block as usize].order == NONE && stamps[block as usize] < open
        };
        let sources =
            (0..blocks.len() as u32).filter(|&block| predecessors.edges(block).is_empty());
        stack.clear();
        for root in sources.chain(0..blocks.len() as u32) {
            if is_new(stamps, root) {
                stack.push((root, 0));
            }
            while let Some((block, next)) = stack.pop() {
                let Some(&target) = successors.edges(block).get(next as usize) else {
                    stamps[block as usize] = closed;
                    continue;
                };
                stamps[block as usize] = open;
                stack.push((block, next + 1));
                let is_branch =
                    successors.edges(block).len() - next as usize <= branches.edges(block).len();
                if is_new(stamps, target) {
                    stack.push((target, 0));
                } else if is_branch
                    && stamps[target as usize] == open
                    && headers[target as usize].continue_target == NONE
                {
                    self.at = blocks[block as usize].last as usize;
                    let label = blocks[target as usize].label;
                    return Err(self.fault(format_args!(
                        "this branches back to %{label}, which is not a loop header"
                    )));
                }
            }
        }
        Ok(())
    }
}

/// Whether a forward branch to `target` leaves `scope` in a structured way.
#[inline(always)]
fn is_exit(headers: &[Header], scope: &Scope, target: u32) -> bool {
    if scope.header == NONE {
        return false;
    }
    if scope.header != scope.loop_header
        && (target == headers[scope.header as usize].merge || target == scope.switch_merge)
    {
        return true;
    }
    // From a continue construct only the block with the back edge may leave the loop.
    scope.loop_header != NONE && !scope.continuing && {
        let Header {
            merge,
            continue_target,
        } = headers[scope.loop_header as usize];
        target == merge || target == continue_target
    }
}

fn describe(blocks: &[Block], headers: &[Header], scope: &Scope) -> String {
    let Some(block) = blocks.get(scope.header as usize) else {
        return "the function's top level".into();
    };
    let construct = match scope.header == scope.loop_header {
        true if scope.continuing => "continue construct of the loop",
        true => "loop",
        false if scope.switch_merge == headers[scope.header as usize].merge => "switch",
        false => "selection",
    };
    format!("the {construct} at %{}", block.label)
}
