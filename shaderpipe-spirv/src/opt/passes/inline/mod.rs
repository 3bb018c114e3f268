//! Copies or moves callees into a function, and then the callees of those.

pub(in crate::opt) mod policy;

use spirv::Op;

use super::{Outcome, wrap_kill};
use crate::opt::ir::debug::Debug;
use crate::opt::ir::views::{Call, Phi, Unary, Variable};
use crate::opt::ir::{
    Block, BlockData, Cloner, Cursor, Form, Func, List, Shader, Span, SparseMap, Table, Terminator,
    Value, flag,
};

/// A call is left alone if inlining it would nest constructs deeper than this. SPIR-V allows 1023.
const MAX_DEPTH: u32 = 512;

/// A function that may be inlined. Its returns are merged, and its `order` is fresh.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Callee {
    /// How much of the growth limit each copy uses up.
    cost: u32,
    depth: u32,
    /// Whether it has a way out other than its return, which a continue construct may not.
    has_other_exits: bool,
    /// Whether it only discards. It stays a call in a function that may yet be inlined into a continue construct.
    wraps_kill: bool,
    /// Whether no other call needs its body, which can then be moved in place of being copied.
    is_movable: bool,
    /// Whether it is to be copied without having been simplified.
    is_deferred: bool,
}

impl Callee {
    pub fn describe(s: &Shader, function: Func, is_movable: bool, is_deferred: bool) -> Self {
        Self {
            cost: s[function].size + s.debug_size(s[function].order.iter()),
            depth: s[function]
                .order
                .iter()
                .map(|block| s.block(block).depth)
                .max()
                .unwrap_or(0),
            has_other_exits: has_other_exits(s, function),
            wraps_kill: wrap_kill::is_wrapper(s, function),
            // Debug information describes the function and its inlined copy apart.
            is_movable: is_movable && !s.features.has_debug_info,
            is_deferred,
        }
    }
}

