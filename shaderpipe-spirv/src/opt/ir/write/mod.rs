//! The optimizer's form to words. Ids are numbered as they are first needed, and a global that is never needed is
//! dead, so numbering also finds what to leave out.

mod bodies;
mod numbering;
mod sections;

use spirv::{Op, StorageClass};

use super::debug::Source;
use super::views::Variable;
use super::{Func, List, Location, Node, NodeId, Shader, Span, Table, Value, flag};
use crate::binary::{self, MAX_ID_BOUND, first_word};
use crate::error::{Error, ErrorKind, Result};
use crate::module::Id;
use crate::opt::passes::{Pass, PassSet};
use crate::opt::plan::Plan;
use numbering::Numbering;

#[derive(Debug, Default)]
pub(in crate::opt) struct Writer {
    passes: PassSet,
    numbering: Numbering,
    /// The words being written: first the functions, and then all that goes before them.
    out: List<u32>,
    /// Each function's part of `out`.
    ranges: Table<Func, (u32, u32)>,
    decorations: List<u32>,
    /// The line and scope that the words written last are under.
    source: Source,
    location: Location,
    /// The DebugInfoNone that stands for variables and functions that are gone.
    debug_none: Id,
    /// Whether the words written last have a negative constant index.
    pub has_negative_index: bool,
}

impl Writer {
    /// The id that an id of the input was given, or zero if it was left out.
    pub fn number_of(&self, id: Id) -> Id {
        self.numbering
            .numbers
            .as_slice()
            .get(id as usize)
            .copied()
            .unwrap_or(0)
    }

    /// Writes `s`. Each function's `order` must be fresh.
    pub fn write(
        &mut self,
        s: &Shader,
        passes: PassSet,
        plan: &Plan,
        words: &mut Vec<u32>,
    ) -> Result<()> {
        self.numbering.reset(s);
        self.ranges.reset(s.function_count(), (0, 0));
        self.out.clear();
        (self.passes, self.debug_none, self.has_negative_index) = (passes, 0, false);
        self.number_roots(s, plan);
        self.number_needs(s);

        words.clear();
        words.extend_from_slice(s.pool.run(0, binary::HEADER_WORDS as u32));
        self.append(words, |writer| {
            writer.preamble(s);
            writer.annotations(s);
            writer.globals(s, s.globals.as_slice());
        });
        for function in s.functions() {
            let (start, end) = self.ranges[function];
            words.extend_from_slice(self.out.run(start, end - start));
            if !s[function].trailer.is_empty() {
                self.append(words, |writer| writer.globals(s, &s[function].trailer));
            }
        }
        words[3] = self.numbering.bound;
        if s.overflowed || self.numbering.bound > MAX_ID_BOUND {
            return Err(Error::new(
                ErrorKind::Limit,
                "the optimized module would be past SPIR-V's limits on size",
            ));
        }
        Ok(())
    }

    /// Appends to `words` what `write` adds to `out`.
    fn append(&mut self, words: &mut Vec<u32>, write: impl FnOnce(&mut Self)) {
        let start = self.out.len();
        write(self);
        words.extend_from_slice(self.out.run(start, self.out.len() - start));
    }

    #[inline(always)]
    fn number(&mut self, s: &Shader, id: impl NodeId) -> Id {
        self.numbering.number(s, id.raw())
    }

    fn number_roots(&mut self, s: &Shader, plan: &Plan) {
        let passes = self.passes;
        let drops_strings = passes.has(Pass::DeadConstants)
            || passes.has(Pass::StripDebug)
            || passes.has(Pass::StripNonSemantic);
        for id in s.preamble.iter() {
            match s.op(id) {
                Op::ExtInstImport | Op::String if !drops_strings => _ = self.number(s, id),
                Op::EntryPoint if !passes.has(Pass::DeadInterface) => {
                    for &variable in s
                        .interface(id)
                        .iter()
                        .filter(|&&variable| !s.nodes[variable].is_removed())
                    {
                        self.number(s, Value(variable));
                    }
                }
                _ => self.number_operands(s, id),
            }
        }
        for function in s.functions() {
            if s[function].is_root || !passes.has(Pass::DeadFunctions) {
                self.number(s, s[function].definition);
            }
        }
        let keeps_constants = !passes.has(Pass::DeadConstants);
        for id in s.globals.iter() {
            // Most are plain constants.
            if keeps_constants || s[id].flags & (flag::CONSTANT | flag::BUILT_IN) != flag::CONSTANT
            {
                self.number_if_root(s, id, plan);
            }
        }
        s.trailers().for_each(|id| self.number_if_root(s, id, plan));
    }

