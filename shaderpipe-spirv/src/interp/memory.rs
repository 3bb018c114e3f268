//! The memory that invocations share: workgroup variables, and what has been written to buffers and images.
//!
//! An invocation sees its own writes at once, and the other lanes of its wave see them when the wave publishes: at a
//! barrier, at an atomic and at its end. So what a shader with a data race reads does not depend on how its
//! instructions interleave, and no valid optimization changes it. Lanes that publish different values for one scalar
//! leave it undefined.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::code::{Halt, Outcome};
use super::number::{Num, mix};

/// The most eight-byte cells that one run may write.
const MAX_CELLS: usize = 1 << 22;

/// Eight bytes. Each mask has all the bits of a byte set or none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bytes {
    pub bits: u64,
    pub written: u64,
    pub undefined: u64,
    /// For each byte, the `Num` of the scalar that wrote it.
    kinds: u64,
}

impl Bytes {
    /// A scalar at a byte offset.
    #[inline(always)]
    pub fn scalar(num: Num, offset: u64, value: Option<u64>) -> Self {
        let written = !0u64 >> (64 - 8 * num.bytes()) << (8 * offset);
        let kinds = (num as u64 * 0x0101_0101_0101_0101) & written;
        match value {
            Some(bits) => Self {
                bits: (bits << (8 * offset)) & written,
                written,
                undefined: 0,
                kinds,
            },
            None => Self {
                bits: 0,
                written,
                undefined: written,
                kinds,
            },
        }
    }

    /// A whole cell, as a shared variable has for each scalar.
    #[inline(always)]
    pub fn whole(value: Option<u64>) -> Self {
        Self::scalar(Num::U64, 0, value)
    }

    /// The mask of the scalars that hold any of `bits`.
    #[inline(always)]
    fn scalars_at(&self, mut bits: u64) -> u64 {
        let mut mask = 0;
        while bits != 0 {
            let byte = bits.trailing_zeros() / 8;
            let num = Num::ALL[(self.kinds >> (8 * byte) & 0xFF) as usize];
            mask |= Self::scalar(num, (byte & !(num.bytes() - 1)) as u64, None).written;
            bits &= !mask;
        }
        mask
    }

    #[inline(always)]
    fn overlay(&mut self, top: &Self) {
        self.bits = self.bits & !top.written | top.bits;
        self.undefined = self.undefined & !top.written | top.undefined;
        self.kinds = self.kinds & !top.written | top.kinds;
        self.written |= top.written;
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    bytes: Bytes,
    /// One more than the place of its latest unpublished write, or zero.
    pending: u32,
}

/// What one lane has written to one cell since the wave last published.
#[derive(Clone, Copy)]
struct Pending {
    bytes: Bytes,
    cell: u32,
    /// Like `Cell::pending`, for the cell's write before this one.
    earlier: u32,
    lane: u32,
}

#[derive(Default)]
pub(crate) struct Memory {
    /// Lets one of the racing writes win. Where lanes write equal values in an old module, they may write values that
    /// are merely alike in a new one, such as zeros of either sign.
    pub forgives_races: bool,
    /// Makes every write visible at once, which is cheaper. A checker then has to find the races.
    pub is_immediate: bool,
    /// The shared variables' cells come first.
    cells: Vec<Cell>,
    pending: Vec<Pending>,
    /// The cell of each eight-byte-aligned address that has been written.
    by_address: HashMap<u64, u32, AddressHashing>,
    /// A bit for each resource written, modulo 64, so that reading the others needs no lookup.
    written_resources: u64,
}

impl Memory {
    pub(super) fn clear(&mut self, shared_cells: u32) {
        self.cells.clear();
        self.cells.resize(shared_cells as usize, Cell::default());
        self.pending.clear();
        self.by_address.clear();
        self.written_resources = 0;
    }

    /// Makes the shared variables undefined, as a workgroup finds them.
    pub(super) fn forget_shared(&mut self, shared_cells: u32) {
        self.cells[..shared_cells as usize].fill(Cell {
            bytes: Bytes::whole(None),
            pending: 0,
        });
    }

    /// Whether all lanes see the same.
    #[inline(always)]
    pub(super) fn is_settled(&self) -> bool {
        self.pending.is_empty()
    }

    /// The cell that holds `address`, if anything has been written to it.
    #[inline(always)]
    pub(super) fn find(&self, address: u64) -> Option<u32> {
        if self.may_hold(address) {
            self.by_address.get(&(address & !7)).copied()
        } else {
            None
        }
    }

    /// Whether anything may have been written to the resource that `address` lies in.
    #[inline(always)]
    pub(super) fn may_hold(&self, address: u64) -> bool {
        self.written_resources >> (address >> 48 & 63) & 1 != 0
    }

