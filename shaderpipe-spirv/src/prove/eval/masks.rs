//! Which parts of the state a loop changes: a guess before it is evaluated, and the truth after.

use spirv::Op;

use super::memory::{EPOCH, Home, WORLD};
use super::{Edge, Evaluator, MAX_NESTING};
use crate::module::{Id, Module};
use crate::prove::terms::{FALSE, Kind, POINTER, TRUE, Term, Terms};
use crate::table::{List, Span};

/// Which parts of a slot a loop changes: `FALSE` for none, `TRUE` for all, or a tuple with a mask for each part.
pub(super) type Mask = Term;

/// What is likely to be true of a module's loops. A wrong guess costs another evaluation.
#[derive(Default)]
pub(super) struct Guesses {
    /// For each header, where in `masks` those of its loop's last evaluation start and end.
    known: List<(u32, u32)>,
    masks: List<Mask>,
    /// For each function, where in `written` the slots of global memory that it seems to change start, and how many they are.
    functions: List<Option<(u32, u32)>>,
    written: List<u32>,
    /// The slots that are being gathered.
    slots: List<u32>,
    /// For each function, whether a call of it is under way.
    pub running: List<bool>,
}

impl Guesses {
    pub fn reset(&mut self, module: &Module) {
        self.known.clear();
        self.masks.clear();
        self.written.clear();
        self.functions.reset(module.functions.len() as u32, None);
        self.running.reset(module.functions.len() as u32, false);
    }

    /// Notes what the loop at `header` turned out to carry.
    pub fn learn(&mut self, header: u32, masks: &List<Mask>) {
        let (mut start, end) = self.known[header];
        if end - start != masks.len() {
            start = self.masks.len();
            self.masks.grow_to(start + masks.len(), FALSE);
            self.known[header] = (start, self.masks.len());
        }
        self.masks.as_mut_slice()[start as usize..][..masks.len() as usize]
            .copy_from_slice(masks.as_slice());
    }
}

impl Evaluator<'_> {
    pub(super) fn guess_masks(&mut self, header: u32, entry: &Edge) -> List<Mask> {
        let (place, guesses) = (*self.scratch.order.place(header), &mut self.scratch.guesses);
        let (mut masks, count) = (
            self.scratch.spare.pop().unwrap_or_default(),
            entry.values.len(),
        );
        guesses.known.grow_to(header + 1, (0, 0));
        let (start, end) = guesses.known[header];
        if end - start == count {
            masks.extend(guesses.masks.run(start, count));
            let mut at = 0;
            while at < count
                && (masks[at].0 <= TRUE.0
                    || self.terms.ty(masks[at]) == self.terms.ty(entry.values[at]))
            {
                at += 1;
            }
            if at == count {
                return masks;
            }
        }
        masks.reset(count, FALSE);
        guesses.slots.clear();
        for at in Span::new(header, place.merge) {
            let block = self.scratch.order.place(at).block;
            self.guess_writes(Span::new(block.first, block.last), true);
        }
        for slot in self.scratch.guesses.slots.iter() {
            if slot < count {
                masks[slot] = TRUE;
            }
        }
        // An effect empties the histories, so that they are most likely empty on every trip.
        if masks[EPOCH] == TRUE {
            for slot in Span::new(EPOCH + 1, self.histories) {
                if self.terms.is(entry.values[slot], Kind::Null) {
                    masks[slot] = FALSE;
                }
            }
        }
        let mut slot = count;
        for at in Span::new(place.block.first + 1, place.phis_end) {
            if matches!(self.insts[at as usize].op, Op::Phi) {
                slot -= 1;
                masks[slot] = TRUE;
            }
        }
        masks
    }

    /// Gathers the slots that `insts` seem to write. Their own variables count only if they are of the call at hand.
    fn guess_writes(&mut self, insts: Span<u32>, is_current: bool) {
        for at in insts {
            let inst = &self.insts[at as usize];
            self.terms.spend((at & 3 == 0) as usize);
            let pointers = match inst.op {
                Op::Store | Op::CopyMemory => Span::new(0, 1),
                Op::FunctionCall => {
                    self.guess_call(self.scratch.order.position(self.word(inst, 0)));
                    Span::new(1, inst.len as u32)
                }
                _ => {
                    if Self::may_order(inst) {
                        self.scratch.guesses.slots.push(EPOCH);
                    }
                    continue;
                }
            };
            for at in pointers {
                if let Some(slot) = self.guess_slot(self.word(inst, at), is_current) {
                    self.scratch.guesses.slots.push(slot);
                }
            }
        }
    }

    fn guess_call(&mut self, number: u32) {
        if self.scratch.guesses.functions[number].is_none() && self.nesting < MAX_NESTING {
            let (function, mark) = (
                &self.module.functions[number as usize],
                self.scratch.guesses.slots.len(),
            );
            self.scratch.guesses.functions[number] = Some((0, 0));
            self.nesting += 1;
            self.guess_writes(Span::new(function.first, function.last), false);
            self.nesting -= 1;
            let guesses = &mut self.scratch.guesses;
            let mut found: Vec<u32> = guesses.slots.iter_run(mark, guesses.slots.len()).collect();
            found.sort_unstable();
            found.dedup();
            guesses.slots.truncate(mark);
            guesses.functions[number] = Some((guesses.written.len(), found.len() as u32));
            guesses.written.extend(&found);
        }
        let guesses = &mut self.scratch.guesses;
        if let Some((start, len)) = guesses.functions[number] {
            guesses.slots.extend(guesses.written.run(start, len));
        }
    }

    fn guess_slot(&self, mut pointer: Id, is_current: bool) -> Option<u32> {
        let def = loop {
            match self.module.def(pointer) {
                Some(def) if matches!(def.op, Op::AccessChain | Op::InBoundsAccessChain) => {
                    pointer = self.word(def, 0)
                }
                Some(def) => break def,
                None => return None,
            }
        };
        let mut root = self.declared.term(pointer);
        if !matches!(def.op, Op::Variable | Op::FunctionParameter) {
            let is_pointer = self.declared.term(def.ty) == POINTER;
            return is_pointer.then_some(WORLD);
        } else if !is_current && !self.terms.is(root, Kind::Variable) {
            return None;
        }
        while self.terms.is(root, Kind::At) {
            root = self.terms.arg(root, 0);
        }
        match self.home(root) {
            Home::Own(slot) | Home::Shared(slot) => Some(slot),
            Home::Ordered if self.terms.is(root, Kind::Variable) => Some(EPOCH),
            _ => None,
        }
    }
}

