//! Comparing modules with many entry points in parts.
//!
//! Setting up one entry point's proof or tests takes time in proportion to its module. So each few entry points are cut out into
//! a module of their own, which has only what they reach, and the work stays linear. The first part also has every
//! global variable and specialization constant, so that those which nothing uses are compared too.

use std::collections::{BTreeMap, BTreeSet};

use spirv::{BuiltIn, Capability, Decoration, Op};

use super::{Comparison, Evidence, Verdict};
use crate::binary::{HEADER_WORDS, string_words};
use crate::module::{Id, Inst, Module};

const ENTRY_POINTS_IN_A_PART: usize = 16;

/// Gives nothing if the modules are better compared whole.
pub(super) fn compare(
    old: &Module,
    new: &Module,
    compare: &mut dyn FnMut(&Module, &Module) -> Comparison,
) -> Option<Comparison> {
    let [old, new] = [Cutter::new(old)?, Cutter::new(new)?];
    if !old
        .entry_points
        .iter()
        .map(|entry| entry.0)
        .eq(new.entry_points.iter().map(|entry| entry.0))
    {
        return None;
    }
    let mut whole = Comparison::new(Verdict::Same);
    let mut evidence = Evidence::Proof;
    let mut reasons: BTreeMap<String, u32> = BTreeMap::new();
    let [old_parts, new_parts] =
        [&old, &new].map(|side| side.entry_points.chunks(ENTRY_POINTS_IN_A_PART));
    for (at, (old_part, new_part)) in old_parts.zip(new_parts).enumerate() {
        let part = compare(&old.cut(old_part, at == 0)?, &new.cut(new_part, at == 0)?);
        // A function that several parts call counts in each.
        whole.blocks_run += part.blocks_run;
        whole.blocks_total += part.blocks_total;
        whole.seeds_compared += part.seeds_compared;
        whole.untested.extend(part.untested);
        whole.unproved = whole.unproved.or(part.unproved);
        evidence = match (evidence, part.evidence) {
            (_, Some(Evidence::Proof)) => evidence,
            (Evidence::Proof | Evidence::InexactProof, Some(Evidence::InexactProof)) => {
                Evidence::InexactProof
            }
            _ => Evidence::Tests,
        };
        for (reason, seeds) in part.reasons {
            *reasons.entry(reason).or_default() += seeds;
        }
        if part.verdict != Verdict::Same {
            (whole.verdict, whole.counterexample) = (part.verdict, part.counterexample);
        }
        if part.verdict == Verdict::Different {
            whole.untested.clear();
            break;
        }
    }
    whole.reasons = reasons.into_iter().collect();
    whole
        .reasons
        .sort_by_key(|reason| std::cmp::Reverse(reason.1));
    whole.evidence = (whole.verdict == Verdict::Same).then_some(evidence);
    Some(whole)
}

/// An entry point's stage and name, and the place of its instruction.
type Entry<'a> = ((u32, &'a [u32]), usize);

struct Cutter<'a> {
    module: &'a Module,
    /// Sorted, so that both modules are cut alike.
    entry_points: Vec<Entry<'a>>,
    /// The places of the instructions that every part has.
    common: Vec<usize>,
    /// For an id, the places of the instructions that come with it: its names, decorations and modes, or its body.
    attached: BTreeMap<Id, Vec<usize>>,
}

impl<'a> Cutter<'a> {
    fn new(module: &'a Module) -> Option<Self> {
        let (insts, mut at, mut count) = (module.globals(), 0, 0);
        while at < insts.len()
            && !matches!(insts[at].op, Op::Name | Op::Decorate)
            && !insts[at].is_type()
        {
            count += matches!(insts[at].op, Op::EntryPoint) as usize;
            at += 1;
        }
        if count <= 2 * ENTRY_POINTS_IN_A_PART || !module.graphs().is_empty() {
            return None;
        }
        let (mut entry_points, mut common) = (Vec::new(), Vec::new());
        let mut attached: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
        for (at, inst) in module.globals().iter().enumerate() {
            let operands = module.operands(inst);
            let sets_workgroup_size = [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32];
            match inst.op {
                Op::EntryPoint => {
                    let name = &operands[2..2 + string_words(&operands[2..])];
                    entry_points.push(((operands[0], name), at));
                }
                Op::DecorationGroup => return None,
                // No entry point need reach what a library exports.
                Op::Capability if operands == [Capability::Linkage as u32] => return None,
                Op::Decorate if operands[1..] == sets_workgroup_size => common.push(at),
                Op::Source | Op::SourceContinued | Op::Line | Op::NoLine => {}
                _ if inst.id != 0 => {}
                _ if inst.ids.has(0) && !operands.is_empty() => {
                    attached.entry(operands[0]).or_default().push(at)
                }
                _ => common.push(at),
            }
        }
        for function in &module.functions {
            let body = function.first as usize..=function.last as usize;
            attached.entry(function.id).or_default().extend(body);
        }
        entry_points.sort_unstable();
        Some(Self {
            module,
            entry_points,
            common,
            attached,
        })
    }

    /// The places of an instruction's ids among the module's words.
    fn ids(&self, inst: &'a Inst) -> impl Iterator<Item = usize> {
        let (start, operands) = (inst.start as usize, self.module.operands(inst));
        let interface = match inst.op {
            Op::EntryPoint => 2 + string_words(&operands[2..]),
            _ => usize::MAX,
        };
        let is_id = move |&at: &usize| at >= interface || inst.ids.has(at);
        (inst.offset() + 1..start)
            .chain((0..operands.len()).filter(is_id).map(move |at| start + at))
    }

    /// These entry points with all that they reach, and ids from 1.
    fn cut(&self, entry_points: &[Entry], is_first: bool) -> Option<Module> {
        let Module {
            words, insts, defs, ..
        } = self.module;
        let mut pending = self.common.clone();
        pending.extend(entry_points.iter().map(|entry| entry.1));
        if is_first {
            let is_declared = |&at: &usize| {
                use Op::*;
                matches!(
                    insts[at].op,
                    Variable
                        | UntypedVariableKHR
                        | SpecConstant
                        | SpecConstantTrue
                        | SpecConstantFalse
                )
            };
            pending.extend((0..self.module.globals().len()).filter(is_declared));
        }
        let (mut kept, mut numbers) = (BTreeSet::new(), BTreeMap::new());
        while let Some(at) = pending.pop() {
            if !kept.insert(at) {
                continue;
            }
            for id in self.ids(insts.get(at)?).map(|place| words[place]) {
                if numbers.insert(id, 0).is_none() {
                    pending.push(*defs.get(id as usize)? as usize);
                    pending.extend(self.attached.get(&id).into_iter().flatten());
                }
            }
        }
        numbers
            .values_mut()
            .zip(1..)
            .for_each(|(number, next)| *number = next);
        let mut part = words[..HEADER_WORDS].to_vec();
        part[3] = numbers.len() as u32 + 1;
        for inst in kept.into_iter().map(|at| &insts[at]) {
            let (from, to) = (inst.offset(), part.len());
            part.extend_from_slice(&words[from..inst.start as usize + inst.len as usize]);
            self.ids(inst)
                .for_each(|place| part[to + place - from] = numbers[&words[place]]);
        }
        Module::parse(part).ok()
    }
}