    /// Fails unless `count` more scalars may be written.
    #[inline(always)]
    pub(super) fn has_room(&self, count: u32) -> Outcome {
        let cells = self.cells.len() + self.pending.len() + count as usize;
        if cells > MAX_CELLS {
            Err(Halt::Limit("memory written"))
        } else {
            Ok(())
        }
    }

    /// The cell to write `address` to.
    pub(super) fn claim(&mut self, address: u64) -> Outcome<u32> {
        self.has_room(1)?;
        self.written_resources |= 1 << (address >> 48 & 63);
        let next = self.cells.len() as u32;
        let cell = *self.by_address.entry(address & !7).or_insert(next);
        if cell == next {
            self.cells.push(Cell::default());
        }
        Ok(cell)
    }

    /// The place of a lane's unpublished write, in the list that starts at `link`.
    #[inline(always)]
    fn pending_of(&self, mut link: u32, lane: usize) -> Option<usize> {
        while link != 0 {
            let write = &self.pending[link as usize - 1];
            if write.lane as usize == lane {
                return Some(link as usize - 1);
            }
            link = write.earlier;
        }
        None
    }

    /// A cell as a lane sees it.
    #[inline(always)]
    pub(super) fn read(&self, cell: u32, lane: usize) -> Bytes {
        let cells: &[Cell] = &self.cells;
        let Cell { mut bytes, pending } = cells[cell as usize];
        if let Some(own) = self.pending_of(pending, lane) {
            bytes.overlay(&self.pending[own].bytes);
        }
        bytes
    }

    /// A shared variable's scalar as a lane sees it.
    #[inline(always)]
    pub(super) fn read_whole(&self, cell: u32, lane: usize) -> Option<u64> {
        let cells: &[Cell] = &self.cells;
        let own = &cells[cell as usize];
        let bytes = if own.pending == 0 {
            own.bytes
        } else {
            self.read(cell, lane)
        };
        if bytes.undefined & 0xFF == 0 {
            Some(bytes.bits)
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, cell: u32, lane: usize, bytes: Bytes) {
        if self.is_immediate {
            return self.cells[cell as usize].bytes.overlay(&bytes);
        }
        let earlier = self.cells[cell as usize].pending;
        match self.pending_of(earlier, lane) {
            Some(own) => self.pending[own].bytes.overlay(&bytes),
            None => {
                self.pending.push(Pending {
                    bytes,
                    cell,
                    earlier,
                    lane: lane as u32,
                });
                self.cells[cell as usize].pending = self.pending.len() as u32;
            }
        }
    }

    /// Writes a shared variable's scalar, where writes are immediate.
    #[inline(always)]
    pub(super) fn replace(&mut self, cell: u32, value: Option<u64>) {
        self.cells[cell as usize].bytes = Bytes::whole(value);
    }

    /// Makes the wave's writes visible to all.
    pub(super) fn publish(&mut self) {
        for write in &self.pending {
            let cell = &mut self.cells[write.cell as usize];
            let (mut link, mut merged) = (std::mem::take(&mut cell.pending), Bytes::default());
            while link != 0 {
                let Pending { bytes, earlier, .. } = &self.pending[link as usize - 1];
                let clash = if self.forgives_races {
                    0
                } else {
                    (merged.bits ^ bytes.bits) & merged.written & bytes.written
                };
                let undefined = merged.undefined | bytes.undefined | bytes.scalars_at(clash);
                merged.overlay(bytes);
                (merged.undefined, link) = (undefined, *earlier);
            }
            cell.bytes.overlay(&merged);
        }
        self.pending.clear();
    }

    /// Whether every byte of a scalar has been written and published.
    pub(crate) fn covers(&self, address: u64, num: Num) -> bool {
        let wanted = Bytes::scalar(num, address % 8, None).written;
        self.find(address)
            .is_some_and(|cell| wanted & !self.cells[cell as usize].bytes.written == 0)
    }

    /// The address and kind of each scalar that has been written and published, in no order. What is left of a
    /// scalar that was partly overwritten comes as bytes.
    pub(crate) fn written(&self, out: &mut Vec<(u64, Num)>) {
        for (&address, &cell) in &self.by_address {
            let Bytes { written, kinds, .. } = self.cells[cell as usize].bytes;
            let mut offset = 0;
            while offset < 8 {
                let mut num = Num::ALL[(kinds >> (8 * offset) & 0xFF) as usize];
                let intact = Bytes::scalar(num, offset, None);
                if offset % num.bytes() as u64 != 0
                    || kinds & intact.written != intact.kinds
                    || intact.written & !written != 0
                {
                    num = Num::U8;
                }
                if written >> (8 * offset) & 1 != 0 {
                    out.push((address + offset, num));
                }
                offset += num.bytes() as u64;
            }
        }
    }
}

pub(super) type AddressHashing = BuildHasherDefault<AddressHasher>;

#[derive(Default)]
pub(super) struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte as u64));
    }

    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }
}
