//! Passes by value what a function only reads through a pointer, and drops the parameters that it never uses.
//!
//! Front ends pass every argument in a variable. While a function is not inlined, that keeps the variable in memory
//! on both sides of the call.

use spirv::{Op, StorageClass};

use super::Context;
use crate::error::Result;
use crate::opt::analysis::alias;
use crate::opt::ir::views::{Call, Chain};
use crate::opt::ir::{Cursor, Form, Func, List, Marks, Shader, Value, flag};
use crate::opt::semantics::Effect;

/// How a function uses a parameter, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Never,
    Loaded,
    Other,
}

#[derive(Default)]
struct Signatures {
    /// Each parameter's place in `usages`.
    places: Marks<Value>,
    usages: List<Usage>,
    calls: List<Value>,
}

pub(super) fn run(cx: &mut Context) -> Result<()> {
    let (s, mut signatures) = (&mut cx.s, Signatures::default());
    if s.function_count() > 1 && s.features.structured {
        s.functions()
            .for_each(|function| signatures.find_usages(s, function));
        for at in signatures.calls.keys() {
            signatures.check_aliasing(s, Call(signatures.calls[at]));
        }
        signatures
            .calls
            .iter()
            .for_each(|call| signatures.rewrite_call(s, Call(call)));
        s.functions()
            .for_each(|function| signatures.rewrite_function(s, function));
    }
    Ok(())
}

impl Signatures {
    fn usage(&self, parameter: Value) -> Usage {
        self.usages[self.places.get_or(parameter, 0)]
    }

    fn find_usages(&mut self, s: &mut Shader, function: Func) {
        let found = &s[function];
        let is_fixed =
            found.is_root || found.entry.is_none() || s.has(found.definition, flag::NO_INLINE);
        for parameter in found.parameters.iter() {
            let usage = if is_fixed || s.has(parameter, flag::SEALED) {
                Usage::Other
            } else {
                Usage::Never
            };
            self.places.set(parameter, self.usages.push(usage));
        }
        s.for_each_inst(function, |s, inst| {
            let node = &s[inst];
            if node.is(Op::FunctionCall) {
                self.calls.push(inst);
            }
            for (at, operand) in s.operands(inst).enumerate() {
                let root = alias::root(s, operand);
                let Some(place) = self.places.get(root) else {
                    continue;
                };
                let reads = at == 0 && (matches!(node.effect, Effect::Load) || node.is_chain());
                let is_copyable = s.is_local_pointer(root)
                    && s.is_plain_data(s.pointee(root))
                    && !s.has(s.pointee(root), flag::ADDRESS);
                let is_indexed = node.is_chain()
                    && is_copyable
                    && s.is_aggregate(s.pointee(root))
                    && Chain(inst)
                        .indices(s)
                        .values(s)
                        .any(|index| s.index_value(index).is_none());
                let is_loaded = is_copyable && !is_indexed && (reads || node.is_debug());
                self.usages[place] = self.usages[place].max(if is_loaded {
                    Usage::Loaded
                } else {
                    Usage::Other
                });
            }
        });
    }

    /// The callee could change a variable through one parameter before it reads it through another.
    fn check_aliasing(&mut self, s: &Shader, call: Call) {
        let pairs = || {
            s[call.callee(s)]
                .parameters
                .iter()
                .zip(call.arguments(s).values(s))
        };
        let pointers = || pairs().filter(|&(_, argument)| s.is_local_pointer(argument));
        for (parameter, argument) in pointers() {
            if self.usage(parameter) == Usage::Loaded
                && pointers()
                    .any(|other| other.0 != parameter && alias::may_alias(s, argument, other.1))
            {
                self.usages[self.places.get_or(parameter, 0)] = Usage::Other;
            }
        }
    }

    fn rewrite_call(&self, s: &mut Shader, call: Call) {
        let callee = call.callee(s);
        let usages: Vec<Usage> = s[callee]
            .parameters
            .iter()
            .map(|parameter| self.usage(parameter))
            .collect();
        if usages.iter().all(|&usage| usage == Usage::Other) {
            return;
        }
        let mut arguments = Vec::new();
        for (usage, argument) in usages.into_iter().zip(call.arguments(s)) {
            let pointer = s.get(argument);
            match usage {
                Usage::Never => {}
                Usage::Loaded => {
                    let load = Cursor::before(call.0).insert(
                        s,
                        s.pointee(pointer),
                        Form::Load { pointer },
                    );
                    arguments.push(load);
                }
                Usage::Other => arguments.push(pointer),
            }
        }
        s.rewrite(
            call.0,
            Form::Call {
                callee,
                arguments: &arguments,
            },
        );
    }

    fn rewrite_function(&self, s: &mut Shader, function: Func) {
        if s[function]
            .parameters
            .iter()
            .all(|parameter| self.usage(parameter) == Usage::Other)
        {
            return;
        }
        for old in std::mem::take(&mut s[function].parameters).iter() {
            let parameter = match self.usage(old) {
                Usage::Never => continue,
                Usage::Other => old,
                // The pointer becomes a variable, which mem2reg then removes.
                Usage::Loaded => {
                    let by_value = s.duplicate(old);
                    s[by_value].ty = s.pointee(old);
                    s.rewrite(old, Form::Variable(StorageClass::Function));
                    s[function].locals.push(old);
                    Cursor::top(s, s[function].entry).store(s, old, by_value);
                    by_value
                }
            };
            s[function].parameters.push(parameter);
        }
        s.retype_function(function);
    }
}