    #[inline(always)]
    fn number_if_root(&mut self, s: &Shader, id: Value, plan: &Plan) {
        let (node, keeps_constants) = (&s[id], !self.passes.has(Pass::DeadConstants));
        let is_root = match node.op {
            Op::Variable | Op::UntypedVariableKHR => {
                !self.passes.has(Pass::DeadVariables) || is_visible(s, id, plan)
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => true,
            Op::TypeForwardPointer => false,
            _ if !node.has(flag::RESULT) => return self.number_operands(s, id),
            _ if node.is_removed() => false,
            _ if keeps_constants => true,
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse
                if plan.preserve_spec_constants =>
            {
                true
            }
            _ if node.opcode == crate::grammar::newer_opcode::SPEC_CONSTANT_DATA => {
                plan.preserve_spec_constants
            }
            _ => node.ty.is_some() && node.has(flag::BUILT_IN),
        };
        if is_root {
            self.number(s, id);
        }
    }

    #[inline(always)]
    fn number_operands(&mut self, s: &Shader, id: Value) {
        let node = &s[id];
        if node.ids.0 == 0 {
            return;
        }
        let (words, mut at) = (s.pool.run(node.start, node.len as u32), 0);
        while at < words.len() {
            if node.ids.has(at)
                && !(node.is_debug() && is_weak_target(s, s.resolve(Value(words[at]))))
            {
                self.numbering.number(s, words[at]);
            }
            at += 1;
        }
    }

    /// Numbers all that the numbered nodes need, and writes the functions among them.
    fn number_needs(&mut self, s: &Shader) {
        let mut visited = 0;
        while visited < self.numbering.needed.len() {
            let id = self.numbering.needed[visited];
            visited += 1;
            let node = &s[id];
            if node.is(Op::Function) {
                let (function, start) = (s.function_of(id), self.out.len());
                self.function(s, function);
                self.ranges[function] = (start, self.out.len());
            } else if node.has(flag::GLOBAL) {
                if node.ty.is_some() {
                    self.number(s, node.ty);
                }
                self.number_operands(s, id);
                if node.location.is_some() {
                    self.number_operands(s, s.debug.sources[node.location].line);
                }
            }
            let mut link = if node.has(flag::SEALED) {
                node.annotations
            } else {
                0
            };
            while link != 0 {
                let found = &s.annotations[link];
                for at in Span::new(found.first_id(), found.len as u32) {
                    self.number(s, Value(s.pool[found.start + at]));
                }
                link = found.next;
            }
        }
    }

    /// Writes a node, with `result` as its id if it has one.
    #[inline(always)]
    fn emit(&mut self, s: &Shader, node: &Node, result: Id) {
        let head = 1 + node.ty.is_some() as u32 + (result != 0) as u32;
        let count = head + node.len as u32;
        let (start, numbering) = (self.out.claim(count, 0), &mut self.numbering);
        let (out, operands) = self.out.run_mut(start, count).split_at_mut(head as usize);
        // Without a result, this word is written again below.
        out[head as usize - 1] = result;
        out[0] = first_word(node.opcode, count as usize);
        if node.ty.is_some() {
            out[1] = numbering.number(s, node.ty.0);
        }
        let (words, mut at) = (s.pool.run(node.start, operands.len() as u32), 0);
        if let ([first, second], [new_first, new_second]) = (words, &mut *operands)
            && node.ids.0 & 3 == 3
        {
            *new_first = numbering.number(s, *first);
            *new_second = numbering.number(s, *second);
            return;
        }
        while at < words.len() && at < operands.len() {
            operands[at] = if node.ids.has(at) {
                numbering.number(s, words[at])
            } else {
                words[at]
            };
            at += 1;
        }
    }

    /// Like `inst`, for the two loops that write nearly everything. Nothing has replaced `id`.
    #[inline(always)]
    fn own_inst(&mut self, s: &Shader, id: Value, node: &Node) {
        let result = if node.has(flag::RESULT) {
            self.numbering.define(id, node)
        } else {
            0
        };
        self.emit(s, node, result);
    }

    fn inst(&mut self, s: &Shader, id: Value) {
        let node = &s[id];
        let result = if node.has(flag::RESULT) {
            self.number(s, id)
        } else {
            0
        };
        self.emit(s, node, result);
    }
}

/// Whether debug information alone should not keep `id`: a function, a variable, or one that is gone.
fn is_weak_target(s: &Shader, id: Value) -> bool {
    matches!(s.op(id), Op::Variable | Op::Function) || s[id].is_removed()
}

/// Whether a variable matters to the outside even if no code uses it.
fn is_visible(s: &Shader, variable: Value, plan: &Plan) -> bool {
    use StorageClass::*;
    s.has(variable, flag::EXPORTED)
        || match s.class_of(variable) {
            Private => false,
            // Workgroup blocks share their memory, so one's initializer clears the others too.
            Workgroup => {
                s.features.workgroup_aliasing && Variable(variable).initializer(s).is_some()
            }
            Input => plan.preserve_interface || s.shades_each_sample(variable),
            Output => !plan.drop_outputs || Variable(variable).initializer(s).is_some(),
            UniformConstant | Uniform | StorageBuffer | PushConstant => plan.preserve_bindings,
            // Ray payloads and the like are matched by their place, or named by a number.
            _ => true,
        }
}
