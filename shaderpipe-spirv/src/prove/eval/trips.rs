//! Finds how often a loop goes round, by putting constants for its counters in the condition under which it stays.

use spirv::Op;

use super::Evaluator;
use super::loops::Carried;
use crate::prove::terms::{FALSE, Kind, NONE, Operator, TRUE, Term, Terms};
use crate::table::Span;

/// The most nodes that are looked at for one value.
const MAX_STEPS: u32 = 96;

/// A carried scalar, and the constant that it is on the trip at hand, or `NONE`.
#[derive(Clone, Copy)]
struct Counter {
    slot: u32,
    value: Term,
    next: Term,
}

struct Trip<'a> {
    terms: &'a mut Terms,
    number: u32,
    counters: &'a [Counter],
    steps: u32,
}

impl Evaluator<'_> {
    /// How often the loop that was last evaluated, of those from `first` on, stays; if that is at most `limit`.
    pub(super) fn count_trips(&mut self, first: u32, limit: u32) -> Option<u32> {
        let number = Span::new(first, self.loops.len()).find(|&it| self.loops[it].is_kept)?;
        let found = &self.loops[number];
        let stays = self.terms.restrict(found.stays, found.entry);
        let mut counters: Vec<Counter> = Vec::new();
        for Carried {
            slot,
            first: value,
            next,
        } in self.loops.carried(number)
        {
            if self.terms.is(value, Kind::Constant) {
                counters.push(Counter { slot, value, next });
            }
        }
        let path =
            std::iter::successors((limit > 1).then_some(stays), |&f| next_test(self.terms, f));
        let tests: Vec<Term> = path.map(|f| self.terms.top(f)).collect();
        let mut evaluate = |counters: &[Counter], term: Term| {
            let mut trip = Trip {
                terms: self.terms,
                number,
                counters,
                steps: MAX_STEPS,
            };
            trip.evaluate(term)
        };
        for trips in 0..=limit {
            if evaluate(&counters, stays) == FALSE {
                return Some(trips);
            } else if trips == limit {
                break;
            }
            let before = counters.clone();
            for counter in &mut counters {
                counter.value = evaluate(&before, counter.next);
            }
            counters.retain(|counter| counter.value != NONE);
            // If no test is known, more trips will not help.
            if limit > 1 && tests.iter().all(|&atom| evaluate(&counters, atom) == NONE) {
                break;
            }
        }
        None
    }
}

/// The next node on some path of `f` to true. A test that can end the loop by itself is on every such path.
fn next_test(terms: &Terms, f: Term) -> Option<Term> {
    let [_, yes, no] = terms.first_args(f);
    terms
        .is(f, Kind::Branch)
        .then_some(if yes == FALSE { no } else { yes })
}

impl Trip<'_> {
    /// The constant that `term` is on this trip, or `NONE`.
    fn evaluate(&mut self, term: Term) -> Term {
        let node = self.terms.node(term);
        if matches!(node.kind, Kind::Constant) {
            return term;
        } else if self.steps == 0 {
            return NONE;
        }
        self.steps -= 1;
        self.terms.spend(1);
        let arg = |trip: &mut Self, at: usize| trip.evaluate(trip.terms.operand(&node, at));
        let value = match node.kind {
            Kind::Carried if node.tag == self.number && node.len == 0 => {
                let counter = self.counters.iter().find(|it| it.slot == node.word());
                counter.map_or(NONE, |it| it.value)
            }
            Kind::Relaxed => arg(self, 0),
            Kind::Branch | Kind::Gate => match arg(self, 0) {
                test if test == TRUE => arg(self, 1),
                test if test == FALSE => arg(self, 2),
                _ => match arg(self, 1) {
                    yes if yes != NONE && yes == arg(self, 2) => yes,
                    _ => NONE,
                },
            },
            Kind::Sum => {
                let mut sum = arg(self, 0);
                for at in (1..node.len as usize).step_by(2) {
                    let factors = [arg(self, at), arg(self, at + 1)];
                    let product = self.apply(Operator::core(Op::IMul), node.ty, &factors);
                    sum = self.apply(Operator::core(Op::IAdd), node.ty, &[sum, product]);
                }
                sum
            }
            Kind::Product => (1..node.len as usize).fold(arg(self, 0), |product, at| {
                let factor = arg(self, at);
                self.apply(Operator::core(Op::IMul), node.ty, &[product, factor])
            }),
            Kind::Op if node.len == 1 || node.len == 2 => {
                let args = [arg(self, 0), arg(self, node.len as usize - 1)];
                self.apply(
                    Operator::named(node.tag),
                    node.ty,
                    &args[..node.len as usize],
                )
            }
            _ => NONE,
        };
        if self.terms.is(value, Kind::Constant) {
            value
        } else {
            NONE
        }
    }

    fn apply(&mut self, function: Operator, ty: Term, args: &[Term]) -> Term {
        if self.terms.ty(args[0]).is_number() && self.terms.ty(args[args.len() - 1]).is_number() {
            self.terms.scalar(function, ty, args)
        } else {
            NONE
        }
    }
}
