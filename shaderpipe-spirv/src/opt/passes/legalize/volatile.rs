//! Says that the built-in inputs which can change while a shader runs are volatile, as Vulkan wants.

use spirv::{BuiltIn, Decoration, Op};

use crate::error::Result;
use crate::opt::analysis::alias;
use crate::opt::ir::views::Access;
use crate::opt::ir::{Shader, Value, flag};
use crate::opt::passes::Context;

/// The first version in which `HelperInvocation` must be volatile.
const HELPERS_ARE_VOLATILE: u32 = 0x0001_0600;

pub(in crate::opt::passes) fn run(cx: &mut Context) -> Result<()> {
    let s = &mut cx.s;
    let variables: Vec<Value> = s
        .globals
        .iter()
        .filter(|&id| needs_volatile(s, id))
        .collect();
    if !s.features.vulkan_memory_model {
        variables
            .into_iter()
            .for_each(|variable| s.decorate(variable, Decoration::Volatile, &[]));
    } else if !variables.is_empty() {
        // That memory model has no such decoration, but an operand on each access.
        for function in s.functions() {
            s.for_each_inst(function, |s, inst| {
                if s.is(inst, Op::Load)
                    && variables.contains(&alias::root(s, Access(inst).pointer(s)))
                {
                    Access(inst).make_volatile(s);
                }
            });
        }
    }
    Ok(())
}

fn needs_volatile(s: &Shader, id: Value) -> bool {
    // The reader has found the ones that change.
    if !s.is(id, Op::Variable)
        || !s.has(id, flag::VOLATILE)
        || s.decoration(id, Decoration::Volatile).is_some()
    {
        return false;
    }
    match s
        .decoration(id, Decoration::BuiltIn)
        .and_then(|words| BuiltIn::from_u32(words[0]))
    {
        Some(BuiltIn::HelperInvocation) => s.features.version >= HELPERS_ARE_VOLATILE,
        Some(BuiltIn::RayTmaxKHR) => s.has_entry_point(spirv::ExecutionModel::IntersectionKHR),
        found => found.is_some(),
    }
}
