//! The parser's short way, for the forms that nearly all instructions have. It reports nothing: whatever is unusual
//! or wrong is left to the general parser.

use std::sync::LazyLock;

use spirv::{Decoration, Op, StorageClass};

use super::{Id, IdMask, Inst, Module, is_terminator};
use crate::grammar::{self, ExtSet, Shape};

/// Opcodes from here on belong to extensions.
const CORE_OPCODES: u16 = 512;

/// What the short way needs of an opcode's grammar.
#[derive(Clone, Copy)]
struct Form {
    op: Op,
    /// Holds for between `least` and `most` operand words. That range is empty if the grammar has no plain shape.
    ids: u32,
    least: u16,
    most: u16,
    has_type: bool,
    has_result: bool,
}

/// `None` for the opcodes that give a module its structure, and for unknown ones.
static FORMS: LazyLock<Vec<Option<Form>>> =
    LazyLock::new(|| (0..CORE_OPCODES).map(form_of).collect());

fn form_of(opcode: u16) -> Option<Form> {
    let info = grammar::ops().get(opcode)?;
    if is_terminator(info.op)
        || matches!(
            info.op,
            Op::Function | Op::Label | Op::FunctionEnd | Op::ExtInstImport
        )
    {
        return None;
    }
    let (ids, least, most) = if let Shape::Plain { ids, least, most } = info.shape {
        (ids, least, most)
    } else {
        (0, 1, 0)
    };
    Some(Form {
        op: info.op,
        ids,
        least,
        most,
        has_type: info.has_type,
        has_result: info.has_result,
    })
}

impl Module {
    /// Parses from word `at` for as long as the instructions are common and sound. Gives the word where it stopped.
    pub(super) fn parse_common(&mut self, mut at: usize) -> usize {
        let (forms, words): (&[Option<Form>], &[u32]) = (&FORMS, &self.words);
        let (defs, imports): (&mut [u32], &[(Id, ExtSet)]) = (&mut self.defs, &self.imports);
        let (end, bound) = (words.len(), defs.len() as u32);
        while at < end {
            let (opcode, count) = (words[at] as u16, (words[at] >> 16) as usize);
            if opcode as usize >= forms.len() {
                return at;
            }
            let Some(form) = &forms[opcode as usize] else {
                return at;
            };
            let head = 1 + form.has_type as usize + form.has_result as usize;
            // One mask has to cover the whole instruction.
            if count < head || count >= 32 || at + count > end {
                return at;
            }
            let (start, len) = (at + head, (count - head) as u16);
            let ids = if form.least <= len && len <= form.most {
                form.ids
            } else {
                let Some(ids) = common_ids(form.op, &words[start..at + count], imports) else {
                    return at;
                };
                ids.0
            };

            let mut unchecked = (ids << head | ((1 << head) - 2)) & ((1 << count) - 1);
            while unchecked != 0 {
                let id = words[at + unchecked.trailing_zeros() as usize];
                if id == 0 || id >= bound {
                    return at;
                }
                unchecked &= unchecked - 1;
            }
            let ty = if form.has_type { words[at + 1] } else { 0 };
            let id = if form.has_result { words[start - 1] } else { 0 };
            if id != 0 {
                if defs[id as usize] != Self::UNDEFINED {
                    return at;
                }
                defs[id as usize] = self.insts.len() as u32;
            }
            self.insts.push(Inst {
                op: form.op,
                opcode,
                len,
                ty,
                id,
                start: start as u32,
                ids: IdMask(ids),
            });
            at += count;
        }
        at
    }
}

/// The ids among the operands of a common instruction that has no plain shape, as a walk of the grammar finds them.
#[inline(always)]
pub(super) fn common_ids(op: Op, operands: &[u32], imports: &[(Id, ExtSet)]) -> Option<IdMask> {
    const LAST_CORE_CLASS: u32 = StorageClass::StorageBuffer as u32;
    let ids = match (op, operands) {
        (Op::Constant | Op::SpecConstant, [_, ..]) | (Op::Variable, [0..=LAST_CORE_CLASS]) => 0,
        (Op::TypePointer, [0..=LAST_CORE_CLASS, _]) | (Op::Function, [0..=2, _]) => 0b10,
        (Op::Name, [_, name @ ..]) | (Op::MemberName, [_, _, name @ ..]) if is_one_string(name) => {
            1
        }
        (Op::Decorate, [_, rest @ ..]) | (Op::MemberDecorate, [_, _, rest @ ..])
            if is_common_decoration(rest) =>
        {
            1
        }
        (Op::SelectionMerge, [_, 0..=2]) => 1,
        (Op::LoopMerge, [_, _, 0..=2]) => 0b11,
        (Op::Phi, _) if operands.len() & 1 == 0 => !0,
        (Op::ExtInst, &[set, _, ..]) if matches!(imports, &[(first, ExtSet::Glsl), ..] if first == set) =>
        {
            return (operands.len() < 32).then(|| IdMask(((1 << operands.len()) - 1) & !0b10));
        }
        _ => return None,
    };
    Some(IdMask(ids))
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

#[inline(always)]
fn is_common_decoration(words: &[u32]) -> bool {
    use Decoration::*;
    const BARE: u64 = 1 << RelaxedPrecision as u32
        | 1 << Block as u32
        | 1 << RowMajor as u32
        | 1 << ColMajor as u32
        | 1 << Flat as u32
        | 1 << NonWritable as u32
        | 1 << NonReadable as u32
        | 1 << NoContraction as u32;
    const NUMBERED: u64 = 1 << SpecId as u32
        | 1 << ArrayStride as u32
        | 1 << MatrixStride as u32
        | 1 << Location as u32
        | 1 << Binding as u32
        | 1 << DescriptorSet as u32
        | 1 << Offset as u32;
    match *words {
        [decoration @ 0..64] => BARE >> decoration & 1 != 0,
        [decoration, value] if decoration == Decoration::BuiltIn as u32 => {
            spirv::BuiltIn::from_u32(value).is_some()
        }
        [decoration @ 0..64, _] => NUMBERED >> decoration & 1 != 0,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_agrees_with_the_grammar() {
        let values: Vec<u32> = (0..48).chain([0x6161_6161, 5000]).collect();
        let mut lists = vec![Vec::new()];
        for (a, b) in values
            .iter()
            .flat_map(|&a| values.iter().map(move |&b| (a, b)))
        {
            lists.extend([vec![a], vec![a, b], vec![1, a, b], vec![1, 0, a, b]]);
        }
        let (context, mut agreed) = (
            grammar::Context {
                wide_selector: false,
                set: Some(ExtSet::Glsl),
            },
            0,
        );
        for info in grammar::ops()
            .all()
            .iter()
            .filter(|info| info.opcode < CORE_OPCODES)
        {
            for operands in &lists {
                let Some(ids) = common_ids(info.op, operands, &[(1, ExtSet::Glsl)]) else {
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
