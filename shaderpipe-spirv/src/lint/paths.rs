//! The ways through a shader that no application means to take: past the last of a list of cases for some datum. Such
//! a list is a `switch` without a default, or `if`s that each compare the datum for equality, with no final `else`.

use spirv::Op;

use super::dependence::{Dependence, on};
use crate::module::{Id, Inst, Module};

/// How far down to compare two expressions.
const MAX_DEPTH: u32 = 4;

/// If `block` ends a list of cases, the block that is reached when none applies.
pub(super) fn fallout(
    module: &Module,
    dependence: &Dependence,
    function: usize,
    block: usize,
) -> Option<usize> {
    let (info, first) = (module.info(), module.functions[function].blocks.start);
    let ending = |block: usize| &module.insts[module.blocks[block].last as usize];
    let merge = module
        .merge_of(&module.blocks[block])
        .filter(|merge| merge.op == Op::SelectionMerge)?;
    let operands = module.operands(ending(block));
    let datum = dependence.used(*operands.first()?, block);
    (datum.has(on::DATA) || !datum.has(on::LOCAL_ID | on::WORKGROUP_ID)).then_some(())?;
    let tested = |block: usize| {
        let branch = Some(ending(block)).filter(|branch| branch.op == Op::BranchConditional)?;
        let test = module
            .def(module.operands(branch)[0])
            .filter(|test| test.op == Op::IEqual)?;
        Some((module.operands(test)[0], module.operands(branch)[2]))
    };
    let otherwise = match ending(block).op {
        Op::Switch if operands.len() > 2 => operands[1],
        _ => {
            let ((datum, otherwise), label) = (tested(block)?, module.blocks[block].label);
            let mut earlier = info
                .cfg(function)
                .predecessors
                .edges((block - first) as u32)
                .iter()
                .filter_map(|&before| tested(first + before as usize));
            earlier
                .any(|(other, next)| next == label && are_alike(module, [datum, other], MAX_DEPTH))
                .then_some(otherwise)?
        }
    };
    // Some compilers give the absent case a block, which only jumps on.
    let target = info.block(otherwise)?;
    let code = &module.insts
        [module.blocks[target].first as usize + 1..=module.blocks[target].last as usize];
    let is_idle = |inst: &Inst| {
        matches!(inst.op, Op::Line | Op::NoLine | Op::Branch)
            || inst.op == Op::ExtInst && info.ty(inst.ty).op == Op::TypeVoid
    };
    (otherwise == module.operands(merge)[0] || code.iter().all(is_idle)).then_some(target)
}

/// Whether two values are loaded from the same place.
fn are_alike(module: &Module, ids: [Id; 2], depth: u32) -> bool {
    match ids.map(|id| module.def(id)) {
        _ if ids[0] == ids[1] => true,
        [Some(a), Some(b)]
            if depth > 0
                && (a.op, a.len) == (b.op, b.len)
                && matches!(a.op, Op::Load | Op::AccessChain) =>
        {
            let mut operands = module.operands(a).iter().zip(module.operands(b));
            operands.all(|(&a, &b)| are_alike(module, [a, b], depth - 1))
        }
        _ => false,
    }
}

/// Whether a run fell out of a list of cases, where `entries` says how many invocations entered each block.
pub(super) fn falls_out(module: &Module, dependence: &Dependence, entries: &[u64]) -> bool {
    dependence.functions.iter().any(|&function| {
        let (blocks, cfg) = (
            module.functions[function].blocks.clone(),
            module.info().cfg(function),
        );
        blocks
            .clone()
            .filter(|&block| entries[block] > 0)
            .any(|block| {
                let cases = cfg
                    .successors
                    .edges((block - blocks.start) as u32)
                    .iter()
                    .map(|&next| blocks.start + next as usize);
                let taken = |out| {
                    cases
                        .filter(|&case| case != out)
                        .map(|case| entries[case])
                        .sum()
                };
                fallout(module, dependence, function, block)
                    .is_some_and(|out| entries[block] > taken(out))
            })
    })
}
