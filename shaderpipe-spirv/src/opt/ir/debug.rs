//! Source locations and the debug instructions that follow variables.
//!
//! Line and scope instructions are not in any block. Each node names its location, and the writer puts them back, so
//! that they never stand in a pass's way.

use spirv::Op;

use super::{Location, Marks, Shader, Table, Uses, Value, flag};
use crate::grammar::ExtSet;
use crate::opt::semantics::Effect;

/// Instruction numbers, which the three debug sets share.
pub(super) const INFO_NONE: u32 = 0;
pub(super) const SCOPE: u32 = 23;
pub(super) const NO_SCOPE: u32 = 24;
const INLINED_AT: u32 = 25;
const DECLARE: u32 = 28;
const VALUE: u32 = 29;
const FUNCTION_DEFINITION: u32 = 101;
pub(super) const LINE: u32 = 103;
pub(super) const NO_LINE: u32 = 104;

/// The operand of a DebugDeclare or DebugValue that is the variable or the value.
const SUBJECT: u32 = 3;
/// The id operands of an extended instruction: all but its number.
const ALL_BUT_NUMBER: u32 = !2;

/// A view of a debug instruction. Its questions take any instruction.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Debug(pub Value);

impl Debug {
    #[inline(always)]
    fn is(self, s: &Shader, number: u32) -> bool {
        s[self.0].is_debug() && s.word(self.0, 1) == number
    }

    #[inline(always)]
    pub fn is_declare(self, s: &Shader) -> bool {
        self.is(s, DECLARE)
    }

    pub fn is_function_definition(self, s: &Shader) -> bool {
        self.is(s, FUNCTION_DEFINITION)
    }

    /// The variable of a DebugDeclare, or the value of a DebugValue.
    #[inline(always)]
    pub fn subject(self, s: &Shader) -> Option<Value> {
        if self.is(s, DECLARE) || self.is(s, VALUE) {
            Some(s.resolve(Value(s.word(self.0, SUBJECT))))
        } else {
            None
        }
    }

    pub fn set_subject(self, s: &mut Shader, subject: Value) {
        s.set_word(self.0, SUBJECT, subject.0);
    }

    /// The expression and the indices that follow the subject.
    pub fn qualifiers(self, s: &Shader) -> Uses {
        s.uses_from(self.0, SUBJECT + 1)
    }

    /// A DebugValue, in no block yet, that gives `value` to the variable of this DebugDeclare.
    pub fn with_value(self, s: &mut Shader, value: Value) -> Value {
        let copy = s.duplicate(self.0);
        s.set_word(copy, 1, VALUE);
        Self(copy).set_subject(s, value);
        copy
    }

    /// A DebugDeclare, in no block yet, which says that `piece` is member `index` of this one's variable. The older
    /// sets cannot say that.
    pub fn with_piece(self, s: &mut Shader, piece: Value, index: u32) -> Option<Value> {
        if !self.is_declare(s) || s.has_literal_lines(self.0) {
            return None;
        }
        let (copy, number) = (s.duplicate(self.0), s.debug_number(index));
        Self(copy).set_subject(s, piece);
        s.push_id(copy, number.0);
        Some(copy)
    }
}

/// What a `Location` stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Source {
    /// An `OpLine` or DebugLine, or `NONE`.
    pub line: Value,
    /// A DebugScope, or `NONE`.
    pub scope: Value,
}

#[derive(Debug, Default)]
pub(super) struct DebugInfo {
    pub sources: Table<Location, Source>,
    /// The scopes and DebugInlinedAt chains already made for the call being inlined.
    inlined: Marks<Value, Value>,
    /// The call's location, and its DebugInlinedAt once that is needed.
    call: Source,
    call_site: Value,
}

impl Shader {
    /// Starts inlining at `call`.
    pub fn begin_inlined_locations(&mut self, call: Value) {
        self.debug.inlined.clear();
        (self.debug.call, self.debug.call_site) =
            (self.debug.sources[self[call].location], Value::NONE);
    }

    /// A callee's location as it is seen from the call being inlined.
    pub fn inlined_location(&mut self, location: Location) -> Location {
        let Source { line, scope } = self.debug.sources[location];
        if scope.is_none() || self.debug.call.scope.is_none() {
            return location;
        }
        let scope = self.debug.inlined.get(scope).unwrap_or_else(|| {
            let chain = self.inlined_chain(self.words(scope).get(3).copied().map(Value));
            let copy = self.duplicate(scope);
            self.set_words(
                copy,
                &[self.word(scope, 0), SCOPE, self.word(scope, 2), chain.0],
                ALL_BUT_NUMBER,
            );
            self.debug.inlined.set(scope, copy);
            copy
        });
        let (last, inlined) = (
            Location(self.debug.sources.len() - 1),
            Source { line, scope },
        );
        if self.debug.sources[last] == inlined {
            last
        } else {
            self.debug.sources.push(inlined)
        }
    }

    /// A copy of a chain of DebugInlinedAt that ends at the call being inlined.
    fn inlined_chain(&mut self, first: Option<Value>) -> Value {
        let (mut links, mut link) = (Vec::new(), first);
        let mut outer = loop {
            // Forward references could close a cycle.
            let may_go_on = links.len() < self.globals.len() as usize;
            let Some(id) = link.filter(|&id| may_go_on && Debug(id).is(self, INLINED_AT)) else {
                break self.call_site();
            };
            if let Some(copy) = self.debug.inlined.get(id) {
                break copy;
            }
            links.push(id);
            link = self.words(id).get(4).copied().map(Value);
        };
        for &id in links.iter().rev() {
            outer = self.make_inlined_at(id, &[self.word(id, 2), self.word(id, 3), outer.0]);
            self.debug.inlined.set(id, outer);
        }
        outer
    }

    fn call_site(&mut self) -> Value {
        if self.debug.call_site.is_none() {
            let Source { line, scope } = self.debug.call;
            let number = match self.op(line) {
                Op::Line => self.word(line, 1),
                Op::ExtInst => self
                    .constant_bits(self.resolve(Value(self.word(line, 3))), 0)
                    .unwrap_or(0) as u32,
                _ => 0,
            };
            let mut words = vec![if self.has_literal_lines(scope) {
                number
            } else {
                self.debug_number(number).0
            }];
            words.extend(self.words_from(scope, 2));
            self.debug.call_site = self.make_inlined_at(scope, &words);
        }
        self.debug.call_site
    }

    /// A number as the non-semantic set wants it.
    fn debug_number(&mut self, number: u32) -> Value {
        let ty = self.unsigned_type(32);
        self.scalar_constant(ty, number.into())
    }

    /// Whether a debug instruction is from one of the older sets, whose numbers are literals.
    fn has_literal_lines(&self, inst: Value) -> bool {
        self.ext_set(self.word(inst, 0)) != Some(ExtSet::ShaderDebugInfo)
    }

    /// Makes a DebugInlinedAt in the same set as `like`.
    fn make_inlined_at(&mut self, like: Value, words: &[u32]) -> Value {
        let ids = if self.has_literal_lines(like) {
            ALL_BUT_NUMBER & !4
        } else {
            ALL_BUT_NUMBER
        };
        let id = self.make_raw(
            Op::ExtInst,
            self.ty(like),
            &[&[self.word(like, 0), INLINED_AT], words].concat(),
            ids,
        );
        (self[id].effect, self[id].flags) = (Effect::Debug, flag::RESULT | flag::GLOBAL);
        self.globals.push(id);
        id
    }
}
