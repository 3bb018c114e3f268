//! Outputs that one path writes and another leaves undefined.

use std::collections::HashMap;

use spirv::{BuiltIn, Decoration, ExecutionModel as Model, Op, StorageClass};

use super::dependence::Dependence;
use super::witness::Witnesses;
use super::{Finding, FindingKind, name_of, paths};
use crate::interp::Lines;
use crate::module::{EntryPoint, Id, Module, kind};

/// A bit for each output.
type Set = u64;

pub(super) fn findings(
    module: &Module,
    entry: &EntryPoint,
    dependence: &Dependence,
    witnesses: &Witnesses,
    lines: &Lines,
) -> Vec<Finding> {
    let (info, mut findings) = (module.info(), Vec::new());
    // The other stages write their outputs vertex by vertex, or from some invocations only.
    let (Model::Vertex | Model::TessellationEvaluation | Model::Fragment, Some(root)) =
        (entry.model, info.function(entry.function))
    else {
        return findings;
    };
    let is_output = |id: &Id| info.type_of(*id).points_into(StorageClass::Output);
    let outputs: Vec<Id> = entry
        .interface
        .iter()
        .copied()
        .filter(is_output)
        .take(Set::BITS as usize)
        .collect();
    let mut writes = Writes {
        module,
        dependence,
        outputs: &outputs,
        always: HashMap::new(),
        first: vec![None; outputs.len()],
    };
    let returns = writes.at_returns(root, 0);
    // Runs that took every block, and never left it unwritten, show that the path's branches exclude each other.
    let is_refuted = |variable| {
        witnesses.is_thorough
            && !witnesses.unwritten.contains(&variable)
            && !info.element(info.type_of(variable)).is(kind::STRUCT)
            && info
                .decoration(variable, Decoration::BuiltIn)
                .is_none_or(|built_in| built_in == BuiltIn::FragDepth as u32)
    };
    for (at, &variable) in outputs
        .iter()
        .enumerate()
        .filter(|(_, variable)| !is_refuted(**variable))
    {
        let (Some(write), Some(&(exit, _))) = (
            writes.first[at],
            returns.iter().find(|exit| exit.1 >> at & 1 == 0),
        ) else {
            continue;
        };
        let related = lines.near(module, exit);
        let path = related.as_ref().map_or("on some other path".into(), |at| {
            format!("on a path that returns at {at}")
        });
        findings.push(Finding {
            kind: FindingKind::UnwrittenOutput,
            message: format!(
                "{} is written here, and left undefined {path}",
                name_of(module, variable)
            ),
            location: lines.near(module, write),
            related,
        });
    }
    findings
}

struct Writes<'a> {
    module: &'a Module,
    dependence: &'a Dependence<'a>,
    outputs: &'a [Id],
    /// For each function, the outputs that it writes on every path.
    always: HashMap<usize, Set>,
    /// For each output, the place of the first instruction that writes it.
    first: Vec<Option<u32>>,
}

impl Writes<'_> {
    /// How deep to follow calls.
    const MAX_DEPTH: usize = 64;

    /// The place of each return of a function, with the outputs that every path to it has written.
    fn at_returns(&mut self, function: usize, depth: usize) -> Vec<(u32, Set)> {
        let (module, blocks) = (self.module, self.module.functions[function].blocks.clone());
        if blocks.is_empty() || depth > Self::MAX_DEPTH {
            return Vec::new();
        }
        let (cfg, mut written, mut returns) = (
            module.info().cfg(function),
            vec![!0; blocks.len()],
            Vec::new(),
        );
        written[0] = 0;
        // Writes are never undone, so the way around a loop adds nothing, and one pass is enough.
        for &node in cfg.dominators().postorder().iter().rev() {
            let block = blocks.start + node as usize;
            let (after, last) = (
                written[node as usize] | self.in_block(block, depth),
                module.blocks[block].last,
            );
            let fallout = paths::fallout(module, self.dependence, function, block);
            for &next in cfg
                .successors
                .edges(node)
                .iter()
                .filter(|&&next| Some(blocks.start + next as usize) != fallout)
            {
                written[next as usize] &= after;
            }
            if matches!(module.insts[last as usize].op, Op::Return | Op::ReturnValue) {
                returns.push((last, after));
            }
        }
        returns
    }

    fn in_block(&mut self, block: usize, depth: usize) -> Set {
        let (module, mut written) = (self.module, 0);
        for place in module.blocks[block].first..module.blocks[block].last {
            let inst = &module.insts[place as usize];
            let pointers = match (inst.op, module.operands(inst)) {
                (Op::Store | Op::CopyMemory, operands) => &operands[..1],
                (Op::FunctionCall, [callee, arguments @ ..]) => {
                    written |= module
                        .info()
                        .function(*callee)
                        .map_or(0, |callee| self.by_call(callee, depth + 1));
                    arguments
                }
                // Nothing that a discarded fragment writes is kept.
                (Op::DemoteToHelperInvocation, _) => return !0,
                _ => continue,
            };
            for at in pointers.iter().filter_map(|&pointer| {
                self.outputs
                    .iter()
                    .position(|&id| id == self.dependence.root(pointer))
            }) {
                written |= 1 << at;
                self.first[at].get_or_insert(place);
            }
        }
        written
    }

    fn by_call(&mut self, function: usize, depth: usize) -> Set {
        if let Some(&known) = self.always.get(&function) {
            return known;
        }
        let always = self
            .at_returns(function, depth)
            .iter()
            .fold(!0, |all, exit| all & exit.1);
        self.always.insert(function, always);
        always
    }
}
