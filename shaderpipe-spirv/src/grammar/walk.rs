//! Splits an instruction's words into operands.

use super::{
    ExtSet, LogicalOperand, OpInfo, OperandKind as Kind, OperandQuantifier as Quantifier,
    enumerants, ops,
};

/// What the rest of the module contributes to an instruction's layout.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// For `OpSwitch`: whether the selector is wider than 32 bits.
    pub wide_selector: bool,
    /// For `OpExtInst`: its set.
    pub set: Option<ExtSet>,
}

/// Why an instruction's words do not fit its grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing(Kind),
    Extra,
    UnterminatedString,
    UnknownValue(Kind, u32),
}

/// Whether an operand of this kind is one id.
#[inline(always)]
pub fn is_id(kind: Kind) -> bool {
    matches!(kind, Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics)
}

/// Whether a word of a literal string is its last: whether any of its bytes is zero.
#[inline(always)]
pub fn ends_string(word: u32) -> bool {
    word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 != 0
}

/// Calls `visit(kind, first word, word count)` for each operand in `words`, which start after the result. Pairs
/// arrive as their two halves, and an enumerant's parameters as operands of their own.
pub fn walk(
    info: &OpInfo,
    words: &[u32],
    context: Context,
    visit: &mut dyn FnMut(Kind, usize, usize),
) -> Result<(), Fault> {
    let mut walker = Walker {
        words,
        at: 0,
        context,
        visit,
    };
    walker.list(info.operands)?;
    if walker.at < words.len() {
        Err(Fault::Extra)
    } else {
        Ok(())
    }
}

struct Walker<'a> {
    words: &'a [u32],
    at: usize,
    context: Context,
    visit: &'a mut dyn FnMut(Kind, usize, usize),
}

impl Walker<'_> {
    fn list(&mut self, mut operands: &[LogicalOperand]) -> Result<(), Fault> {
        while let [operand, rest @ ..] = operands {
            match operand.quantifier {
                Quantifier::One => self.one(operand.kind)?,
                Quantifier::ZeroOrOne if self.at < self.words.len() => self.one(operand.kind)?,
                Quantifier::ZeroOrOne => {}
                Quantifier::ZeroOrMore => {
                    while self.at < self.words.len() {
                        self.one(operand.kind)?;
                    }
                }
            }
            operands = rest;
        }
        Ok(())
    }

    /// Reports the next `count` words as one operand, and gives the first.
    #[inline(always)]
    fn take(&mut self, kind: Kind, count: usize) -> Result<u32, Fault> {
        if count == 0 || self.at + count > self.words.len() {
            return Err(Fault::Missing(kind));
        }
        (self.visit)(kind, self.at, count);
        self.at += count;
        Ok(self.words[self.at - count])
    }

    fn one(&mut self, kind: Kind) -> Result<(), Fault> {
        match kind {
            Kind::IdRef | Kind::LiteralInteger => _ = self.take(kind, 1)?,
            Kind::LiteralString => self.string()?,
            Kind::LiteralContextDependentNumber => {
                _ = self.take(kind, self.words.len() - self.at)?
            }
            Kind::PairIdRefIdRef => _ = (self.take(Kind::IdRef, 1)?, self.take(Kind::IdRef, 1)?),
            Kind::PairIdRefLiteralInteger => {
                _ = (
                    self.take(Kind::IdRef, 1)?,
                    self.take(Kind::LiteralInteger, 1)?,
                )
            }
            Kind::PairLiteralIntegerIdRef => {
                self.take(
                    Kind::LiteralContextDependentNumber,
                    1 + self.context.wide_selector as usize,
                )?;
                self.take(Kind::IdRef, 1)?;
            }
            Kind::LiteralSpecConstantOpInteger => {
                let opcode = self.take(kind, 1)?;
                let inner = u16::try_from(opcode)
                    .ok()
                    .and_then(|opcode| ops().get(opcode));
                // Neither may nest: that would recurse as deep as the instruction is long.
                let inner = inner.filter(|inner| {
                    !matches!(inner.op, spirv::Op::SpecConstantOp | spirv::Op::ExtInst)
                });
                self.list(inner.ok_or(Fault::UnknownValue(kind, opcode))?.operands)?;
            }
            Kind::LiteralExtInstInteger => {
                let number = self.take(kind, 1)?;
                if let Some(table) = self
                    .context
                    .set
                    .filter(|set| set.has_literals())
                    .and_then(ExtSet::table)
                {
                    self.list(
                        table
                            .get(number)
                            .ok_or(Fault::UnknownValue(kind, number))?
                            .parameters,
                    )?;
                }
            }
            _ => self.enumerant(kind)?,
        }
        Ok(())
    }

    fn string(&mut self) -> Result<(), Fault> {
        let mut end = self.at;
        while end < self.words.len() && !ends_string(self.words[end]) {
            end += 1;
        }
        if end == self.words.len() && end > self.at {
            return Err(Fault::UnterminatedString);
        }
        self.take(Kind::LiteralString, end + 1 - self.at).map(drop)
    }

    fn enumerant(&mut self, kind: Kind) -> Result<(), Fault> {
        let mut value = self.take(kind, 1)?;
        let Some(table) = enumerants(kind) else {
            return Ok(());
        };
        loop {
            let part = if table.is_mask {
                value & value.wrapping_neg()
            } else {
                value
            };
            if table.is_mask && part == 0 {
                return Ok(());
            }
            let Some(enumerant) = table.get(part) else {
                return Err(Fault::UnknownValue(kind, part));
            };
            self.list(enumerant.parameters)?;
            if !table.is_mask {
                return Ok(());
            }
            value ^= part;
        }
    }
}
