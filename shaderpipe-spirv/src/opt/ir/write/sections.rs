//! What lies outside functions.

use spirv::{Decoration, Op};

use super::Writer;
use crate::binary::{self, first_word};
use crate::grammar::ExtSet;
use crate::module::Id;
use crate::opt::ir::debug::{self, Source};
use crate::opt::ir::{Location, Node, Shader, Value, flag};
use crate::opt::passes::Pass;

/// The decorations that nodes carry as flags alone.
const FLAG_DECORATIONS: [(u32, Decoration); 3] = [
    (flag::RELAXED, Decoration::RelaxedPrecision),
    (flag::NO_CONTRACTION, Decoration::NoContraction),
    (flag::NON_UNIFORM, Decoration::NonUniform),
];

const REFLECTION_EXTENSIONS: [&str; 2] = ["SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"];
const NON_SEMANTIC_EXTENSION: &str = "SPV_KHR_non_semantic_info";

impl Writer {
    pub(super) fn preamble(&mut self, s: &Shader) {
        let strips = self.passes.has(Pass::StripDebug) || self.passes.has(Pass::StripNonSemantic);
        for id in s.preamble.iter() {
            match s.op(id) {
                Op::ExtInstImport | Op::String if self.numbering.numbers[id.0] == 0 => {}
                Op::Extension
                    if strips && self.is_stripped(s, &binary::read_string(s.words(id)).0) => {}
                // It follows the names.
                Op::ModuleProcessed => {}
                Op::EntryPoint => {
                    let (start, variables) = (self.out.len(), s.interface(id));
                    let head = Node {
                        len: s[id].len - variables.len() as u16,
                        ..s[id]
                    };
                    self.emit(s, &head, 0);
                    for &variable in variables {
                        if self.numbering.numbers[variable] != 0 {
                            self.out.push(self.numbering.numbers[variable]);
                        }
                    }
                    self.out[start] = first_word(head.opcode, (self.out.len() - start) as usize);
                }
                _ => self.inst(s, id),
            }
        }
    }

    fn is_stripped(&self, s: &Shader, extension: &str) -> bool {
        let is_unused =
            |&(id, set): &(Id, ExtSet)| !set.is_non_semantic() || self.numbering.numbers[id] == 0;
        // The first of these also provides OpDecorateString, but only reflection uses that in a shader.
        (self.passes.has(Pass::StripNonSemantic) && REFLECTION_EXTENSIONS.contains(&extension))
            || (extension == NON_SEMANTIC_EXTENSION && s.imports.iter().all(is_unused))
    }

    /// Writes the names, then the decorations.
    pub(super) fn annotations(&mut self, s: &Shader) {
        self.decorations.clear();
        for id in self.numbering.needed.iter() {
            let (node, number) = (&s[id], self.numbering.numbers[id.0]);
            if node.has(flag::DECORATIONS & !flag::SEALED) {
                for (_, decoration) in FLAG_DECORATIONS.iter().filter(|row| node.has(row.0)) {
                    self.decorations.extend(&[
                        first_word(Op::Decorate as u16, 3),
                        number,
                        *decoration as u32,
                    ]);
                }
            }
            let mut link = node.annotations;
            while link != 0 {
                let found = &s.annotations[link];
                let section = if found.is_name() {
                    &mut self.out
                } else {
                    &mut self.decorations
                };
                let (count, words) = (found.len as u32 + 2, s.annotation_words(found));
                let start = section.claim(count, 0);
                if let [first, target, out @ ..] = section.run_mut(start, count) {
                    (*first, *target) = (first_word(found.op as u16, count as usize), number);
                    let mut at = 0;
                    while at < words.len() && at < out.len() {
                        out[at] = words[at];
                        at += 1;
                    }
                    at = found.first_id() as usize;
                    while at < out.len() {
                        out[at] = self.numbering.numbers[out[at]];
                        at += 1;
                    }
                }
                link = found.next;
            }
        }
        for id in s.preamble.iter() {
            if s.is(id, Op::ModuleProcessed) {
                self.inst(s, id);
            }
        }
        self.out.extend(self.decorations.as_slice());
    }

    /// Writes those of `ids` that are needed.
    pub(super) fn globals(&mut self, s: &Shader, mut ids: &[Value]) {
        (self.source, self.location) = (Source::default(), Location::NONE);
        while let &[id, ref rest @ ..] = ids {
            ids = rest;
            let node = &s[id];
            let is_live = match node.op {
                Op::TypeForwardPointer => self.numbering.numbers[s.word(id, 0)] != 0,
                _ => {
                    !node.is_removed()
                        && (self.numbering.numbers[id.0] != 0 || !node.has(flag::RESULT))
                }
            };
            if !is_live {
                continue;
            }
            if node.location != self.location {
                self.location = node.location;
                self.locate(
                    s,
                    Source {
                        scope: Value::NONE,
                        ..s.debug.sources[node.location]
                    },
                );
            }
            if node.is_debug() {
                self.forget_dead_subjects(s, id);
            }
            self.own_inst(s, id, node);
        }
        self.locate(s, Source::default());
    }

    /// Makes each variable or function that only debug information names a DebugInfoNone.
    fn forget_dead_subjects(&mut self, s: &Shader, id: Value) {
        for subject in s.operands(id) {
            if self.numbering.numbers[subject.0] == 0 {
                if self.debug_none == 0 {
                    self.debug_none = self.debug_marker(s, id, debug::INFO_NONE);
                }
                self.numbering.numbers[subject.0] = self.debug_none;
            }
        }
    }

    /// Writes a debug instruction with no operands, in the same set as `like`, and gives its id.
    pub(super) fn debug_marker(&mut self, s: &Shader, like: Value, number: u32) -> Id {
        let (ty, set, id) = (
            self.number(s, s.ty(like)),
            self.number(s, Value(s.word(like, 0))),
            self.numbering.fresh(),
        );
        self.out
            .extend(&[first_word(Op::ExtInst as u16, 5), ty, id, set, number]);
        id
    }
}
