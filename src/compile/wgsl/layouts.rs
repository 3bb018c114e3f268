//! Keeps explicit layout to buffers.
//!
//! naga gives every array and struct strides and offsets, wherever it is stored. Vulkan forbids them in workgroup
//! memory, and from SPIR-V 1.5 in local and private variables too. So each type in a buffer gets a twin that takes
//! over the layout, and a value is converted where it is loaded from a buffer or stored in one.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, Op, StorageClass};

use super::queries::{all, pointee};
use crate::edit::{Editor, Id, Instruction, Place};
use crate::error::Result;

/// A value with more parts than this is converted by `OpCopyLogical`, which naga cannot read back.
const MAX_COPIED_PARTS: u64 = 256;

const LAYOUT: [Decoration; 5] = [
    Decoration::Offset,
    Decoration::ArrayStride,
    Decoration::MatrixStride,
    Decoration::RowMajor,
    Decoration::ColMajor,
];

/// Leaves offsets and strides only on the types in buffers.
pub(super) fn confine_to_buffers(editor: &mut Editor) -> Result<()> {
    let mut repair = Repair {
        editor,
        twins: HashMap::new(),
    };
    repair.redirect_pointers()?;
    repair.move_annotations()?;
    repair.convert_accesses()?;
    repair.remove_unused_types()
}

/// Records the size of each struct that `@size` or `@align` makes longer than reflection would work out.
pub(super) fn note_sizes(editor: &mut Editor, source: &naga::Module) -> Result<()> {
    let mut layouter = naga::proc::Layouter::default();
    if layouter.update(source.to_ctx()).is_err() {
        return Ok(());
    }
    for (handle, ty) in source.types.iter() {
        if let (Some(name), naga::TypeInner::Struct { members, span }) = (&ty.name, &ty.inner)
            && let Some(last) = members.last()
            && layouter[handle]
                .alignment
                .round_up(last.offset + layouter[last.ty].size)
                != *span
        {
            let note = crate::reflect::size_note(name, *span);
            editor.add(Instruction::new(Op::SourceExtension, []).with_string(&note))?;
        }
    }
    Ok(())
}

struct Repair<'a> {
    editor: &'a mut Editor,
    /// From a plain type to its laid-out twin.
    twins: HashMap<Id, Id>,
}

