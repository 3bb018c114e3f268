//! Words to text.

use std::fmt::Write;

use spirv::Op;

use super::facts::Facts;
use super::friendly::Names;
use super::number::NumberType;
use super::words::{Parts, instructions, is_possible_id};
use super::{DisassembleOptions, header, spelling};
use crate::binary::{self, ByteOrder};
use crate::grammar::{self, OperandKind as Kind};
use crate::module::{Id, Inst, Module};

/// The column where opcodes start.
const INDENT: usize = 15;

/// Shows single instructions and ids of one module, with friendly names.
pub struct Printer<'a> {
    words: &'a [u32],
    spelled: Spelled,
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut facts = Facts::default();
        let names = Names::of(&module.words, &mut facts);
        Self {
            words: &module.words,
            spelled: Spelled {
                facts,
                names,
                indent: 0,
            },
        }
    }

    /// `inst` without indentation or a line end.
    pub fn instruction(&self, inst: &Inst) -> String {
        let words = &self.words[inst.offset()..inst.start as usize + inst.len as usize];
        let mut text = String::new();
        if Parts::of(words)
            .and_then(|parts| self.spelled.known(&parts, &mut text))
            .is_none()
        {
            text.clear();
            self.spelled.unknown(words, &mut text);
        }
        text
    }

    /// An id as instructions show it, with its `%`.
    pub fn id(&self, id: Id) -> String {
        format!("%{}", self.spelled.names.get(id))
    }
}

/// The text of a module whose instructions' lengths add up.
pub(super) fn listing(module: &[u32], options: &DisassembleOptions) -> String {
    let names = if options.raw_ids {
        Names::default()
    } else {
        Names::of(module, &mut Facts::default())
    };
    // These facts grow as the assembler's will, so that it reads each literal as it was meant.
    let mut spelled = Spelled {
        facts: Facts::default(),
        names,
        indent: if options.no_indent { 0 } else { INDENT },
    };
    let mut text = if options.no_header {
        String::new()
    } else {
        header::write(module)
    };
    for words in instructions(module) {
        let (start, parts) = (text.len(), Parts::of(words));
        let fresh = parts
            .as_ref()
            .filter(|parts| !spelled.facts.is_defined(parts.id));
        if fresh
            .and_then(|parts| spelled.known(parts, &mut text))
            .is_none()
        {
            if !options.raw_ids {
                // Nobody can tell which of its words are ids, so all ids have to keep their numbers.
                return listing(
                    module,
                    &DisassembleOptions {
                        raw_ids: true,
                        ..*options
                    },
                );
            }
            text.truncate(start);
            spelled.unknown(words, &mut text);
        }
        text.push('\n');
        parts.iter().for_each(|parts| spelled.facts.observe(parts));
    }
    text
}

/// All that decides how an instruction is spelled.
struct Spelled {
    facts: Facts,
    names: Names,
    indent: usize,
}

impl Spelled {
    fn unknown(&self, words: &[u32], text: &mut String) {
        _ = write!(
            text,
            "{:1$}OpUnknown({2}, {3})",
            "",
            self.indent,
            words[0] & 0xFFFF,
            words.len()
        );
        words[1..]
            .iter()
            .for_each(|word| _ = write!(text, " {word}"));
    }

    /// Writes an instruction, or stops somewhere in it if it does not fit the grammar.
    fn known(&self, inst: &Parts, text: &mut String) -> Option<()> {
        let result = if inst.id == 0 {
            String::new()
        } else {
            format!("%{} = ", self.names.get(inst.id))
        };
        _ = write!(text, "{result:>0$}Op{1}", self.indent, inst.info.name);
        if inst.ty != 0 {
            _ = write!(text, " %{}", self.names.get(inst.ty));
        }
        // After one `!` the assembler reads no more names, apart from those of ids.
        let (mut is_raw, mut ids_fit) = (false, true);
        let mut visit = |kind: Kind, first: usize, count: usize| {
            let words = &inst.operands[first..first + count];
            if grammar::is_id(kind) {
                ids_fit &= is_possible_id(words[0]);
                _ = write!(text, " %{}", self.names.get(words[0]));
            } else if let Some(literal) = self.literal(inst, kind, words).filter(|_| !is_raw) {
                text.push(' ');
                text.push_str(&literal);
            } else {
                is_raw = true;
                words
                    .iter()
                    .for_each(|word| _ = write!(text, " !{word:#x}"));
            }
        };
        grammar::walk(
            inst.info,
            inst.operands,
            self.facts.context(inst),
            &mut visit,
        )
        .ok()?;
        ids_fit.then_some(())
    }

    fn literal(&self, inst: &Parts, kind: Kind, words: &[u32]) -> Option<String> {
        match kind {
            Kind::LiteralInteger => Some(words[0].to_string()),
            Kind::LiteralFloat => NumberType::FLOAT.show(words),
            Kind::LiteralString => quoted(words),
            Kind::LiteralContextDependentNumber => self
                .facts
                .literal_type(inst.info.op, inst.ty, inst.operands)?
                .show(words),
            Kind::LiteralSpecConstantOpInteger => {
                Some(grammar::ops().get(words[0] as u16)?.name.into())
            }
            Kind::LiteralExtInstInteger
                if matches!(inst.info.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) =>
            {
                let known = self
                    .facts
                    .import(inst.operands[0])
                    .table
                    .and_then(|table| table.get(words[0]));
                Some(known.map_or_else(|| words[0].to_string(), |known| known.name.into()))
            }
            _ => spelling::operand_name(kind, words[0]).map(String::from),
        }
    }
}

/// A string in quotes, if it is UTF-8 with nothing after its end.
fn quoted(words: &[u32]) -> Option<String> {
    let bytes = binary::encode(words, ByteOrder::Little);
    let (string, padding) = bytes.split_at(bytes.iter().position(|&byte| byte == 0)?);
    let string = str::from_utf8(string)
        .ok()
        .filter(|_| padding.len() <= 4 && padding.iter().all(|&byte| byte == 0))?;
    Some(format!(
        "\"{}\"",
        string.replace('\\', "\\\\").replace('"', "\\\"")
    ))
}
