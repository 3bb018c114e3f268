//! The slots of a wave: up to 64 invocations that run in step.
//!
//! Most values are the same in every lane, so a slot holds one shared value, and gets a row of values only once its
//! lanes differ.

use std::cell::Cell;

use super::code::{Map, Step, Val};
use super::rows::RowFn;

/// The most lanes in a wave. A set of lanes is a `u64`.
pub(crate) const MAX_LANES: usize = 64;

/// The rows that belong to no slot: the spare one, and one to spread out each operand of a step.
const RESERVED: usize = 4 * MAX_LANES;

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
    /// Where its row starts. Zero is a spare row.
    row: u32,
}

impl Slot {
    pub const UNDEFINED: Self = Self {
        value: 0,
        same: !0,
        undefined: !0,
        row: 0,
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
    rows: Vec<u64>,
    rows_used: usize,
    width: usize,
    /// The lanes that are running. Writes leave the others alone.
    pub active: u64,
    /// The wave's other lanes.
    idle: u64,
    /// Counts scalar operations, as a measure of time.
    pub work: u64,
}

impl Registers {
    /// Starts afresh with `width` lanes, all active.
    pub fn reset(&mut self, slots: &[Slot], width: usize) {
        self.slots.clear();
        self.slots.extend_from_slice(slots);
        if self.rows.len() < RESERVED {
            self.rows.resize(RESERVED, 0);
        }
        (self.rows_used, self.width) = (RESERVED, width);
        self.work = slots.len() as u64 / 4;
        self.activate(self.all());
    }

    #[inline(always)]
    pub fn all(&self) -> u64 {
        !0 >> (MAX_LANES - self.width)
    }

