//! Copies callees into a function, and then the callees of what it copied.

use std::ops::Range;

use spirv::Op;

use super::kills;
use crate::module::Id;
use crate::opt::ir::{Block, Cloner, Construct, Marks, Shader, debug, flag};

/// A call is left alone if inlining it would nest constructs deeper than this. SPIR-V allows 1023.
const MAX_DEPTH: u32 = 512;

/// A function that may be inlined. Its returns are merged, and its `order` is fresh.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Callee {
    pub is_wanted: bool,
    /// How much of the growth limit each copy uses up.
    pub cost: u32,
    pub depth: u32,
    /// Whether it has a way out other than its return, which a continue construct may not.
    pub has_other_exits: bool,
    /// Whether it only discards. It stays a call in a function that may yet be inlined into a continue construct.
    pub wraps_kill: bool,
}

impl Callee {
    pub fn describe(s: &Shader, function: u32) -> Self {
        let order = &s.functions[function].order;
        let is_other_exit = |&label: &Id| {
            !matches!(
                s.op(s.terminator(label)),
                Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue
            )
        };
        let depth = order
            .iter()
            .map(|&label| s.block(label).depth)
            .max()
            .unwrap_or(0);
        Self {
            is_wanted: true,
            cost: s.functions[function].size,
            depth,
            has_other_exits: order.iter().any(is_other_exit),
            wraps_kill: kills::is_wrapper(s, function),
        }
    }
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Inliner {
    cloner: Cloner,
    /// Blocks that may still hold calls.
    pending: Vec<Id>,
    /// For a block that was split, the terminator that it had at first.
    terminators: Marks,
    /// Every block that the function has had.
    labels: Vec<Id>,
}

impl Inliner {
    /// Inlines the wanted callees while `budget` lasts, and lists in the function those that it still calls.
    pub fn run(
        &mut self,
        s: &mut Shader,
        function: u32,
        callees: &[Callee],
        budget: &mut u32,
    ) -> bool {
        self.terminators.clear();
        self.pending.clone_from(&s.functions[function].order);
        self.pending.reverse();
        self.labels.clear();
        s.functions[function].callees.clear();
        let (mut inlined, mut has_split) = (false, false);
        while let Some(label) = self.pending.pop() {
            self.labels.push(label);
            let mut before = label;
            while let id @ 1.. = s.next(before) {
                if !matches!(s.op(id), Op::FunctionCall) {
                    before = id;
                    continue;
                }
                let (index, block) = (s.callee(id), s.block(label));
                let callee = &callees[index as usize];
                if !callee.is_wanted
                    || callee.cost > *budget
                    || block.depth + callee.depth > MAX_DEPTH
                    || (block.in_continue && callee.has_other_exits)
                    || (callee.wraps_kill && !s.functions[function].is_root)
                {
                    s.functions[function].callees.push(index);
                    before = id;
                    continue;
                }
                let splits = s.functions[index].order.len() > 1 || callee.has_other_exits;
                has_split |= splits;
                if splits && matches!(block.kind, Construct::Loop) {
                    self.split_header(s, label);
                    break;
                }
                *budget -= callee.cost;
                self.inline(s, function, label, before, id);
                inlined = true;
            }
        }
        if has_split {
            self.rename_parents(s);
            s.functions[function].is_stale = true;
        }
        inlined
    }

    /// The merge instruction of a loop has to stay in the block that the back edge leads to.
    fn split_header(&mut self, s: &mut Shader, header: Id) {
        let body = s.split_loop_header(header);
        let Block {
            depth, in_continue, ..
        } = *s.block(header);
        (s.block_mut(body).depth, s.block_mut(body).in_continue) = (depth + 1, in_continue);
        self.move_terminator(s, s.terminator(body), header, body);
        self.pending.push(body);
    }

