//! Says what did not match, in a user's words and by the ids of the instructions.

use spirv::{GlslStd450Op as Glsl, Op};

use super::{Failure, Matcher, Mismatch, Promise};
use crate::module::Id;
use crate::prove::Gap;
use crate::prove::eval::TOP;
use crate::prove::interface::{Global, Side, shown};
use crate::prove::terms::{BOOL, Kind, Lost, NONE, STATE, TRUE, Term, Terms, tag};

/// The most ids that are reported for each module.
const MAX_IDS: usize = 8;

/// Where the terms came from.
pub struct Sources<'a> {
    pub sides: [Side<'a>; 2],
    pub globals: &'a [Global],
}

fn name_of(terms: &Terms, term: Term) -> String {
    let node = terms.node(term);
    let name = node.tag & !tag::PRECISE;
    match (node.kind, Op::from_u32(name), tag::as_glsl(name)) {
        (Kind::Op | Kind::Placed, Some(op), _) => format!("Op{op:?}"),
        (Kind::Op, _, Some::<Glsl>(function)) => format!("{function:?}"),
        (Kind::Constant, ..) => format!("{:#x}", terms.bits(term).unwrap_or(0)),
        (Kind::Carried | Kind::Scope | Kind::Variable | Kind::Symbol | Kind::Op, ..) => {
            format!("{:?}{:x}", node.kind, node.tag)
        }
        (kind, ..) => format!("{kind:?}"),
    }
}

/// A term as text, down to `depth`, for those who work on the prover.
pub fn show(terms: &Terms, term: Term, depth: u32) -> String {
    let (name, args) = (name_of(terms, term), terms.args(term));
    if terms.kind(term) == Kind::Constant {
        return name;
    } else if args.is_empty() || depth == 0 {
        return format!("{name}#{}", term.0);
    }
    let shown = args.iter().take(12).map(|&arg| show(terms, arg, depth - 1));
    format!("{name}#{}({})", term.0, shown.collect::<Vec<_>>().join(" "))
}

