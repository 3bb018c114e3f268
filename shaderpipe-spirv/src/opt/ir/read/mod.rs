//! A parsed module to the optimizer's form. Stripping, specialization and the merging of equal types and constants
//! happen on the way.

mod annotations;
mod bodies;
mod specialize;

pub(in crate::opt) use specialize::{frozen, read_default};

use spirv::{Capability, ExecutionMode, ExecutionModel, Op};

use super::annotations::Annotation;
use super::debug::{self, Source};
use super::{Features, Func, Location, Node, Shader, Span, Type, Value, flag};
use crate::error::Result;
use crate::grammar::{self, ExtSet};
use crate::module::{Id, Inst, Module};
use crate::opt::passes::{Pass, PassSet};
use crate::opt::plan::Stage;
use crate::opt::semantics::{self, Effect, Rewrites};

/// Fills `s` from `module`, which must be valid. `keep` names functions to keep, with their names.
pub(in crate::opt) fn read(
    s: &mut Shader,
    module: &Module,
    stage: &Stage,
    keep: &[Id],
) -> Result<()> {
    reset(s, module);
    for function in &module.functions {
        let number = s.push_function(Value(function.id));
        s[number].is_root = !keep.is_empty() && keep.contains(&function.id);
        s.set_op(Value(function.id), Op::Function);
    }
    let mut reader = Reader {
        s,
        module,
        effects: &*semantics::CORE_EFFECTS,
        passes: stage.passes,
        keep,
        source: Source::default(),
        location: Location::NONE,
        has_groups: false,
    };
    let rest = reader.preamble(module.globals());
    let rest = reader.annotations(rest);
    specialize::apply(reader.s, module, &stage.specialization)?;
    reader.s.interned.reset(rest.len() as u32 + 8);
    reader.globals(rest);
    if module.functions.is_empty() {
        // Otherwise they are part of what follows the last function.
        reader.globals(module.graphs());
    }
    for (function, number) in module.functions.iter().zip(0..) {
        reader.function(function, Func(number));
        let next = module
            .functions
            .get(number as usize + 1)
            .map_or(module.insts.len(), |next| next.first as usize);
        reader.trailer(
            &module.insts[function.last as usize + 1..next],
            Func(number),
        );
    }
    Ok(())
}

fn reset(s: &mut Shader, module: &Module) {
    s.nodes.reset(module.bound(), Node::EMPTY);
    s.aliases.reset(module.bound(), 0);
    for id in s.aliases.keys() {
        s.aliases[id] = id;
    }
    s.pool.clear();
    s.pool.extend(&module.words);
    s.annotations.reset(
        1,
        Annotation {
            op: Op::Nop,
            len: 0,
            start: 0,
            next: 0,
        },
    );
    s.debug.sources.reset(1, Source::default());
    s.blocks.clear();
    s.preamble.clear();
    s.globals.clear();
    s.function_numbers.clear();
    s.imports.clone_from(&module.imports);
    s.features = Features {
        version: module.version(),
        ..Features::default()
    };
    s.features.has_debug_info = module.imports.iter().any(|import| import.1.is_debug_info());
    (s.function_count, s.overflowed) = (0, false);
    (s.read_bound, s.moved_blocks, s.searches) = (module.bound(), 0, 0);
}

struct Reader<'a> {
    s: &'a mut Shader,
    module: &'a Module,
    effects: &'static [Effect],
    passes: PassSet,
    keep: &'a [Id],
    source: Source,
    location: Location,
    /// Decoration groups may give an id the same decoration twice, which it may not have once they are flattened.
    has_groups: bool,
}

/// Whether an instruction may be a line, a scope, or something that stripping removes.
#[inline(always)]
fn may_be_debug(op: Op) -> bool {
    matches!(
        op,
        Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR
    )
}

impl<'a> Reader<'a> {
    /// Makes the node for `inst`. An id may have its annotations and flags already.
    #[inline(always)]
    fn node(&mut self, inst: &Inst, flags: u32, effect: Effect) -> Value {
        let s = &mut *self.s;
        let id = if inst.id == 0 {
            s.push_node(Node::EMPTY)
        } else {
            Value(inst.id)
        };
        let ty = s.resolve(Type(inst.ty));
        let node = &mut s[id];
        (node.op, node.opcode, node.len, node.ty, node.ids) =
            (inst.op, inst.opcode, inst.len, ty, inst.ids);
        (node.start, node.location, node.effect) = (inst.start, self.location, effect);
        node.flags |= flags | if inst.id == 0 { 0 } else { flag::RESULT };
        id
    }