impl Repair<'_> {
    fn redirect_pointers(&mut self) -> Result<()> {
        let buffers = [
            StorageClass::Uniform,
            StorageClass::StorageBuffer,
            StorageClass::PushConstant,
        ];
        for (place, mut pointer) in all(self.editor, &[Op::TypePointer]) {
            if buffers
                .iter()
                .any(|&class| class as u32 == pointer.operands()[0])
            {
                pointer.operands_mut()[1] = self.twin(pointer.operands()[1])?;
                self.editor.replace(place, pointer)?;
            }
        }
        Ok(())
    }

    /// A type that has no layout is its own twin.
    fn twin(&mut self, plain: Id) -> Result<Id> {
        if let Some(&known) = self.twins.get(&plain) {
            return Ok(known);
        }
        let (Some(place), Some(declared)) =
            (self.editor.find(plain), self.editor.definition(plain))
        else {
            return Ok(plain);
        };
        let mut twin = declared.clone();
        let inner = match twin.op() {
            Some(Op::TypeStruct) => twin.operands().len(),
            Some(Op::TypeArray | Op::TypeRuntimeArray) => 1,
            _ => return Ok(plain),
        };
        for at in 0..inner {
            twin.operands_mut()[at] = self.twin(twin.operands()[at])?;
        }
        let id = self.editor.new_id();
        self.editor.insert_after(place, twin.with_result(id))?;
        self.twins.insert(plain, id);
        Ok(id)
    }

    /// Both types get the names, and only the twin keeps the decorations.
    fn move_annotations(&mut self) -> Result<()> {
        for (place, mut inst) in all(
            self.editor,
            &[Op::Name, Op::MemberName, Op::Decorate, Op::MemberDecorate],
        ) {
            let decoration = match inst.op() {
                Some(Op::Decorate) => Decoration::from_u32(inst.operands()[1]),
                Some(Op::MemberDecorate) => Decoration::from_u32(inst.operands()[2]),
                _ => None,
            };
            let twin = self.twins.get(&inst.operands()[0]).copied();
            if let Some(twin) = twin {
                inst.operands_mut()[0] = twin;
                self.editor.insert_after(place, inst)?;
            }
            if decoration.is_some_and(|decoration| twin.is_some() || LAYOUT.contains(&decoration)) {
                self.editor.remove(place)?;
            }
        }
        Ok(())
    }

    fn convert_accesses(&mut self) -> Result<()> {
        for (place, mut access) in all(self.editor, &[Op::Load, Op::Store]) {
            let Some(stored) = pointee(self.editor, access.operands()[0]) else {
                continue;
            };
            if let (Some(plain), Some(result)) = (access.result_type(), access.result()) {
                if plain != stored {
                    let loaded = self.emit(place, access.with_type(stored))?;
                    let conversion = self.conversion(place, loaded, stored, plain)?;
                    self.editor.replace(place, conversion.with_result(result))?;
                    self.keep_non_uniform(result, loaded)?;
                }
            } else if let Some(plain) = self
                .type_of(access.operands()[1])
                .filter(|&plain| plain != stored)
            {
                let conversion = self.conversion(place, access.operands()[1], plain, stored)?;
                access.operands_mut()[1] = self.emit(place, conversion)?;
                self.editor.replace(place, access)?;
            }
        }
        Ok(())
    }

    fn keep_non_uniform(&mut self, old: Id, new: Id) -> Result<()> {
        match self.editor.decoration(old, Decoration::NonUniform) {
            Some(_) => self.editor.decorate(new, Decoration::NonUniform, &[]),
            None => Ok(()),
        }
    }

    /// The instruction, without a result, that gives `value` the type `to`. What it needs goes before `place`.
    fn conversion(&mut self, place: Place, value: Id, from: Id, to: Id) -> Result<Instruction> {
        if self.editor.version() >= (1, 4) && self.count_parts(from) > MAX_COPIED_PARTS {
            return Ok(Instruction::new(Op::CopyLogical, [value]).with_type(to));
        }
        let mut parts = Vec::new();
        for index in 0..self.length(from) {
            let (from, to) = (self.part(from, index), self.part(to, index));
            let mut part = self.emit(
                place,
                Instruction::new(Op::CompositeExtract, [value, index]).with_type(from),
            )?;
            if from != to {
                let conversion = self.conversion(place, part, from, to)?;
                part = self.emit(place, conversion)?;
            }
            parts.push(part);
        }
        Ok(Instruction::new(Op::CompositeConstruct, parts).with_type(to))
    }

    fn emit(&mut self, before: Place, instruction: Instruction) -> Result<Id> {
        let id = self.editor.new_id();
        self.editor
            .insert_before(before, instruction.with_result(id))
            .map(|_| id)
    }

    /// A struct with a runtime array is only valid as a block, which its twin now is.
    fn remove_unused_types(&mut self) -> Result<()> {
        let mut used: HashSet<Id> = self
            .editor
            .instructions()
            .filter_map(|(_, inst)| inst.result_type())
            .collect();
        let types = all(
            self.editor,
            &[
                Op::TypeStruct,
                Op::TypeArray,
                Op::TypeRuntimeArray,
                Op::TypePointer,
                Op::TypeFunction,
            ],
        );
        for (place, ty) in types.into_iter().rev() {
            if ty.result().is_some_and(|id| used.contains(&id)) || ty.op() == Some(Op::TypeFunction)
            {
                used.extend(&ty.operands()[usize::from(ty.op() == Some(Op::TypePointer))..]);
            } else {
                self.editor.remove(place)?;
            }
        }
        Ok(())
    }

    fn type_of(&self, value: Id) -> Option<Id> {
        self.editor.definition(value)?.result_type()
    }

    /// How many members or elements a type has. Zero unless it is a struct or an array.
    fn length(&self, ty: Id) -> u32 {
        let length = self.editor.definition(ty).and_then(|ty| match ty.op()? {
            Op::TypeStruct => Some(ty.operands().len() as u32),
            Op::TypeArray => self
                .editor
                .definition(ty.operands()[1])?
                .operands()
                .first()
                .copied(),
            _ => None,
        });
        length.unwrap_or(0)
    }

    fn part(&self, ty: Id, index: u32) -> Id {
        let at = |ty: &Instruction| {
            if ty.op() == Some(Op::TypeStruct) {
                index as usize
            } else {
                0
            }
        };
        self.editor
            .definition(ty)
            .map_or(0, |ty| ty.operands()[at(ty)])
    }

    fn count_parts(&self, ty: Id) -> u64 {
        let inner = |index: u32| self.count_parts(self.part(ty, index));
        match self.editor.definition(ty).and_then(Instruction::op) {
            Some(Op::TypeStruct) => (0..self.length(ty)).map(inner).fold(0, u64::saturating_add),
            Some(Op::TypeArray) => inner(0).saturating_mul(self.length(ty).into()),
            _ => 1,
        }
    }
}
