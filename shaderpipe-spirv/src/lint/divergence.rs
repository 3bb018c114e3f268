//! Barriers and derivatives in divergent control flow, and divergent descriptor indices without `NonUniform`.

use spirv::{Op, Scope};

use super::dependence::{Dependence, Taint, on};
use super::witness::Witnesses;
use super::{Finding, FindingKind, name_of};
use crate::compare::Path;
use crate::interp::Lines;
use crate::interp::launch::has_workgroups;
use crate::interp::survey::has_implicit_lod;
use crate::module::{EntryPoint, Inst, Module};

pub(super) fn findings(
    module: &Module,
    entry: &EntryPoint,
    dependence: &Dependence,
    witnesses: &Witnesses,
    lines: &Lines,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for block in dependence
        .functions
        .iter()
        .flat_map(|&function| module.functions[function].blocks.clone())
    {
        let control = dependence.control[block];
        for place in module.blocks[block].first..module.blocks[block].last {
            let inst = &module.insts[place as usize];
            let mut add = |kind, message, related| {
                findings.push(Finding {
                    kind,
                    message,
                    location: lines.near(module, place),
                    related,
                })
            };
            // A workgroup runs whole, so runs that came here and never parted outweigh the analysis.
            let is_refuted =
                |kind| has_workgroups(entry.model) && witnesses.ran(block) && !witnesses.saw(kind);
            let mut divergent = |kind, what: &str| {
                let branch = lines.near(module, control.branch);
                let there = branch
                    .as_ref()
                    .map_or("a branch".into(), |at| format!("the branch at {at}"));
                add(
                    kind,
                    format!(
                        "{what}: {there} depends on {}",
                        name_of(module, control.source)
                    ),
                    branch,
                );
            };
            if control.has(on::INVOCATION)
                && is_workgroup_barrier(module, inst)
                && !is_refuted(FindingKind::DivergentBarrier)
            {
                divergent(
                    FindingKind::DivergentBarrier,
                    "only some invocations may reach this barrier",
                );
            }
            if control.has(on::FRAGMENT)
                && needs_derivatives(module, inst)
                && !is_refuted(FindingKind::DivergentDerivative)
            {
                let what = match has_implicit_lod(inst.op) {
                    true => {
                        "this sample needs derivatives, and only some fragments of a quad may reach it"
                    }
                    false => "only some fragments of a quad may reach this derivative",
                };
                divergent(FindingKind::DivergentDerivative, what);
            }
            if let Some((array, index)) = divergent_index(module, inst, block, dependence) {
                let is_refuted =
                    is_refuted(FindingKind::DivergentIndex) && !index.has(on::OWN_DATA);
                let (array, source) = (name_of(module, array), name_of(module, index.source));
                if !is_refuted {
                    add(
                        FindingKind::DivergentIndex,
                        format!(
                            "the index into {array} depends on {source}, and is not marked NonUniform"
                        ),
                        None,
                    );
                }
            }
        }
    }
    findings
}

fn is_workgroup_barrier(module: &Module, inst: &Inst) -> bool {
    inst.op == Op::ControlBarrier
        && module.info().default_value(module.operands(inst)[0]) == Some(Scope::Workgroup as u64)
}

/// A shadow map has one level as a rule, and then its derivatives choose nothing.
fn needs_derivatives(module: &Module, inst: &Inst) -> bool {
    let is_derivative = (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(inst.op as u32));
    let compares = matches!(
        inst.op,
        Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSparseSampleDrefImplicitLod
    );
    is_derivative || has_implicit_lod(inst.op) && !compares && !is_depth_test(module, inst)
}

/// Whether all that is done with a sample is to compare its first channel, as with a shadow map.
fn is_depth_test(module: &Module, sample: &Inst) -> bool {
    let place = module.defs[sample.id as usize] as usize;
    let function = module
        .functions
        .iter()
        .find(|function| function.last as usize > place);
    let later = &module.insts[place..function.map_or(place, |function| function.last as usize)];
    let (mut carriers, mut is_compared) = (vec![sample.id], false);
    for inst in &later[1..] {
        let operands = module.operands(inst);
        let carries = |at: usize| inst.ids.has(at) && carriers.contains(&operands[at]);
        match inst.op {
            _ if !(0..operands.len()).any(carries) => {}
            Op::CompositeExtract if operands[1..] == [0] => carriers.push(inst.id),
            Op::Load if operands[0] != sample.id => carriers.push(inst.id),
            Op::Store
                if operands[1] != sample.id
                    && module
                        .info()
                        .type_of(operands[0])
                        .points_into(spirv::StorageClass::Function) =>
            {
                carriers.push(operands[0])
            }
            Op::FOrdLessThan
            | Op::FOrdGreaterThan
            | Op::FOrdLessThanEqual
            | Op::FOrdGreaterThanEqual => is_compared = true,
            Op::ExtInst
                if module
                    .ext_set(operands[0])
                    .is_some_and(|set| set.is_debug_info()) => {}
            _ => return false,
        }
    }
    is_compared
}

/// The descriptor array that `inst` accesses with such an index, and what the index depends on.
fn divergent_index(
    module: &Module,
    inst: &Inst,
    block: usize,
    dependence: &Dependence,
) -> Option<(u32, Taint)> {
    let index = Path::of_access(module, inst)
        .filter(|path| !path.is_non_uniform)
        .and_then(|path| Some((path.variable, path.descriptor_index?)))?;
    Some((index.0, dependence.used(index.1, block))).filter(|found| found.1.has(on::INVOCATION))
}
