//! Functions: the one that is proved, and the calls that are followed.

use spirv::{Decoration, Op};

use super::{Evaluator, MAX_NESTING};
use crate::module::{Id, Inst};
use crate::prove::declarations::{self, held, mark};
use crate::prove::terms::{FALSE, Kind, NONE, POINTER, STATE, TRUE, Term, tag};
use crate::table::Span;

impl Evaluator<'_> {
    pub(super) fn run_root(&mut self, function: Id, is_exported: bool) -> Term {
        let module = self.module;
        let number = self.scratch.order.position(function);
        let signature = self.terms.mark();
        self.terms
            .push(self.declared.entry(module.type_of(function)).layout);
        let mut count = 0;
        for at in self.parameters(number) {
            let parameter = &self.insts[at as usize];
            if !matches!(parameter.op, Op::FunctionParameter) {
                continue;
            }
            let ty = *self.declared.entry(parameter.ty);
            let pointee = declarations::pointee(module, parameter.ty);
            let decorations = (self.declared).decoration_term(self.terms, module, parameter.id);
            self.terms.push_words(&[
                ty.layout.0,
                self.declared.entry(pointee).layout.0,
                decorations.0,
            ]);
            let symbol = self.terms.leaf(Kind::Symbol, count, 1, ty.term);
            count += 1;
            let value = self.terms.as_value(symbol);
            self.declared.set(parameter.id, value);
        }
        if is_exported {
            let decorations = self.declared.decoration_term(self.terms, module, function);
            self.terms
                .push_words(&[decorations.0, self.purity(function)]);
        }
        let signature = self.terms.finish(Kind::Words, 0, NONE, signature);
        let result = self.run_function(number);
        self.out.discarded = match &self.ended {
            Some(ended) => ended.guard,
            None => FALSE,
        };
        if self.guard != FALSE && !self.terms.has_failed() {
            let mark = self.terms.mark();
            self.terms.push(signature);
            self.terms.push(result);
            self.push_outputs();
            self.push_histories();
            let end = self.terms.finish(Kind::Op, tag::END, STATE, mark);
            self.end(end);
        }
        let Some(ended) = self.ended.take().filter(|it| it.guard == TRUE) else {
            return self.terms.give_up("malformed module");
        };
        let end = ended.values[0];
        self.recycle(ended.values);
        end
    }

    /// The places of a function's parameters, and of any lines between them.
    pub(super) fn parameters(&self, number: u32) -> Span<u32> {
        let first = self.module.functions[number as usize].first + 1;
        let mut end = first;
        while matches!(
            self.insts[end as usize].op,
            Op::FunctionParameter | Op::Line | Op::NoLine
        ) {
            end += 1;
        }
        Span::new(first, end)
    }

    pub(super) fn call(&mut self, inst: &Inst) -> Term {
        let function = self.word(inst, 0);
        let number = self.scratch.order.position(function);
        if self.module.functions[number as usize].blocks.is_empty() {
            return self.effect(inst);
        }
        let (outer, mut pointers) = (self.scratch.arguments.len(), 0u32);
        for at in self.parameters(number) {
            let parameter = &self.insts[at as usize];
            if !matches!(parameter.op, Op::FunctionParameter) {
                continue;
            }
            let argument = self.word(inst, 1 + self.scratch.arguments.len() - outer);
            let (mut value, marks) = (
                self.value(argument),
                self.declared.entry(parameter.id).marks,
            );
            if marks & mark::OTHER != 0 {
                self.check_local_decorations(parameter.id);
            }
            if marks & mark::RESTRICT != 0 {
                self.note_restricted(value, inst.id);
            }
            if marks & mark::RELAXED != 0 {
                value = self.terms.relax(value, held(marks));
            }
            if self.terms.ty(value) == POINTER {
                pointers = pointers.wrapping_mul(0x9E37_79B1) ^ value.0;
            }
            self.declared.set(parameter.id, value);
            self.scratch.arguments.push((parameter.id, argument));
        }
        std::mem::swap(&mut self.pointers, &mut pointers);
        let mut result = self.run_function(number);
        self.pointers = pointers;
        self.scratch.arguments.truncate(outer);
        self.note_purity(function, result, inst.id);
        let marks = self.declared.entry(function).marks;
        if marks & mark::RELAXED != 0 {
            result = self.terms.relax(result, held(marks));
        }
        result
    }

    /// Gives up on a function, a local variable or a parameter with a decoration that could change what it does.
    pub(super) fn check_local_decorations(&mut self, id: Id) {
        use Decoration::*;
        let is_function = self.module.def(id).is_some_and(|it| it.op == Op::Function);
        let is_harmless = |(_, words): (u32, &[u32])| {
            (is_function && [LinkageAttributes as u32, FuncParamAttr as u32].contains(&words[0]))
                || matches!(
                    Decoration::from_u32(words[0]),
                    Some(
                        RelaxedPrecision
                            | NoContraction
                            | NonUniform
                            | NonWritable
                            | NonReadable
                            | Aliased
                            | AliasedPointer
                            | Restrict
                            | RestrictPointer
                            | Alignment
                    )
                )
        };
        if !self.declared.decorations(self.module, id).all(is_harmless) {
            self.terms.give_up("unsupported decoration");
        }
    }

    /// Runs a function whose parameters have their values, and gives its result.
    fn run_function(&mut self, number: u32) -> Term {
        let Some((start, end)) = self.scratch.order.of(self.module, number) else {
            return self.terms.give_up("unstructured loop");
        };
        // Recursion ends here too, since nothing else bounds it.
        if self.nesting == MAX_NESTING || self.scratch.running[number] {
            return self.terms.give_up("nested too deeply");
        }
        let id = self.module.functions[number as usize].id;
        if self.declared.entry(id).marks & mark::OTHER != 0 {
            self.check_local_decorations(id);
        }
        self.nesting += 1;
        self.scratch.running[number] = true;
        let (slots, outer, trial) = (
            self.state.len(),
            self.returned.take(),
            std::mem::take(&mut self.trial),
        );
        let first = *self.scratch.order.place(start);
        let relaxed = self.scratch.relaxed_slots.len();
        self.run_block(&first);
        self.run_places(start + 1, end);
        self.scratch.relaxed_slots.truncate(relaxed);
        self.scratch.running[number] = false;
        (self.nesting, self.trial) = (self.nesting - 1, trial);
        let Some(mut returned) = std::mem::replace(&mut self.returned, outer) else {
            self.guard = FALSE;
            return NONE;
        };
        let result = returned.values.pop().unwrap_or(NONE);
        returned.values.truncate(slots);
        self.resume(returned);
        result
    }
}
