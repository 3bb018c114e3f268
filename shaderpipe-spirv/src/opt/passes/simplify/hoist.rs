//! Computes once, in a block above both, a cheap value that two blocks compute and neither can see of the other.

use spirv::Op;

use super::Walk;
use crate::opt::analysis::alias;
use crate::opt::ir::{Cursor, Location, Position, Value, flag};
use crate::opt::semantics::Effect;

/// How many dominators up a value may move. It holds a register from there on.
const MAX_CLIMB: usize = 64;

impl Walk<'_> {
    /// Moves `earlier` to the end of the nearest block whose values may be used here. Says whether it could.
    pub(super) fn hoist(&mut self, earlier: Value) -> bool {
        let (s, cfg, visits) = (&mut *self.s, self.cfg, &self.state.visits);
        if !self.hoists
            || s.has(earlier, flag::SEALED | flag::NON_UNIFORM)
            || !alias::can_speculate(s, earlier)
        {
            return false;
        }
        let from = s[earlier].position;
        let climb = |position: Position| {
            std::iter::successors(Some(position), |&at| cfg[at].idom.expand()).take(MAX_CLIMB)
        };
        let Some(to) = climb(from).find(|&at| visits[at].is_open) else {
            return false;
        };
        let is_ready = |operand: Value| {
            let node = &s[operand];
            node.has(flag::GLOBAL)
                || matches!(
                    node.op,
                    Op::FunctionParameter | Op::ExtInstImport | Op::Variable
                )
                || (visits[node.position].is_open && node.position <= to)
        };
        if !s.operands(earlier).all(is_ready) {
            return false;
        }
        // A computed value would hold a register all through a loop that does not need it. Drivers repeat a load.
        let is_idle_loop = |at: Position, user: Position| {
            cfg[at].kind.is_loop() && cfg[at].merge <= user && !(at..cfg[at].merge).contains(&from)
        };
        let outlives_loop = |user: Position| {
            climb(user)
                .take_while(|&at| at > to)
                .any(|at| is_idle_loop(at, user))
        };
        if matches!(s[earlier].effect, Effect::Cheap)
            && (outlives_loop(from) || outlives_loop(self.position))
        {
            return false;
        }
        Cursor::bottom(cfg.block(to)).place(s, earlier);
        // Its line and scope would be wrong for one of the two.
        (s[earlier].position, s[earlier].location) = (to, Location::NONE);
        true
    }
}