    #[inline(always)]
    pub fn activate(&mut self, lanes: u64) {
        (self.active, self.idle) = (lanes, self.all() & !lanes);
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

    /// Whether any two of `lanes` differ in these bits.
    pub fn differ(&self, slot: u32, lanes: u64, bits: u64) -> bool {
        let (slot, mut ones, mut zeros) = (self.slot(slot), 0, 0);
        if lanes & !slot.same != 0 {
            each_lane!(lane in lanes => {
                let value = self.bits(&slot, lane);
                (ones, zeros) = (ones | value, zeros | !value);
            });
        }
        ones & zeros & bits != 0
    }

    /// A lane's bits, which mean nothing if it is undefined.
    #[inline(always)]
    pub fn bits(&self, slot: &Slot, lane: usize) -> u64 {
        let rows: &[u64] = &self.rows;
        if slot.same >> lane & 1 != 0 {
            slot.value
        } else {
            rows[slot.row as usize + lane]
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: u32, lane: usize) -> Option<u64> {
        let slot = self.slot(slot);
        if slot.undefined >> lane & 1 != 0 {
            None
        } else {
            Some(self.bits(&slot, lane))
        }
    }

    /// The active lanes' bits.
    #[cfg(feature = "run")]
    pub fn read_all(&self, slot: u32, values: &mut [u64; MAX_LANES]) {
        let slot = self.slot(slot);
        each_lane!(lane in self.active => { values[lane] = self.bits(&slot, lane) });
    }

    #[cfg(feature = "run")]
    pub fn write_all(&mut self, to: u32, values: &[u64; MAX_LANES], undefined: u64) {
        self.set_each(to, undefined, |_, lane| Some(values[lane]));
    }

    /// One scalar of a value. It is undefined past the value's end.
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
        let slot = self.slot(slot);
        if self.active & (!slot.same | slot.undefined) == 0 {
            Some(slot.value)
        } else {
            None
        }
    }

    /// Gives the slot a row if it has none, and says where that starts.
    #[inline(always)]
    fn row(&mut self, slot: u32) -> usize {
        let slots: &mut [Slot] = &mut self.slots;
        let slot = &mut slots[slot as usize];
        if slot.row == 0 {
            slot.row = self.rows_used as u32;
            self.rows_used += self.width;
            if self.rows.len() < self.rows_used {
                self.rows.resize(self.rows_used + 64 * MAX_LANES, 0);
            }
        }
        slot.row as usize
    }

    /// Writes one value to all active lanes, of which `undefined` are undefined.
    #[inline(always)]
    pub fn set_all(&mut self, to: u32, value: u64, undefined: u64) {
        if self.idle != 0 {
            return self.set_some(to, value, undefined);
        }
        let slots: &mut [Slot] = &mut self.slots;
        let slot = &mut slots[to as usize];
        (slot.value, slot.same, slot.undefined) = (value, !0, undefined);
    }

    #[inline(always)]
    pub fn set_uniform(&mut self, to: u32, value: Option<u64>) {
        self.work += 2;
        match value {
            Some(value) => self.set_all(to, value, 0),
            None => self.set_all(to, 0, !0),
        }
    }

    fn set_some(&mut self, to: u32, value: u64, undefined: u64) {
        let before = self.slot(to);
        let mut same = before.same | self.active;
        let displaced = before.same & self.idle & !before.undefined;
        if displaced != 0 && before.value != value {
            let row = self.row(to);
            let rows: &mut [u64] = &mut self.rows;
            each_lane!(lane in displaced => { rows[row + lane] = before.value });
            same &= !displaced;
        }
        let slots: &mut [Slot] = &mut self.slots;
        let slot = &mut slots[to as usize];
        (slot.value, slot.same) = (value, same);
        slot.undefined = before.undefined & self.idle | undefined & self.active;
    }

    /// Writes one lane.
    #[inline(always)]
    pub fn set(&mut self, to: u32, lane: usize, value: Option<u64>) {
        let bit = 1 << lane;
        let Some(value) = value else {
            self.slots[to as usize].undefined |= bit;
            return;
        };
        let before = self.slot(to);
        let others = before.same & !before.undefined & (self.active | self.idle) & !bit;
        let shares = others == 0 || before.value == value;
        if !shares {
            let row = self.row(to);
            let rows: &mut [u64] = &mut self.rows;
            rows[row + lane] = value;
        }
        let slots: &mut [Slot] = &mut self.slots;
        let slot = &mut slots[to as usize];
        slot.undefined &= !bit;
        if shares {
            (slot.value, slot.same) = (value, slot.same | bit);
        } else {
            slot.same &= !bit;
        }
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
        let row = self.row(to);
        let (mut ones, mut zeros) = (0, 0);
        self.work += self.active.count_ones() as u64;
        each_lane!(lane in self.active & !undefined => {
            match compute(self, lane) {
                Some(value) => {
                    let rows: &mut [u64] = &mut self.rows;
                    rows[row + lane] = value;
                    (ones, zeros) = (ones | value, zeros | !value);
                }
                None => undefined |= 1 << lane,
            }
        });
        if ones & zeros == 0 {
            self.set_all(to, ones, undefined)
        } else {
            self.mark_written(to, undefined)
        }
    }

    #[inline(always)]
    fn mark_written(&mut self, to: u32, undefined: u64) {
        let slots: &mut [Slot] = &mut self.slots;
        let slot = &mut slots[to as usize];
        slot.same &= self.idle;
        slot.undefined = slot.undefined & self.idle | undefined & self.active;
    }

    #[inline(always)]
    pub fn copy(&mut self, to: u32, from: u32, count: u32) {
        self.work += count as u64;
        let mut index = 0;
        while index < count {
            let source = self.slot(from + index);
            if self.active & !(source.same | source.undefined) == 0 {
                self.set_all(to + index, source.value, source.undefined);
            } else {
                self.copy_row(to + index, source);
            }
            index += 1;
        }
    }

    fn copy_row(&mut self, to: u32, source: Slot) {
        let (row, from) = (self.row(to), source.row as usize);
        let rows: &mut [u64] = &mut self.rows;
        if self.idle == 0 {
            self.work += self.width as u64 / 16;
            rows.copy_within(from..from + self.width, row);
        } else {
            self.work += self.active.count_ones() as u64 / 4;
            each_lane!(lane in self.active & !source.same => { rows[row + lane] = rows[from + lane] });
        }
        each_lane!(lane in self.active & source.same => { rows[row + lane] = source.value });
        self.mark_written(to, source.undefined);
    }

    pub fn forget(&mut self, to: u32, count: u32) {
        self.work += count as u64 / 4;
        for slot in &mut self.slots[to as usize..(to + count) as usize] {
            slot.undefined |= self.active;
        }
    }

    #[inline(always)]
    pub fn map(&mut self, map: &Map) {
        self.work += map.count as u64;
        let mask = map.nums.to.mask();
        let mut index = 0;
        while index < map.count {
            let a = self.slot(map.args[0] + index * map.strides[0] as u32);
            let b = self.slot(map.args[1] + index * map.strides[1] as u32);
            let c = self.slot(map.args[2] + index * map.strides[2] as u32);
            let undefined = a.undefined | b.undefined | c.undefined;
            if self.active & !(a.same & b.same & c.same) != 0 {
                match map.row_form {
                    Some(row_form) if self.idle == 0 => {
                        self.map_row(row_form, map.to + index, &[a, b, c], undefined)
                    }
                    _ => self.map_lanes(map, map.to + index, &[a, b, c], undefined),
                }
            } else {
                match (map.function)(map.nums, a.value, b.value, c.value) {
                    Some(value) => self.set_all(map.to + index, value & mask, undefined),
                    None => self.set_all(map.to + index, 0, !0),
                }
            }
            index += 1;
        }
    }

    fn map_lanes(&mut self, map: &Map, to: u32, [a, b, c]: &[Slot; 3], undefined: u64) {
        let (function, nums, mask) = (map.function, map.nums, map.nums.to.mask());
        self.set_each(to, undefined, |own, lane| {
            Some(
                function(
                    nums,
                    own.bits(a, lane),
                    own.bits(b, lane),
                    own.bits(c, lane),
                )? & mask,
            )
        });
    }

    /// Like `map_lanes`, where all lanes are active.
    fn map_row(&mut self, row_form: RowFn, to: u32, operands: &[Slot; 3], undefined: u64) {
        let (start, width, all) = (self.row(to), self.width, self.active);
        let (a, b, c) = (
            self.spread(&operands[0], 1),
            self.spread(&operands[1], 2),
            self.spread(&operands[2], 3),
        );
        let rows = Cell::from_mut(&mut self.rows[..]).as_slice_of_cells();
        let undefined = undefined
            | row_form(
                &rows[start..start + width],
                [&rows[a..], &rows[b..], &rows[c..]],
            );
        self.work += width as u64 / 2;
        let (row, mut lane): (&[u64], _) = (&self.rows[start..start + width], 1);
        while lane < width && row[lane] == row[0] {
            lane += 1;
        }
        if lane == width || undefined & all == all {
            self.set_all(to, row[0], undefined)
        } else {
            self.mark_written(to, undefined)
        }
    }

    /// Where a row starts that has all of a slot's values: its own, or else the reserved row `spare`.
    #[inline(always)]
    fn spread(&mut self, slot: &Slot, spare: usize) -> usize {
        let (shared, own, start) = (
            slot.same & self.active,
            slot.row as usize,
            spare * MAX_LANES,
        );
        let rows: &mut [u64] = &mut self.rows;
        if shared == self.active {
            // It often holds this value already, as it does for the operands that an operation lacks.
            if rows[start] != slot.value {
                rows[start..start + MAX_LANES].fill(slot.value);
            }
            return start;
        }
        each_lane!(lane in shared => { rows[own + lane] = slot.value });
        own
    }

    /// The arm not chosen does not matter, and nor does the condition where the arms agree.
    pub fn select(&mut self, to: u32, condition: u32, yes: u32, no: u32) {
        if let Some(holds) = self.uniform(condition) {
            return self.copy(to, if holds != 0 { yes } else { no }, 1);
        }
        self.set_each(to, 0, |own, lane| match own.get(condition, lane) {
            Some(holds) => own.get(if holds != 0 { yes } else { no }, lane),
            None => own
                .get(yes, lane)
                .filter(|&value| Some(value) == own.get(no, lane)),
        });
    }

    /// Runs a step that needs nothing but registers. Says whether it was one.
    #[inline(always)]
    pub fn compute(&mut self, step: &Step) -> bool {
        match *step {
            Step::Copy { to, from, count } => self.copy(to, from, count),
            Step::Map(ref map) => self.map(map),
            Step::Forget { to, count } => self.forget(to, count),
            Step::Select {
                to,
                count,
                condition,
                stride,
                yes,
                no,
            } => {
                for index in 0..count {
                    self.select(
                        to + index,
                        condition + index * stride,
                        yes + index,
                        no + index,
                    );
                }
            }
            _ => return false,
        }
        true
    }
}
