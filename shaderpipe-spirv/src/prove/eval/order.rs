//! The order in which a function's blocks are evaluated: each after those that lead to it, and each loop in one piece.

use spirv::{LoopControl, Op};

use crate::module::{Block, Id, Inst, Module};
use crate::table::{List, Span};

const UNSEEN: u32 = u32::MAX;
const SEEN: u32 = u32::MAX - 1;

/// A block at its place in the order.
#[derive(Clone, Copy)]
pub struct Place {
    pub block: Block,
    /// Where the instructions after its last phi start.
    pub phis_end: u32,
    /// For the header of a loop that can go round, the place of its merge block. Otherwise zero.
    pub merge: u32,
    /// Whether that loop is marked `Unroll`.
    pub is_marked: bool,
    /// Whether paths have met since the construct around it began, although invocations need not.
    pub is_scattered: bool,
    /// Whether it is a merge block or a continue target.
    reconverges: bool,
    /// How many forward edges lead to it, other than from a switch. Two stands for more.
    entries: u8,
    is_reachable: bool,
}

#[derive(Default)]
pub struct Order {
    places: List<Place>,
    /// For a label, its block's place; for a function, its number.
    positions: List<u32>,
    /// For a label, its block's number in the module.
    blocks: List<u32>,
    /// Where each function's places start and end. It has none until it is first called.
    ranges: List<(u32, u32)>,
    /// Labels to visit, each with whether its successors have been.
    stack: List<(Id, bool)>,
}

/// A module's instructions and words.
#[derive(Clone, Copy)]
struct Code<'a> {
    module: &'a Module,
    insts: &'a [Inst],
    words: &'a [u32],
}

impl<'a> Code<'a> {
    #[inline(always)]
    fn word(&self, inst: &Inst, at: u32) -> u32 {
        self.words[(inst.start + at) as usize]
    }

    #[inline(always)]
    fn merge_of(&self, block: &Block) -> Option<&'a Inst> {
        let inst = &self.insts[block.last as usize - 1];
        match inst.op {
            Op::SelectionMerge | Op::LoopMerge => Some(inst),
            _ => None,
        }
    }

    /// Appends the labels that the block's terminator may branch to.
    fn push_targets(&self, block: &Block, out: &mut List<(Id, bool)>) {
        let inst = &self.insts[block.last as usize];
        let (first, end) = match inst.op {
            Op::Branch => (0, 1),
            Op::BranchConditional => match self.module.def(self.word(inst, 0)) {
                Some(Inst {
                    op: Op::ConstantTrue,
                    ..
                }) => (1, 2),
                Some(Inst {
                    op: Op::ConstantFalse,
                    ..
                }) => (2, 3),
                _ => (1, 3),
            },
            Op::Switch => (2, inst.len as u32),
            _ => return,
        };
        for at in Span::new(first, end) {
            if inst.ids.has(at as usize) {
                out.push((self.word(inst, at), false));
            }
        }
        // The default comes last. Its guard tests every case, so joining any other to it takes a step for each.
        if matches!(inst.op, Op::Switch) {
            out.push((self.word(inst, 1), false));
        }
    }

    fn place(&self, block: Block) -> Place {
        let (mut at, mut phis_end) = (block.first + 1, block.first + 1);
        loop {
            match self.insts[at as usize].op {
                Op::Phi => phis_end = at + 1,
                Op::Line | Op::NoLine | Op::ExtInst => {}
                _ => break,
            }
            at += 1;
        }
        Place {
            block,
            phis_end,
            merge: 0,
            is_marked: false,
            is_scattered: false,
            reconverges: false,
            entries: 0,
            is_reachable: false,
        }
    }
}

impl Order {
    pub fn reset(&mut self, module: &Module) {
        let functions = &*module.functions;
        self.places.clear();
        self.stack.clear();
        // Only what `sort` has set is read.
        self.positions.grow_to(module.bound(), UNSEEN);
        self.blocks.grow_to(module.bound(), 0);
        self.ranges.clear();
        for number in Span::new(0, functions.len() as u32) {
            self.positions[functions[number as usize].id] = number;
            self.ranges.push((0, 0));
        }
    }

    /// The place of a label, or the number of a function.
    #[inline(always)]
    pub fn position(&self, id: Id) -> u32 {
        self.positions[id]
    }

