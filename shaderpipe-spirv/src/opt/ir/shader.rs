//! The module being optimized, and the edits that every pass makes to it.

use spirv::{Decoration, Op};

use super::debug::DebugInfo;
use super::{Block, Function, HashIndex, Node, Note, Table, flag};
use crate::grammar::{self, Effect, ExtSet};
use crate::module::{Id, IdMask};

/// The most operand words that an instruction with a type and a result can have.
const MAX_OPERANDS: usize = 0xFFFF - 3;

/// What the module's header and capabilities allow or demand.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Features {
    pub version: u32,
    /// The `Shader` capability, and with it structured control flow.
    pub structured: bool,
    pub int8: bool,
    pub int16: bool,
    pub float16: bool,
    pub ray_tracing: bool,
    pub workgroup_aliasing: bool,
    /// A rounding or denormal mode makes float arithmetic differ from the host's.
    pub float_modes: bool,
    /// The module asks that signed zeros, infinities and NaNs be kept, or that an output match other shaders'.
    pub strict_floats: bool,
    pub maximal_reconvergence: bool,
    pub has_debug_info: bool,
    pub has_aggregate_loads: bool,
    pub has_volatile: bool,
    pub has_storage_only: bool,
    pub has_sampled_images: bool,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Shader {
    pub nodes: Table<Node>,
    pub pool: Table<u32>,
    /// What each id has been replaced by, or the id itself.
    pub aliases: Table<Id>,
    pub notes: Table<Note>,
    pub blocks: Table<Block>,
    pub functions: Table<Function>,
    /// Everything before the names, in order.
    pub preamble: Vec<Id>,
    /// Types, constants, variables and other instructions outside functions, in order.
    pub globals: Vec<Id>,
    /// Non-semantic instructions that follow a function.
    pub trailer: Vec<Id>,
    pub imports: Vec<(Id, ExtSet)>,
    /// The types and constants that can be shared.
    pub interned: HashIndex,
    pub debug: DebugInfo,
    pub features: Features,
    /// An instruction has outgrown what SPIR-V can encode.
    pub overflowed: bool,
}

/// The id operands of an instruction that a pass makes.
fn ids_of(op: Op) -> IdMask {
    IdMask(match op {
        Op::CompositeExtract => 1,
        Op::CompositeInsert | Op::VectorShuffle | Op::Switch => 3,
        Op::ExtInst => !2,
        Op::Variable | Op::TypePointer | Op::Function => 2,
        Op::TypeVector => 1,
        Op::Constant | Op::TypeInt => 0,
        _ => !0,
    })
}

impl Shader {
    #[inline(always)]
    pub fn op(&self, id: Id) -> Op {
        self.nodes[id].op
    }

    #[inline(always)]
    pub fn ty(&self, id: Id) -> Id {
        self.nodes[id].ty
    }

    #[inline(always)]
    pub fn next(&self, id: Id) -> Id {
        self.nodes[id].next
    }

    #[inline(always)]
    pub fn has(&self, id: Id, flags: u16) -> bool {
        self.nodes[id].flags & flags != 0
    }

    #[inline(always)]
    pub fn arg_count(&self, id: Id) -> u32 {
        self.nodes[id].len as u32
    }

    /// An operand word as it is stored.
    #[inline(always)]
    pub fn arg(&self, id: Id, index: u32) -> u32 {
        debug_assert!(
            index < self.arg_count(id),
            "operand {index} of {:?}",
            self.nodes[id]
        );
        self.pool[self.nodes[id].start + index]
    }

    /// An id operand, resolved.
    #[inline(always)]
    pub fn value(&self, id: Id, index: u32) -> Id {
        self.resolve(self.arg(id, index))
    }

    #[inline(always)]
    pub fn args(&self, id: Id) -> &[u32] {
        let node = &self.nodes[id];
        &self.pool.as_slice()[node.start as usize..node.start as usize + node.len as usize]
    }

    #[inline(always)]
    pub fn set_arg(&mut self, id: Id, index: u32, word: u32) {
        self.pool[self.nodes[id].start + index] = word;
    }

    /// What `id` stands for now.
    #[inline(always)]
    pub fn resolve(&self, mut id: Id) -> Id {
        while self.aliases[id] != id {
            id = self.aliases[id];
        }
        id
    }

    /// Replaces each id operand of `id` by what it stands for.
    #[inline(always)]
    pub fn resolve_args(&mut self, id: Id) {
        let Node {
            start, len, ids, ..
        } = self.nodes[id];
        let mut at = 0;
        while at < len as u32 {
            if ids.has(at as usize) {
                let word = self.pool[start + at];
                if self.aliases[word] != word {
                    self.pool[start + at] = self.shorten_aliases(word);
                }
            }
            at += 1;
        }
    }

    fn shorten_aliases(&mut self, mut id: Id) -> Id {
        let last = self.resolve(id);
        while id != last {
            id = std::mem::replace(&mut self.aliases[id], last);
        }
        last
    }

    /// Makes every use of `old` a use of `new`, and removes `old`.
    #[inline(always)]
    pub fn replace(&mut self, old: Id, new: Id) {
        debug_assert!(self.resolve(new) != old);
        self.aliases[old] = new;
        self.remove(old);
    }

    /// Like `replace`, but where that would lose a NonUniform, `old` becomes a copy instead. Says if `old` is gone.
    pub fn forward(&mut self, old: Id, new: Id) -> bool {
        let keeps =
            self.has(old, flag::NON_UNIFORM) && !self.has(new, flag::NON_UNIFORM | flag::CONSTANT);
        if keeps {
            self.rewrite(old, Op::CopyObject, &[new]);
        } else {
            self.replace(old, new);
        }
        !keeps
    }

