//! Repairs the faults that make naga's SPIR-V invalid in Vulkan.

use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use super::layouts;
use super::queries::{all, pointee};
use crate::edit::{Constant, Editor, Id, Instruction, Type};
use crate::error::Result;

pub(super) fn for_vulkan(words: &[u32], source: &naga::Module) -> Result<Vec<u32>> {
    let mut editor = Editor::new(words)?;
    allow_unbounded_bindings(&mut editor)?;
    wrap_sample_masks(&mut editor)?;
    layouts::confine_to_buffers(&mut editor)?;
    layouts::note_sizes(&mut editor, source)?;
    editor.into_words()
}

/// A `binding_array` with no length needs a capability that naga leaves out.
fn allow_unbounded_bindings(editor: &mut Editor) -> Result<()> {
    let held = |variable: &Instruction| {
        editor
            .definition(pointee(editor, variable.result()?)?)?
            .op()
    };
    if all(editor, &[Op::Variable])
        .iter()
        .any(|(_, variable)| held(variable) == Some(Op::TypeRuntimeArray))
    {
        editor.add_capability(Capability::RuntimeDescriptorArray);
        if editor.version() < (1, 5) {
            editor.add_extension("SPV_EXT_descriptor_indexing")?;
        }
    }
    Ok(())
}

/// WGSL's `sample_mask` is an integer, and Vulkan's is an array of them.
fn wrap_sample_masks(editor: &mut Editor) -> Result<()> {
    for (place, variable) in all(editor, &[Op::Variable]) {
        let (Some(id), Some(to_integer)) = (variable.result(), variable.result_type()) else {
            continue;
        };
        let is_mask =
            editor.decoration(id, Decoration::BuiltIn) == Some(&[BuiltIn::SampleMask as u32]);
        let is_integer =
            |ty: &Id| editor.definition(*ty).and_then(Instruction::op) == Some(Op::TypeInt);
        let Some(element) = pointee(editor, id).filter(|ty| is_mask && is_integer(ty)) else {
            continue;
        };
        let is_input = variable.operands()[0] == StorageClass::Input as u32;
        let class = if is_input {
            StorageClass::Input
        } else {
            StorageClass::Output
        };
        let array = editor.declare(Type::Array {
            element,
            length: Some(1),
            stride: None,
        })?;
        let (to_array, zero) = (
            editor.declare(Type::Pointer(class, array))?,
            editor.constant(Constant::U32(0))?,
        );
        // It moves behind its new type.
        editor.remove(place)?;
        editor.add(variable.with_type(to_array))?;
        for (place, mut access) in all(editor, &[Op::Load, Op::Store]) {
            if access.operands()[0] == id {
                let first = editor.new_id();
                let chain = Instruction::new(Op::AccessChain, [id, zero])
                    .with_type(to_integer)
                    .with_result(first);
                editor.insert_before(place, chain)?;
                access.operands_mut()[0] = first;
                editor.replace(place, access)?;
            }
        }
    }
    Ok(())
}
