//! Text to words.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use spirv::Op;

use super::facts::Facts;
use super::lexer::{Lexer, Token};
use super::number::{NumberType, parse_int};
use super::words::{Parts, is_possible_id};
use super::{AssembleOptions, header, spelling};
use crate::binary::{self, HEADER_WORDS, MAGIC, MAX_ID_BOUND};
use crate::error::{Error, Result, did_you_mean};
use crate::grammar::{
    self, LogicalOperand, OpInfo, OperandKind as Kind, OperandQuantifier as Quantifier,
};
use crate::module::Id;
use crate::target::TargetEnv;

const UNKNOWN: &str = "OpUnknown(";

pub(super) fn assemble(text: &str, options: &AssembleOptions) -> Result<Vec<u32>> {
    let text = &*as_written(text);
    let numbered = numbered_ids(text, options.renumber_ids)?;
    let mut assembler = Assembler {
        lexer: Lexer::new(text)?,
        words: vec![0; HEADER_WORDS],
        facts: Facts::default(),
        named: HashMap::new(),
        next_id: 1,
        bound: numbered.iter().max().map_or(1, |most| most + 1),
        numbered,
        opcode: Token::default(),
        start: 0,
        is_raw: false,
    };
    if assembler.lexer.first.text.is_empty() {
        return Err(assembler
            .lexer
            .error(0, "the text is empty: it holds no instruction"));
    }
    while !assembler.lexer.first.text.is_empty() {
        assembler.instruction()?;
    }
    let Assembler {
        mut words,
        numbered,
        bound,
        ..
    } = assembler;
    binary::check_size(words.len() as u64 * 4)?;
    let version = options
        .target
        .map(TargetEnv::spirv_version)
        .or_else(|| header::declared_version(text));
    let declared_bound =
        header::declared_bound(text).filter(|_| !options.renumber_ids || !numbered.is_empty());
    words[..HEADER_WORDS].copy_from_slice(&[
        MAGIC,
        version.unwrap_or(TargetEnv::Spv1_6.spirv_version()),
        header::declared_generator(text).unwrap_or(0),
        bound.max(declared_bound.unwrap_or(0)),
        header::declared_schema(text).unwrap_or(0),
    ]);
    Ok(words)
}

/// Undoes what an editor adds. Where only some lines end in CRLF, those in strings are the strings' own.
fn as_written(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{FEFF}');
    match text.contains('\r') && text.matches('\n').count() == text.matches("\r\n").count() {
        true => text.replace("\r\n", "\n").into(),
        false => text.into(),
    }
}

/// The id that a name such as `%7` spells out.
fn id_number(name: &str) -> Option<Id> {
    let digits = name
        .strip_prefix('%')
        .filter(|digits| matches!(digits.as_bytes(), [b'1'..=b'9', ..]))?;
    digits.parse().ok().filter(|&id| is_possible_id(id))
}

/// The ids that keep their numbers. An unknown instruction's words may be ids, so with one they all do.
fn numbered_ids(text: &str, mut renumber: bool) -> Result<HashSet<Id>> {
    let (mut lexer, mut ids) = (Lexer::new(text)?, HashSet::new());
    while !lexer.first.text.is_empty() {
        let token = lexer.take()?.text;
        renumber &= !token.starts_with(UNKNOWN);
        ids.extend(id_number(token));
    }
    Ok(if renumber { HashSet::new() } else { ids })
}

struct Assembler<'a> {
    lexer: Lexer<'a>,
    words: Vec<u32>,
    facts: Facts,
    named: HashMap<&'a str, Id>,
    numbered: HashSet<Id>,
    next_id: Id,
    bound: Id,
    /// The current instruction's opcode, and where its words start.
    opcode: Token<'a>,
    start: usize,
    /// Whether the current instruction has had a `!` immediate, after which its grammar no longer applies.
    is_raw: bool,
}

impl<'a> Assembler<'a> {
    fn error(&self, token: Token, message: String) -> Error {
        self.lexer.error(token.at, &message)
    }

