//! Passes by value what a function only reads through a pointer, and drops the parameters that it never uses.
//!
//! Front ends pass every argument in a variable. While a function is not inlined, that keeps the variable in memory
//! on both sides of the call.

use spirv::{Op, StorageClass};

use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Marks, Shader, Table, flag};

/// How a function uses a parameter, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Never,
    Loaded,
    Other,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Signatures {
    /// Each parameter's place in `uses`.
    places: Marks,
    uses: Table<Use>,
    /// Where each function's parameters start in `uses`.
    starts: Table<u32>,
    calls: Vec<Id>,
}

impl Signatures {
    pub fn run(&mut self, s: &mut Shader) {
        if s.functions.count() < 2 || !s.features.structured {
            return;
        }
        self.places.clear();
        self.uses.clear();
        self.starts.clear();
        self.calls.clear();
        for function in 0..s.functions.count() {
            self.survey(s, function);
        }
        for at in 0..self.calls.len() {
            self.check_aliasing(s, self.calls[at]);
        }
        for &call in &self.calls {
            self.rewrite_call(s, call);
        }
        for function in 0..s.functions.count() {
            self.rewrite_function(s, function);
        }
    }

    fn survey(&mut self, s: &mut Shader, function: u32) {
        let found = &s.functions[function];
        self.starts.push(self.uses.count());
        for parameter in s.block_nodes(found.id) {
            let is_fixed = found.is_root || found.entry == 0 || s.has(parameter, flag::DECORATED);
            self.places.set(
                parameter,
                self.uses
                    .add(if is_fixed { Use::Other } else { Use::Never }),
            );
        }
        s.each_node(function, |s, id| {
            let node = &s.nodes[id];
            if matches!(node.op, Op::FunctionCall) {
                self.calls.push(id);
            }
            for at in (0..node.len as u32).filter(|&at| node.ids.has(at as usize)) {
                let root = s.root(s.value(id, at));
                if let Some(place) = self.places.get(root) {
                    let reads = at == 0 && (matches!(node.effect, Effect::Load) || node.is_chain());
                    let is_copyable = s.is_local_pointer(root)
                        && s.is_plain_data(s.pointee(root))
                        && !s.has(s.pointee(root), flag::ADDRESS);
                    let is_indexed = node.is_chain()
                        && is_copyable
                        && s.is_aggregate(s.pointee(root))
                        && (1..node.len as u32).any(|at| s.index_value(s.value(id, at)).is_none());
                    let is_loaded = is_copyable
                        && !is_indexed
                        && (reads || matches!(node.effect, Effect::Debug));
                    self.uses[place] =
                        self.uses[place].max(if is_loaded { Use::Loaded } else { Use::Other });
                }
            }
        });
    }

    /// The callee could change a variable through one parameter before it reads it through another.
    fn check_aliasing(&mut self, s: &Shader, call: Id) {
        let start = self.starts[s.callee(call)];
        let pointers =
            || (1..s.arg_count(call)).filter(|&at| s.is_local_pointer(s.value(call, at)));
        let root = |at: u32| s.root(s.value(call, at));
        let may_alias = |a: Id, b: Id| {
            a == b || !(matches!(s.op(a), Op::Variable) || matches!(s.op(b), Op::Variable))
        };
        let is_exotic = |id: Id| !matches!(s.op(id), Op::Variable | Op::FunctionParameter);
        for at in pointers() {
            if self.uses[start + at - 1] == Use::Loaded
                && pointers().any(|other| {
                    other != at
                        && (may_alias(root(at), root(other))
                            || is_exotic(root(at))
                            || is_exotic(root(other)))
                })
            {
                self.uses[start + at - 1] = Use::Other;
            }
        }
    }

    fn rewrite_call(&self, s: &mut Shader, call: Id) {
        let start = self.starts[s.callee(call)];
        if (1..s.arg_count(call)).all(|at| self.uses[start + at - 1] == Use::Other) {
            return;
        }
        // The loads must come first, and the list has no way back, so the call moves on and leaves its place.
        let (moved, mut before, mut args) = (s.copy_node(call), call, vec![s.arg(call, 0)]);
        for at in 1..s.arg_count(call) {
            let argument = s.value(call, at);
            match self.uses[start + at - 1] {
                Use::Never => {}
                Use::Loaded => {
                    before = s.make_after(before, Op::Load, s.pointee(argument), &[argument]);
                    args.push(before);
                }
                Use::Other => args.push(argument),
            }
        }
        s.set_args(moved, &args);
        s.link_after(before, moved);
        s.replace(call, moved);
    }

    fn rewrite_function(&self, s: &mut Shader, function: u32) {
        let (id, entry, signature) = (
            s.functions[function].id,
            s.functions[function].entry,
            s.functions[function].signature,
        );
        let parameters: Vec<Id> = s.block_nodes(id).collect();
        let uses = &self.uses.as_slice()[self.starts[function] as usize..][..parameters.len()];
        if uses.iter().all(|&found| found == Use::Other) {
            return;
        }
        let (mut last, mut types) = (id, vec![s.ty(id)]);
        for (&old, &found) in parameters
            .iter()
            .zip(uses)
            .filter(|(_, found)| **found != Use::Never)
        {
            let mut parameter = old;
            if found == Use::Loaded {
                parameter = s.copy_node(old);
                s.nodes[parameter].ty = s.pointee(old);
                s.rewrite(old, Op::Variable, &[StorageClass::Function as u32]);
                s.functions[function].locals.push(old);
                s.make_after(entry, Op::Store, 0, &[old, parameter]);
            }
            (s.nodes[last].next, last) = (parameter, parameter);
            types.push(s.ty(parameter));
        }
        s.nodes[last].next = 0;
        let ty = s.intern(Op::TypeFunction, 0, &types);
        s.set_arg(signature, 1, ty);
    }
}
