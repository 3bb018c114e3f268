//! Moves Private variables into the entry point that alone uses them, where they can become values.

use spirv::{Op, StorageClass};

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::alias;
use crate::opt::ir::views::{Access, Chain, Store, Variable};
use crate::opt::ir::{Func, Key, List, Marks, Shader, Value, flag};

#[derive(Debug, Default)]
pub(super) struct PrivateToLocal {
    variables: List<Value>,
    /// For each Private variable that may move, the local that replaces it, or itself until there is one. `NONE` for
    /// one that must stay.
    homes: Marks<Value, Value>,
}

impl FunctionPass for PrivateToLocal {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let (keeps_dead_functions, s) = (!cx.runs(Pass::DeadFunctions), &mut cx.s);
        if !s[function].is_entry_point || !self.find_variables(s) {
            return Outcome::Unchanged;
        }
        let others = others(s, function, keeps_dead_functions);
        if others.contains(&function) {
            return Outcome::Unchanged;
        }
        for id in s.globals.iter().chain(s.trailers()) {
            if !s.has(id, flag::CONSTANT) && !s[id].is_debug() {
                self.pin_operands(s, id);
            }
        }
        for other in others {
            s.for_each_inst(other, |s, inst| self.pin_operands(s, inst));
        }
        s.for_each_inst(function, |s, inst| match &s[inst] {
            node if node.is_access() && node.is(Op::Store) => self.pin(s, Store(inst).object(s)),
            node if node.is_access() || node.is_debug() || node.is_chain() => {}
            _ => self.pin_operands(s, inst),
        });
        self.move_variables(s, function)
    }
}

impl PrivateToLocal {
    /// Says whether the module has any Private variables.
    fn find_variables(&mut self, s: &Shader) -> bool {
        self.variables.clear();
        self.homes.clear();
        for id in s.globals.iter() {
            if s.is(id, Op::Variable) && s.points_into(id, StorageClass::Private) {
                let is_pinned = s.has(id, flag::EXPORTED | flag::VOLATILE)
                    || s.has(s.pointee(id), flag::STORAGE_ONLY);
                self.variables.push(id);
                self.homes.set(id, if is_pinned { Value::NONE } else { id });
            }
        }
        !self.variables.is_empty()
    }

    #[inline(always)]
    fn pin(&mut self, s: &Shader, pointer: Value) {
        let root = alias::root(s, pointer);
        if self.homes.has(root) {
            self.homes.set(root, Value::NONE);
        }
    }

    #[inline(always)]
    fn pin_operands(&mut self, s: &Shader, inst: Value) {
        if s[inst].may_take_pointers() {
            for operand in s.operands(inst) {
                self.pin(s, operand);
            }
        }
    }

    fn move_variables(&mut self, s: &mut Shader, function: Func) -> Outcome {
        let mut moved = false;
        s.for_each_inst(function, |s, inst| {
            let is_chain = s[inst].is_chain();
            if !is_chain && !s[inst].is_access() {
                return;
            }
            let pointer = if is_chain {
                Chain(inst).base(s)
            } else {
                Access(inst).pointer(s)
            };
            if self.homes.get_or(pointer, Value::NONE) == pointer {
                self.homes
                    .set(pointer, make_local_like(s, function, pointer));
                moved = true;
            }
            let home = self.homes.get_or(pointer, pointer);
            if home.is_some() && is_chain && moved {
                Chain(inst).set_base(s, home);
                s.retype_chain(Chain(inst));
            } else if home.is_some() && !is_chain {
                Access(inst).set_pointer(s, home);
            }
        });
        // Another entry point may still need them.
        if s.functions()
            .filter(|&other| s[other].is_entry_point)
            .count()
            == 1
        {
            for variable in self.variables.iter() {
                if self
                    .homes
                    .get(variable)
                    .is_some_and(|home| home.is_some() && home != variable)
                {
                    s.remove(variable);
                }
            }
        }
        if moved {
            Outcome::Changed
        } else {
            Outcome::Unchanged
        }
    }
}

/// The functions that may run while the entry point `function` does.
fn others(s: &Shader, function: Func, keeps_dead_functions: bool) -> Vec<Func> {
    let may_run =
        |&other: &Func| !s[other].is_entry_point && (s[other].is_root || keeps_dead_functions);
    let mut pending: Vec<Func> = s
        .functions()
        .filter(may_run)
        .chain(s[function].callees.iter())
        .collect();
    let (mut others, mut seen) = (Vec::new(), vec![false; s.function_count() as usize]);
    while let Some(other) = pending.pop() {
        if !std::mem::replace(&mut seen[other.raw() as usize], true) {
            others.push(other);
            pending.extend(s[other].callees.iter());
        }
    }
    others
}

fn make_local_like(s: &mut Shader, function: Func, variable: Value) -> Value {
    let local = s.make_local(function, s.pointee(variable));
    Variable(local).set_initializer(s, Variable(variable).initializer(s));
    s.share_annotations(local, variable);
    local
}
