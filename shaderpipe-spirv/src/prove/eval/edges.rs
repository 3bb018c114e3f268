//! Takes the state along the edges between blocks, and joins the states of edges that meet.

use spirv::Op;

use super::{Edge, Evaluator};
use crate::module::{Id, Inst};
use crate::prove::terms::{FALSE, Term};
use crate::table::{List, Span};

/// How many slots of a long state are compared at once. A branch mostly changes few.
const RUN: usize = 64;

/// Whether both start with the same `RUN` terms. It has no early exit, so that it compiles to vector instructions.
fn are_alike(a: &[Term], b: &[Term]) -> bool {
    let (Some(a), Some(b)) = (a.first_chunk::<RUN>(), b.first_chunk::<RUN>()) else {
        return false;
    };
    let (mut difference, mut at) = (0, 0);
    while at < RUN {
        difference |= a[at].0 ^ b[at].0;
        at += 1;
    }
    difference == 0
}

impl Evaluator<'_> {
    /// Sends control from the block `from` to the block `to`, where `guard` holds.
    pub(super) fn jump(&mut self, from: Id, to: Id, guard: Term, is_last: bool) {
        if guard == FALSE || self.terms.has_failed() {
            return;
        }
        let mut values = if is_last {
            std::mem::take(&mut self.state)
        } else {
            self.terms.spend(self.state.len() as usize / 32);
            Self::copy(&mut self.scratch.spare, &self.state)
        };
        let position = self.scratch.order.position(to);
        let place = self.scratch.order.place(position);
        for at in Span::new(place.block.first + 1, place.phis_end) {
            let phi = &self.insts[at as usize];
            if matches!(phi.op, Op::Phi) {
                let parent = self.find_parent(phi, from);
                values.push(match parent < phi.len as u32 {
                    true => self.declared.value(
                        self.terms,
                        guard,
                        self.words[(phi.start + parent - 1) as usize],
                    ),
                    false => self.terms.give_up("malformed module"),
                });
            }
        }
        let edge = match self.take_pending(position) {
            None => Edge { guard, values },
            earlier => self.join(earlier, Edge { guard, values }),
        };
        self.scratch.pending[position as usize] = Some(edge);
    }

    /// The operand of `phi` that is the label `from`, or one past the end.
    #[inline(always)]
    fn find_parent(&mut self, phi: &Inst, from: Id) -> u32 {
        // The parents of a long phi are mostly in the order in which they run, so the search goes on from the last.
        let (len, mut steps) = (phi.len as u32, 0);
        let mut parent = if self.last_parent < len {
            self.last_parent
        } else {
            1
        };
        while steps < len && self.word(phi, parent) != from {
            parent = if parent + 2 < len { parent + 2 } else { 1 };
            steps += 2;
        }
        self.terms.spend(1 + steps as usize / 32);
        if len > 8 {
            self.last_parent = parent;
        }
        if steps < len { parent } else { len }
    }

    pub(super) fn copy(spare: &mut Vec<List<Term>>, values: &List<Term>) -> List<Term> {
        let mut copy = spare.pop().unwrap_or_default();
        copy.extend(values.as_slice());
        copy
    }

    /// The edge that stands for both. Their guards never hold together.
    pub(super) fn join(&mut self, earlier: Option<Edge>, later: Edge) -> Edge {
        let Some(mut edge) = earlier else {
            return later;
        };
        let guards = [edge.guard, later.guard];
        edge.guard = self.terms.or(guards[0], guards[1]);
        let condition = self.terms.restrict(guards[0], edge.guard);
        let (values, others): (&mut [Term], &[Term]) =
            (edge.values.as_mut_slice(), later.values.as_slice());
        if values.len() != others.len() {
            self.terms.give_up("malformed module");
            return edge;
        }
        self.terms.spend(values.len() / 16);
        let (mut at, is_long) = (0, values.len() > 4 * RUN);
        while at < values.len() {
            if is_long && at % RUN == 0 && are_alike(&values[at..], &others[at..]) {
                at += RUN;
                continue;
            }
            if values[at].0 != others[at].0 {
                values[at] = self.terms.gate(condition, guards, values[at], others[at]);
            }
            at += 1;
        }
        self.recycle(later.values);
        edge
    }

    #[inline(always)]
    pub(super) fn join_any(&mut self, earlier: Option<Edge>, later: Option<Edge>) -> Option<Edge> {
        match later {
            Some(later) => Some(self.join(earlier, later)),
            None => earlier,
        }
    }

    #[inline(always)]
    pub(super) fn recycle(&mut self, mut values: List<Term>) {
        if !values.is_empty() {
            values.clear();
            self.scratch.spare.push(values);
        }
    }
}
