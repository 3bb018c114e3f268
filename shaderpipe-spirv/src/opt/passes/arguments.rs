//! Passes an `inout` aggregate itself, where a front end copies it to a temporary before a call and back after it.
//!
//! An array with dynamic indices stays in memory, so no later pass could remove these copies.

use spirv::Op;

use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Marks, Shader, flag};

/// How many instructions before and after a call its copies are looked for.
const MAX_DISTANCE: usize = 128;

#[derive(Debug, Default)]
pub(in crate::opt) struct Arguments {
    /// How often each variable is used.
    uses: Marks,
    nodes: Vec<Id>,
}

impl Arguments {
    pub fn run(&mut self, s: &mut Shader, function: u32) {
        let found = &s.functions[function];
        let holds_aggregate =
            |&id: &Id| matches!(s.op(id), Op::Variable) && s.is_aggregate(s.pointee(id));
        // A kernel can reach a variable through pointers of other storage classes.
        if !s.features.structured
            || found.callees.is_empty()
            || !s.features.has_aggregate_loads
            || !found.locals.iter().any(holds_aggregate)
        {
            return;
        }
        self.uses.clear();
        s.each_node(function, |s, id| {
            s.resolve_args(id);
            let node = &s.nodes[id];
            for at in 0..if matches!(node.effect, Effect::Debug) {
                0
            } else {
                node.len as u32
            } {
                if node.ids.has(at as usize) && matches!(s.op(s.arg(id, at)), Op::Variable) {
                    self.uses
                        .set(s.arg(id, at), self.uses.get_or(s.arg(id, at), 0) + 1);
                }
            }
        });
        for block in 0..s.functions[function].order.len() {
            self.nodes.clear();
            self.nodes
                .extend(s.block_nodes(s.functions[function].order[block]));
            for (at, &call) in self.nodes.iter().enumerate() {
                for argument in 1..if matches!(s.op(call), Op::FunctionCall) {
                    s.arg_count(call)
                } else {
                    0
                } {
                    self.pass_directly(s, at, argument);
                }
            }
        }
    }

    fn pass_directly(&self, s: &mut Shader, at: usize, argument: u32) -> Option<()> {
        let (nodes, call) = (&self.nodes, self.nodes[at]);
        let temporary = s.arg(call, argument);
        // Its three uses must be the copy in, the call and the copy out.
        if self.uses.get(temporary)? != 3
            || !s.is_local_pointer(temporary)
            || !s.is_aggregate(s.pointee(temporary))
        {
            return None;
        }
        let (before, after) = (
            at.saturating_sub(MAX_DISTANCE)..at,
            at + 1..nodes.len().min(at + MAX_DISTANCE),
        );
        let is_access = |id: Id, effect: Effect, pointer: Id| {
            s.nodes[id].effect == effect && s.arg(id, 0) == pointer
        };
        let copy_in = nodes[before
            .clone()
            .rfind(|&at| is_access(nodes[at], Effect::Store, temporary))?];
        let first = before.clone().rfind(|&at| {
            nodes[at] == s.arg(copy_in, 1) && s.nodes[nodes[at]].effect == Effect::Load
        })?;
        let source = s.arg(nodes[first], 0);
        let read_back = nodes[after
            .clone()
            .find(|&at| is_access(nodes[at], Effect::Load, temporary))?];
        let last = after.clone().find(|&at| {
            is_access(nodes[at], Effect::Store, source) && s.arg(nodes[at], 1) == read_back
        })?;

        let is_apart = |pointer: Id| {
            !s.is_local_pointer(pointer)
                || (s.root(pointer) != source && matches!(s.op(s.root(pointer)), Op::Variable))
        };
        let leaves_source_alone = |&id: &Id| match s.nodes[id].effect {
            Effect::Load | Effect::Store => is_apart(s.arg(id, 0)),
            _ if id == call => s.args(call)[1..].iter().all(|&other| is_apart(other)),
            effect => !matches!(effect, Effect::Opaque | Effect::Reports),
        };
        if s.ty(source) == s.ty(temporary)
            && matches!(s.op(source), Op::Variable | Op::FunctionParameter)
            && !s.has(source, flag::DECORATIONS | flag::VOLATILE)
            && !s.has(temporary, flag::DECORATIONS)
            && nodes[first + 1..last].iter().all(leaves_source_alone)
        {
            s.remove(copy_in);
            s.remove(nodes[last]);
            s.set_arg(call, argument, source);
            s.set_arg(read_back, 0, source);
        }
        Some(())
    }
}
