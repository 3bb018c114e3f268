//! Removes the capabilities and extensions that a module does not use.

use spirv::Op;

use super::needs::Needs;
use crate::binary::HEADER_WORDS;
use crate::error::Result;
use crate::module::Module;

/// Changes nothing else, so it also suits a front end's output that is not yet legal.
pub fn trim_capabilities(words: &[u32]) -> Result<Vec<u32>> {
    let module = Module::parse(words.to_vec())?;
    let (needs, words) = (Needs::of(&module), &module.words);
    let mut trimmed = words[..HEADER_WORDS].to_vec();
    for inst in &module.insts {
        let is_needed = match inst.op {
            Op::Capability => needs.capability(module.operands(inst)[0]),
            Op::Extension => needs.extension(&module.string(inst, 0)),
            _ => true,
        };
        if is_needed {
            let start = inst.offset();
            trimmed.extend_from_slice(&words[start..start + (words[start] >> 16) as usize]);
        }
    }
    Ok(trimmed)
}
