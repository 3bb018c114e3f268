//! Repairs a fault of glslang's HLSL front end.
//!
//! Where a writable structured buffer is passed to a function, glslang declares counter buffers that nothing uses.
//! They take binding 0, whatever else is there, and one of them has no layout, which makes the module invalid.

use std::collections::HashSet;

use spirv::{Op, StorageClass};

use crate::binary;
use crate::module::{Id, Inst, Module};

/// Turns each kind of counter that the module never touches into private variables, which are no bindings.
pub(super) fn unbind_unused(words: Vec<u32>) -> Vec<u32> {
    // What cannot be parsed is for a later stage to report.
    let Ok(module) = Module::parse(words.clone()) else {
        return words;
    };
    let all = |op: Op| module.insts.iter().filter(move |inst| inst.op == op);
    let operand = |inst: &Inst, at: usize| module.operands(inst)[at];
    let pointee = |pointer: Id| {
        module
            .def(pointer)
            .filter(|ty| ty.op == Op::TypePointer)
            .map(|ty| operand(ty, 1))
    };

    let named = all(Op::MemberName).filter(|inst| module.string(inst, 2) == "@count");
    let mut unused: HashSet<Id> = named.map(|inst| operand(inst, 0)).collect();
    for accessed in
        all(Op::AccessChain).filter_map(|inst| pointee(module.type_of(operand(inst, 0))))
    {
        unused.remove(&accessed);
    }
    let points_to_unused = |pointer: Id| pointee(pointer).is_some_and(|ty| unused.contains(&ty));
    let is_unused = |id: Id| unused.contains(&id) || points_to_unused(module.type_of(id));

    let is_bound = |inst: &Inst| operand(inst, 0) != StorageClass::Function as u32;

    let mut result = words[..binary::HEADER_WORDS].to_vec();
    for inst in &module.insts {
        let (start, first) = (result.len(), inst.offset());
        result.extend_from_slice(&words[first..first + (words[first] >> 16) as usize]);
        match inst.op {
            Op::Decorate | Op::MemberDecorate if is_unused(operand(inst, 0)) => {
                result.truncate(start)
            }
            Op::DecorateId if module.operands(inst)[2..].iter().any(|&id| is_unused(id)) => {
                result.truncate(start)
            }
            Op::TypePointer if is_bound(inst) && points_to_unused(inst.id) => {
                result[start + 2] = StorageClass::Private as u32
            }
            Op::Variable if is_bound(inst) && points_to_unused(inst.ty) => {
                result[start + 3] = StorageClass::Private as u32
            }
            _ => {}
        }
    }
    result
}
