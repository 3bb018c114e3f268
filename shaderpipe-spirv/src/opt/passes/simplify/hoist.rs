//! Computes once, in a block above both, a cheap value that two blocks compute and neither can see of the other.

use spirv::Op;

use super::Walk;
use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Construct, Node, flag};

/// How many dominators up a value may move. It holds a register from there on.
const MAX_CLIMB: usize = 64;

impl Walk<'_> {
    /// Moves `earlier` to the end of the nearest block whose values may be used here. Says whether it could.
    pub(super) fn hoist(&mut self, earlier: Id) -> bool {
        let (s, cfg, state) = (&mut *self.s, self.cfg, &mut *self.state);
        if !self.extras.hoist
            || s.has(earlier, flag::DECORATED | flag::NON_UNIFORM)
            || !s.can_speculate(earlier)
        {
            return false;
        }
        let Node {
            block: from,
            len,
            ids,
            next,
            ..
        } = s.nodes[earlier];
        let climb = |block: u32| {
            std::iter::successors(Some(block), |&at| {
                Some(cfg.places[at].idom).filter(|_| at != 0)
            })
            .take(MAX_CLIMB)
        };
        let Some(to) = climb(from).find(|&at| state.visits[at].is_open) else {
            return false;
        };
        // A computed value would hold a register all through a loop that does not need it. Drivers repeat a load.
        let is_idle_loop = |at: u32, user: u32| {
            let place = &cfg.places[at];
            matches!(place.kind, Construct::Loop)
                && place.merge <= user
                && !(at..place.merge).contains(&from)
        };
        let outlives_loop = |user: u32| {
            climb(user)
                .take_while(|&at| at > to)
                .any(|at| is_idle_loop(at, user))
        };
        if matches!(s.nodes[earlier].effect, Effect::Cheap)
            && (outlives_loop(from) || outlives_loop(self.block))
        {
            return false;
        }
        let is_ready = |at: u32| {
            let operand = &s.nodes[s.arg(earlier, at)];
            operand.has(flag::GLOBAL)
                || matches!(
                    operand.op,
                    Op::FunctionParameter | Op::ExtInstImport | Op::Variable
                )
                || (state.visits[operand.block].is_open && operand.block <= to)
        };
        if !(0..len as u32).all(|at| !ids.has(at as usize) || is_ready(at)) {
            return false;
        }
        let before = state.previous.get_or(earlier, 0);
        s.nodes[before].next = next;
        state.previous.set(next, before);
        let tail = std::mem::replace(&mut state.visits[to].tail, earlier);
        s.link_after(tail, earlier);
        state.previous.set(earlier, tail);
        // Its line and scope would be wrong for one of the two.
        (s.nodes[earlier].block, s.nodes[earlier].location) = (to, 0);
        true
    }
}
