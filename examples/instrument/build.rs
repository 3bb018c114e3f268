//! Builds the shaders with an edit of our own, which counts the calls of each function in a buffer.

use std::error::Error;

use shaderpipe::Builder;
use shaderpipe::edit::spirv::{Decoration, MemorySemantics, Op, Scope, StorageClass};
use shaderpipe::edit::{Constant, Editor, Id, Instruction, Type};

/// The descriptor set that the shaders leave free for the counters.
const COUNTER_SET: u32 = 1;

fn main() {
    // The cache cannot see into the function, so the version changes whenever the function does.
    Builder::new().edit("count-calls 1", count_calls).build();
}

/// Adds a buffer with a counter for each function, and has each function start by raising its own.
fn count_calls(editor: &mut Editor) -> Result<(), Box<dyn Error>> {
    let functions = editor.functions();
    let uint = editor.declare(Type::Uint(32))?;
    let (block, counters) = add_counters(editor, uint, functions.len())?;
    let counter_pointer = editor.declare(Type::Pointer(StorageClass::StorageBuffer, uint))?;
    let scope = editor.constant(Constant::U32(Scope::Device as u32))?;
    let relaxed = editor.constant(Constant::U32(MemorySemantics::empty().bits()))?;
    let one = editor.constant(Constant::U32(1))?;

    for (member, function) in (0..).zip(functions) {
        // The generated Rust then has a field named after each function.
        let name = editor.name(function).unwrap_or_default();
        editor.set_member_name(block, member, &name)?;
        editor.decorate_member(block, member, Decoration::Offset, &[4 * member])?;

        let (start, index) = (
            editor.start_of(function)?,
            editor.constant(Constant::U32(member))?,
        );
        let (counter, before) = (editor.new_id(), editor.new_id());
        let find = Instruction::new(Op::AccessChain, [counters, index]).with_type(counter_pointer);
        let raise =
            Instruction::new(Op::AtomicIAdd, [counter, scope, relaxed, one]).with_type(uint);
        editor.insert_before(start, find.with_result(counter))?;
        editor.insert_before(start, raise.with_result(before))?;
    }
    Ok(())
}

/// Gives the block's type and its variable.
fn add_counters(editor: &mut Editor, uint: Id, count: usize) -> shaderpipe::Result<(Id, Id)> {
    let block = editor.declare(Type::Struct(&vec![uint; count]))?;
    editor.set_name(block, "Calls")?;
    editor.decorate(block, Decoration::Block, &[])?;
    let counters = editor.add_variable(StorageClass::StorageBuffer, block)?;
    editor.set_name(counters, "calls")?;
    editor.decorate(counters, Decoration::DescriptorSet, &[COUNTER_SET])?;
    editor.decorate(counters, Decoration::Binding, &[0])?;
    Ok((block, counters))
}
