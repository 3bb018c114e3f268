//! Symbolic evaluation of one function and all that it calls. This file follows the control flow.
//!
//! Every path is followed at once. A block runs once, under the guard that says when it is reached, and where edges
//! meet their values are gated.

mod calls;
mod edges;
mod effects;
mod globals;
mod guesses;
mod hazards;
mod instructions;
mod loops;
mod losses;
mod masks;
mod memory;
mod order;
mod trips;

use spirv::{ExecutionModel, Op};

pub use hazards::{Decision, Hazard, Uniformity};
pub use loops::{Loops, Unrolling};

use super::declarations::Declarations;
use super::interface::{Global, Root};
use super::terms::{BOOL, FALSE, Kind, Loss, NONE, Operator, TRUE, Term, Terms, tag};
use crate::module::{Id, Inst, Module};
use crate::table::{List, Span};
use memory::Home;
use order::{Order, Place};

/// How deeply calls, loops and switches may nest, which bounds the recursion.
const MAX_NESTING: u32 = 128;

/// The scope of what is in no loop.
pub const TOP: u32 = u32::MAX;

/// What evaluating a function gives.
#[derive(Default)]
pub struct Behaviour {
    /// All that an invocation leaves behind.
    pub end: Term,
    /// When it ends early, as by a discard.
    pub discarded: Term,
    /// The number of its first loop, and the numbers of those that were kept.
    pub first_loop: u32,
    pub loops: List<u32>,
    pub hazards: List<Hazard>,
    pub branches: List<Decision>,
    /// The operands that identities took out of results.
    pub losses: List<Loss>,
    /// The first term that each result made, and its id.
    pub origins: List<(Term, Id)>,
}

/// Control that is on its way to a block.
struct Edge {
    guard: Term,
    /// The state, and then a value for each phi of the block.
    values: List<Term>,
}

/// The memory that evaluation keeps for the next time.
#[derive(Default)]
pub struct Scratch {
    order: Order,
    /// What has reached each place so far.
    pending: Box<[Option<Edge>]>,
    is_unfinished: bool,
    spare: Vec<List<Term>>,
    homes: List<Home>,
    /// The slots of the histories that others may see, in order.
    histories: List<u32>,
    /// The indices of the access at hand, and those of the write before it.
    path: List<Term>,
    written: List<Term>,
    guesses: guesses::Guesses,
    /// For each function, whether a call of it is under way.
    running: List<bool>,
    /// The parameters of the calls under way, each with its argument.
    arguments: List<(Id, Id)>,
    /// The slots of the `RelaxedPrecision` variables, in order, each with how it holds a value.
    relaxed_slots: List<(u32, u32)>,
}

impl Scratch {
    pub fn reset(&mut self, module: &Module) {
        self.order.reset(module);
        // An evaluation that ends well leaves nothing pending.
        if self.pending.len() < module.blocks.len() || self.is_unfinished {
            self.pending = module.blocks.iter().map(|_| None).collect();
            self.is_unfinished = false;
        }
        self.arguments.clear();
        self.running.reset(module.functions.len() as u32, false);
    }
}

/// What an evaluation reads and adds to.
pub struct Context<'a> {
    pub terms: &'a mut Terms,
    pub module: &'a Module,
    pub declared: &'a mut Declarations,
    pub globals: &'a [Global],
    pub loops: &'a mut Loops,
    pub scratch: &'a mut Scratch,
    pub unrolling: Unrolling,
    /// 0 for the old module, and 1 for the new.
    pub side: usize,
}

struct Evaluator<'a> {
    terms: &'a mut Terms,
    module: &'a Module,
    /// The module's words and instructions, as slices, which are cheaper to index.
    words: &'a [u32],
    insts: &'a [Inst],
    declared: &'a mut Declarations,
    globals: &'a [Global],
    loops: &'a mut Loops,
    scratch: &'a mut Scratch,
    out: &'a mut Behaviour,
    unrolling: Unrolling,
    /// When the block at hand is reached.
    guard: Term,
    /// The innermost loop that is not unrolled, or `TOP`.
    scope: u32,
    /// The selectors of the switches that the block at hand is in, or `NONE`.
    selectors: Term,
    /// 0 for the old module, and 1 for the new.
    side: usize,
    /// Whether it may run in a fragment's helper invocation, whose stores to buffers do nothing.
    has_helpers: bool,
    /// The history of effects, then the global variables, then the variables of each call under way.
    state: List<Term>,
    /// How many slots at the start of the state are histories.
    histories: u32,
    /// The returns of the function at hand: the state, and then the result.
    returned: Option<Edge>,
    /// The paths on which the invocation has ended, with their last effect.
    ended: Option<Edge>,
    trial: loops::Trial,
    nesting: u32,
    /// A hash of the pointers that the function at hand was given.
    pointers: u32,
    /// Where the last long phi had the parent that was looked for.
    last_parent: u32,
}

