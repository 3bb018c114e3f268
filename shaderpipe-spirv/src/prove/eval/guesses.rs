//! What is likely to be true of a loop, before it is evaluated. A wrong guess only costs another evaluation.

use spirv::Op;

use super::masks::Mask;
use super::memory::{EPOCH, Home, WORLD};
use super::{Edge, Evaluator, MAX_NESTING};
use crate::module::{Block, Id, Module};
use crate::prove::terms::{FALSE, Kind, TRUE};
use crate::table::{List, Marks, Span};

/// Among the variables that code writes, these stand for an effect and for a pointer of unknown origin.
const EFFECT: Id = 0;
const UNKNOWN: Id = u32::MAX;

/// Where something starts in a list, and how long it is.
type Run = (u32, u32);

#[derive(Clone, Copy, Default)]
struct Known {
    /// The variables that the loop seems to write.
    written: Option<Run>,
    /// What it carried when it was last evaluated, and `Evaluator::pointers` at the time.
    masks: Run,
    pointers: u32,
    /// Whether a trial has failed.
    is_tried: bool,
}

#[derive(Default)]
pub(super) struct Guesses {
    /// For the place of each header, what is known of its loop.
    loops: List<Known>,
    /// For each function, the global variables and parameters that it seems to write.
    functions: List<Option<Run>>,
    masks: List<Mask>,
    written: List<Id>,
    /// The variables that are being gathered, perhaps more than once.
    found: List<Id>,
    last: Marks<Id>,
}

impl Guesses {
    pub fn reset(&mut self, module: &Module) {
        self.loops.clear();
        self.masks.clear();
        self.written.clear();
        self.functions.reset(module.functions.len() as u32, None);
    }

    #[inline(always)]
    fn of(&mut self, header: u32) -> &mut Known {
        if header >= self.loops.len() {
            self.loops.grow_to(header + 32, Known::default());
        }
        &mut self.loops[header]
    }

    /// Whether running the loop at `header` out has failed before.
    pub fn is_tried(&mut self, header: u32) -> &mut bool {
        &mut self.of(header).is_tried
    }

    /// Notes what the loop at `header` turned out to carry.
    pub fn learn(&mut self, header: u32, pointers: u32, masks: &List<Mask>) {
        let (mut start, len) = self.of(header).masks;
        if len != masks.len() {
            start = self.masks.len();
            self.masks.grow_to(start + masks.len(), FALSE);
        }
        let known = self.of(header);
        (known.masks, known.pointers) = ((start, masks.len()), pointers);
        self.masks.as_mut_slice()[start as usize..][..masks.len() as usize]
            .copy_from_slice(masks.as_slice());
    }

    /// Moves what was found from `mark` on to `written`, each variable where it comes last.
    fn settle(&mut self, mark: u32) -> Run {
        let start = self.written.len();
        for at in Span::new(mark, self.found.len()) {
            self.last.set(self.found[at].wrapping_add(1), at);
        }
        for at in Span::new(mark, self.found.len()) {
            if self.last.get_or(self.found[at].wrapping_add(1), 0) == at {
                self.written.push(self.found[at]);
            }
        }
        self.found.truncate(mark);
        (start, self.written.len() - start)
    }
}

