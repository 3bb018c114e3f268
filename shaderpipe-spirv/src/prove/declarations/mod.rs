//! What one module declares, as terms: its types, constants, decorations and global variables.

mod decorations;

use spirv::{Capability, Decoration, Op, StorageClass};

pub use decorations::{WHOLE, computed, held, mark};

use super::compute::Operation;
use super::terms::{BOOL, FALSE, Kind, NONE, POINTER, TRUE, Term, Terms};
use crate::module::{Id, Inst, Module};
use crate::table::{List, Span};
use decorations::Decorated;

pub const UNKNOWN_DECLARATION: &str = "unsupported declaration";

#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// A value's term, or a type's.
    pub term: Term,
    /// A type exactly as it is declared, with its signedness and decorations.
    pub layout: Term,
    /// One more than the place of its first decoration.
    first: u32,
    pub marks: u32,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub id: Id,
    pub class: u32,
    /// The type that it holds, or zero if it is untyped.
    pub pointee: Id,
    pub initializer: Term,
    /// All that the outside can tell of it.
    pub key: Term,
}

#[derive(Default)]
pub struct Declarations {
    entries: List<Entry>,
    decorations: List<Decorated>,
    /// The memory model, and each capability and extension, as the words of its opcode and operands.
    pub needs: List<Term>,
    /// The places of those instructions.
    pub entry_points: List<u32>,
    pub modes: List<u32>,
    /// Whether it has the capability `Linkage`, and `Addresses`.
    pub is_linked: bool,
    pub has_addresses: bool,
    /// The place of the first instruction after the decorations.
    types_start: u32,
    pub variables: List<Variable>,
    /// Each specialization constant's id and default.
    pub defaults: Vec<(Term, Term)>,
    /// The constant that is the `WorkgroupSize`, or zero.
    pub workgroup_size: Id,
    /// The marks of all ids together.
    pub all_marks: u32,
    sorted: List<u64>,
}

impl Declarations {
    #[inline(always)]
    pub fn entry(&self, id: Id) -> &Entry {
        &self.entries[id]
    }

    #[inline(always)]
    pub fn term(&self, id: Id) -> Term {
        self.entries[id].term
    }

    #[inline(always)]
    pub fn set(&mut self, id: Id, term: Term) {
        self.entries[id].term = term;
    }

    pub fn mark(&mut self, id: Id, marks: u32) {
        self.entries[id].marks |= marks;
    }

    /// Reads all that comes before the types, which says how the rest must be read.
    pub fn read_preamble(&mut self, terms: &mut Terms, module: &Module) {
        use Op::*;
        self.entries.reset(module.bound(), Entry::default());
        self.decorations.clear();
        self.needs.clear();
        self.entry_points.clear();
        self.modes.clear();
        (self.workgroup_size, self.all_marks) = (0, 0);
        (self.is_linked, self.has_addresses) = (false, false);
        let (insts, words, mut at) = (module.globals(), &*module.words, 0);
        let mut has_groups = false;
        while at < insts.len() {
            let inst = &insts[at];
            match inst.op {
                Name | MemberName => {}
                Decorate | DecorateId | DecorateString => {
                    self.read_decoration(module, words, inst, 1)
                }
                MemberDecorate | MemberDecorateString | MemberDecorateIdEXT => {
                    self.read_decoration(module, words, inst, 2)
                }
                GroupDecorate | GroupMemberDecorate => has_groups = true,
                Capability | Extension | MemoryModel => self.read_need(terms, module, inst),
                EntryPoint => _ = self.entry_points.push(at as u32),
                ExecutionMode | ExecutionModeId => _ = self.modes.push(at as u32),
                String | ExtInstImport | DecorationGroup | Source | SourceContinued
                | SourceExtension | ModuleProcessed | Line | NoLine => {}
                _ => break,
            }
            at += 1;
        }
        self.types_start = at as u32;
        // Last, because validators let a group be decorated after it has been applied.
        for inst in if has_groups { &insts[..at] } else { &[] } {
            if matches!(inst.op, GroupDecorate | GroupMemberDecorate) {
                self.apply_group(module, inst);
            }
        }
    }

    fn read_need(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) {
        let (mark, operands) = (terms.mark(), module.operands(inst));
        terms.push(Term(inst.opcode as u32));
        terms.push_words(operands);
        self.needs.push(terms.finish(Kind::Words, 0, NONE, mark));
        if matches!(inst.op, Op::Capability) {
            self.is_linked |= operands[0] == Capability::Linkage as u32;
            self.has_addresses |= operands[0] == Capability::Addresses as u32;
        }
    }

    /// The term of an operand, or a type's layout.
    #[inline(always)]
    pub fn known(&self, terms: &mut Terms, id: Id) -> Term {
        let entry = self.entry(id);
        if entry.layout != NONE {
            entry.layout
        } else if entry.term != NONE {
            entry.term
        } else {
            terms.give_up("unsupported operand")
        }
    }

