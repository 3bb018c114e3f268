//! Operations across a subgroup, and a kernel's across a group.

use spirv::{GroupOperation, Op, Scope};

use super::checker::Checker;
use super::fault::Check;
use super::types::{Type, Want, any, kind};
use crate::module::Id;

const PLAIN: u32 = kind::NUMBERS | kind::BOOLS;
const BALLOT: Want = any(kind::vector(kind::UINT)).lanes(4);

impl Checker<'_> {
    pub(super) fn subgroup(&self, op: Op, result: &Type, ops: &[u32]) -> Check {
        let wider = matches!(op, Op::GroupNonUniformRotateKHR) && self.vulkan.is_none();
        let scope = self.execution_scope(ops[0])?.unwrap_or(Scope::Subgroup);
        let fits = matches!(scope, Scope::Subgroup) || wider && matches!(scope, Scope::Workgroup);
        ensure!(self, fits, "the scope must be Subgroup, not {scope:?}");
        let ops = &ops[1..];
        match op {
            Op::GroupNonUniformElect => self.gives(result, Want::BOOL),
            Op::GroupNonUniformAll | Op::GroupNonUniformAny => {
                self.signature(result, Want::BOOL, ops, &[Want::BOOL])
            }
            Op::GroupNonUniformAllEqual => self.signature(result, Want::BOOL, ops, &[any(PLAIN)]),
            Op::GroupNonUniformBallot => self.signature(result, BALLOT, ops, &[Want::BOOL]),
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                self.signature(result, Want::BOOL, ops, &[BALLOT, Want::UINT])
            }
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                self.signature(result, Want::UINT, ops, &[BALLOT])
            }
            Op::GroupNonUniformBallotBitCount => {
                vulkan!(
                    self,
                    ops[0] <= GroupOperation::ExclusiveScan as u32,
                    "bits are counted by Reduce or a scan"
                );
                self.signature(result, Want::UINT, &ops[1..], &[BALLOT])
            }
            Op::GroupNonUniformFAdd
            | Op::GroupNonUniformFMul
            | Op::GroupNonUniformFMin
            | Op::GroupNonUniformFMax => self.reduction(result, ops, kind::FLOATS),
            Op::GroupNonUniformUMin | Op::GroupNonUniformUMax => {
                self.reduction(result, ops, kind::UINTS)
            }
            Op::GroupNonUniformLogicalAnd
            | Op::GroupNonUniformLogicalOr
            | Op::GroupNonUniformLogicalXor => self.reduction(result, ops, kind::BOOLS),
            _ if (Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformBitwiseXor as u32)
                .contains(&(op as u32)) =>
            {
                self.reduction(result, ops, kind::INTS)
            }
            _ => self.exchange(op, result, ops),
        }
    }

    fn reduction(&self, result: &Type, ops: &[u32], kinds: u32) -> Check {
        self.uniformly(result, &ops[1..2], kinds)?;
        let partitioned = ops[0] > GroupOperation::ClusteredReduce as u32;
        match ops.get(2) {
            Some(&partition) if partitioned => {
                self.is(partition, any(kind::INTS).lanes(4)).map(drop)
            }
            Some(&size) => self.cluster_size(size),
            None if ops[0] < GroupOperation::ClusteredReduce as u32 => Ok(()),
            None => Err(self.fault(format_args!(
                "this group operation needs a cluster size or a partition"
            ))),
        }
    }

    fn cluster_size(&self, id: Id) -> Check {
        self.is(id, Want::UINT)?;
        self.must_be_constant(id)
    }

    /// A broadcast, a shuffle, a swap or a rotation.
    fn exchange(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        self.uniformly(result, &ops[..1], PLAIN)?;
        self.are(&ops[1..], &[Want::UINT])?;
        match (op, ops.get(2)) {
            (Op::GroupNonUniformQuadSwap, _) => self.must_be_constant(ops[1]),
            (Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast, _)
                if self.version < 5 =>
            {
                self.must_be_constant(ops[1])
            }
            (_, Some(&size)) => {
                let whole = self
                    .integer(size)
                    .is_none_or(|size| (size as u64).is_power_of_two());
                ensure!(self, whole, "a cluster's size must be a power of two");
                self.cluster_size(size)
            }
            _ => Ok(()),
        }
    }

    /// The opcodes from `OpGroupAll` to `OpGroupSMax`.
    pub(super) fn group(&self, op: Op, result: &Type, ops: &[u32]) -> Check {
        match op {
            Op::GroupAll | Op::GroupAny => {
                self.signature(result, Want::BOOL, &ops[1..], &[Want::BOOL])
            }
            Op::GroupBroadcast => self.uniformly(result, &ops[1..2], PLAIN),
            Op::GroupFAdd | Op::GroupFMin | Op::GroupFMax => {
                self.uniformly(result, &ops[2..], kind::FLOATS)
            }
            _ => self.uniformly(result, &ops[2..], kind::INTS),
        }
    }
}
