//! Hash tables of values.

use super::{List, Value};

/// Folds `word` into a hash.
#[expect(
    clippy::manual_rotate,
    reason = "`rotate_left` is a call at opt-level 0"
)]
#[inline(always)]
pub(in crate::opt) fn mix(hash: u32, word: u32) -> u32 {
    // Widened, because `wrapping_mul` is a call too.
    (((hash << 7 | hash >> 25) ^ word) as u64 * 0x9E37_79B1) as u32
}

/// A hash table of values, whose user says what is equal.
#[derive(Debug, Default)]
pub(in crate::opt) struct HashIndex {
    /// Each entry's hash and value. The length is a power of two.
    slots: List<(u32, Value)>,
    shift: u32,
    filled: u32,
}

/// Where an entry of a `HashIndex` is, or would go.
#[derive(Clone, Copy)]
pub(in crate::opt) struct Slot {
    at: u32,
    hash: u32,
}

impl HashIndex {
    /// Empties the table, and makes room for about `expected` entries.
    pub fn reset(&mut self, expected: u32) {
        let size = (expected.clamp(16, 1 << 24) * 2).next_power_of_two();
        self.slots.reset(size, (0, Value::NONE));
        (self.shift, self.filled) = (32 - size.trailing_zeros(), 0);
    }

    /// The entry with this hash that `equal` accepts, or `NONE`; and its slot.
    #[inline(always)]
    pub fn find(&self, hash: u32, mut equal: impl FnMut(Value) -> bool) -> (Value, Slot) {
        let mut at = hash >> self.shift;
        loop {
            let (found, value) = self.slots[at];
            if value.is_none() || (found == hash && equal(value)) {
                return (value, Slot { at, hash });
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    /// Puts `value` in a slot that `find` just gave.
    #[inline(always)]
    pub fn put(&mut self, slot: Slot, value: Value) {
        self.filled += self.slots[slot.at].1.is_none() as u32;
        self.slots[slot.at] = (slot.hash, value);
        if self.filled * 8 > self.slots.len() * 5 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::take(&mut self.slots);
        self.slots.reset(old.len() * 4, (0, Value::NONE));
        self.shift -= 2;
        for (hash, value) in old.iter() {
            if value.is_some() {
                let slot = self.find(hash, |_| false).1;
                self.slots[slot.at] = (hash, value);
            }
        }
    }
}
