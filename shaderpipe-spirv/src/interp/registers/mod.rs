//! The slots of a wave: up to 64 invocations that run in step.
//!
//! Most values are the same in every lane, so a slot holds one shared value, and gets a row of values only once its
//! lanes differ. `compute` runs the steps that need nothing else.

mod compute;

use super::code::Val;
use super::rows::{Row, Rows};

/// The most lanes in a wave. A set of lanes is a `u64`.
pub(crate) const MAX_LANES: usize = 64;

/// Runs a block for each lane in a set, lowest first.
macro_rules! each_lane {
    ($lane:ident in $lanes:expr => $body:block) => {{
        let mut rest: u64 = $lanes;
        while rest != 0 {
            let $lane = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            $body
        }
    }};
}
pub(crate) use each_lane;

/// One scalar in each lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub value: u64,
    /// The lanes that hold `value`. The others' values are in the row.
    pub same: u64,
    pub undefined: u64,
    row: Row,
    /// Whether the row has the values of `same` too.
    is_filled: bool,
    /// Whether it is always written before it is read in a block, so that a write need not spare the idle lanes.
    pub is_transient: bool,
}

impl Slot {
    pub const UNDEFINED: Self = Self {
        value: 0,
        same: !0,
        undefined: !0,
        row: 0,
        is_filled: false,
        is_transient: false,
    };

    pub fn constant(value: u64) -> Self {
        Self {
            value,
            undefined: 0,
            ..Self::UNDEFINED
        }
    }
}

#[derive(Default)]
pub(crate) struct Registers {
    pub slots: Vec<Slot>,
    rows: Rows,
    /// The lanes that are running. Writes leave the others alone.
    pub active: u64,
    /// The wave's other lanes.
    idle: u64,
    pub active_count: u64,
    /// Whether the active lanes lie so close that a loop over all from the first to the last beats one over them.
    is_dense: bool,
    /// Gathers the active lanes that a step leaves undefined, until a checker clears it.
    pub tainted: u64,
    /// Counts scalar operations, as a measure of time.
    pub work: u64,
}

impl Registers {
    /// Starts afresh with `width` lanes, all active.
    pub fn reset(&mut self, slots: &[Slot], width: usize) {
        self.slots.clear();
        self.slots.extend_from_slice(slots);
        self.rows.reset(width);
        self.work = slots.len() as u64 / 4;
        self.activate(self.all());
    }

    #[inline(always)]
    pub fn all(&self) -> u64 {
        !0 >> (MAX_LANES - self.rows.width)
    }

    #[inline(always)]
    pub fn activate(&mut self, lanes: u64) {
        (self.active, self.idle) = (lanes, self.all() & !lanes);
        self.active_count = lanes.count_ones() as u64;
        let beyond = (lanes.leading_zeros() + lanes.trailing_zeros()) as u64;
        self.is_dense = self.active_count > 2 && 8 * self.active_count + beyond >= MAX_LANES as u64;
    }

    #[inline(always)]
    pub fn slot(&self, slot: u32) -> Slot {
        let slots: &[Slot] = &self.slots;
        slots[slot as usize]
    }

    #[inline(always)]
    pub fn undefined(&self, slot: u32) -> u64 {
        let slots: &[Slot] = &self.slots;
        slots[slot as usize].undefined
    }