    /// Reads the types, constants and variables.
    pub fn read(&mut self, terms: &mut Terms, module: &Module) {
        self.variables.clear();
        self.defaults.clear();
        // Graphs come after the functions.
        let end = module
            .functions
            .last()
            .map_or(module.insts.len(), |it| it.last as usize + 1);
        let (insts, count): (&[Inst], _) = (&module.insts, module.globals().len());
        for at in Span::new(end as u32, insts.len() as u32) {
            if !matches!(insts[at as usize].op, Op::ExtInst | Op::Line | Op::NoLine) {
                terms.give_up(UNKNOWN_DECLARATION);
            }
        }
        let (words, mut at) = (&*module.words, self.types_start as usize);
        while at < count && !terms.has_failed() {
            let (inst, start) = (&insts[at], insts[at].start as usize);
            match inst.op {
                Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
                Op::Variable | Op::UntypedVariableKHR => self.variable(terms, module, inst),
                Op::TypeForwardPointer => {
                    self.declare_pointer(terms, words[start], words[start + 1])
                }
                Op::TypePointer if self.entry(inst.id).first == 0 => {
                    self.declare_pointer(terms, inst.id, words[start])
                }
                Op::Constant if inst.len == 1 && self.entry(inst.id).first == 0 => {
                    let term = terms.constant(self.term(inst.ty), words[start] as u64);
                    self.set(inst.id, term);
                }
                _ if inst.id == 0 => _ = terms.give_up(UNKNOWN_DECLARATION),
                _ if inst.ty == 0 => self.declare_type(terms, module, inst),
                _ => {
                    let term = self.constant(terms, module, inst);
                    self.set(inst.id, term);
                }
            }
            at += 1;
        }
    }

    /// A pointer type without decorations. What it leads to is compared where it is read, so that recursive types are
    /// finite.
    #[inline(always)]
    fn declare_pointer(&mut self, terms: &mut Terms, id: Id, class: u32) {
        let layout = terms.leaf(Kind::Words, Op::TypePointer as u32, class, NONE);
        let entry = &mut self.entries[id];
        (entry.term, entry.layout) = (POINTER, layout);
    }

