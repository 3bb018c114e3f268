//! The parser's short way, for the instructions that have a form. It reports nothing: whatever is unusual or wrong is
//! left to the general parser.

use spirv::{Decoration, Op};

use super::forms::{Check, FORMS, Form, LANES};
use super::parse::{Cursor, Place};
use super::{Block, Id, IdMask, Inst, Module};
use crate::grammar::{self, ExtSet};

/// How many words are looked at together.
const WINDOW: usize = 1 + LANES;

/// Whether each of a window's ids is from 1 to `last`. With no branch, the compiler does all at once.
#[inline(always)]
fn are_ids(words: &[u32], lanes: &[u32; LANES], last: u32) -> bool {
    // Widened, because `wrapping_sub` is a call at opt-level 0. One difference or the other is negative.
    macro_rules! strays {
        ($($at:literal)*) => {
            $(((words[$at] as i64 - 1) as u32 | (last as i64 - words[$at] as i64) as u32) & lanes[$at - 1])|*
        };
    }
    strays!(1 2 3 4 5 6 7 8) >> 31 == 0
}

impl Module {
    /// Parses for as long as the instructions have forms and are sound, and `insts` has room for them. The module's
    /// last few words are left alone.
    #[inline(never)]
    pub(super) fn parse_common(&mut self, cursor: &mut Cursor) {
        let (forms, words): (_, &[u32]) = (FORMS.index(), &self.words);
        let (defs, insts): (&mut [u32], &mut [Inst]) = (&mut self.defs, &mut self.insts);
        let (mut at, mut index) = (cursor.at, cursor.index);
        let (Some(end), Some(last_id)) =
            (words.len().checked_sub(LANES), defs.len().checked_sub(1))
        else {
            return;
        };
        while index < insts.len() && at < end {
            let window = &words[at..at + WINDOW];
            let Some(form) = forms.of(window[0]) else {
                break;
            };
            let id = window[form.result as usize % LANES] & form.inst.id;
            // Nothing defines zero, which stands for no result.
            if !are_ids(window, &form.lanes, last_id as u32)
                || id as usize >= defs.len()
                || defs[id as usize] != Self::UNDEFINED
            {
                break;
            }
            match (form.check, cursor.place) {
                (Check::Nothing, _) => {}
                (Check::Label, Place::BetweenBlocks) => {
                    (cursor.place, cursor.label) = (Place::InBlock, index)
                }
                (Check::Terminator, Place::InBlock) => {
                    self.blocks.push(Block {
                        label: insts[cursor.label].id,
                        first: cursor.label as u32,
                        last: index as u32,
                    });
                    cursor.place = Place::BetweenBlocks;
                }
                _ if form.admits(window, &self.imports) => {}
                _ => break,
            }
            defs[id as usize] = index as u32 | !form.inst.id;
            let inst = &mut insts[index];
            *inst = form.inst;
            (inst.ty, inst.id, inst.start) = (inst.ty & window[1], id, inst.start + at as u32);
            (at, index) = (at + (window[0] >> 16) as usize, index + 1);
        }
        (cursor.at, cursor.index) = (at, index);
    }
}

impl Form {
    /// Whether the literals of the instruction that starts `words` pass a check that is about them.
    #[inline(always)]
    fn admits(&self, words: &[u32], imports: &[(Id, ExtSet)]) -> bool {
        let at = self.checked as usize;
        match self.check {
            Check::Enumerant => words[at] < 64 && self.allowed >> words[at] & 1 != 0,
            Check::String => is_one_string(&words[at..(words[0] >> 16) as usize]),
            Check::Glsl => is_glsl(words[at], imports),
            _ => false,
        }
    }
}

