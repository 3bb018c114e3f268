//! Instructions that must run as they are, in their order: barriers, atomics, discards, and all that we do not know.

use spirv::{Decoration, Op};

use super::memory::{EPOCH, Home, LOG, split};
use super::{Evaluator, Uniformity};
use crate::module::{Id, Inst};
use crate::prove::declarations::{self, mark};
use crate::prove::terms::{BOOL, EMPTY, Kind, NONE, POINTER, STATE, TRUE, Term, tag};
use crate::table::Span;

/// What chooses a descriptor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pick {
    None,
    Constant,
    /// It may be another descriptor in another invocation.
    Dynamic,
}

/// Whether `op` does the same whichever invocations run it together.
fn is_solitary(op: Op) -> bool {
    use Op::*;
    (AtomicLoad as u32..=AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Load | Store | ImageWrite | Kill | TerminateInvocation | DemoteToHelperInvocation
        )
}

impl Evaluator<'_> {
    /// Adds what decides which invocations run the instruction at hand together.
    pub(super) fn push_place(&mut self, op: Op) {
        let scope = self.terms.leaf(Kind::Scope, self.scope, 0, NONE);
        self.terms.push(self.guard);
        self.terms.push(scope);
        if self.selectors != NONE && !is_solitary(op) {
            self.terms.push(self.selectors);
        }
    }

    /// Adds the exact types that an instruction of unknown meaning may depend on.
    pub(super) fn push_signature(&mut self, inst: &Inst) {
        self.terms.push(self.declared.entry(inst.ty).layout);
        if matches!(inst.op, Op::ExtInst) || inst.ty == 0 {
            return;
        }
        // A pointer's type says how far a step goes.
        let ty = if inst.len != 0 && inst.ids.has(0) {
            self.module.type_of(self.word(inst, 0))
        } else {
            0
        };
        if self.declared.term(ty) == POINTER {
            let pointee = declarations::pointee(self.module, ty);
            self.terms.push(self.declared.entry(ty).layout);
            self.terms.push(self.declared.entry(pointee).layout);
        }
    }

    /// Operand word `at` of an instruction of unknown meaning.
    pub(super) fn operand(&mut self, inst: &Inst, at: u32) -> Term {
        let word = self.word(inst, at);
        if !inst.ids.has(at as usize) {
            return self.terms.literal(word);
        }
        let entry = self.declared.entry(word);
        if entry.layout != NONE {
            return entry.layout;
        } else if entry.term != NONE {
            return self.value(word);
        }
        match self.module.def(word) {
            Some(def) if matches!(def.op, Op::String | Op::ExtInstImport) => {
                let text = self.terms.words(self.module.operands(def));
                self.declared.set(word, text);
                text
            }
            Some(def) if def.op == Op::Function && self.is_import(word) => {
                let name = self.declared.decoration_term(self.terms, self.module, word);
                let ty = self.declared.entry(self.module.operands(def)[1]).layout;
                let mut signature = vec![name.0, ty.0, self.purity(word)];
                let (insts, parameters) = (
                    self.insts,
                    self.parameters(self.scratch.order.position(word)),
                );
                for id in parameters
                    .map(|at| insts[at as usize].id)
                    .filter(|&id| id != 0)
                {
                    signature.push(self.declared.decoration_term(self.terms, self.module, id).0);
                }
                self.terms.words(&signature)
            }
            _ => self.terms.give_up("unsupported operand"),
        }
    }

    fn is_import(&self, function: Id) -> bool {
        let number = self.scratch.order.position(function);
        let linkage = (self.declared).find(self.module, function, Decoration::LinkageAttributes);
        linkage.is_some() && self.module.functions[number as usize].blocks.is_empty()
    }

    /// How the handle `resource` was picked from an array of descriptors.
    fn pick(&self, resource: Term) -> Pick {
        let node = self.terms.node(resource);
        let pick_of = |at| self.pick(self.terms.operand(&node, at));
        match node.kind {
            Kind::Index if self.terms.bits(self.terms.operand(&node, 1)).is_some() => {
                Pick::Constant
            }
            Kind::Op if node.tag == Op::SampledImage as u32 => pick_of(0).max(pick_of(1)),
            Kind::Op if node.tag == Op::Image as u32 || node.tag == tag::DECORATED => pick_of(0),
            Kind::Op => Pick::None,
            _ => Pick::Dynamic,
        }
    }

    /// Notes the use of `handle`, which is the `half` of the operand `operand`. An array may be only partly bound.
    fn note_handle(&mut self, handle: Term, operand: Id, half: usize, id: Id) {
        let uniformity = match self.pick(handle) {
            Pick::None => return,
            Pick::Constant => Uniformity::Free,
            Pick::Dynamic => self.uniformity(operand, half),
        };
        self.note_hazard(handle, NONE, uniformity, id);
    }

    /// Notes what an instruction asks of `resource`, its operand `operand`, if that is a handle or a pointer.
    pub(super) fn note_resource(&mut self, resource: Term, operand: Id, id: Id) {
        let ty = self.terms.ty(resource);
        if ty.0 < POINTER.0 {
            return;
        }
        let is_handle = self.terms.is_type(ty, Op::TypeImage)
            || self.terms.is_type(ty, Op::TypeSampledImage)
            || self.terms.is_type(ty, Op::TypeSampler)
            || self.terms.is_type(ty, Op::TypeAccelerationStructureKHR);
        if self.terms.is_op(resource, Op::SampledImage as u32) {
            for half in 0..2 {
                self.note_handle(self.terms.arg(resource, half), operand, half, id);
            }
        } else if is_handle {
            self.note_handle(resource, operand, 0, id);
        } else if self.terms.is_op(resource, Op::ImageTexelPointer as u32) {
            let image = self.terms.arg(resource, 0);
            if self.terms.kind(image) == Kind::At {
                let uniformity = self.uniformity(operand, 0);
                self.note_hazard(image, NONE, uniformity, id);
            }
        } else if self.terms.kind(resource) == Kind::At {
            let root = split(self.terms, resource, &mut self.scratch.path);
            self.note_indices(root, operand, id);
        }
    }

    /// Runs an instruction that may read and write all memory that others can see, and any that it has a pointer to.
    pub(super) fn effect(&mut self, inst: &Inst) -> Term {
        let mark = self.terms.mark();
        // The slots that it can reach.
        let mut slots: Vec<u32> = Vec::new();
        self.push_place(inst.op);
        for at in Span::new(0, inst.len as u32) {
            let (operand, word) = (self.operand(inst, at), self.word(inst, at));
            if inst.ids.has(at as usize) {
                self.note_resource(operand, word, inst.id);
            }
            if self.terms.ty(operand) == POINTER {
                self.push_pointer(operand, word, &mut slots);
            } else {
                self.check_escape(operand);
                self.terms.push(operand);
                // A store through an untyped pointer lays its value out by the value's type.
                if matches!(inst.op, Op::Store) && at == 1 {
                    self.terms
                        .push(self.declared.entry(self.module.type_of(word)).layout);
                }
            }
        }
        let ty = self.declared.term(inst.ty);
        if !slots.is_empty() && (ty == POINTER || self.declared.has_addresses) {
            self.terms.give_up("variable pointer");
        }
        self.terms.push(self.declared.entry(inst.ty).layout);
        let marks = self.declared.entry(inst.id).marks;
        if marks & (mark::OTHER | mark::PRECISE) != 0 && inst.op != Op::Load {
            let decorations = (self.declared).decoration_term(self.terms, self.module, inst.id);
            self.terms.push(decorations);
        }
        self.push_histories();
        let effect = self
            .terms
            .finish(Kind::Placed, inst.opcode as u32, STATE, mark);
        for slot in Span::new(0, self.histories) {
            self.state[slot] = EMPTY;
        }
        self.state[EPOCH] = effect;
        for (&slot, number) in slots.iter().zip(1..) {
            self.state[slot] = self.result(effect, number, self.terms.ty(self.state[slot]));
        }
        match self.result(effect, 0, ty) {
            result if marks & mark::RELAXED != 0 => {
                self.terms.relax(result, declarations::computed(marks))
            }
            result => result,
        }
    }

    /// Runs an effect that ends the invocation in mid-block. Reporting a hit does so only if that ends the search.
    pub(super) fn ending_effect(&mut self, inst: &Inst) -> Term {
        let (result, guard) = (self.effect(inst), self.guard);
        let effect = self.state[EPOCH];
        let ends = match inst.op {
            Op::ReportIntersectionKHR => self.result(effect, 1, BOOL),
            _ => TRUE,
        };
        self.guard = self.terms.and(guard, ends);
        self.end(effect);
        self.guard = self.terms.without(guard, ends);
        result
    }

    fn result(&mut self, effect: Term, number: u32, ty: Term) -> Term {
        let number = self.terms.literal(number);
        self.terms
            .value(Kind::Op, tag::RESULT, ty, &[number, effect])
    }

    /// Adds a pointer. One into a slot stands as the slot's value and the indices, since slots differ between modules.
    fn push_pointer(&mut self, pointer: Term, operand: Id, slots: &mut Vec<u32>) {
        let root = split(self.terms, pointer, &mut self.scratch.path);
        let Home::Own(slot) = self.home(root) else {
            if !matches!(self.terms.kind(root), Kind::Variable | Kind::Deref) {
                let address = self.unknown_address(operand);
                return self.terms.push(address);
            }
            return self.terms.push(pointer);
        };
        if !slots.contains(&slot) {
            slots.push(slot);
        }
        if self.is_output(root) {
            self.terms.push(self.state[slot + 1]);
            if !slots.contains(&(slot + 1)) {
                slots.push(slot + 1);
            }
        }
        let number = slots.iter().position(|&other| other == slot).unwrap_or(0);
        let shape = self.terms.words(&[number as u32, self.scratch.path.len()]);
        self.check_escape(self.state[slot]);
        for term in [shape, self.state[slot]]
            .into_iter()
            .chain(self.scratch.path.iter())
        {
            self.terms.push(term);
        }
    }

    /// A debug print, which changes no memory.
    pub(super) fn print(&mut self, inst: &Inst) -> Term {
        let mark = self.terms.mark();
        let earlier = self.terms.peel(self.state[LOG], self.guard);
        for at in 0..inst.len as u32 {
            let operand = self.operand(inst, at);
            self.terms.push(operand);
        }
        self.terms.push(earlier);
        self.state[LOG] = self.terms.finish(Kind::Op, inst.opcode as u32, STATE, mark);
        NONE
    }
}
