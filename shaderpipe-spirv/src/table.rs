//! The containers that the optimizer and the prover are built on.
//!
//! Cargo compiles build dependencies at opt-level 0, where every method of `Vec` is a call. These hold boxed slices,
//! which the compiler indexes itself, and their accessors are always inlined.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use bytemuck::Zeroable;

/// What a table can be indexed by.
pub trait Key: Copy {
    fn raw(self) -> u32;
    fn from_raw(raw: u32) -> Self;
}

impl Key for u32 {
    #[inline(always)]
    fn raw(self) -> u32 {
        self
    }

    #[inline(always)]
    fn from_raw(raw: u32) -> Self {
        raw
    }
}

/// Folds `word` into a hash, whose upper bits are the good ones.
#[inline(always)]
pub fn mix(hash: u32, word: u32) -> u32 {
    // Widened, because the wrapping methods are calls at opt-level 0.
    ((hash as u64 + word as u64) as u32 as u64 * 0x9E37_79B1) as u32
}

/// A growable array indexed by one kind of id.
#[derive(Clone, Debug)]
pub struct Table<K, T> {
    /// Past `len` lies spare room.
    items: Box<[T]>,
    len: u32,
    key: PhantomData<K>,
}

/// A table whose indices mean nothing elsewhere.
pub type List<T> = Table<u32, T>;

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self {
            items: Box::default(),
            len: 0,
            key: PhantomData,
        }
    }
}

impl<K: Key, T: Copy> Table<K, T> {
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The key that the next item will get.
    #[inline(always)]
    pub fn next_key(&self) -> K {
        K::from_raw(self.len)
    }

    #[inline(always)]
    pub fn keys(&self) -> Span<K> {
        Span::new(K::from_raw(0), K::from_raw(self.len))
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Keeps the first `count` items, of which there must be that many.
    #[inline(always)]
    pub fn truncate(&mut self, count: u32) {
        self.len = count;
    }

    /// Appends `item`, and gives its key.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> K {
        let len = self.len;
        if (len as usize) < self.items.len() {
            self.items[len as usize] = item;
        } else {
            // The new room is filled with it. With a copy of its own here, the usual way writes its fields straight
            // into place, and not by way of the stack.
            self.reserve(len + 1, std::hint::black_box(item));
        }
        self.len = len + 1;
        K::from_raw(len)
    }

    /// Appends a copy of the item at `key`, in one move, and gives it.
    #[inline(always)]
    pub fn push_copy(&mut self, key: K) -> &mut T {
        let (from, to) = (key.raw() as usize, self.len as usize);
        if to >= self.items.len() {
            self.reserve(self.len + 1, std::hint::black_box(self.items[from]));
        }
        self.len += 1;
        self.items[to] = self.items[from];
        &mut self.items[to]
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        if self.len == 0 {
            return None;
        }
        self.len -= 1;
        Some(self.items[self.len as usize])
    }

    #[inline(always)]
    pub fn last(&self) -> Option<T> {
        if self.len == 0 {
            None
        } else {
            Some(self.items[self.len as usize - 1])
        }
    }

    pub fn extend(&mut self, more: &[T]) {
        let [first, ..] = *more else { return };
        let (start, end) = (self.len as usize, self.len as usize + more.len());
        if end > self.items.len() {
            self.reserve(end as u32, first);
        }
        self.items[start..end].copy_from_slice(more);
        self.len = end as u32;
    }

    /// Appends `count` items for the caller to overwrite, and gives the key of the first.
    #[inline(always)]
    pub fn claim(&mut self, count: u32, filler: T) -> K {
        let start = self.len;
        if (start + count) as usize > self.items.len() {
            self.reserve(start + count, filler);
        }
        self.len = start + count;
        K::from_raw(start)
    }

    /// Becomes `count` copies of `item`.
    pub fn reset(&mut self, count: u32, item: T) {
        self.len = 0;
        self.grow_to(count, item);
    }

    /// Appends copies of `item` until there are `count` items.
    pub fn grow_to(&mut self, count: u32, item: T) {
        if count <= self.len {
            return;
        }
        if count as usize > self.items.len() {
            self.reserve(count, item);
        }
        let fresh = &mut self.items[self.len as usize..count as usize];
        let mut filled = 0;
        while filled < fresh.len() && filled < 16 {
            fresh[filled] = item;
            filled += 1;
        }
        // By doubling, so that even unoptimized code spends its time in memcpy.
        while filled < fresh.len() {
            let more = if 2 * filled < fresh.len() {
                filled
            } else {
                fresh.len() - filled
            };
            fresh.copy_within(..more, filled);
            filled += more;
        }
        self.len = count;
    }

    #[cold]
    fn reserve(&mut self, count: u32, filler: T) {
        let mut items = std::mem::take(&mut self.items).into_vec();
        let room = (count as usize).max(items.len() + items.len() / 2).max(64);
        items.reserve_exact(room - items.len());
        items.push(filler);
        while items.len() < room {
            items.extend_from_within(..items.len().min(room - items.len()));
        }
        self.items = items.into();
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[T] {
        &self.items[..self.len as usize]
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items[..self.len as usize]
    }

    /// The items, and any spare room after them.
    pub fn into_boxed_slice(self) -> Box<[T]> {
        self.items
    }

    /// The `len` items from `start`.
    #[inline(always)]
    pub fn run(&self, start: u32, len: u32) -> &[T] {
        &self.items[start as usize..start as usize + len as usize]
    }

    #[inline(always)]
    pub fn run_mut(&mut self, start: u32, len: u32) -> &mut [T] {
        &mut self.items[start as usize..start as usize + len as usize]
    }

    /// Appends `len` items for the caller to overwrite. Gives the `len` items from `start`, and the new ones.
    #[inline(always)]
    pub fn claim_beside(&mut self, start: u32, len: u32, filler: T) -> (&[T], &mut [T]) {
        let end = self.claim(len, filler).raw() as usize;
        let (old, new) = self.items.split_at_mut(end);
        (
            &old[start as usize..start as usize + len as usize],
            &mut new[..len as usize],
        )
    }

    /// The items, by value.
    #[inline(always)]
    pub fn iter(&self) -> Items<'_, T> {
        self.iter_run(0, self.len)
    }