    fn expected(&self, what: &str, found: Token) -> Error {
        self.error(found, format!("expected {what}, found {}", found.shown()))
    }

    fn instruction(&mut self) -> Result<()> {
        let mut result = None;
        if self.lexer.at_result() {
            result = Some(self.lexer.take()?);
            self.lexer.take()?;
        }
        (self.opcode, self.start, self.is_raw) = (self.lexer.first, self.words.len(), false);
        let opcode = self.opcode;
        if result.is_none() && opcode.text.starts_with('!') {
            self.raw_operands()?;
        } else if result.is_none() && opcode.text.starts_with(UNKNOWN) {
            self.unknown()?;
        } else {
            let Some(name) = self.lexer.take()?.text.strip_prefix("Op") else {
                return Err(self.expected("an instruction", opcode));
            };
            let info = spelling::opcode(name).ok_or_else(|| self.unknown_opcode(opcode, "Op"))?;
            self.known(info, result)?;
        }
        if let Some(parts) = Parts::of(&self.words[self.start..]) {
            self.facts.observe(&parts);
        }
        Ok(())
    }

    fn unknown_opcode(&self, token: Token, prefix: &str) -> Error {
        let names: Vec<_> = grammar::ops()
            .all()
            .iter()
            .map(|info| format!("{prefix}{}", info.name))
            .collect();
        self.unknown_name("opcode", token, names.iter().map(String::as_str))
    }

