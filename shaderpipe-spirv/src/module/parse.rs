//! Words to `Module`.

use spirv::Op;

use super::common::common_ids;
use super::{Block, Function, Id, IdMask, Inst, Module};
use crate::binary::{self, HEADER_WORDS, MAGIC, MAX_ID_BOUND};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{self, ExtSet, Fault, OpInfo, Shape};

/// Several tables have an entry for each id below the bound, however few the module defines.
const MAX_RAISED_BOUND: u32 = 1 << 24;

/// Where in a function the parser is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Outside,
    BetweenBlocks,
    InBlock,
}

/// How far the parser has come.
pub(super) struct Cursor {
    /// The next instruction's first word, and its place in `insts`. The entries from there on are blanks.
    pub at: usize,
    pub index: usize,
    pub place: Place,
    /// The place of the open block's label.
    pub label: usize,
}

/// Tables are filled by copying these, since `resize` and `push` cost a call for each entry unoptimized.
static BLANKS: [Inst; 256] = [Inst::BLANK; 256];
static UNDEFINED_IDS: [u32; 1024] = [Module::UNDEFINED; 1024];

impl Module {
    /// Parses a module's words, in either byte order. The error's kind is `Unknown` if the module is sound up to
    /// something that the grammar lacks.
    pub fn parse(words: Vec<u32>) -> Result<Self> {
        Self::parse_within(words, MAX_ID_BOUND)
    }

    /// The same, with another limit on the id bound than SPIR-V's own.
    pub fn parse_within(words: Vec<u32>, max_bound: u32) -> Result<Self> {
        let mut module = Self {
            words,
            ..Self::default()
        };
        module
            .reparse_within(max_bound.min(MAX_RAISED_BOUND))
            .map(|()| module)
    }

    /// Parses `self.words` afresh, reusing the other tables' memory. After an error only `words` is meaningful.
    pub fn reparse(&mut self) -> Result<()> {
        self.reparse_within(MAX_ID_BOUND)
    }

    fn reparse_within(&mut self, max_bound: u32) -> Result<()> {
        if self.words.first() == Some(&MAGIC.swap_bytes()) {
            self.words
                .iter_mut()
                .for_each(|word| *word = word.swap_bytes());
        }
        let bound = self.check_header(max_bound)?;
        // The last module's instructions serve as blanks.
        self.insts
            .reserve((self.words.len() / 3).saturating_sub(self.insts.len()));
        self.defs.clear();
        self.defs.reserve(bound as usize);
        while let missing @ 1.. = bound as usize - self.defs.len() {
            self.defs
                .extend_from_slice(&UNDEFINED_IDS[..missing.min(UNDEFINED_IDS.len())]);
        }
        self.functions.clear();
        self.blocks.clear();
        self.imports.clear();
        self.graphs_start = usize::MAX;
        let parsed = self.parse_instructions();
        self.graphs_start = self.graphs_start.min(self.insts.len());
        parsed.map_err(|error| binary::explain(self.confirm_unknown(error), &self.words))?;
        self.decode_declarations();
        Ok(())
    }

    fn check_header(&self, max_bound: u32) -> Result<u32> {
        binary::check_size(self.words.len() as u64 * 4)?;
        let &[magic, version, _, bound, _, ..] = self.words.as_slice() else {
            return Err(malformed(
                "the module is truncated: it ends inside its header".into(),
            ));
        };
        if magic != MAGIC {
            return Err(malformed(format!(
                "not SPIR-V: it starts with {magic:#010x}, not the magic number"
            )));
        }
        let [top, major, minor, bottom] = version.to_be_bytes();
        let fault = if top != 0 || bottom != 0 || major == 0 {
            malformed(format!("{version:#010x} is not a SPIR-V version"))
        } else if bound > max_bound {
            Error::new(
                ErrorKind::Limit,
                format!("the id bound {bound} is past the limit of {max_bound}"),
            )
        } else if (major, minor) > (1, 6) {
            self.confirm_unknown(Error::new(
                ErrorKind::Unknown,
                format!("unknown SPIR-V version {major}.{minor}"),
            ))
        } else {
            return Ok(bound);
        };
        Err(binary::explain(fault, &self.words))
    }

