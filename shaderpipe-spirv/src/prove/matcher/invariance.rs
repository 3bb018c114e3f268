//! `Invariant` outputs. The order within a float sum decides which product a driver fuses, so theirs must stay.

use spirv::{Decoration, StorageClass};

use super::{Failure, Matcher, Mismatch, Promise, Sources};
use crate::prove::declarations::{self, WHOLE, mark};
use crate::prove::terms::{Kind, NONE, STATE, TRUE, Term, tag};

impl Matcher<'_> {
    /// All else has been shown already.
    pub(super) fn check_invariance(&mut self, sources: &Sources) -> Result<(), Mismatch> {
        if !self.terms.keeps_order {
            return Ok(());
        }
        let ends = [0, 1].map(|side| self.behaviours[side].end);
        let outputs = ends.map(|end| self.invariant_outputs(end, sources, 0));
        let is_apart = !outputs.contains(&NONE);
        self.is_ordered = true;
        self.broken.clear();
        let Err(failure) = self.run(if is_apart { outputs } else { ends }, false) else {
            return Ok(());
        };
        let broken = self.broken.iter().find(|it| it.0 == Promise::Invariance);
        // A loop that leaves on another trip may have no bearing on the outputs.
        let is_certain = is_apart && matches!(failure, Failure::Terms(..));
        Err(match broken {
            Some(&(promise, pair)) if is_certain => self.refutation(promise, pair),
            _ => self.explain(failure, sources),
        })
    }

    /// `end` with nothing in it but the invariant outputs, or `NONE` if those cannot be told apart.
    fn invariant_outputs(&mut self, end: Term, sources: &Sources, depth: u32) -> Term {
        let args = self.terms.args(end).to_vec();
        if self.terms.is(end, Kind::Gate) && depth < 8 {
            return match [1, 2].map(|at| self.invariant_outputs(args[at], sources, depth + 1)) {
                arms if arms.contains(&NONE) => NONE,
                [yes, no] => self.terms.gate(args[0], [TRUE, TRUE], yes, no),
            };
        } else if !self.terms.is_op(end, tag::END) {
            return NONE;
        }
        let ((module, declared), mut kept) = (sources.sides[0], vec![NONE]);
        for (global, number) in sources.globals.iter().zip(0..) {
            if global.marks & mark::INVARIANT == 0 || global.class != Some(StorageClass::Output) {
                continue;
            }
            let is_variable =
                |&arg: &Term| self.terms.is(arg, Kind::Variable) && self.terms.tag(arg) == number;
            let Some(at) = args.iter().position(is_variable) else {
                return NONE;
            };
            let id = global.ids[0];
            let ty = declarations::pointee(module, module.type_of(id));
            let mut members: Vec<u32> = declared
                .decorations(module, ty)
                .filter(|it| it.0 != WHOLE && it.1 == [Decoration::Invariant as u32])
                .map(|it| it.0)
                .collect();
            if let Some(block) = module.def(ty).filter(|_| !members.is_empty()) {
                let nested = (module.operands(block).iter().zip(0..))
                    .filter(|it| declared.entry(*it.0).marks & mark::INVARIANT != 0);
                members.extend(nested.map(|it| it.1));
            }
            if members.is_empty() || declared.entry(id).marks & mark::INVARIANT != 0 {
                kept.push(args[at + 1]);
            }
            for member in members {
                kept.push(self.terms.part(args[at + 1], member));
            }
        }
        self.terms.make(Kind::Op, tag::END, STATE, &kept)
    }
}
