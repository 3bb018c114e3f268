//! A map from pairs of terms to terms.

use crate::prove::terms::{NONE, Term};

/// Open addressing. An entry has its key and then its value, which is `NONE` where the entry is free.
#[derive(Default)]
pub struct Memo {
    entries: Vec<[Term; 3]>,
    count: usize,
}

impl Memo {
    /// Empties it, and makes room for about `size` entries.
    pub fn reset(&mut self, size: usize) {
        self.entries.clear();
        self.entries
            .resize(size.next_power_of_two().max(64), [NONE; 3]);
        self.count = 0;
    }

    #[inline(always)]
    fn find(&self, a: Term, b: Term) -> usize {
        let entries: &[[Term; 3]] = &self.entries;
        let hash = ((a.0 as u64) << 32 | b.0 as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut slot = (hash >> (64 - entries.len().trailing_zeros())) as usize;
        while entries[slot][2].0 != 0 && (entries[slot][0].0 != a.0 || entries[slot][1].0 != b.0) {
            slot = (slot + 1) & (entries.len() - 1);
        }
        slot
    }

    #[inline(always)]
    pub fn get(&self, a: Term, b: Term) -> Term {
        let entries: &[[Term; 3]] = &self.entries;
        entries[self.find(a, b)][2]
    }

    pub fn set(&mut self, a: Term, b: Term, value: Term) {
        let slot = self.find(a, b);
        self.count += (self.entries[slot][2] == NONE) as usize;
        self.entries[slot] = [a, b, value];
        if self.count * 2 > self.entries.len() {
            let larger = vec![[NONE; 3]; self.entries.len() * 4];
            for entry in std::mem::replace(&mut self.entries, larger) {
                if entry[2] != NONE {
                    let slot = self.find(entry[0], entry[1]);
                    self.entries[slot] = entry;
                }
            }
        }
    }
}
