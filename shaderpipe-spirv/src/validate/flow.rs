//! A function's control-flow graph: branches, the order of blocks, and phis.

use spirv::{Capability, LoopControl, Op};

use super::checker::{Checker, home};
use super::fault::Check;
use super::stages::stage;
use super::structure::Structure;
use super::types::{Type, Want, kind};
use crate::analysis::{Graph, NONE};
use crate::grammar::{OperandKind, newer_opcode};
use crate::module::{Block, Cfg, Id, Inst};

/// What one block's merge instruction says. Blocks are numbered from the function's first.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub merge: u32,
    /// `NONE` unless it heads a loop.
    pub continue_target: u32,
}

/// What is known of the current function's blocks. All of it is stale in a function of one block.
#[derive(Default)]
pub(super) struct Flow {
    /// Whether a path from the first block leads to each.
    pub reached: Vec<bool>,
    /// Whether `structure` is this function's.
    is_structured: bool,
    pub headers: Vec<Header>,
    /// For each block, the last of `stamp`'s values that it was given.
    pub stamps: Vec<u32>,
    pub stamp: u32,
    /// Each phi's place and block. Their values may be defined later, so they wait for the function's end.
    pub phis: Vec<(usize, u32)>,
    pub structure: Structure,
}

impl Flow {
    /// A stamp that no block has yet.
    pub fn fresh_stamp(&mut self) -> u32 {
        self.stamp += 1;
        self.stamp
    }

    /// Fills `reached` if forward branches alone lead to each such block. Then each follows all that dominate it.
    fn reach_forward(&mut self, successors: &Graph) -> bool {
        self.reached.clear();
        self.reached.resize(successors.node_count(), false);
        let reached: &mut [bool] = &mut self.reached;
        reached[0] = true;
        for number in 0..reached.len() {
            for &target in if reached[number] {
                successors.edges(number as u32)
            } else {
                &[]
            } {
                if (target as usize) < number && !reached[target as usize] {
                    return false;
                }
                reached[target as usize] = true;
            }
        }
        true
    }
}

