//! A parsed module to the optimizer's form. Stripping, specialization and the merging of equal types and constants
//! happen on the way.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, MemoryAccess, Op, StorageClass};

use super::ir::debug::{self, Location};
use super::ir::{Block, Construct, Features, Function, Node, Note, Shader, flag};
use super::plan::{Pass, Steps};
use super::specialize;
use crate::error::Result;
use crate::grammar::{self, Effect, ExtSet};
use crate::ir::{self, Id, Inst, Module};

/// Fills `s` from `module`, which must be valid. `keep` names functions to keep, with their names.
pub(super) fn lift(s: &mut Shader, module: &Module, pass: &Pass, keep: &[Id]) -> Result<()> {
    let bound = module.bound();
    s.nodes.reset(bound, Node::EMPTY);
    s.aliases.clear();
    s.aliases.extend(0..bound);
    s.pool.clear();
    s.pool.extend_from_slice(&module.words);
    s.notes.reset(1, Note { op: Op::Nop, len: 0, start: 0, next: 0 });
    s.debug.locations.reset(1, Location::default());
    s.blocks.clear();
    s.preamble.clear();
    s.globals.clear();
    s.trailer.clear();
    s.imports.clone_from(&module.imports);
    s.features = Features { version: module.version(), ..Features::default() };
    s.features.has_debug_info = module.imports.iter().any(|import| import.1.is_debug_info());
    s.overflowed = false;
    s.functions.resize_with(module.functions.len(), Function::default);
    for (function, index) in module.functions.iter().zip(0..) {
        let found = &mut s.functions[index];
        (found.id, found.is_root, found.is_entry_point) = (function.id, keep.contains(&function.id), false);
        (s.nodes[function.id].op, s.nodes[function.id].start) = (Op::Function, index);
    }

    let mut lifter = Lifter {
        s,
        module,
        steps: pass.steps,
        keep,
        location: Location::default(),
        location_index: 0,
        has_groups: false,
    };
    let rest = lifter.preamble(module.globals());
    let rest = lifter.notes(rest);
    specialize::apply(lifter.s, module, &pass.specialization)?;
    lifter.globals(rest);
    for (function, index) in module.functions.iter().zip(0..) {
        lifter.function(function, index);
        let next = module.functions.get(index as usize + 1).map_or(module.insts.len(), |next| next.first as usize);
        lifter.between_functions(&module.insts[function.last as usize + 1..next]);
    }
    Ok(())
}

struct Lifter<'a> {
    s: &'a mut Shader,
    module: &'a Module,
    steps: Steps,
    keep: &'a [Id],
    location: Location,
    location_index: u32,
    /// Decoration groups may give an id the same decoration twice, which it may not have once they are flattened.
    has_groups: bool,
}

impl<'a> Lifter<'a> {
    /// Makes the node for `inst`. An id may have its notes and flags already.
    #[inline(always)]
    fn node(&mut self, inst: &Inst, flags: u16, effect: Effect) -> Id {
        let s = &mut *self.s;
        let id = if inst.id == 0 { s.push_node(Node::EMPTY) } else { inst.id };
        let ty = s.aliases[inst.ty];
        let node = &mut s.nodes[id];
        (node.op, node.opcode, node.len, node.ty, node.ids) = (inst.op, inst.opcode, inst.len, ty, inst.ids);
        (node.start, node.location, node.effect) = (inst.start, self.location_index, effect);
        node.flags |= flags | if inst.id == 0 { 0 } else { flag::RESULT };
        if ty != inst.ty {
            node.ty = s.aliases[ty];
        }
        id
    }