impl Matcher<'_> {
    fn differs(&mut self, [old, new]: [Term; 2]) -> bool {
        old != new && self.solve(old, new) != TRUE
    }

    /// The pairs of operands that may explain why two terms differ, the likeliest first.
    fn suspects(&mut self, [old, new]: [Term; 2]) -> Vec<[Term; 2]> {
        let (a, b) = (self.terms.node(old), self.terms.node(new));
        let (left, right) = (self.terms.args(old).to_vec(), self.terms.args(new).to_vec());
        let zipped = |left: &[Term], right: &[Term]| -> Vec<[Term; 2]> {
            left.iter().zip(right).map(|(&x, &y)| [x, y]).collect()
        };
        match (a.kind, b.kind) {
            (Kind::Branch, Kind::Branch) => {
                let new = self.translate(new);
                let (before, now) = (self.atoms(old), self.atoms(new));
                let only = |list: &[Term], other: &[Term]| -> Vec<Term> {
                    list.iter()
                        .rev()
                        .copied()
                        .filter(|it| !other.contains(it))
                        .collect()
                };
                let (before, now) = (before.as_slice(), now.as_slice());
                zipped(&only(before, now), &only(now, before))
            }
            (Kind::Relaxed, Kind::Relaxed) => zipped(&left, &right),
            (Kind::Relaxed, _) => vec![[left[0], new]],
            (Kind::Tuple, _) | (_, Kind::Tuple) if a.ty == b.ty => (0..self.terms.part_count(a.ty))
                .map(|at| [self.terms.part(old, at), self.terms.part(new, at)])
                .collect(),
            (Kind::Carried, Kind::Carried) if self.scratch.loop_partners[a.tag] == b.tag => {
                zipped(&self.course(old), &self.course(new))
            }
            _ if a.kind != b.kind || a.tag != b.tag || a.len != b.len => Vec::new(),
            (Kind::Sum | Kind::Product, _) => {
                let (mut left, mut right) = (left, right);
                left.retain(
                    |&x| match right.iter().position(|&y| !self.differs([x, y])) {
                        Some(at) => right.remove(at) == NONE,
                        None => true,
                    },
                );
                zipped(&left, &right)
            }
            (Kind::Placed, _) => {
                let mut pairs = zipped(&left[2..], &right[2..]);
                pairs.reverse();
                pairs.push([left[0], right[0]]);
                pairs
            }
            (Kind::Op, _) if a.len == 2 && Terms::commutes(a.tag) => {
                if !self.differs([left[0], right[1]]) || !self.differs([left[1], right[0]]) {
                    zipped(&left, &[right[1], right[0]])
                } else {
                    zipped(&left, &right)
                }
            }
            _ => zipped(&left, &right),
        }
    }

    /// The pairs that differ, from `pair` down to the deepest.
    fn descend(&mut self, pair: [Term; 2]) -> Vec<[Term; 2]> {
        // A pair that was ruled out would only lead back to itself.
        self.ruled_out.clear();
        let mut path = vec![pair];
        self.begin_walk();
        while !self.terms.has_failed() {
            self.terms.spend(1 + path.len() / 64);
            let suspects = self.suspects(path[path.len() - 1]);
            match (suspects.into_iter()).find(|pair| self.differs(*pair) && !path.contains(pair)) {
                Some(pair) => path.push(pair),
                None => break,
            }
        }
        path
    }

    /// The instructions of one module that made the terms on `path`, the deepest first.
    fn origins(&self, path: &[[Term; 2]], side: usize) -> Vec<Id> {
        let (origins, mut ids) = (self.behaviours[side].origins.as_slice(), Vec::new());
        for pair in path.iter().rev() {
            let at = origins.partition_point(|origin| origin.0 <= pair[side]);
            let is_own = (pair[side].0 >= self.first_new) == (side == 1);
            if is_own && at > 0 && ids.len() < MAX_IDS && !ids.contains(&origins[at - 1].1) {
                ids.push(origins[at - 1].1);
            }
        }
        ids
    }

    fn variable(&self, mut pointer: Term, sources: &Sources) -> String {
        while self.terms.is(pointer, Kind::At) {
            pointer = self.terms.arg(pointer, 0);
        }
        let node = self.terms.node(pointer);
        if node.kind != Kind::Variable {
            return "memory behind a pointer".into();
        }
        let ids = sources.globals[node.tag as usize].ids;
        let side = (ids[0] == 0) as usize;
        shown(sources.sides[side].0, ids[side])
    }

    /// The cause, and what the differing terms on `path` are to a user.
    fn describe(&self, path: &[[Term; 2]], sources: &Sources) -> (&'static str, String) {
        let [old, new] = path[path.len() - 1];
        if self.terms.ty(old) == STATE || self.terms.ty(new) == STATE {
            let detail = "the modules' stores, barriers or other effects do not match one by one";
            return ("different effects", detail.into());
        }
        let is_condition = path.iter().any(|pair| self.terms.ty(pair[0]) == BOOL);
        let (cause, what) = if is_condition {
            ("different conditions", "a condition that decides")
        } else {
            ("different values", "a value that goes into")
        };
        let last = path
            .iter()
            .rposition(|pair| self.terms.ty(pair[0]) == STATE);
        let target = last.and_then(|at| {
            let (effect, inner) = (path[at][0], path[at + 1][0]);
            let args = self.terms.args(effect);
            match self.terms.kind(effect) {
                Kind::Write => Some(format!("a store to {}", self.variable(args[1], sources))),
                Kind::Placed => Some(format!("an {}", name_of(self.terms, effect))),
                Kind::Gate => Some("which effects happen".into()),
                _ => match args.iter().position(|&arg| arg == inner)? {
                    1 => Some("the result".into()),
                    at @ 2.. if self.terms.kind(args[at - 1]) == Kind::Variable => Some(format!(
                        "the output {}",
                        self.variable(args[at - 1], sources)
                    )),
                    _ => None,
                },
            }
        });
        let target = target.unwrap_or_else(|| "what a loop does".into());
        (cause, format!("{what} {target} is computed differently"))
    }

    pub(super) fn explain(&mut self, failure: Failure, sources: &Sources) -> Mismatch {
        let label = |number: u32| self.loops[number].label;
        let (mut old, mut new, mut path) = (Vec::new(), Vec::new(), Vec::new());
        let (cause, detail) = match failure {
            Failure::Terms(a, b) => {
                path = self.descend([a, b]);
                self.describe(&path, sources)
            }
            Failure::Loop(number) => {
                new.push(label(number));
                let found = &self.loops[number];
                let parent = self.old_scope(found.parent);
                let mut others = self.behaviours[0]
                    .loops
                    .iter()
                    .filter(|&it| self.scratch.loop_partners[it] == TOP);
                let next =
                    others.find(|&it| self.loops[it].is_kept && self.loops[it].parent == parent);
                if let Some(next) = next {
                    path = self.descend([self.loops[next].entry, found.entry]);
                }
                let detail = "a loop of the new module matches none of the old";
                ("different loops", detail.into())
            }
            Failure::Trips(a, b) => {
                (old, new) = (vec![label(a)], vec![label(b)]);
                path = self.descend([a, b].map(|it| self.loops[it].stays));
                ("different loops", "a loop may leave on another trip".into())
            }
            Failure::Branch(label, atom) => {
                new.push(label);
                path.push([NONE, atom]);
                (
                    "less defined",
                    "the new module may branch on an undefined value".into(),
                )
            }
            Failure::Loss(loss) if loss.what == Lost::Rounding => {
                path.push([NONE, loss.operand]);
                let detail =
                    "the new module matches only if a RelaxedPrecision constant is not rounded";
                ("different values", detail.into())
            }
            Failure::Loss(loss) => {
                path.push([NONE, loss.operand]);
                let detail =
                    "the new module matches only if a value that may be undefined cancels out";
                ("less defined", detail.into())
            }
            Failure::Hazard(at) => {
                let hazard = self.behaviours[1].hazards[at];
                new.push(hazard.id);
                path.push([NONE, hazard.subject]);
                let detail = "the new module indexes, divides or makes a promise to the driver where the old one may not";
                ("less defined", detail.into())
            }
        };
        let is_carried = |pair: &[Term; 2]| pair.iter().any(|&it| self.terms.is(it, Kind::Carried));
        Mismatch {
            gap: Box::new(Gap {
                cause,
                detail,
                entry: None,
                old: [self.origins(&path, 0), old].concat(),
                new: [self.origins(&path, 1), new].concat(),
            }),
            is_refuted: false,
            is_of_loops: cause == "different loops" || path.last().is_some_and(is_carried),
            sites: std::mem::take(&mut self.sites),
            terms: path.last().copied().unwrap_or([NONE; 2]),
        }
    }

    pub(super) fn refutation(&self, promise: Promise, pair: [Term; 2]) -> Mismatch {
        let name = name_of(self.terms, pair[0]);
        let (cause, detail) = match promise {
            Promise::Convergence => (
                "moved convergent operation",
                format!("an {name} runs under other control flow, so with other invocations"),
            ),
            Promise::Precision => (
                "spread decoration",
                "a value that had full precision is now RelaxedPrecision".into(),
            ),
            Promise::NoContraction => ("lost decoration", format!("an {name} lost NoContraction")),
            Promise::NonUniform => (
                "lost decoration",
                "an access to an array of descriptors lost NonUniform".into(),
            ),
            Promise::UniformIndex => (
                "moved convergent operation",
                "an access to an array of descriptors or push constants left the loop in which its index is uniform"
                    .into(),
            ),
            Promise::Invariance => (
                "changed invariant output",
                "a sum that an Invariant output depends on has its operands in another order"
                    .into(),
            ),
        };
        let ids = |side: usize| {
            let hazards = self.behaviours[side].hazards.iter();
            let accesses = hazards
                .filter(|it| it.subject == pair[side])
                .map(|it| it.id);
            let mut ids = self.origins(&[pair], side);
            ids.extend(accesses.take(MAX_IDS));
            ids
        };
        Mismatch {
            gap: Box::new(Gap {
                cause,
                detail,
                entry: None,
                old: ids(0),
                new: ids(1),
            }),
            is_refuted: true,
            is_of_loops: false,
            sites: Vec::new(),
            terms: pair,
        }
    }
}
