//! Finds the barriers that make a workgroup wait in WGSL and not in the source. WGSL has no fence but its barriers.

use spirv::{Op, Scope};

use crate::compile::wgsl::queries::all;
use crate::edit::{Editor, Instruction};
use crate::error::Result;

/// The module with those barriers alone, if it has any. One that shares its block with a barrier of the whole workgroup
/// is as uniform as that.
pub(super) fn alone(words: &[u32]) -> Result<Option<Vec<u32>>> {
    let (mut editor, mut has_any) = (Editor::new(words)?, false);
    let found = all(&editor, &[Op::Label, Op::ControlBarrier, Op::MemoryBarrier]);
    for block in found.split(|it| it.1.op() == Some(Op::Label)) {
        let waits = |barrier: &Instruction| {
            let scope = editor
                .definition(barrier.operands()[0])
                .map(Instruction::operands);
            barrier.op() == Some(Op::ControlBarrier) && scope == Some(&[Scope::Workgroup as u32])
        };
        if block.iter().any(|it| waits(&it.1)) {
            block
                .iter()
                .try_for_each(|it| editor.remove(it.0).map(drop))?;
        } else {
            has_any |= !block.is_empty();
        }
    }
    has_any.then(|| editor.into_words()).transpose()
}
