//! Loads, stores and atomics on given memory. An access out of bounds is reported, reads an undefined value and writes
//! nothing.

use std::sync::atomic::Ordering::Relaxed;

use spirv::Op;

use super::Worker;
use crate::interp::Num;
use crate::interp::check::{Bounds, Cause, Stamp, Touch, Trouble};
use crate::interp::code::{Access, Special};
use crate::interp::exec::Run;
use crate::interp::registers::{MAX_LANES, each_lane};
use crate::interp::resources::{element, number};
use crate::run::memory::{Meeting, Memory, Mutable, Visit, scalar_at};

impl<'a> Worker<'a> {
    /// The memory that holds `size` bytes at an address, and their offset. Like a device, it ignores the bits that would
    /// misalign the address.
    #[inline(always)]
    fn locate(
        &self,
        run: &mut Run,
        address: u64,
        size: u32,
        lane: usize,
    ) -> Option<(&'a Memory, usize)> {
        let address = address & !(size as u64 - 1);
        if let Some((at, offset)) = self.device.find(address)
            && let Some(memory) = &self.device.memories[at]
            && offset + size as u64 <= memory.len()
        {
            return Some((memory, offset as usize));
        }
        self.outside(run, address, size, lane);
        None
    }

    #[cold]
    pub(super) fn outside(&self, run: &mut Run, address: u64, size: u32, lane: usize) {
        run.known_cause = Some(Cause::Reported);
        if run.wave.discarded >> lane & 1 != 0 {
            return;
        }
        let bounds = match (number(address), self.device.find(address)) {
            (None, _) => Bounds::DeviceAddress(address),
            (_, None) => Bounds::Descriptor(element(address)),
            (_, Some((at, offset))) => {
                let (needed, furthest) = (offset + size as u64, &mut self.needed.borrow_mut()[at]);
                *furthest = needed.max(*furthest);
                let size = self.device.memories[at].as_ref().map_or(0, Memory::len);
                Bounds::Buffer {
                    address,
                    size,
                    needed,
                }
            }
        };
        run.report(Trouble::OutOfBounds(bounds), 1 << lane);
    }

    /// Notes an access to memory that may be written, and says whether it was defined.
    #[inline(always)]
    pub(super) fn visit(
        &self,
        run: &mut Run,
        (memory, at, size): (&Mutable, usize, u32),
        (touch, visit): (Touch, Visit),
        defines: Option<bool>,
        lane: usize,
    ) -> bool {
        let mut meeting = None;
        let was_defined = memory.visit(at, size, visit, defines, &mut meeting);
        if let Some(meeting) = meeting {
            self.meet(run, touch, meeting, lane);
        }
        was_defined
    }

    #[inline(always)]
    pub(super) fn visit_of(&self, run: &Run, touch: Touch) -> (Touch, Visit) {
        (touch, Visit::new(touch, self.group.get(), run.step))
    }

    #[cold]
    fn meet(&self, run: &mut Run, touch: Touch, meeting: Meeting, lane: usize) {
        if self.device.is_concurrent {
            return self.device.is_disordered.store(true, Relaxed);
        }
        if let Some(theirs) = meeting.race
            && !run.checker().races.has_acquired()
            && run.wave.discarded >> lane & 1 == 0
        {
            let other = Stamp {
                step: meeting.step,
                touch: theirs,
                ..Stamp::default()
            };
            let other_group = Some(meeting.group);
            run.report(
                Trouble::Race {
                    touch,
                    other,
                    other_group,
                },
                1 << lane,
            );
        }
    }

    #[inline(always)]
    pub(super) fn read_scalar(
        &self,
        run: &mut Run,
        address: u64,
        size: u32,
        lane: usize,
    ) -> Option<u64> {
        match self.locate(run, address, size, lane)? {
            (Memory::Constant(bytes), at) => scalar_at(bytes, at, size),
            (Memory::Mutable(memory), at) => {
                let visit = self.visit_of(run, Touch::Read);
                self.visit(run, (memory, at, size), visit, None, lane)
                    .then(|| memory.get(at, size))
            }
        }
    }

    #[inline(always)]
    pub(super) fn write_scalar(
        &self,
        run: &mut Run,
        address: u64,
        size: u32,
        lane: usize,
        value: Option<u64>,
    ) {
        if let Some((Memory::Mutable(memory), at)) = self.locate(run, address, size, lane) {
            let (visit, mut meeting) = (self.visit_of(run, Touch::Write).1, None);
            memory.visit(at, size, visit, Some(value.is_some()), &mut meeting);
            if let Some(mut meeting) = meeting {
                // Writes that agree on the value are let pass.
                meeting.race.take_if(|theirs| {
                    *theirs == Touch::Write && value == Some(memory.get(at, size))
                });
                self.meet(run, Touch::Write, meeting, lane);
            }
            memory.set(at, size, value.unwrap_or(0));
        }
    }

