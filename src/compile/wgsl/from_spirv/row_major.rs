//! Finds the stores that naga gets wrong. It transposes a `row_major` member where it loads just that, and nowhere else.

use std::collections::HashSet;

use spirv::{Decoration, Op, StorageClass};

use crate::compile::wgsl::queries::{all, pointee};
use crate::edit::{Editor, Id, Instruction};

pub(super) struct RowMajor<'a> {
    editor: &'a Editor,
    /// The structs and arrays that have such a member, at any depth.
    holders: HashSet<Id>,
}

impl<'a> RowMajor<'a> {
    pub fn of(editor: &'a Editor) -> Self {
        let holders = HashSet::new();
        let mut found = Self { editor, holders };
        // A type comes after its parts.
        for (_, ty) in all(
            editor,
            &[Op::TypeStruct, Op::TypeArray, Op::TypeRuntimeArray],
        ) {
            let id = ty.result().unwrap_or(0);
            if (0..)
                .zip(ty.operands())
                .any(|(at, part)| found.is_member(id, at) || found.holders.contains(part))
            {
                found.holders.insert(id);
            }
        }
        found
    }

    /// `store` is an `OpStore` or an `OpCopyMemory`.
    pub fn is_stored_wrongly(&self, store: &Instruction) -> bool {
        let &[target, source, ..] = store.operands() else {
            return false;
        };
        let is_copy = || match store.op() {
            Some(Op::Store) => self.is_as_in_memory(source),
            _ => self.leads_to_holder(source),
        };
        self.leads_into_member(target) || self.leads_to_holder(target) && !is_copy()
    }

    fn is_member(&self, ty: Id, member: u32) -> bool {
        self.editor
            .member_decoration(ty, member, Decoration::RowMajor)
            .is_some()
    }

    fn is_in_buffer(&self, pointer: &Instruction) -> bool {
        let class = pointer
            .result_type()
            .and_then(|ty| self.editor.definition(ty)?.operands().first());
        class.is_some_and(|&it| {
            it == StorageClass::StorageBuffer as u32 || it == StorageClass::Uniform as u32
        })
    }

    fn leads_to_holder(&self, pointer: Id) -> bool {
        pointee(self.editor, pointer).is_some_and(|ty| self.holders.contains(&ty))
            && self
                .editor
                .definition(pointer)
                .is_some_and(|it| self.is_in_buffer(it))
    }

    fn leads_into_member(&self, mut pointer: Id) -> bool {
        let editor = self.editor;
        let is_chain = |it: &&Instruction| {
            matches!(it.op(), Some(Op::AccessChain | Op::InBoundsAccessChain))
                && self.is_in_buffer(it)
        };
        while let Some(chain) = editor.definition(pointer).filter(is_chain) {
            pointer = chain.operands()[0];
            let mut held = pointee(editor, pointer);
            for &index in &chain.operands()[1..] {
                let Some((id, ty)) = held.and_then(|id| Some((id, editor.definition(id)?))) else {
                    break;
                };
                let constant = editor
                    .definition(index)
                    .and_then(|it| it.operands().first());
                let member = constant
                    .copied()
                    .filter(|_| ty.op() == Some(Op::TypeStruct));
                if member.is_some_and(|it| self.is_member(id, it)) {
                    return true;
                }
                held = ty.operands().get(member.unwrap_or(0) as usize).copied();
            }
        }
        false
    }

    /// Whether the `row_major` matrices in a value are zero, or came from a buffer inside a whole struct. Those were
    /// not transposed on the way in either.
    fn is_as_in_memory(&self, value: Id) -> bool {
        let (mut waiting, mut seen) = (vec![value], HashSet::new());
        while let Some(value) = waiting.pop() {
            let Some(inst) = self.editor.definition(value).filter(|_| seen.insert(value)) else {
                continue;
            };
            let ty = inst.result_type().unwrap_or(0);
            let declared = self.editor.definition(ty);
            let is_struct = declared.and_then(Instruction::op) == Some(Op::TypeStruct);
            let matters = |at: u32| {
                let part = declared.and_then(|it| it.operands().get(at as usize));
                !is_struct
                    || self.is_member(ty, at)
                    || part.is_some_and(|it| self.holders.contains(it))
            };
            match (inst.op(), inst.operands()) {
                (Some(Op::ConstantNull | Op::Undef), _) => {}
                (Some(Op::Constant), words) if words.iter().all(|&it| it == 0) => {}
                (Some(Op::Load), &[pointer, ..]) if self.leads_to_holder(pointer) => {}
                (Some(Op::CompositeExtract | Op::CopyObject | Op::CopyLogical), &[whole, ..]) => {
                    waiting.push(whole)
                }
                (Some(Op::CompositeConstruct | Op::ConstantComposite), parts) => {
                    waiting.extend((0..).zip(parts).filter(|it| matters(it.0)).map(|it| it.1));
                }
                (Some(Op::CompositeInsert), &[part, whole, at, ..]) => {
                    waiting.push(whole);
                    waiting.extend(matters(at).then_some(part));
                }
                (Some(Op::Select), &[_, first, second]) => waiting.extend([first, second]),
                (Some(Op::Phi), pairs) => waiting.extend(pairs.iter().step_by(2)),
                _ => return false,
            }
        }
        true
    }
}
