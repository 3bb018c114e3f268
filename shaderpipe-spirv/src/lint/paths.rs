//! The ways through a shader that no application means to take: past the last case of a `switch` without a default, or
//! past the last test of a chain of `else if`s that each compare for equality.

use spirv::Op;

use crate::module::Module;

/// If `block` ends a list of cases, the block that is reached when none applies.
pub(super) fn fallout(module: &Module, function: usize, block: usize) -> Option<usize> {
    let (info, first) = (module.info(), module.functions[function].blocks.start);
    let ending = |block: usize| &module.insts[module.blocks[block].last as usize];
    let merge = module.operands(
        module
            .merge_of(&module.blocks[block])
            .filter(|merge| merge.op == Op::SelectionMerge)?,
    )[0];
    let tests_equality = |block: usize| {
        let condition = module
            .operands(ending(block))
            .first()
            .and_then(|&id| module.def(id));
        ending(block).op == Op::BranchConditional
            && condition.is_some_and(|test| test.op == Op::IEqual)
    };
    let operands = module.operands(ending(block));
    let otherwise = match (
        ending(block).op,
        info.cfg(function)
            .predecessors
            .edges((block - first) as u32),
    ) {
        (Op::Switch, _) if operands.len() > 2 => operands[1],
        (_, &[before]) if tests_equality(block) && tests_equality(first + before as usize) => {
            (module.operands(ending(first + before as usize))[2] == module.blocks[block].label)
                .then_some(operands[2])?
        }
        _ => return None,
    };
    // Some compilers give the absent case a block, which only jumps on.
    let target = info.block(otherwise)?;
    let code = &module.insts
        [module.blocks[target].first as usize + 1..=module.blocks[target].last as usize];
    let is_empty = code.iter().all(|inst| {
        matches!(inst.op, Op::Line | Op::NoLine | Op::Branch)
            || inst.op == Op::ExtInst && module.info().ty(inst.ty).op == Op::TypeVoid
    });
    (otherwise == merge || is_empty).then_some(target)
}

/// Whether a run fell out of a list of cases, where `entries` says how many invocations entered each block.
pub(super) fn falls_out(module: &Module, functions: &[usize], entries: &[u64]) -> bool {
    functions.iter().any(|&function| {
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
                fallout(module, function, block).is_some_and(|out| {
                    entries[block]
                        > cases
                            .filter(|&case| case != out)
                            .map(|case| entries[case])
                            .sum()
                })
            })
    })
}
