//! Which parts of the state a loop changes: a guess before it is evaluated, and the truth after.

use spirv::Op;

use super::memory::{EPOCH, Home, WORLD};
use super::{Edge, Evaluator, MAX_NESTING};
use crate::module::{Id, Inst, Module};
use crate::prove::terms::{FALSE, Kind, POINTER, TRUE, Term, Terms};

/// Which parts of a slot a loop changes: `FALSE` for none, `TRUE` for all, or a tuple with a mask for each part.
type Mask = Term;

/// What is likely to be true of a module's loops. A wrong guess costs another evaluation.
#[derive(Default)]
pub(super) struct Guesses {
    /// For each header, what its loop carried last time.
    pub masks: Vec<Vec<Mask>>,
    /// For each function, the slots of global memory that it seems to change.
    written: Vec<Option<Vec<usize>>>,
    running: Vec<bool>,
}

impl Guesses {
    pub fn reset(&mut self, module: &Module) {
        self.masks.iter_mut().for_each(Vec::clear);
        self.written.clear();
        self.written.resize(module.functions.len(), None);
        self.running.clear();
        self.running.resize(module.functions.len(), false);
    }

    pub fn is_running(&self, function: u32) -> bool {
        self.running[function as usize]
    }

    pub fn set_running(&mut self, function: u32, is_running: bool) {
        self.running[function as usize] = is_running;
    }
}

impl Evaluator<'_> {
    pub(super) fn guess_masks(&mut self, header: u32, entry: &Edge) -> Vec<Mask> {
        let (place, guesses) = (self.scratch.order.place(header), &mut self.scratch.guesses);
        if guesses.masks.len() <= header as usize {
            guesses.masks.resize(header as usize + 1, Vec::new());
        }
        let mut masks = std::mem::take(&mut guesses.masks[header as usize]);
        let fits = |(&mask, &value): (&Mask, &Term)| {
            mask.0 <= TRUE.0 || self.terms.ty(mask) == self.terms.ty(value)
        };
        if masks.len() == entry.values.len() && masks.iter().zip(&entry.values).all(fits) {
            return masks;
        }
        masks.clear();
        masks.resize(entry.values.len(), FALSE);
        let mut slots = Vec::new();
        for at in header..place.merge {
            let block = self.scratch.order.place(at).block;
            let insts = &self.module.insts[block.first as usize..block.last as usize];
            self.guess_writes(insts, true, &mut slots);
        }
        // An effect empties the histories, so that they are most likely empty on every trip.
        let is_ordered = slots.contains(&EPOCH);
        for slot in slots {
            let is_emptied = is_ordered && slot != EPOCH && slot < self.histories;
            if slot < masks.len()
                && !(is_emptied && self.terms.kind(entry.values[slot]) == Kind::Null)
            {
                masks[slot] = TRUE;
            }
        }
        let phis = self.phis(&place.block).iter().filter(|it| it.op == Op::Phi);
        masks[entry.values.len() - phis.count()..].fill(TRUE);
        masks
    }

    /// Adds the slots that `insts` seem to write. Their own variables count only if they are of the call at hand.
    fn guess_writes(&mut self, insts: &[Inst], is_current: bool, slots: &mut Vec<usize>) {
        self.terms.spend(insts.len() / 4);
        for inst in insts {
            let operands = self.module.operands(inst);
            let pointers = match inst.op {
                Op::Store | Op::CopyMemory => &operands[..1],
                Op::FunctionCall => {
                    let number = self.scratch.order.position(operands[0]) as usize;
                    if self.scratch.guesses.written[number].is_none() && self.nesting < MAX_NESTING
                    {
                        let (function, mut found) = (&self.module.functions[number], Vec::new());
                        self.scratch.guesses.written[number] = Some(Vec::new());
                        let body =
                            &self.module.insts[function.first as usize..function.last as usize];
                        self.nesting += 1;
                        self.guess_writes(body, false, &mut found);
                        self.nesting -= 1;
                        found.sort_unstable();
                        found.dedup();
                        self.scratch.guesses.written[number] = Some(found);
                    }
                    slots.extend(self.scratch.guesses.written[number].iter().flatten());
                    &operands[1..]
                }
                _ if Self::may_order(inst) => {
                    slots.push(EPOCH);
                    continue;
                }
                _ => continue,
            };
            slots.extend(
                pointers
                    .iter()
                    .filter_map(|&id| self.guess_slot(id, is_current)),
            );
        }
    }

    fn guess_slot(&self, mut pointer: Id, is_current: bool) -> Option<usize> {
        let mut def = self.module.def(pointer)?;
        while matches!(def.op, Op::AccessChain | Op::InBoundsAccessChain) {
            pointer = self.module.operands(def)[0];
            def = self.module.def(pointer)?;
        }
        let mut root = self.declared.term(pointer);
        if !matches!(def.op, Op::Variable | Op::FunctionParameter) {
            let is_pointer = self.declared.term(def.ty) == POINTER;
            return is_pointer.then_some(WORLD);
        } else if !is_current && self.terms.kind(root) != Kind::Variable {
            return None;
        }
        while self.terms.kind(root) == Kind::At {
            root = self.terms.arg(root, 0);
        }
        match self.home(root) {
            Home::Own(slot) | Home::Shared(slot) => Some(slot),
            Home::Ordered if self.terms.kind(root) == Kind::Variable => Some(EPOCH),
            _ => None,
        }
    }
}

/// `symbol` in the parts that `mask` has, and `first` in the others.
pub(super) fn masked(terms: &mut Terms, mask: Mask, symbol: Term, first: Term) -> Term {
    match mask {
        FALSE => first,
        TRUE => symbol,
        _ => terms.tabulate(terms.ty(first), |terms, at| {
            let (symbol, first) = (terms.part(symbol, at), terms.part(first, at));
            masked(terms, terms.arg(mask, at as usize), symbol, first)
        }),
    }
}

/// The mask of type `ty` whose parts `part` gives.
fn mask_of(terms: &mut Terms, ty: Term, mut part: impl FnMut(&mut Terms, u32) -> Mask) -> Mask {
    let mark = terms.mark();
    for at in 0..terms.part_count(ty) {
        let mask = part(terms, at);
        terms.push(mask);
    }
    terms.gathered(mark, |terms, parts| match parts[0] {
        all @ (TRUE | FALSE) if parts.iter().all(|&part| part == all) => all,
        _ => terms.make(Kind::Tuple, 0, ty, parts),
    })
}

/// The parts in which the value that a trip leaves is neither the one that it found nor the first.
pub(super) fn changed(terms: &mut Terms, current: Term, first: Term, next: Term) -> Mask {
    let ty = terms.ty(next);
    if next == current || next == first {
        FALSE
    } else if terms.kind(next) != Kind::Tuple
        || terms.kind(first) == Kind::Undef
        || !terms.is_small(ty)
    {
        TRUE
    } else {
        mask_of(terms, ty, |terms, at| {
            let [current, first, next] = [current, first, next].map(|it| terms.part(it, at));
            changed(terms, current, first, next)
        })
    }
}

pub(super) fn union(terms: &mut Terms, a: Mask, b: Mask) -> Mask {
    match (a, b) {
        (TRUE, _) | (_, FALSE) => a,
        (_, TRUE) | (FALSE, _) => b,
        _ => mask_of(terms, terms.ty(a), |terms, at| {
            union(terms, terms.arg(a, at as usize), terms.arg(b, at as usize))
        }),
    }
}
