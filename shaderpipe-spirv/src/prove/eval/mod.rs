//! Symbolic evaluation of one function and all that it calls. This file follows the control flow.
//!
//! Every path is followed at once. A block runs once, under the guard that says when it is reached, and where edges
//! meet their values are gated.

mod effects;
mod globals;
mod hazards;
mod instructions;
mod loops;
mod masks;
mod memory;
mod order;
mod trips;

use std::ops::Range;

use spirv::{Decoration, Op};

pub use hazards::{Decision, Hazard, Uniformity};
pub use loops::{Loop, Unrolling};

use super::declarations::{Declarations, held, mark};
use super::interface::{Global, Root};
use super::terms::{BOOL, FALSE, Kind, NONE, STATE, TRUE, Term, Terms, tag};
use crate::module::{Block, Id, Inst, Module};
use memory::Home;
use order::Order;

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
    /// Its part of the list of loops.
    pub loops: Range<usize>,
    pub hazards: Vec<Hazard>,
    pub branches: Vec<Decision>,
    /// The first term that each result made, and its id.
    pub origins: Vec<(Term, Id)>,
}

/// Control that is on its way to a block.
#[derive(Default)]
struct Edge {
    guard: Term,
    /// The state, and then a value for each phi of the block.
    values: Vec<Term>,
}

/// The memory that evaluation keeps for the next time.
#[derive(Default)]
pub struct Scratch {
    order: Order,
    /// What has reached each place so far.
    pending: Vec<Option<Edge>>,
    spare: Vec<Vec<Term>>,
    homes: Vec<Home>,
    /// The slots of the histories that no other invocation sees, in order.
    unread: Vec<usize>,
    path: Vec<Term>,
    guesses: masks::Guesses,
    /// The parameters of the calls under way, each with its argument.
    arguments: Vec<(Id, Id)>,
}

impl Scratch {
    pub fn reset(&mut self, module: &Module) {
        self.order.reset(module);
        self.pending.clear();
        self.pending.resize_with(module.blocks.len(), || None);
        self.arguments.clear();
    }
}

/// What an evaluation reads and adds to.
pub struct Context<'a> {
    pub terms: &'a mut Terms,
    pub module: &'a Module,
    pub declared: &'a mut Declarations,
    pub globals: &'a [Global],
    pub loops: &'a mut Vec<Loop>,
    pub scratch: &'a mut Scratch,
    pub unrolling: Unrolling,
    /// 0 for the old module, and 1 for the new.
    pub side: usize,
}

struct Evaluator<'a> {
    terms: &'a mut Terms,
    module: &'a Module,
    declared: &'a mut Declarations,
    globals: &'a [Global],
    loops: &'a mut Vec<Loop>,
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
    /// The history of effects, then the global variables, then the variables of each call under way.
    state: Vec<Term>,
    /// How many slots at the start of the state are histories.
    histories: usize,
    /// The returns of the function at hand: the state, and then the result.
    returned: Option<Edge>,
    /// The paths on which the invocation has ended, with their last effect.
    ended: Option<Edge>,
    trial: loops::Trial,
    nesting: u32,
}

/// Evaluates `root`. The result means nothing if the terms have failed.
pub fn evaluate(context: Context, root: &Root, out: &mut Behaviour) {
    out.hazards.clear();
    out.branches.clear();
    out.origins.clear();
    let (first, function) = (context.loops.len(), root.functions[context.side]);
    context.scratch.guesses.reset(context.module);
    let mut evaluator = Evaluator {
        terms: context.terms,
        module: context.module,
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
        histories: 0,
        returned: None,
        ended: None,
        trial: loops::Trial::default(),
        nesting: 0,
    };
    evaluator.place_globals(root.model);
    evaluator.out.end = evaluator.run_root(function, root.model.is_none());
    evaluator.out.loops = first..evaluator.loops.len();
    let state = std::mem::take(&mut evaluator.state);
    evaluator.recycle(state);
}

