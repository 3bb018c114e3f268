//! Shows that one module does what another does, for every input, by symbolic translation validation.
//!
//! It imports nothing from the optimizer, and shares no analysis, alias model or rule with it. `eval` turns each module
//! into `terms`, whose constructors give a normal form, and `matcher` compares the two results.

mod compute;
mod declarations;
mod eval;
mod interface;
mod matcher;
mod outcome;
mod terms;

use spirv::{LoopControl, Op};

pub use outcome::{Gap, Options, Outcome};

use crate::module::Module;
use crate::table::{List, Span};
use declarations::{Declarations, UNKNOWN_DECLARATION, mark};
use eval::{Behaviour, Loops, Unrolling};
use interface::{Pairing, Root};
use matcher::Mismatch;
use terms::{Floats, Loss, NONE, OVER_BUDGET, Terms};

/// An attempt may take this many steps, and `STEPS_PER_WORD` more for each word of the two modules.
const BASE_STEPS: i64 = 1 << 19;
const STEPS_PER_WORD: i64 = 32;

/// How often an attempt is repeated with the operands kept at more sites.
const MAX_KEEPINGS: u32 = 3;

/// Proves pairs of modules. It keeps its memory from one pair to the next.
#[derive(Default)]
pub struct Prover {
    terms: Terms,
    declared: [Declarations; 2],
    evaluation: [eval::Scratch; 2],
    behaviours: [Behaviour; 2],
    pairing: Pairing,
    loops: Loops,
    /// What identities took out of the new module's specialization constants.
    constant_losses: List<Loss>,
    matching: matcher::Scratch,
}

impl From<Gap> for Mismatch {
    fn from(gap: Gap) -> Self {
        Self {
            gap: Box::new(gap),
            is_refuted: false,
            is_of_loops: false,
            sites: Vec::new(),
            terms: [NONE; 2],
        }
    }
}

fn marked_loops(module: &Module) -> usize {
    let (blocks, insts, mut count) = (&*module.blocks, &*module.insts, 0);
    for at in Span::new(0, blocks.len() as u32) {
        let merge = &insts[blocks[at as usize].last as usize - 1];
        if matches!(merge.op, Op::LoopMerge)
            && module.operands(merge)[2] & LoopControl::UNROLL.bits() != 0
        {
            count += 1;
        }
    }
    count
}

/// Why the evaluation gave up, in a user's words.
fn excuse(cause: &'static str) -> Gap {
    let detail = match cause {
        OVER_BUDGET => "the proof takes more steps than its budget allows",
        "variable pointer" => {
            "a pointer to a local variable is chosen, stored or converted at run time"
        }
        "unsupported decoration" => {
            "a function, variable, parameter or pointer has a decoration that the prover does not know"
        }
        "unstructured loop" => "a function has a cycle that is not a structured loop",
        "nested too deeply" => "calls and loops are recursive, or nest too deeply",
        UNKNOWN_DECLARATION => {
            "a module has a graph, or another declaration that the prover does not know"
        }
        "endless loop" => "a loop has no way out",
        "store to read-only memory" => "a module stores to memory that is read-only",
        _ => "a module uses a type, constant or operand that the prover does not know",
    };
    Gap {
        cause,
        detail: detail.into(),
        ..Gap::default()
    }
}

impl Prover {
    /// Tries to show that `new` refines `old`. Both must be valid.
    pub fn prove(&mut self, old: &Module, new: &Module, options: Options) -> Outcome {
        if old.words == new.words {
            return Outcome::Proved { is_inexact: false };
        }
        let modules = [old, new];
        let marked = [marked_loops(old), marked_loops(new)];
        // Running loops out is most of the work, and is needless if the new module kept them.
        let is_kept = new.words.len() <= old.words.len() && marked[0] == marked[1];
        let order: &[Unrolling] = match marked {
            [0, 0] => &[Unrolling::None],
            _ if is_kept => &[Unrolling::None, Unrolling::Innermost, Unrolling::Marked],
            [_, 0] => &[Unrolling::Marked],
            _ => &[Unrolling::Innermost, Unrolling::Marked],
        };
        let (mut gap, mut is_of_loops) = (None, false);
        for &unrolling in order.iter().chain(&[Unrolling::Short]) {
            if unrolling == Unrolling::Short && !is_of_loops {
                break;
            }
            for is_inexact in [false, true] {
                let Err(mismatch) = self.attempt(modules, options, unrolling, is_inexact) else {
                    return Outcome::Proved { is_inexact };
                };
                if mismatch.is_refuted {
                    return Outcome::Refuted(*mismatch.gap);
                }
                let is_of_code = mismatch.is_of_loops || mismatch.terms != [NONE; 2];
                if !is_of_code && mismatch.gap.cause != OVER_BUDGET {
                    return Outcome::Unproved(gap.unwrap_or(*mismatch.gap));
                }
                // Where the loops did not pair up, the cause may only be how they were run out.
                if gap.is_none() || (is_of_loops && is_of_code && unrolling != Unrolling::Short) {
                    (gap, is_of_loops) = (Some(*mismatch.gap), mismatch.is_of_loops);
                }
                if !is_of_code || !options.inexact_floats {
                    break;
                }
            }
        }
        Outcome::Unproved(gap.unwrap_or_default())
    }

