//! Moves Private variables into the entry point that alone uses them, where they can become values.

use spirv::{Op, StorageClass};

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::{User, alias};
use crate::opt::ir::views::{Access, Chain, Variable};
use crate::opt::ir::{Func, List, Marks, Shader, Value, flag};

#[derive(Debug, Default)]
pub(super) struct PrivateToLocal {
    /// The Private variables that nothing but entry points and their callees uses.
    candidates: List<Value>,
    has_one_entry_point: bool,
    /// The variables that must stay, for all entry points or for the one at hand.
    pinned: Marks<Value>,
    /// The candidates that no callee of the entry point at hand uses.
    free: List<Value>,
    seen: Marks<Func>,
}

impl FunctionPass for PrivateToLocal {
    fn begin(&mut self, cx: &mut Context) {
        let (keeps_dead_functions, s) = (!cx.runs(Pass::DeadFunctions), &mut cx.s);
        self.candidates.clear();
        for id in s.globals.iter() {
            if s.is(id, Op::Variable)
                && s.points_into(id, StorageClass::Private)
                && !s.has(id, flag::EXPORTED | flag::VOLATILE)
                && !s.has(s.pointee(id), flag::STORAGE_ONLY)
            {
                self.candidates.push(id);
            }
        }
        if self.candidates.is_empty() {
            return;
        }
        self.pinned.clear();
        self.has_one_entry_point = s
            .functions()
            .filter(|&function| s[function].is_entry_point)
            .count()
            == 1;
        for id in s.globals.iter().chain(s.trailers()) {
            let may_name_variable = s[id].ty.is_some() || !s.has(id, flag::RESULT);
            if may_name_variable && !s.has(id, flag::CONSTANT) && !s[id].is_debug() {
                pin_operands(&mut self.pinned, s, id);
            }
        }
        // These may run while any entry point does.
        let may_run = |&function: &Func| {
            !s[function].is_entry_point && (s[function].is_root || keeps_dead_functions)
        };
        let others = s.functions().filter(may_run).collect();
        pin_reachable(&mut self.pinned, &mut self.seen, s, others);
        self.candidates
            .retain(|variable| !self.pinned.has(variable));
    }

    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let Context {
            s, cfg, variables, ..
        } = cx;
        if self.candidates.is_empty() || !s[function].is_entry_point {
            return Outcome::Unchanged;
        }
        self.pinned.clear();
        let callees = s[function].callees.iter().collect();
        pin_reachable(&mut self.pinned, &mut self.seen, s, callees);
        self.free.clear();
        self.free.extend(self.candidates.as_slice());
        self.free.retain(|variable| !self.pinned.has(variable));
        variables.analyse(s, cfg, function, self.free.as_slice());
        for at in variables.users.keys() {
            let User { inst, place, .. } = variables.users[at];
            if place >= self.free.len() || variables.locals[place].escapes || s[inst].is_debug() {
                continue;
            }
            let global = self.free[place];
            if variables.locals[place].variable == global {
                variables.rename(place, make_local_like(s, function, global));
            }
            redirect(s, inst, global, variables.locals[place].variable);
        }
        let mut outcome = Outcome::Unchanged;
        for place in self.free.keys() {
            let local = &mut variables.locals[place];
            if local.variable == self.free[place] {
                local.escapes = true;
                continue;
            }
            // Otherwise another entry point may still need it.
            if self.has_one_entry_point {
                s.remove(self.free[place]);
            }
            outcome = Outcome::Changed;
        }
        if s.features.has_debug_info {
            // The debug instructions still name the globals.
            variables.forget();
        }
        outcome
    }
}

/// Points an access or a chain that leads into `global` at `local`.
#[inline(always)]
fn redirect(s: &mut Shader, inst: Value, global: Value, local: Value) {
    if s[inst].is_chain() {
        Chain(inst).set_base(s, local);
        s.retype_chain(Chain(inst));
    } else if Access(inst).pointer(s) == global {
        Access(inst).set_pointer(s, local);
    }
}

/// Notes that the variables that `inst` has pointers into must stay.
#[inline(always)]
fn pin_operands(pinned: &mut Marks<Value>, s: &Shader, inst: Value) {
    if s[inst].may_take_pointers() {
        s.for_each_operand(inst, |operand| pinned.set(alias::root(s, operand), 0));
    }
}

/// Pins what the functions in `pending` use, and what those that they call use.
fn pin_reachable(
    pinned: &mut Marks<Value>,
    seen: &mut Marks<Func>,
    s: &mut Shader,
    mut pending: Vec<Func>,
) {
    seen.clear();
    while let Some(function) = pending.pop() {
        if !seen.has(function) {
            seen.set(function, 0);
            pending.extend(s[function].callees.iter());
            s.for_each_inst(function, |s, inst| pin_operands(pinned, s, inst));
        }
    }
}

fn make_local_like(s: &mut Shader, function: Func, variable: Value) -> Value {
    let local = s.make_local(function, s.pointee(variable));
    Variable(local).set_initializer(s, Variable(variable).initializer(s));
    s.share_annotations(local, variable);
    local
}
