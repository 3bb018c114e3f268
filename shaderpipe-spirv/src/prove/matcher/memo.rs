//! A map from pairs of terms to terms.

use crate::prove::terms::{NONE, Term};
use crate::table::List;

/// Open addressing. An entry has its key and then its value, which is `NONE` where the entry is free.
#[derive(Default)]
pub struct Memo {
    entries: List<[u32; 3]>,
    /// An entry's first slot is named by the top bits of its hash.
    shift: u32,
    count: u32,
}

impl Memo {
    /// Empties it, and makes room for about `size` entries.
    pub fn reset(&mut self, size: u32) {
        let bits = size.max(32).next_power_of_two().ilog2();
        self.entries.reset_to_zeros(1 << bits);
        (self.shift, self.count) = (64 - bits, 0);
    }

    #[inline(always)]
    fn find(&self, a: Term, b: Term) -> u32 {
        let hash = ((a.0 as u64) << 32 | b.0 as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut slot = (hash >> self.shift) as u32;
        loop {
            let entry = &self.entries[slot];
            if entry[2] == 0 || (entry[0] == a.0 && entry[1] == b.0) {
                return slot;
            }
            slot = (slot + 1) & (self.entries.len() - 1);
        }
    }

    #[inline(always)]
    pub fn get(&self, a: Term, b: Term) -> Term {
        Term(self.entries[self.find(a, b)][2])
    }

    pub fn set(&mut self, a: Term, b: Term, value: Term) {
        let slot = self.find(a, b);
        self.count += (self.entries[slot][2] == 0) as u32;
        self.entries[slot] = [a.0, b.0, value.0];
        if self.count * 2 > self.entries.len() {
            let entries = std::mem::take(&mut self.entries);
            self.reset(entries.len() * 4);
            for [a, b, value] in entries.iter() {
                if value != NONE.0 {
                    self.set(Term(a), Term(b), Term(value));
                }
            }
        }
    }
}
