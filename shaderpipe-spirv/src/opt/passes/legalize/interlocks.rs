//! dxc wraps each access to a rasterizer-ordered view in an interlock of its own, but an invocation must begin and
//! end exactly one. This makes one region that holds them all.

use spirv::Op;

use crate::opt::analysis::Cfg;
use crate::opt::ir::{Cursor, Form, Func, Position, Span, Type, Value};
use crate::opt::passes::{Context, FunctionPass, Outcome};

const BEGIN: Op = Op::BeginInvocationInterlockEXT;
const END: Op = Op::EndInvocationInterlockEXT;

#[derive(Debug, Default)]
pub(in crate::opt::passes) struct MergeInterlocks;

impl FunctionPass for MergeInterlocks {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let Context { s, cfg, .. } = cx;
        let insts = cfg.positions().flat_map(|position| {
            s.insts(cfg.block(position))
                .map(move |inst| (position, inst))
        });
        let markers: Vec<(Position, Value)> = insts
            .filter(|&(_, inst)| matches!(s.op(inst), BEGIN | END))
            .collect();
        let [first, .., last] = markers[..] else {
            return Outcome::Unchanged;
        };
        let (before, after) = (outermost(cfg, first.0), outermost(cfg, last.0));
        let is_balanced = s.is(first.1, BEGIN) && s.is(last.1, END);
        if !s[function].is_entry_point
            || !is_balanced
            || (markers.len() == 2 && before.or(after).is_none())
        {
            return Outcome::Unchanged;
        }
        // A loop's header runs on every trip.
        let mut start = before.unwrap_or(first.0);
        while cfg[start].kind.is_loop() {
            start = outermost(cfg, cfg[start].idom).unwrap_or(cfg[start].idom);
        }
        let mut end = after.map_or(last.0, |header| cfg[header].merge);
        while cfg[end].kind.is_loop() {
            end = cfg[end].merge;
        }
        let mut places = vec![(
            BEGIN,
            if before.is_some() {
                Cursor::bottom(cfg.block(start))
            } else {
                Cursor::before(first.1)
            },
        )];
        if cfg[end].is_reachable {
            places.push((
                END,
                if after.is_some() {
                    Cursor::after_phis(s, cfg.block(end))
                } else {
                    Cursor::before(last.1)
                },
            ));
        }
        let returning = Span::new(start, end)
            .map(|position| cfg.block(position))
            .filter(|&block| s.is(s.terminator(block), Op::Return));
        places.extend(returning.map(|block| (END, Cursor::bottom(block))));
        places
            .into_iter()
            .for_each(|(op, at)| _ = at.insert(s, Type::NONE, Form::Bare(op)));
        markers.into_iter().for_each(|(_, inst)| s.remove(inst));
        Outcome::Changed
    }
}

/// The header of the outermost construct that decides whether, or how often, a block runs.
fn outermost(cfg: &Cfg, position: Position) -> Option<Position> {
    let around = std::iter::successors(cfg[position].parent.expand(), |&header| {
        cfg[header].parent.expand()
    });
    around
        .last()
        .or(cfg[position].kind.is_loop().then_some(position))
}
