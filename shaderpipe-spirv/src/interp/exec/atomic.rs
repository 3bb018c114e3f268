//! Atomics. Lanes take turns, lowest first.

use spirv::Op;

use super::Run;
use super::access::{WILD_STORE, write};
use crate::interp::check::{Spot, Touch};
use crate::interp::code::{Halt, Outcome, Space, Special, Val, slots_at};
use crate::interp::memory::Bytes;
use crate::interp::registers::each_lane;
use crate::interp::scalar::{self, Nums, ScalarFn};

/// The new value, from the old one and the operands.
fn update(op: Op) -> Outcome<ScalarFn> {
    Ok(match op {
        Op::AtomicLoad => scalar::IDENTITY,
        Op::AtomicCompareExchange => {
            |_, old, new, expected| Some(if old == expected { new } else { old })
        }
        Op::AtomicIIncrement => |_, old, _, _| Some(old.wrapping_add(1)),
        Op::AtomicIDecrement => |_, old, _, _| Some(old.wrapping_sub(1)),
        Op::AtomicIAdd => scalar::I_ADD,
        Op::AtomicISub => |_, old, value, _| Some(old.wrapping_sub(value)),
        Op::AtomicSMin => scalar::S_MIN,
        Op::AtomicUMin => scalar::U_MIN,
        Op::AtomicSMax => scalar::S_MAX,
        Op::AtomicUMax => scalar::U_MAX,
        Op::AtomicAnd => scalar::AND,
        Op::AtomicOr => scalar::OR,
        Op::AtomicXor => scalar::XOR,
        Op::AtomicFAddEXT => scalar::F_ADD,
        Op::AtomicFMinEXT => scalar::N_MIN,
        Op::AtomicFMaxEXT => scalar::N_MAX,
        _ => return Err(Halt::unsupported(format_args!("Op{op:?}"))),
    })
}

impl Run<'_> {
    /// The operands are the pointer's space, the pointer, a scope, one or two semantics, and the values.
    pub(super) fn atomic(&mut self, special: &Special) -> Outcome {
        let (space, pointer, result) = (special.arg(0).slot, special.arg(1), special.result);
        let values = 4 + (special.op == Op::AtomicCompareExchange) as usize;
        let (value, expected) = (special.arg(values), special.arg(values + 1));
        let (num, count) = if result.count > 0 {
            (result.num, result.count)
        } else {
            (value.num, value.count)
        };
        let update = if matches!(special.op, Op::AtomicStore | Op::AtomicExchange) {
            None
        } else {
            Some(update(special.op)?)
        };
        if ![Space::Shared, Space::Buffers, Space::Device]
            .iter()
            .any(|&shared| shared as u32 == space)
        {
            return Err(Halt::unsupported("atomic on private memory"));
        }
        let touch = match special.op {
            Op::AtomicLoad => Touch::AtomicRead,
            _ => Touch::AtomicWrite,
        };
        if special.is_used
            && let Some(checker) = &mut self.machine.checker
        {
            checker.races.acquire();
        }
        self.machine.memory.publish();
        self.wave.registers.forget(result.slot, result.count);
        each_lane!(lane in self.wave.registers.active & !self.wave.discarded & !self.wild_lanes(pointer.slot) => {
            let address = self.wave.registers.component(pointer, 0, lane).ok_or(WILD_STORE)?;
            let cell = match space == Space::Shared as u32 {
                true => Some(slots_at(address, count, self.program.shared_cells as usize).ok_or(WILD_STORE)?),
                false => None,
            };
            for index in 0..count {
                let address = address.wrapping_add(index as u64 * num.bytes() as u64);
                let registers = &self.wave.registers;
                let operand = |val: Val| if val.count == 0 { Some(0) } else { registers.component(val, index, lane) };
                let operands = (operand(value), operand(expected));
                let change = |old: Option<u64>| {
                    let new = match update {
                        Some(update) => update(Nums { from: num, to: num }, old?, operands.0?, operands.1?),
                        None => operands.0,
                    };
                    Some(new? & num.mask())
                };
                let host = self.host_of(address).filter(|_| cell.is_none());
                let old = match (cell, host) {
                    (Some(cell), _) => self.machine.memory.read_whole(cell + index, lane),
                    (_, Some(host)) => host.update(self, special, (address, num, lane), &change),
                    _ => self.peek(address, num, lane),
                };
                self.wave.registers.put(result, index, lane, old);
                let (new, spot) = (change(old), cell.map_or(Spot::Address(address), |cell| Spot::Cell(cell + index)));
                self.touch(spot, touch, new, lane);
                match cell {
                    _ if special.op == Op::AtomicLoad || host.is_some() => {}
                    Some(cell) => self.machine.memory.write(cell + index, lane, Bytes::whole(new)),
                    None => write(&mut self.machine.memory, address, num, lane, new)?,
                }
            }
            self.machine.memory.publish();
        });
        Ok(())
    }
}