impl<'a> Evaluator<'a> {
    fn run_root(&mut self, function: Id, is_exported: bool) -> Term {
        let module = self.module;
        let number = self.scratch.order.position(function);
        let mut signature = vec![self.declared.entry(module.type_of(function)).layout.0];
        for (parameter, at) in self.parameters(number).zip(0..) {
            let ty = self.declared.entry(parameter.ty);
            let pointee = super::declarations::pointee(module, parameter.ty);
            let decorations = (self.declared).decoration_term(self.terms, module, parameter.id);
            signature.extend([
                ty.layout.0,
                self.declared.entry(pointee).layout.0,
                decorations.0,
            ]);
            let symbol = self.terms.leaf(Kind::Symbol, at, 1, ty.term);
            let value = self.terms.as_value(symbol);
            self.declared.set(parameter.id, value);
        }
        if is_exported {
            signature.push((self.declared.decoration_term(self.terms, module, function)).0);
            signature.push(self.purity(function));
        }
        let signature = self.terms.words(&signature);
        let result = self.run_function(number);
        self.out.discarded = self.ended.as_ref().map_or(FALSE, |ended| ended.guard);
        if self.guard != FALSE && !self.terms.has_failed() {
            let mark = self.terms.mark();
            self.terms.push(signature);
            self.terms.push(result);
            self.push_outputs();
            self.push_histories();
            let end = self.terms.gathered(mark, |terms, args| {
                terms.make(Kind::Op, tag::END, STATE, args)
            });
            self.end(end);
        }
        match self.ended.take() {
            Some(ended) if ended.guard == TRUE => ended.values[0],
            _ => self.terms.give_up("malformed module"),
        }
    }

    fn parameters(&self, number: u32) -> impl Iterator<Item = &'a Inst> + use<'a> {
        let function = &self.module.functions[number as usize];
        let insts = &self.module.insts[function.first as usize + 1..];
        let mut count = 0;
        while matches!(
            insts[count].op,
            Op::FunctionParameter | Op::Line | Op::NoLine
        ) {
            count += 1;
        }
        let is_parameter = |inst: &&Inst| matches!(inst.op, Op::FunctionParameter);
        insts[..count].iter().filter(is_parameter)
    }

    fn call(&mut self, inst: &Inst) -> Term {
        let operands = self.module.operands(inst);
        let number = self.scratch.order.position(operands[0]);
        if self.module.functions[number as usize].blocks.is_empty() {
            return self.effect(inst);
        }
        let outer = self.scratch.arguments.len();
        for (parameter, &argument) in self.parameters(number).zip(&operands[1..]) {
            let (mut value, marks) = (
                self.value(argument),
                self.declared.entry(parameter.id).marks,
            );
            if marks & mark::OTHER != 0 {
                self.check_local_decorations(parameter.id);
            }
            if marks & mark::RESTRICT != 0 {
                self.note_restricted(value, inst.id);
            }
            if marks & mark::RELAXED != 0 {
                value = self.terms.relax(value, held(marks));
            }
            self.declared.set(parameter.id, value);
            self.scratch.arguments.push((parameter.id, argument));
        }
        let mut result = self.run_function(number);
        self.scratch.arguments.truncate(outer);
        self.note_purity(operands[0], result, inst.id);
        let marks = self.declared.entry(operands[0]).marks;
        if marks & mark::RELAXED != 0 {
            result = self.terms.relax(result, held(marks));
        }
        result
    }

    /// Gives up on a function, a local variable or a parameter with a decoration that could change what it does.
    fn check_local_decorations(&mut self, id: Id) {
        use Decoration::*;
        let is_function = self.module.def(id).is_some_and(|it| it.op == Op::Function);
        let is_harmless = |(_, words): (u32, &[u32])| {
            (is_function && [LinkageAttributes as u32, FuncParamAttr as u32].contains(&words[0]))
                || matches!(
                    Decoration::from_u32(words[0]),
                    Some(
                        RelaxedPrecision
                            | NoContraction
                            | NonUniform
                            | NonWritable
                            | NonReadable
                            | Aliased
                            | AliasedPointer
                            | Restrict
                            | RestrictPointer
                            | Alignment
                    )
                )
        };
        if !self.declared.decorations(self.module, id).all(is_harmless) {
            self.terms.give_up("unsupported decoration");
        }
    }

