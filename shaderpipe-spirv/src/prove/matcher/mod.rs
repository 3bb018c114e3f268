//! Shows that the new module's terms refine the old module's, where they are not simply the same nodes.
//!
//! Comparing two terms gives a condition under which the second refines the first. What loops carry is assumed to
//! match, and checked afterwards; a pair that fails is ruled out, and the comparison starts again.

mod branches;
mod chains;
mod conditions;
mod convergence;
mod definedness;
mod explain;
mod hazards;
mod invariance;
mod loops;
mod memo;
mod precision;
mod twins;
mod uses;
mod values;

pub use explain::{Sources, show};

use super::Gap;
use super::eval::{Behaviour, Loops, TOP};
use super::interface::Global;
use super::terms::{Loss, TRUE, Term, Terms};
use crate::module::Id;
use crate::table::{List, Marks};
use chains::Chains;
use memo::Memo;

/// How often the comparison may start again.
const MAX_ROUNDS: u32 = 12;

/// A rule that an optimizer must keep, although no run need show that it was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    Convergence,
    Precision,
    NoContraction,
    NonUniform,
    UniformIndex,
    Invariance,
}

/// What could not be shown.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// The two terms, which say what is left behind or what a loop carries, do not match.
    Terms(Term, Term),
    /// This loop of the new module has no partner.
    Loop(u32),
    /// These loops may not leave on the same trip.
    Trips(u32, u32),
    /// The new module's hazard at this place is not covered.
    Hazard(u32),
    /// This block of the new module may branch on this undefined atom.
    Branch(Id, Term),
    /// An identity took something out of a result of the new module that may matter.
    Loss(Loss),
}

/// How a comparison ended, if not with a proof.
pub struct Mismatch {
    pub gap: Box<Gap>,
    pub is_refuted: bool,
    /// Whether the loops could not be paired, so that running more of them out may help.
    pub is_of_loops: bool,
    /// The sites at which it may help to keep, in both modules, what identities lost.
    pub sites: Vec<u32>,
    /// The deepest terms that differ.
    pub terms: [Term; 2],
}

/// The memory that matching keeps for the next time.
#[derive(Default)]
pub struct Scratch {
    /// For a pair of terms, when the second refines the first.
    memo: Memo,
    /// For a term of the new module, one of the old that it always refines; and for an old atom, the reverse.
    partners: Marks<Term, Term>,
    /// For a diagram, the same with old atoms for new ones, and how many atoms had partners at the time.
    translations: Marks<Term, Term>,
    translated_at: Marks<Term>,
    /// The terms that the walk at hand has met, and those that it has yet to.
    visits: Marks<Term>,
    pending: List<Term>,
    /// The atoms that it has found, as keys to sort.
    atoms: List<u64>,
    spare: Vec<List<Term>>,
    /// The old module's atoms, each after its shape, once those are needed.
    shapes: List<u64>,
    /// For the first place of a shape among them, a place before which all have partners.
    first_free: Marks<u32>,
    /// For each loop, the other module's, or `TOP`.
    loop_partners: List<u32>,
    /// The carried values that were taken to match.
    assumed: List<(Term, Term)>,
    /// The old module's hazards by subject, or its branches by atom.
    chains: Chains,
    /// For each kind of doubt, the terms that are known to be beyond it.
    defined: [Marks<Term>; 2],
    /// For a term, where the old module uses it so that it must be defined; and where it is known to be defined.
    used: Marks<Term, Term>,
    defined_where: Marks<Term, Term>,
    /// For an atom, an older one that a lemma may equate it with.
    leaders: Marks<Term, Term>,
}

struct Matcher<'a> {
    terms: &'a mut Terms,
    loops: &'a Loops,
    behaviours: &'a [Behaviour; 2],
    globals: &'a [Global],
    scratch: &'a mut Scratch,
    /// The first term that the old module did not make.
    first_new: u32,
    /// The carried values that were found not to match.
    ruled_out: Vec<(Term, Term)>,
    /// Pairs of an old atom and a new one, each with something that is known of them.
    lemmas: Vec<([Term; 2], Term)>,
    paired_atoms: u32,
    depth: u32,
    /// The pair at which the recursion grew too deep. Until it is taken, nothing is concluded.
    postponed: Option<(Term, Term)>,
    /// Whether float sums must have their operands in the same order.
    is_ordered: bool,
    /// The promise that is not held to.
    waived: Option<Promise>,
    /// Each promise that stood in the way of a match, with the first pair that it did so for.
    broken: Vec<(Promise, [Term; 2])>,
    /// The sites of the losses that may matter.
    sites: Vec<u32>,
}

