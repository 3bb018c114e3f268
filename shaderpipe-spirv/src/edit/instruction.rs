//! An instruction that owns its words.

use spirv::Op;

use super::Id;
use crate::binary;
use crate::grammar::{self, OpInfo};

/// An instruction. Its operands are words, in the specification's order: ids, numbers and enumerants alike.
///
/// ```
/// use shaderpipe_spirv::edit::{Instruction, spirv::Op};
/// let (int, sum, a, b) = (1, 2, 3, 4);
/// let add = Instruction::new(Op::IAdd, [a, b]).with_type(int).with_result(sum);
/// assert_eq!((add.op(), add.result(), add.operands()), (Some(Op::IAdd), Some(sum), &[a, b][..]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub(super) opcode: u16,
    /// The result type and the result are zero where there is none.
    pub(super) ty: Id,
    pub(super) id: Id,
    pub(super) operands: Vec<u32>,
}

impl Instruction {
    /// An instruction with these operands, which leave out the result type and the result.
    pub fn new(op: Op, operands: impl IntoIterator<Item = u32>) -> Self {
        Self {
            opcode: op as u16,
            ty: 0,
            id: 0,
            operands: operands.into_iter().collect(),
        }
    }

    /// Sets the result type.
    #[must_use]
    pub fn with_type(self, ty: Id) -> Self {
        Self { ty, ..self }
    }

    /// Sets the result, which comes from [`Editor::new_id`](super::Editor::new_id).
    #[must_use]
    pub fn with_result(self, id: Id) -> Self {
        Self { id, ..self }
    }

    /// Appends a string, up to its first zero byte.
    #[must_use]
    pub fn with_string(mut self, text: &str) -> Self {
        binary::push_string(
            &mut self.operands,
            text.split('\0').next().unwrap_or_default().as_bytes(),
        );
        self
    }

    /// Appends more operands.
    #[must_use]
    pub fn with_operands(mut self, operands: impl IntoIterator<Item = u32>) -> Self {
        self.operands.extend(operands);
        self
    }

    /// The operation, or `None` for one that is newer than the `spirv` crate.
    pub fn op(&self) -> Option<Op> {
        Op::from_u32(self.opcode.into())
    }

    /// The number of the operation.
    pub fn opcode(&self) -> u16 {
        self.opcode
    }

    /// The result type.
    pub fn result_type(&self) -> Option<Id> {
        (self.ty != 0).then_some(self.ty)
    }

    /// The result.
    pub fn result(&self) -> Option<Id> {
        (self.id != 0).then_some(self.id)
    }

    /// The words after the result type and the result.
    pub fn operands(&self) -> &[u32] {
        &self.operands
    }

    /// The operands, to change a copy that then [replaces](super::Editor::replace) the original.
    pub fn operands_mut(&mut self) -> &mut Vec<u32> {
        &mut self.operands
    }

    /// The string that starts at operand word `at`.
    pub fn string(&self, at: usize) -> String {
        binary::read_string(self.operands.get(at..).unwrap_or_default()).0
    }

    pub(super) fn is(&self, op: Op) -> bool {
        self.opcode == op as u16
    }

    pub(super) fn info(&self) -> &'static OpInfo {
        grammar::ops()
            .get(self.opcode)
            .expect("an opcode comes from `Op` or from a parsed module")
    }

    /// The id that this names or decorates.
    pub(super) fn annotated(&self) -> Option<Id> {
        let is_name = self.is(Op::Name) || self.is(Op::MemberName);
        self.operands
            .first()
            .copied()
            .filter(|_| is_name || self.decoration().is_some())
    }

    /// The member that this decorates, if it is not a whole id, and the decoration with its operands.
    pub(super) fn decoration(&self) -> Option<(Option<u32>, &[u32])> {
        match (self.info().op, &self.operands[..]) {
            (Op::Decorate | Op::DecorateId | Op::DecorateString, [_, rest @ ..]) => {
                Some((None, rest))
            }
            (
                Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT,
                [_, member, rest @ ..],
            ) => Some((Some(*member), rest)),
            _ => None,
        }
    }

    pub(super) fn word_count(&self) -> usize {
        1 + usize::from(self.ty != 0) + usize::from(self.id != 0) + self.operands.len()
    }

    pub(super) fn write(&self, words: &mut Vec<u32>) {
        words.push(binary::first_word(self.opcode, self.word_count()));
        words.extend(self.result_type());
        words.extend(self.result());
        words.extend_from_slice(&self.operands);
    }
}
