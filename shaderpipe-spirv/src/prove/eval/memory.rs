//! Pointers, loads and stores.
//!
//! Memory that only this invocation can see is a value in a slot of the state. Any other memory has a history: the last
//! effect that orders accesses, and the writes made since.

use spirv::{MemoryAccess, StorageClass};

use super::{Evaluator, Uniformity};
use crate::module::{Id, Inst};
use crate::prove::declarations::{self, mark};
use crate::prove::terms::{Kind, LOCAL, NONE, POINTER, STATE, Term, tag};

/// The slot of the last effect that orders accesses, such as a barrier, an atomic or an unknown instruction.
pub const EPOCH: usize = 0;
/// The slot of the writes to buffers and images, any two of which may be the same memory.
pub const WORLD: usize = 1;
/// The slot of the debug prints.
pub const LOG: usize = 2;

/// How many writes back a write looks for one that it hides.
const MAX_HIDDEN_DISTANCE: usize = 32;

/// The tags of a pointer of unknown origin.
mod deref {
    pub const PLAIN: u32 = 0;
    /// Each access is an effect.
    pub const ORDERED: u32 = 1;
    /// A member may not hold all of what is stored to it.
    pub const RELAXED: u32 = 2;
}

/// Where a pointer's memory is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// Nothing writes it, so it has this one value.
    Fixed(Term),
    /// The slot holds its value.
    Own(usize),
    /// The slot holds the writes to it.
    Shared(usize),
    /// Each access is an effect.
    Ordered,
}

