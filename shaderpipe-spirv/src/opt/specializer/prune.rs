//! Folds what the frozen constants decide, and removes the blocks that nothing reaches any more, in one walk.

use std::ops::Range;

use spirv::Op;

use super::draft::Draft;
use super::template::{BlockPlan, Rule, Step, Template};
use crate::analysis::NONE;
use crate::module::{Id, Module};
use crate::opt::fold;
use crate::opt::ir::{Construct, Scalar};

/// What the walk knows of a block.
#[derive(Clone, Copy)]
struct Visit {
    /// How many forward edges lead here.
    edges_in: u32,
    is_live: bool,
    /// Whether a construct that stays has it as its merge block.
    is_merge: bool,
    /// The header of the loop that stays and has it as its continue target, or `NONE`.
    continue_of: u32,
    /// Whether it still heads a loop.
    is_loop: bool,
    has_phis: bool,
    /// The one successor that its folded branch has left, or `NONE`.
    only: u32,
}

const UNSEEN: Visit = Visit {
    edges_in: 0,
    is_live: false,
    is_merge: false,
    continue_of: NONE,
    is_loop: false,
    has_phis: false,
    only: NONE,
};

struct Walk<'a, 't> {
    draft: &'a mut Draft<'t>,
    template: &'t Template,
    module: &'t Module,
    visits: Vec<Visit>,
}

pub(super) fn run(draft: &mut Draft) {
    let template = draft.template;
    let mut walk = Walk {
        draft,
        template,
        module: &template.module,
        visits: vec![UNSEEN; template.blocks.len()],
    };
    walk.steps(0..template.global_steps, 0);
    if template.blocks.is_empty() {
        return;
    }
    for (number, function) in template.module.functions.iter().enumerate() {
        let first = function.blocks.start;
        for block in function.blocks.clone() {
            let (visit, plan) = (walk.visits[block], &template.blocks[block]);
            let is_named = visit.is_merge || visit.continue_of != NONE;
            if block == first || visit.edges_in > 0 || (plan.is_stub && is_named) {
                let successors = template
                    .module
                    .info()
                    .cfg(number)
                    .successors
                    .edges((block - first) as u32);
                walk.visit(
                    block,
                    plan,
                    successors.iter().map(|&to| first + to as usize),
                );
            } else {
                walk.empty(block);
            }
        }
        walk.join(function.blocks.clone());
    }
}

impl Walk<'_, '_> {
    fn block_of(&self, label: Id) -> usize {
        self.module
            .info()
            .block(label)
            .expect("a valid module names only its blocks")
    }

    fn visit(&mut self, block: usize, plan: &BlockPlan, successors: impl Iterator<Item = usize>) {
        let is_skipped = plan.kind.is_loop() && plan.can_fold && self.never_goes_round(block, plan);
        let visit = &mut self.visits[block];
        (visit.is_live, visit.is_loop) = (true, plan.kind.is_loop() && !is_skipped);
        self.steps(plan.steps.clone(), block);
        let target = match is_skipped {
            true => Some(plan.merge as usize),
            false => self.decided_target(block).filter(|_| plan.can_fold),
        };
        let stays = match target {
            Some(target) => self.fold_branch(block, plan, target),
            None => true,
        };
        if stays && !plan.kind.is_none() {
            self.visits[plan.merge as usize].is_merge = true;
        }
        if stays && plan.kind.is_loop() {
            self.visits[plan.continue_target as usize].continue_of = block as u32;
        }
        let only = self.visits[block].only;
        for to in successors.filter(|&to| to > block && (only == NONE || only == to as u32)) {
            self.visits[to].edges_in += 1;
        }
    }

    fn steps(&mut self, steps: Range<usize>, block: usize) {
        for step in &self.template.steps[steps] {
            if self.draft.is_gone(step.inst) {
                continue;
            }
            let (draft, first) = (&mut *self.draft, step.operands.start);
            match step.rule {
                Rule::Compute { op, from, to } => self.compute(step, op, from, to),
                Rule::Select => {
                    if let Some(bit) = draft.bits_at(first) {
                        draft.forward(step.inst, draft.words[first + 2 - bit as usize]);
                    }
                }
                Rule::Part(offset) => draft.forward(step.inst, draft.words[offset]),
                Rule::Composite => {
                    let is_plain = |&id: &Id| {
                        let opcode = draft.opcode(self.module.defs[id as usize] as usize);
                        (Op::ConstantTrue as u16..=Op::ConstantNull as u16).contains(&opcode)
                    };
                    if draft.words[step.operands.clone()].iter().all(is_plain) {
                        let parts = draft.words[step.operands.clone()].to_vec();
                        draft.overwrite(step.inst, Op::ConstantComposite, &parts);
                    }
                }
                Rule::Phi { can_go } => self.phi(step, block, can_go),
            }
        }
    }

