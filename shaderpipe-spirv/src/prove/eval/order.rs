//! The order in which a function's blocks are evaluated: each after those that lead to it, and each loop in one piece.

use std::ops::Range;

use spirv::{LoopControl, Op};

use crate::module::{Block, Function, Id, Module};

const UNSEEN: u32 = u32::MAX;
const SEEN: u32 = u32::MAX - 1;

/// A block at its place in the order.
#[derive(Clone, Copy)]
pub struct Place {
    pub block: Block,
    /// For the header of a loop that can go round, the place of its merge block. Otherwise zero.
    pub merge: u32,
    /// Whether that loop is marked `Unroll`.
    pub is_marked: bool,
    /// Whether paths have met since the construct around it began, although invocations need not.
    pub is_scattered: bool,
    /// Whether it is a merge block or a continue target.
    reconverges: bool,
    /// How many forward edges lead to it, other than from a switch.
    entries: u8,
    is_reachable: bool,
}

#[derive(Default)]
pub struct Order {
    pub places: Vec<Place>,
    /// For a label, its block's place; for a function, its number.
    positions: Vec<u32>,
    /// For a label, its block's number in the module.
    blocks: Vec<u32>,
    /// Each function's places, empty until it is first called.
    ranges: Vec<Range<u32>>,
    stack: Vec<(u32, bool)>,
    targets: Vec<Id>,
}

/// Appends the labels that the block's terminator may branch to.
fn push_targets(module: &Module, block: &Block, out: &mut Vec<Id>) {
    let inst = &module.insts[block.last as usize];
    let operands = module.operands(inst);
    match inst.op {
        Op::Branch => out.push(operands[0]),
        Op::BranchConditional => match module.def(operands[0]).map(|def| def.op) {
            Some(Op::ConstantTrue) => out.push(operands[1]),
            Some(Op::ConstantFalse) => out.push(operands[2]),
            _ => out.extend_from_slice(&operands[1..3]),
        },
        Op::Switch => {
            let labels = (1..operands.len()).filter(|&at| inst.ids.has(at));
            out.extend(labels.map(|at| operands[at]));
        }
        _ => {}
    }
}

impl Order {
    pub fn reset(&mut self, module: &Module) {
        self.places.clear();
        self.positions.clear();
        self.positions.resize(module.bound() as usize, UNSEEN);
        self.blocks.resize(module.bound() as usize, 0);
        self.ranges.clear();
        self.ranges.resize(module.functions.len(), 0..0);
        for (function, number) in module.functions.iter().zip(0..) {
            self.positions[function.id as usize] = number;
        }
    }

    /// The place of a label, or the number of a function.
    #[inline(always)]
    pub fn position(&self, id: Id) -> u32 {
        let positions: &[u32] = &self.positions;
        positions[id as usize]
    }

    #[inline(always)]
    pub fn place(&self, position: u32) -> Place {
        let places: &[Place] = &self.places;
        places[position as usize]
    }

    /// The places of the function with this number. `None` if it has a cycle that is not a structured loop.
    pub fn of(&mut self, module: &Module, number: u32) -> Option<Range<u32>> {
        if self.ranges[number as usize].is_empty() {
            let first = self.places.len() as u32;
            self.sort(module, &module.functions[number as usize]);
            let range = first..self.places.len() as u32;
            self.find_loops(module, range.clone())?;
            self.ranges[number as usize] = range;
        }
        Some(self.ranges[number as usize].clone())
    }

    /// The places of the function that has the place `position`.
    pub fn around(&self, position: u32) -> Range<u32> {
        let range = self.ranges.iter().find(|range| range.contains(&position));
        range.cloned().unwrap_or_default()
    }

    /// Reverse postorder, where a header leads first to its merge block and then to its continue target.
    fn sort(&mut self, module: &Module, function: &Function) {
        let first = self.places.len();
        for at in function.blocks.clone() {
            self.blocks[module.blocks[at].label as usize] = at as u32;
        }
        self.stack.push((function.blocks.start as u32, false));
        while let Some((at, is_done)) = self.stack.pop() {
            let block = module.blocks[at as usize];
            if is_done {
                self.places.push(Place {
                    block,
                    merge: 0,
                    is_marked: false,
                    is_scattered: false,
                    reconverges: false,
                    entries: 0,
                    is_reachable: false,
                });
            } else if self.position(block.label) == UNSEEN {
                self.positions[block.label as usize] = SEEN;
                self.stack.push((at, true));
                push_targets(module, &block, &mut self.targets);
                if let Some(merge) = module.merge_of(&block) {
                    let operands = module.operands(merge);
                    if matches!(merge.op, Op::LoopMerge) {
                        self.targets.push(operands[1]);
                    }
                    self.targets.push(operands[0]);
                }
                for label in self.targets.drain(..) {
                    self.stack.push((self.blocks[label as usize], false));
                }
            }
        }
        self.places[first..].reverse();
        for at in first..self.places.len() {
            self.positions[self.places[at].block.label as usize] = at as u32;
        }
    }

    /// Marks the places from `join` to the end of the innermost construct around it.
    fn scatter(&mut self, module: &Module, join: u32, function: Range<u32>) {
        if self.place(join).is_scattered {
            return;
        }
        let merges = (function.start..join)
            .rev()
            .filter_map(|at| module.merge_of(&self.place(at).block));
        let mut ends = merges.map(|merge| self.position(module.operands(merge)[0]));
        let end = ends.find(|&end| end > join).unwrap_or(function.end);
        for place in &mut self.places[join as usize..end as usize] {
            place.is_scattered = true;
        }
    }

    fn find_loops(&mut self, module: &Module, range: Range<u32>) -> Option<()> {
        self.places[range.start as usize].is_reachable = true;
        for at in range.clone() {
            let place = self.place(at);
            if place.entries > 1 && !place.reconverges {
                self.scatter(module, at, range.clone());
            }
            if let Some(merge) = module.merge_of(&place.block) {
                let count = 1 + matches!(merge.op, Op::LoopMerge) as usize;
                for &label in &module.operands(merge)[..count] {
                    self.places[self.positions[label as usize] as usize].reconverges = true;
                }
            }
            let is_switch = matches!(module.insts[place.block.last as usize].op, Op::Switch);
            if place.is_reachable {
                push_targets(module, &place.block, &mut self.targets);
            }
            while let Some(label) = self.targets.pop() {
                let to = self.position(label);
                let target = &mut self.places[to as usize];
                target.is_reachable = true;
                if to > at {
                    target.entries = target.entries.saturating_add(!is_switch as u8);
                } else {
                    let merge = module.merge_of(&target.block);
                    let Some(merge) = merge.filter(|merge| merge.op == Op::LoopMerge) else {
                        self.targets.clear();
                        return None;
                    };
                    let operands = module.operands(merge);
                    target.merge = self.positions[operands[0] as usize];
                    target.is_marked = operands[2] & LoopControl::UNROLL.bits() != 0;
                    if target.merge <= at {
                        self.targets.clear();
                        return None;
                    }
                }
            }
        }
        Some(())
    }
}