    /// Notes what is ruled out. Where nobody has said, that is everything.
    #[inline]
    fn forbid(&mut self, rewrites: Option<Rewrites>) {
        self.s.features.forbidden = self
            .s
            .features
            .forbidden
            .and(rewrites.unwrap_or(Rewrites::CODE));
    }

    /// Reads up to the names, and gives the rest.
    fn preamble(&mut self, mut insts: &'a [Inst]) -> &'a [Inst] {
        while let [inst, rest @ ..] = insts {
            let words = self.module.operands(inst);
            let mut is_kept = true;
            match inst.op {
                Op::Capability => self.capability(words[0]),
                Op::ConditionalCapabilityINTEL => self.capability(words[1]),
                Op::EntryPoint => {
                    let function = self.s.function_of(Value(words[1]));
                    (self.s[function].is_root, self.s[function].is_entry_point) = (true, true);
                    self.s.features.has_helpers |= words[0] == ExecutionModel::Fragment as u32;
                }
                Op::ExecutionMode | Op::ExecutionModeId => {
                    self.forbid(semantics::of_execution_mode(words[1]));
                    self.s.features.maximal_reconvergence |=
                        words[1] == ExecutionMode::MaximallyReconvergesKHR as u32;
                }
                Op::Extension
                | Op::ExtInstImport
                | Op::MemoryModel
                | Op::SamplerImageAddressingModeNV
                | Op::String => {}
                Op::ConditionalExtensionINTEL | Op::ConditionalEntryPointINTEL => {}
                Op::Source | Op::SourceContinued | Op::SourceExtension => {
                    is_kept = !self.passes.has(Pass::StripDebug)
                }
                _ => break,
            }
            let is_repeat =
                |&other: &Value| self.s.is(other, inst.op) && self.s.words(other) == words;
            let may_repeat = matches!(inst.op, Op::Capability | Op::Extension | Op::ExtInstImport);
            match if may_repeat {
                self.s.preamble.iter().find(is_repeat)
            } else {
                None
            } {
                Some(first) if inst.id != 0 => self.s.aliases[inst.id] = first.0,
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
        self.forbid(semantics::of_capability(capability));
        let features = &mut self.s.features;
        match Capability::from_u32(capability) {
            Some(Capability::Shader) => return features.structured = true,
            Some(Capability::Linkage) => features.has_helpers = true,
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
            Some(Capability::VulkanMemoryModel) => {
                (features.vulkan_memory_model, features.has_volatile) = (true, true)
            }
            _ => {}
        }
        let known = grammar::enumerants(grammar::OperandKind::Capability)
            .and_then(|table| table.get(capability));
        for &implied in known.map_or(&[][..], |found| found.capabilities) {
            self.capability(implied);
        }
    }

    fn globals(&mut self, insts: &[Inst]) {
        let (names_count, merges) = (
            !self.passes.has(Pass::RemoveDuplicates),
            self.s.allows(Rewrites::CODE),
        );
        for inst in insts {
            if matches!(inst.op, Op::Constant) && merges && self.s.nodes[inst.id].flags == 0 {
                // Plain constants are most of a large module's globals.
                let id = self.node(inst, flag::GLOBAL | flag::CONSTANT, Effect::Opaque);
                self.s.share_constant(id);
                continue;
            }
            let mut effect = Effect::Opaque;
            if may_be_debug(inst.op) {
                let Some(kept) = self.debug_or_extended(inst) else {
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
            s.resolve_operands(id);
            if matches!(inst.op, Op::SpecConstantOp | Op::SpecConstantComposite)
                && merges
                && self.passes.has(Pass::FoldSpecConstants)
            {
                specialize::fold(s, id);
            }
            if s[id].is_removed() {
                continue;
            }
            let (flags, is_shared) = self.classify(inst, id);
            let s = &mut *self.s;
            s[id].flags |= flags;
            s.features.has_storage_only |= flags & flag::STORAGE_ONLY != 0;
            s.features.has_foreign_types |= flags & flag::FOREIGN != 0;
            match if is_shared && merges {
                s.intern_read(id, names_count)
            } else {
                id
            } {
                first if first == id => _ = s.globals.push(id),
                first => s.replace(id, first),
            }
        }
    }

    /// A global's flags, and whether an equal one may stand for it.
    #[inline(always)]
    fn classify(&mut self, inst: &Inst, id: Value) -> (u32, bool) {
        let s = &mut *self.s;
        let is_plain = !s.has(id, flag::DECORATIONS);
        match s.op(id) {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull => {
                (flag::CONSTANT, is_plain)
            }
            Op::ConstantComposite => {
                let mut known = flag::CONSTANT;
                s.for_each_operand(id, |part| known &= s[part].flags);
                (known, is_plain)
            }
            Op::Undef => {
                s.features.has_limited_operands |= s.is_logical_pointer(s.ty(id));
                (0, is_plain)
            }
            Op::SpecConstantOp | Op::SpecConstantComposite => (0, is_plain),
            Op::Variable | Op::UntypedVariableKHR => (s[s.ty(id)].flags & flag::VOLATILE, false),
            Op::TypeForwardPointer => {
                let pointer = Type(s.word(id, 0));
                s[pointer].flags |= flag::FORWARD | flag::ADDRESS;
                (0, false)
            }
            _ if inst.ty == 0 && inst.id != 0 => {
                s.features.has_images |= s.is_image_or_sampler(Type(id.0));
                (
                    s.classify_type(Type(id.0)),
                    !s.has(id, flag::FORWARD | flag::BUILT_IN),
                )
            }
            _ => {
                self.find_function_operands(id);
                (0, false)
            }
        }
    }

    /// Takes in a line, scope or extended instruction. Gives its effect if it is to be a node.
    fn debug_or_extended(&mut self, inst: &Inst) -> Option<Effect> {
        let words = self.module.operands(inst);
        let set = if matches!(inst.op, Op::Line | Op::NoLine) {
            None
        } else {
            self.module.ext_set(words[0])
        };
        let is_stripped = (self.passes.has(Pass::StripDebug)
            && set.is_none_or(ExtSet::is_debug_info))
            || (self.passes.has(Pass::StripNonSemantic)
                && set.is_some_and(ExtSet::is_non_semantic));
        if is_stripped {
            return None;
        }
        match (inst.op, set) {
            (Op::Line, _) => self.source.line = self.node(inst, 0, Effect::Opaque),
            (_, None) => self.source.line = Value::NONE,
            (_, Some(set)) => match words[1] {
                debug::LINE if set.is_debug_info() => {
                    self.source.line = self.node(inst, 0, Effect::Debug);
                    // The writer compares lines by their operands, and equal constants have been merged.
                    self.s.resolve_operands(self.source.line);
                }
                debug::NO_LINE if set.is_debug_info() => self.source.line = Value::NONE,
                debug::SCOPE if set.is_debug_info() => {
                    self.source.scope = self.node(inst, 0, Effect::Debug)
                }
                debug::NO_SCOPE if set.is_debug_info() => self.source.scope = Value::NONE,
                number => return Some(semantics::ext_effect(set, number)),
            },
        }
        self.location = self.s.debug.sources.push(self.source);
        None
    }

    /// A function that is named other than by a call must keep its signature, and may run at any time.
    fn find_function_operands(&mut self, id: Value) {
        let s = &mut *self.s;
        for operand in s.uses(id) {
            if s.is(s.get(operand), Op::Function) && !s[id].is_debug() {
                let function = s.function_of(s.get(operand));
                (s[function].is_root, s[function].is_entry_point) = (true, false);
                s.features.has_callbacks = true;
            }
        }
    }

    /// Reads what lies between a function and the next.
    fn trailer(&mut self, insts: &[Inst], function: Func) {
        for at in Span::new(0, insts.len() as u32) {
            let inst = &insts[at as usize];
            if let Some(effect) = if may_be_debug(inst.op) {
                self.debug_or_extended(inst)
            } else {
                Some(Effect::Opaque)
            } {
                // Code that names it could be inlined ahead of it.
                let id = self.node(inst, flag::GLOBAL | flag::NO_INLINE, effect);
                self.find_function_operands(id);
                self.s[function].trailer.push(id);
            }
        }
    }
}
