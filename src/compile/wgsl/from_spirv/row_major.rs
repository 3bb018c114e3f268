//! Finds the loads and stores that naga gets wrong. It transposes a `row_major` member where it loads just that, and nowhere else.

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

    /// Whether a product, or a store that leaves the function, takes a matrix that naga has not transposed. To copy one
    /// about does no harm.
    pub fn is_read_wrongly(&self, inst: &Instruction) -> bool {
        let leaves = |pointer| {
            self.editor.definition(pointer).is_some_and(|it| {
                self.is_in_buffer(it) || self.class_of(it) == Some(StorageClass::Output as u32)
            })
        };
        match (inst.op(), inst.operands()) {
            (Some(Op::Store), &[pointer, value, ..]) => {
                leaves(pointer) && self.is_from_whole_struct(value)
            }
            (
                Some(Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix),
                factors,
            ) => factors.iter().any(|&it| self.is_from_whole_struct(it)),
            _ => false,
        }
    }

    /// Whether a value is part of a `row_major` member of a struct that was loaded whole.
    fn is_from_whole_struct(&self, mut value: Id) -> bool {
        let (editor, mut is_inside) = (self.editor, false);
        while let Some(inst) = editor.definition(value) {
            match (inst.op(), inst.operands()) {
                (Some(Op::Load), &[pointer, ..]) => {
                    return is_inside && self.leads_to_holder(pointer);
                }
                (Some(Op::CompositeExtract), &[whole, ref indices @ ..]) => {
                    let held = editor.definition(whole).and_then(Instruction::result_type);
                    is_inside |= self.passes_member(held, indices.iter().copied().map(Some));
                    value = whole;
                }
                _ => break,
            }
        }
        false
    }

    /// Whether these indices, of which some may not be constant, lead from a type through such a member.
    fn passes_member(
        &self,
        mut held: Option<Id>,
        indices: impl Iterator<Item = Option<u32>>,
    ) -> bool {
        for index in indices {
            let Some((id, ty)) = held.and_then(|id| Some((id, self.editor.definition(id)?))) else {
                break;
            };
            let member = index.filter(|_| ty.op() == Some(Op::TypeStruct));
            if member.is_some_and(|it| self.is_member(id, it)) {
                return true;
            }
            held = ty.operands().get(member.unwrap_or(0) as usize).copied();
        }
        false
    }

    fn class_of(&self, pointer: &Instruction) -> Option<u32> {
        self.editor
            .definition(pointer.result_type()?)?
            .operands()
            .first()
            .copied()
    }

    fn is_member(&self, ty: Id, member: u32) -> bool {
        self.editor
            .member_decoration(ty, member, Decoration::RowMajor)
            .is_some()
    }

    fn is_in_buffer(&self, pointer: &Instruction) -> bool {
        let class = self.class_of(pointer);
        class.is_some_and(|it| {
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
            let constant = |&index: &Id| editor.definition(index)?.operands().first().copied();
            if self.passes_member(
                pointee(editor, pointer),
                chain.operands()[1..].iter().map(constant),
            ) {
                return true;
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
                (
                    Some(
                        Op::CompositeExtract
                        | Op::CopyObject
                        | Op::CopyLogical
                        | Op::MatrixTimesScalar,
                    ),
                    &[whole, ..],
                ) => waiting.push(whole),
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
