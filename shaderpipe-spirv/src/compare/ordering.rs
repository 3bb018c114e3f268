//! Compares the order that two modules impose on memory accesses. A run makes every store visible at every barrier, so
//! it cannot show that a barrier or an atomic has become weaker.

use std::collections::BTreeMap;

use spirv::{MemorySemantics as Semantics, Op, Scope};

use crate::module::{Inst, Module};

const MEMORIES: [(Semantics, &str); 4] = [
    (Semantics::UNIFORM_MEMORY, "buffer"),
    (Semantics::WORKGROUP_MEMORY, "shared"),
    (Semantics::IMAGE_MEMORY, "image"),
    (Semantics::OUTPUT_MEMORY, "output"),
];
/// From the narrowest to the widest.
const SCOPES: [&str; 3] = ["subgroup", "workgroup", "device"];

/// What the new module orders less than the old, in words. `blocks` says which blocks can run. With `counts`, one
/// barrier fewer is less; without, only the loss of the last is.
pub(super) fn weakening(
    modules: [&Module; 2],
    blocks: [&[bool]; 2],
    counts: bool,
) -> Option<String> {
    let [old, new] = [0, 1].map(|at| guarantees(modules[at], blocks[at]));
    let (&(what, scope), _) = old.iter().find(|(key, was)| match new.get(key) {
        Some(is) => counts && is < was,
        None => true,
    })?;
    let what = match what {
        Guarantee::Meeting => "barriers".into(),
        Guarantee::Atomicity => "atomics".into(),
        Guarantee::Order(memory) => format!("fences for {memory} memory"),
    };
    Some(format!(
        "the new module has fewer {what} that hold across the {}, and no run can show all that this allows",
        SCOPES[scope]
    ))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Guarantee {
    Meeting,
    Atomicity,
    Order(&'static str),
}

/// How many instructions give each guarantee, for each of `SCOPES`. Atomics count as one, since they may be merged.
fn guarantees(module: &Module, blocks: &[bool]) -> BTreeMap<(Guarantee, usize), u32> {
    let mut all = BTreeMap::new();
    for (block, _) in module.blocks.iter().zip(blocks).filter(|block| *block.1) {
        // Barriers that follow each other are as good as one.
        let mut run: Vec<(Guarantee, usize)> = Vec::new();
        for inst in &module.insts[block.first as usize..=block.last as usize] {
            if !matches!(
                inst.op,
                Op::ControlBarrier | Op::MemoryBarrier | Op::Line | Op::NoLine
            ) && !run.is_empty()
            {
                run.sort_unstable();
                run.dedup();
                for key in run.drain(..) {
                    let count = all.entry(key).or_insert(0);
                    *count = if key.0 == Guarantee::Atomicity {
                        1
                    } else {
                        *count + 1
                    };
                }
            }
            add_guarantees(module, inst, &mut run);
        }
    }
    all
}

fn add_guarantees(module: &Module, inst: &Inst, all: &mut Vec<(Guarantee, usize)>) {
    let is_atomic = (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(inst.op as u32))
        || matches!(
            inst.op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        );
    if !is_atomic && !matches!(inst.op, Op::ControlBarrier | Op::MemoryBarrier) {
        return;
    }
    let (info, operands) = (module.info(), module.operands(inst));
    let value = |at: usize| {
        operands
            .get(at)
            .and_then(|&id| info.default_value(id))
            .unwrap_or(0) as u32
    };
    let width = |at: usize| match Scope::from_u32(value(at)) {
        Some(Scope::Invocation) => 0,
        Some(Scope::Subgroup) => 1,
        Some(Scope::Workgroup) => 2,
        _ => 3,
    };
    let mut add = |guarantee, width: usize| all.extend((0..width).map(|scope| (guarantee, scope)));
    let first = (inst.op != Op::MemoryBarrier) as usize;
    if inst.op == Op::ControlBarrier {
        add(Guarantee::Meeting, width(0));
    } else if is_atomic
        && !info
            .type_of(operands[0])
            .points_into(spirv::StorageClass::Workgroup)
    {
        add(Guarantee::Atomicity, width(first));
    }
    let semantics = Semantics::from_bits_truncate(value(first + 1));
    let orders = Semantics::ACQUIRE
        | Semantics::RELEASE
        | Semantics::ACQUIRE_RELEASE
        | Semantics::SEQUENTIALLY_CONSISTENT;
    for (memory, name) in MEMORIES
        .into_iter()
        .filter(|memory| semantics.intersects(orders) && semantics.contains(memory.0))
    {
        let widest = if memory == Semantics::WORKGROUP_MEMORY {
            2
        } else {
            3
        };
        add(Guarantee::Order(name), width(first).min(widest));
    }
}