    /// A lane's bits, which mean nothing if it is undefined.
    #[inline(always)]
    pub fn bits(&self, slot: &Slot, lane: usize) -> u64 {
        if slot.same >> lane & 1 != 0 {
            slot.value
        } else {
            self.rows.get(slot.row, lane)
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: u32, lane: usize) -> Option<u64> {
        let slots: &[Slot] = &self.slots;
        let slot = &slots[slot as usize];
        if slot.undefined >> lane & 1 != 0 {
            None
        } else {
            Some(self.bits(slot, lane))
        }
    }

    /// The bits of all active lanes.
    #[inline(always)]
    pub fn read_all(&self, slot: u32, values: &mut [u64; MAX_LANES]) {
        let slot = self.slot(slot);
        let shared = self.active & slot.same;
        if !self.is_dense {
            each_lane!(lane in self.active => { values[lane] = self.bits(&slot, lane) });
        } else if shared == self.active {
            values.fill(slot.value);
        } else {
            self.rows.get_all(slot.row, values);
            each_lane!(lane in shared => { values[lane] = slot.value });
        }
    }

    /// One scalar of a value. It is undefined past the value's end.
    #[inline]
    pub fn component(&self, val: Val, index: u32, lane: usize) -> Option<u64> {
        if index < val.count {
            self.get(val.slot + index, lane)
        } else {
            None
        }
    }

    /// One scalar of a value, as a number.
    pub fn number(&self, val: Val, index: u32, lane: usize) -> Option<f64> {
        self.component(val, index, lane)
            .map(|bits| val.num.decode(bits))
    }

    /// The value that all active lanes hold, if there is one.
    #[inline(always)]
    pub fn uniform(&self, slot: u32) -> Option<u64> {
        let slots: &[Slot] = &self.slots;
        let slot = &slots[slot as usize];
        if self.active & (!slot.same | slot.undefined) == 0 {
            Some(slot.value)
        } else {
            None
        }
    }

    /// The active lanes in which a boolean holds. It must be defined in all.
    pub fn holding(&self, slot: u32) -> u64 {
        let slot = self.slot(slot);
        let shared = if slot.value != 0 {
            self.active & slot.same
        } else {
            0
        };
        shared | self.rows.unequal(slot.row, self.active & !slot.same, 0)
    }

    /// Whether any two of `lanes` differ in these bits.
    pub fn differ(&self, slot: u32, lanes: u64, bits: u64) -> bool {
        let (slot, mut ones, mut zeros) = (self.slot(slot), 0, 0);
        let is_narrow =
            bits as u32 == 0 && lanes & slot.same == 0 && !self.rows.header(slot.row).is_wide;
        if lanes & !slot.same != 0 && !is_narrow {
            each_lane!(lane in lanes => {
                let value = self.bits(&slot, lane);
                (ones, zeros) = (ones | value, zeros | !value);
            });
        }
        ones & zeros & bits != 0
    }

    /// The idle lanes whose values a write to a slot has to keep.
    #[inline(always)]
    fn kept(&self, slot: &Slot) -> u64 {
        if slot.is_transient {
            0
        } else {
            self.idle & !slot.undefined
        }
    }

    /// Writes one value to all active lanes, of which `undefined` are undefined.
    #[inline(always)]
    pub fn set_all(&mut self, to: u32, value: u64, undefined: u64) {
        let slots: &mut [Slot] = &mut self.slots;
        let slot = &mut slots[to as usize];
        self.tainted |= undefined & self.active;
        if self.idle != 0 && !slot.is_transient {
            slot.undefined = slot.undefined & self.idle | undefined & self.active;
            return self.set_some(to, value);
        }
        // Its row stays, to be released by the next write that needs one.
        (slot.value, slot.same, slot.undefined, slot.is_filled) = (value, !0, undefined, false);
    }

    #[inline(always)]
    pub fn set_uniform(&mut self, to: u32, value: Option<u64>) {
        self.work += 2;
        match value {
            Some(value) => self.set_all(to, value, 0),
            None => self.set_all(to, 0, !0),
        }
    }

    fn set_some(&mut self, to: u32, value: u64) {
        let before = self.slot(to);
        let (kept, mut same) = (self.kept(&before), before.same | self.active);
        if before.same & kept != 0 && before.value != value {
            self.fill(to, kept);
            same &= !kept;
        }
        let slots: &mut [Slot] = &mut self.slots;
        let slot = &mut slots[to as usize];
        (slot.value, slot.same, slot.is_filled) = (value, same, false);
    }

    /// Gives a row that has the slot's values in `lanes`, and in those that had theirs there before.
    #[inline(always)]
    fn fill(&mut self, slot: u32, lanes: u64) -> Row {
        let slots: &[Slot] = &self.slots;
        let own = &slots[slot as usize];
        if own.row != 0 && (own.is_filled || own.same & lanes & !own.undefined == 0) {
            own.row
        } else {
            self.spread(slot)
        }
    }

    #[inline(never)]
    fn spread(&mut self, slot: u32) -> Row {
        let own = self.slot(slot);
        let row = self.rows.filled(own.value);
        let others = self.all() & !own.same & !own.undefined;
        if others != 0 {
            self.rows.blend(row, own.row, others);
        }
        self.rows.release(own.row);
        let slot = &mut self.slots[slot as usize];
        (slot.row, slot.is_filled) = (row, true);
        row
    }

    /// Writes the active lanes from a row, of which the caller gives up one use.
    #[inline(always)]
    fn set_row(&mut self, to: u32, mut row: Row, undefined: u64) {
        let before = self.slot(to);
        let kept = self.kept(&before);
        if kept & !before.same == 0 || before.row == row {
            self.rows.release(before.row);
        } else {
            let merged = self.rows.own(before.row);
            self.rows.blend(merged, row, self.active);
            self.rows.release(row);
            row = merged;
        }
        let (slots, undefined): (&mut [Slot], _) = (&mut self.slots, undefined & self.active);
        let slot = &mut slots[to as usize];
        (slot.row, slot.is_filled, slot.same) = (row, false, before.same & kept);
        slot.undefined = self.idle & !kept | undefined;
        self.tainted |= undefined;
    }

    /// Writes one lane.
    #[inline(always)]
    pub fn set(&mut self, to: u32, lane: usize, value: Option<u64>) {
        let (bit, mut slot) = (1 << lane, self.slot(to));
        let others = (self.active | self.idle) & !slot.undefined & !bit;
        match value {
            None => {
                slot.undefined |= bit;
                self.tainted |= bit;
            }
            Some(value) if slot.same & others == 0 || slot.value == value => {
                (slot.value, slot.same, slot.is_filled) = (value, slot.same | bit, false);
                slot.undefined &= !bit;
            }
            Some(value) => {
                slot.row = if others & !slot.same != 0 {
                    self.rows.own(slot.row)
                } else {
                    self.rows.release(slot.row);
                    slot.is_filled = false;
                    self.rows.take((value >> 32) as u32)
                };
                self.rows.set(slot.row, lane, value);
                (slot.same, slot.undefined) = (slot.same & !bit, slot.undefined & !bit);
            }
        }
        let slots: &mut [Slot] = &mut self.slots;
        slots[to as usize] = slot;
    }

    /// Writes one scalar of a value in one lane, unless it is past the value's end.
    pub fn put(&mut self, val: Val, index: u32, lane: usize, value: Option<u64>) {
        if index < val.count {
            self.set(
                val.slot + index,
                lane,
                value.map(|bits| bits & val.num.mask()),
            );
        }
    }

    /// Writes what `compute` gives for each active lane that is not among `undefined`.
    #[inline(always)]
    pub fn set_each(
        &mut self,
        to: u32,
        mut undefined: u64,
        mut compute: impl FnMut(&Self, usize) -> Option<u64>,
    ) {
        let (row, mut ones, mut zeros) = (self.rows.take(0), 0, 0);
        self.work += self.active_count;
        each_lane!(lane in self.active & !undefined => {
            match compute(self, lane) {
                Some(value) => {
                    self.rows.put(row, lane, value);
                    (ones, zeros) = (ones | value, zeros | !value);
                }
                None => undefined |= 1 << lane,
            }
        });
        if ones & zeros == 0 {
            self.rows.release(row);
            self.set_all(to, ones, undefined)
        } else {
            self.rows
                .seal(row, (ones >> 32) as u32, (ones & zeros) >> 32 != 0);
            self.set_row(to, row, undefined)
        }
    }

    /// Writes each active lane from `values`.
    #[cfg(feature = "run")]
    pub fn write_all(&mut self, to: u32, values: &[u64; MAX_LANES], undefined: u64) {
        self.set_each(to, undefined, |_, lane| Some(values[lane]));
    }
}
