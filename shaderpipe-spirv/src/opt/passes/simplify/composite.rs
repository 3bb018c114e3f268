//! Rules for taking composites apart and putting them together.

use spirv::Op;

use super::{Rule, Walk};
use crate::opt::fold;
use crate::opt::ir::views::{Composite, Extract, ExtractDynamic, Insert, InsertDynamic, Unary};
use crate::opt::ir::{Form, Span, Value, flag};

/// The longest path of indices that the rules follow.
const MAX_PATH: u32 = 7;
/// How many instructions back a part is looked for.
pub(super) const MAX_STEPS: u32 = 64;

impl Walk<'_> {
    /// Follows an extraction back to where its part came from.
    pub(super) fn extract(&mut self, inst: Value) -> Rule {
        let (extract, ty) = (Extract(inst), self.s.ty(inst));
        let (original, depth) = (extract.composite(self.s), extract.depth(self.s));
        let is_transparent = matches!(
            self.s.op(original),
            Op::Undef
                | Op::ConstantComposite
                | Op::ConstantNull
                | Op::CompositeConstruct
                | Op::CompositeInsert
                | Op::VectorShuffle
                | Op::CopyLogical
        );
        if depth > MAX_PATH || (!is_transparent && depth > 0) {
            return Rule::Keep;
        }
        let mut indices = [0; MAX_PATH as usize];
        let (mut composite, mut path) = (original, &mut indices[..depth as usize]);
        path.copy_from_slice(extract.path(self.s));
        for _ in Span::new(0, MAX_STEPS) {
            let s = &mut *self.s;
            let [index, ..] = *path else { break };
            if s.has(composite, flag::SEALED) {
                break;
            }
            let (source, used) = match s.op(composite) {
                Op::Undef if s.is_plain_data(ty) => return Rule::Same(s.undef(ty)),
                Op::ConstantComposite | Op::ConstantNull
                    if let Some(part) = fold::part(s, composite, index) =>
                {
                    (part, 1)
                }
                Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle
                    if s.is_vector(s.ty(composite)) =>
                {
                    let lane = self.lane(composite, index);
                    if lane.scalar.is_some() || lane.vector.is_none() {
                        return Rule::Same(if lane.scalar.is_some() {
                            lane.scalar
                        } else {
                            self.s.undef(ty)
                        });
                    }
                    (composite, path[0]) = (lane.vector, lane.index);
                    break;
                }
                Op::CompositeConstruct if s.member_count(s.ty(composite)).is_some() => {
                    (Composite(composite).part(s, index), 1)
                }
                Op::CompositeInsert => match Insert(composite).path(s) {
                    written if path.starts_with(written) => {
                        (Insert(composite).object(s), written.len())
                    }
                    written if written.starts_with(path) => break,
                    _ => (Insert(composite).composite(s), 0),
                },
                Op::CopyLogical
                    if !s.is_aggregate(ty) && !s.has(s.ty(composite), flag::STORAGE_ONLY) =>
                {
                    (Unary(composite).operand(s), 0)
                }
                _ => break,
            };
            (composite, path) = (source, &mut path[used..]);
        }
        match path {
            [] => Rule::Same(composite),
            _ if composite == original => Rule::Keep,
            _ => self.rewrite(inst, Form::Extract { composite, path }),
        }
    }

    pub(super) fn construct(&mut self, inst: Value) -> Rule {
        let ty = self.s.ty(inst);
        if self.s.member_count(ty).is_none() || Composite(inst).parts(self.s).is_empty() {
            return Rule::Keep;
        }
        match self.reassembled(Composite(inst)) {
            Rule::Keep if self.s.is_vector(ty) && self.convert_together(Composite(inst)) => {
                return Rule::Changed;
            }
            Rule::Keep if self.s.is_vector(ty) => return self.rebuild_vector(inst),
            Rule::Keep => {}
            found => return found,
        }
        let s = &mut *self.s;
        if !s.is_plain_data(ty) {
            Rule::Keep
        } else if s.operands(inst).all(|part| s.is(part, Op::Undef)) {
            Rule::Same(s.undef(ty))
        } else if s.operands(inst).all(|part| s.has(part, flag::CONSTANT)) {
            Rule::Same(s.composite_constant(ty, &s.operands(inst).collect::<Vec<_>>()))
        } else {
            Rule::Keep
        }
    }

    /// Makes a vector of scalars that are all converted alike the conversion of a vector. Says whether it did.
    fn convert_together(&mut self, vector: Composite) -> bool {
        let (s, lanes) = (&*self.s, vector.parts(self.s).len());
        let (op, mut sources) = (s.op(vector.part(s, 0)), [Value::NONE; fold::MAX_LANES]);
        if !matches!(
            op,
            Op::ConvertUToF | Op::ConvertSToF | Op::FConvert | Op::UConvert | Op::SConvert
        ) || lanes != s.lanes(s.ty(vector.0))
        {
            return false;
        }
        let (from, sources) = (
            s.ty(Unary(vector.part(s, 0)).operand(s)),
            &mut sources[..lanes as usize],
        );
        for (source, part) in sources.iter_mut().zip(s.operands(vector.0)) {
            match self.operand_of(part, op, vector.0) {
                Some(x) if s.ty(x) == from && s.scalar(from).is_some() => *source = x,
                _ => return false,
            }
        }
        if s.has(vector.0, flag::DECORATIONS) || sources.iter().all(|&source| source == sources[0])
        {
            return false;
        }
        let ty = self.s.vector_type(from, lanes);
        let unconverted = self.emit(vector.0, ty, Form::Construct(sources));
        self.s.rewrite(vector.0, Form::Unary(op, unconverted));
        true
    }

    /// A composite made of another's parts, all of them and in order, is that one.
    fn reassembled(&mut self, whole: Composite) -> Rule {
        let (s, first) = (&*self.s, Extract(whole.part(self.s, 0)));
        if !s.is(first.0, Op::CompositeExtract) {
            return Rule::Keep;
        }
        let (composite, [path @ .., _]) = (first.composite(s), first.path(s)) else {
            return Rule::Keep;
        };
        let is_in_place = |(part, index): (Value, u32)| {
            s.is(part, Op::CompositeExtract)
                && Extract(part).composite(s) == composite
                && Extract(part).path(s).split_last() == Some((&index, path))
        };
        if !s.operands(whole.0).zip(0..).all(is_in_place)
            || path
                .iter()
                .fold(s.ty(composite), |ty, &index| s.member_type(ty, index))
                != s.ty(whole.0)
        {
            return Rule::Keep;
        }
        match &path.to_vec()[..] {
            [] => Rule::Same(composite),
            path => self.rewrite(whole.0, Form::Extract { composite, path }),
        }
    }

    pub(super) fn insert(&mut self, inst: Value) -> Rule {
        if self.s.is_vector(self.s.ty(inst)) {
            return self.rebuild_vector(inst);
        }
        if let Some(constant) = fold::if_constant(self.s, inst) {
            return Rule::Same(constant);
        }
        let (s, insert) = (&mut *self.s, Insert(inst));
        let (object, composite, path) = (insert.object(s), insert.composite(s), insert.path(s));
        let is_put_back = s.is(object, Op::CompositeExtract)
            && Extract(object).composite(s) == composite
            && Extract(object).path(s) == path;
        if is_put_back || s.is(object, Op::Undef) {
            return Rule::Same(composite);
        }
        if s.is(composite, Op::CompositeInsert) && Insert(composite).path(s).starts_with(path) {
            insert.set_composite(s, Insert(composite).composite(s));
            return Rule::Changed;
        }
        self.completed(insert)
    }

    /// A run of insertions that writes every member is a construction.
    fn completed(&mut self, last: Insert) -> Rule {
        let (s, parts) = (&mut *self.s, &mut self.state.parts);
        let Some(count @ ..=MAX_STEPS) = s.member_count(s.ty(last.0)) else {
            return Rule::Keep;
        };
        parts.reset(count, Value::NONE);
        let mut insert = last;
        for _ in Span::new(0, count) {
            if !s.is(insert.0, Op::CompositeInsert)
                || insert.depth(s) != 1
                || parts[insert.index(s)].is_some()
            {
                return Rule::Keep;
            }
            parts[insert.index(s)] = insert.object(s);
            insert = Insert(insert.composite(s));
        }
        s.rewrite(last.0, Form::Construct(parts.as_slice()));
        Rule::Changed
    }

    pub(super) fn copy_logical(&mut self, inst: Value) -> Rule {
        let (s, source) = (&*self.s, Unary(inst).operand(self.s));
        match s.op(source) {
            _ if s.ty(source) == s.ty(inst) => Rule::Same(source),
            Op::CopyLogical => {
                self.rewrite(inst, Form::Unary(Op::CopyLogical, Unary(source).operand(s)))
            }
            Op::CompositeConstruct
                if s.operands(source)
                    .zip(0..)
                    .all(|(part, at)| s.ty(part) == s.member_type(s.ty(inst), at)) =>
            {
                let parts: Vec<Value> = s.operands(source).collect();
                self.rewrite(inst, Form::Construct(&parts))
            }
            _ => Rule::Keep,
        }
    }

    /// A component that is picked by a value, once that value is a constant.
    pub(super) fn dynamic_component(&mut self, inst: Value) -> Rule {
        let (s, is_insertion) = (&*self.s, self.s.is(inst, Op::VectorInsertDynamic));
        let (extract, insert) = (ExtractDynamic(inst), InsertDynamic(inst));
        let (composite, index) = if is_insertion {
            (insert.vector(s), insert.index(s))
        } else {
            (extract.vector(s), extract.index(s))
        };
        match s
            .index_value(index)
            .filter(|&index| s.is_vector(s.ty(composite)) && index < s.lanes(s.ty(composite)))
        {
            Some(index) if is_insertion => self.rewrite(
                inst,
                Form::Insert {
                    object: insert.object(s),
                    composite,
                    path: &[index],
                },
            ),
            Some(index) => self.rewrite(
                inst,
                Form::Extract {
                    composite,
                    path: &[index],
                },
            ),
            None => Rule::Keep,
        }
    }
}
