//! Pairs the loops one to one, and shows by induction on their trips that what they carry matches.

use super::{Failure, Matcher};
use crate::prove::eval::TOP;
use crate::prove::terms::{BOOL, FALSE, Kind, NONE, TRUE, Term};

impl Matcher<'_> {
    fn kept_loops(&self, side: usize) -> Vec<u32> {
        let numbers = self.behaviours[side].loops.clone();
        let kept = numbers.filter(|&number| self.loops[number].is_kept);
        kept.map(|number| number as u32).collect()
    }

    /// The old module's loop that stands for the new module's `scope`.
    pub(super) fn old_scope(&self, scope: u32) -> u32 {
        match scope {
            TOP => TOP,
            _ => self.loop_partners[scope as usize],
        }
    }

    /// Gives each new loop an old one that is entered when it is. So the new module has no way to hang that the old
    /// one lacks. An old loop may be left over, if nothing speaks of it.
    pub(super) fn pair_loops(&mut self) -> Result<(), Failure> {
        self.loop_partners.clear();
        self.loop_partners.resize(self.loops.len(), TOP);
        let (mut free, new_loops) = (self.kept_loops(0), self.kept_loops(1));
        let live = if free.len() == new_loops.len() || new_loops.is_empty() {
            vec![true; self.loops.len()]
        } else {
            self.live_loops()
        };
        for new in new_loops {
            let parent = self.old_scope(self.loops[new as usize].parent);
            let guard = self.loops.get(parent as usize).map_or(TRUE, |it| it.entry);
            let mut find = |is_alike: bool| {
                free.iter().position(|&old| {
                    let (a, b) = (&self.loops[old as usize], &self.loops[new as usize]);
                    self.terms.spend(1);
                    a.parent == parent
                        && (b.assertions == NONE || b.assertions == a.assertions)
                        && (live[old as usize] == live[new as usize]) == is_alike
                        && self.always_refines(a.entry, b.entry, guard, parent)
                })
            };
            let at = find(true).or_else(|| find(false));
            let old = free.remove(at.ok_or(Failure::Loop(new))?);
            self.loop_partners[old as usize] = new;
            self.loop_partners[new as usize] = old;
        }
        Ok(())
    }

    /// For each loop, whether what is left behind speaks of it.
    fn live_loops(&mut self) -> Vec<bool> {
        let mut live = vec![false; self.loops.len()];
        let mut pending = vec![self.behaviours[0].end, self.behaviours[1].end];
        self.begin_walk();
        while let Some(term) = pending.pop() {
            if !self.visit(term) || self.terms.has_failed() {
                continue;
            }
            self.terms.spend(1);
            let node = self.terms.node(term);
            if node.kind == Kind::Carried && self.is_of_kept_loop(term) {
                pending.extend(self.course(term));
            } else {
                pending.extend_from_slice(self.terms.args(term));
            }
            let mut scope = match node.kind {
                Kind::Carried | Kind::Scope => node.tag,
                _ => TOP,
            };
            while scope != TOP && !std::mem::replace(&mut live[scope as usize], true) {
                let found = &self.loops[scope as usize];
                pending.extend([found.entry, found.stays]);
                scope = found.parent;
            }
        }
        live
    }

    /// Checks that each pair of loops leaves on the same trip.
    pub(super) fn check_trips(&mut self) -> Result<(), Failure> {
        for new in self.kept_loops(1) {
            let old = self.loop_partners[new as usize];
            let (a, b) = (&self.loops[old as usize], &self.loops[new as usize]);
            if !self.always_refines(a.stays, b.stays, a.entry, old) {
                return Err(Failure::Trips(old, new));
            }
        }
        Ok(())
    }

    pub(super) fn is_of_kept_loop(&self, carried: Term) -> bool {
        self.loops[self.terms.node(carried).tag as usize].is_kept
    }

    /// The first value of something carried, and its next.
    pub(super) fn course(&mut self, carried: Term) -> [Term; 2] {
        let node = self.terms.node(carried);
        if node.len != 0 {
            let (whole, index) = (self.terms.operand(&node, 0), self.terms.operand(&node, 1));
            return self.course(whole).map(|it| self.terms.index(it, index));
        }
        let slots = &self.loops[node.tag as usize].carried;
        match slots.binary_search_by_key(&node.start, |it| it.0) {
            Ok(at) => [slots[at].1, slots[at].2],
            Err(_) => [self.terms.give_up("malformed module"); 2],
        }
    }

    /// Compares two terms of which at least one is carried.
    pub(super) fn carried(&mut self, old: Term, new: Term) -> Term {
        let [before, now] = [old, new].map(|term| match self.terms.kind(term) {
            Kind::Carried if self.is_of_kept_loop(term) => Some(self.course(term)),
            _ => None,
        });
        // What a loop hands on unchanged is what it began with.
        let is_value = self.terms.ty(old) != BOOL;
        match (before, now) {
            (Some([first, next]), _) if next == old && is_value => self.refines(first, new),
            (_, Some([first, next])) if next == new && is_value => self.refines(old, first),
            (Some([first, _]), Some([new_first, _])) => {
                let scope = self.terms.node(old).tag;
                let found = &self.loops[scope as usize];
                let is_old = self.behaviours[0].loops.contains(&(scope as usize));
                if !is_old
                    || self.loop_partners[scope as usize] != self.terms.node(new).tag
                    || self.ruled_out.binary_search(&(old, new)).is_ok()
                {
                    return FALSE;
                }
                let condition = self.refines(first, new_first);
                if self.postponed.is_some() || !self.implies(found.entry, condition, found.parent) {
                    return FALSE;
                }
                self.assumed.push((old, new));
                TRUE
            }
            _ => FALSE,
        }
    }

    /// Checks that each pair that was assumed to match on one trip matches on the next. Rules out those that do not.
    pub(super) fn check_assumptions(&mut self) -> Result<(), Failure> {
        let (mut at, mut wrong, mut result) = (0, Vec::new(), Ok(()));
        while let Some(&(old, new)) = self.assumed.get(at) {
            let ([_, next], [_, new_next]) = (self.course(old), self.course(new));
            let scope = self.terms.node(old).tag;
            if !self.always_refines(next, new_next, self.loops[scope as usize].stays, scope) {
                wrong.push((old, new));
                result = Err(Failure::Terms(next, new_next));
            }
            at += 1;
        }
        self.ruled_out.append(&mut wrong);
        self.ruled_out.sort_unstable();
        result
    }
}
