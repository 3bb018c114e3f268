//! Names and decorations, which become notes on nodes, or flags.

use spirv::{BuiltIn, Decoration, Op};

use super::Lifter;
use crate::grammar::Effect;
use crate::module::{Id, Inst};
use crate::opt::ir::{Note, flag};
use crate::opt::plan::Steps;

impl<'a> Lifter<'a> {
    /// Reads the names and decorations, and gives the rest.
    pub(super) fn notes(&mut self, insts: &'a [Inst]) -> &'a [Inst] {
        let mut count = 0;
        while count < insts.len() {
            match insts[count].op {
                Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate | Op::DecorateId => {}
                Op::DecorateString | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {}
                Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => {
                    self.has_groups = true
                }
                Op::ModuleProcessed if self.steps.has(Steps::STRIP_DEBUG) => {}
                Op::ModuleProcessed => {
                    let id = self.node(&insts[count], 0, Effect::Opaque);
                    self.s.preamble.push(id);
                }
                _ => break,
            }
            count += 1;
        }
        let (notes, rest) = insts.split_at(count);
        // Backwards, because each goes to the front of its target's list.
        while count > 0 {
            count -= 1;
            let inst = &notes[count];
            if !matches!(
                inst.op,
                Op::ModuleProcessed
                    | Op::DecorationGroup
                    | Op::GroupDecorate
                    | Op::GroupMemberDecorate
            ) {
                let note = Note {
                    op: inst.op,
                    len: inst.len - 1,
                    start: inst.start + 1,
                    next: 0,
                };
                let target = self.s.pool[inst.start];
                if self.has_groups
                    && self
                        .module
                        .def(target)
                        .is_some_and(|def| matches!(def.op, Op::DecorationGroup))
                {
                    self.attach(target, note);
                } else {
                    self.note(target, note);
                }
            }
        }
        if self.has_groups {
            notes.iter().for_each(|inst| self.flatten_group(inst));
        }
        rest
    }

    fn flatten_group(&mut self, inst: &Inst) {
        if !matches!(inst.op, Op::GroupDecorate | Op::GroupMemberDecorate) {
            return;
        }
        let args = self.module.operands(inst);
        let notes: Vec<Note> = self
            .s
            .notes_of(args[0])
            .filter(|note| !note.is_name())
            .copied()
            .collect();
        for note in notes {
            if matches!(inst.op, Op::GroupDecorate) {
                args[1..].iter().for_each(|&target| self.note(target, note));
                continue;
            }
            for &[target, member] in args[1..].as_chunks::<2>().0 {
                let op = if matches!(note.op, Op::DecorateString) {
                    Op::MemberDecorateString
                } else {
                    Op::MemberDecorate
                };
                let start = self.s.pool.add(member);
                self.s.pool.extend_from_within(
                    note.start as usize..note.start as usize + note.len as usize,
                );
                self.note(
                    target,
                    Note {
                        op,
                        len: note.len + 1,
                        start,
                        next: 0,
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn attach(&mut self, target: Id, note: Note) {
        let next = self.s.nodes[target].notes;
        self.s.nodes[target].notes = self.s.notes.add(Note { next, ..note });
    }

    /// Attaches a note, or turns it into flags.
    #[inline(always)]
    fn note(&mut self, target: Id, note: Note) {
        if note.is_name() {
            if !self.steps.has(Steps::STRIP_DEBUG) || self.keep.contains(&target) {
                self.attach(target, note);
            }
            return;
        }
        let is_member = matches!(
            note.op,
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT
        );
        let args = &self.s.note_args(&note)[is_member as usize..];
        let flags = match Decoration::from_u32(args[0]) {
            Some(Decoration::RelaxedPrecision) if !is_member => flag::RELAXED,
            Some(Decoration::NoContraction) if !is_member => flag::NO_CONTRACTION,
            Some(Decoration::NonUniform) if !is_member => flag::NON_UNIFORM,
            Some(Decoration::Volatile | Decoration::Coherent) => flag::DECORATED | flag::VOLATILE,
            Some(Decoration::BuiltIn) if self.built_in_changes(args[1]) => {
                flag::DECORATED | flag::BUILT_IN | flag::VOLATILE
            }
            Some(Decoration::BuiltIn) => flag::DECORATED | flag::BUILT_IN,
            Some(Decoration::Invariant) => {
                self.s.features.strict_floats = true;
                flag::DECORATED
            }
            Some(Decoration::BufferBlock) => flag::DECORATED | flag::BUFFER_BLOCK,
            Some(Decoration::LinkageAttributes) => flag::DECORATED | flag::EXPORTED,
            Some(
                Decoration::UserSemantic | Decoration::UserTypeGOOGLE | Decoration::CounterBuffer,
            ) if self.steps.has(Steps::STRIP_NON_SEMANTIC) => {
                return;
            }
            _ => flag::DECORATED,
        };
        self.s.features.has_volatile |= flags & flag::VOLATILE != 0;
        self.s.nodes[target].flags |= flags;
        let is_repeat = |other: &Note| {
            other.op == note.op && self.s.note_args(other) == self.s.note_args(&note)
        };
        if flags & flag::DECORATED != 0
            && !((self.has_groups || self.steps.has(Steps::REMOVE_DUPLICATES))
                && self.s.notes_of(target).any(is_repeat))
        {
            self.attach(target, note);
        }
    }

    /// Whether a built-in input can change while the shader runs, although it is not decorated as volatile.
    fn built_in_changes(&self, built_in: u32) -> bool {
        use BuiltIn::*;
        match BuiltIn::from_u32(built_in) {
            Some(HelperInvocation | RayTmaxKHR) => true,
            Some(
                SubgroupSize
                | SubgroupLocalInvocationId
                | SubgroupEqMask
                | SubgroupGeMask
                | SubgroupGtMask
                | SubgroupLeMask
                | SubgroupLtMask
                | SMIDNV
                | WarpIDNV,
            ) => self.s.features.ray_tracing,
            _ => false,
        }
    }
}
