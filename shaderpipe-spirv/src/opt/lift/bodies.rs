//! Functions and their blocks.

use spirv::{MemoryAccess, Op, StorageClass};

use super::Lifter;
use crate::grammar::{self, Effect};
use crate::module::{self, Id, Inst};
use crate::opt::ir::debug::Location;
use crate::opt::ir::{Block, Construct, flag};

impl Lifter<'_> {
    pub(super) fn function(&mut self, function: &module::Function, index: u32) {
        let module = self.module;
        let header = &module.insts[function.first as usize];
        let id = self.node(header, 0, Effect::Opaque);
        // The operands move aside, since `start` finds the function's record.
        let signature = self.s.copy_node(id);
        (self.s.nodes[id].start, self.s.nodes[id].len) = (index, 0);
        let blocks = &module.blocks[function.blocks.clone()];
        let is_exported = self.s.has(id, flag::EXPORTED);
        let found = &mut self.s.functions[index];
        (found.signature, found.size) = (signature, function.last - function.first);
        (found.entry, found.is_stale, found.has_stubs) =
            (blocks.first().map_or(0, |block| block.label), false, false);
        found.is_root |= is_exported;
        found.is_entry_point &= !is_exported;
        found.locals.clear();
        found.callees.clear();
        found.order.clear();

        let (mut last, end) = (
            id,
            blocks.first().map_or(function.last, |block| block.first),
        );
        for inst in &module.insts[function.first as usize + 1..end as usize] {
            if matches!(inst.op, Op::FunctionParameter) {
                let parameter = self.node(inst, 0, Effect::Opaque);
                self.mark_unknown_pointer(parameter);
                self.s.nodes[last].next = parameter;
                last = parameter;
            }
        }
        for block in blocks {
            self.block(block, index);
        }
        (self.location, self.location_index) = (Location::default(), 0);
    }

    fn block(&mut self, block: &module::Block, function: u32) {
        let insts: &[Inst] = &self.module.insts;
        (self.location, self.location_index) = (Location::default(), 0);
        let mut last = self.node(&insts[block.first as usize], 0, Effect::Opaque);
        let mut ending = Block::default();
        for inst in &insts[block.first as usize + 1..block.last as usize] {
            let mut effect = grammar::effect(inst.op, inst.opcode);
            match inst.op {
                Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                    match self.annotation(inst) {
                        Some(kept) => effect = kept,
                        None => continue,
                    }
                }
                Op::SelectionMerge | Op::LoopMerge => {
                    let args = self.module.operands(inst);
                    (ending.merge, ending.hints) = (args[0], self.node(inst, 0, effect));
                    if matches!(inst.op, Op::LoopMerge) {
                        (ending.kind, ending.continue_target) = (Construct::Loop, args[1]);
                    }
                    continue;
                }
                Op::Undef => {
                    self.s.aliases[inst.id] = self.s.undef(self.s.resolve(inst.ty));
                    continue;
                }
                Op::Nop if inst.opcode == 0 => continue,
                _ => {}
            }
            let id = self.node(inst, 0, effect);
            match inst.op {
                Op::Variable | Op::UntypedVariableKHR => {
                    self.s.nodes[id].flags |= self.s.nodes[self.s.ty(id)].flags & flag::VOLATILE;
                    self.s.functions[function].locals.push(id);
                    continue;
                }
                Op::Load | Op::Store => self.access(id),
                Op::FunctionCall => {
                    let callee = self.s.callee(id);
                    self.s.functions[function].callees.push(callee);
                }
                Op::CopyMemory if inst.len == 2 => last = self.split_copy(id, last),
                // Merging equal types may have left it nothing to convert.
                Op::CopyLogical if self.s.ty(id) == self.s.ty(self.s.value(id, 0)) => {
                    self.s.set_op(id, Op::CopyObject)
                }
                Op::SampledImage => self.s.features.has_sampled_images = true,
                Op::ImageRead | Op::ImageSparseRead if self.s.features.has_volatile => {
                    self.s.nodes[id].effect = Effect::Opaque
                }
                _ if matches!(effect, Effect::Opaque | Effect::Reports) => {
                    self.find_function_operands(id)
                }
                _ => {}
            }
            if self.s.features.has_volatile {
                self.mark_pointer(id);
            }
            self.s.nodes[last].next = id;
            last = id;
        }
        ending.terminator = self.node(&insts[block.last as usize], 0, Effect::Opaque);
        if ending.merge != 0 && matches!(ending.kind, Construct::None) {
            let is_switch = matches!(self.s.op(ending.terminator), Op::Switch);
            ending.kind = if is_switch {
                Construct::Switch
            } else {
                Construct::Selection
            };
        }
        self.s.nodes[block.label].start = self.s.blocks.add(ending);
        self.s.functions[function].order.push(block.label);
    }

    /// A load or store that other invocations may observe in order is left exactly as it is.
    #[inline(always)]
    fn access(&mut self, id: Id) {
        const HARMLESS: u32 = MemoryAccess::ALIGNED.bits() | MemoryAccess::NONTEMPORAL.bits();
        let s = &mut *self.s;
        s.features.has_aggregate_loads |= s.is_aggregate(s.ty(id));
        let mask_at = if matches!(s.op(id), Op::Load) { 1 } else { 2 };
        if s.has(s.arg(id, 0), flag::VOLATILE)
            || (s.arg_count(id) > mask_at && s.arg(id, mask_at) & !HARMLESS != 0)
        {
            s.nodes[id].effect = Effect::Opaque;
        }
    }

    /// Turns a copy to or from a private variable into a load and a store. Gives the node before the store.
    fn split_copy(&mut self, copy: Id, last: Id) -> Id {
        let s = &mut *self.s;
        let (target, source) = (s.value(copy, 0), s.value(copy, 1));
        let is_private = |pointer: Id| {
            [StorageClass::Function as u32, StorageClass::Private as u32]
                .contains(&s.class_of(pointer))
        };
        if [target, source]
            .iter()
            .any(|&pointer| !matches!(s.op(s.ty(pointer)), Op::TypePointer))
            || !(is_private(target) || is_private(source))
            || s.pointee(target) != s.pointee(source)
            || s.has(s.pointee(source), flag::STORAGE_ONLY)
        {
            return last;
        }
        let load = s.make_after(last, Op::Load, s.pointee(source), &[source]);
        s.rewrite(copy, Op::Store, &[target, load]);
        self.access(load);
        self.access(copy);
        load
    }

    /// Carries volatility from a pointer to those that are derived from it.
    fn mark_pointer(&mut self, id: Id) {
        let s = &mut *self.s;
        match s.op(id) {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                s.nodes[id].flags |= s.nodes[s.arg(id, 0)].flags & flag::VOLATILE;
            }
            _ => self.mark_unknown_pointer(id),
        }
    }

    /// A pointer that could come from anywhere could be to volatile memory, if the module has any.
    fn mark_unknown_pointer(&mut self, id: Id) {
        let s = &mut *self.s;
        if s.features.has_volatile
            && matches!(s.op(s.ty(id)), Op::TypePointer | Op::TypeUntypedPointerKHR)
            && (s.class_of(id) != StorageClass::Function as u32 || !s.features.structured)
        {
            s.nodes[id].flags |= flag::VOLATILE;
        }
    }
}
