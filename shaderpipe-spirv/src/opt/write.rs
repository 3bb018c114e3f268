//! The optimizer's form to words. Ids are numbered as they are first needed, and a global that is never needed is
//! dead, so numbering also finds what to leave out.

use spirv::{Decoration, Op, StorageClass};

use super::ir::debug::{self, Location};
use super::ir::{Block, Construct, Node, Shader, Table, flag};
use super::passes::indices;
use super::plan::{Plan, Steps};
use crate::binary::{self, MAX_ID_BOUND, first_word};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::Effect;
use crate::module::Id;

/// The decorations that nodes carry as flags.
const FLAG_DECORATIONS: [(u16, Decoration); 3] = [
    (flag::RELAXED, Decoration::RelaxedPrecision),
    (flag::NO_CONTRACTION, Decoration::NoContraction),
    (flag::NON_UNIFORM, Decoration::NonUniform),
];

const REFLECTION_EXTENSIONS: [&str; 2] = ["SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"];
const NON_SEMANTIC_EXTENSION: &str = "SPV_KHR_non_semantic_info";

#[derive(Debug, Default)]
pub(super) struct Writer {
    /// Each node's id in the output, or zero.
    numbers: Table<Id>,
    bound: Id,
    /// The numbered nodes that are global, or are functions, or have names or decorations.
    needed: Table<Id>,
    /// How many of those have had their own needs numbered.
    visited: u32,
    bodies: Vec<u32>,
    /// Each function's part of `bodies`.
    ranges: Table<(usize, usize)>,
    decorations: Vec<u32>,
    /// The line and scope that the words written last are under.
    location: Location,
    location_index: u32,
    /// The DebugInfoNone that stands for variables and functions that are gone.
    debug_none: Id,
    /// Whether the words written last have a negative constant index.
    pub has_negative_index: bool,
}

impl Writer {
    /// The id that a node was given, or zero if it was left out.
    pub fn number_of(&self, id: Id) -> Id {
        self.numbers.get(id as usize).copied().unwrap_or(0)
    }

