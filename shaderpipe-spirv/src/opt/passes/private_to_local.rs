//! Moves Private variables into the entry point that alone uses them, where they can become values.

use spirv::{Op, StorageClass};

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::alias;
use crate::opt::ir::views::{Access, Chain, Store, Variable};
use crate::opt::ir::{Func, List, Marks, Shader, Value, flag};

#[derive(Debug, Default)]
pub(super) struct PrivateToLocal {
    /// The Private variables that nothing but entry points and their callees uses.
    candidates: Marks<Value, Value>,
    has_candidates: bool,
    has_one_entry_point: bool,
    /// For the entry point at hand: the local that replaces each candidate, or `NONE` if it must stay.
    homes: Marks<Value, Value>,
    /// Its accesses and chains that lead into a candidate.
    users: List<Value>,
    moved: List<Value>,
    seen: Marks<Func>,
}

impl FunctionPass for PrivateToLocal {
    fn begin(&mut self, cx: &mut Context) {
        let (keeps_dead_functions, s) = (!cx.runs(Pass::DeadFunctions), &mut cx.s);
        self.candidates.clear();
        self.has_candidates = false;
        for id in s.globals.iter() {
            if s.is(id, Op::Variable)
                && s.points_into(id, StorageClass::Private)
                && !s.has(id, flag::EXPORTED | flag::VOLATILE)
                && !s.has(s.pointee(id), flag::STORAGE_ONLY)
            {
                self.candidates.set(id, id);
                self.has_candidates = true;
            }
        }
        if !self.has_candidates {
            return;
        }
        self.has_one_entry_point = s
            .functions()
            .filter(|&function| s[function].is_entry_point)
            .count()
            == 1;
        for id in s.globals.iter().chain(s.trailers()) {
            if !s.has(id, flag::CONSTANT) && !s[id].is_debug() {
                pin_operands(&mut self.candidates, s, id);
            }
        }
        // These may run while any entry point does.
        let may_run = |&function: &Func| {
            !s[function].is_entry_point && (s[function].is_root || keeps_dead_functions)
        };
        let others = s.functions().filter(may_run).collect();
        pin_reachable(&mut self.candidates, &mut self.seen, s, others);
    }

    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let s = &mut cx.s;
        if !self.has_candidates || !s[function].is_entry_point {
            return Outcome::Unchanged;
        }
        self.homes.clear();
        let callees = s[function].callees.iter().collect();
        pin_reachable(&mut self.homes, &mut self.seen, s, callees);
        self.users.clear();
        s.for_each_inst(function, |s, inst| {
            let node = &s[inst];
            let pointer = match node {
                _ if node.is_chain() => Chain(inst).base(s),
                _ if node.is_access() => Access(inst).pointer(s),
                _ if node.is_debug() => return,
                _ => return pin_operands(&mut self.homes, s, inst),
            };
            if node.is(Op::Store) {
                pin(&mut self.homes, s, Store(inst).object(s));
            }
            if self.candidates.has(alias::root(s, pointer)) {
                self.users.push(inst);
            }
        });
        self.moved.clear();
        for at in self.users.keys() {
            self.redirect(s, function, self.users[at]);
        }
        // Otherwise another entry point may still need them.
        if self.has_one_entry_point {
            self.moved.iter().for_each(|variable| s.remove(variable));
        }
        if self.moved.is_empty() {
            Outcome::Unchanged
        } else {
            Outcome::Changed
        }
    }
}

impl PrivateToLocal {
    /// Points an access or a chain at the local that stands for its variable.
    #[inline(always)]
    fn redirect(&mut self, s: &mut Shader, function: Func, inst: Value) {
        let is_chain = s[inst].is_chain();
        let pointer = if is_chain {
            Chain(inst).base(s)
        } else {
            Access(inst).pointer(s)
        };
        if self.candidates.get_or(pointer, Value::NONE).is_some() && !self.homes.has(pointer) {
            self.homes
                .set(pointer, make_local_like(s, function, pointer));
            self.moved.push(pointer);
        }
        let home = self.homes.get_or(pointer, pointer);
        if home.is_some() && is_chain && !self.moved.is_empty() {
            Chain(inst).set_base(s, home);
            s.retype_chain(Chain(inst));
        } else if home.is_some() && !is_chain {
            Access(inst).set_pointer(s, home);
        }
    }
}

/// Notes in `homes` that the variable that `pointer` leads into, if it is Private, must stay.
#[inline(always)]
fn pin(homes: &mut Marks<Value, Value>, s: &Shader, pointer: Value) {
    let root = alias::root(s, pointer);
    if s.is(root, Op::Variable) && s.points_into(root, StorageClass::Private) {
        homes.set(root, Value::NONE);
    }
}

#[inline(always)]
fn pin_operands(homes: &mut Marks<Value, Value>, s: &Shader, inst: Value) {
    if s[inst].may_take_pointers() {
        for operand in s.operands(inst) {
            pin(homes, s, operand);
        }
    }
}

/// Pins what the functions in `pending` use, and what those that they call use.
fn pin_reachable(
    homes: &mut Marks<Value, Value>,
    seen: &mut Marks<Func>,
    s: &mut Shader,
    mut pending: Vec<Func>,
) {
    seen.clear();
    while let Some(function) = pending.pop() {
        if !seen.has(function) {
            seen.set(function, 0);
            pending.extend(s[function].callees.iter());
            s.for_each_inst(function, |s, inst| pin_operands(homes, s, inst));
        }
    }
}

fn make_local_like(s: &mut Shader, function: Func, variable: Value) -> Value {
    let local = s.make_local(function, s.pointee(variable));
    Variable(local).set_initializer(s, Variable(variable).initializer(s));
    s.share_annotations(local, variable);
    local
}
