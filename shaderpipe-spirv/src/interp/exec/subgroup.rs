//! What the lanes of a subgroup or a quad do together. In a module that has such instructions, a wave is a subgroup.

use spirv::{GroupOperation, Op, SpvAmdShaderBallotOp as Amd};

use super::Run;
use crate::interp::code::{Halt, Outcome, Special, Val};
use crate::interp::number::Num;
use crate::interp::registers::{MAX_LANES, each_lane};
use crate::interp::scalar::{self, F_SUB, Nums, ScalarFn};

/// How an arithmetic instruction combines two values, and the value that changes nothing.
fn combination(op: Op, num: Num) -> Option<(ScalarFn, u64)> {
    Some(match op {
        Op::GroupNonUniformIAdd | Op::GroupIAdd | Op::GroupIAddNonUniformAMD => (scalar::I_ADD, 0),
        Op::GroupNonUniformFAdd | Op::GroupFAdd | Op::GroupFAddNonUniformAMD => (scalar::F_ADD, 0),
        Op::GroupNonUniformIMul => (scalar::I_MUL, 1),
        Op::GroupNonUniformFMul => (scalar::F_MUL, num.encode(1.0)),
        Op::GroupNonUniformSMin | Op::GroupSMin | Op::GroupSMinNonUniformAMD => {
            (scalar::S_MIN, num.sign_bit() - 1)
        }
        Op::GroupNonUniformUMin | Op::GroupUMin | Op::GroupUMinNonUniformAMD => {
            (scalar::U_MIN, num.mask())
        }
        Op::GroupNonUniformFMin | Op::GroupFMin | Op::GroupFMinNonUniformAMD => {
            (scalar::N_MIN, num.encode(f64::INFINITY))
        }
        Op::GroupNonUniformSMax | Op::GroupSMax | Op::GroupSMaxNonUniformAMD => {
            (scalar::S_MAX, num.sign_bit())
        }
        Op::GroupNonUniformUMax | Op::GroupUMax | Op::GroupUMaxNonUniformAMD => (scalar::U_MAX, 0),
        Op::GroupNonUniformFMax | Op::GroupFMax | Op::GroupFMaxNonUniformAMD => {
            (scalar::N_MAX, num.encode(-f64::INFINITY))
        }
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => (scalar::AND, num.mask()),
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => (scalar::OR, 0),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => (scalar::XOR, 0),
        _ => return None,
    })
}

/// The lanes of the aligned cluster of `size` that holds `lane`.
fn cluster(lane: usize, size: u64) -> Option<u64> {
    (size.is_power_of_two() && size <= MAX_LANES as u64)
        .then(|| !0 >> (64 - size) << (lane as u64 & !(size - 1)))
}

