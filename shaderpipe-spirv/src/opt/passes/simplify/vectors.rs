//! Rebuilds a vector in the shortest way, from where each of its components comes from.

use spirv::Op;

use super::composite::MAX_STEPS;
use super::{Rule, Walk};
use crate::module::Id;
use crate::opt::fold::{self, MAX_LANES};
use crate::opt::ir::flag;

/// Where a component comes from. It is undefined if neither a scalar nor a vector is given.
#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    /// A value that is this component, or zero.
    pub scalar: Id,
    /// A vector that has this component at `index`, or zero.
    pub vector: Id,
    pub index: u32,
}

impl Lane {
    fn is_undefined(&self) -> bool {
        self.scalar == 0 && self.vector == 0
    }
}

impl Walk<'_> {
    /// Follows a component back through shuffles, insertions and constructions.
    pub(super) fn lane(&mut self, mut vector: Id, mut index: u32) -> Lane {
        let s = &mut *self.s;
        for _ in 0..MAX_STEPS {
            let scalar = match (s.op(vector), s.args(vector)) {
                _ if s.has(vector, flag::DECORATED) => break,
                (Op::Undef, _) => return Lane::default(),
                (Op::VectorShuffle, &[first, second, ref picks @ ..]) => {
                    let (pick, split) = (picks[index as usize], s.lanes(s.ty(first)));
                    if pick == u32::MAX {
                        return Lane::default();
                    }
                    (vector, index) = if pick < split {
                        (first, pick)
                    } else {
                        (second, pick - split)
                    };
                    continue;
                }
                (Op::CompositeInsert, &[object, _, at]) if at == index => object,
                (Op::CompositeInsert, &[_, composite, _]) => {
                    vector = composite;
                    continue;
                }
                (Op::CompositeConstruct, mut parts) => {
                    while index >= s.lanes(s.ty(parts[0])) {
                        (index, parts) = (index - s.lanes(s.ty(parts[0])), &parts[1..]);
                    }
                    vector = parts[0];
                    if s.is_vector(s.ty(vector)) {
                        continue;
                    }
                    vector
                }
                (Op::ConstantComposite | Op::ConstantNull, _) => match fold::part(s, vector, index)
                {
                    Some(scalar) => scalar,
                    None => break,
                },
                _ => break,
            };
            return match (s.op(scalar), s.args(scalar)) {
                (Op::Undef, _) => Lane::default(),
                (Op::CompositeExtract, &[vector, index]) if s.is_vector(s.ty(vector)) => Lane {
                    scalar,
                    vector,
                    index,
                },
                _ => Lane {
                    scalar,
                    vector: 0,
                    index: 0,
                },
            };
        }
        Lane {
            scalar: 0,
            vector,
            index,
        }
    }

    /// Simplifies a shuffle, insertion or construction whose result is a vector.
    pub(super) fn rebuild_vector(&mut self, id: Id) -> Rule {
        let (ty, count) = (self.s.ty(id), self.s.lanes(self.s.ty(id)) as usize);
        let mut lanes = [Lane::default(); MAX_LANES];
        let Some(lanes) = lanes.get_mut(..count) else {
            return Rule::Keep;
        };
        let mut sources = [0; 2];
        let (mut has_third, mut constants, mut scalars) = (false, 0, 0);
        for (lane, index) in lanes.iter_mut().zip(0..) {
            *lane = self.lane(id, index);
            match lane.vector {
                0 if self.s.has(lane.scalar, flag::CONSTANT) => constants += 1,
                0 => scalars += (lane.scalar != 0) as usize,
                vector if sources[0] == 0 || sources[0] == vector => sources[0] = vector,
                vector if sources[1] == 0 || sources[1] == vector => sources[1] = vector,
                _ => has_third = true,
            }
        }
        let [first, second] = sources;
        if first == 0 && scalars == 0 {
            return Rule::Same(self.constant_vector(ty, lanes));
        }
        let is_in_place = |lane: &Lane, index: u32| {
            lane.is_undefined() || (lane.vector == first && lane.index == index)
        };
        if first != 0 && self.s.ty(first) == ty {
            let mut moved = lanes
                .iter()
                .zip(0..)
                .filter(|&(lane, index)| !is_in_place(lane, index));
            match (moved.next(), moved.next()) {
                (None, _) => return Rule::Same(first),
                (Some((lane, index)), None) if lane.vector == 0 => {
                    return self.settle(id, Op::CompositeInsert, &[lane.scalar, first, index]);
                }
                _ => {}
            }
        }
        if constants + scalars == 0 && !has_third {
            return self.shuffle(id, first, if second == 0 { first } else { second }, lanes);
        }
        let needs_new_parts = lanes.iter().filter(|lane| lane.vector != 0).count() > 1
            && !self.is_whole(lanes, first);
        if scalars == 0 && second == 0 && needs_new_parts {
            let filler = self.constant_vector(ty, lanes);
            return self.shuffle(id, first, filler, lanes);
        }
        self.concatenate(id, lanes)
    }

    /// Rewrites `id`, unless it is already so.
    fn settle(&mut self, id: Id, op: Op, args: &[u32]) -> Rule {
        if self.s.op(id) != op || self.s.args(id) != args {
            self.s.rewrite(id, op, args);
        }
        Rule::Keep
    }

    /// The constant with the constants among `lanes`. Its other components repeat one of those.
    fn constant_vector(&mut self, ty: Id, lanes: &[Lane]) -> Id {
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
        self.s
            .intern(Op::ConstantComposite, ty, &parts[..lanes.len()])
    }

    /// A lane that comes from no vector is taken from the same place in `second`.
    fn shuffle(&mut self, id: Id, first: Id, second: Id, lanes: &[Lane]) -> Rule {
        let (split, mut args) = (self.s.lanes(self.s.ty(first)), [first, second, 0, 0, 0, 0]);
        for (index, lane) in lanes.iter().enumerate() {
            args[2 + index] = match lane.vector {
                _ if lane.is_undefined() => 0,
                0 => split + index as u32,
                vector if vector == first => lane.index,
                _ => split + lane.index,
            };
        }
        self.settle(id, Op::VectorShuffle, &args[..2 + lanes.len()])
    }

    /// Whether `lanes` hold all of `vector`, side by side and in order, and nothing else of it.
    fn is_whole(&self, lanes: &[Lane], vector: Id) -> bool {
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
    fn concatenate(&mut self, id: Id, lanes: &[Lane]) -> Rule {
        let runs = || lanes.chunk_by(|a, b| a.vector != 0 && a.vector == b.vector);
        let is_whole = |walk: &Self, run: &[Lane]| {
            run[0].vector != 0
                && walk.is_whole(run, run[0].vector)
                && run.len() as u32 == walk.s.lanes(walk.s.ty(run[0].vector))
        };
        if !runs().all(|run| {
            run.iter().all(|lane| lane.scalar != 0 || lane.vector == 0) || is_whole(self, run)
        }) {
            return Rule::Keep;
        }
        let (mut parts, mut count) = ([0; MAX_LANES], 0);
        let lane_type = self.s.lane_type(self.s.ty(id));
        for run in runs() {
            parts[count] = match run {
                _ if is_whole(self, run) => run[0].vector,
                [lane] if lane.is_undefined() => self.s.undef(lane_type),
                [lane] => lane.scalar,
                _ => {
                    let mut args = [run[0].vector; 2 + MAX_LANES];
                    args[2..]
                        .iter_mut()
                        .zip(run)
                        .for_each(|(pick, lane)| *pick = lane.index);
                    let ty = self
                        .s
                        .intern(Op::TypeVector, 0, &[lane_type, run.len() as u32]);
                    self.emit(id, Op::VectorShuffle, ty, &args[..2 + run.len()])
                }
            };
            count += 1;
        }
        self.settle(id, Op::CompositeConstruct, &parts[..count])
    }
}
