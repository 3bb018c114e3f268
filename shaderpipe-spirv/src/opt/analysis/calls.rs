//! The call graph, as the module was read.

use crate::opt::ir::{Func, List, Shader, Table};

/// The calls to one function.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Calls {
    pub count: u32,
    pub is_recursive: bool,
    is_seen: bool,
    is_open: bool,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct CallGraph {
    pub calls: Table<Func, Calls>,
    /// The functions that matter, each after those that it calls.
    pub order: List<Func>,
    /// The open functions, each with how many of its callees have been visited.
    stack: List<(Func, u32)>,
}

impl CallGraph {
    /// Starts from the roots, or with `all`, from every function.
    pub fn build(&mut self, s: &Shader, all: bool) {
        self.calls.reset(s.function_count(), Calls::default());
        self.order.clear();
        for root in s.functions() {
            if all || s[root].is_root {
                self.open(root);
            }
            while let Some((function, visited)) = self.stack.pop() {
                if visited == s[function].callees.len() {
                    self.calls[function].is_open = false;
                    self.order.push(function);
                    continue;
                }
                self.stack.push((function, visited + 1));
                let callee = s[function].callees[visited];
                let calls = &mut self.calls[callee];
                calls.count += 1;
                calls.is_recursive |= calls.is_open;
                self.open(callee);
            }
        }
    }

    fn open(&mut self, function: Func) {
        let calls = &mut self.calls[function];
        if !calls.is_seen {
            (calls.is_seen, calls.is_open) = (true, true);
            self.stack.push((function, 0));
        }
    }
}