impl Evaluator<'_> {
    pub(super) fn local_variable(&mut self, inst: &Inst) -> Term {
        if self.declared.entry(inst.id).marks & mark::OTHER != 0 {
            self.check_local_decorations(inst.id);
        }
        let pointee = self
            .declared
            .entry(declarations::pointee(self.module, inst.ty));
        let value = match self.module.operands(inst).get(1) {
            Some(&initializer) => self.value(initializer),
            None => self.terms.undef(pointee.term),
        };
        let is_qualified = self.declared.entry(inst.id).marks & (mark::RELAXED | mark::RESTRICT)
            != 0
            || pointee.marks & mark::RELAXED_MEMBER != 0;
        // The pointer names its variable only if accesses must look up its qualifiers.
        let variable = if is_qualified { inst.id } else { 0 };
        self.state.push(value);
        let slot = self.state.len() as u32 - 1;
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
            let mut globals = self.globals.iter().zip(&self.scratch.homes);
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
        // A pointer into a buffer could come from a variable that is volatile, and a chosen one from such a member.
        let is_chosen = matches!(self.terms.kind(pointer), Kind::Gate | Kind::Carried)
            && pointee.marks & mark::BLOCK == 0;
        let may_be_ordered = match class {
            Some(StorageClass::PhysicalStorageBuffer) if !is_chosen => pointee.marks,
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

    pub(super) fn access_chain(&mut self, operands: &[Id]) -> Term {
        if operands.len() == 1 {
            return self.value(operands[0]);
        }
        let (mut pointer, mut at) = (self.address(operands[0]), 1);
        while at < operands.len() {
            let index = self.value(operands[at]);
            let index = self.terms.as_index(index);
            pointer = self.terms.make(Kind::At, 0, POINTER, &[pointer, index]);
            at += 1;
        }
        pointer
    }

    /// What `pointer` starts from. Its indices are left in `path`.
    #[inline(always)]
    pub(super) fn split(&self, mut pointer: Term, path: &mut Vec<Term>) -> Term {
        path.clear();
        while matches!(self.terms.kind(pointer), Kind::At) {
            path.push(self.terms.arg(pointer, 1));
            pointer = self.terms.arg(pointer, 0);
        }
        if path.len() > 1 {
            path.reverse();
        }
        pointer
    }

    #[inline(always)]
    pub(super) fn home(&self, root: Term) -> Home {
        let node = self.terms.node(root);
        match node.kind {
            Kind::Local => Home::Own(node.tag as usize),
            Kind::Variable => self.scratch.homes[node.tag as usize],
            Kind::Deref if node.tag != deref::ORDERED => Home::Shared(WORLD),
            _ => Home::Ordered,
        }
    }

    /// The type of what a pointer without indices leads to.
    pub(super) fn root_type(&self, root: Term) -> Term {
        let node = self.terms.node(root);
        match node.kind {
            Kind::Local => self.terms.ty(self.state[node.tag as usize]),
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
            Kind::Local => node.start,
            Kind::Variable => self.globals[node.tag as usize].ids[self.side],
            _ => 0,
        }
    }

    /// `value` at the precision with which the variable `root` holds it at `path`.
    #[inline(always)]
    fn as_held(&mut self, root: Term, path: &[Term], value: Term) -> Term {
        let variable = self.variable_of(root);
        let marks = self.declared.entry(variable).marks;
        if marks & mark::RELAXED != 0 {
            return self.terms.relax(value, declarations::held(marks));
        } else if variable == 0 || self.declared.all_marks & mark::RELAXED_MEMBER == 0 {
            return value;
        }
        let mut ty = declarations::pointee(self.module, self.module.type_of(variable));
        for &index in path {
            let at = self.terms.bits(index).unwrap_or(0) as u32;
            if let Some(how) = self.declared.relaxed_member(self.module, ty, at) {
                return self.terms.relax(value, how);
            }
            ty = declarations::part_of(self.module, ty, at);
        }
        (self.declared).relax_members(self.terms, self.module, ty, value)
    }

    /// The memory operands of an access, as a term. `None` if they make it an effect.
    #[inline(always)]
    fn access(&mut self, words: &[u32]) -> Option<Term> {
        const PLAIN: u32 = MemoryAccess::ALIGNED.bits()
            | MemoryAccess::NONTEMPORAL.bits()
            | MemoryAccess::NON_PRIVATE_POINTER.bits();
        match *words {
            [] | [0] => Some(NONE),
            [flags, ..] if flags & !PLAIN == 0 => Some(self.terms.words(words)),
            _ => None,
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

    pub(super) fn load(&mut self, inst: &Inst, id: Id) -> Term {
        let operands = self.module.operands(inst);
        let pointer = self.address(operands[0]);
        let node = self.terms.node(pointer);
        if matches!(node.kind, Kind::Local) && node.start == 0 && operands.len() == 1 {
            let state: &[Term] = &self.state;
            return state[node.tag as usize];
        }
        let loaded = match self.access(&operands[1..]) {
            Some(access) => self.read(pointer, access, operands[0], id),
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
        let mut path = std::mem::take(&mut self.scratch.path);
        let root = self.split(pointer, &mut path);
        let value = match self.home(root) {
            Home::Fixed(whole) => Some(self.follow(whole, &path)),
            Home::Own(slot) => {
                let value = self.follow(self.state[slot], &path);
                Some(self.as_held(root, &path, value))
            }
            Home::Shared(slot) => {
                self.note_alignment(pointer, access, id);
                Some(self.read_shared(slot, root, &path, access))
            }
            Home::Ordered => None,
        };
        if value.is_some() {
            self.note_indices(root, &path, operand, id);
        }
        self.scratch.path = path;
        value
    }

    #[inline(always)]
    fn follow(&mut self, mut value: Term, path: &[Term]) -> Term {
        let mut at = 0;
        while at < path.len() {
            value = self.terms.index(value, path[at]);
            at += 1;
        }
        value
    }

    fn read_shared(&mut self, slot: usize, root: Term, path: &[Term], access: Term) -> Term {
        let writes = self.terms.peel(self.state[slot], self.guard);
        let mut written = Vec::new();
        let mut last = NONE;
        if matches!(self.terms.kind(writes), Kind::Write) {
            let (mut pointer, value) = (self.terms.arg(writes, 1), self.terms.arg(writes, 2));
            while matches!(self.terms.kind(pointer), Kind::At) {
                pointer = self.terms.arg(pointer, 0);
            }
            // A conversion that says how it rounds does so on its way into memory.
            if pointer == root
                && !self.terms.is_op(value, tag::DECORATED)
                && !(self.terms.kind(root) == Kind::Deref
                    && self.terms.node(root).tag == deref::RELAXED)
            {
                self.split(self.terms.arg(writes, 1), &mut written);
                last = self.as_held(root, &written, value);
            }
        }
        if last != NONE && path.starts_with(&written) {
            return self.follow(last, &path[written.len()..]);
        }
        let epoch = self.terms.peel(self.state[EPOCH], self.guard);
        let args = [root, access, writes, epoch];
        let whole = (self.terms).value(Kind::Op, tag::CONTENTS, self.root_type(root), &args);
        let value = self.follow(whole, path);
        // Reading all of what was written in part must agree with reading that part.
        match written.strip_prefix(path) {
            Some(rest) if last != NONE && rest.iter().all(|&it| self.terms.bits(it).is_some()) => {
                self.terms.insert(value, rest, last)
            }
            _ => value,
        }
    }

    pub(super) fn store(&mut self, inst: &Inst, label: Id) {
        let operands = self.module.operands(inst);
        let (pointer, value) = (self.address(operands[0]), self.value(operands[1]));
        let node = self.terms.node(pointer);
        if matches!(node.kind, Kind::Local) && node.start == 0 && operands.len() == 2 {
            let state: &mut [Term] = &mut self.state;
            state[node.tag as usize] = value;
            return;
        }
        let is_written = match self.access(&operands[2..]) {
            Some(access) => self.write(pointer, value, access, operands[0], label),
            None => false,
        };
        if !is_written {
            self.effect(inst);
        }
    }

    /// Says whether it wrote, which it does not where that is an effect.
    fn write(&mut self, pointer: Term, value: Term, access: Term, operand: Id, id: Id) -> bool {
        let mut path = std::mem::take(&mut self.scratch.path);
        let root = self.split(pointer, &mut path);
        let home = self.home(root);
        match home {
            Home::Own(slot) => {
                if self.declared.entry(self.variable_of(root)).marks & mark::RESTRICT != 0 {
                    self.note_restricted(value, id);
                }
                let value = self.as_held(root, &path, value);
                self.state[slot] = self.terms.insert(self.state[slot], &path, value);
            }
            Home::Shared(slot) => {
                self.check_escape(value);
                self.note_alignment(pointer, access, id);
                self.write_shared(slot, [pointer, value, access]);
            }
            Home::Fixed(_) => _ = self.terms.give_up("store to read-only memory"),
            Home::Ordered => {}
        }
        if home != Home::Ordered {
            self.note_indices(root, &path, operand, id);
        }
        self.scratch.path = path;
        home != Home::Ordered
    }

    fn write_shared(&mut self, slot: usize, [pointer, value, access]: [Term; 3]) {
        let mut writes = self.terms.peel(self.state[slot], self.guard);
        // Without an effect in between, nothing else may see a write that a later one hides.
        let (mut later, mut count, mut earlier) = ([NONE; MAX_HIDDEN_DISTANCE], 0, writes);
        while count < MAX_HIDDEN_DISTANCE && matches!(self.terms.kind(earlier), Kind::Write) {
            let node = self.terms.node(earlier);
            if self.terms.operand(&node, 1) == pointer && self.terms.operand(&node, 3) == access {
                writes = self.terms.operand(&node, 0);
                for &write in later[..count].iter().rev() {
                    let args = [0, 1, 2, 3].map(|at| self.terms.arg(write, at));
                    let args = [writes, args[1], args[2], args[3]];
                    writes = self.terms.make(Kind::Write, 0, STATE, &args);
                }
                break;
            }
            (later[count], count, earlier) = (earlier, count + 1, self.terms.operand(&node, 0));
        }
        let args = [writes, pointer, value, access];
        self.state[slot] = self.terms.make(Kind::Write, 0, STATE, &args);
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