pub(in crate::opt) fn has_other_exits(s: &Shader, function: Func) -> bool {
    s[function].order.iter().any(|block| {
        !matches!(
            s.op(s.terminator(block)),
            Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue
        )
    })
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Inliner {
    /// The functions that are to be inlined.
    pub callees: Table<Func, Option<Callee>>,
    /// How many more instructions may be copied.
    pub budget: u32,
    /// Whether the last run copied a callee that had not been simplified.
    pub has_copied_deferred: bool,
    cloner: Cloner,
    /// Blocks that may still hold calls.
    pending: List<Block>,
    /// For a block that was split, the terminator that it had at first; and the block that has each of those now.
    terminators: SparseMap<Block, Value>,
    owners: SparseMap<Value, Block>,
    /// Every block that the function has had.
    blocks: List<Block>,
}

impl Inliner {
    /// Inlines the wanted callees while the budget lasts, and lists in the function those that it still calls.
    pub fn run(&mut self, s: &mut Shader, function: Func) -> Outcome {
        self.has_copied_deferred = false;
        self.terminators.reset(2 * s[function].callees.len());
        self.owners.reset(2 * s[function].callees.len());
        self.blocks.clear();
        self.pending.clear();
        s[function]
            .order
            .iter()
            .rev()
            .for_each(|block| _ = self.pending.push(block));
        s[function].callees.clear();
        let mut outcome = Outcome::Unchanged;
        while let Some(block) = self.pending.pop() {
            self.blocks.push(block);
            let (mut cursor, mut passed) = (Cursor::over(block), Cursor::over(block));
            while let Some(inst) = cursor.next(s) {
                if s.is(inst, Op::FunctionCall)
                    && let Some(callee) = self.choose(s, function, block, Call(inst))
                {
                    outcome = Outcome::Changed;
                    let splits = s[Call(inst).callee(s)].order.len() > 1 || callee.has_other_exits;
                    if splits && s.block(block).kind.is_loop() {
                        self.split_header(s, block);
                        break;
                    }
                    let globals = s.globals.len();
                    self.has_copied_deferred |= callee.is_deferred;
                    let has_calls = !s[Call(inst).callee(s)].callees.is_empty();
                    let has_split = self.inline(s, function, block, Call(inst), callee.is_movable);
                    // Debug information gains a record of each call that the copy was inlined through.
                    let cost = callee.cost + (s.globals.len() - globals);
                    self.budget = self.budget.saturating_sub(cost);
                    if has_split && !has_calls {
                        break;
                    }
                    // What was copied may hold calls too. And the call is gone, so it cannot mark a place.
                    cursor = passed;
                }
                passed = cursor;
            }
        }
        if s[function].is_stale {
            self.rename_parents(s);
        }
        outcome
    }

    /// The callee, if this call is to be inlined. Otherwise it is listed as one that stays.
    fn choose(
        &mut self,
        s: &mut Shader,
        function: Func,
        block: Block,
        call: Call,
    ) -> Option<Callee> {
        let (target, site) = (call.callee(s), s.block(block));
        if let Some(callee) = &mut self.callees[target] {
            // The one call has been copied with its caller.
            callee.is_movable &= s.was_read(call.0);
        }
        let chosen = self.callees[target].filter(|callee| {
            callee.cost <= self.budget
                && site.depth + callee.depth <= MAX_DEPTH
                && !(site.in_continue && callee.has_other_exits)
                && (!callee.wraps_kill || s[function].is_root)
        });
        if chosen.is_none() {
            s[function].callees.push(target);
        }
        chosen
    }

    /// The merge instruction of a loop has to stay in the block that the back edge leads to.
    fn split_header(&mut self, s: &mut Shader, header: Block) {
        let body = s.split_loop_header(header);
        s.set_nesting(body, s.block(header).depth + 1, s.block(header).in_continue);
        self.move_terminator(s.terminator(body), header, body);
        self.pending.push(body);
    }

    /// Puts the callee's first block in place of `call`, and what follows the call after the callee's last block.
    /// Says whether those are two blocks.
    fn inline(
        &mut self,
        s: &mut Shader,
        function: Func,
        block: Block,
        call: Call,
        moves: bool,
    ) -> bool {
        let (callee, first_local) = (call.callee(s), s[function].locals.len());
        mark_arguments(s, call);
        let (entry, mut exit) = if moves {
            self.move_body(s, function, block, call)
        } else {
            self.copy_body(s, function, block, call)
        };
        s[function].has_idle_constructs |= s[callee].has_idle_constructs;
        s[function].has_spills |= s[callee].has_spills;
        let at = Cursor::before(call.0);
        // A callee's variable is initialized on every call, so its copy needs a store.
        for place in Span::new(first_local, s[function].locals.len()) {
            let local = Variable(s[function].locals[place]);
            if s.is(local.0, Op::Variable)
                && let Some(value) = local.initializer(s)
            {
                local.set_initializer(s, None);
                at.store(s, local.0, value);
            }
        }
        let result = match s.op(s.terminator(exit)) {
            Op::ReturnValue => Some(Unary(s.terminator(exit)).operand(s)),
            Op::Return => None,
            // It never returns, so nothing reaches what follows the call.
            _ => {
                exit = s.make_block(function, Terminator::UNREACHABLE);
                None
            }
        };
        at.splice(s, entry, Cursor::top(s, entry));
        if exit != entry {
            Cursor::bottom(exit).splice(s, block, at);
            self.move_terminator(s.terminator(block), block, exit);
            self.move_terminator(s.terminator(entry), entry, block);
            s.move_ending(block, exit);
            s.move_ending(entry, block);
        }
        s.inherit(call.0, s[callee].definition, flag::NON_UNIFORM);
        match result {
            Some(value) => _ = s.forward(call.0, value),
            None => s.remove(call.0),
        }
        s[function].size += s[callee].size;
        exit != entry
    }

    /// Copies the callee's variables and blocks, and gives the first and the last of the blocks.
    fn copy_body(
        &mut self,
        s: &mut Shader,
        function: Func,
        site: Block,
        call: Call,
    ) -> (Block, Block) {
        let (callee, site) = (call.callee(s), *s.block(site));
        self.cloner.begin(s);
        for (parameter, argument) in s[callee].parameters.iter().zip(call.arguments(s).values(s)) {
            self.cloner.map(parameter, argument);
        }
        for place in s[callee].locals.keys() {
            let local = s[callee].locals[place];
            if !s[local].is_removed() {
                let copy = self.cloner.inst(s, local);
                s[function].locals.push(copy);
            }
        }
        let (mut entry, mut exit) = (Block::NONE, Block::NONE);
        for place in s[callee].order.keys() {
            exit = self.cloner.block(s, s[callee].order[place], function);
            self.nest(s, exit, &site, callee, place);
            if place == 0 {
                entry = exit;
            }
        }
        let copies = self.cloner.finish(s);
        if s.features.has_debug_info {
            relocate(s, call, copies);
        }
        (entry, exit)
    }

    /// Like `copy_body`, but takes the variables and blocks themselves, and leaves the callee without a body.
    fn move_body(
        &mut self,
        s: &mut Shader,
        function: Func,
        site: Block,
        call: Call,
    ) -> (Block, Block) {
        let (callee, site) = (call.callee(s), *s.block(site));
        for (place, argument) in s[callee].parameters.keys().zip(call.arguments(s)) {
            s.replace(s[callee].parameters[place], s.get(argument));
        }
        for place in s[callee].locals.keys() {
            let local = s[callee].locals[place];
            if !s[local].is_removed() {
                s[function].locals.push(local);
            }
        }
        let (entry, mut exit) = (s[callee].entry, Block::NONE);
        for place in s[callee].order.keys() {
            exit = s[callee].order[place];
            s.move_block(exit, function);
            self.nest(s, exit, &site, callee, place);
        }
        s.clear_body(callee);
        (entry, exit)
    }

    /// Puts the callee's block at `place` inside the constructs around the call. The first joins the call's own block.
    fn nest(&mut self, s: &mut Shader, block: Block, site: &BlockData, callee: Func, place: u32) {
        let own = s.block(block);
        s.set_nesting(
            block,
            own.depth + site.depth,
            own.in_continue || site.in_continue,
        );
        // The last gets what follows the call.
        let may_hold_calls = !s[callee].callees.is_empty() || place + 1 == s[callee].order.len();
        if place > 0 {
            (if may_hold_calls {
                &mut self.pending
            } else {
                &mut self.blocks
            })
            .push(block);
        }
    }

    /// Notes that phis which name `from` mean whichever block has `terminator`, and that `to` has it for now.
    fn move_terminator(&mut self, terminator: Value, from: Block, to: Block) {
        if self.terminators.get(from).is_none() {
            self.terminators.set(from, terminator);
        }
        self.owners.set(terminator, to);
    }

    fn rename_parents(&self, s: &mut Shader) {
        for block in self.blocks.iter() {
            let mut phi = s.first(block);
            while s.is(phi, Op::Phi) {
                for incoming in Phi(phi).incoming(s) {
                    if let Some(terminator) = self.terminators.get(incoming.parent(s)) {
                        incoming.set_parent(s, self.owners.get(terminator).unwrap_or_default());
                    }
                }
                phi = s.following(phi);
            }
        }
    }
}

/// Passes something NonUniform to each NonUniform parameter, since the parameter is about to go.
fn mark_arguments(s: &mut Shader, call: Call) {
    let (callee, at) = (call.callee(s), Cursor::before(call.0));
    for (place, operand) in s[callee].parameters.keys().zip(call.arguments(s)) {
        let argument = s.get(operand);
        if !s.has(s[callee].parameters[place], flag::NON_UNIFORM)
            || s.has(argument, flag::NON_UNIFORM)
        {
            continue;
        }
        let marked = match s.op(argument) {
            // Every invocation has the same pointer to a variable, and only a variable may be passed on.
            Op::Variable | Op::UntypedVariableKHR => continue,
            Op::FunctionParameter if s.is_logical_pointer(s.ty(argument)) => argument,
            _ if s[argument].is_chain() => {
                let copy = s.duplicate(argument);
                at.place(s, copy);
                copy
            }
            _ => at.insert(s, s.ty(argument), Form::Unary(Op::CopyObject, argument)),
        };
        s[marked].flags |= flag::NON_UNIFORM;
        s.set(operand, marked);
    }
}

/// Tells the debugger that `copies` were inlined at `call`.
fn relocate(s: &mut Shader, call: Call, copies: Span<Value>) {
    s.begin_inlined_locations(call.0);
    for copy in copies {
        if Debug(copy).is_function_definition(s) {
            s.remove(copy);
        } else if s[copy].location.is_some() {
            s[copy].location = s.inlined_location(s[copy].location);
        }
    }
}
