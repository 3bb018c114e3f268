//! Khronos's grammar as static rows, which `update-grammar` writes.
//!
//! rspirv's tables trail the grammar by months, and leave out versions, aliases and the names of mask bits.

use OperandKind::*;

use super::enumerants::EnumerantTable;
use super::ext::ExtTable;

include!("generated/kinds.rs");

pub(super) static OPCODES: &[Row] = include!("generated/opcodes.rs");
pub(super) static ENUMERANTS: &[EnumerantTable] = include!("generated/enumerants.rs");
pub(super) static SETS: &[ExtTable] = include!("generated/sets.rs");

/// As a version: later than all.
pub const NEVER: u32 = u32::MAX;

/// How many times an operand stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandQuantifier {
    One,
    ZeroOrOne,
    ZeroOrMore,
}

/// An operand in the grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogicalOperand {
    pub kind: OperandKind,
    pub quantifier: OperandQuantifier,
}

/// An opcode, an extended instruction, a value of an enum or a bit of a mask.
#[derive(Debug)]
pub struct Row {
    pub value: u32,
    /// An opcode's lacks its `Op`.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The operands that follow it.
    pub parameters: &'static [LogicalOperand],
    /// A module must declare one of these to use it. For a capability: those that it implies.
    pub capabilities: &'static [u32],
    /// Each of these brings it to the versions that lack it.
    pub extensions: &'static [&'static str],
    /// The `x` of the first and the last SPIR-V 1.x that have it in their core.
    pub since: u32,
    pub until: u32,
}

impl Row {
    /// Whether assembly may call it `name`.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }

    const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn needs(
        self,
        since: u32,
        capabilities: &'static [u32],
        extensions: &'static [&'static str],
    ) -> Self {
        Self {
            since,
            capabilities,
            extensions,
            ..self
        }
    }

    const fn until(self, until: u32) -> Self {
        Self { until, ..self }
    }
}

/// The row with this value, among rows sorted by value. It is tried at the place `guess` first, and just before, for
/// the core enums skip a value or two.
#[inline(always)]
pub(super) fn find(rows: &[Row], value: u32, guess: usize) -> Option<&Row> {
    if guess < rows.len() {
        let found = rows[guess].value;
        let skipped = if found > value {
            (found - value) as usize
        } else {
            0
        };
        if skipped <= guess && rows[guess - skipped].value == value {
            return Some(&rows[guess - skipped]);
        }
    }
    // Unoptimized, this is several times faster than `binary_search_by_key`.
    let (mut low, mut high) = (0, rows.len());
    while low < high {
        let middle = (low + high) >> 1;
        match rows[middle].value {
            found if found < value => low = middle + 1,
            found if found > value => high = middle,
            _ => return Some(&rows[middle]),
        }
    }
    None
}

const fn row(value: u32, name: &'static str, parameters: &'static [LogicalOperand]) -> Row {
    Row {
        value,
        name,
        aliases: &[],
        parameters,
        capabilities: &[],
        extensions: &[],
        since: 0,
        until: NEVER,
    }
}

const TYPE: LogicalOperand = one(IdResultType);
const RESULT: LogicalOperand = one(IdResult);
const ID: LogicalOperand = one(IdRef);

const fn one(kind: OperandKind) -> LogicalOperand {
    let quantifier = OperandQuantifier::One;
    LogicalOperand { kind, quantifier }
}

const fn maybe(kind: OperandKind) -> LogicalOperand {
    let quantifier = OperandQuantifier::ZeroOrOne;
    LogicalOperand { kind, quantifier }
}

const fn many(kind: OperandKind) -> LogicalOperand {
    let quantifier = OperandQuantifier::ZeroOrMore;
    LogicalOperand { kind, quantifier }
}