    /// Garbage looks like an unknown opcode too. A module is only worth passing through if its instructions'
    /// lengths add up.
    fn confirm_unknown(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Unknown {
            return error;
        }
        let mut at = HEADER_WORDS;
        while at < self.words.len() && self.words[at] >> 16 != 0 {
            at += (self.words[at] >> 16) as usize;
        }
        match at == self.words.len() {
            true => error,
            false => malformed(format!(
                "the module is damaged or truncated: {}",
                error.message()
            )),
        }
    }

    fn parse_instructions(&mut self) -> Result<()> {
        let table = grammar::ops();
        let (end, bound) = (self.words.len(), self.bound());
        let mut cursor = Cursor {
            at: HEADER_WORDS,
            index: 0,
            place: Place::Outside,
            label: 0,
        };
        while cursor.at < end {
            if cursor.index == self.insts.len() {
                let likely = (end - cursor.at) / 3 + 1;
                self.insts
                    .extend_from_slice(&BLANKS[..likely.min(BLANKS.len())]);
            }
            self.parse_common(&mut cursor);
            let at = cursor.at;
            if at == end || cursor.index == self.insts.len() {
                continue;
            }
            let words: &[u32] = &self.words;
            let (opcode, count) = (words[at] as u16, (words[at] >> 16) as usize);
            if count == 0 {
                return Err(malformed(format!(
                    "the instruction at word {at} has a length of zero"
                )));
            }
            if at + count > end {
                return Err(malformed(format!(
                    "the module is truncated: it ends inside the instruction at word {at}"
                )));
            }
            let Some(info) = table.get(opcode) else {
                return Err(Error::new(
                    ErrorKind::Unknown,
                    format!("unknown opcode {opcode} at word {at}"),
                ));
            };
            let start = at + 1 + info.has_type as usize + info.has_result as usize;
            if start > at + count {
                return Err(fault_in(info, at, "has no room for its result"));
            }
            let ty = if info.has_type { words[at + 1] } else { 0 };
            let id = if info.has_result { words[start - 1] } else { 0 };
            let len = (at + count - start) as u16;
            let mut inst = Inst {
                op: info.op,
                opcode,
                len,
                ty,
                id,
                start: start as u32,
                ids: IdMask::NONE,
            };
            inst.ids = match info.shape {
                Shape::Plain { ids, least, most } if least <= len && len <= most => IdMask(ids),
                _ => self.find_ids(info, &inst, at)?,
            };

            if info.has_type && (ty == 0 || ty >= bound) {
                return Err(out_of_bounds(info, at, ty, bound));
            }
            let mut operand = if inst.ids.0 == 0 { len as usize } else { 0 };
            while operand < len as usize {
                let word = words[start + operand];
                if (word == 0 || word >= bound) && inst.ids.has(operand) {
                    return Err(out_of_bounds(info, at, word, bound));
                }
                operand += 1;
            }
            let index = cursor.index as u32;
            if info.has_result {
                if id == 0 || id >= bound {
                    return Err(out_of_bounds(info, at, id, bound));
                }
                let defs: &mut [u32] = &mut self.defs;
                if defs[id as usize] != Self::UNDEFINED {
                    return Err(fault_in(info, at, &format!("defines %{id} a second time")));
                }
                defs[id as usize] = index;
            }
            self.insts[cursor.index] = inst;
            cursor.place = self.nest(info, &inst, &mut cursor)?;
            (cursor.at, cursor.index) = (at + count, cursor.index + 1);
        }
        self.insts.truncate(cursor.index);
        match cursor.place {
            Place::Outside => Ok(()),
            _ => Err(malformed(
                "the module is truncated: it ends inside a function".into(),
            )),
        }
    }