    /// The items from `start` up to `end`, by value.
    #[inline(always)]
    pub fn iter_run(&self, start: u32, end: u32) -> Items<'_, T> {
        Items {
            items: &self.items,
            at: start as usize,
            end: end as usize,
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(T) -> bool) {
        let (mut at, mut kept) = (0, 0);
        while at < self.len as usize {
            self.items[kept] = self.items[at];
            kept += keeps(self.items[at]) as usize;
            at += 1;
        }
        self.len = kept as u32;
    }
}

impl<K: Key, T: Copy + Zeroable> Table<K, T> {
    /// Becomes `count` zeros, in one call.
    pub fn reset_to_zeros(&mut self, count: u32) {
        if count as usize > self.items.len() {
            self.reserve(count, T::zeroed());
        }
        self.len = count;
        bytemuck::fill_zeroes(self.as_mut_slice());
    }
}

impl<K: Key> Table<K, u64> {
    /// Sorts the items. A few that are nearly in order take no call.
    pub fn sort(&mut self) {
        if self.len > 48 {
            return self.as_mut_slice().sort_unstable();
        }
        let mut at = 1;
        while at < self.len as usize {
            let (moved, mut to) = (self.items[at], at);
            while to > 0 && self.items[to - 1] > moved {
                self.items[to] = self.items[to - 1];
                to -= 1;
            }
            self.items[to] = moved;
            at += 1;
        }
    }
}

impl<K: Key, T> Index<K> for Table<K, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, key: K) -> &T {
        &self.items[key.raw() as usize]
    }
}

impl<K: Key, T> IndexMut<K> for Table<K, T> {
    #[inline(always)]
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut self.items[key.raw() as usize]
    }
}

/// Some of a table's items.
#[derive(Clone, Debug)]
pub struct Items<'a, T> {
    items: &'a [T],
    at: usize,
    end: usize,
}

impl<'a, T> Items<'a, T> {
    /// How many are left.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        (self.end - self.at) as u32
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &'a [T] {
        &self.items[self.at..self.end]
    }
}

impl<T: Copy> Iterator for Items<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        if self.at == self.end {
            return None;
        }
        self.at += 1;
        Some(self.items[self.at - 1])
    }
}

impl<T: Copy> DoubleEndedIterator for Items<'_, T> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<T> {
        if self.at == self.end {
            return None;
        }
        self.end -= 1;
        Some(self.items[self.end])
    }
}

/// A sparse map from ids to ids or numbers that is emptied in constant time.
#[derive(Debug)]
pub struct Marks<K, V = u32> {
    /// The epoch in which each entry was set, and its value.
    entries: Box<[[u32; 2]]>,
    epoch: u32,
    types: PhantomData<(K, V)>,
}

impl<K, V> Default for Marks<K, V> {
    fn default() -> Self {
        Self {
            entries: Box::default(),
            epoch: 1,
            types: PhantomData,
        }
    }
}

impl<K: Key, V: Key> Marks<K, V> {
    #[inline(always)]
    pub fn clear(&mut self) {
        if self.epoch == u32::MAX {
            *self = Self::default();
        }
        self.epoch += 1;
    }

    #[inline(always)]
    pub fn get(&self, key: K) -> Option<V> {
        let at = key.raw() as usize;
        if at < self.entries.len() && self.entries[at][0] == self.epoch {
            Some(V::from_raw(self.entries[at][1]))
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn has(&self, key: K) -> bool {
        let at = key.raw() as usize;
        at < self.entries.len() && self.entries[at][0] == self.epoch
    }

    /// The value for `key`, or `otherwise`.
    #[inline(always)]
    pub fn get_or(&self, key: K, otherwise: V) -> V {
        let at = key.raw() as usize;
        if at < self.entries.len() && self.entries[at][0] == self.epoch {
            V::from_raw(self.entries[at][1])
        } else {
            otherwise
        }
    }

    #[inline(always)]
    pub fn set(&mut self, key: K, value: V) {
        let at = key.raw() as usize;
        if at >= self.entries.len() {
            self.grow(at);
        }
        self.entries[at] = [self.epoch, value.raw()];
    }

    #[cold]
    fn grow(&mut self, at: usize) {
        let mut entries = vec![[0; 2]; (at * 2).max(512)];
        entries[..self.entries.len()].copy_from_slice(&self.entries);
        self.entries = entries.into();
    }
}

/// A run of consecutive keys. Unlike a `Range`, it iterates without calls at opt-level 0.
#[derive(Clone, Debug)]
pub struct Span<K> {
    start: u32,
    end: u32,
    key: PhantomData<K>,
}

impl<K: Key> Span<K> {
    #[inline(always)]
    pub fn new(start: K, end: K) -> Self {
        Self {
            start: start.raw(),
            end: end.raw(),
            key: PhantomData,
        }
    }
}

impl<K: Key> Iterator for Span<K> {
    type Item = K;

    #[inline(always)]
    fn next(&mut self) -> Option<K> {
        if self.start >= self.end {
            return None;
        }
        self.start += 1;
        Some(K::from_raw(self.start - 1))
    }
}

impl<K: Key> DoubleEndedIterator for Span<K> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<K> {
        if self.start >= self.end {
            return None;
        }
        self.end -= 1;
        Some(K::from_raw(self.end))
    }
}
