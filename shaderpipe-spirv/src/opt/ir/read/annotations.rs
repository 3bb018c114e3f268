//! Names and decorations, which become annotations on nodes, or flags.

use spirv::{BuiltIn, Decoration, Op};

use super::Reader;
use crate::module::{Id, Inst};
use crate::opt::ir::annotations::Annotation;
use crate::opt::ir::{Value, flag};
use crate::opt::passes::Pass;
use crate::opt::semantics::{self, Effect, Rewrites};

/// The flag by which a node tells the passes that a kind of rewrite is ruled out for it.
#[inline(always)]
fn flags_for(forbidden: Rewrites) -> u32 {
    (forbidden.has(Rewrites::FOLDING) as u32 * flag::SEALED)
        | (forbidden.has(Rewrites::FORWARDING) as u32 * flag::STORED_ONLY)
        | (forbidden.has(Rewrites::ACCESSES) as u32 * flag::VOLATILE)
        | (forbidden.has(Rewrites::READ_ONLY) as u32 * flag::ALIASED)
        | (forbidden.has(Rewrites::INLINING) as u32 * flag::NO_INLINE)
        | (forbidden.has(Rewrites::REMOVAL) as u32 * flag::EXPORTED)
}

impl<'a> Reader<'a> {
    /// Reads the names and decorations, and gives the rest.
    pub(super) fn annotations(&mut self, insts: &'a [Inst]) -> &'a [Inst] {
        let mut count = 0;
        while count < insts.len() {
            match insts[count].op {
                Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate | Op::DecorateId => {}
                Op::DecorateString | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {}
                Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => {
                    self.has_groups = true
                }
                Op::ModuleProcessed if self.passes.has(Pass::StripDebug) => {}
                Op::ModuleProcessed => {
                    let id = self.node(&insts[count], 0, Effect::Opaque);
                    self.s.preamble.push(id);
                }
                _ => break,
            }
            count += 1;
        }
        let (annotations, rest) = insts.split_at(count);
        // Backwards, because each goes to the front of its target's list.
        while count > 0 {
            count -= 1;
            let inst = &annotations[count];
            if !matches!(
                inst.op,
                Op::ModuleProcessed
                    | Op::DecorationGroup
                    | Op::GroupDecorate
                    | Op::GroupMemberDecorate
            ) {
                let annotation = Annotation {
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
                    self.s.attach(target, annotation);
                } else {
                    self.annotate(target, annotation);
                }
            }
        }
        if self.has_groups {
            annotations.iter().for_each(|inst| self.flatten_group(inst));
        }
        rest
    }

    fn flatten_group(&mut self, inst: &Inst) {
        let (Op::GroupDecorate | Op::GroupMemberDecorate, [group, targets @ ..]) =
            (inst.op, self.module.operands(inst))
        else {
            return;
        };
        let decorations: Vec<Annotation> = self
            .s
            .annotations_of(Value(*group))
            .filter(|found| !found.is_name())
            .copied()
            .collect();
        for decoration in decorations {
            if matches!(inst.op, Op::GroupDecorate) {
                targets
                    .iter()
                    .for_each(|&target| self.annotate(target, decoration));
                continue;
            }
            for &[target, member] in targets.as_chunks::<2>().0 {
                let op = if matches!(decoration.op, Op::DecorateString) {
                    Op::MemberDecorateString
                } else {
                    Op::MemberDecorate
                };
                let start = self.s.pool.push(member);
                self.s.copy_words(decoration.start, decoration.len as u32);
                self.annotate(
                    target,
                    Annotation {
                        op,
                        len: decoration.len + 1,
                        start,
                        next: 0,
                    },
                );
            }
        }
    }

    /// Attaches a name or a decoration, or turns it into flags.
    #[inline(always)]
    fn annotate(&mut self, target: Id, annotation: Annotation) {
        if annotation.is_name() {
            if !self.passes.has(Pass::StripDebug) || self.keep.contains(&target) {
                self.s.attach(target, annotation);
            }
            return;
        }
        let (is_member, end) = (
            annotation.is_of_member(),
            annotation.start + annotation.len as u32,
        );
        let at = annotation.start + is_member as u32;
        let (decoration, parameter) = (
            self.s.pool[at],
            if at + 1 < end { self.s.pool[at + 1] } else { 0 },
        );
        let own = match Decoration::from_u32(decoration) {
            Some(Decoration::RelaxedPrecision) if !is_member => {
                return self.s.nodes[target].flags |= flag::RELAXED;
            }
            Some(Decoration::NoContraction) if !is_member => {
                return self.s.nodes[target].flags |= flag::NO_CONTRACTION;
            }
            Some(Decoration::NonUniform) if !is_member => {
                return self.s.nodes[target].flags |= flag::NON_UNIFORM;
            }
            Some(
                Decoration::UserSemantic | Decoration::UserTypeGOOGLE | Decoration::CounterBuffer,
            ) if self.passes.has(Pass::StripNonSemantic) => return,
            Some(Decoration::BuiltIn) if self.built_in_changes(parameter) => {
                flag::BUILT_IN | flag::VOLATILE
            }
            Some(Decoration::BuiltIn) => flag::BUILT_IN,
            Some(Decoration::BufferBlock) => flag::BUFFER_BLOCK,
            _ => 0,
        };
        let forbidden = semantics::of_decoration(decoration, parameter);
        self.forbid(forbidden);
        let flags = own | flag::SEALED | flags_for(forbidden.unwrap_or(Rewrites::NONE));
        self.s.features.has_volatile |= flags & flag::VOLATILE != 0;
        self.s.nodes[target].flags |= flags;
        let is_repeat = |other: &Annotation| {
            other.op == annotation.op
                && self.s.annotation_words(other) == self.s.annotation_words(&annotation)
        };
        let may_repeat = self.has_groups || self.passes.has(Pass::RemoveDuplicates);
        if !(may_repeat && self.s.annotations_of(Value(target)).any(is_repeat)) {
            self.s.attach(target, annotation);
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
