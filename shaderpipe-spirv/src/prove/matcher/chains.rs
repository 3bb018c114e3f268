//! Finds the old module's hazards or branches by a term that they have, without a search through all of them.

use crate::prove::terms::Term;
use crate::table::{List, Marks, Span};

/// Ends a chain.
pub(super) const LAST: u32 = u32::MAX;

/// The places in a list, chained in their order by key.
#[derive(Default)]
pub(super) struct Chains {
    firsts: Marks<Term>,
    nexts: List<u32>,
}

impl Chains {
    /// Starts anew, with `len` places.
    pub fn link(&mut self, len: u32, key_at: impl Fn(u32) -> Term) {
        self.firsts.clear();
        self.nexts.grow_to(len, LAST);
        for at in Span::new(0, len).rev() {
            let key = key_at(at);
            self.nexts[at] = self.first(key);
            self.firsts.set(key, at);
        }
    }

    #[inline(always)]
    pub fn first(&self, key: Term) -> u32 {
        self.firsts.get_or(key, LAST)
    }

    #[inline(always)]
    pub fn next(&self, at: u32) -> u32 {
        self.nexts[at]
    }

    /// Starts the next search for `key` at `at`, since the two modules mostly keep one order.
    #[inline(always)]
    pub fn resume_at(&mut self, key: Term, at: u32) {
        self.firsts.set(key, at);
    }
}