    /// Removes a node. It stays in its list, as nothing, until a pass unlinks it.
    #[inline(always)]
    pub fn remove(&mut self, id: Id) {
        let node = &mut self.nodes[id];
        (node.op, node.opcode, node.len, node.effect) = (Op::Nop, 0, 0, Effect::Cheap);
    }

    #[inline(always)]
    pub fn push_node(&mut self, node: Node) -> Id {
        self.aliases.push(self.nodes.count());
        self.nodes.add(node)
    }

    /// Makes a node that is in no list yet. It has a result if it has a type.
    pub fn make(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.push_node(Node {
            ty,
            flags: if ty == 0 { 0 } else { flag::RESULT },
            ..Node::EMPTY
        });
        self.rewrite(id, op, args);
        id
    }

    /// Makes a node just after `before`.
    pub fn make_after(&mut self, before: Id, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.make(op, ty, args);
        self.link_after(before, id);
        id
    }

    #[inline(always)]
    pub fn link_after(&mut self, before: Id, id: Id) {
        self.nodes[id].next = self.nodes[before].next;
        self.nodes[before].next = id;
    }

    /// Turns a node into another instruction with the same type, result and decorations.
    pub fn rewrite(&mut self, id: Id, op: Op, args: &[u32]) {
        self.set_op(id, op);
        self.nodes[id].ids = ids_of(op);
        self.set_args(id, args);
    }

    /// Changes a node's opcode to one with the same operands.
    pub fn set_op(&mut self, id: Id, op: Op) {
        let node = &mut self.nodes[id];
        (node.op, node.opcode, node.effect) = (op, op as u16, grammar::effect(op, op as u16));
    }

    pub fn set_args(&mut self, id: Id, args: &[u32]) {
        self.overflowed |= args.len() > MAX_OPERANDS;
        let args = &args[..args.len().min(MAX_OPERANDS)];
        let node = &mut self.nodes[id];
        if args.len() <= node.len as usize {
            self.pool.as_mut_slice()[node.start as usize..][..args.len()].copy_from_slice(args);
        } else {
            node.start = self.pool.count();
            self.pool.extend_from_slice(args);
        }
        node.len = args.len() as u16;
    }

    /// Adds id operands to the end of a node's.
    pub fn push_args(&mut self, id: Id, more: &[u32]) {
        let Node { start, len, .. } = self.nodes[id];
        if len as usize + more.len() > MAX_OPERANDS {
            self.overflowed = true;
            return;
        }
        if start + len as u32 != self.pool.count() {
            self.nodes[id].start = self.pool.count();
            self.pool
                .extend_from_within(start as usize..start as usize + len as usize);
        }
        self.pool.extend_from_slice(more);
        self.nodes[id].len += more.len() as u16;
        self.nodes[id].ids.0 |= !0 << len.min(31);
    }

    /// A copy of a node, with operands of its own, that is in no list yet.
    #[inline(always)]
    pub fn copy_node(&mut self, id: Id) -> Id {
        let node = self.nodes[id];
        let start = self.pool.count();
        self.pool
            .extend_from_within(node.start as usize..node.start as usize + node.len as usize);
        self.push_node(Node {
            start,
            next: 0,
            ..node
        })
    }

    /// Adds a variable of type `pointee` to a function.
    pub fn make_local(&mut self, function: u32, pointee: Id) -> Id {
        let class = spirv::StorageClass::Function as u32;
        let ty = self.pointer_type(class, pointee);
        let variable = self.make(Op::Variable, ty, &[class]);
        if self.has(pointee, flag::ADDRESS)
            && !matches!(self.op(self.element_type(pointee)), Op::TypeStruct)
        {
            self.add_note(variable, Op::Decorate, &[Decoration::AliasedPointer as u32]);
        }
        self.functions[function].locals.push(variable);
        variable
    }

    pub fn add_note(&mut self, target: Id, op: Op, args: &[u32]) {
        let note = Note {
            op,
            len: args.len() as u16,
            start: self.pool.count(),
            next: self.nodes[target].notes,
        };
        self.pool.extend_from_slice(args);
        self.nodes[target].notes = self.notes.add(note);
    }

    #[inline(always)]
    pub fn note_args(&self, note: &Note) -> &[u32] {
        &self.pool.as_slice()[note.start as usize..note.start as usize + note.len as usize]
    }

    /// The names and decorations of `id`.
    pub fn notes_of(&self, id: Id) -> impl Iterator<Item = &Note> {
        let at = |index: u32| (index != 0).then(|| &self.notes[index]);
        std::iter::successors(at(self.nodes[id].notes), move |note| at(note.next))
    }

    /// The parameters of a decoration on `id`, if it has that one.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<&[u32]> {
        let mut decorations = self
            .notes_of(id)
            .filter(|note| matches!(note.op, Op::Decorate));
        decorations.find_map(|note| self.note_args(note).strip_prefix(&[decoration as u32]))
    }

    /// The place in `functions` of the function that a call names.
    #[inline(always)]
    pub fn callee(&self, call: Id) -> u32 {
        self.nodes[self.arg(call, 0)].start
    }

    pub fn ext_set(&self, import: Id) -> Option<ExtSet> {
        self.imports
            .iter()
            .find(|entry| entry.0 == import)
            .map(|entry| entry.1)
    }

    /// Which GLSL.std.450 instruction `id` is, if it is one.
    pub fn glsl_op(&self, id: Id) -> Option<spirv::GlslStd450Op> {
        if !matches!(self.op(id), Op::ExtInst)
            || self.ext_set(self.arg(id, 0)) != Some(ExtSet::Glsl)
        {
            return None;
        }
        spirv::GlslStd450Op::from_u32(self.arg(id, 1))
    }
}
