//! Writes instructions in place of one that naga cannot be given.

use spirv::Op;

use crate::edit::{Constant, Editor, Id, Instruction, Place, Type};
use crate::error::Result;

/// A scalar or a vector of numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub scalar: Scalar,
    pub bits: u32,
    pub lanes: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Signed,
    Unsigned,
    Float,
}

impl Shape {
    pub fn of(editor: &Editor, value: Id) -> Option<Self> {
        let mut ty = editor.definition(editor.definition(value)?.result_type()?)?;
        let mut lanes = 1;
        if let (Op::TypeVector, &[scalar, count]) = (ty.op()?, ty.operands()) {
            (ty, lanes) = (editor.definition(scalar)?, count);
        }
        let (scalar, bits) = match (ty.op()?, ty.operands()) {
            (Op::TypeInt, &[bits, 0]) => (Scalar::Unsigned, bits),
            (Op::TypeInt, &[bits, _]) => (Scalar::Signed, bits),
            (Op::TypeFloat, &[bits]) => (Scalar::Float, bits),
            _ => return None,
        };
        Some(Self {
            scalar,
            bits,
            lanes,
        })
    }

    pub fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn declare(self, editor: &mut Editor) -> Result<Id> {
        let scalar = editor.declare(match self.scalar {
            Scalar::Signed => Type::Int(self.bits),
            Scalar::Unsigned => Type::Uint(self.bits),
            Scalar::Float => Type::Float(self.bits),
        })?;
        match self.lanes {
            1 => Ok(scalar),
            lanes => editor.declare(Type::Vector(scalar, lanes)),
        }
    }
}

/// Adds instructions before the one at `place`, and then replaces that.
pub(super) struct Writer<'a> {
    pub editor: &'a mut Editor,
    pub place: Place,
}

impl Writer<'_> {
    pub fn add(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<Id> {
        let id = self.editor.new_id();
        let new = Instruction::new(op, operands.to_vec())
            .with_type(ty)
            .with_result(id);
        self.editor.insert_before(self.place, new).map(|_| id)
    }

    /// The same bits, as another kind of number if need be.
    pub fn cast(&mut self, value: Id, scalar: Scalar) -> Result<Id> {
        match Shape::of(self.editor, value).filter(|it| it.scalar != scalar) {
            Some(shape) => {
                let ty = shape.with(scalar).declare(self.editor)?;
                self.add(Op::Bitcast, ty, &[value])
            }
            None => Ok(value),
        }
    }

    /// A constant with `value` in each lane.
    pub fn splat(&mut self, lanes: u32, value: u32) -> Result<Id> {
        let one = self.editor.constant(Constant::U32(value))?;
        if lanes == 1 {
            return Ok(one);
        }
        let (scalar, bits) = (Scalar::Unsigned, 32);
        let ty = Shape {
            scalar,
            bits,
            lanes,
        }
        .declare(self.editor)?;
        self.editor
            .constant(Constant::Composite(ty, &vec![one; lanes as usize]))
    }

    /// The new instruction has the type and the result of `old`.
    pub fn finish(self, old: &Instruction, op: Op, operands: &[u32]) -> Result<()> {
        let (ty, id) = (old.result_type().unwrap_or(0), old.result().unwrap_or(0));
        let new = Instruction::new(op, operands.to_vec())
            .with_type(ty)
            .with_result(id);
        self.editor.replace(self.place, new)
    }
}