    /// Runs a function whose parameters have their values, and gives its result.
    fn run_function(&mut self, number: u32) -> Term {
        let Some(places) = self.scratch.order.of(self.module, number) else {
            return self.terms.give_up("unstructured loop");
        };
        // Recursion ends here too, since nothing else bounds it.
        if self.nesting == MAX_NESTING || self.scratch.guesses.is_running(number) {
            return self.terms.give_up("nested too deeply");
        }
        let id = self.module.functions[number as usize].id;
        if self.declared.entry(id).marks & mark::OTHER != 0 {
            self.check_local_decorations(id);
        }
        self.nesting += 1;
        self.scratch.guesses.set_running(number, true);
        let (slots, outer, trial) = (
            self.state.len(),
            self.returned.take(),
            std::mem::take(&mut self.trial),
        );
        self.run_block(self.scratch.order.place(places.start).block);
        self.run_places(places.start + 1..places.end);
        self.scratch.guesses.set_running(number, false);
        (self.nesting, self.trial) = (self.nesting - 1, trial);
        let Some(mut returned) = std::mem::replace(&mut self.returned, outer) else {
            self.guard = FALSE;
            return NONE;
        };
        let result = returned.values.pop().unwrap_or(NONE);
        returned.values.truncate(slots);
        self.resume(returned);
        result
    }

