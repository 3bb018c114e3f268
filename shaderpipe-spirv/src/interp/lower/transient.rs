//! Finds the slots that no block reads before it writes them. What idle lanes hold there is never needed again.

use crate::interp::code::{Program, Step, Val};

/// `variables` are reached through pointers, so nothing is known of them.
pub(super) fn mark(program: &mut Program, variables: &[Val]) {
    let mut is_start = vec![false; program.steps.len() + 1];
    program
        .starts
        .iter()
        .for_each(|&start| is_start[start as usize] = true);
    // For each slot, the last block that wrote it, and whether any block read another's value.
    let (mut written, mut is_kept) = (
        vec![0; program.slots.len()],
        vec![false; program.slots.len()],
    );
    let (mut block, mut reads) = (0, Vec::new());
    for (step, &is_start) in program.steps.iter().zip(&is_start) {
        block += u32::from(is_start);
        let (to, count) = operands(program, step, &mut reads);
        for slot in reads
            .drain(..)
            .flat_map(|(first, count)| first..first + count)
        {
            is_kept[slot as usize] |= written[slot as usize] != block;
        }
        written[to as usize..][..count as usize].fill(block);
    }
    let outputs = program
        .outputs
        .iter()
        .map(|output| (output.first, output.leaves.len() as u32));
    for (first, count) in variables
        .iter()
        .map(|val| (val.slot, val.count))
        .chain(outputs)
    {
        is_kept
            .iter_mut()
            .skip(first as usize)
            .take(count as usize)
            .for_each(|it| *it = true);
    }
    for (slot, is_kept) in program.slots.iter_mut().zip(is_kept) {
        slot.is_transient = !is_kept;
    }
}

/// Lists the runs of slots that a step reads, and gives the one that it writes.
fn operands(program: &Program, step: &Step, reads: &mut Vec<(u32, u32)>) -> (u32, u32) {
    let strided = |first, stride: u32, count| (first, if stride == 0 { 1 } else { count });
    match *step {
        Step::Copy { to, from, count } => {
            reads.push((from, count));
            return (to, count);
        }
        Step::Map(ref map) => {
            reads.extend((0..3).map(|at| strided(map.args[at], map.strides[at].into(), map.count)));
            return (map.to, map.count);
        }
        Step::Select {
            to,
            count,
            condition,
            stride,
            yes,
            no,
        } => {
            reads.extend([strided(condition, stride, count), (yes, count), (no, count)]);
            return (to, count);
        }
        Step::Load(ref access) => {
            reads.push((access.pointer, 1));
            return (access.value, access.count);
        }
        Step::Special(index) => {
            let special = &program.specials[index as usize];
            reads.extend(
                special
                    .args
                    .iter()
                    .filter(|arg| arg.count > 0)
                    .map(|arg| (arg.slot, arg.count)),
            );
            return (special.result.slot, special.result.count);
        }
        Step::Store(ref access) => {
            reads.extend([(access.pointer, 1), (access.value, access.count)])
        }
        Step::Branch {
            condition: slot, ..
        }
        | Step::Switch { selector: slot, .. } => reads.push((slot, 1)),
        Step::Forget { .. }
        | Step::Gather(_)
        | Step::Jump(_)
        | Step::Call { .. }
        | Step::Barrier { .. } => {}
        Step::Return | Step::Halt(_) => {}
    }
    (0, 0)
}
