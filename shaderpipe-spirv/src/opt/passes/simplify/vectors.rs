//! Rebuilds a vector in the shortest way, from where each of its components comes from.

use spirv::Op;

use super::composite::MAX_STEPS;
use super::{Rule, Walk};
use crate::opt::fold::{self, MAX_LANES};
use crate::opt::ir::views::{Composite, Extract, Insert, Shuffle};
use crate::opt::ir::{Form, Span, Type, Value, flag};

/// Where a component comes from. It is undefined if neither a scalar nor a vector is given.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    /// A value that is this component, or `NONE`.
    pub scalar: Value,
    /// A vector that has this component at `index`, or `NONE`.
    pub vector: Value,
    pub index: u32,
}

impl Lane {
    const UNDEFINED: Self = Self {
        scalar: Value::NONE,
        vector: Value::NONE,
        index: 0,
    };

    #[inline(always)]
    fn is_undefined(&self) -> bool {
        self.scalar.is_none() && self.vector.is_none()
    }
}

impl Walk<'_> {
    /// Follows a component back through shuffles, insertions and constructions.
    pub(super) fn lane(&mut self, mut vector: Value, mut index: u32) -> Lane {
        let s = &mut *self.s;
        for _ in Span::new(0, MAX_STEPS) {
            let scalar = match s.op(vector) {
                _ if s.has(vector, flag::SEALED) => break,
                Op::Undef => return Lane::UNDEFINED,
                Op::VectorShuffle => {
                    let shuffle = Shuffle(vector);
                    let (pick, split) = (shuffle.pick(s, index), s.lanes(s.ty(shuffle.first(s))));
                    if pick == u32::MAX {
                        return Lane::UNDEFINED;
                    }
                    (vector, index) = if pick < split {
                        (shuffle.first(s), pick)
                    } else {
                        (shuffle.second(s), pick - split)
                    };
                    continue;
                }
                Op::CompositeInsert if Insert(vector).depth(s) != 1 => break,
                Op::CompositeInsert if Insert(vector).index(s) == index => Insert(vector).object(s),
                Op::CompositeInsert => {
                    vector = Insert(vector).composite(s);
                    continue;
                }
                Op::CompositeConstruct => {
                    for part in Composite(vector).parts(s).values(s) {
                        vector = part;
                        if index < s.lanes(s.ty(part)) {
                            break;
                        }
                        index -= s.lanes(s.ty(part));
                    }
                    if s.is_vector(s.ty(vector)) {
                        continue;
                    }
                    vector
                }
                Op::ConstantComposite | Op::ConstantNull
                    if let Some(scalar) = fold::part(s, vector, index) =>
                {
                    scalar
                }
                _ => break,
            };
            let extract = Extract(scalar);
            return match s.op(scalar) {
                Op::Undef => Lane::UNDEFINED,
                Op::CompositeExtract
                    if extract.depth(s) == 1 && s.is_vector(s.ty(extract.composite(s))) =>
                {
                    Lane {
                        scalar,
                        vector: extract.composite(s),
                        index: extract.index(s),
                    }
                }
                _ => Lane {
                    scalar,
                    ..Lane::UNDEFINED
                },
            };
        }
        Lane {
            scalar: Value::NONE,
            vector,
            index,
        }
    }

    /// Simplifies a shuffle, insertion or construction whose result is a vector.
    pub(super) fn rebuild_vector(&mut self, inst: Value) -> Rule {
        let (ty, count) = (self.s.ty(inst), self.s.lanes(self.s.ty(inst)));
        let mut lanes = [Lane::UNDEFINED; MAX_LANES];
        let (mut first, mut second, mut has_third) = (Value::NONE, Value::NONE, false);
        let (mut constants, mut scalars, mut from_vectors) = (0, 0, 0);
        for index in Span::new(0, count) {
            let lane = self.lane(inst, index);
            lanes[index as usize] = lane;
            from_vectors += lane.vector.is_some() as u32;
            match lane.vector.expand() {
                None if self.s.has(lane.scalar, flag::CONSTANT) => constants += 1,
                None => scalars += lane.scalar.is_some() as u32,
                Some(vector) if first.is_none() || first == vector => first = vector,
                Some(vector) if second.is_none() || second == vector => second = vector,
                Some(_) => has_third = true,
            }
        }
        let lanes = &lanes[..count as usize];
        if first.is_none() && scalars == 0 {
            return Rule::Same(self.constant_vector(ty, lanes));
        }
        if first.is_some() && self.s.ty(first) == ty {
            let (mut moved, mut last_moved) = (0, 0);
            for index in Span::new(0, count) {
                let lane = &lanes[index as usize];
                if !lane.is_undefined() && (lane.vector != first || lane.index != index) {
                    (moved, last_moved) = (moved + 1, index);
                }
            }
            let Lane {
                scalar: object,
                vector,
                ..
            } = lanes[last_moved as usize];
            match moved {
                0 => return Rule::Same(first),
                1 if vector.is_none() => {
                    return self.settle(
                        inst,
                        Form::Insert {
                            object,
                            composite: first,
                            path: &[last_moved],
                        },
                    );
                }
                _ => {}
            }
        }
        if constants + scalars == 0 && !has_third {
            return self.shuffle(
                inst,
                first,
                if second.is_none() { first } else { second },
                lanes,
            );
        }
        if scalars == 0 && second.is_none() && from_vectors > 1 && !self.is_whole(lanes, first) {
            let filler = self.constant_vector(ty, lanes);
            return self.shuffle(inst, first, filler, lanes);
        }
        self.concatenate(inst, lanes)
    }

    /// Gives `inst` the form that these rules would keep.
    fn settle(&mut self, inst: Value, form: Form) -> Rule {
        self.s.rewrite(inst, form);
        Rule::Keep
    }

    /// The constant with the constants among `lanes`. Its other components repeat one of those.
    fn constant_vector(&mut self, ty: Type, lanes: &[Lane]) -> Value {
        let is_constant = |lane: &&Lane| self.s.has(lane.scalar, flag::CONSTANT);
        let Some(any) = lanes.iter().find(is_constant) else {
            return self.s.undef(ty);
        };
        let mut parts = [any.scalar; MAX_LANES];
        for (part, lane) in parts
            .iter_mut()
            .zip(lanes)
            .filter(|(_, lane)| is_constant(lane))
        {
            *part = lane.scalar;
        }
        self.s.composite_constant(ty, &parts[..lanes.len()])
    }

    /// A lane that comes from no vector is taken from the same place in `second`.
    fn shuffle(&mut self, inst: Value, first: Value, second: Value, lanes: &[Lane]) -> Rule {
        let (split, mut picks) = (self.s.lanes(self.s.ty(first)), [0; MAX_LANES]);
        for index in Span::new(0, lanes.len() as u32) {
            picks[index as usize] = match lanes[index as usize] {
                lane if lane.is_undefined() => 0,
                lane if lane.vector.is_none() => split + index,
                lane if lane.vector == first => lane.index,
                lane => split + lane.index,
            };
        }
        self.settle(
            inst,
            Form::Shuffle {
                first,
                second,
                picks: &picks[..lanes.len()],
            },
        )
    }

    /// Whether `lanes` hold all of `vector`, side by side and in order, and nothing else of it.
    fn is_whole(&self, lanes: &[Lane], vector: Value) -> bool {
        let start = lanes
            .iter()
            .position(|lane| lane.vector == vector)
            .unwrap_or(0);
        let count = self.s.lanes(self.s.ty(vector)) as usize;
        let is_in_order = |(lane, index): (&Lane, usize)| {
            (index < count) == (lane.vector == vector && lane.index as usize == index)
        };
        start + count <= lanes.len() && lanes[start..].iter().zip(0..).all(is_in_order)
    }

    /// Constructs the vector from whole vectors, runs of components and scalars, unless that takes new extractions.
    fn concatenate(&mut self, inst: Value, lanes: &[Lane]) -> Rule {
        let runs = || lanes.chunk_by(|a, b| a.vector.is_some() && a.vector == b.vector);
        let is_whole = |walk: &Self, run: &[Lane]| {
            run[0].vector.is_some()
                && run.len() as u32 == walk.s.lanes(walk.s.ty(run[0].vector))
                && walk.is_whole(run, run[0].vector)
        };
        if !runs().all(|run| {
            run.iter()
                .all(|lane| lane.scalar.is_some() || lane.vector.is_none())
                || is_whole(self, run)
        }) {
            return Rule::Keep;
        }
        let (mut parts, mut count) = ([Value::NONE; MAX_LANES], 0);
        let lane_type = self.s.lane_type(self.s.ty(inst));
        for run in runs() {
            parts[count] = match run {
                _ if is_whole(self, run) => run[0].vector,
                [lane] if lane.is_undefined() => self.s.undef(lane_type),
                [lane] => lane.scalar,
                _ => {
                    let mut picks = [0; MAX_LANES];
                    picks
                        .iter_mut()
                        .zip(run)
                        .for_each(|(pick, lane)| *pick = lane.index);
                    let (ty, source) = (
                        self.s.vector_type(lane_type, run.len() as u32),
                        run[0].vector,
                    );
                    self.emit(
                        inst,
                        ty,
                        Form::Shuffle {
                            first: source,
                            second: source,
                            picks: &picks[..run.len()],
                        },
                    )
                }
            };
            count += 1;
        }
        self.settle(inst, Form::Construct(&parts[..count]))
    }
}