/// `symbol` in the parts that `mask` has, and `first` in the others.
pub(super) fn masked(terms: &mut Terms, mask: Mask, symbol: Term, first: Term) -> Term {
    if mask.0 <= TRUE.0 {
        return if mask == TRUE { symbol } else { first };
    }
    terms.tabulate(terms.ty(first), |terms, at| {
        let (symbol, first) = (terms.part(symbol, at), terms.part(first, at));
        masked(terms, terms.arg(mask, at as usize), symbol, first)
    })
}

/// The mask of type `ty` whose parts `part` gives.
fn mask_of(terms: &mut Terms, ty: Term, mut part: impl FnMut(&mut Terms, u32) -> Mask) -> Mask {
    let (mark, mut is_even) = (terms.mark(), true);
    for at in Span::new(0, terms.part_count(ty)) {
        let mask = part(terms, at);
        terms.push(mask);
        is_even &= mask.0 <= TRUE.0 && mask == terms.pushed(mark);
    }
    if !is_even {
        return terms.finish(Kind::Tuple, 0, ty, mark);
    }
    let all = terms.pushed(mark);
    terms.abandon(mark);
    all
}

/// The parts in which the value that a trip leaves is neither the one that it found nor the first.
pub(super) fn changed(terms: &mut Terms, current: Term, first: Term, next: Term) -> Mask {
    let ty = terms.ty(next);
    if next == current || next == first {
        FALSE
    } else if !terms.is(next, Kind::Tuple) || terms.is(first, Kind::Undef) || !terms.is_small(ty) {
        TRUE
    } else {
        mask_of(terms, ty, |terms, at| {
            let (current, first, next) = (
                terms.part(current, at),
                terms.part(first, at),
                terms.part(next, at),
            );
            changed(terms, current, first, next)
        })
    }
}

pub(super) fn union(terms: &mut Terms, a: Mask, b: Mask) -> Mask {
    if a == TRUE || b == FALSE {
        a
    } else if b == TRUE || a == FALSE {
        b
    } else {
        mask_of(terms, terms.ty(a), |terms, at| {
            union(terms, terms.arg(a, at as usize), terms.arg(b, at as usize))
        })
    }
}