impl Evaluator<'_> {
    /// For each slot of `entry`, the parts that the loop at `header` seems to change.
    pub(super) fn guess_masks(&mut self, header: u32, entry: &Edge) -> List<Mask> {
        let (mut masks, count) = (
            self.scratch.spare.pop().unwrap_or_default(),
            entry.values.len(),
        );
        let known = *self.scratch.guesses.of(header);
        if known.masks.1 == count && known.pointers == self.pointers {
            masks.extend(self.scratch.guesses.masks.run(known.masks.0, count));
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
        let (start, len) = self.written_in_loop(header);
        self.terms.spend(len as usize / 4);
        for id in self.scratch.guesses.written.iter_run(start, start + len) {
            match self.slot_of(id) {
                Some(EPOCH) => {
                    // An effect empties the histories, so that those which were empty are likely to be so again.
                    masks[EPOCH] = TRUE;
                    for slot in Span::new(EPOCH + 1, self.histories) {
                        masks[slot] = if self.terms.is(entry.values[slot], Kind::Null) {
                            FALSE
                        } else {
                            TRUE
                        };
                    }
                }
                Some(slot) if slot < count => {
                    masks[slot] = TRUE;
                    if id != UNKNOWN
                        && slot >= self.histories
                        && self.is_output(self.declared.term(id))
                    {
                        masks[slot + 1] = TRUE;
                    }
                }
                _ => {}
            }
        }
        let (place, mut slot) = (self.scratch.order.place(header), count);
        for at in Span::new(place.block.first + 1, place.phis_end) {
            if matches!(self.insts[at as usize].op, Op::Phi) {
                slot -= 1;
                masks[slot] = TRUE;
            }
        }
        masks
    }

    fn slot_of(&self, variable: Id) -> Option<u32> {
        let mut root = match variable {
            EFFECT => return Some(EPOCH),
            UNKNOWN => return Some(WORLD),
            _ => self.declared.term(variable),
        };
        while self.terms.is(root, Kind::At) {
            root = self.terms.arg(root, 0);
        }
        match self.home(root) {
            Home::Own(slot) | Home::Shared(slot) => Some(slot),
            Home::Ordered if self.terms.is(root, Kind::Variable) => Some(EPOCH),
            _ => None,
        }
    }

    fn written_in_loop(&mut self, header: u32) -> Run {
        if let Some(run) = self.scratch.guesses.of(header).written {
            return run;
        }
        let (mark, mut at) = (self.scratch.guesses.found.len(), header);
        self.nesting += 1;
        while at < self.scratch.order.place(header).merge {
            let place = *self.scratch.order.place(at);
            if at != header && place.merge != 0 && self.nesting < MAX_NESTING {
                let ((start, len), guesses) = (self.written_in_loop(at), &mut self.scratch.guesses);
                guesses.found.extend(guesses.written.run(start, len));
                at = place.merge;
            } else {
                self.find_writes(place.block);
                at += 1;
            }
        }
        self.nesting -= 1;
        let run = self.scratch.guesses.settle(mark);
        self.scratch.guesses.of(header).written = Some(run);
        run
    }

    fn written_in_function(&mut self, number: u32) -> Run {
        match self.scratch.guesses.functions[number] {
            Some(run) => return run,
            None if self.nesting >= MAX_NESTING => return (0, 0),
            None => self.scratch.guesses.functions[number] = Some((0, 0)),
        }
        let (module, mark) = (self.module, self.scratch.guesses.found.len());
        self.nesting += 1;
        for &block in &module.blocks[module.functions[number as usize].blocks.clone()] {
            self.find_writes(block);
        }
        self.nesting -= 1;
        let run = self.scratch.guesses.settle(mark);
        self.scratch.guesses.functions[number] = Some(run);
        run
    }

    fn find_writes(&mut self, block: Block) {
        self.terms.spend((block.last - block.first) as usize / 4);
        let mut at = block.first as usize + 1;
        while at < block.last as usize {
            let inst = &self.insts[at];
            match inst.op {
                Op::Load if !self.is_ordering(inst, 1) => {}
                Op::Store if !self.is_ordering(inst, 2) => self.find_variable(self.word(inst, 0)),
                Op::Load | Op::Store => _ = self.scratch.guesses.found.push(EFFECT),
                Op::CopyMemory => self.find_variable(self.word(inst, 0)),
                Op::FunctionCall => {
                    let number = self.scratch.order.position(self.word(inst, 0));
                    let (start, len) = self.written_in_function(number);
                    let first = self.module.functions[number as usize].first;
                    self.terms.spend(len as usize / 4);
                    for at in Span::new(start, start + len) {
                        let id = self.scratch.guesses.written[at];
                        let place = if id == EFFECT || id == UNKNOWN {
                            0
                        } else {
                            self.module.defs[id as usize]
                        };
                        if place < first {
                            self.scratch.guesses.found.push(id);
                        } else if place - first < inst.len as u32 {
                            self.find_variable(self.word(inst, place - first));
                        }
                    }
                }
                _ if Self::may_order(inst) => _ = self.scratch.guesses.found.push(EFFECT),
                _ => {}
            }
            at += 1;
        }
    }

    /// Gathers the variable or parameter that `pointer` leads into.
    fn find_variable(&mut self, mut pointer: Id) {
        let variable = loop {
            match self.module.def(pointer) {
                Some(def) if matches!(def.op, Op::AccessChain | Op::InBoundsAccessChain) => {
                    pointer = self.word(def, 0)
                }
                Some(def) if matches!(def.op, Op::Variable | Op::FunctionParameter) => {
                    break pointer;
                }
                _ => break UNKNOWN,
            }
        };
        self.scratch.guesses.found.push(variable);
    }
}
