//! Moves Private variables into the entry point that alone uses them, where they can become values.

use spirv::{Op, StorageClass};

use crate::analysis::NONE;
use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Marks, Shader, flag};

/// What `uses` holds for a variable that may move.
const FREE: Id = 0;
/// And for one that must stay.
const PINNED: Id = NONE;

#[derive(Debug, Default)]
pub(in crate::opt) struct Localizer {
    /// For each Private variable: `FREE`, `PINNED`, or the local that replaces it.
    uses: Marks,
    variables: Vec<Id>,
}

impl Localizer {
    /// Finds the module's Private variables. Says whether it has any.
    pub fn begin(&mut self, s: &Shader) -> bool {
        self.variables.clear();
        let is_private = |id: &&Id| {
            matches!(s.op(**id), Op::Variable) && s.arg(**id, 0) == StorageClass::Private as u32
        };
        self.variables.extend(s.globals.iter().filter(is_private));
        !self.variables.is_empty()
    }

    /// `others` are the functions that may run while `function` does. If it `is_alone`, no other entry point needs
    /// the variables. Says whether any moved.
    pub fn run(&mut self, s: &mut Shader, function: u32, others: &[u32], is_alone: bool) -> bool {
        self.uses.clear();
        for &variable in &self.variables {
            let is_pinned = s.has(variable, flag::EXPORTED | flag::VOLATILE)
                || s.has(s.pointee(variable), flag::STORAGE_ONLY);
            self.uses
                .set(variable, if is_pinned { PINNED } else { FREE });
        }
        for &id in s.globals.iter().chain(&s.trailer) {
            if !s.has(id, flag::CONSTANT) && !matches!(s.nodes[id].effect, Effect::Debug) {
                self.pin_operands(s, id, 0);
            }
        }
        for &other in others {
            s.each_node(other, |s, id| self.pin_operands(s, id, 0));
        }
        s.each_node(function, |s, id| {
            let node = &s.nodes[id];
            match node.effect {
                Effect::Debug => {}
                _ if node.is_chain() => {}
                Effect::Load | Effect::Store => self.pin_operands(s, id, 1),
                _ => self.pin_operands(s, id, 0),
            }
        });

        let mut moved = false;
        s.each_node(function, |s, id| {
            let is_chain = s.nodes[id].is_chain();
            if !is_chain && !matches!(s.nodes[id].effect, Effect::Load | Effect::Store) {
                return;
            }
            let pointer = s.value(id, 0);
            match self.uses.get(pointer) {
                Some(FREE) => {
                    self.uses
                        .set(pointer, make_local_like(s, function, pointer));
                    moved = true;
                }
                Some(PINNED) => return,
                _ => {}
            }
            s.set_arg(id, 0, self.uses.get_or(pointer, pointer));
            if is_chain && moved {
                s.retype_chain(id);
            }
        });
        for &variable in self.variables.iter().filter(|_| is_alone) {
            if !matches!(self.uses.get(variable), Some(FREE | PINNED)) {
                s.remove(variable);
            }
        }
        moved
    }

    #[inline(always)]
    fn pin_operands(&mut self, s: &Shader, id: Id, mut at: u32) {
        let node = &s.nodes[id];
        while node.may_take_pointers() && at < node.len as u32 {
            if node.ids.has(at as usize) {
                let root = s.root(s.value(id, at));
                if self.uses.has(root) {
                    self.uses.set(root, PINNED);
                }
            }
            at += 1;
        }
    }
}

fn make_local_like(s: &mut Shader, function: u32, variable: Id) -> Id {
    let local = s.make_local(function, s.pointee(variable));
    if s.arg_count(variable) > 1 {
        s.push_args(local, &[s.arg(variable, 1)]);
    }
    if s.nodes[local].notes == 0 {
        s.nodes[local].notes = s.nodes[variable].notes;
    }
    s.nodes[local].flags |= s.nodes[variable].flags & flag::DECORATIONS;
    local
}
