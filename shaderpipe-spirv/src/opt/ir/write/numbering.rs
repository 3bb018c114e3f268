//! Gives ids their numbers in the output, as they are first needed.

use spirv::Op;

use crate::module::Id;
use crate::opt::ir::{List, Node, Shader, Value, flag};

#[derive(Debug, Default)]
pub(super) struct Numbering {
    /// Each node's id in the output, or zero.
    pub numbers: List<Id>,
    pub bound: Id,
    /// The numbered nodes that are global, or are functions, or have names or decorations.
    pub needed: List<Value>,
}

impl Numbering {
    pub fn reset(&mut self, s: &Shader) {
        self.numbers.reset_to_zeros(s.nodes.len());
        self.needed.clear();
        self.bound = 1;
    }

    /// The number of an id, or of what has replaced it.
    #[inline(always)]
    pub fn number(&mut self, s: &Shader, id: u32) -> Id {
        match self.numbers[id] {
            0 => self.assign(s, Value(id)),
            number => number,
        }
    }

    #[inline(never)]
    fn assign(&mut self, s: &Shader, alias: Value) -> Id {
        let id = s.resolve(alias);
        let number = self.define(id, &s[id]);
        self.numbers[alias.0] = number;
        number
    }

    /// The number of an id that nothing has replaced.
    #[inline(always)]
    pub fn define(&mut self, id: Value, node: &Node) -> Id {
        let slot = &mut self.numbers[id.0];
        if *slot != 0 {
            return *slot;
        }
        *slot = self.bound;
        if node.annotations != 0
            || node.has(flag::GLOBAL | flag::DECORATIONS)
            || node.is(Op::Function)
        {
            self.needed.push(id);
        }
        self.fresh()
    }

    #[inline(always)]
    pub fn fresh(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }
}