/// Evaluates `root`. The result means nothing if the terms have failed.
pub fn evaluate(context: Context, root: &Root, out: &mut Behaviour) {
    out.hazards.clear();
    out.branches.clear();
    out.origins.clear();
    out.loops.clear();
    out.first_loop = context.loops.len();
    context.terms.losses.clear();
    context.scratch.is_unfinished = true;
    let function = root.functions[context.side];
    context.scratch.guesses.reset(context.module);
    let mut evaluator = Evaluator {
        terms: context.terms,
        module: context.module,
        words: &context.module.words,
        insts: &context.module.insts,
        declared: context.declared,
        globals: context.globals,
        loops: context.loops,
        state: context.scratch.spare.pop().unwrap_or_default(),
        scratch: context.scratch,
        out,
        unrolling: context.unrolling,
        guard: TRUE,
        scope: TOP,
        selectors: NONE,
        side: context.side,
        has_helpers: matches!(root.model, None | Some(ExecutionModel::Fragment)),
        histories: 0,
        returned: None,
        ended: None,
        trial: loops::Trial::default(),
        nesting: 0,
        pointers: 0,
        last_parent: 1,
    };
    evaluator.place_globals(root.model);
    evaluator.out.end = evaluator.run_root(function, root.model.is_none());
    for number in Span::new(evaluator.out.first_loop, evaluator.loops.len()) {
        if evaluator.loops[number].is_kept {
            evaluator.out.loops.push(number);
        }
    }
    std::mem::swap(&mut evaluator.out.losses, &mut evaluator.terms.losses);
    evaluator.scratch.is_unfinished = evaluator.terms.has_failed();
    let state = std::mem::take(&mut evaluator.state);
    evaluator.recycle(state);
}

impl<'a> Evaluator<'a> {
    /// Runs the blocks that are reached, from the place `start` up to `end`.
    fn run_places(&mut self, start: u32, end: u32) {
        let mut at = start;
        while at < end && !self.terms.has_failed() && !self.trial.has_failed {
            let Some(edge) = self.take_pending(at) else {
                at += 1;
                continue;
            };
            let place = *self.scratch.order.place(at);
            let selectors = self.selectors;
            if place.is_scattered {
                // Nothing says which invocations are active here, so this matches no place of the other module.
                self.selectors = self
                    .terms
                    .leaf(Kind::Symbol, at, 3 + self.side as u32, NONE);
            }
            if place.merge != 0 {
                self.run_loop(at, edge);
                at = place.merge;
            } else {
                self.enter(&place, edge);
                at += 1;
            }
            self.selectors = selectors;
        }
        self.terms.spend((end - start) as usize / 8);
    }

    #[inline(always)]
    fn take_pending(&mut self, place: u32) -> Option<Edge> {
        match &mut self.scratch.pending[place as usize] {
            None => None,
            edge => edge.take(),
        }
    }

    /// Operand word `at` of `inst`.
    #[inline(always)]
    fn word(&self, inst: &Inst, at: u32) -> u32 {
        self.words[(inst.start + at) as usize]
    }