    pub(super) fn update_scalar(
        &self,
        run: &mut Run,
        special: &Special,
        (address, num, lane): (u64, Num, usize),
        change: &dyn Fn(Option<u64>) -> Option<u64>,
    ) -> Option<u64> {
        let size = num.bytes();
        let (memory, at) = match self.locate(run, address, size, lane)? {
            (Memory::Constant(bytes), at) => return scalar_at(bytes, at, size),
            (Memory::Mutable(memory), at) => (memory, at),
        };
        if special.op == Op::AtomicLoad {
            let visit = self.visit_of(run, Touch::AtomicRead);
            return self
                .visit(run, (memory, at, size), visit, None, lane)
                .then(|| memory.get(at, size));
        }
        let mut visit = self.visit_of(run, Touch::AtomicWrite);
        if !special.is_used && size <= 4 {
            visit.1 = visit.1.blind(special.op);
        }
        let was_defined = self.visit(run, (memory, at, size), visit, None, lane);
        let old = memory.update(at, size, &|old| {
            change(was_defined.then_some(old)).unwrap_or(0)
        });
        let old = was_defined.then_some(old);
        if change(old).is_some() != was_defined {
            memory.set_defined(at, size, !was_defined);
        }
        old
    }

    pub(super) fn load_bytes(&self, run: &mut Run, access: &Access) {
        let fields = &run.program.fields[access.fields as usize..][..access.count as usize];
        let registers = &mut run.wave.registers;
        if let Some(address) = registers.uniform(access.pointer) {
            let lanes = registers.active;
            let real = lanes & !run.wave.discarded;
            let lane = if real != 0 { real } else { lanes }.trailing_zeros() as usize;
            for (to, &(offset, num)) in (access.value..).zip(fields) {
                let value =
                    self.read_scalar(run, address.wrapping_add(offset as u64), num.bytes(), lane);
                run.wave
                    .registers
                    .set_uniform(to, value.map(|bits| truth(num, bits)));
            }
            return;
        }
        let wild = registers.undefined(access.pointer);
        let (lanes, mut addresses, mut values) =
            (registers.active & !wild, [0; MAX_LANES], [0; MAX_LANES]);
        registers.read_all(access.pointer, &mut addresses);
        let constant = self.constant_bytes(run, access, lanes, &addresses);
        for (to, &(offset, num)) in (access.value..).zip(fields) {
            let (size, mut undefined) = (num.bytes(), wild);
            each_lane!(lane in lanes => {
                let address = addresses[lane].wrapping_add(offset as u64);
                let at = address as u32 as usize & !(size as usize - 1);
                let value = constant.and_then(|bytes| scalar_at(bytes, at, size));
                match value.or_else(|| self.read_scalar(run, address, size, lane)) {
                    Some(bits) => values[lane] = truth(num, bits),
                    None => undefined |= 1 << lane,
                }
            });
            run.wave.registers.write_all(to, &values, undefined);
        }
    }

    /// The read-only buffer that all of `lanes` point into, if there is one.
    fn constant_bytes(
        &self,
        run: &Run,
        access: &Access,
        lanes: u64,
        addresses: &[u64],
    ) -> Option<&'a [u8]> {
        let first = *addresses.get(lanes.trailing_zeros() as usize)?;
        match &self.device.memories[self.device.find(first)?.0] {
            Some(Memory::Constant(bytes))
                if !run.wave.registers.differ(access.pointer, lanes, !0 << 32) =>
            {
                Some(bytes)
            }
            _ => None,
        }
    }

    pub(super) fn store_bytes(&self, run: &mut Run, access: &Access) {
        let fields = &run.program.fields[access.fields as usize..][..access.count as usize];
        let registers = &mut run.wave.registers;
        let lanes = registers.active & !run.wave.discarded & !registers.undefined(access.pointer);
        let (mut addresses, mut values) = ([0; MAX_LANES], [0; MAX_LANES]);
        registers.work += access.count as u64 * lanes.count_ones() as u64;
        registers.read_all(access.pointer, &mut addresses);
        for (from, &(offset, num)) in (access.value..).zip(fields) {
            let undefined = run.wave.registers.undefined(from);
            run.wave.registers.read_all(from, &mut values);
            each_lane!(lane in lanes => {
                let value = (undefined >> lane & 1 == 0).then_some(values[lane]);
                self.write_scalar(run, addresses[lane].wrapping_add(offset as u64), num.bytes(), lane, value);
            });
        }
    }

    /// The operands are the pointer to the block, and the array's offset and stride.
    pub(super) fn array_length(&self, run: &mut Run, special: &Special) {
        let (block, offset, stride) = (special.arg(0), special.arg(1).slot, special.arg(2).slot);
        each_lane!(lane in run.wave.registers.active => {
            let length = run.wave.registers.component(block, 0, lane).and_then(|address| {
                let found = self.device.find(address);
                let Some(memory) = found.and_then(|(at, _)| self.device.memories[at].as_ref()) else {
                    self.outside(run, address, 0, lane);
                    return None;
                };
                memory.len().saturating_sub(offset.into()).checked_div(stride.into())
            });
            run.wave.registers.put(special.result, 0, lane, length);
        });
    }
}

/// A boolean in a buffer is true if any bit is set.
#[inline(always)]
fn truth(num: Num, bits: u64) -> u64 {
    if matches!(num, Num::Bool) {
        (bits != 0).into()
    } else {
        bits
    }
}
