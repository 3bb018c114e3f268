//! The call graph, and each function's control-flow graph and dominators.
//!
//! Functions are numbered by their places in `Module::functions`, and blocks from their function's first.

use std::sync::OnceLock;

use spirv::Op;

use super::ModuleInfo;
use crate::analysis::{Dominators, Graph};
use crate::module::{Block, Function, Id, Inst, Module};

#[derive(Clone, Debug)]
pub(super) struct Table {
    /// For a label, one more than its place in `Module::blocks`. For any other id, zero.
    blocks: Vec<u32>,
    cfgs: Vec<OnceLock<Cfg>>,
    calls: OnceLock<Graph>,
}

impl Table {
    fn of(module: &Module) -> Self {
        let mut places = vec![0; module.defs.len()];
        let (found, blocks): (&mut [u32], &[Block]) = (&mut places, &module.blocks);
        let mut place = 0;
        while place < blocks.len() {
            found[blocks[place].label as usize] = place as u32 + 1;
            place += 1;
        }
        Self {
            blocks: places,
            cfgs: vec![OnceLock::new(); module.functions.len()],
            calls: OnceLock::new(),
        }
    }
}

/// A function's control-flow graph. Merge instructions add no edges.
#[derive(Clone, Debug)]
pub struct Cfg {
    /// Each edge once, in the order of the terminator's operands.
    pub successors: Graph,
    /// In ascending order.
    pub predecessors: Graph,
    /// The first branch to what is no block of this function: its block, and that target. Such a branch adds no edge.
    pub stray: Option<(u32, Id)>,
    dominators: OnceLock<Dominators>,
}

impl Cfg {
    fn of(module: &Module, function: &Function, places: &[u32]) -> Self {
        let (insts, blocks): (&[Inst], &[Block]) =
            (&module.insts, &module.blocks[function.blocks.clone()]);
        let (first, count) = (function.blocks.start as u32 + 1, blocks.len() as u32);
        let (mut successors, mut stray) = (Graph::with_capacity(blocks.len()), None);
        // For each block, one more than the last block found to branch to it.
        let mut seen = vec![0; blocks.len()];
        let (seen, mut number): (&mut [u32], u32) = (&mut seen, 0);
        while number < count {
            let inst = &insts[blocks[number as usize].last as usize];
            let operands = module.operands(inst);
            let (mut at, end) = match inst.op {
                Op::Branch => (0, 1),
                Op::BranchConditional => (1, 3),
                Op::Switch => (1, operands.len()),
                _ => (0, 0),
            };
            while at < end {
                if inst.ids.has(at) {
                    let target = places[operands[at] as usize].wrapping_sub(first);
                    if target >= count {
                        stray = stray.or(Some((number, operands[at])));
                    } else if seen[target as usize] != number + 1 {
                        seen[target as usize] = number + 1;
                        successors.push_edge(target);
                    }
                }
                at += 1;
            }
            successors.close_node();
            number += 1;
        }
        let mut predecessors = Graph::default();
        predecessors.reverse_of(&successors);
        Self {
            successors,
            predecessors,
            stray,
            dominators: OnceLock::new(),
        }
    }

    /// The dominator tree, which also gives the reachable blocks in postorder.
    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| {
            let mut tree = Dominators::default();
            if self.successors.node_count() > 0 && !tree.try_compute(&self.successors, 0) {
                tree.compute(&self.successors, &self.predecessors, 0);
            }
            tree
        })
    }
}

impl<'m> ModuleInfo<'m> {
    fn graphs(&self) -> &'m Table {
        self.tables.graphs.get_or_init(|| Table::of(self.module))
    }

    /// The place in `Module::functions` of the function `id`.
    pub fn function(&self, id: Id) -> Option<usize> {
        let at = *self.module.defs.get(id as usize)?;
        let functions = &self.module.functions;
        functions.binary_search_by_key(&at, |one| one.first).ok()
    }

    /// The place in `Module::blocks` of the block `label`. Subtract its function's `blocks.start` for its node in the `Cfg`.
    pub fn block(&self, label: Id) -> Option<usize> {
        (*self.graphs().blocks.get(label as usize)? as usize).checked_sub(1)
    }

    /// The control-flow graph of the function at this place in `Module::functions`.
    pub fn cfg(&self, function: usize) -> &'m Cfg {
        let (table, module) = (self.graphs(), self.module);
        table.cfgs[function]
            .get_or_init(|| Cfg::of(module, &module.functions[function], &table.blocks))
    }

    /// For each function, those that it calls or hands to an instruction as a callback, each once.
    pub fn calls(&self) -> &'m Graph {
        self.graphs().calls.get_or_init(|| {
            let module = self.module;
            let (mut graph, mut seen) = (Graph::default(), vec![0; module.functions.len()]);
            for function in &module.functions {
                for inst in &module.insts[function.first as usize..function.last as usize] {
                    if !matches!(inst.op, Op::FunctionCall)
                        && inst.opcode < Op::EnqueueKernel as u16
                    {
                        continue;
                    }
                    for (at, &id) in module.operands(inst).iter().enumerate() {
                        if inst.ids.has(at)
                            && let Some(callee) = self.function(id)
                            && std::mem::replace(&mut seen[callee], function.id) != function.id
                        {
                            graph.push_edge(callee as u32);
                        }
                    }
                }
                graph.close_node();
            }
            graph
        })
    }

    /// The function at this place, and all that it reaches through calls.
    pub fn reachable_functions(&self, root: usize) -> Vec<usize> {
        let calls = self.calls();
        let (mut found, mut seen, mut next) = (vec![root], vec![false; calls.node_count()], 0);
        seen[root] = true;
        while let Some(&caller) = found.get(next) {
            for &callee in calls.edges(caller as u32) {
                if !std::mem::replace(&mut seen[callee as usize], true) {
                    found.push(callee as usize);
                }
            }
            next += 1;
        }
        found
    }
}