    /// Puts the callee's first block in place of `call`, and what follows the call after the callee's last block.
    fn inline(&mut self, s: &mut Shader, function: u32, label: Id, before: Id, call: Id) {
        let (index, before) = (s.callee(call), mark_arguments(s, before, call));
        let (site, rest) = (*s.block(label), s.next(call));
        self.cloner.begin(s);
        let mut parameter = s.next(s.functions[index].id);
        for at in 1..s.arg_count(call) {
            self.cloner.map(parameter, s.value(call, at));
            parameter = s.next(parameter);
        }
        let first_local = s.functions[function].locals.len();
        for at in 0..s.functions[index].locals.len() {
            let local = s.functions[index].locals[at];
            if !s.nodes[local].is_removed() {
                let copy = self.cloner.node(s, local);
                s.functions[function].locals.push(copy);
            }
        }
        let (mut entry, mut exit, mut exit_last) = (0, 0, 0);
        for at in 0..s.functions[index].order.len() {
            (exit, exit_last) = self.cloner.block(s, s.functions[index].order[at]);
            let block = s.block_mut(exit);
            block.depth += site.depth;
            block.in_continue |= site.in_continue;
            if at == 0 {
                entry = exit
            } else {
                self.pending.push(exit)
            }
        }
        let copies = self.cloner.finish(s);
        if s.features.has_debug_info {
            relocate(s, call, copies);
        }

        let terminator = s.terminator(exit);
        match s.op(terminator) {
            Op::ReturnValue => s.aliases[call] = s.arg(terminator, 0),
            Op::Return => {}
            // It never returns, so nothing reaches what follows the call.
            _ => {
                exit = s.make_block(Op::Unreachable, &[]);
                exit_last = exit;
            }
        }
        if s.has(call, flag::NON_UNIFORM) && s.aliases[call] != call {
            let value = std::mem::replace(&mut s.aliases[call], call);
            s.rewrite(call, Op::CopyObject, &[value]);
            (s.nodes[exit_last].next, exit_last) = (call, call);
        }
        s.nodes[exit_last].next = rest;
        let before = initialize_locals(s, function, first_local, before);
        s.nodes[before].next = s.next(entry);
        if exit != entry {
            let start = *s.block(entry);
            *s.block_mut(exit) = site;
            *s.block_mut(label) = start;
            self.move_terminator(s, site.terminator, label, exit);
            self.move_terminator(s, start.terminator, entry, label);
        }
        s.functions[function].size += s.functions[index].size;
    }

    /// Notes that phis which name `from` mean whichever block has `terminator`, and that `to` has it for now.
    fn move_terminator(&mut self, s: &mut Shader, terminator: Id, from: Id, to: Id) {
        if !self.terminators.has(from) {
            self.terminators.set(from, terminator);
        }
        s.nodes[terminator].block = to;
    }

    fn rename_parents(&self, s: &mut Shader) {
        for &label in &self.labels {
            let mut phi = s.next_phi(label);
            while phi != 0 {
                for at in (1..s.arg_count(phi)).step_by(2) {
                    if let Some(terminator) = self.terminators.get(s.value(phi, at)) {
                        s.set_arg(phi, at, s.nodes[terminator].block);
                    }
                }
                phi = s.next_phi(phi);
            }
        }
    }
}

/// Passes a NonUniform copy to each NonUniform parameter, since the parameter is about to go. Gives the last node made.
fn mark_arguments(s: &mut Shader, mut before: Id, call: Id) -> Id {
    let mut parameter = s.arg(call, 0);
    for at in 1..s.arg_count(call) {
        parameter = s.next(parameter);
        let argument = s.value(call, at);
        let is_lost = s.has(parameter, flag::NON_UNIFORM) && !s.has(argument, flag::NON_UNIFORM);
        if is_lost && !s.is_logical_pointer(s.ty(argument)) {
            before = s.make_after(before, Op::CopyObject, s.ty(argument), &[argument]);
            s.nodes[before].flags |= flag::NON_UNIFORM;
            s.set_arg(call, at, before);
        }
    }
    before
}

/// A callee's variable is initialized on every call, so its copy needs a store. Gives the last node made.
fn initialize_locals(s: &mut Shader, function: u32, first: usize, mut before: Id) -> Id {
    for at in first..s.functions[function].locals.len() {
        let local = s.functions[function].locals[at];
        if let (Op::Variable, &[_, value]) = (s.op(local), s.args(local)) {
            s.nodes[local].len = 1;
            before = s.make_after(before, Op::Store, 0, &[local, value]);
        }
    }
    before
}

/// Tells the debugger that `copies` were inlined at `call`.
fn relocate(s: &mut Shader, call: Id, copies: Range<Id>) {
    s.begin_inlined_locations(call);
    for id in copies {
        if s.debug_op(id) == Some(debug::FUNCTION_DEFINITION) {
            s.remove(id);
        } else if s.nodes[id].location != 0 {
            s.nodes[id].location = s.inlined_location(s.nodes[id].location);
        }
    }
}