impl Run<'_> {
    pub(super) fn subgroup(&mut self, special: &Special) -> Outcome {
        // The older instructions have no scope operand.
        let has_scope = !matches!(
            special.op,
            Op::SubgroupBallotKHR
                | Op::SubgroupFirstInvocationKHR
                | Op::SubgroupAllKHR
                | Op::SubgroupAnyKHR
                | Op::SubgroupAllEqualKHR
                | Op::SubgroupReadInvocationKHR
                | Op::GroupNonUniformQuadAllKHR
                | Op::GroupNonUniformQuadAnyKHR
        );
        let (args, result) = (
            [0, 1, 2].map(|index| special.arg(index + has_scope as usize)),
            special.result,
        );
        if let Some((combine, identity)) = combination(special.op, result.num) {
            return self.arithmetic(result, args, combine, identity);
        }
        each_lane!(lane in self.wave.registers.active => {
            for index in 0..result.count {
                let value = self.exchange(special.op, args, index, lane);
                self.wave.registers.put(result, index, lane, value);
            }
        });
        Ok(())
    }

    fn arithmetic(
        &mut self,
        result: Val,
        [operation, value, size]: [Val; 3],
        combine: ScalarFn,
        identity: u64,
    ) -> Outcome {
        let (registers, nums) = (
            &mut self.wave.registers,
            Nums {
                from: result.num,
                to: result.num,
            },
        );
        let (active, operation) = (registers.active, GroupOperation::from_u32(operation.slot));
        for index in 0..result.count {
            // Neighbouring lanes combine the same lanes, or one more, so the total so far carries over.
            let (mut included, mut total) = (0u64, Some(identity));
            each_lane!(lane in active => {
                let wanted = active & match operation {
                    Some(GroupOperation::Reduce) => !0,
                    Some(GroupOperation::InclusiveScan) => !0 >> (63 - lane),
                    Some(GroupOperation::ExclusiveScan) => (1 << lane) - 1,
                    Some(GroupOperation::ClusteredReduce) => {
                        let lanes = registers.component(size, 0, lane).and_then(|size| cluster(lane, size));
                        lanes.ok_or(Halt::Undefined("used a cluster size that is not allowed"))?
                    }
                    _ => return Err(Halt::unsupported("partitioned group operation")),
                };
                if included & !wanted != 0 {
                    (included, total) = (0, Some(identity));
                }
                each_lane!(other in wanted & !included => {
                    let next = registers.component(value, index, other);
                    total = total.zip(next).and_then(|(a, b)| combine(nums, a, b, 0)).map(|bits| bits & result.num.mask());
                });
                included = wanted;
                registers.put(result, index, lane, total);
            });
        }
        Ok(())
    }

    /// The active lanes in which a boolean holds.
    fn ballot(&self, predicate: Val) -> Option<u64> {
        let (registers, mut lanes) = (&self.wave.registers, 0);
        each_lane!(lane in registers.active => { lanes |= (registers.component(predicate, 0, lane)? & 1) << lane });
        Some(lanes)
    }

    /// One scalar of another lane, which is undefined unless that lane is active.
    fn in_lane(&self, value: Val, index: u32, lane: u64) -> Option<u64> {
        let registers = &self.wave.registers;
        (lane < MAX_LANES as u64 && registers.active >> lane & 1 != 0).then_some(())?;
        registers.component(value, index, lane as usize)
    }

    /// One scalar of the result of an instruction that is not arithmetic.
    fn exchange(&self, op: Op, [a, b, c]: [Val; 3], index: u32, lane: usize) -> Option<u64> {
        let (registers, size) = (
            &self.wave.registers,
            self.setting.launch.subgroup_size as u64,
        );
        let (active, me) = (registers.active, lane as u64);
        let own = |val| registers.component(val, 0, lane);
        let set = |val| {
            let high = if size > 32 {
                registers.component(val, 1, lane)? << 32
            } else {
                0
            };
            Some((own(val)? | high) & !0 >> (64 - size))
        };
        let first = active.trailing_zeros() as u64;
        Some(match op {
            Op::GroupNonUniformElect => (me == first) as u64,
            Op::GroupNonUniformAll | Op::SubgroupAllKHR | Op::GroupAll => {
                (self.ballot(a)? == active) as u64
            }
            Op::GroupNonUniformAny | Op::SubgroupAnyKHR | Op::GroupAny => {
                (self.ballot(a)? != 0) as u64
            }
            Op::GroupNonUniformQuadAllKHR => {
                (!self.ballot(a)? & active & cluster(lane, 4)? == 0) as u64
            }
            Op::GroupNonUniformQuadAnyKHR => (self.ballot(a)? & cluster(lane, 4)? != 0) as u64,
            Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => self.all_equal(a)? as u64,
            Op::GroupNonUniformBallot | Op::SubgroupBallotKHR if index < 2 => {
                self.ballot(a)? >> (32 * index)
            }
            Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => 0,
            Op::GroupNonUniformInverseBallot => set(a)? >> lane,
            Op::GroupNonUniformBallotBitExtract => set(a)? >> own(b).filter(|&bit| bit < size)?,
            Op::GroupNonUniformBallotFindLSB => {
                set(a).filter(|&lanes| lanes != 0)?.trailing_zeros() as u64
            }
            Op::GroupNonUniformBallotFindMSB => set(a)?.checked_ilog2()? as u64,
            Op::GroupNonUniformBallotBitCount => {
                let counted = match GroupOperation::from_u32(a.slot)? {
                    GroupOperation::InclusiveScan => !0 >> (63 - lane),
                    GroupOperation::ExclusiveScan => (1 << lane) - 1,
                    _ => !0u64,
                };
                (set(b)? & counted).count_ones() as u64
            }
            _ => {
                let source = match op {
                    Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR => first,
                    Op::GroupNonUniformShuffleXor => me ^ own(b)?,
                    Op::GroupNonUniformShuffleUp => me.checked_sub(own(b)?)?,
                    Op::GroupNonUniformShuffleDown => me.checked_add(own(b)?)?,
                    Op::GroupNonUniformQuadBroadcast => {
                        me & !3 | own(b).filter(|&corner| corner < 4)?
                    }
                    Op::GroupNonUniformQuadSwap => {
                        me ^ (1 + own(b).filter(|&direction| direction < 3)?)
                    }
                    Op::GroupNonUniformRotateKHR => {
                        let span = if c.count == 0 { size } else { own(c)? }.checked_sub(1)?;
                        me & !span | me.wrapping_add(own(b)?) & span
                    }
                    _ => own(b)?,
                };
                self.in_lane(a, index, source)?
            }
        })
    }

    fn all_equal(&self, value: Val) -> Option<bool> {
        let (registers, mut equal) = (&self.wave.registers, true);
        for index in 0..value.count {
            let first =
                registers.component(value, index, registers.active.trailing_zeros() as usize)?;
            each_lane!(lane in registers.active => {
                let other = registers.component(value, index, lane)?;
                equal &= if value.num.is_float() { value.num.decode(other) == value.num.decode(first) } else { other == first };
            });
        }
        Some(equal)
    }

    /// The instructions of SPV_AMD_shader_ballot.
    pub(super) fn swizzle(&mut self, special: &Special) -> Outcome {
        let op = Amd::from_u32(special.arg(0).slot).ok_or(Halt::Invalid)?;
        let [a, b, c] = [1, 2, 3].map(|index| special.arg(index));
        let value = |run: &Self, index, lane: usize| {
            let (registers, me) = (&run.wave.registers, lane as u64);
            let own = |val, index| registers.component(val, index, lane);
            let source = match op {
                Amd::MbcntAMD => return Some((own(a, 0)? & ((1 << lane) - 1)).count_ones() as u64),
                Amd::WriteInvocationAMD => return own(if own(c, 0)? == me { b } else { a }, index),
                Amd::SwizzleInvocationsAMD => me & !3 | own(b, lane as u32 % 4)? & 3,
                Amd::SwizzleInvocationsMaskedAMD => {
                    me & 32 | ((me & own(b, 0)? | own(b, 1)?) ^ own(b, 2)?) & 31
                }
            };
            if registers.active >> source & 1 == 0 {
                Some(0)
            } else {
                run.in_lane(a, index, source)
            }
        };
        each_lane!(lane in self.wave.registers.active => {
            for index in 0..special.result.count {
                let value = value(self, index, lane);
                self.wave.registers.put(special.result, index, lane, value);
            }
        });
        Ok(())
    }

    /// The change in one scalar along `axis` (1 for x, 2 for y), in the row or column of `lane`.
    pub(super) fn difference(
        &self,
        value: Val,
        index: u32,
        lane: usize,
        axis: usize,
    ) -> Option<u64> {
        let (near, far) = (
            self.in_lane(value, index, (lane & !axis) as u64)?,
            self.in_lane(value, index, (lane | axis) as u64)?,
        );
        F_SUB(
            Nums {
                from: value.num,
                to: value.num,
            },
            far,
            near,
            0,
        )
    }

    pub(super) fn derivative(&mut self, special: &Special) -> Outcome {
        let (value, num) = (special.arg(0), special.result.num);
        let coarse = matches!(
            special.op,
            Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse
        );
        each_lane!(lane in self.wave.registers.active => {
            for index in 0..special.result.count {
                let along = |axis| self.difference(value, index, if coarse { lane & !3 } else { lane }, axis);
                let result = match special.op {
                    Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => along(1),
                    Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => along(2),
                    _ => along(1).zip(along(2)).map(|(x, y)| num.encode(num.decode(x).abs() + num.decode(y).abs())),
                };
                self.wave.registers.put(special.result, index, lane, result);
            }
        });
        Ok(())
    }
}