    /// Reads up to the names, and gives the rest.
    fn preamble(&mut self, mut insts: &'a [Inst]) -> &'a [Inst] {
        while let [inst, rest @ ..] = insts {
            let args = self.module.operands(inst);
            let is_kept = match inst.op {
                Op::Capability => {
                    self.capability(args[0]);
                    true
                }
                Op::EntryPoint => {
                    let function = &mut self.s.functions[self.s.nodes[args[1]].start];
                    (function.is_root, function.is_entry_point) = (true, true);
                    true
                }
                Op::ExecutionMode | Op::ExecutionModeId => {
                    self.execution_mode(args[1]);
                    true
                }
                Op::Extension | Op::ExtInstImport | Op::MemoryModel | Op::SamplerImageAddressingModeNV | Op::String => {
                    true
                }
                Op::Source | Op::SourceContinued | Op::SourceExtension => !self.steps.has(Steps::STRIP_DEBUG),
                _ => break,
            };
            let is_repeat = |other: &Id| self.s.op(*other) == inst.op && self.s.args(*other) == args;
            let may_repeat = matches!(inst.op, Op::Capability | Op::Extension | Op::ExtInstImport);
            match if may_repeat { self.s.preamble.iter().copied().find(is_repeat) } else { None } {
                Some(first) if inst.id != 0 => self.s.aliases[inst.id] = first,
                None if is_kept => {
                    let id = self.node(inst, 0, Effect::Opaque);
                    self.s.preamble.push(id);
                }
                _ => {}
            }
            insts = rest;
        }
        insts
    }

    fn capability(&mut self, capability: u32) {
        let features = &mut self.s.features;
        match Capability::from_u32(capability) {
            Some(Capability::Shader) => features.structured = true,
            Some(Capability::Int8) => features.int8 = true,
            Some(Capability::Int16) => features.int16 = true,
            Some(Capability::Float16) => features.float16 = true,
            Some(Capability::RayTracingKHR | Capability::RayTracingNV) => features.ray_tracing = true,
            Some(Capability::WorkgroupMemoryExplicitLayoutKHR) => features.workgroup_aliasing = true,
            // It has no decorations for volatile memory, but operands on each access.
            Some(Capability::VulkanMemoryModel) => features.has_volatile = true,
            _ => {}
        }
        if capability != Capability::Shader as u32 {
            let table = grammar::enumerants(grammar::OperandKind::Capability);
            for &implied in table.and_then(|table| table.get(capability)).map_or(&[][..], |found| &found.capabilities) {
                self.capability(implied);
            }
        }
    }

    fn execution_mode(&mut self, mode: u32) {
        use ExecutionMode::*;
        let features = &mut self.s.features;
        match ExecutionMode::from_u32(mode) {
            Some(DenormFlushToZero | RoundingModeRTZ | RoundingModeRTPINTEL | RoundingModeRTNINTEL) => {
                features.float_modes = true;
            }
            Some(SignedZeroInfNanPreserve | FPFastMathDefault) => features.strict_floats = true,
            Some(MaximallyReconvergesKHR) => features.maximal_reconvergence = true,
            _ => {}
        }
    }

    /// Reads the names and decorations, and gives the rest.
    fn notes(&mut self, insts: &'a [Inst]) -> &'a [Inst] {
        let mut count = 0;
        while count < insts.len() {
            match insts[count].op {
                Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate | Op::DecorateId => {}
                Op::DecorateString | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {}
                Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => self.has_groups = true,
                Op::ModuleProcessed if self.steps.has(Steps::STRIP_DEBUG) => {}
                Op::ModuleProcessed => {
                    let id = self.node(&insts[count], 0, Effect::Opaque);
                    self.s.preamble.push(id);
                }
                _ => break,
            }
            count += 1;
        }
        let (notes, rest) = insts.split_at(count);
        // Backwards, because each goes to the front of its target's list.
        while count > 0 {
            count -= 1;
            let inst = &notes[count];
            if !matches!(
                inst.op,
                Op::ModuleProcessed | Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate
            ) {
                let note = Note { op: inst.op, len: inst.len - 1, start: inst.start + 1, next: 0 };
                let target = self.s.pool[inst.start];
                if self.has_groups && self.module.def(target).is_some_and(|def| matches!(def.op, Op::DecorationGroup)) {
                    self.attach(target, note);
                } else {
                    self.note(target, note);
                }
            }
        }
        if self.has_groups {
            notes.iter().for_each(|inst| self.flatten_group(inst));
        }
        rest
    }

    fn flatten_group(&mut self, inst: &Inst) {
        if !matches!(inst.op, Op::GroupDecorate | Op::GroupMemberDecorate) {
            return;
        }
        let args = self.module.operands(inst);
        let notes: Vec<Note> = self.s.notes_of(args[0]).filter(|note| !note.is_name()).copied().collect();
        for note in notes {
            if matches!(inst.op, Op::GroupDecorate) {
                args[1..].iter().for_each(|&target| self.note(target, note));
                continue;
            }
            for &[target, member] in args[1..].as_chunks::<2>().0 {
                let op =
                    if matches!(note.op, Op::DecorateString) { Op::MemberDecorateString } else { Op::MemberDecorate };
                let start = self.s.pool.add(member);
                self.s.pool.extend_from_within(note.start as usize..note.start as usize + note.len as usize);
                self.note(target, Note { op, len: note.len + 1, start, next: 0 });
            }
        }
    }

    #[inline(always)]
    fn attach(&mut self, target: Id, note: Note) {
        let next = self.s.nodes[target].notes;
        self.s.nodes[target].notes = self.s.notes.add(Note { next, ..note });
    }

    /// Attaches a note, or turns it into flags.
    #[inline(always)]
    fn note(&mut self, target: Id, note: Note) {
        if note.is_name() {
            if !self.steps.has(Steps::STRIP_DEBUG) || self.keep.contains(&target) {
                self.attach(target, note);
            }
            return;
        }
        let is_member = matches!(note.op, Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT);
        let args = &self.s.note_args(&note)[is_member as usize..];
        let flags = match Decoration::from_u32(args[0]) {
            Some(Decoration::RelaxedPrecision) if !is_member => flag::RELAXED,
            Some(Decoration::NoContraction) if !is_member => flag::NO_CONTRACTION,
            Some(Decoration::NonUniform) if !is_member => flag::NON_UNIFORM,
            Some(Decoration::Volatile | Decoration::Coherent) => flag::DECORATED | flag::VOLATILE,
            Some(Decoration::BuiltIn) if self.built_in_changes(args[1]) => {
                flag::DECORATED | flag::BUILT_IN | flag::VOLATILE
            }
            Some(Decoration::BuiltIn) => flag::DECORATED | flag::BUILT_IN,
            Some(Decoration::Invariant) => {
                self.s.features.strict_floats = true;
                flag::DECORATED
            }
            Some(Decoration::BufferBlock) => flag::DECORATED | flag::BUFFER_BLOCK,
            Some(Decoration::LinkageAttributes) => flag::DECORATED | flag::EXPORTED,
            Some(Decoration::UserSemantic | Decoration::UserTypeGOOGLE | Decoration::CounterBuffer)
                if self.steps.has(Steps::STRIP_NON_SEMANTIC) =>
            {
                return;
            }
            _ => flag::DECORATED,
        };
        self.s.features.has_volatile |= flags & flag::VOLATILE != 0;
        self.s.nodes[target].flags |= flags;
        let is_repeat = |other: &Note| other.op == note.op && self.s.note_args(other) == self.s.note_args(&note);
        if flags & flag::DECORATED != 0
            && !((self.has_groups || self.steps.has(Steps::REMOVE_DUPLICATES))
                && self.s.notes_of(target).any(is_repeat))
        {
            self.attach(target, note);
        }
    }

    /// Whether a built-in input can change while the shader runs, although it is not decorated as volatile.
    fn built_in_changes(&self, built_in: u32) -> bool {
        use BuiltIn::*;
        match BuiltIn::from_u32(built_in) {
            Some(HelperInvocation | RayTmaxKHR) => true,
            Some(
                SubgroupSize
                | SubgroupLocalInvocationId
                | SubgroupEqMask
                | SubgroupGeMask
                | SubgroupGtMask
                | SubgroupLeMask
                | SubgroupLtMask
                | SMIDNV
                | WarpIDNV,
            ) => self.s.features.ray_tracing,
            _ => false,
        }
    }

    fn globals(&mut self, insts: &[Inst]) {
        self.s.interned.reset(insts.len() as u32 + 8);
        let names_count = !self.steps.has(Steps::REMOVE_DUPLICATES);
        for inst in insts {
            let mut effect = Effect::Opaque;
            if matches!(inst.op, Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
                let Some(kept) = self.annotation(inst) else { continue };
                effect = kept;
            }
            // Specialization has given a frozen constant its new opcode already.
            let frozen = self.s.nodes[inst.id].op;
            let id = self.node(inst, flag::GLOBAL, effect);
            let s = &mut *self.s;
            if !matches!(frozen, Op::Nop) {
                s.set_op(id, frozen);
            }
            s.resolve_args(id);
            if matches!(inst.op, Op::SpecConstantOp | Op::SpecConstantComposite)
                && self.steps.has(Steps::FOLD_SPEC_CONSTANTS)
            {
                specialize::fold(s, id);
            }
            let is_plain = !s.has(id, flag::DECORATIONS);
            let (flags, is_shared) = match s.op(id) {
                Op::Nop if s.nodes[id].is_removed() => continue,
                Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull => (flag::CONSTANT, is_plain),
                Op::ConstantComposite => {
                    let is_known = s.args(id).iter().all(|&part| s.has(part, flag::CONSTANT));
                    (if is_known { flag::CONSTANT } else { 0 }, is_plain)
                }
                Op::Undef | Op::SpecConstantOp | Op::SpecConstantComposite => (0, is_plain),
                Op::Variable | Op::UntypedVariableKHR => (s.nodes[s.ty(id)].flags & flag::VOLATILE, false),
                Op::TypeForwardPointer => {
                    let pointer = s.arg(id, 0);
                    s.nodes[pointer].flags |= flag::FORWARD | flag::ADDRESS;
                    (0, false)
                }
                _ if inst.ty == 0 && inst.id != 0 => (s.type_flags(id), !s.has(id, flag::FORWARD | flag::BUILT_IN)),
                _ => {
                    self.find_function_operands(id);
                    (0, false)
                }
            };
            let s = &mut *self.s;
            s.nodes[id].flags |= flags;
            s.features.has_storage_only |= flags & flag::STORAGE_ONLY != 0;
            match if is_shared { s.intern_read(id, names_count) } else { id } {
                first if first == id => s.globals.push(id),
                first => s.replace(id, first),
            }
        }
    }

    /// Takes in a line, scope or extended instruction. Gives its effect if it is to be a node.
    fn annotation(&mut self, inst: &Inst) -> Option<Effect> {
        let args = self.module.operands(inst);
        let set = if matches!(inst.op, Op::Line | Op::NoLine) { None } else { self.module.ext_set(args[0]) };
        let is_stripped = (self.steps.has(Steps::STRIP_DEBUG) && set.is_none_or(ExtSet::is_debug_info))
            || (self.steps.has(Steps::STRIP_NON_SEMANTIC) && set.is_some_and(ExtSet::is_non_semantic));
        if is_stripped {
            return None;
        }
        match (inst.op, set) {
            (Op::Line, _) => self.location.line = self.node(inst, 0, Effect::Opaque),
            (_, None) => self.location.line = 0,
            (_, Some(set)) => match args[1] {
                debug::LINE if set.is_debug_info() => self.location.line = self.node(inst, 0, Effect::Debug),
                debug::NO_LINE if set.is_debug_info() => self.location.line = 0,
                debug::SCOPE if set.is_debug_info() => self.location.scope = self.node(inst, 0, Effect::Debug),
                debug::NO_SCOPE if set.is_debug_info() => self.location.scope = 0,
                number => return Some(grammar::ext_effect(set, number)),
            },
        }
        self.location_index = self.s.debug.locations.add(self.location);
        None
    }

    /// A function that is named other than by a call must keep its signature, and may run at any time.
    fn find_function_operands(&mut self, id: Id) {
        let s = &mut *self.s;
        let node = s.nodes[id];
        for at in 0..node.len as u32 {
            if node.ids.has(at as usize) && matches!(s.op(s.arg(id, at)), Op::Function) && node.effect != Effect::Debug
            {
                let function = s.nodes[s.arg(id, at)].start;
                (s.functions[function].is_root, s.functions[function].is_entry_point) = (true, false);
            }
        }
    }

    fn between_functions(&mut self, insts: &[Inst]) {
        for inst in insts {
            let is_annotation = matches!(inst.op, Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
            if let Some(effect) = if is_annotation { self.annotation(inst) } else { Some(Effect::Opaque) } {
                let id = self.node(inst, flag::GLOBAL, effect);
                self.find_function_operands(id);
                self.s.trailer.push(id);
            }
        }
    }

    fn function(&mut self, function: &ir::Function, index: u32) {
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
        (found.entry, found.is_stale, found.has_stubs) = (blocks.first().map_or(0, |block| block.label), false, false);
        found.is_root |= is_exported;
        found.is_entry_point &= !is_exported;
        found.locals.clear();
        found.callees.clear();
        found.order.clear();

        let (mut last, end) = (id, blocks.first().map_or(function.last, |block| block.first));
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

    fn block(&mut self, block: &ir::Block, function: u32) {
        let insts: &[Inst] = &self.module.insts;
        (self.location, self.location_index) = (Location::default(), 0);
        let mut last = self.node(&insts[block.first as usize], 0, Effect::Opaque);
        let mut ending = Block::default();
        for inst in &insts[block.first as usize + 1..block.last as usize] {
            let mut effect = grammar::effect(inst.op, inst.opcode);
            match inst.op {
                Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => match self.annotation(inst) {
                    Some(kept) => effect = kept,
                    None => continue,
                },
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
                Op::CopyLogical if self.s.ty(id) == self.s.ty(self.s.value(id, 0)) => self.s.set_op(id, Op::CopyObject),
                Op::SampledImage => self.s.features.has_sampled_images = true,
                Op::ImageRead | Op::ImageSparseRead if self.s.features.has_volatile => {
                    self.s.nodes[id].effect = Effect::Opaque
                }
                _ if matches!(effect, Effect::Opaque | Effect::Reports) => self.find_function_operands(id),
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
            ending.kind = if is_switch { Construct::Switch } else { Construct::Selection };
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
        if s.has(s.arg(id, 0), flag::VOLATILE) || (s.arg_count(id) > mask_at && s.arg(id, mask_at) & !HARMLESS != 0) {
            s.nodes[id].effect = Effect::Opaque;
        }
    }

    /// Turns a copy to or from a private variable into a load and a store. Gives the node before the store.
    fn split_copy(&mut self, copy: Id, last: Id) -> Id {
        let s = &mut *self.s;
        let (target, source) = (s.value(copy, 0), s.value(copy, 1));
        let is_private =
            |pointer: Id| [StorageClass::Function as u32, StorageClass::Private as u32].contains(&s.class_of(pointer));
        if [target, source].iter().any(|&pointer| !matches!(s.op(s.ty(pointer)), Op::TypePointer))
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
