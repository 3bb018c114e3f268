//! The module being optimized, and the edits that every pass makes to its values.

use std::ops::{Index, IndexMut};

use spirv::{Decoration, FunctionControl, Op, StorageClass};

use super::annotations::Annotation;
use super::debug::DebugInfo;
use super::{
    Block, BlockData, Form, Func, Function, HashIndex, List, Marks, Node, NodeId, Span, Type,
    Value, flag,
};
use crate::grammar::ExtSet;
use crate::opt::semantics::{self, Effect, Rewrites};

/// What the module's header, capabilities and decorations allow or demand, and what it holds.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Features {
    pub version: u32,
    /// The kinds of rewrite that are ruled out for the whole module.
    pub forbidden: Rewrites,
    /// The `Shader` capability, and with it structured control flow.
    pub structured: bool,
    pub int8: bool,
    pub int16: bool,
    pub float16: bool,
    pub ray_tracing: bool,
    pub workgroup_aliasing: bool,
    pub vulkan_memory_model: bool,
    pub maximal_reconvergence: bool,
    /// Whether the code may run in a fragment's helper invocation, whose stores to buffers do nothing.
    pub has_helpers: bool,
    /// Whether an instruction other than a call can run a function.
    pub has_callbacks: bool,
    pub has_debug_info: bool,
    pub has_aggregate_loads: bool,
    /// Whether one of those may read other memory than a function's own.
    pub has_wide_loads: bool,
    pub has_volatile: bool,
    pub has_storage_only: bool,
    /// See `Shader::is_unknown_handle`.
    pub has_unknown_handles: bool,
    pub has_images: bool,
    pub has_foreign_types: bool,
    /// Whether an instruction has an operand that may be any value, but not any constant; or a logical pointer is undefined.
    pub has_limited_operands: bool,
}

/// A module. Index it by any id for that id's node, and by a `Func` for the function.
#[derive(Debug, Default)]
pub(in crate::opt) struct Shader {
    pub(super) nodes: List<Node>,
    /// The input's ids lie below this.
    pub(super) read_bound: u32,
    /// The module as it was read, and then the operands of what has been made since.
    pub(super) pool: List<u32>,
    /// What each id has been replaced by, or the id itself.
    pub(super) aliases: List<u32>,
    pub(super) annotations: List<Annotation>,
    pub(super) blocks: List<BlockData>,
    pub(super) moved_blocks: u32,
    /// How many searches of the blocks have begun.
    pub(super) searches: u32,
    /// Past `function_count` lie spare records, kept for their memory.
    pub(super) functions: Box<[Function]>,
    pub(super) function_count: u32,
    pub(super) function_numbers: Marks<Value, Func>,
    /// Everything before the names, in order.
    pub preamble: List<Value>,
    /// Types, constants, variables and other instructions before the functions, in order.
    pub globals: List<Value>,
    pub(super) imports: Vec<(u32, ExtSet)>,
    /// The types and constants that can be shared.
    pub(super) interned: HashIndex,
    pub(super) debug: DebugInfo,
    pub features: Features,
    /// An instruction has outgrown what SPIR-V can encode.
    pub(super) overflowed: bool,
}

macro_rules! index_nodes {
    ($($id:ty)*) => {$(
        impl Index<$id> for Shader {
            type Output = Node;

            #[inline(always)]
            fn index(&self, id: $id) -> &Node {
                &self.nodes[id.0]
            }
        }

        impl IndexMut<$id> for Shader {
            #[inline(always)]
            fn index_mut(&mut self, id: $id) -> &mut Node {
                &mut self.nodes[id.0]
            }
        }
    )*};
}

index_nodes!(Value Type Block);

impl Index<Func> for Shader {
    type Output = Function;

    #[inline(always)]
    fn index(&self, function: Func) -> &Function {
        &self.functions[function.0 as usize]
    }
}

impl IndexMut<Func> for Shader {
    #[inline(always)]
    fn index_mut(&mut self, function: Func) -> &mut Function {
        &mut self.functions[function.0 as usize]
    }
}