impl<'a> Checker<'a> {
    /// The graph of a function that has branches.
    #[inline(always)]
    pub(super) fn cfg(&self) -> &'a Cfg {
        match self.cfg {
            Some(cfg) => cfg,
            None => self.info.cfg(self.function),
        }
    }

    /// Whether every path to the block `b` passes `a`. If none leads to `b`, either answer may come.
    #[inline(always)]
    pub(super) fn dominates(&self, a: u32, b: u32) -> bool {
        // The structural graph has every edge of the plain one, so most functions never need the plain one's tree.
        self.flow.is_structured && self.flow.structure.dominators.dominates(a, b)
            || self.cfg().dominators().dominates(a, b)
    }

    /// The number of the current function's block with this label.
    #[inline(always)]
    pub(super) fn block_of(&self, label: Id) -> Check<u32> {
        let slot = &self.slots[label as usize];
        let inside = slot.home == home::LABEL && slot.data >= self.entry_block;
        ensure!(self, inside, "%{label} is not a block of this function");
        Ok(slot.data - self.entry_block)
    }

    /// Checks the graph of the current function, whose labels are defined.
    pub(super) fn control_flow(&mut self, blocks: &[Block]) -> Check {
        let cfg = self.info.cfg(self.function);
        self.cfg = Some(cfg);
        self.flow.headers.clear();
        self.flow.stamps.clear();
        self.flow.stamps.resize(blocks.len(), 0);
        self.flow.stamp = 0;
        if let Some((block, target)) = cfg.stray {
            self.at = blocks[block as usize].last as usize;
            return Err(self.fault(format_args!("%{target} is not a block of this function")));
        }
        if let [block, ..] = cfg.predecessors.edges(0) {
            self.at = blocks[*block as usize].last as usize;
            return Err(self.fault(format_args!(
                "nothing may branch to a function's first block"
            )));
        }
        let merged = self.flow.fresh_stamp();
        for (number, block) in blocks.iter().enumerate() {
            let header = match self.module.merge_of(block) {
                Some(merge) => self.header(block, merge, number as u32, merged)?,
                None => Header {
                    merge: NONE,
                    continue_target: NONE,
                },
            };
            self.flow.headers.push(header);
        }
        self.flow.is_structured = self.has(Capability::Shader);
        if !self.flow.reach_forward(&cfg.successors) {
            self.block_order(blocks)?;
        }
        if self.entries.stages & stage::RECONVERGING != 0 {
            self.joins(blocks)?;
        }
        if self.flow.is_structured {
            self.structured(blocks)
        } else {
            Ok(())
        }
    }

    fn block_order(&mut self, blocks: &[Block]) -> Check {
        for (number, block) in blocks.iter().enumerate() {
            let dominator = self.cfg().dominators().idom(number as u32);
            self.flow.reached[number] = number == 0 || dominator != NONE;
            if dominator != NONE && dominator as usize > number {
                self.at = block.first as usize;
                let label = blocks[dominator as usize].label;
                return Err(self.fault(format_args!(
                    "this block comes before %{label}, which dominates it"
                )));
            }
        }
        Ok(())
    }

    /// Under maximal reconvergence, paths join only where a header or a switch says so.
    fn joins(&mut self, blocks: &[Block]) -> Check {
        let named = self.flow.fresh_stamp();
        for (number, block) in blocks.iter().enumerate() {
            self.at = block.last as usize;
            let successors = &self.cfg().successors;
            let Flow {
                headers, stamps, ..
            } = &mut *self.flow;
            let (
                Header {
                    merge,
                    continue_target,
                },
                targets,
            ) = (headers[number], successors.edges(number as u32));
            let op = self.module.insts[self.at].op;
            let (own, cases) = (
                if continue_target == NONE {
                    NONE
                } else {
                    number as u32
                },
                if matches!(op, Op::Switch) {
                    targets
                } else {
                    &[]
                },
            );
            for &join in [merge, continue_target, own]
                .iter()
                .chain(cases)
                .filter(|&&join| join != NONE)
            {
                stamps[join as usize] = named;
            }
            if matches!(op, Op::BranchConditional) && targets.len() == 1 {
                self.not_in(stage::RECONVERGING)?;
            }
        }
        for (number, block) in blocks.iter().enumerate() {
            if self.flow.stamps[number] != named
                && self.cfg().predecessors.edges(number as u32).len() > 1
            {
                self.at = block.first as usize;
                self.not_in(stage::RECONVERGING)?;
            }
        }
        Ok(())
    }

    /// Checks the merge instruction of `block`, and stamps its merge block as `merged`.
    fn header(&mut self, block: &Block, inst: &Inst, number: u32, merged: u32) -> Check<Header> {
        self.at = block.last as usize - 1;
        let (operands, terminator) = (
            self.module.operands(inst),
            self.module.insts[block.last as usize].op,
        );
        let merge = self.block_of(operands[0])?;
        let taken = std::mem::replace(&mut self.flow.stamps[merge as usize], merged) == merged;
        ensure!(
            self,
            !taken,
            "%{} is already the merge block of another header",
            operands[0]
        );
        if matches!(inst.op, Op::SelectionMerge) {
            let selects = matches!(terminator, Op::BranchConditional | Op::Switch);
            ensure!(
                self,
                selects,
                "OpSelectionMerge must be followed by OpBranchConditional or OpSwitch"
            );
            return Ok(Header {
                merge,
                continue_target: NONE,
            });
        }
        let branches = matches!(terminator, Op::Branch | Op::BranchConditional);
        ensure!(
            self,
            branches,
            "OpLoopMerge must be followed by OpBranch or OpBranchConditional"
        );
        let continue_target = self.block_of(operands[1])?;
        ensure!(
            self,
            merge != number,
            "a loop's header cannot be its merge block"
        );
        ensure!(
            self,
            merge != continue_target,
            "a loop's merge block cannot be its continue target"
        );
        if operands[2] > LoopControl::DONT_UNROLL.bits() {
            self.loop_control(&operands[2..])?;
        }
        Ok(Header {
            merge,
            continue_target,
        })
    }

    fn loop_control(&self, operands: &[u32]) -> Check {
        use LoopControl as Control;
        self.mask_enabled(OperandKind::LoopControl, operands[0])?;
        let control = Control::from_bits_retain(operands[0]);
        let unrolls =
            control.intersects(Control::UNROLL | Control::PEEL_COUNT | Control::PARTIAL_COUNT);
        ensure!(
            self,
            !(unrolls && control.contains(Control::DONT_UNROLL)),
            "DontUnroll contradicts another hint"
        );
        if control.contains(Control::ITERATION_MULTIPLE) {
            let earlier = control
                & (Control::DEPENDENCY_LENGTH | Control::MIN_ITERATIONS | Control::MAX_ITERATIONS);
            ensure!(
                self,
                operands[1 + earlier.bits().count_ones() as usize] != 0,
                "IterationMultiple cannot be zero"
            );
        }
        Ok(())
    }

    /// The operands of a terminator, other than its labels.
    #[inline(always)]
    pub(super) fn terminator(&mut self, inst: &Inst, returns: u32) -> Check {
        let operands = self.module.operands(inst);
        match inst.op {
            Op::Branch | Op::Unreachable => {}
            Op::BranchConditional => {
                self.operand(inst, operands[0])?;
                self.is(operands[0], Want::BOOL)?;
                ensure!(
                    self,
                    matches!(operands.len(), 3 | 5),
                    "a branch has two weights or none"
                );
                let distinct = operands[1] != operands[2] || self.version < 6;
                ensure!(
                    self,
                    distinct,
                    "from SPIR-V 1.6 on, the two targets must differ"
                );
            }
            Op::Switch => {
                self.operand(inst, operands[0])?;
                let selector = self.is(operands[0], Want::INT)?;
                let cases = operands[2..].chunks_exact(if selector.bits > 32 { 3 } else { 2 });
                self.within(cases.len(), self.options.limits.switch_branches, "cases")?;
                if selector.bits < 32 {
                    cases
                        .into_iter()
                        .try_for_each(|case| self.literal(selector, &case[..1]))?;
                }
            }
            Op::Return => {
                ensure!(
                    self,
                    self.types[returns as usize].is(kind::VOID),
                    "this function must return a value"
                );
            }
            Op::ReturnValue => {
                self.operand(inst, operands[0])?;
                let returns = &self.types[returns as usize];
                ensure!(
                    self,
                    !returns.is(kind::VOID),
                    "this function returns no value"
                );
                self.has_type(operands[0], returns)?;
            }
            _ => {
                self.instruction(inst)?;
                if inst.opcode == newer_opcode::ABORT {
                    self.laid_out_as_message(operands[0])?;
                }
            }
        }
        Ok(())
    }

    /// What can be said of a phi before its values are defined.
    pub(super) fn phi(&self, result: &Type) -> Check {
        ensure!(
            self,
            !result.is(kind::VOID | kind::FUNCTION),
            "a phi must have the type of a value"
        );
        let opaque = result.is(if self.has(Capability::Shader) {
            kind::TEXTURE
        } else {
            kind::SAMPLED_IMAGE
        });
        ensure!(
            self,
            !opaque || self.options.before_legalization || self.has(Capability::BindlessTextureNV),
            "a phi cannot choose an image or a sampler"
        );
        self.may_vary(result)
    }

    pub(super) fn phi_values(&mut self) -> Check {
        for index in 0..self.flow.phis.len() {
            let (at, block) = self.flow.phis[index];
            self.at = at;
            let inst = &self.module.insts[at];
            let pairs = self.module.operands(inst).as_chunks::<2>().0;
            let (expected, listed) = (self.flow.fresh_stamp(), self.flow.fresh_stamp());
            let predecessors = &self.cfg().predecessors;
            let Flow {
                stamps, reached, ..
            } = &mut *self.flow;
            let (parents, reachable) = (predecessors.edges(block), reached[block as usize]);
            for &parent in parents {
                stamps[parent as usize] = expected;
            }
            let count = parents.len();
            ensure!(
                self,
                pairs.len() == count,
                "the phi has {} values for {count} predecessors",
                pairs.len()
            );
            for &[value, label] in pairs {
                let parent = self.block_of(label)?;
                let stamp = std::mem::replace(&mut self.flow.stamps[parent as usize], listed);
                ensure!(self, stamp != listed, "the phi lists %{label} twice");
                ensure!(
                    self,
                    stamp == expected,
                    "%{label} does not branch to this block"
                );
                // A value is used at the end of the block that it comes from.
                self.block = self.entry_block + if reachable { parent } else { block };
                self.operand(inst, value)?;
                self.has_type(value, self.of(inst.id))?;
            }
        }
        self.flow.phis.clear();
        Ok(())
    }
}
