//! Seeded changes to modules and texts.

mod behaviour;
mod damage;
mod steering;
mod structure;

use std::ops::Range;

pub use behaviour::{Mutant, behaviour};
pub use damage::{damage_module, damage_text};
pub use steering::steer_by_constants;
pub use structure::structure;

const HEADER_WORDS: usize = 5;
/// The header word that holds the bound on ids.
const BOUND: usize = 3;

/// Where each instruction lies, as far as the lengths make sense.
pub fn instructions(words: &[u32]) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), HEADER_WORDS);
    while let Some(end) = words.get(at).map(|first| at + (first >> 16) as usize)
        && (at + 1..=words.len()).contains(&end)
    {
        found.push(at..end);
        at = end;
    }
    found
}

/// The opcode in an instruction's first word.
pub fn opcode(first_word: u32) -> Option<spirv::Op> {
    spirv::Op::from_u32(first_word & 0xffff)
}
