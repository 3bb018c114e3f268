//! Hash tables of values.

use std::marker::PhantomData;

use super::{Key, List, Value, mix};

/// A hash table of values, whose user says what is equal.
#[derive(Debug, Default)]
pub(in crate::opt) struct HashIndex {
    /// Each entry's hash and value. The length is a power of two.
    slots: List<[u32; 2]>,
    shift: u32,
    /// How many more entries it takes before it grows.
    room: u32,
}

/// Where an entry of a `HashIndex` is, or would go.
#[derive(Clone, Copy)]
pub(in crate::opt) struct Slot {
    at: u32,
    hash: u32,
    is_free: bool,
}

impl HashIndex {
    /// Empties the table, and makes room for about `expected` entries.
    pub fn reset(&mut self, expected: u32) {
        self.resize((expected.clamp(16, 1 << 24) * 2).next_power_of_two());
    }

    fn resize(&mut self, size: u32) {
        self.slots.reset_to_zeros(size);
        (self.shift, self.room) = (32 - size.trailing_zeros(), size / 8 * 5);
    }

    /// The entry with this hash that `equal` accepts, or `NONE`; and its slot.
    #[inline(always)]
    pub fn find(&self, hash: u32, mut equal: impl FnMut(Value) -> bool) -> (Value, Slot) {
        let mut at = hash >> self.shift;
        loop {
            let [found, value] = self.slots[at];
            let is_free = value == 0;
            if is_free || (found == hash && equal(Value(value))) {
                return (Value(value), Slot { at, hash, is_free });
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    /// Puts `value` in a slot that `find` just gave.
    #[inline(always)]
    pub fn put(&mut self, slot: Slot, value: Value) {
        self.slots[slot.at] = [slot.hash, value.0];
        self.room -= slot.is_free as u32;
        if self.room == 0 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::take(&mut self.slots);
        self.resize(old.len() * 4);
        for [hash, value] in old.iter() {
            if value != 0 {
                self.put(self.find(hash, |_| false).1, Value(value));
            }
        }
    }
}

/// A map for keys that are few among their kind. `Marks` would take a cache line for each, which is seldom still cached.
#[derive(Debug)]
pub(in crate::opt) struct SparseMap<K, V = u32> {
    /// No two keys have the same hash. Each value is stored one higher, since zero is a free slot.
    index: HashIndex,
    types: PhantomData<(K, V)>,
}

impl<K, V> Default for SparseMap<K, V> {
    fn default() -> Self {
        Self {
            index: HashIndex::default(),
            types: PhantomData,
        }
    }
}

impl<K: Key, V: Key> SparseMap<K, V> {
    /// Must come before any other use. See `HashIndex::reset`.
    pub fn reset(&mut self, expected: u32) {
        self.index.reset(expected);
    }

    #[inline(always)]
    pub fn get(&self, key: K) -> Option<V> {
        match self.index.find(mix(0, key.raw()), |_| true).0 {
            Value(0) => None,
            Value(stored) => Some(V::from_raw(stored - 1)),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, key: K, value: V) {
        let slot = self.index.find(mix(0, key.raw()), |_| true).1;
        self.index.put(slot, Value(value.raw() + 1));
    }
}
