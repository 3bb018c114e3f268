//! Pointers, loads and stores.
//!
//! Memory that only this invocation can see is a value in a slot of the state. Any other memory has a history: the last
//! effect that orders accesses, and the writes made since.

use spirv::{MemoryAccess, StorageClass};

use super::{Evaluator, Uniformity};
use crate::module::{Id, Inst};
use crate::prove::declarations::{self, mark};
use crate::prove::terms::{Kind, LOCAL, NONE, POINTER, STATE, Term, Terms, tag};
use crate::table::{List, Span};

/// The slot of the last effect that orders accesses, such as a barrier, an atomic or an unknown instruction.
pub const EPOCH: u32 = 0;
/// The slot of the writes to buffers and images, any two of which may be the same memory.
pub const WORLD: u32 = 1;
/// The slot of the debug prints.
pub const LOG: u32 = 2;

/// How many writes back a write looks for one that it hides.
const MAX_HIDDEN_DISTANCE: u32 = 32;

/// The tags of a pointer of unknown origin.
mod deref {
    pub const PLAIN: u32 = 0;
    /// Each access is an effect.
    pub const ORDERED: u32 = 1;
    /// A member may not hold all of what is stored to it.
    pub const RELAXED: u32 = 2;
}

/// Where a pointer's memory is kept.
#[derive(Clone, Copy)]
pub enum Home {
    /// Nothing writes it, so it has this one value.
    Fixed(Term),
    /// The slot holds its value.
    Own(u32),
    /// The slot holds the writes to it.
    Shared(u32),
    /// Each access is an effect.
    Ordered,
}

/// What `pointer` starts from. Its indices are left in `path`.
pub(super) fn split(terms: &Terms, mut pointer: Term, path: &mut List<Term>) -> Term {
    path.clear();
    while terms.is(pointer, Kind::At) {
        path.push(terms.arg(pointer, 1));
        pointer = terms.arg(pointer, 0);
    }
    let (mut first, mut last) = (0, path.len());
    while first + 1 < last {
        last -= 1;
        (path[first], path[last]) = (path[last], path[first]);
        first += 1;
    }
    pointer
}