    #[inline(always)]
    fn operands(&self, inst: &Inst) -> &'a [u32] {
        &self.words[inst.start as usize..inst.start as usize + inst.len as usize]
    }

    #[inline(always)]
    fn resume(&mut self, edge: Edge) {
        self.guard = edge.guard;
        let previous = std::mem::replace(&mut self.state, edge.values);
        self.recycle(previous);
    }

    /// Runs a block that `edge` has reached.
    fn enter(&mut self, place: &Place, edge: Edge) {
        self.resume(edge);
        for at in Span::new(place.block.first + 1, place.phis_end).rev() {
            let phi = &self.insts[at as usize];
            if matches!(phi.op, Op::Phi)
                && let Some(value) = self.state.pop()
            {
                let before = self.terms.count();
                let value = self.decorated(phi, value);
                self.define(phi.id, value, before);
            }
        }
        self.run_block(place);
    }

    fn run_block(&mut self, place: &Place) {
        let (insts, block) = (self.insts, place.block);
        let mut at = block.first as usize + 1;
        self.terms.spend((block.last - block.first) as usize);
        while at < block.last as usize {
            self.instruction(&insts[at], block.label);
            if self.guard.0 == FALSE.0 || self.terms.has_failed() {
                return;
            }
            at += 1;
        }
        self.terminator(&insts[at], block.label);
    }

    fn terminator(&mut self, inst: &Inst, label: Id) {
        let guard = self.guard;
        match inst.op {
            Op::Branch => self.jump(label, self.word(inst, 0), guard, true),
            Op::BranchConditional => {
                let (condition, targets) = (
                    self.value(self.word(inst, 0)),
                    [self.word(inst, 1), self.word(inst, 2)],
                );
                self.note_branch(condition, label);
                let (yes, no) = (
                    self.terms.and(guard, condition),
                    self.terms.without(guard, condition),
                );
                self.note_test(targets, yes == FALSE || no == FALSE);
                self.jump(label, targets[0], yes, no == FALSE);
                self.jump(label, targets[1], no, true);
            }
            Op::Switch => self.switch(inst, label),
            Op::Return | Op::ReturnValue => {
                let result = if inst.len == 0 {
                    NONE
                } else {
                    self.value(self.word(inst, 0))
                };
                let mut values = std::mem::take(&mut self.state);
                values.push(result);
                let earlier = self.returned.take();
                self.returned = Some(self.join(earlier, Edge { guard, values }));
            }
            _ => {
                let before = self.terms.count();
                self.effect(inst);
                self.note_origin(label, before);
                self.end(self.state[memory::EPOCH]);
            }
        }
    }

    fn switch(&mut self, inst: &Inst, label: Id) {
        let operands = self.module.operands(inst);
        let selector = self.value(operands[0]);
        let ty = self.terms.ty(selector);
        if !ty.is_integer() {
            self.terms.give_up("unsupported operand");
            return;
        }
        let (mut rest, losses) = (self.guard, self.begin_losses(inst));
        for case in operands[2..].chunks_exact(if ty.width() > 32 { 3 } else { 2 }) {
            let (bits, target) = match *case {
                [low, high, target] => (low as u64 | (high as u64) << 32, target),
                _ => (case[0] as u64, case[1]),
            };
            // Leaving these out keeps a case from depending on another that does nothing of its own.
            if target != operands[1] {
                let literal = self.terms.constant(ty, bits);
                let is_equal =
                    (self.terms).scalar(Operator::core(Op::IEqual), BOOL, &[selector, literal]);
                self.note_branch(is_equal, label);
                let taken = self.terms.and(rest, is_equal);
                rest = self.terms.without(rest, is_equal);
                self.jump(label, target, taken, false);
            }
        }
        self.end_losses(inst, losses);
        self.jump(label, operands[1], rest, true);
        if self.terms.bits(selector).is_none() {
            self.run_cases(label, selector);
        }
    }

    /// Runs the cases of the switch that ends the block `label`. Invocations with different selectors need not run a
    /// case together, even if they all reach it, so the guard alone does not say which are active.
    fn run_cases(&mut self, label: Id, selector: Term) {
        let header = self.scratch.order.position(label);
        let Some(merge) = self
            .module
            .merge_of(&self.scratch.order.place(header).block)
        else {
            return;
        };
        if self.nesting == MAX_NESTING {
            self.terms.give_up("nested too deeply");
            return;
        }
        let (outer, merge) = (self.selectors, self.module.operands(merge)[0]);
        self.selectors = (self.terms).make(Kind::Op, tag::SELECTORS, NONE, &[selector, outer]);
        self.nesting += 1;
        // What skips the cases is joined last, as a default with a block of its own is.
        let merge = self.scratch.order.position(merge);
        let skipping = self.take_pending(merge);
        self.run_places(header + 1, merge);
        let cases = self.take_pending(merge);
        self.scratch.pending[merge as usize] = self.join_any(cases, skipping);
        (self.selectors, self.nesting) = (outer, self.nesting - 1);
    }

    /// Ends the invocation where the guard holds.
    fn end(&mut self, last: Term) {
        let mut values = self.scratch.spare.pop().unwrap_or_default();
        values.push(last);
        let (earlier, guard) = (self.ended.take(), self.guard);
        self.ended = Some(self.join(earlier, Edge { guard, values }));
    }

    #[inline(always)]
    fn value(&mut self, id: Id) -> Term {
        self.declared.value(self.terms, self.guard, id)
    }

    /// Gives `id` its value. The terms from `before` on were made for it.
    #[inline(always)]
    fn define(&mut self, id: Id, value: Term, before: u32) {
        self.declared.set(id, value);
        self.note_origin(id, before);
    }

    #[inline(always)]
    fn note_origin(&mut self, id: Id, before: u32) {
        if self.terms.count() != before {
            self.out.origins.push((Term(before), id));
        }
    }
}
