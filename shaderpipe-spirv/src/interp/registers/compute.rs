//! The steps that need nothing but registers.

use super::{Registers, Slot};
use crate::interp::code::{Map, Step};
use crate::interp::number::Num;
use crate::interp::row_forms::RowFn;
use crate::interp::rows::{HALF, LANE_BITS, Row, each_span};

impl Registers {
    /// Runs a step if it is one of them, and says whether it was.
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

    #[inline(always)]
    pub fn copy(&mut self, to: u32, from: u32, count: u32) {
        self.work += count as u64;
        let mut index = 0;
        while index < count {
            let source = self.slot(from + index);
            if self.active & !(source.same | source.undefined) == 0 {
                self.set_all(to + index, source.value, source.undefined);
            } else {
                let row = self.fill(from + index, self.active);
                self.rows.share(row);
                self.work += self.active_count / 16;
                self.set_row(to + index, row, source.undefined);
            }
            index += 1;
        }
    }

    pub fn forget(&mut self, to: u32, count: u32) {
        self.work += count as u64 / 4;
        self.tainted = self.active;
        for slot in &mut self.slots[to as usize..(to + count) as usize] {
            slot.undefined |= self.active;
        }
    }

    #[inline(always)]
    fn map(&mut self, map: &Map) {
        self.work += map.count as u64;
        let mut index = 0;
        while index < map.count {
            let args = [
                map.args[0] + index * map.strides[0] as u32,
                map.args[1] + index * map.strides[1] as u32,
                map.args[2] + index * map.strides[2] as u32,
            ];
            let slots: &[Slot] = &self.slots;
            let (a, b, c) = (
                &slots[args[0] as usize],
                &slots[args[1] as usize],
                &slots[args[2] as usize],
            );
            let (to, undefined) = (map.to + index, a.undefined | b.undefined | c.undefined);
            if self.active & !(a.same & b.same & c.same) == 0 {
                match (map.function)(map.nums, a.value, b.value, c.value) {
                    Some(value) => self.set_all(to, value & map.nums.to.mask(), undefined),
                    None => self.set_all(to, 0, !0),
                }
            } else if let (Some(form), true) = (map.row_form, self.is_dense) {
                self.map_row(map, form, to, &args, undefined);
            } else {
                self.map_lanes(map, to, &args, undefined);
            }
            index += 1;
        }
    }

    #[inline(never)]
    fn map_lanes(&mut self, map: &Map, to: u32, args: &[u32; 3], undefined: u64) {
        let (function, nums, mask) = (map.function, map.nums, map.nums.to.mask());
        let (a, b, c) = (self.slot(args[0]), self.slot(args[1]), self.slot(args[2]));
        self.set_each(to, undefined, |own, lane| {
            Some(
                function(
                    nums,
                    own.bits(&a, lane),
                    own.bits(&b, lane),
                    own.bits(&c, lane),
                )? & mask,
            )
        });
    }

    #[inline(always)]
    fn map_row(&mut self, map: &Map, form: RowFn, to: u32, args: &[u32; 3], mut undefined: u64) {
        let active = self.active;
        let rows = [
            self.fill(args[0], active),
            self.fill(args[1], active),
            self.fill(args[2], active),
        ];
        let (a, b, c) = (
            self.rows.header(rows[0]),
            self.rows.header(rows[1]),
            self.rows.header(rows[2]),
        );
        let is_address = matches!(map.nums.to, Num::Address);
        if a.is_wide | b.is_wide | c.is_wide || !is_address && a.high | b.high | c.high != 0 {
            return self.map_lanes(map, to, args, undefined);
        }
        // An address keeps the high word of its base, which is one of the first two operands.
        let (row, high) = (self.rows.take(a.high | b.high), [a.high, b.high, c.high]);
        each_span!(start..end in active, self.rows.width => {
            let (result, operands) = self.rows.split(row, rows, start, end);
            undefined |= (form(result, &operands, &high, &LANE_BITS[start..end]) as u64) << (start & HALF);
        });
        self.work += self.active_count / 2;
        match map.nums.to {
            // Lanes often agree on an index, and then what follows is done once.
            Num::U32 | Num::I32 | Num::Address => self.set_row_or_value(to, row, undefined),
            _ => self.set_row(to, row, undefined),
        }
    }

    #[inline(always)]
    fn set_row_or_value(&mut self, to: u32, row: Row, undefined: u64) {
        let value = self.rows.get(row, self.active.trailing_zeros() as usize);
        if value
            == self
                .rows
                .get(row, 63 - self.active.leading_zeros() as usize)
            && self.rows.unequal(row, self.active, value as u32) == 0
        {
            self.rows.release(row);
            self.set_all(to, value, undefined)
        } else {
            self.set_row(to, row, undefined)
        }
    }

    /// The arm not chosen does not matter, and nor does the condition where the arms agree.
    fn select(&mut self, to: u32, condition: u32, yes: u32, no: u32) {
        let active = self.active;
        if let Some(holds) = self.uniform(condition) {
            return self.copy(to, if holds != 0 { yes } else { no }, 1);
        }
        if self.undefined(condition) & active != 0 || !self.is_dense {
            return self.set_each(to, 0, |own, lane| match own.get(condition, lane) {
                Some(holds) => own.get(if holds != 0 { yes } else { no }, lane),
                None => own
                    .get(yes, lane)
                    .filter(|&value| Some(value) == own.get(no, lane)),
            });
        }
        let holding = self.holding(condition);
        if holding == 0 || holding == active {
            return self.copy(to, if holding != 0 { yes } else { no }, 1);
        }
        let undefined = self.undefined(yes) & holding | self.undefined(no) & !holding;
        let (chosen, other) = (self.fill(yes, active), self.fill(no, active));
        self.rows.share(other);
        let row = self.rows.own(other);
        self.rows.blend(row, chosen, holding);
        self.work += self.active_count / 2;
        self.set_row(to, row, undefined);
    }
}
