//! Loaded images and samplers that are used outside the block that loads them.
//!
//! SPIR-V forbids that, but spirv-val does not look and some compilers write it. So an input may do it, and an output
//! may only where its input did.

use spirv::Op;

use super::fault::Fault;
use super::report;
use crate::error::{ErrorKind, Result};
use crate::module::{Id, Inst, Module, ModuleInfo, kind, mark};

/// How far a pointer is followed back to its variable.
const MAX_TRACED_CHAINS: usize = 16;

/// A use of a handle that another block loaded.
struct Escape {
    handle: Id,
    at: usize,
    /// The set and binding that it was loaded from, which optimizing does not change. `None` if that is not plain.
    binding: Option<(u32, u32)>,
}

/// Refuses `output` if it uses a loaded image or sampler in another block, and `input` does no such thing with that resource.
pub fn check_handles(input: &Module, output: &Module) -> Result<()> {
    let found = escapes(output);
    if found.is_empty() {
        return Ok(());
    }
    let mut known: Vec<_> = escapes(input).iter().map(|old| old.binding).collect();
    known.sort_unstable();
    let is_new = |escape: &&Escape| match escape.binding {
        None => known.is_empty(),
        binding => known.first() != Some(&None) && known.binary_search(&binding).is_err(),
    };
    let Some(Escape { handle, at, .. }) = found.iter().find(is_new) else {
        return Ok(());
    };
    let fault = Fault {
        kind: ErrorKind::Invalid,
        message: format!("the image or sampler %{handle} is used outside the block that loads it"),
        at: *at,
    };
    Err(report::error(output, &fault))
}

fn escapes(module: &Module) -> Vec<Escape> {
    let (info, mut found) = (module.info(), Vec::new());
    let may_escape = module.blocks.len() > module.functions.len();
    if !may_escape || !info.types.iter().any(|ty| ty.is(kind::TEXTURE)) {
        return found;
    }
    let (insts, defs): (&[Inst], &[u32]) = (&module.insts, &module.defs);
    for block in &module.blocks {
        let mut at = block.first as usize;
        while at < block.last as usize {
            let inst = &insts[at];
            // The image instructions, whose first operands are the handles.
            let count = match inst.opcode {
                opcode if opcode < Op::SampledImage as u16 => 0,
                _ if matches!(inst.op, Op::SampledImage) => 2,
                opcode if opcode <= Op::ImageQuerySamples as u16 => 1,
                opcode if opcode < Op::ImageSparseSampleImplicitLod as u16 => 0,
                _ => inst.info().name.starts_with("Image") as usize,
            };
            if count > 0 {
                for &handle in &module.operands(inst)[..count] {
                    let home = defs[handle as usize];
                    if (home < block.first || home > block.last)
                        && let Some(load) = module.def(handle)
                        && matches!(load.op, Op::Load)
                        && info.ty(load.ty).is(kind::TEXTURE)
                    {
                        let binding = binding_of(info, module.operands(load)[0]);
                        found.push(Escape {
                            handle,
                            at,
                            binding,
                        });
                    }
                }
            }
            at += 1;
        }
    }
    found
}

fn binding_of(info: ModuleInfo, mut pointer: Id) -> Option<(u32, u32)> {
    for _ in 0..MAX_TRACED_CHAINS {
        let (inst, own) = (info.module.def(pointer)?, info.decorated(pointer));
        match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                pointer = info.module.operands(inst)[0]
            }
            _ => return (own.marks & mark::BINDING != 0).then_some((own.set, own.binding)),
        }
    }
    None
}