    fn declare_type(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) {
        let (operands, mark) = (module.operands(inst), terms.mark());
        let count = if matches!(inst.op, Op::TypePointer) {
            1
        } else {
            operands.len()
        };
        let (mut inherited, mut at) = (0, 0);
        terms.push(Term(inst.opcode as u32));
        while at < count {
            let mut part = Term(operands[at]);
            if inst.ids.has(at) {
                inherited |= self.entry(part.0).marks;
                part = self.known(terms, part.0);
            }
            terms.push(part);
            at += 1;
        }
        let layout = self.with_decorations(terms, module, inst.id, mark);
        let term = match (inst.op, operands) {
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _) => POINTER,
            (Op::TypeBool, _) => BOOL,
            (Op::TypeInt, &[width, _]) if let Some(ty) = Term::integer_type(width) => ty,
            (Op::TypeFloat, &[width]) if let Some(ty) = Term::float_type(width) => ty,
            (Op::TypeVector | Op::TypeMatrix, &[element, count]) => {
                let count = terms.integer(count);
                terms.make_type(inst.op, &[self.term(element), count])
            }
            (Op::TypeArray | Op::TypeVectorIdEXT, &[element, length]) => {
                let length = terms.as_index(self.term(length));
                let is_vector =
                    !matches!(inst.op, Op::TypeArray) && terms.is(length, Kind::Constant);
                let op = if is_vector { Op::TypeVector } else { inst.op };
                terms.make_type(op, &[self.term(element), length])
            }
            (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, &[element, ..]) => {
                terms.make_type(inst.op, &[self.term(element), layout])
            }
            (Op::TypeRuntimeArray, &[element]) => terms.make_type(inst.op, &[self.term(element)]),
            (Op::TypeStruct, _) => {
                for at in Span::new(0, count as u32) {
                    terms.push(self.term(operands[at as usize]));
                }
                terms.finish_struct(mark)
            }
            _ => terms.make_type(inst.op, &[NONE, layout]),
        };
        let mut kept = mark::ACTS_UNREAD | mark::RELAXED_MEMBER | mark::ORDERED | mark::INVARIANT;
        if !matches!(inst.op, Op::TypeStruct) {
            kept |= mark::BLOCK | mark::BUFFER_BLOCK;
        }
        let entry = &mut self.entries[inst.id];
        (entry.term, entry.layout) = (term, layout);
        entry.marks |= inherited & kept;
    }

    fn constant(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) -> Term {
        let (ty, operands) = (self.term(inst.ty), module.operands(inst));
        let term = match (inst.op, operands) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => TRUE,
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => FALSE,
            (Op::Constant | Op::SpecConstant, &[low]) => terms.constant(ty, low as u64),
            (Op::Constant | Op::SpecConstant, &[low, high]) => {
                terms.constant(ty, low as u64 | (high as u64) << 32)
            }
            (Op::ConstantNull, _) => terms.null(ty),
            (Op::Undef, _) => {
                self.mark(inst.id, mark::UNDEFINED);
                terms.undef(ty)
            }
            _ => self.computed_constant(terms, module, inst),
        };
        if term == NONE || self.entry(inst.id).first == 0 {
            return term;
        }
        let term = match self.find(module, inst.id, Decoration::SpecId) {
            Some(&[number]) => {
                self.defaults.push((terms.literal(number), term));
                // Two constants with one id differ while they are not specialized, if their defaults do.
                let symbol = terms.leaf(Kind::Symbol, number, !term.0, ty);
                terms.as_value(symbol)
            }
            _ => term,
        };
        match self.entry(inst.id).marks {
            marks if marks & mark::RELAXED != 0 => terms.relax(term, held(marks)),
            _ => term,
        }
    }

    /// A constant that is made of others. What is not known has no term, which matters only if it is used.
    fn computed_constant(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) -> Term {
        let (all, marks) = (module.operands(inst), self.entry(inst.id).marks);
        let (op, operands, marks) = match inst.op {
            Op::ConstantComposite | Op::SpecConstantComposite => (Op::CompositeConstruct, all, 0),
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                (Op::CompositeConstructReplicateEXT, all, 0)
            }
            Op::SpecConstantOp if marks & mark::OTHER != 0 => return NONE,
            Op::SpecConstantOp => (
                Op::from_u32(all[0]).unwrap_or(Op::Nop),
                &all[1..],
                marks & (mark::RELAXED | mark::SIGNED),
            ),
            _ if inst.is_constant() => (Op::Nop, all, 0),
            _ => return NONE,
        };
        let mut at = 0;
        while at < all.len() {
            if inst.ids.has(at) {
                let part = *self.entry(all[at]);
                if part.term == NONE {
                    return NONE;
                }
                self.entries[inst.id].marks |= part.marks & mark::UNDEFINED;
            }
            at += 1;
        }
        let (ty, guard) = (self.term(inst.ty), TRUE);
        match self.compute(
            terms,
            &Operation {
                op,
                ty,
                operands,
                marks,
                guard,
            },
        ) {
            Some(term) => self.relax_members(terms, module, inst.ty, term),
            None if inst.op == Op::SpecConstantOp => NONE,
            None => self.opaque_constant(terms, module, inst),
        }
    }

    fn opaque_constant(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) -> Term {
        let mut args = vec![self.entry(inst.ty).layout];
        for (at, &word) in module.operands(inst).iter().enumerate() {
            args.push(if inst.ids.has(at) {
                self.known(terms, word)
            } else {
                terms.literal(word)
            });
        }
        terms.value(Kind::Op, inst.opcode as u32, self.term(inst.ty), &args)
    }

    fn variable(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) {
        let operands = module.operands(inst);
        let (pointee, at) = match (inst.op, operands) {
            (Op::Variable, _) => (pointee(module, inst.ty), 1),
            _ => {
                // Each access brings a layout of its own.
                self.mark(inst.id, mark::ORDERED);
                (operands.get(1).copied().unwrap_or(0), 2)
            }
        };
        let initializer = if at < operands.len() {
            self.known(terms, operands[at])
        } else {
            NONE
        };
        let (class, mark) = (operands[0], terms.mark());
        terms.push_words(&[
            class,
            self.entry(pointee).layout.0,
            self.entry(inst.ty).layout.0,
            initializer.0,
        ]);
        let key = self.with_decorations(terms, module, inst.id, mark);
        self.variables.push(Variable {
            id: inst.id,
            class,
            pointee,
            initializer,
            key,
        });
    }
}

/// The type that the pointer type `ty` leads to, or zero.
pub fn pointee(module: &Module, ty: Id) -> Id {
    match module.def(ty) {
        Some(def) if matches!(def.op, Op::TypePointer) => module.words[def.start as usize + 1],
        _ => 0,
    }
}

/// The type of the part `at` of the aggregate type `ty`, or zero.
pub fn part_of(module: &Module, ty: Id, at: u32) -> Id {
    let part = |def: &Inst| {
        let at = if def.op == Op::TypeStruct { at } else { 0 };
        module.operands(def).get(at as usize).copied()
    };
    module.def(ty).and_then(part).unwrap_or(0)
}

/// The storage class of the pointer `id`.
pub fn class_of(module: &Module, id: Id) -> Option<StorageClass> {
    let def = module.def(module.type_of(id))?;
    StorageClass::from_u32(*module.operands(def).first()?)
}