    #[inline(always)]
    pub fn place(&self, position: u32) -> &Place {
        &self.places[position]
    }

    /// Where the places of the function with this number start and end. `None` if it has a cycle that is not a
    /// structured loop.
    pub fn of(&mut self, module: &Module, number: u32) -> Option<(u32, u32)> {
        if self.ranges[number].1 == 0 {
            let code = &Code {
                module,
                insts: &module.insts,
                words: &module.words,
            };
            let start = self.places.len();
            self.sort(code, number);
            if !self.find_loops(code, start) {
                return None;
            }
            self.ranges[number] = (start, self.places.len());
        }
        Some(self.ranges[number])
    }

    /// The same for the function that has the place `position`.
    pub fn around(&self, position: u32) -> (u32, u32) {
        let range = self
            .ranges
            .iter()
            .find(|it| (it.0..it.1).contains(&position));
        range.unwrap_or_default()
    }

    /// Reverse postorder, where a header leads first to its merge block and then to its continue target.
    fn sort(&mut self, code: &Code, function: u32) {
        let (first, blocks) = (self.places.len(), &*code.module.blocks);
        let numbers = &code.module.functions[function as usize].blocks;
        for at in Span::new(numbers.start as u32, numbers.end as u32) {
            let label = blocks[at as usize].label;
            (self.blocks[label], self.positions[label]) = (at, UNSEEN);
        }
        self.stack.push((blocks[numbers.start].label, false));
        while let Some((label, is_done)) = self.stack.pop() {
            let block = blocks[self.blocks[label] as usize];
            if is_done {
                self.places.push(code.place(block));
            } else if self.positions[label] == UNSEEN {
                self.positions[label] = SEEN;
                self.stack.push((label, true));
                code.push_targets(&block, &mut self.stack);
                if let Some(merge) = code.merge_of(&block) {
                    if matches!(merge.op, Op::LoopMerge) {
                        self.stack.push((code.word(merge, 1), false));
                    }
                    self.stack.push((code.word(merge, 0), false));
                }
            }
        }
        let end = self.places.len();
        for at in Span::new(first, end) {
            let mirror = end - 1 - (at - first);
            if at < mirror {
                (self.places[at], self.places[mirror]) = (self.places[mirror], self.places[at]);
            }
            self.positions[self.places[at].block.label] = at;
        }
    }

    /// Marks the places from `join` to the end of the innermost construct around it. Its function starts at `first`.
    fn scatter(&mut self, code: &Code, first: u32, join: u32) {
        let merges = (first..join)
            .rev()
            .filter_map(|at| code.merge_of(&self.place(at).block));
        let mut ends = merges.map(|merge| self.position(code.word(merge, 0)));
        for at in join..ends.find(|&end| end > join).unwrap_or(self.places.len()) {
            self.places[at].is_scattered = true;
        }
    }

    /// Follows the edges of the last function, which starts at `first`. Says whether each cycle is a structured loop.
    fn find_loops(&mut self, code: &Code, first: u32) -> bool {
        self.places[first].is_reachable = true;
        for at in Span::new(first, self.places.len()) {
            let place = self.places[at];
            if place.entries > 1 && !place.reconverges && !place.is_scattered {
                self.scatter(code, first, at);
            }
            if let Some(merge) = code.merge_of(&place.block) {
                for operand in Span::new(0, 1 + matches!(merge.op, Op::LoopMerge) as u32) {
                    self.places[self.positions[code.word(merge, operand)]].reconverges = true;
                }
            }
            let is_switch = matches!(code.insts[place.block.last as usize].op, Op::Switch);
            if place.is_reachable {
                code.push_targets(&place.block, &mut self.stack);
            }
            while let Some((label, _)) = self.stack.pop() {
                let to = self.positions[label];
                let target = &mut self.places[to];
                target.is_reachable = true;
                if to > at {
                    target.entries += (!is_switch && target.entries < 2) as u8;
                    continue;
                }
                let Some(
                    merge @ Inst {
                        op: Op::LoopMerge, ..
                    },
                ) = code.merge_of(&target.block)
                else {
                    return false;
                };
                target.merge = self.positions[code.word(merge, 0)];
                target.is_marked = code.word(merge, 2) & LoopControl::UNROLL.bits() != 0;
                if target.merge <= at {
                    return false;
                }
            }
        }
        true
    }
}
