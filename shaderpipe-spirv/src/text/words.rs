//! Instructions as bare words, for modules that the reader may refuse.

use crate::binary::{HEADER_WORDS, MAGIC, MAX_ID_BOUND};
use crate::grammar::{self, OpInfo};
use crate::module::Id;

/// An instruction with a known opcode, split at its result.
pub struct Parts<'a> {
    pub info: &'static OpInfo,
    /// The result type, or zero.
    pub ty: Id,
    /// The result, or zero.
    pub id: Id,
    pub operands: &'a [u32],
}

impl<'a> Parts<'a> {
    pub fn of(words: &'a [u32]) -> Option<Self> {
        let info = grammar::ops().get(*words.first()? as u16)?;
        let start = 1 + info.has_type as usize + info.has_result as usize;
        let operands = words.get(start..)?;
        let ty = if info.has_type { words[1] } else { 0 };
        let id = if info.has_result { words[start - 1] } else { 0 };
        words[1..start]
            .iter()
            .all(|&id| is_possible_id(id))
            .then_some(Self {
                info,
                ty,
                id,
                operands,
            })
    }
}

pub(super) fn is_possible_id(word: u32) -> bool {
    word != 0 && word < MAX_ID_BOUND
}

/// The words of each instruction of a module, up to the first whose length is wrong.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = module.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let count = (rest.first()? >> 16) as usize;
        if count == 0 {
            None
        } else {
            rest.split_off(..count)
        }
    })
}

/// Whether the words are a header followed by whole instructions.
pub(super) fn is_framed(module: &[u32]) -> bool {
    matches!(module, &[MAGIC, version, _, bound, _, ..] if version & 0xFF00_00FF == 0 && bound <= MAX_ID_BOUND)
        && HEADER_WORDS + instructions(module).map(<[u32]>::len).sum::<usize>() == module.len()
}
