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
    /// A bit for each number of words with which `ids` holds, if the word at `limited` is at most `limit`.
    counts: u32,
    ids: u32,
    limit: u32,
    limited: u8,
    /// How many of the result type and the result it has. None has only a type.
    results: u8,
    role: Role,
    /// All ones if it has a result type, and if it has a result.
    type_mask: u32,
    result_mask: u32,
    /// What `id_words` gives for `ids`.
    id_words: u32,
}

impl Form {
    #[inline(always)]
    fn fits(&self, window: &[u32]) -> bool {
        let count = window[0] >> 16;
        count < 32
            && self.counts >> count & 1 != 0
            && window[self.limited as usize % LANES] <= self.limit
    }
}

/// A bit for each word after an instruction's first that is an id. The result type and the result are ids like any other.
#[inline(always)]
fn id_words(ids: u32, results: u8) -> u32 {
    ids << results | ((1 << results) - 1)
}

/// How many words after an instruction's first are looked at together.
const LANES: usize = 8;
const WINDOW: usize = 1 + LANES;

/// For each length of an instruction, a bit for each word after its first.
static LATER_WORDS: [u32; WINDOW + 1] = [0, 0, 1, 3, 7, 15, 31, 63, 127, 255];

/// For each set of lanes, the top bit in each of those.
static TOP_BITS: [[u32; LANES]; 1 << LANES] = {
    let (mut table, mut at) = ([[0; LANES]; 1 << LANES], 0);
    while at < LANES << LANES {
        table[at / LANES][at % LANES] = ((at / LANES) as u32 >> (at % LANES)) << 31;
        at += 1;
    }
    table
};

/// Whether each word in a window's lanes that has a bit in `chosen` is from 1 to `last`. With no branch, the compiler does all at once.
#[inline(always)]
fn are_ids(words: &[u32], chosen: u8, last: u32) -> bool {
    let top = &TOP_BITS[chosen as usize];
    // Widened, because `wrapping_sub` is a call at opt-level 0. One difference or the other is negative.
    macro_rules! strays {
        ($($at:literal)*) => {
            $(((words[$at] as i64 - 1) as u32 | (last as i64 - words[$at] as i64) as u32) & top[$at - 1])|*
        };
    }
    strays!(1 2 3 4 5 6 7 8) == 0
}

static FORMS: LazyLock<[Form; CORE_OPCODES as usize]> =
    LazyLock::new(|| std::array::from_fn(|opcode| form_of(opcode as u16)));

fn form_of(opcode: u16) -> Form {
    let mut form = Form {
        op: Op::Nop,
        counts: 0,
        ids: 0,
        limit: u32::MAX,
        limited: 0,
        results: 0,
        role: Role::Other,
        type_mask: 0,
        result_mask: 0,
        id_words: 0,
    };
    let Some(info) = grammar::ops().get(opcode) else {
        return form;
    };
    (form.op, form.results) = (info.op, info.has_type as u8 + info.has_result as u8);
    // By the number of operands.
    let counts: u64;
    (counts, form.ids) = match (info.op, info.shape) {
        (_, Shape::Plain { ids, least, most }) => ((2 << most.min(32)) - (1 << least), ids),
        (Op::Constant | Op::SpecConstant, _) => (!1, 0),
        (Op::Phi, _) => (0x5555_5555, !0),
        (Op::Variable, _) => (1 << 1, 0),
        (Op::TypePointer, _) => (1 << 2, 0b10),
        (Op::SelectionMerge, _) => (1 << 2, 1),
        (Op::LoopMerge, _) => (1 << 3, 0b11),
        _ => (0, 0),
    };
    form.counts = (counts << (1 + form.results)) as u32;
    (form.limited, form.limit) = match info.op {
        Op::Variable | Op::TypePointer => (1 + form.results, StorageClass::StorageBuffer as u32),
        Op::SelectionMerge => (2, 2),
        Op::LoopMerge => (3, 2),
        _ => (0, u32::MAX),
    };
    form.type_mask = if info.has_type { !0 } else { 0 };
    form.result_mask = if info.has_result { !0 } else { 0 };
    form.id_words = id_words(form.ids, form.results);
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
    pub(super) fn parse_common(&mut self, cursor: &mut Cursor) {
        let mut tables = Tables {
            defs: &mut self.defs,
            insts: &mut self.insts,
            blocks: &mut self.blocks,
        };
        loop {
            let start = cursor.at;
            parse_run::<true>(&self.words, &self.imports, &mut tables, cursor);
            parse_run::<false>(&self.words, &self.imports, &mut tables, cursor);
            if cursor.at == start {
                return;
            }
        }
    }
}

/// What parsing fills in.
struct Tables<'a> {
    defs: &'a mut [u32],
    insts: &'a mut [Inst],
    blocks: &'a mut Vec<Block>,
}

