//! Loads and stores.

use super::{Read, Run, Setting};
use crate::interp::check::{Spot, Touch};
use crate::interp::code::{Access, Halt, Outcome, Space, slots_at};
use crate::interp::memory::{Bytes, Memory};
use crate::interp::number::Num;
use crate::interp::registers::{MAX_LANES, each_lane};
use crate::interp::resources::{Resource, Resources};

pub(super) const WILD_STORE: Halt =
    Halt::Undefined("stored out of bounds or through an undefined pointer");
/// How many reads to list for a counterexample.
const MAX_READS: usize = 4096;

/// What a buffer holds before anything writes to it.
#[inline(always)]
fn initial(setting: &Setting, resources: &Resources, address: u64, num: Num) -> Option<u64> {
    if matches!(resources.resource(address), Resource::Workgroup) {
        return None;
    }
    let (key, bulk) = resources.key(address);
    Some(setting.inputs.value(key, num, bulk))
}

/// The scalar at an address, as a lane sees it. Like a device, it ignores the bits that would misalign the address.
#[inline(always)]
pub(super) fn read(
    memory: &Memory,
    setting: &Setting,
    resources: &Resources,
    address: u64,
    num: Num,
    lane: usize,
) -> Option<u64> {
    let address = address & !(num.bytes() as u64 - 1);
    let Some(cell) = memory.find(address) else {
        return initial(setting, resources, address, num);
    };
    let (bytes, shift, mask) = (memory.read(cell, lane), address % 8 * 8, num.mask());
    let unwritten = !(bytes.written >> shift) & mask;
    let beneath = if unwritten == 0 {
        0
    } else {
        initial(setting, resources, address, num)? & unwritten
    };
    if bytes.undefined >> shift & mask == 0 {
        Some(bytes.bits >> shift & mask | beneath)
    } else {
        None
    }
}

/// Writes a scalar for a lane.
#[inline]
pub(super) fn write(
    memory: &mut Memory,
    address: u64,
    num: Num,
    lane: usize,
    value: Option<u64>,
) -> Outcome {
    let address = address & !(num.bytes() as u64 - 1);
    let cell = memory.claim(address)?;
    memory.write(cell, lane, Bytes::scalar(num, address % 8, value));
    Ok(())
}

