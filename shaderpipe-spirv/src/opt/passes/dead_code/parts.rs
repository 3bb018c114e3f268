//! Which components or members of its operands a composite's live parts come from.

use spirv::Op;

use crate::opt::ir::views::{Insert, Shuffle};
use crate::opt::ir::{Shader, Span, Type, Value, flag};

/// One bit for each part of a value. Members past the thirty-first share the last.
pub(super) type Parts = u32;

pub(super) const ALL: Parts = !0;

#[inline(always)]
pub(super) fn bit(index: u32) -> Parts {
    1 << if index < 31 { index } else { 31 }
}

/// Whether the parts of a result can be dead one by one, which takes an undefined value to stand for them.
#[inline(always)]
pub(super) fn is_separable(s: &Shader, inst: Value) -> bool {
    let node = &s[inst];
    matches!(
        s.op(node.ty),
        Op::TypeVector | Op::TypeMatrix | Op::TypeStruct | Op::TypeArray
    ) && !s.has(node.ty, flag::STORAGE_ONLY | flag::ADDRESS | flag::FOREIGN)
        && !node.has(flag::SEALED)
        && (!node.is(Op::CompositeInsert) || Insert(inst).depth(s) > 0)
}

fn every_part(s: &Shader, ty: Type) -> Parts {
    match s.member_count(ty) {
        Some(count @ ..32) => (1 << count) - 1,
        _ => ALL,
    }
}

/// What `parts` of an insertion need of its object and of its composite.
pub(super) fn of_insertion(s: &Shader, insert: Insert, parts: Parts) -> [Parts; 2] {
    let index = insert.index(s);
    let hidden = if insert.depth(s) == 1 && index < 31 {
        bit(index)
    } else {
        0
    };
    [
        if parts & bit(index) != 0 { ALL } else { 0 },
        parts & !hidden & every_part(s, s.ty(insert.0)),
    ]
}

/// The components of a shuffle's two operands that `parts` of its result come from.
pub(super) fn of_shuffle(s: &Shader, shuffle: Shuffle, parts: Parts) -> [Parts; 2] {
    let (split, mut wanted) = (s.lanes(s.ty(shuffle.first(s))), [0; 2]);
    for lane in Span::new(0, s.lanes(s.ty(shuffle.0))) {
        let pick = shuffle.pick(s, lane);
        if parts & bit(lane) != 0 && pick != u32::MAX {
            wanted[(pick >= split) as usize] |= bit(if pick < split { pick } else { pick - split });
        }
    }
    wanted
}

/// What is needed of the constituent that starts at part `at` of a composite, and how many parts it fills.
pub(super) fn of_constituent(
    s: &Shader,
    composite: Type,
    constituent: Value,
    at: u32,
    parts: Parts,
) -> (Parts, u32) {
    let ty = s.ty(constituent);
    match s.is_vector(composite) && s.is_vector(ty) {
        true => (parts >> at & every_part(s, ty), s.lanes(ty)),
        false => (if parts & bit(at) != 0 { ALL } else { 0 }, 1),
    }
}

/// Makes a shuffle that needs one operand only name that one twice, or replaces it by that one. Says whether it did.
pub(super) fn trim_shuffle(s: &mut Shader, shuffle: Shuffle, parts: Parts) -> bool {
    let (ty, split) = (s.ty(shuffle.0), s.lanes(s.ty(shuffle.first(s))));
    let (source, offset) = match of_shuffle(s, shuffle, parts) {
        [0, 0] => {
            let undef = s.undef(ty);
            s.replace(shuffle.0, undef);
            return true;
        }
        [_, 0] => (shuffle.first(s), 0),
        [0, _] => (shuffle.second(s), split),
        _ => return false,
    };
    let (was_mixed, mut is_identity) = (shuffle.first(s) != shuffle.second(s), s.ty(source) == ty);
    for lane in Span::new(0, s.lanes(ty)) {
        let pick = shuffle.pick(s, lane);
        if parts & bit(lane) != 0 && pick != u32::MAX {
            shuffle.set_pick(s, lane, pick - offset);
            is_identity &= pick - offset == lane;
        } else if pick >= split || offset != 0 {
            shuffle.set_pick(s, lane, 0);
        }
    }
    shuffle.set_first(s, source);
    shuffle.set_second(s, source);
    (is_identity && s.forward(shuffle.0, source)) || was_mixed
}