/// Parses a run of instructions that are `REGULAR`, and so fit their forms and a window, or a run of the others. Each
/// kind has a loop of its own, which keeps the first in registers. The module's last few words are left alone.
#[inline(never)]
fn parse_run<const REGULAR: bool>(
    words: &[u32],
    imports: &[(Id, ExtSet)],
    tables: &mut Tables,
    cursor: &mut Cursor,
) {
    let forms: &[Form; CORE_OPCODES as usize] = &FORMS;
    let (defs, insts) = (&mut *tables.defs, &mut *tables.insts);
    let (mut rest, mut index) = (&words[cursor.at..], cursor.index);
    let last_id = defs.len().saturating_sub(1) as u32;
    while index < insts.len() && rest.len() >= WINDOW && (rest[0] as u16) < CORE_OPCODES {
        let (opcode, count) = (rest[0] as u16, (rest[0] >> 16) as usize);
        let form = &forms[opcode as usize];
        let ids = match count <= WINDOW && form.fits(rest) {
            true if REGULAR
                && are_ids(rest, (form.id_words & LATER_WORDS[count]) as u8, last_id) =>
            {
                form.ids
            }
            false if !REGULAR && let Some(ids) = sound_ids(form, rest, imports, last_id) => ids,
            _ => break,
        };
        let (ty, id) = (
            rest[1] & form.type_mask,
            rest[form.results as usize % LANES] & form.result_mask,
        );
        // Nothing defines zero, which stands for no result.
        if id as usize >= defs.len() || defs[id as usize] != Module::UNDEFINED {
            break;
        }
        if !matches!(form.role, Role::Plain)
            && !nest(form.role, cursor, insts, index, tables.blocks)
        {
            break;
        }
        defs[id as usize] = index as u32 | !form.result_mask;
        let head = 1 + form.results as usize;
        insts[index] = Inst {
            op: form.op,
            opcode,
            len: (count - head) as u16,
            ty,
            id,
            start: (words.len() - rest.len() + head) as u32,
            ids: IdMask(ids),
        };
        (rest, index) = (&rest[count..], index + 1);
    }
    (cursor.at, cursor.index) = (words.len() - rest.len(), index);
}

/// Opens or closes a block with the instruction at `index`. Says whether that is what may come here.
#[inline(always)]
fn nest(
    role: Role,
    cursor: &mut Cursor,
    insts: &[Inst],
    index: usize,
    blocks: &mut Vec<Block>,
) -> bool {
    match (role, cursor.place) {
        (Role::Label, Place::BetweenBlocks) => {
            (cursor.place, cursor.label) = (Place::InBlock, index)
        }
        (Role::Terminator, Place::InBlock) => {
            blocks.push(Block {
                label: insts[cursor.label].id,
                first: cursor.label as u32,
                last: index as u32,
            });
            cursor.place = Place::BetweenBlocks;
        }
        _ => return false,
    }
    true
}

/// The id mask of the long or irregular instruction that starts `words`, if it is common and its ids are in range.
#[inline(always)]
fn sound_ids(form: &Form, words: &[u32], imports: &[(Id, ExtSet)], last_id: Id) -> Option<u32> {
    let (head, count) = (1 + form.results as usize, (words[0] >> 16) as usize);
    // One mask has to cover the whole instruction.
    if count < head || count >= 32 || count > words.len() {
        return None;
    }
    let ids = match common_ids(form.op, &words[head..count], imports) {
        Some(ids) => ids.0,
        None if form.fits(words) => form.ids,
        None => return None,
    };
    let mut unchecked = id_words(ids, form.results) & ((1 << (count - 1)) - 1);
    while unchecked != 0 {
        let id = words[1 + unchecked.trailing_zeros() as usize];
        if id == 0 || id > last_id {
            return None;
        }
        unchecked &= unchecked - 1;
    }
    Some(ids)
}

/// The ids among the operands of a common instruction that has no plain shape, as a walk of the grammar finds them.
#[inline(always)]
pub(super) fn common_ids(op: Op, operands: &[u32], imports: &[(Id, ExtSet)]) -> Option<IdMask> {
    let ids = match (op, operands) {
        (Op::Function, [0..=2, _]) => 0b10,
        (Op::Name, [_, name @ ..]) | (Op::MemberName, [_, _, name @ ..]) if is_one_string(name) => {
            1
        }
        (Op::Decorate, [_, rest @ ..]) | (Op::MemberDecorate, [_, _, rest @ ..])
            if is_common_decoration(rest) =>
        {
            1
        }
        (Op::ExecutionMode, [_, 7] | [_, 17, _, _, _])
        | (Op::TypeImage, [_, 0..=6, _, _, _, _, 0..=41]) => 1,
        (Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod, [_, _, 0] | [_, _, 1 | 2, _]) => {
            0b1011 & ((1 << operands.len()) - 1)
        }
        (Op::TypeFloat, [_])
        | (Op::Capability, [0..=15])
        | (Op::MemoryModel, [0, 1])
        | (Op::Source, [0..=11, _]) => 0,
        (Op::Extension | Op::SourceExtension | Op::String, _) if is_one_string(operands) => 0,
        (Op::SpecConstantOp, &[inner, _, _])
            if (Op::IAdd as u32..=Op::FMod as u32).contains(&inner) =>
        {
            0b110
        }
        (Op::Load, [_, 2, _]) => 1,
        (Op::Store, [_, _, 2, _]) => 0b11,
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
        for info in grammar::ops()
            .all()
            .iter()
            .filter(|info| info.opcode < CORE_OPCODES)
        {
            for operands in &lists {
                let (form, mut window) = (form_of(info.opcode), [1; WINDOW + 1]);
                let head = 1 + form.results as usize;
                window[0] = ((head + operands.len()) as u32) << 16;
                window[head..head + operands.len()].copy_from_slice(operands);
                let fitting = form.fits(&window).then_some(IdMask(form.ids));
                let Some(ids) = fitting.or(common_ids(info.op, operands, &[(1, ExtSet::Glsl)]))
                else {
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
