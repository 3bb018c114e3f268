//! Capabilities, extensions and entry points.

use spirv::{Capability, ExecutionMode, ExecutionModel, Op};

use super::{Func, Shader, Value};
use crate::binary;

impl Shader {
    /// Keeps the capabilities and the extensions that the two functions accept.
    pub fn retain_declarations(
        &mut self,
        capability: impl Fn(u32) -> bool,
        extension: impl Fn(&str) -> bool,
    ) {
        let mut preamble = std::mem::take(&mut self.preamble);
        preamble.retain(|id| match self.op(id) {
            Op::Capability => capability(self.word(id, 0)),
            Op::Extension => extension(&binary::read_string(self.words(id)).0),
            _ => true,
        });
        self.preamble = preamble;
    }

    /// Each `OpEntryPoint`, with its function.
    pub fn entry_points(&self) -> Vec<(Value, Func)> {
        let entry_points = self
            .preamble
            .iter()
            .filter(|&id| self.is(id, Op::EntryPoint));
        entry_points
            .map(|id| (id, self.function_of(Value(self.word(id, 1)))))
            .collect()
    }

    pub fn has_entry_point(&self, model: ExecutionModel) -> bool {
        self.preamble
            .iter()
            .any(|id| self.is(id, Op::EntryPoint) && self.word(id, 0) == model as u32)
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.preamble
            .iter()
            .any(|id| self.is(id, Op::Capability) && self.word(id, 0) == capability as u32)
    }

    /// The largest number that any entry point gives with `mode`.
    pub fn largest_mode(&self, mode: ExecutionMode) -> Option<u32> {
        self.preamble
            .iter()
            .filter(|&id| self.is(id, Op::ExecutionMode) && self.word(id, 1) == mode as u32)
            .map(|id| self.word(id, 2))
            .max()
    }

    /// Lists `new` in each interface that lists `old`, in its place.
    pub fn replace_in_interfaces(&mut self, old: Value, new: &[Value]) {
        for (entry_point, _) in self.entry_points() {
            let replaced = |&variable: &u32| {
                if variable == old.0 {
                    new.iter().map(|id| id.0).collect()
                } else {
                    vec![variable]
                }
            };
            self.set_interface(
                entry_point,
                self.interface(entry_point)
                    .iter()
                    .flat_map(replaced)
                    .collect(),
            );
        }
    }

    /// Keeps in an entry point's interface the variables that `keeps` accepts.
    pub fn retain_interface(&mut self, entry_point: Value, keeps: impl Fn(&Self, Value) -> bool) {
        let kept = self
            .interface(entry_point)
            .iter()
            .filter(|&&variable| keeps(self, Value(variable)));
        self.set_interface(entry_point, kept.copied().collect());
    }

    fn set_interface(&mut self, entry_point: Value, variables: Vec<u32>) {
        let words = self.words(entry_point);
        let head = &words[..words.len() - self.interface(entry_point).len()];
        self.set_words(
            entry_point,
            &[head, &variables].concat(),
            self[entry_point].ids.0,
        );
    }

    /// The variables that an `OpEntryPoint` lists.
    pub(super) fn interface(&self, entry_point: Value) -> &[u32] {
        let words = self.words_from(entry_point, 2);
        &words[binary::string_words(words)..]
    }
}