impl Evaluator<'_> {
    pub(super) fn local_variable(&mut self, inst: &Inst) -> Term {
        if self.declared.entry(inst.id).marks & mark::OTHER != 0 {
            self.check_local_decorations(inst.id);
        }
        let pointee = *self
            .declared
            .entry(declarations::pointee(self.module, inst.ty));
        let value = match inst.len {
            1 => self.terms.undef(pointee.term),
            _ => self.value(self.word(inst, 1)),
        };
        let marks = self.declared.entry(inst.id).marks;
        let is_qualified = marks & (mark::RELAXED | mark::RESTRICT) != 0
            || pointee.marks & mark::RELAXED_MEMBER != 0;
        // The pointer names its variable only if accesses must look up its qualifiers.
        let variable = if is_qualified { inst.id } else { 0 };
        let slot = self.state.push(value);
        if marks & mark::RELAXED != 0 {
            self.scratch
                .relaxed_slots
                .push((slot, declarations::held(marks)));
        }
        self.terms.leaf(Kind::Local, slot, variable, POINTER)
    }

    /// The pointer `id`, in the form that can be indexed and accessed.
    #[inline(always)]
    fn address(&mut self, id: Id) -> Term {
        let pointer = self.declared.term(id);
        match self.terms.kind(pointer) {
            Kind::Local | Kind::Variable | Kind::At => pointer,
            _ => self.unknown_address(id),
        }
    }

    pub(super) fn unknown_address(&mut self, id: Id) -> Term {
        let pointer = self.value(id);
        let pointer = self.terms.peel(pointer, self.guard);
        if matches!(
            self.terms.kind(pointer),
            Kind::Local | Kind::Variable | Kind::At
        ) {
            return pointer;
        }
        let class = declarations::class_of(self.module, id);
        // Only a parameter of the root is sure to lead outside the state.
        let may_be_own = match class {
            Some(StorageClass::Function) | None => self.terms.kind(pointer) != Kind::Symbol,
            _ => false,
        };
        let has_slots = |wanted| {
            let mut globals = self.globals.iter().zip(self.scratch.homes.iter());
            globals.any(|(it, home)| it.class == wanted && matches!(home, Home::Own(_)))
        };
        if may_be_own || has_slots(class) {
            return self.terms.give_up("variable pointer");
        }
        let ty = self.module.type_of(id);
        let pointee = self.declared.entry(declarations::pointee(self.module, ty));
        let is_plain = matches!(
            class,
            Some(
                StorageClass::PhysicalStorageBuffer
                    | StorageClass::StorageBuffer
                    | StorageClass::Uniform
                    | StorageClass::UniformConstant
                    | StorageClass::CrossWorkgroup
                    | StorageClass::Function
            )
        );
        // A pointer into a buffer could come from a variable that is volatile, and any but a block's from such a member.
        let may_be_ordered = match class {
            Some(StorageClass::PhysicalStorageBuffer) if pointee.marks & mark::BLOCK != 0 => {
                pointee.marks
            }
            _ => self.declared.all_marks,
        };
        let is_ordered = !is_plain || pointee.term == NONE || may_be_ordered & mark::ORDERED != 0;
        let args = [
            pointer,
            pointee.term,
            pointee.layout,
            self.declared.entry(ty).layout,
        ];
        let tag = match is_ordered {
            true => deref::ORDERED,
            false if pointee.marks & mark::RELAXED_MEMBER != 0 => deref::RELAXED,
            false => deref::PLAIN,
        };
        self.terms.make(Kind::Deref, tag, POINTER, &args)
    }

    pub(super) fn access_chain(&mut self, inst: &Inst) -> Term {
        if inst.len == 1 {
            return self.value(self.word(inst, 0));
        }
        let (mut pointer, mut at) = (self.address(self.word(inst, 0)), 1);
        while at < inst.len as u32 {
            let index = self.value(self.word(inst, at));
            let index = self.terms.as_index(index);
            pointer = self.terms.pair(Kind::At, 0, POINTER, pointer, index);
            at += 1;
        }
        pointer
    }

    #[inline(always)]
    pub(super) fn home(&self, root: Term) -> Home {
        let node = self.terms.node(root);
        match node.kind {
            Kind::Local => Home::Own(node.tag),
            Kind::Variable => self.scratch.homes[node.tag],
            Kind::Deref if node.tag != deref::ORDERED => Home::Shared(WORLD),
            _ => Home::Ordered,
        }
    }

    /// The type of what a pointer without indices leads to.
    pub(super) fn root_type(&self, root: Term) -> Term {
        let node = self.terms.node(root);
        match node.kind {
            Kind::Local => self.terms.ty(self.state[node.tag]),
            Kind::Variable => self.globals[node.tag as usize].ty,
            Kind::Deref => self.terms.operand(&node, 1),
            _ => NONE,
        }
    }

    /// The variable that `root` points to, or zero if it has no qualifier that matters.
    #[inline(always)]
    fn variable_of(&self, root: Term) -> Id {
        let node = self.terms.node(root);
        match node.kind {
            Kind::Local => node.word(),
            Kind::Variable => self.globals[node.tag as usize].ids[self.side],
            _ => 0,
        }
    }

    /// `value` at the precision with which the variable `root` holds it at the path at hand.
    #[inline(always)]
    fn as_held(&mut self, root: Term, value: Term) -> Term {
        if self.declared.all_marks & (mark::RELAXED | mark::RELAXED_MEMBER) == 0 {
            return value;
        }
        self.relax_as_held(root, value)
    }

    fn relax_as_held(&mut self, root: Term, value: Term) -> Term {
        let variable = self.variable_of(root);
        let marks = self.declared.entry(variable).marks;
        if marks & mark::RELAXED != 0 {
            return self.terms.relax(value, declarations::held(marks));
        } else if variable == 0 || self.declared.all_marks & mark::RELAXED_MEMBER == 0 {
            return value;
        }
        let mut ty = declarations::pointee(self.module, self.module.type_of(variable));
        for index in self.scratch.path.iter() {
            let at = self.terms.bits(index).unwrap_or(0) as u32;
            if let Some(how) = self.declared.relaxed_member(self.module, ty, at) {
                return self.terms.relax(value, how);
            }
            ty = declarations::part_of(self.module, ty, at);
        }
        (self.declared).relax_members(self.terms, self.module, ty, value)
    }

    /// Whether the memory operands of an access, from its operand `first` on, make it an effect.
    #[inline(always)]
    pub(super) fn is_ordering(&self, inst: &Inst, first: u16) -> bool {
        const PLAIN: u32 = MemoryAccess::ALIGNED.bits()
            | MemoryAccess::NONTEMPORAL.bits()
            | MemoryAccess::NON_PRIVATE_POINTER.bits();
        inst.len > first && self.word(inst, first as u32) & !PLAIN != 0
    }

    /// Those operands as a term. `None` if they make it an effect.
    #[inline(always)]
    fn access(&mut self, inst: &Inst, first: u16) -> Option<Term> {
        if inst.len == first || self.word(inst, first as u32) == 0 {
            Some(NONE)
        } else if self.is_ordering(inst, first) {
            None
        } else {
            Some(self.terms.words(&self.operands(inst)[first as usize..]))
        }
    }

    /// Notes what an access promises of its address, which a load that is known from a store would otherwise lose.
    #[inline(always)]
    fn note_alignment(&mut self, pointer: Term, access: Term, id: Id) {
        if access != NONE && self.terms.arg(access, 0).0 & MemoryAccess::ALIGNED.bits() != 0 {
            let alignment = self.terms.literal(self.terms.arg(access, 1).0);
            self.note_hazard(pointer, alignment, Uniformity::Free, id);
        }
    }

    /// The slot that `pointer` leads to, if that is all of a local variable without qualifiers.
    #[inline(always)]
    fn plain_slot(&self, pointer: Term) -> Option<u32> {
        if self.terms.is(pointer, Kind::Local) && self.terms.arg(pointer, 0).0 == 0 {
            Some(self.terms.tag(pointer))
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, inst: &Inst) -> Term {
        match self.plain_slot(self.declared.term(self.word(inst, 0))) {
            Some(slot) if inst.len == 1 => self.state[slot],
            _ => self.load_memory(inst),
        }
    }

    fn load_memory(&mut self, inst: &Inst) -> Term {
        let operand = self.word(inst, 0);
        let pointer = self.address(operand);
        let loaded = match self.access(inst, 1) {
            Some(access) => self.read(pointer, access, operand, inst.id),
            None => None,
        };
        match loaded {
            // Only a module that is not legal yet reads memory as another type.
            Some(value) if self.terms.ty(value) != self.declared.term(inst.ty) => {
                self.terms.give_up("unsupported operand")
            }
            Some(value) => value,
            None => self.effect(inst),
        }
    }

    /// What `pointer` leads to. `None` if reading it is an effect.
    fn read(&mut self, pointer: Term, access: Term, operand: Id, id: Id) -> Option<Term> {
        let root = split(self.terms, pointer, &mut self.scratch.path);
        let value = match self.home(root) {
            Home::Fixed(whole) => self.follow(whole, 0),
            Home::Own(slot) => {
                let value = self.follow(self.state[slot], 0);
                self.as_held(root, value)
            }
            Home::Shared(slot) => {
                self.note_alignment(pointer, access, id);
                let value = self.read_shared(slot, root, access, operand);
                self.as_held(root, value)
            }
            Home::Ordered => return None,
        };
        if root != pointer || self.terms.is(root, Kind::Deref) {
            self.note_indices(root, operand, id);
        }
        Some(value)
    }

    /// The part of `value` at the path at hand, from its index `at` on.
    #[inline(always)]
    fn follow(&mut self, mut value: Term, mut at: u32) -> Term {
        while at < self.scratch.path.len() {
            value = self.terms.index(value, self.scratch.path[at]);
            at += 1;
        }
        value
    }

    /// What the last of `writes` stored, if that was to `root` and can be read back, or else `NONE`. Its indices are
    /// left in `written`.
    fn last_written(&mut self, writes: Term, root: Term) -> Term {
        let [_, pointer, value] = self.terms.first_args(writes);
        // A conversion that says how it rounds does so on its way into memory.
        let is_known = self.terms.is(writes, Kind::Write)
            && split(self.terms, pointer, &mut self.scratch.written) == root
            && !self.terms.is_op(value, tag::DECORATED)
            && !(self.terms.is(root, Kind::Deref) && self.terms.tag(root) == deref::RELAXED);
        if is_known { value } else { NONE }
    }

    fn read_shared(&mut self, slot: u32, root: Term, access: Term, operand: Id) -> Term {
        use StorageClass::{PhysicalStorageBuffer, StorageBuffer, Uniform};
        let writes = self.terms.peel(self.state[slot], self.guard);
        let may_be_lost = self.has_helpers
            && matches!(
                declarations::class_of(self.module, operand),
                Some(StorageBuffer | Uniform | PhysicalStorageBuffer)
            );
        let last = if may_be_lost {
            NONE
        } else {
            self.last_written(writes, root)
        };
        let (path, written) = (&self.scratch.path, &self.scratch.written);
        if last != NONE && path.as_slice().starts_with(written.as_slice()) {
            return self.follow(last, written.len());
        }
        let epoch = self.terms.peel(self.state[EPOCH], self.guard);
        let args = [root, access, writes, epoch];
        let whole = (self.terms).value(Kind::Op, tag::CONTENTS, self.root_type(root), &args);
        let value = self.follow(whole, 0);
        // Reading all of what was written in part must agree with reading that part.
        if last != NONE
            && let Some(rest) =
                (self.scratch.written.as_slice()).strip_prefix(self.scratch.path.as_slice())
            && rest.iter().all(|&it| self.terms.is(it, Kind::Constant))
        {
            return self.terms.insert(value, rest, last);
        }
        value
    }

    #[inline(always)]
    pub(super) fn store(&mut self, inst: &Inst, label: Id) {
        let (operand, value) = (self.word(inst, 0), self.value(self.word(inst, 1)));
        match self.plain_slot(self.declared.term(operand)) {
            Some(slot) if inst.len == 2 => self.state[slot] = value,
            _ => self.store_memory(inst, value, label),
        }
    }

    fn store_memory(&mut self, inst: &Inst, value: Term, label: Id) {
        let operand = self.word(inst, 0);
        let pointer = self.address(operand);
        let is_written = match self.access(inst, 2) {
            Some(access) => self.write(pointer, value, access, operand, label),
            None => false,
        };
        if !is_written {
            self.effect(inst);
        }
    }

    /// Says whether it wrote, which it does not where that is an effect.
    fn write(&mut self, pointer: Term, value: Term, access: Term, operand: Id, id: Id) -> bool {
        let root = split(self.terms, pointer, &mut self.scratch.path);
        match self.home(root) {
            Home::Own(slot) => {
                if self.declared.entry(self.variable_of(root)).marks & mark::RESTRICT != 0 {
                    self.note_restricted(value, id);
                }
                let value = self.as_held(root, value);
                let path = self.scratch.path.as_slice();
                self.state[slot] = self.terms.insert(self.state[slot], path, value);
                if self.is_output(root) {
                    self.state[slot + 1] = self.terms.insert(self.state[slot + 1], path, value);
                }
            }
            Home::Shared(slot) => {
                self.check_escape(value);
                self.note_alignment(pointer, access, id);
                let writes = self.terms.peel(self.state[slot], self.guard);
                let writes = self.without_hidden(writes, pointer, access);
                self.state[slot] =
                    self.terms
                        .make(Kind::Write, 0, STATE, &[writes, pointer, value, access]);
            }
            Home::Fixed(_) => _ = self.terms.give_up("store to read-only memory"),
            Home::Ordered => return false,
        }
        self.note_indices(root, operand, id);
        true
    }

    /// `writes` without one that a write to `pointer` hides. With no effect in between, nothing else may see it.
    fn without_hidden(&mut self, writes: Term, pointer: Term, access: Term) -> Term {
        let (mut hidden, mark) = (writes, self.terms.mark());
        while self.terms.is(hidden, Kind::Write) && self.terms.mark() - mark < MAX_HIDDEN_DISTANCE {
            let [mut earlier, target, _] = self.terms.first_args(hidden);
            if target.0 == pointer.0 && self.terms.arg(hidden, 3) == access {
                for at in Span::new(mark, self.terms.mark()).rev() {
                    let later = self.terms.pushed(at);
                    let [_, target, value] = self.terms.first_args(later);
                    earlier = self.terms.make(
                        Kind::Write,
                        0,
                        STATE,
                        &[earlier, target, value, self.terms.arg(later, 3)],
                    );
                }
                self.terms.abandon(mark);
                return earlier;
            }
            self.terms.push(hidden);
            hidden = earlier;
        }
        self.terms.abandon(mark);
        writes
    }

    pub(super) fn copy_memory(&mut self, inst: &Inst, label: Id) {
        if let &[target, source] = self.module.operands(inst) {
            let (to, from) = (self.address(target), self.address(source));
            if let Some(value) = self.read(from, NONE, source, label)
                && self.write(to, value, NONE, target, label)
            {
                return;
            }
        }
        self.effect(inst);
    }

    /// Gives up if `value` could take a pointer to a slot where it can no longer be followed.
    #[inline(always)]
    pub(super) fn check_escape(&mut self, value: Term) {
        if self.terms.has(value, LOCAL) {
            self.terms.give_up("variable pointer");
        }
    }
}
