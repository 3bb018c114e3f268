//! Names and decorations. Those that most passes ask about are flags on the node as well, or instead.

use spirv::{Decoration, Op};

use super::{NodeId, Shader, Value, flag};
use crate::binary;

/// A name or decoration. Its operands leave out the target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Annotation {
    pub op: Op,
    pub len: u16,
    pub start: u32,
    /// The target's next annotation, or zero.
    pub next: u32,
}

impl Annotation {
    #[inline(always)]
    pub fn is_name(&self) -> bool {
        matches!(self.op, Op::Name | Op::MemberName)
    }

    #[inline(always)]
    pub fn is_of_member(&self) -> bool {
        matches!(
            self.op,
            Op::MemberName
                | Op::MemberDecorate
                | Op::MemberDecorateString
                | Op::MemberDecorateIdEXT
        )
    }

    /// Where its ids start among its operands, if it has any.
    #[inline(always)]
    pub fn first_id(&self) -> u32 {
        match self.op {
            Op::DecorateId => 1,
            Op::MemberDecorateIdEXT => 2,
            _ => self.len as u32,
        }
    }
}

impl Shader {
    /// Puts `annotation` at the front of the list of `target`.
    #[inline(always)]
    pub(super) fn attach(&mut self, target: u32, annotation: Annotation) {
        let next = self.nodes[target].annotations;
        self.nodes[target].annotations = self.annotations.push(Annotation { next, ..annotation });
    }

    fn annotate(&mut self, target: Value, op: Op, words: &[u32]) {
        let annotation = Annotation {
            op,
            len: words.len() as u16,
            start: self.pool.len(),
            next: 0,
        };
        self.pool.extend(words);
        self.attach(target.0, annotation);
    }

    /// Adds a decoration that no pass needs to know of.
    pub fn decorate(&mut self, target: Value, decoration: Decoration, parameters: &[u32]) {
        self.annotate(
            target,
            Op::Decorate,
            &[&[decoration as u32], parameters].concat(),
        );
    }

    /// Removes a decoration, and unseals `target` if that was its last.
    pub fn undecorate(&mut self, target: Value, decoration: Decoration) {
        self.retain_annotations(target, |annotation, words| {
            annotation.op != Op::Decorate || words[0] != decoration as u32
        });
        if self
            .annotations_of(target)
            .all(|annotation| annotation.is_name())
        {
            self[target].flags &= !flag::SEALED;
        }
    }

    pub fn name(&self, target: impl NodeId) -> Option<String> {
        let name = self
            .annotations_of(target)
            .find(|annotation| annotation.op == Op::Name)?;
        Some(binary::read_string(self.annotation_words(name)).0)
    }

    pub fn member_name(&self, target: impl NodeId, member: u32) -> Option<String> {
        let mut names = self
            .annotations_of(target)
            .filter(|annotation| annotation.op == Op::MemberName);
        Some(
            binary::read_string(
                names.find_map(|name| self.annotation_words(name).strip_prefix(&[member]))?,
            )
            .0,
        )
    }

    pub fn set_name(&mut self, target: Value, name: &str) {
        let mut words = Vec::new();
        binary::push_string(&mut words, name.as_bytes());
        self.retain_annotations(target, |annotation, _| !annotation.is_name());
        self.annotate(target, Op::Name, &words);
    }

    /// Changes the parameters of one of the decorations of `target`.
    pub fn redecorate(&mut self, target: Value, decoration: Decoration, parameters: &[u32]) {
        self.undecorate(target, decoration);
        self.decorate(target, decoration, parameters);
        self[target].flags |= flag::SEALED;
    }

    /// Gives `value` the names and decorations of `from`, unless it has some of its own.
    pub fn share_annotations(&mut self, value: Value, from: Value) {
        if self[value].annotations == 0 {
            self[value].annotations = self[from].annotations;
        }
        self.inherit(value, from, flag::DECORATIONS);
    }

    /// The parameters of a decoration on `target`, if it has that one.
    pub fn decoration(&self, target: impl NodeId, decoration: Decoration) -> Option<&[u32]> {
        let mut decorations = self
            .annotations_of(target)
            .filter(|found| matches!(found.op, Op::Decorate));
        decorations.find_map(|found| {
            self.annotation_words(found)
                .strip_prefix(&[decoration as u32])
        })
    }

    /// Whether an input makes its fragment shader run for each sample, which it does even if unread.
    pub fn shades_each_sample(&self, variable: Value) -> bool {
        const PER_SAMPLE: [u32; 2] = [
            spirv::BuiltIn::SampleId as u32,
            spirv::BuiltIn::SamplePosition as u32,
        ];
        let built_in = self.decoration(variable, Decoration::BuiltIn);
        matches!(built_in, Some([which]) if PER_SAMPLE.contains(which))
            || self.decoration(variable, Decoration::Sample).is_some()
    }

    /// Builds a new list, because copies of the node share the old one.
    fn retain_annotations(&mut self, target: Value, keeps: impl Fn(&Annotation, &[u32]) -> bool) {
        let kept: Vec<_> = self
            .annotations_of(target)
            .filter(|found| keeps(found, self.annotation_words(found)))
            .copied()
            .collect();
        self[target].annotations = 0;
        kept.into_iter()
            .rev()
            .for_each(|annotation| self.attach(target.0, annotation));
    }

    #[inline(always)]
    pub(super) fn annotation_words(&self, annotation: &Annotation) -> &[u32] {
        self.pool.run(annotation.start, annotation.len as u32)
    }

    pub(super) fn annotations_of(&self, target: impl NodeId) -> impl Iterator<Item = &Annotation> {
        let at = |index: u32| (index != 0).then(|| &self.annotations[index]);
        std::iter::successors(at(self.nodes[target.raw()].annotations), move |found| {
            at(found.next)
        })
    }
}