    fn unknown_name<'n>(
        &self,
        what: &str,
        token: Token,
        names: impl Iterator<Item = &'n str>,
    ) -> Error {
        let shown = token.shown();
        self.error(
            token,
            format!(
                "unknown {what} {shown}{}",
                did_you_mean(shown.trim_matches('`'), names)
            ),
        )
    }

    fn known(&mut self, info: &OpInfo, result: Option<Token<'a>>) -> Result<()> {
        let name = self.opcode.text;
        // spirv-as numbers a result before the operands.
        let id = match (result, info.has_result) {
            (Some(result), true) => Some(self.result(result)?),
            (None, false) => None,
            (Some(result), false) => {
                return Err(self.error(result, format!("{name} has no result")));
            }
            (None, true) => {
                return Err(self.error(
                    self.opcode,
                    format!("{name} needs a result: `%id = {name}`"),
                ));
            }
        };
        self.words.push(info.opcode.into());
        if info.has_type {
            self.operand(Kind::IdResultType)?;
        }
        self.words.extend(id);
        self.operands(info.operands)?;
        if self.is_raw {
            self.raw_operands()?;
        } else if !self.lexer.at_boundary() && !self.lexer.first.text.starts_with('!') {
            let extra = self.lexer.first;
            return Err(self.error(
                extra,
                format!(
                    "{name} takes no more operands, but {} follows",
                    extra.shown()
                ),
            ));
        }
        let count = self.words.len() - self.start;
        if count > usize::from(u16::MAX) {
            return Err(self.error(
                self.opcode,
                format!("{name} has {count} words, past SPIR-V's limit of 65535"),
            ));
        }
        self.words[self.start] = binary::first_word(info.opcode, count);
        Ok(())
    }

    /// `OpUnknown(opcode, word count)` and that many words.
    fn unknown(&mut self) -> Result<()> {
        let mut head = self.lexer.take()?.text[UNKNOWN.len()..].to_owned();
        while !head.contains(')') && !self.lexer.at_boundary() {
            head.push_str(self.lexer.take()?.text);
        }
        let numbers = head
            .strip_suffix(')')
            .and_then(|inside| inside.split_once(','));
        let numbers = numbers
            .map(|(opcode, count)| (parse_int(opcode, 16, false), parse_int(count, 16, false)));
        let Some((Some(opcode), Some(count))) = numbers else {
            return Err(self.error(
                self.opcode,
                "expected `OpUnknown(OPCODE, WORD_COUNT)`".into(),
            ));
        };
        self.words
            .push(binary::first_word(opcode as u16, count as usize));
        self.raw_operands()?;
        match self.words.len() - self.start {
            found if found == count as usize => Ok(()),
            found => Err(self.error(
                self.opcode,
                format!("the instruction has {found} words, not {count}"),
            )),
        }
    }

    fn result(&mut self, token: Token<'a>) -> Result<Id> {
        let id = self.id(token)?;
        match self.facts.is_defined(id) {
            true => Err(self.error(token, format!("{} is defined a second time", token.shown()))),
            false => Ok(id),
        }
    }

    fn id(&mut self, token: Token<'a>) -> Result<Id> {
        if let Some(id) = id_number(token.text).filter(|_| !self.numbered.is_empty()) {
            return Ok(id);
        }
        if let Some(&id) = self.named.get(token.text) {
            return Ok(id);
        }
        let name = token.text.strip_prefix('%').unwrap_or_default();
        if name.is_empty()
            || !name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        {
            return Err(self.expected("an id, as in `%name`", token));
        }
        while self.numbered.contains(&self.next_id) {
            self.next_id += 1;
        }
        let id = self.next_id;
        if !is_possible_id(id) {
            return Err(self.error(
                token,
                format!("the id bound is past the limit of {MAX_ID_BOUND}"),
            ));
        }
        (self.next_id, self.bound) = (id + 1, self.bound.max(id + 1));
        self.named.insert(token.text, id);
        Ok(id)
    }

    /// The rest of an instruction without a grammar: ids, strings, and numbers of one word.
    fn raw_operands(&mut self) -> Result<()> {
        while !self.lexer.at_boundary() {
            let token = self.lexer.take()?;
            match token.text.as_bytes()[0] {
                b'!' => self.immediate(token)?,
                b'%' => self.id(token).map(|id| self.words.push(id))?,
                b'"' => self.string(token)?,
                _ => {
                    let types = [
                        NumberType::WORD,
                        NumberType::Int {
                            width: 32,
                            signed: true,
                        },
                        NumberType::FLOAT,
                    ];
                    if !types
                        .iter()
                        .any(|ty| ty.parse(token.text, &mut self.words).is_ok())
                    {
                        return Err(self
                            .expected("a number, a string or an id after a `!` immediate", token));
                    }
                }
            }
        }
        Ok(())
    }

    fn immediate(&mut self, token: Token) -> Result<()> {
        self.is_raw = true;
        self.number(
            NumberType::WORD,
            Token {
                text: &token.text[1..],
                ..token
            },
        )
    }

    fn operands(&mut self, operands: &[LogicalOperand]) -> Result<()> {
        for operand in operands {
            let mut is_required = operand.quantifier == Quantifier::One;
            while !self.is_raw && (is_required || !self.lexer.at_boundary()) {
                self.operand(operand.kind)?;
                is_required = false;
                if operand.quantifier != Quantifier::ZeroOrMore {
                    break;
                }
            }
        }
        Ok(())
    }

    fn pair(&mut self, first: Kind, second: Kind) -> Result<()> {
        self.operand(first)?;
        if self.is_raw {
            Ok(())
        } else {
            self.operand(second)
        }
    }

    fn operand(&mut self, kind: Kind) -> Result<()> {
        match kind {
            Kind::PairIdRefIdRef => return self.pair(Kind::IdRef, Kind::IdRef),
            Kind::PairIdRefLiteralInteger => return self.pair(Kind::IdRef, Kind::LiteralInteger),
            Kind::PairLiteralIntegerIdRef => {
                return self.pair(Kind::LiteralContextDependentNumber, Kind::IdRef);
            }
            _ if self.lexer.at_boundary() => {
                return Err(self.error(
                    self.opcode,
                    format!("{} lacks an operand ({kind:?})", self.opcode.text),
                ));
            }
            _ => {}
        }
        let token = self.lexer.take()?;
        match kind {
            _ if token.text.starts_with('!') => self.immediate(token),
            _ if kind == Kind::IdResultType || grammar::is_id(kind) => {
                self.id(token).map(|id| self.words.push(id))
            }
            Kind::LiteralInteger => self.number(NumberType::WORD, token),
            Kind::LiteralFloat => self.number(NumberType::FLOAT, token),
            Kind::LiteralString => self.string(token),
            Kind::LiteralContextDependentNumber => self.typed_number(token),
            Kind::LiteralSpecConstantOpInteger => self.spec_operation(token),
            Kind::LiteralExtInstInteger => self.extended(token),
            _ => self.enumerant(kind, token),
        }
    }

    fn number(&mut self, ty: NumberType, token: Token) -> Result<()> {
        ty.parse(token.text, &mut self.words)
            .map_err(|wanted| self.expected(&wanted, token))
    }

    fn typed_number(&mut self, token: Token) -> Result<()> {
        let parts = Parts::of(&self.words[self.start..]);
        match parts.and_then(|parts| {
            self.facts
                .literal_type(parts.info.op, parts.ty, parts.operands)
        }) {
            Some(ty) => self.number(ty, token),
            None => Err(self.error(
                token,
                "this number needs an integer or float type, declared before it".into(),
            )),
        }
    }

    fn string(&mut self, token: Token) -> Result<()> {
        let bytes = token
            .unquoted()
            .ok_or_else(|| self.expected("a string in double quotes", token))?;
        if bytes.contains(&0) {
            return Err(self.error(token, "a string cannot hold a zero byte".into()));
        }
        binary::push_string(&mut self.words, &bytes);
        Ok(())
    }

    fn spec_operation(&mut self, token: Token) -> Result<()> {
        let inner = spelling::opcode(token.text).ok_or_else(|| self.unknown_opcode(token, ""))?;
        if matches!(inner.op, Op::SpecConstantOp | Op::ExtInst) {
            return Err(self.error(
                token,
                format!("{} cannot be part of OpSpecConstantOp", token.shown()),
            ));
        }
        self.words.push(inner.opcode.into());
        self.operands(inner.operands)
    }

    /// The instruction of an extended set, whose id is the word before.
    fn extended(&mut self, token: Token) -> Result<()> {
        let import = self.facts.import(self.words[self.words.len() - 1]);
        let all = || import.table.into_iter().flat_map(|table| table.all);
        let by_name = || {
            all()
                .find(|known| known.name == token.text)
                .map(|known| known.value)
        };
        let Some(number) = parse_int(token.text, 32, false)
            .map(|number| number as u32)
            .or_else(by_name)
        else {
            return Err(match import.table {
                Some(_) => {
                    self.unknown_name("extended instruction", token, all().map(|known| known.name))
                }
                None => self.expected(
                    "a number, since the set is not one imported above whose names are known",
                    token,
                ),
            });
        };
        self.words.push(number);
        let table = import.table.filter(|table| table.has_literals);
        self.operands(
            table
                .and_then(|table| table.get(number))
                .map_or(&[], |known| known.parameters),
        )
    }

    fn enumerant(&mut self, kind: Kind, token: Token) -> Result<()> {
        let Some(table) = grammar::enumerants(kind) else {
            return self.number(NumberType::WORD, token);
        };
        let is_mask = table.is_mask;
        let mut value = 0;
        for name in token.text.split(|character| is_mask && character == '|') {
            value |= spelling::enumerant_value(kind, name).ok_or_else(|| {
                let part = Token {
                    text: name,
                    at: token.at + name.as_ptr().addr() - token.text.as_ptr().addr(),
                };
                self.unknown_name(
                    &format!("{kind:?}"),
                    part,
                    table.named().map(|row| row.name),
                )
            })?;
        }
        self.words.push(value);
        if !is_mask {
            return self.operands(table.get(value).map_or(&[], |known| known.parameters));
        }
        table
            .all
            .iter()
            .filter(|bit| value & bit.value != 0)
            .try_for_each(|bit| self.operands(bit.parameters))
    }
}