/// What is compared.
pub struct Problem<'a> {
    pub terms: &'a mut Terms,
    pub loops: &'a Loops,
    pub behaviours: &'a [Behaviour; 2],
    pub first_new: u32,
    pub sources: Sources<'a>,
}

/// Shows that the second behaviour refines the first. The result means nothing if the terms have failed.
pub fn compare(problem: Problem, scratch: &mut Scratch) -> Result<(), Mismatch> {
    scratch.defined.iter_mut().for_each(Marks::clear);
    scratch.shapes.clear();
    let mut matcher = Matcher {
        terms: problem.terms,
        loops: problem.loops,
        behaviours: problem.behaviours,
        globals: problem.sources.globals,
        scratch,
        first_new: problem.first_new,
        ruled_out: Vec::new(),
        lemmas: Vec::new(),
        paired_atoms: 0,
        depth: 0,
        postponed: None,
        is_ordered: false,
        waived: None,
        broken: Vec::new(),
        sites: Vec::new(),
    };
    let ends = [problem.behaviours[0].end, problem.behaviours[1].end];
    let Err(failure) = matcher.run(ends, true) else {
        return matcher.check_invariance(&problem.sources);
    };
    let mut mismatch = matcher.explain(failure, &problem.sources);
    let is_unrounded = matcher.list_roundings(&mut mismatch.sites);
    // If all else matches, then a promise is what was broken.
    for (promise, pair) in matcher.broken.clone() {
        if promise == Promise::Precision && is_unrounded {
            continue;
        }
        matcher.waived = Some(promise);
        if matcher.run(ends, true).is_ok() && !matcher.terms.has_failed() {
            return Err(matcher.refutation(promise, pair));
        }
    }
    Err(mismatch)
}

impl Matcher<'_> {
    fn run(&mut self, [old, new]: [Term; 2], has_hazards: bool) -> Result<(), Failure> {
        self.ruled_out.clear();
        let mut round = 1;
        loop {
            self.begin_round();
            self.pair_loops()?;
            if !self.always_refines(old, new, TRUE, TOP) {
                return Err(Failure::Terms(old, new));
            }
            self.check_trips()?;
            if has_hazards {
                self.check_hazards()?;
                self.check_branches()?;
            }
            match self.check_assumptions() {
                Ok(()) if has_hazards => return self.check_losses(),
                Ok(()) => return Ok(()),
                Err(failure) if round == MAX_ROUNDS || self.terms.has_failed() => {
                    return Err(failure);
                }
                Err(_) => round += 1,
            }
        }
    }

    fn begin_round(&mut self) {
        let scratch = &mut *self.scratch;
        let new_terms = self.terms.count() - self.first_new;
        scratch.memo.reset(new_terms * 2);
        scratch.partners.clear();
        scratch.first_free.clear();
        scratch.translations.clear();
        scratch.assumed.clear();
        self.lemmas.clear();
        self.terms.spend(new_terms as usize / 4);
    }

    /// When `new` refines `old`. Pairs that lie too deep are compared first, so that the recursion is bounded.
    fn solve(&mut self, old: Term, new: Term) -> Term {
        let mut condition = self.refines(old, new);
        if !self.is_postponing() {
            return condition;
        }
        let (mut waiting, mut pair) = (Vec::new(), (old, new));
        loop {
            pair = match self.postponed.take() {
                Some(deeper) => {
                    waiting.push(pair);
                    deeper
                }
                None => match waiting.pop() {
                    Some(outer) => outer,
                    None => return condition,
                },
            };
            condition = self.refines(pair.0, pair.1);
        }
    }

    #[inline(always)]
    #[expect(
        clippy::redundant_pattern_matching,
        reason = "`is_some` is a call at opt-level 0"
    )]
    fn is_postponing(&self) -> bool {
        matches!(self.postponed, Some(_))
    }

    /// Whether `new` refines `old` wherever `guard` holds in the old module's loop `scope`.
    fn always_refines(&mut self, old: Term, new: Term, guard: Term, scope: u32) -> bool {
        old == new || {
            let condition = self.solve(old, new);
            self.implies(guard, condition, scope)
        }
    }

    /// Notes that matching `pair` would break `promise`. Says whether it may be broken.
    fn may_break(&mut self, promise: Promise, pair: [Term; 2]) -> bool {
        if self.broken.iter().all(|it| it.0 != promise) {
            self.broken.push((promise, pair));
        }
        self.waived == Some(promise)
    }
}
