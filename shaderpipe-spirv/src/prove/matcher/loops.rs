//! Pairs the loops one to one, and shows by induction on their trips that what they carry matches.

use super::{Failure, Matcher};
use crate::prove::eval::TOP;
use crate::prove::terms::{BOOL, FALSE, Kind, NONE, TRUE, Term};
use crate::table::Span;

impl Matcher<'_> {
    /// The old module's loop that stands for the new module's `scope`.
    pub(super) fn old_scope(&self, scope: u32) -> u32 {
        match scope {
            TOP => TOP,
            _ => self.scratch.loop_partners[scope],
        }
    }

    /// Gives each new loop an old one that is entered when it is. So the new module has no way to hang that the old
    /// one lacks. An old loop may be left over, if nothing speaks of it.
    pub(super) fn pair_loops(&mut self) -> Result<(), Failure> {
        self.scratch.loop_partners.reset(self.loops.len(), TOP);
        let [before, now] = [&self.behaviours[0].loops, &self.behaviours[1].loops];
        // Where some loops have gone, those that do nothing are the likeliest.
        let live = if before.len() == now.len() || now.is_empty() {
            Vec::new()
        } else {
            self.live_loops()
        };
        let mut first_free = 0;
        for new in now.iter() {
            while first_free < before.len() && self.scratch.loop_partners[before[first_free]] != TOP
            {
                first_free += 1;
            }
            let mut find = |is_alike: bool| {
                before.iter_run(first_free, before.len()).find(|&old| {
                    (live.is_empty() || live[old as usize] == live[new as usize]) == is_alike
                        && self.may_pair(old, new)
                })
            };
            let Some(old) = find(true).or_else(|| find(false)) else {
                return Err(Failure::Loop(new));
            };
            self.scratch.loop_partners[old] = new;
            self.scratch.loop_partners[new] = old;
        }
        Ok(())
    }

    fn may_pair(&mut self, old: u32, new: u32) -> bool {
        let (a, b) = (&self.loops[old], &self.loops[new]);
        let guard = if a.parent == TOP {
            TRUE
        } else {
            self.loops[a.parent].entry
        };
        self.terms.spend(1);
        self.scratch.loop_partners[old] == TOP
            && a.parent == self.old_scope(b.parent)
            && (b.assertions == NONE || b.assertions == a.assertions)
            && self.always_refines(a.entry, b.entry, guard, a.parent)
    }

    /// For each loop, whether what is left behind speaks of it.
    fn live_loops(&mut self) -> Vec<bool> {
        let mut live = vec![false; self.loops.len() as usize];
        self.begin_walk();
        self.scratch.pending.clear();
        self.reach(self.behaviours[0].end);
        self.reach(self.behaviours[1].end);
        while let Some(term) = self.scratch.pending.pop()
            && !self.terms.has_failed()
        {
            self.terms.spend(1);
            let node = self.terms.node(term);
            if let Some([first, next]) = self.course_if_any(term) {
                self.reach(first);
                self.reach(next);
            } else if !matches!(node.kind, Kind::Words | Kind::Type) {
                for at in Span::new(0, node.len as u32) {
                    self.reach(self.terms.operand(&node, at as usize));
                }
            }
            let mut scope = match node.kind {
                Kind::Carried | Kind::Scope => node.tag,
                _ => TOP,
            };
            while scope != TOP && !std::mem::replace(&mut live[scope as usize], true) {
                let found = &self.loops[scope];
                self.reach(found.entry);
                self.reach(found.stays);
                scope = found.parent;
            }
        }
        live
    }

    #[inline(always)]
    pub(super) fn reach(&mut self, term: Term) {
        if self.visit(term) {
            self.scratch.pending.push(term);
        }
    }

    /// Checks that each pair of loops leaves on the same trip.
    pub(super) fn check_trips(&mut self) -> Result<(), Failure> {
        for new in self.behaviours[1].loops.iter() {
            let old = self.scratch.loop_partners[new];
            let (a, b) = (&self.loops[old], &self.loops[new]);
            if !self.always_refines(a.stays, b.stays, a.entry, old) {
                return Err(Failure::Trips(old, new));
            }
        }
        Ok(())
    }

    pub(super) fn is_of_kept_loop(&self, carried: Term) -> bool {
        self.loops[self.terms.tag(carried)].is_kept
    }

    /// The first value of something carried, and its next.
    pub(super) fn course(&mut self, carried: Term) -> [Term; 2] {
        let node = self.terms.node(carried);
        if node.len != 0 {
            let (whole, index) = (self.terms.operand(&node, 0), self.terms.operand(&node, 1));
            let [first, next] = self.course(whole);
            return [
                self.terms.index(first, index),
                self.terms.index(next, index),
            ];
        }
        match self.loops.find(node.tag, node.word()) {
            Some(found) => [found.first, found.next],
            None => [self.terms.give_up("malformed module"); 2],
        }
    }

    /// The same if `term` is carried by a loop that was kept.
    #[inline(always)]
    pub(super) fn course_if_any(&mut self, term: Term) -> Option<[Term; 2]> {
        if self.terms.is(term, Kind::Carried) && self.is_of_kept_loop(term) {
            Some(self.course(term))
        } else {
            None
        }
    }

    /// Compares two terms of which at least one is carried.
    pub(super) fn carried(&mut self, old: Term, new: Term) -> Term {
        let (before, now) = (self.course_if_any(old), self.course_if_any(new));
        // What a loop hands on unchanged is what it began with.
        let is_value = self.terms.ty(old) != BOOL;
        match (before, now) {
            (Some([first, next]), _) if next == old && is_value => self.refines(first, new),
            (_, Some([first, next])) if next == new && is_value => self.refines(old, first),
            (Some([first, _]), Some([new_first, _])) => {
                let scope = self.terms.tag(old);
                let found = &self.loops[scope];
                let is_old = scope < self.behaviours[1].first_loop;
                if !is_old
                    || self.scratch.loop_partners[scope] != self.terms.tag(new)
                    || (!self.ruled_out.is_empty()
                        && self.ruled_out.binary_search(&(old, new)).is_ok())
                {
                    return FALSE;
                }
                let condition = self.refines(first, new_first);
                if self.is_postponing() || !self.implies(found.entry, condition, found.parent) {
                    return FALSE;
                }
                self.scratch.assumed.push((old, new));
                TRUE
            }
            _ => FALSE,
        }
    }

    /// Checks that each pair that was assumed to match on one trip matches on the next. Rules out those that do not.
    pub(super) fn check_assumptions(&mut self) -> Result<(), Failure> {
        let (mut at, mut wrong, mut result) = (0, Vec::new(), Ok(()));
        while at < self.scratch.assumed.len() {
            let (old, new) = self.scratch.assumed[at];
            let ([_, next], [_, new_next]) = (self.course(old), self.course(new));
            let scope = self.terms.tag(old);
            if !self.always_refines(next, new_next, self.loops[scope].stays, scope) {
                wrong.push((old, new));
                result = Err(Failure::Terms(next, new_next));
            }
            at += 1;
        }
        if result.is_err() {
            self.ruled_out.append(&mut wrong);
            self.ruled_out.sort_unstable();
        }
        result
    }
}