impl Run<'_> {
    #[inline(never)]
    pub(super) fn load(&mut self, access: &Access) -> Outcome {
        let Access {
            pointer,
            value,
            count,
            ..
        } = *access;
        let registers = &mut self.wave.registers;
        let (uniform, pointers) = (registers.uniform(pointer), registers.slot(pointer));
        match access.space {
            Space::Registers => {
                let size = registers.slots.len();
                if let Some(first) = uniform.and_then(|address| slots_at(address, count, size)) {
                    registers.copy(value, first, count);
                    return Ok(());
                }
                for index in 0..count {
                    registers.set_each(value + index, pointers.undefined, |own, lane| {
                        own.get(
                            slots_at(own.bits(&pointers, lane), count, size)? + index,
                            lane,
                        )
                    });
                }
            }
            Space::Shared => {
                let (memory, size) = (&self.machine.memory, self.program.shared_cells as usize);
                let first = uniform
                    .filter(|_| memory.is_settled())
                    .and_then(|address| slots_at(address, count, size));
                for index in 0..count {
                    match first {
                        Some(first) => registers
                            .set_uniform(value + index, memory.read_whole(first + index, 0)),
                        None => {
                            registers.set_each(value + index, pointers.undefined, |own, lane| {
                                memory.read_whole(
                                    slots_at(own.bits(&pointers, lane), count, size)? + index,
                                    lane,
                                )
                            })
                        }
                    }
                }
            }
            Space::Handles => {
                for index in 0..count {
                    registers.set_each(value + index, pointers.undefined, |own, lane| {
                        own.bits(&pointers, lane).checked_add((index as u64) << 32)
                    });
                }
            }
            Space::Inputs => match self.setting.given {
                Some(host) => host.load_inputs(self, access),
                None => self.load_inputs(access),
            },
            Space::Buffers | Space::Device => match self.host_for(access) {
                Some(host) => return host.load(self, access),
                None => self.load_bytes(access),
            },
        }
        Ok(())
    }

    #[inline(never)]
    fn load_bytes(&mut self, access: &Access) {
        let (registers, memory) = (&mut self.wave.registers, &self.machine.memory);
        let (setting, resources) = (&self.setting, &*self.resources);
        let pointers = registers.slot(access.pointer);
        let uniform = registers
            .uniform(access.pointer)
            .filter(|&address| memory.is_settled() || !memory.may_hold(address));
        let fields = &self.program.fields[access.fields as usize..][..access.count as usize];
        for (to, &(offset, num)) in (access.value..).zip(fields) {
            let read = |address: u64, lane| {
                read(
                    memory,
                    setting,
                    resources,
                    address.wrapping_add(offset as u64),
                    num,
                    lane,
                )
            };
            match uniform {
                Some(address) => registers.set_uniform(to, read(address, 0)),
                None => {
                    registers.work += 2 * registers.active.count_ones() as u64;
                    registers.set_each(to, pointers.undefined, |own, lane| {
                        read(own.bits(&pointers, lane), lane)
                    });
                }
            }
        }
        if self.machine.reads.is_some() {
            each_lane!(lane in self.wave.registers.active & !pointers.undefined => {
                let address = self.wave.registers.bits(&pointers, lane);
                fields.iter().for_each(|&(offset, num)| self.note_memory_read(address.wrapping_add(offset as u64), num));
            });
        }
    }

    #[inline(never)]
    fn load_inputs(&mut self, access: &Access) {
        let leaves = &self.program.inputs;
        self.wave.registers.work +=
            4 * access.count as u64 * self.wave.registers.active.count_ones() as u64;
        each_lane!(lane in self.wave.registers.active => {
            let pointer = self.wave.registers.get(access.pointer, lane);
            let first = pointer.and_then(|address| slots_at(address, access.count, leaves.len()));
            for index in 0..access.count {
                let value = first.map(|first| {
                    let leaf = leaves[(first + index) as usize];
                    let value = self.stage_input(&leaf, lane);
                    self.note(Read::Stage { leaf, invocation: self.invocation(lane), value });
                    value
                });
                self.wave.registers.set(access.value + index, lane, value);
            }
        });
    }

    #[inline(never)]
    pub(super) fn store(&mut self, access: &Access) -> Outcome {
        let Access {
            pointer,
            value,
            count,
            ..
        } = *access;
        if access.space.has_bytes()
            && let Some(host) = self.host_for(access)
        {
            return host.store(self, access);
        }
        let wild = self.wild_lanes(pointer);
        let (registers, memory) = (&mut self.wave.registers, &mut self.machine.memory);
        let size = if matches!(access.space, Space::Shared) {
            self.program.shared_cells as usize
        } else {
            registers.slots.len()
        };
        if let (Space::Registers, Some(address)) = (access.space, registers.uniform(pointer)) {
            registers.copy(
                slots_at(address, count, size).ok_or(WILD_STORE)?,
                value,
                count,
            );
            return Ok(());
        }
        let lanes = if access.space.has_bytes() {
            registers.active & !self.wave.discarded
        } else {
            registers.active
        };
        registers.work += (if access.space.has_bytes() { 8 } else { 3 })
            * count as u64
            * lanes.count_ones() as u64;
        if registers.work > self.setting.budget {
            return Err(Halt::OutOfSteps);
        }
        if matches!(access.space, Space::Shared) && memory.is_immediate {
            let (mut addresses, mut values) = ([0; MAX_LANES], [0; MAX_LANES]);
            registers.read_all(pointer, &mut addresses);
            for index in 0..count {
                let undefined = registers.undefined(value + index);
                registers.read_all(value + index, &mut values);
                each_lane!(lane in lanes & !wild => {
                    let cell = slots_at(addresses[lane], count, size).ok_or(WILD_STORE)? + index;
                    memory.replace(cell, (undefined >> lane & 1 == 0).then_some(values[lane]));
                });
            }
            return Ok(());
        }
        each_lane!(lane in lanes & !wild => {
            memory.has_room(count)?;
            let address = registers.get(pointer, lane).ok_or(WILD_STORE)?;
            let first = if access.space.has_bytes() { access.fields } else { slots_at(address, count, size).ok_or(WILD_STORE)? };
            for index in 0..count {
                let scalar = registers.get(value + index, lane);
                match access.space {
                    Space::Registers => registers.set(first + index, lane, scalar),
                    Space::Shared => memory.write(first + index, lane, Bytes::whole(scalar)),
                    _ => {
                        let (offset, num) = self.program.fields[(first + index) as usize];
                        write(memory, address.wrapping_add(offset as u64), num, lane, scalar)?;
                    }
                }
            }
        });
        Ok(())
    }

    /// The lanes whose store through this pointer is left out. The checker has reported them. Without a host there are
    /// none, and such a store ends the run.
    #[inline(always)]
    pub(super) fn wild_lanes(&self, pointer: u32) -> u64 {
        match self.setting.given {
            Some(_) => self.wave.registers.undefined(pointer),
            None => 0,
        }
    }

    /// One scalar of a buffer or storage image.
    pub(super) fn read_scalar(&mut self, address: u64, num: Num, lane: usize) -> Option<u64> {
        self.touch(Spot::Address(address), Touch::Read, Some(0), lane);
        match self.host_of(address) {
            Some(host) => host.read(self, address, num, lane),
            None => self.peek(address, num, lane),
        }
    }

    pub(super) fn write_scalar(
        &mut self,
        address: u64,
        num: Num,
        lane: usize,
        value: Option<u64>,
    ) -> Outcome {
        self.touch(Spot::Address(address), Touch::Write, value, lane);
        let Some(host) = self.host_of(address) else {
            return write(&mut self.machine.memory, address, num, lane, value);
        };
        host.write(self, address, num, lane, value);
        Ok(())
    }

    /// Like `read_scalar` in the machine's own memory, unseen by the checker.
    pub(super) fn peek(&mut self, address: u64, num: Num, lane: usize) -> Option<u64> {
        self.note_memory_read(address, num);
        read(
            &self.machine.memory,
            &self.setting,
            self.resources,
            address,
            num,
            lane,
        )
    }

    fn note_memory_read(&mut self, address: u64, num: Num) {
        if self.machine.reads.is_some()
            && let Some(value) = initial(&self.setting, self.resources, address, num)
        {
            self.note(Read::Memory {
                address,
                num,
                value,
            });
        }
    }

    pub(super) fn note(&mut self, read: Read) {
        if let Some(reads) = &mut self.machine.reads
            && reads.len() < MAX_READS
        {
            reads.push(read);
        }
    }
}
