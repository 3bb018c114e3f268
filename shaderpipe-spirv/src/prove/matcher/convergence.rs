//! Instructions whose results depend on which invocations run them together.

use spirv::{Op, StorageClass};

use super::{Matcher, Promise};
use crate::prove::declarations::mark;
use crate::prove::eval::TOP;
use crate::prove::terms::{FALSE, Kind, STATE, TRUE, Term, tag};

impl Matcher<'_> {
    /// An instruction that sees other invocations. What is known of this one says nothing of them, so its operands must
    /// match wherever it runs.
    pub(super) fn placed(&mut self, old: Term, new: Term) -> Term {
        let (a, b) = (self.terms.node(old), self.terms.node(new));
        let (scope, other) = (
            self.terms.tag(self.terms.operand(&a, 1)),
            self.terms.tag(self.terms.operand(&b, 1)),
        );
        let (guard, new_guard) = (self.terms.operand(&a, 0), self.terms.operand(&b, 0));
        let is_same_loop = scope == self.old_scope(other) && (scope == TOP) == (other == TOP);
        if a.ty == STATE && !is_same_loop {
            return FALSE;
        }
        let same_guards = self.refines(guard, new_guard);
        let is_in_place = is_same_loop && self.implies(TRUE, same_guards, scope);
        if a.ty == STATE && !is_in_place {
            return FALSE;
        }
        let operands = self.operands(&a, &b, 2, 2);
        let is_same = self.implies(guard, operands, scope)
            && (is_in_place || self.may_move(old, new, is_same_loop));
        if is_same { TRUE } else { FALSE }
    }

    /// Whether an instruction that matches another in all but its place may be taken for it. That is asked only of a
    /// move that is sure to be wrong, so that waiving it amounts to a refutation.
    fn may_move(&mut self, old: Term, new: Term, is_same_loop: bool) -> bool {
        use Op::*;
        // Whether it only reads certain others, and so is the same with more invocations.
        let is_selective = match spirv::Op::from_u32(self.terms.tag(old) & !tag::PRECISE) {
            // These may not depend on other invocations at all.
            Some(
                ExtInst
                | ImageGather
                | ImageDrefGather
                | ImageSparseGather
                | ImageSparseDrefGather
                | GroupNonUniformInverseBallot
                | GroupNonUniformBallotBitCount
                | GroupNonUniformBallotFindLSB
                | GroupNonUniformBallotFindMSB,
            )
            | None => return false,
            Some(
                GroupNonUniformBroadcast
                | GroupNonUniformShuffle
                | GroupNonUniformShuffleXor
                | GroupNonUniformShuffleUp
                | GroupNonUniformShuffleDown
                | GroupNonUniformQuadBroadcast
                | GroupNonUniformQuadSwap
                | GroupNonUniformRotateKHR,
            ) => true,
            Some(op) => (op as u32) < GroupNonUniformElect as u32,
        };
        let [before, now] = [old, new].map(|it| self.terms.arg(it, 0));
        let now = self.translate(now);
        // Drivers keep the invocations that were discarded as helpers.
        let (lost, gained) = (
            self.terms.without(before, now),
            self.terms.without(now, before),
        );
        let is_discarded = self.implies(lost, self.behaviours[1].discarded, TOP);
        let mut deciding = match (is_selective, lost == FALSE, gained == FALSE) {
            (true, _, true) if !is_discarded => vec![self.terms.restrict(now, before)],
            (false, _, true) => vec![self.terms.restrict(now, before)],
            (false, true, _) => vec![self.terms.restrict(before, now)],
            _ => Vec::new(),
        };
        if !is_same_loop && !is_selective {
            let scopes = [old, new].map(|it| self.terms.node(self.terms.arg(it, 1)).tag);
            deciding.extend(
                scopes
                    .iter()
                    .filter(|&&it| it != TOP)
                    .map(|&it| self.loops[it].stays),
            );
        }
        self.is_varying(deciding) && self.may_break(Promise::Convergence, [old, new])
    }

    /// Whether any of these terms reads an input that differs between neighbouring invocations.
    fn is_varying(&mut self, mut pending: Vec<Term>) -> bool {
        self.begin_walk();
        while let Some(term) = pending.pop() {
            self.terms.spend(1);
            let node = self.terms.node(term);
            match node.kind {
                _ if !self.visit(term) || self.terms.has_failed() => {}
                Kind::Variable => {
                    let global = &self.globals[node.tag as usize];
                    if global.class == Some(StorageClass::Input)
                        && global.marks & mark::UNIFORM == 0
                    {
                        return true;
                    }
                }
                Kind::Carried if self.is_of_kept_loop(term) => pending.extend(self.course(term)),
                // A subgroup operation may make its operand uniform.
                Kind::Placed if node.tag & !tag::PRECISE >= Op::GroupNonUniformElect as u32 => {}
                _ if node.ty == STATE => {}
                _ => pending.extend_from_slice(self.terms.args(term)),
            }
        }
        false
    }
}
