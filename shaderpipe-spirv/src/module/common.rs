//! The parser's short way, for the forms that nearly all instructions have. It reports nothing: whatever is unusual
//! or wrong is left to the general parser.

use std::sync::LazyLock;

use spirv::{Decoration, Op, StorageClass};

use super::parse::{Cursor, Place};
use super::{Block, Id, IdMask, Inst, Module, is_terminator};
use crate::grammar::{self, ExtSet, Shape};

/// Opcodes from here on belong to extensions.
const CORE_OPCODES: u16 = 512;

/// What an opcode means for the nesting of blocks.
#[derive(Clone, Copy)]
enum Role {
    Plain,
    Label,
    Terminator,
    /// Unknown, or left to the general parser.
    Other,
}

/// What the short way needs of an opcode's grammar.
#[derive(Clone, Copy)]
struct Form {
    op: Op,
    /// Holds for between `least` and `most` words in all. That range is empty if the grammar has no plain shape.
    ids: u32,
    least: u8,
    most: u8,
    /// How many of the result type and the result it has. None has only a type.
    results: u8,
    role: Role,
}

static FORMS: LazyLock<[Form; CORE_OPCODES as usize]> =
    LazyLock::new(|| std::array::from_fn(|opcode| form_of(opcode as u16)));

fn form_of(opcode: u16) -> Form {
    let mut form = Form {
        op: Op::Nop,
        ids: 0,
        least: 1,
        most: 0,
        results: 0,
        role: Role::Other,
    };
    let Some(info) = grammar::ops().get(opcode) else {
        return form;
    };
    (form.op, form.results) = (info.op, info.has_type as u8 + info.has_result as u8);
    if let Shape::Plain { ids, least, most } = info.shape {
        let head = 1 + form.results;
        (form.ids, form.least, form.most) = (ids, head + least as u8, head + most.min(32) as u8);
    }
    form.role = match info.op {
        Op::Function | Op::FunctionEnd | Op::ExtInstImport => Role::Other,
        Op::Label => Role::Label,
        _ if is_terminator(info.op) => Role::Terminator,
        _ => Role::Plain,
    };
    form
}

impl Module {
    /// Parses for as long as the instructions are common and sound, and `insts` has room for them.
    #[inline(never)]
    pub(super) fn parse_common(&mut self, cursor: &mut Cursor) {
        let (forms, imports): (&[Form; CORE_OPCODES as usize], &[(Id, ExtSet)]) =
            (&FORMS, &self.imports);
        let (defs, insts): (&mut [u32], &mut [Inst]) = (&mut self.defs, &mut self.insts);
        let words: &[u32] = &self.words;
        let (mut at, mut index) = (cursor.at, cursor.index);
        'instructions: while at < words.len() && index < insts.len() {
            let (opcode, count) = (words[at] as u16, (words[at] >> 16) as usize);
            // One mask has to cover the whole instruction.
            if opcode >= CORE_OPCODES || count >= 32 || at + count > words.len() {
                break;
            }
            let form = &forms[opcode as usize];
            let (start, end) = (at + 1 + form.results as usize, at + count);
            let ids = if form.least as usize <= count && count <= form.most as usize {
                form.ids
            } else if start <= end
                && let Some(ids) = common_ids(form.op, &words[start..end], imports)
            {
                ids.0
            } else {
                break;
            };
            // A bit for each word that is an id. The result type and the result are ids like any other.
            let mut unchecked =
                (ids << form.results | ((1 << form.results) - 1)) << 1 & ((1 << count) - 1);
            while unchecked != 0 {
                let id = words[at + unchecked.trailing_zeros() as usize];
                if id == 0 || id as usize >= defs.len() {
                    break 'instructions;
                }
                unchecked &= unchecked - 1;
            }
            let ty = if form.results == 2 { words[at + 1] } else { 0 };
            let id = if form.results != 0 {
                words[start - 1]
            } else {
                0
            };
            if id != 0 && defs[id as usize] != Self::UNDEFINED {
                break;
            }
            if !matches!(form.role, Role::Plain) {
                match (form.role, cursor.place) {
                    (Role::Label, Place::BetweenBlocks) => {
                        (cursor.place, cursor.label) = (Place::InBlock, index)
                    }
                    (Role::Terminator, Place::InBlock) => {
                        self.blocks.push(Block {
                            label: insts[cursor.label].id,
                            first: cursor.label as u32,
                            last: index as u32,
                        });
                        cursor.place = Place::BetweenBlocks;
                    }
                    _ => break,
                }
            }
            if id != 0 {
                defs[id as usize] = index as u32;
            }
            insts[index] = Inst {
                op: form.op,
                opcode,
                len: (end - start) as u16,
                ty,
                id,
                start: start as u32,
                ids: IdMask(ids),
            };
            (at, index) = (end, index + 1);
        }
        (cursor.at, cursor.index) = (at, index);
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
        (Op::TypeFloat, [_])
        | (Op::Capability, [0..=15])
        | (Op::MemoryModel, [0, 1])
        | (Op::Source, [0..=11, _]) => 0,
        (Op::Extension | Op::SourceExtension | Op::String, _) if is_one_string(operands) => 0,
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
