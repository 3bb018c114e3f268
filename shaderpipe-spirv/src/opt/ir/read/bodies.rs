//! Functions and their blocks.

use spirv::{ImageOperands, MemoryAccess, Op, StorageClass};

use super::{Reader, may_be_debug};
use crate::module::{self, Inst};
use crate::opt::ir::debug::Source;
use crate::opt::ir::views::{Access, Binary, Call, Unary};
use crate::opt::ir::{
    Block, BlockData, Construct, Cursor, Form, Func, Location, Shader, Span, Value, flag,
};
use crate::opt::semantics::{self, Effect};

impl Reader<'_> {
    pub(super) fn function(&mut self, read: &module::Function, function: Func) {
        let module = self.module;
        let definition = self.node(&module.insts[read.first as usize], 0, Effect::Opaque);
        let blocks = &module.blocks[read.blocks.clone()];
        let is_exported = self.s.has(definition, flag::EXPORTED);
        let found = &mut self.s[function];
        (found.size, found.entry) = (
            read.last - read.first,
            blocks
                .first()
                .map_or(Block::NONE, |block| Block(block.label)),
        );
        found.is_root |= is_exported;
        found.is_entry_point &= !is_exported;

        let end = blocks.first().map_or(read.last, |block| block.first);
        for inst in &module.insts[read.first as usize + 1..end as usize] {
            if matches!(inst.op, Op::FunctionParameter) {
                let parameter = self.node(inst, 0, Effect::Opaque);
                self.mark_unknown_pointer(parameter);
                self.s.inherit(definition, parameter, flag::NO_INLINE);
                self.s[function].parameters.push(parameter);
            }
        }
        for block in blocks {
            self.block(block, function);
        }
        (self.source, self.location) = (Source::default(), Location::NONE);
    }

    fn block(&mut self, read: &module::Block, function: Func) {
        let insts: &[Inst] = &self.module.insts;
        (self.source, self.location) = (Source::default(), Location::NONE);
        let block = Block(self.node(&insts[read.first as usize], 0, Effect::Opaque).0);
        let mut data = BlockData {
            function,
            ..BlockData::default()
        };
        self.s.define_block(block, data);
        // Then arithmetic and chains need no closer look.
        let is_ordinary = !self.s.features.has_foreign_types && !self.s.features.has_volatile;
        for at in Span::new(read.first + 1, read.last) {
            let inst = &insts[at as usize];
            let mut effect = match inst.opcode as usize {
                core if core < self.effects.len() => self.effects[core],
                _ => semantics::effect(inst.op, inst.opcode),
            };
            if is_ordinary && (matches!(effect, Effect::Cheap) | matches!(inst.op, Op::AccessChain))
            {
                let id = self.node(inst, 0, effect);
                Cursor::append(self.s, block, id);
                continue;
            }
            match inst.op {
                op if may_be_debug(op) => match self.debug_or_extended(inst) {
                    Some(kept) => effect = kept,
                    None => continue,
                },
                Op::SelectionMerge | Op::LoopMerge => {
                    data.hints = self.node(inst, 0, effect);
                    data.merge = Block(self.s.word(data.hints, 0));
                    if matches!(inst.op, Op::LoopMerge) {
                        (data.kind, data.continue_target) =
                            (Construct::Loop, Block(self.s.word(data.hints, 1)));
                    }
                    continue;
                }
                Op::Undef => {
                    self.s.aliases[inst.id] = self.s.undef(self.s.resolve(super::Type(inst.ty))).0;
                    continue;
                }
                Op::Nop if inst.opcode == 0 => continue,
                _ => {}
            }
            let id = self.node(inst, 0, effect);
            if matches!(inst.op, Op::Variable | Op::UntypedVariableKHR) {
                self.s[id].flags |= self.s[self.s.ty(id)].flags & flag::VOLATILE;
                self.s[function].locals.push(id);
            } else {
                Cursor::append(self.s, block, id);
                self.classify_in_body(id, function);
            }
        }
        data.terminator = self.node(&insts[read.last as usize], 0, Effect::Opaque);
        if data.merge.is_some() && data.kind.is_none() {
            data.kind = if self.s.is(data.terminator, Op::Switch) {
                Construct::Switch
            } else {
                Construct::Selection
            };
        }
        *self.s.block_mut(block) = data;
        self.s[function].order.push(block);
    }

    /// Narrows what may be done with an instruction by what its operands are.
    #[inline(always)]
    fn classify_in_body(&mut self, id: Value, function: Func) {
        let s = &mut *self.s;
        s.features.has_limited_operands |= semantics::has_limited_operands(s.op(id));
        match s.op(id) {
            Op::Load | Op::Store => self.access(id),
            Op::FunctionCall => {
                let callee = Call(id).callee(s);
                s[function].callees.push(callee);
            }
            Op::CopyMemory if s.has_arity(id, 2) => self.split_copy(id),
            // Merging equal types may have left it nothing to convert.
            Op::CopyLogical if s.ty(id) == s.ty(Unary(id).operand(s)) => {
                s.set_op(id, Op::CopyObject)
            }
            Op::ImageRead | Op::ImageSparseRead if s.features.has_volatile => {
                s[id].effect = Effect::Opaque
            }
            _ if s.features.vulkan_memory_model && orders_texels(s, id) => {
                s[id].effect = Effect::Opaque
            }
            _ if matches!(
                s[id].effect,
                Effect::Opaque | Effect::Reports | Effect::Debug
            ) =>
            {
                s.features.has_unknown_handles |= s.is_unknown_handle(id);
                if s.operands(id)
                    .any(|operand| s.has(operand, flag::NO_INLINE) && s.has(operand, flag::GLOBAL))
                {
                    let definition = s[function].definition;
                    s[definition].flags |= flag::NO_INLINE;
                }
                self.find_function_operands(id);
            }
            _ => {}
        }
        let s = &mut *self.s;
        let computes = matches!(s[id].effect, Effect::Cheap | Effect::Pure);
        if s.features.has_foreign_types
            && computes
            && s.operands(id)
                .any(|operand| s.has(s.ty(operand), flag::FOREIGN))
        {
            s[id].flags |= flag::SEALED;
        }
        if s.features.has_volatile {
            match s.op(id) {
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                    s.inherit(id, Unary(id).operand(s), flag::VOLATILE)
                }
                _ => self.mark_unknown_pointer(id),
            }
        }
    }

    /// A load or store that other invocations may observe in order is left exactly as it is.
    #[inline(always)]
    fn access(&mut self, id: Value) {
        const HARMLESS: u32 = MemoryAccess::ALIGNED.bits() | MemoryAccess::NONTEMPORAL.bits();
        let s = &mut *self.s;
        if s.is_aggregate(s.ty(id)) {
            s.features.has_aggregate_loads = true;
            s.features.has_wide_loads |= !s.is_local_pointer(Access(id).pointer(s));
        }
        let is_ordered = Access(id).has_memory_operands(s)
            && s.word(id, 1 + s.is(id, Op::Store) as u32) & !HARMLESS != 0;
        if is_ordered || s.features.has_volatile && s.has(Access(id).pointer(s), flag::VOLATILE) {
            s[id].effect = Effect::Opaque;
        }
    }

    /// Turns a copy to or from a private variable into a load and a store.
    fn split_copy(&mut self, copy: Value) {
        let s = &mut *self.s;
        let (target, source) = Binary(copy).operands(s);
        let is_private = |pointer: Value| {
            matches!(
                s.class_of(pointer),
                StorageClass::Function | StorageClass::Private
            )
        };
        if s.is_typed_pointer(target)
            && s.is_typed_pointer(source)
            && (is_private(target) || is_private(source))
            && s.pointee(target) == s.pointee(source)
            && !s.has(s.pointee(source), flag::STORAGE_ONLY)
        {
            let load =
                Cursor::before(copy).insert(s, s.pointee(source), Form::Load { pointer: source });
            s.rewrite(
                copy,
                Form::Store {
                    pointer: target,
                    object: load,
                },
            );
            self.access(load);
            self.access(copy);
        }
    }

    /// A pointer that could come from anywhere could be to volatile memory, if the module has any.
    fn mark_unknown_pointer(&mut self, id: Value) {
        let s = &mut *self.s;
        if s.features.has_volatile
            && matches!(s.op(s.ty(id)), Op::TypePointer | Op::TypeUntypedPointerKHR)
            && (!s.points_into(id, StorageClass::Function) || !s.features.structured)
        {
            s[id].flags |= flag::VOLATILE;
        }
    }
}

/// Whether `inst` samples or fetches with image operands that let it see what others write.
fn orders_texels(s: &Shader, inst: Value) -> bool {
    const ORDERING: u32 =
        ImageOperands::MAKE_TEXEL_VISIBLE.bits() | ImageOperands::VOLATILE_TEXEL.bits();
    let node = &s[inst];
    let mask = || (0..node.len as u32).find(|&at| !node.ids.has(at as usize));
    matches!(node.effect, Effect::Samples | Effect::Pinned)
        && !node.is(Op::ExtInst)
        && mask().is_some_and(|at| s.word(inst, at) & ORDERING != 0)
}