    /// Writes `s`. Each function's `order` must be fresh.
    pub fn write(
        &mut self,
        s: &Shader,
        steps: Steps,
        plan: &Plan,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        self.numbers.reset(s.nodes.count(), 0);
        self.ranges.reset(s.functions.count(), (0, 0));
        self.needed.clear();
        self.bodies.clear();
        (
            self.bound,
            self.visited,
            self.debug_none,
            self.has_negative_index,
        ) = (1, 0, 0, false);
        self.number_roots(s, steps, plan);
        self.number_needs(s);

        out.clear();
        out.extend_from_slice(&s.pool.as_slice()[..binary::HEADER_WORDS]);
        self.preamble(s, steps, out);
        self.notes(s, out);
        self.reset_location();
        for &id in &s.globals {
            self.global(s, id, out);
        }
        self.locate(s, Location::default(), out);
        for &(start, end) in self.ranges.iter() {
            out.extend_from_slice(&self.bodies[start..end]);
        }
        for &id in &s.trailer {
            self.global(s, id, out);
        }
        out[3] = self.bound;
        if s.overflowed || self.bound > MAX_ID_BOUND {
            return Err(Error::new(
                ErrorKind::Limit,
                "the optimized module would be past SPIR-V's limits on size",
            ));
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self, s: &Shader, id: Id) -> Id {
        let number = self.numbers[id];
        if number != 0 {
            number
        } else {
            self.assign(s, id)
        }
    }

    #[inline]
    fn assign(&mut self, s: &Shader, alias: Id) -> Id {
        let id = s.resolve(alias);
        if self.numbers[id] == 0 {
            self.numbers[id] = self.fresh();
            let node = &s.nodes[id];
            if node.notes != 0
                || node.has(flag::GLOBAL | flag::DECORATIONS)
                || matches!(node.op, Op::Function)
            {
                self.needed.push(id);
            }
        }
        self.numbers[alias] = self.numbers[id];
        self.numbers[id]
    }

    #[inline(always)]
    fn fresh(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    fn number_roots(&mut self, s: &Shader, steps: Steps, plan: &Plan) {
        let drops_strings =
            steps.has(Steps::DEAD_CONSTANTS | Steps::STRIP_DEBUG | Steps::STRIP_NON_SEMANTIC);
        for &id in &s.preamble {
            match s.op(id) {
                Op::ExtInstImport | Op::String if !drops_strings => _ = self.number(s, id),
                Op::EntryPoint if !steps.has(Steps::DEAD_INTERFACE) => {
                    for &variable in interface(s, id)
                        .iter()
                        .filter(|&&variable| !s.nodes[variable].is_removed())
                    {
                        self.number(s, variable);
                    }
                }
                _ => self.number_args(s, id),
            }
        }
        for function in s.functions.iter() {
            if function.is_root || !steps.has(Steps::DEAD_FUNCTIONS) {
                self.number(s, function.id);
            }
        }
        let keeps_constants = !steps.has(Steps::DEAD_CONSTANTS);
        for &id in s.globals.iter().chain(&s.trailer) {
            let node = &s.nodes[id];
            let is_root = match node.op {
                Op::Variable | Op::UntypedVariableKHR => {
                    !steps.has(Steps::DEAD_VARIABLES) || is_visible(s, id, plan)
                }
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                    keeps_constants || plan.preserve_spec_constants
                }
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR => true,
                Op::TypeForwardPointer => false,
                _ if !node.has(flag::RESULT) => {
                    self.number_args(s, id);
                    false
                }
                _ if node.is_removed() => false,
                _ => keeps_constants || (node.ty != 0 && node.has(flag::BUILT_IN)),
            };
            if is_root {
                self.number(s, id);
            }
        }
    }

    #[inline(always)]
    fn number_args(&mut self, s: &Shader, id: Id) {
        let node = &s.nodes[id];
        let is_weak = matches!(node.effect, Effect::Debug);
        let mut at = if node.ids.0 == 0 { node.len as u32 } else { 0 };
        while at < node.len as u32 {
            if node.ids.has(at as usize) && !(is_weak && is_weak_target(s, s.value(id, at))) {
                self.number(s, s.arg(id, at));
            }
            at += 1;
        }
    }

    /// Numbers all that the numbered nodes need, and writes the functions among them to `bodies`.
    fn number_needs(&mut self, s: &Shader) {
        while self.visited < self.needed.count() {
            let id = self.needed[self.visited];
            self.visited += 1;
            let node = &s.nodes[id];
            if matches!(node.op, Op::Function) {
                let mut bodies = std::mem::take(&mut self.bodies);
                let start = bodies.len();
                self.function(s, id, &mut bodies);
                self.ranges[node.start] = (start, bodies.len());
                self.bodies = bodies;
            } else if node.has(flag::GLOBAL) {
                if node.ty != 0 {
                    self.number(s, node.ty);
                }
                self.number_args(s, id);
                if node.location != 0 {
                    self.number_args(s, s.debug.locations[node.location].line);
                }
            }
            let mut note = if node.has(flag::DECORATED) {
                node.notes
            } else {
                0
            };
            while note != 0 {
                let found = &s.notes[note];
                for &operand in &s.note_args(found)[found.first_id()..] {
                    self.number(s, operand);
                }
                note = found.next;
            }
        }
    }

    /// Writes a node, with `result` as its id if it has one.
    #[inline(always)]
    fn emit(&mut self, s: &Shader, node: &Node, result: Id, out: &mut Vec<u32>) {
        let count = 1 + (node.ty != 0) as usize + (result != 0) as usize + node.len as usize;
        out.reserve(count);
        out.push(first_word(node.opcode, count));
        if node.ty != 0 {
            out.push(self.number(s, node.ty));
        }
        if result != 0 {
            out.push(result);
        }
        let mut at = 0;
        while at < node.len as u32 {
            let word = s.pool[node.start + at];
            out.push(if node.ids.has(at as usize) {
                self.number(s, word)
            } else {
                word
            });
            at += 1;
        }
    }

    #[inline(always)]
    fn node(&mut self, s: &Shader, id: Id, out: &mut Vec<u32>) {
        let node = &s.nodes[id];
        let result = if node.has(flag::RESULT) {
            self.number(s, id)
        } else {
            0
        };
        self.emit(s, node, result, out);
    }

    fn preamble(&mut self, s: &Shader, steps: Steps, out: &mut Vec<u32>) {
        let strips = steps.has(Steps::STRIP_DEBUG | Steps::STRIP_NON_SEMANTIC);
        for &id in &s.preamble {
            match s.op(id) {
                Op::ExtInstImport | Op::String if self.numbers[id] == 0 => {}
                Op::Extension
                    if strips && self.is_stripped(s, steps, &binary::read_string(s.args(id)).0) => {
                }
                // It follows the names.
                Op::ModuleProcessed => {}
                Op::EntryPoint => {
                    let (start, variables) = (out.len(), interface(s, id));
                    let head = Node {
                        len: s.nodes[id].len - variables.len() as u16,
                        ..s.nodes[id]
                    };
                    self.emit(s, &head, 0, out);
                    out.extend(
                        variables
                            .iter()
                            .map(|&variable| self.numbers[variable])
                            .filter(|&number| number != 0),
                    );
                    out[start] = first_word(head.opcode, out.len() - start);
                }
                _ => self.node(s, id, out),
            }
        }
    }

    fn is_stripped(&self, s: &Shader, steps: Steps, extension: &str) -> bool {
        let is_unused = |&(id, set): &(Id, crate::grammar::ExtSet)| {
            !set.is_non_semantic() || self.numbers[id] == 0
        };
        // The first of these also provides OpDecorateString, but only reflection uses that in a shader.
        (steps.has(Steps::STRIP_NON_SEMANTIC) && REFLECTION_EXTENSIONS.contains(&extension))
            || (extension == NON_SEMANTIC_EXTENSION && s.imports.iter().all(is_unused))
    }

    /// Writes the names, then the decorations.
    fn notes(&mut self, s: &Shader, out: &mut Vec<u32>) {
        self.decorations.clear();
        for &id in self.needed.iter() {
            let (node, number) = (&s.nodes[id], self.numbers[id]);
            if node.has(flag::DECORATIONS & !flag::DECORATED) {
                for (_, decoration) in FLAG_DECORATIONS.iter().filter(|row| node.has(row.0)) {
                    self.decorations.extend([
                        first_word(Op::Decorate as u16, 3),
                        number,
                        *decoration as u32,
                    ]);
                }
            }
            let mut index = node.notes;
            while index != 0 {
                let note = &s.notes[index];
                let (args, first_id) = (s.note_args(note), note.first_id());
                let section = if note.is_name() {
                    &mut *out
                } else {
                    &mut self.decorations
                };
                section.extend_from_slice(&[first_word(note.op as u16, args.len() + 2), number]);
                section.extend_from_slice(&args[..first_id]);
                if first_id < args.len() {
                    section.extend(
                        args[first_id..]
                            .iter()
                            .map(|&operand| self.numbers[operand]),
                    );
                }
                index = note.next;
            }
        }
        for &id in &s.preamble {
            if matches!(s.op(id), Op::ModuleProcessed) {
                self.node(s, id, out);
            }
        }
        out.extend_from_slice(&self.decorations);
    }

    #[inline(always)]
    fn global(&mut self, s: &Shader, id: Id, out: &mut Vec<u32>) {
        let node = &s.nodes[id];
        let is_live = match node.op {
            Op::TypeForwardPointer => self.numbers[s.arg(id, 0)] != 0,
            _ => !node.is_removed() && (self.numbers[id] != 0 || !node.has(flag::RESULT)),
        };
        if !is_live {
            return;
        }
        if node.location != self.location_index {
            self.location_index = node.location;
            self.locate(
                s,
                Location {
                    scope: 0,
                    ..s.debug.locations[node.location]
                },
                out,
            );
        }
        if matches!(node.effect, Effect::Debug) {
            self.forget_dead_subjects(s, id, out);
        }
        self.node(s, id, out);
    }

    /// Makes each variable or function that only debug information names a DebugInfoNone.
    fn forget_dead_subjects(&mut self, s: &Shader, id: Id, out: &mut Vec<u32>) {
        let node = &s.nodes[id];
        for at in (0..node.len as u32).filter(|&at| node.ids.has(at as usize)) {
            let subject = s.value(id, at);
            if self.numbers[subject] == 0 {
                if self.debug_none == 0 {
                    self.debug_none = self.fresh();
                    let (ty, set) = (self.number(s, node.ty), self.number(s, s.arg(id, 0)));
                    out.extend([
                        first_word(Op::ExtInst as u16, 5),
                        ty,
                        self.debug_none,
                        set,
                        debug::INFO_NONE,
                    ]);
                }
                self.numbers[subject] = self.debug_none;
            }
        }
    }

    fn reset_location(&mut self) {
        (self.location, self.location_index) = (Location::default(), 0);
    }

    /// Writes what it takes to be at `wanted`.
    fn locate(&mut self, s: &Shader, wanted: Location, out: &mut Vec<u32>) {
        let current = std::mem::replace(&mut self.location, wanted);
        for (old, new, none) in [
            (current.scope, wanted.scope, debug::NO_SCOPE),
            (current.line, wanted.line, debug::NO_LINE),
        ] {
            if new != 0 && (old == 0 || s.op(old) != s.op(new) || s.args(old) != s.args(new)) {
                let result = if s.has(new, flag::RESULT) {
                    self.fresh()
                } else {
                    0
                };
                self.emit(s, &s.nodes[new], result, out);
            } else if new == 0 && matches!(s.op(old), Op::Line) {
                out.push(first_word(Op::NoLine as u16, 1));
            } else if new == 0 && old != 0 {
                let (ty, set) = (self.number(s, s.ty(old)), self.number(s, s.arg(old, 0)));
                out.extend([
                    first_word(Op::ExtInst as u16, 5),
                    ty,
                    self.fresh(),
                    set,
                    none,
                ]);
            }
        }
    }

    #[inline(always)]
    fn follow_location(&mut self, s: &Shader, node: &Node, out: &mut Vec<u32>) {
        if node.location != self.location_index && node.location != 0 {
            self.location_index = node.location;
            self.locate(s, s.debug.locations[node.location], out);
        }
    }

    fn function(&mut self, s: &Shader, id: Id, out: &mut Vec<u32>) {
        let function = &s.functions[s.nodes[id].start];
        let line = s.debug.locations[s.nodes[id].location].line;
        if matches!(s.op(line), Op::Line) {
            self.emit(s, &s.nodes[line], 0, out);
        }
        self.emit(s, &s.nodes[function.signature], self.numbers[id], out);
        let mut parameter = s.next(id);
        while parameter != 0 {
            self.node(s, parameter, out);
            parameter = s.next(parameter);
        }
        for &label in &function.order {
            let number = self.number(s, label);
            out.extend_from_slice(&[first_word(Op::Label as u16, 2), number]);
            if label == function.entry {
                for &local in function
                    .locals
                    .iter()
                    .filter(|&&local| !s.nodes[local].is_removed())
                {
                    self.node(s, local, out);
                }
            }
            self.block(s, label, out);
        }
        out.push(first_word(Op::FunctionEnd as u16, 1));
    }

    fn block(&mut self, s: &Shader, label: Id, out: &mut Vec<u32>) {
        self.reset_location();
        let mut id = s.next(label);
        while id != 0 {
            let node = &s.nodes[id];
            if !(node.is_removed()
                || matches!(node.effect, Effect::Debug) && is_void_declare(s, id))
            {
                if !matches!(node.op, Op::Phi) {
                    self.follow_location(s, node, out);
                }
                self.has_negative_index |= indices::has_negative(s, id);
                self.node(s, id, out);
            }
            id = node.next;
        }
        let block = s.block(label);
        self.follow_location(s, &s.nodes[block.terminator], out);
        if !matches!(block.kind, Construct::None) {
            self.merge(s, block, out);
        }
        self.node(s, block.terminator, out);
    }

    fn merge(&mut self, s: &Shader, block: &Block, out: &mut Vec<u32>) {
        let is_loop = matches!(block.kind, Construct::Loop);
        let labels = 1 + is_loop as usize;
        let hints = if block.hints == 0 {
            &[0]
        } else {
            &s.args(block.hints)[labels..]
        };
        let op = if is_loop {
            Op::LoopMerge
        } else {
            Op::SelectionMerge
        };
        out.push(first_word(op as u16, 1 + labels + hints.len()));
        for &label in &[block.merge, block.continue_target][..labels] {
            out.push(self.number(s, label));
        }
        out.extend_from_slice(hints);
    }
}

/// The variables that an `OpEntryPoint` lists.
fn interface(s: &Shader, entry_point: Id) -> &[Id] {
    let args = &s.args(entry_point)[2..];
    &args[binary::string_words(args)..]
}

/// Whether debug information alone should not keep `id`: a function, a variable, or one that is gone.
fn is_weak_target(s: &Shader, id: Id) -> bool {
    matches!(s.op(id), Op::Variable | Op::Function) || s.nodes[id].is_removed()
}

/// Whether `id` is a DebugDeclare whose variable has become something that cannot be declared.
fn is_void_declare(s: &Shader, id: Id) -> bool {
    s.debug_op(id) == Some(debug::DECLARE)
        && !matches!(
            s.op(s.value(id, debug::SUBJECT)),
            Op::Variable | Op::FunctionParameter
        )
}

/// Whether a variable matters to the outside even if no code uses it.
fn is_visible(s: &Shader, variable: Id, plan: &Plan) -> bool {
    use StorageClass::*;
    s.has(variable, flag::EXPORTED)
        || match StorageClass::from_u32(s.arg(variable, 0)) {
            Some(Private | Workgroup) => false,
            Some(Input) => plan.preserve_interface,
            Some(Output) => !plan.drop_outputs || s.arg_count(variable) > 1,
            Some(UniformConstant | Uniform | StorageBuffer | PushConstant) => {
                plan.preserve_bindings
            }
            // Ray payloads and the like are matched by their place, or named by a number.
            _ => true,
        }
}
