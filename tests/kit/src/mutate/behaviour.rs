//! Changes of one instruction that are likely to leave a module valid and make it do something else.

use std::collections::HashSet;
use std::ops::Range;
use std::string::String;

use spirv::Op::{self, *};

use super::{BOUND, instructions, opcode};
use crate::random::Rng;

/// Opcodes that can stand in for each other, and are defined on the same operands.
const ALIKE: &[&[Op]] = &[
    &[IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor],
    &[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic],
    &[
        IEqual,
        INotEqual,
        ULessThan,
        SLessThan,
        ULessThanEqual,
        SLessThanEqual,
        UGreaterThan,
        SGreaterThan,
    ],
    &[
        UGreaterThanEqual,
        SGreaterThanEqual,
        UGreaterThan,
        SGreaterThan,
    ],
    &[FAdd, FSub, FMul],
    &[
        FOrdEqual,
        FUnordNotEqual,
        FOrdLessThan,
        FOrdLessThanEqual,
        FOrdGreaterThan,
        FOrdGreaterThanEqual,
    ],
    &[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual],
    &[SNegate, Not],
    &[Any, All],
    &[SConvert, UConvert],
    &[BitFieldSExtract, BitFieldUExtract],
    &[AtomicIAdd, AtomicXor, AtomicUMax],
];

/// The same for GLSL.std.450: roundings, then minimum and maximum of floats and of integers.
const ALIKE_EXTENDED: &[&[u32]] = &[&[2, 3, 8, 9], &[37, 40], &[38, 39, 41, 42]];

pub struct Mutant {
    pub words: Vec<u32>,
    /// What was changed, in words.
    pub change: String,
}

/// The values that indices are computed from. A wild index could crash a driver that runs in this process.
fn index_sources(words: &[u32], body: &[Range<usize>]) -> HashSet<u32> {
    let mut sources = HashSet::new();
    for inst in body.iter().rev().map(|range| &words[range.clone()]) {
        match opcode(inst[0]) {
            Some(AccessChain | VectorExtractDynamic) => sources.extend(&inst[4..]),
            Some(IAdd | IMul | Bitcast) if sources.contains(&inst[2]) => sources.extend(&inst[3..]),
            _ => {}
        }
    }
    sources
}

/// Changes an opcode, an operand, a constant by one or a branch, or drops a store. `words` must be valid.
pub fn behaviour(words: &[u32], rng: &mut Rng) -> Option<Mutant> {
    let all = instructions(words);
    let first_function = all
        .iter()
        .position(|inst| opcode(words[inst.start]) == Some(Function))?;
    let (globals, body) = all.split_at(first_function);
    let index_sources = index_sources(words, body);
    let global = |op, at: usize, id| {
        globals
            .iter()
            .map(|inst| &words[inst.clone()])
            .find(|inst| opcode(inst[0]) == Some(op) && inst[at] == id)
    };
    (0..body.len() * 8).find_map(|_| {
        let range = rng.pick(body);
        let (mut inst, mut constant) = (words[range.clone()].to_vec(), Vec::new());
        let (op, last) = (opcode(inst[0])?, inst.len() - 1);
        let group = ALIKE.iter().find(|group| group.contains(&op));
        if inst.len() > 3 && index_sources.contains(&inst[2]) {
            return None;
        }
        let what = match (rng.below(4), op) {
            (0 | 1, _) if group.is_some() => {
                let other = rng.pick(group?);
                inst[0] = inst[0] & !0xffff | other as u32;
                format!("becomes Op{other:?}")
            }
            (0 | 1, ExtInst) => {
                inst[4] = rng.pick(
                    ALIKE_EXTENDED
                        .iter()
                        .find(|group| group.contains(&inst[4]))?,
                );
                format!("becomes number {}", inst[4])
            }
            (0, Store) => {
                // Dropping a local's first store would make a driver's result a matter of chance.
                let earlier = body.iter().take_while(|other| other.start < range.start);
                earlier
                    .map(|other| &words[other.clone()])
                    .find(|other| other[0] == inst[0] && other[1] == inst[1])?;
                inst.clear();
                "is dropped".into()
            }
            (0 | 1, CompositeExtract | VectorShuffle) => {
                inst[last] ^= 1;
                "takes another component".into()
            }
            (
                2,
                ISub | FSub | Select | BranchConditional | CompositeConstruct | SLessThan
                | ULessThan,
            ) if last > 2 => {
                inst.swap(last - 1, last);
                "has its last operands swapped".into()
            }
            (3, _)
                if group.is_some()
                    || matches!(op, Store | ReturnValue | Select | CompositeConstruct) =>
            {
                constant = global(Constant, 2, inst[last])?.to_vec();
                global(TypeInt, 1, constant[1])?;
                (constant[2], constant[3], inst[last]) =
                    (words[BOUND], constant[3] ^ 1, words[BOUND]);
                "has a constant that is off by one".into()
            }
            _ => return None,
        };
        (inst != words[range.clone()]).then(|| {
            let split = body[0].start;
            let mut words = [
                &words[..split],
                &constant,
                &words[split..range.start],
                &inst,
                &words[range.end..],
            ]
            .concat();
            words[BOUND] += 1;
            Mutant {
                words,
                change: format!("Op{op:?} at word {} {what}", range.start),
            }
        })
    })
}