    fn compute(&mut self, step: &Step, op: Op, from: Scalar, to: Scalar) {
        let draft = &mut *self.draft;
        if let Some(bits) = evaluate(step, op, from, to, |offset| draft.bits_at(offset)) {
            return draft.fold(step.inst, to, bits);
        }
        let decisive = match op {
            Op::LogicalAnd => 0,
            Op::LogicalOr => 1,
            _ => return,
        };
        let first = step.operands.start;
        for (known, other) in [(first, first + 1), (first + 1, first)] {
            if let Some(bit) = draft.bits_at(known) {
                return draft.forward(
                    step.inst,
                    draft.words[if bit == decisive { known } else { other }],
                );
            }
        }
    }

    fn is_edge_live(&self, from: usize, to: usize) -> bool {
        let Visit { is_live, only, .. } = self.visits[from];
        match from < to {
            true => is_live && (only == NONE || only == to as u32),
            false => self.visits[to].is_loop,
        }
    }

    fn phi(&mut self, step: &Step, block: usize, can_go: bool) {
        let (mut sole, mut is_sole) = (0, can_go && !self.visits[block].is_loop);
        for offset in step.operands.clone().step_by(2) {
            let value = self.draft.words[offset];
            if self.is_edge_live(self.block_of(self.draft.words[offset + 1]), block) {
                (is_sole, sole) = (is_sole && (sole == 0 || sole == value), value);
            } else {
                self.draft.drop_pair(step.inst, offset);
            }
            // Its last user may have been an operand of its own.
            if self.draft.is_gone(step.inst) {
                return;
            }
        }
        if is_sole && sole != 0 {
            self.draft.forward(step.inst, sole);
        } else {
            self.visits[block].has_phis = true;
        }
    }

    /// Whether a loop's header leaves on its first trip, by a comparison of its phis' first values.
    fn never_goes_round(&self, header: usize, plan: &BlockPlan) -> bool {
        let (words, terminator) = (
            &self.draft.words,
            self.draft.inst(self.module.blocks[header].last as usize),
        );
        let (start, steps) = (
            terminator.start as usize,
            &self.template.steps[plan.steps.clone()],
        );
        let step_of = |id: Id| {
            steps
                .iter()
                .find(|step| self.draft.inst(step.inst).id == id)
        };
        let first_value = |offset: usize| match step_of(words[offset]) {
            Some(
                phi @ Step {
                    rule: Rule::Phi { .. },
                    ..
                },
            ) if phi.operands.len() == 4 => {
                let is_entry = |&pair: &usize| self.block_of(words[pair + 1]) < header;
                self.draft
                    .bits_at(phi.operands.clone().step_by(2).find(is_entry)?)
            }
            _ => self.draft.bits_at(offset),
        };
        if terminator.op == Op::BranchConditional
            && let Some(test) = step_of(words[start])
            && let Rule::Compute { op, from, to } = test.rule
            && let Some(bit) = evaluate(test, op, from, to, first_value)
        {
            return self.block_of(words[start + 2 - bit as usize]) == plan.merge as usize;
        }
        false
    }

    /// Where a block's branch goes, if its condition is known.
    fn decided_target(&self, block: usize) -> Option<usize> {
        let terminator = self.draft.inst(self.module.blocks[block].last as usize);
        let start = terminator.start as usize;
        let operands = &self.draft.words[start..start + terminator.len as usize];
        let label = match terminator.op {
            Op::BranchConditional => operands[2 - self.draft.bits_at(start)? as usize],
            Op::Switch => {
                let (bits, width) = (
                    self.draft.bits_at(start)?,
                    self.module.info().type_of(operands[0]).bits,
                );
                let is_taken = |case: &&[u32]| {
                    let literal = case[..case.len() - 1]
                        .iter()
                        .rev()
                        .fold(0, |bits, &word| bits << 32 | word as u64);
                    literal & u64::MAX >> (64 - width) == bits
                };
                let case = operands[2..]
                    .chunks_exact(1 + width.div_ceil(32) as usize)
                    .find(is_taken);
                case.map_or(operands[1], |case| case[case.len() - 1])
            }
            _ => return None,
        };
        Some(self.block_of(label))
    }