    fn run_places(&mut self, places: Range<u32>) {
        let mut at = places.start;
        while at < places.end && !self.terms.has_failed() && !self.trial.has_failed {
            let Some(edge) = self.scratch.pending[at as usize].take() else {
                at += 1;
                continue;
            };
            let place = self.scratch.order.place(at);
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
                self.enter(place.block, edge);
                at += 1;
            }
            self.selectors = selectors;
        }
        self.terms.spend(places.len() / 8);
    }

    fn resume(&mut self, edge: Edge) {
        self.guard = edge.guard;
        let previous = std::mem::replace(&mut self.state, edge.values);
        self.recycle(previous);
    }

    /// Runs a block that `edge` has reached.
    fn enter(&mut self, block: Block, edge: Edge) {
        self.resume(edge);
        let phis = self.phis(&block);
        let mut at = phis.len();
        while at > 0 {
            at -= 1;
            if matches!(phis[at].op, Op::Phi) {
                let (before, value) = (self.terms.count(), self.state.pop().unwrap_or(NONE));
                let value = self.decorated(&phis[at], value);
                self.define(phis[at].id, value, before);
            }
        }
        self.run_block(block);
    }

    /// The instructions of `block` up to its last phi.
    #[inline(always)]
    fn phis(&self, block: &Block) -> &'a [Inst] {
        let insts: &[Inst] = &self.module.insts;
        let (first, mut end) = (block.first as usize + 1, block.first as usize + 1);
        let mut at = first;
        while matches!(insts[at].op, Op::Phi | Op::Line | Op::NoLine | Op::ExtInst) {
            at += 1;
            if matches!(insts[at - 1].op, Op::Phi) {
                end = at;
            }
        }
        &insts[first..end]
    }

    fn run_block(&mut self, block: Block) {
        let insts: &[Inst] = &self.module.insts;
        let mut at = block.first as usize + 1;
        self.terms.spend((block.last - block.first) as usize);
        while at < block.last as usize {
            self.instruction(&insts[at], block.label);
            if self.guard == FALSE || self.terms.has_failed() {
                return;
            }
            at += 1;
        }
        self.terminator(&insts[at], block.label);
    }

    fn terminator(&mut self, inst: &Inst, label: Id) {
        let (operands, guard) = (self.module.operands(inst), self.guard);
        match inst.op {
            Op::Branch => self.jump(label, operands[0], guard, true),
            Op::BranchConditional => {
                let condition = self.value(operands[0]);
                self.note_branch(condition, label);
                let (yes, no) = (
                    self.terms.and(guard, condition),
                    self.terms.without(guard, condition),
                );
                self.note_test(&operands[1..3], yes == FALSE || no == FALSE);
                self.jump(label, operands[1], yes, no == FALSE);
                self.jump(label, operands[2], no, true);
            }
            Op::Switch => self.switch(inst, label),
            Op::Return | Op::ReturnValue => {
                let result = operands.first().map_or(NONE, |&id| self.value(id));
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
        let mut rest = self.guard;
        for case in operands[2..].chunks_exact(if ty.width() > 32 { 3 } else { 2 }) {
            let (bits, target) = match *case {
                [low, high, target] => (low as u64 | (high as u64) << 32, target),
                _ => (case[0] as u64, case[1]),
            };
            // Leaving these out keeps a case from depending on another that does nothing of its own.
            if target != operands[1] {
                let literal = self.terms.constant(ty, bits);
                let is_equal = (self.terms).scalar(Op::IEqual as u32, BOOL, &[selector, literal]);
                self.note_branch(is_equal, label);
                let taken = self.terms.and(rest, is_equal);
                rest = self.terms.without(rest, is_equal);
                self.jump(label, target, taken, false);
            }
        }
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
        self.run_places(header + 1..self.scratch.order.position(merge));
        (self.selectors, self.nesting) = (outer, self.nesting - 1);
    }

    /// Ends the invocation where the guard holds.
    fn end(&mut self, last: Term) {
        let mut values = self.scratch.spare.pop().unwrap_or_default();
        values.push(last);
        let (earlier, guard) = (self.ended.take(), self.guard);
        self.ended = Some(self.join(earlier, Edge { guard, values }));
    }

    /// Sends control from the block `from` to the block `to`, where `guard` holds.
    fn jump(&mut self, from: Id, to: Id, guard: Term, is_last: bool) {
        if guard == FALSE || self.terms.has_failed() {
            return;
        }
        let mut values = if is_last {
            std::mem::take(&mut self.state)
        } else {
            let mut copy = self.scratch.spare.pop().unwrap_or_default();
            copy.extend_from_slice(&self.state);
            self.terms.spend(copy.len() / 32);
            copy
        };
        let position = self.scratch.order.position(to);
        for phi in self.phis(&self.scratch.order.place(position).block) {
            if matches!(phi.op, Op::Phi) {
                let pairs = self.module.operands(phi).as_chunks::<2>().0;
                self.terms.spend(1 + pairs.len() / 16);
                values.push(match pairs.iter().find(|pair| pair[1] == from) {
                    Some(pair) => self.declared.value(self.terms, guard, pair[0]),
                    None => self.terms.give_up("malformed module"),
                });
            }
        }
        let earlier = self.scratch.pending[position as usize].take();
        self.scratch.pending[position as usize] = Some(self.join(earlier, Edge { guard, values }));
    }

    /// The edge that stands for both. Their guards never hold together.
    fn join(&mut self, earlier: Option<Edge>, later: Edge) -> Edge {
        let Some(mut edge) = earlier else {
            return later;
        };
        let guards = [edge.guard, later.guard];
        edge.guard = self.terms.or(guards[0], guards[1]);
        let condition = self.terms.restrict(guards[0], edge.guard);
        let (values, others): (&mut [Term], &[Term]) = (&mut edge.values, &later.values);
        if values.len() != others.len() {
            self.terms.give_up("malformed module");
            return edge;
        }
        self.terms.spend(values.len() / 16);
        let mut at = 0;
        while at < values.len() {
            if values[at] != others[at] {
                values[at] = self.terms.gate(condition, guards, values[at], others[at]);
            }
            at += 1;
        }
        self.recycle(later.values);
        edge
    }

    #[inline(always)]
    fn recycle(&mut self, mut values: Vec<Term>) {
        if values.capacity() != 0 {
            values.clear();
            self.scratch.spare.push(values);
        }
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
