//! Branches whose conditions are known, and phis that are left with one value.

use spirv::Op;

use super::Walk;
use crate::opt::ir::views::{Conditional, Phi, Switch, Unary};
use crate::opt::ir::{Block, Cursor, Position, Terminator, Value, flag};

impl Walk<'_> {
    /// Whether control may pass from `from` to `to`. A back edge is not walked yet, so it may.
    #[inline(always)]
    pub(super) fn is_edge_live(&self, from: Position, to: Position) -> bool {
        let visit = &self.state.visits[from];
        (from >= to && from >= self.position)
            || (visit.is_live && (visit.only.is_none() || visit.only == to))
    }

    /// If the only way into this block is a branch, the branch's condition is known here.
    pub(super) fn learn_condition(&mut self) {
        let mut predecessors = self.cfg.predecessors(self.position);
        let (Some(from), None) = (predecessors.next(), predecessors.next()) else {
            return;
        };
        let branch = Conditional(self.s.terminator(self.cfg.block(from)));
        if self.s.is(branch.0, Op::BranchConditional) {
            self.state.visits[self.position].truth =
                branch.yes(self.s) == self.cfg.block(self.position);
            self.state
                .conditions
                .set(branch.condition(self.s), self.position);
        }
    }

    /// The value of a condition, if it is constant or known here.
    pub(super) fn truth(&self, condition: Value) -> Option<bool> {
        match self.state.conditions.get(condition) {
            Some(position) if self.state.visits[position].is_open => {
                Some(self.state.visits[position].truth)
            }
            _ => self.s.splat_bits(condition).map(|bit| bit != 0),
        }
    }

    pub(super) fn phi(&mut self, phi: Value) -> Value {
        match self.sole_value(phi, self.position) {
            // A copy cannot stand among the phis.
            Some(value)
                if !self.s.has(phi, flag::NON_UNIFORM) || self.s.has(value, flag::NON_UNIFORM) =>
            {
                value
            }
            _ => self.number(phi),
        }
    }

    /// The one value that a phi of the block at `position` can have.
    fn sole_value(&self, phi: Value, position: Position) -> Option<Value> {
        let s = &*self.s;
        let (mut sole, mut undefined, mut is_from_ahead) = (Value::NONE, Value::NONE, false);
        for incoming in Phi(phi).incoming(s) {
            let (value, from) = (incoming.value(s), s.position(incoming.parent(s)));
            if value == phi || !self.is_edge_live(from, position) {
            } else if s.is(value, Op::Undef) {
                undefined = value;
            } else if sole.is_none() || sole == value {
                (sole, is_from_ahead) = (value, is_from_ahead || from < position);
            } else {
                return None;
            }
        }
        if sole.is_none() {
            return undefined.expand();
        }
        // An undefined operand may as well be the other one, if that is defined on every path here.
        let is_defined = s.has(sole, flag::GLOBAL)
            || s.is(sole, Op::FunctionParameter)
            || (is_from_ahead
                && s[sole].position != position
                && self.cfg.dominates(s[sole].position, position));
        (undefined.is_none() || is_defined).then_some(sole)
    }

    /// Looks again at each loop's phis, now that what comes round the loop is known. Says whether any went.
    pub(super) fn revisit_loop_phis(&mut self) -> bool {
        let (mut headers, mut changed) = (self.cfg.positions(), false);
        self.position = Position::NONE;
        while let Some(header) = headers.next_back() {
            let mut phis = Cursor::over(self.cfg.block(header));
            while self.cfg[header].is_cycle
                && self.state.visits[header].is_live
                && let Some(phi) = phis.next_phi(self.s)
            {
                if let Some(value) = self.sole_value(phi, header)
                    && !self.s.has(phi, flag::NON_UNIFORM)
                {
                    self.s.replace(phi, value);
                    changed = true;
                }
            }
        }
        changed
    }

    /// Simplifies the block's terminator. Says whether an edge is gone.
    pub(super) fn branch(&mut self) -> bool {
        let block = self.cfg.block(self.position);
        let terminator = self.s.terminator(block);
        let target = match self.s.op(terminator) {
            Op::BranchConditional => self.conditional_target(Conditional(terminator)),
            Op::Switch if Switch(terminator).has_cases(self.s) => {
                self.switch_target(Switch(terminator))
            }
            _ => None,
        };
        let Some(target) = target else { return false };
        let position = self.s.position(target);
        // A loop must keep its back edge for as long as it is a loop. The unroller takes such a loop apart.
        if position > self.position
            && self
                .cfg
                .successors(self.position)
                .any(|to| to <= self.position)
        {
            return false;
        }
        if self.cfg.arm_may_fall_through(self.position) {
            return false;
        }
        let ending = match self.s.op(terminator) {
            Op::Switch => Terminator::Switch {
                selector: Switch(terminator).selector(self.s),
                default: target,
            },
            _ => Terminator::Branch(target),
        };
        self.s.set_terminator(block, ending);
        self.state.visits[self.position].only = position;
        true
    }

    fn conditional_target(&mut self, branch: Conditional) -> Option<Block> {
        let s = &mut *self.s;
        while s.is(branch.condition(s), Op::LogicalNot) && !branch.has_weights(s) {
            branch.invert(s, Unary(branch.condition(s)).operand(s));
        }
        let (condition, yes, no) = (branch.condition(s), branch.yes(s), branch.no(s));
        if yes == no {
            Some(yes)
        } else {
            self.truth(condition)
                .map(|truth| if truth { yes } else { no })
        }
    }

    fn switch_target(&self, switch: Switch) -> Option<Block> {
        let (s, selector) = (&*self.s, switch.selector(self.s));
        Some(switch.target_for(
            s,
            s.constant_bits(selector, 0)?,
            s.scalar(s.ty(selector))?.width,
        ))
    }
}
