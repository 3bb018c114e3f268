//! Rules for taking composites apart and putting them together.

use spirv::Op;

use super::{Rule, Walk};
use crate::module::Id;
use crate::opt::fold;
use crate::opt::ir::flag;

/// The longest path of indices that the rules follow.
const MAX_PATH: usize = 8;
/// How many instructions back a part is looked for.
pub(super) const MAX_STEPS: usize = 64;

impl Walk<'_> {
    /// Follows an extraction back to where its part came from.
    pub(super) fn extract(&mut self, id: Id) -> Rule {
        let (count, ty) = (self.s.arg_count(id) as usize, self.s.ty(id));
        let mut args = [0; MAX_PATH];
        let Some(args) = args.get_mut(..count) else {
            return Rule::Keep;
        };
        args.copy_from_slice(self.s.args(id));
        // The composite is `args[at]`, and the path follows it.
        let (original, mut at) = (args[0], 0);
        for _ in 0..MAX_STEPS {
            let (s, composite, path) = (&mut *self.s, args[at], &args[at + 1..]);
            let Some(&index) = path.first() else {
                return Rule::Same(composite);
            };
            if s.has(composite, flag::DECORATED) {
                break;
            }
            let (source, used) = match s.op(composite) {
                Op::Undef if s.is_plain_data(ty) => return Rule::Same(s.undef(ty)),
                Op::ConstantComposite | Op::ConstantNull => match fold::part(s, composite, index) {
                    Some(part) => (part, 1),
                    None => break,
                },
                Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle
                    if s.is_vector(s.ty(composite)) =>
                {
                    let lane = self.lane(composite, index);
                    if lane.scalar != 0 || lane.vector == 0 {
                        return Rule::Same(if lane.scalar != 0 {
                            lane.scalar
                        } else {
                            self.s.undef(ty)
                        });
                    }
                    (args[at], args[at + 1]) = (lane.vector, lane.index);
                    break;
                }
                Op::CompositeConstruct if s.member_count(s.ty(composite)).is_some() => {
                    (s.arg(composite, index), 1)
                }
                Op::CompositeInsert => match &s.args(composite)[2..] {
                    written if path.starts_with(written) => (s.arg(composite, 0), written.len()),
                    written if written.starts_with(path) => break,
                    _ => (s.arg(composite, 1), 0),
                },
                Op::CopyLogical
                    if !s.is_aggregate(ty) && !s.has(s.ty(composite), flag::STORAGE_ONLY) =>
                {
                    (s.arg(composite, 0), 0)
                }
                _ => break,
            };
            at += used;
            args[at] = source;
        }
        match &args[at..] {
            &[part] => Rule::Same(part),
            args if args[0] == original => Rule::Keep,
            args => self.rewrite(id, Op::CompositeExtract, args),
        }
    }

    pub(super) fn construct(&mut self, id: Id) -> Rule {
        let ty = self.s.ty(id);
        if self.s.member_count(ty).is_none() {
            return Rule::Keep;
        }
        match self.reassembled(id) {
            Rule::Keep if self.s.is_vector(ty) && self.convert_together(id) => {
                return Rule::Changed;
            }
            Rule::Keep if self.s.is_vector(ty) => return self.rebuild_vector(id),
            Rule::Keep => {}
            found => return found,
        }
        let (s, words) = (&mut *self.s, &mut self.state.words);
        if !s.is_plain_data(ty) || s.arg_count(id) == 0 {
            Rule::Keep
        } else if s
            .args(id)
            .iter()
            .all(|&part| matches!(s.op(part), Op::Undef))
        {
            Rule::Same(s.undef(ty))
        } else if s.args(id).iter().all(|&part| s.has(part, flag::CONSTANT)) {
            words.clear();
            words.extend_from_slice(s.args(id));
            Rule::Same(s.intern(Op::ConstantComposite, ty, words))
        } else {
            Rule::Keep
        }
    }

    /// Makes a vector of scalars that are all converted alike the conversion of a vector. Says whether it did.
    fn convert_together(&mut self, id: Id) -> bool {
        let (s, lanes) = (&*self.s, self.s.arg_count(id));
        let (first, mut sources) = (s.arg(id, 0), [0; fold::MAX_LANES]);
        let op = s.op(first);
        if !matches!(
            op,
            Op::ConvertUToF | Op::ConvertSToF | Op::FConvert | Op::UConvert | Op::SConvert
        ) || lanes != s.lanes(s.ty(id))
        {
            return false;
        }
        let (from, Some(sources)) = (s.ty(s.arg(first, 0)), sources.get_mut(..lanes as usize))
        else {
            return false;
        };
        for (source, &part) in sources.iter_mut().zip(s.args(id)) {
            match self.operands_of(part, op, id) {
                Some((x, _)) if s.ty(x) == from && s.scalar(from).is_some() => *source = x,
                _ => return false,
            }
        }
        if s.has(id, flag::DECORATIONS) || sources.iter().all(|&source| source == sources[0]) {
            return false;
        }
        let ty = self.s.intern(Op::TypeVector, 0, &[from, lanes]);
        let vector = self.emit(id, Op::CompositeConstruct, ty, sources);
        self.s.rewrite(id, op, &[vector]);
        true
    }

    /// A composite made of another's parts, all of them and in order, is that one.
    fn reassembled(&mut self, id: Id) -> Rule {
        let s = &*self.s;
        let Some(&first) = s
            .args(id)
            .first()
            .filter(|&&first| matches!(s.op(first), Op::CompositeExtract))
        else {
            return Rule::Keep;
        };
        let source = &s.args(first)[..s.arg_count(first) as usize - 1];
        let is_in_place = |(&part, index): (&Id, u32)| {
            matches!(s.op(part), Op::CompositeExtract)
                && s.args(part).split_last() == Some((&index, source))
        };
        if source.is_empty() || !s.args(id).iter().zip(0..).all(is_in_place) {
            return Rule::Keep;
        }
        let source_type = source[1..]
            .iter()
            .fold(s.ty(source[0]), |ty, &index| s.member_type(ty, index));
        match source {
            _ if source_type != s.ty(id) => Rule::Keep,
            &[whole] => Rule::Same(whole),
            _ => {
                let source = source.to_vec();
                self.rewrite(id, Op::CompositeExtract, &source)
            }
        }
    }

    pub(super) fn insert(&mut self, id: Id) -> Rule {
        if self.s.is_vector(self.s.ty(id)) {
            return self.rebuild_vector(id);
        }
        if let Some(constant) = self.fold(id) {
            return Rule::Same(constant);
        }
        let s = &mut *self.s;
        let &[object, composite, ref path @ ..] = s.args(id) else {
            return Rule::Keep;
        };
        let is_put_back = matches!(s.op(object), Op::CompositeExtract)
            && s.args(object).split_first() == Some((&composite, path));
        if is_put_back || matches!(s.op(object), Op::Undef) {
            return Rule::Same(composite);
        }
        if matches!(s.op(composite), Op::CompositeInsert)
            && s.args(composite)[2..].starts_with(path)
        {
            s.set_arg(id, 1, s.arg(composite, 1));
            return Rule::Changed;
        }
        self.completed(id)
    }

    /// A run of insertions that writes every member is a construction.
    fn completed(&mut self, id: Id) -> Rule {
        let (s, parts) = (&mut *self.s, &mut self.state.words);
        let Some(count) = s
            .member_count(s.ty(id))
            .filter(|&count| count as usize <= MAX_STEPS)
        else {
            return Rule::Keep;
        };
        parts.clear();
        parts.resize(count as usize, 0);
        let mut at = id;
        for _ in 0..count {
            match (s.op(at), s.args(at)) {
                (Op::CompositeInsert, &[object, composite, index])
                    if parts[index as usize] == 0 =>
                {
                    (parts[index as usize], at) = (object, composite);
                }
                _ => return Rule::Keep,
            }
        }
        s.rewrite(id, Op::CompositeConstruct, parts);
        Rule::Changed
    }

    pub(super) fn copy_logical(&mut self, id: Id) -> Rule {
        let (s, source) = (&*self.s, self.s.arg(id, 0));
        match s.op(source) {
            _ if s.ty(source) == s.ty(id) => Rule::Same(source),
            Op::CopyLogical => self.rewrite(id, Op::CopyLogical, &[s.arg(source, 0)]),
            Op::CompositeConstruct
                if s.args(source)
                    .iter()
                    .zip(0..)
                    .all(|(&part, at)| s.ty(part) == s.member_type(s.ty(id), at)) =>
            {
                let parts = s.args(source).to_vec();
                self.rewrite(id, Op::CompositeConstruct, &parts)
            }
            _ => Rule::Keep,
        }
    }
}