    /// The id mask of an instruction that has no plain shape.
    fn find_ids(&self, info: &OpInfo, inst: &Inst, at: usize) -> Result<IdMask> {
        let (operands, len) = (self.operands(inst), inst.len as usize);
        if let Some(ids) = common_ids(inst.op, operands, &self.imports) {
            return Ok(ids);
        }
        let context = self.context(inst);
        if matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            && len > 0
            && context.set.is_none()
        {
            return Err(fault_in(
                info,
                at,
                &format!("names %{}, which is not an imported set", operands[0]),
            ));
        }
        let (mut mask, mut repeats, mut stray) = (IdMask::NONE, true, None);
        let is_entry_point = matches!(inst.op, Op::EntryPoint);
        let mut visit = |kind: grammar::OperandKind, first: usize, count: usize| {
            let is_id = grammar::is_id(kind);
            if is_entry_point && first > 1 {
                stray = stray
                    .or(Some(operands[first])
                        .filter(|&id| is_id && (id == 0 || id >= self.bound())));
            } else if first + count <= 32 {
                mask.0 |= (is_id as u32) << first;
            } else {
                repeats &= (first.max(32)..first + count).all(|word| mask.has(word) == is_id);
            }
        };
        let fault = match grammar::walk(info, operands, context, &mut visit) {
            Ok(()) if repeats => {
                return stray.map_or(Ok(mask), |id| {
                    Err(out_of_bounds(info, at, id, self.bound()))
                });
            }
            Ok(()) => return Err(unknown_in(info, at, "operand layout")),
            Err(fault) => fault,
        };
        Err(match fault {
            Fault::Missing(kind) => fault_in(info, at, &format!("lacks an operand ({kind:?})")),
            Fault::Extra => fault_in(info, at, "has more operands than it takes"),
            Fault::UnterminatedString => fault_in(info, at, "has a string with no end"),
            Fault::UnknownValue(kind, value) => unknown_in(info, at, &format!("{kind:?} {value}")),
        })
    }

    /// Records the imports, functions and blocks that `inst` starts or ends.
    #[inline(always)]
    fn nest(&mut self, info: &OpInfo, inst: &Inst, cursor: &mut Cursor) -> Result<Place> {
        let (index, place) = (cursor.index as u32, cursor.place);
        let misplaced = |why: &str| Err(fault_in(info, inst.offset(), why));
        match (inst.op, place) {
            (Op::Function, _) if self.graphs_start != usize::MAX => misplaced("follows a graph"),
            (Op::Function, Place::Outside) => {
                let blocks = self.blocks.len()..self.blocks.len();
                self.functions.push(Function {
                    id: inst.id,
                    first: index,
                    last: index,
                    blocks,
                });
                Ok(Place::BetweenBlocks)
            }
            (Op::Function, _) => misplaced("is inside another function"),
            (Op::Label, Place::BetweenBlocks) => {
                cursor.label = cursor.index;
                Ok(Place::InBlock)
            }
            (Op::FunctionEnd, Place::BetweenBlocks) => {
                if let Some(function) = self.functions.last_mut() {
                    (function.last, function.blocks.end) = (index, self.blocks.len());
                }
                Ok(Place::Outside)
            }
            (Op::Label | Op::FunctionEnd, Place::InBlock) => {
                misplaced("follows a block that has no terminator")
            }
            (Op::Label | Op::FunctionEnd, Place::Outside) => misplaced("is outside any function"),
            (_, Place::InBlock) if inst.is_terminator() => {
                self.blocks.push(Block {
                    label: self.insts[cursor.label].id,
                    first: cursor.label as u32,
                    last: index,
                });
                Ok(Place::BetweenBlocks)
            }
            (_, Place::InBlock) => Ok(place),
            _ if inst.is_terminator() => misplaced("is outside any block"),
            (Op::GraphEntryPointARM | Op::GraphARM, Place::Outside) => {
                self.graphs_start = self.graphs_start.min(index as usize);
                Ok(place)
            }
            (Op::ExtInstImport, _) => {
                let name = self.string(inst, 0);
                let unknown = || {
                    Error::new(
                        ErrorKind::Unknown,
                        format!("unknown instruction set \"{name}\""),
                    )
                };
                self.imports
                    .push((inst.id, ExtSet::from_name(&name).ok_or_else(unknown)?));
                Ok(place)
            }
            _ => Ok(place),
        }
    }
}

#[cold]
fn malformed(message: String) -> Error {
    Error::new(ErrorKind::Malformed, message)
}

#[cold]
fn fault_in(info: &OpInfo, at: usize, what: &str) -> Error {
    malformed(format!("Op{} at word {at} {what}", info.name))
}

#[cold]
fn unknown_in(info: &OpInfo, at: usize, what: &str) -> Error {
    Error::new(
        ErrorKind::Unknown,
        format!("unknown {what} in Op{} at word {at}", info.name),
    )
}

#[cold]
fn out_of_bounds(info: &OpInfo, at: usize, id: Id, bound: u32) -> Error {
    fault_in(
        info,
        at,
        &format!("has the id {id}, but ids must be above 0 and below the bound, {bound}"),
    )
}
