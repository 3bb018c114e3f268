//! What the code does with the global variables: which entry points name each, and which are sampled.

use std::collections::{HashMap, HashSet};

use spirv::Op;

use crate::module::{Id, Module};

#[derive(Default)]
pub(super) struct Usage {
    /// For each global variable, the entry points that name it, in order.
    users: HashMap<Id, Vec<usize>>,
    /// The values and variables that reach an instruction that samples.
    sampled: HashSet<Id>,
    /// Those that reach one that compares depths.
    compared: HashSet<Id>,
}

impl Usage {
    pub fn of(module: &Module) -> Self {
        let first_local = module.globals().len() as u32;
        let is_global = |id: Id| {
            module.def(id).is_some_and(|def| {
                matches!(def.op, Op::Variable | Op::UntypedVariableKHR)
                    && module.defs[id as usize] < first_local
            })
        };
        // For each function, the global variables and the functions that it names.
        let mut named = HashMap::<Id, Vec<Id>>::new();
        // What flows into each parameter, variable and function's result.
        let mut inflows = HashMap::<Id, Vec<Id>>::new();
        let (mut sampled, mut compared) = (Vec::new(), Vec::new());
        for function in &module.functions {
            let named = named.entry(function.id).or_default();
            for inst in &module.insts[function.first as usize..function.last as usize] {
                let operands = module.operands(inst);
                let is_debug = inst.op == Op::ExtInst
                    && module
                        .ext_set(operands[0])
                        .is_some_and(|set| set.is_non_semantic());
                for (at, &id) in operands.iter().enumerate() {
                    if inst.ids.has(at) && !is_debug && is_global(id) {
                        named.push(id);
                    }
                }
                match (inst.op, operands) {
                    (Op::FunctionCall, &[callee, ref arguments @ ..]) => {
                        named.push(callee);
                        for (parameter, &argument) in parameters(module, callee).zip(arguments) {
                            inflows.entry(parameter).or_default().push(argument);
                        }
                    }
                    (Op::Store, &[pointer, value, ..]) if is_handle(module, value) => {
                        inflows.entry(pointer).or_default().push(value);
                    }
                    (Op::ReturnValue, &[value]) if is_handle(module, value) => {
                        inflows.entry(function.id).or_default().push(value);
                    }
                    (op, &[image, ..]) if crate::grammar::compares_depth(op) => {
                        compared.push(image)
                    }
                    (op, &[image, ..]) if samples(op) => sampled.push(image),
                    _ => {}
                }
            }
            named.sort_unstable();
            named.dedup();
        }
        sampled.extend(&compared);
        let mut usage = Self {
            users: HashMap::new(),
            sampled: origins(module, &inflows, sampled),
            compared: origins(module, &inflows, compared),
        };
        for (index, entry) in module.entry_points().enumerate() {
            let (mut seen, mut pending) = (HashSet::new(), vec![entry.function]);
            while let Some(id) = pending.pop() {
                match named.get(&id) {
                    _ if !seen.insert(id) => {}
                    Some(more) => pending.extend(more),
                    None => usage.users.entry(id).or_default().push(index),
                }
            }
        }
        usage
    }

    pub fn users(&self, variable: Id) -> &[usize] {
        self.users.get(&variable).map_or(&[], Vec::as_slice)
    }

    /// Whether the variable is used to sample, and whether to compare depths.
    pub fn sampling(&self, variable: Id) -> (bool, bool) {
        (
            self.sampled.contains(&variable),
            self.compared.contains(&variable),
        )
    }
}

fn parameters(module: &Module, function: Id) -> impl Iterator<Item = Id> {
    let start = module.def(function).map_or(module.insts.len(), |_| {
        module.defs[function as usize] as usize + 1
    });
    let parameters = module.insts[start..]
        .iter()
        .take_while(|inst| inst.op == Op::FunctionParameter);
    parameters.map(|inst| inst.id)
}

fn is_handle(module: &Module, value: Id) -> bool {
    let ty = module.def(module.type_of(value));
    ty.is_some_and(|ty| {
        matches!(
            ty.op,
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
        )
    })
}

/// `pending`, and all the handles and pointers that those come from.
fn origins(module: &Module, inflows: &HashMap<Id, Vec<Id>>, mut pending: Vec<Id>) -> HashSet<Id> {
    let mut seen = HashSet::new();
    while let Some(id) = pending.pop() {
        let Some(inst) = module.def(id).filter(|_| seen.insert(id)) else {
            continue;
        };
        pending.extend(inflows.get(&id).into_iter().flatten());
        match (inst.op, module.operands(inst)) {
            (Op::SampledImage, both) | (Op::Select, [_, both @ ..]) => pending.extend(both),
            (Op::Phi, pairs) => pending.extend(pairs.iter().step_by(2)),
            (
                Op::Load
                | Op::CopyObject
                | Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::Image
                | Op::CompositeExtract
                | Op::FunctionCall,
                &[source, ..],
            )
            | (Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR, &[_, source, ..]) => {
                pending.push(source)
            }
            _ => {}
        }
    }
    seen
}

fn samples(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageGather
            | ImageQueryLod
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleExplicitLod
            | ImageSparseGather
    )
}
