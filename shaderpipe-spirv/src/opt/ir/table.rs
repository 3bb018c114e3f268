//! The containers that the passes are built on. Their accessors are inlined even at opt-level 0.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use crate::module::Id;

/// A vector indexed by `u32`.
#[derive(Clone, Debug)]
pub(in crate::opt) struct Table<T>(Vec<T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Table<T> {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    /// Appends `item`, and gives its index.
    #[inline(always)]
    pub fn add(&mut self, item: T) -> u32 {
        self.0.push(item);
        self.0.len() as u32 - 1
    }

    /// Becomes `count` copies of `item`.
    pub fn reset(&mut self, count: u32, item: T)
    where
        T: Clone,
    {
        self.0.clear();
        self.0.resize(count as usize, item);
    }
}

impl<T> Deref for Table<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Table<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        &self.0.as_slice()[index as usize]
    }
}

impl<T> IndexMut<u32> for Table<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.0.as_mut_slice()[index as usize]
    }
}

/// A map from ids to numbers that is emptied in constant time.
#[derive(Debug)]
pub(in crate::opt) struct Marks {
    /// The epoch in which each entry was set, and its value.
    entries: Box<[(u32, u32)]>,
    epoch: u32,
}

impl Default for Marks {
    fn default() -> Self {
        Self {
            entries: Box::default(),
            epoch: 1,
        }
    }
}

impl Marks {
    pub fn clear(&mut self) {
        if self.epoch == u32::MAX {
            *self = Self::default();
        }
        self.epoch += 1;
    }

    #[inline(always)]
    pub fn get(&self, id: Id) -> Option<u32> {
        if self.has(id) {
            Some(self.entries[id as usize].1)
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn has(&self, id: Id) -> bool {
        (id as usize) < self.entries.len() && self.entries[id as usize].0 == self.epoch
    }

    /// The value for `id`, or `otherwise`.
    #[inline(always)]
    pub fn get_or(&self, id: Id, otherwise: u32) -> u32 {
        if self.has(id) {
            self.entries[id as usize].1
        } else {
            otherwise
        }
    }

    #[inline(always)]
    pub fn set(&mut self, id: Id, value: u32) {
        if id as usize >= self.entries.len() {
            self.grow(id);
        }
        self.entries[id as usize] = (self.epoch, value);
    }

    #[cold]
    fn grow(&mut self, id: Id) {
        let mut entries = vec![(0, 0); (id as usize * 2).max(1024)];
        entries[..self.entries.len()].copy_from_slice(&self.entries);
        self.entries = entries.into();
    }
}

/// Folds `word` into a hash.
#[expect(
    clippy::manual_rotate,
    reason = "`rotate_left` is a call at opt-level 0"
)]
#[inline(always)]
pub(in crate::opt) fn mix(hash: u32, word: u32) -> u32 {
    ((hash << 7 | hash >> 25) ^ word).wrapping_mul(0x9E37_79B1)
}

/// A hash table of ids, whose user says what is equal.
#[derive(Debug, Default)]
pub(in crate::opt) struct HashIndex {
    /// Each entry's hash and id. The length is a power of two.
    slots: Table<(u32, Id)>,
    shift: u32,
    filled: u32,
}

impl HashIndex {
    /// Empties the table, and makes room for about `expected` entries.
    pub fn reset(&mut self, expected: u32) {
        let size = (expected.clamp(16, 1 << 24) * 2).next_power_of_two();
        self.slots.reset(size, (0, 0));
        (self.shift, self.filled) = (32 - size.trailing_zeros(), 0);
    }

    /// The entry with this hash that `equal` accepts, or zero; and the slot that it has or would have.
    #[inline(always)]
    pub fn find(&self, hash: u32, mut equal: impl FnMut(Id) -> bool) -> (Id, u32) {
        let mut slot = hash >> self.shift;
        loop {
            let (found, id) = self.slots[slot];
            if id == 0 || (found == hash && equal(id)) {
                return (id, slot);
            }
            slot = (slot + 1) & (self.slots.count() - 1);
        }
    }

    /// Puts `id` in a slot that `find` just gave.
    #[inline(always)]
    pub fn put(&mut self, slot: u32, hash: u32, id: Id) {
        self.filled += (self.slots[slot].1 == 0) as u32;
        self.slots[slot] = (hash, id);
        if self.filled * 8 > self.slots.count() * 5 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let (old, filled) = (std::mem::take(&mut self.slots), self.filled);
        self.slots.reset(old.count() * 4, (0, 0));
        (self.shift, self.filled) = (self.shift - 2, filled);
        for &(hash, id) in old.iter().filter(|entry| entry.1 != 0) {
            let slot = self.find(hash, |_| false).1;
            self.slots[slot] = (hash, id);
        }
    }
}