    /// Makes a block go to `target` alone, where the rules of structured control flow allow. Says whether it still
    /// heads whatever construct it did.
    fn fold_branch(&mut self, block: usize, plan: &BlockPlan, target: usize) -> bool {
        let last = self.module.blocks[block].last as usize;
        let (condition, label) = (
            self.draft.words[self.draft.inst(last).start as usize],
            self.module.blocks[target].label,
        );
        let dissolves = match plan.kind {
            Construct::None => false,
            Construct::Loop => !self.visits[block].is_loop,
            _ => plan.can_dissolve || target == plan.merge as usize,
        };
        match plan.kind {
            // A selection has no form with one arm, and a switch in its place would catch the breaks of an outer one.
            Construct::Selection if !dissolves => return true,
            Construct::Switch if !dissolves => {
                self.draft.overwrite(last, Op::Switch, &[condition, label])
            }
            _ => {
                self.draft.overwrite(last, Op::Branch, &[label]);
                self.draft.release(condition);
            }
        }
        if dissolves {
            self.draft.drop_words(last - 1);
        }
        self.visits[block].only = target as u32;
        !dissolves
    }

    /// Removes a block that nothing reaches. One that a construct names stays, as a stub.
    fn empty(&mut self, block: usize) {
        let (found, visit) = (self.module.blocks[block], self.visits[block]);
        (found.first + 1..=found.last).for_each(|place| self.draft.remove(place as usize));
        if visit.continue_of != NONE {
            let header = visit.continue_of as usize;
            self.draft.overwrite(
                found.last as usize,
                Op::Branch,
                &[self.module.blocks[header].label],
            );
            self.close_loop(header, found.label);
        } else if visit.is_merge {
            self.draft
                .overwrite(found.last as usize, Op::Unreachable, &[]);
        } else {
            self.draft.drop_words(found.first as usize);
        }
    }

    /// Makes the stub `latch` the back edge of a header's phis, which keep their values along it.
    fn close_loop(&mut self, header: usize, latch: Id) {
        let steps = &self.template.steps[self.template.blocks[header].steps.clone()];
        for phi in steps
            .iter()
            .filter(|step| matches!(step.rule, Rule::Phi { .. }))
        {
            let is_back = |&pair: &usize| {
                self.draft.words[pair] != 0 && self.block_of(self.draft.words[pair + 1]) >= header
            };
            if !self.draft.is_gone(phi.inst)
                && let Some(pair) = phi.operands.clone().step_by(2).find(is_back)
            {
                let id = self.draft.inst(phi.inst).id;
                self.draft.slots[id as usize].uses += 1;
                self.draft.words[pair + 1] = latch;
                let old = std::mem::replace(&mut self.draft.words[pair], id);
                self.draft.release(old);
            }
        }
    }

    /// Joins each block to the one before it, where only that one leads to it.
    fn join(&mut self, blocks: Range<usize>) {
        // The last live block, and the first of the run that it has been joined to.
        let mut previous: Option<(usize, usize)> = None;
        for block in blocks {
            let (found, visit) = (self.module.blocks[block], self.visits[block]);
            if !visit.is_live {
                // A stub stands between the two.
                previous = previous.filter(|_| self.draft.is_gone(found.first as usize));
                continue;
            }
            let is_plain = visit.edges_in == 1
                && !(visit.is_merge || visit.is_loop || visit.has_phis)
                && visit.continue_of == NONE;
            let mut first = block;
            if is_plain
                && let Some((before, start)) = previous
                && let branch = self.module.blocks[before].last as usize
                && self.draft.opcode(branch) == Op::Branch as u16
                && self.draft.words[self.draft.inst(branch).start as usize] == found.label
                && !self.visits[before].is_loop
                && self.template.blocks[block].can_fold
            {
                self.draft.drop_words(branch);
                self.draft.drop_words(found.first as usize);
                self.draft
                    .rename(found.label, self.module.blocks[start].label);
                first = start;
            }
            previous = Some((block, first));
        }
    }
}

/// The result of a step that computes, if `bits_at` knows each of its operands.
fn evaluate(
    step: &Step,
    op: Op,
    from: Scalar,
    to: Scalar,
    bits_at: impl Fn(usize) -> Option<u64>,
) -> Option<u64> {
    let mut operands = [0; 3];
    for (operand, offset) in operands.iter_mut().zip(step.operands.clone()) {
        *operand = bits_at(offset)?;
    }
    fold::evaluate(op, from, to, operands)
}