    /// The deepest terms that do not match, as text down to `depth`, for those who work on the prover.
    pub fn differing_terms(
        &mut self,
        modules: [&Module; 2],
        options: Options,
        depth: u32,
    ) -> [String; 2] {
        let result = self.attempt(modules, options, Unrolling::Marked, options.inexact_floats);
        let terms = result.err().map_or([NONE; 2], |mismatch| mismatch.terms);
        terms.map(|term| matcher::show(&self.terms, term, depth))
    }

    fn attempt(
        &mut self,
        modules: [&Module; 2],
        options: Options,
        unrolling: Unrolling,
        is_inexact: bool,
    ) -> Result<(), Mismatch> {
        let words = modules[0].words.len() + modules[1].words.len();
        let mut run = |sites: &[u32]| {
            self.terms.kept_sites.clear();
            self.terms.kept_sites.extend(sites);
            (self.terms).reset(words / 3, BASE_STEPS + STEPS_PER_WORD * words as i64);
            let result = self.compare(modules, options, unrolling, is_inexact);
            match (self.terms.failure(), result) {
                (None, result) => result,
                (Some(OVER_BUDGET), Err(mismatch)) if !mismatch.sites.is_empty() => Err(mismatch),
                (Some(cause), _) => Err(Mismatch::from(excuse(cause))),
            }
        };
        let Err(mut first) = run(&[]) else {
            return Ok(());
        };
        let mut known = 0;
        for _ in 0..MAX_KEEPINGS {
            if first.sites.len() == known {
                break;
            }
            known = first.sites.len();
            match run(&first.sites) {
                Ok(()) => return Ok(()),
                Err(next) if next.is_refuted => return Err(next),
                Err(mut next) => {
                    next.sites.retain(|site| !first.sites.contains(site));
                    first.sites.append(&mut next.sites);
                }
            }
        }
        Err(first)
    }

    fn compare(
        &mut self,
        modules: [&Module; 2],
        options: Options,
        unrolling: Unrolling,
        is_inexact: bool,
    ) -> Result<(), Mismatch> {
        let (terms, declared, pairing) = (&mut self.terms, &mut self.declared, &mut self.pairing);
        let [old, new] = modules;
        declared[0].read_preamble(terms, old);
        declared[1].read_preamble(terms, new);
        terms.floats = match (
            interface::floats((old, &declared[0])),
            interface::floats((new, &declared[1])),
        ) {
            (Floats::Opaque, _) | (_, Floats::Opaque) => Floats::Opaque,
            (Floats::Inexact, Floats::Inexact) if is_inexact => Floats::Inexact,
            _ => Floats::Exact,
        };
        terms.keeps_order = declared[0].all_marks & mark::INVARIANT != 0;
        terms.may_refine = false;
        for side in 0..2 {
            terms.is_new = side == 1;
            terms.losses.clear();
            declared[side].read(terms, modules[side]);
            self.evaluation[side].reset(modules[side]);
        }
        if terms.has_failed() {
            return Ok(());
        }
        std::mem::swap(&mut self.constant_losses, &mut terms.losses);
        pairing.pair_variables(terms, modules, declared);
        let sides = [(old, &declared[0]), (new, &declared[1])];
        if let Err(gap) =
            interface::compare_variables(sides, &pairing.globals, options.may_drop_unused)
        {
            let lost = interface::lost_decoration(sides, pairing.globals.as_slice());
            return Err(Mismatch {
                is_refuted: lost.is_some(),
                ..lost.unwrap_or(gap).into()
            });
        }
        pairing.compare_modules(terms, sides)?;
        pairing.pair_roots(terms, sides, options.may_drop_unused)?;
        self.loops.clear();
        for number in self.pairing.roots.keys() {
            let root = self.pairing.roots[number];
            if let Err(mut mismatch) = self.compare_root(modules, &root, unrolling) {
                mismatch.gap.entry = Some(root.name(&self.terms));
                return Err(mismatch);
            } else if self.terms.has_failed() {
                return Ok(());
            }
        }
        // This comes last, since a lost `NonUniform` takes its capability along, and says more.
        let sides = [(old, &self.declared[0]), (new, &self.declared[1])];
        Ok(self.pairing.compare_capabilities(&self.terms, sides)?)
    }

    fn compare_root(
        &mut self,
        modules: [&Module; 2],
        root: &Root,
        unrolling: Unrolling,
    ) -> Result<(), Mismatch> {
        let (terms, globals, mut first_new) = (&mut self.terms, self.pairing.globals.as_slice(), 0);
        for (side, module) in modules.into_iter().enumerate() {
            (first_new, terms.may_refine, terms.is_new) = (terms.count(), true, side == 1);
            let context = eval::Context {
                terms,
                module,
                declared: &mut self.declared[side],
                globals,
                loops: &mut self.loops,
                scratch: &mut self.evaluation[side],
                unrolling,
                side,
            };
            eval::evaluate(context, root, &mut self.behaviours[side]);
            if terms.has_failed() {
                return Ok(());
            }
        }
        (terms.may_refine, terms.is_new) = (false, false);
        (self.behaviours[1].losses).extend(self.constant_losses.as_slice());
        let sides = [
            (modules[0], &self.declared[0]),
            (modules[1], &self.declared[1]),
        ];
        let problem = matcher::Problem {
            terms,
            loops: &self.loops,
            behaviours: &self.behaviours,
            first_new,
            sources: matcher::Sources { sides, globals },
        };
        matcher::compare(problem, &mut self.matching)
    }
}

/// Like [`Prover::prove`], for one pair.
pub fn prove(old: &Module, new: &Module, options: Options) -> Outcome {
    Prover::default().prove(old, new, options)
}
