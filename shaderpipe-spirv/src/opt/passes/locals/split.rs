//! Scalar replacement: a struct or array that is only indexed by constants becomes one variable for each member.

use spirv::Op;

use super::survey::{Local, Survey};
use crate::analysis::NONE;
use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::fold;
use crate::opt::ir::{Cfg, Shader, Table, debug, flag};
use crate::opt::plan::{DEFAULT_SPLIT_LIMIT, Steps};

/// The most members of an aggregate that is split although it is never copied whole, so that only the members in
/// use cost anything. No setting goes past it.
const MAX_MEMBERS: u32 = 16_384;

#[derive(Debug, Default)]
pub(super) struct Splitter {
    /// For each surveyed variable, where its pieces start, or `NONE` if it is not split.
    starts: Table<u32>,
    /// Each member's variable, or zero until it is needed.
    pieces: Table<Id>,
    words: Vec<u32>,
}

fn is_worth_splitting(s: &Shader, local: &Local, steps: Steps, limit: Option<u32>) -> bool {
    if local.escapes
        || local.has_dynamic_member
        || !s.is_aggregate(local.ty)
        || s.has(local.ty, flag::STORAGE_ONLY)
    {
        return false;
    }
    let has_known_start = s
        .args(local.id)
        .get(1)
        .is_none_or(|&start| s.has(s.resolve(start), flag::CONSTANT));
    let is_illegal = steps.has(Steps::LEGALIZE) && s.has(local.ty, flag::OPAQUE);
    // One that is only ever written whole makes a single SSA value, which takes fewer phis.
    let is_needed = local.has_partial_store || local.has_dynamic_index || !steps.has(Steps::SSA);
    let default = if local.has_whole_access && !is_illegal {
        DEFAULT_SPLIT_LIMIT
    } else {
        MAX_MEMBERS
    };
    let limit = limit.unwrap_or(default).min(MAX_MEMBERS);
    has_known_start
        && (is_needed || is_illegal)
        && s.member_count(local.ty)
            .is_some_and(|count| (1..=limit).contains(&count))
}

impl Splitter {
    /// Splits one level of each aggregate. Says whether there was any.
    pub fn run(
        &mut self,
        s: &mut Shader,
        cfg: &Cfg,
        function: u32,
        survey: &Survey,
        steps: Steps,
        limit: Option<u32>,
    ) -> bool {
        self.starts.clear();
        self.pieces.clear();
        for local in survey.locals.iter() {
            let (start, splits) = (
                self.pieces.count(),
                is_worth_splitting(s, local, steps, limit),
            );
            self.starts.push(if splits { start } else { NONE });
            if splits {
                self.pieces
                    .resize((start + s.member_count(local.ty).unwrap_or(0)) as usize, 0);
            }
        }
        if self.pieces.is_empty() {
            return false;
        }
        let mut declares = Vec::new();
        for block in 0..cfg.count() {
            let mut before = cfg.label(block);
            while let id @ 1.. = s.next(before) {
                let node = &s.nodes[id];
                let subject = match node.effect {
                    Effect::Load | Effect::Store => s.arg(id, 0),
                    Effect::Debug
                        if node.len as u32 > debug::SUBJECT
                            && s.arg(id, 1) != debug::FUNCTION_DEFINITION =>
                    {
                        s.value(id, debug::SUBJECT)
                    }
                    _ if node.is_chain() => s.arg(id, 0),
                    _ => 0,
                };
                if let Some(place) = survey.places.get(subject)
                    && self.starts[place] != NONE
                    && survey.locals[place].id == subject
                {
                    match node.effect {
                        Effect::Debug => declares.push((id, place)),
                        _ => self.rewrite_use(
                            s,
                            function,
                            &survey.locals[place],
                            self.starts[place],
                            before,
                            id,
                        ),
                    }
                }
                before = id;
            }
        }
        for (declare, place) in declares {
            self.declare_pieces(s, declare, &survey.locals[place], self.starts[place]);
        }
        for (local, _) in survey
            .locals
            .iter()
            .zip(self.starts.iter())
            .filter(|(_, start)| **start != NONE)
        {
            s.remove(local.id);
        }
        true
    }

    fn piece(
        &mut self,
        s: &mut Shader,
        function: u32,
        local: &Local,
        start: u32,
        index: u32,
    ) -> Id {
        if self.pieces[start + index] == 0 {
            let piece = s.make_local(function, s.member_type(local.ty, index));
            s.nodes[piece].flags |= s.nodes[local.id].flags & flag::RELAXED;
            if s.arg_count(local.id) > 1
                && let Some(value) = fold::part(s, s.value(local.id, 1), index)
            {
                s.push_args(piece, &[value]);
            }
            self.pieces[start + index] = piece;
        }
        self.pieces[start + index]
    }

    fn rewrite_use(
        &mut self,
        s: &mut Shader,
        function: u32,
        local: &Local,
        start: u32,
        mut before: Id,
        id: Id,
    ) {
        if s.nodes[id].is_chain() {
            let piece = self.piece(
                s,
                function,
                local,
                start,
                s.index_value(s.arg(id, 1)).unwrap_or(0),
            );
            if s.arg_count(id) == 2 {
                return s.replace(id, piece);
            }
            s.set_arg(id, 1, piece);
            (s.nodes[id].start, s.nodes[id].len) = (s.nodes[id].start + 1, s.nodes[id].len - 1);
            return;
        }
        let is_load = matches!(s.op(id), Op::Load);
        self.words.clear();
        for index in 0..s.member_count(local.ty).unwrap_or(0) {
            let (piece, ty) = (
                self.piece(s, function, local, start, index),
                s.member_type(local.ty, index),
            );
            let part = match is_load {
                true => s.make_after(before, Op::Load, ty, &[piece]),
                false => s.make_after(before, Op::CompositeExtract, ty, &[s.arg(id, 1), index]),
            };
            s.nodes[part].location = s.nodes[id].location;
            self.words.push(part);
            before = if is_load {
                part
            } else {
                s.make_after(part, Op::Store, 0, &[piece, part])
            };
        }
        if is_load {
            s.rewrite(id, Op::CompositeConstruct, &self.words)
        } else {
            s.remove(id)
        }
    }

    /// Tells the debugger which part of the source's variable each piece is.
    fn declare_pieces(&self, s: &mut Shader, declare: Id, local: &Local, start: u32) {
        for index in (0..s.member_count(local.ty).unwrap_or(0)).rev() {
            let piece = self.pieces[start + index];
            if piece != 0
                && s.debug_op(declare) == Some(debug::DECLARE)
                && !s.has_literal_lines(declare)
            {
                let (copy, number) = (s.copy_node(declare), s.debug_number(index));
                s.set_arg(copy, debug::SUBJECT, piece);
                s.push_args(copy, &[number]);
                s.link_after(declare, copy);
            }
        }
        s.remove(declare);
    }
}