impl Shader {
    #[inline(always)]
    pub fn op(&self, id: impl NodeId) -> Op {
        self.nodes[id.raw()].op
    }

    /// Whether the opcode of `id` is `op`.
    #[inline(always)]
    pub fn is(&self, id: impl NodeId, op: Op) -> bool {
        self.nodes[id.raw()].opcode == op as u16
    }

    #[inline(always)]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value.0].ty
    }

    /// Whether `id` has any of `flags`.
    #[inline(always)]
    pub fn has(&self, id: impl NodeId, flags: u32) -> bool {
        self.nodes[id.raw()].flags & flags != 0
    }

    /// Gives `value` those of `flags` that `from` has.
    #[inline(always)]
    pub fn inherit(&mut self, value: Value, from: Value, flags: u32) {
        self.nodes[value.0].flags |= self.nodes[from.0].flags & flags;
    }

    /// Whether an instruction with a result is one of the input's, and no copy.
    #[inline(always)]
    pub fn was_read(&self, value: Value) -> bool {
        value.0 < self.read_bound
    }

    /// Whether the module allows a kind of rewrite.
    #[inline(always)]
    pub fn allows(&self, rewrite: Rewrites) -> bool {
        !self.features.forbidden.has(rewrite)
    }

    /// What `id` stands for now.
    #[inline(always)]
    pub fn resolve<I: NodeId>(&self, id: I) -> I {
        let mut id = id.raw();
        while self.aliases[id] != id {
            id = self.aliases[id];
        }
        I::from_raw(id)
    }

    /// Makes every use of `old` a use of `new`, and removes `old`. Prefer `forward`, which keeps NonUniform.
    #[inline(always)]
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert!(self.resolve(new) != old);
        self.aliases[old.0] = new.0;
        self.remove(old);
    }

    /// Like `replace`, but where that would lose a NonUniform, `old` becomes a copy instead. Says if `old` is gone.
    #[inline]
    pub fn forward(&mut self, old: Value, new: Value) -> bool {
        let keeps =
            self.has(old, flag::NON_UNIFORM) && !self.has(new, flag::NON_UNIFORM | flag::CONSTANT);
        if keeps {
            self.rewrite(old, Form::Unary(Op::CopyObject, new));
        } else {
            self.replace(old, new);
        }
        !keeps
    }

    /// Removes an instruction, from its block too if it is in one.
    #[inline(always)]
    pub fn remove(&mut self, inst: Value) {
        self.detach(inst);
        let node = &mut self.nodes[inst.0];
        (node.op, node.opcode, node.len, node.effect) = (Op::Nop, 0, 0, Effect::Cheap);
    }

    #[inline(always)]
    pub(super) fn push_node(&mut self, node: Node) -> Value {
        self.aliases.push(self.nodes.len());
        Value(self.nodes.push(node))
    }

    /// A value that is not known yet. It must be replaced before the pass ends.
    #[inline(always)]
    pub fn placeholder(&mut self, ty: Type) -> Value {
        self.push_node(Node { ty, ..Node::EMPTY })
    }

    /// Changes an instruction's opcode to one with the same operands.
    #[inline]
    pub fn set_op(&mut self, inst: Value, op: Op) {
        let node = &mut self.nodes[inst.0];
        (node.op, node.opcode, node.effect) = (op, op as u16, semantics::effect(op, op as u16));
    }

    /// A copy of an instruction, with operands of its own, that is in no block yet.
    #[inline(always)]
    pub fn duplicate(&mut self, inst: Value) -> Value {
        let copy = Value(self.aliases.push(self.nodes.len()));
        let node = self.nodes.push_copy(inst.0);
        let (start, len) = (node.start, node.len as u32);
        (node.start, node.previous, node.next) = (self.pool.len(), Value::NONE, Value::NONE);
        self.copy_words(start, len);
        copy
    }

    /// Adds a variable that holds a `pointee` to a function.
    pub fn make_local(&mut self, function: Func, pointee: Type) -> Value {
        let ty = self.pointer_type(StorageClass::Function, pointee);
        let variable = self.make(ty, Form::Variable(StorageClass::Function));
        if self.has(pointee, flag::ADDRESS) && !self.is(self.element_type(pointee), Op::TypeStruct)
        {
            self.decorate(variable, Decoration::AliasedPointer, &[]);
        }
        self[function].locals.push(variable);
        variable
    }

    /// Adds a variable like the global `variable`, with its decorations, that holds a `pointee`.
    pub fn make_global_like(&mut self, variable: Value, pointee: Type) -> Value {
        let (ty, copy) = (
            self.pointer_type(self.class_of(variable), pointee),
            self.duplicate(variable),
        );
        self[copy].ty = ty;
        self.globals.push(copy);
        copy
    }

    #[inline(always)]
    pub fn functions(&self) -> Span<Func> {
        Span::new(Func(0), Func(self.function_count))
    }

    #[inline(always)]
    pub fn function_count(&self) -> u32 {
        self.function_count
    }

    /// The function that an `OpFunction` defines.
    #[inline(always)]
    pub fn function_of(&self, definition: Value) -> Func {
        self.function_numbers.get_or(definition, Func::NONE)
    }

    /// Adds an empty record for the function that `definition` will define.
    pub(super) fn push_function(&mut self, definition: Value) -> Func {
        if self.function_count as usize == self.functions.len() {
            let mut all = std::mem::take(&mut self.functions).into_vec();
            all.resize_with(2 * all.len() + 2, Function::default);
            self.functions = all.into();
        }
        let function = Func(self.function_count);
        self.function_count += 1;
        self.function_numbers.set(definition, function);
        let found = &mut self[function];
        (found.definition, found.entry, found.size) = (definition, Block::NONE, 0);
        (found.is_root, found.is_entry_point, found.is_stale) = (false, false, true);
        (found.has_stubs, found.has_idle_constructs, found.has_spills) = (false, false, false);
        found.parameters.clear();
        found.locals.clear();
        found.order.clear();
        found.trailer.clear();
        found.callees.clear();
        function
    }

    /// Makes a function whose blocks and variables have moved elsewhere a declaration.
    pub fn clear_body(&mut self, function: Func) {
        let found = &mut self[function];
        found.entry = Block::NONE;
        found.parameters.clear();
        found.locals.clear();
        found.order.clear();
    }

    /// Adds a function with no parameters, no result and no blocks yet.
    pub fn make_function(&mut self) -> Func {
        let void = self.intern_type(Op::TypeVoid, &[]);
        let ty = self.intern_type(Op::TypeFunction, &[void.0]);
        let definition = self.make_raw(Op::Function, void, &[0, ty.0], 2);
        self.push_function(definition)
    }

    pub fn return_type(&self, function: Func) -> Type {
        self.ty(self[function].definition)
    }

    pub fn function_control(&self, function: Func) -> FunctionControl {
        FunctionControl::from_bits_retain(self.word(self[function].definition, 0))
    }

    /// Gives a function the type that its parameters now imply.
    pub fn retype_function(&mut self, function: Func) {
        let parameters = self[function]
            .parameters
            .iter()
            .map(|parameter| self.ty(parameter).0);
        let types: Vec<u32> = [self.return_type(function).0]
            .into_iter()
            .chain(parameters)
            .collect();
        let ty = self.intern_type(Op::TypeFunction, &types);
        self.set_word(self[function].definition, 1, ty.0);
    }

    /// The instructions outside functions that follow the declarations.
    pub fn trailers(&self) -> impl Iterator<Item = Value> {
        self.functions()
            .flat_map(|function| self[function].trailer.iter().copied())
    }

    pub(super) fn ext_set(&self, import: u32) -> Option<ExtSet> {
        self.imports
            .iter()
            .find(|entry| entry.0 == import)
            .map(|entry| entry.1)
    }
}
