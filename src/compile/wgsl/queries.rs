//! Look-ups in SPIR-V that is being edited.

use spirv::Op;

use crate::edit::{Editor, Id, Instruction, Place};

/// A copy of each instruction with one of these opcodes.
pub(super) fn all(editor: &Editor, ops: &[Op]) -> Vec<(Place, Instruction)> {
    let wanted = editor
        .instructions()
        .filter(|(_, inst)| inst.op().is_some_and(|op| ops.contains(&op)));
    wanted.map(|(place, inst)| (place, inst.clone())).collect()
}

pub(super) fn pointee(editor: &Editor, pointer: Id) -> Option<Id> {
    editor
        .definition(editor.definition(pointer)?.result_type()?)?
        .operands()
        .get(1)
        .copied()
}
