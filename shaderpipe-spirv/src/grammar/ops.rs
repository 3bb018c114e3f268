//! The table of opcodes.

use std::sync::LazyLock;

use rspirv::grammar::INSTRUCTION_TABLE;
use spirv::{Capability, Op};

use super::newer::NEWER_OPS;
use super::{LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier, is_id};

/// What stands in for an opcode that `spirv::Op` has no name for. The opcode number tells them apart.
pub const NEWER_OP: Op = Op::Nop;

/// How to find an instruction's id operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shape {
    /// Plain ids and numbers, one word each: `ids` marks the ids, for between `least` and `most` words.
    /// Anything longer has to be walked.
    Plain { ids: u32, least: u16, most: u16 },
    /// The operands have to be walked.
    Walked,
}

/// One opcode's grammar.
#[derive(Debug)]
pub struct OpInfo {
    /// The name without its `Op` prefix.
    pub name: &'static str,
    pub op: Op,
    pub opcode: u16,
    pub has_type: bool,
    pub has_result: bool,
    pub shape: Shape,
    /// The operands after the result type and result.
    pub operands: &'static [LogicalOperand],
    pub extensions: &'static [&'static str],
    capabilities: &'static [Capability],
    newer_capabilities: &'static [u32],
}

impl OpInfo {
    fn new(name: &'static str, op: Op, opcode: u16, all: &'static [LogicalOperand]) -> Self {
        let has_type = matches!(
            all,
            [
                LogicalOperand {
                    kind: Kind::IdResultType,
                    ..
                },
                ..
            ]
        );
        let has_result = matches!(
            &all[has_type as usize..],
            [
                LogicalOperand {
                    kind: Kind::IdResult,
                    ..
                },
                ..
            ]
        );
        let operands = &all[has_type as usize + has_result as usize..];
        let shape = shape_of(operands);
        let (extensions, capabilities, newer_capabilities) = Default::default();
        Self {
            name,
            op,
            opcode,
            has_type,
            has_result,
            shape,
            operands,
            extensions,
            capabilities,
            newer_capabilities,
        }
    }

    /// The capabilities of which a module must declare one to use this opcode.
    pub fn capabilities(&self) -> impl Iterator<Item = u32> {
        self.capabilities
            .iter()
            .map(|&capability| capability as u32)
            .chain(self.newer_capabilities.iter().copied())
    }
}

fn shape_of(operands: &[LogicalOperand]) -> Shape {
    let (mut ids, mut least, mut most) = (0u32, 0u16, 0u16);
    for operand in operands {
        let id = is_id(operand.kind);
        let plain = id || matches!(operand.kind, Kind::LiteralInteger | Kind::LiteralFloat);
        match operand.quantifier {
            _ if most >= 24 => return Shape::Walked,
            Quantifier::One if !plain => return Shape::Walked,
            _ if !plain => break,
            Quantifier::ZeroOrMore => {
                return Shape::Plain {
                    ids: if id { ids | (!0 << most) } else { ids },
                    least,
                    most: u16::MAX,
                };
            }
            Quantifier::One => least += 1,
            Quantifier::ZeroOrOne => {}
        }
        ids |= (id as u32) << most;
        most += 1;
    }
    Shape::Plain { ids, least, most }
}

/// Every known opcode, found by number in constant time.
pub struct OpTable {
    infos: Vec<OpInfo>,
    /// One more than the opcode's place in `infos`, or zero.
    index: Vec<u16>,
}

impl OpTable {
    fn build() -> Self {
        let mut infos = Vec::with_capacity(1024);
        for entry in INSTRUCTION_TABLE.iter() {
            let info = OpInfo::new(
                entry.opname,
                entry.opcode,
                entry.opcode as u16,
                entry.operands,
            );
            infos.push(OpInfo {
                capabilities: entry.capabilities,
                extensions: entry.extensions,
                ..info
            });
        }
        for &(name, opcode, operands, newer_capabilities) in NEWER_OPS {
            infos.push(OpInfo {
                newer_capabilities,
                ..OpInfo::new(name, NEWER_OP, opcode, operands)
            });
        }
        let mut index = vec![
            0;
            infos
                .iter()
                .map(|info| info.opcode as usize + 1)
                .max()
                .unwrap_or(0)
        ];
        for (place, info) in infos.iter().enumerate() {
            index[info.opcode as usize] = place as u16 + 1;
        }
        Self { infos, index }
    }

    #[inline(always)]
    pub fn get(&self, opcode: u16) -> Option<&OpInfo> {
        let (index, infos): (&[u16], &[OpInfo]) = (&self.index, &self.infos);
        if opcode as usize >= index.len() || index[opcode as usize] == 0 {
            return None;
        }
        Some(&infos[index[opcode as usize] as usize - 1])
    }

    pub fn all(&self) -> &[OpInfo] {
        &self.infos
    }
}

/// The table of opcodes.
pub fn ops() -> &'static OpTable {
    static TABLE: LazyLock<OpTable> = LazyLock::new(OpTable::build);
    &TABLE
}