/// The ids among the operands of a common instruction that has no plain shape, as a walk of the grammar finds them. It
/// is too long for a form, or has more than one literal to check.
#[inline(always)]
pub(super) fn common_ids(op: Op, operands: &[u32], imports: &[(Id, ExtSet)]) -> Option<IdMask> {
    const BUILT_IN: u32 = Decoration::BuiltIn as u32;
    let ids = match (op, operands) {
        (Op::Function, [0..=2, _]) => 0b10,
        (Op::Name, [_, name @ ..]) | (Op::MemberName, [_, _, name @ ..]) if is_one_string(name) => {
            1
        }
        (Op::Decorate, &[_, BUILT_IN, value]) | (Op::MemberDecorate, &[_, _, BUILT_IN, value])
            if spirv::BuiltIn::from_u32(value).is_some() =>
        {
            1
        }
        (Op::TypeImage, [_, 0..=6, _, _, _, _, 0..=41]) => 1,
        (Op::MemoryModel, [0, 1]) => 0,
        (Op::Extension | Op::SourceExtension | Op::String | Op::ExtInstImport, _)
            if is_one_string(operands) =>
        {
            0
        }
        (Op::SpecConstantOp, &[inner, _, _])
            if (Op::IAdd as u32..=Op::FMod as u32).contains(&inner) =>
        {
            0b110
        }
        (Op::Phi, _) if operands.len() & 1 == 0 => !0,
        (Op::ExtInst, &[set, _, ..]) if is_glsl(set, imports) && operands.len() < 32 => {
            ((1 << operands.len()) - 1) & !0b10
        }
        _ => return None,
    };
    Some(IdMask(ids))
}

#[inline(always)]
fn is_glsl(set: Id, imports: &[(Id, ExtSet)]) -> bool {
    matches!(imports, &[(first, ExtSet::Glsl), ..] if first == set)
}

/// Whether the last word, and no other, ends a string.
#[inline(always)]
fn is_one_string(mut words: &[u32]) -> bool {
    while let [word, rest @ ..] = words {
        if grammar::ends_string(*word) {
            return rest.is_empty();
        }
        words = rest;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_agrees_with_the_grammar() {
        let values: Vec<u32> = (0..48)
            .chain([127, 128, 141, 142, 0x6161_6161, 5000])
            .collect();
        let mut lists = vec![Vec::new()];
        for (a, b) in values
            .iter()
            .flat_map(|&a| values.iter().map(move |&b| (a, b)))
        {
            lists.extend([
                vec![a],
                vec![a, b],
                vec![1, a, b],
                vec![a, b, 1],
                vec![1, 0, a, b],
                vec![1, a, b, 1, 1],
                vec![1, a, 0, 0, 0, 1, b],
            ]);
        }
        let (context, mut agreed) = (
            grammar::Context {
                wide_selector: false,
                set: Some(ExtSet::Glsl),
            },
            0,
        );
        for info in grammar::ops().all().iter().filter(|info| info.opcode < 512) {
            for operands in &lists {
                let (head, mut window) = (
                    1 + info.has_type as usize + info.has_result as usize,
                    [1; WINDOW + 1],
                );
                window[0] = ((head + operands.len()) as u32) << 16 | info.opcode as u32;
                window[head..head + operands.len()].copy_from_slice(operands);
                let (form, imports) = (FORMS.index().of(window[0]), [(1, ExtSet::Glsl)]);
                let fits = |form: &&Form| {
                    matches!(
                        form.check,
                        Check::Nothing | Check::Label | Check::Terminator
                    ) || form.admits(&window, &imports)
                };
                let fitting = form.filter(fits).map(|form| form.inst.ids);
                let Some(ids) = fitting.or(common_ids(info.op, operands, &imports)) else {
                    continue;
                };
                let walked = grammar::walk(info, operands, context, &mut |kind, first, count| {
                    let agrees =
                        (first..first + count).all(|at| ids.has(at) == grammar::is_id(kind));
                    assert!(agrees, "Op{} {operands:?}", info.name);
                });
                assert_eq!(walked, Ok(()), "Op{} {operands:?}", info.name);
                agreed += 1;
            }
        }
        assert!(agreed > 10_000);
    }
}
