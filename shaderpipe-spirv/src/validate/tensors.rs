//! ARM's tensors, and what shaders do with them.

use spirv::{Op, TensorOperands as Mask};

use super::checker::Checker;
use super::fault::Check;
use super::types::{Type, Want, any, kind};
use crate::module::Id;

impl Checker<'_> {
    pub(super) fn tensor_type(&self, operands: &[Id]) -> Check {
        self.declares(operands[0], any(kind::SCALAR))?;
        let Some(&rank) = operands.get(1) else {
            return Ok(());
        };
        self.must_be_constant(rank)?;
        self.is(rank, Want::INT)?;
        ensure!(
            self,
            self.integer(rank) != Some(0),
            "a tensor's rank cannot be zero"
        );
        if let Some(&shape) = operands.get(2) {
            self.must_be_constant(shape)?;
            self.has_one_for_each_axis(shape, self.integer(rank))?;
            let is_listed = matches!(
                self.op_of(shape),
                Op::ConstantComposite | Op::SpecConstantComposite
            );
            let is_empty = is_listed
                && self
                    .operands_of(shape)
                    .iter()
                    .any(|&id| self.integer(id) == Some(0));
            ensure!(self, !is_empty, "no axis of a tensor can be empty");
        }
        Ok(())
    }

    fn has_one_for_each_axis(&self, id: Id, rank: Option<i64>) -> Check {
        let array = self.is(id, any(kind::ARRAY))?;
        let fits = array.count == 0 || rank.is_none_or(|rank| rank == array.count as i64);
        ensure!(
            self,
            fits && self.element(array).is(kind::INT),
            "%{id} must have one integer for each of the tensor's axes"
        );
        Ok(())
    }

    /// `OpTensorReadARM`, `OpTensorWriteARM` or `OpTensorQuerySizeARM`.
    pub(super) fn tensor_operation(&self, op: Op, result: &Type, ops: &[u32]) -> Check {
        let tensor = self.of(ops[0]);
        let (Op::TypeTensorARM, &[_, rank, ..]) = (tensor.op, self.info.operands(tensor)) else {
            return Err(self.fault(format_args!(
                "%{} must be a tensor whose type has a rank",
                ops[0]
            )));
        };
        let rank = self.integer(rank);
        if op == Op::TensorQuerySizeARM {
            self.gives(result, Want::INT)?;
            self.is(ops[1], Want::INT)?;
            self.must_be_constant(ops[1])?;
            let exists = rank
                .zip(self.integer(ops[1]))
                .is_none_or(|(rank, axis)| (0..rank).contains(&axis));
            ensure!(self, exists, "the tensor has no such axis");
            return Ok(());
        }
        self.has_one_for_each_axis(ops[1], rank)?;
        let (value, rest, never, made) = match op {
            Op::TensorReadARM => (
                result,
                &ops[2..],
                Mask::MAKE_ELEMENT_AVAILABLE_ARM,
                Mask::MAKE_ELEMENT_VISIBLE_ARM,
            ),
            _ => (
                self.of(ops[2]),
                &ops[3..],
                Mask::MAKE_ELEMENT_VISIBLE_ARM | Mask::OUT_OF_BOUNDS_VALUE_ARM,
                Mask::MAKE_ELEMENT_AVAILABLE_ARM,
            ),
        };
        ensure!(
            self,
            self.unarrayed(value).place == tensor.element,
            "the value must be the tensor's element, or an array of them"
        );
        let mask = Mask::from_bits_retain(rest.first().copied().unwrap_or(0));
        ensure!(
            self,
            !mask.intersects(never),
            "one of these tensor operands is not for this direction"
        );
        ensure!(
            self,
            !mask.contains(made) || mask.contains(Mask::NON_PRIVATE_ELEMENT_ARM),
            "this access must be NonPrivateElementARM too"
        );
        if mask.contains(Mask::OUT_OF_BOUNDS_VALUE_ARM) {
            ensure!(
                self,
                self.of(rest[1]).scalar == tensor.element,
                "the value for out of bounds must be of the tensor's element type"
            );
        }
        Ok(())
    }
}
