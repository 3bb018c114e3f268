//! Functions, and the lines and scopes within them.

use spirv::Op;

use super::Writer;
use crate::binary::first_word;
use crate::opt::ir::debug::{self, Debug, Source};
use crate::opt::ir::views::Chain;
use crate::opt::ir::{Block, BlockData, Func, Location, Node, Shader, Value, flag};

impl Writer {
    pub(super) fn function(&mut self, s: &Shader, function: Func) {
        let function = &s[function];
        let line = s.debug.sources[s[function.definition].location].line;
        if s.is(line, Op::Line) {
            self.emit(s, &s[line], 0);
        }
        self.inst(s, function.definition);
        for parameter in function.parameters.iter() {
            self.inst(s, parameter);
        }
        for block in function.order.iter() {
            let number = self.number(s, block);
            self.out.push(first_word(Op::Label as u16, 2));
            self.out.push(number);
            if block == function.entry {
                for local in function.locals.iter() {
                    if !s[local].is_removed() {
                        self.inst(s, local);
                    }
                }
            }
            self.block(s, block);
        }
        self.out.push(first_word(Op::FunctionEnd as u16, 1));
    }

    #[inline(never)]
    fn block(&mut self, s: &Shader, block: Block) {
        (self.source, self.location) = (Source::default(), Location::NONE);
        for inst in s.insts(block) {
            let node = &s[inst];
            if node.is_debug() && is_void_declare(s, inst) {
                continue;
            }
            if !node.is(Op::Phi) {
                self.follow_location(s, node);
            }
            if node.is_chain() {
                for index in Chain(inst).indices(s) {
                    self.has_negative_index |= s.is_negative(s.get(index));
                }
            }
            self.own_inst(s, inst, node);
        }
        let data = s.block(block);
        self.follow_location(s, &s[data.terminator]);
        if !data.kind.is_none() {
            self.merge(s, data);
        }
        self.inst(s, data.terminator);
    }

    fn merge(&mut self, s: &Shader, data: &BlockData) {
        let (op, labels) = if data.kind.is_loop() {
            (Op::LoopMerge, 2)
        } else {
            (Op::SelectionMerge, 1)
        };
        let hints = if data.hints.is_none() {
            &[0]
        } else {
            s.words_from(data.hints, labels as u32)
        };
        self.out
            .push(first_word(op as u16, 1 + labels + hints.len()));
        for &label in &[data.merge, data.continue_target][..labels] {
            let number = self.number(s, label);
            self.out.push(number);
        }
        self.out.push(hints[0]);
        if hints.len() > 1 {
            self.out.extend(&hints[1..]);
        }
    }

    #[inline(always)]
    fn follow_location(&mut self, s: &Shader, node: &Node) {
        if node.location != self.location && node.location.is_some() {
            self.location = node.location;
            self.locate(s, s.debug.sources[node.location]);
        }
    }

    /// Writes what it takes to be at `wanted`.
    pub(super) fn locate(&mut self, s: &Shader, wanted: Source) {
        let current = std::mem::replace(&mut self.source, wanted);
        for (old, new, none) in [
            (current.scope, wanted.scope, debug::NO_SCOPE),
            (current.line, wanted.line, debug::NO_LINE),
        ] {
            if new.is_some() && (!s.is(old, s.op(new)) || !s.have_same_operands(old, new)) {
                let result = if s.has(new, flag::RESULT) {
                    self.numbering.fresh()
                } else {
                    0
                };
                self.emit(s, &s[new], result);
            } else if new.is_none() && s.is(old, Op::Line) {
                self.out.push(first_word(Op::NoLine as u16, 1));
            } else if new.is_none() && old.is_some() {
                self.debug_marker(s, old, none);
            }
        }
    }
}

/// Whether `inst` is a DebugDeclare whose variable has become something that cannot be declared.
fn is_void_declare(s: &Shader, inst: Value) -> bool {
    let is_variable =
        |subject: Value| matches!(s.op(subject), Op::Variable | Op::FunctionParameter);
    Debug(inst).is_declare(s) && !Debug(inst).subject(s).is_some_and(is_variable)
}
