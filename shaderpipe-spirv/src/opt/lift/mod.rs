//! A parsed module to the optimizer's form. Stripping, specialization and the merging of equal types and constants
//! happen on the way.

mod bodies;
mod notes;

use spirv::{Capability, ExecutionMode, Op};

use super::ir::debug::{self, Location};
use super::ir::{Features, Function, Node, Note, Shader, flag};
use super::plan::{Pass, Steps};
use super::specialize;
use crate::error::Result;
use crate::grammar::{self, Effect, ExtSet};
use crate::module::{Id, Inst, Module};

/// Fills `s` from `module`, which must be valid. `keep` names functions to keep, with their names.
pub(super) fn lift(s: &mut Shader, module: &Module, pass: &Pass, keep: &[Id]) -> Result<()> {
    let bound = module.bound();
    s.nodes.reset(bound, Node::EMPTY);
    s.aliases.clear();
    s.aliases.extend(0..bound);
    s.pool.clear();
    s.pool.extend_from_slice(&module.words);
    s.notes.reset(
        1,
        Note {
            op: Op::Nop,
            len: 0,
            start: 0,
            next: 0,
        },
    );
    s.debug.locations.reset(1, Location::default());
    s.blocks.clear();
    s.preamble.clear();
    s.globals.clear();
    s.trailer.clear();
    s.imports.clone_from(&module.imports);
    s.features = Features {
        version: module.version(),
        ..Features::default()
    };
    s.features.has_debug_info = module.imports.iter().any(|import| import.1.is_debug_info());
    s.overflowed = false;
    s.functions
        .resize_with(module.functions.len(), Function::default);
    for (function, index) in module.functions.iter().zip(0..) {
        let found = &mut s.functions[index];
        (found.id, found.is_root, found.is_entry_point) =
            (function.id, keep.contains(&function.id), false);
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
        let next = module
            .functions
            .get(index as usize + 1)
            .map_or(module.insts.len(), |next| next.first as usize);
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
        let id = if inst.id == 0 {
            s.push_node(Node::EMPTY)
        } else {
            inst.id
        };
        let ty = s.aliases[inst.ty];
        let node = &mut s.nodes[id];
        (node.op, node.opcode, node.len, node.ty, node.ids) =
            (inst.op, inst.opcode, inst.len, ty, inst.ids);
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
                Op::Extension
                | Op::ExtInstImport
                | Op::MemoryModel
                | Op::SamplerImageAddressingModeNV
                | Op::String => true,
                Op::Source | Op::SourceContinued | Op::SourceExtension => {
                    !self.steps.has(Steps::STRIP_DEBUG)
                }
                _ => break,
            };
            let is_repeat =
                |other: &Id| self.s.op(*other) == inst.op && self.s.args(*other) == args;
            let may_repeat = matches!(inst.op, Op::Capability | Op::Extension | Op::ExtInstImport);
            match if may_repeat {
                self.s.preamble.iter().copied().find(is_repeat)
            } else {
                None
            } {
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
            Some(Capability::RayTracingKHR | Capability::RayTracingNV) => {
                features.ray_tracing = true
            }
            Some(Capability::WorkgroupMemoryExplicitLayoutKHR) => {
                features.workgroup_aliasing = true
            }
            // It has no decorations for volatile memory, but operands on each access.
            Some(Capability::VulkanMemoryModel) => features.has_volatile = true,
            _ => {}
        }
        if capability != Capability::Shader as u32 {
            let table = grammar::enumerants(grammar::OperandKind::Capability);
            for &implied in table
                .and_then(|table| table.get(capability))
                .map_or(&[][..], |found| &found.capabilities)
            {
                self.capability(implied);
            }
        }
    }

    fn execution_mode(&mut self, mode: u32) {
        use ExecutionMode::*;
        let features = &mut self.s.features;
        match ExecutionMode::from_u32(mode) {
            Some(
                DenormFlushToZero | RoundingModeRTZ | RoundingModeRTPINTEL | RoundingModeRTNINTEL,
            ) => {
                features.float_modes = true;
            }
            Some(SignedZeroInfNanPreserve | FPFastMathDefault) => features.strict_floats = true,
            Some(MaximallyReconvergesKHR) => features.maximal_reconvergence = true,
            _ => {}
        }
    }

    fn globals(&mut self, insts: &[Inst]) {
        self.s.interned.reset(insts.len() as u32 + 8);
        let names_count = !self.steps.has(Steps::REMOVE_DUPLICATES);
        for inst in insts {
            let mut effect = Effect::Opaque;
            if matches!(
                inst.op,
                Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR
            ) {
                let Some(kept) = self.annotation(inst) else {
                    continue;
                };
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
                Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull => {
                    (flag::CONSTANT, is_plain)
                }
                Op::ConstantComposite => {
                    let is_known = s.args(id).iter().all(|&part| s.has(part, flag::CONSTANT));
                    (if is_known { flag::CONSTANT } else { 0 }, is_plain)
                }
                Op::Undef | Op::SpecConstantOp | Op::SpecConstantComposite => (0, is_plain),
                Op::Variable | Op::UntypedVariableKHR => {
                    (s.nodes[s.ty(id)].flags & flag::VOLATILE, false)
                }
                Op::TypeForwardPointer => {
                    let pointer = s.arg(id, 0);
                    s.nodes[pointer].flags |= flag::FORWARD | flag::ADDRESS;
                    (0, false)
                }
                _ if inst.ty == 0 && inst.id != 0 => {
                    (s.type_flags(id), !s.has(id, flag::FORWARD | flag::BUILT_IN))
                }
                _ => {
                    self.find_function_operands(id);
                    (0, false)
                }
            };
            let s = &mut *self.s;
            s.nodes[id].flags |= flags;
            s.features.has_storage_only |= flags & flag::STORAGE_ONLY != 0;
            match if is_shared {
                s.intern_read(id, names_count)
            } else {
                id
            } {
                first if first == id => s.globals.push(id),
                first => s.replace(id, first),
            }
        }
    }

    /// Takes in a line, scope or extended instruction. Gives its effect if it is to be a node.
    fn annotation(&mut self, inst: &Inst) -> Option<Effect> {
        let args = self.module.operands(inst);
        let set = if matches!(inst.op, Op::Line | Op::NoLine) {
            None
        } else {
            self.module.ext_set(args[0])
        };
        let is_stripped = (self.steps.has(Steps::STRIP_DEBUG)
            && set.is_none_or(ExtSet::is_debug_info))
            || (self.steps.has(Steps::STRIP_NON_SEMANTIC)
                && set.is_some_and(ExtSet::is_non_semantic));
        if is_stripped {
            return None;
        }
        match (inst.op, set) {
            (Op::Line, _) => self.location.line = self.node(inst, 0, Effect::Opaque),
            (_, None) => self.location.line = 0,
            (_, Some(set)) => match args[1] {
                debug::LINE if set.is_debug_info() => {
                    self.location.line = self.node(inst, 0, Effect::Debug)
                }
                debug::NO_LINE if set.is_debug_info() => self.location.line = 0,
                debug::SCOPE if set.is_debug_info() => {
                    self.location.scope = self.node(inst, 0, Effect::Debug)
                }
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
            if node.ids.has(at as usize)
                && matches!(s.op(s.arg(id, at)), Op::Function)
                && node.effect != Effect::Debug
            {
                let function = s.nodes[s.arg(id, at)].start;
                (
                    s.functions[function].is_root,
                    s.functions[function].is_entry_point,
                ) = (true, false);
            }
        }
    }

    fn between_functions(&mut self, insts: &[Inst]) {
        for inst in insts {
            let is_annotation = matches!(
                inst.op,
                Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR
            );
            if let Some(effect) = if is_annotation {
                self.annotation(inst)
            } else {
                Some(Effect::Opaque)
            } {
                let id = self.node(inst, flag::GLOBAL, effect);
                self.find_function_operands(id);
                self.s.trailer.push(id);
            }
        }
    }
}
