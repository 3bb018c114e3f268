//! The table of opcodes.

use std::sync::LazyLock;

use spirv::Op;

use super::tables::{OPCODES, Row};
use super::{LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier, is_id};

/// Whether `op` samples or gathers with a depth reference, which is then its third operand.
pub fn compares_depth(op: Op) -> bool {
    matches!(
        op,
        Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleProjDrefExplicitLod
            | Op::ImageDrefGather
            | Op::ImageSparseSampleDrefImplicitLod
            | Op::ImageSparseSampleDrefExplicitLod
            | Op::ImageSparseDrefGather
    )
}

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
    pub is_type: bool,
    pub is_constant: bool,
    /// Its other names, and what enables it.
    pub row: &'static Row,
}

impl OpInfo {
    fn new(row: &'static Row) -> Self {
        let (name, all) = (row.name, row.parameters);
        let op = Op::from_u32(row.value).unwrap_or(NEWER_OP);
        let has_type = matches!(all, [first, ..] if matches!(first.kind, Kind::IdResultType));
        let has_result =
            has_type || matches!(all, [first, ..] if matches!(first.kind, Kind::IdResult));
        let operands = &all[has_type as usize + has_result as usize..];
        Self {
            name,
            op,
            opcode: row.value as u16,
            has_type,
            has_result,
            shape: shape_of(operands),
            operands,
            // The grammar's own classes leave out the opcodes of many extensions.
            is_type: name.starts_with("Type"),
            is_constant: name.starts_with("Constant")
                || name.starts_with("SpecConstant")
                || matches!(op, Op::GraphConstantARM | Op::AsmTargetINTEL | Op::AsmINTEL),
            row,
        }
    }

    /// The capabilities of which a module must declare one to use this opcode.
    pub fn capabilities(&self) -> impl Iterator<Item = u32> {
        self.row.capabilities.iter().copied()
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
        let infos: Vec<_> = OPCODES.iter().map(OpInfo::new).collect();
        let mut index = vec![0; infos.last().map_or(0, |last| last.opcode as usize + 1)];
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
