//! Control dependence, from post-dominators, and the nesting of loops. Blocks are numbered as in the module.

use std::collections::HashMap;

use spirv::Op;

use crate::analysis::{Dominators, Graph, NONE};
use crate::module::Module;

/// Lists, for each block of a function, those that its branch decides on. A block without a way to a return is no exit.
pub(super) fn find_dependents(module: &Module, function: usize, dependents: &mut [Vec<u32>]) {
    let (blocks, cfg) = (
        module.functions[function].blocks.clone(),
        module.info().cfg(function),
    );
    let exit = blocks.len() as u32;
    let (mut forward, mut backward, mut tree) =
        (Graph::default(), Graph::default(), Dominators::default());
    for (node, block) in (0..).zip(&module.blocks[blocks.clone()]) {
        cfg.successors
            .edges(node)
            .iter()
            .for_each(|&next| forward.push_edge(next));
        if matches!(
            module.insts[block.last as usize].op,
            Op::Return | Op::ReturnValue | Op::EmitMeshTasksEXT
        ) {
            forward.push_edge(exit);
        }
        forward.close_node();
    }
    forward.close_node();
    backward.reverse_of(&forward);
    tree.compute(&backward, &forward, exit);
    for node in 0..exit {
        let meeting = tree.idom(node);
        for &next in forward
            .edges(node)
            .iter()
            .filter(|_| forward.edges(node).len() > 1)
        {
            let mut at = next;
            while at != meeting && at != exit && at != NONE {
                dependents[blocks.start + node as usize].push(blocks.start as u32 + at);
                at = tree.idom(at);
            }
        }
    }
}

/// Gives each block of a function the header of the innermost loop around it, or else the first block.
pub(super) fn find_heads(module: &Module, function: usize, heads: &mut [usize]) {
    let blocks = module.functions[function].blocks.clone();
    let (tree, mut loop_ended) = (module.info().cfg(function).dominators(), HashMap::new());
    heads[blocks.clone()].fill(blocks.start);
    for &node in tree.postorder().iter().rev().skip(1) {
        let (block, above) = (
            blocks.start + node as usize,
            blocks.start + tree.idom(node) as usize,
        );
        let merge = module
            .merge_of(&module.blocks[above])
            .filter(|merge| merge.op == Op::LoopMerge);
        loop_ended.extend(merge.map(|merge| (module.operands(merge)[0], above)));
        heads[block] = match loop_ended.get(&module.blocks[block].label) {
            Some(&header) => heads[header],
            None if merge.is_some() => above,
            None => heads[above],
        };
    }
}
