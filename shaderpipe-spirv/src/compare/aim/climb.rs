//! Looks for inputs on which the two traces' outputs part, by hill climbing on their terms. That finds a term that only
//! counts within a narrow highlight, and an index that is only wrong once it is large.

use std::collections::{HashMap, HashSet};

use super::inverse::difference;
use super::problem::{NodeId, Problem};
use super::solver::{Solver, Want};
use crate::interp::{Num, Pins, Target, TermId, Trace, tag};

/// How many outputs to watch.
const MAX_PAIRS: usize = 24;
/// The most steps of one search.
const STEPS: u64 = 300;
/// After this many steps without gain, the climb starts again.
const PATIENCE: u32 = 100;
/// How many times the tolerance a gap must be, so that rounding does not explain it.
const CLEAR: f64 = 16.0;

pub(super) struct Climb<'p, 'a> {
    problem: &'p mut Problem<'a>,
    /// The same output or address in both traces.
    pairs: Vec<([NodeId; 2], Num)>,
    guards: [Vec<Want>; 2],
    /// The inputs that the pairs depend on, and then those that only the guards do.
    inputs: Vec<NodeId>,
    tolerance: f64,
    /// Whether the traces branch on different conditions.
    may_part: bool,
}

impl<'p, 'a> Climb<'p, 'a> {
    pub fn new(problem: &'p mut Problem<'a>, traces: [&Trace; 2], tolerance: f64) -> Self {
        let olds: HashMap<Target, _> = traces[0]
            .sinks
            .iter()
            .map(|sink| (sink.target, sink))
            .collect();
        let mut terms: Vec<[TermId; 2]> = Vec::new();
        for new in traces[1]
            .sinks
            .iter()
            .filter(|sink| sink.target != Target::Shared)
        {
            terms.extend(
                olds.get(&new.target)
                    .into_iter()
                    .flat_map(|old| [[old.value, new.value], [old.pointer, new.pointer]]),
            );
        }
        let is_open = |pair: &[TermId; 2]| {
            (0..2).any(|side| traces[side].term(pair[side]).has(tag::VARIABLE))
        };
        let is_affected = |pair: &[TermId; 2]| {
            (0..2).any(|side| traces[side].term(pair[side]).has(tag::AFFECTED))
        };
        let is_unmatched =
            |&[old, new]: &[TermId; 2]| traces[0].term(old).hash != traces[1].term(new).hash;
        terms.retain(|pair| is_open(pair) && is_affected(pair) && is_unmatched(pair));
        while terms.len() > MAX_PAIRS {
            terms.swap_remove(problem.random() as usize % terms.len());
        }
        let num = |pair: &[TermId; 2]| {
            (0..2)
                .map(|side| traces[side].term(pair[side]).num)
                .max_by_key(|num| (num.is_float(), num.bits()))
        };
        let pairs = terms
            .iter()
            .map(|pair| {
                (
                    [0, 1].map(|side| problem.import(side, pair[side])),
                    num(pair).unwrap_or_default(),
                )
            })
            .collect();
        let guards = [0, 1].map(|side| {
            let guards = problem.import_guards(side, TermId::MAX).into_iter();
            guards.map(|(node, value)| Want::Is(node, value)).collect()
        });
        let conditions = traces.map(|trace| {
            let conditions = trace.guards.iter().map(|guard| trace.term(guard.condition));
            conditions
                .filter(|term| term.has(tag::VARIABLE))
                .map(|term| term.hash)
                .collect::<HashSet<_>>()
        });
        let inputs = (0..problem.nodes.len() as NodeId)
            .filter(|&id| problem.variable(id).is_some())
            .collect();
        Self {
            problem,
            pairs,
            guards,
            inputs,
            tolerance: tolerance.max(1e-6),
            may_part: conditions[0] != conditions[1],
        }
    }

    /// Changes a few inputs at random, and keeps to the traces' path if that is easy.
    pub fn scatter(&mut self, is_wild: bool) -> Pins {
        self.problem.restore(&Pins::default());
        for _ in 0..1 + self.problem.random() % 3 {
            self.mutate(is_wild);
        }
        let pins = self.problem.pins.clone();
        if self.problem.random().is_multiple_of(2) && self.repair() {
            self.problem.pins.clone()
        } else {
            pins
        }
    }

    /// Inputs on which the outputs or the paths are likely to differ. It takes about `work`.
    pub fn search(&mut self, work: u64) -> Option<Pins> {
        (self.may_part || !self.pairs.is_empty()).then_some(())?;
        let limit = self.problem.work + work.min(STEPS * self.problem.nodes.len() as u64);
        while self.problem.work < limit && !self.inputs.is_empty() {
            self.problem.restore(&Pins::default());
            let (mut best, mut height, mut idle) = (Pins::default(), self.gap(), 0);
            while idle < PATIENCE && self.problem.work < limit {
                self.problem.work += 8;
                self.mutate(false);
                let on_path = self.on_path();
                // One module takes another way, and the other does not.
                if on_path[0] != on_path[1] && self.problem.random().is_multiple_of(8) {
                    return Some(self.problem.pins.clone());
                }
                let gap = self.gap();
                let is_kept = gap >= height
                    && (on_path == [true; 2]
                        || gap > 4.0 * height && self.repair() && self.gap() >= height);
                idle = if is_kept && gap > 1.1 * height {
                    0
                } else {
                    idle + 1
                };
                if !is_kept {
                    self.problem.restore(&best);
                    continue;
                }
                (best, height) = (self.problem.pins.clone(), self.gap());
                if height > CLEAR {
                    return Some(best);
                }
            }
        }
        None
    }

    fn mutate(&mut self, is_wild: bool) {
        let Some(id) = self.problem.pick(&self.inputs) else {
            return;
        };
        if let (Some(variable), Some(now)) =
            (self.problem.variable(id), self.problem.node(id).value)
        {
            let word = self.problem.random();
            self.problem.set(
                variable,
                self.problem.inputs.unusual(word, variable, now, is_wild),
            );
        }
    }

    fn on_path(&self) -> [bool; 2] {
        let holds = |want: &Want| matches!(*want, Want::Is(node, value) if self.problem.node(node).value == Some(value));
        self.guards
            .each_ref()
            .map(|guards| guards.iter().all(holds))
    }

    fn repair(&mut self) -> bool {
        let work = 64 * self.problem.nodes.len() as u64;
        Solver::new(self.problem, work).solve(&self.guards.concat())
    }

    /// The widest gap between two outputs, in units of the tolerance. Negative if all the old ones are undefined.
    fn gap(&self) -> f64 {
        let gaps = self.pairs.iter().map(|&(pair, num)| {
            match pair.map(|id| self.problem.node(id).value) {
                [None, _] => -1.0,
                [old, new] if old == new => 0.0,
                [Some(old), Some(new)] if num.is_float() => {
                    let (x, y) = (num.decode(old), num.decode(new));
                    let gap = difference(num, old, new).abs()
                        / (self.tolerance * x.abs().max(y.abs()).max(1.0));
                    if gap.is_finite() { gap } else { -1.0 }
                }
                _ => f64::MAX / 8.0,
            }
        });
        gaps.fold(-1.0, f64::max)
    }
}
