//! Source locations and the debug instructions that follow variables.
//!
//! Line and scope instructions are not nodes in a block. Each node names its location, and the writer puts them
//! back, so that they never stand in a pass's way.

use spirv::Op;

use super::{Marks, Shader, Table, flag};
use crate::grammar::{Effect, ExtSet};
use crate::module::{Id, IdMask};

/// Instruction numbers, which the three debug sets share.
pub(in crate::opt) const INFO_NONE: u32 = 0;
pub(in crate::opt) const SCOPE: u32 = 23;
pub(in crate::opt) const NO_SCOPE: u32 = 24;
const INLINED_AT: u32 = 25;
pub(in crate::opt) const DECLARE: u32 = 28;
pub(in crate::opt) const VALUE: u32 = 29;
pub(in crate::opt) const FUNCTION_DEFINITION: u32 = 101;
pub(in crate::opt) const LINE: u32 = 103;
pub(in crate::opt) const NO_LINE: u32 = 104;

/// The operand of a DebugDeclare or DebugValue that is the variable or the value.
pub(in crate::opt) const SUBJECT: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::opt) struct Location {
    /// An `OpLine` or DebugLine node, or zero.
    pub line: Id,
    /// A DebugScope node, or zero.
    pub scope: Id,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct DebugInfo {
    /// The first entry stands for no location.
    pub locations: Table<Location>,
    /// The scopes and DebugInlinedAt chains already made for the call being inlined.
    inlined: Marks,
    /// The call's location, and its DebugInlinedAt once that is needed.
    call: Location,
    call_site: Id,
}

impl Shader {
    /// Which debug instruction `id` is, if it is one.
    #[inline(always)]
    pub fn debug_op(&self, id: Id) -> Option<u32> {
        if matches!(self.nodes[id].effect, Effect::Debug) {
            Some(self.arg(id, 1))
        } else {
            None
        }
    }

    /// A DebugValue, in no list yet, that gives `value` to the variable of a DebugDeclare.
    pub fn debug_value(&mut self, declare: Id, value: Id) -> Id {
        let id = self.copy_node(declare);
        self.set_arg(id, 1, VALUE);
        self.set_arg(id, SUBJECT, value);
        id
    }

    /// Starts inlining at `call`.
    pub fn begin_inlined_locations(&mut self, call: Id) {
        self.debug.inlined.clear();
        (self.debug.call, self.debug.call_site) =
            (self.debug.locations[self.nodes[call].location], 0);
    }

    /// A callee's location as it is seen from the call being inlined.
    pub fn inlined_location(&mut self, location: u32) -> u32 {
        let Location { line, scope } = self.debug.locations[location];
        if scope == 0 || self.debug.call.scope == 0 {
            return location;
        }
        let scope = self.debug.inlined.get(scope).unwrap_or_else(|| {
            let args = [
                self.arg(scope, 0),
                SCOPE,
                self.arg(scope, 2),
                self.inlined_chain(self.args(scope).get(3).copied()),
            ];
            let copy = self.copy_node(scope);
            self.set_args(copy, &args);
            self.nodes[copy].ids = IdMask(!2);
            self.debug.inlined.set(scope, copy);
            copy
        });
        let last = self.debug.locations.count() - 1;
        let inlined = Location { line, scope };
        if self.debug.locations[last] == inlined {
            last
        } else {
            self.debug.locations.add(inlined)
        }
    }

    /// A copy of a chain of DebugInlinedAt that ends at the call being inlined.
    fn inlined_chain(&mut self, first: Option<Id>) -> Id {
        let (mut links, mut link) = (Vec::new(), first);
        let mut outer = loop {
            let Some(id) =
                link.filter(|&id| self.debug_op(id) == Some(INLINED_AT) && !links.contains(&id))
            else {
                break self.call_site();
            };
            if let Some(copy) = self.debug.inlined.get(id) {
                break copy;
            }
            links.push(id);
            link = self.args(id).get(4).copied();
        };
        for &id in links.iter().rev() {
            let args = [self.arg(id, 2), self.arg(id, 3), outer];
            outer = self.make_inlined_at(id, &args);
            self.debug.inlined.set(id, outer);
        }
        outer
    }

    fn call_site(&mut self) -> Id {
        if self.debug.call_site == 0 {
            let Location { line, scope } = self.debug.call;
            let number = match self.op(line) {
                Op::Line => self.arg(line, 1),
                Op::ExtInst => self.constant_bits(self.value(line, 3), 0).unwrap_or(0) as u32,
                _ => 0,
            };
            let mut args = vec![if self.has_literal_lines(scope) {
                number
            } else {
                self.debug_number(number)
            }];
            args.extend(&self.args(scope)[2..]);
            self.debug.call_site = self.make_inlined_at(scope, &args);
        }
        self.debug.call_site
    }

    /// A number as the non-semantic set wants it.
    pub fn debug_number(&mut self, number: u32) -> Id {
        let ty = self.intern(Op::TypeInt, 0, &[32, 0]);
        self.intern(Op::Constant, ty, &[number])
    }

    /// Whether a debug instruction is from one of the older sets, whose numbers are literals.
    pub fn has_literal_lines(&self, inst: Id) -> bool {
        self.ext_set(self.arg(inst, 0)) != Some(ExtSet::ShaderDebugInfo)
    }

    /// Makes a DebugInlinedAt in the same set as `like`.
    fn make_inlined_at(&mut self, like: Id, args: &[u32]) -> Id {
        let id = self.make(
            Op::ExtInst,
            self.ty(like),
            &[&[self.arg(like, 0), INLINED_AT], args].concat(),
        );
        let ids = IdMask(if self.has_literal_lines(like) { !6 } else { !2 });
        let node = &mut self.nodes[id];
        (node.ids, node.effect, node.flags) = (ids, Effect::Debug, flag::RESULT | flag::GLOBAL);
        self.globals.push(id);
        id
    }
}
