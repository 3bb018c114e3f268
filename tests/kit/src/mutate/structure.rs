//! Changes such as a faulty optimizer makes: a wrong operand, or an instruction that is moved, dropped or has another
//! constant. Many leave a module invalid, and many leave it doing the same.

use spirv::Op::{self, *};

use super::{BOUND, HEADER_WORDS, Mutant, instructions, opcode};
use crate::random::Rng;

/// How many instructions away an operand is looked for, and an instruction moves.
const REACH: usize = 40;

fn op_of(inst: &[u32]) -> Op {
    opcode(inst[0]).unwrap_or(Nop)
}

/// Whether an instruction in a function has a type and a result, as far as the common ones go.
fn has_result(inst: &[u32]) -> bool {
    inst.len() > 3 && !is_statement(inst) && !is_structure(inst)
}

fn is_statement(inst: &[u32]) -> bool {
    matches!(
        op_of(inst),
        Store
            | ControlBarrier
            | MemoryBarrier
            | ImageWrite
            | AtomicStore
            | EmitVertex
            | DemoteToHelperInvocation
    )
}

fn is_structure(inst: &[u32]) -> bool {
    matches!(
        op_of(inst),
        Function
            | FunctionEnd
            | Label
            | Line
            | SelectionMerge
            | LoopMerge
            | Branch
            | BranchConditional
            | Switch
    )
}

/// Makes one change to the functions of `words`, which must be valid.
pub fn structure(words: &[u32], rng: &mut Rng) -> Option<Mutant> {
    let all = instructions(words);
    let mut insts: Vec<Vec<u32>> = all
        .iter()
        .map(|range| words[range.clone()].to_vec())
        .collect();
    let first = insts.iter().position(|inst| op_of(inst) == Function)?;
    let change = (0..64).find_map(|_| {
        let at = rng.between(first, insts.len() - 1);
        let op = op_of(&insts[at]);
        let what = match rng.below(8) {
            0..=2 => replace_operand(&mut insts, at, first, rng)?,
            3 | 4 => move_instruction(&mut insts, at, first, rng)?,
            5 => change_constant(&mut insts, at, first, words[BOUND], rng)?,
            6 if is_statement(&insts[at]) => {
                insts.remove(at);
                "is dropped"
            }
            _ => change_flow(&mut insts, at, rng)?,
        };
        Some(format!("Op{op:?} at word {} {what}", all[at].start))
    })?;
    let mut mutated = words[..HEADER_WORDS].to_vec();
    mutated[BOUND] += 1;
    mutated.extend(insts.into_iter().flatten());
    Some(Mutant {
        words: mutated,
        change,
    })
}

/// The place of some operand word of `inst`.
fn any_operand(inst: &[u32], rng: &mut Rng) -> Option<usize> {
    let first = if has_result(inst) { 3 } else { 1 };
    (first < inst.len()).then(|| rng.between(first, inst.len() - 1))
}

fn is_value(inst: &[u32]) -> bool {
    matches!(
        op_of(inst),
        FunctionParameter | Undef | ConstantTrue | ConstantFalse
    ) || has_result(inst)
}

fn replace_operand(
    insts: &mut [Vec<u32>],
    at: usize,
    first: usize,
    rng: &mut Rng,
) -> Option<&'static str> {
    let place = any_operand(&insts[at], rng)?;
    let id = insts[at][place];
    let is_global =
        |inst: &&Vec<u32>| matches!(op_of(inst), Constant | ConstantComposite | Variable | Undef);
    let globals = insts[..first].iter().filter(is_global);
    let mut values = globals
        .clone()
        .chain(insts[first..].iter().filter(|it| is_value(it)));
    let ty = values.find(|inst| inst[2] == id)?[1];
    let near = insts[at.saturating_sub(REACH).max(first)..at]
        .iter()
        .filter(|it| is_value(it));
    let others: Vec<u32> = near
        .chain(globals.filter(|_| rng.percent(20)))
        .filter(|inst| inst[1] == ty && inst[2] != id)
        .map(|inst| inst[2])
        .collect();
    insts[at][place] = *others.get(rng.below(others.len().max(1)))?;
    Some("has another operand")
}

fn move_instruction(
    insts: &mut Vec<Vec<u32>>,
    at: usize,
    first: usize,
    rng: &mut Rng,
) -> Option<&'static str> {
    // Moving anything else changes nothing.
    let is_read = matches!(
        op_of(&insts[at]),
        Load | FunctionCall | ImageRead | UDiv | SDiv | UMod
    );
    let is_convergent = (GroupNonUniformElect..=GroupNonUniformQuadSwap)
        .contains(&op_of(&insts[at]))
        || (DPdx..=AtomicXor).contains(&op_of(&insts[at]))
        || op_of(&insts[at]) == ImageSampleImplicitLod;
    if !is_read && !is_convergent && !is_statement(&insts[at]) {
        return None;
    }
    let reach = rng.pick(&[3, 10, REACH]);
    let to = rng.between(
        at.saturating_sub(reach).max(first),
        (at + reach).min(insts.len() - 1),
    );
    let inst = insts.remove(at);
    insts.insert(to, inst);
    Some("is moved")
}

fn change_constant(
    insts: &mut Vec<Vec<u32>>,
    at: usize,
    first: usize,
    fresh: u32,
    rng: &mut Rng,
) -> Option<&'static str> {
    let place = any_operand(&insts[at], rng)?;
    let id = insts[at][place];
    let is_it = |inst: &&Vec<u32>| op_of(inst) == Constant && inst[2] == id;
    let mut constant = insts[..first].iter().find(is_it)?.clone();
    let value = constant[3];
    let choices = [
        0,
        1,
        value.wrapping_add(1),
        value.wrapping_sub(1),
        value << 1,
        value >> 1,
        value ^ 1 << 31,
    ];
    (constant[2], constant[3]) = (fresh, rng.pick(&choices));
    insts[at][place] = fresh;
    insts.insert(first, constant);
    Some("has another constant")
}

fn change_flow(insts: &mut [Vec<u32>], at: usize, rng: &mut Rng) -> Option<&'static str> {
    let before = insts[..at]
        .iter()
        .rfind(|inst| op_of(inst) == LoopMerge)
        .cloned();
    let inst = &mut insts[at];
    match op_of(inst) {
        BranchConditional if rng.percent(50) => inst.swap(2, 3),
        BranchConditional => inst[2 + rng.below(2)] = inst[2 + rng.below(2)],
        Branch => inst[1] = before?[1 + rng.below(2)],
        Phi if inst.len() >= 7 => inst[3 + 2 * rng.below(2)] = inst[3 + 2 * rng.below(2)],
        Switch if inst.len() >= 5 => inst[3] ^= 1 << rng.below(3),
        _ => return None,
    }
    Some("goes another way")
}
